//! Adds and rewrites loads, stores and copies, without changing any result.

use spirel_core::grammar::{Capability, MemoryAccess, Scope};

use super::prelude::*;
use crate::rng::Rng;

/// Whether `pointer` may be named at `point`, and leads to plain memory that only this invocation sees.
fn is_own(p: &Program, pointer: Id, point: Point) -> bool {
    let is_in_scope = match p.site(pointer) {
        Some(_) => p.is_available(pointer, point),
        // A private variable that the function uses is in the interfaces that need it, as is one of ours.
        None => {
            let is_used = || p.members(point.function).iter().any(|&id| p.args(id).any(|arg| arg == pointer));
            p.op(pointer) == Op::Variable && (is_irrelevant(p, pointer) || is_used())
        }
    };
    let class = p.storage_class(pointer);
    matches!(class, Some(StorageClass::Function | StorageClass::Private))
        && p.is_plain(p.pointee(pointer))
        && p.is_undecorated(pointer)
        && is_in_scope
}

fn is_irrelevant(p: &Program, pointer: Id) -> bool {
    p.facts.irrelevant_pointees.contains(&pointer)
}

/// Whether a load from `pointer` may be added. A computed pointer may be out of bounds where the program does not
/// dereference it.
fn may_read(p: &Program, pointer: Id, point: Point) -> bool {
    let is_sound = || p.op(pointer) == Op::Variable || is_irrelevant(p, pointer) || p.is_dead(point);
    p.pointee(pointer).is_some() && is_sound() && is_own(p, pointer, point)
}

/// Whether a store to `pointer` may be added: to irrelevant memory, or in dead code to wherever its function stores.
fn may_overwrite(p: &Program, pointer: Id, point: Point) -> bool {
    if is_irrelevant(p, pointer) {
        return is_own(p, pointer, point);
    }
    let is_simple_store =
        |&id: &Id| p.op(id) == Op::Store && p.operands(id).len() == 2 && p.arg(id, 0) == pointer;
    p.is_plain(p.pointee(pointer))
        && p.is_dead(point)
        && (p.site(pointer).is_none() || p.is_available(pointer, point))
        && p.members(point.function).iter().any(is_simple_store)
}

fn any_pointer(p: &Program, rng: &mut Rng, point: Point, is_fit: impl Fn(Id) -> bool) -> Option<Id> {
    let mut lists = [p.members(point.function), p.globals()];
    lists.rotate_left(rng.below(2));
    rng.rotation(lists[0]).chain(rng.rotation(lists[1])).find(|&id| p.pointee(id).is_some() && is_fit(id))
}

/// Loads an irrelevant value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddLoad {
    before: Name,
    pointer: Name,
}

impl Transform for AddLoad {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (before, point) = p.any_point(rng)?;
        Some(AddLoad { before, pointer: p.name(any_pointer(p, rng, point, |id| may_read(p, id, point))?) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut point, pointer) = (p.before(self.before)?, p.id(self.pointer)?);
        require!(may_read(p, pointer, point));

        let value = p.load_from(&mut point, pointer);
        p.facts.irrelevant_values.insert(value);
        Some(())
    }
}

/// Stores to irrelevant memory, or in dead code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddStore {
    before: Name,
    pointer: Name,
    value: Filler,
}

impl Transform for AddStore {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (before, point) = p.any_point(rng)?;
        let pointer = any_pointer(p, rng, point, |id| may_overwrite(p, id, point))?;
        Some(AddStore {
            before,
            pointer: p.name(pointer),
            value: p.any_filler(rng, p.pointee(pointer), point),
        })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut point, pointer) = (p.before(self.before)?, p.id(self.pointer)?);
        require!(may_overwrite(p, pointer, point));

        let value = p.fill(self.value, p.pointee(pointer), point);
        p.store(&mut point, pointer, value);
        Some(())
    }
}

/// Points into irrelevant memory. An index into anything but a struct may be computed, and is then kept in bounds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddAccessChain {
    before: Name,
    pointer: Name,
    member: u32,
    computed: Option<Name>,
}

impl Transform for AddAccessChain {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (before, point) = p.any_point(rng)?;
        let is_fit =
            |id| is_irrelevant(p, id) && p.element_count(p.pointee(id)).is_some() && is_own(p, id, point);
        let pointer = p.name(any_pointer(p, rng, point, is_fit)?);
        let computed = p.any_value(rng, point, |id| p.op(p.ty(id)) == Op::TypeInt && p.is_defined(id));
        Some(AddAccessChain {
            before,
            pointer,
            member: rng.between(0, 11),
            computed: computed.map(|id| p.name(id)),
        })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut point, pointer) = (p.before(self.before)?, p.id(self.pointer)?);
        require!(is_irrelevant(p, pointer) && is_own(p, pointer, point));
        let (whole, class) = (p.pointee(pointer), p.storage_class(pointer)?);
        let count = p.element_count(whole)?;
        let is_index =
            |&id: &Id| p.op(p.ty(id)) == Op::TypeInt && p.is_defined(id) && p.op(whole) != Op::TypeStruct;
        let computed = self.computed.and_then(|name| p.value(name, point)).filter(is_index);

        let index = match computed {
            Some(index) => p.clamp_index(&mut point, index, count),
            None => p.u32_constant(self.member % count),
        };
        let part = p.element_type(whole, self.member % count);
        let ty = p.pointer_type(class, part);
        let chain = p.compute(&mut point, Op::AccessChain, ty, &[pointer, index]);
        p.facts.irrelevant_pointees.insert(chain);
        Some(())
    }
}

