//! The call graph: which functions are reachable from outside the module, and their bottom-up order.

use rustc_hash::FxHashMap;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, LinkageType, Op};
use spirel_core::graph::{Adjacency, Block};
use spirel_ir::{Arena, Id, Module};

/// The call graph of a module, whose functions are identified by their position.
pub(crate) struct CallGraph {
    indices: FxHashMap<Id, usize>,
    order: Vec<usize>,
    only_entered: Vec<bool>,
    /// How many instructions of reachable functions name each function.
    uses: Vec<usize>,
    /// Whether something other than a function names each function.
    is_root: Vec<bool>,
}

impl CallGraph {
    pub fn of(module: &Module) -> CallGraph {
        let (arena, count) = (&module.arena, module.functions.len());
        let indices: FxHashMap<Id, usize> =
            module.functions.iter().map(|function| function.id).zip(0..).collect();
        let named = |user: Id| {
            let functions = arena.args(user).filter(|&arg| arena.op(arg) == Op::Function);
            functions.filter_map(|function| indices.get(&function).copied())
        };
        // Only calls and their like name functions, and all of those have side effects.
        let may_name = |&id: &Id| {
            !matches!(
                arena.effect(id),
                Effect::Debug | Effect::Pure | Effect::NotSpeculatable | Effect::Control
            ) && !matches!(arena.op(id), Op::Load | Op::Store | Op::Constant | Op::ConstantComposite)
        };

        let entries: Vec<usize> = module.preamble_of(Op::EntryPoint).flat_map(named).collect();
        let trailers = module.functions.iter().flat_map(|function| &function.trailer);
        let outside = arena.globals().iter().chain(trailers).copied().filter(may_name).flat_map(named);
        let is_exposed_at = |&index: &usize| is_exposed(arena, module.functions[index].id);
        let exposed: Vec<usize> = outside.chain((0..count).filter(is_exposed_at)).collect();

        let mut graph = Adjacency::default();
        for function in &module.functions {
            let bodies = function.blocks.iter().map(|block| &block.body);
            for list in [&function.locals, &function.verbatim].into_iter().chain(bodies) {
                for user in list.iter().copied().filter(may_name) {
                    named(user).for_each(|index| graph.push_target(Block(index as u32)));
                }
            }
            graph.end_list();
        }
        let conditional = module.preamble_of(Op::ConditionalEntryPointINTEL).flat_map(named);
        graph.push(
            entries.iter().chain(&exposed).copied().chain(conditional).map(|index| Block(index as u32)),
        );
        let mut order = Vec::new();
        graph.reverse_postorder(Block(count as u32), &mut order);

        let mut only_entered = vec![false; count];
        entries.iter().for_each(|&index| only_entered[index] = true);
        let called = order[1..].iter().flat_map(|&caller| graph.of(caller)).map(|callee| callee.index());
        let exported = exposed.iter().copied().filter(is_exposed_at);
        called.clone().chain(exported).for_each(|index| only_entered[index] = false);
        let (mut uses, mut is_root) = (vec![0; count], vec![false; count]);
        called.for_each(|index| uses[index] += 1);
        graph.of(Block(count as u32)).iter().for_each(|root| is_root[root.index()] = true);
        CallGraph {
            order: order[1..].iter().rev().map(|function| function.index()).collect(),
            indices,
            only_entered,
            uses,
            is_root,
        }
    }

    /// The reachable functions. Each comes after those that it calls, except in a cycle.
    pub fn callees_first(&self) -> &[usize] {
        &self.order
    }

    pub fn index_of(&self, function: Id) -> Option<usize> {
        self.indices.get(&function).copied()
    }

    /// How many calls a function has, if it is dead once those are inlined.
    pub fn calls_if_internal(&self, index: usize) -> Option<usize> {
        (!self.is_root[index]).then_some(self.uses[index])
    }

    /// Whether a function is an entry point that nothing calls, and so runs once in an invocation.
    pub fn is_only_entered(&self, index: usize) -> bool {
        self.only_entered[index]
    }
}

/// Whether something outside the module, or outside the grammar, may name `id`.
#[inline]
pub(crate) fn is_exposed(arena: &Arena, id: Id) -> bool {
    arena.is_pinned(id)
        || arena.linkage(id).is_some_and(|linkage| linkage != LinkageType::Import)
        || arena.has_decoration(id, Decoration::ReferencedIndirectlyINTEL)
}

/// Whether `id` runs a function of the module. Besides calls, some operations on cooperative matrices do.
#[inline]
pub(crate) fn runs_function(arena: &Arena, id: Id) -> bool {
    arena.effect(id) == Effect::Opaque
        && (arena.op(id) == Op::FunctionPointerCallINTEL
            || arena.args(id).any(|arg| arena.op(arg) == Op::Function))
}
