//! Assembles, validates, optimises, links and runs SPIR-V.
//!
//! A module is its words, in the host's byte order. Each job has a type that holds its settings, named after the
//! flags of the `spirel` command. Nothing here prints. Only campaigns keep global state, and all builders can be shared
//! between threads.
//!
//! ```
//! use spirel::{Assembler, Optimizer};
//!
//! let words = Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
//! let optimized = Optimizer::new().target_env("vulkan1.1".parse()?).flag("-O")?.optimize(&words)?;
//! assert!(optimized.words.len() < words.len());
//! # Ok::<(), spirel::Error>(())
//! ```
//!
//! | Job | Start at | Feature |
//! |---|---|---|
//! | Reading a file in any form, with errors that point into it | [`Source`] | |
//! | Text | [`Assembler`], [`Disassembler`] | |
//! | Instructions with typed operands | [`parse`] | |
//! | Validation | [`Validator`] | |
//! | Linking | [`Linker`] | |
//! | Capabilities, extensions and the version | [`Needs`] | |
//! | Bindings, blocks and interfaces; source in C and Rust | [`Reflector`], [`reflect`] | |
//! | Diagnostics with carets or as JSON; Vulkan features and profiles | `Format`, `Requirements` | `reports` |
//! | Optimisation, with passes of your own | `Optimizer`, `OptimizeOptions`, `Pass`, `ir` | `opt`, the default |
//! | Checking and optimising the stages of a pipeline together | `PipelineOptimizer` | `opt` |
//! | Many variants of one module | `Specializer` | `opt` |
//! | Checking rewrite rules | `rules` | `opt` |
//! | Running, comparing and tuning precision | `Runner`, `Comparer`, `array` | `run` |
//! | The same on real drivers | `Device`, `Isolation` | `device` |
//! | LLVM IR to kernels | `Compiler`, `InputKind` | `llvm` |
//! | Differences, control flow, uses, lints and embedded sources | `inspect` | `inspect` |
//! | Fuzzing and reducing | `fuzz`, `Reducer` | `fuzz`, and `process` for campaigns |
//!
//! The `spirel` command is written on this crate alone. The compiler opens no file, reads no clock and starts no
//! process: a [`Host`] supplies what it needs, and can cancel it. All features but `device` and `process` build for
//! `wasm32-unknown-unknown`.
//!
//! Bad input is an [`Error`], whose [codes](Diagnostic::code) are stable. A panic is a bug in Spirel, unless a method
//! says otherwise. The wording of messages, and the exact words of an optimised module, may change in any release.
//!
//! This is the only API that later releases keep. The crates named `spirel-*` are internal.

/// Declares a method for each of these boolean fields of `self.options`.
macro_rules! switches {
    ($($(#[$doc:meta])* $field:ident,)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, enabled: bool) -> Self {
            self.options.$field = enabled;
            self
        }
    )*};
}

#[cfg(feature = "run")]
pub mod array;
#[cfg(feature = "llvm")]
mod compile;
mod diagnostic;
#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod host;
#[cfg(feature = "inspect")]
pub mod inspect;
#[cfg(feature = "opt")]
pub mod ir;
mod link;
mod needs;
#[cfg(feature = "opt")]
mod optimize;
pub mod parse;
#[cfg(feature = "fuzz")]
mod reduce;
pub mod reflect;
#[cfg(feature = "opt")]
pub mod rules;
#[cfg(feature = "run")]
mod run;
mod source;
#[cfg(feature = "opt")]
mod specialize;
mod target;
pub mod text;
mod validate;
mod words;

#[cfg(feature = "llvm")]
pub use compile::{Compiler, InputKind};
#[cfg(feature = "reports")]
pub use diagnostic::Format;
pub use diagnostic::{Diagnostic, Error, Result, Severity, Warning};
pub use host::Host;
pub use link::{Linker, Targets};
#[cfg(feature = "reports")]
pub use needs::{ModuleRequirements, Profile, Requirements};
pub use needs::{Needs, Preferences};
#[cfg(all(feature = "run", feature = "opt"))]
pub use optimize::Verify;
#[cfg(feature = "opt")]
pub use optimize::{
    CommandLine, OptimizeOptions, Optimized, OptimizedPipeline, Optimizer, PipelineOptimizer, PipelineReport,
    Stage, StageReport, StageSize, Statistics, Timings, passes,
};
#[cfg(feature = "opt")]
pub use passes::Pass;
#[cfg(feature = "fuzz")]
pub use reduce::{Reduced, Reducer};
pub use reflect::{Language, Reflection, Reflector};
#[cfg(all(feature = "run", feature = "opt"))]
pub use run::PrecisionReport;
#[cfg(feature = "run")]
pub use run::{Comparer, Comparison, Job, Outputs, RunOptions, Runner, SubgroupSize, Verdict};
#[cfg(feature = "device")]
pub use run::{Device, DeviceSelector, Isolation};
pub use source::{Reader, Source, TextFile};
#[cfg(feature = "opt")]
pub use specialize::Specializer;
pub use target::TargetEnv;
pub use text::{Assembler, Disassembler};
pub use validate::{DescriptorLayout, Limits, Validator};
pub use words::{words_from_bytes, words_to_bytes};
