//! Finds rules that are shadowed by others, and rules that loop.

use spirel_core::Diagnostic;

use super::examples::example;
use crate::compile::{Lowered, Pool, by_preference, lower_all};
use crate::{Rule, RuleSet};

/// No useful chain of rewrites of one pattern is this long.
const FUEL: usize = 100;

/// Warnings about `rules`, each with the position of its rule. The rules of `others` are applied after them.
pub fn lint(rules: &[Rule], others: Option<&RuleSet>) -> Vec<(usize, Diagnostic)> {
    let own = RuleSet::compile(rules);
    let sets: Vec<&RuleSet> = [&own].into_iter().chain(others).collect();
    let mut warnings = shadowed(rules);
    warnings.extend(
        rules.iter().enumerate().filter_map(|(position, rule)| Some((position, looping(rule, &sets)?))),
    );
    warnings.sort_by_key(|warning| warning.0);
    warnings
}

fn shadowed(rules: &[Rule]) -> Vec<(usize, Diagnostic)> {
    let (mut pool, mut earlier, mut warnings) = (Pool::default(), Vec::<(&Rule, Lowered)>::new(), Vec::new());
    for position in by_preference(rules) {
        let (rule, variants) = (&rules[position], lower_all(&rules[position], &mut pool));
        let cover = |variant: &Lowered| {
            let covers = |(other, lowered): &&(&Rule, Lowered)| {
                lowered.asks_no_more_than(variant) && may_fire_wherever(other, rule)
            };
            earlier.iter().find(covers).map(|found| found.0)
        };
        if let Some([other, ..]) = variants.iter().map(cover).collect::<Option<Vec<&Rule>>>().as_deref() {
            let message = format!(
                "`{}` is shadowed: `{}` matches wherever it does, and is tried first",
                rule.name, other.name
            );
            warnings.push((
                position,
                rule.diagnostic("shadowed", message).with_help("move it up, or give it a higher benefit"),
            ));
        }
        earlier.extend(variants.into_iter().map(|variant| (rule, variant)));
    }
    warnings
}

/// Whether `first` needs no fast-math flag and no instruction set beyond those of `second`.
fn may_fire_wherever(first: &Rule, second: &Rule) -> bool {
    let sets = |rule: &Rule| -> Vec<_> {
        let built = (0..rule.nodes.len()).filter(|&node| !rule.is_constant(node));
        built.filter_map(|node| Some(rule.opcode(node)?.set()?.0)).collect()
    };
    second.fast_math_flags.contains(first.fast_math_flags)
        && sets(first).iter().all(|set| sets(second).contains(set))
}

/// Rewrites an example of the rule's own pattern, and warns if the rule still fires when the fuel runs out.
fn looping(rule: &Rule, sets: &[&RuleSet]) -> Option<Diagnostic> {
    let fired = example(rule)?.rewrite(sets, FUEL);
    let mut cycle: Vec<String> = fired.get(FUEL / 2..FUEL)?.iter().map(|name| format!("`{name}`")).collect();
    cycle.sort_unstable();
    cycle.dedup();
    let message = format!("`{}` loops: {} would fire without end", rule.name, cycle.join(" and "));
    fired[FUEL / 2..].contains(&rule.name()).then(|| rule.diagnostic("looping", message))
}
