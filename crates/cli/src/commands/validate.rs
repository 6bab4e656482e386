//! `spirel val`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use spirel_core::TargetEnv;

use crate::failure::Failure;
use crate::input::{Limits, target_env_parser};
use crate::validate::flags::{Relaxations, Sizes};
use crate::validate::{Format, Validator};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel val --target-env vulkan1.3 shader.spv")]
pub struct Args {
    /// Binaries, assembly texts and folders of them, or `-` for standard input
    #[arg(value_name = "MODULE", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// What will consume the modules, and so whose rules apply too
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    /// Also refuse what breaks the specifications although spirv-val accepts it
    #[arg(long)]
    strict: bool,
    /// How errors are written
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,
    /// The same as `--message-format json`
    #[arg(long, conflicts_with = "message_format")]
    json: bool,
    /// Stop after this many errors in a module
    #[arg(long, value_name = "N")]
    max_errors: Option<NonZeroUsize>,
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = "Rules to relax")]
    relaxations: Relaxations,
    #[command(flatten, next_help_heading = "Limits")]
    sizes: Sizes,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut options = args.relaxations.options(args.target_env, args.limits);
    (options.strict, options.max_errors) = (args.strict, args.max_errors);
    args.sizes.apply(&mut options);
    let format = if args.json { Format::Json } else { args.message_format };
    Validator { options, target_env: args.target_env, format }.run(&args.inputs, args.jobs)
}
