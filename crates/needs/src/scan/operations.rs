//! Instructions whose need depends on the types or values of their operands.

use spirel_core::binary::NumberType;
use spirel_core::grammar::{
    Capability, Class, Decoration, ExecutionMode, ExtSet, FPEncoding, Glsl, Kind, LoopControl, Op,
    StorageClass,
};

use super::Scan;
use crate::{Feature, Rule};

impl Scan<'_, '_> {
    pub(super) fn operations(&mut self) {
        self.atomic();
        self.arithmetic_operation();
        self.enumerant_by_id();
        self.versioned();
        let op = self.inst.op();
        let is_group = Feature::Opcode(op).requirement().capabilities == [Capability::Groups];
        self.rule_if(is_group && !self.is_kernel(), Rule::ShaderGroup);
        match (op, self.inst.operands()) {
            (Op::TypeAccelerationStructureKHR, _) => self.rule(Rule::Micromap),
            (Op::ExecutionMode, &[_, mode, ..]) => {
                let modes =
                    [ExecutionMode::FloatingPointModeALTINTEL, ExecutionMode::FloatingPointModeIEEEINTEL];
                self.rule_if(modes.contains(&ExecutionMode(mode)), Rule::FloatMode);
            }
            (Op::LoopMerge, &[_, _, control, ..]) => {
                self.rule_if(
                    LoopControl(control).intersects(LoopControl::MultipleWaitQueuesQCOM),
                    Rule::WaitQueues,
                );
            }
            (Op::FDiv | Op::ExtInst, _) if self.is_kernel() => {
                self.rule_if(
                    self.view.is_decorated(self.inst.words[2], Decoration::FPRoundingMode),
                    Rule::RoundedDivide,
                );
            }
            (Op::ExtInst, [set, number, operands @ ..])
                if self.view.binary.import(*set).is_some_and(|import| import.set == Some(ExtSet::Glsl)) =>
            {
                self.glsl(Glsl(*number), operands);
            }
            (op, _) if op.class() == Some(Class::Derivative) => {
                let number = self.inst.result_type().and_then(|ty| self.view.component(ty));
                self.rule_if(number.is_some_and(|number| number.width() == 16), Rule::HalfInterpolant);
            }
            _ => {}
        }
    }

    /// The GLSL.std.450 instructions that take 16-bit numbers only with AMD's extensions.
    fn glsl(&mut self, function: Glsl, operands: &[u32]) {
        let (view, result_type) = (self.view, self.inst.result_type());
        let (ty, rule) = match (function, operands) {
            (Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset, _) => {
                (result_type, Rule::HalfInterpolant)
            }
            (Glsl::Frexp, &[_, exponent]) => {
                (view.pointer_of(exponent).and_then(|pointer| pointer.pointee), Rule::ShortExponent)
            }
            (Glsl::FrexpStruct, _) => match result_type.and_then(|ty| view.definition(ty)) {
                Some((Op::TypeStruct, &[_, exponent])) => (Some(exponent), Rule::ShortExponent),
                _ => return,
            },
            _ => return,
        };
        self.rule_if(ty.and_then(|ty| view.component(ty)).is_some_and(|number| number.width() == 16), rule);
    }

    fn atomic(&mut self) {
        let Some((ty, class)) = self.view.atomic(self.inst) else { return };
        let op = self.inst.op();
        let is_basic = matches!(op, Op::AtomicLoad | Op::AtomicIIncrement | Op::AtomicIDecrement);
        self.rule_if(class == StorageClass::AtomicCounter && !is_basic, Rule::CounterOperation);
        let by_width = match (op, self.view.binary.number_type(ty)) {
            (_, None) => return self.rule_if(self.view.is_vector(ty), Rule::AtomicVector),
            (_, Some(NumberType::Int { width: 64, .. })) => return self.rule(Rule::Atomic64),
            (Op::AtomicFAddEXT, _) => [Rule::AtomicAdd16, Rule::AtomicAdd32, Rule::AtomicAdd64],
            (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => {
                [Rule::AtomicMinMax16, Rule::AtomicMinMax32, Rule::AtomicMinMax64]
            }
            _ => return,
        };
        let width = self.view.binary.number_type(ty).map(NumberType::width);
        for (candidate, rule) in [16, 32, 64].into_iter().zip(by_width) {
            self.rule_if(width == Some(candidate), rule);
        }
    }

    fn arithmetic_operation(&mut self) {
        let view = self.view;
        let (op, &[first, ..]) = (self.inst.op(), self.inst.operands()) else { return };
        let input = || view.type_of(first).and_then(|ty| view.component(ty));
        let is_bfloat = |number| {
            matches!(number, Some(NumberType::Float { encoding: Some(FPEncoding::BFloat16KHR), .. }))
        };
        match op {
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.rule(match view.type_of(first).and_then(|ty| view.definition(ty)) {
                    Some((Op::TypeInt, _)) => Rule::DotPacked,
                    Some((Op::TypeVector, &[_, 4])) if input().is_some_and(|number| number.width() == 8) => {
                        Rule::Dot4x8
                    }
                    _ => Rule::DotAny,
                });
            }
            Op::Dot => self.rule_if(is_bfloat(input()), Rule::DotBFloat),
            Op::FDot2MixAcc16VALVE | Op::FDot2MixAcc32VALVE if is_bfloat(input()) => {
                self.rule(Rule::MixedDotBFloat)
            }
            Op::FDot2MixAcc16VALVE => self.rule(Rule::MixedDotHalf16),
            Op::FDot2MixAcc32VALVE => self.rule(Rule::MixedDotHalf32),
            Op::TypeCooperativeMatrixKHR => {
                let number = view.binary.number_type(first);
                self.rule_if(is_bfloat(number), Rule::MatrixBFloat);
                self.rule_if(matches!(number, Some(NumberType::Float { width: 8, .. })), Rule::MatrixFloat8);
                self.rule_if(matches!(number, Some(NumberType::Int { width: 4, .. })), Rule::MatrixInt4);
            }
            Op::ConvertFToU
            | Op::ConvertFToS
            | Op::ConvertSToF
            | Op::ConvertUToF
            | Op::UConvert
            | Op::SConvert
            | Op::FConvert => {
                let matrix_use = |ty: Option<u32>| match view.definition(ty?)? {
                    (Op::TypeCooperativeMatrixKHR, &[.., role]) => view.constant(role),
                    _ => None,
                };
                if let (Some(from), Some(to)) =
                    (matrix_use(view.type_of(first)), matrix_use(self.inst.result_type()))
                {
                    self.rule_if(from != to, Rule::MatrixUse);
                }
            }
            _ => {}
        }
    }

