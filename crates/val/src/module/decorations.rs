//! Links each record to its decorations in the shared view, so that a rule finds them without a search by target.

use spirel_core::view::{Applied, NO_MEMBER};

use super::Details;
use crate::prelude::*;

impl Module<'_> {
    pub(super) fn attach_decorations(&mut self) {
        let mut start = 0;
        for run in self.view.all_decorations().chunk_by(|a, b| a.target == b.target) {
            let end = start + run.len() as u32;
            let kinds = run.iter().fold(0, |all, applied| all | bit(applied.kind).unwrap_or(0));
            self.records[run[0].target as usize].details = self.details.len() as u32;
            self.details.push(Details { decorations: start..end, kinds, ..Details::default() });
            start = end;
        }
    }
}

impl<'m> Node<'m> {
    /// Its decorations and those of its members.
    #[inline]
    pub fn decorations(self) -> &'m [Applied<'m>] {
        let own = &self.details().decorations;
        &self.module.view.all_decorations()[own.start as usize..own.end as usize]
    }

    /// A decoration of one member, or with [`NO_MEMBER`] of the whole.
    #[inline]
    pub fn member_decoration(self, member: u32, kind: Decoration) -> Option<&'m Applied<'m>> {
        if bit(kind).map_or(self.details == 0, |bit| self.details().kinds & bit == 0) {
            return None;
        }
        let all = self.decorations();
        let found = all.binary_search_by_key(&(member, kind), |applied| (applied.member, applied.kind));
        found.ok().map(|at| &all[at])
    }

    /// The first operand of a decoration on the whole.
    #[inline]
    pub fn decoration(self, kind: Decoration) -> Option<u32> {
        self.member_decoration(NO_MEMBER, kind).map(Applied::value)
    }

    #[inline]
    pub fn has(self, kind: Decoration) -> bool {
        self.member_decoration(NO_MEMBER, kind).is_some()
    }

    /// Whether it or any of its members has the decoration.
    pub fn has_anywhere(self, kind: Decoration) -> bool {
        match bit(kind) {
            Some(bit) => self.details().kinds & bit != 0,
            None => self.decorations().iter().any(|applied| applied.kind == kind),
        }
    }
}

#[inline]
fn bit(kind: Decoration) -> Option<u64> {
    1u64.checked_shl(kind.0)
}
