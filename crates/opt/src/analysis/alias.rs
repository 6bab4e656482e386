//! Alias analysis: the memory that a pointer leads to, and whether two pointers may alias.
//!
//! Two buffer variables may alias unless one is `Restrict`. The specification would allow the opposite assumption
//! without `Aliased`, but real programs bind one buffer twice and do not say so.
//!
//! A physical pointer is an address. An index may run past its array into the next member or row, as LLVM's do when it
//! flattens an access, so only constant indices within their bounds prove two such pointers disjoint.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_core::grammar::{BuiltIn, Decoration, MemoryAccess, Op, StorageClass};
use spirel_ir::{Arena, Function, Id, Operand, Operands};

use crate::edit;
use crate::info::{ModuleInfo, TypeFlags, is_ordered};

/// Whether `op` gives a pointer into what its first operand points to, by the indices that follow.
#[inline]
pub(crate) fn is_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject)
}

/// Whether `op` is one of the many that cannot have a pointer among their operands.
#[inline]
pub(crate) fn takes_only_numbers(op: Op) -> bool {
    let within = |first: Op, last: Op| (first..=last).contains(&op);
    within(Op::SNegate, Op::FwidthCoarse) && op != Op::Select
        || within(Op::ConvertFToU, Op::QuantizeToF16)
        || matches!(op, Op::CompositeExtract | Op::VectorShuffle)
}

/// The variable, or else the pointer of unknown origin, from which `pointer` is reached by indexing.
#[inline]
pub(crate) fn root(arena: &Arena, mut pointer: Id) -> Id {
    while is_chain(arena.op(pointer)) {
        pointer = arena.arg(pointer, 0);
    }
    pointer
}

/// The indices that lead from the root to `pointer`.
fn path(arena: &Arena, mut pointer: Id) -> SmallVec<[Id; 8]> {
    let mut indices = SmallVec::new();
    while is_chain(arena.op(pointer)) {
        let mut args = arena.args(pointer);
        pointer = args.next().unwrap_or(Id::NONE);
        indices.extend(args.rev());
    }
    indices.reverse();
    indices
}

/// Whether each of `indices`, which lead into `ty`, is a constant within its bounds.
pub(crate) fn is_in_bounds(arena: &Arena, ty: Id, indices: impl IntoIterator<Item = Id>) -> bool {
    let descend = |ty: Id, index: Id| {
        let index = arena.constant_index(index)?;
        let fits = arena.op(ty) == Op::TypeRuntimeArray || index < arena.element_count(ty)?;
        fits.then(|| arena.element_type(ty, index))
    };
    indices.into_iter().try_fold(ty, descend).is_some()
}

/// Whether `pointer` leads into a bound buffer. Robust access drops a store beyond the bound range, and only the host knows
/// that range: it may end before a fixed member, or be empty.
pub(crate) fn may_drop_stores(arena: &Arena, pointer: Id) -> bool {
    matches!(arena.storage_class(pointer), Some(StorageClass::StorageBuffer | StorageClass::Uniform))
}

/// The local variables in which a pointer to one part may reach another, or see it as another type. They must stay
/// in one piece. Logical addressing has none.
pub(crate) fn escaped_locals(arena: &Arena, info: &ModuleInfo, function: &Function) -> FxHashSet<Id> {
    let mut escaped = FxHashSet::default();
    if info.logical {
        return escaped;
    }
    for user in function.insts().filter(|&id| arena.effect(id) != Effect::Debug) {
        let is_confined = match arena.op(user) {
            Op::Load | Op::Store | Op::LifetimeStart | Op::LifetimeStop => true,
            op => {
                is_chain(op)
                    && is_in_bounds(arena, arena.pointee(arena.arg(user, 0)), arena.args(user).skip(1))
            }
        };
        let others = arena.args(user).skip(usize::from(is_confined)).map(|arg| root(arena, arg));
        escaped.extend(others.filter(|&root| arena.op(root) == Op::Variable));
    }
    escaped
}

/// A pointer as its base and its indices.
#[inline]
pub(crate) fn spelling(arena: &Arena, pointer: Id) -> Operands {
    match arena.op(pointer) {
        Op::AccessChain | Op::InBoundsAccessChain => Operands::from_slice(arena.operands(pointer)),
        _ => Operands::from_slice(&[pointer.into()]),
    }
}

/// The type in which the last index of `chain` chooses.
pub(crate) fn parent_type(arena: &Arena, chain: Id) -> Id {
    let indices = arena.args(chain).skip(1).take(arena.operands(chain).len().saturating_sub(2));
    indices.fold(arena.pointee(arena.arg(chain, 0)), |ty, index| {
        arena.element_type(ty, arena.constant_index(index).unwrap_or(0))
    })
}

