//! Detects data races with shadow memory: accesses to shared memory that no barrier orders.
//!
//! Each granule remembers its last write, and the last read by each of two invocations. So a race may be missed, but
//! none is reported falsely. Atomics do not order other accesses here, so memory that a lock of the shader's own
//! protects is taken to race.

use std::ops::Range;

/// An invocation's number, and the time. Time 0 means never.
type Stamp = [u32; 2];

/// The last write, and the last two readers.
type Record = [Stamp; 3];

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
}

/// The conflict that an access has. A more serious one compares as greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conflict {
    /// Another atomic, which might have come later.
    Atomics,
    /// An access by the invocation of this number.
    Race(u32),
}

pub(super) struct History {
    records: Vec<Record>,
    /// The logarithm of the bytes in a granule.
    shift: u32,
}

impl History {
    pub fn new(bytes: usize, granule: usize) -> History {
        History { records: vec![Record::default(); bytes.div_ceil(granule)], shift: granule.ilog2() }
    }

    pub fn clear(&mut self) {
        self.records.fill(Record::default());
    }

    #[inline]
    fn records(&mut self, offset: usize, size: u32) -> &mut [Record] {
        &mut self.records[offset >> self.shift..=(offset + size as usize - 1) >> self.shift]
    }

    /// Records a read, and gives the write that it conflicts with.
    #[inline]
    pub fn read(&mut self, by: &Accessor, offset: usize, size: u32) -> Option<Conflict> {
        let mut conflict = None;
        for [write, latest, earlier] in self.records(offset, size) {
            conflict = conflict.max(by.conflict(*write));
            if latest[0] != by.number {
                *earlier = *latest;
            }
            *latest = by.stamp();
        }
        conflict
    }

    /// Records a write, and gives the write and the read that it conflicts with.
    pub fn write(&mut self, by: &Accessor, offset: usize, size: u32) -> [Option<Conflict>; 2] {
        let (mut with_write, mut with_read) = (None, None);
        for [write, latest, earlier] in self.records(offset, size) {
            with_write = with_write.max(by.conflict(*write));
            with_read = with_read.max(by.conflict(*latest)).max(by.conflict(*earlier));
            *write = by.stamp();
        }
        [with_write, with_read]
    }
}
