//! Imports the model of an LLVM module into the IR, instruction for instruction.
//!
//! Only what an entry point or an export reaches is imported. Blocks are taken in reverse post-order, so a
//! value is imported before its uses, and unreachable ones are never looked at.

mod adapters;
mod allocas;
mod calls;
mod constants;
mod debug;
mod decorations;
mod floats;
mod freeze;
mod function;
mod instructions;
mod kernels;
mod languages;
mod loops;
mod memory;
mod relative_tables;
mod spaces;
mod structors;
mod symbols;
mod types;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::grammar::{AddressingModel, Extension, MemoryModel, Op, StorageClass};
use spirel_ir::{Id, IdMap};

pub use debug::DESCRIBED_FUNCTION;
pub use kernels::choose_kernels;
pub use loops::Unroll;
pub use structors::forget_keys;

use crate::Options;
use crate::builder::Builder;
use crate::model::{self, Alias, Attributes, Value, ValueKind, Variable};
use crate::target::Dialect;

/// What the steps need to know of the LLVM module.
pub struct Origins<'a> {
    pub source: &'a model::Module,
    /// The LLVM instruction of each call to a function that has no body.
    pub calls: IdMap<Option<Value>>,
    /// The functions and variables that other modules may use, and the entry points.
    pub roots: Vec<Id>,
    /// The function whose calls are traps, if there are any.
    pub trap: Id,
    /// The hint on each terminator that closes a loop.
    pub loop_controls: IdMap<Option<Unroll>>,
    /// Whether address space 0 is the generic one.
    pub is_flat: bool,
    pub options: &'a Options,
}

impl Origins<'_> {
    pub fn storage_class(&self, b: &Builder, space: u32) -> Result<StorageClass> {
        spaces::storage_class(b.target.dialect, self.is_flat, space)
    }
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
    debug: debug::DebugInfo,
    /// Whether some multiplication or addition must not be fused with another.
    forbids_contraction: bool,
    /// Whether a volatile variable stands for `llvm.arithmetic.fence`. PoCL sees through that, so nothing in the module
    /// may then be reassociated.
    emulates_fences: bool,
    /// The attributes of the current function.
    attributes: Attributes,
    depth: u32,
}

pub fn run<'a>(source: &'a model::Module, options: &'a Options, b: &mut Builder) -> Result<Origins<'a>> {
    let calls =
        source.instructions().filter(|&value| matches!(source[value].opcode(), Some(model::Opcode::Call(_))));
    let emulates_fences = !b.target.allows(Extension::SPV_EXT_arithmetic_fence)
        && source.functions.iter().any(|function| function.name.starts_with("llvm.arithmetic.fence"));
    let callees = calls.map(|call| source[call].operands[0]);
    let aliases = exported_aliases(source).map(|(alias, _)| alias.value);
    let origins = Origins {
        source,
        calls: IdMap::default(),
        roots: Vec::new(),
        trap: Id::NONE,
        loop_controls: IdMap::default(),
        is_flat: b.target.dialect != Dialect::Spir || spaces::needs_flat(source),
        options,
    };
    let mut importer = Importer {
        source,
        b,
        origins,
        types: vec![Id::NONE; source.types.len()],
        values: vec![Id::NONE; source.node_count()],
        computed: FxHashMap::default(),
        copies: FxHashMap::default(),
        pending: VecDeque::new(),
        called: callees.chain(aliases).map(|callee| source.resolve(callee)).collect(),
        frozen: freeze::sources(source),
        debug: debug::DebugInfo::default(),
        forbids_contraction: false,
        emulates_fences,
        attributes: Attributes::default(),
        depth: 0,
    };
    importer.module()?;
    Ok(importer.origins)
}

/// The further names that other modules may know a function by. Each becomes a function that calls it.
fn exported_aliases(source: &model::Module) -> impl Iterator<Item = (&Alias, &model::Function)> {
    let exported = source.aliases.iter().filter(|alias| alias.linkage.is_exported());
    exported
        .filter_map(|alias| Some((alias, source.function(alias.value).filter(|it| !it.blocks.is_empty())?)))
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
        self.start_debug_info();
        for variable in &source.variables {
            if self.is_exported(variable) {
                let id = self.symbol(variable.value)?;
                self.origins.roots.push(id);
            }
        }
        let defined = source.functions.iter().filter(|function| !function.blocks.is_empty());
        let has_kernels = defined.clone().any(|function| function.is_kernel);
        for function in defined {
            let is_spare =
                self.b.target.dialect != Dialect::Spir && languages::is_spare_export(function, has_kernels);
            if function.is_kernel || function.linkage.is_exported() && !is_spare {
                let id = self.symbol(function.value)?;
                if !self.is_adapted(function) {
                    self.origins.roots.push(id);
                }
            }
        }
        for function in exported_aliases(source).map(|alias| alias.1).chain(structors::all(source)) {
            self.symbol(function.value)?;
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
        self.complete_debug_types();
        self.entry_points()?;
        for (alias, function) in exported_aliases(source) {
            if function.is_kernel {
                self.entry_point(function, &alias.name)?;
            } else {
                let wrapper = self.wrapper(self.values[function.value.index()]);
                self.link(wrapper, &alias.name, alias.linkage, true);
            }
        }
        Ok(())
    }

    fn is_exported(&self, variable: &Variable) -> bool {
        let is_defined = variable.initializer.is_some() && !variable.name.starts_with("llvm.");
        is_defined && variable.linkage.is_exported() && !self.is_private(variable)
    }
}
