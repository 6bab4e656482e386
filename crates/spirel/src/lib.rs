//! Assembles, validates, optimises, links and runs SPIR-V.
//!
//! A module is its words, in the host's byte order. Each job has a type that holds its settings, named after the
//! flags of the `spirel` command. Nothing here prints or keeps global state, and all those types can be shared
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
//! | Text | [`Assembler`], [`Disassembler`] | |
//! | Validation | [`Validator`] | |
//! | Linking | [`Linker`] | |
//! | Capabilities, extensions and the version | [`Needs`] | |
//! | Optimisation, with passes of your own | `Optimizer`, `ir` | `opt`, the default |
//! | Many variants of one module | `Specializer` | `opt` |
//! | Running and comparing | `Runner`, `Comparer` | `run` |
//! | LLVM IR to kernels | `Compiler` | `llvm` |
//! | Differences, control flow and uses | `inspect` | `inspect` |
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

#[cfg(feature = "llvm")]
mod compile;
mod error;
#[cfg(feature = "inspect")]
pub mod inspect;
#[cfg(feature = "opt")]
pub mod ir;
mod link;
mod needs;
#[cfg(feature = "opt")]
mod optimize;
#[cfg(feature = "run")]
mod run;
#[cfg(feature = "opt")]
mod specialize;
mod text;
mod validate;

use std::fmt;
use std::str::FromStr;

use spirel_core::binary::{self, Binary};

#[cfg(feature = "llvm")]
pub use compile::Compiler;
pub use error::{Diagnostic, Error, Result};
pub use link::Linker;
pub use needs::Needs;
#[cfg(feature = "opt")]
pub use optimize::{Optimized, Optimizer, Warning};
#[cfg(feature = "run")]
pub use run::{Comparer, Comparison, Outputs, Runner};
#[cfg(feature = "opt")]
pub use specialize::Specializer;
pub use text::{Assembler, Disassembler};
pub use validate::Validator;

/// What will consume a module. It is parsed from a name such as `vulkan1.3`, `opencl2.2` or `spv1.5`. The default
/// is the newest SPIR-V, with no rules of an API.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TargetEnv(spirel_core::TargetEnv);

impl FromStr for TargetEnv {
    type Err = Error;

    fn from_str(name: &str) -> Result<TargetEnv> {
        name.parse().map(TargetEnv).map_err(Error::one)
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The words of a `.spv` file in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>> {
    binary::words_from_bytes(bytes).map(|words| words.into_owned()).map_err(Error::one)
}

/// The contents of a `.spv` file, in little-endian order.
pub fn words_to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The limit on ids is for the validator to apply.
fn parse(words: &[u32]) -> Result<Binary<'_>> {
    Binary::parse_with_max_id_bound(words, u32::MAX).map_err(Error::one)
}
