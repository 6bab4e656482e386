//! The types and instructions whose operands a device limits. An operand that is no constant asks for nothing.

use spirel_core::binary::Inst;
use spirel_core::grammar::{Capability, Class, ExtSet, Glsl, ImageOperands, Kind, Op, Scope};
use spirel_core::scalar::ScalarType;
use spirel_core::scalar::number::{decode_float, sign_extend};

use super::{Limit as L, Limits, product};

impl<'a> Limits<'a, '_> {
    pub(super) fn operands(&mut self, inst: Inst<'a>) {
        let (view, site) = (self.view, inst.into());
        match (inst.op(), inst.operands()) {
            (Op::TypeVector, &[_, count]) if self.capabilities.contains(&Capability::LongVectorEXT) => {
                self.ask(L::maxVectorComponents, count.into(), "the length of a vector", site)
            }
            (Op::TypeVectorIdEXT, &[_, count]) => {
                let is_long = self.capabilities.contains(&Capability::LongVectorEXT);
                let limit = if is_long { L::maxVectorComponents } else { L::maxCooperativeVectorComponents };
                self.ask(limit, self.number(count), "the length of a vector", site);
            }
            (Op::TypeCooperativeMatrixKHR, &[_, scope, rows, columns, _])
                if self.constants.bits(scope) == Some(Scope::Workgroup.0.into()) =>
            {
                self.has_workgroup_matrix = true;
                let (limit, side) = (L::cooperativeMatrixFlexibleDimensionsMaxDimension, self.number(rows));
                self.ask(limit, side.max(self.number(columns)), "a cooperative matrix of a workgroup", site);
            }
            (Op::TypeTensorARM, &[_, rank, ..]) => {
                self.ask(L::maxTensorDimensionCount, self.number(rank), "the rank of a tensor", site)
            }
            (Op::TensorReadARM, _) => self.tensor_access(inst, inst.result_type()),
            (Op::TensorWriteARM, &[_, _, object, ..]) => self.tensor_access(inst, view.type_of(object)),
            (Op::EmitStreamVertex | Op::EndStreamPrimitive, &[stream]) => self.ask(
                L::maxTransformFeedbackStreams,
                self.number(stream).saturating_add(1),
                "a stream",
                site,
            ),
            (Op::EmitMeshTasksEXT, &[x, y, z, ..]) => {
                const CAUSE: &str = "the number of mesh workgroups";
                let counts = [x, y, z].map(|id| self.number(id));
                self.ask_each(L::maxMeshWorkGroupCount, counts, CAUSE, site);
                self.ask(L::maxMeshWorkGroupTotalCount, product(counts), CAUSE, site);
            }
            (Op::HitObjectSetShaderBindingTableRecordIndexEXT, &[_, index]) => self.ask(
                L::maxShaderBindingTableRecordIndex,
                self.number(index),
                "the index of a record",
                site,
            ),
            (Op::ImageBoxFilterQCOM, &[_, _, size]) => {
                let size = self.lanes(size).into_iter().take(2).map(|side| side.ceil() as u64);
                self.ask_each(L::maxBoxFilterBlockSize, size, "the size of a box filter", site);
            }
            (
                Op::ImageBlockMatchSSDQCOM
                | Op::ImageBlockMatchSADQCOM
                | Op::ImageBlockMatchWindowSSDQCOM
                | Op::ImageBlockMatchWindowSADQCOM
                | Op::ImageBlockMatchGatherSSDQCOM
                | Op::ImageBlockMatchGatherSADQCOM,
                &[.., size],
            ) => {
                let size = self.lanes(size).into_iter().take(2).map(|side| side as u64);
                self.ask_each(L::maxBlockMatchRegion, size, "the size of a block to match", site);
            }
            (Op::ExtInst, &[set, number, _, offset])
                if Glsl(number) == Glsl::InterpolateAtOffset
                    && view.binary.import(set).is_some_and(|import| import.set == Some(ExtSet::Glsl)) =>
            {
                for offset in self.lanes(offset).into_iter().filter(|offset| offset.is_finite()) {
                    let limit =
                        if offset < 0.0 { L::minInterpolationOffset } else { L::maxInterpolationOffset };
                    let bits = (offset.abs() as f32).to_bits();
                    self.ask(limit, bits.into(), "an offset at which to interpolate", site);
                }
            }
            (op, _) if op.class() == Some(Class::Image) => self.texel_offsets(inst),
            _ => {}
        }
    }

    /// The value of an integer constant, or 0.
    fn number(&self, id: u32) -> u64 {
        self.constants.bits(id).unwrap_or(0)
    }

    /// The lanes of a constant, with integers taken as signed.
    fn lanes(&self, id: u32) -> Vec<f64> {
        let Some(value) = self.constants.value(id) else { return Vec::new() };
        let lane = |bits| match value.shape.scalar {
            ScalarType::Float(width) => decode_float(bits, width),
            scalar => sign_extend(bits, scalar.width()) as f64,
        };
        value.used().map(lane).collect()
    }

    fn tensor_access(&mut self, inst: Inst<'_>, ty: Option<u32>) {
        const CAUSE: &str = "an access to a tensor";
        let Some(ty) = ty else { return };
        let (element, length) = match self.view.definition(ty) {
            Some((Op::TypeArray, &[element, length])) => (element, self.number(length)),
            _ => (ty, 1),
        };
        let size = self.view.binary.number_type(element).map_or(1, |number| number.width().div_ceil(8));
        self.ask(L::maxTensorShaderAccessArrayLength, length, CAUSE, inst.into());
        self.ask(L::maxTensorShaderAccessSize, product([length, size.into()]), CAUSE, inst.into());
    }

    fn texel_offsets(&mut self, inst: Inst<'a>) {
        use ImageOperands as I;
        let (mut flags, mut ids) = (None, Vec::new());
        // The analysis of the module's needs reports any fault.
        _ = self.view.binary.walk(inst, |operand| match operand.kind {
            Kind::ImageOperands => flags = Some(I(operand.words[0])),
            _ => ids.extend(flags.map(|_| operand.words[0])),
        });
        let Some(flags) =
            flags.filter(|flags| flags.intersects(I::ConstOffset | I::Offset | I::ConstOffsets))
        else {
            return;
        };
        // The offset follows the operands of these.
        let earlier =
            [(I::Bias, 1), (I::Lod, 1), (I::Grad, 2)].into_iter().filter(|&(flag, _)| flags.intersects(flag));
        let Some(offset) = ids.get(earlier.map(|(_, count)| count).sum::<usize>()) else { return };
        let offsets = match self.view.definition(*offset) {
            Some((_, parts)) if flags.intersects(I::ConstOffsets) => &parts[..parts.len().min(4)],
            _ => std::slice::from_ref(offset),
        };
        let [min, max] = match inst.op() {
            Op::ImageGather
            | Op::ImageDrefGather
            | Op::ImageSparseGather
            | Op::ImageSparseDrefGather
            | Op::ImageGatherQCOM => [L::minTexelGatherOffset, L::maxTexelGatherOffset],
            _ => [L::minTexelOffset, L::maxTexelOffset],
        };
        for lane in offsets.iter().flat_map(|&offset| self.lanes(offset)).collect::<Vec<_>>() {
            self.ask(
                if lane < 0.0 { min } else { max },
                lane.abs() as u64,
                "the offset of a texel",
                inst.into(),
            );
        }
    }
}
