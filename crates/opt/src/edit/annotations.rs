//! Reads and changes names and decorations. Annotations are shared between targets, so none is changed in place.

use spirel_core::binary::encode_string;
use spirel_core::grammar::{BuiltIn, Decoration, Op};
use spirel_ir::{Arena, Id, Operand, Operands};

pub(crate) fn built_in(arena: &Arena, variable: Id) -> Option<BuiltIn> {
    arena.decoration_value(variable, Decoration::BuiltIn).map(BuiltIn)
}

/// Keeps the annotations of `target` for which `keep` holds, and returns whether any was removed.
pub(crate) fn retain_annotations(
    arena: &mut Arena,
    target: Id,
    mut keep: impl FnMut(&Arena, Id) -> bool,
) -> bool {
    let kept: Vec<Id> = arena.annotations(target).filter(|&annotation| keep(arena, annotation)).collect();
    if kept.len() == arena.annotations(target).count() {
        return false;
    }
    arena.share_annotations(Id::NONE, target);
    for &annotation in kept.iter().rev() {
        let copy = arena.duplicate(annotation);
        arena.attach(target, copy);
    }
    true
}

/// Adds a decoration that takes no operand, and returns whether it is new.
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
    retain_annotations(arena, target, |arena, annotation| arena.op(annotation) != Op::Name);
    let words: Operands = encode_string(name.as_bytes()).map(Operand::Literal).collect();
    let annotation = arena.create(Op::Name, Id::NONE, &words);
    arena.attach(target, annotation);
}
