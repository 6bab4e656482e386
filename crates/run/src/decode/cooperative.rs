//! Cooperative matrices.
//!
//! A matrix is an array of each invocation's own elements, so that arithmetic, composites and variables need nothing
//! new. The instructions here are unrolled over those elements.

use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::grammar::{
    CooperativeMatrixLayout, CooperativeMatrixOperands as Flags, CooperativeMatrixReduce as Reduce,
    Decoration, Op,
};

use super::{Decoder, ill_typed, result_id};
use crate::arithmetic::mixed::SumOfProducts;
use crate::code::{Action, Cooperative, Numbers, Slot, Source, Span};
use crate::module::unsupported;
use crate::types::{Leaf, Scalar, Tile};

impl<'a> Decoder<'a> {
    pub(super) fn cooperative(&mut self, inst: Inst<'a>) -> Result<()> {
        match (inst.op(), inst.operands()) {
            (Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV, &[ty]) => {
                let length = self.constant(self.module.types[self.module.ty(ty)?].cells.into());
                let result = self.result(inst)?;
                self.copy(result, [length])
            }
            (Op::CooperativeMatrixLoadKHR, &[pointer, layout, ref rest @ ..]) => {
                self.strided(result_id(inst)?, pointer, layout, rest.first().copied(), true)
            }
            (Op::CooperativeMatrixStoreKHR, &[pointer, matrix, layout, ref rest @ ..]) => {
                self.strided(matrix, pointer, layout, rest.first().copied(), false)
            }
            (Op::CooperativeMatrixLoadNV, &[pointer, stride, layout, ..]) => {
                self.strided(result_id(inst)?, pointer, layout, Some(stride), true)
            }
            (Op::CooperativeMatrixStoreNV, &[pointer, matrix, stride, layout, ..]) => {
                self.strided(matrix, pointer, layout, Some(stride), false)
            }
            (Op::CooperativeMatrixLoadTensorNV | Op::CooperativeMatrixStoreTensorNV, _) => {
                self.tensor_access(inst)
            }
            (Op::CooperativeMatrixMulAddKHR, &[a, b, c, ref flags @ ..]) => {
                self.product([a, b, c, result_id(inst)?], Some(Flags(flags.first().copied().unwrap_or(0))))
            }
            (Op::CooperativeMatrixMulAddNV, &[a, b, c]) => self.product([a, b, c, result_id(inst)?], None),
            (op @ (Op::CooperativeMatrixConvertUseEXT | Op::CooperativeMatrixTransposeNV), &[matrix]) => {
                let id = result_id(inst)?;
                let ((tile, result), (from, value)) = (self.matrix(id)?, self.matrix(matrix)?);
                if result.scalar != value.scalar {
                    return Err(unsupported(format!("{op} between different element types")));
                }
                let transposes = op == Op::CooperativeMatrixTransposeNV
                    || self.module.view.is_decorated(id, Decoration::CooperativeMatrixTransposeEXT);
                match transposes {
                    true => {
                        self.gather((tile, result.span), (from, value.span), Source::Transposed).map(drop)
                    }
                    false => self.copy(result.span, value.span.slots()),
                }
            }
            (Op::CooperativeMatrixGetCoordinateEXT, &[matrix, index]) => {
                let (result, (tile, _)) = (self.result(inst)?, self.matrix(matrix)?);
                let positions = self.positions(tile)?;
                result
                    .slots()
                    .zip(positions)
                    .try_for_each(|(slot, all)| self.extract(Span::one(slot), all, index))
            }
            (Op::CooperativeMatrixPerElementOpEXT, &[matrix, function, ref extra @ ..]) => {
                self.per_element(result_id(inst)?, matrix, function, extra)
            }
            (Op::CooperativeMatrixReduceEXT, &[matrix, axes, function]) => {
                self.reduce(result_id(inst)?, matrix, Reduce(axes), function)
            }
            (op, _) => Err(unsupported(op)),
        }
    }

    pub(super) fn matrix(&mut self, id: u32) -> Result<(Tile, Numbers)> {
        let numbers = self.numbers(id)?;
        Ok((ill_typed(self.module.types[self.module.type_of(id)?].tile)?, numbers))
    }

    pub(super) fn cooperate(&mut self, tile: Tile, work: Cooperative) {
        self.emit(Action::Cooperative(tile, Box::new(work)));
    }

    /// Shares values among the holders of `tile`, and then does `work` with them.
    pub(super) fn exchange(&mut self, tile: Tile, values: &[(Tile, Span)], work: Cooperative) {
        let barrier = || tile.is_workgroup.then_some(Action::Barrier { whole_workgroup: true });
        for (table, &(tile, value)) in values.iter().enumerate() {
            self.cooperate(tile, Cooperative::Share { value, table });
        }
        self.code.actions.extend(barrier());
        self.cooperate(tile, work);
        self.code.actions.extend(barrier());
    }

    /// Adds the one action that `work` makes, for only the invocations in which `condition` holds.
    pub(super) fn guarded(
        &mut self,
        condition: Slot,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.emit(Action::Guard(condition));
        work(self)?;
        self.emit(Action::Rejoin);
        Ok(())
    }

    /// Loads or stores the element in `slot` of the matrix `id`.
    pub(super) fn element_access(&mut self, id: u32, slot: Slot, pointer: Slot, is_load: bool) -> Result<()> {
        let ty = ill_typed(self.module.types[self.module.type_of(id)?].elements())?.ty;
        let leaves = [Leaf { offset: 0, size: self.module.types[ty].size, ty }].into();
        self.emit(match is_load {
            true => Action::Load { result: slot, pointer, leaves },
            false => Action::Store { value: slot, pointer, leaves },
        });
        Ok(())
    }

