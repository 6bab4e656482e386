//! `spirel xref`

use std::path::{Path, PathBuf};

use serde::Serialize;
use spirel_core::binary::Binary;
use spirel_core::grammar::{Op, Table};
use spirel_core::{Diagnostic, Result};
use spirel_inspect::xref::{self, Query, Reference};

use crate::failure::Failure;
use crate::input::{Limits, Source};
use crate::listing::Listing;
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
struct Row {
    line: usize,
    /// `definition` or `use`.
    kind: &'static str,
    instruction: String,
    function: Option<String>,
    role: &'static str,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let source = Source::read(&args.input, args.limits, None)?;
    let rows: Vec<Row> = source.with_binary(|binary| {
        let listing = Listing::of(&source, binary.words());
        let row = |Reference { inst, is_definition, function, role }: Reference<'_>| {
            let range = listing.range(inst.offset as usize).unwrap_or_default();
            Row {
                line: listing.line(&range),
                kind: if is_definition { "definition" } else { "use" },
                instruction: listing.excerpt(range),
                function: function.and_then(|id| listing.name(binary, id)),
                role: role.name(),
            }
        };
        // An undecodable module has no listing, and that is the error to give.
        let found = query(&args.subject, binary, &listing, source.text().is_none());
        let references = xref::find(binary, found.as_ref().unwrap_or(&Query::Ids(Vec::new())))?;
        found.map(|_| references.into_iter().map(row).collect())
    })?;
    let text = match args.json {
        true => serde_json::to_string_pretty(&rows).expect("strings and numbers can be written") + "\n",
        false => rows.iter().map(Row::line).collect(),
    };
    output::write(Path::new("-"), text.as_bytes())
}

/// The numbers of a text's ids are not those that the user wrote, so only a binary's count.
fn query(subject: &str, binary: &Binary<'_>, listing: &Listing, is_binary: bool) -> Result<Query> {
    let name = format!("%{}", subject.strip_prefix('%').unwrap_or(subject));
    let is_meant = |&id: &u32| {
        listing.name(binary, id).is_some_and(|listed| listed == name)
            || is_binary && name[1..].parse() == Ok(id)
    };
    let mut ids = xref::named(binary, subject);
    ids.extend(binary.insts().filter_map(|inst| inst.result()).filter(is_meant));
    let opcode = subject.strip_prefix("Op").and_then(|name| Table::OPCODES.by_name(name));
    match opcode {
        _ if !ids.is_empty() => Ok(Query::Ids(ids)),
        Some(entry) => Ok(Query::Opcode(Op(entry.value() as u16))),
        None => {
            let message =
                format!("`{}` is no name or id of this module, and no opcode", subject.escape_debug());
            Err(Diagnostic::new("unknown-name", message))
        }
    }
}

impl Row {
    fn line(&self) -> String {
        let Row { line, kind, instruction, function, role } = self;
        let place = function.as_ref().map(|function| format!(" in {function}")).unwrap_or_default();
        let instruction = instruction.replace(char::is_control, " ");
        format!("{line:>6}: {instruction}  ; {role}, {kind}{place}\n")
    }
}
