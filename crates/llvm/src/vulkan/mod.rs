//! Turns a valid kernel module into Vulkan compute shaders, whose interface `NonSemantic.ClspvReflection` describes.
//!
//! Each kernel is first inlined into one function, as every driver would do. All that follows is then local to it: where
//! its pointers may point, and which descriptors and push constants it has. Each step replaces one thing that only
//! kernels have, and may write whatever a later step replaces.
//!
//! | Module | Job |
//! |---|---|
//! | `shader`, `bindings`, `reflection` | The state that the steps share, the host's side of a kernel, and its description. |
//! | `inline` | Inlines every call, and refuses recursion. |
//! | `collectives`, `print`, `images`, `built_ins` | Barriers and group functions, `printf`, images, and work-item functions. |
//! | `library`, `routines` | The arithmetic that Vulkan lacks, or has with too little precision. |
//! | `memory` | Arguments, pointers and every access through them. |
//! | `widths` | The integers and vectors that the device lacks. |

mod bindings;
mod built_ins;
mod collectives;
mod images;
mod inline;
mod library;
mod memory;
mod print;
mod reflection;
mod routines;
mod shader;
mod widths;

use spirel_core::Result;
use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_core::grammar::{
    AddressingModel, Capability, ExecutionMode, ExecutionModel, Extension, MemoryModel, Op,
};
use spirel_ir::{Id, Module};
use spirel_opt::{Observer, Stage};

use crate::builder::{Builder, Ids};
use crate::steps::layout;
use crate::target::Target;
use shader::Shader;

type Step = fn(&mut Builder, &mut Shader) -> Result<()>;

const STEPS: &[(&str, Step)] = &[
    ("inline", inline::run),
    ("collectives", collectives::run),
    ("printf", print::run),
    ("images", images::run),
    ("work-items", built_ins::run),
    ("library", library::run),
    ("memory", memory::run),
    ("widths", widths::run),
    ("structure", structure),
    ("interface", interface),
];

/// Adds the extensions without which no kernel can be described or bound.
pub fn with_required_extensions(mut features: spirel_needs::Target) -> spirel_needs::Target {
    features.allowed.insert(Extension::SPV_KHR_non_semantic_info);
    features.allowed.insert(Extension::SPV_KHR_storage_buffer_storage_class);
    features
}

/// The shaders for the kernels in `words`, as yet without capabilities. `target` has the features of the device.
pub fn lower(words: &[u32], mut target: Target, observer: &mut dyn Observer) -> Result<Vec<u32>> {
    let mut module = Module::load(&Binary::parse(words)?)?;
    (module.header.version, module.debug_locs_as_loaded) = (target.version, false);
    let addressing = module.preamble_of(Op::MemoryModel).find_map(|id| module.arena.literal(id, 0));
    target.pointer_width = if addressing == Some(AddressingModel::Physical32.0) { 32 } else { 64 };
    let mut b = Builder::new(module, target);
    let mut shader = Shader::new(&b)?;
    for &(name, step) in STEPS {
        step(&mut b, &mut shader)?;
        layout::finalize_declarations(&mut b);
        observer.after(Stage { name, function: None, changed: true }, &b.module);
    }
    b.module.emit(DEFAULT_MAX_ID_BOUND)
}

fn structure(b: &mut Builder, _: &mut Shader) -> Result<()> {
    b.each_function(|b| spirel_opt::structurize(&mut b.module.arena, &mut b.function))
}

/// Declares the memory model and the entry points, drops what is unused, and describes what is left.
fn interface(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    let Module { preamble, arena, .. } = &mut b.module;
    preamble.retain(|&id| !matches!(arena.op(id), Op::Capability | Op::Extension | Op::MemoryModel));
    preamble.retain(|&id| arena.op(id) != Op::ExtInstImport || arena.string(id) != "OpenCL.std");
    let mut roots = shader.roots();
    roots.extend(built_ins::declare_workgroup_size(b, shader));
    layout::run(b, &roots)?;

    let has_addresses = b.globals().iter().any(|&ty| memory::is_physical_pointer(b, ty));
    let addressing =
        if has_addresses { AddressingModel::PhysicalStorageBuffer64 } else { AddressingModel::Logical };
    b.push_preamble(Op::MemoryModel, [addressing.0.into(), MemoryModel::GLSL450.0.into()]);
    for entry in b.module.preamble_of(Op::EntryPoint).collect::<Ids>() {
        b.operands_mut(entry)[0] = ExecutionModel::GLCompute.0.into();
    }
    let floats: Vec<Id> = b.globals().iter().copied().filter(|&ty| b.op(ty) == Op::TypeFloat).collect();
    for kernel in &mut shader.kernels {
        for &ty in floats.iter().filter(|_| b.target.has(Capability::SignedZeroInfNanPreserve)) {
            let mode = (ExecutionMode::SignedZeroInfNanPreserve, vec![b.width(ty)]);
            if !kernel.modes.contains(&mode) {
                kernel.modes.push(mode);
            }
        }
        for (mode, numbers) in &kernel.modes {
            let head = [kernel.function.into(), mode.0.into()];
            b.push_preamble(Op::ExecutionMode, head.into_iter().chain(numbers.iter().map(|&it| it.into())));
        }
    }
    reflection::write(b, shader);
    Ok(())
}
