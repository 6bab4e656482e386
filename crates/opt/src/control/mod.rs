//! Changes to the shape of the control-flow graph.
//!
//! None of them makes invocations run together that did not before, or the reverse, so all are sound
//! under maximal reconvergence. The shapes that come out are those that front ends write.

mod blocks;
mod constructs;
mod escapes;
mod exits;
mod if_conversion;
mod sink;
mod unreachable;

pub(crate) use blocks::tidy_blocks;
pub(crate) use constructs::dissolve_constructs;
pub(crate) use escapes::escape;
pub(crate) use exits::{branches_from_switch, has_conditional_fallthrough, has_continues};
pub(crate) use if_conversion::{convert_to_selects, may_not_wrap, may_speculate};
pub(crate) use sink::sink;
pub(crate) use unreachable::break_from_unreachable;

/// SPIR-V's limit on the constructs around one block.
pub(crate) const MAX_NESTING: usize = 1023;
