//! `spirel link`

use std::path::{Path, PathBuf};

use spirel_core::TargetEnv;
use spirel_core::binary::Binary;
use spirel_link::{Devices, Input, Options, link};

use crate::failure::Failure;
use crate::input::{self, Limits, Source, target_env_parser};
use crate::output;
use crate::validate::flags::Relaxations;
use crate::validate::{invalid_input, invalid_link};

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
    /// Cast the pointers of a call whose import and definition disagree on what they point to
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
    fn devices(&self) -> Result<Option<Devices>, Failure> {
        let mut devices = Devices::default();
        devices.by_capabilities = self.fnvar_capabilities;
        let mut read = |path: &Path, table: fn(&mut Devices, &str) -> spirel_core::Result<()>| {
            let (name, text) = input::read_text(path)?;
            table(&mut devices, &text).map_err(|error| Failure::new(&name, text.as_bytes(), &error))
        };
        self.fnvar_targets.iter().try_for_each(|path| read(path, Devices::read_targets))?;
        self.fnvar_architectures.iter().try_for_each(|path| read(path, Devices::read_architectures))?;
        let is_wanted =
            self.fnvar_capabilities || self.fnvar_targets.is_some() || self.fnvar_architectures.is_some();
        Ok(is_wanted.then_some(devices))
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let read = |path: &PathBuf| Source::read(path, args.limits, args.target_env);
    let sources: Vec<Source> = args.inputs.iter().map(read).collect::<Result<_, _>>()?;
    let modules: Vec<_> = sources.iter().map(Source::words).collect::<Result<_, _>>()?;
    let validate = |words: &[u32], env| match args.skip_validation {
        true => Ok(()),
        false => spirel_val::validate(words, &args.relaxations.options(env, args.limits)),
    };
    let mut binaries = Vec::new();
    for (source, words) in sources.iter().zip(&modules) {
        validate(words, None).map_err(|errors| invalid_input(source, words, &errors))?;
        binaries
            .push(Binary::parse_with_max_id_bound(words, u32::MAX).map_err(|error| source.failure(error))?);
    }
    let inputs: Vec<_> =
        sources.iter().zip(&binaries).map(|(source, binary)| Input { name: source.name(), binary }).collect();
    let options = Options {
        create_library: args.create_library,
        allow_partial_linkage: args.allow_partial_linkage,
        allow_pointer_mismatch: args.allow_pointer_mismatch,
        use_highest_version: args.use_highest_version,
        devices: args.variants.devices()?,
        max_id_bound: args.limits.max_id_bound,
    };
    let words = link(&inputs, &options).map_err(|errors| Failure::all("cannot link", &errors))?;
    validate(&words, args.target_env.map(|env| options.result_env(env)))
        .map_err(|errors| invalid_link(&words, &errors))?;
    output::write_words(&args.output, &words)
}
