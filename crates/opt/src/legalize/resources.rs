//! Removes the phis and selects of resources, by sinking the instruction that produces the resource through them.
//!
//! Phis and selects that feed each other form a web. If all values that enter a web are given by the same kind of
//! instruction, each member becomes that instruction, on a phi or select of its operands: `phi(load p, load q)` is
//! `load phi(p, q)`. One run moves one instruction. What is left in the end is a phi of array indices, or none, unless
//! the shader really chooses between two variables. An undefined value agrees with any other.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Block, Function, Id, Operand, Operands};

use crate::context::Context;
use crate::info::TypeFlags;
use crate::{edit, memory};

struct Web {
    members: Vec<Id>,
    /// The defined values that enter the web.
    sources: Vec<Id>,
    is_non_uniform: bool,
}

pub(super) fn trace_resources(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let info = cx.info;
    let is_resource =
        |arena: &Arena, id: Id| info.type_flags(arena, arena.ty(id)).intersects(TypeFlags::RESOURCE);
    let loads_descriptors =
        |arena: &Arena, load: Id| is_resource(arena, load) && loads_descriptor(arena, load);
    if memory::narrow_loads(cx.arena, function, loads_descriptors, |_, _, _| true) {
        return true;
    }
    let mut members = Vec::new();
    for block in function.block_ids() {
        let is_member =
            |&id: &Id| matches!(cx.arena.op(id), Op::Phi | Op::Select) && is_resource(cx.arena, id);
        members.extend(function[block].insts().filter(is_member).map(|id| (id, block)));
    }
    let mut rewriter = Rewriter {
        arena: cx.arena,
        function,
        blocks: members.iter().copied().collect(),
        before: FxHashMap::default(),
    };
    let mut changed = false;
    for web in webs(rewriter.arena, members.iter().map(|member| member.0)) {
        changed |= rewriter.remove(&web);
    }
    rewriter.place();
    changed
}

fn loads_descriptor(arena: &Arena, load: Id) -> bool {
    arena.storage_class(arena.arg(load, 0)) == Some(StorageClass::UniformConstant)
}

/// The positions of the operands between which a phi or a select chooses.
fn choices(arena: &Arena, member: Id) -> impl Iterator<Item = usize> + Clone + use<> {
    let count = arena.operands(member).len();
    if arena.op(member) == Op::Phi { (0..count).step_by(2) } else { (1..count).step_by(1) }
}

/// The copies that are left only say that a value is not uniform.
fn without_copies(arena: &Arena, mut value: Id) -> Id {
    while arena.op(value) == Op::CopyObject {
        value = arena.arg(value, 0);
    }
    value
}

fn webs(arena: &Arena, members: impl Iterator<Item = Id> + Clone) -> Vec<Web> {
    let inputs = |member: Id| choices(arena, member).map(move |position| arena.arg(member, position));
    let mut neighbors: FxHashMap<Id, Vec<Id>> = members.clone().map(|member| (member, Vec::new())).collect();
    for member in members.clone() {
        for input in inputs(member).map(|input| without_copies(arena, input)) {
            if let Some(list) = neighbors.get_mut(&input) {
                list.push(member);
                neighbors.entry(member).or_default().push(input);
            }
        }
    }
    let (mut webs, mut seen) = (Vec::new(), FxHashSet::default());
    for first in members {
        let (mut members, mut pending) = (Vec::new(), vec![first]);
        while let Some(member) = pending.pop() {
            if seen.insert(member) {
                members.push(member);
                pending.extend(&neighbors[&member]);
            }
        }
        let all = members.iter().flat_map(|&member| inputs(member).chain([member]));
        let is_non_uniform = all.clone().any(|value| arena.has_decoration(value, Decoration::NonUniform));
        let is_source = |value: &Id| !neighbors.contains_key(value) && !arena.is_undef(*value);
        let sources: Vec<Id> = all.map(|value| without_copies(arena, value)).filter(is_source).collect();
        webs.extend((!sources.is_empty()).then_some(Web { members, sources, is_non_uniform }));
    }
    webs
}

/// Whether `id` is available in every block of its function.
fn is_everywhere(arena: &Arena, id: Id) -> bool {
    matches!(arena.effect(id), Effect::Declaration | Effect::Allocates)
}

/// The positions of the operands that need a web of their own, if one instruction can stand for all of `sources`.
fn varying_operands(arena: &Arena, sources: &[Id]) -> Option<Vec<usize>> {
    let (model, op) = (sources[0], arena.op(sources[0]));
    let can_move = match op {
        Op::Load => loads_descriptor(arena, model),
        Op::AccessChain | Op::InBoundsAccessChain | Op::SampledImage | Op::Image => true,
        Op::CompositeConstruct | Op::CompositeExtract => true,
        _ => false,
    };
    let is_alike = |&other: &Id| {
        (arena.op(other), arena.ty(other), arena.operands(other).len())
            == (op, arena.ty(model), arena.operands(model).len())
            && arena.literals(other).eq(arena.literals(model))
    };
    (can_move && sources.iter().all(is_alike)).then_some(())?;

    let (mut varying, mut indexed) = (Vec::new(), arena.pointee(arena.arg(model, 0)));
    for (position, own) in
        (0..arena.operands(model).len()).map(|at| (at, arena.arg(model, at))).filter(|arg| arg.1.is_some())
    {
        let mut others = sources.iter().map(|&source| arena.arg(source, position));
        let is_index = position > 0 && edit::is_access_chain(arena, model);
        // Indices may differ in sign, which means nothing.
        let is_same = |other: Id| {
            other == own
                || is_index
                    && arena
                        .constant_index(other)
                        .is_some_and(|index| arena.constant_index(own) == Some(index))
        };
        let agrees = |other: Id| {
            arena.ty(other) == arena.ty(own)
                || is_index && arena.shape(arena.ty(other)) == arena.shape(arena.ty(own))
        };
        if !(is_everywhere(arena, own) && others.clone().all(is_same)) {
            (others.all(agrees) && !(is_index && arena.op(indexed) == Op::TypeStruct)).then_some(())?;
            varying.push(position);
        }
        if is_index {
            indexed = edit::type_at(arena, indexed, &[own]);
        }
    }
    Some(varying)
}

