//! Proofs and refutations that need an SMT solver.

use spirel_rules::check::{Answer, Session, Solver, Z3, judge};
use spirel_rules::{Natives, parse};
use spirel_testing::peer;

fn verdict(rule: &str, solver: Option<&dyn Solver>) -> String {
    judge(&parse(rule, &Natives::default()).unwrap()[0], solver, 64).to_string()
}

#[test]
fn a_fault_at_one_value_in_four_billion_is_found() {
    let Some(solver) = peer::program("z3").and_then(|_| Z3::find()) else { return };
    let rule = "needle: (IEqual (IMul x:i32 77) 0x12345679) => false";
    assert_eq!(verdict(rule, None), "tested at 32 bits");
    let found = verdict(rule, Some(&solver));
    let x: i32 =
        found.strip_prefix("refuted by x: i32 = ").unwrap().split(':').next().unwrap().parse().unwrap();
    assert_eq!(x.wrapping_mul(77), 0x1234_5679, "{found}");
}

#[test]
fn integers_and_floats_are_proved_at_every_width() {
    let Some(solver) = peer::program("z3").and_then(|_| Z3::find()) else { return };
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
    let Some(solver) = peer::program("z3").and_then(|_| Z3::find()) else { return };
    let found = verdict("a: (ISub x (IMul (UDiv x y) y)) => (UMod x y)", Some(&solver));
    assert!(
        found.starts_with("proved at 8") && found.ends_with("64 bits") && found.contains("; tested at"),
        "{found}"
    );
}

/// A solver that gives the same answer to every query.
#[derive(Clone)]
struct Fixed(Answer);

impl Solver for Fixed {
    fn session(&self) -> Box<dyn Session + '_> {
        Box::new(self.clone())
    }
}

impl Session for Fixed {
    fn solve(&mut self, _: &str, _: &[String]) -> Answer {
        self.0.clone()
    }
}

#[test]
fn a_supplied_solver_is_asked_and_its_models_are_checked() {
    let rule = "a: (ISub (IAdd x:i32 y) y) => x";
    assert_eq!(verdict(rule, Some(&Fixed(Answer::Unsat))), "proved at 32 bits");
    for answer in [Answer::Unknown, Answer::Sat(vec![1, 2]), Answer::Sat(vec![])] {
        assert_eq!(verdict(rule, Some(&Fixed(answer))), "tested at 32 bits");
    }
}
