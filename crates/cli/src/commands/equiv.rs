//! `spirel equiv`

use std::num::NonZeroU16;
use std::path::PathBuf;

use spirel_fuzz::{KnownUniform, Original};
use spirel_run::compare::Tolerance;
use spirel_run::equiv::{Effort, Reference, Settings, Verdict, Witness};
use spirel_run::job::file::JobFile;
use spirel_run::{Executor, Program, Setup};

use crate::execution::{Choices, Driver};
use crate::failure::Failure;
use crate::input::{Limits, read_with};
use crate::output::{self, Outputs};

/// The exit status when nothing can be said, whatever the reason. Status 1 means that the modules differ.
pub const CANNOT_CHECK: u8 = 3;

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
    let read = |path| args.choices.read(path, args.limits, device.as_ref());
    let (first, second) = (read(&args.first)?, read(&args.second)?);
    let (usual, times) = (Settings::default(), args.effort.get());
    let Effort { jobs, attempts, steps } = usual.effort;
    let mut fixed = Vec::new();
    if let Some(facts) = &args.facts {
        let mut original = first.with_binary(|binary| Original::new(binary, None))?;
        read_with(facts, |text| original.assume(KnownUniform::parse_file(text)?))?;
        fixed = original.fixed();
    }
    let settings = Settings {
        fixed,
        seed: args.seed,
        tolerance: if args.exact { Tolerance::Exact } else { Tolerance::Rounding },
        setup: first
            .with_binary(|binary| args.choices.setup(binary, Setup::default(), std::iter::empty()))?,
        effort: Effort {
            jobs: jobs * usize::from(times),
            attempts: attempts * usize::from(times),
            steps: steps * u64::from(times),
        },
        subgroup_size: args.choices.subgroup_size(device.as_ref()).unwrap_or(usual.subgroup_size),
        max_steps: usual.max_steps * u64::from(times),
        ..usual
    };
    let reference = first.with_binary(|binary| Reference::new(binary, &settings))?;
    let outputs = Outputs::new([args.save_job.as_ref(), None])?;
    let say = |text: String| outputs.print(&text);
    let device = device.as_mut().map(|device| device as &mut dyn Executor);
    match second.with_binary(|binary| Ok(reference.check_on(binary, device)))? {
        Verdict::Same(agreement) => {
            let floats = if args.exact {
                "were compared bit for bit"
            } else {
                "may differ by the rounding of their own computation"
            };
            say(format!("{agreement}\nFloats {floats}. This is testing, and no proof.\n")).map(|()| true)
        }
        Verdict::Different(witness) => {
            let Witness { setup, job, difference } = *witness;
            let program = first.with_binary(|binary| Program::new(binary, &setup))?;
            let interface = program.interface();
            let set =
                interface.constants.iter().filter(|constant| setup.constants.contains_key(&constant.id));
            let constants: String = set
                .map(|constant| {
                    format!(", with constant {} = {}", constant.id, constant.scalar.show(constant.bits))
                })
                .collect();
            say(format!("different: {difference}\nThe entry point is `{}`{constants}.\n", interface.name))?;
            match &args.save_job {
                Some(path) => output::write(
                    path,
                    JobFile::text_of(interface, &setup, &job, settings.subgroup_size).as_bytes(),
                )?,
                None => say("--save-job FILE writes the inputs, for `spirel run`.\n".into())?,
            }
            Ok(false)
        }
        Verdict::Unknown(reason) => Err(Failure::new(
            &format!("cannot compare {} with {}", first.name(), second.name()),
            &[],
            &reason,
        )),
    }
}
