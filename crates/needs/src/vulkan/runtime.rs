//! The features and properties that Vulkan ties to what a module does, and not to a capability alone.

use std::collections::BTreeSet;

use spirel_core::binary::{Inst, NumberType};
use spirel_core::grammar::{
    Capability, Class, Decoration, Dim, ExecutionMode, FPFastMathMode, ImageOperands, Kind, Op, Scope,
    StorageClass,
};
use spirel_core::view::{Pointer, View};

use super::registry::REGISTRY;
use super::{Demand, Way};
use crate::scan::Image;

pub(super) struct Runtime<'a, 'b> {
    pub view: &'b View<'a, 'b>,
    /// The declaration of `TileShadingQCOM`.
    pub tile_shading: Option<Inst<'a>>,
    demands: Vec<Demand>,
    seen: BTreeSet<String>,
}

pub(super) fn demands(view: &View<'_, '_>) -> Vec<Demand> {
    let (tile_shading, demands, seen) = Default::default();
    let mut runtime = Runtime { view, tile_shading, demands, seen };
    for inst in view.binary.insts() {
        runtime.instruction(inst);
        runtime.resource(inst);
        runtime.atomic(inst);
        runtime.subgroup(inst);
        runtime.fast_math(inst);
    }
    let mut models = BTreeSet::new();
    for entry in view.entry_points.iter().filter(|entry| models.insert(entry.model)) {
        runtime.stage(entry.model);
    }
    runtime.demands
}

/// The grammar classes `OpGroupNonUniformRotateKHR` with the group instructions of kernels.
pub(super) fn is_subgroup_operation(op: Op) -> bool {
    op.class() == Some(Class::NonUniform) || op == Op::GroupNonUniformRotateKHR
}

