//! Checks what C hands over, and keeps panics from going back.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use spirel::{Error, Result};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `job`, and turns a panic into an internal error. The panic prints nothing, as the terminal is the client's.
pub fn guard<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        // A program that links statically may have Rust code of its own.
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_GUARDED.get() {
                earlier(info);
            }
        }));
    });
    let outer = IS_GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(job));
    IS_GUARDED.set(outer);
    result.unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Error::new("internal-error", message)
            .with_help("this is a bug in Spirel; please report it with the input"))
    })
}

pub fn bad_argument(message: impl Into<String>) -> Error {
    Error::new("bad-argument", message)
}

/// The array that C calls `name`. An empty one may be null.
pub unsafe fn slice<'a, T>(name: &str, start: *const T, count: usize) -> Result<&'a [T]> {
    let problem = match () {
        () if count == 0 => return Ok(&[]),
        () if start.is_null() => "is null",
        () if !start.is_aligned() => "is not aligned",
        () if count > isize::MAX as usize / size_of::<T>() => "is larger than memory",
        // SAFETY: the checks above, and the crate's contract.
        () => return Ok(unsafe { std::slice::from_raw_parts(start, count) }),
    };
    Err(bad_argument(format!("`{name}` {problem}")))
}

/// The object that C calls `name`.
pub unsafe fn reference<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    // SAFETY: the crate's contract.
    Ok(&unsafe { slice(name, pointer, 1) }?[0])
}

/// The string that C calls `name`, unless it is null.
pub unsafe fn optional_string<'a>(name: &str, text: *const c_char) -> Result<Option<&'a str>> {
    // SAFETY: it is not null, and the crate's contract gives the rest.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|_| bad_argument(format!("`{name}` is not UTF-8")))
}

/// The string that C calls `name`.
pub unsafe fn string<'a>(name: &str, text: *const c_char) -> Result<&'a str> {
    // SAFETY: the crate's contract.
    unsafe { optional_string(name, text) }?.ok_or_else(|| bad_argument(format!("`{name}` is null")))
}

/// Text for C, where a NUL would end it early.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\u0000")).unwrap_or_default()
}

/// A builder's method that takes a Boolean.
pub type Switch<T> = fn(T, bool) -> T;

/// Turns on each switch of `builder` whose bit is in `flags`. Returns the bits that name none.
pub fn apply_flags<T>(builder: T, flags: u32, switches: &[(u32, Switch<T>)]) -> (T, u32) {
    let apply =
        |(builder, left), &(bit, set): &(u32, Switch<T>)| (set(builder, flags & bit != 0), left & !bit);
    switches.iter().fold((builder, flags), apply)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_panic_becomes_an_internal_error() {
        let error = super::guard::<()>(|| panic!("block {} is lost", 7)).unwrap_err();
        assert!(error.is_internal() && error.to_string() == "block 7 is lost");
    }
}
