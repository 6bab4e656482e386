//! Recomputes the interface of each entry point once its imports are resolved.
//!
//! A library declares its own variable for each built-in, location or resource that it uses. An entry point can have
//! only one of each, and its code must see what the library's code writes, so equal variables that one entry point
//! reaches are merged.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::calls::{CallGraph, Caller};
use spirel_core::grammar::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};
use spirel_core::section::{Section, declares_type};
use spirel_core::{Diagnostic, Version};

use crate::describe::describe;
use crate::pool::{Id, Pool, Word};
use crate::types;

/// Something outside the module that a variable stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Slot {
    BuiltIn(StorageClass, BuiltIn),
    /// A location, with its component, its index and whether it is per patch.
    Location(StorageClass, u32, [u32; 3]),
    /// A descriptor binding. Variables of different types may share one.
    Binding {
        set: Option<u32>,
        binding: u32,
    },
    /// An entry point has one variable of this class, or one for each bank of push constants.
    Single(StorageClass, u32),
    /// All the `Workgroup` blocks of an entry point overlap, so each input must have that memory to itself.
    WorkgroupBlocks,
}

pub(crate) fn complete(pool: &mut Pool<'_>, version: Version) -> Vec<Diagnostic> {
    let entry_points = pool.all(Op::EntryPoint);
    let is_listed = |pool: &Pool<'_>, id: Id| {
        version >= Version::V1_4 || matches!(class(pool, id), StorageClass::Input | StorageClass::Output)
    };
    let variables = pool.live().filter(|(_, item)| item.section == Section::Globals && is_variable(item.op));
    let mut slots: FxHashMap<Id, Vec<Slot>> = variables.map(|(id, _)| (id, slots(pool, id))).collect();
    slots.retain(|&id, slots| !slots.is_empty() || is_listed(pool, id));
    let reached = reached(pool, &entry_points, |id| slots.contains_key(&id));

    let (mut errors, mut reported) = (Vec::new(), FxHashSet::default());
    for (&entry_point, variables) in entry_points.iter().zip(&reached) {
        if pool[entry_point].operands[0] != Word::Literal(ExecutionModel::Kernel.0) {
            let clashes = merge_aliases(pool, entry_point, variables, &slots).into_iter();
            errors.extend(
                clashes
                    .filter(|&(_, pair)| reported.insert(pair))
                    .map(|(slot, pair)| clash(pool, slot, pair)),
            );
        }
    }
    for &variable in slots.keys() {
        pool.items[variable].replacement = replacement(pool, variable);
    }
    pool.replace_uses();
    for (entry_point, mut variables) in entry_points.into_iter().zip(reached) {
        let mut seen = FxHashSet::default();
        variables.iter_mut().for_each(|variable| *variable = pool[*variable].replacement);
        variables.retain(|&variable| is_listed(pool, variable) && seen.insert(variable));
        let name_end = 2 + pool[entry_point].literals(2).len();
        pool.items[entry_point].operands.splice(name_end.., variables.into_iter().map(Word::Id));
    }
    errors
}

fn is_variable(op: Op) -> bool {
    matches!(op, Op::Variable | Op::UntypedVariableKHR)
}

fn class(pool: &Pool<'_>, variable: Id) -> StorageClass {
    pool[variable].operands.first().and_then(Word::literal).map_or(StorageClass::Function, StorageClass)
}

fn replacement(pool: &Pool<'_>, mut id: Id) -> Id {
    while pool[id].replacement != id {
        id = pool[id].replacement;
    }
    id
}

/// For each entry point, the `wanted` variables that it lists, and then those that it reaches.
fn reached(pool: &Pool<'_>, entry_points: &[Id], wanted: impl Fn(Id) -> bool) -> Vec<Vec<Id>> {
    // A variable or a constant may name variables and functions too, so each is a node of the graph.
    let is_node = |id: Id| match pool[id].op {
        Op::Function => true,
        op => {
            pool[id].section == Section::Globals
                && !declares_type(op)
                && !matches!(op, Op::ExtInst | Op::Constant)
        }
    };
    let nodes: Vec<Id> =
        pool.live().map(|(id, _)| id).filter(|&id| is_node(id)).chain(entry_points.iter().copied()).collect();
    let positions: FxHashMap<Id, u32> = nodes.iter().copied().zip(0..).collect();
    let caller = |&id: &Id| {
        let parts = pool.span(id).flat_map(|part| pool[part].prelude.iter().copied().chain([part]));
        let mut callees: Vec<u32> = parts
            .flat_map(|part| pool[part].ids())
            .filter_map(|used| positions.get(&used).copied())
            .collect();
        callees.retain(|&callee| callee != positions[&id]);
        callees.sort_unstable();
        callees.dedup();
        Caller { callees, items: Vec::from_iter(wanted(id).then_some(id as u32)) }
    };
    let graph = CallGraph::new(nodes.iter().map(caller), entry_points.len());
    let variables = |entry_point: &Id| {
        let (listed, mut seen) = (pool[*entry_point].ids().filter(|&id| wanted(id)), FxHashSet::default());
        let used = graph.items(positions[entry_point]).into_iter().map(|id| id as Id);
        listed.chain(used).filter(|&id| seen.insert(id)).collect()
    };
    entry_points.iter().map(variables).collect()
}

