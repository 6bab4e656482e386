//! The actions in which the invocations of a subgroup or a workgroup work on one matrix, or on one value of each.
//!
//! They see each other's values through two tables, which [`Cooperative::Share`] fills. Across a workgroup, barriers
//! stand before and after the actions that read a table.

use spirel_core::grammar::{GroupOperation, TensorClampMode};

use super::{Slot, Span};
use crate::arithmetic::Arithmetic;
use crate::arithmetic::mixed::SumOfProducts;
use crate::types::Tile;

/// The most dimensions of a tensor.
pub(crate) const MAX_RANK: usize = 5;

/// The parts of a tensor layout. Each but the last has a word for each dimension.
#[derive(Clone, Copy)]
pub(crate) enum LayoutField {
    Block,
    Dimension,
    Stride,
    Offset,
    Span,
    ClampValue,
}

impl LayoutField {
    pub fn words(rank: u32) -> u32 {
        Self::ClampValue as u32 * rank + 1
    }
}

/// The parts of a tensor view. The clip is an offset and a span of rows, and the same of columns.
#[derive(Clone, Copy)]
pub(crate) enum ViewField {
    Dimension,
    Stride,
    Clip,
}

impl ViewField {
    pub fn words(rank: u32) -> u32 {
        Self::Clip as u32 * rank + 4
    }
}

/// What is done with a [`Tile`]. A workgroup's function sees its invocations as one row.
pub(crate) enum Cooperative {
    /// Copies a value to a table, in the order of the tile's elements.
    Share { value: Span, table: usize },
    /// Gives the row and the column of each element.
    Positions { rows: Span, columns: Span },
    /// Gives the address of each element. Rows, or columns, lie `stride` times `unit` bytes apart.
    Addresses { result: Span, base: Slot, stride: Slot, unit: u32, size: u32, is_column_major: bool },
    /// Finds one element in a tensor.
    Locate(TensorElement),
    /// Gives each element another from the first table, which holds `from`, and says whether there is one.
    Gather { result: Span, found: Span, from: Tile, source: Source },
    /// Multiplies the two tables, and adds a matrix.
    Product { result: Span, addend: Span, depth: u32, types: SumOfProducts },
    /// A reduction or scan of each component in the first table.
    Fold { result: Span, arithmetic: Arithmetic, identity: u64, operation: GroupOperation },
    /// Takes from the first table the value of the invocation with this local id.
    Broadcast { result: Span, id: Span },
}

/// Which element a gather takes for a row and a column.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Transposed,
    /// The one that many further along an axis, for those at a multiple of twice as many: one level of a reduction tree.
    Ahead {
        axis: usize,
        by: u32,
    },
    /// The one at the row and the column times these.
    Scaled([u32; 2]),
}

/// A tensor view's registers, and what its type says.
#[derive(Clone, Copy)]
pub(crate) struct TensorView {
    pub slot: Slot,
    pub rank: u32,
    pub has_dimensions: bool,
    pub permutation: [usize; MAX_RANK],
}

#[derive(Clone, Copy)]
pub(crate) struct TensorElement {
    /// Which of an invocation's elements it is.
    pub at: u32,
    pub base: Slot,
    /// The size of an element or a block, in bytes.
    pub size: u32,
    pub layout: Slot,
    pub rank: u32,
    pub clamp: TensorClampMode,
    pub view: Option<TensorView>,
    /// Gets whether memory is to be accessed.
    pub is_inside: Slot,
    pub address: Slot,
    /// Gets the block's coordinates, and then those within the block.
    pub coordinates: Slot,
    /// For a load, the element and its width in bits. Outside the tensor it gets the clamp value.
    pub loaded: Option<(Slot, u8)>,
}
