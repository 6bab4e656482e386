//! Tools for looking at modules: [`diff`], [`cfg`](mod@cfg), [`xref`], [`lint`] and [`sources`].
//!
//! They are used on broken modules too, so they ask no more of one than that its instructions can be decoded.
//!
//! This crate is internal to Spirel: its API may change in any release.

pub mod cfg;
pub mod diff;
pub mod lint;
pub mod sources;
pub mod xref;

use spirel_core::Result;
use spirel_core::binary::Binary;

fn check_decodable(binary: &Binary<'_>) -> Result<()> {
    binary.insts().try_for_each(|inst| binary.walk(inst, drop).map_err(|fault| fault.diagnose(inst)))
}
