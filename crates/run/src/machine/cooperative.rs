//! The actions on cooperative matrices, and a workgroup's collective functions.

use spirel_core::grammar::{GroupOperation, TensorClampMode};
use spirel_core::scalar::number::truncate;

use super::subgroup::Subgroup;
use super::{Faulty, Machine, fault};
use crate::code::{Cooperative, LayoutField, MAX_RANK, Slot, Source, Span, TensorElement, ViewField};
use crate::types::Tile;
use crate::{Cause, Cell};

/// How many multiplications of a matrix product count as one step.
const PRODUCTS_PER_STEP: u64 = 4;

impl Machine<'_> {
    pub(super) fn cooperate(&mut self, subgroup: &mut Subgroup, tile: Tile, work: &Cooperative) -> Faulty {
        let active = subgroup.active;
        let holders = if tile.is_workgroup { self.grid.group_size } else { tile.holders as usize };
        let expected = if tile.is_workgroup { subgroup.launched.len() } else { tile.holders };
        if active.len() != expected {
            return fault(
                Cause::UndefinedBehavior,
                active.lowest(),
                "not every invocation of the scope takes part",
            );
        }
        let first = if tile.is_workgroup { subgroup.first } else { 0 };
        // Each slot of a span with its position, for each lane with its position among the holders.
        let each = |span: Span| {
            (0..span.len).flat_map(move |at| active.map(move |lane| (span.slot + at, at, lane, first + lane)))
        };
        let shared = |table: &[Cell], at: usize| table.get(at).copied().unwrap_or(Cell::UNDEFINED);
        match *work {
            Cooperative::Share { value, table } => {
                let table = &mut self.tables[table];
                table.resize(table.len().max(value.len as usize * holders), Cell::UNDEFINED);
                each(value).for_each(|(slot, at, lane, holder)| {
                    table[at as usize * holders + holder] = subgroup[(slot, lane)]
                });
            }
            Cooperative::Positions { rows, columns } => {
                for (slot, at, lane, holder) in each(rows) {
                    let [row, column] = tile.position(at, holder).map(|along| Cell::exact(along.into()));
                    (subgroup[(slot, lane)], subgroup[(columns.slot + at, lane)]) = (row, column);
                }
            }
            Cooperative::Addresses { result, base, stride, unit, size, is_column_major } => {
                for (slot, at, lane, holder) in each(result) {
                    let (base, stride) = (subgroup[(base, lane)], subgroup[(stride, lane)]);
                    let [row, column] = tile.position(at, holder).map(u64::from);
                    let (major, minor) = if is_column_major { (column, row) } else { (row, column) };
                    let bytes = stride
                        .bits
                        .wrapping_mul(major * u64::from(unit))
                        .wrapping_add(minor * u64::from(size));
                    let error_bound = base.error_bound.max(stride.error_bound).of_bits();
                    subgroup[(slot, lane)] =
                        Cell { bits: self.code.addressing.advance(base.bits, bytes as i64), error_bound };
                }
            }
            Cooperative::Locate(ref element) => {
                for lane in active {
                    self.locate(
                        subgroup,
                        lane,
                        element,
                        tile.position(element.at, first + lane),
                        tile.columns,
                    )?;
                }
            }
            Cooperative::Gather { result, found, from, source } => {
                for (slot, at, lane, holder) in each(result) {
                    let (mut position, mut is_found) = (tile.position(at, holder), true);
                    match source {
                        Source::Transposed => position.reverse(),
                        Source::Scaled([down, across]) => {
                            position = [position[0] * down, position[1] * across]
                        }
                        Source::Ahead { axis, by } => {
                            is_found = position[axis] % (2 * by) == 0;
                            position[axis] += by;
                        }
                    }
                    let [row, column] = position;
                    is_found &= row < from.rows && column < from.columns;
                    let cell = shared(&self.tables[0], (row * from.columns + column) as usize);
                    subgroup[(slot, lane)] = if is_found { cell } else { Cell::UNDEFINED };
                    subgroup[(found.slot + at, lane)] = Cell::exact(is_found.into());
                }
            }
            Cooperative::Product { result, addend, depth, ref types } => {
                let [a, b] = &self.tables;
                for (slot, at, lane, holder) in each(result) {
                    let [row, column] = tile.position(at, holder);
                    let pairs = (0..depth).map(|k| {
                        [
                            shared(a, (row * depth + k) as usize),
                            shared(b, (k * tile.columns + column) as usize),
                        ]
                    });
                    subgroup[(slot, lane)] =
                        types.apply(pairs, subgroup[(addend.slot + at, lane)], self.floats);
                }
                self.outcome.steps +=
                    u64::from(result.len * active.len()) * u64::from(depth) / PRODUCTS_PER_STEP;
            }
            Cooperative::Fold { result, ref arithmetic, identity, operation } => {
                for at in 0..result.len {
                    // What the first 0, 1, 2 and so on invocations fold to.
                    let mut totals = vec![Cell::exact(identity)];
                    for holder in 0..holders {
                        let own = shared(&self.tables[0], at as usize * holders + holder);
                        totals.push(if holder == 0 {
                            own
                        } else {
                            arithmetic.combine(totals[holder], own, self.floats)
                        });
                    }
                    for lane in active {
                        subgroup[(result.slot + at, lane)] = totals[match operation {
                            GroupOperation::InclusiveScan => first + lane + 1,
                            GroupOperation::ExclusiveScan => first + lane,
                            _ => holders,
                        }];
                    }
                }
                self.outcome.steps += holders as u64;
            }
            Cooperative::Broadcast { result, id } => {
                for (slot, at, lane, _) in each(result) {
                    let mut local_id = [0; 3];
                    for (along, slot) in local_id.iter_mut().zip(id.slots()) {
                        *along = self.steering(subgroup, slot, lane, "who broadcasts")?;
                    }
                    let from = self.grid.local_index(local_id);
                    subgroup[(slot, lane)] = from.map_or(Cell::UNDEFINED, |from| {
                        shared(&self.tables[0], at as usize * holders + from)
                    });
                }
            }
        }
        Ok(())
    }

    /// Maps a row and a column through the view and the layout, as `SPV_NV_cooperative_matrix2` defines.
    fn locate(
        &mut self,
        subgroup: &mut Subgroup,
        lane: usize,
        element: &TensorElement,
        [row, column]: [u32; 2],
        columns: u32,
    ) -> Faulty {
        let rank = element.rank as usize;
        let mut read = |slot: Slot, len: u32| {
            let mut words = [0u32; MAX_RANK];
            for (word, slot) in words.iter_mut().zip(slot..slot + len) {
                *word = self.steering(subgroup, slot, lane, "an address")? as u32;
            }
            Faulty::Ok(words)
        };
        let mut field = |field: LayoutField| read(element.layout + field as u32 * element.rank, element.rank);
        let (blocks, dimensions, strides) =
            (field(LayoutField::Block)?, field(LayoutField::Dimension)?, field(LayoutField::Stride)?);
        let (offsets, spans) = (field(LayoutField::Offset)?, field(LayoutField::Span)?);
        let mut index = Some(row * columns + column);
        let mut is_empty = [blocks, spans].iter().any(|lengths| lengths[..rank].contains(&0));
        if let Some(view) = element.view {
            let mut field = |field: ViewField, len| read(view.slot + field as u32 * view.rank, len);
            let [top, height, left, width, _] = field(ViewField::Clip, 4)?;
            let (mut lengths, mut steps) = (spans, [1u32; MAX_RANK]);
            if view.has_dimensions {
                (lengths, steps) =
                    (field(ViewField::Dimension, view.rank)?, field(ViewField::Stride, view.rank)?);
            } else {
                (1..view.rank as usize)
                    .rev()
                    .for_each(|axis| steps[axis - 1] = steps[axis].wrapping_mul(spans[axis]));
            }
            is_empty |= lengths[..view.rank as usize].contains(&0);
            let (row, column) = (
                row.checked_sub(top).filter(|&row| row < height),
                column.checked_sub(left).filter(|&column| column < width),
            );
            index = row.zip(column).map(|(row, column)| {
                let (mut rest, mut index) = (row * columns.min(width) + column, 0u32);
                for &axis in view.permutation[..view.rank as usize].iter().rev() {
                    index = index.wrapping_add((rest % lengths[axis].max(1)).wrapping_mul(steps[axis]));
                    rest /= lengths[axis].max(1);
                }
                index
            });
        }
        subgroup[(element.is_inside, lane)] = Cell::exact(0);
        let Some(mut rest) = index else { return Ok(()) };
        if is_empty {
            return fault(Cause::UndefinedBehavior, lane, "a tensor's span or block is empty");
        }
        let mut position = 0u32;
        for axis in (0..rank).rev() {
            let (along, length) = (
                i64::from((rest % spans[axis]).wrapping_add(offsets[axis]) as i32),
                i64::from(dimensions[axis]),
            );
            rest /= spans[axis];
            let along = match (element.clamp, element.loaded) {
                _ if (0..length).contains(&along) => along,
                (TensorClampMode::Undefined, _) => {
                    return fault(Cause::UndefinedBehavior, lane, "an element lies outside its tensor");
                }
                (_, None) => return Ok(()),
                (TensorClampMode::Constant, Some((slot, width))) => {
                    let value =
                        subgroup[(element.layout + LayoutField::ClampValue as u32 * element.rank, lane)];
                    subgroup[(slot, lane)] = Cell { bits: truncate(value.bits, width), ..value };
                    return Ok(());
                }
                (TensorClampMode::ClampToEdge, _) => along.min(length - 1).max(0),
                (TensorClampMode::Repeat, _) => along.rem_euclid(length.max(1)),
                _ => length - 1 - (along.rem_euclid((2 * length - 2).max(1)) - (length - 1)).abs(),
            } as u32;
            let [block, within] = [along / blocks[axis], along % blocks[axis]];
            position = position.wrapping_add(block.wrapping_mul(strides[axis]));
            subgroup[(element.coordinates + axis as u32, lane)] = Cell::exact(block.into());
            subgroup[(element.coordinates + (rank + axis) as u32, lane)] = Cell::exact(within.into());
        }
        let (base, bytes) = (subgroup[(element.base, lane)], u64::from(position) * u64::from(element.size));
        subgroup[(element.address, lane)] =
            Cell { bits: self.code.addressing.advance(base.bits, bytes as i64), ..base };
        subgroup[(element.is_inside, lane)] = Cell::exact(1);
        Ok(())
    }
}
