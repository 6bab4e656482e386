//! The float semantics that the module's modes and decorations grant, and that the options allow.

use rustc_hash::FxHashSet;
use spirel_core::effects::ModeRole;
use spirel_core::grammar::{Capability, Decoration, ExecutionMode, FPFastMathMode, Glsl, Op, StorageClass};
use spirel_core::scalar::number::sign_bit;
use spirel_core::scalar::{self, Agreement, Operation, ScalarType, Value};
use spirel_core::target::Api;
use spirel_ir::{Arena, Id, Module};
use spirel_rules::FastMathFlags;

use super::demand::Demand;
use super::widths::computes_with_floats;
use crate::options::Options;

/// The float controls for one width. With several entry points, only what holds for all of them.
#[derive(Clone, Copy, Default)]
struct Width {
    preserves_denormals: bool,
    preserves_specials: bool,
    rounds_to_nearest: bool,
    rounds_otherwise: bool,
    flushes_denormals: bool,
    /// The fast-math flags of an instruction with no decoration.
    fast_math_flags: FastMathFlags,
}

pub(crate) struct FloatRules {
    pub(super) strict: bool,
    pub(super) fast_math: bool,
    is_shader: bool,
    /// The most that any decoration can grant.
    limit: FastMathFlags,
    /// The controls for 16, 32 and 64 bits.
    widths: [Width; 3],
    /// Whether `FPFastMathDefault` grants nothing, which makes every undecorated instruction precise.
    is_precise_by_default: bool,
    /// Every demand that is made anywhere in the module.
    pub(super) demanded: Demand,
    /// Whether the module computes a matrix as a product, and may reassociate at all.
    has_matrix_products: bool,
    entry_points: FxHashSet<Id>,
    /// The output variables that are `Invariant`, or have such a member.
    invariants: FxHashSet<Id>,
}

fn slot(width: u32) -> Option<usize> {
    [16, 32, 64].iter().position(|&known| known == width)
}

/// The output variables that are `Invariant` or have such a member. One scan finds them, since types precede their
/// uses.
fn invariant_outputs(arena: &Arena) -> FxHashSet<Id> {
    let mut found = FxHashSet::default();
    for &id in arena.globals() {
        let inherits = || arena.args(id).chain([arena.ty(id)]).any(|part| found.contains(&part));
        if arena.has_decoration(id, Decoration::Invariant) || !found.is_empty() && inherits() {
            found.insert(id);
        }
    }
    found.retain(|&id| arena.storage_class(id) == Some(StorageClass::Output));
    found
}

/// Whether Vulkan's `DenormPreserve` binds `operation`, as does OpenCL's equivalent guarantee.
fn obeys_denorm_preserve(operation: Operation) -> bool {
    match operation {
        Operation::Core(_) => scalar::is_exact(operation),
        Operation::Glsl(inst) => {
            matches!(inst, Glsl::FAbs | Glsl::FSign | Glsl::FMin | Glsl::FMax | Glsl::FClamp)
        }
        Operation::OpenCl(_) => true,
    }
}

/// `AllowReassoc` alone allows neither reciprocals nor factoring, and so grants nothing.
fn granted_by(mode: FPFastMathMode) -> FastMathFlags {
    let rows = [
        (FPFastMathMode::NotNaN, FastMathFlags::NO_NAN),
        (FPFastMathMode::NotInf, FastMathFlags::NO_INF),
        (FPFastMathMode::NSZ, FastMathFlags::NO_SIGNED_ZERO),
        (FPFastMathMode::AllowContract, FastMathFlags::CONTRACT),
        (FPFastMathMode::AllowTransform, FastMathFlags::ROUNDING),
        (FPFastMathMode::Fast, FastMathFlags::all()),
    ];
    rows.into_iter().filter(|row| mode.intersects(row.0)).fold(FastMathFlags::empty(), |all, row| all | row.1)
}

