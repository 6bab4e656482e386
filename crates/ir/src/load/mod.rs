//! Loads a binary into a [`Module`], in two steps: every instruction becomes a node, and then the nodes are sorted into
//! sections, functions and blocks.
//!
//! Instruction *n* becomes node *n* + 1, so an id is translated by one look-up in the binary's own table, even in a
//! forward reference.

mod layout;
mod nodes;

use spirel_core::Result;
use spirel_core::binary::{Binary, IdOperands};

use crate::Module;

impl Module {
    /// Reads a module. It is refused only if its ids or its layout make no sense: this is not validation.
    pub fn load(binary: &Binary<'_>) -> Result<Module> {
        Module::load_decoded(binary, None)
    }

    /// Like [`Module::load`]. With the `id_operands` that the validator found, nothing is decoded again.
    pub fn load_decoded(binary: &Binary<'_>, id_operands: Option<&IdOperands>) -> Result<Module> {
        let root_cause = |error| binary.truncation().unwrap_or(error);
        let mut module = nodes::read(binary, id_operands).map_err(root_cause)?;
        layout::arrange(binary, &mut module).map_err(root_cause)?;
        Ok(module)
    }
}
