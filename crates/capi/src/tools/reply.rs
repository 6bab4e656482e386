//! What a job gives to the C++ half, and the shape of its one message.

use std::any::Any;
use std::ffi::{CString, c_char, c_void};
use std::ptr;

use spirel::{Diagnostic, Error, Result, Source};

use crate::boundary::{c_string, guard};

const INTERNAL: i32 = -1;
pub(super) const INVALID_BINARY: i32 = -4;
pub(super) const INVALID_TEXT: i32 = -5;
pub(super) const INVALID_DATA: i32 = -14;

/// The `spv_result_t` of the diagnostic codes that have one of their own.
const RESULTS: &[(i32, &[&str])] = &[
    (INTERNAL, &["internal-error"]),
    (
        INVALID_BINARY,
        &["bad-magic", "bad-operands", "bad-word-count", "empty-input", "id-bound", "too-large"],
    ),
    (INVALID_BINARY, &["truncated", "unknown-opcode", "unknown-operand"]),
    (-7, &["bad-argument", "unknown-pass"]),
    (-10, &["bad-id", "bad-use"]),
    (-11, &["control-flow", "unstructured"]),
    (-12, &["misplaced-instruction"]),
    (-13, &["missing-capability", "unavailable-capability"]),
    (-15, &["missing-extension"]),
    (-16, &["bad-version", "wrong-version"]),
];

/// The outcome of a job. Its pointers stay valid until `spirel_tools_release`.
#[repr(C)]
pub struct spirel_tools_reply {
    /// An `spv_result_t`.
    pub status: i32,
    /// Why the job failed, or null.
    pub message: *const c_char,
    /// In a text, the line of the problem, from 0.
    pub line: usize,
    /// In a text, its column, from 0.
    pub column: usize,
    /// In a text, its offset. In a module, the number of its instruction, from 1.
    pub index: usize,
    /// The words, characters or parsed instructions that the job made. A job that failed may have some too.
    pub items: *const c_void,
    /// How many there are.
    pub count: usize,
    /// What the optimiser showed of its stages.
    pub listing: *const c_char,
    /// What it took for each.
    pub timings: *const c_char,
    /// Owns all the above.
    pub owner: *mut c_void,
}

/// A reply as a job fills it in.
pub(super) struct Draft {
    /// The line, column and index.
    pub position: [usize; 3],
    /// Stands in for the error's own message.
    pub wording: Option<String>,
    pub listing: String,
    pub timings: String,
    items: (*const c_void, usize),
    owned: Vec<Box<dyn Any>>,
}

impl Draft {
    /// Makes these the reply's items.
    pub fn give<T: 'static>(&mut self, items: Vec<T>) {
        self.items = (items.as_ptr().cast(), items.len());
        self.keep(items);
    }

    /// Keeps alive what the items point to.
    pub fn keep(&mut self, owned: impl Any) {
        self.owned.push(Box::new(owned));
    }
}

/// Runs a job for C++. `fallback` is the status of an error that has none of its own.
pub(super) fn run(fallback: i32, job: impl FnOnce(&mut Draft) -> Result<()>) -> spirel_tools_reply {
    let (position, wording, listing, timings, owned) = Default::default();
    let mut draft = Draft { position, wording, listing, timings, items: (ptr::null(), 0), owned };
    let error = guard(|| job(&mut draft)).err();
    let first = error.as_ref().map(|error| &error.diagnostics()[0]);
    let status = |first: &Diagnostic| {
        RESULTS.iter().find(|row| row.1.contains(&first.code())).map_or(fallback, |row| row.0)
    };
    let message = first.map(|first| message(first, draft.wording.as_deref())).unwrap_or_default();
    let strings: [CString; 3] = [&message, &draft.listing, &draft.timings].map(|it| c_string(it));
    let [message, listing, timings] = strings.each_ref().map(|text| text.as_ptr());
    let ([line, column, index], (items, count)) = (draft.position, draft.items);
    draft.keep(strings);
    spirel_tools_reply {
        status: first.map_or(0, status),
        message: first.map_or(ptr::null(), |_| message),
        line,
        column,
        index: first.and_then(Diagnostic::instruction_number).unwrap_or(index),
        items,
        count,
        listing,
        timings,
        owner: Box::into_raw(Box::new(draft.owned)).cast(),
    }
}

/// `[VUID] text`, and then the instruction on an indented line. Clients parse both.
fn message(diagnostic: &Diagnostic, wording: Option<&str>) -> String {
    let vuid = diagnostic.vuid().map(|vuid| format!("[{vuid}] ")).unwrap_or_default();
    let instruction = diagnostic.instruction_number().and(diagnostic.excerpt());
    let details = diagnostic.notes().iter().map(String::as_str).chain(instruction);
    let details: String = details.map(|line| format!("\n  {line}")).collect();
    format!(
        "{vuid}{}{details}{}",
        wording.unwrap_or(diagnostic.message()),
        if details.is_empty() { "" } else { "\n" }
    )
}

/// Gives the first problem of `error` its instruction in `words`, and the names of its ids.
pub(super) fn locate(error: &Error, words: &[u32]) -> Error {
    Source::from_words("input", words.into()).locate(error.diagnostics()[0].clone().into())
}

/// Frees all that a reply points to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_tools_release(reply: *const spirel_tools_reply) {
    // SAFETY: `run` made the owner, and the C++ half releases each reply once.
    drop(unsafe { Box::from_raw((*reply).owner.cast::<Vec<Box<dyn Any>>>()) });
}
