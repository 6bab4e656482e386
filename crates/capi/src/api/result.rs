//! Results and their diagnostics.

use std::ffi::{CString, c_char};
use std::ptr;

use spirel::{Diagnostic, Error, Format, Result, Severity, Warning};

use super::handle::{self, spirel_result};
use crate::boundary::{bad_argument, c_string, guard};

/// How a job ended.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum spirel_status {
    /// It succeeded. It may have warnings.
    #[default]
    SPIREL_OK = 0,
    /// The input is damaged or invalid, or what was asked cannot be done with it.
    SPIREL_ERROR_INPUT = 1,
    /// An argument is wrong: a null pointer, an unknown flag or name, or a handle of another type.
    SPIREL_ERROR_ARGUMENT = 2,
    /// Spirel has a bug. The library and its handles can still be used.
    SPIREL_ERROR_INTERNAL = 3,
}

/// One error or warning. Its strings are UTF-8. Later versions may add fields at the end.
#[repr(C)]
pub struct spirel_diagnostic {
    /// False for a warning.
    pub is_error: bool,
    /// The stable name of this kind of problem, such as `bad-magic`.
    pub code: *const c_char,
    /// What is wrong, with a line for each further detail. The wording may change.
    pub message: *const c_char,
    /// What to do about it, or null.
    pub help: *const c_char,
    /// The Vulkan rule that is broken, or null.
    pub vuid: *const c_char,
    /// The name of the input, or null.
    pub file: *const c_char,
    /// The text of the instruction or token at fault, or null.
    pub excerpt: *const c_char,
    /// The function that holds the instruction, or null.
    pub function: *const c_char,
    /// `FILE:LINE` in the source program, if the module has debug information, or null.
    pub source_location: *const c_char,
    /// The line in the text, or in the disassembly of a module, from 1. It is 0 if there is none.
    pub line: usize,
    /// The position of the instruction's first word in the module, or 0.
    pub word: usize,
}

/// For `spirel_result_render`: with the line at fault, carets under it, and notes.
pub const SPIREL_FORMAT_HUMAN: u32 = 0;
/// For `spirel_result_render`: `FILE:LINE: error[CODE]: MESSAGE`.
pub const SPIREL_FORMAT_SHORT: u32 = 1;
/// For `spirel_result_render`: one JSON object on each line.
pub const SPIREL_FORMAT_JSON: u32 = 2;

/// What a job made.
#[derive(Default)]
pub(super) struct Product {
    pub words: Option<Vec<u32>>,
    pub text: Option<Vec<u8>>,
    pub warnings: Vec<Warning>,
}

impl Product {
    pub fn words(words: Vec<u32>) -> Product {
        Product { words: Some(words), ..Product::default() }
    }

    pub fn text(text: impl Into<Vec<u8>>) -> Product {
        Product { text: Some(text.into()), ..Product::default() }
    }
}

/// The contents of a `spirel_result`.
#[derive(Default)]
struct Report {
    status: spirel_status,
    words: Option<Vec<u32>>,
    /// With a NUL after it.
    text: Option<Vec<u8>>,
    diagnostics: Vec<Diagnostic>,
    /// The same for C. They point into `strings`.
    records: Vec<spirel_diagnostic>,
    strings: Vec<CString>,
}

/// Runs a job for C.
pub(super) fn run(job: impl FnOnce() -> Result<Product>) -> *mut spirel_result {
    let mut report = match guard(job) {
        Ok(Product { words, text, warnings }) => {
            let text = text.map(|text| [text, vec![0]].concat());
            Report {
                words,
                text,
                diagnostics: warnings.into_iter().map(Into::into).collect(),
                ..Report::default()
            }
        }
        Err(error) => {
            Report { status: status(&error), diagnostics: error.diagnostics().into(), ..Report::default() }
        }
    };
    report.records = report.diagnostics.iter().map(|it| record(it, &mut report.strings)).collect();
    handle::create(report)
}

