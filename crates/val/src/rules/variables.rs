//! Declarations of variables: what each storage class may hold.

use spirel_core::grammar::{BuiltIn, Dim};

use super::State;
use super::control::is_imported;
use super::image_access::Image;
use crate::module::{Mark, NONE};
use crate::prelude::*;

const CODE: &str = "bad-variable";

pub fn check(variable: Node<'_>, state: &mut State<'_>) -> Check {
    let (module, pointer, class, data) =
        (variable.module, variable.ty(), variable.class(), variable.data_type());
    let is_untyped = variable.op == Op::UntypedVariableKHR;
    let expected = if is_untyped { Op::TypeUntypedPointerKHR } else { Op::TypePointer };
    ensure!(pointer.op == expected, "the result type must be an {expected}, not {pointer}");
    let is_foreign = matches!(class, class!(CrossWorkgroup | Generic | AtomicCounter));
    vulkan!(variable, "None-04643", !is_foreign, "Vulkan has no {class} storage class");
    ensure!(pointer.class() == class, "the variable is in {class}, but its type is {pointer}");
    ensure!(!matches!(class, class!(Generic | PhysicalStorageBuffer)), "no variable can be in {class}");
    let is_local = variable.function != NONE;
    ensure!(
        is_local == (class == StorageClass::Function),
        "variables inside functions, and no others, are in the Function storage class"
    );
    let limits = module.options.limits;
    let (count, limit) = match is_local {
        true => (&mut state.local_variables, limits.local_variables),
        false => (&mut state.global_variables, limits.global_variables),
    };
    *count += 1;
    ensure!(
        *count - 1 != limit,
        "there are more than {limit} {} variables",
        if is_local { "local" } else { "global" }
    );
    if is_untyped {
        ensure!(!data.exists() || data.is_type(), "the data type {data} is not a type");
        ensure!(
            data.exists() || !matches!(class, class!(Function | Private | Workgroup)),
            "a {class} variable needs a data type"
        );
    }
    initializer(variable, variable.arg(if is_untyped { 2 } else { 1 }))?;
    contents(variable, class, data)?;
    if variable.has(Decoration::WeightTextureQCOM)
        || variable.has(Decoration::BlockMatchTextureQCOM)
        || variable.has(Decoration::BlockMatchSamplerQCOM)
    {
        variable.mark(Mark::ImageProcessing);
    }
    if module.is_vulkan && !is_local { resource(variable, class, data) } else { Ok(()) }
}

fn initializer(variable: Node<'_>, value: Node<'_>) -> Check {
    if !value.exists() {
        return Ok(());
    }
    let (class, data) = (variable.class(), variable.data_type());
    ensure!(
        value.is_constant() || value.is_variable() && value.function == NONE,
        "the initializer {value} is neither a constant nor a global variable"
    );
    ensure!(value.ty() == data, "the initializer must have the type {data}, not {}", value.ty());
    ensure!(!is_imported(variable), "an imported variable cannot have an initializer");
    let is_allowed = match class {
        class!(Output | Private | Function | Workgroup) => true,
        class!(Input | TaskPayloadWorkgroupEXT | RayPayloadKHR | IncomingRayPayloadKHR | HitAttributeKHR)
        | class!(CallableDataKHR | IncomingCallableDataKHR | ShaderRecordBufferKHR) => false,
        _ => !variable.module.is_vulkan,
    };
    ensure!(is_allowed, vuid "OpVariable-04651", "a {class} variable cannot have an initializer");
    vulkan!(
        variable,
        "OpVariable-04734",
        class != StorageClass::Workgroup || value.op == Op::ConstantNull,
        "a Workgroup variable can start only as OpConstantNull"
    );
    Ok(())
}

