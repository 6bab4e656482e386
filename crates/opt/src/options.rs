//! The settings of the optimiser.

use std::sync::Arc;

use spirel_core::binary::DEFAULT_MAX_ID_BOUND;
use spirel_core::{Diagnostic, Result, TargetEnv};
use spirel_needs::{CapabilitySet, ExtensionSet};
use spirel_rules::RuleSet;

use crate::passes::Pass;

/// A shader that may follow the optimised one in a graphics pipeline.
#[derive(Clone, Debug)]
pub struct NextStage {
    /// The name that errors use for the shader.
    pub name: String,
    /// The shader's binary.
    pub words: Arc<[u32]>,
}

/// The settings of one run.
#[derive(Clone, Debug)]
pub struct Options {
    /// What to do, in order. With none, the module is loaded and written unchanged.
    pub passes: Vec<Pass>,
    /// The user's rules. `-O` tries them before the built-in ones; without it, they are applied alone, last.
    pub rules: Option<Arc<RuleSet>>,
    /// What will consume the module.
    pub target_env: TargetEnv,
    /// Keep unused variables that have a descriptor set or binding.
    pub preserve_bindings: bool,
    /// Keep every entry point's list of variables as it is.
    pub preserve_interface: bool,
    /// Keep unused specialisation constants.
    pub preserve_spec_constants: bool,
    /// Change no bit of any floating-point result.
    pub strict_float: bool,
    /// The modules that the `--next-stage` passes name, which the caller reads. Each such pass keeps what any of them reads.
    pub next_stages: Vec<NextStage>,
    /// Let the built-in rules use every fast-math flag that the module grants, at a cost in accuracy and range.
    pub fast_math: bool,
    /// The most instructions that `--loop-peeling` adds to a function.
    pub loop_peeling_threshold: u32,
    /// The extensions that a pass may add.
    pub allowed_extensions: ExtensionSet,
    /// The capabilities that a pass chooses only where there is no alternative.
    pub avoided_capabilities: CapabilitySet,
    /// The largest id bound that the result may have.
    pub max_id_bound: u32,
    /// Whether the input is not validated, so that an invalid result is no bug. Its structure is still checked.
    pub trust_input: bool,
}

impl Options {
    /// Refuses settings that contradict each other.
    pub(crate) fn check(&self) -> Result<()> {
        match self.strict_float && self.fast_math {
            true => Err(Diagnostic::new("bad-argument", "--fast-math cannot be used with --strict-float")),
            false => Ok(()),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Options {
            passes: Vec::new(),
            rules: None,
            target_env: TargetEnv::default(),
            preserve_bindings: false,
            preserve_interface: false,
            preserve_spec_constants: false,
            strict_float: false,
            next_stages: Vec::new(),
            fast_math: false,
            loop_peeling_threshold: 1000,
            allowed_extensions: ExtensionSet::all(),
            avoided_capabilities: CapabilitySet::default(),
            max_id_bound: DEFAULT_MAX_ID_BOUND,
            trust_input: false,
        }
    }
}
