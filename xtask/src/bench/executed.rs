//! Counts the instructions that the interpreter executes in our optimiser's output and in the peer's.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_opt::Options;
use spirel_run::equiv::{Effort, Settings, explore};
use spirel_run::generate::Generator;
use spirel_run::{Event, Interpreter, Job, Program, Setup, Watcher};

use super::corpus::{self, Module, Selection};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// `-O` or `-Os`, for both optimisers.
    #[arg(long, default_value = "-O", allow_hyphen_values = true)]
    level: String,
}

/// What `spirel run --count` adds up.
struct Total(u64);

impl Watcher for Total {
    fn executed(&mut self, event: Event<'_>) {
        self.0 += u64::from(event.site().map_or(0, |_| event.invocations()));
    }
}

pub fn run(args: &Args) -> Result<()> {
    let modules = corpus::find(&args.selection)?;
    let ratios: Vec<f64> =
        modules.iter().filter_map(|module| ratio(module, &args.level).transpose()).collect::<Result<_>>()?;
    ensure!(!ratios.is_empty(), "no module can be executed");
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let (fewer, more) = (
        ratios.iter().filter(|&&ratio| ratio < 1.0).count(),
        ratios.iter().filter(|&&ratio| ratio > 1.0).count(),
    );
    println!(
        "{} of {} modules ran. Spirel's output executes {mean:.3} of the instructions of spirv-opt's,",
        ratios.len(),
        modules.len()
    );
    println!("as a geometric mean: fewer in {fewer} modules, and more in {more}.");
    Ok(())
}

/// Both outputs run the jobs that were generated for the input. Gives none if either cannot.
fn ratio(module: &Module, level: &str) -> Result<Option<f64>> {
    let bytes = fs::read(&module.path)?;
    let words = words_from_bytes(&bytes)?;
    let interpreter = Interpreter { max_steps: Settings::default().max_steps, ..Interpreter::default() };
    let program = |words: &[u32]| Program::new(&Binary::parse(words).ok()?, &Setup::default()).ok();
    let Some(original) = program(&words) else { return Ok(None) };
    let found =
        explore(&original, interpreter, &mut Generator::new(0), Effort { jobs: 4, ..Effort::default() });
    let jobs: Vec<Job> = found.trials.into_iter().map(|(job, _)| job).collect();
    if jobs.is_empty() {
        return Ok(None);
    }

    let options =
        Options { passes: vec![level.parse()?], target_env: module.env.parse()?, ..Options::default() };
    let ours = spirel_opt::optimize(&Binary::parse(&words)?, &options, &mut ())?.words;
    let mut peer = Command::new("spirv-opt");
    peer.args([level, &format!("--target-env={}", module.env), "-o", "-"])
        .args(&module.val_flags)
        .arg(&module.path);
    let theirs = peer.output().context("cannot run spirv-opt")?.stdout;
    let count = |words: &[u32]| {
        let (program, mut total) = (program(words)?, Total(0));
        jobs.iter().try_for_each(|job| interpreter.watch(&program, job, &mut total).map(drop)).ok()?;
        Some(total.0 as f64)
    };
    Ok(count(&ours)
        .zip(words_from_bytes(&theirs).ok().and_then(|words| count(&words)))
        .map(|(ours, theirs)| ours / theirs))
}
