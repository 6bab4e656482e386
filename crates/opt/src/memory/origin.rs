//! Recognises an aggregate that is a copy of memory, even one that was rebuilt element by element.

use smallvec::SmallVec;
use spirel_core::grammar::{Op, StorageClass};
use spirel_ir::{Arena, Id};

/// How many levels of composites are searched for the load that they were taken from.
pub(super) const MAX_DEPTH: u32 = 6;

/// The part at `path` of what `load` read.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Origin {
    pub load: Id,
    pub path: SmallVec<[u32; 4]>,
}

/// Finds what `value` is a copy of. It may have been rebuilt piece by piece, as a type with another layout.
pub(super) fn origin(arena: &Arena, value: Id, depth: u32) -> Option<Origin> {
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

/// Push constants may be indexed only uniformly.
pub(super) fn can_index(arena: &Arena, pointer: Id) -> bool {
    use StorageClass as Class;
    matches!(
        arena.storage_class(pointer),
        Some(
            Class::Function
                | Class::Private
                | Class::Input
                | Class::Workgroup
                | Class::UniformConstant
                | Class::Uniform
                | Class::StorageBuffer
                | Class::PhysicalStorageBuffer
                | Class::ShaderRecordBufferKHR
        )
    )
}

pub(super) fn is_local_aggregate(arena: &Arena, pointer: Id) -> bool {
    arena.op(pointer) == Op::Variable
        && arena.storage_class(pointer) == Some(StorageClass::Function)
        && matches!(arena.op(arena.pointee(pointer)), Op::TypeArray | Op::TypeStruct | Op::TypeMatrix)
}

/// Whether `store` fills a local aggregate with a copy of memory that could be read in its place.
pub(super) fn is_copy(arena: &Arena, store: Id) -> bool {
    is_local_aggregate(arena, arena.arg(store, 0))
        && origin(arena, arena.arg(store, 1), MAX_DEPTH)
            .is_some_and(|copy| can_index(arena, arena.arg(copy.load, 0)))
}
