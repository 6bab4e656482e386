//! Finds the modules that an argument stands for, and names their results.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use spirel::Error;
use walkdir::{DirEntry, WalkDir};

use super::Job;
use crate::failure::Failure;

const BINARY: &str = "spv";

/// The two extensions of the files that a command takes from a folder.
#[derive(Clone, Copy)]
pub struct Kinds([&'static str; 2]);

impl Kinds {
    pub const SPIR_V: Kinds = Kinds([BINARY, "spvasm"]);
    pub const LLVM: Kinds = Kinds(["bc", "ll"]);

    fn include(self, path: &Path) -> bool {
        self.0.iter().any(|extension| has_extension(path, extension))
    }

    pub(super) fn output_name(self, input: &Path) -> PathBuf {
        let is_renamed = self.include(input) && !has_extension(input, BINARY);
        if is_renamed { input.with_extension(BINARY) } else { input.into() }
    }
}

/// A file is a module whatever its name. A folder gives the modules below it, sorted by name.
pub fn jobs(input: &Path, out_dir: Option<&Path>, kinds: Kinds) -> Vec<Result<Job, Failure>> {
    if !input.is_dir() {
        // A path with no last name is no file either, and fails when it is read.
        let name = Path::new(input.file_name().unwrap_or_default());
        return vec![Ok(Job { input: input.into(), output: kinds.output_name(name) })];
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
            Ok(entry) if entry.file_type().is_file() && kinds.include(entry.path()) => {
                let relative = entry.path().strip_prefix(input).expect("a walk stays below its root");
                jobs.push(Ok(Job { output: kinds.output_name(relative), input: entry.into_path() }));
            }
            Ok(_) => {}
            Err(error) => jobs.extend(failure(&error, input, kinds).map(Err)),
        }
    }
    if jobs.is_empty() {
        let error =
            Error::new("no-modules", format!("the folder holds no .{} or .{} file", kinds.0[0], kinds.0[1]))
                .with_help("files with other names are taken when they are given one by one");
        jobs.push(Err(error.in_file(&input.to_string_lossy()).into()));
    }
    jobs
}

/// A link that leads in a circle hides no module, nor does a dangling one that is not named like a module.
fn failure(error: &walkdir::Error, root: &Path, kinds: Kinds) -> Option<Failure> {
    let (path, cause) = (error.path().unwrap_or(root), error.io_error()?);
    (cause.kind() != ErrorKind::NotFound || kinds.include(path))
        .then(|| Error::new("io", format!("cannot read: {cause}")).in_file(&path.to_string_lossy()).into())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}
