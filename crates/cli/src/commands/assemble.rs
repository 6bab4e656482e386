//! `spirel as`

use std::path::PathBuf;

use spirel_core::TargetEnv;

use crate::failure::Failure;
use crate::input::{Limits, Source, target_env_parser};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel as --target-env vulkan1.3 shader.spvasm -o shader.spv")]
pub struct Args {
    /// The assembly text, or `-` for standard input. A binary is checked and passed on
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// Where to write the binary, or `-` for standard output
    #[arg(short, long, value_name = "FILE", default_value = "out.spv")]
    output: PathBuf,
    /// Keep the numbers of ids such as %7. Named ids fill the gaps
    #[arg(long)]
    preserve_numeric_ids: bool,
    /// Decides the SPIR-V version [default: that of a leading `; Version:` comment, or the latest]
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut source = Source::read(&args.input, args.limits, args.target_env)?;
    source.preserve_numeric_ids = args.preserve_numeric_ids;
    output::write_words(&args.output, &source.words()?)
}
