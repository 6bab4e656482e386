//! Module-wide information that is computed once: capabilities, float semantics, and what values of each type allow.

use std::sync::Arc;

use bitflags::bitflags;
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{AddressingModel, Capability, Decoration, Extension, Op, StorageClass};
use spirel_ir::{Arena, Id, IdMap, Module};
use spirel_needs::Declared;
use spirel_rules::RuleSet;

use crate::floats::FloatRules;
use crate::options::Options;

bitflags! {
    /// What a type is or contains.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct TypeFlags: u8 {
        /// An image, a logical pointer or the like, which may not pass through a phi.
        const HANDLE = 1 << 0;
        /// An 8- or 16-bit number that the module may load, store and convert, and nothing else.
        const STORAGE_ONLY = 1 << 1;
        /// A cooperative matrix, which the invocations of a subgroup hold and compute together.
        const COOPERATIVE = 1 << 2;
        /// A `Volatile` or `Coherent` member.
        const ORDERED = 1 << 3;
        /// A struct decorated `BufferBlock`.
        const BUFFER_BLOCK = 1 << 4;
        /// A struct decorated `Block`.
        const BLOCK = 1 << 5;
        /// A logical pointer that may pass through a phi, but is then bound by the rules for variable pointers.
        const VARIABLE_POINTER = 1 << 6;
        /// A descriptor or a logical pointer, which Vulkan does not let a shader store, return or choose.
        const RESOURCE = 1 << 7;
    }
}

#[derive(Clone, Copy, Default)]
struct TypeInfo {
    flags: TypeFlags,
    leaves: u16,
}

/// How aggressively the passes transform code to make HLSL output legal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Legalization {
    Off,
    /// Passes split every aggregate that holds a resource, and may put resources in variables and phis for a while.
    WithinHints,
    /// Passes also unroll each loop that holds a violation, whatever its hints say.
    OverHints,
}

pub(crate) struct ModuleInfo {
    pub declared: Declared,
    /// The user's rules.
    pub rules: Option<Arc<RuleSet>>,
    pub floats: FloatRules,
    /// Whether anything is decorated `Volatile` or `Coherent`, so that an unknown pointer might lead there.
    pub has_ordered_memory: bool,
    has_ordered_types: bool,
    /// Whether an invocation can be moved to another subgroup, which changes some of its inputs.
    pub has_ray_tracing: bool,
    /// Whether the input has phis of handles itself, so that its consumer must take them.
    pub has_handle_phis: bool,
    pub legalization: Legalization,
    /// Whether addressing is logical, so that a pointer never leaves the part of a variable that it was made for.
    pub logical: bool,
    types: IdMap<TypeInfo>,
}

/// The module's version, capabilities and extensions.
pub(crate) fn declared(module: &Module) -> Declared {
    let (arena, mut declared) = (&module.arena, Declared::new(module.header.version));
    let capabilities = module.preamble_of(Op::Capability).filter_map(|id| arena.literal(id, 0));
    capabilities.for_each(|capability| declared.capabilities.cover(Capability(capability)));
    let extensions = module.preamble_of(Op::Extension).filter_map(|id| Extension::named(&arena.string(id)));
    declared.extensions.extend(extensions);
    declared
}

impl ModuleInfo {
    pub fn of(module: &Module, options: &Options) -> ModuleInfo {
        ModuleInfo::with(declared(module), module, options)
    }

