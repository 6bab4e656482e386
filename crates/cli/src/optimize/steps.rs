//! The flags that name passes. They come from the optimiser's table, and their order counts.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use spirel_opt::{Argument, FAMILIES, Pass, PassInfo};

const CONFIG: &str = "-Oconfig=";

/// The steps that were asked for, in order. [`declare`] adds their flags to the command.
pub struct Steps(pub Vec<Pass>);

impl clap::FromArgMatches for Steps {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Steps, clap::Error> {
        let mut steps = Vec::new();
        for name in matches.ids().map(clap::Id::as_str) {
            // Any other flag has a value of another type.
            if let Ok(Some(values)) = matches.try_get_many::<Pass>(name) {
                steps.extend(matches.indices_of(name).into_iter().flatten().zip(values.cloned()));
            }
        }
        steps.sort_by_key(|&(position, _)| position);
        Ok(Steps(steps.into_iter().map(|(_, step)| step).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Steps::from_arg_matches(matches).map(|steps| *self = steps)
    }
}

impl clap::Args for Steps {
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
            .and_then(|arg| arg.strip_prefix(CONFIG))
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

/// Flags are parted by white space, which double quotes protect. A `#` in place of one starts a comment.
fn read_config(path: &str) -> Result<Vec<OsString>, clap::Error> {
    let refuse =
        |problem: String| clap::Error::raw(ErrorKind::InvalidValue, format!("{CONFIG}{path} {problem}\n"));
    let unreadable = |cause: String| refuse(format!("cannot be read: {cause}"));
    let bytes = spirel_core::file::read(path.as_ref()).map_err(|error| unreadable(error.to_string()))?;
    let text = spirel_core::text::decode(&bytes).map_err(|error| unreadable(error.to_string()))?;
    let mut flags = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let mut is_quoted = false;
        let parts_flags = |character: char| {
            is_quoted ^= character == '"';
            character.is_whitespace() && !is_quoted
        };
        for word in
            line.split(parts_flags).filter(|word| !word.is_empty()).take_while(|word| !word.starts_with('#'))
        {
            if word.starts_with(CONFIG) {
                return Err(refuse(format!("names another such file in line {number}")));
            } else if word.matches('"').count() % 2 == 1 {
                return Err(refuse(format!("has a quote that is not closed in line {number}")));
            }
            flags.push(word.replace('"', "").into());
        }
    }
    Ok(flags)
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
