//! `spirel link`

use std::path::PathBuf;

use spirel::{Linker, TargetEnv, Targets};

use crate::failure::Failure;
use crate::flags::validation::Relaxations;
use crate::input::{self, Limits, target_env_parser};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel link kernel.spv library.spv -o program.spv")]
pub struct Args {
    /// Binaries or assembly texts, or `-` for standard input
    #[arg(value_name = "MODULE", required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write the result, or `-` for standard output
    #[arg(short, long, value_name = "FILE", default_value = "out.spv")]
    output: PathBuf,
    /// Keep the exports
    #[arg(long)]
    create_library: bool,
    /// Keep the imports that nothing defines
    #[arg(long)]
    allow_partial_linkage: bool,
    /// Cast the pointers of a call whose import and definition disagree on what they point to, as is always done in kernels
    #[arg(long)]
    allow_pointer_mismatch: bool,
    /// Take inputs of different versions, and write the highest
    #[arg(long)]
    use_highest_version: bool,
    /// The newest version that an input may have, and the rules for the result
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten, next_help_heading = "Multi-target modules (SPV_INTEL_function_variants)")]
    variants: Variants,
    /// Check that the ids of the result are unique. Validation does so, and thus this forbids skipping it
    #[arg(long, help_heading = "Validation", conflicts_with = "skip_validation")]
    verify_ids: bool,
    /// Validate neither the inputs nor the result
    #[arg(long, help_heading = "Validation")]
    skip_validation: bool,
    #[command(flatten, next_help_heading = "Validation")]
    relaxations: Relaxations,
}

#[derive(clap::Args)]
struct Variants {
    /// The targets of the inputs after the first, as CSV: module,target,features
    #[arg(long, value_name = "FILE")]
    fnvar_targets: Option<PathBuf>,
    /// Their architectures, as CSV: module,category,family,op,architecture
    #[arg(long, value_name = "FILE")]
    fnvar_architectures: Option<PathBuf>,
    /// Choose each of them only on a device that has its capabilities
    #[arg(long)]
    fnvar_capabilities: bool,
}

impl Variants {
    fn targets(&self) -> Result<Option<Targets>, Failure> {
        let mut targets = Targets::new().by_capabilities(self.fnvar_capabilities);
        if let Some(path) = &self.fnvar_targets {
            targets = targets.read_targets(&input::text(path)?)?;
        }
        if let Some(path) = &self.fnvar_architectures {
            targets = targets.read_architectures(&input::text(path)?)?;
        }
        let is_wanted =
            self.fnvar_capabilities || self.fnvar_targets.is_some() || self.fnvar_architectures.is_some();
        Ok(is_wanted.then_some(targets))
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let read = |path: &PathBuf| input::module(path, args.limits.reader(args.target_env));
    let sources: Vec<_> = args.inputs.iter().map(read).collect::<Result<_, _>>()?;
    let linker = Linker::new()
        .validator(args.relaxations.validator(args.target_env, args.limits))
        .create_library(args.create_library)
        .allow_partial_linkage(args.allow_partial_linkage)
        .allow_pointer_mismatch(args.allow_pointer_mismatch)
        .use_highest_version(args.use_highest_version)
        .skip_validation(args.skip_validation);
    let linker = args.variants.targets()?.into_iter().fold(linker, Linker::targets);
    let words = linker.link_sources(&sources).map_err(|error| error.in_file("cannot link"))?;
    output::write_words(&args.output, &words)
}
