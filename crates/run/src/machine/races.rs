//! Detects data races with shadow memory: accesses to shared memory that no barrier orders.
//!
//! A granule of workgroup memory remembers enough of its plain and its atomic accesses to find every race. One of a buffer,
//! which may be far larger, remembers its last write and the last read by each of two invocations, so a race may be missed.
//! Atomics do not order other accesses here, so memory that a lock of the shader's own protects is taken to race.

use std::ops::Range;

/// An invocation's number, and the time. Time 0 means never.
type Stamp = [u32; 2];

/// The last write, and the last two readers.
type Brief = [Stamp; 3];

/// The last access of one kind, the last by another invocation than made that, and the last by another subgroup. If any
/// access of that kind races with a new one, so does one of these.
type Trail = [Stamp; 3];

/// The trails of the writes and of the reads, each for plain and for atomic accesses.
type Complete = [[Trail; 2]; 2];

/// The bit of a time that marks an atomic access.
const ATOMIC: u32 = 1 << 31;

/// One invocation, with what orders others' accesses before its own.
pub(super) struct Accessor {
    pub number: u32,
    pub now: u32,
    pub is_atomic: bool,
    /// The invocation numbers of its subgroup, and the time of that subgroup's last barrier.
    pub subgroup: (Range<u32>, u32),
    /// The same for its workgroup.
    pub workgroup: (Range<u32>, u32),
}

impl Accessor {
    fn stamp(&self) -> Stamp {
        [self.number, self.now | if self.is_atomic { ATOMIC } else { 0 }]
    }

    #[inline]
    fn conflict(&self, [number, time]: Stamp) -> Option<Conflict> {
        let is_ordered = |(numbers, last_barrier): &(Range<u32>, u32)| {
            time & !ATOMIC < *last_barrier && numbers.contains(&number)
        };
        if time == 0 || number == self.number || is_ordered(&self.workgroup) || is_ordered(&self.subgroup) {
            return None;
        }
        Some(if self.is_atomic && time & ATOMIC != 0 { Conflict::Atomics } else { Conflict::Race(number) })
    }

    #[inline]
    fn worst_conflict(&self, trails: &[Trail; 2]) -> Option<Conflict> {
        // A workgroup's barrier, and its start, order all that came before.
        let is_recent = |[_, time]: &Stamp| time & !ATOMIC >= self.workgroup.1;
        let recent =
            trails.iter().filter(|trail| is_recent(&trail[0])).flatten().filter(|stamp| is_recent(stamp));
        recent.filter_map(|&stamp| self.conflict(stamp)).max()
    }

    #[inline]
    fn extend(&self, trails: &mut [Trail; 2]) {
        let [latest, of_other, of_other_subgroup] = &mut trails[usize::from(self.is_atomic)];
        if latest[0] != self.number {
            *of_other = *latest;
        }
        if !self.subgroup.0.contains(&latest[0]) {
            *of_other_subgroup = *latest;
        }
        *latest = self.stamp();
    }
}

/// The conflict that an access has. A more serious one compares as greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conflict {
    /// Another atomic, which might have come later.
    Atomics,
    /// An access by the invocation of this number.
    Race(u32),
}

enum Records {
    Brief(Vec<Brief>),
    Complete(Vec<Complete>),
}

pub(super) struct History {
    records: Records,
    /// The logarithm of the bytes in a granule.
    shift: u32,
}

impl History {
    /// For a buffer or an image.
    pub fn brief(bytes: usize, granule: usize) -> History {
        let records = Records::Brief(vec![Brief::default(); bytes.div_ceil(granule)]);
        History { records, shift: granule.ilog2() }
    }

    /// For memory that one workgroup has at a time.
    pub fn complete(bytes: usize, granule: usize) -> History {
        let records = Records::Complete(vec![Complete::default(); bytes.div_ceil(granule)]);
        History { records, shift: granule.ilog2() }
    }

    /// The memory that a [complete](Self::complete) history takes.
    pub fn size_of_complete(bytes: u64, granule: usize) -> u64 {
        bytes.div_ceil(granule as u64).saturating_mul(size_of::<Complete>() as u64)
    }

    #[inline]
    fn granules(&self, offset: usize, size: u32) -> Range<usize> {
        offset >> self.shift..((offset + size as usize - 1) >> self.shift) + 1
    }

    /// Records a read, and gives the write that it conflicts with.
    #[inline]
    pub fn read(&mut self, by: &Accessor, offset: usize, size: u32) -> Option<Conflict> {
        let (granules, mut conflict) = (self.granules(offset, size), None);
        match &mut self.records {
            Records::Brief(records) => {
                for [write, latest, earlier] in &mut records[granules] {
                    conflict = conflict.max(by.conflict(*write));
                    if latest[0] != by.number {
                        *earlier = *latest;
                    }
                    *latest = by.stamp();
                }
            }
            Records::Complete(records) => {
                for [writes, reads] in &mut records[granules] {
                    conflict = conflict.max(by.worst_conflict(writes));
                    by.extend(reads);
                }
            }
        }
        conflict
    }

    /// Records a write, and gives the write and the read that it conflicts with.
    pub fn write(&mut self, by: &Accessor, offset: usize, size: u32) -> [Option<Conflict>; 2] {
        let (granules, mut with_write, mut with_read) = (self.granules(offset, size), None, None);
        match &mut self.records {
            Records::Brief(records) => {
                for [write, latest, earlier] in &mut records[granules] {
                    with_write = with_write.max(by.conflict(*write));
                    with_read = with_read.max(by.conflict(*latest)).max(by.conflict(*earlier));
                    *write = by.stamp();
                }
            }
            Records::Complete(records) => {
                for [writes, reads] in &mut records[granules] {
                    with_write = with_write.max(by.worst_conflict(writes));
                    with_read = with_read.max(by.worst_conflict(reads));
                    by.extend(writes);
                }
            }
        }
        [with_write, with_read]
    }
}
