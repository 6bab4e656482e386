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

use crate::module::{Entry, Mark};
use crate::prelude::*;
use crate::structure::Usage;

const CODE: &str = "bad-entry-point";

/// An entry point, with the global variables that its code names.
pub struct Shader<'m> {
    module: &'m Module<'m>,
    entry: &'m Entry,
    inst: Node<'m>,
    used: Vec<Node<'m>>,
}

impl<'m> Shader<'m> {
    fn is(&self, stages: Stages) -> bool {
        self.entry.stage.meets(stages)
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
    block_layout::check(module, report);
    modes::check_module(module, report);
    let mut visits = vec![Visit::default(); module.functions.len()];
    for (entry, stamp) in module.entries.iter().zip(1..) {
        let (inst, function) = (module.at(entry.index), entry.function(module));
        if function.op != Op::Function {
            report.note(inst, Err(fault!("{function} is not a function")));
            continue;
        }
        let mut shader = Shader { module, entry, inst, used: Vec::new() };
        report.note(inst, gather(&mut shader, usage, &mut visits, stamp));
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

#[derive(Clone, Copy, Default)]
struct Visit {
    /// The last entry point to reach the function.
    stamp: u32,
    is_open: bool,
}

/// Walks the call graph, and finds the variables that it names and any recursion.
fn gather(shader: &mut Shader<'_>, usage: &Usage, visits: &mut [Visit], stamp: u32) -> Check {
    let module = shader.module;
    let root = shader.entry.function(module).function;
    let (mut stack, mut recursive) = (vec![(root, 0)], None);
    while let Some((function, next)) = stack.pop() {
        if next == 0 {
            visits[function as usize] = Visit { stamp, is_open: true };
            shader.used.extend(usage.of(function).map(|index| module.at(index)));
        }
        let Some(&callee) = module.functions[function as usize].callees.get(next) else {
            visits[function as usize].is_open = false;
            continue;
        };
        stack.push((function, next + 1));
        match visits[callee as usize] {
            Visit { is_open: true, .. } => {
                recursive = Some(module.at(module.functions[callee as usize].start))
            }
            visit if visit.stamp != stamp => stack.push((callee, 0)),
            _ => {}
        }
    }
    shader.used.sort_unstable_by_key(|variable| variable.index);
    shader.used.dedup();
    match recursive {
        Some(function) if module.is_vulkan => {
            fail!(vuid "None-04634", "{function} calls itself, directly or not")
        }
        _ => Ok(()),
    }
}
