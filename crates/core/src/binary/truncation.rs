//! Recognises a module that was cut short between two instructions.
//!
//! The header does not give a module's length, so the evidence is what the first part promises: the end of a
//! function, the ids that it names ahead of their definitions, and the id bound. A single corrupt id is undefined
//! too, but then the bound leaves no room for the other ids that a lost part would have defined.

use std::collections::{BTreeMap, BTreeSet};

use super::{Binary, Inst};
use crate::Diagnostic;
use crate::grammar::{Capability, Class, Op};

impl Binary<'_> {
    /// The error for a module that has lost its end. Finding it takes a pass over all operands.
    pub fn truncation(&self) -> Option<Diagnostic> {
        self.open_definition().or_else(|| self.lost_part())
    }

    fn open_definition(&self) -> Option<Diagnostic> {
        let is_bracket = |op| matches!(op, Op::Function | Op::FunctionEnd | Op::GraphARM | Op::GraphEndARM);
        let opener = self.insts().rfind(|inst| is_bracket(inst.op()))?;
        let kind = if opener.op() == Op::Function { "function" } else { "graph" };
        Some(ends(&format!("inside the {kind} %{}", opener.result()?)).at(opener.location()))
    }

    fn lost_part(&self) -> Option<Diagnostic> {
        let bound = self.header().bound;
        let (mut missing, mut functions, mut defined) = (BTreeSet::new(), BTreeMap::new(), 0);
        for inst in self.insts() {
            let mut is_damaged = false;
            defined += usize::from(inst.result().is_some());
            self.id_positions(inst, |at| {
                let id = inst.words[at];
                if self.definition_index(id).is_none() {
                    is_damaged |= id >= bound || !may_name_later_part(inst, at);
                    functions.extend(names_function(inst, at).then(|| (id, inst.location())));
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
        // A function takes its labels with it.
        match functions.first_key_value().filter(|_| undefined > functions.len()) {
            // Where an optimiser has left gaps among the ids, one damaged call looks the same.
            Some((id, user)) if missing.len() == 1 && self.insts().any(|inst| inst.op() == Op::Function) => {
                let message =
                    format!("the function %{id} is not defined: the module is truncated, or the id is wrong");
                Some(Diagnostic::new("truncated", message).at(user.clone()))
            }
            Some((first, _)) => Some(ends(&format!("before the function %{first}"))),
            _ if undefined <= missing.len() => None,
            _ if missing.len() > 1 => {
                Some(ends(&format!("before {} ids that it names are defined", missing.len())))
            }
            _ => (self.insts().all(is_opening) && !is_library)
                .then(|| ends("before its entry points and types")),
        }
    }
}

fn ends(place: &str) -> Diagnostic {
    Diagnostic::new("truncated", format!("the module is truncated: it ends {place}"))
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
