//! A function's control-flow graph, dominators, construct tree and loops.
//!
//! All of these lean on one invariant, which [`Cfg::normalize`] establishes: blocks are numbered in
//! structured order. That is a reverse post-order in which a construct's merge block and continue target
//! follow everything else in it. So
//!
//! - a block comes after its dominators, and only back edges lead to earlier blocks;
//! - a construct is the range of blocks from its header up to its merge block;
//! - a pass that wants dominator order simply counts.
//!
//! [`Cfg::compact`] restores it more cheaply after edits that only remove edges and blocks.
//!
//! The only unreachable blocks are the merge blocks and continue targets that a header must name. They
//! are stubs, holding nothing but a terminator.

mod compact;
mod graph;
mod nesting;
mod normalize;

pub use graph::Cfg;
pub use nesting::Construct;
