//! Array copy propagation: redirects loads from a local copy to the copy's source.
//!
//! Front ends copy a whole array to pass it, or to index it. SROA cannot promote an array that is indexed dynamically.
//! But while neither the copy nor its source has been written, each load can read the source, and once all do, the copy
//! is dead.

use rustc_hash::FxHashMap;
use spirel_core::Version;
use spirel_core::grammar::{Decoration, MemoryAccess, Op, StorageClass};
use spirel_ir::{Block, Function, Id, Operand, Operands};

use super::origin::{MAX_DEPTH, Origin, can_index, is_local_aggregate, origin};
use super::store_forwarding::StoreForwarding;
use crate::analysis::alias::{Location, Space, is_chain, is_plain_access, root};
use crate::context::Context;
use crate::edit::{self, Builder};
use crate::stats::Change;

/// The most extractions with which a part of the source is given the layout of the copy.
const MAX_CONVERTED: usize = 64;

/// Turns an `OpCopyMemory` that fills a local aggregate into a store, and returns the load that must come before it.
pub(crate) fn split_copy(cx: &mut Context<'_>, copy: Id) -> Option<Id> {
    let arena = &mut *cx.arena;
    let &[Operand::Id(target), Operand::Id(source)] = arena.operands(copy) else { return None };
    let ty = arena.pointee(target);
    let is_wanted = cx.info.logical
        && is_local_aggregate(arena, target)
        && arena.pointee(source) == ty
        && cx.info.is_plain(arena, ty)
        && can_index(arena, source);
    let load = is_wanted.then(|| arena.create_at(copy, Op::Load, ty, &[source.into()]))?;
    arena.rewrite(copy, Op::Store, &[target.into(), load.into()]);
    Some(load)
}

impl StoreForwarding<'_> {
    /// If `load` reads part of a copy, makes it read the same part of the source. Returns the new instructions that
    /// must come before it. Where the source has another layout, the load is among those, and `load` becomes a
    /// conversion.
    #[inline]
    pub fn redirect(&mut self, cx: &mut Context<'_>, load: Id, block: Block) -> Option<Vec<Id>> {
        if self.copies.is_empty() { None } else { self.read_source(cx, load, block) }
    }

    fn read_source(&mut self, cx: &mut Context<'_>, load: Id, block: Block) -> Option<Vec<Id>> {
        let chain = cx.arena.arg(load, 0);
        let variable = cx.arena.arg(chain, 0);
        if cx.arena.op(chain) != Op::AccessChain || cx.arena.operands(load).len() > 1 {
            return None;
        }
        let target = Some(Location::of(cx.arena, cx.info, variable))
            .filter(|at| at.space == Space::Function && !at.ordered)?;
        let content = self.lookup(cx, &target, block)?.value;
        let copy = self.copies.get(&content)?.clone();
        let source = Location::of(cx.arena, cx.info, cx.arena.arg(copy.load, 0));
        let is_unchanged = self.lookup(cx, &source, block)?.value == copy.load;
        if !is_unchanged
            || source.ordered
            || source.root == target.root
            || !can_index(cx.arena, source.pointer)
        {
            return None;
        }

        let arena = &mut *cx.arena;
        let mut indices: Vec<Id> = copy.path.iter().map(|&index| arena.u32_constant(index)).collect();
        indices.extend(arena.args(chain).skip(1));
        let (wanted, found) = (arena.ty(load), edit::type_at(arena, arena.pointee(source.pointer), &indices));
        let mut hints = Operands::new();
        if arena.storage_class(source.pointer) == Some(StorageClass::PhysicalStorageBuffer) {
            // Each load must state an alignment, and all that is known of a part's is that of its scalars.
            let bits = arena.shape(found).and(arena.literal(arena.lane_type(found), 0))?;
            hints.extend([MemoryAccess::Aligned.0.into(), (bits / 8).into()]);
        }
        let is_aggregate =
            matches!(arena.op(found), Op::TypeStruct | Op::TypeArray) && cx.info.is_plain(arena, found);
        if indices.is_empty()
            || found != wanted && !(is_aggregate && edit::is_convertible(arena, found, wanted, MAX_CONVERTED))
        {
            return None;
        }

        let mut code = Builder::new(arena, load);
        let pointer = code.chain(source.pointer, &indices);
        code.arena.inherit(chain, pointer, &[Decoration::NonUniform]);
        code.arena.inherit(source.pointer, pointer, &[Decoration::NonUniform]);
        hints.insert(0, pointer.into());
        let part = code.emit(Op::Load, found, &hints);
        if found != wanted && cx.info.declared.version >= Version::V1_4 {
            code.op(Op::CopyLogical, wanted, &[part]);
        } else {
            code.convert(part, wanted);
        }
        code.adopt_last();
        Some(code.body)
    }
}

