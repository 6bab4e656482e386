//! Reading and changing names and decorations. Notes are shared between targets, so none is changed in place.

use spirel_core::binary::encode_string;
use spirel_core::grammar::{BuiltIn, Decoration, Op};
use spirel_ir::{Arena, Id, Operand, Operands};

/// The number that `decoration` gives to `target` itself.
pub(crate) fn decoration_value(arena: &Arena, target: Id, decoration: Decoration) -> Option<u32> {
    let mut notes = arena.decorations(target).filter(|&(_, note)| arena.op(note) == Op::Decorate);
    arena.literal(notes.find(|found| found.0 == decoration)?.1, 1)
}

/// The number that `decoration` gives to a member, or 0 if it has it without a number.
pub(crate) fn member_value(arena: &Arena, ty: Id, member: u32, decoration: Decoration) -> Option<u32> {
    let is_wanted =
        |&(found, note): &(Decoration, Id)| found == decoration && member_of(arena, note) == Some(member);
    let (_, note) = arena.decorations(ty).find(is_wanted)?;
    Some(arena.literal(note, 2).unwrap_or(0))
}

/// The member that a note is about, if it is about one. That is its first operand.
pub(crate) fn member_of(arena: &Arena, note: Id) -> Option<u32> {
    match arena.op(note) {
        Op::MemberName | Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT => {
            arena.literal(note, 0)
        }
        _ => None,
    }
}

pub(crate) fn built_in(arena: &Arena, variable: Id) -> Option<BuiltIn> {
    decoration_value(arena, variable, Decoration::BuiltIn).map(BuiltIn)
}

/// A resource's descriptor set and binding.
pub(crate) fn binding_of(arena: &Arena, variable: Id) -> Option<(u32, u32)> {
    decoration_value(arena, variable, Decoration::DescriptorSet).zip(decoration_value(
        arena,
        variable,
        Decoration::Binding,
    ))
}

/// Keeps the notes of `target` for which `keep` holds, and says whether any went.
pub(crate) fn retain_notes(arena: &mut Arena, target: Id, mut keep: impl FnMut(&Arena, Id) -> bool) -> bool {
    let kept: Vec<Id> = arena.notes(target).filter(|&note| keep(arena, note)).collect();
    if kept.len() == arena.notes(target).count() {
        return false;
    }
    arena.share_notes(Id::NONE, target);
    for &note in kept.iter().rev() {
        let copy = arena.duplicate(note);
        arena.attach(target, copy);
    }
    true
}

/// Adds a decoration that takes no operand, and says whether it is new.
pub(crate) fn decorate(arena: &mut Arena, target: Id, decoration: Decoration) -> bool {
    let is_new = !arena.has_decoration(target, decoration);
    if is_new {
        arena.decorate(target, decoration, &[]);
    }
    is_new
}

/// Adds or replaces a decoration that takes one number.
pub(crate) fn set_decoration(arena: &mut Arena, target: Id, decoration: Decoration, value: u32) {
    arena.remove_decoration(target, decoration);
    arena.decorate(target, decoration, &[value.into()]);
}

pub(crate) fn set_name(arena: &mut Arena, target: Id, name: &str) {
    retain_notes(arena, target, |arena, note| arena.op(note) != Op::Name);
    let words: Operands = encode_string(name.as_bytes()).map(Operand::Literal).collect();
    let note = arena.create(Op::Name, Id::NONE, &words);
    arena.attach(target, note);
}
