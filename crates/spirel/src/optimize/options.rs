//! The optimiser's settings, as plain data.

use std::mem::discriminant;
use std::path::PathBuf;

use spirel_opt::Pass;

use crate::diagnostic::Warning;
use crate::needs::Preferences;
use crate::source::Reader;
use crate::target::TargetEnv;
use crate::validate::Validator;

/// What `spirel opt` is told by its flags. Fill it in field by field, or with [`from_args`](Self::from_args).
///
/// ```
/// use spirel::{OptimizeOptions, Optimizer};
///
/// let options = OptimizeOptions::from_args(["-O", "--target-env", "vulkan1.2", "--preserve-bindings"], &())?;
/// assert!(options.preserve_bindings);
/// let words = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// assert!(Optimizer::with_options(options, ())?.optimize(&words)?.words.len() < words.len());
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct OptimizeOptions {
    /// The passes, in order.
    pub passes: Vec<Pass>,
    /// Files of rewrite rules to apply too. The host reads them.
    pub rule_files: Vec<PathBuf>,
    /// What will consume the module. It wins over the validator's environment.
    pub target_env: Option<TargetEnv>,
    /// The rules that the input and the result must keep, and so the limit on ids.
    pub validator: Validator,
    /// Guides the passes that choose capabilities and extensions. By default every extension is allowed.
    pub preferences: Preferences,
    /// The most instructions that `--loop-peeling` adds to a function. The default is 1,000.
    pub loop_peeling_threshold: Option<u32>,
    /// Keeps unused variables that have a descriptor set or binding.
    pub preserve_bindings: bool,
    /// Keeps every entry point's list of variables as it is.
    pub preserve_interface: bool,
    /// Keeps unused specialisation constants.
    pub preserve_spec_constants: bool,
    /// Changes no bit of any floating-point result.
    pub strict_float: bool,
    /// Reassociates and cancels floats wherever the module permits.
    pub fast_math: bool,
    /// Validates neither the input nor the result. An invalid module then gives an error or a result.
    pub skip_validation: bool,
    /// Validates the module after each pass too.
    pub validate_after_all: bool,
    /// Runs the input and the result on generated inputs, and fails if they differ.
    #[cfg(feature = "run")]
    pub verify: super::Verify,
    /// Job files that `verify` runs too. The host reads them.
    #[cfg(feature = "run")]
    pub job_files: Vec<PathBuf>,
    /// Times each stage by the host's clock.
    pub time_report: bool,
    /// Shows the host the module after each stage that changed it.
    pub print_all: bool,
}

impl OptimizeOptions {
    /// A warning for each setting that none of the passes reads. Scripts for spirv-opt give such settings, so they are
    /// no error.
    pub fn warnings(&self) -> Vec<Warning> {
        let choosers = [Pass::InferCapabilities, Pass::Retarget(Default::default()), Pass::TrimCapabilities];
        let settings = [
            ("--loop-peeling-threshold", self.loop_peeling_threshold.is_some(), &[Pass::LoopPeeling][..]),
            ("--allow-extension", self.preferences.allowed.is_some(), &choosers[..2]),
            ("--avoid-capability", self.preferences.avoided.is_some(), &choosers),
        ];
        let runs = |reader: &Pass| self.passes.iter().any(|pass| discriminant(pass) == discriminant(reader));
        let idle =
            settings.into_iter().filter(|(_, is_given, readers)| *is_given && !readers.iter().any(runs));
        idle.map(|(setting, _, readers)| {
            let readers: Vec<&str> = readers.iter().map(|reader| reader.info().name).collect();
            Warning(format!("{setting}: it has no effect without {}", readers.join(" or ")))
        })
        .collect()
    }

    /// How the input is to be read: for the environment, and within the limit on ids.
    pub fn reader(&self) -> Reader {
        Reader::new().target_env(self.target_env).max_id_bound(self.max_id_bound())
    }

    pub(super) fn max_id_bound(&self) -> u32 {
        self.validator.id_bound()
    }

    pub(super) fn rules(&self) -> spirel_val::Options {
        self.target_env.into_iter().fold(self.validator.clone(), Validator::target_env).options
    }
}
