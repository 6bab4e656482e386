//! Records how values flow through memory, and which stores are still to be seen in the results.
//!
//! Shadow memory holds the last store to each granule. A load links its instruction to that store's. The flow through
//! registers is known from the module, so that is all that a run must add.

use rustc_hash::FxHashSet;
use spirel_core::grammar::{Op, StorageClass};

use super::Machine;
use super::access::Place;
use super::subgroup::Subgroup;
use crate::code::Code;
use crate::types::Kind;
use crate::{Cell, ErrorBound};

/// What a run found of the flow of its values. Instructions are given by their positions in the module.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// Each load with a store that it read from, in order.
    pub(crate) links: Vec<(u32, u32)>,
    /// The instructions that left a result, each with the best that it left.
    pub(crate) results: Vec<(u32, Quality)>,
    /// The stores of what the shader never initialises.
    pub(crate) uninitialised: Vec<u32>,
    /// The stores that were replaced or thrown away unread.
    pub(crate) replaced: Vec<u32>,
}

/// How much comparing a value can show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Quality {
    /// Nothing, as it is undefined, or a NaN or an infinity that hides what went into it.
    #[default]
    Blank,
    /// Agreement, but hardly a difference, as its error bound is so wide.
    Loose,
    Sure,
}

impl Quality {
    /// `size` is in bytes. Only a float has a finite error bound.
    pub fn of(cell: Cell, size: u32) -> Quality {
        /// A value near zero may be off by this much, and any other by this part of itself.
        const ABSOLUTE: f64 = 1e-3;
        const RELATIVE: f64 = 1.0 / 8.0;
        let x = || if size < 2 { 0.0 } else { cell.float(8 * size as u8) };
        match cell.error_bound.distance() {
            0.0 => Quality::Sure,
            _ if cell.error_bound.is_undefined() || !x().is_finite() => Quality::Blank,
            distance if distance <= ABSOLUTE + RELATIVE * x().abs() => Quality::Sure,
            _ => Quality::Loose,
        }
    }
}

/// What became of what one action stored.
#[derive(Clone, Copy, Default)]
struct Fate {
    is_read: bool,
    is_replaced: bool,
    is_uninitialised: bool,
    result: Quality,
}

/// The number of an action from 1, or 0 for none, and the quality of what it stored.
type Writer = (u32, Quality);

pub(super) struct Tracker {
    /// The logarithm of the bytes in a granule.
    shift: u32,
    /// For each region and granule. It is empty until the region is written.
    writers: Vec<Vec<Writer>>,
    /// For each action, the writer that it last read from.
    latest: Vec<u32>,
    fates: Vec<Fate>,
    links: FxHashSet<(u32, u32)>,
}

impl Tracker {
    pub fn new(code: &Code, regions: usize) -> Tracker {
        Tracker {
            shift: code.granule.ilog2(),
            writers: vec![Vec::new(); regions],
            latest: vec![0; code.actions.len()],
            fates: vec![Fate::default(); code.actions.len()],
            links: FxHashSet::default(),
        }
    }

    #[inline]
    pub fn read(&mut self, action: usize, place: Place) {
        let Some(&(writer, _)) = self.writers[place.region].get(place.offset >> self.shift) else { return };
        if std::mem::replace(&mut self.latest[action], writer) != writer && writer != 0 {
            self.fates[writer as usize - 1].is_read = true;
            self.links.insert((action as u32, writer - 1));
        }
    }

    /// Notes that an action has handed over a result, which nothing can replace.
    pub fn deliver(&mut self, action: usize, quality: Quality) {
        self.fates[action].result = self.fates[action].result.max(quality);
    }

    /// Notes that these bytes of a region are results if they are `kept`, and are thrown away if not.
    pub fn settle(&mut self, region: usize, start: usize, size: usize, kept: bool) {
        let written = self.writers[region]
            .iter()
            .take((start + size).div_ceil(1 << self.shift))
            .skip(start >> self.shift);
        for &(writer, quality) in written.filter(|(writer, _)| *writer != 0) {
            let fate = &mut self.fates[writer as usize - 1];
            if kept {
                fate.result = fate.result.max(quality);
            } else {
                fate.is_replaced = true;
            }
        }
    }

    pub fn forget(&mut self, region: usize) {
        self.writers[region].clear();
    }

    pub fn finish(self, code: &Code) -> Flow {
        let instruction = |action: u32| code.sites[action as usize].index;
        let mut links: Vec<_> =
            self.links.into_iter().map(|(load, store)| (instruction(load), instruction(store))).collect();
        links.sort_unstable();
        let fates = || (0..).zip(&self.fates).map(|(action, fate)| (instruction(action), fate));
        let stores =
            |test: fn(&Fate) -> bool| fates().filter(|(_, fate)| test(fate)).map(|(at, _)| at).collect();
        Flow {
            links,
            results: fates()
                .filter(|(_, fate)| fate.result > Quality::Blank)
                .map(|(at, fate)| (at, fate.result))
                .collect(),
            uninitialised: stores(|fate| fate.is_uninitialised),
            replaced: stores(|fate| fate.is_replaced && !fate.is_read),
        }
    }
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn track_write(&mut self, subgroup: &Subgroup, place: Place, size: u32, cell: Cell) {
        let (action, region) = (subgroup.next - 1, &self.regions[place.region]);
        if region.is_result && cell.error_bound.is_undefined() {
            self.track_result(subgroup, cell, size);
        }
        let region = &self.regions[place.region];
        let quality = if region.is_result { Quality::of(cell, size) } else { Quality::Blank };
        let Some(Tracker { shift, writers, fates, .. }) = &mut self.tracker else { return };
        let writers = &mut writers[place.region];
        if writers.is_empty() {
            writers.resize(region.bytes.len().div_ceil(1 << *shift), Writer::default());
        }
        for writer in &mut writers[place.offset >> *shift..=(place.offset + size as usize - 1) >> *shift] {
            let (before, _) = std::mem::replace(writer, (action as u32 + 1, quality));
            if before != 0 && self.code.sites[before as usize - 1].index != self.code.sites[action].index {
                fates[before as usize - 1].is_replaced = true;
            }
        }
    }

    /// Notes that the current action hands over `cell`, of `size` bytes.
    pub(super) fn track_result(&mut self, subgroup: &Subgroup, cell: Cell, size: u32) {
        let action = subgroup.next - 1;
        let Some(was_uninitialised) =
            self.tracker.as_ref().map(|tracker| tracker.fates[action].is_uninitialised)
        else {
            return;
        };
        let is_uninitialised = was_uninitialised || self.is_never_initialised(cell.error_bound);
        if let Some(tracker) = &mut self.tracker {
            tracker.deliver(action, Quality::of(cell, size));
            tracker.fates[action].is_uninitialised = is_uninitialised;
        }
    }

    /// Whether an undefined value is so through the shader alone. A workgroup's memory and arrays may instead be
    /// unwritten because the job's sizes do not fit together.
    fn is_never_initialised(&self, error_bound: ErrorBound) -> bool {
        let (Some(offset), interface) = (error_bound.origin(), self.program.interface()) else {
            return false;
        };
        match self.code.variables.iter().find(|variable| variable.unwritten.origin() == Some(offset)) {
            Some(variable) if matches!(variable.class, StorageClass::Input | StorageClass::Workgroup) => {
                false
            }
            Some(variable) => {
                !interface.stage.has_workgroups()
                    || !matches!(interface.types[variable.ty].kind, Kind::Array(_))
            }
            None => Op(self.program.words()[offset as usize] as u16) == Op::Undef,
        }
    }
}
