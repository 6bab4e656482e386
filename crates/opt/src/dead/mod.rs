//! Removing what nothing observes, by marking what is live and sweeping the rest.

mod code;
mod globals;
mod lanes;
mod unused;

pub(crate) use code::remove_code;
pub(crate) use globals::{is_exposed, remove_globals, remove_some_globals};
pub(crate) use unused::remove_if_unused;
