//! `spirel rules`

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use spirel_opt::BUILT_IN_RULES;
use spirel_rules::check::{self, Verdict, Z3};
use spirel_rules::{Rule, TreeFormat};

use crate::failure::Failure;
use crate::progress;
use crate::rule_file::{self, RuleFile};
use crate::{message, output};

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
            let own = file.map(|file| rule_file::compile(&[file])).transpose()?;
            let format = if dot { TreeFormat::Dot } else { TreeFormat::Text };
            output::write(&output, own.as_ref().unwrap_or(&BUILT_IN_RULES).tree(format).as_bytes())
        }
    }
}

fn check(path: Option<&Path>, max_width: u8) -> Result<(), Failure> {
    let files = path.map_or_else(RuleFile::built_in, |path| Ok(vec![RuleFile::read(path)?]))?;
    let (homes, rules): (Vec<&RuleFile>, Vec<Rule>) =
        files.iter().flat_map(|file| file.rules.iter().map(move |rule| (file, rule.clone()))).unzip();
    for (position, warning) in check::lint(&rules, path.map(|_| &BUILT_IN_RULES)) {
        message::warning_at(&homes[position].name, homes[position].text.as_bytes(), &warning);
    }
    let solver = Z3::find();
    if solver.is_none() {
        message::note("z3", "not on PATH, so only rules with few input bits are proved");
    }

    let bar = progress::bar("rules", Some(rules.len() as u64));
    let judge = |rule| check::judge(rule, solver.as_ref().map(|z3| z3 as _), max_width);
    let verdicts: Vec<Verdict> =
        rules.par_iter().with_max_len(1).map(judge).inspect(|_| bar.inc(1)).collect();
    drop(bar);
    let mut report: String =
        rules.iter().zip(&verdicts).map(|(rule, verdict)| format!("{}: {verdict}\n", rule.name())).collect();
    let count =
        |is_counted: fn(&Verdict) -> bool| verdicts.iter().filter(|verdict| is_counted(verdict)).count();
    let (proved, refuted) =
        (count(Verdict::is_proved), count(|verdict| matches!(verdict, Verdict::Refuted(_))));
    let tested = count(|verdict| matches!(verdict, Verdict::Holds(_))) - proved;
    report += &format!("{} rules: {proved} proved, {tested} tested, {refuted} refuted\n", rules.len());
    output::print(&report)?;
    if refuted > 0 { Err(Failure::told()) } else { Ok(()) }
}
