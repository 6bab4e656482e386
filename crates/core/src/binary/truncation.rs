//! Recognises a module that was cut short between two instructions.
//!
//! The header does not give a module's length, so the evidence is what the first part promises: the end of a function,
//! the ids that it names ahead of their definitions, and the id bound. A module with one misspelt id also has an
//! undefined one, but then the bound leaves no room for the others that a lost part would have defined.

use std::collections::BTreeSet;

use super::{Binary, Inst};
use crate::grammar::{Capability, Class, Op};
use crate::{Diagnostic, Location};

impl Binary<'_> {
    /// The error for a module that has lost its end. Finding it takes a pass over all operands.
    pub fn truncation(&self) -> Option<Diagnostic> {
        let (place, location) =
            self.open_definition().or_else(|| Some((self.lost_part()?, Location::Module)))?;
        Some(Diagnostic::new("truncated", format!("the module is truncated: it ends {place}")).at(location))
    }

    fn open_definition(&self) -> Option<(String, Location)> {
        let is_bracket = |op| matches!(op, Op::Function | Op::FunctionEnd | Op::GraphARM | Op::GraphEndARM);
        let opener = self.insts().rfind(|inst| is_bracket(inst.op()))?;
        let kind = if opener.op() == Op::Function { "function" } else { "graph" };
        Some((format!("inside the {kind} %{}", opener.result()?), opener.location()))
    }

    fn lost_part(&self) -> Option<String> {
        let bound = self.header().bound;
        let (mut missing, mut functions, mut defined) = (BTreeSet::new(), BTreeSet::new(), 0);
        for inst in self.insts() {
            let mut is_damaged = false;
            defined += usize::from(inst.result().is_some());
            self.id_positions(inst, |at| {
                let id = inst.words[at];
                if self.definition_index(id).is_none() {
                    is_damaged |= id >= bound || !may_name_later_part(inst, at);
                    functions.extend(names_function(inst, at).then_some(id));
                    missing.insert(id);
                }
            })
            .ok()?;
            if is_damaged {
                return None;
            }
        }
        let undefined = (bound as usize).saturating_sub(1 + defined);
        let is_opening = |inst: Inst<'_>| {
            matches!(inst.op(), Op::Capability | Op::Extension | Op::ExtInstImport | Op::MemoryModel)
        };
        // A library may hold nothing.
        let is_library = self
            .insts()
            .any(|inst| inst.op() == Op::Capability && inst.operands() == [Capability::Linkage.0])
            && self.insts().any(|inst| inst.op() == Op::MemoryModel);
        match functions.first() {
            // A function takes its labels with it.
            Some(first) if undefined > functions.len() => Some(format!("before the function %{first}")),
            _ if undefined <= missing.len() => None,
            _ if missing.len() > 1 => Some(format!("before {} ids that it names are defined", missing.len())),
            _ => (self.insts().all(is_opening) && !is_library)
                .then(|| "before its entry points and types".into()),
        }
    }
}

/// Whether the word at `at` names a function that must be there.
fn names_function(inst: Inst<'_>, at: usize) -> bool {
    matches!((inst.op(), at), (Op::EntryPoint | Op::GraphEntryPointARM, 2) | (Op::FunctionCall, 3))
}

fn may_name_later_part(inst: Inst<'_>, at: usize) -> bool {
    match inst.op() {
        Op::FunctionCall => names_function(inst, at),
        op => {
            matches!(
                op.class(),
                Some(Class::Debug | Class::Annotation | Class::ModeSetting | Class::Extension)
            ) || matches!(op, Op::TypeForwardPointer | Op::TypeStruct | Op::GraphEntryPointARM)
        }
    }
}
