//! Case files. `SNAPSHOTS=overwrite cargo test` rewrites their answers; read the diff before you commit it.
//!
//! ```text
//! Anything before the first title describes the file.
//!
//! === title
//! a source
//! --- a request
//! its answer
//! --- another request
//! its answer
//! ```
//!
//! A test target with `harness = false` calls [`run`], and says what the requests mean. To add a case,
//! write all but the answers. A check that must never be blessed away panics: the case is then reported
//! by its title, and its file is not rewritten.

use std::fmt::Write;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use snapbox::{Data, assert_data_eq};
use spirel_core::{Diagnostic, Location};

/// One case, without its answers.
#[derive(Clone, Debug, Default)]
pub struct Case {
    /// What follows `=== `.
    pub title: String,
    /// The lines between the title and the first request.
    pub source: String,
    /// What follows each `--- `.
    pub requests: Vec<String>,
}

/// Runs each `.txt` file of `folder` as one test, and exits. `answer` takes a source and a request.
pub fn run(folder: impl AsRef<Path>, answer: impl Fn(&str, &str) -> String + Clone + Send + 'static) -> ! {
    let trials = files(folder.as_ref()).into_iter().map(|path| {
        let answer = answer.clone();
        Trial::test(path.file_name().unwrap().to_string_lossy().into_owned(), move || {
            let answered = answer_all(&fs::read_to_string(&path)?, answer)?;
            assert_data_eq!(answered, Data::read_from(&path, None).raw());
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

/// The cases of all files in `folder`, for a test that wants only their sources.
pub fn read(folder: impl AsRef<Path>) -> Vec<Case> {
    files(folder.as_ref()).iter().flat_map(|path| parse(&fs::read_to_string(path).unwrap()).1).collect()
}

/// An error as an answer: its code and message, the part of `source` that it points at, and its help.
pub fn show_error(source: &str, error: &Diagnostic) -> String {
    let mut out = format!("error[{}]: {}\n", error.code(), error.message());
    if let Location::Text(range) = error.location() {
        let line = 1 + source[..range.start].matches('\n').count();
        writeln!(out, "  line {line}: `{}`", source[range.clone()].trim_end()).unwrap();
    }
    out.extend(error.notes().iter().map(|note| format!("  note: {note}\n")));
    out.extend(error.help().map(|help| format!("  help: {help}\n")));
    out
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    assert!(!paths.is_empty(), "{} holds no case files", folder.display());
    paths.sort();
    paths
}

/// The file's description, and its cases.
fn parse(file: &str) -> (String, Vec<Case>) {
    let (mut description, mut cases) = (String::new(), Vec::<Case>::new());
    for line in file.split_inclusive('\n') {
        let after = |mark| line.strip_prefix(mark).map(|rest: &str| rest.trim_end().to_owned());
        match (after("=== "), after("--- "), cases.last_mut()) {
            (Some(title), ..) => cases.push(Case { title, ..Case::default() }),
            (_, _, None) => description += line,
            (_, Some(request), Some(case)) => case.requests.push(request),
            (_, None, Some(case)) if case.requests.is_empty() => case.source += line,
            _ => {}
        }
    }
    (description, cases)
}

/// The file with fresh answers, or else the cases that have none.
fn answer_all(file: &str, answer: impl Fn(&str, &str) -> String) -> Result<String, String> {
    let (description, cases) = parse(file);
    let (mut answered, mut failures) = (Vec::new(), String::new());
    for Case { title, source, requests } in cases {
        if requests.is_empty() {
            writeln!(failures, "`{title}` has no request").unwrap();
        }
        let mut out = format!("=== {title}\n{source}");
        for request in requests {
            match catch_unwind(AssertUnwindSafe(|| answer(&source, &request))) {
                Ok(answer) => write!(out, "--- {request}\n{answer}").unwrap(),
                Err(_) => writeln!(failures, "`{title}` panicked on `{request}`").unwrap(),
            }
        }
        answered.push(out);
    }
    if failures.is_empty() { Ok(description + &answered.join("\n")) } else { Err(failures) }
}

#[cfg(test)]
mod tests {
    use super::answer_all;

    #[test]
    fn only_answers_are_replaced() {
        let file = "About.\n\n=== one\na\n--- x\nstale\n--- y\n=== two\nb\n--- z\n";
        assert_eq!(
            answer_all(file, |source, request| format!("{request}{source}")).unwrap(),
            "About.\n\n=== one\na\n--- x\nxa\n--- y\nya\n\n=== two\nb\n--- z\nzb\n"
        );
    }

    #[test]
    fn a_case_that_panics_or_asks_nothing_fails() {
        assert_eq!(
            answer_all("=== one\n--- x\n=== two\n", |_, _| panic!("a check")).unwrap_err(),
            "`one` panicked on `x`\n`two` has no request\n"
        );
    }
}
