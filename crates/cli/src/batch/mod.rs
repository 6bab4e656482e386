//! Turns many modules into a folder of results, in parallel.
//!
//! `files` has the arguments. `search` finds the modules and `clashes` refuses a plan whose result would depend
//! on timing, both before anything is written. One file's failure never stops another, and reports come in the
//! order of the inputs, so the number of threads changes nothing that the user sees.

mod clashes;
mod files;
mod search;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread::available_parallelism;

use rayon::prelude::*;

pub use self::clashes::new_files;
pub use self::files::{Files, Work};
pub use self::search::Kinds;
use crate::failure::{CANNOT_CHECK, Failure, catch_panic};
use crate::input::is_standard_stream;
use crate::progress;
use crate::{message, output};

/// One module, and where its result goes.
struct Job {
    input: PathBuf,
    /// Relative to the output folder.
    output: PathBuf,
}

/// The modules that files and folders stand for, for a command that writes no result for each.
pub fn modules(inputs: &[PathBuf]) -> impl Iterator<Item = Result<PathBuf, Failure>> {
    inputs
        .iter()
        .flat_map(|input| search::jobs(input, None, Kinds::SPIR_V))
        .map(|found| found.map(|job| job.input))
}

/// Work that is ready to run.
pub struct Batch {
    out_dir: PathBuf,
    jobs: Vec<Job>,
    /// The folders that could not be searched, or held no module.
    failures: Vec<Failure>,
}

impl Batch {
    /// Finds the modules among `inputs`, which are files and folders. Writes nothing.
    fn plan(kinds: Kinds, inputs: &[PathBuf], out_dir: &Path) -> Result<Batch, Failure> {
        if inputs.iter().any(|input| is_standard_stream(input)) || is_standard_stream(out_dir) {
            return Err(Failure::usage(
                "--out-dir works on files and folders, not on standard input or output".into(),
                "name the inputs, as in `--out-dir optimised shaders`",
            ));
        }
        let (mut jobs, mut failures) = (Vec::new(), Vec::new());
        for found in inputs.iter().flat_map(|input| search::jobs(input, Some(out_dir), kinds)) {
            match found {
                Ok(job) => jobs.push(job),
                Err(failure) => failures.push(failure),
            }
        }
        Ok(Batch { out_dir: out_dir.into(), jobs: clashes::refuse(jobs, out_dir)?, failures })
    }

    /// Writes the words that `work` makes of each input. Then hands `tell`, in order, what else `work` gave
    /// or why it failed.
    pub fn run<T: Send>(
        &self,
        threads: Option<NonZeroUsize>,
        work: impl Fn(&Path) -> Result<(Vec<u32>, T), Failure> + Sync,
        mut tell: impl FnMut(Result<&T, &Failure>),
    ) -> Result<Summary<'_>, Failure> {
        if !self.jobs.is_empty() {
            create_folder(&self.out_dir)?;
        }
        let results = map(&self.jobs, threads, |job| {
            catch_panic(Some(&job.input.to_string_lossy()), || {
                let (words, outcome) = work(&job.input)?;
                if let Some(folder) = job.output.parent().filter(|folder| *folder != Path::new("")) {
                    create_folder(&self.out_dir.join(folder))?;
                }
                output::write_binary(&self.out_dir.join(&job.output), &words).map(|()| outcome)
            })
        });
        let mut summary = Summary {
            out_dir: &self.out_dir,
            written: 0,
            failed: 0,
            unverified: 0,
            untestable: 0,
            status: 0,
        };
        for result in self.failures.iter().map(Err).chain(results.iter().map(Result::as_ref)) {
            summary.count(result.err());
            tell(result);
        }
        Ok(summary)
    }
}

/// Does `work` on each job in parallel, and keeps their order.
pub fn map<J: Sync, T: Send>(
    jobs: &[J],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&J) -> T + Sync,
) -> Vec<T> {
    if let [job] = jobs {
        return vec![work(job)];
    }
    let bar = progress::bar("modules", Some(jobs.len() as u64));
    let step = |job| {
        let result = work(job);
        bar.inc(1);
        result
    };
    let threads = thread_count(threads).min(jobs.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
    match pool {
        // Modules differ a thousandfold in size, so each may go to another thread.
        Some(Ok(pool)) => pool.install(|| jobs.par_iter().with_max_len(1).map(step).collect()),
        // Where the system grants no threads, the work only takes longer.
        Some(Err(_)) | None => jobs.iter().map(step).collect(),
    }
}

/// What `--jobs` asks for, or else one for each core.
pub fn thread_count(jobs: Option<NonZeroUsize>) -> usize {
    jobs.or_else(|| available_parallelism().ok()).map_or(1, usize::from)
}

pub fn create_folder(path: &Path) -> Result<(), Failure> {
    fs::create_dir_all(path)
        .map_err(|error| Failure::io("create the folder", path, &path.to_string_lossy(), &error))
}

/// How a batch went.
#[must_use]
pub struct Summary<'a> {
    out_dir: &'a Path,
    written: usize,
    failed: usize,
    /// How many were written although `--verify` could not test them, and how many failed for that reason.
    unverified: usize,
    untestable: usize,
    status: u8,
}

impl Summary<'_> {
    fn count(&mut self, failure: Option<&Failure>) {
        match failure {
            None => self.written += 1,
            Some(failure) => {
                self.failed += 1;
                self.untestable += usize::from(failure.status() == CANNOT_CHECK);
                self.status = self.status.max(failure.status());
            }
        }
    }

    /// Says how many of the modules that were written could not be verified.
    pub fn with_unverified(self, unverified: usize) -> Self {
        Summary { unverified, ..self }
    }

    /// Has the last word, which is a failure if any input failed.
    pub fn conclude(self) -> Result<(), Failure> {
        let Summary { out_dir, written, failed, unverified, untestable, status } = self;
        let plural = |count| if count == 1 { "" } else { "s" };
        let among = |count| {
            if count == 0 { String::new() } else { format!(", of which {count} could not be verified") }
        };
        let wrote = format!(
            "wrote {written} module{} to {}{}",
            plural(written),
            out_dir.display(),
            among(unverified)
        );
        if failed > 0 {
            let failed = format!("{failed} input{} failed{}", plural(failed), among(untestable));
            return Err(Failure::summary(format!("{failed}; {wrote}"), status));
        }
        message::plain(wrote + "\n");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_stops_no_other_file_and_decides_the_status() {
        for threads in [1, 2] {
            let out = tempfile::tempdir().unwrap();
            let batch =
                Batch::plan(Kinds::SPIR_V, &["a", "panics", "bad", "z"].map(PathBuf::from), out.path())
                    .unwrap();
            let work = |input: &Path| match input.to_str().unwrap() {
                "panics" => panic!("on purpose"),
                "bad" => Err(Failure::usage("on purpose".into(), "")),
                name => Ok((vec![7], name.to_owned())),
            };
            let mut told = Vec::new();
            let tell =
                |result: Result<&String, &Failure>| told.push(result.cloned().map_err(Failure::status));
            let summary = batch.run(NonZeroUsize::new(threads), work, tell).unwrap();
            assert_eq!((summary.written, summary.failed), (2, 2));
            assert_eq!(summary.conclude().unwrap_err().status(), 101);
            assert_eq!(told, [Ok("a".into()), Err(101), Err(1), Ok("z".into())]);
            assert_eq!(fs::read(out.path().join("z")).unwrap(), 7u32.to_ne_bytes());
        }
    }
}
