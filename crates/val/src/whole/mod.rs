//! Rules that span the module. They run after each instruction has been checked, and skip faulty ones.

pub mod block_layout;
mod built_in_table;
pub mod built_ins;
mod decorations;
mod feedback;
mod interface;
mod locations;
mod modes;
mod strict;

use spirel_core::calls::{CallGraph, Caller};

use crate::module::{Entry, Mark};
use crate::prelude::*;
use crate::structure::Usage;

const CODE: &str = "bad-entry-point";

/// An entry point, with the global variables that its code names and that are [tracked](interface::is_tracked).
pub struct Shader<'m> {
    module: &'m Module<'m>,
    entry: &'m Entry<'m>,
    inst: Node<'m>,
    used: Vec<Node<'m>>,
}

impl<'m> Shader<'m> {
    fn is(&self, stages: Stages) -> bool {
        self.entry.stage.intersects(stages)
    }

    fn mode(&self, mode: ExecutionMode) -> Option<Node<'m>> {
        self.entry.mode(self.module, mode)
    }

    fn uses(&self, variable: Node<'_>) -> bool {
        self.used.binary_search_by_key(&variable.index, |it| it.index).is_ok()
    }

    /// The sound variables that it lists.
    fn interface(&self) -> impl Iterator<Item = Node<'m>> + Clone + use<'m> {
        self.entry.interface(self.module).filter(|it| it.is_variable() && !it.is(Mark::Faulty))
    }
}

pub fn check(module: &Module<'_>, usage: &Usage, report: &mut Report) {
    if module.globals().all(|inst| !matches!(inst.op, op!(EntryPoint | ConditionalEntryPointINTEL)))
        && !module.has(Capability::Linkage)
        && !module.has(Capability::GraphARM)
    {
        report.add(fault!("a module without the capability Linkage needs an entry point"));
    }
    decorations::check(module, report);
    built_ins::declarations(module, report);
    block_layout::check(module, module.options.strict, report);
    modes::check_module(module, report);
    interface::check_stages(module, usage, report);
    let calls = call_graph(module, usage);
    for entry in &module.entries {
        let (inst, function) = (module.at(entry.point.inst.index), entry.function(module));
        if function.op != Op::Function {
            report.record(inst, Err(fault!("{function} is not a function")));
            continue;
        }
        if let Some(recursive) = calls.recursion(function.function).filter(|_| module.is_vulkan) {
            let recursive = module.at(module.functions[recursive as usize].start);
            report.record(inst, Err(fault!(vuid "None-04634", "{recursive} calls itself, directly or not")));
        }
        let used = calls.items(function.function).into_iter().map(|index| module.at(index)).collect();
        let shader = Shader { module, entry, inst, used };
        modes::check(&shader, report);
        interface::check(&shader, report);
        built_ins::check(&shader, report);
        if module.is_vulkan {
            locations::check(&shader, report);
        }
        if module.is_vulkan && module.options.strict {
            strict::shader(&shader, report);
            feedback::check(&shader, report);
        }
    }
    if module.options.strict {
        strict::module(module, report);
    }
}

fn call_graph(module: &Module<'_>, usage: &Usage) -> CallGraph {
    let callers = module.functions.iter().zip(0..).map(|(function, number)| Caller {
        callees: function.callees.clone(),
        items: usage.of(number).filter(|&index| interface::is_tracked(module.at(index))).collect(),
    });
    CallGraph::new(callers, module.entries.len())
}
