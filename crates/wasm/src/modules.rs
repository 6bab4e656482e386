//! Assembling, disassembling and validating.

use std::num::NonZeroUsize;

use serde::Deserialize;
use spirel::{Disassembler, Reader, Result, TargetEnv, Validator};
use wasm_bindgen::prelude::*;

use crate::boundary::{File, Reply, binary, call, target_env, to_js};

#[wasm_bindgen(js_name = targetEnvs)]
pub fn target_envs() -> JsValue {
    to_js(&TargetEnv::names().collect::<Vec<_>>())
}

#[derive(Deserialize)]
struct ReadText {
    file: File,
}

#[wasm_bindgen(js_name = readText)]
pub fn read_text(arguments: JsValue) -> Reply {
    call(arguments, |it: ReadText| Ok(it.file.text()?.text().to_owned()))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Assemble {
    module: File,
    target_env: Option<String>,
    preserve_numeric_ids: bool,
}

#[wasm_bindgen]
pub fn assemble(arguments: JsValue) -> Reply {
    call(arguments, |mut it: Assemble| {
        it.module.preserve_numeric_ids |= it.preserve_numeric_ids;
        let reader = Reader::new().target_env(target_env(it.target_env)?).max_id_bound(u32::MAX);
        Ok(binary(&it.module.module(reader).words()?))
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Disassemble {
    module: File,
    raw_id: bool,
    no_header: bool,
    no_indent: bool,
    nested_indent: bool,
    reorder_blocks: bool,
    offsets: bool,
    comment: bool,
    handle_unknown_opcodes: bool,
}

#[wasm_bindgen]
pub fn disassemble(arguments: JsValue) -> Reply {
    call(arguments, |it: Disassemble| {
        let disassembler = Disassembler::new()
            .raw_id(it.raw_id)
            .no_header(it.no_header)
            .no_indent(it.no_indent)
            .nested_indent(it.nested_indent)
            .reorder_blocks(it.reorder_blocks)
            .offsets(it.offsets)
            .comment(it.comment)
            .handle_unknown_opcodes(it.handle_unknown_opcodes);
        it.module.module(Reader::new()).process(|words| disassembler.disassemble(words))
    })
}

/// The validator's options, each as the name of its method and the text of its value.
pub type Rules = Vec<(String, String)>;

pub fn validator(env: Option<TargetEnv>, rules: &Rules) -> Result<Validator> {
    let validator = env.into_iter().fold(Validator::new(), Validator::target_env);
    rules.iter().try_fold(validator, |validator, (name, value)| validator.option(name, value))
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Validate {
    module: File,
    target_env: Option<String>,
    strict: bool,
    max_errors: Option<NonZeroUsize>,
    rules: Rules,
}

#[wasm_bindgen]
pub fn validate(arguments: JsValue) -> Reply {
    call(arguments, |it: Validate| {
        let env = target_env(it.target_env)?;
        let validator = validator(env, &it.rules)?.strict(it.strict);
        let validator = it.max_errors.into_iter().fold(validator, Validator::max_errors);
        validator.validate_source(&it.module.module(Reader::new().target_env(env)))
    })
}
