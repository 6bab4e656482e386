//! The Rust half of the drop-in for the SPIRV-Tools libraries. Its symbols are private to the C++ half.
//!
//! The numbers in its tables are those of the enums in `libspirv.h`. A job gives at most one message, and only if it fails:
//! Vulkan's validation layers take any message as an error, and DXC shows each to its user.

mod environments;
mod jobs;
mod optimize;
mod parse;
mod passes;
mod reply;
mod validate;

use std::borrow::Cow;
use std::ffi::c_char;

use spirel::Result;

pub use self::environments::*;
pub use self::jobs::*;
pub use self::optimize::*;
pub use self::parse::*;
pub use self::passes::*;
pub use self::reply::*;
pub use self::validate::*;

/// The release of SPIRV-Tools whose interface this is, and then Spirel's own. Clients make cache keys of it.
#[unsafe(no_mangle)]
pub extern "C" fn spirel_tools_version() -> *const c_char {
    concat!("2026.4-spirel-", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

const MAGIC: u32 = 0x0723_0203;

/// A client's module, which may be in either byte order, in that of the host.
unsafe fn module<'a>(words: *const u32, count: usize) -> Result<Cow<'a, [u32]>> {
    // SAFETY: the crate's contract.
    let words = unsafe { crate::boundary::slice("words", words, count) }?;
    Ok(match words.first() == Some(&MAGIC.swap_bytes()) {
        true => words.iter().map(|word| word.swap_bytes()).collect(),
        false => words.into(),
    })
}
