//! From version 1.4 an entry point lists every global variable that it uses, once. Before, it lists only
//! inputs and outputs.

use std::collections::BTreeSet;

use spirel_core::grammar::StorageClass;
use spirel_core::view::{EntryPoint, View};

use super::Edits;

pub(super) fn list_inputs_and_outputs(view: &View<'_, '_>, edits: &mut Edits) {
    let stays = |&id: &u32| matches!(class_of(view, id), Some(StorageClass::Input | StorageClass::Output));
    for entry in &view.entry_points {
        set_interface(entry, entry.interface.iter().copied().filter(stays), edits);
    }
}

pub(super) fn list_all_variables(view: &View<'_, '_>, edits: &mut Edits) {
    let usage = view.usage(|_| true);
    for entry in &view.entry_points {
        let mut listed = BTreeSet::new();
        let all = entry.interface.iter().copied().chain(usage.of(entry.function));
        set_interface(entry, all.filter(|&id| listed.insert(id)), edits);
    }
}

fn class_of(view: &View<'_, '_>, id: u32) -> Option<StorageClass> {
    Some(view.variable(view.binary.definition(id)?)?.class)
}

fn set_interface(entry: &EntryPoint<'_>, interface: impl Iterator<Item = u32>, edits: &mut Edits) {
    let head = &entry.inst.words[..entry.inst.words.len() - entry.interface.len()];
    edits.insert(entry.inst.index, vec![head.iter().copied().chain(interface).collect()]);
}
