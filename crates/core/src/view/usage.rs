//! Static use: the functions and global variables in an entry point's call tree.

use std::collections::{BTreeMap, BTreeSet};

use super::{Pointer, View};
use crate::binary::Inst;
use crate::calls::{CallGraph, Caller};
use crate::grammar::{Kind, Op, StorageClass};

/// The contents of some functions and their transitive callees.
#[derive(Default)]
pub struct Reach<'a> {
    /// Their instructions.
    pub insts: Vec<Inst<'a>>,
    /// The global variables that they use.
    pub variables: BTreeSet<u32>,
}

/// The global variables that each function and its callees use.
pub struct Usage {
    /// The position of each function in the graph.
    positions: BTreeMap<u32, u32>,
    graph: CallGraph,
}

impl Usage {
    /// The ids of the variables that `function` statically uses, in order.
    pub fn of(&self, function: u32) -> Vec<u32> {
        self.positions.get(&function).map(|&position| self.graph.items(position)).unwrap_or_default()
    }
}

impl<'a> View<'a, '_> {
    /// The instructions of a function.
    fn body(&self, function: u32) -> impl Iterator<Item = Inst<'a>> {
        let start = self.binary.definition_index(function).unwrap_or(u32::MAX);
        let insts = (start..self.binary.insts().len() as u32).map(|index| self.binary.inst(index));
        let is_inside = move |inst: &Inst<'_>| {
            inst.op() != Op::FunctionEnd && (inst.op() == Op::Function) == (inst.index == start)
        };
        insts.take_while(is_inside)
    }

    /// The functions that `function` refers to, and the global variables whose storage class is `wanted`.
    fn references(&self, function: u32, wanted: impl Fn(StorageClass) -> bool) -> Caller {
        let mut references = Caller::default();
        for inst in self.body(function) {
            // A malformed instruction is the caller's to report.
            _ = self.binary.walk(inst, |operand| {
                let id = operand.words[0];
                let Some(named) = self.binary.definition(id).filter(|_| operand.kind == Kind::IdRef) else {
                    return;
                };
                match self.variable(named) {
                    Some(Pointer { class, .. }) if class != StorageClass::Function && wanted(class) => {
                        references.items.push(id)
                    }
                    None if named.op() == Op::Function && id != function => references.callees.push(id),
                    _ => {}
                }
            });
        }
        references
    }

    /// Walks the call trees of `functions`, and reads each function once.
    pub fn reach(&self, functions: impl Iterator<Item = u32>) -> Reach<'a> {
        let (mut reach, mut reached) = (Reach::default(), BTreeSet::new());
        let mut pending: Vec<u32> = functions.filter(|&function| reached.insert(function)).collect();
        pending.reverse();
        while let Some(function) = pending.pop() {
            let Caller { callees, items } = self.references(function, |_| true);
            reach.insts.extend(self.body(function));
            reach.variables.extend(items);
            pending.extend(callees.into_iter().filter(|&callee| reached.insert(callee)));
        }
        reach
    }

    /// Finds the static use of the variables whose storage class is `wanted`, for all entry points at once.
    pub fn usage(&self, wanted: impl Fn(StorageClass) -> bool) -> Usage {
        let functions = self.binary.insts().filter(|inst| inst.op() == Op::Function).filter_map(Inst::result);
        let functions: BTreeSet<u32> = functions.collect();
        let positions: BTreeMap<u32, u32> = functions.into_iter().zip(0..).collect();
        let callers = positions.keys().map(|&function| {
            let Caller { callees, items } = self.references(function, &wanted);
            Caller { callees: callees.iter().map(|callee| positions[callee]).collect(), items }
        });
        Usage { graph: CallGraph::new(callers, self.entry_points.len()), positions }
    }
}
