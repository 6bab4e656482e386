//! `spirel fuzz`. The commands on one module are here, and those on many in `campaign`.

mod campaign;

use std::path::{Path, PathBuf};

use spirel::fuzz::{self, Donors, Interest, Original, Variant};
use spirel::{Error, Source, TargetEnv};

use crate::failure::Failure;
use crate::flags::interest;
use crate::input::{self, Limits, target_env_parser};
use crate::output::Outputs;
use crate::{batch, message, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write random modules of every stage, as originals for a campaign
    Generate(Generate),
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
pub struct Generate {
    /// Where they go
    #[arg(long, value_name = "FOLDER")]
    out_dir: PathBuf,
    /// How many to write
    #[arg(long, value_name = "N", default_value_t = 220)]
    count: u32,
    /// The number of the first, which decides them all
    #[arg(long, value_name = "N", default_value_t = 0)]
    first: u32,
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
        Command::Generate(args) => generate(&args),
        Command::Mutate(args) => mutate(&args),
        Command::Replay(args) => output::write_words(&args.files.output, args.run()?.2.words()),
        Command::Shrink(args) => shrink(args),
        Command::Campaign(args) => campaign::run(args),
        Command::Report(args) => campaign::report(&args),
        Command::Worker => {
            fuzz::serve().map_err(|error| Failure::io("read", Path::new("-"), "<stdin>", &error))
        }
    }
}

impl Reading {
    fn original(self, path: &Path) -> Result<(Source, Original), Failure> {
        let source = input::module(path, self.limits.reader(self.target_env))?;
        let original = input::process(&source, |words| Original::new(words, self.target_env))?;
        Ok((source, original))
    }

    /// Hands `add` each module among `paths`, and counts those that it takes. An invalid one is `left_out`.
    fn each_valid(
        self,
        paths: &[PathBuf],
        left_out: &str,
        mut add: impl FnMut(&str, &[u32]) -> spirel::Result<()>,
    ) -> Result<usize, Failure> {
        let mut taken = 0;
        for path in batch::modules(paths) {
            let source = input::module(&path?, self.limits.reader(None))?;
            match add(source.name(), &source.words()?) {
                Ok(()) => taken += 1,
                Err(error) => {
                    message::warning(source.name(), format_args!("{left_out}, as it is invalid: {error}"))
                }
            }
        }
        Ok(taken)
    }

    fn donors(self, paths: &[PathBuf]) -> Result<Donors, Failure> {
        let mut donors = Donors::new();
        self.each_valid(paths, "it is no donor", |_, words| donors.add(words))?;
        Ok(donors)
    }
}

fn generate(args: &Generate) -> Result<(), Failure> {
    batch::create_folder(&args.out_dir)?;
    (u64::from(args.first)..).take(args.count as usize).try_for_each(|number| {
        let (name, words) = fuzz::generate(number);
        output::write_binary(&args.out_dir.join(format!("{number:06}.{name}.spv")), &words)
    })
}

fn write_steps(path: Option<&Path>, original: &Original, variant: &Variant) -> Result<(), Failure> {
    path.map_or(Ok(()), |path| output::write(path, original.steps_file(variant).as_bytes()))
}

fn mutate(args: &Mutate) -> Result<(), Failure> {
    let Files { input, output, reading } = &args.files;
    Outputs::new([Some(output), args.steps.as_ref()])?;
    let (source, mut original) = reading.original(input)?;
    if let Some(path) = &args.facts {
        original.assume(&input::text(path)?)?;
    }
    let donors = reading.donors(&args.donors)?;
    let variant = original.mutate(args.seed, args.count, &donors).map_err(|error| source.locate(error))?;
    variant.warnings().iter().for_each(|warning| message::note(source.name(), warning));
    write_steps(args.steps.as_deref(), &original, &variant)?;
    output::write_words(output, variant.words())
}

impl Replay {
    fn run(&self) -> Result<(Source, Original, Variant), Failure> {
        let (source, mut original) = self.files.reading.original(&self.files.input)?;
        let variant = original.replay(&input::text(&self.steps)?).map_err(|error| source.locate(error))?;
        variant.warnings().iter().for_each(|warning| message::note(source.name(), warning));
        Ok((source, original, variant))
    }
}

fn shrink(args: Shrink) -> Result<(), Failure> {
    let outputs = Outputs::new([Some(&args.replay.files.output), args.shrunk_steps.as_ref()])?;
    let (source, original, variant) = args.replay.run()?;
    let locate = |error| Failure::from(source.locate(error));
    let timeout = args.interest.timeout;
    let interest = Interest::of_variants(args.interest.criterion(), &original, timeout);
    let (before, output) = (variant.steps().len(), &args.replay.files.output);
    let shrunk = interest::interruptible("if the variant is interesting, the output has it whole", || {
        if !interest.holds(variant.words()).map_err(locate)? {
            return Err(locate(Error::new(
                "not-interesting",
                "its variant is not interesting to begin with",
            )));
        }
        // A path that cannot be written is better found before the search than after it.
        if !input::is_standard_stream(output) {
            output::write_words(output, variant.words())?;
        }
        original.shrink(variant, args.step_limit, |words| interest.holds(words)).map_err(locate)
    })?;
    write_steps(args.shrunk_steps.as_deref(), &original, &shrunk)?;
    output::write_words(output, shrunk.words())?;
    let left = shrunk.steps();
    message::note(
        source.name(),
        format_args!("{} of {before} steps are left: {}", left.len(), left.join(", ")),
    );
    outputs.print(&original.difference(&shrunk).map_err(locate)?)
}
