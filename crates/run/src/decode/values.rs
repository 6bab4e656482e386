//! Instructions that compute a value from values.

use spirel_core::Result;
use spirel_core::binary::{Inst, decode_string};
use spirel_core::grammar::{
    AmdShaderBallot, AmdTrinaryMinMax, Decoration, ExtSet, FPRoundingMode, Glsl, Op, OpenCl,
};
use spirel_core::scalar::{self, Operation, Shape};

use super::{Decoder, first, ill_typed, result_id};
use crate::arithmetic::Arithmetic;
use crate::arithmetic::mixed::SumOfProducts;
use crate::code::{Action, Collective, Numbers, PrintFormat, Slot, Span};
use crate::module::{malformed, unsupported};
use crate::types::{Kind, Leaf, Scalar, TypeId};

impl<'a> Decoder<'a> {
    pub(super) fn value(&mut self, inst: Inst<'a>) -> Result<()> {
        let (id, op, operands) = (result_id(inst)?, inst.op(), inst.operands());
        let result = self.span(id)?;
        let is_tile = self.module.types[self.module.type_of(id)?].tile.is_some();
        match (
            if is_tile && op == Op::CompositeConstruct { Op::CompositeConstructReplicateEXT } else { op },
            operands,
        ) {
            (Op::MatrixTimesScalar, _) if is_tile && self.numbers(id)?.scalar.float_format().is_none() => {
                self.operation(id, Operation::Core(Op::IMul), operands)
            }
            (Op::FreezeKHR, &[value]) => {
                let value = self.span(value)?;
                self.emit(Action::Freeze { result, value });
                Ok(())
            }
            (Op::FDot2MixAcc32VALVE | Op::FDot2MixAcc16VALVE | Op::FDot4MixAcc32VALVE, &[a, b, c]) => {
                let operands = [self.numbers(a)?, self.numbers(b)?, self.numbers(c)?];
                let types = SumOfProducts {
                    operands: operands.map(|operand| operand.scalar),
                    result: self.numbers(id)?.scalar,
                    saturates: false,
                };
                self.emit(Action::Dot {
                    result: result.slot,
                    operands: operands.map(|operand| operand.span),
                    types,
                });
                Ok(())
            }
            (Op::ConvertUToAccelerationStructureKHR, _) => {
                self.operation(id, Operation::Core(Op::Bitcast), operands)
            }
            (Op::CopyObject | Op::CopyLogical | Op::ExpectKHR | Op::ArithmeticFenceEXT, &[source, ..])
            | (Op::PtrCastToGeneric | Op::GenericCastToPtr, &[source]) => {
                self.inherit_pointee(id, source);
                let source = self.span(source)?;
                self.copy(result, source.slots())
            }
            (Op::CompositeConstruct, parts) => {
                let parts = parts.iter().map(|&part| self.span(part)).collect::<Result<Vec<_>>>()?;
                self.copy(result, parts.into_iter().flat_map(Span::slots))
            }
            (Op::CompositeConstructReplicateEXT, &[part]) => {
                let part = self.span(part)?;
                self.copy(result, part.slots().cycle().take(result.len as usize))
            }
            (Op::CompositeExtract, &[whole, ref indexes @ ..]) => {
                let part = self.part(whole, indexes)?;
                self.copy(result, part.slots())
            }
            (Op::CompositeInsert, &[new, whole, ref indexes @ ..]) => {
                let (new, old, whole) = (self.span(new)?, self.part(whole, indexes)?, self.span(whole)?);
                let source =
                    |slot| if old.slots().contains(&slot) { new.lane(slot - old.slot) } else { slot };
                self.copy(result, whole.slots().map(source))
            }
            (Op::VectorShuffle, &[a, b, ref picks @ ..]) => {
                let lanes = self.span(a)?.slots().chain(self.span(b)?.slots());
                let undefined = self.temporary(1)?.slot;
                self.copy(
                    result,
                    picks.iter().map(|&pick| lanes.clone().nth(pick as usize).unwrap_or(undefined)),
                )
            }
            (Op::Transpose, &[matrix]) => {
                let (slot, Shape { rows, columns, .. }) = self.shaped(matrix)?;
                let [rows, columns] = [rows, columns].map(u32::from);
                self.copy(result, (0..rows * columns).map(|at| slot + at % columns * rows + at / columns))
            }
            (Op::Select, &[condition, a, b]) => {
                self.inherit_pointee(id, a);
                let (condition, choices) = (self.span(condition)?, [self.span(a)?, self.span(b)?]);
                self.emit(Action::Select { result, condition, choices });
                Ok(())
            }
            (Op::VectorExtractDynamic, &[vector, index]) => {
                let vector = self.span(vector)?;
                self.extract(result, vector, index)
            }
            (Op::VectorInsertDynamic, &[vector, component, index]) => {
                let (condition, choices) =
                    (self.lane_matches(index, result.len)?, [self.span(component)?, self.span(vector)?]);
                self.emit(Action::Select { result, condition, choices });
                Ok(())
            }
            (Op::Bitcast, &[source]) if self.span(source)?.len == result.len => {
                let source = self.span(source)?;
                self.copy(result, source.slots())
            }
            (Op::ConvertPtrToU | Op::ConvertUToPtr, _) => {
                self.operation(id, Operation::Core(Op::UConvert), operands)
            }
            // The last operand names the only packed format.
            (Op::SDot | Op::UDot | Op::SUDot, [_, _, _])
            | (Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat, [_, _, _, _]) => {
                self.operation(id, Operation::Core(op), &operands[..operands.len() - 1])
            }
            _ => self.operation(id, Operation::Core(op), operands),
        }
    }

