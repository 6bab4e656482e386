//! Lowers `RelaxedPrecision` arithmetic to 16-bit floats, choosing what to narrow by a minimum cut.
//!
//! `web` partitions the module into nodes that each have one width: an instruction, or a variable with all its
//! accesses. `kinds` classifies the instructions. `permit` finds the nodes that may be narrowed, and uses `ranges` and
//! `carriers` to rule out those that would overflow or underflow. `choose` sets the `weights` of savings against
//! those of conversions with `cut`, and `rewrite` changes the types and inserts the conversions. For packed arithmetic,
//! `lanes` splits code into scalars, `pairs` chooses which share a register, and `pack` writes them so. `relax` is the
//! pass that marks everything.

mod carriers;
mod choose;
mod cut;
mod hazard;
mod kinds;
mod lanes;
mod marks;
mod pack;
mod pairs;
mod permit;
mod ranges;
mod relax;
mod rewrite;
mod web;
mod weights;

use spirel_core::Result;
use spirel_core::grammar::{Capability, Decoration, ExecutionMode, Op};
use spirel_ir::{Id, Module};

use self::marks::marked;
use self::web::Web;
use self::weights::Weights;
use crate::pass_context::PassContext;
use crate::passes::HalfPolicy;
use crate::stats::Change;
use crate::{dce, floats};

pub use self::marks::has_relaxed;
pub(crate) use self::relax::relax_float_ops;
pub use self::relax::{mark_relaxed, relaxable};

pub(crate) fn convert(pcx: &mut PassContext<'_>, policy: HalfPolicy) -> Result<()> {
    let info = pcx.module_info();
    let module = &mut *pcx.module;
    // What is precise or invariant keeps its width and its marks, so that each device computes it as before.
    let (as_written, mut marked) = (floats::as_written(module), marked(module));
    marked.retain(|id| !as_written.contains(id));
    let web = Web::of(module);
    let permitted = permit::permitted(module, &web, &as_written, &mut pcx.stats.warnings);
    let weights = Weights::of(module, &info, &web, &permitted, policy);
    let narrow = choose::choose(&module.arena, &web, &permitted, &weights);
    let narrowed = narrow.iter().filter(|&&is_narrow| is_narrow).count();
    marked.iter().for_each(|&id| module.arena.remove_decoration(id, Decoration::RelaxedPrecision));
    let rewritten = (narrowed > 0).then(|| rewrite::rewrite(module, &web, &narrow));
    if let Some(rewritten) = &rewritten {
        dce::remove_if_unused(module, &rewritten.replaced);
        module.require(Capability::Float16);
        pcx.stats.count(Change::Narrowed, narrowed);
        pcx.stats.warnings.extend(lost_controls(module));
    }
    pcx.end_stage("convert-relaxed-to-half", !marked.is_empty());
    if let Some(rewritten) = rewritten.filter(|_| policy == HalfPolicy::Profitable) {
        let info = pcx.module_info();
        let demanded = dce::demanded_lanes(pcx.module, &info);
        pcx.each_function("pair-lanes", |cx, function| {
            pack::pack(cx, function, &rewritten.halves, &demanded)
        });
    }
    Ok(())
}

/// Warns of each float control that an entry point has for 32 bits alone. To add it for 16 would ask more of the device.
fn lost_controls(module: &Module) -> Vec<String> {
    const CONTROLS: [ExecutionMode; 5] = [
        ExecutionMode::DenormPreserve,
        ExecutionMode::DenormFlushToZero,
        ExecutionMode::SignedZeroInfNanPreserve,
        ExecutionMode::RoundingModeRTE,
        ExecutionMode::RoundingModeRTZ,
    ];

    let arena = &module.arena;
    let entries = |control: ExecutionMode, width: u32| -> Vec<Id> {
        let is_it = |&mode: &Id| [1, 2].map(|at| arena.literal(mode, at)) == [Some(control.0), Some(width)];
        module.preamble_of(Op::ExecutionMode).filter(is_it).map(|mode| arena.arg(mode, 0)).collect()
    };
    let is_lost = |&control: &ExecutionMode| {
        let covered = entries(control, 16);
        entries(control, 32).iter().any(|entry| !covered.contains(entry))
    };
    let warning =
        |control| format!("{control} is set for 32 bits only, and does not hold for what is now half");
    CONTROLS.into_iter().filter(is_lost).map(warning).collect()
}
