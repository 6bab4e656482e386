//! `--verify`: differential testing of what an [`Optimizer`] gives.

use std::path::PathBuf;
use std::str::FromStr;

use spirel_check::verify::{self, Verified};
use spirel_opt::Options;
use spirel_run::Setup;
use spirel_run::equiv::Settings;

use super::{Optimized, Optimizer};
use crate::diagnostic::{Error, Result, Warning};
use crate::run::JobText;
use crate::source::TextFile;
use crate::words::parse;

/// Whether the input and the result are run and compared. It is parsed from `false`, `true` or `if-possible`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verify {
    /// They are not.
    #[default]
    Off,
    /// A module that cannot be tested is an error, with the code `unverifiable`.
    Required,
    /// A module that cannot be tested gets a warning, and its result [says so](Optimized::is_unverified).
    IfPossible,
}

impl From<bool> for Verify {
    fn from(enabled: bool) -> Verify {
        if enabled { Verify::Required } else { Verify::Off }
    }
}

impl FromStr for Verify {
    type Err = Error;

    fn from_str(text: &str) -> Result<Verify> {
        match (text, text.parse::<bool>()) {
            ("if-possible", _) => Ok(Verify::IfPossible),
            (_, Ok(enabled)) => Ok(enabled.into()),
            _ => Err(Error::new("bad-argument", "--verify takes `if-possible`, `true`, `false` or no value")),
        }
    }
}

impl Optimizer {
    /// Runs the module before and after the built-in passes. A difference is an error that names its pass. It takes a
    /// [`Verify`], or `true` for [`Verify::Required`].
    #[must_use]
    pub fn verify(mut self, verify: impl Into<Verify>) -> Self {
        self.options.verify = verify.into();
        self
    }

    /// Has [`verify`](Self::verify) run this job file too, and generate the inputs that it leaves out. The
    /// [`host`](Self::host) reads the files that it names, from `folder`.
    #[must_use]
    pub fn job(mut self, text: TextFile, folder: impl Into<PathBuf>) -> Self {
        self.jobs.push(JobText { text, folder: folder.into() });
        self
    }

    /// Tests `output`, which `options` made of `input`, and adds the verdict to `result`. Jobs are read against
    /// `original`, which still has its names.
    pub(super) fn compare(
        &self,
        [original, input, output]: [&[u32]; 3],
        options: &Options,
        result: &mut Optimized,
    ) -> Result<()> {
        match (self.options.verify, self.jobs.is_empty()) {
            (Verify::Off, true) => return Ok(()),
            (Verify::Off, false) => return Err(Error::new("bad-argument", "--job needs --verify")),
            _ => {}
        }
        let jobs =
            self.jobs.iter().map(|job| job.read(&parse(original)?, None, &Setup::default(), &self.host));
        let settings = Settings {
            jobs: jobs.collect::<Result<_>>()?,
            cancel: self.host.cancel(),
            ..Settings::default()
        };
        match verify::optimized(&parse(input)?, options, output, &settings)? {
            Verified::Same(agreement) => result.remarks.push(Warning(agreement.to_string())),
            Verified::Unknown(reason) if self.options.verify == Verify::IfPossible => {
                result.is_unverified = true;
                result.warnings.push(Warning(format!("not verified: {}", reason.message())));
            }
            Verified::Unknown(reason) => {
                let message = format!("the result cannot be verified: {}", reason.message());
                let error = spirel_core::Diagnostic::new("unverifiable", message).with_notes(reason.notes());
                return Err(error
                    .with_help("--job FILE gives inputs of your own, and --verify=if-possible writes the result untested")
                    .into());
            }
        }
        Ok(())
    }
}
