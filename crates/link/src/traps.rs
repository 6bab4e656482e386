//! Makes a trap end the invocation, in kernels that SPIR-V gives no way to abort.
//!
//! A trap is a call of the import [`TRAP`]. Each function that may reach one gets a further parameter, which points to
//! a flag. A trap sets the flag and returns, and each caller tests it and returns in turn, as with an error code.
//!
//! A function that is seen from outside must keep its signature. So a wrapper that owns the flag takes its place, and the
//! function itself is exported as its *twin*, under its name followed by [`TWIN`]. A later link calls the twin instead
//! of the wrapper, which carries a trap on into the callers of other modules.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirel_core::Diagnostic;
use spirel_core::grammar::{
    Decoration, ExecutionMode, FunctionControl, LinkageType, Op, OpenClDebugInfo as Debug, StorageClass,
};
use spirel_core::text::one_line;

use crate::casts;
use crate::functions::{self, Declarations};
use crate::linkage::{self, WEAK};
use crate::pool::{Id, Pool, Word};

/// The name of the import whose calls are traps. It takes nothing, and returns nothing.
pub const TRAP: &str = "llvm.trap";
pub(crate) const TWIN: &str = ".trapping";

/// `definitions` has the function or variable of each linkage name. `keeps_exports` says whether twins are exported.
pub(crate) fn lower(
    pool: &mut Pool<'_>,
    definitions: &BTreeMap<String, Id>,
    keeps_exports: bool,
) -> Option<Diagnostic> {
    let trap = definitions.get(TRAP).copied().filter(|&id| linkage::is_import(pool, id));
    if trap.is_none() && !definitions.keys().any(|name| name.ends_with(TWIN)) {
        return None;
    }
    let entries = functions::entry_declarations(pool);
    let mut named = definitions.clone();
    for id in pool.all(Op::EntryPoint) {
        named.entry(pool[id].string(2)).or_insert(pool[id].id(1)?);
    }
    let mut twins = BTreeMap::new();
    for (name, &twin) in definitions {
        let Some(&wrapper) = name.strip_suffix(TWIN).and_then(|name| named.get(name)) else { continue };
        if pool[wrapper].input != pool[twin].input {
            let (name, ours, theirs) = (one_line(&name[..name.len() - TWIN.len()]), wrapper, twin);
            let (ours, theirs) = (pool.origin(ours), pool.origin(theirs));
            let message = format!(
                "{ours} overrides `{name}`, which may trap in {theirs}, where its callers test for that"
            );
            return Some(Diagnostic::new("trap-mismatch", message));
        }
        if is_twin_of(pool, twin, wrapper) {
            twins.insert(wrapper, twin);
        }
    }
    let mut lowering = Lowering::new(pool, entries, twins, keeps_exports);
    lowering.run(trap);
    None
}

/// Removes each weak twin whose wrapper gave way to a definition that has no twin. Its calls lose their flag, and go to
/// that definition once uses are replaced. Gives those calls.
pub(crate) fn drop_overridden(pool: &mut Pool<'_>, definitions: &mut BTreeMap<String, Id>) -> Vec<Id> {
    let overriding = |(name, &twin): (&String, &Id)| {
        let &winner = definitions.get(name.strip_suffix(TWIN)?)?;
        let is_overridden = pool[winner].input != pool[twin].input && linkage::is_weak(pool, twin);
        (is_overridden && is_twin_of(pool, twin, winner)).then_some((twin, winner))
    };
    let winners: FxHashMap<Id, Id> = definitions.iter().filter_map(overriding).collect();
    if winners.is_empty() {
        return Vec::new();
    }
    definitions.retain(|_, id| !winners.contains_key(id));
    // The twins of other inputs may have given way to these.
    let twins = (0..pool.items.len()).filter(|&id| winners.contains_key(&pool[id].replacement)).collect();
    let calls = casts::calls_of(pool, &twins);
    for &call in &calls {
        pool.items[call].operands.pop();
    }
    for twin in twins {
        pool.merge(twin, winners[&pool[twin].replacement]);
    }
    calls
}

