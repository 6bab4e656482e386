//! Times Spirel beside SPIRV-Tools on a folder of modules, and compares what they make.
//!
//! Tools run as whole processes, one at a time, on the same input with the same flags. The report goes
//! to standard output as Markdown, and progress and failures to standard error.
//!
//! `corpus` finds the modules, `process` measures one command, and `report` sums and prints.
//! `executed`, `library`, `matcher`, `reflect` and `specialize` are measurements of their own, on the same modules,
//! and `interpreter` has its own.
//! `growth` makes large modules from `shapes`.

pub mod corpus;
pub mod executed;
pub mod growth;
pub mod interpreter;
pub mod library;
pub mod matcher;
pub mod process;
pub mod reflect;
mod report;
pub mod shapes;
pub mod specialize;

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub use corpus::Selection;
use corpus::{Module, Size};
use report::{Outcome, Report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The flags for both optimisers, separated by spaces.
    #[arg(long, default_value = "-O", allow_hyphen_values = true)]
    flags: String,
    /// The `spirel` to measure [default: build the release binary]
    #[arg(long, value_name = "PATH")]
    tool: Option<PathBuf>,
    /// Stop a command after this long, and count it as failed.
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    time_limit: u64,
}

/// An operation that both Spirel and SPIRV-Tools offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Operation {
    Opt,
    Val,
    Dis,
    As,
}

impl Operation {
    /// In an order in which the text that `as` reads has been made by then.
    const ALL: [Operation; 4] = [Operation::Opt, Operation::Val, Operation::Dis, Operation::As];

    fn verb(self) -> &'static str {
        match self {
            Operation::Opt => "opt",
            Operation::Val => "val",
            Operation::Dis => "dis",
            Operation::As => "as",
        }
    }

    fn peer(self) -> String {
        format!("spirv-{}", self.verb())
    }
}

const VALIDATOR: &str = "spirv-val";

pub fn run(args: &Args) -> Result<()> {
    let modules = corpus::find(&args.selection)?;
    let tool = args.tool.clone().map_or_else(build, Ok)?;
    let mut versions = vec![version(&tool).with_context(|| format!("cannot run {}", tool.display()))?];
    let (mut peers, mut missing) = (Vec::new(), Vec::new());
    for peer in Operation::ALL.map(Operation::peer) {
        match version(Path::new(&peer)) {
            Ok(version) => {
                versions.push(version);
                peers.push(peer);
            }
            Err(error) => {
                eprintln!("skipping {peer}, which cannot be run from PATH: {error}");
                missing.push(peer);
            }
        }
    }
    versions.dedup();

    let bench = Bench { args, tool, peers, scratch: tempfile::tempdir()? };
    let mut report = Report::new(&args.flags, versions, missing);
    for (done, module) in modules.iter().enumerate() {
        if io::stderr().is_terminal() {
            eprint!("{done}/{}\r", modules.len());
        }
        bench.measure(module, &mut report)?;
    }
    ensure!(!report.is_empty(), "{VALIDATOR} rejects every module: is --target-env right?");
    print!("{report}");
    Ok(())
}

pub fn build() -> Result<PathBuf> {
    crate::pgo::build(crate::pgo::COMMAND)
}

fn version(program: &Path) -> Result<String> {
    let output = Command::new(program).arg("--version").output()?;
    ensure!(output.status.success(), "`--version` ended with {}", output.status);
    // spirv-opt prints it to standard error.
    let text = [output.stdout, output.stderr].concat();
    Ok(String::from_utf8_lossy(&text).split_whitespace().take(2).collect::<Vec<_>>().join(" "))
}

struct Bench<'a> {
    args: &'a Args,
    tool: PathBuf,
    /// The peers that can be run.
    peers: Vec<String>,
    scratch: tempfile::TempDir,
}

