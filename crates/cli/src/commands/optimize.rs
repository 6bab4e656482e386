//! `spirel opt`

use std::mem::discriminant;
use std::path::{Path, PathBuf};

use spirel_core::TargetEnv;
use spirel_opt::{NextStage, Options, Pass};

use crate::batch::{Files, Kinds, Work};
use crate::declarations::Choices;
use crate::failure::Failure;
use crate::input::{Limits, Source, target_env_parser};
use crate::optimize::steps::Steps;
use crate::optimize::{Optimizer, Reports};
use crate::validate::flags::Relaxations;
use crate::{message, rule_file};

#[derive(clap::Args)]
#[command(after_help = "Passes run in the order given. With none, the module is written back as it is.\n\
                        -Oconfig=FILE stands for the flags in FILE.

Examples:
  spirel opt -O shader.spv -o out.spv
  spirel opt -O --verify --out-dir out shaders
  spirel opt --legalize-hlsl --strip-debug shader.spv -o out.spv
  spirel opt --specialize 0=true,3=16 uber.spv -o variant.spv")]
pub struct Args {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    steps: Steps,
    /// Apply the rewrite rules of this file too. It may be given several times
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// What will consume the module
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    /// Keep unused variables that have a descriptor set or binding
    #[arg(long)]
    preserve_bindings: bool,
    /// Keep every entry point's list of variables as it is
    #[arg(long)]
    preserve_interface: bool,
    /// Keep unused specialisation constants
    #[arg(long)]
    preserve_spec_constants: bool,
    /// Change no bit of any floating-point result
    #[arg(long)]
    strict_float: bool,
    /// Reassociate and cancel floats wherever the module permits, at a cost in accuracy and range
    #[arg(long, conflicts_with = "strict_float")]
    fast_math: bool,
    /// The most instructions that --loop-peeling adds to a function [default: 1000]
    #[arg(long, value_name = "N")]
    loop_peeling_threshold: Option<u32>,
    /// Run the input and the result on generated inputs. If they differ, name the pass and write nothing
    #[arg(long)]
    verify: bool,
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

impl Args {
    /// Scripts for spirv-opt may give a setting without its pass, so that is no error.
    fn warn_of_idle_settings(&self) {
        let choosers = [Pass::InferCapabilities, Pass::Retarget(Default::default()), Pass::TrimCapabilities];
        for (setting, is_given, readers) in [
            ("--loop-peeling-threshold", self.loop_peeling_threshold.is_some(), &[Pass::LoopPeeling][..]),
            ("--allow-extension", self.choices.allowed().is_some(), &choosers[..2]),
            ("--avoid-capability", self.choices.avoided().is_some(), &choosers),
        ] {
            let is_read = |pass| readers.iter().any(|reader| discriminant(reader) == discriminant(pass));
            if is_given && !self.steps.0.iter().any(is_read) {
                let readers: Vec<&str> = readers.iter().map(|reader| reader.info().name).collect();
                message::warning(setting, &format!("it has no effect without {}", readers.join(" or ")));
            }
        }
    }
}

pub fn run(mut args: Args) -> Result<(), Failure> {
    args.warn_of_idle_settings();
    let read_stage = |path: &str| {
        let words = Source::read(Path::new(path), args.limits, args.target_env)?.words()?.into();
        Ok(NextStage { name: path.into(), words })
    };
    let next_stages = args.steps.0.iter().filter_map(Pass::next_stage_file).map(read_stage);
    let next_stages = next_stages.collect::<Result<_, Failure>>()?;
    // One step heeds all the stages.
    args.steps.0.dedup_by(|a, b| a.next_stage_file().and(b.next_stage_file()).is_some());
    let usual = Options::default();
    let options = Options {
        loop_peeling_threshold: args.loop_peeling_threshold.unwrap_or(usual.loop_peeling_threshold),
        passes: args.steps.0,
        next_stages,
        rules: if args.rules.is_empty() { None } else { Some(rule_file::compile(&args.rules)?.into()) },
        target_env: args.target_env.unwrap_or_default(),
        preserve_bindings: args.preserve_bindings,
        preserve_interface: args.preserve_interface,
        preserve_spec_constants: args.preserve_spec_constants,
        strict_float: args.strict_float,
        fast_math: args.fast_math,
        allowed_extensions: args.choices.allowed().unwrap_or(usual.allowed_extensions),
        avoided_capabilities: args.choices.avoided().unwrap_or_default(),
        max_id_bound: args.limits.max_id_bound,
        trust_input: args.skip_validation,
    };
    let rules = args.relaxations.options(args.target_env, args.limits);
    let optimizer = Optimizer {
        options,
        rules,
        target_env: args.target_env,
        reports: args.reports,
        verifies: args.verify,
        validates_each_step: args.validate_after_all,
    };
    match args.files.work("optimise", Kinds::SPIR_V)? {
        Work::Single { input, output } => optimizer.single(input, output),
        Work::Batch(batch) => optimizer.batch(&batch, args.files.jobs),
    }
}
