//! The linker: merges modules into one, and resolves their imports.
//!
//! It works on words and not on the IR, since it optimises no code. `pool` holds the instructions of all inputs in one
//! space of ids, and the later steps mostly remove instructions and record which id replaces which. Recursive types are
//! merged by partition refinement.
//!
//! The hazard is state that belongs to a whole module: a `WorkgroupSize` constant, a `SpecId` or a built-in variable of
//! one input must not change what another input's entry points do.
//!
//! | Module | Job |
//! |---|---|
//! | `workgroup` | Keeps one input's `WorkgroupSize` constant from sizing the entry points of another. |
//! | `types` | Merges equal types and constants, and `describe` puts them into words. |
//! | `symbols` | Gives each import its definition, by what `linkage` reads, and `casts` fixes the calls whose pointers differ. |
//! | `kernels` | Lets kernels be called, and keeps a library's ban on contraction. `functions` makes wrappers. |
//! | `constructors` | Runs the constructors of all inputs' globals in the order of their priorities. |
//! | `traps` | Makes a trap end the invocation, through the callers of every input. |
//! | `variants` | Makes what the later inputs bring depend on the device, if that is asked for. |
//! | `preamble` | Merges capabilities, the memory model and entry points. |
//! | `interface` | Lists what each entry point now reaches, and merges the variables that it can have only once. |
//! | `specialization` | Refuses a `SpecId` that the inputs disagree on. |
//! | `emit` | Orders and numbers what is left. |
//!
//! This crate is internal to Spirel: its API may change in any release.

mod casts;
mod constructors;
mod describe;
mod emit;
mod functions;
mod interface;
mod kernels;
mod linkage;
mod pool;
mod preamble;
mod specialization;
mod symbols;
mod traps;
mod types;
mod variants;
mod workgroup;

use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND};
use spirel_core::grammar::{Decoration, Op};
use spirel_core::{Diagnostic, Result, TargetEnv, Version};
use spirel_needs::Target;

pub use constructors::{DEFAULT_PRIORITY, group_name};
pub use linkage::WEAK;
use pool::Pool;
pub use traps::TRAP;
pub use variants::Devices;

/// One module to link. It must be valid.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    /// The input's name in errors.
    pub name: &'a str,
    /// The module.
    pub binary: &'a Binary<'a>,
}

/// The settings of one run. Each is the `spirv-link` flag of the same name.
#[derive(Clone, Debug)]
pub struct Options {
    /// Keep the exports.
    pub create_library: bool,
    /// Keep the imports that nothing defines.
    pub allow_partial_linkage: bool,
    /// Let the pointers that a function takes and gives point to other types than its import says. Under physical
    /// addressing they always may.
    pub allow_pointer_mismatch: bool,
    /// Take inputs of different versions.
    pub use_highest_version: bool,
    /// Make a multi-target module for these devices.
    pub devices: Option<Devices>,
    /// The largest id bound that the result may have.
    pub max_id_bound: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            create_library: false,
            allow_partial_linkage: false,
            allow_pointer_mismatch: false,
            use_highest_version: false,
            devices: None,
            max_id_bound: DEFAULT_MAX_ID_BOUND,
        }
    }
}

impl Options {
    /// The environment in which the result must be valid, given the one that was asked for. Vulkan forbids linkage, so
    /// a result that may still have some is held only to the universal rules, as the inputs are.
    pub fn result_env(&self, env: TargetEnv) -> TargetEnv {
        if self.create_library || self.allow_partial_linkage { TargetEnv::default() } else { env }
    }
}

/// Links `inputs`. Each error names the inputs that it is about.
pub fn link(inputs: &[Input<'_>], options: &Options) -> Result<Vec<u32>, Vec<Diagnostic>> {
    let version = common_version(inputs, options).map_err(|error| vec![error])?;
    let mut pool = Pool::default();
    for input in inputs {
        add(&mut pool, *input, version).map_err(|error| {
            let error = input.binary.truncation().unwrap_or(error);
            vec![Diagnostic::new(error.code(), format!("{}: {}", input.name, error.message()))]
        })?;
    }
    let mut errors = specialization::clashes(&pool);
    errors.extend(workgroup::localize_sizes(&mut pool, version));
    types::merge(&mut pool);
    if let Some(devices) = &options.devices {
        variants::apply(&mut pool, devices).map_err(|error| vec![error])?;
    }
    kernels::keep_contraction_off(&mut pool, options.create_library);
    constructors::join(&mut pool);
    kernels::export_called(&mut pool);
    errors.extend(symbols::resolve(&mut pool, options));
    kernels::separate_names(&mut pool);
    errors.extend(interface::complete(&mut pool, version));
    errors.extend(preamble::join(&mut pool));
    if !errors.is_empty() {
        return Err(errors);
    }
    emit::emit(&pool, version, options.max_id_bound).map_err(|error| vec![error])
}

fn common_version(inputs: &[Input<'_>], options: &Options) -> Result<Version> {
    let version = |input: &&Input<'_>| input.binary.header().version;
    let (Some(oldest), Some(newest)) = (inputs.iter().min_by_key(version), inputs.iter().max_by_key(version))
    else {
        return Err(Diagnostic::new("empty-input", "there is nothing to link"));
    };
    if version(&oldest) != version(&newest) && !options.use_highest_version {
        let [old, new] =
            [oldest, newest].map(|input| format!("{} is SPIR-V {}", input.name, version(&input)));
        return Err(Diagnostic::new("version-mismatch", format!("{old}, and {new}"))
            .with_help("--use-highest-version links them all the same"));
    }
    Ok(version(&newest))
}

/// Adds an input to the pool, and upgrades it if it uses `BufferBlock`. That is the only feature in common use that
/// later versions have dropped.
fn add<'a>(pool: &mut Pool<'a>, input: Input<'a>, version: Version) -> Result<()> {
    let has_buffer_block = input
        .binary
        .insts()
        .any(|inst| inst.op() == Op::Decorate && inst.operands().get(1) == Some(&Decoration::BufferBlock.0));
    if !has_buffer_block || version < Version::V1_4 {
        return pool.add(input.name, input.binary);
    }
    let target = Target { version: Some(version), ..Target::new(TargetEnv::default()) };
    let words =
        spirel_needs::retarget(input.binary, &target).map_err(|mut errors| errors.0.swap_remove(0))?;
    pool.add(input.name, &Binary::parse_with_max_id_bound(&words, u32::MAX)?)
}
