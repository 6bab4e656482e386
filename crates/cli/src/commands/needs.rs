//! `spirel needs`

use std::path::PathBuf;

use spirel::{Profile, Requirements, TargetEnv};

use crate::failure::{Failure, catch_panic};
use crate::flags::preferences::Choices;
use crate::input::{self, Limits, target_env_parser};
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
    /// Count descriptors against the profile's limits for layouts with UPDATE_AFTER_BIND_POOL
    #[arg(long, requires = "profile")]
    update_after_bind: bool,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let requirements = Requirements::new().preferences(args.choices.preferences()?);
    let mut requirements = args.target_env.into_iter().fold(requirements, Requirements::target_env);
    let profiles: Vec<_> = args.profile.iter().map(|path| input::text(path)).collect::<Result<_, _>>()?;
    if let [first, others @ ..] = &profiles[..] {
        let profile = Profile::new(first, others, args.profile_name.as_deref())?;
        requirements = requirements.profile(profile.update_after_bind(args.update_after_bind));
    }
    // A binary that is too new is no reason to stop: the report tells what makes it so.
    let reader = args.limits.reader(args.target_env).any_version(true);
    let (mut modules, mut failures) = (Vec::new(), Vec::new());
    for path in batch::modules(&args.inputs) {
        let source = path.and_then(|path| input::module(&path, reader));
        match source
            .and_then(|source| catch_panic(Some(source.name()), || Ok(requirements.examine(&source)?)))
        {
            Ok(module) => {
                let unmet = module.unmet.iter().flat_map(spirel::Error::diagnostics);
                failures.extend(unmet.map(|need| Failure::from(spirel::Error::from(need.clone()))));
                modules.push(module);
            }
            Err(failure) => failures.push(failure),
        }
    }
    if !modules.is_empty() {
        output::print(&if args.json { requirements.json(modules) } else { requirements.text(modules) })?;
    }
    let Some(status) = failures.iter().map(Failure::status).max() else { return Ok(()) };
    if failures.len() == 1 {
        return Err(failures.remove(0));
    }
    failures.iter().for_each(Failure::print);
    Err(Failure::summary(format!("there are {} problems", failures.len()), status))
}
