//! What the user is told when work on a file fails, be it their fault or ours.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

use annotate_snippets::{Group, Level};
use spirel::text::one_line;
use spirel::{Error, Format};

use crate::{alias, message};

const BAD_INPUT: u8 = 1;
/// Modules could not be compared, where status 1 would mean that they differ.
pub const CANNOT_CHECK: u8 = 3;
const INTERNAL_ERROR: u8 = 101;

/// A finished report. It borrows nothing, so a batch can collect them from its threads.
#[derive(Clone, Debug)]
pub struct Failure {
    /// With colours, which printing removes where they are not wanted.
    report: String,
    status: u8,
}

/// Lays out an error of the library. An alias shows only the first problem, in the shape of SPIRV-Tools.
impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let first = &error.diagnostics()[0];
        let (report, status) = match alias::current().filter(|alias| alias.own_name.is_none()) {
            Some(alias) => {
                let status = if first.code() == "io" { BAD_INPUT } else { alias.bad_input };
                (first.render(Format::SpirvTools), status)
            }
            None => (error.render(Format::Colored), BAD_INPUT),
        };
        let status = if first.code() == "unverifiable" { CANNOT_CHECK } else { status };
        match error.is_internal() {
            true => Failure::internal("the result would be invalid, so it was not written".into(), None)
                .after(report),
            false => Failure { report, status },
        }
    }
}

impl Failure {
    /// A verdict against the input, which the command has given already as its output.
    pub fn told() -> Failure {
        Failure::bad_input(String::new())
    }

    /// Problems in the input, laid out already.
    pub fn bad_input(report: String) -> Failure {
        Failure { report, status: BAD_INPUT }
    }

    /// A fault of ours, perhaps with the place in our code.
    pub fn internal(title: String, site: Option<String>) -> Failure {
        // A failed assertion has several lines.
        let mut lines = title.lines().map(one_line);
        let first = lines.next().unwrap_or_default();
        let group = Group::with_title(Level::ERROR.with_name("internal error").primary_title(first))
            .elements(lines.map(|line| Level::NOTE.message(line)))
            .elements(site.map(|site| Level::NOTE.message(site)))
            .element(Level::NOTE.message("this is a bug in Spirel; please report it with the input"));
        Failure::render(group, INTERNAL_ERROR)
    }

    /// Puts other reports before its own.
    fn after(self, earlier: String) -> Failure {
        Failure { report: earlier + &self.report, ..self }
    }

    /// A failure to `verb` the file at `path`.
    pub fn io(verb: &str, path: &Path, name: &str, error: &io::Error) -> Failure {
        // Windows says of a folder only that access is denied.
        let cause = if path.is_dir() { "it is a folder".into() } else { error.to_string() };
        Error::new("io", format!("cannot {verb}: {cause}")).in_file(name).into()
    }

    /// Arguments that make no sense together.
    pub fn usage(problem: String, help: &str) -> Failure {
        Failure::usages(problem, &[], help)
    }

    /// The same, with a line for each case of the problem.
    pub fn usages(problem: String, cases: &[String], help: &str) -> Failure {
        let group = Group::with_title(Level::ERROR.primary_title(one_line(&problem)))
            .elements(cases.iter().map(|case| Level::NOTE.message(one_line(case))))
            .element(Level::HELP.message(help));
        Failure::render(group, BAD_INPUT)
    }

    /// Stands for failures that were printed already, of which the worst had this `status`.
    pub fn summary(text: String, status: u8) -> Failure {
        Failure::render(Group::with_title(Level::ERROR.primary_title(one_line(&text))), status)
    }

    fn render(group: Group<'_>, status: u8) -> Failure {
        Failure { report: message::render(group), status }
    }

    /// The exit status that it calls for. Of several, the highest counts.
    pub fn status(&self) -> u8 {
        self.status
    }

    /// The same, with an exit status that is no lower than `status`.
    pub fn at_least(self, status: u8) -> Failure {
        Failure { status: self.status.max(status), ..self }
    }

    /// Writes the report to standard error.
    pub fn print(&self) {
        message::styled(&self.report);
    }
}

thread_local! {
    /// Where this thread last panicked.
    static PANIC_SITE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Keeps panics quiet until [`catch_panic`] reports them.
pub fn capture_panics() {
    panic::set_hook(Box::new(|info| {
        let backtrace = Backtrace::capture();
        PANIC_SITE.set(info.location().map(|location| match backtrace.status() {
            BacktraceStatus::Captured => format!("at {location}\n{backtrace}"),
            _ => format!("at {location}"),
        }));
    }));
}

/// Runs `job`, and turns a panic into an internal error in the file called `name`.
pub fn catch_panic<T>(name: Option<&str>, job: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    panic::catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let title = name.map_or_else(|| message.into(), |name| format!("{name}: {message}"));
        Err(Failure::internal(title, PANIC_SITE.take()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_internal_error_of_one_file() {
        let failure =
            catch_panic::<()>(Some("a.spv"), || panic!("block {} is lost\nleft: 1", 7)).unwrap_err();
        let report = anstream::adapter::strip_str(&failure.report).to_string();
        assert!(report.starts_with("internal error: a.spv: block 7 is lost\n"), "{report}");
        assert!(report.contains("= note: left: 1\n"), "{report}");
        assert_eq!(failure.status(), 101);
        assert_eq!(catch_panic(Some("b.spv"), || Ok(1)).unwrap(), 1);
    }
}