    /// The grammar gives these operands as plain ids.
    fn enumerant_by_id(&mut self) {
        let rays = (Kind::RayFlags, Rule::RayFlags);
        let layout = (Kind::CooperativeMatrixLayout, Rule::MatrixLayout);
        let (position, (kind, if_unknown)) = match self.inst.op() {
            Op::TraceRayKHR | Op::TraceRayMotionNV => (1, rays),
            Op::RayQueryInitializeKHR
            | Op::HitObjectTraceRayNV
            | Op::HitObjectTraceRayMotionNV
            | Op::HitObjectTraceRayEXT
            | Op::HitObjectTraceRayMotionEXT
            | Op::HitObjectTraceReorderExecuteEXT
            | Op::HitObjectTraceMotionReorderExecuteEXT => (2, rays),
            Op::CooperativeMatrixLoadKHR => (1, layout),
            Op::CooperativeMatrixStoreKHR => (2, layout),
            Op::ImageGatherQCOM => (3, (Kind::GatherModes, Rule::GatherMode)),
            _ => return,
        };
        match self.inst.operands().get(position).and_then(|&id| self.view.constant(id)) {
            Some(value) => self.enumerants(kind, value),
            None => self.rule(if_unknown),
        }
    }

    /// What later versions allow or forbid of instructions that every version has.
    fn versioned(&mut self) {
        let view = self.view;
        let is_vector = |ty: Option<u32>| ty.is_some_and(|ty| view.is_vector(ty));
        let is_pointer = |ty: Option<u32>| ty.is_some_and(|ty| view.pointer(ty).is_some());
        let result_type = self.inst.result_type();
        match (self.inst.op(), self.inst.operands()) {
            (Op::Select, &[condition, ..]) => {
                let shape = result_type.and_then(|ty| view.definition(ty)).map(|(op, _)| op);
                let is_composite =
                    matches!(shape, Some(Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct));
                self.rule_if(is_composite && !is_vector(view.type_of(condition)), Rule::WideSelect);
            }
            (Op::CopyMemory | Op::CopyMemorySized, _) => {
                let mut masks = 0;
                // The walk that read the grammar's needs has reported any fault.
                _ = view
                    .binary
                    .walk(self.inst, |operand| masks += u32::from(operand.kind == Kind::MemoryAccess));
                self.rule_if(masks > 1, Rule::TwoAccesses);
            }
            (Op::Variable, &[class, ..])
                if matches!(StorageClass(class), StorageClass::Function | StorageClass::Private) =>
            {
                self.rule_if(
                    view.is_decorated(self.inst.words[2], Decoration::NonWritable),
                    Rule::ReadOnlyLocal,
                );
            }
            (Op::SpecConstantOp, &[op, ..]) => {
                self.rule_if(Op(op as u16) == Op::UConvert && !self.is_kernel(), Rule::SpecUConvert)
            }
            (Op::Bitcast, &[value]) => {
                let types = [result_type, view.type_of(value)];
                self.rule_if(
                    types.into_iter().any(is_vector) && types.into_iter().any(is_pointer),
                    Rule::VectorAddress,
                );
            }
            (Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast, &[_, _, invocation]) => {
                self.rule_if(!view.is_constant(invocation), Rule::DynamicBroadcast);
            }
            (Op::BranchConditional, &[_, then, otherwise, ..]) => {
                self.rule_if(then == otherwise, Rule::SameTargets)
            }
            _ => {}
        }
    }
}
