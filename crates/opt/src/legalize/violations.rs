//! Finds the code of HLSL front ends that Vulkan refuses, and explains what legalisation could not remove.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::binary::Binary;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Id, Module};

use super::offsets::variable_offset;
use super::origins::pointer_operand;
use crate::analysis::alias;
use crate::analysis::call_graph::CallGraph;
use crate::edit;
use crate::info::{ModuleInfo, TypeFlags};
use crate::options::Options;

/// How an instruction is illegal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Violation {
    /// The instruction keeps a resource in a variable.
    Stored,
    /// The instruction is a phi or a select of resources.
    Chosen,
    /// The instruction passes a resource into a function or out of one in a way that logical addressing forbids.
    Passed,
    /// The instruction uses a resource that was never assigned.
    Unassigned,
    /// The instruction needs a pointer to an input or an image, and has a copy.
    Copied,
    /// The instruction's texel offset is not constant.
    VariableOffset,
}

fn is_local(arena: &Arena, pointer: Id) -> bool {
    matches!(arena.storage_class(pointer), Some(StorageClass::Function | StorageClass::Private))
}

pub(crate) fn violation(arena: &Arena, info: &ModuleInfo, id: Id) -> Option<Violation> {
    let is_resource = |ty: Id| ty.is_some() && info.type_flags(arena, ty).intersects(TypeFlags::RESOURCE);
    let holds_resource = |pointer: Id| is_local(arena, pointer) && is_resource(arena.pointee(pointer));
    let is_unassigned = |arg: Id| arena.is_undef(arg) && is_resource(arena.ty(arg));
    let cannot_pass = |(arg, parameter): (Id, Id)| {
        let may_point_there = match arena.storage_class(arg) {
            None | Some(StorageClass::Function | StorageClass::UniformConstant) => true,
            Some(StorageClass::Private | StorageClass::Workgroup | StorageClass::AtomicCounter) => {
                !edit::is_access_chain(arena, arg)
            }
            Some(_) => false,
        };
        arena.ty(arg) != parameter || holds_resource(arg) || is_resource(parameter) && !may_point_there
    };
    let first = arena.arg(id, 0);
    Some(match arena.op(id) {
        _ if arena.effect(id) == Effect::Debug => return None,
        Op::Load | Op::Store | Op::CopyMemory if holds_resource(first) => Violation::Stored,
        Op::Phi | Op::Select if is_resource(arena.ty(id)) => Violation::Chosen,
        Op::ReturnValue if is_resource(arena.ty(first)) => Violation::Passed,
        Op::FunctionCall
            if arena.args(id).skip(1).zip(arena.args(arena.arg(first, 1)).skip(1)).any(cannot_pass) =>
        {
            Violation::Passed
        }
        _ if arena.args(id).any(is_unassigned) => Violation::Unassigned,
        _ if pointer_operand(arena, id).is_some_and(|(at, _)| {
            arena.storage_class(arena.arg(id, at)).is_none() || is_local(arena, arena.arg(id, at))
        }) =>
        {
            Violation::Copied
        }
        _ if variable_offset(arena, id).is_some() => Violation::VariableOffset,
        _ => return None,
    })
}

/// The functions that hold a violation, or call one that does.
pub(crate) fn illegal_functions(module: &Module, info: &ModuleInfo) -> FxHashSet<Id> {
    let (arena, mut illegal) = (&module.arena, FxHashSet::default());
    for &index in CallGraph::of(module).callees_first() {
        let is_illegal = |id: Id| {
            violation(arena, info, id).is_some()
                || arena.op(id) == Op::FunctionCall && illegal.contains(&arena.arg(id, 0))
        };
        if module.functions[index].insts().any(is_illegal) {
            illegal.insert(module.functions[index].id);
        }
    }
    illegal
}

/// Fails if a module that was legalised still uses a resource in a way that Vulkan refuses. The error names the
/// resource. `takes_variable_offsets` says whether the device lets any instruction compute its texel offset.
pub fn check_legal(binary: &Binary<'_>, options: &Options, takes_variable_offsets: bool) -> Result<()> {
    let module = &Module::load(binary)?;
    let (arena, info) = (&module.arena, ModuleInfo::of(module, options));
    // A function that could not be inlined is the cause of what is illegal around its calls.
    let insts = || module.functions.iter().flat_map(|function| function.insts());
    for id in insts().filter(|&id| arena.op(id) == Op::FunctionCall).chain(insts()) {
        match violation(arena, &info, id) {
            Some(Violation::VariableOffset) if takes_variable_offsets => {}
            Some(found) => return Err(explain(module, &info, id, found)),
            None => {}
        }
    }
    let is_group = |&variable: &Id| {
        let ty = edit::without_arrays(arena, arena.pointee(variable));
        arena.storage_class(variable) == Some(StorageClass::UniformConstant)
            && arena.op(ty) == Op::TypeStruct
            && info.type_flags(arena, ty).intersects(TypeFlags::RESOURCE)
    };
    match edit::variables(module).into_iter().find(is_group) {
        Some(group) => Err(illegal(format!("{} is a struct of resources", describe(module, group)))
            .with_help(
                "add --descriptor-composite-scalar-replacement, which gives each member a binding of its own",
            )),
        None => Ok(()),
    }
}

