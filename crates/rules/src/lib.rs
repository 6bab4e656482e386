//! Rewrite rules: their language, their compiler, and the checker that proves or refutes them.
//!
//! [`parse`] turns text into typed [`Rule`]s. [`RuleSet::compile`] lowers each rule to predicates, and merges those of
//! all rules into one decision tree. The matcher walks that tree over any [`Subject`], and returns a [`Plan`] of what
//! to build, which the subject's owner carries out. [`check`] verifies rules against the scalar semantics that constant
//! folding uses.
//!
//! The tree must find exactly the matches that trying the rules one by one would, in the same order: by falling
//! benefit, and then as written. Recursion over a rule is bounded by the parser's limits on its size.
//!
//! This crate is internal to Spirel: its API may change in any release.

pub mod check;
mod compile;
mod fast_math_flags;
mod identity;
mod matcher;
mod native;
mod number;
mod opcode;
mod parse;
mod plan;
mod print;
mod rule;
mod signature;
mod sketch;
mod subject;
pub mod tables;

pub use fast_math_flags::FastMathFlags;
pub use identity::{Form, Identity, Term};
pub use matcher::{Match, Matches};
pub use native::{Argument, Natives};
pub use number::Number;
pub use opcode::Opcode;
pub use parse::{FORMAT_VERSION, parse};
pub use plan::{Input, NewType, Plan, PlanStep};
pub use print::TreeFormat;
pub use rule::Rule;
pub use signature::is_move;
pub use sketch::Sketch;
pub use subject::{Operand, Subject};
pub use tables::RuleSet;
