//! What holds for the whole module, worked out once: above all, what may be done with values of each type.

use std::sync::Arc;

use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{AddressingModel, Capability, Decoration, Extension, Op, StorageClass};
use spirel_ir::{Arena, Id, IdMap, Module};
use spirel_needs::Declared;
use spirel_rules::RuleSet;

use crate::Options;
use crate::floats::FloatRules;
use crate::legalise::Legalisation;

/// What a type is or contains.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    flags: u8,
    /// How many scalars, vectors and other indivisible values it holds, up to `u16::MAX`.
    pub leaves: u16,
}

impl Traits {
    /// An image, a logical pointer or the like, which may not pass through a phi.
    pub const HANDLE: u8 = 1;
    /// An 8- or 16-bit number that the module may load, store and convert, and nothing else.
    pub const STORAGE_ONLY: u8 = 2;
    /// A value that a whole subgroup holds between them, and must compute together.
    pub const COOPERATIVE: u8 = 4;
    /// A `Volatile` or `Coherent` member.
    pub const ORDERED: u8 = 8;
    /// A struct decorated `BufferBlock`.
    pub const BUFFER_BLOCK: u8 = 16;
    /// A struct decorated `Block`.
    pub const BLOCK: u8 = 32;
    /// A logical pointer that may pass through a phi, but is then bound by the rules for variable pointers.
    pub const VARIABLE_POINTER: u8 = 64;
    /// A descriptor or a logical pointer, which Vulkan does not let a shader store, return or choose.
    pub const RESOURCE: u8 = 128;

    pub fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }
}

pub(crate) struct Facts {
    pub declared: Declared,
    /// The user's rules.
    pub rules: Option<Arc<RuleSet>>,
    pub floats: FloatRules,
    /// Whether anything is decorated `Volatile` or `Coherent`, so that an unknown pointer might lead there.
    pub has_ordered_memory: bool,
    /// Whether an invocation can be moved to another subgroup, which changes some of its inputs.
    pub has_ray_tracing: bool,
    /// Whether the input has phis of handles itself, so that its consumer must take them.
    pub has_handle_phis: bool,
    pub legalisation: Legalisation,
    /// Whether addressing is logical, so that a pointer never leaves the part of a variable that it was made for.
    pub logical: bool,
    traits: IdMap<Traits>,
}

