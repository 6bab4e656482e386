//! Transformations of the control-flow graph: CFG simplification, if-conversion and sinking.
//!
//! None changes which invocations execute together, so all are sound under maximal reconvergence. They produce only
//! shapes that front ends also write, because those are what drivers are tested on.

mod constructs;
mod escapes;
mod simplify_cfg;

mod flattening;
mod if_conversion;
mod sink;
mod unreachable;

pub(crate) use constructs::dissolve_constructs;
pub(crate) use escapes::escape;
pub(crate) use simplify_cfg::simplify_cfg;

pub(crate) use if_conversion::if_convert;
pub(crate) use sink::sink;
pub(crate) use unreachable::break_from_unreachable;