    fn part(&mut self, whole: u32, indexes: &[u32]) -> Result<Span> {
        let (slot, types) = (self.slot(whole)?, &self.module.types);
        let ty = self.module.type_of(whole)?;
        let inside =
            |&(part, before): &(TypeId, u32)| types[part].cells.saturating_add(before) <= types[ty].cells;
        let (part, before) =
            types.locate(ty, indexes).filter(inside).ok_or_else(|| malformed("an index is out of range"))?;
        Ok(Span { slot: slot + before, len: types[part].cells })
    }

    /// Gives `result` the lane of `vector` that the value `index` names.
    pub(super) fn extract(&mut self, result: Span, vector: Span, index: u32) -> Result<()> {
        let (matches, mut so_far) = (self.lane_matches(index, vector.len)?, self.temporary(1)?);
        for (condition, lane) in matches.slots().zip(vector.slots()) {
            self.emit(Action::Select {
                result,
                condition: Span::one(condition),
                choices: [Span::one(lane), so_far],
            });
            so_far = result;
        }
        Ok(())
    }

    /// For each of `count` lanes, whether `index` names it.
    fn lane_matches(&mut self, index: u32, count: u32) -> Result<Span> {
        let (index, slot) = (self.numbers(index)?, self.code.registers.len() as Slot);
        (0..count).for_each(|lane| _ = self.constant(lane.into()));
        let matches = Numbers { span: self.temporary(count)?, scalar: Scalar::Bool };
        self.lanewise(Op::IEqual, matches, &[index, Numbers { span: Span { slot, len: count }, ..index }])?;
        Ok(matches.span)
    }

    fn shaped(&mut self, id: u32) -> Result<(Slot, Shape)> {
        if let Kind::Handle = self.kind_of(id)? {
            return Ok((self.slot(id)?, Shape::vector(Scalar::Unsigned(64).lane(), 1)));
        }
        Ok((self.slot(id)?, ill_typed(self.module.types.shape(self.module.type_of(id)?))?))
    }

    fn all_numbers(&mut self, ids: &[u32]) -> Result<Vec<Numbers>> {
        ids.iter().map(|&id| self.numbers(id)).collect()
    }

    pub(super) fn lanewise(&mut self, op: Op, result: Numbers, operands: &[Numbers]) -> Result<()> {
        self.apply(Arithmetic::new(Operation::Core(op), result.scalar, &scalars(operands)), result, operands)
    }