/// If `pointer` leads to a known lane of a vector: the [spelling] of that vector, and the lane.
#[inline]
pub(crate) fn lane_of(arena: &Arena, pointer: Id) -> Option<(&[Operand], u32)> {
    let (Op::AccessChain | Op::InBoundsAccessChain, [vector @ .., Operand::Id(index)]) =
        (arena.op(pointer), arena.operands(pointer))
    else {
        return None;
    };
    let is_scalar = matches!(arena.op(arena.pointee(pointer)), Op::TypeInt | Op::TypeFloat | Op::TypeBool);
    let lane = arena.constant_index(Some(*index).filter(|_| is_scalar && !vector.is_empty())?)?;
    (lane < arena.lane_count(parent_type(arena, pointer))?).then_some((vector, lane))
}

/// Whether `load` reads an input or a push constant through constant indices. Such a load is safe on every path, while
/// a descriptor may be unbound.
#[inline]
pub(crate) fn is_always_readable(arena: &Arena, info: &ModuleInfo, load: Id) -> bool {
    let pointer = arena.arg(load, 0);
    matches!(arena.storage_class(pointer), Some(StorageClass::Input | StorageClass::PushConstant)) && {
        let location = Location::of(arena, info, pointer);
        let is_fixed = arena.op(location.root) == Op::Variable
            && is_in_bounds(arena, arena.pointee(location.root), path(arena, pointer));
        is_fixed
            && location.space == Space::ReadOnly
            && !location.ordered
            && has_plain_operands(arena, load)
            && arena.shape(arena.ty(load)).is_some()
    }
}

/// Whether `load` is a plain load from read-only memory.
pub(crate) fn reads_fixed_memory(arena: &Arena, info: &ModuleInfo, load: Id) -> bool {
    Location::of(arena, info, arena.arg(load, 0)).space == Space::ReadOnly
        && is_plain_access(arena, info, load)
}

/// Whether the memory operands of a load, store or copy are at most hints.
#[inline]
pub(crate) fn has_plain_operands(arena: &Arena, access: Id) -> bool {
    let position = if arena.op(access) == Op::Load { 1 } else { 2 };
    arena.literal(access, position).is_none_or(|mask| {
        let is_only_mask =
            arena.operands(access).len() == position + 1 + usize::from(mask & MemoryAccess::Aligned.0 != 0);
        mask & !(MemoryAccess::Aligned | MemoryAccess::Nontemporal).0 == 0 && is_only_mask
    })
}

/// Whether a load, store or copy is neither volatile nor coherent, so that it may be removed or forwarded.
#[inline]
pub(crate) fn is_plain_access(arena: &Arena, info: &ModuleInfo, access: Id) -> bool {
    let pointers = if arena.op(access) == Op::CopyMemory { 2 } else { 1 };
    let is_plain = |position| !is_ordered_at(arena, info, root(arena, arena.arg(access, position)));
    has_plain_operands(arena, access) && (!info.may_be_ordered(arena) || (0..pointers).all(is_plain))
}

/// Whether the memory behind `root` may be `Volatile` or `Coherent`.
fn is_ordered_at(arena: &Arena, info: &ModuleInfo, root: Id) -> bool {
    is_ordered(arena, root)
        || match arena.op(root) {
            Op::Variable => info.type_flags(arena, arena.pointee(root)).intersects(TypeFlags::ORDERED),
            _ => info.has_ordered_memory,
        }
}

/// A class of memory. Locations in different spaces never alias, unless one is generic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    /// Memory that nothing writes while the shader runs.
    ReadOnly,
    /// Memory that only this function and its callees can write.
    Function,
    /// Each variable of this class has memory of its own.
    Separate(StorageClass),
    /// Variables of this class may overlap.
    Overlapping(StorageClass),
    /// Memory that may be in any of the other spaces.
    Generic,
}

const BUFFERS: Space = Space::Overlapping(StorageClass::StorageBuffer);

#[derive(Clone, Copy, Debug)]
/// The memory that a pointer leads to.
pub(crate) struct Location {
    pub pointer: Id,
    pub root: Id,
    pub space: Space,
    /// Whether the memory may be `Volatile` or `Coherent`.
    pub ordered: bool,
}

