//! `spirel compile`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use spirel_core::{TargetEnv, Version};
use spirel_llvm::Options;
use spirel_needs::{ExtensionSet, parse_capability, parse_extensions};
use spirel_opt::Level;

use super::needs::with_advice;
use crate::batch::{Batch, Kinds};
use crate::failure::{Failure, catch_panic};
use crate::input::{is_standard_stream, read, target_env_parser};
use crate::optimize::{Reports, Watcher};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// LLVM IR as text or bitcode, or `-` for standard input. With --out-dir, any number of files and folders
    #[arg(value_name = "FILE", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// Where to write the module, or `-` for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write each module into this folder. Folders are searched for .bc and .ll files
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "print_all"])]
    out_dir: Option<PathBuf>,
    /// With --out-dir: how many files to work on at once [default: one for each core]
    #[arg(short, long, value_name = "N", conflicts_with = "output")]
    jobs: Option<NonZeroUsize>,
    /// Optimise the result, as `spirel opt -O` does
    #[arg(short = 'O')]
    optimize: bool,
    /// What will consume the module: an `opencl` or `spv` environment
    #[arg(long, value_name = "ENV", value_parser = target_env_parser(), hide_possible_values = true)]
    target_env: Option<TargetEnv>,
    /// The version to write [default: the newest that --target-env takes, or else 1.4]
    #[arg(long, value_name = "VERSION", value_parser = parse_version)]
    spirv_version: Option<Version>,
    /// Use these extensions, or `all`, where they help [default: none]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = |name: &str| parse_extensions(name).map_err(with_advice))]
    allow_extension: Vec<ExtensionSet>,
    /// Use these capabilities only where there is no alternative
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = |name: &str| parse_capability(name).map_err(with_advice))]
    avoid_capability: Vec<spirel_core::grammar::Capability>,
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
        allowed_extensions: args.allow_extension.iter().flat_map(|set| set.iter()).collect(),
        avoided_capabilities: args.avoid_capability.iter().copied().collect(),
        level: args.optimize.then_some(Level::Speed),
    };
    let compile = |input: &Path| {
        let (name, bytes) = read(input)?;
        let mut watcher = Watcher::start(Reports::of_stages(args.print_all));
        catch_panic(Some(&name), || {
            spirel_llvm::compile(&bytes, &options, &mut watcher)
                .map_err(|error| Failure::new(&name, &bytes, &error))
        })
    };
    let use_out_dir = "use `--out-dir DIR` to compile several files, or folders";
    match (&args.inputs[..], &args.output, &args.out_dir) {
        (inputs, _, Some(out_dir)) => {
            let batch = Batch::plan_for(Kinds::LLVM, inputs, out_dir)?;
            let tell = |result: Result<&(), &Failure>| result.err().into_iter().for_each(Failure::print);
            batch.run(args.jobs, |input| Ok((compile(input)?, ())), tell)?.conclude()
        }
        ([input], ..) if !is_standard_stream(input) && input.is_dir() => {
            Err(Failure::usage(format!("{} is a folder", input.display()), use_out_dir))
        }
        ([input], Some(output), None) => output::write_words(output, &compile(input)?),
        ([_], None, None) => Err(Failure::usage(
            "no output is named".into(),
            "use `-o FILE`, `-o -` for standard output, or `--out-dir DIR`",
        )),
        (inputs, ..) => Err(Failure::usage(format!("there are {} inputs", inputs.len()), use_out_dir)),
    }
}
