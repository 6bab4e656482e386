//! Variables, loads and stores.
//!
//! `private` makes global variables local, and `promote` turns local ones into values. What is left in
//! memory is the business of `forward`, `copies` and `stores`, which run inside the simplifier's sweep and ask
//! `pointers` what may alias. `early_reads` gives `copies` more to do, and `narrow` shrinks the loads that are left. `split` and `chains` are single steps towards SSA form, which `-O` does not need.

mod chains;
mod copies;
mod early_reads;
mod narrow;
mod pointers;
mod private;
mod split;
mod sroa;
mod store_forwarding;
mod stores;

pub(crate) use chains::{convert_local_chains, join_pointer_chains};
pub(crate) use copies::{replace_copies, split_copy};
pub(crate) use early_reads::read_copies_early;
pub(crate) use narrow::{narrow_loads, narrow_module_loads, narrow_wide_loads, reduce_load_size};
pub(crate) use pointers::{
    Location, Space, is_always_readable, is_plain_access, lane_of, reads_fixed_memory, root,
};
pub(crate) use private::Privates;
pub(crate) use split::{Splitter, replace_scalars};
pub(crate) use sroa::promote;
pub(crate) use store_forwarding::Memory;
pub(crate) use stores::Stores;
