//! Runs the passes of [`Options::passes`] in order, and maps each [`Pass`] to its implementation.
//!
//! A list loads the module once and emits it once. A pass on binaries needs the words, which it hands straight to the
//! next such pass, or to the caller. `redundancy` tells which passes can be skipped.

use std::cell::Cell;

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Function, Module};

use crate::context::Context;
use crate::features::{self, amd, memory_model, robust, untyped, volatile};
use crate::observer::Observer;
use crate::options::Options;
use crate::pass_context::{BinaryPass, PassContext};
use crate::passes::Pass;
use crate::redundancy::{self, ChangeTracker, IdlePasses};
use crate::resources::{arrays, bindings, combine, indexing, packing, separate};
use crate::simplify::{self, Tasks};
use crate::stats::Stats;
use crate::tidy::{duplicates, ids, lines, strip};
use crate::{
    constants, control, dce, half, inline, interface, legalize, loops, memory, needs, pipeline, rules, sroa,
    standalone,
};

/// Returns the module's words, if the last pass made them. `module` then lacks that pass's changes.
pub(crate) fn run(
    input: &Binary<'_>,
    module: &mut Module,
    options: &Options,
    stats: &mut Stats,
    observer: &mut dyn Observer,
) -> Result<Option<Vec<u32>>> {
    let changed = Cell::new(false);
    let mut observer = ChangeTracker { changed: &changed, inner: observer };
    let mut pcx = PassContext::new(module, options, stats, &mut observer);
    pcx.input = Some(input);
    let mut idle = IdlePasses::default();
    for pass in schedule(&options.passes) {
        if idle.contains(pass) {
            continue;
        }
        if !pass.info().keeps_code {
            pcx.load()?;
        }
        if pass.info().needs_all_code {
            require_all_code(pcx.module, pass.info().name)?;
        }
        let globals = pcx.module.arena.globals().len();
        dispatch(&mut pcx, &pass.with_spec_ids(input.words())?)?;
        pcx.observer.after_pass(pass, pcx.module)?;
        // An analysis may declare constants that it then has no use for, and reports no change.
        idle.record(pass, changed.take() || pcx.module.arena.globals().len() != globals);
    }
    // Without `-O`, the user's rules run after the last pass.
    if options.rules.is_some() && options.passes.iter().all(|pass| pass.level().is_none()) {
        pcx.load()?;
        pcx.prepare();
        pcx.each_function("rules", rules::apply_alone);
    }
    pcx.into_words()
}

fn schedule(passes: &[Pass]) -> Vec<&Pass> {
    let mut passes: Vec<&Pass> = passes.iter().collect();
    for phased in passes.chunk_by_mut(|a, b| a.info().phase.and(b.info().phase).is_some()) {
        phased.sort_by_key(|pass| pass.info().phase);
    }
    redundancy::drop_overwritten(&mut passes);
    passes
}

