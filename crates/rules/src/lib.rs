//! Rewrite rules: their language, their compiler, and the checker that proves or refutes them.
//!
//! [`parse`] turns text into typed [`Rule`]s. [`RuleSet::compile`] turns each into predicates, and merges
//! those of all rules into one decision tree. The matcher walks that tree over any [`Subject`], and says
//! in a [`Plan`] what to build; the subject's owner builds it. [`check`] judges rules by the same scalar
//! semantics that fold constants.
//!
//! The contract of the tree: it finds just the matches that trying the rules one by one would, and gives
//! them in the same order, which is by falling benefit and then as written.
//!
//! This crate is internal to Spirel: its API may change in any release.

pub mod check;
mod compile;
mod fast_math_flags;
mod identity;
mod matcher;
mod native;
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
pub use matcher::Match;
pub use native::{Argument, Natives};
pub use opcode::Opcode;
pub use parse::{FORMAT_VERSION, parse};
pub use plan::{Input, NewType, Plan, Step};
pub use print::TreeFormat;
pub use rule::{Number, Rule};
pub use signature::is_move;
pub use sketch::Sketch;
pub use subject::{Operand, Subject};
pub use tables::RuleSet;
