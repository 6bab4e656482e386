//! `spirel diff`

use std::path::PathBuf;

use spirel::inspect::Differ;

use crate::failure::Failure;
use crate::input::{self, Limits};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel diff before.spv after.spv | grep '^[-+]'")]
pub struct Args {
    /// The module whose ids are shown: a binary or assembly text, or `-` for standard input
    #[arg(value_name = "OLD")]
    old: PathBuf,
    /// The module to compare it with
    #[arg(value_name = "NEW")]
    new: PathBuf,
    /// Colour the output even if it is not a terminal
    #[arg(long)]
    color: bool,
    /// Do not colour it, whatever else is said
    // In `dis` the later flag wins. Each does as its peer does.
    #[arg(long)]
    no_color: bool,
    /// Do not align the opcodes
    #[arg(long)]
    no_indent: bool,
    /// Leave out the comments that show the header
    #[arg(long)]
    no_header: bool,
    /// First list each id of OLD with its partner in NEW
    #[arg(long)]
    with_id_map: bool,
    /// Do not pair variables by their descriptor sets and bindings
    #[arg(long)]
    ignore_set_binding: bool,
    /// Do not pair variables by their locations
    #[arg(long)]
    ignore_location: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let differ = Differ::new()
        .color(!args.no_color && (args.color || output::wants_color()))
        .no_indent(args.no_indent)
        .no_header(args.no_header)
        .with_id_map(args.with_id_map)
        .ignore_set_binding(args.ignore_set_binding)
        .ignore_location(args.ignore_location);
    let read = |path| input::module(path, args.limits.reader(None).preserve_numeric_ids(true));
    output::write_colored(differ.diff_sources(&read(&args.old)?, &read(&args.new)?)?.as_bytes())
}
