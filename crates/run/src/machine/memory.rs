//! Regions of memory: each variable, buffer and image is one.

use std::borrow::Cow;

use super::races::History;
use crate::code::Sharing;
use crate::job::Image;
use crate::{Cell, Contents, Slack};

/// A store of an undefined value where the host can see it.
#[derive(Clone, Copy)]
pub(super) struct Blemish {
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
    pub slack: Vec<Slack>,
    /// The size of one copy.
    pub size: usize,
    /// How far apart the copies of two invocations are, or 0 if they share one.
    pub stride: usize,
    pub sharing: Sharing,
    pub image: Option<&'a Image>,
    pub history: Option<History>,
    /// Whether the host sees it after the job.
    pub is_result: bool,
    /// The first one whose value is still there.
    pub blemish: Option<Blemish>,
}

impl Region<'_> {
    /// Memory that belongs to no job, for a workgroup of `group_size`. It starts undefined.
    pub fn undefined(name: Cow<'_, str>, size: usize, sharing: Sharing, group_size: usize) -> Region<'_> {
        let (stride, total) =
            if sharing == Sharing::Invocation { (size, size * group_size) } else { (0, size) };
        let (bytes, slack) = (vec![0; total].into(), vec![Slack::UNDEFINED; total]);
        Region { name, bytes, slack, size, stride, sharing, ..Region::default() }
    }

    /// Makes one invocation's copy undefined.
    pub fn forget(&mut self, local: usize) {
        self.slack[local * self.stride..][..self.size].fill(Slack::UNDEFINED);
    }

    #[inline(always)]
    pub fn read(&self, offset: usize, size: u32) -> Cell {
        Cell::read(&self.bytes, &self.slack, offset, size as usize)
    }

    #[inline(always)]
    pub fn write(&mut self, offset: usize, size: u32, cell: Cell) {
        cell.write(self.bytes.to_mut(), &mut self.slack, offset, size as usize);
    }

    /// The blemish, unless its value has been overwritten.
    pub fn lasting_blemish(&self) -> Option<Blemish> {
        self.blemish.filter(|blemish| self.slack.get(blemish.offset) == Some(&Slack::UNDEFINED))
    }

    /// Its contents, if it is a job's and has been written.
    pub fn into_changes(self) -> Option<Contents> {
        match self.bytes {
            Cow::Owned(bytes) if self.is_result => Some(Contents { bytes, slack: self.slack }),
            _ => None,
        }
    }
}
