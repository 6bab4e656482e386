//! The interface to an SMT solver, which the caller supplies.

/// An SMT solver for the theories of bit vectors and floating point. Threads that check rules share one.
pub trait Solver: Sync {
    /// Opens a session, which answers the queries about one rule.
    ///
    /// Its answers must not depend on other sessions, or a verdict would depend on the order of the rules.
    fn session(&self) -> Box<dyn Session + '_>;
}

/// A series of independent queries to a [`Solver`].
pub trait Session {
    /// Decides an SMT-LIB script that ends in `(check-sat)`. No declaration of an earlier script stays in scope.
    ///
    /// `variables` names the bit vectors, each of at most 64 bits, whose values are wanted from a model.
    fn solve(&mut self, script: &str, variables: &[String]) -> Answer;
}

/// A solver's answer to one script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The script is unsatisfiable.
    Unsat,
    /// The script is satisfiable, with these values of the variables, in the order in which they were named.
    Sat(Vec<u64>),
    /// The solver ran out of its budget, or failed.
    Unknown,
}
