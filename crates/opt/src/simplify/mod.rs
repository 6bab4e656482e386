//! One sweep in dominator order that folds constants, simplifies composites and phis, applies rules, merges equal
//! values, forwards loads and folds branches.
//!
//! Each of these exposes work for the others, and by the time the sweep reaches an instruction its
//! operands are in their final form. So one sweep does what separate passes would need many rounds for.
//! A block that only folded branches lead to is skipped, and its values are ignored by phis.

mod aggregates;
mod branches;
mod chains;
mod conditions;
mod edges;
mod gvn;
mod lanes;
mod licm;
mod peephole;
mod phis;
mod simpler;
mod sweep;
mod tasks;
mod vectors;

pub(crate) use sweep::{run, run_only};
pub(crate) use tasks::Tasks;
