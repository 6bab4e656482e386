//! Handles. Each points to an `Object`, whose tag lets one function free them all, and reveals a handle of the wrong type.

use std::ffi::c_void;

use spirel::Result;

use crate::boundary::{bad_argument, reference};

/// What a job gave: a status, diagnostics, and perhaps words or text.
pub struct spirel_result(());

/// Passes and settings, which can optimise any number of modules.
pub struct spirel_optimizer(());

/// A module that is loaded once, and gives a variant for each choice of its specialisation constants.
pub struct spirel_specializer(());

type Object = Box<dyn std::any::Any>;

/// Moves `contents` behind a new handle.
pub(super) fn create<H>(contents: impl std::any::Any) -> *mut H {
    Box::into_raw(Box::<Object>::new(Box::new(contents))).cast()
}

/// The contents of the handle that C calls `name`.
pub(super) unsafe fn contents<'a, T: std::any::Any, H>(name: &str, handle: *const H) -> Result<&'a T> {
    // SAFETY: by the crate's contract, `create` made it.
    let object = unsafe { reference(name, handle.cast::<Object>()) }?;
    object.downcast_ref().ok_or_else(|| bad_argument(format!("`{name}` is a handle of another type")))
}

/// Stores in `*place` a handle to what `make` gives, or null if that fails.
pub(super) unsafe fn create_in<T: std::any::Any, H>(
    name: &str,
    place: *mut *mut H,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    // SAFETY: the crate's contract.
    let place = unsafe { place.as_mut() }.ok_or_else(|| bad_argument(format!("`{name}` is null")))?;
    *place = std::ptr::null_mut();
    *place = create(make()?);
    Ok(())
}

/// Frees a handle of any type, and all that was borrowed from it. No other handle depends on it. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn spirel_free(handle: *mut c_void) {
    if !handle.is_null() {
        // SAFETY: by the crate's contract, `create` made it and it is not yet freed.
        drop(unsafe { Box::from_raw(handle.cast::<Object>()) });
    }
}
