//! Evaluates constants, specialisation constants included.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirel_core::binary::Inst;
use spirel_core::grammar::{Decoration, Op, SamplerAddressingMode, SamplerFilterMode};
use spirel_core::scalar::number::{sign_extend, truncate};
use spirel_core::scalar::{self, Failure, Operation, Value};

use super::{MAX_CELLS, Module};
use crate::address::sampler_handle;
use crate::interface::Constant;
use crate::job::{Sampler, Wrap};
use crate::types::{Kind, TypeId};
use crate::{Cell, ErrorBound, Setup};

type Cells = SmallVec<[Cell; 1]>;

impl Module<'_> {
    pub(super) fn declare_constant(&mut self, inst: Inst<'_>, setup: &Setup) -> Option<()> {
        let (id, ty) = (inst.result()?, self.ty(inst.result_type()?).ok()?);
        let count = self.types[ty].cells;
        self.value_cells = self.value_cells.checked_add(count).filter(|&total| total <= 4 * MAX_CELLS)?;
        let count = count as usize;
        let cells = match (inst.op(), inst.operands()) {
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => self.literal(id, ty, 1, setup)?,
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => self.literal(id, ty, 0, setup)?,
            (Op::Constant | Op::SpecConstant, words) => {
                let bits = words.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low));
                self.literal(id, ty, bits, setup)?
            }
            (Op::ConstantNull, _) => smallvec![Cell::exact(0); count],
            (Op::Undef | Op::PoisonKHR, _) => {
                smallvec![Cell { bits: 0, error_bound: ErrorBound::undefined_from(inst.offset) }; count]
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, &[part]) if self.types[ty].tile.is_some() => {
                smallvec![*self.value(part)?.first()?; count]
            }
            (Op::ConstantComposite | Op::SpecConstantComposite, parts) => self.joined(parts)?,
            (Op::ConstantCompositeReplicateEXT | Op::SpecConstantCompositeReplicateEXT, &[part]) => {
                self.value(part)?.iter().copied().cycle().take(count).collect()
            }
            (Op::ConstantSampler, &[addressing, normalized, filter]) => {
                let wrap = match SamplerAddressingMode(addressing) {
                    SamplerAddressingMode::Repeat => Wrap::Repeat,
                    SamplerAddressingMode::RepeatMirrored => Wrap::Mirror,
                    SamplerAddressingMode::Clamp => Wrap::Border,
                    _ => Wrap::Edge,
                };
                let linear = SamplerFilterMode(filter) == SamplerFilterMode::Linear;
                let sampler = Sampler { linear, wrap, unnormalized: normalized == 0, ..Sampler::default() };
                smallvec![Cell::exact(sampler_handle(sampler))]
            }
            (Op::SpecConstantOp, [op, operands @ ..]) => self.operation(Op(*op as u16), ty, operands)?,
            _ => return None,
        };
        if cells.len() == count {
            self.values.insert(id, cells);
        }
        Some(())
    }

    fn literal(&mut self, id: u32, ty: TypeId, default: u64, setup: &Setup) -> Option<Cells> {
        let scalar = self.types.scalar(ty)?;
        let spec_id = self.view.decoration(id, Decoration::SpecId);
        let given = spec_id.and_then(|spec_id| setup.constants.get(&spec_id));
        let bits = truncate(given.copied().unwrap_or(default), scalar.lane().width());
        if let Some(spec_id) = spec_id {
            self.constants.push(Constant {
                id: spec_id,
                name: self.names.get(id).unwrap_or_default(),
                scalar,
                bits,
                cases: Vec::new(),
            });
        }
        Some(smallvec![Cell::exact(bits)])
    }

    /// The specialisation constants, each with the values that it is tested for.
    pub(super) fn constants_with_cases(&self) -> Vec<Constant> {
        let mut cases: FxHashMap<u32, Vec<u64>> = FxHashMap::default();
        for inst in self.binary.insts().take_while(|_| !self.constants.is_empty()) {
            let (op, operands) = match (inst.op(), inst.operands()) {
                (Op::SpecConstantOp, [op, operands @ ..]) => (Op(*op as u16), operands),
                other => other,
            };
            let (tested, values): (_, Vec<u64>) = match (op, operands) {
                (Op::IEqual | Op::INotEqual, &[tested, other]) => {
                    (tested, Vec::from_iter(self.number(other)))
                }
                (Op::Switch, [tested, _, pairs @ ..]) => {
                    (*tested, pairs.iter().step_by(2).map(|&value| value.into()).collect())
                }
                _ => continue,
            };
            if let Some(id) = self.view.decoration(tested, Decoration::SpecId) {
                cases.entry(id).or_default().extend(values);
            }
        }
        let with_cases = |constant: &Constant| Constant {
            cases: cases.remove(&constant.id).unwrap_or_default(),
            ..constant.clone()
        };
        self.constants.iter().map(with_cases).collect()
    }

    fn joined(&self, parts: &[u32]) -> Option<Cells> {
        let mut cells = Cells::new();
        for &part in parts {
            cells.extend_from_slice(self.value(part).filter(|_| cells.len() <= MAX_CELLS as usize)?);
        }
        Some(cells)
    }

    fn operation(&self, op: Op, ty: TypeId, operands: &[u32]) -> Option<Cells> {
        let count = self.types[ty].cells as usize;
        let start = |whole, indexes| Some(self.types.locate(self.type_of(whole).ok()?, indexes)?.1 as usize);
        let pointee = |pointer| match self.types[self.type_of(pointer).ok()?].kind {
            Kind::Pointer { pointee, .. } => Some(pointee),
            _ => None,
        };
        match (op, operands) {
            (Op::CompositeExtract, [whole, indexes @ ..]) => {
                Some(self.value(*whole)?.get(start(*whole, indexes)?..)?.get(..count)?.into())
            }
            (Op::CompositeInsert, [part, whole, indexes @ ..]) => {
                let (mut cells, part) = (Cells::from(self.value(*whole)?), self.value(*part)?);
                cells.get_mut(start(*whole, indexes)?..)?.get_mut(..part.len())?.copy_from_slice(part);
                Some(cells)
            }
            (Op::VectorShuffle, [first, second, picks @ ..]) => {
                let lanes = self.joined(&[*first, *second])?;
                Some(
                    picks
                        .iter()
                        .map(|&pick| lanes.get(pick as usize).copied().unwrap_or(Cell::UNDEFINED))
                        .collect(),
                )
            }
            (Op::Select, &[condition, a, b]) if self.number(condition).is_some() => {
                Some(self.value(if self.number(condition)? != 0 { a } else { b })?.into())
            }
            (Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV, &[matrix]) => {
                Some(smallvec![Cell::exact(self.types[self.ty(matrix).ok()?].cells.into())])
            }
            (Op::PtrCastToGeneric | Op::GenericCastToPtr, &[pointer]) => Some(self.value(pointer)?.into()),
            (Op::Bitcast, &[pointer]) if matches!(self.types[ty].kind, Kind::Pointer { .. }) => {
                Some(self.value(pointer)?.into())
            }
            (Op::ConvertPtrToU | Op::ConvertUToPtr, _) => self.arithmetic(Op::UConvert, ty, operands),
            (Op::AccessChain | Op::InBoundsAccessChain, [base, indexes @ ..]) => {
                self.chain(pointee(*base)?, *base, None, indexes)
            }
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, [base, element, indexes @ ..]) => {
                self.chain(pointee(*base)?, *base, Some(*element), indexes)
            }
            (Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR, [ty, base, indexes @ ..]) => {
                self.chain(self.ty(*ty).ok()?, *base, None, indexes)
            }
            (
                Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR,
                [ty, base, element, indexes @ ..],
            ) => self.chain(self.ty(*ty).ok()?, *base, Some(*element), indexes),
            _ => self.arithmetic(op, ty, operands),
        }
    }

    /// A constant integer, read with a sign.
    pub fn index(&self, id: u32) -> Option<i64> {
        Some(sign_extend(self.number(id)?, self.types.shape(self.type_of(id).ok()?)?.scalar.width()))
    }

    fn chain(&self, mut pointee: TypeId, base: u32, element: Option<u32>, indexes: &[u32]) -> Option<Cells> {
        let mut offset =
            element.map_or(Some(0), |id| self.index(id)?.checked_mul(self.types[pointee].size.into()))?;
        for &id in indexes {
            let index = self.index(id)?;
            let (part, step) = match self.types[pointee].elements() {
                Some(elements) => (elements.ty, index.checked_mul(elements.stride.into())?),
                None => self.types.part(pointee, index as u32).map(|(part, step)| (part, step.into()))?,
            };
            (pointee, offset) = (part, offset.checked_add(step)?);
        }
        Some(smallvec![Cell::exact(self.addressing.advance(self.number(base)?, offset))])
    }

    fn arithmetic(&self, op: Op, ty: TypeId, operands: &[u32]) -> Option<Cells> {
        let (shape, mut values, mut is_defined) = (self.types.shape(ty)?, Vec::new(), true);
        for &id in operands {
            let cells = self.value(id)?;
            is_defined &= cells.iter().all(|cell| !cell.error_bound.is_undefined());
            values.push(Value::from_fn(self.types.shape(self.type_of(id).ok()?)?, |at| cells[at].bits));
        }
        match scalar::evaluate(Operation::Core(op), shape, &values) {
            Err(Failure::Unmodeled) => None,
            Ok(value) if is_defined => Some(value.used().map(Cell::exact).collect()),
            _ => Some(smallvec![Cell::UNDEFINED; shape.lanes()]),
        }
    }
}
