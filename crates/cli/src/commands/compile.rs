//! `spirel compile`

use std::path::Path;

use spirel_core::text::decode;
use spirel_core::{TargetEnv, Version};
use spirel_llvm::Options;
use spirel_opt::Level;

use crate::batch::{Files, Kinds, Work};
use crate::declarations::Choices;
use crate::failure::{Failure, catch_panic};
use crate::input::{read, target_env_parser};
use crate::optimize::{Reports, Watcher};
use crate::output;

#[derive(clap::Args)]
#[command(mut_arg("allow_extension", |flag| {
    flag.help("Use these extensions, or `all`, where they help [default: none]")
}))]
pub struct Args {
    #[command(flatten)]
    files: Files,
    /// Optimise the result, as `spirel opt -O` does
    #[arg(short = 'O')]
    optimize: bool,
    /// With -O, reassociate and cancel the floats that the IR marks `fast`, at a cost in accuracy and range
    #[arg(long, requires = "optimize")]
    fast_math: bool,
    /// What will consume the module: an `opencl` or `spv` environment
    #[arg(long, value_name = "ENV", value_parser = target_env_parser(), hide_possible_values = true)]
    target_env: Option<TargetEnv>,
    /// The version to write [default: the newest that --target-env takes, or else 1.4]
    #[arg(long, value_name = "VERSION", value_parser = parse_version)]
    spirv_version: Option<Version>,
    #[command(flatten)]
    choices: Choices,
    /// Show the module after each step, on standard error
    #[arg(long)]
    print_all: bool,
}

fn parse_version(text: &str) -> Result<Version, String> {
    let mut known = (0..=Version::LATEST.minor).map(|minor| Version::new(1, minor));
    known
        .find(|version| version.to_string() == text)
        .ok_or(format!("the versions are 1.0 to {}", Version::LATEST))
}

pub fn run(args: Args) -> Result<(), Failure> {
    let options = Options {
        target_env: args.target_env,
        version: args.spirv_version,
        allowed_extensions: args.choices.allowed().unwrap_or_default(),
        avoided_capabilities: args.choices.avoided().unwrap_or_default(),
        level: args.optimize.then_some(Level::Speed),
        fast_math: args.fast_math,
    };
    let compile = |input: &Path| {
        let (name, bytes) = read(input)?;
        let mut watcher = Watcher::start(Reports::of_stages(args.print_all));
        catch_panic(Some(&name), || {
            spirel_llvm::compile(&bytes, &options, &mut watcher)
                .map_err(|error| Failure::new(&name, decode(&bytes).unwrap_or_default().as_bytes(), &error))
        })
    };
    match args.files.work("compile", Kinds::LLVM)? {
        Work::Single { input, output } => output::write_words(output, &compile(input)?),
        Work::Batch(batch) => {
            let tell = |result: Result<&(), &Failure>| result.err().into_iter().for_each(Failure::print);
            batch.run(args.files.jobs, |input| Ok((compile(input)?, ())), tell)?.conclude()
        }
    }
}
