//! The module as a pass of your own sees it. [`Optimizer::pass`](crate::Optimizer::pass) runs such a pass.
//!
//! An [`Inst`] stands for an instruction and for its result, so there are no ids to manage. Names, decorations and
//! source lines hang off their instruction, and go when it does. Opcodes and enumerants are the numbers of the
//! specification, so those of the `spirv` crate fit. A pass can change any instruction, but not the set of blocks.

use std::collections::{HashMap, HashSet};
use std::fmt;

use spirel_core::grammar::{Capability, Class, Decoration, Op, Table};
use spirel_ir::{BlockData, Id, Operands};

use crate::diagnostic::{Error, Result};
use crate::words::parse;

/// An instruction, and the value or type that it gives. It has a meaning only in the pass that obtained it,
/// and may cause a panic in another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst(Id);

/// A block, as a branch or a phi of its function names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(spirel_ir::Block);

/// The number of an opcode. It displays as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opcode(pub u16);

impl Opcode {
    /// The opcode with a name such as `OpFMul`.
    pub fn named(name: &str) -> Result<Opcode> {
        let entry = name.strip_prefix("Op").and_then(|name| Table::OPCODES.by_name(name));
        let unknown =
            || Error::from(spirel_core::Diagnostic::new("unknown-opcode", format!("`{name}` is no opcode")));
        entry.map(|entry| Opcode(entry.value() as u16)).ok_or_else(unknown)
    }
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Op(self.0).fmt(f)
    }
}

/// One word of an instruction, after its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// Another instruction.
    Inst(Inst),
    /// A block.
    Block(Block),
    /// A number, an enumerant, or one word of something longer.
    Literal(u32),
}

/// A module that is being changed.
pub struct Module {
    inner: spirel_ir::Module,
    /// Edits wait until the pass ends, so that each takes constant time.
    inserted_before: HashMap<Id, Vec<Id>>,
    removed: HashSet<Id>,
}

/// Reading.
impl Module {
    /// Each `OpEntryPoint`. A pass that makes one use another global variable must add that to its operands.
    pub fn entry_points(&self) -> Vec<Inst> {
        self.listed(self.inner.preamble_of(Op::EntryPoint))
    }

    /// Each `OpFunction`.
    pub fn functions(&self) -> Vec<Inst> {
        self.listed(self.inner.functions.iter().map(|function| function.id))
    }

    /// The types, constants and global variables.
    pub fn globals(&self) -> Vec<Inst> {
        self.listed(self.inner.arena.globals().iter().copied())
    }

    /// The parameters, variables and code of all functions, in order, without the labels.
    pub fn code(&self) -> Vec<Inst> {
        self.listed(self.inner.functions.iter().flat_map(|function| function.insts()))
    }

    /// The same for one function.
    pub fn code_of(&self, function: Inst) -> Vec<Inst> {
        let found = self.inner.functions.iter().find(|candidate| candidate.id == function.0);
        self.listed(found.into_iter().flat_map(|function| function.insts()))
    }

    /// Its opcode.
    pub fn opcode(&self, inst: Inst) -> Opcode {
        Opcode(self.inner.arena.op(inst.0).0)
    }

    /// The type of its result.
    pub fn result_type(&self, inst: Inst) -> Option<Inst> {
        Some(self.inner.arena.ty(inst.0)).filter(|ty| ty.is_some()).map(Inst)
    }

    /// What follows its result.
    pub fn operands(&self, inst: Inst) -> Vec<Operand> {
        let arena = &self.inner.arena;
        let public = |&operand: &spirel_ir::Operand| match operand {
            spirel_ir::Operand::Id(id) => Operand::Inst(Inst(arena.resolve(id))),
            spirel_ir::Operand::Block(block) => Operand::Block(Block(block)),
            spirel_ir::Operand::Literal(word) => Operand::Literal(word),
        };
        arena.operands(inst.0).iter().map(public).collect()
    }

    /// The text of its `OpName`.
    pub fn name(&self, inst: Inst) -> Option<String> {
        self.inner.arena.name(inst.0)
    }

    /// The parameters of a decoration, if the instruction itself has it.
    pub fn decoration(&self, inst: Inst, decoration: u32) -> Option<Vec<Operand>> {
        let arena = &self.inner.arena;
        let is_own = |annotation: Id| {
            matches!(arena.op(annotation), Op::Decorate | Op::DecorateId | Op::DecorateString)
        };
        let (_, annotation) = arena
            .decorations(inst.0)
            .find(|&(found, annotation)| found.0 == decoration && is_own(annotation))?;
        Some(self.operands(Inst(annotation)).split_off(1))
    }
}

/// Changing.
impl Module {
    /// Gives an instruction another opcode and operands. Its users, type and decorations stay.
    pub fn rewrite(&mut self, inst: Inst, opcode: Opcode, operands: &[Operand]) {
        self.inner.arena.rewrite(inst.0, Op(opcode.0), &self.internal(operands));
    }

    /// Adds an instruction to the block of `anchor`, before it if that is allowed, and with its source line.
    pub fn insert_before(
        &mut self,
        anchor: Inst,
        opcode: Opcode,
        ty: Option<Inst>,
        operands: &[Operand],
    ) -> Inst {
        let operands = self.internal(operands);
        let id =
            self.inner.arena.create_at(anchor.0, Op(opcode.0), ty.map_or(Id::NONE, |ty| ty.0), &operands);
        self.inserted_before.entry(anchor.0).or_default().push(id);
        Inst(id)
    }