    pub(super) fn apply(
        &mut self,
        arithmetic: Option<Arithmetic>,
        result: Numbers,
        operands: &[Numbers],
    ) -> Result<()> {
        let operands =
            std::array::from_fn(|at| operands.get(at).map_or(Span::default(), |operand| operand.span));
        self.emit(Action::Lanewise { arithmetic: ill_typed(arithmetic)?, result: result.span, operands });
        Ok(())
    }

    /// Anything that the scalar semantics define.
    fn operation(&mut self, id: u32, operation: Operation, operands: &[u32]) -> Result<()> {
        let is_modelled = match operation {
            Operation::Core(op) => scalar::signature(operation).is_some() || NOT_LANEWISE.contains(&op),
            _ => true,
        };
        if !is_modelled {
            return Err(unsupported(operation));
        }
        let is_minifloat = |&id: &u32| {
            matches!(
                self.module.type_of(id).map(|ty| self.module.types.scalar(ty)),
                Ok(Some(Scalar::Minifloat(_)))
            )
        };
        if operation != Operation::Core(Op::Bitcast) && operands.iter().chain([&id]).any(is_minifloat) {
            return self.widened(id, operation, operands);
        }
        if let Kind::Struct(members) = self.kind_of(id)? {
            let operands = self.all_numbers(operands)?;
            let scalar =
                |at: usize| ill_typed(members.get(at).and_then(|member| self.module.types.scalar(member.ty)));
            let results = [scalar(0)?, scalar(1)?];
            let pair = Arithmetic::pair(operation, results, &scalars(&operands));
            for at in 0..2 {
                let result = Numbers { span: self.part(id, &[at as u32])?, scalar: results[at] };
                self.apply(pair.map(|pair| pair[at]), result, &operands)?;
            }
            return Ok(());
        }
        if scalar::signature(operation).is_none() {
            let (result, operands) =
                (self.shaped(id)?, operands.iter().map(|&id| self.shaped(id)).collect::<Result<_>>()?);
            self.emit(Action::Whole { operation, result, operands });
            return Ok(());
        }
        let (result, operands) = (self.numbers(id)?, self.all_numbers(operands)?);
        let rounding = self.module.view.decoration(id, Decoration::FPRoundingMode).map(FPRoundingMode);
        let saturates = self.module.view.is_decorated(id, Decoration::SaturatedConversion);
        let arithmetic = match (operation, &operands[..]) {
            (Operation::Core(op), [operand]) if rounding.is_some() || saturates => {
                Arithmetic::conversion(op, result.scalar, operand.scalar, rounding, saturates)
            }
            _ => Arithmetic::new(operation, result.scalar, &scalars(&operands)),
        };
        self.apply(arithmetic, result, &operands)
    }

    /// An operation that takes or gives a minifloat. It is carried out on doubles, and then rounded.
    fn widened(&mut self, id: u32, operation: Operation, operands: &[u32]) -> Result<()> {
        let (result, mut operands) = (self.numbers(id)?, self.all_numbers(operands)?);
        let view = &self.module.view;
        let rounding = view.decoration(id, Decoration::FPRoundingMode).map(FPRoundingMode);
        let saturates = view.is_decorated(id, Decoration::SaturatedToLargestFloat8NormalConversionEXT);
        if let (Operation::Core(Op::FConvert), &[value]) = (operation, &operands[..]) {
            self.emit(Action::Recode { result, value, saturates, rounding });
            return Ok(());
        }
        let is_float = |numbers: &Numbers| numbers.scalar.float_format().is_some();
        for operand in operands.iter_mut().filter(|operand| is_float(operand)) {
            let wide = Numbers { span: self.temporary(operand.span.len)?, scalar: Scalar::Float(64) };
            self.emit(Action::Recode { result: wide, value: *operand, saturates: false, rounding: None });
            *operand = wide;
        }
        let wide = match is_float(&result) {
            true => Numbers { span: self.temporary(result.span.len)?, scalar: Scalar::Float(64) },
            false => result,
        };
        if scalar::signature(operation).is_some() {
            self.apply(Arithmetic::new(operation, wide.scalar, &scalars(&operands)), wide, &operands)?;
        } else {
            let shaped = |Numbers { span, scalar }: &Numbers| {
                ill_typed((span.len <= 16).then(|| (span.slot, Shape::vector(scalar.lane(), span.len as u8))))
            };
            let operands = operands.iter().map(shaped).collect::<Result<_>>()?;
            self.emit(Action::Whole { operation, result: shaped(&wide)?, operands });
        }
        if is_float(&result) {
            self.emit(Action::Recode { result, value: wide, saturates, rounding });
        }
        Ok(())
    }

