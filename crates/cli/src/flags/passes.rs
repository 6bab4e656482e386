//! The flags that name passes. They come from the optimiser's table, and their order counts.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use spirel::CommandLine;
use spirel::passes::{Argument, FAMILIES, Pass, PassInfo};

use crate::host::Process;

/// The passes that were asked for, in order. [`declare`] adds their flags to the command.
pub struct Passes(pub Vec<Pass>);

impl clap::FromArgMatches for Passes {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Passes, clap::Error> {
        let mut passes = Vec::new();
        for name in matches.ids().map(clap::Id::as_str) {
            // Any other flag has a value of another type.
            if let Ok(Some(values)) = matches.try_get_many::<Pass>(name) {
                passes.extend(matches.indices_of(name).into_iter().flatten().zip(values.cloned()));
            }
        }
        passes.sort_by_key(|&(position, _)| position);
        Ok(Passes(passes.into_iter().map(|(_, pass)| pass).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Passes::from_arg_matches(matches).map(|passes| *self = passes)
    }
}

impl clap::Args for Passes {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

/// Adds the flags that are `wanted` to `command`.
pub fn declare(command: Command, wanted: &dyn Fn(&PassInfo) -> bool) -> Command {
    let rows = FAMILIES.iter().flat_map(|family| family.flags.iter().map(|flag| (family.title, flag)));
    command.args(rows.filter(|(_, flag)| wanted(flag)).map(|(title, flag)| to_arg(flag).help_heading(title)))
}

fn to_arg(flag: &'static PassInfo) -> Arg {
    let arg = Arg::new(flag.name)
        .help(flag.help)
        .action(ArgAction::Append)
        .value_parser(|argument: &str| flag.parse(argument));
    let arg = match flag.name.strip_prefix("--") {
        Some(long) => arg.long(long),
        None => arg.short(flag.name.chars().last()),
    };
    match flag.argument {
        Argument::None => arg.num_args(0).default_missing_value(""),
        Argument::Optional(name) => {
            arg.value_name(name).num_args(0..=1).require_equals(true).default_missing_value("")
        }
        Argument::Required(name) => arg.value_name(name),
    }
}

/// Whether any of `args` may be `flag`.
pub fn is_among(flag: &PassInfo, args: &[OsString]) -> bool {
    args.iter().any(|arg| arg.as_encoded_bytes().starts_with(flag.name.as_bytes()))
}

/// Puts the flags of each `-Oconfig=FILE` in its place, and respells the levels.
pub fn expand(args: &mut Vec<OsString>) -> Result<(), clap::Error> {
    let mut expanded = Vec::new();
    for arg in std::mem::take(args) {
        match arg
            .to_str()
            .and_then(|arg| arg.strip_prefix(CommandLine::CONFIG))
            .filter(|_| !expanded.contains(&"--".into()))
        {
            Some(path) => expanded.extend(read_config(path)?),
            None => expanded.push(arg),
        }
    }
    attach_levels(&mut expanded);
    *args = expanded;
    Ok(())
}

fn read_config(path: &str) -> Result<Vec<OsString>, clap::Error> {
    match CommandLine::read_config(path.as_ref(), &Process) {
        Ok(flags) => Ok(flags.into_iter().map(OsString::from).collect()),
        Err(error) => {
            Err(clap::Error::raw(ErrorKind::InvalidValue, format!("{}{error}\n", CommandLine::CONFIG)))
        }
    }
}

/// Respells `-Os` as `-O=s`. clap would take it for two flags, or else take the file after `-O` for a level.
fn attach_levels(args: &mut [OsString]) {
    for arg in args.iter_mut().take_while(|arg| *arg != "--") {
        let level = arg.to_str().and_then(|arg| arg.strip_prefix("-O"));
        if let Some(level) = level.filter(|level| !level.is_empty() && !level.starts_with('=')) {
            *arg = format!("-O={level}").into();
        }
    }
}
