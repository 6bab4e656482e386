//! Checks the control flow of the current function: branch targets, order of blocks, dominance and phis.

use spirel_core::graph::Block;

use super::body::{Body, CODE, Graph, target_operands};
use super::constructs::Constructs;
use crate::module::{Mark, NONE};
use crate::prelude::*;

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
        if body.is_empty() {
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
        let is_straight = body.blocks().len() == 1 && self.graph.successors.of(Block::ENTRY).is_empty();
        if function.module.is_shader && !(is_straight && body.merge(Block::ENTRY).is_none()) {
            report.record(function, self.constructs.check(body, &self.graph));
        }
    }

    fn connect(&mut self, body: Body<'_>) -> Check {
        self.graph.successors.clear_for(body.blocks().len());
        for block in body.blocks() {
            let terminator = body.terminator(block);
            if terminator.op == Op::Branch {
                self.graph.successors.push([body.target(terminator, 0)?]);
                continue;
            }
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

    /// Whether the block of `value` dominates that of `user`, or `user` is unreachable. Both are in this function.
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
