//! The capabilities, extensions and version that a module needs.
//!
//! - [`Declared`] says whether what a module declares enables a [`Feature`]. It neither hashes nor allocates.
//! - [`offer`] says what an environment makes of a capability.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod declared;
mod feature;
mod offers;
mod sets;

pub use declared::{Declared, Lack, Unmet};
pub use feature::{Feature, Requirement};
pub use offers::{Offer, offer};
pub use sets::{CapabilitySet, ExtensionSet};