    /// AMD's least, greatest or middle of three.
    fn trinary(&mut self, id: u32, inst: AmdTrinaryMinMax, operands: &[u32]) -> Result<()> {
        let position = ill_typed(inst.0.checked_sub(AmdTrinaryMinMax::FMin3AMD.0))? as usize;
        let [min, max] =
            [[Glsl::FMin, Glsl::FMax], [Glsl::UMin, Glsl::UMax], [Glsl::SMin, Glsl::SMax]][position % 3];
        let ([a, b, c], result) = (first(operands)?, self.numbers(id)?);
        let [a, b, c] = [self.numbers(a)?, self.numbers(b)?, self.numbers(c)?];
        let other = Numbers { span: self.temporary(result.span.len)?, ..result };
        let steps = match position / 3 {
            0 => vec![(min, other, [a, b]), (min, result, [other, c])],
            1 => vec![(max, other, [a, b]), (max, result, [other, c])],
            _ => vec![
                (max, other, [a, b]),
                (min, other, [other, c]),
                (min, result, [a, b]),
                (max, result, [result, other]),
            ],
        };
        steps.into_iter().try_for_each(|(step, target, operands)| {
            self.apply(
                Arithmetic::new(Operation::Glsl(step), result.scalar, &scalars(&operands)),
                target,
                &operands,
            )
        })
    }

    pub(super) fn extended(&mut self, inst: Inst<'a>) -> Result<()> {
        let (id, [set, number]) = (result_id(inst)?, first(inst.operands())?);
        let operands = &inst.operands()[2..];
        match self.module.binary.import(set).and_then(|import| import.set) {
            Some(ExtSet::Glsl) => match Glsl(number) {
                Glsl::Modf => self.pair_through_pointer(id, Operation::Glsl(Glsl::ModfStruct), operands),
                Glsl::Frexp => self.pair_through_pointer(id, Operation::Glsl(Glsl::FrexpStruct), operands),
                // A pixel has one sample, at its centre.
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample => {
                    self.load(id, first::<1>(operands)?[0])
                }
                Glsl::InterpolateAtOffset => {
                    let [pointer, offset] = first(operands)?;
                    let (result, pointer, offset) =
                        (self.numbers(id)?, self.slot(pointer)?, self.numbers(offset)?);
                    self.emit(Action::InterpolateAt { result, pointer, offset });
                    Ok(())
                }
                inst => self.operation(id, Operation::Glsl(inst), operands),
            },
            Some(ExtSet::AmdShaderBallot) => {
                let mut spans = [Span::default(); 3];
                for (span, &id) in spans.iter_mut().zip(operands) {
                    *span = self.span(id)?;
                }
                let (result, [value, rest @ ..]) = (self.span(id)?, spans);
                self.emit(Action::Group {
                    kind: Collective::Amd(AmdShaderBallot(number), rest),
                    result,
                    value,
                });
                Ok(())
            }
            Some(ExtSet::AmdTrinaryMinMax) => self.trinary(id, AmdTrinaryMinMax(number), operands),
            Some(ExtSet::OpenCl) => self.opencl(id, OpenCl(number), operands),
            Some(ExtSet::DebugPrintf) => {
                let string = self.module.binary.definition(first::<1>(operands)?[0]);
                self.print(PrintFormat::Text(decode_string(ill_typed(string)?.operands())), &operands[1..])
            }
            _ => {
                let name = self.module.binary.definition(set).map(|import| decode_string(import.operands()));
                Err(unsupported(format!("the instruction set {}", name.unwrap_or_default())))
            }
        }
    }