    /// Finds or adds an undecorated type or constant. A variable, a struct or a specialisation constant is always a
    /// new one, and so may be decorated.
    pub fn declare(&mut self, opcode: Opcode, ty: Option<Inst>, operands: &[Operand]) -> Inst {
        let (op, ty, operands) = (Op(opcode.0), ty.map_or(Id::NONE, |ty| ty.0), self.internal(operands));
        let arena = &mut self.inner.arena;
        if op.class() == Some(Class::TypeDeclaration) && op != Op::TypeStruct {
            return Inst(arena.unique_type(op, &operands));
        } else if matches!(
            op,
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite | Op::ConstantNull
        ) {
            return Inst(arena.intern(op, ty, &operands));
        }
        let id = arena.create(op, ty, &operands);
        arena.push_global(id);
        Inst(id)
    }

    /// Finds or adds the `OpExtInstImport` of a set such as `GLSL.std.450`.
    pub fn import(&mut self, name: &str) -> Inst {
        Inst(self.inner.declare_named(Op::ExtInstImport, name))
    }

    /// Makes every use of `old` a use of `new`, and removes `old`.
    pub fn replace(&mut self, old: Inst, new: Inst) {
        let [old, new] = [old, new].map(|inst| self.inner.arena.resolve(inst.0));
        if old != new {
            self.inner.arena.replace_all_uses(old, new);
            self.removed.insert(old);
        }
    }

    /// Removes an instruction or a whole function, which nothing may use. Parameters, branches and merge
    /// instructions stay.
    pub fn remove(&mut self, inst: Inst) {
        self.removed.insert(inst.0);
    }

    /// Adds a decoration.
    pub fn decorate(&mut self, inst: Inst, decoration: u32, parameters: &[Operand]) {
        self.inner.arena.decorate(inst.0, Decoration(decoration), &self.internal(parameters));
    }

    /// Takes a decoration from an instruction, and from the members of a struct.
    pub fn remove_decoration(&mut self, inst: Inst, decoration: u32) {
        self.inner.arena.remove_decoration(inst.0, Decoration(decoration));
    }

    /// Declares a capability, unless it is declared or implied.
    pub fn require_capability(&mut self, capability: u32) {
        self.inner.require(Capability(capability));
    }

    /// Declares an extension, unless it is declared.
    pub fn require_extension(&mut self, name: &str) {
        self.inner.declare_named(Op::Extension, name);
    }
}

impl Module {
    pub(crate) fn load(words: &[u32]) -> Result<Module> {
        let mut inner = spirel_ir::Module::load(&parse(words)?).map_err(Error::from)?;
        inner.debug_locs_as_loaded = false;
        spirel_opt::flatten_groups(&mut inner);
        Ok(Module { inner, inserted_before: HashMap::new(), removed: HashSet::new() })
    }

    pub(crate) fn emit(mut self, max_id_bound: u32) -> Result<Vec<u32>> {
        let mut functions = std::mem::take(&mut self.inner.functions);
        functions.retain(|function| !self.removed.contains(&function.id));
        for function in &mut functions {
            let mut leading: Vec<Id> = function.params.iter().chain(&function.locals).copied().collect();
            function.locals.retain(|id| !self.removed.contains(id));
            function.blocks.iter_mut().for_each(|block| self.edit(block, std::mem::take(&mut leading)));
        }
        self.inner.functions = functions;
        self.inner.preamble.retain(|id| !self.removed.contains(id));
        self.inner.arena.edit_globals(|_, globals| globals.retain(|id| !self.removed.contains(id)));
        self.inner.emit(max_id_bound).map_err(Error::from)
    }

    /// Whatever was inserted goes into the body, even if its anchor is among the `leading` instructions or the phis.
    fn edit(&self, block: &mut BlockData, leading: Vec<Id>) {
        let added = |id: &Id| self.inserted_before.get(id).into_iter().flatten().copied();
        let first = leading.iter().chain(&block.phis).flat_map(added);
        let last = [&block.merge, &block.terminator].into_iter().flat_map(added);
        let body = self.listed(first.chain(block.body.iter().copied()).chain(last));
        block.body = body.into_iter().map(|inst| inst.0).collect();
        block.phis.retain(|id| !self.removed.contains(id));
    }

    /// `ids`, as the edits have left them.
    fn listed(&self, ids: impl Iterator<Item = Id>) -> Vec<Inst> {
        // Backwards, an instruction comes before what was inserted before it.
        let (mut pending, mut listed): (Vec<Id>, Vec<Inst>) = (ids.collect(), Vec::new());
        while let Some(id) = pending.pop() {
            listed.extend((!self.removed.contains(&id)).then_some(Inst(id)));
            pending.extend(self.inserted_before.get(&id).into_iter().flatten());
        }
        listed.reverse();
        listed
    }

    fn internal(&self, operands: &[Operand]) -> Operands {
        let internal = |&operand: &Operand| match operand {
            Operand::Inst(inst) => spirel_ir::Operand::Id(self.inner.arena.resolve(inst.0)),
            Operand::Block(block) => spirel_ir::Operand::Block(block.0),
            Operand::Literal(word) => spirel_ir::Operand::Literal(word),
        };
        operands.iter().map(internal).collect()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module").finish_non_exhaustive()
    }
}
