//! Loads, stores, copies and access chains (specification, section 3.3.8).

use spirel_core::grammar::{AddressingModel, BuiltIn, MemoryAccess, RawAccessChainOperands};

use super::logical_match::match_with;
use super::scopes;
use crate::module::Mark;
use crate::prelude::*;
use crate::signature::want::INT;

const CODE: &str = "memory-access";

/// What an access does through one pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Copy,
}

pub fn check(inst: Node<'_>) -> Check {
    let (op, first) = (inst.op, inst.arg(0));
    match op {
        Op::Load => load(inst)?,
        Op::Store => store(inst)?,
        op!(CopyMemory | CopyMemorySized) => copy(inst)?,
        op!(AccessChain | InBoundsAccessChain) => chain(inst, first, first.ty().pointee(), 1, false)?,
        op!(PtrAccessChain | InBoundsPtrAccessChain) => chain(inst, first, first.ty().pointee(), 1, true)?,
        op!(UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR) => {
            chain(inst, inst.arg(1), first, 2, false)?
        }
        op!(UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR) => {
            chain(inst, inst.arg(1), first, 2, true)?
        }
        Op::ArrayLength => length(inst, first.ty().pointee(), first.ty(), inst.word(1))?,
        Op::UntypedArrayLengthKHR => length(inst, first, inst.arg(1).ty(), inst.word(2))?,
        op!(PtrEqual | PtrNotEqual | PtrDiff) => {
            let (a, b) = (first.ty(), inst.arg(1).ty());
            let is_untyped = op != Op::PtrDiff && [a.op, b.op].contains(&Op::TypeUntypedPointerKHR);
            ensure!(a == b || is_untyped && a.class() == b.class(), "{op} cannot compare {a} with {b}");
            ensure!(
                a.class() != StorageClass::PhysicalStorageBuffer,
                "{op} cannot take pointers to PhysicalStorageBuffer"
            );
            ensure!(
                inst.module.addressing != AddressingModel::Logical
                    || inst.module.has_variable_pointers(a.class()),
                "{op} needs a variable-pointers capability that covers {}",
                a.class()
            );
        }
        Op::RawAccessChainNV => {
            let (ty, robustness) = (inst.ty(), RawAccessChainOperands(inst.word(4)));
            ensure!(
                matches!(ty.class(), class!(StorageBuffer | PhysicalStorageBuffer | Uniform)),
                "{op} must point into a buffer"
            );
            ensure!(
                !matches!(ty.pointee().op, op!(TypeArray | TypeMatrix | TypeStruct)),
                "{op} cannot point to {}",
                ty.pointee()
            );
            ensure!(inst.arg(1).op == Op::Constant, "the stride must be an OpConstant");
            ensure!(robustness.0.count_ones() < 2, "robustness is per component or per element, not both");
            ensure!(
                robustness.0 == 0 || ty.class() != StorageClass::PhysicalStorageBuffer,
                "physical pointers have no robustness"
            );
            let is_per_element = robustness.intersects(RawAccessChainOperands::RobustnessPerElementNV);
            ensure!(
                !is_per_element || inst.arg(1).value() != Some(0),
                "robustness per element needs a stride above 0"
            );
        }
        op!(PredicatedLoadINTEL | PredicatedStoreINTEL) => {
            ensure!(
                !MemoryAccess(inst.word(3)).intersects(MemoryAccess::Volatile),
                "{op} cannot be Volatile"
            );
        }
        Op::BufferPointerEXT => {
            let heap = first.root().decoration(Decoration::BuiltIn);
            ensure!(
                heap == Some(BuiltIn::ResourceHeapEXT.0),
                "the buffer must come from the ResourceHeapEXT built-in"
            );
        }
        Op::GroupAsyncCopy => {
            let (to, from) = (inst.arg(1).ty(), inst.arg(2).ty());
            ensure!(
                to.pointee() == from.pointee() && to.class() != from.class(),
                "{op} copies one type between Workgroup and CrossWorkgroup"
            );
        }
        _ => {}
    }
    Ok(())
}

