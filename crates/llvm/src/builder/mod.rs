//! Writes instructions into the IR, for the importer and for every step after it.
//!
//! Until the last step the IR holds what SPIR-V forbids: integers of any width, vectors of any length,
//! arithmetic on booleans, and pointers with no pointee. These need no opcodes of their own. The first three
//! are ordinary instructions with illegal types, and the last borrows those of `SPV_KHR_untyped_pointers`.
//! So every step's result can be printed, and the validator catches whatever a step leaves behind.
//!
//! An expansion may therefore use any width that suits it, and leave the rest to the steps that follow.

mod atomics;
mod flow;
mod idioms;
mod memory;
mod types;
mod values;

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::binary::encode_string;
use spirel_core::grammar::{BuiltIn, Decoration, ExtSet, Op, OpenCl};
use spirel_ir::{Arena, Block, Cfg, DebugLoc, Function, Id, IdMap, Module, Operand, Operands};

pub use atomics::{Atomic, semantics};
pub use idioms::fraction_bits;
pub use memory::Memory;
pub use types::Layout;
pub use values::Ids;

use crate::model::unsupported;
use crate::target::Target;

/// The limit on growth: twice the ids that a result may have. One short line can expand to hundreds of thousands of
/// instructions.
const MAX_NODES: usize = 1 << 23;

/// The module under construction, and a position in it. It derefs to the module's arena.
pub struct Builder {
    pub module: Module,
    pub target: Target,
    /// The function being written. It is out of the module meanwhile.
    pub function: Function,
    /// Instructions are added to the end of this block's body.
    pub block: Block,
    pub debug_loc: DebugLoc,
    pub cfg: Cfg,
    /// Whether instructions become `OpSpecConstantOp`s, as they must in a variable's initialiser.
    pub in_initializer: bool,
    /// Arrays, structs and handles, which the arena does not share because equal ones may differ.
    declarations: FxHashMap<(Op, Operands, bool), Id>,
    layouts: IdMap<Layout>,
    storage_types: IdMap<Id>,
    built_ins: Vec<(BuiltIn, Id)>,
}

impl Deref for Builder {
    type Target = Arena;

    fn deref(&self) -> &Arena {
        &self.module.arena
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Arena {
        &mut self.module.arena
    }
}

pub fn operands(ids: &[Id]) -> Operands {
    ids.iter().map(|&id| id.into()).collect()
}

pub fn string(text: &str) -> impl Iterator<Item = Operand> {
    encode_string(text.as_bytes()).map(Operand::Literal)
}

impl Builder {
    pub fn new(module: Module, target: Target) -> Builder {
        Builder {
            module,
            target,
            function: Function::default(),
            block: Block::ENTRY,
            debug_loc: DebugLoc::ANY,
            cfg: Cfg::new(false),
            in_initializer: false,
            declarations: FxHashMap::default(),
            layouts: IdMap::default(),
            storage_types: IdMap::default(),
            built_ins: Vec::new(),
        }
    }

    /// Fails once the module has more than [`MAX_NODES`] nodes.
    pub fn check_growth(&self) -> Result<()> {
        if self.node_count() > MAX_NODES {
            return Err(unsupported(format!("code that expands to more than {MAX_NODES} instructions")));
        }
        Ok(())
    }

    /// Makes an instruction at the current source position, and puts it in no block.
    pub fn make(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let id = self.create(op, ty, operands);
        let debug_loc = self.debug_loc;
        self.set_debug_loc(id, debug_loc);
        id
    }

    pub fn emit(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        if self.in_initializer {
            let operands: Operands = [u32::from(op.0).into()].iter().chain(operands).copied().collect();
            return self.create(Op::SpecConstantOp, ty, &operands);
        }
        let id = self.make(op, ty, operands);
        self.function[self.block].body.push(id);
        id
    }

    /// An instruction whose operands are all ids.
    pub fn apply(&mut self, op: Op, ty: Id, args: &[Id]) -> Id {
        self.emit(op, ty, &operands(args))
    }

    /// An instruction of `OpenCL.std`.
    pub fn library(&mut self, inst: OpenCl, ty: Id, args: &[Id]) -> Id {
        self.library_with(inst, ty, &operands(args))
    }

    pub fn library_with(&mut self, inst: OpenCl, ty: Id, args: &[Operand]) -> Id {
        let head = [self.import_of(ExtSet::OpenCl).into(), inst.0.into()];
        self.emit(Op::ExtInst, ty, &head.iter().chain(args).copied().collect::<Operands>())
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, rest: impl IntoIterator<Item = Operand>) {
        self.module.arena.decorate(target, decoration, &rest.into_iter().collect::<Operands>());
    }

    pub fn set_name(&mut self, target: Id, name: &str) {
        let annotation = self.create(Op::Name, Id::NONE, &string(name).collect::<Operands>());
        self.attach(target, annotation);
    }

    /// Adds an instruction to the module's preamble, which precedes the names.
    pub fn push_preamble(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>) -> Id {
        let id = self.create(op, Id::NONE, &operands.into_iter().collect::<Operands>());
        self.module.preamble.push(id);
        id
    }
}
