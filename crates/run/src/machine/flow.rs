//! Records how values flow through memory, and which stores are still to be seen in the results.
//!
//! Shadow memory holds the last store to each granule. A load links its instruction to that store's. The flow through
//! registers is known from the module, so that is all that a run must add.
//!
//! Each chain of calls is a context of its own, as if every call were inlined. So what one call of a function is given
//! cannot reach a result through another.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{Op, StorageClass};

use super::Machine;
use super::access::Place;
use super::subgroup::Subgroup;
use crate::code::Code;
use crate::types::Kind;
use crate::{Cell, ErrorBound};

/// The most actions that get a copy for their context. Later calls share the root's, from which no flow leads to a caller.
const MAX_COPIES: usize = 1 << 20;

/// A context, where 0 is the root, and the position of an instruction in the module.
pub(crate) type Point = (u32, u32);

/// What a run found of the flow of its values.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// Each call that was made, with the context that it opened, in order.
    pub(crate) callees: Vec<(Point, u32)>,
    /// For each context, the call that opened it.
    pub(crate) callers: Vec<Option<Point>>,
    /// Each load with a store that it read from, in order.
    pub(crate) links: Vec<(Point, Point)>,
    /// The instructions that left a result, each with the best that it left.
    pub(crate) results: Vec<(Point, Quality)>,
    /// The stores of what the shader never initialises.
    pub(crate) uninitialised: Vec<Point>,
    /// The stores that were replaced or thrown away unread.
    pub(crate) replaced: Vec<Point>,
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

/// What became of what one action stored in one context.
#[derive(Clone, Copy, Default)]
struct Fate {
    point: Point,
    /// The writer that it last read from.
    latest: u32,
    is_read: bool,
    is_replaced: bool,
    is_uninitialised: bool,
    result: Quality,
}

/// The number of a fate from 1, or 0 for none, and the quality of what it stored.
type Writer = (u32, Quality);

pub(super) struct Tracker {
    /// The logarithm of the bytes in a granule.
    shift: u32,
    /// For each region and granule. It is empty until the region is written.
    writers: Vec<Vec<Writer>>,
    fates: Vec<Fate>,
    /// For each context, how far the fate of an action lies after the action's own number.
    displacements: Vec<usize>,
    callees: FxHashMap<Point, u32>,
    links: FxHashSet<(u32, u32)>,
}

impl Tracker {
    pub fn new(code: &Code, regions: usize) -> Tracker {
        Tracker {
            shift: code.granule.ilog2(),
            writers: vec![Vec::new(); regions],
            fates: code.sites.iter().map(|site| Fate { point: (0, site.index), ..Fate::default() }).collect(),
            displacements: vec![0],
            callees: FxHashMap::default(),
            links: FxHashSet::default(),
        }
    }

    /// The position among the fates of the action that `subgroup` is executing.
    #[inline]
    fn current(&self, subgroup: &Subgroup) -> usize {
        subgroup.next - 1 + self.displacements[subgroup.context() as usize]
    }

    #[inline]
    pub fn read(&mut self, subgroup: &Subgroup, place: Place) {
        let Some(&(writer, _)) = self.writers[place.region].get(place.offset >> self.shift) else { return };
        let reader = self.current(subgroup);
        if std::mem::replace(&mut self.fates[reader].latest, writer) != writer && writer != 0 {
            self.fates[writer as usize - 1].is_read = true;
            self.links.insert((reader as u32, writer - 1));
        }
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

    pub fn finish(self) -> Flow {
        let point = |fate: u32| self.fates[fate as usize].point;
        let mut links: Vec<_> = self.links.iter().map(|&(load, store)| (point(load), point(store))).collect();
        links.sort_unstable();
        let (mut callees, mut callers) = (Vec::from_iter(self.callees), vec![None; self.displacements.len()]);
        callees.sort_unstable();
        for &(call, context) in callees.iter().filter(|&&(_, context)| context != 0) {
            callers[context as usize] = Some(call);
        }
        let stores =
            |test: fn(&&Fate) -> bool| self.fates.iter().filter(test).map(|fate| fate.point).collect();
        let results = self.fates.iter().filter(|fate| fate.result > Quality::Blank);
        Flow {
            callees,
            callers,
            links,
            results: results.map(|fate| (fate.point, fate.result)).collect(),
            uninitialised: stores(|fate| fate.is_uninitialised),
            replaced: stores(|fate| fate.is_replaced && !fate.is_read),
        }
    }
}

impl Machine<'_> {
    /// Gives the context in which the current action's call of `function` runs.
    pub(super) fn track_call(&mut self, subgroup: &Subgroup, function: usize) -> u32 {
        let (code, Some(tracker)) = (self.code, &mut self.tracker) else { return 0 };
        let call = tracker.fates[tracker.current(subgroup)].point;
        let Tracker { fates, displacements, callees, .. } = tracker;
        *callees.entry(call).or_insert_with(|| {
            if fates.len() > code.sites.len() + MAX_COPIES {
                return 0;
            }
            let start = |function: usize| Some(code.blocks[*code.functions.get(function)? as usize] as usize);
            let [start, end] = [function, function + 1].map(|at| start(at).unwrap_or(code.sites.len()));
            let context = displacements.len() as u32;
            displacements.push(fates.len() - start);
            fates.extend(
                code.sites[start..end]
                    .iter()
                    .map(|site| Fate { point: (context, site.index), ..Fate::default() }),
            );
            context
        })
    }

    #[inline(never)]
    pub(super) fn track_write(&mut self, subgroup: &Subgroup, place: Place, size: u32, cell: Cell) {
        let region = &self.regions[place.region];
        if region.is_result && cell.error_bound.is_undefined() {
            self.track_result(subgroup, cell, size);
        }
        let region = &self.regions[place.region];
        let quality = if region.is_result { Quality::of(cell, size) } else { Quality::Blank };
        let Some(tracker) = &mut self.tracker else { return };
        let (current, Tracker { shift, writers, fates, .. }) = (tracker.current(subgroup), tracker);
        let writers = &mut writers[place.region];
        if writers.is_empty() {
            writers.resize(region.bytes.len().div_ceil(1 << *shift), Writer::default());
        }
        for writer in &mut writers[place.offset >> *shift..=(place.offset + size as usize - 1) >> *shift] {
            let (before, _) = std::mem::replace(writer, (current as u32 + 1, quality));
            if before != 0 && fates[before as usize - 1].point != fates[current].point {
                fates[before as usize - 1].is_replaced = true;
            }
        }
    }

    /// Notes that the current action hands over `cell`, of `size` bytes, as a result that nothing can replace.
    pub(super) fn track_result(&mut self, subgroup: &Subgroup, cell: Cell, size: u32) {
        let Some(tracker) = &self.tracker else { return };
        let current = tracker.current(subgroup);
        let is_uninitialised =
            tracker.fates[current].is_uninitialised || self.is_never_initialised(cell.error_bound);
        if let Some(Tracker { fates, .. }) = &mut self.tracker {
            let result = fates[current].result.max(Quality::of(cell, size));
            fates[current] = Fate { result, is_uninitialised, ..fates[current] };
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
