//! The position of each instruction, and so which values are available where.
//!
//! [`Sites`] is a snapshot. It is stale from the first edit of a function until [`Sites::survey`] has seen that
//! function again, so query it before editing.

use spirel_core::grammar::{Class, Op};

use crate::{Arena, Block, BlockData, Cfg, Id, IdMap, Module};

/// The program point before the instruction at `index` in a block's body, or before its terminator if there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// The position of the function in its module.
    pub function: usize,
    /// The block.
    pub block: Block,
    /// The position in the block's body.
    pub index: usize,
}

/// Which list holds an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Slot {
    /// A parameter or variable.
    Head,
    Label,
    Phi,
    Body,
    Merge,
    Terminator,
}

impl Module {
    /// The block that `point` lies in.
    pub fn block(&self, point: Point) -> &BlockData {
        &self.functions[point.function][point.block]
    }

    /// The program point before a block's terminator.
    pub fn end_of(&self, function: usize, block: Block) -> Point {
        Point { function, block, index: self.functions[function][block].body.len() }
    }
}

/// The graph of each function of a module, and the position of each of their instructions.
#[derive(Clone, Default)]
pub struct Sites {
    cfgs: Vec<Cfg>,
    members: Vec<Vec<Id>>,
    sites: IdMap<Option<(Point, Slot)>>,
    positions: IdMap<usize>,
}

impl Sites {
    /// [Normalises](Cfg::normalize) the functions at these positions, gives each block a label, and records what they
    /// hold.
    pub fn survey(&mut self, module: &mut Module, functions: &[usize]) {
        let count = module.functions.len();
        if self.cfgs.len() < count {
            self.cfgs.resize(count, Cfg::new(module.is_structured()));
            self.members.resize(count, Vec::new());
        }
        // An instruction may have moved from one of them to another.
        for &function in functions {
            self.members[function].drain(..).for_each(|id| self.sites.insert(id, None));
        }
        functions.iter().for_each(|&function| self.survey_one(module, function));
    }

    fn survey_one(&mut self, module: &mut Module, index: usize) {
        let (arena, function) = (&mut module.arena, &mut module.functions[index]);
        self.positions.insert(function.id, index);
        if !function.blocks.is_empty() {
            self.cfgs[index].normalize(arena, function);
        }
        let mut record = |id: Id, block: Block, position: usize, slot: Slot| {
            self.members[index].push(id);
            self.sites.insert(id, Some((Point { function: index, block, index: position }, slot)));
        };
        for &id in function.params.iter().chain(&function.locals) {
            record(id, Block::ENTRY, 0, Slot::Head);
        }
        for block in function.block_ids() {
            let data = &mut function[block];
            record(data.labeled(arena), block, 0, Slot::Label);
            data.phis.iter().for_each(|&id| record(id, block, 0, Slot::Phi));
            data.body.iter().enumerate().for_each(|(position, &id)| record(id, block, position, Slot::Body));
            if data.merge.is_some() {
                record(data.merge, block, data.body.len(), Slot::Merge);
            }
            record(data.terminator, block, data.body.len(), Slot::Terminator);
        }
    }

    /// Where in a function `id` stands.
    pub fn of(&self, id: Id) -> Option<(Point, Slot)> {
        self.sites.get(id).flatten()
    }

    /// The position in its module of the function that `id` defines.
    pub fn position_of(&self, id: Id) -> Option<usize> {
        self.positions.get(id)
    }

    /// The parameters, variables, labels and instructions of a function, in order.
    pub fn members(&self, function: usize) -> &[Id] {
        &self.members[function]
    }

    /// The graph of a function that has blocks.
    pub fn cfg(&self, function: usize) -> &Cfg {
        &self.cfgs[function]
    }

    /// Whether `id` is a value that an instruction at `point` may use.
    pub fn is_available(&self, arena: &Arena, id: Id, point: Point) -> bool {
        match self.of(id) {
            None if matches!(arena.op(id), Op::Undef | Op::Variable) => arena.globals().contains(&id),
            None => arena.op(id).class() == Some(Class::ConstantCreation),
            Some((site, _)) if site.function != point.function => false,
            Some((site, Slot::Body)) if site.block == point.block => site.index < point.index,
            Some((site, _)) => self.cfg(point.function).dominates(site.block, point.block),
        }
    }

    /// Whether every definition would still dominate its uses with an edge from the block of `from` to `to`.
    pub fn edge_keeps_dominance(&self, module: &Module, from: Point, to: Block) -> bool {
        let (arena, function) = (&module.arena, &module.functions[from.function]);
        let dominators = self.cfg(from.function).dominators_with_edge(from.block, to);
        let reaches = |value: Id, block: Block| {
            !dominators.is_reachable(block)
                || self.of(value).is_none_or(|(site, _)| dominators.dominates(site.block, block))
        };
        function.block_ids().all(|block| {
            let data = &function[block];
            let mut incoming = data.phis.iter().flat_map(|&phi| arena.incoming(phi));
            let mut args = data.body.iter().chain([&data.terminator]).flat_map(|&id| arena.args(id));
            incoming.all(|(value, from)| reaches(value, from)) && args.all(|value| reaches(value, block))
        })
    }
}

impl BlockData {
    /// The block's label, which is made if it has none.
    pub fn labeled(&mut self, arena: &mut Arena) -> Id {
        if !self.label.is_some() {
            self.label = arena.create(Op::Label, Id::NONE, &[]);
        }
        self.label
    }
}