impl Bench<'_> {
    fn measure(&self, module: &Module, report: &mut Report) -> Result<()> {
        if let Some(Err(why)) = self.validate(module, &module.path)? {
            eprintln!("{}: left out as invalid: {why}", module.name);
            report.invalid_inputs += 1;
            return Ok(());
        }
        // Both assemblers read one text: the peer's, if it made one.
        let text = self.scratch.path().join("input.spvasm");
        remove(&text)?;
        for operation in Operation::ALL {
            let input = if operation == Operation::As { &text } else { &module.path };
            if !input.exists() {
                continue;
            }
            let attempt = |command: Vec<OsString>| {
                let output = self.scratch.path().join("output");
                let outcome = self.attempt(operation, command, module, input, &output)?;
                if operation == Operation::Dis && outcome.size.is_some() && !text.exists() {
                    fs::rename(&output, &text)?;
                }
                anyhow::Ok(outcome)
            };
            let peer = self
                .peers
                .contains(&operation.peer())
                .then(|| attempt(vec![operation.peer().into()]))
                .transpose()?;
            let ours = attempt(vec![self.tool.clone().into(), operation.verb().into()])?;
            report.add(module.bytes, operation, ours, peer);
        }
        Ok(())
    }

    fn attempt(
        &self,
        operation: Operation,
        mut command: Vec<OsString>,
        module: &Module,
        input: &Path,
        output: &Path,
    ) -> Result<Outcome> {
        match operation {
            Operation::Opt => {
                command.extend(self.args.flags.split_whitespace().map(OsString::from));
                command.push(format!("--target-env={}", module.env).into());
                command.extend(module.val_flags.iter().map(OsString::from));
            }
            Operation::Val => {
                command.extend(module.validator_flags().map(OsString::from).chain([input.into()]));
                // It writes nothing, and is right if it accepts the module.
                let usage = process::measure(&command, self.args.time_limit)?;
                let is_right = usage.verdict.is_ok();
                return Ok(Outcome { usage, size: is_right.then(|| Size::of(&[])), valid: Some(is_right) });
            }
            Operation::Dis => {}
            Operation::As => command.extend(["--target-env".into(), module.version_env.clone().into()]),
        }
        command.extend([input.into(), "-o".into(), output.into()]);
        remove(output)?;
        let usage = process::measure(&command, self.args.time_limit)?;
        let made = usage.verdict.clone().and_then(|()| fs::read(output).map_err(|_| "no output".into()));
        let verdict = match &made {
            Err(why) => Some(Err(why.clone())),
            Ok(_) if operation == Operation::Dis => self.validate_text(module, output)?,
            Ok(_) => self.validate(module, output)?,
        };
        if let Some(Err(why)) = &verdict {
            eprintln!("{}: {} ({}): {why}", module.name, command[0].display(), operation.verb());
        }
        let size = made.ok().map(|bytes| Size::of(&bytes));
        Ok(Outcome { usage, size, valid: verdict.map(|verdict| verdict.is_ok()) })
    }

    fn validate(&self, module: &Module, binary: &Path) -> Result<Option<process::Verdict>> {
        self.ask(VALIDATOR, module.validator_flags().map(OsString::from).chain([binary.into()]))
    }

    /// A text is valid if the peer assembles it into a valid module.
    fn validate_text(&self, module: &Module, text: &Path) -> Result<Option<process::Verdict>> {
        let binary = self.scratch.path().join("assembled.spv");
        let flags = ["--target-env", &module.version_env, "-o"].map(OsString::from);
        match self
            .ask(&Operation::As.peer(), flags.into_iter().chain([binary.clone().into(), text.into()]))?
        {
            Some(Ok(())) => self.validate(module, &binary),
            other => Ok(other),
        }
    }

    /// What a peer says, unless it is missing.
    fn ask(&self, peer: &str, arguments: impl Iterator<Item = OsString>) -> Result<Option<process::Verdict>> {
        if !self.peers.iter().any(|found| found == peer) {
            return Ok(None);
        }
        let command: Vec<OsString> = [peer.into()].into_iter().chain(arguments).collect();
        Ok(Some(process::execute(&command, self.args.time_limit)?.verdict))
    }
}

/// A file left by an earlier command must not pass for the next one's work.
fn remove(path: &Path) -> io::Result<()> {
    if path.exists() { fs::remove_file(path) } else { Ok(()) }
}
