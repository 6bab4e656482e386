//! Reads a spirv-opt argument list, for programs that hold one and have no command line of Spirel's.

use std::collections::VecDeque;
use std::mem::take;
use std::path::{Path, PathBuf};

use spirel_opt::{Argument, FAMILIES};

use super::options::OptimizeOptions;
use crate::diagnostic::{Error, Result};
use crate::host::Host;
use crate::source::TextFile;
use crate::validate::Validator;

type Switch = fn(&mut OptimizeOptions) -> &mut bool;

const SWITCHES: &[(&str, Switch)] = &[
    ("--preserve-bindings", |options| &mut options.preserve_bindings),
    ("--preserve-interface", |options| &mut options.preserve_interface),
    ("--preserve-spec-constants", |options| &mut options.preserve_spec_constants),
    ("--strict-float", |options| &mut options.strict_float),
    ("--fast-math", |options| &mut options.fast_math),
    ("--skip-validation", |options| &mut options.skip_validation),
    ("--validate-after-all", |options| &mut options.validate_after_all),
    ("--time-report", |options| &mut options.time_report),
    ("--print-all", |options| &mut options.print_all),
];

type Setting = fn(&mut CommandLine, &str) -> Result<()>;

/// The flags that take a value.
#[expect(clippy::unit_arg, reason = "it keeps each row to a line")]
const SETTINGS: &[(&str, Setting)] = &[
    ("-o", |line, path| Ok(line.output = Some(path.into()))),
    ("--output", |line, path| Ok(line.output = Some(path.into()))),
    ("--rules", |line, path| Ok(line.options.rule_files.push(path.into()))),
    #[cfg(feature = "run")]
    ("--job", |line, path| Ok(line.options.job_files.push(path.into()))),
    ("--target-env", |line, name| Ok(line.options.target_env = Some(name.parse()?))),
    (
        "--loop-peeling-threshold",
        |line, count| Ok(line.options.loop_peeling_threshold = Some(number(count)?)),
    ),
    ("--max-id-bound", |line, bound| {
        Ok(line.options.validator = take(&mut line.options.validator).max_id_bound(number(bound)?))
    }),
    ("--allow-extension", |line, names| {
        let preferences = &mut line.options.preferences;
        Ok(*preferences =
            names.split(',').try_fold(take(preferences), |all, name| all.allow_extension(name))?)
    }),
    ("--avoid-capability", |line, names| {
        let preferences = &mut line.options.preferences;
        Ok(*preferences =
            names.split(',').try_fold(take(preferences), |all, name| all.avoid_capability(name))?)
    }),
];

/// A whole argument list of spirv-opt or `spirel opt`, for one module.
///
/// ```
/// let line = spirel::CommandLine::parse(["-Os", "in.spv", "-o", "out.spv", "--scalar-block-layout"], &())?;
/// assert_eq!((line.input, line.output), (Some("in.spv".into()), Some("out.spv".into())));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CommandLine {
    /// The passes and settings.
    pub options: OptimizeOptions,
    /// The module that it names, or `-`.
    pub input: Option<PathBuf>,
    /// What follows `-o`.
    pub output: Option<PathBuf>,
}

impl OptimizeOptions {
    /// Takes the flags of spirv-opt or `spirel opt`. A list that also names the input or output is a [`CommandLine`].
    pub fn from_args(args: impl IntoIterator<Item = impl Into<String>>, host: &dyn Host) -> Result<Self> {
        let CommandLine { options, input, output } = CommandLine::parse(args, host)?;
        match input.or(output) {
            Some(path) => {
                Err(bad_argument(format!("`{}` is a file, where only flags are expected", path.display())))
            }
            None => Ok(options),
        }
    }
}

impl CommandLine {
    /// The start of the flag that stands for the flags in a file.
    pub const CONFIG: &str = "-Oconfig=";