    fn opencl(&mut self, id: u32, inst: OpenCl, operands: &[u32]) -> Result<()> {
        match inst {
            OpenCl::fract
            | OpenCl::frexp
            | OpenCl::lgamma_r
            | OpenCl::modf
            | OpenCl::remquo
            | OpenCl::sincos => self.pair_through_pointer(id, Operation::OpenCl(inst), operands),
            OpenCl::prefetch => Ok(()),
            OpenCl::printf => {
                let format = PrintFormat::Pointer(self.slot(first::<1>(operands)?[0])?);
                self.print(format, &operands[1..])?;
                let (result, success) = (self.span(id)?, self.constant(0));
                self.copy(result, [success])
            }
            _ if (OpenCl::vloadn..=OpenCl::vstorea_halfn_r).contains(&inst) => {
                self.vector_access(id, inst, operands)
            }
            _ => self.operation(id, Operation::OpenCl(inst), operands),
        }
    }

    /// An operation that returns one result, and stores another through its last operand.
    fn pair_through_pointer(&mut self, id: u32, operation: Operation, operands: &[u32]) -> Result<()> {
        let (&pointer, operands) = ill_typed(operands.split_last())?;
        let (returned, operands) = (self.numbers(id)?, self.all_numbers(operands)?);
        let is_exponent = matches!(
            operation,
            Operation::Glsl(Glsl::FrexpStruct)
                | Operation::OpenCl(OpenCl::frexp | OpenCl::lgamma_r | OpenCl::remquo)
        );
        let scalar = match self.is_untyped(pointer) {
            true if is_exponent => Scalar::Signed(32),
            true => returned.scalar,
            false => ill_typed(self.module.types.scalar(self.pointee(pointer)?.ty))?,
        };
        let stored = Numbers { span: self.temporary(returned.span.len)?, scalar };
        let pair = Arithmetic::pair(operation, [returned.scalar, scalar], &scalars(&operands));
        self.apply(pair.map(|pair| pair[0]), returned, &operands)?;
        self.apply(pair.map(|pair| pair[1]), stored, &operands)?;
        let (size, ty) = (scalar.size(), self.pointee(pointer)?.ty);
        let leaves = (0..stored.span.len).map(|lane| Leaf { offset: lane * size, size, ty }).collect();
        if !self.is_untyped(pointer) {
            return self.store(pointer, stored.span, ty);
        }
        let pointer = self.slot(pointer)?;
        self.emit(Action::Store { value: stored.span.slot, pointer, leaves });
        Ok(())
    }

    fn print(&mut self, format: PrintFormat, arguments: &[u32]) -> Result<()> {
        let arguments = self.all_numbers(arguments)?.into();
        self.emit(Action::Print { format, arguments });
        Ok(())
    }
}

/// The opcodes that the scalar semantics define on whole vectors and matrices, or with two results.
const NOT_LANEWISE: [Op; 18] = [
    Op::Any,
    Op::All,
    Op::Bitcast,
    Op::Dot,
    Op::OuterProduct,
    Op::VectorTimesMatrix,
    Op::MatrixTimesVector,
    Op::MatrixTimesMatrix,
    Op::SDot,
    Op::UDot,
    Op::SUDot,
    Op::SDotAccSat,
    Op::UDotAccSat,
    Op::SUDotAccSat,
    Op::IAddCarry,
    Op::ISubBorrow,
    Op::UMulExtended,
    Op::SMulExtended,
];

fn scalars(operands: &[Numbers]) -> smallvec::SmallVec<[Scalar; 4]> {
    operands.iter().map(|operand| operand.scalar).collect()
}
