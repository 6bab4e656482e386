//! `spirel dis`

use std::path::PathBuf;

use spirel::Disassembler;

use crate::failure::Failure;
use crate::input::{self, Limits, is_standard_stream};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel dis --nested-indent --comment shader.spv")]
pub struct Args {
    /// A binary, a hex stream or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE", default_value = "-")]
    input: PathBuf,
    /// Where to write the text, or `-` for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Show ids as numbers, not friendly names
    #[arg(long)]
    raw_id: bool,
    /// Leave out the comments that show the header
    #[arg(long)]
    no_header: bool,
    /// Do not align the opcodes
    #[arg(long)]
    no_indent: bool,
    /// Indent blocks by their nesting in structured control flow
    #[arg(long)]
    nested_indent: bool,
    /// Show blocks in the order of structured control flow, not that of the binary
    #[arg(long)]
    reorder_blocks: bool,
    /// Note each instruction's offset in bytes
    #[arg(long)]
    offsets: bool,
    /// Head the sections, and note each definition's decorations
    #[arg(long)]
    comment: bool,
    /// Show an instruction that is newer than the grammar as OpUnknown, instead of failing
    #[arg(long)]
    handle_unknown_opcodes: bool,
    /// Colour standard output even if it is not a terminal
    #[arg(long, overrides_with = "no_color")]
    color: bool,
    /// Do not colour standard output even if it is a terminal
    #[arg(long)]
    no_color: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let color = is_standard_stream(&args.output) && !args.no_color && (args.color || output::wants_color());
    let disassembler = Disassembler::new()
        .raw_id(args.raw_id)
        .no_header(args.no_header)
        .no_indent(args.no_indent)
        .color(color)
        .nested_indent(args.nested_indent)
        .reorder_blocks(args.reorder_blocks)
        .offsets(args.offsets)
        .comment(args.comment)
        .handle_unknown_opcodes(args.handle_unknown_opcodes);
    let source = input::module(&args.input, args.limits.reader(None))?;
    let text = input::process(&source, |words| disassembler.disassemble_to_bytes(words))?;
    if color { output::write_colored(&text) } else { output::write(&args.output, &text) }
}
