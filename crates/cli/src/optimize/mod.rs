//! Runs the optimiser from files to files, and tells the user how it went.
//!
//! `steps` reads the flags that name passes, `watch` follows the stages of one run, and `figures` adds up and
//! lays out what the runs measured.

mod figures;
pub mod steps;
mod watch;

use std::num::NonZeroUsize;
use std::path::Path;

use spirel_check::validated::{EachStep, OptimizeError, optimize};
use spirel_check::verify::{self, Verified};
use spirel_core::TargetEnv;
use spirel_opt::Options;

use self::figures::Figures;
pub use self::watch::Watcher;
use crate::batch::Batch;
use crate::failure::Failure;
use crate::input::{Limits, Source};
use crate::validate::{invalid_input, invalid_output};
use crate::{message, output};

/// What the user wants to be told.
#[derive(Clone, Copy, clap::Args)]
pub struct Reports {
    /// Tell what changed, and what was left alone
    #[arg(long)]
    stats: bool,
    /// Tell how long each stage took
    #[arg(long)]
    time_report: bool,
    /// Show the input, and the module after each stage that changed it
    #[arg(long)]
    print_all: bool,
}

impl Reports {
    /// Nothing, or only the module after each stage.
    pub fn of_stages(print_all: bool) -> Reports {
        Reports { stats: false, time_report: false, print_all }
    }
}

/// The settings that all files of a command share.
pub struct Optimizer {
    pub options: Options,
    /// What the input and the result are validated against.
    pub rules: spirel_val::Options,
    /// Only if it was asked for, as text otherwise keeps the version that it declares.
    pub target_env: Option<TargetEnv>,
    pub reports: Reports,
    pub verifies: bool,
    pub validates_each_step: bool,
}

/// What there is to tell of one module.
struct Outcome {
    name: String,
    figures: Figures,
    verified: Option<Verified>,
}

impl Optimizer {
    pub fn single(&self, input: &Path, output: &Path) -> Result<(), Failure> {
        let (words, outcome) = self.file(input)?;
        output::write_words(output, &words)?;
        self.tell_sentences(&outcome);
        self.tell_figures(&outcome.figures);
        Ok(())
    }

    pub fn batch(&self, batch: &Batch, threads: Option<NonZeroUsize>) -> Result<(), Failure> {
        let mut total = Figures::default();
        let summary = batch.run(
            threads,
            |input| self.file(input),
            |result| match result {
                Ok(outcome) => {
                    self.tell_sentences(outcome);
                    total.add(&outcome.figures);
                }
                Err(failure) => failure.print(),
            },
        )?;
        self.tell_figures(&total);
        summary.conclude()
    }

    fn file(&self, input: &Path) -> Result<(Vec<u32>, Outcome), Failure> {
        let limits = Limits { max_id_bound: self.options.max_id_bound };
        let source = Source::read(input, limits, self.target_env)?;
        source.with_binary(|binary| {
            let mut watcher = Watcher::start(self.reports);
            let result = if self.validates_each_step {
                optimize(
                    binary,
                    &self.options,
                    &self.rules,
                    &mut EachStep::new(&self.options, &self.rules, &mut watcher),
                )
            } else {
                optimize(binary, &self.options, &self.rules, &mut watcher)
            };
            let optimized = match result {
                Ok(optimized) => optimized,
                Err(OptimizeError::Input(errors)) => {
                    return Ok(Err(invalid_input(&source, binary.words(), &errors)));
                }
                Err(OptimizeError::Output(words, errors)) => {
                    return Ok(Err(invalid_output(source.name(), &words, &errors)));
                }
            };
            let verified = self
                .verifies
                .then(|| verify::optimized(binary, &self.options, &optimized.words))
                .transpose()?;
            let figures = Figures {
                stats: optimized.stats,
                bytes_before: size_of_val(binary.words()),
                bytes_after: size_of_val(&optimized.words[..]),
                times: watcher.times,
            };
            Ok(Ok((optimized.words, Outcome { name: source.name().into(), figures, verified })))
        })?
    }

    fn tell_sentences(&self, Outcome { name, figures, verified }: &Outcome) {
        match verified {
            Some(Verified::Unknown(reason)) => {
                message::warning(name, &format!("not verified: {}", reason.message()))
            }
            Some(Verified::Same(agreement)) if self.reports.stats => {
                message::note(name, &agreement.to_string())
            }
            _ => {}
        }
        figures.stats.warnings.iter().for_each(|sentence| message::warning(name, sentence));
        if self.reports.stats {
            figures.stats.remarks.iter().for_each(|sentence| message::note(name, sentence));
        }
    }

    fn tell_figures(&self, figures: &Figures) {
        if self.reports.time_report {
            message::plain(figures.times.to_string());
        }
        if self.reports.stats {
            message::plain(figures.to_string());
        }
    }
}
