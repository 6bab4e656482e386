//! Helpers for editing instructions and declarations.
//!
//! A module pass may add declarations in any order, and leave result types that have been replaced, because
//! [`finalize`] runs after it. Such a pass sees functions as they were loaded: a block follows its dominators, but may
//! be unreachable.

mod annotations;
mod builder;
mod conversion;
mod declarations;
mod images;
mod masks;
mod pointers;
mod replacement;
mod users;

pub(crate) use annotations::{built_in, decorate, retain_annotations, set_decoration, set_name};
pub(crate) use builder::{Builder, rewrite_body, rewrite_code};
pub(crate) use conversion::is_convertible;
pub(crate) use declarations::{
    EntryPoint, add_extension, edit_interfaces, entry_points, finalize, order_globals, remove_extension,
    set_interface, variables,
};
pub(crate) use images::ImageType;
pub(crate) use masks::{Access, copy_masks, edit_accesses, mask_position, set_flag, words_below};
pub(crate) use pointers::{
    chain_type, flatten_chain, is_access_chain, is_array, retype_chains, set_pointee, type_at, without_arrays,
};
pub(crate) use replacement::{replace, replace_phis};
pub(crate) use users::{Users, all_insts};
