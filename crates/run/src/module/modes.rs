//! Reads an entry point's execution modes.

use spirel_core::grammar::{BuiltIn, Capability, Decoration, ExecutionMode, Op};

use super::{EntryPoint, Module};
use crate::Stage;
use crate::arithmetic::FloatControls;

impl<'a> Module<'a> {
    /// The operands of each declaration of `mode` for an entry point.
    pub fn modes(&self, entry: &EntryPoint, mode: ExecutionMode) -> impl Iterator<Item = &'a [u32]> {
        self.view.mode(entry.function, mode).iter().map(|mode| mode.args)
    }

    pub(super) fn local_size(&self, entry: &EntryPoint) -> Option<[u32; 3]> {
        let is_size =
            |&id: &u32| self.view.is_decorated_with(id, Decoration::BuiltIn, BuiltIn::WorkgroupSize.0);
        let constants = self.values.iter().filter(|(id, cells)| cells.len() == 3 && is_size(id));
        if let Some((_, cells)) = constants.max_by_key(|(id, _)| **id) {
            return Some([0, 1, 2].map(|axis| cells[axis].bits as u32));
        }
        if let Some(&[x, y, z]) = self.modes(entry, ExecutionMode::LocalSizeId).next() {
            return Some([self.number(x)? as u32, self.number(y)? as u32, self.number(z)? as u32]);
        }
        self.modes(entry, ExecutionMode::LocalSize).next()?.try_into().ok()
    }

    /// The `SpecId` of each axis of the workgroup that has one.
    pub(super) fn size_constants(&self, entry: &EntryPoint) -> Vec<u32> {
        let is_size = |id| self.view.is_decorated_with(id, Decoration::BuiltIn, BuiltIn::WorkgroupSize.0);
        let built_in = self.binary.preamble().filter(|inst| inst.result().is_some_and(is_size)).last();
        let axes =
            built_in.map(|inst| inst.operands()).or(self.modes(entry, ExecutionMode::LocalSizeId).next());
        axes.unwrap_or_default()
            .iter()
            .filter_map(|&id| self.view.decoration(id, Decoration::SpecId))
            .collect()
    }

    pub(super) fn least_subgroup_size(&self, stage: Stage) -> u32 {
        let with_quads = [
            Capability::GroupNonUniformQuad,
            Capability::QuadControlKHR,
            Capability::ComputeDerivativeGroupQuadsKHR,
            Capability::ComputeDerivativeGroupLinearKHR,
        ];
        let declared = self.binary.preamble().filter(|inst| inst.op() == Op::Capability);
        let has_quads =
            declared.flat_map(|inst| inst.operands()).any(|&it| with_quads.contains(&Capability(it)));
        if stage.has_workgroups() && !has_quads && self.tile_subgroup_size().is_none() { 1 } else { 4 }
    }

    /// The operand of a mode that takes one number.
    pub fn mode_number(&self, entry: &EntryPoint, mode: ExecutionMode) -> Option<u32> {
        self.modes(entry, mode).next()?.first().copied()
    }

    /// Whether `mode` is declared for floats of 16, 32 and 64 bits.
    pub(super) fn float_mode(&self, entry: &EntryPoint, mode: ExecutionMode) -> [bool; 3] {
        [16, 32, 64].map(|width| self.modes(entry, mode).any(|rest| rest == [width]))
    }

    pub fn float_controls(&self, entry: &EntryPoint) -> Option<FloatControls> {
        let [flushes, truncates] = [ExecutionMode::DenormFlushToZero, ExecutionMode::RoundingModeRTZ]
            .map(|mode| self.float_mode(entry, mode));
        Some(FloatControls { flushes, truncates }).filter(|controls| *controls != FloatControls::default())
    }
}