    /// `args` lack the program's name. `host` reads the file of each `-Oconfig=`.
    pub fn parse(args: impl IntoIterator<Item = impl Into<String>>, host: &dyn Host) -> Result<CommandLine> {
        let (mut line, mut takes_flags) = (CommandLine::default(), true);
        let mut args: VecDeque<String> = args.into_iter().map(Into::into).collect();
        while let Some(arg) = args.pop_front() {
            if !takes_flags || !arg.starts_with('-') || arg == "-" {
                if line.input.replace(arg.into()).is_some() {
                    return Err(bad_argument("there is more than one input".into()));
                }
            } else if arg == "--" {
                takes_flags = false;
            } else if let Some(path) = arg.strip_prefix(Self::CONFIG) {
                args = Self::read_config(path.as_ref(), host)?.into_iter().chain(args).collect();
            } else {
                line.apply(&arg, &mut args)?;
            }
        }
        Ok(line)
    }

    /// The flags in a file for `-Oconfig=`. They are parted by white space, which double quotes protect. A `#` in place
    /// of a flag starts a comment.
    pub fn read_config(path: &Path, host: &dyn Host) -> Result<Vec<String>> {
        let file = TextFile::new(path.to_string_lossy(), &read(host, path)?)?;
        let refuse = |problem: String| Err(file.locate(bad_argument(problem)));
        let mut flags = Vec::new();
        for (line, number) in file.text().lines().zip(1..) {
            let mut is_quoted = false;
            let parts_flags = |character: char| {
                is_quoted ^= character == '"';
                character.is_whitespace() && !is_quoted
            };
            let words = line.split(parts_flags).filter(|word| !word.is_empty());
            for word in words.take_while(|word| !word.starts_with('#')) {
                let flag = word.replace('"', "");
                if flag.starts_with(Self::CONFIG) {
                    return refuse(format!("it names another such file in line {number}"));
                } else if word.matches('"').count() % 2 == 1 {
                    return refuse(format!("it has a quote that is not closed in line {number}"));
                }
                flags.push(flag);
            }
        }
        Ok(flags)
    }

    /// Takes the flag `arg`, and from `rest` its value if that is not attached.
    fn apply(&mut self, arg: &str, rest: &mut VecDeque<String>) -> Result<()> {
        let (name, attached) = arg.split_once('=').map_or((arg, None), |(name, value)| (name, Some(value)));
        #[cfg(feature = "run")]
        if name == "--verify" {
            self.options.verify = attached.unwrap_or("true").parse()?;
            return Ok(());
        }
        let mut value = || {
            let value = attached.map(String::from).or_else(|| rest.pop_front());
            value.ok_or_else(|| bad_argument(format!("{name} needs a value")))
        };
        let enabled = || {
            let value = attached.map_or(Ok(true), str::parse);
            value.map_err(|_| bad_argument(format!("{name} takes `true`, `false` or no value")))
        };
        let is_flag_of =
            |method: &str| name.strip_prefix("--").is_some_and(|long| long == method.replace('_', "-"));
        let mut passes = FAMILIES.iter().flat_map(|family| family.flags);
        if let Some((_, switch)) = SWITCHES.iter().find(|row| row.0 == name) {
            *switch(&mut self.options) = enabled()?;
        } else if let Some((_, relax)) = Validator::RELAXATIONS.iter().find(|row| is_flag_of(row.0)) {
            self.options.validator = relax(take(&mut self.options.validator), enabled()?);
        } else if let Some((_, set)) = SETTINGS.iter().find(|row| row.0 == name) {
            set(self, &value()?)?;
        } else if let Some(pass) =
            passes.find(|pass| pass.name == name && matches!(pass.argument, Argument::Required(_)))
        {
            self.options.passes.push(pass.parse(&value()?)?);
        } else {
            self.options.passes.push(arg.parse()?);
        }
        Ok(())
    }
}

pub(super) fn read(host: &dyn Host, path: &Path) -> Result<Vec<u8>> {
    host.read_file(path)
        .map_err(|error| Error::new("io", format!("cannot read: {error}")).in_file(&path.to_string_lossy()))
}

fn number(text: &str) -> Result<u32> {
    text.parse().map_err(|_| bad_argument(format!("`{text}` is no number from 0 to {}", u32::MAX)))
}

fn bad_argument(message: String) -> Error {
    Error::new("bad-argument", message)
}
