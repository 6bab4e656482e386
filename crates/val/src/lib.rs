//! Checks a module against the SPIR-V specification and the rules of its environment.
//!
//! The validator reads the binary, not the IR, so it catches the IR's own faults. Its input is untrusted:
//! every accessor is total, nothing recurses to a depth that the input controls, and facts about types are
//! gathered once, so that sharing cannot make a walk exponential.
//!
//! | Module | Job |
//! |---|---|
//! | `module` | Indexes instructions, types, decorations and calls, and checks the order of sections. |
//! | `structure` | The one pass over the instructions: ids, dominance and control flow. |
//! | `signature` | Tables of the types that each instruction takes and gives. |
//! | `rules` | What a signature cannot say, by family of instructions. |
//! | `whole` | Rules that span the module: entry points, interfaces, built-ins and block layouts. |
//! | `layouts` | Which of Vulkan's block layouts a module needs. |
//!
//! This crate is internal to Spirel: its API may change in any release.

#[macro_use]
mod macros;

mod layouts;
mod message;
mod module;
mod options;
mod report;
mod rules;
mod signature;
mod structure;
mod whole;

use spirel_core::Diagnostic;
use spirel_core::binary::{Binary, Header, IdOperands};

pub use layouts::layout_demands;
pub use options::{DescriptorLayout, Limits, Options};

/// What nearly every rule needs.
mod prelude {
    pub(crate) use spirel_core::grammar::{Capability, Decoration, ExecutionMode, Op, StorageClass};
    pub(crate) use spirel_core::{Result, Version};

    pub(crate) use crate::module::{Module, Node, Stages, TypeFlags};
    pub(crate) use crate::report::{Check, Report};
}

/// Validates a module whose words are in the host's byte order.
///
/// The errors are independent of each other, and sorted by location. There is at least one, and at most
/// [`Options::max_errors`].
pub fn validate(words: &[u32], options: &Options) -> Result<(), Vec<Diagnostic>> {
    let binary =
        Binary::parse_with_max_id_bound(words, options.limits.id_bound).map_err(|error| vec![error])?;
    validate_binary(&binary, options)
}

/// Like [`validate`], for a module that is already parsed.
pub fn validate_binary(binary: &Binary<'_>, options: &Options) -> Result<(), Vec<Diagnostic>> {
    decode_valid(binary, options).map(drop)
}

/// Like [`validate_binary`], and keeps what decoding the module found out, for whoever reads it next.
pub fn decode_valid(binary: &Binary<'_>, options: &Options) -> Result<IdOperands, Vec<Diagnostic>> {
    Header::parse(binary.words(), options.limits.id_bound).map_err(|error| vec![error])?;
    options.target_env.check_version(binary.header().version).map_err(|error| vec![error])?;
    let mut report = report::Report::new(options);
    // With sections or blocks out of order, it is not known what belongs to what.
    let module = module::Module::index(binary, options, &mut report);
    let mut id_operands = IdOperands::none(binary);
    if report.is_empty()
        && let Some(usage) = structure::check(&module, &mut id_operands, &mut report)
    {
        whole::check(&module, &usage, &mut report);
    }
    report.finish().map(|()| id_operands).map_err(|errors| root_causes(binary, errors))
}

/// Picks the errors to report. A truncated module, or one with an unknown opcode, also seems to lack definitions, and
/// those follow-on errors would only mislead.
fn root_causes(binary: &Binary<'_>, errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let (unknown, others): (Vec<_>, Vec<_>) =
        errors.into_iter().partition(|error| error.code() == "unknown-opcode");
    if unknown.is_empty() {
        return binary.truncation().map_or(others, |error| vec![error]);
    }
    let help = "the module is damaged or newer than this release; `opt --skip-validation` takes it unchecked";
    unknown.into_iter().map(|error| error.with_help(help)).collect()
}
