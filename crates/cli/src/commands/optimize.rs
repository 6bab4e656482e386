//! `spirel opt`

use std::path::PathBuf;

use spirel_core::TargetEnv;
use spirel_opt::{Level, Options, Validation, optimize};

use crate::failure::Failure;
use crate::input::{Limits, Source, target_env_parser};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// Where to write the result, or `-` for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Optimise for speed, or as -Os for size
    #[arg(short = 'O')]
    optimize: bool,
    /// With -O: optimise for size
    #[arg(short = 's', requires = "optimize", hide = true)]
    size: bool,
    /// What will consume the module
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    /// Trust the input
    #[arg(long)]
    skip_validation: bool,
    /// For the validator: accept what HLSL front ends write before legalisation
    #[arg(long)]
    before_hlsl_legalization: bool,
    /// For the validator: accept the scalar block layout
    #[arg(long)]
    scalar_block_layout: bool,
    /// For the validator: accept the scalar block layout in workgroup memory
    #[arg(long)]
    workgroup_scalar_block_layout: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let options = Options {
        level: args.optimize.then_some(if args.size { Level::Size } else { Level::Speed }),
        target_env: args.target_env.unwrap_or_default(),
        max_id_bound: args.limits.max_id_bound,
        validation: Validation {
            skip: args.skip_validation,
            before_hlsl_legalization: args.before_hlsl_legalization,
            scalar_block_layout: args.scalar_block_layout,
            workgroup_scalar_block_layout: args.workgroup_scalar_block_layout,
            ..Validation::default()
        },
        ..Options::default()
    };
    let source = Source::read(&args.input, args.limits, args.target_env)?;
    let optimized = source.with_binary(|binary| optimize(binary, &options, &mut ()))?;
    output::write_words(&args.output, &optimized.words)
}
