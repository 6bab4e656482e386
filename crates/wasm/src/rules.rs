//! Checking rewrite rules.

use serde::{Deserialize, Serialize};
use spirel::rules::{self, RuleFile};
use wasm_bindgen::prelude::*;

use crate::boundary::{Diagnostic, File, Reply, call};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct CheckRules {
    rules: File,
}

#[derive(Serialize)]
struct RuleVerdict {
    name: String,
    verdict: &'static str,
    text: String,
}

#[derive(Serialize)]
struct RuleReport {
    rules: Vec<RuleVerdict>,
    warnings: Vec<Diagnostic>,
}

#[wasm_bindgen(js_name = checkRules)]
pub fn check_rules(arguments: JsValue) -> Reply {
    call(arguments, |it: CheckRules| {
        let files = [RuleFile::new(it.rules.text()?)?];
        let check = |rule: rules::Rule<'_>| {
            let found = rule.check(None, 64);
            let verdict = match () {
                () if found.is_refuted() => "refuted",
                () if found.is_proved() => "proved",
                () if found.is_only_tested() => "tested",
                () => "unchecked",
            };
            RuleVerdict { name: rule.name().into(), verdict, text: found.to_string() }
        };
        let warnings = Diagnostic::all(&rules::lint(&files, true));
        Ok(RuleReport { rules: files[0].rules().map(check).collect(), warnings })
    })
}