fn dispatch(pcx: &mut PassContext<'_>, pass: &Pass) -> Result<()> {
    let options = pcx.options;
    let run = Invocation { pcx, stage: pass.info().name.trim_start_matches('-') };
    match pass {
        Pass::Optimize(level) => pipeline::optimize(run.pcx, *level),
        Pass::LegalizeHlsl => run.stages(pipeline::legalize_hlsl),
        // Left unprepared, a module with nothing to convert keeps its words.
        Pass::ConvertRelaxedToHalf(_) if !half::has_relaxed(run.pcx.module) => run.nothing(),
        Pass::ConvertRelaxedToHalf(policy) => run.stages(|pcx| half::convert(pcx, *policy)),
        Pass::RelaxFloatOps => run.stages(half::relax_float_ops),

        Pass::InlineEntryPointsExhaustive => run.stages(inline::inline_all),
        Pass::InlineEntryPointsOpaque => run.stages(inline::inline_opaque),
        Pass::MergeReturn => run.functions(inline::merge_returns),
        Pass::WrapOpKill => run.stages(inline::wrap_kills),
        Pass::RemoveDontInline => run.edit(inline::remove_dont_inline),

        Pass::SsaRewrite | Pass::EliminateLocalMultiStore | Pass::EliminateLocalSingleStore => {
            run.functions(sroa::run_to_fixed_point)
        }
        Pass::EliminateLocalSingleBlock => run.simplify(Tasks::MEMORY),
        Pass::PrivateToLocal => run.stages(memory::private_to_local),
        Pass::ScalarReplacement(limit) => run.edit(|pcx| memory::replace_scalars(pcx, *limit)),
        Pass::ConvertLocalAccessChains => run.functions(memory::convert_local_chains),
        Pass::CombineAccessChains => run.functions(standalone::combine_chains),
        Pass::CopyPropagateArrays => run.stages(|pcx| standalone::replace_copies(pcx).map(drop)),
        Pass::ReduceLoadSize(share) => run.edit(|pcx| memory::reduce_load_size(pcx, *share)),

        Pass::SimplifyInstructions | Pass::EliminateInsertExtract => {
            run.functions(standalone::simplify_instructions)
        }
        Pass::Ccp => run.functions(standalone::propagate_constants),
        Pass::RedundancyElimination => run.simplify(Tasks::GVN),
        Pass::LocalRedundancyElimination => run.simplify(Tasks::GVN | Tasks::IN_BLOCK),
        Pass::StrengthReduction => run.functions(rules::reduce_strength),
        Pass::CodeSink => run.functions(control::sink),

        Pass::EliminateDeadBranches => run.simplify(Tasks::BRANCHES),
        // Normalisation, which precedes every function pass, removes the unreachable blocks.
        Pass::CfgCleanup => run.functions(|_, _| false),
        Pass::MergeBlocks => run.functions(control::simplify_cfg),
        Pass::IfConversion => run.functions(control::if_convert),
        Pass::Workaround1209 => run.functions(control::break_from_unreachable),

        Pass::LoopUnroll => run.functions(loops::unroll_all),
        Pass::LoopUnrollPartial(factor) => {
            run.functions(|cx, function| loops::unroll_partly(cx, function, factor.get()))
        }
        Pass::LoopInvariantCodeMotion => run.simplify(Tasks::LICM),
        Pass::LoopUnswitch => run.functions(loops::unswitch),
        Pass::LoopPeeling => {
            run.functions(|cx, function| loops::peel(cx, function, options.loop_peeling_threshold as usize))
        }
        Pass::LoopFission(limit) => run.functions(|cx, function| loops::fission(cx, function, limit.get())),
        Pass::LoopFusion(limit) => run.functions(|cx, function| loops::fusion(cx, function, limit.get())),

        Pass::EliminateDeadCodeAggressive => run.stages(dce::remove_dead),
        Pass::VectorDce | Pass::EliminateDeadInserts => run.functions(dce::run),
        Pass::EliminateDeadFunctions => run.edit(dce::remove_dead_functions),
        Pass::EliminateDeadVariables => run.edit(dce::remove_dead_variables),
        Pass::EliminateDeadConst => run.edit(dce::remove_dead_constants),
        Pass::EliminateDeadMembers => run.edit(interface::members::remove_dead),

        Pass::NextStage(name) => run.stages(|pcx| interface::next_stage::remove_unread(pcx, name)),
        Pass::AnalyzeLiveInput => run.edit(interface::outputs::analyze_live_inputs),
        Pass::EliminateDeadOutputStores(live) => {
            run.edit(|pcx| interface::outputs::remove_dead_stores(pcx, live))
        }
        Pass::EliminateDeadCodeAndOutputs => run.stages(interface::remove_dead_code_and_outputs),
        Pass::EliminateDeadInputComponents => run.edit(interface::shorten::vertex_inputs),
        Pass::EliminateDeadInputComponentsAnyStage => run.edit(interface::shorten::inputs),
        Pass::EliminateDeadOutputComponents => run.edit(interface::shorten::outputs),
        Pass::InterfaceVariableScalarReplacement => run.edit(interface::scalarize::replace_scalars),
        Pass::RemoveUnusedInterfaceVariables => run.edit(interface::remove_unused_variables),

        Pass::Specialize(values) => run.stages(|pcx| constants::specialize(pcx, values)),
        Pass::SetSpecConstDefaultValue(values) => run.edit(|pcx| constants::set_defaults(pcx, values)),
        Pass::FreezeSpecConst => run.edit(constants::freeze),
        Pass::FoldSpecConstOpComposite => run.edit(constants::fold_derived),

        Pass::DescriptorScalarReplacement => run.edit(arrays::split_all),
        Pass::DescriptorArrayScalarReplacement => run.edit(arrays::split_arrays),
        Pass::DescriptorCompositeScalarReplacement => run.edit(arrays::split_structs),
        Pass::ReplaceDescArrayAccessUsingVarIndex => run.stages(indexing::replace_variable_indices),
        Pass::LegalizeMultidimArray => run.edit(arrays::flatten_all),
        Pass::ConvertToSampledImage(bindings) => run.edit(|pcx| combine::convert(pcx, bindings)),
        Pass::SplitCombinedImageSampler => run.edit(separate::split),
        Pass::ResolveBindingConflicts => run.edit(bindings::resolve_conflicts),
        Pass::SwitchDescriptorSet(switch) => run.edit(|pcx| bindings::switch_set(pcx, *switch)),
        Pass::StructPacking(request) => run.edit(|pcx| packing::pack(pcx, request)),

        Pass::FixStorageClass => run.edit(legalize::types::fix),
        Pass::FixFuncCallParam => run.edit(legalize::fix_call_arguments),
        Pass::InterpolateFixup => run.edit(legalize::origins::take_pointers),
        Pass::FixOpExtInstOpcodes => run.binary(strip::fix_extended_opcodes),
        Pass::ReplaceInvalidOpcode => run.edit(legalize::stages::replace_invalid),
        Pass::PlaceInterlock => run.stages(standalone::place_interlock),
        Pass::SpreadVolatileSemantics => run.edit(volatile::spread),

        Pass::TrimCapabilities => run.binary(needs::trim),
        Pass::InferCapabilities => run.pcx.rewrite(run.stage, needs::infer),
        Pass::Retarget(env) => needs::retarget(run.pcx, *env),
        Pass::AmdExtToKhr => run.edit(amd::to_khronos),
        Pass::UpgradeMemoryModel => run.edit(memory_model::upgrade),
        Pass::ConvertToUntyped => run.edit(untyped::convert),
        Pass::GraphicsRobustAccess => run.edit(robust::clamp_indices),
        Pass::ModifyMaximalReconvergence(change) => {
            run.edit(|pcx| features::modify_maximal_reconvergence(pcx, *change))
        }

        Pass::StripDebug => run.binary(strip::debug),
        Pass::StripNonSemantic | Pass::StripReflect => run.pcx.rewrite(run.stage, strip::non_semantic),
        Pass::CompactIds => run.binary(ids::compact),
        Pass::CanonicalizeIds => run.binary(ids::canonicalize),
        Pass::FlattenDecorations => run.edit(duplicates::flatten_decorations),
        Pass::RemoveDuplicates => run.edit(duplicates::remove_duplicates),
        Pass::UnifyConst => run.edit(duplicates::unify_constants),
        Pass::PropagateLineInfo => run.binary(lines::propagate),
        Pass::EliminateRedundantLineInfo => run.stages(lines::remove_redundant),
    }
}

