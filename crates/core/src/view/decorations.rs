//! The decorations of each id and struct member, with decoration groups resolved.
//!
//! `OpDecorateString` is not indexed: no tool reads its decorations, and spirv-val lets them be repeated. Nor is a
//! decoration whose target is never defined.

use super::{View, equal_range};
use crate::binary::{Binary, Inst};
use crate::grammar::{BuiltIn, Decoration, FunctionParameterAttribute, Op};

/// The member index that stands for the target as a whole.
pub const NO_MEMBER: u32 = u32::MAX;

/// One decoration on one id or struct member.
#[derive(Clone, Copy, Debug)]
pub struct Applied<'a> {
    /// The decoration.
    pub kind: Decoration,
    /// The decoration's operands.
    pub args: &'a [u32],
    /// The position of the instruction that defines the target.
    pub target: u32,
    /// The decorated member, or [`NO_MEMBER`].
    pub member: u32,
    /// The position of the instruction that applies the decoration. For a group, that is the `OpGroupDecorate`.
    pub source: u32,
}

impl<'a> Applied<'a> {
    pub(super) fn read(binary: &Binary<'_>, inst: Inst<'a>) -> Option<Self> {
        let (target, member, kind, args) = match (inst.op(), inst.operands()) {
            (Op::Decorate | Op::DecorateId, [target, kind, args @ ..]) => (target, NO_MEMBER, kind, args),
            (Op::MemberDecorate | Op::MemberDecorateIdEXT, [target, member, kind, args @ ..]) => {
                (target, *member, kind, args)
            }
            _ => return None,
        };
        let target = binary.definition_index(*target)?;
        Some(Applied { kind: Decoration(*kind), args, target, member, source: inst.index })
    }

    /// The decoration's first operand, or 0.
    #[inline]
    pub fn value(&self) -> u32 {
        self.args.first().copied().unwrap_or(0)
    }

    /// Whether the decoration is on a member, and not on the target as a whole.
    #[inline]
    pub fn is_on_member(&self) -> bool {
        self.member != NO_MEMBER
    }

    /// The built-in, if this is a `BuiltIn` decoration.
    pub fn built_in(&self) -> Option<BuiltIn> {
        (self.kind == Decoration::BuiltIn).then_some(BuiltIn(self.value()))
    }
}

/// Adds to the direct decorations those that `group_uses` apply, and sorts them all.
pub(super) fn resolve<'a>(
    binary: &Binary<'_>,
    mut all: Vec<Applied<'a>>,
    group_uses: &[Inst<'_>],
) -> Vec<Applied<'a>> {
    let grouped = if group_uses.is_empty() { Vec::new() } else { group_contents(binary, &all) };
    for inst in group_uses {
        let Some((&group, targets)) = inst.operands().split_first() else { continue };
        let contents = equal_range(&grouped, binary.definition_index(group), |applied| Some(applied.target));
        for words in targets.chunks(if inst.op() == Op::GroupDecorate { 1 } else { 2 }) {
            let Some(target) = binary.definition_index(words[0]) else { continue };
            let (member, source) = (words.get(1).copied().unwrap_or(NO_MEMBER), inst.index);
            all.extend(contents.iter().map(|applied| Applied { target, member, source, ..*applied }));
        }
    }
    all.sort_unstable_by_key(|applied| (applied.target, applied.member, applied.kind, applied.source));
    all
}

/// The decorations on groups, sorted by group.
///
/// A group keeps at most two of each known decoration. That is enough to show a repetition, and it keeps the
/// expansion linear. A parameter may have many different `FuncParamAttr`s, so each attribute counts separately.
fn group_contents<'a>(binary: &Binary<'_>, direct: &[Applied<'a>]) -> Vec<Applied<'a>> {
    let key = |applied: &Applied<'_>| {
        let is_attribute = applied.kind == Decoration::FuncParamAttr
            && FunctionParameterAttribute(applied.value()).entry().is_some();
        (applied.target, applied.kind, is_attribute.then(|| applied.value()))
    };
    let is_kept = |applied: &&Applied<'_>| {
        binary.inst(applied.target).op() == Op::DecorationGroup && applied.kind.entry().is_some()
    };
    let mut grouped: Vec<_> = direct.iter().filter(is_kept).copied().collect();
    grouped.sort_by_key(key);
    grouped.chunk_by(|a, b| key(a) == key(b)).flat_map(|run| run.iter().take(2).copied()).collect()
}

impl<'a> View<'a, '_> {
    /// Every decoration of the module, sorted by target, member and kind.
    #[inline]
    pub fn all_decorations(&self) -> &[Applied<'a>] {
        &self.decorations
    }

    /// The decorations of `id` and of its members, sorted by member and kind.
    pub fn decorations(&self, id: u32) -> &[Applied<'a>] {
        let Some(target) = self.binary.definition_index(id) else { return &[] };
        equal_range(&self.decorations, target, |applied| applied.target)
    }

    fn of_kind(&self, id: u32, member: u32, kind: Decoration) -> &[Applied<'a>] {
        equal_range(self.decorations(id), (member, kind), |applied| (applied.member, applied.kind))
    }

    /// The first operand of a decoration on `id` as a whole. A decoration without operands gives 0.
    pub fn decoration(&self, id: u32, kind: Decoration) -> Option<u32> {
        self.member_decoration(id, NO_MEMBER, kind)
    }

    /// The first operand of a decoration on one member of the struct `id`.
    pub fn member_decoration(&self, id: u32, member: u32, kind: Decoration) -> Option<u32> {
        self.of_kind(id, member, kind).first().map(Applied::value)
    }

    /// Whether `id` as a whole has the decoration.
    pub fn is_decorated(&self, id: u32, kind: Decoration) -> bool {
        self.decoration(id, kind).is_some()
    }

    /// Whether `id` as a whole has the decoration with `value` as its first operand.
    pub fn is_decorated_with(&self, id: u32, kind: Decoration, value: u32) -> bool {
        self.of_kind(id, NO_MEMBER, kind).iter().any(|applied| applied.value() == value)
    }

    /// The built-ins with which `id` or its members are decorated.
    pub fn built_ins(&self, id: u32) -> impl Iterator<Item = BuiltIn> {
        self.decorations(id).iter().filter_map(Applied::built_in)
    }
}
