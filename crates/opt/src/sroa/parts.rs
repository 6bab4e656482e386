//! The tree of parts of each local variable, and what becomes of each part.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::effects::{DecorationRole, Effect};
use spirel_core::grammar::{Decoration, Op, ShaderDebugInfo};
use spirel_ir::{Arena, Block, Function, Id, PooledMap};

use crate::analysis::alias::{has_plain_operands, is_chain, takes_only_numbers};
use crate::context::Context;
use crate::debug;
use crate::info::TypeFlags;

/// A struct of at most this many leaves is split even if it is only ever copied, so that each member
/// gets phis, and is found dead, on its own.
const MAX_EAGER_LEAVES: u16 = 32;

/// An array that is loaded whole is put together from its elements each time. Past this length, that is done only if
/// most of them are accessed singly anyway.
const MAX_GATHERED: u32 = 128;

/// The most operands that a gathering instruction is given. No struct has more members.
const MAX_WIDTH: u32 = 1 << 14;

/// The budget for splitting: how many accesses to parts it may add for a function, and for each of its accesses.
const BUDGET: usize = 1 << 14;
const BUDGET_PER_ACCESS: usize = 64;

/// Types can nest without limit. Parts, over which this pass recurses, cannot.
const MAX_DEPTH: u8 = 24;

pub(super) type PartIndex = u32;

/// The part that each pointer leads to, or into.
pub(super) type PointerParts<'a> = PooledMap<'a, PartIndex>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// The part is replaced by its children.
    Split,
    /// The part becomes the SSA value in this slot.
    Value(u32),
    /// The part stays in memory, in this variable.
    Memory(Id),
}

pub(super) struct Part {
    pub ty: Id,
    pub variable: Id,
    pub parent: Option<PartIndex>,
    /// The part's index in its parent.
    pub index: u32,
    pub depth: u8,
    /// The children, sorted by index once the part is split. A child that nothing reads may be missing.
    pub children: SmallVec<[PartIndex; 4]>,
    /// The part whose fate decides this one's: itself, unless it lies in a value or in memory.
    pub owner: PartIndex,
    pub fate: Fate,
    /// The SSA slots within the part.
    pub slots: Range<u32>,
    /// Whether the part is a vector's lane, chosen by the last index of the chain that leads here.
    pub is_dynamic_lane: bool,
    needs_address: bool,
    has_addressed_part: bool,
    has_written_part: bool,
    traffic: Traffic,
}

/// How often a part is read and written whole.
#[derive(Clone, Copy, Default)]
struct Traffic {
    reads: usize,
    writes: usize,
}

pub(super) struct Access {
    pub block: Block,
    pub part: PartIndex,
    pub is_write: bool,
}

pub(super) struct Parts {
    pub parts: Vec<Part>,
    /// The part that each slot holds.
    pub slots: Vec<PartIndex>,
    /// Every load and store, in order.
    pub accesses: Vec<Access>,
    /// Each variable's `DebugDeclare` instructions.
    pub declares: FxHashMap<Id, SmallVec<[Id; 1]>>,
    /// The variables that have an initialiser, with it.
    pub initialized: Vec<(PartIndex, Id)>,
    /// Whether a pointer into one variable is stored, perhaps in another.
    pub has_stored_pointer: bool,
    roots: u32,
    /// Whether addressing is logical.
    logical: bool,
    budget: usize,
    children: FxHashMap<(PartIndex, u32), PartIndex>,
}

/// An array whose length is yet to be specialised counts as too long to be gathered.
fn length(arena: &Arena, ty: Id) -> Option<u32> {
    arena.element_count(ty).or((arena.op(ty) == Op::TypeArray).then_some(u32::MAX))
}

/// Whether a load of type `ty` can give `value` as it is. HLSL front ends leave an image's format out of the type of
/// a variable, and legalisation takes it from the value.
#[inline]
fn fits(arena: &Arena, value: Id, ty: Id) -> bool {
    arena.ty(value) == ty || [arena.ty(value), ty].iter().all(|&ty| arena.op(ty) == Op::TypeImage)
}

const DYNAMIC_LANE: u32 = u32::MAX;