/// Adapts each shape of implementation to one run of a pass.
///
/// Its methods are never inlined, as all passes would otherwise end up in one function that is slow to compile.
struct Invocation<'p, 'a> {
    pcx: &'p mut PassContext<'a>,
    /// The name of the stage, for a pass that does not name its own.
    stage: &'static str,
}

impl Invocation<'_, '_> {
    /// Runs a function pass on each function that may be optimised.
    #[inline(never)]
    fn functions(self, pass: impl FnMut(&mut Context<'_>, &mut Function) -> bool) -> Result<()> {
        self.pcx.prepare();
        self.pcx.each_function(self.stage, pass);
        Ok(())
    }

    /// Runs the simplifier with only these tasks.
    fn simplify(self, tasks: Tasks) -> Result<()> {
        self.functions(|cx, function| simplify::run_only(cx, function, tasks))
    }

    /// Runs a module pass that reports its own stages.
    #[inline(never)]
    fn stages(self, pass: impl FnOnce(&mut PassContext<'_>) -> Result<()>) -> Result<()> {
        self.pcx.prepare();
        pass(self.pcx)
    }

    /// Runs a module pass of one stage, which returns whether it changed anything.
    #[inline(never)]
    fn edit(self, pass: impl FnOnce(&mut PassContext<'_>) -> Result<bool>) -> Result<()> {
        self.pcx.prepare();
        self.pcx.edit(self.stage, pass).map(drop)
    }

    /// Runs a pass from binary to binary that keeps the code.
    fn binary(self, pass: BinaryPass) -> Result<()> {
        self.pcx.rewrite_lazily(self.stage, pass)
    }

    /// Reports a stage that changed nothing.
    fn nothing(self) -> Result<()> {
        self.pcx.end_stage(self.stage, false);
        Ok(())
    }
}

/// A pass that must change every use of something cannot skip a function that is kept verbatim.
fn require_all_code(module: &Module, flag: &str) -> Result<()> {
    let Some(function) = module.functions.iter().find(|function| !function.verbatim.is_empty()) else {
        return Ok(());
    };
    let message = format!(
        "{flag} must edit the function {}, which has an instruction that cannot be modelled",
        module.describe(function.id)
    );
    Err(Diagnostic::new("unmodelled", message))
}
