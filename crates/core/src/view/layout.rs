//! The rules that give a type its size and alignment in memory.
//!
//! The rules are arithmetic on sizes and know no representation of types, so they serve both the tools that read the
//! binary and the passes that hold the IR. A caller walks its own types from the leaves up, and passes in the
//! `Offset`, `ArrayStride` and `MatrixStride` decorations that it finds. Sizes are in bytes and saturate, so an
//! absurd type comes out too large and never wraps.

/// The size of a vector of four floats. Uniform buffers align aggregates to it, and vectors may not straddle it.
pub const VEC4_SIZE: u64 = 16;

/// The size and alignment of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes. It is at least 1.
    pub alignment: u64,
}

impl Layout {
    /// A struct without members.
    pub const EMPTY: Layout = Layout::scalar(0);
    /// A Boolean, which has no explicit layout but counts as a 32-bit integer.
    pub const BOOL: Layout = Layout::scalar(4);
    /// A pointer into a physical storage buffer.
    pub const POINTER: Layout = Layout::scalar(8);

    /// A scalar, which all rules align to its size.
    pub const fn scalar(size: u64) -> Layout {
        Layout { size, alignment: if size == 0 { 1 } else { size } }
    }

    /// The size with trailing padding, up to a multiple of the alignment.
    pub fn padded_size(self) -> u64 {
        align_up(self.size, self.alignment)
    }

    /// Adds a member to a struct, at its explicit offset or else at the next aligned one. Returns the offset.
    pub fn add_member(&mut self, member: Layout, offset: Option<u64>) -> u64 {
        let offset = offset.unwrap_or(align_up(self.size, member.alignment));
        self.size = self.size.max(offset.saturating_add(member.size));
        self.alignment = self.alignment.max(member.alignment);
        offset
    }
}

impl Default for Layout {
    fn default() -> Self {
        Layout::EMPTY
    }
}

/// A set of layout rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LayoutRules {
    /// Vulkan's extended alignment: as std430, but arrays, matrices and structs are aligned to 16 bytes.
    Std140,
    /// Vulkan's base alignment: a vector is aligned to two or four components.
    Std430,
    /// Vulkan's scalar alignment: every type is aligned to its largest scalar.
    Scalar,
    /// HLSL's constant buffers: aggregates are aligned to 16 bytes and have no trailing padding, and a vector goes
    /// wherever it does not straddle 16 bytes.
    HlslCbuffer,
    /// OpenCL C's natural alignment: a vector is padded and aligned to a power of two of its components.
    OpenCl,
}

impl LayoutRules {
    /// A vector of `count` components of `component_size` bytes each.
    pub fn vector(self, component_size: u64, count: u32) -> Layout {
        let count = u64::from(count);
        let (stored, aligned) = match self {
            Self::Std140 | Self::Std430 => (count, count.min(4).next_power_of_two()),
            Self::Scalar | Self::HlslCbuffer => (count, 1),
            Self::OpenCl => (count.next_power_of_two(), count.next_power_of_two()),
        };
        let alignment = component_size.saturating_mul(aligned).max(1);
        Layout { size: component_size.saturating_mul(stored), alignment }
    }

    /// The alignment of an array, matrix or struct, given the largest alignment among its parts.
    pub fn aggregate_alignment(self, of_parts: u64) -> u64 {
        match self {
            Self::Std140 | Self::HlslCbuffer => align_up(of_parts, VEC4_SIZE),
            Self::Std430 | Self::Scalar | Self::OpenCl => of_parts,
        }
    }

    /// An array, or a matrix as the array of its [vectors](matrix_vectors). Without a stride, elements are as close
    /// as their alignment allows.
    pub fn array(self, element: Layout, count: u32, stride: Option<u64>) -> Layout {
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = stride.unwrap_or(align_up(element.size, alignment));
        let size = match self {
            Self::HlslCbuffer => array_extent(element.size, count.into(), stride),
            _ => stride.saturating_mul(count.into()),
        };
        Layout { size, alignment }
    }

    /// A struct, given its [members](Layout::add_member).
    pub fn structure(self, members: Layout) -> Layout {
        let alignment = self.aggregate_alignment(members.alignment);
        let size = if self == Self::HlslCbuffer { members.size } else { align_up(members.size, alignment) };
        Layout { size, alignment }
    }

    /// The first offset from `start` at which a struct may have `member`.
    pub fn next_offset(self, start: u64, member: Layout) -> u64 {
        let offset = align_up(start, member.alignment);
        let is_moved = self == Self::HlslCbuffer && straddles(offset, member.size);
        if is_moved { align_up(offset, VEC4_SIZE) } else { offset }
    }
}

/// How many vectors a matrix is stored as, and how many components each has.
pub fn matrix_vectors(columns: u32, rows: u32, is_row_major: bool) -> (u32, u32) {
    if is_row_major { (rows, columns) } else { (columns, rows) }
}

/// The bytes from the start of an array to the end of its last element, without that element's padding.
pub fn array_extent(element_size: u64, count: u64, stride: u64) -> u64 {
    stride.saturating_mul(count.saturating_sub(1)).saturating_add(element_size)
}

/// Whether `size` bytes at `offset` improperly straddle: they cross a 16-byte boundary without starting on one.
pub fn straddles(offset: u64, size: u64) -> bool {
    let start = offset % VEC4_SIZE;
    start != 0 && size > VEC4_SIZE - start
}

/// Rounds `size` up to a multiple of `alignment`, saturating.
pub fn align_up(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}
