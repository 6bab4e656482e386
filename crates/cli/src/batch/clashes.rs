//! Refuses a batch in which one job would write what another writes or reads.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Job, Kinds};
use crate::failure::Failure;
use crate::identity::{fold_case, identity, real_path};
use crate::input::is_standard_stream;

/// Gives back the jobs, less those that only repeat another, or else names every clash.
pub fn refuse(mut jobs: Vec<Job>, out_dir: &Path) -> Result<Vec<Job>, Failure> {
    let real_dir = fs::canonicalize(real_path(out_dir)).ok();
    let mut clashes = Vec::new();
    let mut clash = |first: &Job, second: &Job, what: &str| {
        let (output, first, second) = (out_dir.join(&first.output), &first.input, &second.input);
        clashes.push(format!(
            "{} would be written to {}, {what} {}",
            first.display(),
            output.display(),
            second.display()
        ));
    };

    let mut writers: HashMap<PathBuf, usize> = HashMap::new();
    let mut repeated = vec![false; jobs.len()];
    let mut targets = Vec::with_capacity(jobs.len());
    let mut overwrites = false;
    for (index, job) in jobs.iter().enumerate() {
        let path = real_dir.as_deref().unwrap_or(out_dir).join(&job.output);
        let existing = real_dir.as_ref().and_then(|_| fs::canonicalize(&path).ok());
        overwrites |= existing.is_some();
        let target = fold_case(existing.unwrap_or(path));
        let first = *writers.entry(target.clone()).or_insert(index);
        if first != index {
            repeated[index] = identity(&jobs[first].input) == identity(&job.input);
            if !repeated[index] {
                clash(&jobs[first], job, "and so would");
            }
        }
        targets.push(target);
    }

    for (job, target) in jobs.iter().zip(&targets) {
        if let Some(&writer) = target.ancestors().skip(1).find_map(|folder| writers.get(folder)) {
            clash(&jobs[writer], job, "which must be a folder for");
        }
        // A job may replace its own input, as it has read that by then.
        if overwrites
            && let input = identity(&job.input)
            && input != *target
            && let Some(&writer) = writers.get(&input)
        {
            clash(&jobs[writer], job, "which is the input");
        }
    }

    if !clashes.is_empty() {
        return Err(Failure::usages(
            "output names clash, so nothing was written".into(),
            &clashes,
            "rename an input, give a folder that holds both, as it keeps the paths below it, or choose another --out-dir",
        ));
    }
    let mut repeated = repeated.into_iter();
    jobs.retain(|_| repeated.next() == Some(false));
    Ok(jobs)
}

/// The file in `out_dir` for each input of a command whose results belong together. None may replace an input, which
/// could then not be had back, or another result.
pub fn new_files(inputs: &[PathBuf], out_dir: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (mut paths, mut taken): (_, Vec<_>) =
        (Vec::new(), inputs.iter().map(|input| identity(input)).collect());
    for input in inputs {
        let Some(name) = input.file_name().filter(|_| !is_standard_stream(input)) else {
            return Err(Failure::usage(
                "standard input has no name for its result".into(),
                "save it to a file",
            ));
        };
        let path = out_dir.join(Kinds::SPIR_V.output_name(name.as_ref()));
        if let Some(at) = taken.iter().position(|other| *other == identity(&path)) {
            let what = if at < inputs.len() { "an input" } else { "another result" };
            let problem =
                format!("the result of {} would replace {what}, {}", input.display(), path.display());
            return Err(Failure::usage(
                problem,
                "give the inputs different names, and a new folder as --out-dir",
            ));
        }
        taken.push(identity(&path));
        paths.push(path);
    }
    Ok(paths)
}
