//! Passes over loops.
//!
//! `-O` runs `propagate` and `unroll`. The others run only on request, on structured loops. `shape` recognises
//! the loops that they can take, and `copies` lets them copy one with no thought of phis.

mod copies;
mod fission;
mod fusion;
mod peel;

mod shape;
mod trip_count;
mod unroll;
mod unswitch;

pub(crate) use fission::fission;
pub(crate) use fusion::fusion;
pub(crate) use peel::peel;

pub(crate) use unroll::{has_requests, unroll, unroll_all, unroll_partly};
pub(crate) use unswitch::unswitch;
