//! The constructors and destructors of globals, which become entry points that the driver runs unasked.

use spirel_core::Result;
use spirel_core::grammar::{ExecutionMode, Op};
use spirel_ir::Id;
use spirel_link::{DEFAULT_PRIORITY, group_name};

use super::Importer;
use crate::model::{Function, Linkage, Module, Value, ValueKind, invalid};

/// The lists of the functions that run before any kernel and after the last, and the mode of each.
const LISTS: [(&str, ExecutionMode); 2] =
    [("llvm.global_ctors", ExecutionMode::Initializer), ("llvm.global_dtors", ExecutionMode::Finalizer)];

/// How clang names constructors. Drivers take an entry point with another function's name for a mere wrapper of that, and
/// skip it, so only the entry point gets such a name.
pub const STRUCTOR_PREFIX: &str = "_GLOBAL__";

/// Each entry has a priority, a function and a key: the variable that a native linker discards the entry with.
fn entries_of<'a>(module: &'a Module, list: &str) -> &'a [Value] {
    let list = module.variables.iter().find(|variable| variable.name == list).and_then(|it| it.initializer);
    list.map_or(&[], |list| &module[list].operands)
}

/// Makes each function its own key. Clang leaves a key in global memory uncast, so the list would not be well typed.
/// Nothing reads a key here, as a guard variable keeps a constructor that several files have from running twice.
pub fn forget_keys(module: &mut Module) {
    for entry in LISTS.map(|(list, _)| entries_of(module, list)).concat() {
        if module[entry].kind == ValueKind::Aggregate
            && let [_, function, key] = &mut module[entry].operands[..]
        {
            *key = *function;
        }
    }
}

/// The functions of one of [`LISTS`], each after its priority, in the order in which they run.
fn listed<'a>(module: &'a Module, (list, mode): (&str, ExecutionMode)) -> Vec<(u64, &'a Function)> {
    let entry = |&entry: &Value| match module[entry].operands[..] {
        [priority, function, ..] => Some((module[priority].bits()?, module.function(function)?)),
        _ => None,
    };
    let mut entries: Vec<_> = entries_of(module, list).iter().filter_map(entry).collect();
    entries.sort_by_key(|entry| entry.0);
    if mode == ExecutionMode::Finalizer {
        entries.reverse();
    }
    entries
}

pub fn all(module: &Module) -> impl Iterator<Item = &Function> {
    LISTS.into_iter().flat_map(|row| listed(module, row)).map(|(_, function)| function)
}

impl Importer<'_, '_> {
    pub(super) fn structor_entry_points(&mut self) -> Result<()> {
        LISTS.into_iter().try_for_each(|row| self.structor_entry_point(&listed(self.source, row), row.1))
    }

    /// SPIR-V does not order such entry points, so one calls all the functions. It has the name of the last.
    fn structor_entry_point(&mut self, functions: &[(u64, &Function)], mode: ExecutionMode) -> Result<()> {
        let Some(&(_, last)) = functions.last() else { return Ok(()) };
        if let Some((_, odd)) = functions.iter().find(|(_, function)| !function.params.is_empty()) {
            return Err(self.source.locate(odd.value, invalid("a constructor or destructor has parameters")));
        }
        let id = self.call_each(functions);
        let modes = self.modes(last).into_iter().chain([(mode, Vec::new())]).collect();
        let prefix = if last.name.starts_with(STRUCTOR_PREFIX) { "" } else { STRUCTOR_PREFIX };
        self.declare_entry_point(id, &format!("{prefix}{}", last.name), modes);

        // Priorities hold across files, so the linker needs the functions of each priority apart.
        if functions.iter().any(|&(priority, _)| priority != DEFAULT_PRIORITY) {
            for group in functions.chunk_by(|a, b| a.0 == b.0) {
                let id = self.call_each(group);
                self.link(id, &group_name(mode, group[0].0, &last.name), Linkage::External, true);
            }
        }
        Ok(())
    }

    fn call_each(&mut self, functions: &[(u64, &Function)]) -> Id {
        let callees: Vec<Id> = functions.iter().map(|(_, it)| self.values[it.value.index()]).collect();
        let void = self.b.void();
        self.root(void, Vec::new(), |b| {
            callees.into_iter().fold(Id::NONE, |_, callee| b.apply(Op::FunctionCall, b.ty(callee), &[callee]))
        })
    }
}
