//! What fast-math flags permit, and what a function's attributes demand of subnormal numbers.

use spirel_core::grammar::{Decoration, FPFastMathMode};
use spirel_ir::Id;

use super::Importer;
use crate::model::Flags;

impl Importer<'_, '_> {
    pub(super) fn fast_math(&mut self, id: Id, mut flags: Flags) {
        if self.emulates_fences {
            flags -= Flags::REASSOCIATE;
        }
        let modes = [
            (Flags::NO_NANS, FPFastMathMode::NotNaN),
            (Flags::NO_INFINITIES, FPFastMathMode::NotInf),
            (Flags::NO_SIGNED_ZEROS, FPFastMathMode::NSZ),
            (Flags::RECIPROCAL, FPFastMathMode::AllowRecip),
            (Flags::FAST, FPFastMathMode::Fast),
        ];
        let mask: u32 = modes.into_iter().filter(|mode| flags.contains(mode.0)).map(|mode| mode.1.0).sum();
        if mask != 0 {
            self.b.decorate(id, Decoration::FPFastMathMode, [mask.into()]);
        }
    }

    /// Makes subnormal operands zero, where `denormal-fp-math` demands that. OpenCL has no execution mode for it. An
    /// operation that may be reassociated has no exact result to keep.
    pub(super) fn flush_operands(&mut self, operands: &mut [Id], flags: Flags) {
        for operand in operands {
            let ty = self.b.ty(*operand);
            if self.b.is_float(ty)
                && !flags.contains(Flags::REASSOCIATE)
                && !self.b.in_initializer
                && let Some(keeps_sign) = self.attributes.flushing(self.b.width(ty))
            {
                *operand = self.b.flush_subnormal(*operand, keeps_sign);
            }
        }
    }
}
