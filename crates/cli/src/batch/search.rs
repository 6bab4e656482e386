//! Finds the modules that an argument stands for, and names their results.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use spirel_core::Diagnostic;
use walkdir::{DirEntry, WalkDir};

use super::Job;
use crate::failure::Failure;

const BINARY: &str = "spv";
const TEXT: &str = "spvasm";

/// A file is a module whatever its name. A folder gives the modules below it, sorted by name.
pub fn jobs(input: &Path, out_dir: Option<&Path>) -> Vec<Result<Job, Failure>> {
    if !input.is_dir() {
        // A path with no last name is no file either, and fails when it is read.
        let name = Path::new(input.file_name().unwrap_or_default());
        return vec![Ok(Job { input: input.into(), output: output_name(name) })];
    }
    // The results of an earlier run are no inputs, unless their folder was asked for by name.
    let out_dir = out_dir.and_then(|out_dir| fs::canonicalize(out_dir).ok());
    let is_out_dir = |entry: &DirEntry| {
        entry.file_type().is_dir() && out_dir.is_some() && fs::canonicalize(entry.path()).ok() == out_dir
    };
    let walk = WalkDir::new(input).min_depth(1).follow_links(true).sort_by_file_name();
    let mut jobs = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_out_dir(entry)) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_module(entry.path()) => {
                let relative = entry.path().strip_prefix(input).expect("a walk stays below its root");
                jobs.push(Ok(Job { output: output_name(relative), input: entry.into_path() }));
            }
            Ok(_) => {}
            Err(error) => jobs.extend(failure(&error, input).map(Err)),
        }
    }
    if jobs.is_empty() {
        let error = Diagnostic::new("no-modules", format!("the folder holds no .{BINARY} or .{TEXT} file"))
            .with_help("files with other names are taken when they are given one by one");
        jobs.push(Err(Failure::new(&input.to_string_lossy(), &[], &error)));
    }
    jobs
}

/// A link that leads in a circle hides no module, nor does a dangling one that is not named like a module.
fn failure(error: &walkdir::Error, root: &Path) -> Option<Failure> {
    let (path, cause) = (error.path().unwrap_or(root), error.io_error()?);
    (cause.kind() != ErrorKind::NotFound || is_module(path)).then(|| {
        Failure::new(&path.to_string_lossy(), &[], &Diagnostic::new("io", format!("cannot read: {cause}")))
    })
}

fn is_module(path: &Path) -> bool {
    has_extension(path, BINARY) || has_extension(path, TEXT)
}

fn output_name(input: &Path) -> PathBuf {
    if has_extension(input, TEXT) { input.with_extension(BINARY) } else { input.into() }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
