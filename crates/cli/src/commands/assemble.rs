//! `spirel as`

use std::path::PathBuf;

use spirel_core::TargetEnv;
use spirel_core::binary::DEFAULT_MAX_ID_BOUND;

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
    /// Refuse a module whose id bound is larger than this [default: no limit for text]
    #[arg(long, value_name = "N")]
    max_id_bound: Option<u32>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let limits = Limits { max_id_bound: args.max_id_bound.unwrap_or(DEFAULT_MAX_ID_BOUND) };
    let mut source = Source::read(&args.input, limits, args.target_env)?;
    source.preserve_numeric_ids = args.preserve_numeric_ids;
    let words = match args.max_id_bound {
        Some(_) => source.with_binary(|binary| Ok(binary.words().to_vec().into()))?,
        None => source.words()?,
    };
    output::write_words(&args.output, &words)
}
