//! Passes over loops.

mod propagate;
mod trips;
mod unroll;

pub(crate) use propagate::propagate;
pub(crate) use unroll::{unfulfilled_requests, unroll};
