//! The simplifier: one sweep in dominator order that does constant folding, peephole simplification, rewrite rules,
//! global value numbering (GVN), loop-invariant code motion (LICM), store-to-load forwarding and branch folding.
//!
//! Each of these exposes work for the others, and by the time the sweep reaches an instruction, its operands are in
//! their final form. So one sweep does what separate passes would need many rounds for. A block that only folded
//! branches lead to is skipped, and phis ignore its values.
//!
//! A later sweep of the same function is incremental. The arena tells which instructions were edited or lie near an edit,
//! and the value table is kept, so that any other pure instruction is only passed by. What failed for a reason outside an
//! instruction's operands, such as dominance or a use count, is flagged to be tried again.
//!
//! The function is inconsistent during a sweep: the CFG still has the folded edges, and hoisted instructions reach
//! their new blocks only at the end.

mod aggregates;
mod branches;
mod chains;
mod conditions;
mod edges;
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
