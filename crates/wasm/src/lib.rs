//! The crate `spirel` for JavaScript. Each export converts its arguments, calls the library, and converts the result.
//!
//! Only `web/package` calls these exports, and that holds their types and documentation. An export takes its arguments as
//! one object, and throws an array of diagnostics.
//!
//! A panic cannot unwind in WebAssembly. It throws an `Error` through the Rust frames, and leaves the instance unusable, so
//! the caller must then start a new one.

#![cfg(target_arch = "wasm32")]

mod boundary;
mod host;
#[cfg(feature = "full")]
mod inspect;
#[cfg(feature = "full")]
mod link;
mod modules;
mod optimize;
#[cfg(feature = "full")]
mod rules;
#[cfg(feature = "full")]
mod run;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
}
