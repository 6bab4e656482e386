//! Optimises the loads and stores that SROA leaves.
//!
//! `store_forwarding`, `copy_propagation` and `dead_stores` run inside the simplifier's sweep, and rely on alias
//! analysis. `early_reads` gives copy propagation more to do, `narrow` shrinks the loads that remain, and
//! `private_to_local` gives SROA more variables. `scalar_replacement` and `chains` are single steps towards SSA form,
//! which `-O` does not need.

mod chains;
mod copy_propagation;
mod dead_stores;
mod early_reads;
mod narrow;
mod origin;
mod private_to_local;
mod scalar_replacement;
mod store_forwarding;

pub(crate) use chains::{convert_local_chains, join_pointer_chains};
pub(crate) use copy_propagation::{replace_copies, split_copy};
pub(crate) use early_reads::read_copies_early;
pub(crate) use narrow::{narrow_loads, narrow_module_loads, narrow_wide_loads, reduce_load_size};

pub(crate) use private_to_local::{Privates, private_to_local};
pub(crate) use scalar_replacement::{Splitter, replace_scalars};

pub(crate) use dead_stores::DeadStores;
pub(crate) use store_forwarding::StoreForwarding;