impl Facts {
    pub fn of(module: &Module, options: &Options) -> Facts {
        let arena = &module.arena;
        let addressing =
            module.preamble_of(Op::MemoryModel).find_map(|id| arena.literal(id, 0)).map(AddressingModel);
        let mut declared = Declared::new(module.header.version);
        module.capabilities().into_iter().for_each(|capability| declared.capabilities.cover(capability));
        declared
            .extensions
            .extend(module.preamble_of(Op::Extension).filter_map(|id| Extension::named(&arena.string(id))));
        let mut facts = Facts {
            declared,
            rules: options.rules.clone(),
            floats: FloatRules::of(module, options),
            has_ordered_memory: false,
            has_ray_tracing: false,
            has_handle_phis: false,
            legalisation: Legalisation::Off,
            logical: !matches!(addressing, Some(AddressingModel::Physical32 | AddressingModel::Physical64)),
            traits: IdMap::default(),
        };
        facts.has_ray_tracing = facts.has(Capability::RayTracingKHR) || facts.has(Capability::RayTracingNV);
        let objects =
            module.functions.iter().flat_map(|function| [&function.params, &function.locals]).flatten();
        facts.has_ordered_memory = arena.globals().iter().chain(objects).any(|&id| is_ordered(arena, id));
        for &id in arena.globals().iter().filter(|&&id| !arena.ty(id).is_some()) {
            let traits = facts.derive(arena, id);
            facts.traits.insert(id, traits);
        }
        let mut phis =
            module.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.phis);
        facts.has_handle_phis = phis.any(|&phi| facts.traits(arena, arena.ty(phi)).has(Traits::HANDLE));
        facts
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.declared.has(capability)
    }

    pub fn legalises(&self) -> bool {
        self.legalisation != Legalisation::Off
    }

    /// Types that a pass made are not in the table. They are never aggregates, so this does not go deep.
    #[inline]
    pub fn traits(&self, arena: &Arena, ty: Id) -> Traits {
        self.traits.get(ty).unwrap_or_else(|| self.derive(arena, ty))
    }

    /// Whether values of `ty` are plain data: they can be put in variables and phis, and be undefined.
    #[inline]
    pub fn is_plain(&self, arena: &Arena, ty: Id) -> bool {
        !self.traits(arena, ty).has(Traits::HANDLE | Traits::STORAGE_ONLY)
    }

    /// Whether a pass may send `value` through a variable or a phi that the input did not have.
    pub fn may_store(&self, arena: &Arena, value: Id) -> bool {
        match arena.op(value) {
            Op::Phi => true,
            // These are variable pointers already. An access chain would only become one.
            Op::Select | Op::Load | Op::FunctionCall => self.is_plain(arena, arena.ty(value)),
            _ => !self
                .traits(arena, arena.ty(value))
                .has(Traits::HANDLE | Traits::STORAGE_ONLY | Traits::VARIABLE_POINTER),
        }
    }

    fn derive(&self, arena: &Arena, ty: Id) -> Traits {
        let shader = self.has(Capability::Shader);
        let flag = |flag: u8, holds: bool| if holds { flag } else { 0 };
        let lacks = |capability| flag(Traits::STORAGE_ONLY, shader && !self.has(capability));
        let flags = match (arena.op(ty), arena.operands(ty).len(), arena.literal(ty, 0)) {
            (Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix, ..) => {
                return self.derive_aggregate(arena, ty);
            }
            (Op::TypeVector | Op::TypeVectorIdEXT, ..) => {
                self.traits.get(arena.arg(ty, 0)).unwrap_or_default().flags
            }
            (Op::TypeInt, _, Some(8)) => lacks(Capability::Int8),
            (Op::TypeInt, _, Some(16)) => lacks(Capability::Int16),
            (Op::TypeFloat, 1, Some(16)) => lacks(Capability::Float16),
            (Op::TypeInt | Op::TypeFloat | Op::TypeBool | Op::TypeVoid, ..) => 0,
            (Op::TypeTensorLayoutNV | Op::TypeTensorViewNV, ..) => 0,
            (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, ..) => Traits::COOPERATIVE,
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _, Some(class)) => {
                self.pointer_flags(StorageClass(class))
            }
            (
                Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeAccelerationStructureKHR,
                ..,
            ) if shader => Traits::HANDLE | flag(Traits::RESOURCE, !self.has(Capability::BindlessTextureNV)),
            (op, ..) => flag(Traits::HANDLE, shader || op == Op::TypeSampledImage),
        };
        Traits { flags, leaves: 1 }
    }

    fn derive_aggregate(&self, arena: &Arena, ty: Id) -> Traits {
        let is_struct = arena.op(ty) == Op::TypeStruct;
        let repeats = if is_struct { 1 } else { arena.element_count(ty).unwrap_or(u32::MAX) };
        let mut traits = Traits::default();
        for part in arena.args(ty).take(if is_struct { usize::MAX } else { 1 }) {
            // A part that is not in the table yet is a forward pointer.
            let part = self.traits.get(part).unwrap_or(Traits { flags: 0, leaves: 1 });
            traits.flags |= part.flags;
            traits.leaves = traits
                .leaves
                .saturating_add(part.leaves.max(1).saturating_mul(repeats.try_into().unwrap_or(u16::MAX)));
        }
        for (decoration, _) in arena.decorations(ty) {
            traits.flags |= match decoration {
                Decoration::Block => Traits::BLOCK,
                Decoration::BufferBlock => Traits::BUFFER_BLOCK,
                _ if DecorationRole::of(decoration) == DecorationRole::Opaque => Traits::ORDERED,
                _ => 0,
            };
        }
        traits
    }

    fn pointer_flags(&self, class: StorageClass) -> u8 {
        match class {
            _ if !self.logical => 0,
            StorageClass::PhysicalStorageBuffer => 0,
            StorageClass::StorageBuffer if self.has(Capability::VariablePointersStorageBuffer) => {
                Traits::VARIABLE_POINTER
            }
            StorageClass::Workgroup if self.has(Capability::VariablePointers) => Traits::VARIABLE_POINTER,
            _ => Traits::HANDLE | Traits::RESOURCE,
        }
    }
}

/// Whether `id`, or a member of it, is decorated so that each access to it must happen as written.
pub(crate) fn is_ordered(arena: &Arena, id: Id) -> bool {
    arena
        .decorations(id)
        .any(|(decoration, _)| matches!(decoration, Decoration::Volatile | Decoration::Coherent))
}
