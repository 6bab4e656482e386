//! `spirel reduce`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use spirel::fuzz::Interest;
use spirel::{Error, Reducer, TargetEnv};

use crate::failure::Failure;
use crate::flags::interest;
use crate::flags::validation::Relaxations;
use crate::host::Process;
use crate::input::{self, Limits, is_standard_stream, target_env_parser};
use crate::{batch, message, output, progress};

#[derive(clap::Args)]
#[command(override_usage = "spirel reduce [OPTIONS] <MODULE> -o <FILE> <-- SCRIPT [ARGS] | another test>")]
#[command(after_help = "Examples:
  spirel reduce in.spv -o small.spv -- ./interesting.sh
  spirel reduce in.spv -o small.spv --command 'spirv-opt -O {in} -o {out}' --prints 'not been defined'
  spirel reduce in.spv -o small.spv --miscompiles 'spirv-opt -O {in} -o {out}'")]
pub struct Args {
    /// The module: a binary or assembly text
    #[arg(value_name = "MODULE")]
    input: PathBuf,
    /// Where the result goes. It always holds the best one so far
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    interest: interest::Flags,
    /// Give up after testing this many candidates
    #[arg(long, value_name = "N", default_value_t = Reducer::DEFAULT_STEP_LIMIT)]
    step_limit: u32,
    /// Change only the function with this id, or all if it is 0
    #[arg(long, value_name = "ID", default_value_t = 0)]
    target_function: u32,
    /// Name each candidate PREFIX, a number and .spv [default: a temporary folder]
    #[arg(long, value_name = "PREFIX")]
    temp_file_prefix: Option<String>,
    /// Refuse an invalid input, so that the test is never given an invalid module
    #[arg(long)]
    fail_on_validation_error: bool,
    /// How many candidates to test at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The environment in which candidates must be valid
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    #[command(flatten)]
    relaxations: Relaxations,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let source = input::module(&args.input, args.limits.reader(args.target_env).preserve_numeric_ids(true))?;
    let (words, validator) = (source.words()?, args.relaxations.validator(args.target_env, args.limits));
    if args.fail_on_validation_error {
        validator.validate_source(&source)?;
    }
    let timeout = args.interest.timeout;
    let interest = Interest::new(args.interest.criterion(), &validator, timeout, args.temp_file_prefix);
    let reducer = Reducer::new()
        .step_limit(args.step_limit)
        .target_function(args.target_function)
        .threads(batch::thread_count(args.jobs))
        .validator(validator)
        .host(Process);
    let mut unsaved = None;
    let reduced = interest::interruptible("the output has the best result so far, if there is any", || {
        let bar = progress::bar("bytes", None);
        let save = |best: &[u32]| {
            bar.set_position(size_of_val(best) as u64);
            if !is_standard_stream(&args.output) {
                unsaved = output::write_words(&args.output, best).err();
            }
            unsaved.as_ref().map_or(Ok(()), |_| Err(Error::new("io", "the result cannot be saved")))
        };
        input::process(&source, |words| reducer.reduce(words, |words| interest.holds(words), save))
    });
    let reduced = reduced.map_err(|failure| unsaved.unwrap_or(failure))?;
    if is_standard_stream(&args.output) {
        output::write_words(&args.output, &reduced.words)?;
    }
    let ending = if reduced.is_complete { "" } else { ", which is the limit; --step-limit raises it" };
    let (before, after) = (4 * words.len(), 4 * reduced.words.len());
    message::note(
        source.name(),
        format_args!("from {before} to {after} bytes in {} steps{ending}", reduced.steps),
    );
    Ok(())
}
