//! Attaches each decoration to its target, with groups expanded.
//!
//! What `OpDecorateString` applies is left out: no rule reads it, and spirv-val lets it be repeated.

use super::NONE;
use crate::prelude::*;

/// One decoration on one target.
#[derive(Clone, Copy)]
pub struct Applied<'a> {
    pub kind: Decoration,
    /// Its own operands.
    pub args: &'a [u32],
    /// The position of the target.
    pub target: u32,
    /// The member, or [`NONE`] for the target as a whole.
    pub member: u32,
    /// The position of the instruction that applies it.
    pub source: u32,
}

impl Applied<'_> {
    /// Its first operand.
    pub fn value(&self) -> u32 {
        self.args.first().copied().unwrap_or(0)
    }

    pub fn is_on_member(&self) -> bool {
        self.member != NONE
    }
}

impl<'a> Module<'a> {
    pub(super) fn attach_decorations(&mut self) {
        let (mut all, mut group_uses) = (Vec::new(), Vec::new());
        for record in self.records.iter().take_while(|record| record.function == NONE) {
            let (target, member, kind, args) = match (record.op, record.args) {
                (op!(Decorate | DecorateId), [target, kind, args @ ..]) => (target, NONE, kind, args),
                (op!(MemberDecorate | MemberDecorateIdEXT), [target, member, kind, args @ ..]) => {
                    (target, *member, kind, args)
                }
                (op!(GroupDecorate | GroupMemberDecorate), _) => {
                    group_uses.push(record.index);
                    continue;
                }
                _ => continue,
            };
            let target = self.node(*target).index;
            all.push(Applied { kind: Decoration(*kind), args, target, member, source: record.index });
        }
        if !group_uses.is_empty() {
            self.expand_groups(&group_uses, &mut all);
        }
        all.retain(|applied| applied.target != NONE);
        all.sort_unstable_by_key(|applied| (applied.target, applied.member, applied.kind, applied.source));
        let mut start = 0;
        for run in all.chunk_by(|a, b| a.target == b.target) {
            let end = start + run.len() as u32;
            let details = self.details_mut(run[0].target as usize);
            details.decorations = start..end;
            details.kinds = run.iter().fold(0, |all, applied| all | bit(applied.kind).unwrap_or(0));
            start = end;
        }
        self.decorations = all;
    }

    fn expand_groups(&self, uses: &[u32], all: &mut Vec<Applied<'a>>) {
        let mut grouped = all.clone();
        grouped.retain(|applied| self.at(applied.target).op == Op::DecorationGroup);
        grouped.sort_by_key(|applied| (applied.target, applied.kind));
        // Two of a kind are enough to show a repetition, and bound the size of the expansion.
        let kinds = grouped.chunk_by(|a, b| (a.target, a.kind) == (b.target, b.kind));
        let kinds = kinds.filter(|run| run[0].kind.entry().is_some());
        let grouped: Vec<Applied<'a>> = kinds.flat_map(|run| run.iter().take(2).copied()).collect();
        for &source in uses {
            let inst = self.at(source);
            let group = inst.arg(0).index;
            let own = &grouped[grouped.partition_point(|applied| applied.target < group)..];
            for target in inst.words_from(1).chunks(if inst.op == Op::GroupDecorate { 1 } else { 2 }) {
                let (target, member) = (self.node(target[0]).index, target.get(1).copied().unwrap_or(NONE));
                let own = own.iter().take_while(|applied| applied.target == group);
                all.extend(own.map(|applied| Applied { target, member, source, ..*applied }));
            }
        }
    }

    /// Every decoration, sorted by target, member and kind.
    pub fn decorations(&self) -> &[Applied<'a>] {
        &self.decorations
    }
}

impl<'m> Node<'m> {
    /// Its decorations and those of its members.
    #[inline]
    pub fn decorations(self) -> &'m [Applied<'m>] {
        let own = &self.details().decorations;
        &self.module.decorations[own.start as usize..own.end as usize]
    }

    /// A decoration of one member, or with [`NONE`] of the whole.
    #[inline]
    pub fn member_decoration(self, member: u32, kind: Decoration) -> Option<&'m Applied<'m>> {
        if self.details == 0 {
            return None;
        }
        let all = self.decorations();
        all.binary_search_by_key(&(member, kind), |applied| (applied.member, applied.kind))
            .ok()
            .map(|at| &all[at])
    }

    /// The first operand of a decoration on the whole.
    #[inline]
    pub fn decoration(self, kind: Decoration) -> Option<u32> {
        self.member_decoration(NONE, kind).map(Applied::value)
    }

    #[inline]
    pub fn has(self, kind: Decoration) -> bool {
        self.member_decoration(NONE, kind).is_some()
    }

    /// Whether it or any of its members has the decoration.
    pub fn has_anywhere(self, kind: Decoration) -> bool {
        match bit(kind) {
            Some(bit) => self.details().kinds & bit != 0,
            None => self.decorations().iter().any(|applied| applied.kind == kind),
        }
    }
}

fn bit(kind: Decoration) -> Option<u64> {
    1u64.checked_shl(kind.0)
}
