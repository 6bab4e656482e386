//! Applies edits to a copy of a module, to make a candidate.
//!
//! Several edits are made to one draft, each found in the module as it was. So nothing moves until the end: an
//! edit only keys what it removes, and blocks keep their numbers.

use std::ops::Range;

use rustc_hash::FxHashSet;
use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Cfg, Function, Id, Module, Operands};

use crate::candidate::Offer;

pub(crate) type Edit = Box<dyn Fn(&mut Draft)>;
pub(crate) type Finder = fn(&Scope<'_>, &mut Vec<Edit>);

/// A module, and the part of it that may change.
pub(crate) struct Scope<'a> {
    pub module: &'a Module,
    pub arena: &'a Arena,
    only: Option<Id>,
}

impl Scope<'_> {
    /// Whether things outside functions may change.
    pub fn is_whole(&self) -> bool {
        self.only.is_none()
    }

    /// The functions that may change, with their positions.
    pub fn functions(&self) -> impl DoubleEndedIterator<Item = (usize, &Function)> {
        let all = self.module.functions.iter().enumerate();
        all.filter(|(_, function)| {
            !function.blocks.is_empty() && self.only.is_none_or(|only| only == function.id)
        })
    }
}

pub(crate) struct Draft {
    pub module: Module,
    pub removed: FxHashSet<Id>,
    /// The functions whose edges have changed.
    reshaped: FxHashSet<usize>,
}

pub(crate) fn offer(binary: &Binary<'_>, function: Option<u32>, find: Finder) -> Option<Offer> {
    let mut module = Module::load(binary).ok()?;
    module.debug_locs_as_loaded = false;
    let is_wanted = |&id: &Id| {
        function.is_some() && module.loaded_index(id).and_then(|at| binary.inst(at).result()) == function
    };
    let only = module.functions.iter().map(|function| function.id).find(is_wanted);
    (only.is_some() == function.is_some()).then_some(())?;
    let mut edits = Vec::new();
    find(&Scope { module: &module, arena: &module.arena, only }, &mut edits);
    let count = edits.len();
    let build = move |chunk: Range<usize>| {
        let (removed, reshaped) = Default::default();
        let mut draft = Draft { module: module.clone(), removed, reshaped };
        edits[chunk].iter().for_each(|edit| edit(&mut draft));
        draft.finish(&module)
    };
    Some(Offer { count, build: Box::new(build) })
}

/// Whether a type has a null constant that any instruction may take.
pub(crate) fn has_zero(arena: &Arena, ty: Id) -> bool {
    arena.shape(ty).is_some() || matches!(arena.op(ty), Op::TypeStruct | Op::TypeArray)
}

/// The simplest value of a type.
pub(crate) fn simplest(arena: &mut Arena, ty: Id) -> Id {
    match arena.op(ty) {
        Op::TypeBool | Op::TypeInt | Op::TypeFloat => arena.zero(ty),
        _ if has_zero(arena, ty) => arena.intern(Op::ConstantNull, ty, &[]),
        _ => arena.undef(ty),
    }
}

impl Draft {
    /// Opens a function for changes to its edges.
    pub fn reshape(&mut self, function: usize) -> (&mut Arena, &mut Function) {
        self.reshaped.insert(function);
        (&mut self.module.arena, &mut self.module.functions[function])
    }

    /// Takes out the operand of `id` at `position`.
    pub fn drop_operand(&mut self, id: Id, position: usize) {
        let arena = &mut self.module.arena;
        let mut operands = Operands::from_slice(arena.operands(id));
        operands.remove(position);
        arena.rewrite(id, arena.op(id), &operands);
    }

    /// The instructions of all functions.
    pub fn code(&self) -> Vec<Id> {
        self.module.functions.iter().flat_map(Function::insts).collect()
    }

    fn finish(mut self, before: &Module) -> Option<Vec<u32>> {
        let mut cfg = Cfg::new(self.module.is_structured());
        self.purge();
        let Module { arena, functions, .. } = &mut self.module;
        for (_, function) in
            functions.iter_mut().enumerate().filter(|(index, _)| self.reshaped.contains(index))
        {
            cfg.normalize(arena, function);
        }
        // Each remaining use of a removed value, also of one in an unreachable block, gets the simplest value of its
        // type.
        let after = self.code();
        let mut lost: FxHashSet<Id> = before.functions.iter().flat_map(Function::insts).collect();
        after.iter().for_each(|id| _ = lost.remove(id));
        let arena = &mut self.module.arena;
        for user in after {
            for position in 0..arena.operands(user).len() {
                let arg = arena.arg(user, position);
                if lost.contains(&arg) {
                    arena.operands_mut(user)[position] = simplest(arena, arena.ty(arg)).into();
                }
            }
        }
        self.module.emit(DEFAULT_MAX_ID_BOUND).ok()
    }

    fn purge(&mut self) {
        let (module, stays) = (&mut self.module, |id: &Id| !self.removed.contains(id));
        module.functions.retain(|function| stays(&function.id));
        for function in &mut module.functions {
            function.params.retain(stays);
            function.locals.retain(stays);
            function.trailer.retain(stays);
            for block in &mut function.blocks {
                block.phis.retain(stays);
                block.body.retain(stays);
            }
        }
        module.arena.edit_globals(|_, globals| globals.retain(stays));
        module.preamble.retain(stays);
        for entry in module.preamble_of(Op::EntryPoint).collect::<Vec<_>>() {
            let mut operands = Operands::from_slice(module.arena.operands(entry));
            operands.retain(|operand| operand.id().is_none_or(|id| stays(&id)));
            module.arena.rewrite(entry, Op::EntryPoint, &operands);
        }
    }
}