fn is_twin_of(pool: &Pool<'_>, twin: Id, wrapper: Id) -> bool {
    [twin, wrapper].iter().all(|&id| pool[id].op == Op::Function)
        && functions::parameters(pool, twin).len() == functions::parameters(pool, wrapper).len() + 1
}

/// A call, with the function and the block that it lies in.
#[derive(Clone, Copy)]
struct Site {
    call: Id,
    function: Id,
    label: Id,
    /// The `DebugScope` and the `OpLine` that are in force, and that a new block must state again.
    location: [Option<Id>; 2],
}

/// Which of [`Site::location`] an instruction sets or ends.
fn location_slot(pool: &Pool<'_>, id: Id) -> Option<usize> {
    let item = &pool[id];
    let sets_scope = || {
        let numbers = [Debug::DebugScope, Debug::DebugNoScope].map(|inst| Word::Literal(inst.0));
        numbers.contains(&item.operands[1])
            && item.id(0).is_some_and(|set| pool[set].string(0).contains("DebugInfo"))
    };
    match item.op {
        Op::ExtInst if sets_scope() => Some(0),
        Op::Line | Op::NoLine => Some(1),
        _ => None,
    }
}

struct Lowering<'a, 'b> {
    pool: &'b mut Pool<'a>,
    declarations: Declarations,
    entries: FxHashMap<Id, Vec<Id>>,
    /// The twin of each wrapper in the inputs.
    twins: BTreeMap<Id, Id>,
    keeps_exports: bool,
    /// The calls of each function.
    calls: FxHashMap<Id, Vec<Site>>,
    /// The calls that may trap, and are yet to be followed by a test.
    pending: Vec<Site>,
    /// The pointer to the flag, in each function that has one.
    flags: FxHashMap<Id, Id>,
    /// For each block that was split, the last call that split it and the label that follows that call.
    splits: FxHashMap<Id, (Id, Id)>,
    boolean: Id,
    pointer: Id,
}

impl<'a, 'b> Lowering<'a, 'b> {
    fn new(
        pool: &'b mut Pool<'a>,
        entries: FxHashMap<Id, Vec<Id>>,
        twins: BTreeMap<Id, Id>,
        keeps_exports: bool,
    ) -> Self {
        let mut calls = FxHashMap::<Id, Vec<Site>>::default();
        let (mut function, mut label, mut location) = (0, 0, [None; 2]);
        for (id, item) in pool.live() {
            match (item.op, item.id(0)) {
                (Op::Function, _) => function = id,
                (Op::Label, _) => (label, location) = (id, [None; 2]),
                (Op::FunctionCall, Some(callee)) => {
                    calls.entry(callee).or_default().push(Site { call: id, function, label, location });
                }
                _ => location_slot(pool, id).into_iter().for_each(|slot| location[slot] = Some(id)),
            }
        }
        let last_parameter = |&twin: &Id| Some((twin, functions::parameters(pool, twin).pop()?));
        let flags = twins.values().filter_map(last_parameter).collect();
        let mut declarations = Declarations::of(pool);
        let boolean = declarations.get(pool, Op::TypeBool, None, Vec::new());
        let operands = vec![Word::Literal(StorageClass::Function.0), Word::Id(boolean)];
        let pointer = declarations.get(pool, Op::TypePointer, None, operands);
        let (pending, splits) = Default::default();
        Lowering {
            pool,
            declarations,
            entries,
            twins,
            keeps_exports,
            calls,
            pending,
            flags,
            splits,
            boolean,
            pointer,
        }
    }