impl std::ops::Index<PartIndex> for Parts {
    type Output = Part;

    fn index(&self, index: PartIndex) -> &Part {
        &self.parts[index as usize]
    }
}

impl std::ops::IndexMut<PartIndex> for Parts {
    fn index_mut(&mut self, index: PartIndex) -> &mut Part {
        &mut self.parts[index as usize]
    }
}

impl Parts {
    /// Plans the promotion, if there is any to do, and updates the function's list of variables.
    /// It also fills `pointers`.
    pub fn of(
        cx: &mut Context<'_>,
        function: &mut Function,
        pointers: &mut PointerParts<'_>,
    ) -> Option<Parts> {
        let mut parts = Parts {
            parts: Vec::with_capacity(2 * function.locals.len()),
            slots: Vec::new(),
            accesses: Vec::with_capacity(4 * function.locals.len()),
            declares: FxHashMap::default(),
            initialized: Vec::new(),
            has_stored_pointer: false,
            roots: 0,
            logical: cx.info.logical,
            budget: 0,
            children: FxHashMap::default(),
        };
        let arena = &*cx.arena;
        for &variable in &function.locals {
            let is_ordered = arena.has_role(variable, DecorationRole::Opaque)
                || cx.info.type_flags(arena, arena.pointee(variable)).intersects(TypeFlags::ORDERED);
            if arena.op(variable) == Op::Variable && !is_ordered {
                let root = parts.add(arena.pointee(variable), variable, None, 0);
                pointers.insert(variable, root);
                if let Some(initializer) = Some(arena.arg(variable, 1)).filter(|id| id.is_some()) {
                    parts.initialized.push((root, initializer));
                    parts.access(Block::ENTRY, root, true);
                }
            }
        }
        parts.roots = Some(parts.parts.len() as u32).filter(|&count| count > 0)?;
        for block in function.block_ids() {
            for &id in function[block].body.iter().filter(|&&id| !takes_only_numbers(arena.op(id))) {
                parts.scan(arena, pointers, id, block);
            }
        }
        for block in &function.blocks {
            for &phi in block.phis.iter().filter(|&&phi| arena.storage_class(phi).is_some()) {
                parts.escape_args(arena, pointers, phi);
            }
            if !matches!(arena.op(block.terminator), Op::Branch | Op::BranchConditional) {
                parts.escape_args(arena, pointers, block.terminator);
            }
        }

        let is_kept = |variable: &Id| !pointers.contains(*variable);
        let mut locals: Vec<Id> = function.locals.iter().copied().filter(is_kept).collect();
        std::mem::swap(&mut locals, &mut function.locals);
        parts.budget = BUDGET + BUDGET_PER_ACCESS * parts.accesses.len();
        (0..parts.roots).for_each(|root| parts.decide(cx, function, root, Traffic::default()));
        if parts.promoted_variables() == 0 {
            function.locals = locals;
            return None;
        }
        Some(parts)
    }

    pub fn promoted_variables(&self) -> usize {
        (0..self.roots).filter(|&root| !self.is_untouched(root)).count()
    }

    /// Whether `part` lies in a variable that stays as it is.
    pub fn is_untouched(&self, part: PartIndex) -> bool {
        self[self[part].owner].fate == Fate::Memory(self[part].variable)
    }

    /// The indices that lead down to `part` from the part at `depth` that holds it.
    pub fn path(&self, depth: u8, part: PartIndex) -> SmallVec<[u32; 4]> {
        let upwards = std::iter::successors(Some(part), |&part| self[part].parent);
        let below = upwards.take_while(|&part| self[part].depth > depth);
        let mut path: SmallVec<[u32; 4]> = below.map(|part| self[part].index).collect();
        path.reverse();
        path
    }

    fn add(&mut self, ty: Id, variable: Id, parent: Option<PartIndex>, index: u32) -> PartIndex {
        let own = self.parts.len() as u32;
        self.parts.push(Part {
            ty,
            variable,
            parent,
            index,
            depth: parent.map_or(0, |parent| self[parent].depth + 1),
            children: SmallVec::new(),
            owner: own,
            fate: Fate::Split,
            slots: 0..0,
            is_dynamic_lane: index == DYNAMIC_LANE,
            needs_address: false,
            has_addressed_part: false,
            has_written_part: false,
            traffic: Traffic::default(),
        });
        own
    }

