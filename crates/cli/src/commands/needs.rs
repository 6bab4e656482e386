//! `spirel needs`

use std::path::PathBuf;

use spirel_core::TargetEnv;
use spirel_needs::report::{ModuleReport, Report};
use spirel_needs::vulkan::{Profile, ProfileFile};
use spirel_needs::{ExtensionSet, Target};

use crate::declarations::Choices;
use crate::failure::Failure;
use crate::input::{Limits, Source, read_with, target_env_parser};
use crate::{batch, output};

#[derive(clap::Args)]
pub struct Args {
    /// Binaries, assembly texts or folders of them, or `-` for standard input
    #[arg(value_name = "MODULE", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// Fail unless this environment offers all that is needed
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    /// Fail unless the device in this Vulkan Profiles JSON has all that is needed. Further files supply the
    /// profiles that the first includes
    #[arg(long, value_name = "FILE")]
    profile: Vec<PathBuf>,
    /// Which of the file's profiles to take, if it has several
    #[arg(long, value_name = "NAME", requires = "profile")]
    profile_name: Option<String>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let profile = read_profile(&args.profile, args.profile_name.as_deref())?;
    let allowed = args.choices.allowed().unwrap_or_else(ExtensionSet::all);
    let avoided = args.choices.avoided().unwrap_or_default();
    let target = Target { allowed, avoided, ..Target::new(args.target_env.unwrap_or_default()) };
    let (mut modules, mut failures) = (Vec::new(), Vec::new());
    for path in batch::modules(&args.inputs) {
        let examined = path.and_then(|path| {
            // A binary that is too new is no reason to stop: the report tells what makes it so.
            let source = Source::read(&path, args.limits, args.target_env)?.of_any_version();
            let module = source.with_binary(|binary| {
                ModuleReport::new(
                    source.name(),
                    binary,
                    &target,
                    profile.as_ref(),
                    spirel_val::layout_demands,
                )
            })?;
            failures.extend(module.violations().iter().map(|error| source.failure(error.clone())));
            Ok(module)
        });
        match examined {
            Ok(module) => modules.push(module),
            Err(failure) => failures.push(failure),
        }
    }
    if !modules.is_empty() {
        let report = Report::new(modules, args.target_env);
        let text = if args.json { report.to_json() } else { report.to_string() };
        output::print(&text)?;
    }
    let Some(status) = failures.iter().map(Failure::status).max() else { return Ok(()) };
    if failures.len() == 1 {
        return Err(failures.remove(0));
    }
    failures.iter().for_each(Failure::print);
    Err(Failure::summary(format!("there are {} problems", failures.len()), status))
}

fn read_profile(paths: &[PathBuf], name: Option<&str>) -> Result<Option<Profile>, Failure> {
    let files =
        paths.iter().map(|path| read_with(path, ProfileFile::parse)).collect::<Result<Vec<_>, _>>()?;
    let [first, others @ ..] = &files[..] else { return Ok(None) };
    let profile = Profile::new(first, others, name);
    profile.map(Some).map_err(|error| Failure::new(&paths[0].to_string_lossy(), &[], &error))
}