    fn run(&mut self, trap: Option<Id>) {
        for (wrapper, &twin) in &self.twins {
            for site in self.calls.remove(wrapper).unwrap_or_default() {
                self.pool.items[site.call].operands[0] = Word::Id(twin);
                self.pending.push(site);
            }
        }
        if let Some(trap) = trap {
            self.pending.extend(self.calls.remove(&trap).unwrap_or_default());
            self.pool.merge(trap, trap);
        }
        while let Some(site) = self.pending.pop() {
            let flag = self.flag_of(site.function);
            if self.pool[site.call].id(0) == trap {
                self.set_and_leave(site, flag);
            } else {
                self.pool.items[site.call].operands.push(Word::Id(flag));
                let has_trapped = self.insert(site.call + 1, Op::Load, Some(self.boolean), &[flag]);
                self.leave_if(site, has_trapped);
            }
        }
        self.fix_split_blocks();
    }

    /// Puts a new instruction before `anchor`.
    fn insert(&mut self, anchor: Id, op: Op, ty: Option<Id>, ids: &[Id]) -> Id {
        let id = self.pool.create(anchor, op, ty, ids.iter().copied().map(Word::Id).collect());
        self.pool.precede(anchor, id);
        id
    }

    /// Turns a trap into a store to the flag, and returns after it.
    fn set_and_leave(&mut self, site: Site, flag: Id) {
        let truth = self.declarations.get(self.pool, Op::ConstantTrue, Some(self.boolean), Vec::new());
        let item = &mut self.pool.items[site.call];
        (item.op, item.ty, item.operands) = (Op::Store, None, vec![Word::Id(flag), Word::Id(truth)]);
        if self.pool[site.call + 1].op == Op::Unreachable {
            let (op, ids) = self.return_from(site.function);
            let item = &mut self.pool.items[site.call + 1];
            (item.op, item.operands) = (op, ids.into_iter().map(Word::Id).collect());
        } else {
            self.leave_if(site, truth);
        }
    }

