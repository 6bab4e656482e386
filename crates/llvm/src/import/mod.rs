//! Imports the model of an LLVM module into the IR, instruction for instruction.
//!
//! Only what an entry point or an export reaches is imported. Blocks are taken in reverse post-order, so a
//! value is imported before its uses, and unreachable ones are never looked at.

mod allocas;
mod constants;
mod decorations;
mod freeze;
mod function;
mod instructions;
mod kernels;
mod memory;
mod symbols;
mod types;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::grammar::{AddressingModel, MemoryModel, Op};
use spirel_ir::{Id, IdMap};

use crate::builder::Builder;
use crate::model::{self, Linkage, Value, ValueKind, Variable, unsupported};

/// What the steps need to know of the LLVM module.
pub struct Origins<'a> {
    pub source: &'a model::Module,
    /// The LLVM instruction of each call to a function that has no body.
    pub calls: IdMap<Option<Value>>,
    /// The functions and variables that other modules may use, and the entry points.
    pub roots: Vec<Id>,
}

struct Importer<'a, 'b> {
    source: &'a model::Module,
    b: &'b mut Builder,
    origins: Origins<'a>,
    types: Vec<Id>,
    /// What each value became, unless it is a constant that needs instructions.
    values: Vec<Id>,
    /// The constants that need instructions, as far as they have been computed in the current block or initialiser.
    computed: FxHashMap<Value, Id>,
    /// The current function's copies of constants that lie in private memory.
    copies: FxHashMap<Value, Id>,
    /// The functions and variables that are declared, and whose bodies or initialisers are yet to come.
    pending: VecDeque<Value>,
    /// The functions that are called.
    called: FxHashSet<Value>,
    /// The values that a `freeze` depends on.
    frozen: FxHashSet<Value>,
    files: FxHashMap<String, Id>,
    /// Whether some multiplication or addition must not be fused with another.
    forbids_contraction: bool,
    depth: u32,
}

pub fn run<'a>(source: &'a model::Module, b: &mut Builder) -> Result<Origins<'a>> {
    let calls =
        source.instructions().filter(|&value| matches!(source[value].opcode(), Some(model::Opcode::Call(_))));
    let mut importer = Importer {
        source,
        b,
        origins: Origins { source, calls: IdMap::default(), roots: Vec::new() },
        types: vec![Id::NONE; source.types.len()],
        values: vec![Id::NONE; source.node_count()],
        computed: FxHashMap::default(),
        copies: FxHashMap::default(),
        pending: VecDeque::new(),
        called: calls.map(|call| source.resolve(source[call].operands[0])).collect(),
        frozen: freeze::sources(source),
        files: FxHashMap::default(),
        forbids_contraction: false,
        depth: 0,
    };
    importer.module()?;
    Ok(importer.origins)
}

impl Importer<'_, '_> {
    fn module(&mut self) -> Result<()> {
        let source = self.source;
        let addressing = if self.b.target.pointer_width == 64 {
            AddressingModel::Physical64
        } else {
            AddressingModel::Physical32
        };
        self.b.push_preamble(Op::MemoryModel, [addressing.0.into(), MemoryModel::OpenCL.0.into()]);
        for variable in &source.variables {
            if matches!(&*variable.name, "llvm.global_ctors" | "llvm.global_dtors") {
                return Err(
                    source.locate(variable.value, unsupported("a constructor or destructor of a global"))
                );
            }
            if self.is_exported(variable) {
                let id = self.symbol(variable.value)?;
                self.origins.roots.push(id);
            }
        }
        for function in source.functions.iter().filter(|function| !function.blocks.is_empty()) {
            if function.is_kernel || function.linkage == Linkage::External {
                let id = self.symbol(function.value)?;
                self.origins.roots.push(id);
            }
        }
        while let Some(value) = self.pending.pop_front() {
            match source[value].kind {
                ValueKind::Function(index) => self.function(&source.functions[index])?,
                ValueKind::Variable(index) => {
                    self.initialize(&source.variables[index]).map_err(|error| source.locate(value, error))?
                }
                _ => {}
            }
        }
        self.entry_points();
        Ok(())
    }

    fn is_exported(&self, variable: &Variable) -> bool {
        let is_defined = variable.initializer.is_some() && !variable.name.starts_with("llvm.");
        is_defined && variable.linkage == Linkage::External && !self.is_private(variable)
    }
}
