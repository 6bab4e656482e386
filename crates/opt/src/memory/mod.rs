//! Variables, loads and stores.
//!
//! `private` makes global variables local, and `promote` turns local ones into values. What is left in
//! memory is the business of `forward`, `copies` and `stores`, which run inside the simplifier's sweep and ask
//! `pointers` what may alias.

mod copies;
mod forward;
mod pointers;
mod private;
mod promote;
mod stores;

pub(crate) use forward::Memory;
pub(crate) use pointers::{is_always_readable, is_plain_access, lane_of, root};
pub(crate) use private::Privates;
pub(crate) use promote::promote;
pub(crate) use stores::Stores;
