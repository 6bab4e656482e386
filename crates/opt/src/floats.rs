//! Which floating-point results may be computed ahead of time.
//!
//! The scalar semantics give the IEEE 754 result, rounded to nearest. Folding is sound where that is one
//! of the results that the device was free to give. With `--strict-float` or `NoContraction` it must be
//! the only one.

use spirel_core::effects::ModeRole;
use spirel_core::grammar::{Capability, ExecutionMode, Op};
use spirel_core::scalar::{self, Operation, ScalarType, Value};
use spirel_core::target::Api;
use spirel_ir::Module;

use crate::Options;

/// What the module's modes say of one width. With several entry points, what holds for all of them.
#[derive(Clone, Copy, Default)]
struct Width {
    preserves_denormals: bool,
    preserves_specials: bool,
    rounds_otherwise: bool,
}

pub(crate) struct FloatRules {
    pub strict: bool,
    /// For 16, 32 and 64 bits.
    widths: [Width; 3],
}

fn slot(width: u32) -> Option<usize> {
    [16, 32, 64].iter().position(|&known| known == width)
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
        let mut widths = [Width { preserves_specials: opencl, ..Width::default() }; 3];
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
                (ModeRole::FlushesDenormals, Some(at)) => widths[at].preserves_denormals = false,
                (ModeRole::PreservesDenormals, Some(at)) => promises[at][0] += 1,
                (ModeRole::PreservesSpecials, Some(at)) => promises[at][1] += 1,
                _ => {}
            }
        }
        for (width, [denormals, specials]) in widths.iter_mut().zip(promises) {
            width.preserves_denormals |= denormals >= entry_points.max(1);
            width.preserves_specials |= specials >= entry_points.max(1);
        }
        FloatRules { strict: options.strict_float, widths }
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
