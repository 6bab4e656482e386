//! Loop transformations.
//!
//! `-O` runs only `unroll`. The others run on request, and only on structured loops. `shape` recognises the loops that
//! they accept, `trip_count` evaluates exit conditions, and `copies` clones a loop.

mod copies;
mod expand;
mod fission;
mod fusion;
mod lcssa;
mod peel;
mod profit;

mod shape;
mod trip_count;
mod unroll;
mod unswitch;

pub(crate) use fission::fission;
pub(crate) use fusion::fusion;
pub(crate) use peel::peel;

pub(crate) use unroll::{has_requests, unroll, unroll_all, unroll_partly};
pub(crate) use unswitch::unswitch;
