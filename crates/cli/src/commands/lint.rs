//! `spirel lint`

use std::path::PathBuf;

use spirel::Format;

use crate::failure::Failure;
use crate::input::{self, Limits};
use crate::{alias, message};

#[derive(clap::Args)]
#[command(after_help = "Warnings leave the exit status at 0.\n\nExample:\n  spirel lint shader.spv")]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE")]
    input: PathBuf,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let format = if alias::current().is_some() { Format::SpirvTools } else { Format::Colored };
    for warning in spirel::inspect::lint(&input::module(&args.input, args.limits.reader(None))?)? {
        message::styled(&warning.render(format));
    }
    Ok(())
}