fn slots(pool: &Pool<'_>, variable: Id) -> Vec<Slot> {
    use StorageClass as Class;
    let (class, value) = (class(pool, variable), |decoration| pool.decoration_value(variable, decoration));
    let mut data = match pool[variable].op {
        Op::Variable => pool[variable].ty.and_then(|pointer| pool[pointer].id(1)),
        _ => pool[variable].id(1),
    };
    while let Some(array) = data.filter(|&ty| matches!(pool[ty].op, Op::TypeArray | Op::TypeRuntimeArray)) {
        data = pool[array].id(0).filter(|&element| element < array);
    }
    let of_members = |decoration: Decoration| {
        let annotations = data
            .into_iter()
            .flat_map(|ty| pool.decorations(ty))
            .filter(|&annotation| pool[annotation].op == Op::MemberDecorate);
        annotations.filter_map(move |annotation| match pool[annotation].literals(2)[..] {
            [kind, value] if kind == decoration.0 => Some(value),
            _ => None,
        })
    };
    match class {
        Class::Input | Class::Output => {
            let is_patch = pool.decoration(variable, Decoration::Patch).is_some();
            let part = [value(Decoration::Component), value(Decoration::Index), Some(is_patch.into())];
            let built_ins = value(Decoration::BuiltIn).into_iter().chain(of_members(Decoration::BuiltIn));
            let location = value(Decoration::Location).or_else(|| of_members(Decoration::Location).next());
            let location = location.map(|at| Slot::Location(class, at, part.map(Option::unwrap_or_default)));
            built_ins.map(|built_in| Slot::BuiltIn(class, BuiltIn(built_in))).chain(location).collect()
        }
        Class::PushConstant
        | Class::IncomingRayPayloadKHR
        | Class::IncomingCallableDataKHR
        | Class::HitAttributeKHR
        | Class::TaskPayloadWorkgroupEXT => vec![Slot::Single(class, value(Decoration::BankNV).unwrap_or(0))],
        Class::Workgroup if data.is_some_and(|ty| pool.decoration(ty, Decoration::Block).is_some()) => {
            vec![Slot::WorkgroupBlocks]
        }
        _ => match (value(Decoration::BuiltIn), value(Decoration::Binding)) {
            (Some(built_in), _) => vec![Slot::BuiltIn(class, BuiltIn(built_in))],
            (_, binding) => Vec::from_iter(
                binding.map(|binding| Slot::Binding { set: value(Decoration::DescriptorSet), binding }),
            ),
        },
    }
}

/// Merges the equal variables of one entry point that share a slot. Returns the pairs that differ, and so cannot share
/// it.
fn merge_aliases(
    pool: &mut Pool<'_>,
    entry_point: Id,
    variables: &[Id],
    slots: &FxHashMap<Id, Vec<Slot>>,
) -> Vec<(Slot, [Id; 2])> {
    let (mut holders, mut clashes) = (FxHashMap::default(), Vec::new());
    for (variable, slot) in variables.iter().flat_map(|&id| slots[&id].iter().map(move |&slot| (id, slot))) {
        let holder = match holders.entry(slot) {
            Entry::Vacant(entry) => *entry.insert(variable),
            Entry::Occupied(entry) => *entry.get(),
        };
        let [first, second] = [holder, variable].map(|id| replacement(pool, id));
        let [here, there] = [holder, variable].map(|id| pool[id].input);
        // A clash within one input is not caused by linking, and no device runs two variants together.
        let is_own = here == there && (here == pool[entry_point].input || slot == Slot::WorkgroupBlocks);
        if first == second || is_own || [first, second].iter().any(|&id| pool[id].condition.is_some()) {
            continue;
        }
        if slot != Slot::WorkgroupBlocks && types::are_equal(pool, first, second) {
            pool.merge(first.max(second), first.min(second));
        } else if !matches!(slot, Slot::Binding { .. }) {
            clashes.push((slot, [holder, variable]));
        }
    }
    clashes
}

fn clash(pool: &Pool<'_>, slot: Slot, pair: [Id; 2]) -> Diagnostic {
    let what = match slot {
        Slot::BuiltIn(_, built_in) => format!("the built-in {built_in}"),
        Slot::Location(class, location, _) => format!("{class} location {location}"),
        Slot::Binding { binding, .. } => format!("binding {binding}"),
        Slot::Single(class, _) => format!("its {class} memory"),
        Slot::WorkgroupBlocks => "the memory in which its Workgroup blocks overlap".into(),
    };
    let [first, second] = pair.map(|id| {
        format!("`{}` in {}", pool[id].ty.map(|ty| describe(pool, ty)).unwrap_or_default(), pool.origin(id))
    });
    let help = match slot {
        Slot::WorkgroupBlocks => "export the block from one input, and import it in the other",
        _ => "give both the same type and decorations, and they become one",
    };
    let message = format!("an entry point would have two variables for {what}: {first}, and {second}");
    Diagnostic::new("interface-clash", message).with_help(help)
}
