//! A module under transformation, with its facts, its names and an index of where each instruction stands.
//!
//! A step reads the index, and then edits. The index and the graphs are stale from its first edit until
//! [`Program::reindex`], so whatever it needs from them it must take beforehand.
//!
//! General queries are in the IR: see [`Sites`]. `query` adds those about names, facts and uses, `types` those about
//! types, and `uniforms` finds known uniforms. `edit` holds the edits that several transformations share, `choose`
//! makes random choices, and `layout` writes the result.

mod choose;
mod edit;
mod layout;
mod query;
mod types;
mod uniforms;

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::Capability;
use spirel_ir::{Arena, Cfg, Function, Id, IdMap, Module, Point, Sites, Slot};

pub(crate) use self::edit::{Isolated, branch_on};
use self::layout::Layout;
pub(crate) use self::query::Operand;
pub(crate) use self::uniforms::Location;
use crate::facts::Facts;
use crate::name::{Name, stable_hash};

#[derive(Clone)]
pub(crate) struct Program {
    pub module: Module,
    pub facts: Facts,
    pub layout: Layout,
    pub is_structured: bool,
    capabilities: Vec<Capability>,
    sites: Sites,
    /// For each plain type, how many scalars it holds.
    plain_sizes: IdMap<u32>,
    /// How many globals have been named and classified.
    surveyed: usize,
    ids: FxHashMap<Name, Id>,
    names: IdMap<Option<Name>>,
    /// The step that is being applied, and how many names it has given.
    step: u32,
    parts: u32,
    edited: Vec<usize>,
}

impl Deref for Program {
    type Target = Arena;

    fn deref(&self) -> &Arena {
        &self.module.arena
    }
}

impl DerefMut for Program {
    fn deref_mut(&mut self) -> &mut Arena {
        &mut self.module.arena
    }
}

impl Program {
    /// Loads a valid module. Its blocks are put in structured order, and unreachable ones are dropped.
    pub fn load(binary: &Binary<'_>) -> Result<Program> {
        let mut module = Module::load(binary)?;
        module.debug_locs_as_loaded = false;
        let mut program = Program {
            facts: Facts::default(),
            layout: Layout::default(),
            is_structured: module.is_structured(),
            capabilities: module.capabilities(),
            sites: Sites::default(),
            plain_sizes: IdMap::default(),
            surveyed: 0,
            ids: FxHashMap::default(),
            names: IdMap::default(),
            step: 0,
            parts: 0,
            edited: (0..module.functions.len()).collect(),
            module,
        };
        let in_functions = program.module.functions.iter().flat_map(|function| {
            let labels = function.blocks.iter().map(|block| block.label);
            function.insts().chain(labels).chain([function.id])
        });
        for id in in_functions.chain(program.globals().iter().copied()).collect::<Vec<_>>() {
            let Some(index) = program.module.loaded_index(id) else { continue };
            program.bind(binary.inst(index).result().map_or(Name::Position(index), Name::Id), id);
        }
        program.reindex();
        Ok(program)
    }

    /// Starts a step, after which new instructions are named.
    pub fn begin(&mut self, step: u32) {
        (self.step, self.parts) = (step, 0);
    }

    /// Brings the graphs and the index up to date, and names whatever is new.
    pub fn reindex(&mut self) {
        let mut edited = std::mem::take(&mut self.edited);
        edited.sort_unstable();
        edited.dedup();
        self.sites.survey(&mut self.module, &edited);
        for function in edited {
            self.name_if_new(self.function(function).id);
            (0..self.members(function).len()).for_each(|at| self.name_if_new(self.members(function)[at]));
        }
        while let Some(&global) = self.globals().get(self.surveyed) {
            self.surveyed += 1;
            self.survey_type(global);
            self.name_if_new(global);
        }
    }

    fn bind(&mut self, name: Name, id: Id) {
        self.ids.insert(name, id);
        if !self.names.contains(id) {
            self.names.insert(id, Some(name));
        }
    }

    fn name_if_new(&mut self, id: Id) {
        if !self.names.contains(id) {
            self.declare(id);
        }
    }

    /// Gives `id` this step's next name, even if it has another. A declaration that one replay finds, another
    /// has to make, and later steps must reach it in both.
    pub fn declare(&mut self, id: Id) {
        self.bind(Name::Made { step: self.step, part: self.parts }, id);
        self.parts += 1;
    }

    /// A copy of `source`, whose name does not depend on what else is copied with it.
    pub fn copy(&mut self, source: Id) -> Id {
        /// Hashed part numbers start above those that are given in order.
        const FIRST_PART: u32 = 1 << 20;
        let copy = self.duplicate(source);
        let Some(Some(known)) = self.names.get(source) else { return copy };
        let hash = stable_hash(known.to_string().bytes());
        let name = Name::Made { step: self.step, part: FIRST_PART + hash as u32 % FIRST_PART };
        if !self.ids.contains_key(&name) {
            self.bind(name, copy);
        }
        copy
    }

    /// The instruction that was given this name, which may since have been removed.
    pub fn id(&self, name: Name) -> Option<Id> {
        self.ids.get(&name).copied()
    }

    pub fn name(&self, id: Id) -> Name {
        self.names.get(id).flatten().expect("everything is named after each step")
    }

    /// Where in a function `id` stands.
    pub fn site(&self, id: Id) -> Option<(Point, Slot)> {
        self.sites.of(id)
    }

    /// The parameters, variables, labels and instructions of a function.
    pub fn members(&self, function: usize) -> &[Id] {
        self.sites.members(function)
    }

    pub fn function(&self, function: usize) -> &Function {
        &self.module.functions[function]
    }

    pub fn cfg(&self, function: usize) -> &Cfg {
        self.sites.cfg(function)
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Opens a function for editing.
    pub fn edit(&mut self, function: usize) -> (&mut Arena, &mut Function) {
        self.edited.push(function);
        (&mut self.module.arena, &mut self.module.functions[function])
    }

    pub fn add_function(&mut self, function: Function) -> usize {
        self.edited.push(self.module.functions.len());
        self.module.functions.push(function);
        self.module.functions.len() - 1
    }
}