    /// An instruction that returns. Nothing reads its value, which is defined only so that no driver objects.
    fn return_from(&mut self, function: Id) -> (Op, Vec<Id>) {
        let Some(ty) = self.pool[function].ty.filter(|&ty| self.pool[ty].op != Op::TypeVoid) else {
            return (Op::Return, Vec::new());
        };
        let is_handle = matches!(self.pool[ty].op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
        let op = if is_handle { Op::Undef } else { Op::ConstantNull };
        (Op::ReturnValue, vec![self.declarations.get(self.pool, op, Some(ty), Vec::new())])
    }

    /// Splits the block after a call, and returns there if `condition` holds.
    fn leave_if(&mut self, site: Site, condition: Id) {
        let next = site.call + 1;
        let branch = self.insert(next, Op::BranchConditional, None, &[condition]);
        let exit = self.insert(next, Op::Label, None, &[]);
        let (op, ids) = self.return_from(site.function);
        self.insert(next, op, None, &ids);
        let rest = self.insert(next, Op::Label, None, &[]);
        for original in site.location.into_iter().flatten() {
            let item = &self.pool[original];
            let copy = self.pool.create(next, item.op, item.ty, item.operands.clone());
            self.pool.precede(next, copy);
        }
        self.pool.items[branch].operands.extend([exit, rest].map(Word::Id));
        let last = self.splits.entry(site.label).or_default();
        *last = (site.call, rest).max(*last);
    }

    /// The pointer to the flag in `function`. If the function has none yet, its calls may now trap too.
    fn flag_of(&mut self, function: Id) -> Id {
        if let Some(&flag) = self.flags.get(&function) {
            return flag;
        }
        let is_entry = self.entries.contains_key(&function);
        // A wrapper holds a trap of its own once its twin has been inlined into it.
        let is_wrapper = self.twins.contains_key(&function);
        let flag = if is_wrapper || is_entry && !self.may_be_called_later(function) {
            self.add_variable(function)
        } else {
            if is_entry || self.linkage(function).is_some() {
                self.export_as_twin(function);
            }
            self.pending.extend(self.calls.remove(&function).unwrap_or_default());
            self.add_parameter(function)
        };
        self.flags.insert(function, flag);
        flag
    }

    /// Whether a later link may call an entry point. Nothing calls those that construct and destroy globals.
    fn may_be_called_later(&self, entry: Id) -> bool {
        let modes = [ExecutionMode::Initializer, ExecutionMode::Finalizer].map(|mode| Word::Literal(mode.0));
        self.keeps_exports
            && !self.entries[&entry].iter().any(|&id| modes.contains(&self.pool[id].operands[1]))
    }

    fn linkage(&self, function: Id) -> Option<Id> {
        self.pool.decoration(function, Decoration::LinkageAttributes).filter(|&id| !self.pool[id].is_removed)
    }

    fn first_label(&self, function: Id) -> Id {
        self.pool.span(function).find(|&id| self.pool[id].op == Op::Label).unwrap_or(function)
    }

    fn add_variable(&mut self, function: Id) -> Id {
        let clear = self.declarations.get(self.pool, Op::ConstantFalse, Some(self.boolean), Vec::new());
        let first = self.first_label(function) + 1;
        let operands = vec![Word::Literal(StorageClass::Function.0), Word::Id(clear)];
        let variable = self.pool.create(first, Op::Variable, Some(self.pointer), operands);
        self.pool.precede(first, variable);
        variable
    }

    fn add_parameter(&mut self, function: Id) -> Id {
        let mut parts =
            self.pool[function].id(1).map(|ty| self.pool[ty].operands.clone()).unwrap_or_default();
        parts.push(Word::Id(self.pointer));
        let ty = self.declarations.get(self.pool, Op::TypeFunction, None, parts);
        // The function now writes memory.
        let effects = FunctionControl::Pure.0 | FunctionControl::Const.0;
        let control = self.pool[function].literals(0)[0] & !effects;
        self.pool.items[function].operands = vec![Word::Literal(control), Word::Id(ty)];
        self.insert(self.first_label(function), Op::FunctionParameter, Some(self.pointer), &[])
    }

    /// Gives the names and the entry points of `function` to a wrapper.
    fn export_as_twin(&mut self, function: Id) {
        let (wrapper, call) = functions::wrap(self.pool, function);
        let flag = self.add_variable(wrapper);
        self.pool.items[call].operands.push(Word::Id(flag));
        let entry = self.entries.remove(&function).unwrap_or_default();
        functions::move_entry(self.pool, &entry, wrapper);
        let (name, linkage) = match self.linkage(function) {
            Some(annotation) => (self.pool[annotation].string(2), self.pool[annotation].literals(2).pop()),
            None => {
                // Drivers place barriers and local memory best in the kernel itself.
                self.pool.items[function].operands[0] = Word::Literal(FunctionControl::Inline.0);
                (entry.first().map(|&id| self.pool[id].string(2)).unwrap_or_default(), None)
            }
        };
        let is_weak = linkage::is_marked_weak(self.pool, function);
        for annotation in std::mem::take(&mut self.pool.items[function].annotations) {
            if !std::mem::replace(&mut self.pool.items[annotation].is_removed, true) {
                functions::annotate_like(self.pool, wrapper, annotation);
            }
        }
        let name = name + TWIN;
        functions::set_linkage(self.pool, function, &name, linkage.unwrap_or(LinkageType::Export.0));
        functions::set_name(self.pool, function, &if is_weak { format!("{WEAK}{name}") } else { name });
    }

    /// Tells phis of their new predecessors. A loop's header that was split loses its `OpLoopMerge`, which is a hint.
    fn fix_split_blocks(&mut self) {
        let mut label = 0;
        for (id, item) in self.pool.items.iter_mut().enumerate() {
            match item.op {
                Op::Label => label = id,
                Op::LoopMerge if self.splits.contains_key(&label) => item.is_removed = true,
                Op::Phi => {
                    for word in item.operands.iter_mut().skip(1).step_by(2) {
                        if let Word::Id(from) = word {
                            *from = self.splits.get(from).map_or(*from, |last| last.1);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}
