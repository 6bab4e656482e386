//! Runs an optimiser's list.
//!
//! A list is one run of Spirel's optimiser, which loads and emits the module once. It is cut in two only after a pass that
//! fills a client's sets, and between passes that disagree on preserving the interface, which is a setting of a whole run.

use std::borrow::Cow;

use spirel::passes::{LiveInputs, Pass};
use spirel::{OptimizeOptions, Optimizer, Result, Timings};

use super::passes::{Action, spirel_tools_pass};
use super::reply::{INVALID_DATA, locate, run, spirel_tools_reply};
use super::validate::spirel_tools_rules;
use crate::boundary::{reference, slice};
use crate::host::{Process, with_listing};

/// The optimiser's options.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct spirel_tools_options {
    /// Whether to validate the input. As in SPIRV-Tools, the result is not validated.
    pub run_validator: bool,
    /// For all validation.
    pub rules: spirel_tools_rules,
    /// The largest id bound that the result may have.
    pub max_id_bound: u32,
    /// Keeps unused variables that have a descriptor set or binding.
    pub preserve_bindings: bool,
    /// Keeps unused specialisation constants.
    pub preserve_spec_constants: bool,
}

/// What an optimiser holds besides its passes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct spirel_tools_settings {
    /// An `spv_target_env`.
    pub env: i32,
    /// Whether to validate the module after each pass.
    pub validate_after_all: bool,
    /// Whether to give a listing.
    pub print_all: bool,
    /// Whether to give timings.
    pub time_report: bool,
}

/// The module as the runs so far have left it, and the passes of the next.
struct Pipeline<'a> {
    words: Cow<'a, [u32]>,
    options: OptimizeOptions,
    preserves_interface: Option<bool>,
    timings: Timings,
}

impl Pipeline<'_> {
    unsafe fn add(&mut self, pass: &spirel_tools_pass) -> Result<()> {
        if self.preserves_interface.zip(pass.preserves_interface).is_some_and(|(old, new)| old != new) {
            self.flush()?;
        }
        self.preserves_interface = self.preserves_interface.or(pass.preserves_interface);
        match pass.action.as_ref().map_err(Clone::clone)? {
            Action::Nothing => {}
            Action::Run(pass) => self.options.passes.push(pass.clone()),
            Action::SetPeelingThreshold(count) => self.options.loop_peeling_threshold = Some(*count),
            Action::AnalyzeLiveInputs([locations, built_ins]) => {
                self.options.passes.push(Pass::AnalyzeLiveInput);
                let live = self.flush()?.unwrap_or_default();
                // SAFETY: the crate's contract.
                unsafe {
                    locations.extend(&live.locations);
                    built_ins.extend(&live.built_ins);
                }
            }
            Action::RemoveDeadOutputStores(sets) => {
                // SAFETY: the crate's contract.
                let [locations, built_ins] = sets.map(|set| unsafe { set.numbers() });
                self.options
                    .passes
                    .push(Pass::EliminateDeadOutputStores(LiveInputs { locations, built_ins }));
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<Option<LiveInputs>> {
        let passes = std::mem::take(&mut self.options.passes);
        let mut options = self.options.clone();
        (options.passes, options.preserve_interface) =
            (passes, self.preserves_interface.take() == Some(true));
        let optimized = Optimizer::with_options(options, Process::new())?.optimize(&self.words);
        let optimized = optimized.map_err(|error| locate(&error, &self.words))?;
        self.timings.add(&optimized.timings);
        self.words = optimized.words.into();
        Ok(optimized.live_inputs)
    }
}

/// Runs `passes` on a module, and gives its new words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_optimize(
    settings: spirel_tools_settings,
    given: spirel_tools_options,
    passes: *const *const spirel_tools_pass,
    pass_count: usize,
    words: *const u32,
    count: usize,
) -> spirel_tools_reply {
    run(INVALID_DATA, |draft| {
        // SAFETY: the crate's contract.
        let (words, passes) = unsafe { (super::module(words, count)?, slice("passes", passes, pass_count)?) };
        if given.run_validator {
            given.rules.validate(settings.env, &words, draft)?;
        }
        let mut options = OptimizeOptions::default();
        options.validator = given.rules.validator(settings.env)?.max_id_bound(given.max_id_bound);
        options.skip_validation = true;
        options.preserve_bindings = given.preserve_bindings;
        options.preserve_spec_constants = given.preserve_spec_constants;
        options.validate_after_all = settings.validate_after_all;
        options.print_all = settings.print_all;
        options.time_report = settings.time_report;
        let mut pipeline =
            Pipeline { words, options, preserves_interface: None, timings: Timings::default() };
        let (outcome, listing) = with_listing(|| {
            // SAFETY: the crate's contract.
            passes.iter().try_for_each(|&pass| unsafe { pipeline.add(reference("a pass", pass)?) })?;
            pipeline.flush()
        });
        draft.listing = listing;
        draft.timings.extend(settings.time_report.then(|| pipeline.timings.to_string()));
        outcome.map(|_| draft.give(pipeline.words.into_owned()))
    })
}
