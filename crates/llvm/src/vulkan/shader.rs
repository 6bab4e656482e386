//! What the steps share: the kernels, what the device has, and where each instruction came from.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Capability, ExecutionMode, Op};
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result, Version};
use spirel_ir::{DebugLoc, DebugLocKind, Id};

use super::bindings::{KernelBindings, ModuleBindings};
use crate::builder::Builder;

/// The execution modes that mean the same in a shader.
const KEPT_MODES: [ExecutionMode; 5] = [
    ExecutionMode::DenormPreserve,
    ExecutionMode::DenormFlushToZero,
    ExecutionMode::SignedZeroInfNanPreserve,
    ExecutionMode::RoundingModeRTE,
    ExecutionMode::RoundingModeRTZ,
];

const REFUSED_MODES: [(ExecutionMode, &str); 2] = [
    (ExecutionMode::SubgroupSize, "a required subgroup size"),
    (ExecutionMode::Initializer, "a global's constructor that must run before the kernels"),
];

/// The optional features that the result may use.
#[derive(Clone, Copy)]
pub struct Device {
    /// Whether global memory is reached by buffer device addresses, and not through storage buffers.
    pub has_addresses: bool,
    /// The widths of its integers, added up.
    pub integer_widths: u32,
    /// The sizes in bytes of the accesses that a buffer allows, up to a word, added up.
    pub access_sizes: u32,
}

impl Device {
    fn new(b: &Builder) -> Device {
        let only_if = |capability, value: u32| if b.target.has(capability) { value } else { 0 };
        // Before Vulkan 1.2, 8-bit arithmetic is an extension, though SPIR-V needs none for it.
        let bytes = if b.target.features.env.api_version >= Version::new(1, 2) { 8 } else { 0 };
        let integer_widths = only_if(Capability::Int8, bytes)
            + only_if(Capability::Int16, 16)
            + 32
            + only_if(Capability::Int64, 64);
        let stored = only_if(Capability::StorageBuffer8BitAccess, 1)
            + only_if(Capability::StorageBuffer16BitAccess, 2)
            + 4;
        Device {
            has_addresses: b.target.has(Capability::PhysicalStorageBufferAddresses)
                && b.target.pointer_width & integer_widths == 64,
            integer_widths,
            access_sizes: stored & (integer_widths / 8),
        }
    }
}

#[derive(Default)]
pub struct Kernel {
    pub function: Id,
    pub name: String,
    pub required_size: Option<[u32; 3]>,
    pub modes: Vec<(ExecutionMode, Vec<u32>)>,
    pub bindings: KernelBindings,
    /// Whether its invocations may communicate through global memory or images.
    pub is_coherent: bool,
    pub prints: bool,
    /// The variables that a step has declared in a shader's form, and that `memory` must leave alone.
    pub native_variables: Vec<Id>,
}

/// The function that each debug location belongs to, which inlining would otherwise hide.
#[derive(Default)]
pub struct Origins {
    pub names: Vec<String>,
    pub functions: FxHashMap<DebugLoc, usize>,
}

impl Origins {
    /// The error for `what`, which Vulkan cannot do, at the builder's debug location.
    pub fn refuse(&self, b: &Builder, what: impl std::fmt::Display) -> Diagnostic {
        let mut message = format!("{what} cannot be compiled for Vulkan");
        if let Some(&function) = self.functions.get(&b.debug_loc) {
            message += &format!(", in `{}`", one_line(&self.names[function]));
        }
        let line = b.debug_loc_data(b.debug_loc)[DebugLocKind::Line as usize];
        let (Some(number), Some(column)) = (b.literal(line, 1), b.literal(line, 2)) else {
            let note = "the IR has no source lines, which the front end's `-g` would add";
            return Diagnostic::new("vulkan-unsupported", message).with_notes([note]);
        };
        message += &format!(" at {}:{number}:{column}", one_line(&b.string(b.arg(line, 0))));
        Diagnostic::new("vulkan-unsupported", message)
    }
}

pub struct Shader {
    pub device: Device,
    /// In the order of the module's functions, once those are inlined.
    pub kernels: Vec<Kernel>,
    pub bindings: ModuleBindings,
    pub origins: Origins,
    /// Whether the kernels have 64-bit integers or floats of their own. Routines use such integers only then.
    pub has_long_values: bool,
}

impl Shader {
    pub fn new(b: &Builder) -> Result<Shader> {
        let mut modes = FxHashMap::<Id, Vec<(ExecutionMode, Vec<u32>)>>::default();
        for id in b.module.preamble_of(Op::ExecutionMode) {
            let mode = (ExecutionMode(b.literal(id, 1).unwrap_or(0)), b.literals(id).skip(1).collect());
            modes.entry(b.arg(id, 0)).or_default().push(mode);
        }
        let mut kernels = Vec::new();
        for entry in b.module.preamble_of(Op::EntryPoint) {
            let name = spirel_core::binary::decode_string(&b.literals(entry).skip(1).collect::<Vec<u32>>());
            let function = b.arg(entry, 1);
            let mut modes = modes.get(&function).cloned().unwrap_or_default();
            let stated = |wanted| modes.iter().find(|mode| mode.0 == wanted).map(|mode| &mode.1[..]);
            if let Some((_, what)) = REFUSED_MODES.iter().find(|row| stated(row.0).is_some()) {
                let message = format!("{what} cannot be compiled for Vulkan, in `{}`", one_line(&name));
                return Err(Diagnostic::new("vulkan-unsupported", message));
            }
            // A program on a device never exits.
            if stated(ExecutionMode::Finalizer).is_some() {
                continue;
            }
            let required_size = stated(ExecutionMode::LocalSize).and_then(|size| size.try_into().ok());
            modes.retain(|mode| KEPT_MODES.contains(&mode.0));
            kernels.push(Kernel { function, name, required_size, modes, ..Kernel::default() });
        }
        if kernels.is_empty() {
            let error = Diagnostic::new("no-kernel", "the module has no kernel, and Vulkan has no libraries");
            return Err(error.with_help("compile it together with a kernel, or name one with `--kernel`"));
        }
        Ok(Shader {
            device: Device::new(b),
            kernels,
            bindings: ModuleBindings::new(b),
            origins: Origins::default(),
            has_long_values: b.globals().iter().any(|&ty| b.width(ty) == 64),
        })
    }

    pub fn roots(&self) -> Vec<Id> {
        self.kernels.iter().map(|kernel| kernel.function).collect()
    }

    /// Makes each kernel the builder's current function in turn.
    pub fn each_kernel(
        &mut self,
        b: &mut Builder,
        mut visit: impl FnMut(&mut Builder, &mut Scope<'_>) -> Result<()>,
    ) -> Result<()> {
        for (index, kernel) in self.kernels.iter_mut().enumerate() {
            b.function = std::mem::take(&mut b.module.functions[index]);
            let (device, module, origins) = (self.device, &mut self.bindings, &self.origins);
            visit(b, &mut Scope { device, kernel, module, origins })?;
            b.module.functions[index] = std::mem::take(&mut b.function);
        }
        Ok(())
    }
}

/// One kernel, with what it shares with the others.
pub struct Scope<'a> {
    pub device: Device,
    pub kernel: &'a mut Kernel,
    pub module: &'a mut ModuleBindings,
    pub origins: &'a Origins,
}
