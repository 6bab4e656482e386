//! Floating-point semantics: which results may be folded, and which fast-math flags a rewrite may use.
//!
//! Three things limit a rewrite. The module *grants* fast-math flags by its execution modes and decorations, and a
//! user's rule must obey only those. The options *withhold* from the built-in rules the flags that may lose accuracy or
//! range. And the uses of a value may *demand* more of it, which `demands` computes.
//!
//! The scalar semantics give the IEEE 754 result, rounded to nearest. Folding is sound where every device is within
//! rounding of that result. For code that must stay *as written*, every device must give exactly those bits.

mod demand;
mod demands;
mod rules;
mod widths;

pub(crate) use demands::{Demands, as_written};
pub(crate) use rules::FloatRules;
pub(crate) use widths::{LARGEST_HALF, float_widths};
