//! `spirel equiv`

use std::num::NonZeroU16;
use std::path::PathBuf;

use spirel::fuzz::Original;
use spirel::{Comparer, Comparison};

use crate::failure::{CANNOT_CHECK, Failure};
use crate::flags::execution::{Choices, Driver};
use crate::host::Process;
use crate::input::{self, Limits};
use crate::output::{self, Outputs};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 no difference was found, 1 they differ, 3 they cannot be compared.")]
pub struct Args {
    /// The original: a binary or assembly text
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The module that is to stand for it
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Floats must have the same bits, except that all NaNs are equal
    #[arg(long)]
    exact: bool,
    /// B may lose accuracy and range, as after `opt --fast-math`
    #[arg(long, conflicts_with = "exact")]
    fast_math: bool,
    /// Run this job file too, and generate the inputs that it leaves out. It may be given several times
    #[arg(long, value_name = "FILE")]
    job: Vec<PathBuf>,
    /// Decides the generated inputs
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Try this many times as many jobs and steps
    #[arg(long, value_name = "N", default_value = "1")]
    effort: NonZeroU16,
    /// A JSON file of uniforms that have known values in every job, as for `spirel fuzz mutate`
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    driver: Driver,
    /// On a difference, write the job that shows it to this file, for `spirel run`
    #[arg(long, value_name = "FILE")]
    save_job: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    match compare(&args) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Failure::told()),
        Err(failure) => Err(failure.at_least(CANNOT_CHECK)),
    }
}

/// Tells the verdict, and gives whether they are the same.
fn compare(args: &Args) -> Result<bool, Failure> {
    let mut device = args.driver.open()?;
    let read = |path| input::module(path, args.limits.reader(None));
    let (first, second) = (read(&args.first)?, read(&args.second)?);
    let mut comparer = Comparer::new()
        .options(args.choices.options(args.limits, device.as_ref()))
        .seed(args.seed)
        .exact(args.exact)
        .fast_math(args.fast_math)
        .effort(args.effort)
        .host(Process);
    for path in &args.job {
        comparer = comparer.job(input::text(path)?, path.parent().unwrap_or(path));
    }
    if let Some(facts) = &args.facts {
        let mut original = input::process(&first, |words| Original::new(words, None))?;
        original.assume(&input::text(facts)?)?;
        comparer = comparer.facts_of(&original);
    }
    let outputs = Outputs::new([args.save_job.as_ref(), None])?;
    let verdict = match &mut device {
        Some(device) => comparer.compare_on(&first, &second, device)?,
        None => comparer.compare_sources(&first, &second)?,
    };
    outputs.print(&verdict.to_string())?;
    let Comparison::Different { job, .. } = verdict.comparison else { return Ok(true) };
    match &args.save_job {
        Some(path) => output::write(path, job.as_bytes())?,
        None => outputs.print("--save-job FILE writes the inputs, for `spirel run`.\n")?,
    }
    Ok(false)
}
