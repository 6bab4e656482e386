//! Regions of memory: each variable, buffer and image is one.

use std::borrow::Cow;

use super::races::History;
use crate::code::Sharing;
use crate::job::Image;
use crate::{Cell, Contents, ErrorBound};

/// A store of an undefined value where the host can see it.
#[derive(Clone, Copy)]
pub(super) struct UndefStore {
    pub offset: usize,
    pub action: usize,
    pub group: u64,
    pub local: usize,
}

#[derive(Default)]
pub(super) struct Region<'a> {
    pub name: Cow<'a, str>,
    /// A job's bytes are borrowed until they are first written.
    pub bytes: Cow<'a, [u8]>,
    /// One for each byte, or empty if all are exact.
    pub error_bound: Vec<ErrorBound>,
    /// The size of one copy.
    pub size: usize,
    /// How far apart the copies of two invocations are, or 0 if they share one.
    pub stride: usize,
    pub sharing: Sharing,
    /// What it holds until it is written.
    pub unwritten: ErrorBound,
    /// Whether a race is an error, and does not only make a value unsure.
    pub forbids_races: bool,
    /// Whether a read past its end gives zero, and a write there does nothing.
    pub is_robust: bool,
    pub image: Option<&'a Image>,
    pub history: Option<History>,
    /// Whether the host sees it after the job.
    pub is_result: bool,
    /// The first store of an undefined value that has not been overwritten.
    pub undef_store: Option<UndefStore>,
}

impl Region<'_> {
    /// Memory that belongs to no job, for a workgroup of `group_size`. It starts undefined.
    pub fn undefined(
        name: Cow<'_, str>,
        size: usize,
        sharing: Sharing,
        group_size: usize,
        unwritten: ErrorBound,
    ) -> Region<'_> {
        let (stride, total) =
            if sharing == Sharing::Invocation { (size, size * group_size) } else { (0, size) };
        let (bytes, error_bound) = (vec![0; total].into(), vec![unwritten; total]);
        Region { name, bytes, error_bound, size, stride, sharing, unwritten, ..Region::default() }
    }

    /// Makes one invocation's copy undefined.
    pub fn forget(&mut self, local: usize) {
        self.error_bound[local * self.stride..][..self.size].fill(self.unwritten);
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, size: u32) -> Cell {
        Cell::read(&self.bytes, &self.error_bound, offset, size as usize)
    }

    #[inline(always)]
    pub fn write(&mut self, offset: usize, size: u32, cell: Cell) {
        cell.write(self.bytes.to_mut(), &mut self.error_bound, offset, size as usize);
    }

    /// The store of an undefined value, unless it has been overwritten.
    pub fn lasting_undef_store(&self) -> Option<UndefStore> {
        self.undef_store.filter(|undef_store| {
            self.error_bound.get(undef_store.offset).is_some_and(|bound| bound.is_undefined())
        })
    }

    /// Its contents, if it is a job's and has been written.
    pub fn into_changes(self) -> Option<Contents> {
        match self.bytes {
            Cow::Owned(bytes) if self.is_result => Some(Contents { bytes, error_bound: self.error_bound }),
            _ => None,
        }
    }
}
