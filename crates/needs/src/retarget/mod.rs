//! Moves a module to another version of SPIR-V.
//!
//! Version 1.4 changed how interfaces and storage buffers are declared, which `interfaces` and `buffers` rewrite. All
//! else is a matter of what the contents need. An edit keeps each instruction's original offset, so that a violation
//! points into the input. What an environment forbids besides, such as a block's layout, is for the validator to say
//! of the result.

mod buffers;
mod interfaces;

use std::collections::BTreeMap;

use spirel_core::binary::{Binary, Header, MAX_INSTRUCTION_WORDS, first_word};
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_core::view::View;
use spirel_core::{Diagnostic, Location, Version};

use crate::{Needs, Target, Violations, infer};

/// For the position of an instruction, the instructions that replace it.
type Edits = BTreeMap<u32, Vec<Vec<u32>>>;

/// The module in the target's version, or else the newest that it takes, with just the declarations that it
/// needs there.
pub fn retarget(binary: &Binary<'_>, target: &Target) -> Result<Vec<u32>, Violations> {
    let (view, version) = (View::new(binary), target.newest());
    let (was_new, is_new) = (binary.header().version >= Version::V1_4, version >= Version::V1_4);
    let (mut header, mut edits, mut errors) = (binary.header(), Edits::new(), Vec::new());
    if let Some(site) = Needs::of(binary)?.opaque.filter(|_| header.version != version) {
        let message = format!("{} has a meaning that is not known, so neither are its versions", site.op);
        errors.push(Diagnostic::new("unknown-opcode", message).at(site.location()));
    }
    match (was_new, is_new) {
        (false, true) => {
            errors.extend(buffers::replace_buffer_blocks(&view, &mut header.bound, &mut edits));
            interfaces::list_all_variables(&view, &mut edits);
        }
        (true, false) => interfaces::list_inputs_and_outputs(&view, &mut edits),
        _ => {}
    }
    drop_hints(&view, version, &mut edits);

    let (words, origins) = apply(binary, header, &edits)?;
    let mended = Binary::parse_with_max_id_bound(&words, u32::MAX)?;
    match infer(&mended, &Target { version: Some(version), ..*target }) {
        Ok(words) if errors.is_empty() => return Ok(words),
        Ok(_) => {}
        Err(Violations(more)) => errors.extend(more.into_iter().map(|error| match *error.location() {
            Location::Word(word) => error.at(Location::Word(origins[&word])),
            _ => error,
        })),
    }
    Err(Violations(errors))
}

/// Removes what `version` lacks and what has no bearing on the module's meaning.
fn drop_hints(view: &View<'_, '_>, version: Version, edits: &mut Edits) {
    let is_local = |id| {
        let variable = view.binary.definition(id).and_then(|inst| view.variable(inst));
        variable
            .is_some_and(|pointer| matches!(pointer.class, StorageClass::Function | StorageClass::Private))
    };
    for inst in view.binary.insts() {
        let first = match (inst.op(), inst.operands()) {
            (Op::ModuleProcessed, _) => Version::V1_1,
            (Op::Decorate, &[id, decoration])
                if Decoration(decoration) == Decoration::NonWritable && is_local(id) =>
            {
                Version::V1_4
            }
            _ => continue,
        };
        if version < first {
            edits.insert(inst.index, Vec::new());
        }
    }
}

/// The edited words, and for the offset of each of their instructions that of its origin.
fn apply(
    binary: &Binary<'_>,
    header: Header,
    edits: &Edits,
) -> Result<(Vec<u32>, BTreeMap<usize, usize>), Diagnostic> {
    let (mut words, mut origins) = (header.words().to_vec(), Vec::new());
    for inst in binary.insts() {
        let Some(replacements) = edits.get(&inst.index) else {
            origins.push((words.len(), inst.offset as usize));
            words.extend(inst.words);
            continue;
        };
        for new in replacements {
            if new.len() > MAX_INSTRUCTION_WORDS {
                let message = format!("{} would have more than {MAX_INSTRUCTION_WORDS} words", inst.op());
                return Err(Diagnostic::new("too-large", message).at(inst.location()));
            }
            origins.push((words.len(), inst.offset as usize));
            words.push(first_word(Op(new[0] as u16), new.len()));
            words.extend(&new[1..]);
        }
    }
    Ok((words, origins.into_iter().collect()))
}
