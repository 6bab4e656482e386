//! Linking modules, and compiling LLVM IR.

use js_sys::Function;
use serde::Deserialize;
use spirel::{Compiler, Linker, Reader};
use wasm_bindgen::prelude::*;

use crate::boundary::{File, Reply, bad_argument, binary, call, preferences, target_env};
use crate::host::Host;
use crate::modules::{Rules, validator};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Link {
    modules: Vec<File>,
    target_env: Option<String>,
    rules: Rules,
    create_library: bool,
    allow_partial_linkage: bool,
    allow_pointer_mismatch: bool,
    use_highest_version: bool,
    skip_validation: bool,
}

#[wasm_bindgen]
pub fn link(arguments: JsValue) -> Reply {
    call(arguments, |it: Link| {
        let env = target_env(it.target_env)?;
        let validator = validator(env, &it.rules)?;
        let reader = Reader::new().target_env(env).max_id_bound(validator.id_bound());
        let linker = Linker::new()
            .validator(validator)
            .create_library(it.create_library)
            .allow_partial_linkage(it.allow_partial_linkage)
            .allow_pointer_mismatch(it.allow_pointer_mismatch)
            .use_highest_version(it.use_highest_version)
            .skip_validation(it.skip_validation);
        Ok(binary(&linker.link_sources(&File::modules(it.modules, reader))?))
    })
}

#[derive(Clone, Copy, Deserialize)]
enum Level {
    #[serde(rename = "-O")]
    Speed,
    #[serde(rename = "-Os")]
    Size,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Compile {
    modules: Vec<File>,
    level: Option<Level>,
    fast_math: bool,
    target_env: Option<String>,
    spirv_version: Option<String>,
    triple: Option<String>,
    kernel: Vec<String>,
    allow_extension: Vec<String>,
    avoid_capability: Vec<String>,
    create_library: bool,
    allow_partial_linkage: bool,
}

#[wasm_bindgen]
pub fn compile(arguments: JsValue, on_stage: Option<Function>) -> Reply {
    call(arguments, |it: Compile| {
        let compiler = Compiler::new()
            .fast_math(it.fast_math)
            .preferences(preferences(&it.allow_extension, &it.avoid_capability)?)
            .create_library(it.create_library)
            .allow_partial_linkage(it.allow_partial_linkage)
            .print_all(on_stage.is_some())
            .host(Host { files: Vec::new(), on_stage });
        let compiler = match it.level {
            Some(Level::Speed) => compiler.optimize(true),
            Some(Level::Size) => compiler.optimize_for_size(),
            None if it.fast_math => return Err(bad_argument("`fastMath` needs a `level`")),
            None => compiler,
        };
        let compiler = it.triple.as_deref().into_iter().fold(compiler, Compiler::triple);
        let compiler = it.kernel.iter().map(String::as_str).fold(compiler, Compiler::kernel);
        let compiler = target_env(it.target_env)?.into_iter().fold(compiler, Compiler::target_env);
        let compiler = it.spirv_version.as_deref().into_iter().try_fold(compiler, Compiler::spirv_version)?;
        let files: Vec<(&str, &[u8])> = it.modules.iter().map(|it| (&it.name[..], &it.data[..])).collect();
        Ok(binary(&match files[..] {
            [(name, input)] => compiler.compile_file(name, input)?,
            _ => compiler.compile_files(&files)?,
        }))
    })
}