struct Rewriter<'a> {
    arena: &'a mut Arena,
    function: &'a mut Function,
    /// The block of each member of any web.
    blocks: FxHashMap<Id, Block>,
    /// The new instructions that go before a select.
    before: FxHashMap<Id, Vec<Id>>,
}

impl Rewriter<'_> {
    fn remove(&mut self, web: &Web) -> bool {
        let model = web.sources[0];
        let (op, operands) =
            if is_everywhere(self.arena, model) && web.sources.iter().all(|&other| other == model) {
                (Op::CopyObject, Operands::from_slice(&[model.into()]))
            } else {
                (self.arena.op(model), Operands::from_slice(self.arena.operands(model)))
            };
        let varying =
            if op == Op::CopyObject { Some(Vec::new()) } else { varying_operands(self.arena, &web.sources) };
        let Some(varying) = varying else { return false };

        let twins: Vec<_> = varying.iter().map(|&position| self.parallel_web(web, position)).collect();
        let is_non_uniform = web.is_non_uniform
            || web.sources.iter().any(|&source| self.arena.has_decoration(source, Decoration::NonUniform));
        for &member in &web.members {
            let mut operands = operands.clone();
            varying
                .iter()
                .zip(&twins)
                .for_each(|(&position, twins)| operands[position] = twins[&member].into());
            self.arena.rewrite(member, op, &operands);
            self.arena.set_ty(member, self.arena.ty(model));
            if is_non_uniform {
                edit::decorate(self.arena, member, Decoration::NonUniform);
            }
        }
        true
    }

    /// Copies a web, so that the copy carries the operand at `position` of each source. Returns each member's twin.
    fn parallel_web(&mut self, web: &Web, position: usize) -> FxHashMap<Id, Id> {
        let ty = self.arena.ty(self.arena.arg(web.sources[0], position));
        let mut carried = web.sources.iter().map(|&source| self.arena.arg(source, position));
        let is_non_uniform = carried.any(|value| self.arena.has_decoration(value, Decoration::NonUniform));
        let mut twins = FxHashMap::default();
        for &member in &web.members {
            let operands = Operands::from_slice(self.arena.operands(member));
            let twin = self.arena.create_at(member, self.arena.op(member), ty, &operands);
            if is_non_uniform {
                edit::decorate(self.arena, twin, Decoration::NonUniform);
            }
            twins.insert(member, twin);
        }
        for &member in &web.members {
            let twin = twins[&member];
            for at in choices(self.arena, member) {
                let input = without_copies(self.arena, self.arena.arg(member, at));
                let value = match twins.get(&input) {
                    Some(&other) => other,
                    // A defined index keeps the access chain in bounds on a path that does not use it.
                    None if self.arena.is_undef(input) && self.arena.op(ty) == Op::TypeInt => {
                        self.arena.zero(ty)
                    }
                    None if self.arena.is_undef(input) => self.arena.undef(ty),
                    None => self.cast(self.arena.arg(input, position), ty, member, at),
                };
                self.arena.operands_mut(twin)[at] = Operand::Id(value);
            }
            match self.arena.op(member) {
                Op::Phi => self.function[self.blocks[&member]].phis.push(twin),
                _ => self.before.entry(member).or_default().push(twin),
            }
        }
        twins
    }

    /// Gives `value` the type `ty`, on its way into the operand `at` of `member`.
    fn cast(&mut self, value: Id, ty: Id, member: Id, at: usize) -> Id {
        if self.arena.ty(value) == ty {
            return value;
        }
        let cast = self.arena.create_at(member, Op::Bitcast, ty, &[value.into()]);
        match self.arena.operands(member).get(at + 1).and_then(|operand| operand.block()) {
            Some(from) => self.function[from].body.push(cast),
            None => self.before.entry(member).or_default().push(cast),
        }
        cast
    }

    /// Moves the former phis into their blocks' bodies, and lists the instructions that go before selects.
    fn place(mut self) {
        for block in self.function.blocks.iter_mut().filter(|_| !self.blocks.is_empty()) {
            let mut body: Vec<Id> = block.phis.extract_if(.., |phi| self.arena.op(*phi) != Op::Phi).collect();
            for &id in &block.body {
                body.extend(self.before.remove(&id).into_iter().flatten().chain([id]));
            }
            block.body = body;
        }
    }
}
