//! The actions on pointers and memory.

use spirel_core::grammar::StorageClass;
use spirel_core::scalar::number::sign_extend;

use super::memory::UndefStore;
use super::races::{Accessor, Conflict};
use super::subgroup::Subgroup;
use super::{Faulty, Machine, fault, select};
use crate::address::Addressing;
use crate::code::{ElementCopy, Index, Sharing, Slot, Update};
use crate::types::Leaf;
use crate::{Cause, Cell, ErrorBound};

/// A bounds-checked range of bytes, and the invocation that accesses it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub region: usize,
    pub offset: usize,
    pub lane: usize,
    pub is_atomic: bool,
}

impl Place {
    #[inline]
    pub fn after(self, bytes: u32) -> Place {
        Place { offset: self.offset + bytes as usize, ..self }
    }
}

fn extent(leaves: &[Leaf]) -> u64 {
    leaves.iter().map(|leaf| u64::from(leaf.offset) + u64::from(leaf.size)).max().unwrap_or(0)
}

impl Machine<'_> {
    pub(super) fn chain(
        &self,
        subgroup: &mut Subgroup,
        result: Slot,
        base: Slot,
        offset: i64,
        indexes: &[Index],
    ) {
        let addressing = self.code.addressing;
        for lane in subgroup.active {
            let Cell { bits: mut pointer, mut error_bound } = subgroup[(base, lane)];
            let mut bytes = offset;
            for index in indexes {
                let cell = subgroup[(index.slot, lane)];
                let position = sign_extend(cell.bits, index.width);
                error_bound = error_bound.max(cell.error_bound);
                if index.limit.is_some_and(|limit| position as u64 >= limit.into()) {
                    (pointer, bytes) = (Addressing::WILD, 0);
                } else if !index.is_descriptor {
                    bytes = bytes.wrapping_add(position.wrapping_mul(index.stride));
                } else if pointer != Addressing::WILD {
                    pointer = pointer.wrapping_add_signed(position * index.stride);
                }
            }
            let mut bits = addressing.advance(pointer, bytes);
            if bits == Addressing::WILD && self.job.robust {
                bits = self.far_outside(subgroup, lane, base, indexes).unwrap_or(bits);
            }
            subgroup[(result, lane)] = Cell { bits, error_bound: error_bound.of_bits() };
        }
    }

    /// For a chain that strays far from a robust buffer, a pointer that is outside that buffer and still names it.
    /// Robust access does not excuse an index outside an array of fixed length.
    #[cold]
    fn far_outside(&self, subgroup: &Subgroup, lane: usize, base: Slot, indexes: &[Index]) -> Option<u64> {
        let (addressing, mut pointer) = (self.code.addressing, subgroup[(base, lane)].bits);
        for index in indexes {
            let position = sign_extend(subgroup[(index.slot, lane)].bits, index.width);
            if index.limit.is_some_and(|limit| limit != u32::MAX && position as u64 >= limit.into()) {
                return None;
            } else if index.is_descriptor {
                pointer = pointer.wrapping_add_signed(position * index.stride);
            }
        }
        let region = addressing.split(pointer).0;
        self.regions.get(region)?.is_robust.then(|| addressing.start_of(region) - addressing.reach() / 2)
    }

    /// Whether the pointer in `slot` names a robust buffer, and an access of `extent` bytes would leave it.
    #[inline(always)]
    fn overruns(&self, subgroup: &Subgroup, slot: Slot, lane: usize, extent: u64) -> bool {
        self.job.robust && {
            let (region, offset) = self.code.addressing.split(subgroup[(slot, lane)].bits);
            self.regions
                .get(region)
                .is_some_and(|found| found.is_robust && offset.saturating_add(extent) > found.size as u64)
        }
    }

    /// The place of one scalar of an access that [overruns](Self::overruns), if that scalar is in bounds.
    #[cold]
    fn robust_place(
        &mut self,
        subgroup: &Subgroup,
        slot: Slot,
        lane: usize,
        leaf: &Leaf,
    ) -> Faulty<Option<Place>> {
        let (region, start) =
            self.code.addressing.split(self.steering(subgroup, slot, lane, "an address")?);
        let offset = start.saturating_add(leaf.offset.into());
        let fits = offset.saturating_add(leaf.size.into()) <= self.regions[region].size as u64;
        Ok(fits.then_some(Place { region, offset: offset as usize, lane, is_atomic: false }))
    }

    /// Resolves the pointer in `slot` for an access of `extent` bytes.
    #[inline(always)]
    pub(super) fn resolve(
        &mut self,
        subgroup: &Subgroup,
        slot: Slot,
        lane: usize,
        extent: u64,
    ) -> Faulty<Place> {
        let pointer = self.steering(subgroup, slot, lane, "an address")?;
        let (region, offset) = self.code.addressing.split(pointer);
        match self.regions.get(region) {
            Some(found) if offset.saturating_add(extent) <= found.size as u64 => Ok(Place {
                region,
                offset: offset as usize + (subgroup.first + lane) * found.stride,
                lane,
                is_atomic: false,
            }),
            _ => self.out_of_bounds(pointer, lane, extent),
        }
    }

    #[cold]
    fn out_of_bounds(&self, pointer: u64, lane: usize, extent: u64) -> Faulty<Place> {
        let (region, offset) = self.code.addressing.split(pointer);
        let (cause, problem) = match self.regions.get(region).filter(|region| !region.name.is_empty()) {
            Some(found) => (
                if found.sharing == Sharing::Job { Cause::OutOfBounds } else { Cause::UndefinedBehavior },
                format!(
                    "an access of {extent} bytes at offset {} is out of bounds: `{}` has {} bytes",
                    offset as i64, found.name, found.size
                ),
            ),
            None if pointer < Addressing::WILD / 2 => {
                (Cause::UndefinedBehavior, "a null pointer is used".into())
            }
            None if region == 0 => (Cause::UndefinedBehavior, "an index is out of bounds".into()),
            None => (Cause::UndefinedBehavior, "a pointer to no object is used".into()),
        };
        fault(cause, lane, problem)
    }

    fn accessor(&self, subgroup: &Subgroup, place: Place) -> Accessor {
        let [group, first] = [0, subgroup.first].map(|local| self.grid.number(self.group, local) as u32);
        Accessor {
            number: first + place.lane as u32,
            now: self.clock,
            is_atomic: place.is_atomic,
            subgroup: (first..first.saturating_add(subgroup.launched.len()), subgroup.last_barrier),
            workgroup: (group..group.saturating_add(self.grid.group_size as u32), self.last_barrier),
        }
    }

    /// A race is an error in workgroup memory. Elsewhere it adds the error bound that this returns.
    fn judge(&mut self, conflict: Option<Conflict>, place: Place) -> Faulty<ErrorBound> {
        let region = &self.regions[place.region];
        self.outcome.contended |= conflict.is_some();
        self.outcome.raced |= matches!(conflict, Some(Conflict::Race(_)));
        match conflict {
            Some(Conflict::Race(other)) if region.forbids_races => {
                let other = self.grid.describe(self.group, other as usize % self.grid.group_size);
                let problem = format!(
                    "a race with {other} on byte {} of the workgroup's `{}`",
                    place.offset, region.name
                );
                fault(Cause::UndefinedBehavior, place.lane, problem)
            }
            Some(Conflict::Race(_)) => Ok(ErrorBound::UNSURE),
            _ => Ok(ErrorBound::EXACT),
        }
    }

    /// Enters a read in the region's history, and gives the error bound that a race adds to its value.
    pub(super) fn record_read(&mut self, subgroup: &Subgroup, place: Place, size: u32) -> Faulty<ErrorBound> {
        let by = self.accessor(subgroup, place);
        let history = self.regions[place.region].history.as_mut();
        let conflict = history.and_then(|history| history.read(&by, place.offset, size));
        self.judge(conflict, place)
    }

    /// Records a write likewise. A write that changes nothing races with nothing.
    pub(super) fn record_write(
        &mut self,
        subgroup: &Subgroup,
        place: Place,
        size: u32,
        changes: bool,
    ) -> Faulty<ErrorBound> {
        let by = self.accessor(subgroup, place);
        let Some(history) = &mut self.regions[place.region].history else { return Ok(ErrorBound::EXACT) };
        let [with_write, with_read] =
            history.write(&by, place.offset, size).map(|conflict| conflict.filter(|_| changes));
        self.judge(with_read, place)?;
        self.judge(with_write, place)
    }

    pub(super) fn record_undefined(&mut self, subgroup: &Subgroup, place: Place) {
        let region = &mut self.regions[place.region];
        if region.is_result && region.lasting_undef_store().is_none() {
            let (action, local) = (subgroup.next - 1, subgroup.first + place.lane);
            region.undef_store = Some(UndefStore { offset: place.offset, action, group: self.group, local });
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, subgroup: &Subgroup, place: Place, size: u32) -> Faulty<Cell> {
        let region = &self.regions[place.region];
        let mut cell = region.read(place.offset, size);
        if region.history.is_some() {
            cell.error_bound = cell.error_bound.max(self.record_read(subgroup, place, size)?);
        }
        if let Some(tracker) = &mut self.tracker {
            tracker.read(subgroup, place);
        }
        Ok(cell)
    }

    #[inline(always)]
    pub(super) fn write(&mut self, subgroup: &Subgroup, place: Place, size: u32, mut cell: Cell) -> Faulty {
        let region = &self.regions[place.region];
        if subgroup.helpers.has(place.lane) && region.sharing != Sharing::Invocation {
            return Ok(());
        }
        if region.history.is_some() {
            let changes = region.read(place.offset, size) != cell;
            cell.error_bound = cell.error_bound.max(self.record_write(subgroup, place, size, changes)?);
        }
        // Storing padding is harmless, so a value that is only partly undefined does not count.
        if cell.error_bound >= ErrorBound::UNDEFINED && !subgroup.helpers.has(place.lane) {
            self.record_undefined(subgroup, place);
        }
        if self.tracker.is_some() {
            self.track_write(subgroup, place, size, cell);
        }
        self.regions[place.region].write(place.offset, size, cell);
        Ok(())
    }

    pub(super) fn load(
        &mut self,
        subgroup: &mut Subgroup,
        result: Slot,
        pointer: Slot,
        leaves: &[Leaf],
    ) -> Faulty {
        let extent = extent(leaves);
        for lane in subgroup.active {
            if self.overruns(subgroup, pointer, lane, extent) {
                for (slot, leaf) in (result..).zip(leaves) {
                    let place = self.robust_place(subgroup, pointer, lane, leaf)?;
                    subgroup[(slot, lane)] =
                        place.map_or(Ok(Cell::exact(0)), |place| self.read(subgroup, place, leaf.size))?;
                }
                continue;
            }
            let place = self.resolve(subgroup, pointer, lane, extent)?;
            for (slot, leaf) in (result..).zip(leaves) {
                subgroup[(slot, lane)] = self.read(subgroup, place.after(leaf.offset), leaf.size)?;
            }
        }
        Ok(())
    }

    pub(super) fn store(
        &mut self,
        subgroup: &Subgroup,
        value: Slot,
        pointer: Slot,
        leaves: &[Leaf],
    ) -> Faulty {
        let extent = extent(leaves);
        for lane in subgroup.active {
            if self.overruns(subgroup, pointer, lane, extent) {
                for (slot, leaf) in (value..).zip(leaves) {
                    let place = self.robust_place(subgroup, pointer, lane, leaf)?;
                    place.map_or(Ok(()), |place| {
                        self.write(subgroup, place, leaf.size, subgroup[(slot, lane)])
                    })?;
                }
                continue;
            }
            let place = self.resolve(subgroup, pointer, lane, extent)?;
            for (slot, leaf) in (value..).zip(leaves) {
                self.write(subgroup, place.after(leaf.offset), leaf.size, subgroup[(slot, lane)])?;
            }
        }
        Ok(())
    }

    pub(super) fn copy_bytes(
        &mut self,
        subgroup: &Subgroup,
        target: Slot,
        source: Slot,
        size: Slot,
    ) -> Faulty {
        for lane in subgroup.active {
            let size = self.steering(subgroup, size, lane, "the size of a copy")?;
            if size == 0 {
                continue;
            }
            let (to, from) =
                (self.resolve(subgroup, target, lane, size)?, self.resolve(subgroup, source, lane, size)?);
            self.copy_range(subgroup, to, from, size as u32)?;
        }
        Ok(())
    }

    /// Padding is copied too, so copying an undefined byte does not count as an [`UndefStore`].
    fn copy_range(&mut self, subgroup: &Subgroup, to: Place, from: Place, size: u32) -> Faulty {
        let undef_store = self.regions[to.region].undef_store;
        for byte in 0..size {
            let cell = self.read(subgroup, from.after(byte), 1)?;
            self.write(subgroup, to.after(byte), 1, cell)?;
        }
        self.regions[to.region].undef_store = undef_store;
        self.outcome.steps += u64::from(size / 8);
        Ok(())
    }

    pub(super) fn copy_elements(&mut self, subgroup: &Subgroup, copy: &ElementCopy) -> Faulty {
        let (lane, use_of) = (subgroup.active.lowest(), "the size of a copy");
        let [size, count] = [
            self.steering(subgroup, copy.size, lane, use_of)?,
            self.steering(subgroup, copy.count, lane, use_of)?,
        ];
        if copy.is_workgroup && subgroup.first != 0 || size == 0 || count == 0 {
            return Ok(());
        }
        let mut side = |at: usize| {
            let step = self.steering(subgroup, copy.strides[at], lane, use_of)?.saturating_mul(size);
            let place = self.resolve(
                subgroup,
                copy.pointers[at],
                lane,
                step.saturating_mul(count - 1).saturating_add(size),
            )?;
            if step == 0 {
                fault(Cause::UndefinedBehavior, lane, "a copy has a stride of 0")
            } else {
                Ok((place, step))
            }
        };
        let ((to, to_step), (from, from_step)) = (side(0)?, side(1)?);
        self.outcome.steps += count;
        (0..count).try_for_each(|at| {
            self.copy_range(
                subgroup,
                to.after((at * to_step) as u32),
                from.after((at * from_step) as u32),
                size as u32,
            )
        })
    }

    pub(super) fn array_length(
        &mut self,
        subgroup: &mut Subgroup,
        result: Slot,
        pointer: Slot,
        offset: u32,
        stride: u32,
    ) -> Faulty {
        for lane in subgroup.active {
            let place = self.resolve(subgroup, pointer, lane, 0)?.after(offset);
            let room = self.regions[place.region].size.saturating_sub(place.offset);
            subgroup[(result, lane)] = Cell::exact(room as u64 / u64::from(stride));
        }
        Ok(())
    }

    pub(super) fn narrow(&self, subgroup: &mut Subgroup, result: Slot, pointer: Slot, class: StorageClass) {
        let sharing = match class {
            StorageClass::Function => Sharing::Invocation,
            StorageClass::Workgroup => Sharing::Workgroup,
            _ => Sharing::Job,
        };
        for lane in subgroup.active {
            let cell = subgroup[(pointer, lane)];
            let region = self.regions.get(self.code.addressing.split(cell.bits).0);
            let fits = region.is_some_and(|region| region.sharing == sharing);
            subgroup[(result, lane)] = Cell { bits: if fits { cell.bits } else { 0 }, ..cell };
        }
    }

    pub(super) fn atomic(
        &mut self,
        subgroup: &mut Subgroup,
        result: Option<Slot>,
        pointer: Slot,
        size: u32,
        update: &Update,
    ) -> Faulty {
        for lane in subgroup.active {
            let mut old = Cell { bits: 0, error_bound: self.undefined_here(subgroup) };
            if self.overruns(subgroup, pointer, lane, size.into()) {
                self.steering(subgroup, pointer, lane, "an address")?;
                old.error_bound = ErrorBound::UNSURE;
            } else if !subgroup.helpers.has(lane) || matches!(update, Update::Keep) {
                let place = Place { is_atomic: true, ..self.resolve(subgroup, pointer, lane, size.into())? };
                old = self.read(subgroup, place, size)?;
                let new = match *update {
                    Update::Keep => None,
                    Update::Replace(value) => Some(subgroup[(value, lane)]),
                    Update::Combine(ref arithmetic, value) => {
                        Some(arithmetic.combine(old, subgroup[(value, lane)], self.floats))
                    }
                    Update::ReplaceIf { expected, value } => {
                        let expected = subgroup[(expected, lane)];
                        let equal = Cell {
                            bits: (old.bits == expected.bits).into(),
                            error_bound: old.error_bound.max(expected.error_bound),
                        };
                        Some(select(equal, subgroup[(value, lane)], old))
                    }
                };
                new.map_or(Ok(()), |new| self.write(subgroup, place, size, new))?;
            }
            if let Some(result) = result {
                subgroup[(result, lane)] = old;
            }
        }
        Ok(())
    }
}
