//! Changes to the shape of the control-flow graph.
//!
//! None of them makes invocations run together that did not before, or the reverse, so all are sound
//! under maximal reconvergence. The shapes that come out are those that front ends write.

mod constructs;
mod escapes;
mod simplify_cfg;

mod if_conversion;
mod sink;
mod unreachable;

pub(crate) use constructs::dissolve_constructs;
pub(crate) use escapes::escape;
pub(crate) use simplify_cfg::simplify_cfg;

pub(crate) use if_conversion::if_convert;
pub(crate) use sink::sink;
pub(crate) use unreachable::break_from_unreachable;