impl FloatRules {
    /// `has` tells whether the module has a capability.
    pub fn of(module: &Module, has: impl Fn(Capability) -> bool, options: &Options) -> FloatRules {
        let arena = &module.arena;
        let opencl = match options.target_env.api {
            Api::OpenCl => true,
            Api::Universal => has(Capability::Kernel),
            Api::OpenClEmbedded | Api::Vulkan | Api::OpenGl => false,
        };
        // OpenCL's full profile requires infinities at each width, and denormals in double precision.
        let is_kernel = !has(Capability::Shader);
        let fast_math_flags = match (is_kernel, module.preamble_of(Op::EntryPoint).next()) {
            (false, _) => FastMathFlags::all(),
            (true, Some(_)) => FastMathFlags::CONTRACT,
            // A library has no entry point on which to state `ContractionOff`.
            (true, None) => FastMathFlags::empty(),
        };
        let mut widths = [Width {
            preserves_specials: opencl,
            rounds_to_nearest: opencl,
            fast_math_flags,
            ..Width::default()
        }; 3];
        widths[2].preserves_denormals = opencl;

        let entry_points: FxHashSet<Id> =
            module.preamble_of(Op::EntryPoint).map(|id| arena.arg(id, 1)).collect();
        let mut promises = [[0; 3]; 3];
        for mode in module.preamble_of(Op::ExecutionMode).chain(module.preamble_of(Op::ExecutionModeId)) {
            let role = ModeRole::of(ExecutionMode(arena.literal(mode, 1).unwrap_or(u32::MAX)));
            match (role, arena.literal(mode, 2).and_then(slot)) {
                (ModeRole::AltersFloats, _) => {
                    widths.iter_mut().for_each(|width| width.rounds_otherwise = true)
                }
                (ModeRole::RoundsOtherwise, Some(at)) => widths[at].rounds_otherwise = true,
                (ModeRole::FlushesDenormals, Some(at)) => {
                    (widths[at].preserves_denormals, widths[at].flushes_denormals) = (false, true)
                }
                (ModeRole::PreservesDenormals, Some(at)) => promises[at][0] += 1,
                (ModeRole::RoundsToNearest, Some(at)) => promises[at][2] += 1,
                (ModeRole::PreservesSpecials, Some(at)) => {
                    promises[at][1] += 1;
                    widths[at].fast_math_flags &= FastMathFlags::ROUNDING;
                }
                (ModeRole::RestrictsFloats, _) => {
                    // Only `FPFastMathDefault` has a mask. It is for one type, and is taken for all.
                    let left = granted_by(FPFastMathMode(
                        arena.constant_bits(arena.arg(mode, 3)).unwrap_or(0) as u32,
                    ));
                    widths.iter_mut().for_each(|width| width.fast_math_flags &= left);
                }
                _ => {}
            }
        }
        for (width, counts) in widths.iter_mut().zip(promises) {
            let [denormals, specials, nearest] = counts.map(|count| count >= entry_points.len().max(1));
            width.preserves_denormals |= denormals;
            width.preserves_specials |= specials;
            width.rounds_to_nearest |= nearest;
        }
        // Two shaders must round an invariant output alike, whatever else each of them does with its parts.
        let is_invariant = arena.globals().iter().any(|&id| arena.has_decoration(id, Decoration::Invariant));
        let limit = match options.strict_float {
            true => FastMathFlags::empty(),
            false if is_invariant => {
                FastMathFlags::NO_NAN | FastMathFlags::NO_INF | FastMathFlags::NO_SIGNED_ZERO
            }
            false => FastMathFlags::all(),
        };
        let mut rules = FloatRules {
            strict: options.strict_float,
            fast_math: options.fast_math,
            is_shader: !is_kernel,
            limit,
            widths,
            is_precise_by_default: !is_kernel && widths.iter().all(|width| width.fast_math_flags.is_empty()),
            demanded: Demand::empty(),
            has_matrix_products: false,
            entry_points,
            invariants: if is_invariant { invariant_outputs(arena) } else { FxHashSet::default() },
        };
        (rules.demanded, rules.has_matrix_products) = rules.survey(module);
        rules
    }

