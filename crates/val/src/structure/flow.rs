//! The control-flow graph of the current function: branch targets, order of blocks, dominance and phis.

use spirel_core::graph::{Adjacency, Block, Dominators};

use super::constructs::Constructs;
use crate::module::{Mark, NONE};
use crate::prelude::*;

const CODE: &str = "control-flow";

/// A graph with its dominators. The buffers serve every function.
#[derive(Default)]
pub struct Graph {
    pub successors: Adjacency,
    pub predecessors: Adjacency,
    /// The reachable blocks, in reverse post-order.
    pub order: Vec<Block>,
    pub dominators: Dominators,
}

impl Graph {
    /// Derives the rest from the successors.
    pub fn analyze(&mut self) {
        self.predecessors.fill_reversed(&self.successors);
        self.successors.reverse_postorder(Block::ENTRY, &mut self.order);
        self.dominators.compute(&self.order, &self.predecessors);
    }
}

/// The blocks of one function.
#[derive(Clone, Copy)]
pub struct Body<'m> {
    pub function: Node<'m>,
    /// The number of its first block among the module's.
    first: u32,
    blocks: &'m [(u32, u32)],
}

impl<'m> Body<'m> {
    fn of(function: Node<'m>) -> Self {
        let range = function.module.functions[function.function as usize].blocks.clone();
        Body { function, first: range.start as u32, blocks: &function.module.blocks[range] }
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> + use<> {
        Block::first(self.blocks.len())
    }

    pub fn label(self, block: Block) -> Node<'m> {
        self.function.module.at(self.blocks[block.index()].0)
    }

    pub fn terminator(self, block: Block) -> Node<'m> {
        self.function.module.at(self.blocks[block.index()].1)
    }

    /// The merge instruction of a header.
    pub fn merge(self, block: Block) -> Option<Node<'m>> {
        Some(self.terminator(block).previous())
            .filter(|inst| matches!(inst.op, op!(SelectionMerge | LoopMerge)))
    }

    /// The block that an operand of `inst` names.
    pub fn target(self, inst: Node<'m>, at: usize) -> Result<Block> {
        let label = inst.arg(at);
        if label.op == Op::Label && label.function == inst.function {
            return Ok(Block(label.block - self.first));
        }
        Err(fault!("%{} is not a block of this function", inst.word(at)).at(inst.location()))
    }
}

/// The operands of a terminator that name blocks.
pub fn target_operands(inst: Node<'_>) -> impl Iterator<Item = usize> + use<> {
    match inst.op {
        Op::Branch => (0..1).step_by(1),
        Op::BranchConditional => (1..3).step_by(1),
        Op::Switch => {
            (1..inst.args.len()).step_by(1 + inst.arg(0).ty().shape().width.div_ceil(32).max(1) as usize)
        }
        _ => (0..0).step_by(1),
    }
}

#[derive(Default)]
pub struct Flow {
    graph: Graph,
    constructs: Constructs,
    /// The first block of the function, if it has a graph.
    first: Option<u32>,
    targets: Vec<Block>,
}

impl Flow {
    /// Builds and checks the graph of the function that starts here.
    pub fn enter(&mut self, function: Node<'_>, report: &mut Report) {
        self.first = None;
        let body = Body::of(function);
        if body.blocks.is_empty() {
            return;
        }
        if let Err(error) = self.connect(body) {
            // An id that is not defined at all is reported where it is used.
            let branches = body.blocks().map(|block| body.terminator(block));
            if branches.into_iter().all(|inst| target_operands(inst).all(|at| inst.arg(at).exists())) {
                report.add(error);
            }
            return;
        }
        self.first = Some(body.first);
        report.record(function, self.check_order(body));
        if function.module.is_shader {
            report.record(function, self.constructs.check(body, &self.graph));
        }
    }

    fn connect(&mut self, body: Body<'_>) -> Check {
        self.graph.successors.clear();
        for block in body.blocks() {
            let terminator = body.terminator(block);
            self.targets.clear();
            for at in target_operands(terminator) {
                self.targets.push(body.target(terminator, at)?);
            }
            if self.targets.len() > 2 {
                self.targets.sort_unstable();
            }
            self.targets.dedup();
            self.graph.successors.push(self.targets.iter().copied());
        }
        self.graph.analyze();
        Ok(())
    }

    fn check_order(&self, body: Body<'_>) -> Check {
        if let Some(&from) = self.graph.predecessors.of(Block::ENTRY).first() {
            return Err(
                fault!("a function's first block cannot be branched to").at(body.terminator(from).location())
            );
        }
        for block in body.blocks() {
            if let Some(dominator) =
                self.graph.dominators.parent(block).filter(|&dominator| dominator > block)
            {
                let (label, dominator) = (body.label(block), body.label(dominator));
                return Err(fault!("the block {label} comes before {dominator}, which dominates it")
                    .at(label.location()));
            }
        }
        Ok(())
    }

    /// Whether `value` has been computed whenever the block of `user` runs. Both are in this function.
    #[inline]
    pub fn is_available(&self, value: Node<'_>, user: Node<'_>) -> bool {
        let Some(first) = self.first.filter(|_| value.block != NONE && user.block != NONE) else {
            return true;
        };
        let (dominators, block) = (&self.graph.dominators, Block(user.block - first));
        dominators.dominates(Block(value.block - first), block) || !dominators.is_reachable(block)
    }

    pub fn check_phi(&mut self, phi: Node<'_>) -> Check {
        let Some(first) = self.first else { return Ok(()) };
        let (body, ty) = (Body::of(phi), phi.ty());
        let predecessors = self.graph.predecessors.of(Block(phi.block - first));
        let (found, expected) = (phi.args.len() / 2, predecessors.len());
        ensure!(
            found == expected,
            "the phi has {found} incoming blocks, but its block has {expected} predecessors"
        );
        self.targets.clear();
        for at in (0..phi.args.len()).step_by(2) {
            let (value, label, from) = (phi.arg(at), phi.arg(at + 1), body.target(phi, at + 1)?);
            ensure!(
                value.ty() == ty || value.is(Mark::Faulty),
                "{value} must have the type {ty}, not {}",
                value.ty()
            );
            ensure!(predecessors.binary_search(&from).is_ok(), "{label} is not a predecessor of this block");
            ensure!(
                self.is_available(value, label)
                    || !self.graph.dominators.is_reachable(Block(phi.block - first)),
                "the definition of {value} does not dominate the predecessor {label}"
            );
            self.targets.push(from);
        }
        self.targets.sort_unstable();
        ensure!(self.targets == predecessors, "the phi names a predecessor twice");
        Ok(())
    }
}
