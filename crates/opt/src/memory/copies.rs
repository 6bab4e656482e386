//! Array copy propagation: reads a local copy's source in place of the copy.
//!
//! Front ends copy a whole array to pass it, or to index it. An array that is indexed dynamically cannot be
//! promoted, but while neither it nor its source has changed, each read can go to the source. When all
//! do, the copy is dead.

use smallvec::SmallVec;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Block, Id, Operands};

use super::forward::Memory;
use super::pointers::{Location, Space};
use crate::context::Context;

/// How many levels of composites are searched for the load that they were taken from.
const MAX_DEPTH: u32 = 6;

/// The part at `path` of what `load` read.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Origin {
    load: Id,
    path: SmallVec<[u32; 4]>,
}

/// Finds what `value` is a copy of. It may have been rebuilt piece by piece, as a type with another layout.
fn origin(arena: &Arena, value: Id, depth: u32) -> Option<Origin> {
    let inner = |value: Id| origin(arena, value, depth.checked_sub(1)?);
    match arena.op(value) {
        Op::Load => Some(Origin { load: value, path: SmallVec::new() }),
        Op::CopyLogical => inner(arena.arg(value, 0)),
        Op::CompositeExtract => {
            let mut copy = inner(arena.arg(value, 0))?;
            copy.path.extend(arena.literals(value));
            Some(copy)
        }
        Op::CompositeConstruct => {
            let mut whole: Option<Origin> = None;
            for (part, index) in arena.args(value).zip(0..) {
                let mut copy = inner(part)?;
                (copy.path.pop() == Some(index) && whole.is_none_or(|whole| whole == copy)).then_some(())?;
                whole = Some(copy);
            }
            let whole = whole?;
            let source =
                whole.path.iter().fold(arena.ty(whole.load), |ty, &index| arena.element_type(ty, index));
            let ty = arena.ty(value);
            (arena.op(source) == arena.op(ty) && arena.element_count(source) == arena.element_count(ty))
                .then_some(whole)
        }
        _ => None,
    }
}

/// Push constants may be indexed only uniformly, and physical pointers need an alignment on each load.
fn can_index(arena: &Arena, source: &Location) -> bool {
    match arena.storage_class(source.pointer) {
        Some(
            StorageClass::Function
            | StorageClass::Private
            | StorageClass::Input
            | StorageClass::UniformConstant,
        ) => true,
        Some(StorageClass::Uniform) => source.space == Space::ReadOnly,
        _ => false,
    }
}

impl Memory {
    pub(super) fn note_copy(&mut self, cx: &Context<'_>, target: &Location, value: Id) {
        let arena = &*cx.arena;
        let is_whole_local = target.space == Space::Function && arena.op(target.pointer) == Op::Variable;
        if is_whole_local
            && matches!(arena.op(arena.ty(value)), Op::TypeArray | Op::TypeStruct | Op::TypeMatrix)
        {
            self.copies.extend(origin(arena, value, MAX_DEPTH).map(|copy| (value, copy)));
        }
    }

    /// If `load` reads part of a copy, gives a new access chain to the same part of the source.
    pub fn source_of(&mut self, cx: &mut Context<'_>, load: Id, block: Block) -> Option<Id> {
        let chain = cx.arena.arg(load, 0);
        let variable = cx.arena.arg(chain, 0);
        if self.copies.is_empty()
            || cx.arena.op(chain) != Op::AccessChain
            || cx.arena.operands(load).len() > 1
        {
            return None;
        }
        let target = Some(Location::of(cx.arena, cx.facts, variable))
            .filter(|at| at.space == Space::Function && !at.ordered)?;
        let content = self.lookup(cx, &target, block)?.value;
        let copy = self.copies.get(&content)?.clone();
        let source = Location::of(cx.arena, cx.facts, cx.arena.arg(copy.load, 0));
        let is_unchanged = self.lookup(cx, &source, block)?.value == copy.load;
        if !is_unchanged || source.ordered || source.root == target.root || !can_index(cx.arena, &source) {
            return None;
        }

        let arena = &mut *cx.arena;
        let mut operands: Operands = [source.pointer.into()].into_iter().collect();
        operands.extend(copy.path.iter().map(|&index| arena.u32_constant(index).into()));
        operands.extend(arena.args(chain).skip(1).map(Into::into));
        let indices =
            operands[1..].iter().map(|index| index.id().and_then(|id| arena.constant_index(id)).unwrap_or(0));
        let ty = indices.fold(arena.pointee(source.pointer), |ty, index| arena.element_type(ty, index));
        let class = arena.storage_class(source.pointer).filter(|_| ty == arena.ty(load))?;
        let pointer_type = arena.pointer_type(class, ty);
        let pointer = arena.create_at(chain, Op::AccessChain, pointer_type, &operands);
        arena.inherit(chain, pointer, &[Decoration::NonUniform]);
        arena.inherit(source.pointer, pointer, &[Decoration::NonUniform]);
        Some(pointer)
    }
}
