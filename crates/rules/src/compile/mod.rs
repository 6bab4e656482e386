//! Compiles rules into one decision tree.
//!
//! `roots` decides where a pattern with several roots is entered. `lower` turns each order of its
//! commutative operands into predicates, and `tree` merges those.

mod lower;
mod roots;
mod tree;

use std::cmp::Reverse;

use spirel_core::Result;

pub(crate) use self::lower::{Lowered, Pool, Predicate};
use crate::rule::NodeId;
use crate::tables::{RuleRow, Span, Variant};
use crate::{Rule, RuleSet};

/// The most commutative instructions in a pattern. Each doubles the number of variants.
const MAX_COMMUTATIVE: usize = 8;

impl RuleSet {
    /// Merges rules, which may come from several files.
    pub fn compile(rules: &[Rule]) -> RuleSet {
        let (mut pool, mut variants, mut predicates) = (Pool::default(), Vec::new(), Vec::new());
        for position in by_preference(rules) {
            for lowered in lower_all(&rules[position], &mut pool) {
                let [matched, roots, results] =
                    [&lowered.matched, &lowered.roots, &lowered.results].map(|terms| pool.list(terms));
                variants.push(Variant { rule: position as u32, matched, roots, results });
                predicates.push(lowered.predicates);
            }
        }
        let mut names = String::new();
        let row = |rule: &Rule| {
            let name = Span(names.len() as u32, rule.name.len() as u32);
            names += &rule.name;
            RuleRow { name, fast_math_flags: rule.fast_math_flags }
        };
        let rules: Vec<RuleRow> = rules.iter().map(row).collect();
        let tree = tree::merge(predicates);
        RuleSet {
            roots: crate::tables::Roots::of(&tree.nodes, &tree.cases, tree.top),
            terms: pool.terms.into(),
            lists: pool.lists.into(),
            nodes: tree.nodes.into(),
            cases: tree.cases.into(),
            variants: variants.into(),
            rules: rules.into(),
            names: names.into(),
            top: tree.top,
            natives: pool.natives,
        }
    }
}

/// The positions of `rules` in the order in which they are tried.
pub(crate) fn by_preference(rules: &[Rule]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..rules.len()).collect();
    order.sort_by_key(|&position| Reverse(rules[position].benefit));
    order
}

/// Refuses a rule that cannot be compiled, or can never match.
pub(crate) fn verify(rule: &Rule) -> Result<()> {
    if commutative(rule).len() > MAX_COMMUTATIVE {
        let message = format!("a pattern has at most {MAX_COMMUTATIVE} commutative instructions");
        return Err(rule.diagnostic("rule-too-large", message));
    }
    roots::verify(rule)?;
    if lower_all(rule, &mut Pool::default()).is_empty() {
        return Err(
            rule.diagnostic("never-matches", "this rule asks for two things that exclude each other".into())
        );
    }
    Ok(())
}

fn commutative(rule: &Rule) -> Vec<NodeId> {
    let has_two = |node: NodeId| {
        rule.nodes[node].operands.iter().take(2).filter(|&&operand| rule.is_matched_value(operand)).count()
            == 2
    };
    (0..rule.matched)
        .filter(|&node| rule.opcode(node).is_some_and(|opcode| opcode.swapped().is_some()) && has_two(node))
        .collect()
}

/// The distinct variants of a rule, starting with the operand order that was written.
pub(crate) fn lower_all(rule: &Rule, pool: &mut Pool) -> Vec<Lowered> {
    let (commutative, route) = (commutative(rule), roots::route(rule));
    let mut variants: Vec<Lowered> = Vec::new();
    for choice in 0..1u32 << commutative.len() {
        let swapped: Vec<NodeId> = commutative
            .iter()
            .enumerate()
            .filter(|&(bit, _)| choice >> bit & 1 == 1)
            .map(|(_, &node)| node)
            .collect();
        let new = lower::lower(rule, &route, &swapped, pool);
        let is_same = |old: &Lowered| old.asks_no_more_than(&new) && new.asks_no_more_than(old);
        if !new.is_contradictory() && !variants.iter().any(is_same) {
            variants.push(new);
        }
    }
    variants
}
