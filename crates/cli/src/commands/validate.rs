//! `spirel val`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use spirel::{Error, TargetEnv, Validator};

use crate::failure::{Failure, catch_panic};
use crate::flags::validation::{Relaxations, Sizes};
use crate::input::{self, Limits, target_env_parser};
use crate::{alias, batch, message, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel val --target-env vulkan1.3 shader.spv")]
pub struct Args {
    /// Binaries, assembly texts and folders of them, or `-` for standard input
    #[arg(value_name = "MODULE", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// What will consume the modules, and so whose rules apply too
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    /// Also refuse what breaks the specifications although spirv-val accepts it
    #[arg(long)]
    strict: bool,
    /// How errors are written
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,
    /// The same as `--message-format json`
    #[arg(long, conflicts_with = "message_format")]
    json: bool,
    /// Stop after this many errors in a module
    #[arg(long, value_name = "N")]
    max_errors: Option<NonZeroUsize>,
    /// How many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = "Rules to relax")]
    relaxations: Relaxations,
    #[command(flatten, next_help_heading = "Limits")]
    sizes: Sizes,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// With the instruction and notes, on standard error
    Human,
    /// One line for each error, on standard error
    Short,
    /// One object for each error, on standard output
    Json,
}

struct Verdict {
    error: Option<Error>,
    /// It is a shader, and no environment was named.
    may_be_for_vulkan: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let validator =
        args.sizes.apply(args.relaxations.validator(args.target_env, args.limits)).strict(args.strict);
    let validator = args.max_errors.into_iter().fold(validator, Validator::max_errors);
    let format = if args.json { Format::Json } else { args.message_format };
    let wants_hint = args.target_env.is_none() && format == Format::Human && alias::current().is_none();
    let judge = |path: &Path| {
        let source = input::module(path, args.limits.reader(args.target_env))?;
        catch_panic(Some(source.name()), || {
            let may_be_for_vulkan = wants_hint && source.is_shader();
            Ok(Verdict { error: validator.validate_source(&source).err(), may_be_for_vulkan })
        })
    };

    let found: Vec<_> = batch::modules(&args.inputs).collect();
    let verdicts =
        batch::map(&found, args.jobs, |path| path.as_deref().map_err(Failure::clone).and_then(judge));
    let (mut failed, mut status) = (0, 0);
    for verdict in &verdicts {
        let failure = match verdict {
            Ok(Verdict { error: None, .. }) => continue,
            Ok(Verdict { error: Some(error), .. }) => tell(error, format),
            Err(failure) => failure.clone(),
        };
        failure.print();
        (failed, status) = (failed + 1, status.max(failure.status()));
    }
    if verdicts.iter().flatten().any(|verdict| verdict.may_be_for_vulkan) {
        message::hint("Vulkan's rules were not checked; name an environment, as in `--target-env vulkan1.3`");
    }
    match failed {
        0 => Ok(()),
        _ if verdicts.len() == 1 && status == Failure::told().status() => Err(Failure::told()),
        _ => Err(Failure::summary(format!("{failed} of {} inputs failed", verdicts.len()), status)),
    }
}

/// Gives what is still to be printed.
fn tell(error: &Error, format: Format) -> Failure {
    match format {
        Format::Human => error.clone().into(),
        Format::Short => Failure::bad_input(error.render(spirel::Format::Short)),
        Format::Json => {
            output::print(&error.render(spirel::Format::Json)).err().unwrap_or_else(Failure::told)
        }
    }
}
