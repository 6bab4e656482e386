//! Compiles LLVM IR to SPIR-V for OpenCL and Vulkan, without LLVM: a direct import, followed by legalisation.
//!
//! The input is untrusted, so the model is type-checked before the import, and nesting and growth are bounded. The
//! hazards are where LLVM and SPIR-V differ: poison and `freeze`, opaque pointers, the layout of odd types, and
//! `alloca` in loops.
//!
//! | Module | Job |
//! |---|---|
//! | `text`, `bitcode` | Read the two forms of LLVM IR into one `model`. |
//! | `import` | Turns that into Spirel's IR, with types and operations that SPIR-V does not allow. |
//! | `calls`, `steps` | Legalise the IR: each step removes one such thing. |
//! | `vulkan` | Turns the resulting kernels into compute shaders. |
//! | `builder` | Writes instructions, for the importer and the steps. |
//!
//! This crate is internal to Spirel: its API may change in any release.

mod bitcode;
mod builder;
mod calls;
mod import;
mod model;
mod steps;
mod target;
mod text;
mod vulkan;

use spirel_core::binary::{Binary, DEFAULT_MAX_ID_BOUND, Header, first_word, has_magic};
use spirel_core::grammar::{Capability, Op};
use spirel_core::target::Api;
use spirel_core::text::decode;
use spirel_core::{Diagnostic, Location, Result, TargetEnv, Version};
use spirel_ir::Module;
use spirel_needs::{CapabilitySet, ExtensionSet};
use spirel_opt::{Level, Observer, Stage};

pub use bitcode::has_magic as is_bitcode;
use builder::Builder;
pub use target::DEFAULT_VERSION;
use target::Target;

/// The settings of one run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The environment that will consume the module.
    pub target_env: Option<TargetEnv>,
    /// The version to write. Without it, the newest that the environment takes, and without that, 1.4.
    pub version: Option<Version>,
    /// The extensions that the module may use. Plain LLVM IR needs none.
    pub allowed_extensions: ExtensionSet,
    /// The capabilities to use only where there is no alternative.
    pub avoided_capabilities: CapabilitySet,
    /// How to optimise the result, if at all.
    pub level: Option<Level>,
    /// Whether the optimiser may use every fast-math flag that the IR grants.
    pub fast_math: bool,
    /// The triple to compile for, in place of the module's own.
    pub triple: Option<String>,
    /// The functions to make kernels, whatever their calling convention.
    pub kernels: Vec<String>,
    /// Whether floats may be contracted, whatever the IR says.
    pub contraction: Option<bool>,
    /// The prefixes of the intrinsics that stay imports if they are unknown.
    pub imported_intrinsics: Vec<String>,
    /// Whether the result is for [`link`]. It is then a kernel module, even for Vulkan, and is not optimised.
    pub is_part: bool,
}

/// Compiles LLVM IR, as text or as bitcode. `observer` sees each step; `&mut ()` watches nothing.
///
/// An error's location is in the text that [`decode`] makes of `input`. For bitcode, the message says where it is.
pub fn compile(input: &[u8], options: &Options, observer: &mut dyn Observer) -> Result<Vec<u32>> {
    let mut source = read(input)?;
    let target = Target::new(&source, options)?;
    import::forget_keys(&mut source);
    source.check()?;
    import::choose_kernels(&mut source, &options.kernels)?;

    let mut b = Builder::new(Module::new(target.version), target);
    let mut show = |name: &'static str, b: &mut Builder| {
        steps::layout::finalize_declarations(b);
        observer.after(Stage { name, function: None, changed: true }, &b.module);
    };
    let origins = import::run(&source, options, &mut b)?;
    show("import", &mut b);
    for &(name, step) in steps::STEPS {
        step(&mut b, &origins)?;
        show(name, &mut b);
    }
    let mut words = b.module.emit(DEFAULT_MAX_ID_BOUND)?;
    if origins.trap.is_some() {
        words = lower_traps(&words)?;
    }
    if options.is_part { finish(&words, &target) } else { conclude(&words, options, target, observer) }
}

/// Whether `input` starts as the text form does. The rest is not looked at.
pub fn is_text(input: &[u8]) -> bool {
    decode(input).is_ok_and(|text| text::starts_with_entity(&text))
}

/// Those of `names` that `input` defines as functions. An input that cannot be read defines none.
pub fn defined_functions(input: &[u8], names: &[String]) -> Vec<String> {
    let Some(module) = names.first().and_then(|_| read(input).ok()) else { return Vec::new() };
    let defined = module.functions.into_iter().filter(|function| !function.blocks.is_empty());
    defined.map(|function| function.name).filter(|name| names.contains(name)).collect()
}

