//! `spirel xref`

use std::path::PathBuf;

use serde::Serialize;
use spirel::inspect::{Reference, references_in};

use crate::failure::Failure;
use crate::input::{self, Limits};
use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  spirel xref shader.spv albedoMap\n  spirel xref shader.spv %42\n  spirel xref shader.spv OpKill"
)]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE")]
    input: PathBuf,
    /// A name from the source program, an id as the text or `spirel dis` has it, or an opcode
    #[arg(value_name = "NAME|%ID|OPCODE")]
    subject: String,
    /// Print an array of objects
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Serialize)]
struct Occurrence {
    line: usize,
    /// `definition` or `use`.
    kind: &'static str,
    instruction: String,
    function: Option<String>,
    role: &'static str,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let found = references_in(&input::module(&args.input, args.limits.reader(None))?, &args.subject)?;
    let row = |Reference { line, instruction, is_definition, function, role, .. }| Occurrence {
        line,
        kind: if is_definition { "definition" } else { "use" },
        instruction,
        function,
        role: role.name(),
    };
    let rows: Vec<Occurrence> = found.into_iter().map(row).collect();
    let text = match args.json {
        true => serde_json::to_string_pretty(&rows).expect("strings and numbers can be written") + "\n",
        false => rows.iter().map(Occurrence::line).collect(),
    };
    output::print(&text)
}

impl Occurrence {
    fn line(&self) -> String {
        let Occurrence { line, kind, instruction, function, role } = self;
        let place = function.as_ref().map(|function| format!(" in {function}")).unwrap_or_default();
        format!("{line:>6}: {instruction}  ; {role}, {kind}{place}\n")
    }
}
