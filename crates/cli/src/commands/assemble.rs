//! `spirel as`

use std::path::PathBuf;

use spirel::TargetEnv;

use crate::failure::Failure;
use crate::input::{self, Limits, target_env_parser};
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
    /// Refuse a module whose id bound is larger than this [default: no limit for text]
    #[arg(long, value_name = "N")]
    max_id_bound: Option<u32>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let limits = Limits { max_id_bound: args.max_id_bound.unwrap_or(spirel::Limits::default().max_id_bound) };
    let reader = limits.reader(args.target_env).preserve_numeric_ids(args.preserve_numeric_ids);
    let source = input::module(&args.input, reader)?;
    if args.max_id_bound.is_some() {
        // Only this holds text to the limit.
        input::process(&source, |_| Ok(()))?;
    }
    output::write_words(&args.output, &source.words()?)
}