    fn child(&mut self, arena: &Arena, parent: PartIndex, index: u32) -> PartIndex {
        let next = self.parts.len() as u32;
        let child = *self.children.entry((parent, index)).or_insert(next);
        if child == next {
            self.add(arena.element_type(self[parent].ty, index), self[parent].variable, Some(parent), index);
            self[parent].children.push(child);
        }
        child
    }

    #[inline]
    fn access(&mut self, block: Block, part: PartIndex, is_write: bool) {
        self.accesses.push(Access { block, part, is_write });
        if !is_write {
            return self[part].traffic.reads += 1;
        }
        self[part].traffic.writes += 1;
        let mut next = self[part].parent;
        while let Some(whole) = next.filter(|&whole| !self[whole].has_written_part) {
            self[whole].has_written_part = true;
            next = self[whole].parent;
        }
    }

    fn keep_address(&mut self, part: PartIndex) {
        self[part].needs_address = true;
        let mut next = Some(part);
        while let Some(part) = next.filter(|&part| !self[part].has_addressed_part) {
            self[part].has_addressed_part = true;
            next = self[part].parent;
        }
    }

    /// An unknown user may reach past the part that it is given, so the whole variable stays.
    #[inline]
    fn escape(&mut self, pointers: &PointerParts<'_>, pointer: Id) {
        if let Some(root) = pointers.get(pointer).and_then(|part| pointers.get(self[part].variable)) {
            self.keep_address(root);
        }
    }

    #[inline]
    fn escape_args(&mut self, arena: &Arena, pointers: &PointerParts<'_>, user: Id) {
        for arg in arena.args(user) {
            self.escape(pointers, arg);
        }
    }

    #[inline]
    fn scan(&mut self, arena: &Arena, pointers: &mut PointerParts<'_>, id: Id, block: Block) {
        let (op, first) = (arena.op(id), arena.arg(id, 0));
        match (op, pointers.get(first)) {
            (Op::Load | Op::AccessChain, None) => {}
            (Op::Load, Some(part)) if has_plain_operands(arena, id) => self.access(block, part, false),
            (Op::Store, Some(part))
                if has_plain_operands(arena, id) && fits(arena, arena.arg(id, 1), arena.pointee(first)) =>
            {
                self.access(block, part, true);
                // A pointer that is stored escapes, until the variable that holds it has been promoted.
                if pointers.contains(arena.arg(id, 1)) {
                    self.escape(pointers, arena.arg(id, 1));
                    self.has_stored_pointer = true;
                }
            }
            (Op::CopyMemory, target)
                if has_plain_operands(arena, id)
                    && arena.pointee(first) == arena.pointee(arena.arg(id, 1)) =>
            {
                pointers
                    .get(arena.arg(id, 1))
                    .into_iter()
                    .for_each(|source| self.access(block, source, false));
                target.into_iter().for_each(|target| self.access(block, target, true));
            }
            (_, Some(base)) if is_chain(op) => {
                let (part, is_exact) = self.descend(arena, base, id);
                pointers.insert(id, part);
                // A physical pointer may be indexed past its array, into any other part.
                if !is_exact && !self.logical {
                    self.escape(pointers, id);
                }
            }
            (Op::LifetimeStart | Op::LifetimeStop, _) => {}
            _ if arena.effect(id) != Effect::Debug => self.escape_args(arena, pointers, id),
            _ if arena.debug_op(id) == Some(ShaderDebugInfo::DebugDeclare) => {
                // Unrolling repeats a declaration, and each repeat would describe every write once more.
                let declares = self.declares.entry(arena.arg(id, debug::FIRST + 1)).or_default();
                if !declares.iter().any(|&other| arena.args(other).eq(arena.args(id))) {
                    declares.push(id);
                }
            }
            _ => {}
        }
    }