/// Whether the verdict on a load or a store follows from the types of its operands. That on the others also depends on
/// the stage, or on the variable.
pub fn depends_only_on_types(access: Node<'_>) -> bool {
    match (access.op, access.arg(0).ty().class()) {
        (Op::Load, class) => class != StorageClass::Output && !access.ty().holds(TypeFlags::DESCRIPTOR),
        (_, class) => !matches!(class, class!(HitAttributeKHR | Uniform)),
    }
}

#[inline]
fn pointer_type(pointer: Node<'_>) -> Result<Node<'_>> {
    let ty = pointer.ty();
    ensure!(ty.is_pointer(), "{pointer} is not a pointer, but has the type {ty}");
    // The options that allow such pointers to be created do not allow loads or stores through them.
    let is_usable = match pointer.op {
        op!(Undef | CompositeExtract) => false,
        Op::Load => pointer.module.has(Capability::VariablePointersStorageBuffer),
        _ => true,
    };
    ensure!(
        is_usable || !ty.is_logical_pointer(),
        "a logical pointer from an {} cannot be accessed",
        pointer.op
    );
    Ok(ty)
}

fn small_parts(ty: Node<'_>) -> Check {
    ensure!(
        !ty.holds(TypeFlags::STORAGE_ONLY) || ty.shape().scalar != 0,
        "without the Int8, Int16 or Float16 capability, {ty} must be accessed a scalar, vector or matrix at a time"
    );
    Ok(())
}

#[inline]
fn load(inst: Node<'_>) -> Check {
    let (module, ty, from) = (inst.module, inst.ty(), inst.arg(0));
    let pointer = pointer_type(from)?;
    ensure!(
        pointer.op != Op::TypePointer || pointer.pointee() == ty,
        "the result type is {ty}, but {from} points to {}",
        pointer.pointee()
    );
    ensure!(
        !ty.holds(TypeFlags::RUNTIME_ARRAY) || module.options.before_hlsl_legalization,
        "a runtime array cannot be loaded"
    );
    small_parts(ty)?;
    if module.is_vulkan && pointer.class() == StorageClass::Output {
        inst.only_in(Stages::ALL.without(stages!(MeshEXT)), "MeshEXT-07107", "reading an output")?;
    }
    if ty.holds(TypeFlags::DESCRIPTOR) {
        descriptor(inst, from.root())?;
    }
    operands(inst, 1, &[pointer], ty, Access::Read).map(drop)
}

fn descriptor(inst: Node<'_>, root: Node<'_>) -> Check {
    if root.is(Mark::ImageProcessing) {
        inst.mark(Mark::ImageProcessing);
    }
    let (heap, vuid) = match inst.ty().op {
        Op::TypeSampler => (BuiltIn::SamplerHeapEXT, "Result-11336"),
        Op::TypeImage => (BuiltIn::ResourceHeapEXT, "Result-11337"),
        Op::TypeAccelerationStructureKHR => (BuiltIn::ResourceHeapEXT, "Result-11339"),
        _ => return Ok(()),
    };
    if inst.module.has(Capability::DescriptorHeapEXT)
        && root.is_variable()
        && !matches!(root.class(), class!(Function | Private))
    {
        let is_bound = root.has(Decoration::Binding) || root.decoration(Decoration::BuiltIn) == Some(heap.0);
        vulkan!(
            inst,
            vuid,
            is_bound,
            "{} must be loaded from a variable that has a binding or is {heap}",
            inst.ty()
        );
    }
    Ok(())
}

#[inline]
fn store(inst: Node<'_>) -> Check {
    let (module, to, ty) = (inst.module, inst.arg(0), inst.arg(1).ty());
    let pointer = pointer_type(to)?;
    writable(inst, to)?;
    ensure!(ty.op != Op::TypeVoid, "a void value cannot be stored");
    let pointee = pointer.pointee();
    let is_tolerated = || {
        module.options.relax_struct_store
            && ty.op == Op::TypeStruct
            && match_with(ty, pointee, have_same_offsets)
    };
    ensure!(
        pointer.op != Op::TypePointer || pointee == ty || is_tolerated(),
        "{to} points to {pointee}, but the value has the type {ty}"
    );
    small_parts(ty)?;
    if ty.holds(TypeFlags::DESCRIPTOR) && !module.options.before_hlsl_legalization {
        vulkan!(inst, "OpTypeImage-06924", ty.without_arrays().op == Op::TypeStruct, "{ty} cannot be stored");
    }
    operands(inst, 2, &[pointer], ty, Access::Write).map(drop)
}

fn have_same_offsets(a: Node<'_>, b: Node<'_>) -> bool {
    let mut offsets = a.decorations().iter().filter(|applied| applied.kind == Decoration::Offset);
    offsets.all(|own| b.member_decoration(own.member, own.kind).is_none_or(|other| other.args == own.args))
}

#[inline]
fn writable(inst: Node<'_>, pointer: Node<'_>) -> Check {
    match pointer.ty().class() {
        class @ class!(UniformConstant | Input | PushConstant | ShaderRecordBufferKHR) => {
            fail!("{class} is read-only")
        }
        StorageClass::HitAttributeKHR => {
            inst.only_in(
                Stages::ALL.without(stages!(AnyHitKHR | ClosestHitKHR)),
                "HitAttributeKHR-04703",
                "writing a hit attribute",
            )?;
        }
        StorageClass::Uniform => {
            let block = pointer.root().ty().pointee().without_array();
            vulkan!(inst, "Uniform-06925", !block.has(Decoration::Block), "a uniform block is read-only");
        }
        _ => {}
    }
    Ok(())
}

fn copy(inst: Node<'_>) -> Check {
    let module = inst.module;
    let (to, from) = (pointer_type(inst.arg(0))?, pointer_type(inst.arg(1))?);
    let data = if to.pointee().exists() { to.pointee() } else { from.pointee() };
    let is_sized = inst.op == Op::CopyMemorySized;
    if is_sized {
        let size = inst.arg(2);
        INT.require(inst, size, "the size")?;
        ensure!(
            size.value() != Some(0) && !(size.op == Op::Constant && size.is_negative()),
            "the size must be above 0"
        );
        if let Some(size) = size.value().filter(|_| module.is_shader) {
            let unit = smallest_access(module, to.class()).max(smallest_access(module, from.class()));
            ensure!(
                size % unit == 0,
                "the size must be a multiple of {unit}, the smallest access that both storage classes have"
            );
        }
    } else {
        ensure!(data.exists(), "one of the two pointers must be typed");
        ensure!(
            to.pointee().op != Op::TypeVoid && from.pointee().op != Op::TypeVoid,
            "void cannot be copied"
        );
        ensure!(
            !from.pointee().exists() || from.pointee() == data,
            "the target is {data}, but the source is {}",
            from.pointee()
        );
        ensure!(
            !data.holds(TypeFlags::STORAGE_ONLY),
            "{data} cannot be copied without the Int8, Int16 or Float16 capability"
        );
    }
    let first = 2 + usize::from(is_sized);
    let second = first + operand_words(MemoryAccess(inst.word(first)));
    if inst.args.len() <= second {
        return operands(inst, first, &[to, from], data, Access::Copy).map(drop);
    }
    ensure!(module.version >= Version::V1_4, "two sets of memory operands need SPIR-V 1.4");
    operands(inst, first, &[to], data, Access::Write)?;
    operands(inst, second, &[from], data, Access::Read).map(drop)
}

/// The capabilities that let `class` hold 8-bit and 16-bit numbers on which no arithmetic is done.
pub(super) fn storage_capabilities(class: StorageClass) -> Option<[Capability; 2]> {
    use Capability as Has;
    Some(match class {
        StorageClass::StorageBuffer => [Has::StorageBuffer8BitAccess, Has::StorageBuffer16BitAccess],
        StorageClass::Uniform => {
            [Has::UniformAndStorageBuffer8BitAccess, Has::UniformAndStorageBuffer16BitAccess]
        }
        StorageClass::PushConstant => [Has::StoragePushConstant8, Has::StoragePushConstant16],
        StorageClass::Workgroup => [
            Has::WorkgroupMemoryExplicitLayout8BitAccessKHR,
            Has::WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ],
        class!(Input | Output) => [Has::Int8, Has::StorageInputOutput16],
        _ => return None,
    })
}

/// The size in bytes of the smallest access that the module may make to a storage class.
fn smallest_access(module: &Module<'_>, class: StorageClass) -> u64 {
    use Capability as Has;
    let [for_8, for_16] = storage_capabilities(class).unwrap_or([Has::Int8, Has::Int16]);
    [(for_8, 1), (Has::Int8, 1), (for_16, 2), (Has::Int16, 2)]
        .into_iter()
        .find(|&(it, _)| module.has(it))
        .map_or(4, |it| it.1)
}

/// The words of a memory operand, its mask included.
fn operand_words(mask: MemoryAccess) -> usize {
    let bare = MemoryAccess::Volatile | MemoryAccess::Nontemporal | MemoryAccess::NonPrivatePointer;
    1 + (mask.0 & !bare.0).count_ones() as usize
}

/// Checks the memory operand at `at`, which may be absent, and gives the position after it.
#[inline]
pub fn operands(
    inst: Node<'_>,
    at: usize,
    pointers: &[Node<'_>],
    data: Node<'_>,
    access: Access,
) -> Result<usize> {
    let mask = MemoryAccess(inst.word(at));
    let is_physical = pointers.iter().any(|pointer| pointer.class() == StorageClass::PhysicalStorageBuffer);
    let mut next = at + 1;
    if mask.intersects(MemoryAccess::Aligned) {
        let (alignment, largest) = (inst.word(next), u32::from(data.shape().largest));
        ensure!(alignment.is_power_of_two(), "the alignment {alignment} is not a power of two");
        let is_enough = !is_physical || alignment >= largest;
        vulkan!(
            inst,
            "PhysicalStorageBuffer64-06314",
            is_enough,
            "the alignment {alignment} is below {largest}, the size of the largest scalar"
        );
        next += 1;
    } else {
        ensure!(!is_physical, vuid "PhysicalStorageBuffer64-04708", "an access to PhysicalStorageBuffer must be Aligned");
    }
    if mask.0 <= (MemoryAccess::Volatile | MemoryAccess::Aligned).0 {
        return Ok(next);
    }
    for (flag, wrong) in [
        (MemoryAccess::MakePointerAvailable, Access::Read),
        (MemoryAccess::MakePointerVisible, Access::Write),
    ] {
        if mask.intersects(flag) {
            ensure!(
                access != wrong,
                "{flag} is not for a {}",
                if wrong == Access::Read { "read" } else { "write" }
            );
            ensure!(mask.intersects(MemoryAccess::NonPrivatePointer), "{flag} needs NonPrivatePointer");
            scopes::memory(inst, inst.arg(next))?;
            next += 1;
        }
    }
    for class in pointers
        .iter()
        .map(|pointer| pointer.class())
        .filter(|_| mask.intersects(MemoryAccess::NonPrivatePointer))
    {
        let is_shared = matches!(
            class,
            class!(
                Uniform
                    | Workgroup
                    | CrossWorkgroup
                    | Generic
                    | Image
                    | StorageBuffer
                    | PhysicalStorageBuffer
                    | TaskPayloadWorkgroupEXT
            )
        );
        ensure!(is_shared, "NonPrivatePointer is not for {class}");
    }
    Ok(at + operand_words(mask))
}

/// Checks an access chain from `base`, which is taken to point to `whole`. Its other operands start at `at`.
#[inline]
fn chain<'m>(inst: Node<'m>, base: Node<'m>, whole: Node<'m>, at: usize, has_element: bool) -> Check {
    let (module, ty, pointer) = (inst.module, inst.ty(), base.ty());
    let is_untyped = at == 2;
    let expected = if is_untyped { Op::TypeUntypedPointerKHR } else { Op::TypePointer };
    ensure!(ty.op == expected, "the result type must be an {expected}, not {ty}");
    ensure!(
        pointer.op == Op::TypePointer || pointer.op == expected,
        "the base {base} must be a pointer, not {pointer}"
    );
    ensure!(
        ty.class() == pointer.class(),
        "the result is a {} pointer, but the base a {} pointer",
        ty.class(),
        pointer.class()
    );
    if is_untyped {
        ensure!(
            whole.is_type() && !whole.is_pointer(),
            "the base type must be a type other than a pointer, not {whole}"
        );
        let held = if base.is_variable() { base.data_type() } else { pointer.pointee() };
        let is_blocks = |ty: Node<'_>| ty.is_array() && ty.element().is_block();
        let agrees = held == whole || !held.exists() || !is_blocks(held) && !is_blocks(whole);
        ensure!(agrees, "an array of blocks cannot be taken for another type");
    }
    if has_element {
        element(inst, pointer, whole, inst.arg(at))?;
    }
    let indices = inst.args_from(at + usize::from(has_element));
    let limit = module.options.limits.access_chain_indexes;
    ensure!(indices.len() <= limit as usize, "an access chain has at most {limit} indices");
    let mut part = whole;
    for index in indices {
        ensure!(index.ty().is_int(), "the index {index} must be an integer, not {}", index.ty());
        if part.op == Op::TypeStruct {
            let Some(member) = index.value() else {
                fail!("the index {index} into {part} must be an OpConstant")
            };
            ensure!(
                member < part.args.len() as u64,
                "{part} has {} members, so none is number {member}",
                part.args.len()
            );
            part = part.member(member as usize);
        } else {
            ensure!(part.element().exists(), "indices remain, but {part} is not a composite");
            ensure!(
                index.op != Op::Constant || !super::pointers::is_limited(pointer) || !index.is_negative(),
                "the index {index} is negative"
            );
            part = part.element();
        }
    }
    ensure!(
        is_untyped || ty.pointee() == part,
        "the indices lead to {part}, but the result points to {}",
        ty.pointee()
    );
    Ok(())
}

fn element(inst: Node<'_>, pointer: Node<'_>, whole: Node<'_>, element: Node<'_>) -> Check {
    let (module, class) = (inst.module, pointer.class());
    INT.require(inst, element, "the element")?;
    ensure!(
        !whole.is_block() || element.value().is_none_or(|it| it == 0),
        "a pointer to a block cannot be moved, so the element must be 0"
    );
    let is_laid_out = matches!(class, class!(Uniform | StorageBuffer | PhysicalStorageBuffer | PushConstant))
        || class == StorageClass::Workgroup && module.has(Capability::WorkgroupMemoryExplicitLayoutKHR);
    let has_stride = pointer.has(Decoration::ArrayStride) || pointer.has(Decoration::ArrayStrideIdEXT);
    ensure!(
        !module.is_shader || !is_laid_out || has_stride,
        "the base's type {pointer} needs an ArrayStride"
    );
    let is_allowed = matches!(class, class!(Workgroup | StorageBuffer | PhysicalStorageBuffer));
    vulkan!(inst, "Base-07650", is_allowed, "{} is not for {class}", inst.op);
    Ok(())
}

fn length(inst: Node<'_>, block: Node<'_>, pointer: Node<'_>, member: u32) -> Check {
    ensure!(block.op == Op::TypeStruct, "{} takes a structure, not {block}", inst.op);
    ensure!(member as usize + 1 == block.args.len(), "member {member} is not the last of {block}");
    ensure!(
        block.member(member as usize).op == Op::TypeRuntimeArray,
        "the last member of {block} is not a runtime array"
    );
    let is_uniform = pointer.class() == StorageClass::Uniform && block.has(Decoration::Block);
    vulkan!(inst, "OpArrayLength-11805", !is_uniform, "an array in a uniform block has no known length");
    Ok(())
}
