//! Runs the validator on files, and tells the user what is wrong.
//!
//! `flags` sets its options, and `explain` puts its errors in the user's terms.

mod explain;
pub mod flags;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use spirel_core::binary::Binary;
use spirel_core::grammar::Capability;
use spirel_core::{Diagnostic, TargetEnv};
use spirel_inspect::listing::Listing;
use spirel_needs::Declared;
use spirel_val::{Options, validate};

use self::explain::{Explained, explain};
use crate::failure::{Failure, catch_panic};
use crate::input::{Limits, Source};
use crate::{alias, batch, message, output};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// With the instruction and notes, on standard error
    Human,
    /// One line for each error, on standard error
    Short,
    /// One object for each error, on standard output
    Json,
}

/// The settings that all files of a command share.
pub struct Validator {
    pub options: Options,
    /// Only if it was asked for.
    pub target_env: Option<TargetEnv>,
    pub format: Format,
}

#[derive(Default)]
struct Verdict {
    errors: Vec<Explained>,
    /// It is a shader, and no environment was named.
    may_be_for_vulkan: bool,
}

impl Validator {
    pub fn run(&self, inputs: &[PathBuf], threads: Option<NonZeroUsize>) -> Result<(), Failure> {
        let found: Vec<_> = batch::modules(inputs).collect();
        let verdicts = batch::map(&found, threads, |path| {
            path.as_ref().map_err(Failure::clone).and_then(|path| self.file(path))
        });
        let (mut failed, mut status) = (0, 0);
        for verdict in &verdicts {
            let failure = match verdict {
                Ok(verdict) if verdict.errors.is_empty() => continue,
                Ok(verdict) => self.tell(&verdict.errors).err().unwrap_or_else(Failure::told),
                Err(failure) => failure.clone(),
            };
            failure.print();
            (failed, status) = (failed + 1, status.max(failure.status()));
        }
        if verdicts.iter().flatten().any(|verdict| verdict.may_be_for_vulkan) {
            message::hint(
                "Vulkan's rules were not checked; name an environment, as in `--target-env vulkan1.3`",
            );
        }
        match failed {
            0 => Ok(()),
            _ if verdicts.len() == 1 && status == Failure::told().status() => Err(Failure::told()),
            _ => Err(Failure::summary(format!("{failed} of {} inputs failed", verdicts.len()), status)),
        }
    }

    fn file(&self, path: &Path) -> Result<Verdict, Failure> {
        let source =
            Source::read(path, Limits { max_id_bound: self.options.limits.id_bound }, self.target_env)?;
        catch_panic(Some(source.name()), || {
            let words = match source.unchecked_words() {
                Ok(words) => words,
                Err(error) => {
                    return Ok(Verdict { errors: explained(&source, &[], &[error]), ..Verdict::default() });
                }
            };
            let errors =
                validate(&words, &self.options).err().map(|errors| explained(&source, &words, &errors));
            let is_shader =
                || Binary::parse(&words).is_ok_and(|binary| Declared::of(&binary).has(Capability::Shader));
            let takes_hints = self.format == Format::Human && alias::current().is_none();
            Ok(Verdict {
                errors: errors.unwrap_or_default(),
                may_be_for_vulkan: self.target_env.is_none() && takes_hints && is_shader(),
            })
        })
    }

    fn tell(&self, errors: &[Explained]) -> Result<(), Failure> {
        let all = |show: fn(&Explained) -> String| errors.iter().map(show).collect::<String>();
        match self.format {
            Format::Human => message::styled(&all(Explained::human)),
            Format::Short => message::plain(all(Explained::short)),
            Format::Json => output::print(&all(Explained::json))?,
        }
        Ok(())
    }
}

fn explained(source: &Source, words: &[u32], errors: &[Diagnostic]) -> Vec<Explained> {
    explain(source.name(), words, &source.listing(words), errors)
}

/// The failure of a command that was given an invalid module.
pub fn invalid_input(source: &Source, words: &[u32], errors: &[Diagnostic]) -> Failure {
    Failure::bad_input(explained(source, words, errors).iter().map(Explained::human).collect())
}

/// The failure of a command that made an invalid module from the valid one called `name`.
pub fn invalid_output(name: &str, words: &[u32], errors: &[Diagnostic]) -> Failure {
    let errors = explain("<result>", words, &Listing::of_binary(words), errors);
    let cause = format!("{name}: the result would be invalid, so it was not written");
    Failure::internal(cause, None).after(errors.iter().map(Explained::human).collect())
}

/// The failure to link modules that are each valid, but not together.
pub fn invalid_link(words: &[u32], errors: &[Diagnostic]) -> Failure {
    let errors = explain("<linked>", words, &Listing::of_binary(words), errors);
    Failure::bad_input(errors.iter().map(Explained::human).collect())
}
