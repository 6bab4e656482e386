//! Instructions that compute a value from values.

use spirel_core::Result;
use spirel_core::binary::{Inst, decode_string};
use spirel_core::effects::Effect;
use spirel_core::grammar::{Class, Decoration, ExtSet, FPRoundingMode, Glsl, Op, OpenCl};
use spirel_core::scalar::{self, Operation, Shape};

use super::{Decoder, first, ill_typed, result_id};
use crate::arithmetic::Arithmetic;
use crate::code::{Action, Numbers, PrintFormat, Slot, Span};
use crate::module::{malformed, unsupported};
use crate::types::{Kind, Scalar, TypeId};

impl<'a> Decoder<'a> {
    pub(super) fn value(&mut self, inst: Inst<'a>) -> Result<()> {
        let (id, op, operands) = (result_id(inst)?, inst.op(), inst.operands());
        let result = self.span(id)?;
        match (op, operands) {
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
                let (vector, mut so_far) = (self.span(vector)?, self.temporary(1)?);
                let matches = self.lane_matches(index, vector.len)?;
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

    /// For each of `count` lanes, whether `index` names it.
    fn lane_matches(&mut self, index: u32, count: u32) -> Result<Span> {
        let (index, slot) = (self.numbers(index)?, self.code.registers.len() as Slot);
        (0..count).for_each(|lane| _ = self.constant(lane.into()));
        let matches = Numbers { span: self.temporary(count)?, scalar: Scalar::Bool };
        self.lanewise(Op::IEqual, matches, &[index, Numbers { span: Span { slot, len: count }, ..index }])?;
        Ok(matches.span)
    }

    fn shaped(&mut self, id: u32) -> Result<(Slot, Shape)> {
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
        let is_pure = match operation {
            Operation::Core(op) => Effect::of(op).may_merge() && op.class().is_some_and(is_computation),
            Operation::Glsl(inst) => inst != Glsl::InterpolateAtOffset,
            Operation::OpenCl(_) => true,
        };
        if !is_pure {
            return Err(unsupported(operation));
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
                inst => self.operation(id, Operation::Glsl(inst), operands),
            },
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
        let scalar = ill_typed(self.module.types.scalar(self.pointee(pointer)?.ty))?;
        let stored = Numbers { span: self.temporary(returned.span.len)?, scalar };
        let pair = Arithmetic::pair(operation, [returned.scalar, scalar], &scalars(&operands));
        self.apply(pair.map(|pair| pair[0]), returned, &operands)?;
        self.apply(pair.map(|pair| pair[1]), stored, &operands)?;
        self.store(pointer, stored.span)
    }

    fn print(&mut self, format: PrintFormat, arguments: &[u32]) -> Result<()> {
        let arguments = self.all_numbers(arguments)?.into();
        self.emit(Action::Print { format, arguments });
        Ok(())
    }
}

fn is_computation(class: Class) -> bool {
    matches!(class, Class::Arithmetic | Class::Bit | Class::Conversion | Class::RelationalAndLogical)
}

fn scalars(operands: &[Numbers]) -> smallvec::SmallVec<[Scalar; 4]> {
    operands.iter().map(|operand| operand.scalar).collect()
}