impl<'a> Runtime<'a, '_> {
    pub fn add(&mut self, key: &str, ways: impl FnOnce() -> Vec<Way>, cause: &str, inst: Inst<'_>) {
        if !self.seen.contains(key) {
            self.seen.insert(key.into());
            self.demands.push(Demand { ways: ways(), cause: cause.into(), site: Some(inst.into()) });
        }
    }

    pub fn feature(&mut self, name: &str, cause: &str, inst: Inst<'_>) {
        self.add(name, || REGISTRY.feature(name), cause, inst);
    }

    /// The width of a number type, or of a vector's components.
    fn width(&self, ty: Option<u32>) -> Option<u32> {
        Some(self.view.component(ty?)?.width())
    }

    fn instruction(&mut self, inst: Inst<'a>) {
        let (name, cause) = match (inst.op(), inst.operands()) {
            (Op::ExecutionMode | Op::ExecutionModeId, [_, mode, operands @ ..]) => {
                return self.mode(ExecutionMode(*mode), operands, inst);
            }
            (Op::Capability, &[capability]) if Capability(capability) == Capability::VariablePointers => {
                ("variablePointersStorageBuffer", "VariablePointers, which implies it")
            }
            (Op::Capability, &[capability]) if Capability(capability) == Capability::TileShadingQCOM => {
                self.tile_shading = Some(inst);
                return;
            }
            (Op::Variable, &[class, _initializer]) | (Op::UntypedVariableKHR, &[class, _, _initializer])
                if StorageClass(class) == StorageClass::Workgroup =>
            {
                ("shaderZeroInitializeWorkgroupMemory", "initialised workgroup memory")
            }
            (Op::ReadClockKHR, &[scope]) if self.view.constant(scope) == Some(Scope::Device.0) => {
                ("shaderDeviceClock", "reading the device's clock")
            }
            (Op::ReadClockKHR, _) => ("shaderSubgroupClock", "reading the subgroup's clock"),
            (Op::TerminateInvocation, _) => ("shaderTerminateInvocation", "OpTerminateInvocation"),
            (Op::ExtInstWithForwardRefsKHR, _) => ("shaderRelaxedExtendedInstruction", "a forward reference"),
            (Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast, &[_, _, id])
                if !self.view.is_constant(id) =>
            {
                ("subgroupBroadcastDynamicId", "a broadcast from an invocation that is not a constant")
            }
            (Op::GroupNonUniformRotateKHR, &[_, _, _, _cluster_size]) => {
                ("shaderSubgroupRotateClustered", "a clustered rotation")
            }
            (Op::TypeCooperativeMatrixKHR, &[_, scope, ..])
                if self.view.constant(scope) == Some(Scope::Workgroup.0) =>
            {
                ("cooperativeMatrixWorkgroupScope", "a cooperative matrix of a workgroup")
            }
            (
                Op::BitCount
                | Op::BitReverse
                | Op::BitFieldInsert
                | Op::BitFieldSExtract
                | Op::BitFieldUExtract,
                &[base, ..],
            ) if self.width(self.view.type_of(base)).is_some_and(|width| width != 32) => {
                ("maintenance9", "a bit instruction on an integer that is not of 32 bits")
            }
            (Op::FmaKHR, _) => {
                let Some(width) = self.width(inst.result_type()) else { return };
                return self.feature(&format!("shaderFmaFloat{width}"), "OpFmaKHR on this type", inst);
            }
            (
                Op::ImageGather | Op::ImageDrefGather | Op::ImageSparseGather | Op::ImageSparseDrefGather,
                _,
            ) => return,
            (op, _) if op.class() == Some(Class::Image) && self.has_offset(inst) => {
                ("maintenance8", "an offset that is not a constant, outside a gather")
            }
            _ => return,
        };
        self.feature(name, cause, inst);
    }

    fn has_offset(&self, inst: Inst<'_>) -> bool {
        let mut has_offset = false;
        // The analysis of the module's needs reports any fault.
        _ = self.view.binary.walk(inst, |operand| {
            has_offset |= operand.kind == Kind::ImageOperands
                && ImageOperands(operand.words[0]).intersects(ImageOperands::Offset);
        });
        has_offset
    }

    fn resource(&mut self, inst: Inst<'_>) {
        let view = self.view;
        let Some(Pointer { class, pointee: Some(ty) }) = view.variable(inst) else { return };
        let ty = view.without_arrays(ty);
        if class == StorageClass::Uniform
            && view.is_decorated(ty, Decoration::Block)
            && let Some((Op::TypeStruct, &[.., last])) = view.definition(ty)
            && let Some((Op::TypeRuntimeArray, _)) = view.definition(last)
        {
            self.feature(
                "shaderUniformBufferUnsizedArray",
                "an array with no length in a uniform buffer",
                inst,
            );
        }
        if class == StorageClass::UniformConstant
            && Image::of(view, ty).is_some_and(|image| image.dim == Dim::SubpassData)
            && !view.is_decorated(inst.words[2], Decoration::InputAttachmentIndex)
        {
            self.feature("dynamicRenderingLocalRead", "an input attachment with no index", inst);
        }
    }

    /// An `FPFastMathMode` decoration bears on the result and the operands of its target.
    fn fast_math(&mut self, inst: Inst<'_>) {
        let view = self.view;
        let Some(result) = inst.result() else { return };
        let Some(flags) = view.decoration(result, Decoration::FPFastMathMode) else { return };
        let mut types = vec![inst.result_type()];
        // The analysis of the module's needs reports any fault.
        _ = view.binary.walk(inst, |operand| {
            if operand.kind == Kind::IdRef {
                types.push(view.type_of(operand.words[0]));
            }
        });
        for ty in types.into_iter().flatten() {
            self.special_values(ty, flags, inst);
        }
    }

    /// Fast-math `flags` that do not waive signed zeros, infinities and NaNs require a device to preserve them.
    fn special_values(&mut self, ty: u32, flags: u32, inst: Inst<'_>) {
        let all = FPFastMathMode::NotNaN.0 | FPFastMathMode::NotInf.0 | FPFastMathMode::NSZ.0;
        let ty = match self.view.definition(ty) {
            Some((Op::TypeMatrix, &[column, _])) => column,
            _ => ty,
        };
        if flags & all != all
            && flags & FPFastMathMode::Fast.0 == 0
            && let Some(NumberType::Float { width, encoding: None }) = self.view.component(ty)
        {
            let cause = "fast-math flags that keep signed zeros, infinities or NaNs";
            self.float_control(ExecutionMode::SignedZeroInfNanPreserve, width, cause, inst);
        }
    }

    /// The capability of `mode` asks for its property of any width, and this for that of one.
    fn float_control(&mut self, mode: ExecutionMode, width: u32, cause: &str, inst: Inst<'_>) {
        let name = format!("shader{mode}Float{width}");
        let ways = || {
            let capabilities = mode.entry().map_or(&[][..], |entry| entry.capabilities());
            let ways = capabilities.iter().flat_map(|&one| REGISTRY.capability(one));
            ways.filter(|way| way.setting.is_some_and(|setting| setting.to_string() == name)).collect()
        };
        self.add(&name, ways, cause, inst);
    }

    fn mode(&mut self, mode: ExecutionMode, operands: &[u32], inst: Inst<'_>) {
        let cause = format!("the execution mode {mode}");
        let name = match mode {
            ExecutionMode::LocalSizeId => "maintenance4",
            ExecutionMode::MaximallyReconvergesKHR => "shaderMaximalReconvergence",
            ExecutionMode::SubgroupUniformControlFlowKHR => "shaderSubgroupUniformControlFlow",
            ExecutionMode::EarlyAndLateFragmentTestsAMD => "shaderEarlyAndLateFragmentTests",
            ExecutionMode::DenormPreserve
            | ExecutionMode::DenormFlushToZero
            | ExecutionMode::SignedZeroInfNanPreserve
            | ExecutionMode::RoundingModeRTE
            | ExecutionMode::RoundingModeRTZ => {
                let &[width] = operands else { return };
                return self.float_control(mode, width, &cause, inst);
            }
            ExecutionMode::FPFastMathDefault => {
                let &[ty, flags] = operands else { return };
                let Some(flags) = self.view.constant(flags) else { return };
                return self.special_values(ty, flags, inst);
            }
            _ => return,
        };
        self.feature(name, &cause, inst);
    }

    /// The features of atomics are named by memory, type and operation.
    fn atomic(&mut self, inst: Inst<'_>) {
        let Some((ty, class)) = self.view.atomic(inst) else { return };
        let memory = match class {
            StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT => "Shared",
            StorageClass::Image => "Image",
            _ => "Buffer",
        };
        let operation = match inst.op() {
            Op::AtomicFAddEXT => "AtomicAdd",
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => "AtomicMinMax",
            _ => "Atomics",
        };
        let name = match self.view.binary.number_type(ty) {
            Some(NumberType::Int { width: 64, .. }) => format!("shader{memory}Int64Atomics"),
            Some(NumberType::Float { width, .. }) => format!("shader{memory}Float{width}{operation}"),
            _ => return,
        };
        self.feature(&name, &format!("an atomic of this type in {class} memory"), inst);
    }

    fn subgroup(&mut self, inst: Inst<'_>) {
        if !is_subgroup_operation(inst.op()) {
            return;
        }
        let ty = match (inst.op(), inst.operands()) {
            (Op::GroupNonUniformAllEqual | Op::GroupNonUniformPartitionEXT, &[.., compared]) => {
                self.view.type_of(compared)
            }
            _ => inst.result_type(),
        };
        let is_extended = match ty.and_then(|ty| self.view.component(ty)) {
            Some(NumberType::Int { width, .. }) => width != 32,
            Some(NumberType::Float { width, .. }) => width == 16,
            None => false,
        };
        if is_extended {
            self.feature(
                "shaderSubgroupExtendedTypes",
                "a subgroup operation on a number of this width",
                inst,
            );
        }
    }
}
