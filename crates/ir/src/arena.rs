//! The storage of all instructions and their operands.
//!
//! There are no use lists. [`Arena::replace_all_uses`] takes constant time: it leaves a link to the new value, which
//! users follow when they next read the operand. So the slice from [`Arena::operands`] may hold stale ids: read ids
//! through [`Arena::arg`] and [`Arena::args`], or call [`Arena::refresh`] first.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use bitflags::bitflags;
use hashbrown::HashTable;
use rustc_hash::FxHasher;
use spirel_core::binary::encode_string;
use spirel_core::effects::Effect;
use spirel_core::grammar::{ExtSet, Glsl, Import, Op, OpenCl};
use spirel_core::scalar::Operation;

use crate::Block;
use crate::debug_loc::{DebugLoc, DebugLocData};
use crate::id::{Id, Operand, Operands};

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct State: u8 {
        /// The three low bits say how near the last visit found an edit: see `changes`.
        const NEAR_EDIT = 0b111;
        /// The node is new, or was edited since it was last visited.
        const EDITED = 1 << 3;
        const FLAGGED_FOR_RULES = 1 << 4;
        const FLAGGED_TO_PLACE = 1 << 5;
        /// An instruction that the grammar cannot decode may name this node by its number.
        const PINNED = 1 << 6;
        /// Replaced by the node in `ty`.
        const REPLACED = 1 << 7;
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Node {
    pub op: Op,
    pub effect: Effect,
    pub state: State,
    pub ty: Id,
    pub start: u32,
    pub len: u32,
}

impl Node {
    /// Where its operands are in the pool.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// The cold fields of a node, kept apart so that nodes stay small.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extra {
    /// The node's first annotation. In an annotation, the next one.
    pub annotations: Id,
    pub debug_loc: DebugLoc,
}

/// Every instruction of a module, and the order of those at global scope.
#[derive(Clone)]
pub struct Arena {
    pub(crate) nodes: Vec<Node>,
    pub(crate) extras: Vec<Extra>,
    pub(crate) pool: Vec<Operand>,
    /// A bit for each decoration that was ever attached, so that the search for any other ends at once.
    pub(crate) decoration_filter: u128,
    pub(crate) debug_locs: Vec<DebugLocData>,
    pub(crate) imports: Vec<(Id, Import)>,
    /// The imports that a pass created, and that are not in the preamble yet.
    pub(crate) new_imports: Vec<Id>,
    /// Types, constants and global variables, each after what it uses.
    pub(crate) globals: Vec<Id>,
    /// The hash-consing table, which holds the shareable declarations among the first `interned_up_to` globals.
    pub(crate) interned: HashTable<Id>,
    pub(crate) interned_up_to: usize,
}

impl Arena {
    pub(crate) fn with_capacity(nodes: usize, operands: usize) -> Arena {
        let mut arena = Arena {
            nodes: Vec::with_capacity(nodes),
            extras: Vec::with_capacity(nodes),
            pool: Vec::with_capacity(operands),
            decoration_filter: 0,
            debug_locs: vec![DebugLocData::default(); DebugLoc::RESERVED],
            imports: Vec::new(),
            new_imports: Vec::new(),
            globals: Vec::new(),
            interned: HashTable::new(),
            interned_up_to: 0,
        };
        arena.create(Op::Nop, Id::NONE, &[]);
        arena
    }

    /// How many nodes were ever made, dead ones included.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// Makes an instruction that no list holds yet. `ty` is [`Id::NONE`] if it has no result type.
    #[inline]
    pub fn create(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let start = self.pool.len();
        self.pool.extend_from_slice(operands);
        self.finish_node(op, ty, start, DebugLoc::ANY)
    }

    /// Creates an instruction with the debug location of `origin`.
    #[inline]
    pub fn create_at(&mut self, origin: Id, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let id = self.create(op, ty, operands);
        self.set_debug_loc(id, self.debug_loc(origin));
        id
    }

    /// Makes a node of the operands that were added to the pool from `start` on.
    #[inline(always)]
    pub(crate) fn finish_node(&mut self, op: Op, ty: Id, start: usize, debug_loc: DebugLoc) -> Id {
        let id = Id(self.nodes.len() as u32);
        let (effect, len) = (self.classify(op, &self.pool[start..]), (self.pool.len() - start) as u32);
        self.nodes.push(Node { op, effect, state: State::EDITED, ty, start: start as u32, len });
        self.extras.push(Extra { annotations: Id::NONE, debug_loc });
        id
    }

    #[inline(always)]
    fn classify(&self, op: Op, operands: &[Operand]) -> Effect {
        match (op, operands) {
            (
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR,
                &[Operand::Id(set), Operand::Literal(number), ..],
            ) => self.import(set).map_or(Effect::Opaque, |import| Effect::of_extended(import, number)),
            _ => Effect::of(op),
        }
    }

    /// Clones an instruction, with its operands, annotations and debug location.
    #[inline]
    pub fn duplicate(&mut self, id: Id) -> Id {
        let (node, copy) = (self.nodes[id.index()], Id(self.nodes.len() as u32));
        self.nodes.push(Node { start: self.pool.len() as u32, state: State::EDITED, ..node });
        self.pool.extend_from_within(node.range());
        self.extras.push(self.extras[id.index()]);
        copy
    }

    /// Gives an instruction another opcode and operands. Its users, type and decorations stay.
    pub fn rewrite(&mut self, id: Id, op: Op, operands: &[Operand]) {
        let effect = self.classify(op, operands);
        let node = &mut self.nodes[id.index()];
        if operands.len() > node.len as usize {
            node.start = self.pool.len() as u32;
            self.pool.extend_from_slice(operands);
        } else {
            self.pool[node.start as usize..][..operands.len()].copy_from_slice(operands);
        }
        (node.op, node.effect, node.len) = (op, effect, operands.len() as u32);
        node.state |= State::EDITED;
    }

    /// Gives `id` the opcode, type, operands and decorations of `source`. Its users, name and debug location stay.
    pub fn overwrite(&mut self, id: Id, source: Id) {
        let name = self.annotations(id).find(|&annotation| self.op(annotation) == Op::Name);
        self.nodes[id.index()] = self.nodes[source.index()];
        self.share_annotations(source, id);
        if let Some(name) = name {
            let copy = self.duplicate(name);
            self.attach(id, copy);
        }
    }

    /// Makes every use of `old` a use of `new`. The caller takes `old` out of its list.
    #[inline]
    pub fn replace_all_uses(&mut self, old: Id, new: Id) {
        let new = self.resolve(new);
        assert!(old != new && old.is_some(), "a value cannot replace itself");
        self.nodes[old.index()] =
            Node { op: Op::Nop, effect: Effect::Pure, state: State::REPLACED, ty: new, start: 0, len: 0 };
    }

    /// The instruction that now stands for `id`.
    #[inline]
    pub fn resolve(&self, id: Id) -> Id {
        resolve(&self.nodes, id)
    }

    /// Replaces the stale ids among an instruction's operands.
    #[inline]
    pub fn refresh(&mut self, id: Id) {
        self.map_args(id, |arg| arg);
    }

    /// The opcode of `id`.
    #[inline]
    pub fn op(&self, id: Id) -> Op {
        self.nodes[id.index()].op
    }

    /// The side effects of `id`.
    #[inline]
    pub fn effect(&self, id: Id) -> Effect {
        self.nodes[id.index()].effect
    }

    /// The result type of `id`.
    #[inline]
    pub fn ty(&self, id: Id) -> Id {
        self.nodes[id.index()].ty
    }

    /// Changes the result type of `id`.
    pub fn set_ty(&mut self, id: Id, ty: Id) {
        self.nodes[id.index()].ty = ty;
        self.touch(id);
    }

    /// Whether `id` must keep its number and stay as it is, as something outside the grammar may name it.
    #[inline]
    pub fn is_pinned(&self, id: Id) -> bool {
        self.nodes[id.index()].state.contains(State::PINNED)
    }

    /// The operands of `id` as they are stored, where ids may be stale.
    #[inline]
    pub fn operands(&self, id: Id) -> &[Operand] {
        &self.pool[self.nodes[id.index()].range()]
    }

    /// The operands of `id`, to change in place.
    #[inline]
    pub fn operands_mut(&mut self, id: Id) -> &mut [Operand] {
        let node = &mut self.nodes[id.index()];
        node.state |= State::EDITED;
        &mut self.pool[node.range()]
    }

    /// The operand at this position if it is an id, and otherwise [`Id::NONE`].
    #[inline]
    pub fn arg(&self, id: Id, position: usize) -> Id {
        self.operand(id, position).and_then(Operand::id).map_or(Id::NONE, |arg| self.resolve(arg))
    }

    #[inline(always)]
    fn operand(&self, id: Id, position: usize) -> Option<Operand> {
        let node = &self.nodes[id.index()];
        (position < node.len as usize).then(|| self.pool[node.start as usize + position])
    }

    /// The operands of `id` that are ids.
    #[inline]
    pub fn args(&self, id: Id) -> impl DoubleEndedIterator<Item = Id> + Clone {
        self.operands(id).iter().filter_map(|operand| operand.id()).map(|arg| self.resolve(arg))
    }

    /// The operand at this position if it is a literal.
    #[inline]
    pub fn literal(&self, id: Id, position: usize) -> Option<u32> {
        self.operand(id, position)?.literal()
    }

    /// The operands of `id` that are literals.
    #[inline]
    pub fn literals(&self, id: Id) -> impl Iterator<Item = u32> + Clone {
        self.operands(id).iter().filter_map(|operand| operand.literal())
    }

    /// The operands of `id` that are blocks. A switch may name one more than once.
    #[inline]
    pub fn targets(&self, id: Id) -> impl DoubleEndedIterator<Item = Block> + Clone {
        self.operands(id).iter().filter_map(|operand| operand.block())
    }

    /// Passes each block that `id` names through `map`. This does not count as an edit of `id`.
    #[inline]
    pub fn map_targets(&mut self, id: Id, mut map: impl FnMut(Block) -> Block) {
        for operand in &mut self.pool[self.nodes[id.index()].range()] {
            if let Operand::Block(block) = operand {
                *block = map(*block);
            }
        }
    }

    /// Passes each id among the operands of `id` through `map`.
    #[inline]
    pub fn map_args(&mut self, id: Id, mut map: impl FnMut(Id) -> Id) {
        let nodes = &mut self.nodes[..];
        for operand in &mut self.pool[nodes[id.index()].range()] {
            if let Operand::Id(arg) = operand {
                let new = map(resolve(nodes, *arg));
                if std::mem::replace(arg, new) != new {
                    nodes[id.index()].state |= State::EDITED;
                }
            }
        }
    }

    /// The values of a phi, each with the block that it comes from.
    #[inline]
    pub fn incoming(&self, phi: Id) -> impl Iterator<Item = (Id, Block)> + Clone {
        let pairs = self.operands(phi).as_chunks().0.iter();
        pairs.filter_map(|[value, from]| Some((self.resolve(value.id()?), from.block()?)))
    }

    #[inline]
    fn import(&self, id: Id) -> Option<Import> {
        self.imports.iter().find(|import| import.0 == id).map(|import| import.1)
    }

    /// Whether the module imports `set`.
    pub fn has_import(&self, set: ExtSet) -> bool {
        self.imports.iter().any(|import| import.1.set == Some(set))
    }

    /// Finds or creates the import of `set`. After a pass, [`Module::list_imports`](crate::Module::list_imports) must be called.
    pub fn import_of(&mut self, set: ExtSet) -> Id {
        if let Some(import) = self.imports.iter().find(|import| import.1.set == Some(set)) {
            return import.0;
        }
        let name: Operands = encode_string(set.import_name().as_bytes()).map(Operand::Literal).collect();
        let id = self.create(Op::ExtInstImport, Id::NONE, &name);
        self.imports.push((id, Import::named(set.import_name())));
        self.new_imports.push(id);
        id
    }

    /// The set and number of an extended instruction whose set has a grammar.
    #[inline]
    pub fn extended(&self, id: Id) -> Option<(ExtSet, u32)> {
        matches!(self.op(id), Op::ExtInst | Op::ExtInstWithForwardRefsKHR).then_some(())?;
        Some((self.import(self.arg(id, 0))?.set?, self.literal(id, 1)?))
    }

    /// What `id` computes, in the terms of the scalar semantics, and the position of its first input.
    #[inline]
    pub fn operation(&self, id: Id) -> (Operation, usize) {
        match self.extended(id) {
            Some((ExtSet::Glsl, number)) => (Operation::Glsl(Glsl(number)), 2),
            Some((ExtSet::OpenCl, number)) => (Operation::OpenCl(OpenCl(number)), 2),
            _ => (Operation::Core(self.op(id)), 0),
        }
    }

    /// A hash that is equal for equal opcodes, types and operands.
    #[inline]
    pub fn hash_of(op: Op, ty: Id, operands: &[Operand]) -> u64 {
        let mut hasher = FxHasher::default();
        (u64::from(op.0) << 32 | u64::from(ty.0)).hash(&mut hasher);
        operands.iter().for_each(|operand| hasher.write_u32(operand.bits()));
        hasher.finish()
    }
}

#[inline(always)]
fn resolve(nodes: &[Node], mut id: Id) -> Id {
    while let Node { state, ty: next, .. } = nodes[id.index()]
        && state.contains(State::REPLACED)
    {
        id = next;
    }
    id
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hot_structs_stay_small() {
        assert_eq!((size_of::<Node>(), size_of::<Extra>(), size_of::<Operand>()), (16, 8, 8));
    }

    #[test]
    fn users_see_the_replacement_of_a_value() {
        let mut arena = Arena::with_capacity(0, 0);
        let [a, b, c] = [(); 3].map(|()| arena.create(Op::Undef, Id::NONE, &[]));
        let user = arena.create(Op::CompositeExtract, Id::NONE, &[a.into(), 1.into()]);
        arena.replace_all_uses(a, b);
        arena.replace_all_uses(b, c);
        assert_eq!(arena.arg(user, 0), c);
        arena.refresh(user);
        assert_eq!(arena.operands(user), [c.into(), 1.into()]);
    }
}
