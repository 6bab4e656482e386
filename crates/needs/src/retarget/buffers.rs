//! Turns each `BufferBlock` in the `Uniform` storage class into a `Block` in `StorageBuffer`.
//!
//! A pointer to a whole buffer has a type of its own, which is changed in place. A pointer into one may share
//! its type with pointers into uniform buffers, so it gets a copy of that type.

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::Diagnostic;
use spirel_core::binary::Inst;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_core::view::View;

use super::Edits;

/// The words of `OpTypePointer` and `OpVariable` that hold their storage class.
const TYPE_CLASS: usize = 2;
const VARIABLE_CLASS: usize = 3;
const RESULT_TYPE: usize = 1;

/// Gives an error for each pointer that it cannot follow.
pub(super) fn replace_buffer_blocks(
    view: &View<'_, '_>,
    bound: &mut u32,
    edits: &mut Edits,
) -> Vec<Diagnostic> {
    let is_buffer_type = |ty: u32| {
        let pointer = view.pointer(ty).filter(|pointer| pointer.class == StorageClass::Uniform);
        let pointee = pointer.and_then(|pointer| pointer.pointee);
        pointee.is_some_and(|ty| view.is_decorated(view.without_arrays(ty), Decoration::BufferBlock))
    };
    let is_buffer = |id: u32| view.type_of(id).is_some_and(is_buffer_type);
    let (mut inner, mut copies, mut errors) = (BTreeSet::new(), BTreeMap::new(), Vec::new());
    for inst in view.binary.insts() {
        let (position, word) = match (inst.op(), inst.operands()) {
            (Op::Decorate, &[_, decoration]) if Decoration(decoration) == Decoration::BufferBlock => {
                (2, Decoration::Block.0)
            }
            (Op::TypePointer, _) if is_buffer_type(inst.words[1]) => {
                (TYPE_CLASS, StorageClass::StorageBuffer.0)
            }
            (Op::Variable, [_, ..]) if is_buffer_type(inst.words[RESULT_TYPE]) => {
                (VARIABLE_CLASS, StorageClass::StorageBuffer.0)
            }
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, &[base, ..])
                if (is_buffer(base) || inner.contains(&base)) && !is_buffer_type(inst.words[RESULT_TYPE]) =>
            {
                inner.insert(inst.words[2]);
                let copy = copies.entry(inst.words[RESULT_TYPE]).or_insert_with(|| {
                    *bound = bound.saturating_add(1);
                    *bound - 1
                });
                (RESULT_TYPE, *copy)
            }
            (Op::FunctionCall | Op::Select | Op::PtrAccessChain, ids)
                if ids.iter().any(|id| inner.contains(id)) =>
            {
                let message =
                    format!("{} takes a pointer into a BufferBlock, whose type cannot be changed", inst.op());
                errors.push(Diagnostic::new("wrong-version", message).at(inst.location()));
                continue;
            }
            _ => continue,
        };
        edits.insert(inst.index, vec![with_word(inst, position, word)]);
    }
    for (ty, copy) in copies {
        let Some(inst) = view.binary.definition(ty).filter(|_| view.pointer(ty).is_some()) else { continue };
        let mut words = with_word(inst, TYPE_CLASS, StorageClass::StorageBuffer.0);
        words[1] = copy;
        edits.insert(inst.index, vec![inst.words.to_vec(), words]);
    }
    errors
}

fn with_word(inst: Inst<'_>, position: usize, word: u32) -> Vec<u32> {
    let mut words = inst.words.to_vec();
    words[position] = word;
    words
}
