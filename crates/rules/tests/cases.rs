//! Runs the case files of `tests/cases/`, whose sources are rules. The requests are:
//!
//! - `parse`: the error, or else the names of the rules;
//! - `tree` and `dot`: the matcher;
//! - `check`: warnings and verdicts, with no solver;
//!
//! The natives `is_odd` and `triple` are registered.

use spirel_core::scalar::Value;
use spirel_rules::{Natives, RuleSet, TreeFormat, check, parse};
use spirel_testing::cases::{self, show_error};

fn main() {
    cases::run("tests/cases", answer)
}

fn natives() -> Natives {
    let mut natives = Natives::default();
    natives.add_test("is_odd", 1, |arguments| {
        arguments[0].constant.is_some_and(|value| value.used().all(|bits| bits & 1 == 1))
    });
    natives.add_function("triple", 1, |arguments| {
        arguments[0]
            .constant
            .map(|value| Value::from_fn(value.shape, |lane| value.lanes[lane].wrapping_mul(3)))
    });
    natives
}

fn answer(source: &str, request: &str) -> String {
    let rules = match parse(source, &natives()) {
        Ok(rules) => rules,
        Err(error) => return show_error(source, &error),
    };
    match request.trim() {
        "parse" => rules.iter().map(|rule| format!("{}\n", rule.name())).collect(),
        "tree" => RuleSet::compile(&rules).tree(TreeFormat::Text),
        "dot" => RuleSet::compile(&rules).tree(TreeFormat::Dot),
        "check" => {
            let warnings = check::lint(&rules, None)
                .into_iter()
                .map(|(_, warning)| format!("warning: {}\n", warning.message()));
            warnings
                .chain(
                    rules.iter().map(|rule| format!("{}: {}\n", rule.name(), check::judge(rule, None, 16))),
                )
                .collect()
        }
        _ => panic!("unknown request: {request}"),
    }
}