    /// Follows the indices of `chain` for as long as they are constant, and returns whether that was all of them.
    fn descend(&mut self, arena: &Arena, mut part: PartIndex, chain: Id) -> (PartIndex, bool) {
        for index in arena.args(chain).skip(1) {
            let (ty, constant) = (self[part].ty, arena.constant_index(index));
            let count =
                length(arena, ty).filter(|_| self[part].depth < MAX_DEPTH && !self[part].needs_address);
            part = match (count, constant) {
                (Some(count), Some(index)) if index < count => self.child(arena, part, index),
                (Some(_), None)
                    if arena.op(ty) == Op::TypeVector && (self.logical || self[part].depth == 0) =>
                {
                    self.child(arena, part, DYNAMIC_LANE)
                }
                _ => {
                    self.keep_address(part);
                    return (part, false);
                }
            };
        }
        (part, true)
    }

    /// Decides the fate of a part and of its descendants. `above` is the traffic of its ancestors.
    fn decide(&mut self, cx: &mut Context<'_>, function: &mut Function, index: PartIndex, above: Traffic) {
        let (part, first_slot) = (&self[index], self.slots.len() as u32);
        let traffic =
            Traffic { reads: above.reads + part.traffic.reads, writes: above.writes + part.traffic.writes };
        let (op, count) = (cx.arena.op(part.ty), length(cx.arena, part.ty).unwrap_or(0));
        let (type_flags, copies) = (cx.info.type_flags(cx.arena, part.ty), traffic.reads + traffic.writes);
        // No resource may stay in a variable, whatever it costs to get it out.
        let is_required = cx.info.legalizes() && type_flags.intersects(TypeFlags::RESOURCE);
        let is_eager = (1..=MAX_WIDTH).contains(&count)
            && part.depth < MAX_DEPTH
            && (is_required || op == Op::TypeStruct && cx.info.leaves(cx.arena, part.ty) <= MAX_EAGER_LEAVES);
        let is_divisible = op != Op::TypeVector && (is_eager || !part.children.is_empty());
        // Copying an array is one instruction, and would be one for each element that stays in memory.
        let is_copied_array = op != Op::TypeStruct && part.has_addressed_part && copies > 0;
        let width = if traffic.reads > 0 { count as usize } else { part.children.len() };
        let is_profitable = (op == Op::TypeStruct
            || width <= (MAX_GATHERED as usize).max(2 * part.children.len()))
            && copies * width <= self.budget;
        let can_split =
            is_divisible && (traffic.reads == 0 || count <= MAX_WIDTH) && (is_required || is_profitable);
        // A driver may copy a large value to change one element, which it can do in place in memory.
        let needs_memory = part.has_addressed_part || is_divisible && part.has_written_part;

        self[index].fate = if part.needs_address || is_copied_array || !can_split && needs_memory {
            Fate::Memory(self.variable_for(cx.arena, function, index))
        } else if can_split {
            self.budget = self.budget.saturating_sub(copies * width);
            if traffic.reads > 0 {
                (0..count).for_each(|element| _ = self.child(cx.arena, index, element));
            }
            let mut children = self[index].children.clone();
            children.sort_unstable_by_key(|&child| self[child].index);
            children.iter().for_each(|&child| self.decide(cx, function, child, traffic));
            self[index].children = children;
            Fate::Split
        } else {
            self.slots.push(index);
            Fate::Value(first_slot)
        };
        self[index].slots = first_slot..self.slots.len() as u32;
        if self[index].fate != Fate::Split {
            self.adopt_descendants(index, index);
        }
    }

    fn adopt_descendants(&mut self, part: PartIndex, owner: PartIndex) {
        for position in 0..self[part].children.len() {
            let child = self[part].children[position];
            self[child].owner = owner;
            self.adopt_descendants(child, owner);
        }
    }

    fn variable_for(&self, arena: &mut Arena, function: &mut Function, part: PartIndex) -> Id {
        let Part { variable, ty, parent, .. } = self[part];
        if parent.is_none() {
            function.locals.push(variable);
            return variable;
        }
        let local = function.add_local(arena, ty);
        arena.inherit(
            variable,
            local,
            &[Decoration::RelaxedPrecision, Decoration::AliasedPointer, Decoration::RestrictPointer],
        );
        local
    }
}