    /// `layout` is a constant that is 1, or true, for column-major.
    fn strided(
        &mut self,
        id: u32,
        pointer: u32,
        layout: u32,
        stride: Option<u32>,
        is_load: bool,
    ) -> Result<()> {
        let is_column_major = match CooperativeMatrixLayout(self.known(layout)? as u32) {
            CooperativeMatrixLayout::RowMajorKHR => false,
            CooperativeMatrixLayout::ColumnMajorKHR => true,
            layout => return Err(unsupported(format!("the matrix layout {layout}"))),
        };
        let (tile, matrix) = self.matrix(id)?;
        let (result, base, stride) =
            (self.temporary(matrix.span.len)?, self.slot(pointer)?, self.slot(ill_typed(stride)?)?);
        let size = matrix.scalar.size();
        let unit =
            if self.is_untyped(pointer) { size } else { self.module.types[self.pointee(pointer)?.ty].size };
        self.cooperate(tile, Cooperative::Addresses { result, base, stride, unit, size, is_column_major });
        matrix
            .span
            .slots()
            .zip(result.slots())
            .try_for_each(|(slot, address)| self.element_access(id, slot, address, is_load))
    }

    /// `ids` are A, B, C and the result. Without `flags`, an integer has the sign of its type.
    fn product(&mut self, ids: [u32; 4], flags: Option<Flags>) -> Result<()> {
        let [a, b, c, (tile, result)] =
            [self.matrix(ids[0])?, self.matrix(ids[1])?, self.matrix(ids[2])?, self.matrix(ids[3])?];
        let fits = (a.0.rows, a.0.columns, b.0.columns) == (tile.rows, b.0.rows, tile.columns)
            && c.1.span.len == result.span.len;
        ill_typed(fits.then_some(()))?;
        let read = |numbers: Numbers, flag| match (numbers.scalar, flags) {
            (Scalar::Signed(width) | Scalar::Unsigned(width), Some(flags)) => {
                if flags.intersects(flag) {
                    Scalar::Signed(width)
                } else {
                    Scalar::Unsigned(width)
                }
            }
            (scalar, _) => scalar,
        };
        let types = SumOfProducts {
            operands: [
                read(a.1, Flags::MatrixASignedComponentsKHR),
                read(b.1, Flags::MatrixBSignedComponentsKHR),
                read(c.1, Flags::MatrixCSignedComponentsKHR),
            ],
            result: read(result, Flags::MatrixResultSignedComponentsKHR),
            saturates: flags.is_some_and(|flags| flags.intersects(Flags::SaturatingAccumulationKHR)),
        };
        let work = Cooperative::Product { result: result.span, addend: c.1.span, depth: a.0.columns, types };
        self.exchange(tile, &[(a.0, a.1.span), (b.0, b.1.span)], work);
        Ok(())
    }

    /// The row and the column of each element.
    fn positions(&mut self, tile: Tile) -> Result<[Span; 2]> {
        let (rows, columns) = (self.temporary(tile.len())?, self.temporary(tile.len())?);
        self.cooperate(tile, Cooperative::Positions { rows, columns });
        Ok([rows, columns])
    }

    fn per_element(&mut self, id: u32, matrix: u32, function: u32, extra: &[u32]) -> Result<()> {
        let ((tile, value), result) = (self.matrix(matrix)?, self.span(id)?);
        let [rows, columns] = self.positions(tile)?;
        let mut operands = vec![(rows, true), (columns, true), (value.span, true)];
        for &id in extra {
            operands.push((self.span(id)?, self.module.types[self.module.type_of(id)?].tile.is_some()));
        }
        result.slots().zip(0..).try_for_each(|(slot, at)| {
            let argument =
                |&(span, is_matrix): &(Span, bool)| if is_matrix { Span::one(span.lane(at)) } else { span };
            self.call_with(function, &operands.iter().map(argument).collect::<Vec<_>>(), Span::one(slot))
        })
    }

    /// Gives, for each element, whether `source` names one.
    fn gather(&mut self, (tile, result): (Tile, Span), value: (Tile, Span), source: Source) -> Result<Span> {
        let found = self.temporary(result.len)?;
        self.exchange(tile, &[value], Cooperative::Gather { result, found, from: value.0, source });
        Ok(found)
    }

    /// A tree reduction, which keeps the order of the operands, leaves each result in the first element of its group.
    fn reduce(&mut self, id: u32, matrix: u32, axes: Reduce, function: u32) -> Result<()> {
        let ((tile, result), (from, value)) = (self.matrix(id)?, self.matrix(matrix)?);
        let (so_far, other) = (self.temporary(value.span.len)?, self.temporary(value.span.len)?);
        self.copy(so_far, value.span.slots())?;
        let mut scales = [1; 2];
        for (axis, length, flag) in [(1, from.columns, Reduce::Row), (0, from.rows, Reduce::Column)] {
            let (length, scale) = match axes {
                Reduce::Reduce2x2 => (2, 2),
                _ if axes.intersects(flag) => (length, 0),
                _ => continue,
            };
            scales[axis] = scale;
            for by in (0..).map(|level| 1 << level).take_while(|&by| by < length) {
                let found = self.gather((from, other), (from, so_far), Source::Ahead { axis, by })?;
                for at in 0..so_far.len {
                    let pair = [so_far, other].map(|span| Span::one(span.slot + at));
                    self.guarded(found.slot + at, |decoder| decoder.call_with(function, &pair, pair[0]))?;
                }
            }
        }
        self.gather((tile, result.span), (from, so_far), Source::Scaled(scales)).map(drop)
    }
}
