//! Passes over loops.
//!
//! `-O` runs `propagate` and `unroll`. The others run only on request, on structured loops. `shape` recognises
//! the loops that they can take, and `copies` lets them copy one with no thought of phis.

mod copies;
mod fission;
mod fusion;
mod peel;
mod sccp;
mod shape;
mod trips;
mod unroll;
mod unswitch;

pub(crate) use copies::tidy_copies;
pub(crate) use fission::fission;
pub(crate) use fusion::fusion;
pub(crate) use peel::peel;
pub(crate) use sccp::propagate;
pub(crate) use unroll::{has_requests, unroll, unroll_partly};
pub(crate) use unswitch::unswitch;
