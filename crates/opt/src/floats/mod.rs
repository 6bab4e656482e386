//! Which floating-point results may be computed ahead of time, and what liberties rules may take.
//!
//! Three things limit a rewrite. The module *grants* freedoms, by its modes and decorations, and that is all that a
//! user's rule must obey. The options *withhold* from the built-in rules those that may lose accuracy or range. And
//! the uses of a value *demand* more of it, which `demands` works out.
//!
//! The scalar semantics give the IEEE 754 result, rounded to nearest. Folding is sound where every device comes
//! within rounding of that. For code that must stay as written, every device must give those very bits.

mod demand;
mod demands;
mod rules;
mod widths;

pub(crate) use demands::{Demands, as_written};
pub(crate) use rules::FloatRules;
pub(crate) use widths::{LARGEST_HALF, float_widths};
