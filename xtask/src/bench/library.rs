//! Times `Optimizer::Run` in process, on the libraries of SPIRV-Tools and on Spirel's drop-in.
//!
//! One binary, made of `library.cpp`, runs on each in turn. Only the modules that both optimise count.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::corpus::{self, Module, Selection};
use crate::libraries::{compiler, execute};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The drop-in: `lib/spirel` of an installation
    #[arg(long, value_name = "DIR")]
    libraries: PathBuf,
    /// The folder with the shared libraries of SPIRV-Tools
    #[arg(long, value_name = "DIR")]
    peer: PathBuf,
    /// Leave out the modules of this size or more
    #[arg(long, value_name = "BYTES", default_value_t = 32 << 10)]
    max_size: u64,
    /// The passes, separated by spaces [default: the manifest's column `passes`, or else -O]
    #[arg(long, allow_hyphen_values = true)]
    flags: Option<String>,
    /// Turn validation off, as glslang, DXC and Slang do
    #[arg(long)]
    skip_validation: bool,
}

/// The CPU seconds and the words of one result.
type Run = Option<(f64, f64)>;

pub fn run(args: &Args) -> Result<()> {
    let mut modules = corpus::find(&args.selection)?;
    modules.retain(|module| module.bytes < args.max_size);
    let scratch = tempfile::tempdir()?;
    let (program, jobs) = (scratch.path().join("timer"), scratch.path().join("jobs"));
    let mut command = compiler();
    command.arg(crate::root().join("xtask/src/bench/library.cpp")).arg("-L").arg(&args.libraries);
    execute(command.args(["-lSPIRV-Tools-opt", "-lSPIRV-Tools", "-o"]).arg(&program))?;
    fs::write(&jobs, modules.iter().map(|module| job(args, module)).collect::<String>())?;

    let (theirs, ours) = (measure(&program, &jobs, &args.peer)?, measure(&program, &jobs, &args.libraries)?);
    ensure!(theirs.0 != ours.0, "both folders hold the same library, {}", ours.0);
    let (mut pairs, mut lost) = (Vec::new(), 0);
    for (module, runs) in modules.iter().zip(theirs.1.into_iter().zip(ours.1)) {
        match runs {
            (Some(theirs), Some(ours)) => pairs.push([theirs, ours]),
            (Some(_), None) => {
                eprintln!("{}: only Spirel fails", module.name);
                lost += 1;
            }
            (None, _) => {}
        }
    }
    ensure!(!pairs.is_empty(), "there is no module that both optimise");
    println!("Both optimise {} of {} modules. Only Spirel fails on {lost}.\n", pairs.len(), modules.len());
    println!("| Library | CPU seconds | Words |\n|---|--:|--:|");
    let totals =
        [0, 1].map(|side| pairs.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it[side].0, sum.1 + it[side].1)));
    for (version, (seconds, words)) in [theirs.0, ours.0].iter().zip(totals) {
        println!("| {version} | {seconds:.3} | {words} |");
    }
    let mean =
        (pairs.iter().map(|[theirs, ours]| (theirs.0 / ours.0).ln()).sum::<f64>() / pairs.len() as f64).exp();
    println!(
        "\nSpirel is {:.1} times as fast in total, and {mean:.1} times by geometric mean.",
        totals[0].0 / totals[1].0
    );
    Ok(())
}

/// The line that `library.cpp` reads.
fn job(args: &Args, module: &Module) -> String {
    let passes = args.flags.as_deref().or(module.passes.as_deref()).unwrap_or("-O");
    let rules = if args.skip_validation { "--skip-validation".into() } else { module.val_flags.join(" ") };
    format!("{}\t{rules}\t{passes}\t{}\n", module.env, module.path.display())
}

/// The version of the libraries in `folder`, and each job's run on them.
fn measure(program: &Path, jobs: &Path, folder: &Path) -> Result<(String, Vec<Run>)> {
    let mut command = Command::new(program);
    let output =
        command.env("LD_LIBRARY_PATH", folder).stdin(File::open(jobs)?).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the timer failed on {}", folder.display());
    let text = String::from_utf8(output.stdout)?;
    let mut lines = text.lines();
    let run = |line: &str| {
        line.split_once(' ').and_then(|(seconds, words)| seconds.parse().ok().zip(words.parse().ok()))
    };
    Ok((lines.next().unwrap_or_default().into(), lines.map(run).collect()))
}