/// Links modules that were compiled with `options`, each with its name for errors, and optimises the whole if they ask.
pub fn link(
    modules: &[(&str, &[u32])],
    options: &Options,
    linking: &spirel_link::Options,
    observer: &mut dyn Observer,
) -> Result<Vec<u32>, Vec<Diagnostic>> {
    let alone = |error| vec![error];
    let target = Target::of_options(options).map_err(alone)?;
    if target.vulkan.is_some() && (linking.create_library || linking.allow_partial_linkage) {
        let error = Diagnostic::new("bad-target", "a module for Vulkan can have no exports and no imports");
        return Err(alone(error.with_help("compile all the files of the program in one command")));
    }
    let binaries = modules.iter().map(|(_, words)| Binary::parse(words)).collect::<Result<Vec<_>>>();
    let binaries = binaries.map_err(alone)?;
    let inputs =
        modules.iter().zip(&binaries).map(|(&(name, _), binary)| spirel_link::Input { name, binary });
    let words = spirel_link::link(&inputs.collect::<Vec<_>>(), linking)?;
    conclude(&words, options, target, observer).map_err(alone)
}

fn conclude(
    words: &[u32],
    options: &Options,
    mut target: Target,
    observer: &mut dyn Observer,
) -> Result<Vec<u32>> {
    let mut words = finish(words, &target)?;
    if let Some(features) = target.vulkan {
        target.features = vulkan::with_required_extensions(features);
        target.version = target.final_version();
        words = finish(&vulkan::lower(&words, target, observer)?, &target)?;
    }
    match options.level {
        Some(level) => optimize(&words, level, options.fast_math, target, observer),
        None => Ok(words),
    }
}

fn optimize(
    words: &[u32],
    level: Level,
    fast_math: bool,
    target: Target,
    observer: &mut dyn Observer,
) -> Result<Vec<u32>> {
    let options = spirel_opt::Options {
        passes: vec![level.into()],
        target_env: target.features.env,
        fast_math,
        ..Default::default()
    };
    let optimized = spirel_opt::optimize(&Binary::parse(words)?, &options, observer)?;
    if target.vulkan.is_some() {
        return finish(&optimized.words, &target);
    }
    // The optimiser removes the blocks that split duplicate edges, so they are split again.
    let mut b = Builder::new(Module::load(&Binary::parse(&optimized.words)?)?, target);
    b.module.debug_locs_as_loaded = false;
    steps::edges::run(&mut b)?;
    finish(&b.module.emit(DEFAULT_MAX_ID_BOUND)?, &target)
}

/// The linker lowers traps, since it has to carry them into the callers of other modules anyway.
fn lower_traps(words: &[u32]) -> Result<Vec<u32>> {
    let input = spirel_link::Input { name: "the module", binary: &Binary::parse(words)? };
    let options =
        spirel_link::Options { create_library: true, allow_partial_linkage: true, ..Default::default() };
    spirel_link::link(&[input], &options).map_err(|mut errors| errors.swap_remove(0))
}

fn read(input: &[u8]) -> Result<model::Module> {
    if bitcode::has_magic(input) {
        return bitcode::read(input);
    }
    if has_magic(input) {
        return Err(Diagnostic::new("not-llvm", "this is SPIR-V already, and not LLVM IR"));
    }
    let text = decode(input).map_err(|error| {
        let message = format!("this is neither LLVM bitcode nor text: {}", error.message());
        error.help().into_iter().fold(Diagnostic::new("not-llvm", message), Diagnostic::with_help)
    })?;
    if u32::try_from(text.len()).is_err() {
        return Err(Diagnostic::new("too-large", "the text is longer than 4 GiB"));
    }
    text::read(&text)
}

/// The module's words, with the capabilities and extensions that it needs, if they are valid.
fn finish(words: &[u32], target: &Target) -> Result<Vec<u32>> {
    // A location in these words would mean nothing to someone who sees only the LLVM IR.
    let mut words = declare_needs(words, target).map_err(|error| error.at(Location::Module))?;
    if target.features.env.api != Api::Vulkan {
        declare_kernel(&mut words);
    }
    let options = spirel_val::Options {
        target_env: target.features.env,
        allow_api_extensions: true,
        ..Default::default()
    };
    if let Err(errors) = spirel_val::validate(&words, &options) {
        let message = format!("the result would not be valid: {}", errors[0].message());
        return Err(
            Diagnostic::new("invalid-result", message).with_help("`--print-all` shows how it came about")
        );
    }
    Ok(words)
}

fn declare_needs(words: &[u32], target: &Target) -> Result<Vec<u32>> {
    Ok(spirel_needs::infer(&Binary::parse(words)?, &target.features)?)
}

/// Another capability may imply Kernel, but PoCL knows a module of its own only by that one.
fn declare_kernel(words: &mut Vec<u32>) {
    let capability = first_word(Op::Capability, 2);
    let kernel = [capability, Capability::Kernel.0];
    let mut declared = words[Header::LEN..].chunks(2).take_while(|inst| inst[0] == capability);
    if !declared.any(|inst| inst == kernel) {
        words.splice(Header::LEN..Header::LEN, kernel);
    }
}
