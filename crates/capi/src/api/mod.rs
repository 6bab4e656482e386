//! The C API. The doc comments of its public items are those of `spirel.h`.

mod handle;
mod jobs;
mod optimize;
mod result;
#[cfg(test)]
mod tests;

use std::ffi::c_char;

pub use self::handle::*;
pub use self::jobs::*;
pub use self::optimize::*;
pub use self::result::*;

/// The version of this API. It grows when functions or flags are added. A library serves the programs that were built for
/// its own version or an earlier one.
pub const SPIREL_API_VERSION: u32 = 1;

/// The `SPIREL_API_VERSION` of the library that is loaded.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_api_version() -> u32 {
    SPIREL_API_VERSION
}

/// The release of the library, such as `0.1.0`. The string is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
