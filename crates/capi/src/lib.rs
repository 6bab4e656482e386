//! Spirel for C and C++. Like the command, it converts arguments and results, and leaves all else to the crate `spirel`.
//!
//! | Part | Holds |
//! |---|---|
//! | `api` | `libspirel`. `cargo xtask headers` generates `include/spirel.h` from it, comments included. |
//! | `tools` | What the drop-in for SPIRV-Tools does, behind the generated and private `spirv-tools/src/bridge.h`. |
//! | `spirv-tools/` | The drop-in's headers, and the C++ that gives it the symbols and types of SPIRV-Tools. |
//! | `packages/` | The files for CMake and pkg-config. |
//!
//! There are two hazards. No panic may reach C, so each job runs under `boundary::guard`. And no exception or `longjmp`
//! may cross Rust, so Rust returns data, and only the C++ calls a client's callbacks.
//!
//! # Safety
//!
//! Every function here has one contract. Each pointer is null, or else valid for what its type and its count say.
//! Each string ends with a NUL, and each handle was made by this library and is not yet freed.

#![allow(non_camel_case_types, reason = "the types have the names that C sees")]
#![allow(clippy::missing_safety_doc, reason = "the contract is stated once, above")]

pub mod api;
mod boundary;
mod host;
pub mod tools;