impl Location {
    #[inline]
    pub fn of(arena: &Arena, info: &ModuleInfo, pointer: Id) -> Location {
        let root = root(arena, pointer);
        let ordered = info.may_be_ordered(arena) && is_ordered_at(arena, info, root);
        let is_uniform_block = || {
            arena.op(root) == Op::Variable
                && !info.type_flags(arena, arena.pointee(root)).intersects(TypeFlags::BUFFER_BLOCK)
        };
        let space = match arena.storage_class(root).unwrap_or(StorageClass::Generic) {
            StorageClass::Function => Space::Function,
            StorageClass::Input if can_change(arena, info, root) => Space::Separate(StorageClass::Input),
            StorageClass::Input
            | StorageClass::UniformConstant
            | StorageClass::PushConstant
            | StorageClass::ShaderRecordBufferKHR => Space::ReadOnly,
            StorageClass::Uniform if is_uniform_block() => Space::ReadOnly,
            class @ (StorageClass::Private | StorageClass::Output | StorageClass::Workgroup) => {
                Space::Separate(class)
            }
            StorageClass::Uniform
            | StorageClass::StorageBuffer
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::CrossWorkgroup
            | StorageClass::DeviceOnlyALTERA
            | StorageClass::HostOnlyALTERA
            | StorageClass::Image => BUFFERS,
            StorageClass::Generic => Space::Generic,
            class => Space::Overlapping(class),
        };
        Location { pointer, root, space, ordered }
    }

    /// Whether a write to one of the two locations may change the other.
    pub fn may_alias(&self, other: &Location, arena: &Arena, info: &ModuleInfo) -> bool {
        if self.root == other.root {
            !self.has_disjoint_path(other, arena, info)
        } else if self.space != other.space {
            self.space == Space::Generic || other.space == Space::Generic
        } else {
            !self.has_disjoint_root(other, arena, info)
        }
    }

    fn has_disjoint_root(&self, other: &Location, arena: &Arena, info: &ModuleInfo) -> bool {
        let roots = [self.root, other.root];
        roots.iter().all(|&root| arena.op(root) == Op::Variable)
            && match self.space {
                // Workgroup variables that are blocks all start at the same address.
                Space::Separate(StorageClass::Workgroup) => !roots
                    .iter()
                    .any(|&root| info.type_flags(arena, arena.pointee(root)).intersects(TypeFlags::BLOCK)),
                // Two views of one binding are the same memory, even if they are `Restrict`.
                Space::Overlapping(_) => {
                    roots.iter().any(|&root| arena.has_decoration(root, Decoration::Restrict))
                        && arena
                            .binding_of(self.root)
                            .is_none_or(|own| arena.binding_of(other.root) != Some(own))
                }
                _ => true,
            }
    }

    fn has_disjoint_path(&self, other: &Location, arena: &Arena, info: &ModuleInfo) -> bool {
        let (a, b) = (path(arena, self.pointer), path(arena, other.pointer));
        if is_physical(arena, info, self.root) {
            let Some(fork) = a.iter().zip(&b).position(|(a, b)| a != b) else { return false };
            let ty = edit::type_at(arena, arena.pointee(self.root), &a[..fork]);
            return [&a, &b].iter().all(|path| is_in_bounds(arena, ty, path[fork..].iter().copied()))
                && a.iter()
                    .zip(&b)
                    .skip(fork)
                    .any(|(&a, &b)| arena.constant_index(a) != arena.constant_index(b));
        }
        // Elements of an array of descriptors may be the same buffer, or overlapping ranges of one.
        let mut ty = if self.space == BUFFERS { arena.pointee(self.root) } else { Id::NONE };
        for (&a, &b) in a.iter().zip(&b) {
            let is_descriptor = matches!(arena.op(ty), Op::TypeArray | Op::TypeRuntimeArray);
            ty = if is_descriptor { arena.element_type(ty, 0) } else { Id::NONE };
            match (arena.constant_index(a), arena.constant_index(b)) {
                _ if is_descriptor && a != b => return false,
                (Some(a), Some(b)) if a != b => return true,
                _ => {}
            }
        }
        false
    }
}

/// Whether `pointer` is an address, which may have been cast from any other.
pub(crate) fn is_physical(arena: &Arena, info: &ModuleInfo, pointer: Id) -> bool {
    !info.logical || arena.storage_class(pointer) == Some(StorageClass::PhysicalStorageBuffer)
}

/// Whether an input can have another value after a demote, or after a ray is traced or reported.
fn can_change(arena: &Arena, info: &ModuleInfo, input: Id) -> bool {
    let built_in =
        arena.decoration(input, Decoration::BuiltIn).and_then(|annotation| arena.literal(annotation, 1));
    info.has_ray_tracing || built_in == Some(BuiltIn::HelperInvocation.0) || arena.op(input) != Op::Variable
}