/// Copies memory to a new variable, whose contents are irrelevant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddCopyMemory {
    before: Name,
    source: Name,
    private: bool,
}

impl Transform for AddCopyMemory {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let AddLoad { before, pointer } = AddLoad::propose(p, rng)?;
        Some(AddCopyMemory { before, source: pointer, private: rng.one_in(3) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut point, source) = (p.before(self.before)?, p.id(self.source)?);
        require!(may_read(p, source, point));

        let target = p.add_variable(point.function, p.pointee(source), self.private);
        p.facts.irrelevant_pointees.insert(target);
        p.compute(&mut point, Op::CopyMemory, Id::NONE, &[target, source]);
        Some(())
    }
}

/// Turns a copy into a load and a store, or makes a load or store go by a copy through a new variable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ExpandMemoryAccess {
    access: Name,
}

impl Transform for ExpandMemoryAccess {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(ExpandMemoryAccess { access: p.any_of(rng, &[Op::Load, Op::Store, Op::CopyMemory])? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (access, mut point) = p.find(self.access, &[Slot::Body])?;
        let (op, first, second) = (p.op(access), p.arg(access, 0), p.arg(access, 1));
        require!(matches!(op, Op::Load | Op::Store | Op::CopyMemory) && p.literals(access).next().is_none());
        require!(is_own(p, first, point) && (op != Op::CopyMemory || p.pointee(second) == p.pointee(first)));

        if op == Op::CopyMemory {
            let value = p.load_from(&mut point, second);
            p.recompute(access, Op::Store, &[first, value]);
            return Some(());
        }
        let between = p.add_variable(point.function, p.pointee(first), false);
        if op == Op::Load {
            p.compute(&mut point, Op::CopyMemory, Id::NONE, &[between, first]);
            p.recompute(access, Op::Load, &[between]);
        } else {
            p.store(&mut point, between, second);
            p.recompute(access, Op::CopyMemory, &[first, between]);
        }
        Some(())
    }
}

/// Overwrites memory, and restores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DisturbMemory {
    before: Name,
    pointer: Name,
    value: Filler,
}

impl Transform for DisturbMemory {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let AddLoad { before, pointer } = AddLoad::propose(p, rng)?;
        Some(DisturbMemory {
            before,
            pointer,
            value: p.any_filler(rng, p.pointee(p.id(pointer)?), p.before(before)?),
        })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut point, pointer) = (p.before(self.before)?, p.id(self.pointer)?);
        require!(may_read(p, pointer, point));

        let value = p.fill(self.value, p.pointee(pointer), point);
        let saved = p.load_from(&mut point, pointer);
        p.store(&mut point, pointer, value);
        p.store(&mut point, pointer, saved);
        Some(())
    }
}

/// Makes a load or store of an integer atomic, with no ordering. A store may become an exchange.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MakeAtomic {
    access: Name,
    exchanges: bool,
}

impl MakeAtomic {
    fn may_change(p: &Program, access: Id) -> bool {
        let (pointer, ty) = (p.arg(access, 0), p.pointee(p.arg(access, 0)));
        let has_atomics = || match p.storage_class(pointer) {
            Some(StorageClass::Workgroup | StorageClass::StorageBuffer | StorageClass::CrossWorkgroup) => {
                true
            }
            Some(StorageClass::Function) => !p.is_structured,
            // Before SPIR-V 1.3, this is how a storage buffer is declared.
            Some(StorageClass::Uniform) => {
                let root =
                    std::iter::successors(Some(pointer), |&id| Some(p.arg(id, 0)).filter(|id| id.is_some()));
                root.take_while(|&id| p.op(id) != Op::Phi)
                    .any(|id| p.has_decoration(p.pointee(id), Decoration::BufferBlock))
            }
            _ => false,
        };
        let is_aligned = match p.literals(access).collect::<Vec<_>>()[..] {
            [mask, alignment] => mask == MemoryAccess::Aligned.0 && alignment >= 4,
            ref others => others.is_empty(),
        };
        matches!(p.op(access), Op::Load | Op::Store)
            && (p.op(ty), p.literal(ty, 0)) == (Op::TypeInt, Some(32))
            && is_aligned
            && has_atomics()
    }
}

impl Transform for MakeAtomic {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let access =
            p.any_inst(rng, |id| matches!(p.op(id), Op::Load | Op::Store) && Self::may_change(p, id))?;
        Some(MakeAtomic { access, exchanges: rng.one_in(3) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (access, _) = p.find(self.access, &[Slot::Body])?;
        require!(Self::may_change(p, access));

        // The widest scope that needs no capability, so that coherent memory stays so.
        let scope = if p.has(Capability::VulkanMemoryModel) { Scope::QueueFamily } else { Scope::Device };
        let (pointer, value) = (p.arg(access, 0), p.arg(access, 1));
        let (scope, relaxed) = (p.u32_constant(scope.0), p.u32_constant(0));
        if !value.is_some() {
            p.recompute(access, Op::AtomicLoad, &[pointer, scope, relaxed]);
        } else if self.exchanges {
            let ty = p.ty(value);
            p.recompute(access, Op::AtomicExchange, &[pointer, scope, relaxed, value]);
            p.set_ty(access, ty);
            p.facts.irrelevant_values.insert(access);
        } else {
            p.recompute(access, Op::AtomicStore, &[pointer, scope, relaxed, value]);
        }
        Some(())
    }
}
