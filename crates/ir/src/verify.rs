//! Checks the invariants on which passes rely: definitions dominate uses, phis match their blocks'
//! predecessors, merge instructions nest, and the instructions that passes rewrite agree in type.
//!
//! It accepts every valid module, and is no validator: it knows few of SPIR-V's rules.

use spirel_core::effects::Effect;
use spirel_core::grammar::{Op, Results};
use spirel_core::{Diagnostic, Result};

use crate::{Arena, Block, Cfg, Construct, Function, Id, IdMap, Module};

/// Where an instruction stands in its function: its block, and a position that rises through the block.
type ProgramPoint = (Block, u32);

/// A broken invariant: the instruction, and what is wrong with it.
type Check = std::result::Result<(), (Id, String)>;

/// Checks the functions of one module. It is kept between passes, so that it allocates once.
pub struct Verifier {
    cfg: Cfg,
    points: IdMap<ProgramPoint>,
    globals: IdMap<()>,
    globals_seen: usize,
    checks_types: bool,
}

impl Verifier {
    /// A verifier for `module`, to which passes may add global declarations and functions.
    pub fn new(module: &Module) -> Verifier {
        let mut globals = IdMap::default();
        let placeholders = (module.end.0 + 1..module.numbers.len() as u32).map(Id);
        let trailers = module.functions.iter().flat_map(|function| &function.trailer);
        let listed = module.preamble.iter().chain(&module.groups).chain(trailers).copied();
        listed.chain(placeholders).for_each(|id| globals.insert(id, ()));
        let (cfg, points) = (Cfg::new(module.is_structured()), IdMap::default());
        Verifier { cfg, points, globals, globals_seen: 0, checks_types: true }
    }

    /// A verifier that lets the types of operands disagree, as they may in the code of an HLSL front end.
    pub fn of_structure(module: &Module) -> Verifier {
        Verifier { checks_types: false, ..Verifier::new(module) }
    }

    /// Checks the global declarations and every function. An error comes with the offending instruction.
    pub fn module(&mut self, module: &Module) -> Result<(), (Id, Diagnostic)> {
        self.declarations(module).map_err(|(id, what)| (id, invalid(module, id, &what)))?;
        module.functions.iter().try_for_each(|function| self.function(module, function))
    }

    /// Checks one function.
    pub fn function(&mut self, module: &Module, function: &Function) -> Result<(), (Id, Diagnostic)> {
        let arena = &module.arena;
        arena.globals().iter().skip(self.globals_seen).for_each(|&id| self.globals.insert(id, ()));
        self.globals_seen = arena.globals().len();
        arena.imports.iter().for_each(|import| self.globals.insert(import.0, ()));
        if function.blocks.is_empty() {
            return Ok(());
        }
        self.cfg.analyze_unordered(arena, function);
        self.body(module, function).map_err(|(id, what)| {
            (id, invalid(module, id, &format!("in the function {}, {what}", module.describe(function.id))))
        })
    }

    /// Types and constants come after their parts, so that none contains itself.
    fn declarations(&mut self, module: &Module) -> Check {
        let arena = &module.arena;
        for &id in arena.globals() {
            if arena.op(id) == Op::TypeForwardPointer {
                self.globals.insert(arena.arg(id, 0), ());
            }
            let ordered = arena.is_constant(id) || arena.element_type(id, 0).is_some();
            let ty = Some(arena.ty(id)).filter(|ty| ty.is_some());
            if let Some(part) = arena.args(id).chain(ty).find(|&part| ordered && !self.globals.contains(part))
            {
                return Err((id, format!("it uses {} before its declaration", module.describe(part))));
            }
            self.globals.insert(id, ());
        }
        Ok(())
    }

    fn body(&mut self, module: &Module, function: &Function) -> Check {
        let arena = &module.arena;
        self.points.clear();
        function
            .params
            .iter()
            .chain(&function.locals)
            .for_each(|&id| self.points.insert(id, (Block::ENTRY, 0)));
        for block in function.block_ids() {
            for (id, position) in function[block].insts().zip(1..) {
                if self.points.contains(id) || arena.resolve(id) != id {
                    return Err((id, "it is listed twice, or was replaced".into()));
                }
                self.points.insert(id, (block, position));
            }
        }
        if let Some(&from) = self.cfg.predecessors(Block::ENTRY).first() {
            return Err((function[from].terminator, "it branches to the entry block".into()));
        }
        for &local in &function.locals {
            self.uses(module, local, (Block::ENTRY, 1))?;
        }
        let mut is_merge = vec![false; function.blocks.len()];
        for block in function.block_ids() {
            self.merge_instruction(arena, function, block, &mut is_merge)?;
            if !self.cfg.is_reachable(block) {
                continue;
            }
            function[block].phis.iter().try_for_each(|&phi| self.phi(module, phi, block))?;
            for (id, position) in function[block].insts().zip(1..).skip(function[block].phis.len()) {
                self.uses(module, id, (block, position))?;
                (!self.checks_types || types(arena, id))
                    .then_some(())
                    .ok_or_else(|| (id, "its operands have the wrong types".to_string()))?;
            }
        }
        Ok(())
    }

