//! `spirel opt`

use std::path::{Path, PathBuf};

use spirel::{OptimizeOptions, Optimized, Optimizer, Specializer, Statistics, TargetEnv, Timings, Verify};

use crate::batch::{Files, Kinds, Work};
use crate::failure::Failure;
use crate::flags::guarantees::Guarantees;
use crate::flags::passes::Passes;
use crate::flags::preferences::Choices;
use crate::flags::validation::Relaxations;
use crate::flags::variants::{self, Variants};
use crate::host::Process;
use crate::input::{self, Limits, target_env_parser};
use crate::{message, output};

#[derive(clap::Args)]
#[command(after_help = "Passes run in the order given. With none, the module is written back as it is.\n\
                        -Oconfig=FILE stands for the flags in FILE.

Examples:
  spirel opt -O shader.spv -o out.spv
  spirel opt -O --verify --out-dir out shaders
  spirel opt --legalize-hlsl --strip-debug shader.spv -o out.spv
  spirel opt --specialize FOG=true,3=16 uber.spv -o variant.spv
  spirel opt -O uber.spv --variant low.spv QUALITY=0 --variant high.h QUALITY=2,FOG=true")]
pub struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    passes: Passes,
    #[command(flatten)]
    variants: Variants,
    /// Apply the rewrite rules of this file too. It may be given several times
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// What will consume the module
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    #[command(flatten)]
    guarantees: Guarantees,
    /// Keep every entry point's list of variables as it is
    #[arg(long)]
    preserve_interface: bool,
    /// The most instructions that --loop-peeling adds to a function [default: 1000]
    #[arg(long, value_name = "N")]
    loop_peeling_threshold: Option<u32>,
    /// Run the input and the result on generated inputs. If they differ, name the pass and write nothing. A module
    /// that cannot be tested gives status 3, or with `=if-possible` a warning
    #[arg(long, value_name = "if-possible", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    verify: Option<Verify>,
    /// Have --verify run this job file too. It may be given several times
    #[arg(long, value_name = "FILE", requires = "verify")]
    job: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten, next_help_heading = "Reports, on standard error")]
    reports: Reports,
    /// Validate neither the input nor the result
    #[arg(long, help_heading = "Validation")]
    skip_validation: bool,
    /// Validate the module after each pass too
    #[arg(long, help_heading = "Validation")]
    validate_after_all: bool,
    #[command(flatten, next_help_heading = "Validation")]
    relaxations: Relaxations,
}

/// What the user wants to be told.
#[derive(Clone, Copy, clap::Args)]
struct Reports {
    /// Tell what changed, and what was not optimised
    #[arg(long)]
    stats: bool,
    /// Tell how long each stage took
    #[arg(long)]
    time_report: bool,
    /// Show the input, and the module after each stage that changed it
    #[arg(long)]
    print_all: bool,
}

impl Reports {
    fn tell_remarks(self, name: &str, result: &Optimized) {
        result.warnings.iter().for_each(|warning| message::warning(name, warning));
        result.live_inputs.iter().for_each(|live| message::note(name, format!("live inputs: {live}")));
        result.remarks.iter().filter(|_| self.stats).for_each(|remark| message::note(name, remark));
    }

    fn tell_figures(self, timings: &Timings, statistics: &Statistics) {
        if self.time_report {
            message::plain(timings.to_string());
        }
        if self.stats {
            message::plain(statistics.to_string());
        }
    }
}

impl Args {
    fn options(&self) -> Result<OptimizeOptions, Failure> {
        let mut options = OptimizeOptions::default();
        options.passes.clone_from(&self.passes.0);
        options.rule_files.clone_from(&self.rules);
        options.target_env = self.target_env;
        options.validator = self.relaxations.validator(self.target_env, self.limits);
        options.preferences = self.choices.preferences()?;
        options.loop_peeling_threshold = self.loop_peeling_threshold;
        options.preserve_bindings = self.guarantees.preserve_bindings;
        options.preserve_interface = self.preserve_interface;
        options.preserve_spec_constants = self.guarantees.preserve_spec_constants;
        options.strict_float = self.guarantees.strict_float;
        options.fast_math = self.guarantees.fast_math;
        options.skip_validation = self.skip_validation;
        options.validate_after_all = self.validate_after_all;
        options.verify = self.verify.unwrap_or_default();
        options.job_files.clone_from(&self.job);
        options.time_report = self.reports.time_report;
        options.print_all = self.reports.print_all;
        Ok(options)
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (options, reports) = (args.options()?, args.reports);
    options.warnings().iter().for_each(message::caution);
    let optimizer = Optimizer::with_options(options, Process)?;
    let variants = args.variants.list()?;
    if !variants.is_empty() {
        let source = input::module(args.files.only_input("--variant")?, args.limits.reader(args.target_env))?;
        let specializer = input::process(&source, |words| Specializer::new(words, &optimizer))?;
        let (written, shared) =
            (variants::write(&specializer, &variants, args.files.jobs)?, specializer.shared());
        reports.tell_remarks(source.name(), shared);
        written.iter().for_each(|(name, result)| reports.tell_remarks(name, result));
        reports.tell_figures(&shared.timings, &shared.statistics);
        return Ok(());
    }
    // It gives the words, and apart from them the input's name with the rest of the result.
    let optimize = |path: &Path| {
        let source = input::module(path, args.limits.reader(args.target_env))?;
        let mut result = input::process(&source, |words| optimizer.optimize(words))?;
        Ok((std::mem::take(&mut result.words), (source.name().to_owned(), result)))
    };
    match args.files.work("optimise", Kinds::SPIR_V)? {
        Work::Single { input, output } => {
            let (words, (name, result)) = optimize(input)?;
            output::write_words(output, &words)?;
            reports.tell_remarks(&name, &result);
            reports.tell_figures(&result.timings, &result.statistics);
            Ok(())
        }
        Work::Batch(batch) => {
            let (mut timings, mut statistics) = (Timings::default(), Statistics::default());
            let mut unverified = 0;
            let summary = batch.run(args.files.jobs, optimize, |outcome| match outcome {
                Ok((name, result)) => {
                    reports.tell_remarks(name, result);
                    unverified += usize::from(result.is_unverified);
                    timings.add(&result.timings);
                    statistics.add(&result.statistics);
                }
                Err(failure) => failure.print(),
            })?;
            reports.tell_figures(&timings, &statistics);
            summary.with_unverified(unverified).conclude()
        }
    }
}
