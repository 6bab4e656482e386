//! Global DCE: removes unused functions, variables, constants and types.
//!
//! The roots are the entry points, the exports, and what the host or another stage can observe without the module using
//! it.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::Effect;
use spirel_core::grammar::{BuiltIn, Class, Decoration, Op, Results, ShaderDebugInfo as Debug, StorageClass};
use spirel_ir::{Arena, DebugLoc, Id, IdSet, Module, Operands};

use crate::analysis::call_graph::is_exposed;
use crate::options::Options;
use crate::stats::{Change, Stats};
use crate::{debug, edit};

pub(crate) fn remove_globals(module: &mut Module, options: &Options, stats: &mut Stats) -> bool {
    let live = mark(module, options, &|_, _| true);
    sweep(module, stats, &live)
}

/// Chooses the functions and declarations that may be removed.
type Choice<'a> = &'a dyn Fn(&Arena, Id) -> bool;

/// Removes only the unused globals for which `may_go` holds. The functions need not have been finished.
pub(crate) fn remove_some_globals(
    module: &mut Module,
    options: &Options,
    stats: &mut Stats,
    may_go: Choice<'_>,
) -> bool {
    let (live, arena) = (mark(module, options, may_go), &module.arena);
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block
            .body
            .retain(|&id| arena.effect(id) != Effect::Debug || arena.args(id).all(|arg| live.contains(arg)));
    }
    sweep(module, stats, &live)
}

fn sweep(module: &mut Module, stats: &mut Stats, live: &IdSet) -> bool {
    let before = (module.functions.len(), module.arena.globals().len());

    let mut orphans = Vec::new();
    for function in std::mem::take(&mut module.functions) {
        match module.functions.last_mut() {
            _ if live.contains(function.id) => module.functions.push(function),
            Some(previous) => previous.trailer.extend(function.trailer),
            None => orphans.extend(function.trailer),
        }
    }
    // What followed the first functions may name any of the others, so it goes after them all.
    match module.functions.last_mut() {
        Some(last) => _ = last.trailer.splice(0..0, orphans),
        None => orphans.into_iter().for_each(|id| module.arena.push_global(id)),
    }

    for &entry in
        module.preamble.iter().filter(|&&id| module.arena.op(id) == Op::EntryPoint).collect::<Vec<_>>()
    {
        let kept = module
            .arena
            .operands(entry)
            .iter()
            .filter(|operand| operand.id().is_none_or(|id| live.contains(id)));
        let operands: Operands = kept.copied().collect();
        module.arena.rewrite(entry, Op::EntryPoint, &operands);
    }
    module.groups.retain(|&id| live.contains(id));
    module.arena.edit_globals(|arena, globals| {
        globals.retain(|&id| {
            live.contains(if arena.op(id) == Op::TypeForwardPointer { arena.arg(id, 0) } else { id })
        });
        stats.count(Change::DeadGlobal, before.1.saturating_sub(globals.len()));
        blank_debug_references(arena, globals, live);
    });
    stats.count(Change::DeadFunction, before.0 - module.functions.len());
    before != (module.functions.len(), module.arena.globals().len())
}

/// Whether a declaration must stay though nothing in the module uses it.
fn is_root(arena: &Arena, options: &Options, id: Id) -> bool {
    let (op, has) = (arena.op(id), |decoration| arena.has_decoration(id, decoration));
    match arena.effect(id) {
        _ if is_exposed(arena, id) => true,
        _ if matches!(op, Op::Constant | Op::ConstantComposite) && !arena.is_annotated(id) => false,
        Effect::Debug => !matches!(arena.debug_op(id), Some(Debug::DebugInlinedAt)),
        Effect::Allocates => {
            // Ray payloads and their like are matched with other shaders by location, or by being there.
            let is_matched = !matches!(
                arena.storage_class(id),
                Some(
                    StorageClass::Private
                        | StorageClass::Workgroup
                        | StorageClass::CrossWorkgroup
                        | StorageClass::Input
                        | StorageClass::Output
                        | StorageClass::Uniform
                        | StorageClass::UniformConstant
                        | StorageClass::StorageBuffer
                        | StorageClass::PushConstant
                        | StorageClass::AtomicCounter
                )
            );
            is_matched
                || options.preserve_bindings && (has(Decoration::Binding) || has(Decoration::DescriptorSet))
        }
        _ if op == Op::TypeForwardPointer => false,
        _ if op.class() == Some(Class::ConstantCreation) && arena.ty(id).is_some() => {
            has(Decoration::BuiltIn) || options.preserve_spec_constants && has(Decoration::SpecId)
        }
        _ => op != Op::Undef && (op.class() != Some(Class::TypeDeclaration) || op.results() == Results::None),
    }
}

/// Whether a variable must stay in an entry point's interface though nothing uses it.
fn stays_in_interface(arena: &Arena, options: &Options, variable: Id) -> bool {
    let is_untyped = arena.op(variable) == Op::UntypedVariableKHR;
    let held = if is_untyped { arena.arg(variable, 1) } else { arena.pointee(variable) };
    let has = |decoration| [variable, held].iter().any(|&id| arena.has_decoration(id, decoration));
    let built_in = arena
        .decoration(variable, Decoration::BuiltIn)
        .and_then(|annotation| arena.literal(annotation, 1))
        .map(BuiltIn);
    let makes_per_sample =
        matches!(built_in, Some(BuiltIn::SampleId | BuiltIn::SamplePosition)) || has(Decoration::Sample);
    let reaches_next_stage =
        arena.storage_class(variable) == Some(StorageClass::Output) || has(Decoration::PassthroughNV);
    // Workgroup blocks share their memory, so the initialiser of one clears the others.
    let clears_aliases = has(Decoration::Block)
        && arena.storage_class(variable) == Some(StorageClass::Workgroup)
        && arena.initializer_position(variable).is_some();
    options.preserve_interface || makes_per_sample || reaches_next_stage || clears_aliases
}