    /// The same, for a caller that knows what is [`declared`].
    pub fn with(declared: Declared, module: &Module, options: &Options) -> ModuleInfo {
        let arena = &module.arena;
        let addressing =
            module.preamble_of(Op::MemoryModel).find_map(|id| arena.literal(id, 0)).map(AddressingModel);
        let mut info = ModuleInfo {
            declared,
            rules: options.rules.clone(),
            floats: FloatRules::of(module, |capability| declared.has(capability), options),
            has_ordered_memory: false,
            has_ordered_types: false,
            has_ray_tracing: false,
            has_handle_phis: false,
            legalization: Legalization::Off,
            logical: !matches!(addressing, Some(AddressingModel::Physical32 | AddressingModel::Physical64)),
            types: IdMap::default(),
        };
        info.has_ray_tracing = info.has(Capability::RayTracingKHR) || info.has(Capability::RayTracingNV);
        let objects =
            module.functions.iter().flat_map(|function| [&function.params, &function.locals]).flatten();
        info.has_ordered_memory =
            may_have_ordered(arena) && arena.globals().iter().chain(objects).any(|&id| is_ordered(arena, id));
        for &id in arena.globals().iter().filter(|&&id| !arena.ty(id).is_some()) {
            let derived = info.derive(arena, id);
            info.has_ordered_types |= derived.flags.intersects(TypeFlags::ORDERED);
            info.types.insert(id, derived);
        }
        let mut phis =
            module.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.phis);
        info.has_handle_phis =
            phis.any(|&phi| info.type_flags(arena, arena.ty(phi)).intersects(TypeFlags::HANDLE));
        info
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.declared.has(capability)
    }

    /// Whether any access may be to ordered memory. In most modules none is.
    #[inline]
    pub fn may_be_ordered(&self, arena: &Arena) -> bool {
        self.has_ordered_types || may_have_ordered(arena)
    }

    pub fn legalizes(&self) -> bool {
        self.legalization != Legalization::Off
    }

    /// A type that a pass created is not in the table. It is never an aggregate, so deriving its entry is cheap.
    #[inline]
    fn type_info(&self, arena: &Arena, ty: Id) -> TypeInfo {
        self.types.get(ty).unwrap_or_else(|| self.derive(arena, ty))
    }

    #[inline]
    pub fn type_flags(&self, arena: &Arena, ty: Id) -> TypeFlags {
        self.type_info(arena, ty).flags
    }

    /// How many scalars, vectors and other indivisible values `ty` holds, up to `u16::MAX`.
    #[inline]
    pub fn leaves(&self, arena: &Arena, ty: Id) -> u16 {
        self.type_info(arena, ty).leaves
    }

    /// Whether values of `ty` are plain data: they can be put in variables and phis, and be undefined.
    #[inline]
    pub fn is_plain(&self, arena: &Arena, ty: Id) -> bool {
        !self.type_flags(arena, ty).intersects(TypeFlags::HANDLE | TypeFlags::STORAGE_ONLY)
    }

    /// Whether a pass may send `value` through a variable or a phi that the input did not have.
    pub fn may_store(&self, arena: &Arena, value: Id) -> bool {
        match arena.op(value) {
            Op::Phi => true,
            // These are variable pointers already. An access chain would only become one.
            Op::Select | Op::Load | Op::FunctionCall => self.is_plain(arena, arena.ty(value)),
            _ => !self
                .type_flags(arena, arena.ty(value))
                .intersects(TypeFlags::HANDLE | TypeFlags::STORAGE_ONLY | TypeFlags::VARIABLE_POINTER),
        }
    }

    fn derive(&self, arena: &Arena, ty: Id) -> TypeInfo {
        let shader = self.has(Capability::Shader);
        let flag = |flag: TypeFlags, holds: bool| if holds { flag } else { TypeFlags::empty() };
        let lacks = |capability| flag(TypeFlags::STORAGE_ONLY, shader && !self.has(capability));
        let flags = match (arena.op(ty), arena.operands(ty).len(), arena.literal(ty, 0)) {
            (Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix, ..) => {
                return self.derive_aggregate(arena, ty);
            }
            (Op::TypeVector | Op::TypeVectorIdEXT, ..) => {
                self.types.get(arena.arg(ty, 0)).unwrap_or_default().flags
            }
            (Op::TypeInt, _, Some(8)) => lacks(Capability::Int8),
            (Op::TypeInt, _, Some(16)) => lacks(Capability::Int16),
            (Op::TypeFloat, 1, Some(16)) => lacks(Capability::Float16),
            (Op::TypeInt | Op::TypeFloat | Op::TypeBool | Op::TypeVoid, ..) => TypeFlags::empty(),
            (Op::TypeTensorLayoutNV | Op::TypeTensorViewNV, ..) => TypeFlags::empty(),
            (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, ..) => TypeFlags::COOPERATIVE,
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _, Some(class)) => {
                self.pointer_flags(StorageClass(class))
            }
            (
                Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeAccelerationStructureKHR,
                ..,
            ) if shader => {
                TypeFlags::HANDLE | flag(TypeFlags::RESOURCE, !self.has(Capability::BindlessTextureNV))
            }
            (op, ..) => flag(TypeFlags::HANDLE, shader || op == Op::TypeSampledImage),
        };
        TypeInfo { flags, leaves: 1 }
    }

    fn derive_aggregate(&self, arena: &Arena, ty: Id) -> TypeInfo {
        let is_struct = arena.op(ty) == Op::TypeStruct;
        let repeats = if is_struct { 1 } else { arena.element_count(ty).unwrap_or(u32::MAX) };
        let mut whole = TypeInfo::default();
        for part in arena.args(ty).take(if is_struct { usize::MAX } else { 1 }) {
            // A part that is not in the table yet is a forward pointer.
            let part = self.types.get(part).unwrap_or(TypeInfo { flags: TypeFlags::empty(), leaves: 1 });
            whole.flags |= part.flags;
            whole.leaves = whole
                .leaves
                .saturating_add(part.leaves.max(1).saturating_mul(repeats.try_into().unwrap_or(u16::MAX)));
        }
        for (decoration, _) in arena.decorations(ty) {
            whole.flags |= match decoration {
                Decoration::Block => TypeFlags::BLOCK,
                Decoration::BufferBlock => TypeFlags::BUFFER_BLOCK,
                _ if DecorationRole::of(decoration) == DecorationRole::Opaque => TypeFlags::ORDERED,
                _ => TypeFlags::empty(),
            };
        }
        whole
    }

    fn pointer_flags(&self, class: StorageClass) -> TypeFlags {
        match class {
            _ if !self.logical => TypeFlags::empty(),
            StorageClass::PhysicalStorageBuffer => TypeFlags::empty(),
            StorageClass::StorageBuffer if self.has(Capability::VariablePointersStorageBuffer) => {
                TypeFlags::VARIABLE_POINTER
            }
            StorageClass::Workgroup if self.has(Capability::VariablePointers) => TypeFlags::VARIABLE_POINTER,
            _ => TypeFlags::HANDLE | TypeFlags::RESOURCE,
        }
    }
}

/// Whether `id`, or a member of it, is decorated so that each access to it must happen as written.
#[inline]
pub(crate) fn is_ordered(arena: &Arena, id: Id) -> bool {
    ORDERED.iter().any(|&decoration| arena.has_decoration(id, decoration))
}

#[inline]
fn may_have_ordered(arena: &Arena) -> bool {
    ORDERED.iter().any(|&decoration| arena.may_have_decoration(decoration))
}

const ORDERED: [Decoration; 2] = [Decoration::Volatile, Decoration::Coherent];