fn contents(variable: Node<'_>, class: StorageClass, data: Node<'_>) -> Check {
    let module = variable.module;
    let is_private = matches!(class, class!(Function | Private));
    let is_interface = matches!(class, class!(Input | Output));
    if data.holds(TypeFlags::BOOL) && !is_private {
        let is_built_in =
            variable.has(Decoration::BuiltIn) || data.without_arrays().has_anywhere(Decoration::BuiltIn);
        ensure!(!is_interface || is_built_in, vuid "Input-07290", "only a built-in {class} variable can hold a Boolean");
        ensure!(
            !matches!(
                class,
                class!(
                    Uniform | PushConstant | StorageBuffer | AtomicCounter | Image | ShaderRecordBufferKHR
                )
            ),
            "a Boolean has no layout, so it cannot be in {class}"
        );
    }
    if data.holds(TypeFlags::LOGICAL_POINTER) && !module.relaxes_pointers() {
        ensure!(is_private, "only a Function or Private variable can hold a logical pointer");
        ensure!(
            module.has(Capability::VariablePointersStorageBuffer),
            "holding a logical pointer needs a variable-pointers capability"
        );
    }
    if data.without_arrays().is_logical_pointer() && !module.relaxes_pointers() {
        let held = data.without_arrays().class();
        ensure!(
            module.has_variable_pointers(held),
            "a variable can hold a {held} pointer only where a variable-pointers capability covers that class"
        );
    }
    ensure!(
        is_private || !data.holds(TypeFlags::COOPERATIVE_MATRIX),
        "only a Function or Private variable can hold a cooperative matrix"
    );
    ensure!(
        is_private || !data.holds(TypeFlags::SUB_BYTE),
        "only a Function or Private variable can hold floats of fewer than 8 bits"
    );
    let is_buffer = class == StorageClass::Uniform && data.without_arrays().has(Decoration::BufferBlock);
    if data.holds(TypeFlags::STORAGE_ONLY) {
        let stored_as = if is_buffer { StorageClass::StorageBuffer } else { class };
        let Some([for_8, for_16]) = super::memory::storage_capabilities(stored_as) else {
            fail!("{data} can be in {class} only with the Int8, Int16 or Float16 capability")
        };
        for (holds, needed) in [(TypeFlags::STORAGE_ONLY_8, for_8), (TypeFlags::STORAGE_ONLY_16, for_16)] {
            ensure!(
                !data.holds(holds) || module.has(needed),
                "{data} can be in {class} only with the capability {needed}"
            );
        }
    }
    if class == StorageClass::TileImageEXT {
        let is_tile =
            Image::of(data.without_arrays()).is_some_and(|image| image.dim == Dim::TileImageDataEXT);
        ensure!(is_tile, vuid "None-08724", "TileImageEXT is only for images of the dimension TileImageDataEXT");
        vulkan!(
            variable,
            "TileImageEXT-08723",
            variable.has(Decoration::Location),
            "a tile image needs a Location"
        );
    }
    if is_interface {
        vulkan!(
            variable,
            "OpTypeFloat-10370",
            !data.holds(TypeFlags::BFLOAT),
            "an {class} variable cannot hold BFloat16"
        );
        vulkan!(
            variable,
            "OpTypeFloat-10823",
            !data.holds(TypeFlags::FLOAT8 | TypeFlags::MICROSCALING),
            "an {class} variable cannot hold floats of 8 bits or fewer"
        );
        vulkan!(
            variable,
            "Input-09557",
            !data.holds(TypeFlags::PHYSICAL_POINTER),
            "an {class} variable cannot hold a physical pointer"
        );
    } else {
        let is_invariant = variable.has(Decoration::Invariant)
            || data.op == Op::TypeStruct && data.has_anywhere(Decoration::Invariant);
        vulkan!(
            variable,
            "Invariant-04677",
            !is_invariant,
            "only Input and Output variables can be Invariant"
        );
    }
    if data.holds(TypeFlags::RUNTIME_ARRAY) && module.is_vulkan {
        let is_allowed = match (data.op, class) {
            (Op::TypeRuntimeArray, class!(StorageBuffer | Uniform | UniformConstant)) => {
                module.has(Capability::RuntimeDescriptorArray) || variable.op == Op::UntypedVariableKHR
            }
            (_, StorageClass::StorageBuffer) => data.without_array().has(Decoration::Block),
            (_, StorageClass::Uniform) => {
                is_buffer || module.options.uniform_buffer_standard_layout || data.without_array().is_block()
            }
            (Op::TypeStruct | Op::TypeRuntimeArray, _) => {
                matches!(class, class!(NodePayloadAMDX | ShaderRecordBufferKHR))
            }
            _ => true,
        };
        ensure!(is_allowed, vuid "OpTypeRuntimeArray-04680", "a runtime array must end a buffer block, or with RuntimeDescriptorArray be an array of descriptors");
    }
    Ok(())
}

/// Whether a variable is one of the two descriptor heaps.
pub fn is_heap(variable: Node<'_>) -> bool {
    matches!(
        variable.decoration(Decoration::BuiltIn).map(BuiltIn),
        Some(BuiltIn::SamplerHeapEXT | BuiltIn::ResourceHeapEXT)
    )
}

/// Vulkan's rules for global variables.
fn resource(variable: Node<'_>, class: StorageClass, data: Node<'_>) -> Check {
    if !data.exists() {
        ensure!(class == StorageClass::UniformConstant, vuid "OpUntypedVariableKHR-11167", "a {class} variable needs a data type");
        ensure!(is_heap(variable), vuid "OpUntypedVariableKHR-11347", "only a descriptor heap can lack a data type");
        return Ok(());
    }
    let single = data.without_array();
    match class {
        StorageClass::UniformConstant => ensure!(
            matches!(single.op, op!(TypeImage | TypeSampler | TypeSampledImage | TypeAccelerationStructureKHR | TypeTensorARM)) || is_heap(variable),
            vuid "UniformConstant-04655",
            "UniformConstant holds images, samplers, acceleration structures, tensors and arrays of them, not {data}"
        ),
        class!(Uniform | StorageBuffer) => {
            ensure!(single.op == Op::TypeStruct, vuid "Uniform-06807", "{class} holds structures and arrays of them, not {data}");
        }
        StorageClass::PushConstant => {
            ensure!(data.op == Op::TypeStruct, vuid "PushConstant-06808", "{class} holds structures, not {data}")
        }
        StorageClass::TileAttachmentQCOM => {
            if let Some(image) = Image::of(single) {
                ensure!(image.dim == Dim::Dim2D, vuid "OpTypeImage-10693", "a tile attachment must be 2D");
            }
            let is_bound = variable.has(Decoration::DescriptorSet) && variable.has(Decoration::Binding);
            ensure!(is_bound, vuid "TileAttachmentQCOM-10695", "a tile attachment needs DescriptorSet and Binding");
            ensure!(!variable.has(Decoration::Component), vuid "TileAttachmentQCOM-10696", "a tile attachment cannot have a Component");
        }
        _ => {}
    }
    match class {
        class!(PushConstant | StorageBuffer) => {
            ensure!(single.has(Decoration::Block), vuid "PushConstant-06675", "a {class} structure must be a Block")
        }
        StorageClass::Uniform => {
            ensure!(single.is_block(), vuid "Uniform-06676", "a Uniform structure must be a Block or BufferBlock")
        }
        _ => {}
    }
    if matches!(class, class!(Uniform | UniformConstant | StorageBuffer)) && !is_heap(variable) {
        for needed in [Decoration::DescriptorSet, Decoration::Binding] {
            ensure!(variable.has(needed), vuid "UniformConstant-06677", "{variable} needs a {needed}");
        }
    }
    Ok(())
}
