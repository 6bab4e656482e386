//! The target's properties, from the module's triple and data layout and from the user's options.

use spirel_core::grammar::{Capability, Decoration, Extension, Kind, Op};
use spirel_core::target::Api;
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result, Version};
use spirel_needs::Feature;

use crate::Options;
use crate::model::Module;

/// The newest version that both Intel's runtime and PoCL take.
pub const DEFAULT_VERSION: Version = Version::V1_4;

/// The family of the triple that a module was made for, which gives its address spaces their meanings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Spir,
    Nvptx,
    Amdgpu,
    /// A CPU, or another target that has only one address space.
    Other,
}

#[derive(Clone, Copy)]
pub struct Target {
    pub dialect: Dialect,
    pub pointer_width: u32,
    /// A bit for each address space whose pointers the module takes to have another width.
    pub odd_spaces: u32,
    /// Whether `llvm.fmuladd` must round twice.
    pub splits_fmuladd: bool,
    /// The alignment in bytes of integers wider than 64 bits.
    pub max_int_align: u64,
    pub version: Version,
    pub features: spirel_needs::Target,
    /// The features of the shader that the kernel module is to become, if the environment is Vulkan's.
    pub vulkan: Option<spirel_needs::Target>,
    /// The widths of the native integers, which are powers of two, added up.
    pub integer_widths: u32,
    /// The most lanes that a native vector has.
    pub max_lanes: u32,
}

impl Target {
    /// The target of a module that is SPIR-V already, and so has no data layout to follow.
    pub fn of_options(options: &Options) -> Result<Target> {
        let env = options.target_env.unwrap_or_default();
        if env.api == Api::OpenGl {
            let error = Diagnostic::new("bad-target", format!("LLVM IR cannot be compiled for {}", env.name));
            return Err(error.with_help("name a `vulkan`, `opencl` or `spv` environment"));
        }
        let mut version =
            options.version.or(options.target_env.map(|env| env.spirv)).unwrap_or(DEFAULT_VERSION);
        env.check_version(version)?;
        let mut features = spirel_needs::Target {
            env,
            version: Some(version),
            allowed: options.allowed_extensions,
            avoided: options.avoided_capabilities,
        };
        let vulkan = (env.api == Api::Vulkan).then_some(features);
        if vulkan.is_some() {
            // Only from 1.4 on does a kernel say whether its texels are signed.
            version = version.max(Version::V1_4);
            (features.env, features.allowed, features.version) =
                (Default::default(), Default::default(), Some(version));
        }
        features.avoided.insert(Capability::Shader);
        Ok(Target {
            dialect: Dialect::Spir,
            pointer_width: 64,
            odd_spaces: 0,
            splits_fmuladd: options.contraction == Some(false),
            max_int_align: 8,
            version,
            features,
            vulkan,
            integer_widths: 8 + 16 + 32 + 64,
            max_lanes: 16,
        })
    }

    pub fn new(module: &Module, options: &Options) -> Result<Target> {
        let mut target = Target::of_options(options)?;
        target.pointer_width = match &options.triple {
            Some(triple) => pointer_width(triple).ok_or_else(|| {
                Diagnostic::new("llvm-triple", format!("Spirel cannot compile for `{}`", one_line(triple)))
                    .with_help("the triples are spir, spir64, spirv32 and spirv64")
            })?,
            None => pointer_width(&module.triple).ok_or_else(|| foreign_triple(module))?,
        };
        target.dialect = match module.triple.split('-').next().unwrap_or_default() {
            "nvptx" | "nvptx64" => Dialect::Nvptx,
            "amdgcn" => Dialect::Amdgpu,
            _ if pointer_width(&module.triple).is_some() => Dialect::Spir,
            _ => Dialect::Other,
        };
        target.follow_layout(module)?;
        Ok(target)
    }

