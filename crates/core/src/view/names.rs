//! The debug names of ids and struct members.

use rustc_hash::FxHashMap;

use super::NO_MEMBER;
use crate::binary::{Binary, decode_string};
use crate::grammar::Op;

/// An index of `OpName` and `OpMemberName`. The last name of a target counts, and an empty name counts as none.
pub struct Names<'a>(FxHashMap<(u32, u32), &'a [u32]>);

impl<'a> Names<'a> {
    /// Indexes the names of a module.
    pub fn new(binary: &Binary<'a>) -> Self {
        let names = binary.preamble().filter_map(|inst| match (inst.op(), inst.operands()) {
            (Op::Name, [id, name @ ..]) => Some(((*id, NO_MEMBER), name)),
            (Op::MemberName, [id, member, name @ ..]) => Some(((*id, *member), name)),
            _ => None,
        });
        Names(names.collect())
    }

    /// The name of `id`.
    pub fn get(&self, id: u32) -> Option<String> {
        self.member(id, NO_MEMBER)
    }

    /// The name of one member of the struct `id`.
    pub fn member(&self, id: u32, member: u32) -> Option<String> {
        self.0.get(&(id, member)).map(|words| decode_string(words)).filter(|name| !name.is_empty())
    }
}
