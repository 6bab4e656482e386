//! The built-in rules are right, and keep out of each other's way.

use spirel_opt::{BUILT_IN_RULE_FILES, BUILT_IN_RULES};
use spirel_rules::check::{self, Verdict, Z3};
use spirel_rules::{Natives, Rule, RuleSet, TreeFormat, parse};
use spirel_testing::peer;

fn rules() -> Vec<Rule> {
    BUILT_IN_RULE_FILES.iter().flat_map(|(_, text)| parse(text, &Natives::default()).unwrap()).collect()
}

#[test]
fn the_static_tables_are_what_the_compiler_makes() {
    assert!(BUILT_IN_RULES.tree(TreeFormat::Text) == RuleSet::compile(&rules()).tree(TreeFormat::Text));
}

#[test]
fn names_are_unique_and_no_rule_is_shadowed_or_loops() {
    let mut rules = rules();
    assert_eq!(check::lint(&rules, None), []);
    rules.sort_by(|a, b| a.name().cmp(b.name()));
    assert_eq!(
        rules.windows(2).find(|pair| pair[0].name() == pair[1].name()).map(|pair| pair[0].name()),
        None
    );
}

#[test]
fn none_is_refuted_and_those_on_integers_and_booleans_are_proved() {
    let solver = peer::program("z3").and_then(|_| Z3::find());
    let is_sound = |rule: &Rule| match check::judge(rule, solver.as_ref().map(|z3| z3 as _), 8) {
        // A rule that names a float has no width below 16.
        Verdict::Holds(widths) if solver.is_none() || widths.range(..=8).all(|(_, &is_proved)| is_proved) => {
            None
        }
        verdict => Some(format!("{}: {verdict}", rule.name())),
    };
    let rules = rules();
    let faults: Vec<String> = std::thread::scope(|scope| {
        let halves = [0, 1].map(|half| {
            let own = rules.iter().skip(half).step_by(2);
            scope.spawn(move || own.filter_map(is_sound).collect::<Vec<_>>())
        });
        halves.into_iter().flat_map(|half| half.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{faults:#?}");
}