struct Liveness<'a> {
    arena: &'a Arena,
    live: IdSet,
    pending: Vec<Id>,
    last_debug_loc: DebugLoc,
}

impl Liveness<'_> {
    #[inline]
    fn mark(&mut self, id: Id) {
        if !self.live.contains(id) {
            self.live.insert(id);
            self.pending.push(id);
        }
    }

    #[inline(always)]
    fn visit(&mut self, id: Id) {
        let arena = self.arena;
        let is_debug = arena.effect(id) == Effect::Debug;
        self.mark(arena.ty(id));
        for arg in arena.args(id) {
            if !(self.live.contains(arg) || is_debug && is_weakly_used(arena, arg)) {
                self.mark(arg);
            }
        }
        if arena.is_annotated(id) {
            self.visit_annotations(id);
        }
        if std::mem::replace(&mut self.last_debug_loc, arena.debug_loc(id)) != arena.debug_loc(id) {
            arena.debug_loc_data(arena.debug_loc(id)).into_iter().for_each(|loc_inst| self.mark(loc_inst));
        }
    }

    fn visit_annotations(&mut self, id: Id) {
        let arena = self.arena;
        for annotation in arena
            .annotations(id)
            .filter(|&annotation| !matches!(arena.op(annotation), Op::Name | Op::MemberName))
        {
            arena.args(annotation).for_each(|arg| self.mark(arg));
        }
    }
}

/// Whether a use of `id` by debug information is weak. Such a use keeps types and constants alive, which cost nothing,
/// but not functions or variables.
fn is_weakly_used(arena: &Arena, id: Id) -> bool {
    arena.op(id) == Op::Function || arena.effect(id) == Effect::Allocates
}

fn mark(module: &Module, options: &Options, may_go: Choice<'_>) -> IdSet {
    let arena = &module.arena;
    let mut liveness =
        Liveness { arena, live: IdSet::for_arena(arena), pending: Vec::new(), last_debug_loc: DebugLoc::ANY };
    for &id in module
        .preamble
        .iter()
        .chain(&module.groups)
        .chain(module.functions.iter().flat_map(|function| &function.trailer))
    {
        if arena.op(id) == Op::EntryPoint {
            let needed = |&arg: &Id| arena.op(arg) == Op::Function || stays_in_interface(arena, options, arg);
            arena.args(id).filter(needed).for_each(|arg| liveness.mark(arg));
        } else if arena.op(id) != Op::DecorationGroup || arena.is_pinned(id) {
            liveness.mark(id);
        }
    }
    arena
        .globals()
        .iter()
        .filter(|&&id| !may_go(arena, id) || is_root(arena, options, id))
        .for_each(|&id| liveness.mark(id));
    let mut functions: Vec<_> = module.functions.iter().collect();
    functions
        .iter()
        .filter(|function| !may_go(arena, function.id) || is_exposed(arena, function.id))
        .for_each(|function| liveness.mark(function.id));
    functions.sort_unstable_by_key(|function| function.id);

    while let Some(id) = liveness.pending.pop() {
        liveness.visit(id);
        if arena.op(id) == Op::Function
            && let Ok(at) = functions.binary_search_by_key(&id, |function| function.id)
        {
            for id in functions[at].insts() {
                liveness.live.insert(id);
                liveness.visit(id);
            }
            let labels = functions[at].blocks.iter().map(|block| block.label);
            labels
                .filter(|&label| arena.is_annotated(label))
                .for_each(|label| liveness.visit_annotations(label));
        }
    }
    liveness.live
}

/// Makes the descriptions of dead functions and variables name `DebugInfoNone`.
fn blank_debug_references(arena: &mut Arena, globals: &mut Vec<Id>, live: &IdSet) {
    if globals.iter().all(|&id| arena.effect(id) != Effect::Debug) {
        return;
    }
    let mut blanks: Vec<Id> = Vec::new();
    for id in std::mem::take(globals) {
        if arena.effect(id) == Effect::Debug && arena.args(id).any(|arg| !live.contains(arg)) {
            let blank =
                blanks.iter().copied().find(|&blank| arena.arg(blank, 0) == arena.arg(id, 0)).unwrap_or_else(
                    || {
                        let blank = debug::create(arena, id, Debug::DebugInfoNone, &[]);
                        blanks.push(blank);
                        globals.push(blank);
                        blank
                    },
                );
            arena.map_args(id, |arg| if live.contains(arg) { arg } else { blank });
        }
        globals.push(id);
    }
}

/// Removes global variables that no code uses any more, and lists their replacements in the entry points.
pub(crate) fn replace_variables(module: &mut Module, heirs: &FxHashMap<Id, Vec<Id>>) {
    edit::edit_interfaces(module, |variable| heirs.get(&variable).cloned().unwrap_or_else(|| vec![variable]));
    // Their types go too, as Vulkan refuses even an unused struct of images.
    let mut types: FxHashSet<Id> = heirs.keys().map(|&variable| module.arena.ty(variable)).collect();
    for &ty in module.arena.globals().iter().rev() {
        if types.contains(&ty) {
            types.extend(module.arena.args(ty).filter(|&part| module.arena.shape(part).is_none()));
        }
    }
    let is_replaced = |arena: &Arena, id: Id| {
        let points_there = arena.op(id) == Op::TypePointer && types.contains(&arena.arg(id, 1));
        heirs.contains_key(&id) || types.contains(&id) || points_there
    };
    remove_some_globals(module, &Options::default(), &mut Stats::default(), &is_replaced);
}
