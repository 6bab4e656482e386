//! Reports on modules: their kind, reflection, needs, differences and control flow.

use serde::Deserialize;
use spirel::inspect::{Differ, FlowGraph};
use spirel::{InputKind, Language, Profile, Reader, Reflector, Requirements, Result};
use wasm_bindgen::prelude::*;

use crate::boundary::{File, Reply, bad_argument, call, preferences, target_env};

#[derive(Deserialize)]
struct Identify {
    file: File,
}

#[wasm_bindgen(js_name = inputKind)]
pub fn input_kind(arguments: JsValue) -> Reply {
    call(arguments, |it: Identify| Ok(InputKind::of(&it.file.data).name()))
}

#[wasm_bindgen(js_name = isFragmentShader)]
pub fn is_fragment_shader(arguments: JsValue) -> Reply {
    call(arguments, |it: Identify| Ok(it.file.module(Reader::new()).is_fragment_shader()))
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ReflectFormat {
    #[default]
    #[serde(skip)]
    Json,
    Text,
    C,
    Rust,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Reflect {
    modules: Vec<File>,
    entry: Vec<String>,
    emit: ReflectFormat,
    prefix: String,
}

#[wasm_bindgen]
pub fn reflect(arguments: JsValue) -> Reply {
    call(arguments, |it: Reflect| {
        let reflector = it.entry.iter().fold(Reflector::new(), |all, name| all.entry_point(name));
        let reflection = reflector.reflect_pipeline(&File::modules(it.modules, Reader::new()))?;
        match it.emit {
            ReflectFormat::C => Ok(reflection.emit(Language::C, &it.prefix)),
            ReflectFormat::Rust => Ok(reflection.emit(Language::Rust, &it.prefix)),
            _ if !it.prefix.is_empty() => Err(bad_argument("`prefix` is only for source: give `emit`")),
            ReflectFormat::Json => Ok(reflection.to_json()),
            ReflectFormat::Text => Ok(reflection.to_string()),
        }
    })
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum NeedsFormat {
    #[default]
    #[serde(skip)]
    Json,
    Text,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Needs {
    modules: Vec<File>,
    target_env: Option<String>,
    allow_extension: Vec<String>,
    avoid_capability: Vec<String>,
    profile: Vec<File>,
    profile_name: Option<String>,
    update_after_bind: bool,
    emit: NeedsFormat,
}

#[wasm_bindgen]
pub fn needs(arguments: JsValue) -> Reply {
    call(arguments, |it: Needs| {
        let env = target_env(it.target_env)?;
        let requirements =
            Requirements::new().preferences(preferences(&it.allow_extension, &it.avoid_capability)?);
        let mut requirements = env.into_iter().fold(requirements, Requirements::target_env);
        let profiles: Vec<_> = it.profile.into_iter().map(File::text).collect::<Result<_>>()?;
        if let [first, others @ ..] = &profiles[..] {
            let profile = Profile::new(first, others, it.profile_name.as_deref())?;
            requirements = requirements.profile(profile.update_after_bind(it.update_after_bind));
        } else if it.profile_name.is_some() || it.update_after_bind {
            return Err(bad_argument("`profileName` and `updateAfterBind` need a `profile`"));
        }
        let sources = File::modules(it.modules, Reader::new().target_env(env).any_version(true));
        let modules = sources.iter().map(|source| requirements.examine(source)).collect::<Result<_>>()?;
        Ok(match it.emit {
            NeedsFormat::Json => requirements.json(modules),
            NeedsFormat::Text => requirements.text(modules),
        })
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Diff {
    old: File,
    new: File,
    no_header: bool,
    no_indent: bool,
    friendly_names: bool,
}

#[wasm_bindgen]
pub fn diff(arguments: JsValue) -> Reply {
    call(arguments, |it: Diff| {
        let differ =
            Differ::new().no_header(it.no_header).no_indent(it.no_indent).friendly_names(it.friendly_names);
        differ.diff_sources(&it.old.module(Reader::new()), &it.new.module(Reader::new()))
    })
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
enum GraphFormat {
    #[default]
    Dot,
    Svg,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Cfg {
    module: File,
    emit: GraphFormat,
}

#[wasm_bindgen]
pub fn cfg(arguments: JsValue) -> Reply {
    call(arguments, |it: Cfg| {
        let graph = it.module.module(Reader::new()).process(FlowGraph::of)?;
        Ok(match it.emit {
            GraphFormat::Dot => graph.dot(),
            GraphFormat::Svg => graph.svg(),
        })
    })
}