    /// Refuses a data layout that OpenCL's devices do not have. Only that of wide integers is free, and the width of
    /// another GPU's pointers into its smaller memories.
    fn follow_layout(&mut self, module: &Module) -> Result<()> {
        let is_foreign = self.dialect != Dialect::Spir;
        // A layout that says nothing of `i64` aligns it to 4 bytes, and one that is silent on pointers gives them 64 bits.
        let mut fits = module.layout.is_empty() || module.layout.contains("i64:");
        let mut plain_width = if is_foreign && !module.layout.is_empty() { 64 } else { self.pointer_width };
        for entry in module.layout.split('-') {
            let fields = entry.get(1..).unwrap_or_default().split(':');
            let numbers: Vec<u32> = fields.map(|field| field.parse().unwrap_or(0)).collect();
            match (entry.chars().next(), &numbers[..]) {
                // Big-endian.
                (Some('E'), _) => fits = false,
                (Some('p'), &[0, size, ..]) => plain_width = size,
                (Some('p'), &[space @ ..=6, size, ..]) if size != self.pointer_width => {
                    self.odd_spaces |= 1 << space;
                    fits &= is_foreign;
                }
                (Some('i'), &[size @ (65..), bits, ..])
                    if bits.is_power_of_two() && (64..=size).contains(&bits) =>
                {
                    self.max_int_align = self.max_int_align.max(u64::from(bits / 8));
                }
                // No value of these types is compiled.
                (Some('f'), &[80 | 128, ..]) => {}
                (Some('i' | 'f' | 'v'), &[size @ ..=1024, bits, ..]) => {
                    fits &= bits == size.next_power_of_two().max(8)
                }
                _ => {}
            }
        }
        let layout = one_line(&module.layout);
        let message = match self.pointer_width {
            width if width != plain_width => {
                format!(
                    "the data layout `{layout}` has pointers of {plain_width} bits, and the triple of {width}"
                )
            }
            _ if !fits => format!("the data layout `{layout}` is not that of OpenCL"),
            _ => return Ok(()),
        };
        Err(Diagnostic::new("llvm-layout", message).at(module.layout_location.clone()))
    }

    /// Whether the module can have `capability`, and the user does not mind.
    pub fn has(&self, capability: Capability) -> bool {
        self.features.can_express(Feature::Capability(capability))
            && !self.features.avoided.contains(capability)
    }

    /// The version of the result, which for Vulkan may be older than that of the kernel module.
    pub fn final_version(&self) -> Version {
        self.vulkan.and_then(|features| features.version).unwrap_or(self.version)
    }

    /// The width of the widest native integer.
    pub fn limb_width(&self) -> u32 {
        1 << self.integer_widths.ilog2()
    }

    pub fn allows(&self, extension: Extension) -> bool {
        self.features.allowed.contains(extension)
    }

    pub fn has_wrap_flags(&self) -> bool {
        self.features.can_express(Feature::Enumerant(Kind::Decoration, Decoration::NoSignedWrap.0))
    }

    /// Whether an atomic addition, minimum or maximum of floats may be one instruction rather than a loop.
    pub fn has_float_atomic(&self, op: Op, width: u32) -> bool {
        let capability = match (op == Op::AtomicFAddEXT, width) {
            (true, 32) => Capability::AtomicFloat32AddEXT,
            (true, _) => Capability::AtomicFloat64AddEXT,
            (false, 32) => Capability::AtomicFloat32MinMaxEXT,
            (false, _) => Capability::AtomicFloat64MinMaxEXT,
        };
        self.has(capability)
    }
}

/// The width of pointers under one of the triples of SPIR and SPIR-V.
fn pointer_width(triple: &str) -> Option<u32> {
    let architecture = triple.split('-').next()?;
    match architecture.split_once("v1.").map_or(architecture, |versioned| versioned.0) {
        "spir" | "spirv32" => Some(32),
        "spir64" | "spirv64" => Some(64),
        _ => None,
    }
}

fn foreign_triple(module: &Module) -> Diagnostic {
    let problem = match &*module.triple {
        "" => "the module states no target triple".to_owned(),
        triple => format!("the module is for the target `{}`", one_line(triple)),
    };
    let error = Diagnostic::new("llvm-triple", problem).at(module.triple_location.clone());
    error.with_help(
        "compile for spir, spir64, spirv32 or spirv64, or override the triple with `--triple spirv64`",
    )
}