fn illegal(reason: String) -> Diagnostic {
    Diagnostic::new("illegal-hlsl", format!("the shader cannot be made legal: {reason}"))
}

/// The binding identifies a resource whose name was stripped.
fn describe(module: &Module, variable: Id) -> String {
    let binding =
        module.arena.binding_of(variable).map(|(set, binding)| format!(" (set {set}, binding {binding})"));
    module.describe(variable) + &binding.unwrap_or_default()
}

fn explain(module: &Module, info: &ModuleInfo, id: Id, violation: Violation) -> Diagnostic {
    const MAX_NAMED: usize = 4;
    let arena = &module.arena;
    let origin = pointer_operand(arena, id);
    let is_interpolation = origin.is_some_and(|(_, class)| class == StorageClass::Input);
    let start = match (violation, origin) {
        (_, Some((position, _))) => arena.arg(id, position),
        (Violation::VariableOffset, _) => {
            // Of a sampled image, the image is the one to name.
            let image = arena.arg(id, 0);
            if arena.op(image) == Op::SampledImage { arena.arg(image, 0) } else { image }
        }
        _ => id,
    };
    let is_followed = |value: Id| {
        is_interpolation || info.type_flags(arena, arena.ty(value)).intersects(TypeFlags::RESOURCE)
    };
    let Provenance { variables, indexed_local } = Provenance::of(module, start, is_followed);
    let names: Vec<String> =
        variables.iter().take(MAX_NAMED).map(|&variable| describe(module, variable)).collect();
    let subject = if names.is_empty() { "a resource".into() } else { names.join(" or ") };

    let (reason, help) = match (violation, indexed_local) {
        (Violation::VariableOffset, _) => (
            format!("{subject} is read with a texel offset that is not constant"),
            "compute it from constants and the counters of loops with constant bounds, or pass --allow-offset-texture-operand if the device has maintenance8",
        ),
        (Violation::Copied, _) if is_interpolation => (
            format!(
                "what is interpolated is not an input itself, but computed{}",
                if names.is_empty() { String::new() } else { format!(" from {subject}") }
            ),
            "interpolate the input first, and compute with the result",
        ),
        (Violation::Unassigned, _) => (
            format!("an {} uses a resource that was never assigned", arena.op(id)),
            "assign it before it is used",
        ),
        (Violation::Passed, _) => (
            format!("{subject} is passed to or from a function that cannot be inlined"),
            "with --skip-validation, --stats tells why a function is not inlined",
        ),
        (_, Some(array)) => (
            format!(
                "{subject} is kept in the array {}, which has an index that is not constant",
                module.describe(array)
            ),
            "index an array of descriptors in its place",
        ),
        _ if variables.len() > 1 => (
            format!("whether {subject} is used is decided only at run time"),
            "use each in a branch of its own, or make them one array of descriptors",
        ),
        _ => (
            format!("{subject} is kept in a variable that cannot be removed"),
            "with --skip-validation, --stats tells which functions and loops were left as they are",
        ),
    };
    let line = module.source_line(id).map(|line| format!(", at {line}")).unwrap_or_default();
    illegal(reason + &line).with_help(help)
}

/// Where a value comes from.
struct Provenance {
    /// The global variables, in the module's order.
    variables: Vec<Id>,
    /// A local array on the way that is indexed dynamically.
    indexed_local: Option<Id>,
}

impl Provenance {
    /// Follows operands, and the stores to local variables.
    fn of(module: &Module, start: Id, is_followed: impl Fn(Id) -> bool) -> Provenance {
        let arena = &module.arena;
        let mut accesses: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
        for id in edit::all_insts(module)
            .filter(|&id| arena.op(id) == Op::Store || edit::is_access_chain(arena, id))
        {
            accesses.entry(alias::root(arena, arena.arg(id, 0))).or_default().push(id);
        }
        let mut found = Provenance { variables: Vec::new(), indexed_local: None };
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            pending.extend(arena.args(id).filter(|&arg| arena.ty(arg).is_some() && is_followed(arg)));
            if arena.op(id) == Op::Variable && is_local(arena, id) {
                pending.extend(accesses.get(&id).into_iter().flatten());
            } else if arena.op(id) == Op::Variable {
                found.variables.push(id);
            } else if edit::is_access_chain(arena, id)
                && is_local(arena, id)
                && !arena.args(id).skip(1).all(|index| arena.is_constant(index))
            {
                found.indexed_local = Some(alias::root(arena, id));
            }
        }
        found.variables.sort_unstable();
        found
    }
}