    fn merge_instruction(
        &self,
        arena: &Arena,
        function: &Function,
        block: Block,
        is_merge: &mut [bool],
    ) -> Check {
        let Some(merge) = function.merge_target(arena, block) else { return Ok(()) };
        let fits = match arena.op(function[block].terminator) {
            Op::Branch => function.construct(arena, block) == Some(Construct::Loop),
            Op::Switch => function.construct(arena, block) == Some(Construct::Switch),
            op => op == Op::BranchConditional,
        };
        let encloses =
            !self.cfg.is_structured() || !self.cfg.is_reachable(merge) || self.cfg.dominates(block, merge);
        let what = if !fits {
            "the wrong kind of branch follows it"
        } else if std::mem::replace(&mut is_merge[merge.index()], true) {
            "its merge block belongs to another header too"
        } else if merge == block || function.continue_target(arena, block) == Some(merge) {
            "its merge block is its own block, or its continue target"
        } else if self.cfg.is_reachable(block) && !encloses {
            "its block does not dominate its merge block"
        } else {
            return Ok(());
        };
        Err((function[block].merge, what.into()))
    }

    fn phi(&self, module: &Module, phi: Id, block: Block) -> Check {
        let arena = &module.arena;
        let mut sources: smallvec::SmallVec<[Block; 8]> = arena.targets(phi).collect();
        sources.sort_unstable();
        if sources[..] != *self.cfg.predecessors(block) {
            return Err((phi, "it does not list each predecessor of its block once".into()));
        }
        for (value, from) in arena.incoming(phi).filter(|&(_, from)| self.cfg.is_reachable(from)) {
            self.available(module, phi, value, (from, u32::MAX))?;
            if self.checks_types && arena.ty(value) != arena.ty(phi) && !arena.is_pinned(value) {
                return Err((phi, format!("{} has another type", module.describe(value))));
            }
        }
        Ok(())
    }

    fn uses(&self, module: &Module, user: Id, point: ProgramPoint) -> Check {
        let arena = &module.arena;
        if arena.op(user).results() == Results::Typed && !self.globals.contains(arena.ty(user)) {
            return Err((user, "its result type is not a type".into()));
        }
        arena.args(user).try_for_each(|arg| self.available(module, user, arg, point))
    }

    #[inline]
    fn available(&self, module: &Module, user: Id, value: Id, (block, position): ProgramPoint) -> Check {
        let arena = &module.arena;
        let available = match self.points.get(value) {
            Some((def_block, at)) if def_block == block => at < position,
            Some((def_block, _)) => self.cfg.dominates(def_block, block),
            None => self.globals.contains(value) || arena.op(value) == Op::Function,
        };
        // Debug information may refer to what comes later, or is gone; it is fixed before it is written.
        match available || arena.effect(user) == Effect::Debug {
            true => Ok(()),
            false => Err((
                user,
                format!("the definition of {} does not dominate this use", module.describe(value)),
            )),
        }
    }
}

/// Whether the types agree, in the instructions whose operands passes take apart.
fn types(arena: &Arena, id: Id) -> bool {
    let (ty, arg) = (arena.ty(id), |position| arena.arg(id, position));
    let inside = |composite: Id| {
        arena.literals(id).try_fold(composite, |ty, index| match arena.element_count(ty) {
            Some(count) => (index < count).then(|| arena.element_type(ty, index)),
            None => Some(Id::NONE),
        })
    };
    let agrees =
        |found: Option<Id>, wanted: Id| found.is_some_and(|found| found == wanted || !found.is_some());
    if arena.args(id).any(|arg| arena.op(arg) == Op::Nop) {
        return true;
    }
    match arena.op(id) {
        Op::Load => arena.storage_class(arg(0)).is_some() && agrees(Some(arena.pointee(arg(0))), ty),
        Op::Store => arena.storage_class(arg(0)).is_some() && arena.ty(arg(1)).is_some(),
        Op::AccessChain | Op::InBoundsAccessChain => {
            arena.pointee(id).is_some() && arena.pointee(arg(0)).is_some()
        }
        Op::CompositeExtract => agrees(inside(arena.ty(arg(0))), ty),
        Op::CompositeInsert => arena.ty(arg(1)) == ty && agrees(inside(ty), arena.ty(arg(0))),
        Op::CopyObject => arena.ty(arg(0)) == ty,
        Op::Select => arena.ty(arg(1)) == ty && arena.ty(arg(2)) == ty,
        Op::BranchConditional => arena.op(arena.ty(arg(0))) == Op::TypeBool,
        Op::FunctionCall => {
            let parameters = arena.operands(arena.arg(arg(0), 1)).len();
            arena.op(arg(0)) == Op::Function
                && arena.ty(arg(0)) == ty
                && parameters == arena.operands(id).len()
        }
        _ => true,
    }
}

fn invalid(module: &Module, id: Id, what: &str) -> Diagnostic {
    Diagnostic::new("invalid-module", format!("{} is invalid: {what}", module.arena.op(id)))
}
