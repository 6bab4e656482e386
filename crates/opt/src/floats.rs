//! Which floating-point results may be computed ahead of time, and what liberties rules may take.
//!
//! The scalar semantics give the IEEE 754 result, rounded to nearest. Folding is sound where that is one
//! of the results that the device was free to give. With `--strict-float` or `NoContraction` it must be
//! the only one.

use spirel_core::effects::ModeRole;
use spirel_core::grammar::{Capability, Decoration, ExecutionMode, FPFastMathMode, Op};
use spirel_core::scalar::{self, Operation, ScalarType, Value};
use spirel_core::target::Api;
use spirel_ir::{Arena, Id, Module};
use spirel_rules::Freedoms;

use crate::Options;

/// What the module's modes say of one width. With several entry points, what holds for all of them.
#[derive(Clone, Copy, Default)]
struct Width {
    preserves_denormals: bool,
    preserves_specials: bool,
    rounds_otherwise: bool,
    flushes_denormals: bool,
    /// What an instruction with no decoration grants.
    freedoms: Freedoms,
}

pub(crate) struct FloatRules {
    pub strict: bool,
    /// What a decoration can grant at most.
    limit: Freedoms,
    /// For 16, 32 and 64 bits.
    widths: [Width; 3],
}

fn slot(width: u32) -> Option<usize> {
    [16, 32, 64].iter().position(|&known| known == width)
}

const ROUNDING: Freedoms = Freedoms(Freedoms::REASSOCIATE.0 | Freedoms::CONTRACT.0);

/// `AllowReassoc` alone allows neither reciprocals nor factoring, and so grants nothing.
fn granted_by(mode: FPFastMathMode) -> Freedoms {
    let rows = [
        (FPFastMathMode::NotNaN, Freedoms::NO_NAN),
        (FPFastMathMode::NotInf, Freedoms::NO_INF),
        (FPFastMathMode::NSZ, Freedoms::NO_SIGNED_ZERO),
        (FPFastMathMode::AllowContract, Freedoms::CONTRACT),
        (FPFastMathMode::AllowTransform, ROUNDING),
        (FPFastMathMode::Fast, Freedoms::ALL),
    ];
    rows.into_iter().filter(|row| mode.intersects(row.0)).fold(Freedoms::NONE, |all, row| all | row.1)
}

impl FloatRules {
    pub fn of(module: &Module, options: &Options) -> FloatRules {
        let arena = &module.arena;
        let opencl = match options.target_env.api {
            Api::OpenCl => true,
            Api::Universal => module.capabilities().contains(&Capability::Kernel),
            Api::OpenClEmbedded | Api::Vulkan | Api::OpenGl => false,
        };
        // OpenCL's full profile requires infinities at each width, and denormals in double precision.
        let is_kernel = !module.is_structured();
        let freedoms = if is_kernel { Freedoms::CONTRACT } else { Freedoms::ALL };
        let mut widths = [Width { preserves_specials: opencl, freedoms, ..Width::default() }; 3];
        widths[2].preserves_denormals = opencl;

        let entry_points = module.preamble_of(Op::EntryPoint).count();
        let mut promises = [[0; 2]; 3];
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
                (ModeRole::PreservesSpecials, Some(at)) => {
                    promises[at][1] += 1;
                    widths[at].freedoms = widths[at].freedoms & ROUNDING;
                }
                (ModeRole::RestrictsFloats, _) => {
                    // Only `FPFastMathDefault` has a mask. It is for one type, and is taken for all.
                    let left = granted_by(FPFastMathMode(
                        arena.constant_bits(arena.arg(mode, 3)).unwrap_or(0) as u32,
                    ));
                    widths.iter_mut().for_each(|width| width.freedoms = width.freedoms & left);
                }
                _ => {}
            }
        }
        for (width, [denormals, specials]) in widths.iter_mut().zip(promises) {
            width.preserves_denormals |= denormals >= entry_points.max(1);
            width.preserves_specials |= specials >= entry_points.max(1);
        }
        // Two shaders must round an invariant output alike, whatever else each of them does with its parts.
        let is_invariant = arena.globals().iter().any(|&id| arena.has_decoration(id, Decoration::Invariant));
        let limit = match options.strict_float {
            true => Freedoms::NONE,
            false if is_invariant => Freedoms::NO_NAN | Freedoms::NO_INF | Freedoms::NO_SIGNED_ZERO,
            false => Freedoms::ALL,
        };
        FloatRules { strict: options.strict_float, limit, widths }
    }

    /// What rules may assume of the floats of `width` bits in `id`. Where arithmetic is not that of the
    /// scalar semantics, no rule holds.
    pub fn freedoms(&self, arena: &Arena, id: Id, width: u8) -> Option<Freedoms> {
        let width = self.widths[slot(width.into())?];
        let granted = match arena.decoration(id, Decoration::FPFastMathMode) {
            _ if width.rounds_otherwise || width.flushes_denormals => return None,
            _ if arena.has_decoration(id, Decoration::NoContraction) => Freedoms::NONE,
            Some(note) => granted_by(FPFastMathMode(arena.literal(note, 1)?)),
            None => width.freedoms,
        };
        Some(granted & self.limit)
    }

    /// Whether a folded `operation` may take or give `value`. `precise` is the instruction's own demand.
    pub fn admits(&self, operation: Operation, precise: bool, value: &Value) -> bool {
        let ScalarType::Float(bits) = value.shape.scalar else { return true };
        let Some(width) = slot(bits.into()).map(|at| self.widths[at]) else { return false };
        let exactly = self.strict || precise;
        let refused = width.rounds_otherwise
            || exactly && !scalar::is_exact(operation)
            // Devices agree on no NaN's bits, and may flush denormals at any step.
            || value.has_nan()
            || value.has_denormal() && !width.preserves_denormals
            || value.has_infinity() && exactly && !width.preserves_specials;
        !refused
    }
}
