//! The module as the rules see it: one dense record for each instruction, reached through a [`Node`].
//!
//! The index is built before any id is known to be sound. An undefined id therefore resolves to a sentinel record,
//! which is not a type and has no operands, so a rule that reads it fails and does not panic.

mod decorations;
mod entries;
mod node;
mod sections;
mod types;

use std::cell::Cell;
use std::ops::Range;

use spirel_core::binary::{Binary, string_bytes};
use spirel_core::grammar::{AddressingModel, Extension, MemoryModel};
use spirel_core::target::Api;
use spirel_core::view::View;
use spirel_needs::Declared;

pub use entries::{Entry, Overview, Reach, Stages};
pub use node::{Mark, Node};
pub use types::{Form, Scalar, Shape, TypeFlags};

use crate::Options;
use crate::prelude::*;

/// Stands for no instruction, no function or no block.
pub const NONE: u32 = u32::MAX;

/// What is known of one instruction.
pub struct Record<'a> {
    /// The words after the result type and id.
    pub args: &'a [u32],
    pub op: Op,
    /// Its result, or 0.
    pub id: u32,
    /// Its position among the instructions.
    pub index: u32,
    /// The position of its function among the functions. Graphs count as functions.
    pub function: u32,
    /// The position of its block among the module's blocks.
    pub block: u32,
    /// The position of its result type.
    ty: u32,
    /// The position of [`Node::root`], or for a type of [`Node::without_arrays`].
    root: u32,
    /// Its position in [`Module::details`].
    details: u32,
    marks: Cell<u16>,
}

impl<'a> Record<'a> {
    /// The record of an instruction that is in no function, and has no result.
    #[inline]
    fn new(op: Op, args: &'a [u32], index: u32) -> Self {
        let (function, block, ty) = (NONE, NONE, NONE);
        Record { args, op, id: 0, index, function, block, ty, root: index, details: 0, marks: Cell::new(0) }
    }
}

/// The data that only types and decorated instructions have. It is kept out of [`Record`] to keep records small: a
/// page fault costs as much as checking all the records in the page.
#[derive(Default)]
struct Details {
    shape: Shape,
    holds: TypeFlags,
    decorations: Range<u32>,
    /// A bit for each decoration below 64 that it or a member has.
    kinds: u64,
}

/// A function or a graph.
#[derive(Default)]
pub struct Function {
    /// The position of its first instruction.
    pub start: u32,
    /// Its part of [`Module::blocks`].
    pub blocks: Range<usize>,
    /// The functions that it calls.
    pub callees: Vec<u32>,
    /// The stages from which the function is reachable.
    pub reach: Reach,
    /// The positions in [`Module::entries`] of the entry points that name this function.
    pub entries: Vec<u32>,
    pub is_called: bool,
}

/// An indexed module.
pub struct Module<'a> {
    pub binary: &'a Binary<'a>,
    pub view: View<'a, 'a>,
    pub options: &'a Options,
    pub declared: Declared,
    pub version: Version,
    pub is_vulkan: bool,
    pub is_opencl: bool,
    pub is_shader: bool,
    pub addressing: AddressingModel,
    pub memory_model: MemoryModel,
    pub functions: Vec<Function>,
    /// The positions of each block's label and terminator.
    pub blocks: Vec<(u32, u32)>,
    pub entries: Vec<Entry<'a>>,
    pub overview: Overview,
    /// One record for each instruction.
    records: Vec<Record<'a>>,
    sentinel: Record<'a>,
    /// The first element is blank, and is shared by all records without details.
    details: Vec<Details>,
}

impl<'a> Module<'a> {
    /// Indexes a module, and reports instructions that are out of place.
    pub fn index(binary: &'a Binary<'a>, options: &'a Options, report: &mut Report) -> Self {
        let declared = Declared::of(binary);
        let api = options.target_env.api;
        let mut module = Module {
            binary,
            view: View::new(binary),
            options,
            declared,
            version: declared.version,
            is_vulkan: api == Api::Vulkan,
            is_opencl: matches!(api, Api::OpenCl | Api::OpenClEmbedded),
            is_shader: declared.has(Capability::Shader),
            addressing: AddressingModel::Logical,
            memory_model: MemoryModel::Simple,
            functions: Vec::new(),
            blocks: Vec::new(),
            entries: Vec::new(),
            overview: Overview::default(),
            records: Vec::with_capacity(binary.insts().len()),
            sentinel: Record::new(Op::Nop, &[], NONE),
            details: vec![Details::default()],
        };
        module.read_sections(report);
        if report.is_empty() {
            module.attach_decorations();
            module.summarize_types();
            module.trace_entries();
        }
        module
    }

    fn details_mut(&mut self, index: usize) -> &mut Details {
        let record = &mut self.records[index];
        if record.details == 0 {
            record.details = self.details.len() as u32;
            self.details.push(Details::default());
        }
        &mut self.details[record.details as usize]
    }

    /// The instruction at a position.
    #[inline]
    pub fn at(&self, index: u32) -> Node<'_> {
        Node::new(self, self.records.get(index as usize).unwrap_or(&self.sentinel))
    }

    /// The instruction that defines `id`.
    #[inline]
    pub fn node(&self, id: u32) -> Node<'_> {
        self.at(self.binary.definition_index(id).unwrap_or(NONE))
    }

    /// The sentinel.
    #[inline]
    pub fn missing(&self) -> Node<'_> {
        Node::new(self, &self.sentinel)
    }

    /// The instructions from a position on.
    #[inline]
    pub fn nodes_from(&self, index: u32) -> impl Iterator<Item = Node<'_>> + Clone {
        let records = self.records.get(index as usize..).unwrap_or_default();
        records.iter().map(|record| Node::new(self, record))
    }

    /// The instructions before the first function.
    pub fn globals(&self) -> impl Iterator<Item = Node<'_>> + Clone {
        self.nodes_from(0).take_while(|node| node.function == NONE)
    }

    #[inline]
    pub fn has(&self, capability: Capability) -> bool {
        self.declared.has(capability)
    }

    pub fn has_extension(&self, extension: Extension) -> bool {
        self.declared.extensions.contains(extension)
    }

    /// Whether the module declares an extension, which may be one that the grammar does not mention.
    pub fn names_extension(&self, name: &str) -> bool {
        let extensions = self.globals().take_while(|inst| inst.op != Op::MemoryModel);
        extensions
            .filter(|inst| inst.op == Op::Extension)
            .any(|inst| string_bytes(inst.args).eq(name.bytes()))
    }

    /// Whether pointers, other than those to physical storage buffers, are abstract.
    pub fn is_logical(&self) -> bool {
        matches!(self.addressing, AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64)
    }

    pub fn relaxes_pointers(&self) -> bool {
        self.options.relax_logical_pointer || self.options.before_hlsl_legalization
    }

    /// Whether the module may have variable pointers into `class`.
    pub fn has_variable_pointers(&self, class: StorageClass) -> bool {
        match class {
            StorageClass::StorageBuffer => self.has(Capability::VariablePointersStorageBuffer),
            StorageClass::Workgroup => self.has(Capability::VariablePointers),
            _ => false,
        }
    }

    /// The width of a physical pointer, or 0.
    pub fn pointer_width(&self) -> u32 {
        match self.addressing {
            AddressingModel::Physical32 => 32,
            AddressingModel::Physical64 | AddressingModel::PhysicalStorageBuffer64 => 64,
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[cfg(target_pointer_width = "64")]
    fn a_record_stays_small() {
        assert_eq!(size_of::<super::Record<'_>>(), 48);
    }
}