fn status(error: &Error) -> spirel_status {
    match error.diagnostics()[0].code() {
        _ if error.is_internal() => spirel_status::SPIREL_ERROR_INTERNAL,
        "bad-argument" | "unknown-pass" | "unknown-target-env" => spirel_status::SPIREL_ERROR_ARGUMENT,
        _ => spirel_status::SPIREL_ERROR_INPUT,
    }
}

fn record(diagnostic: &Diagnostic, strings: &mut Vec<CString>) -> spirel_diagnostic {
    let mut keep = |text: Option<&str>| {
        strings.extend(text.map(c_string));
        text.and(strings.last()).map_or(ptr::null(), |text| text.as_ptr())
    };
    let message =
        diagnostic.notes().iter().fold(diagnostic.message().to_owned(), |all, note| all + "\n" + note);
    spirel_diagnostic {
        is_error: diagnostic.severity() == Severity::Error,
        code: keep(Some(diagnostic.code())),
        message: keep(Some(&message)),
        help: keep(diagnostic.help()),
        vuid: keep(diagnostic.vuid()),
        file: keep(diagnostic.file()),
        excerpt: keep(diagnostic.excerpt()),
        function: keep(diagnostic.function()),
        source_location: keep(diagnostic.source_location()),
        line: diagnostic.line().unwrap_or(0),
        word: diagnostic.word().unwrap_or(0),
    }
}

unsafe fn report<'a>(result: *const spirel_result) -> Result<&'a Report> {
    // SAFETY: the crate's contract.
    unsafe { handle::contents("result", result) }
}

/// The start of `items` or null, with their number in `*count`.
unsafe fn lend<T>(items: Option<&[T]>, count: *mut usize) -> *const T {
    // SAFETY: the crate's contract.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = items.map_or(0, <[T]>::len);
    }
    items.map_or(ptr::null(), <[T]>::as_ptr)
}

/// How the job ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_result_status(result: *const spirel_result) -> spirel_status {
    // SAFETY: the crate's contract.
    unsafe { report(result) }.map_or(spirel_status::SPIREL_ERROR_ARGUMENT, |report| report.status)
}

/// The module that the job made, or null. `*count` gets the number of its words, unless `count` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_result_words(result: *const spirel_result, count: *mut usize) -> *const u32 {
    // SAFETY: the crate's contract.
    unsafe { lend(report(result).ok().and_then(|report| report.words.as_deref()), count) }
}

/// The text that the job made, or null. `*length` gets its length without the final NUL, unless `length` is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_result_text(
    result: *const spirel_result,
    length: *mut usize,
) -> *const c_char {
    // SAFETY: the crate's contract.
    unsafe {
        let text = report(result).ok().and_then(|report| report.text.as_deref());
        lend(text.map(|text| &text[..text.len() - 1]), length).cast()
    }
}

/// The diagnostic at `index`, or null past the last. A job that failed has at least one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_result_diagnostic(
    result: *const spirel_result,
    index: usize,
) -> *const spirel_diagnostic {
    // SAFETY: the crate's contract.
    let record = unsafe { report(result) }.ok().and_then(|report| report.records.get(index));
    record.map_or(ptr::null(), ptr::from_ref)
}

/// Gives a new result, whose text is all the diagnostics of `result` in a `SPIREL_FORMAT_*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_result_render(
    result: *const spirel_result,
    format: u32,
) -> *mut spirel_result {
    run(|| {
        let format = match format {
            SPIREL_FORMAT_HUMAN => Format::Human,
            SPIREL_FORMAT_SHORT => Format::Short,
            SPIREL_FORMAT_JSON => Format::Json,
            _ => return Err(bad_argument(format!("{format} is no SPIREL_FORMAT"))),
        };
        // SAFETY: the crate's contract.
        let diagnostics = &unsafe { report(result) }?.diagnostics;
        Ok(Product::text(diagnostics.iter().map(|it| it.render(format)).collect::<String>()))
    })
}
