//! What only a solver can find.

use spirel_rules::check::{Solver, judge};
use spirel_rules::{Natives, parse};
use spirel_testing::peer;

fn verdict(rule: &str, solver: Option<&Solver>) -> String {
    judge(&parse(rule, &Natives::default()).unwrap()[0], solver, 64).to_string()
}

#[test]
fn a_fault_at_one_value_in_four_billion_is_found() {
    let Some(solver) = peer::program("z3").and_then(|_| Solver::find()) else { return };
    let rule = "needle: (IEqual (IMul x:i32 77) 0x12345679) => false";
    assert_eq!(verdict(rule, None), "tested at 32 bits");
    let found = verdict(rule, Some(&solver));
    let x: i32 =
        found.strip_prefix("refuted by x: i32 = ").unwrap().split(':').next().unwrap().parse().unwrap();
    assert_eq!(x.wrapping_mul(77), 0x1234_5679, "{found}");
}

#[test]
fn integers_and_floats_are_proved_at_every_width() {
    let Some(solver) = peer::program("z3").and_then(|_| Solver::find()) else { return };
    assert_eq!(
        verdict("a: (ISub (IAdd x y) (IAdd x z)) => (ISub y z)", Some(&solver)),
        "proved at 8, 16, 32, 64 bits"
    );
    assert_eq!(
        verdict("a: (LogicalNot (FOrdLessThan x y)) => (FUnordLessThanEqual y x)", Some(&solver)),
        "proved at 16, 32, 64 bits"
    );
}

#[test]
fn a_proof_that_exceeds_the_budget_leaves_a_test() {
    let Some(solver) = peer::program("z3").and_then(|_| Solver::find()) else { return };
    let found = verdict("a: (ISub x (IMul (UDiv x y) y)) => (UMod x y)", Some(&solver));
    assert!(
        found.starts_with("proved at 8") && found.ends_with("64 bits") && found.contains("; tested at"),
        "{found}"
    );
}