/// Replaces each local variable that only ever holds one copy of read-only memory by a pointer to that memory.
/// The pointers that are derived from it are left with the wrong types.
pub(crate) fn replace_copies(cx: &mut Context<'_>, function: &mut Function) -> bool {
    let mut accesses: FxHashMap<Id, Vec<(Block, Id)>> =
        function.locals.iter().map(|&local| (local, Vec::new())).collect();
    for block in function.block_ids() {
        for id in function[block].insts().filter(|&id| cx.arena.debug_op(id).is_none()) {
            for arg in cx.arena.args(id) {
                accesses.get_mut(&root(cx.arena, arg)).into_iter().for_each(|list| list.push((block, id)));
            }
        }
    }
    let mut changed = false;
    for variable in function.locals.clone() {
        let Some((block, store, copy)) = only_copy(cx, variable, &accesses[&variable]) else { continue };
        let (mut pointer, arena) = (cx.arena.arg(copy.load, 0), &mut *cx.arena);
        let body = &mut function[block].body;
        let at = body.iter().position(|&id| id == store).expect("the store is in its block");
        body.remove(at);
        if !copy.path.is_empty() {
            let indices: Vec<Id> = copy.path.iter().map(|&index| arena.u32_constant(index)).collect();
            let (base, ty) = (pointer, edit::chain_type(arena, pointer, &indices));
            let operands: Operands = [base].iter().chain(&indices).map(|&id| id.into()).collect();
            pointer = arena.create_at(store, Op::AccessChain, ty, &operands);
            arena.inherit(base, pointer, &[Decoration::NonUniform]);
            body.insert(at, pointer);
        }
        accesses[&variable][1..]
            .iter()
            .for_each(|&(_, user)| arena.inherit(pointer, user, &[Decoration::NonUniform]));
        function.locals.retain(|&local| local != variable);
        arena.replace_all_uses(variable, pointer);
        cx.stats.count(Change::CopyPropagated, accesses[&variable].len() - 1);
        changed = true;
    }
    changed
}

/// The store that fills `variable`, if all its other accesses follow that, and only read.
fn only_copy(cx: &Context<'_>, variable: Id, accesses: &[(Block, Id)]) -> Option<(Block, Id, Origin)> {
    let (arena, (&(def_block, store), reads)) = (&*cx.arena, accesses.split_first()?);
    let is_read = |&(block, id): &(Block, Id)| {
        let only_reads = is_chain(arena.op(id))
            || arena.op(id) == Op::ImageTexelPointer
            || arena.op(id) == Op::Load && is_plain_access(arena, cx.info, id);
        only_reads && cx.cfg.dominates(def_block, block)
    };
    let is_filled = arena.op(store) == Op::Store
        && arena.arg(store, 0) == variable
        && is_plain_access(arena, cx.info, store);
    let is_wanted = matches!(
        arena.op(arena.pointee(variable)),
        Op::TypeArray | Op::TypeStruct | Op::TypeMatrix | Op::TypeImage
    );
    if !(is_filled && is_wanted && reads.iter().all(is_read)) {
        return None;
    }
    let copy = origin(arena, arena.arg(store, 1), MAX_DEPTH)?;
    let source = Location::of(arena, cx.info, arena.arg(copy.load, 0));
    let is_fixed = source.space == Space::ReadOnly
        && is_plain_access(arena, cx.info, copy.load)
        && arena.pointee(source.pointer).is_some();
    (is_fixed && can_index(arena, source.pointer)).then_some((def_block, store, copy))
}