    /// Finds every demand that the module makes, and whether it has matrix products.
    fn survey(&self, module: &Module) -> (Demand, bool) {
        if self.strict || self.has_invariants() {
            return (Demand::AS_WRITTEN, false);
        }
        let (arena, mut has_matrix_products) = (&module.arena, false);
        let of_code = |&id: &Id| {
            has_matrix_products |=
                matches!(arena.op(id), Op::MatrixTimesMatrix | Op::MatrixTimesScalar | Op::OuterProduct);
            match self.is_precise(arena, id) {
                true => Demand::AS_WRITTEN,
                false => Demand::of_operands(arena, id, self.fast_math),
            }
        };
        let code =
            module.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.body);
        // Without --fast-math, every comparison demands as much.
        let bounds = arena.globals().iter().filter(|_| self.fast_math).map(|&id| Demand::of_bound(arena, id));
        let demanded = code.map(of_code).chain(bounds).fold(Demand::empty(), |all, one| all | one);
        (demanded, has_matrix_products)
    }

    pub fn is_fast_math(&self) -> bool {
        self.fast_math
    }

    /// Whether reassociating matrix products could pay.
    pub fn has_matrix_products(&self) -> bool {
        self.has_matrix_products
    }

    pub fn is_entry_point(&self, function: Id) -> bool {
        self.entry_points.contains(&function)
    }

    pub(super) fn has_invariants(&self) -> bool {
        !self.invariants.is_empty()
    }

    pub(super) fn is_invariant(&self, variable: Id) -> bool {
        self.invariants.contains(&variable)
    }

    /// Whether `id` is `precise`: it has `NoContraction`, or in a shader a fast-math mode that grants nothing.
    #[inline]
    pub(super) fn is_precise(&self, arena: &Arena, id: Id) -> bool {
        let own = arena.decorations(id).find_map(|(decoration, annotation)| match decoration {
            Decoration::NoContraction => Some(true),
            Decoration::FPFastMathMode => Some(self.is_shader && arena.literal(annotation, 1) == Some(0)),
            _ => None,
        });
        own.unwrap_or_else(|| {
            self.is_precise_by_default && arena.effect(id).may_merge() && computes_with_floats(arena, id)
        })
    }

    /// Whether any code of the module must keep every bit.
    pub fn has_code_as_written(&self) -> bool {
        self.demanded == Demand::AS_WRITTEN
    }

    /// Whether the arithmetic of every width is that of the scalar semantics.
    #[inline]
    pub fn is_ieee(&self) -> bool {
        self.widths.iter().all(|width| !width.rounds_otherwise && !width.flushes_denormals)
    }

    /// What rules may assume of the floats of `width` bits in `id`. Where arithmetic is not that of the
    /// scalar semantics, no rule holds.
    pub fn fast_math_flags(&self, arena: &Arena, id: Id, width: u8) -> Option<FastMathFlags> {
        let width = self.widths[slot(width.into())?];
        let granted = match arena.decoration(id, Decoration::FPFastMathMode) {
            _ if width.rounds_otherwise || width.flushes_denormals => return None,
            _ if arena.has_decoration(id, Decoration::NoContraction) => FastMathFlags::empty(),
            Some(annotation) => granted_by(FPFastMathMode(arena.literal(annotation, 1)?)),
            None => width.fast_math_flags,
        };
        Some(granted & self.limit)
    }

    /// Whether `id` may be folded to `results`. `is_as_written` says whether it must keep every bit.
    pub fn may_fold(
        &self,
        arena: &Arena,
        id: Id,
        operands: &[Value],
        results: &[Value],
        is_as_written: impl FnOnce(&Arena) -> bool,
    ) -> bool {
        let operation = arena.operation(id).0;
        let (mut has_floats, mut is_certain, mut rounds_to_nearest) = (false, true, true);
        for value in operands.iter().chain(results) {
            let ScalarType::Float(bits) = value.shape.scalar else { continue };
            let Some(width) = slot(bits.into()).map(|at| self.widths[at]) else { return false };
            let keeps_denormals = width.preserves_denormals && obeys_denorm_preserve(operation);
            // Devices agree on no NaN's bits, and may flush denormals at any step.
            if width.rounds_otherwise || value.has_nan() || value.has_denormal() && !keeps_denormals {
                return false;
            }
            let is_special = value.has_infinity() || value.used().any(|lane| lane == sign_bit(bits));
            is_certain &= !is_special || width.preserves_specials && matches!(operation, Operation::Core(_));
            rounds_to_nearest &= width.rounds_to_nearest;
            has_floats = true;
        }
        if !has_floats {
            return true;
        }
        is_certain &= match scalar::agreement(operation, operands, &results[0]) {
            Agreement::Exact => true,
            Agreement::Rounded => rounds_to_nearest,
            Agreement::Approximate => false,
            Agreement::Divergent => return false,
        };
        is_certain && !arena.has_decoration(id, Decoration::RelaxedPrecision)
            || !(self.is_precise(arena, id) || is_as_written(arena))
    }
}
