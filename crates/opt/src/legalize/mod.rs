//! The passes that make the output of HLSL front ends legal for Vulkan.
//!
//! Those front ends keep resources in local variables and structs, pass pointers of the wrong storage class, and rely
//! on the optimiser to remove all that. `-O` does most of it, and `pipeline` alternates it with these passes. `types`
//! fixes the types that then disagree, `origins` traces copies back to the inputs and images that they came from, and
//! `resources` removes the phis of resources. `offsets` and `loops` make texel offsets constant. `violations` finds
//! what is still illegal, and explains it to the user.

mod call_arguments;
pub(crate) mod interlock;
mod loops;
mod offsets;
pub(crate) mod origins;
mod resources;
pub(crate) mod stages;
pub(crate) mod types;
mod violations;

use spirel_ir::Function;

use crate::context::Context;
use crate::info::Legalization;

pub(crate) use call_arguments::fix_call_arguments;
pub(crate) use loops::required_loops;
pub(crate) use offsets::constant_offsets;
pub use violations::check_legal;
pub(crate) use violations::{illegal_functions, violation};

/// The part of legalisation that runs among the stages of `-O`, as it both needs their work and gives them more.
pub(crate) fn stage(cx: &mut Context<'_>, function: &mut Function) -> bool {
    resources::trace_resources(cx, function)
        || cx.info.legalization == Legalization::OverHints
            && (offsets::evaluate_offsets(cx.arena, function) || loops::split_counters(cx, function))
}
