//! `spirel cfg`

use std::path::PathBuf;

use spirel::inspect::FlowGraph;

use crate::failure::Failure;
use crate::input::{self, Limits};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel cfg shader.spv -o shader.svg")]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE", default_value = "-")]
    input: PathBuf,
    /// Where to write the graph, or `-` for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// [default: svg if the output's name ends so, and otherwise dot]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Dot,
    Svg,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let is_named_svg = args.output.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    let graph = input::process(&input::module(&args.input, args.limits.reader(None))?, FlowGraph::of)?;
    let text = match args.format.unwrap_or(if is_named_svg { Format::Svg } else { Format::Dot }) {
        Format::Dot => graph.dot(),
        Format::Svg => graph.svg(),
    };
    output::write(&args.output, text.as_bytes())
}
