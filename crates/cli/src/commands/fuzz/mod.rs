//! `spirel fuzz`. The commands on one module are here, and those on many in `campaign`.

mod campaign;

use std::path::{Path, PathBuf};

use spirel_core::{Diagnostic, TargetEnv};
use spirel_fuzz::{Donors, KnownUniform, Original, StepsFile, Variant, difference, shrink};

use crate::failure::Failure;
use crate::input::{self, Limits, Source, read_with, target_env_parser};
use crate::output::Outputs;
use crate::{batch, interest, message, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a module that computes the same, by random steps
    Mutate(Mutate),
    /// Apply stored steps, and skip those that no longer apply
    Replay(Replay),
    /// Find the fewest stored steps that keep a variant interesting, and show them as a diff
    Shrink(Shrink),
    /// Test an optimiser or a driver on many variants
    Campaign(campaign::Args),
    /// Add up the folders of a campaign
    Report(campaign::ReportArgs),
    /// The child process of a campaign
    #[command(hide = true)]
    Worker,
}

#[derive(Clone, Copy, clap::Args)]
struct Reading {
    /// The environment in which variants must be valid [default: the strictest that takes the module]
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
struct Files {
    /// The original: a binary or assembly text
    #[arg(value_name = "MODULE")]
    input: PathBuf,
    /// Where the variant goes
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct Mutate {
    #[command(flatten)]
    files: Files,
    /// Decides the steps
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Write the steps to this file
    #[arg(long, value_name = "FILE")]
    steps: Option<PathBuf>,
    /// How many steps to apply
    #[arg(long, value_name = "N", default_value_t = 100)]
    count: u32,
    /// Take functions from these modules [default: from the original]
    #[arg(long, value_name = "FOLDER")]
    donors: Vec<PathBuf>,
    /// A JSON file of uniforms whose values are known
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    files: Files,
    /// The file that `mutate` wrote
    #[arg(long, value_name = "FILE")]
    steps: PathBuf,
}

#[derive(clap::Args)]
#[command(
    override_usage = "spirel fuzz shrink [OPTIONS] <MODULE> --steps <FILE> -o <FILE> <-- SCRIPT [ARGS] | another test>"
)]
pub struct Shrink {
    #[command(flatten)]
    replay: Replay,
    /// Write the steps that are left to this file
    #[arg(long, value_name = "FILE")]
    shrunk_steps: Option<PathBuf>,
    /// Give up after testing this many variants
    #[arg(long, value_name = "N", default_value_t = 1000)]
    step_limit: usize,
    #[command(flatten)]
    interest: interest::Flags,
}

pub fn run(Args { command }: Args) -> Result<(), Failure> {
    match command {
        Command::Mutate(args) => mutate(&args),
        Command::Replay(args) => output::write_words(&args.files.output, &args.run()?.2.words),
        Command::Shrink(args) => shrink_steps(args),
        Command::Campaign(args) => campaign::run(args),
        Command::Report(args) => campaign::report(&args),
        Command::Worker => {
            spirel_fuzz::serve().map_err(|error| Failure::io("read", Path::new("-"), "<stdin>", &error))
        }
    }
}

impl Reading {
    fn original(self, path: &Path) -> Result<(Source, Original), Failure> {
        let source = Source::read(path, self.limits, self.target_env)?;
        let original = source.with_binary(|binary| Original::new(binary, self.target_env))?;
        Ok((source, original))
    }

    fn donors(self, paths: &[PathBuf]) -> Result<Donors, Failure> {
        let mut donors = Donors::default();
        for path in batch::modules(paths) {
            let source = Source::read(&path?, self.limits, None)?;
            if let Err(error) = source.with_binary(|binary| Ok(donors.add(binary)))? {
                message::warning(source.name(), &format!("it is no donor, as it is invalid: {error}"));
            }
        }
        Ok(donors)
    }
}

fn write_steps(path: Option<&Path>, original: &Original, variant: &Variant) -> Result<(), Failure> {
    path.map_or(Ok(()), |path| output::write(path, original.steps_file(&variant.steps).to_text().as_bytes()))
}

fn mutate(args: &Mutate) -> Result<(), Failure> {
    let Files { input, output, reading } = &args.files;
    Outputs::new([Some(output), args.steps.as_ref()])?;
    let (source, mut original) = reading.original(input)?;
    if let Some(path) = &args.facts {
        read_with(path, |text| original.assume(KnownUniform::parse_file(text)?))?;
    }
    let donors = reading.donors(&args.donors)?;
    let variant = original.mutate(args.seed, args.count, &donors).map_err(|error| source.failure(error))?;
    for (step, error) in &variant.refused {
        message::note(
            source.name(),
            &format!("a step of the kind {} was left out: {}", step.kind(), error.message()),
        );
    }
    write_steps(args.steps.as_deref(), &original, &variant)?;
    output::write_words(output, &variant.words)
}

impl Replay {
    fn run(&self) -> Result<(Source, Original, Variant), Failure> {
        let (source, mut original) = self.files.reading.original(&self.files.input)?;
        let file = read_with(&self.steps, |bytes| {
            let file = StepsFile::parse(bytes)?;
            original.adopt(&file).map(|()| file)
        })?;
        let variant = original.replay(&file.steps).map_err(|error| source.failure(error))?;
        let skipped = file.steps.len() - variant.steps.len();
        if skipped > 0 {
            message::note(source.name(), &format!("{skipped} of {} steps did not apply", file.steps.len()));
        }
        Ok((source, original, variant))
    }
}

fn shrink_steps(args: Shrink) -> Result<(), Failure> {
    let outputs = Outputs::new([Some(&args.replay.files.output), args.shrunk_steps.as_ref()])?;
    let (source, original, variant) = args.replay.run()?;
    let interest = args.interest.interest(original.rules().clone(), None).fixing(original.fixed());
    let (before, output) = (variant.steps.len(), &args.replay.files.output);
    let shrunk = interest::interruptible("if the variant is interesting, the output has it whole", || {
        if !interest.holds(&variant.words).map_err(|error| source.failure(error))? {
            let error = Diagnostic::new("not-interesting", "its variant is not interesting to begin with");
            return Err(source.failure(error));
        }
        // A place that cannot be written is better found before the search than after it.
        if !input::is_standard_stream(output) {
            output::write_words(output, &variant.words)?;
        }
        shrink(&original, variant, args.step_limit, |words| interest.holds(words))
            .map_err(|error| source.failure(error))
    })?;
    write_steps(args.shrunk_steps.as_deref(), &original, &shrunk)?;
    output::write_words(output, &shrunk.words)?;
    let kinds: Vec<&str> = shrunk.steps.iter().map(|step| step.kind()).collect();
    message::note(
        source.name(),
        &format!("{} of {before} steps are left: {}", kinds.len(), kinds.join(", ")),
    );
    outputs.print(&difference(&original, &shrunk).map_err(|error| source.failure(error))?)
}
