//! Names and decorations.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::binary::{Inst, decode_string};
use spirel_core::grammar::{Decoration, Op};

/// An id, and one of its members or [`WHOLE`].
type Target = (u32, u32);
const WHOLE: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Annotations<'a> {
    names: FxHashMap<Target, &'a [u32]>,
    /// Each with its first operand, or 0.
    decorations: FxHashMap<Target, SmallVec<[(Decoration, u32); 2]>>,
}

impl<'a> Annotations<'a> {
    pub(super) fn record(&mut self, inst: Inst<'a>) {
        match (inst.op(), inst.operands()) {
            (Op::Name, [id, name @ ..]) => _ = self.names.insert((*id, WHOLE), name),
            (Op::MemberName, [id, member, name @ ..]) => _ = self.names.insert((*id, *member), name),
            (Op::Decorate, [id, decoration, rest @ ..]) => self.decorate((*id, WHOLE), *decoration, rest),
            (Op::MemberDecorate, [id, member, decoration, rest @ ..]) => {
                self.decorate((*id, *member), *decoration, rest);
            }
            (Op::GroupDecorate, [group, ids @ ..]) => {
                ids.iter().for_each(|&id| self.copy(*group, (id, WHOLE)))
            }
            (Op::GroupMemberDecorate, [group, pairs @ ..]) => {
                pairs.chunks_exact(2).for_each(|pair| self.copy(*group, (pair[0], pair[1])));
            }
            _ => {}
        }
    }

    fn decorate(&mut self, target: Target, decoration: u32, operands: &[u32]) {
        let operand = operands.first().copied().unwrap_or(0);
        self.decorations.entry(target).or_default().push((Decoration(decoration), operand));
    }

    fn copy(&mut self, group: u32, target: Target) {
        if target != (group, WHOLE) {
            let decorations = self.decorations.get(&(group, WHOLE)).cloned().unwrap_or_default();
            self.decorations.entry(target).or_default().extend(decorations);
        }
    }

    pub fn name(&self, id: u32) -> Option<String> {
        self.member_name(id, WHOLE)
    }

    pub fn member_name(&self, id: u32, member: u32) -> Option<String> {
        self.names.get(&(id, member)).map(|words| decode_string(words)).filter(|name| !name.is_empty())
    }

    /// The first operand of a decoration of `id`.
    pub fn get(&self, id: u32, decoration: Decoration) -> Option<u32> {
        self.of_member(id, WHOLE, decoration)
    }

    pub fn has(&self, id: u32, decoration: Decoration) -> bool {
        self.get(id, decoration).is_some()
    }

    pub fn has_with(&self, id: u32, decoration: Decoration, operand: u32) -> bool {
        self.decorations.get(&(id, WHOLE)).is_some_and(|all| all.contains(&(decoration, operand)))
    }

    pub fn of_member(&self, id: u32, member: u32, decoration: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member))?.iter().find(|pair| pair.0 == decoration).map(|pair| pair.1)
    }
}
