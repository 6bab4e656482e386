//! `spirel rules`

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use spirel::Format;
use spirel::rules::{self, Rule, RuleFile, Verdict, Z3};

use crate::failure::Failure;
use crate::{input, message, output, progress};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Prove or refute each rule, and warn of those that are shadowed or loop
    Check {
        /// A file of rules, or `-` for standard input [default: the built-in rules]
        file: Option<PathBuf>,
        /// Try proofs up to this width, and only test wider types
        #[arg(long, value_name = "BITS", default_value_t = 64)]
        max_width: u8,
    },
    /// Print the decision tree into which the rules are compiled
    Tree {
        /// A file of rules, or `-` for standard input [default: the built-in rules]
        file: Option<PathBuf>,
        /// Write a graph for Graphviz
        #[arg(long)]
        dot: bool,
        /// Where to write it
        #[arg(short, long, value_name = "FILE", default_value = "-")]
        output: PathBuf,
    },
}

pub fn run(Args { command }: Args) -> Result<(), Failure> {
    match command {
        Command::Check { file, max_width } => check(file.as_deref(), max_width),
        Command::Tree { file, dot, output } => {
            let own = file.as_deref().map(read).transpose()?;
            output::write(&output, rules::tree(own.as_ref(), dot).as_bytes())
        }
    }
}

fn read(path: &Path) -> Result<RuleFile, Failure> {
    Ok(RuleFile::new(input::text(path)?)?)
}

fn check(path: Option<&Path>, max_width: u8) -> Result<(), Failure> {
    let files = match path {
        Some(path) => vec![read(path)?],
        None => RuleFile::built_in()?,
    };
    for warning in rules::lint(&files, path.is_some()) {
        message::styled(&warning.render(Format::Colored));
    }
    let solver = Z3::find();
    if solver.is_none() {
        message::note("z3", "not on PATH, so only rules with few input bits are proved");
    }

    let rules: Vec<Rule<'_>> = files.iter().flat_map(RuleFile::rules).collect();
    let bar = progress::bar("rules", Some(rules.len() as u64));
    let check = |rule: &Rule<'_>| rule.check(solver.as_ref().map(|z3| z3 as _), max_width);
    let verdicts: Vec<Verdict> =
        rules.par_iter().with_max_len(1).map(check).inspect(|_| bar.inc(1)).collect();
    drop(bar);
    let mut report: String =
        rules.iter().zip(&verdicts).map(|(rule, verdict)| format!("{}: {verdict}\n", rule.name())).collect();
    let [proved, tested, refuted] = [Verdict::is_proved, Verdict::is_only_tested, Verdict::is_refuted]
        .map(|is_counted| verdicts.iter().filter(|verdict| is_counted(verdict)).count());
    report += &format!("{} rules: {proved} proved, {tested} tested, {refuted} refuted\n", rules.len());
    output::print(&report)?;
    if refuted > 0 { Err(Failure::told()) } else { Ok(()) }
}
