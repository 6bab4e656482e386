//! The capabilities, extensions and version that a module needs.
//!
//! - [`Declared`] says whether what a module declares enables a [`Feature`]. It neither hashes nor allocates.
//! - [`Needs`] is all that a module's contents need: the grammar's conditions, and the [`Rule`]s that it lacks.
//! - A [`Target`] says what may be used. [`Needs::resolve`] chooses from it, and reports what it cannot give.
//! - [`trim`], [`infer`] and [`retarget`] rewrite a module's declarations.
//! - [`vulkan`] turns them into what a device must have, and `report` tells all this to a user.
//!
//! This crate is internal to Spirel: its API may change in any release.

mod declare;
mod declared;
mod feature;
mod need;
mod offers;
#[cfg(feature = "reports")]
pub mod report;
mod resolve;
mod retarget;
mod rules;
mod scan;
mod sets;
mod target;
pub mod vulkan;

pub use declare::{Completed, Declarations, Violations, infer, trim};
pub use declared::{Declared, Lack, Unmet};
pub use feature::{Feature, Requirement};
pub use need::{Need, Needs, Site, Subject};
pub use offers::{Offer, offer};
pub use resolve::Resolution;
pub use retarget::retarget;
pub use rules::{Force, Rule};
pub use sets::{CapabilitySet, ExtensionSet};
pub use target::{Target, oldest_version, parse_capability, parse_extensions};
