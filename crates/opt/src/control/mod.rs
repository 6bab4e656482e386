//! Changes to the shape of the control-flow graph.
//!
//! None of them makes invocations run together that did not before, or the reverse, so all are sound
//! under maximal reconvergence. The shapes that come out are those that front ends write.

mod blocks;
mod constructs;
mod exits;
mod select;
mod sink;
mod unreachable;

pub(crate) use blocks::tidy_blocks;
pub(crate) use constructs::dissolve_constructs;
pub(crate) use exits::{has_conditional_fallthrough, has_continues, is_reached_from_switch};
pub(crate) use select::{convert_to_selects, may_not_wrap, may_speculate};
pub(crate) use sink::sink;
pub(crate) use unreachable::break_from_unreachable;
