//! Structured control flow (specification, section 2.11).
//!
//! The specification defines a construct as a set of blocks, and to list each would take quadratic time.
//! Instead each block gets its innermost construct from its structural dominator, and each edge is then
//! judged from its two ends alone.

use spirel_core::graph::Block;

use super::body::{Body, Graph, target_operands};
use crate::module::NONE;
use crate::prelude::*;

const CODE: &str = "unstructured";
const NO_BLOCK: Block = Block(NONE);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Function,
    Selection,
    Switch,
    Case,
    Loop,
    Continue,
}

#[derive(Clone, Copy)]
struct Construct {
    kind: Kind,
    /// The block with the merge instruction. For a case it is that of its switch, and so on.
    header: Block,
    /// Its first block.
    entry: Block,
    /// The header of the innermost loop.
    in_loop: Block,
    /// The header of the innermost switch within that loop.
    in_switch: Block,
    /// The header of the innermost loop whose continue construct it is in.
    in_continue: Block,
    depth: u32,
}

#[derive(Clone, Copy)]
struct Facts {
    /// For a header, its merge block and continue target.
    merge: Block,
    next: Block,
    /// The header whose merge block, continue target or case it is.
    merges: Block,
    continues: Block,
    case_of: Block,
    /// For a loop header, its back-edge block. For a case, the case that it falls into.
    latch: Block,
    falls_into: Block,
    is_fallen_into: bool,
    rank: u32,
    /// Its innermost construct, without and with the one that it heads.
    outer: u32,
    inner: u32,
}

const UNKNOWN: Facts = Facts {
    merge: NO_BLOCK,
    next: NO_BLOCK,
    merges: NO_BLOCK,
    continues: NO_BLOCK,
    case_of: NO_BLOCK,
    latch: NO_BLOCK,
    falls_into: NO_BLOCK,
    is_fallen_into: false,
    rank: NONE,
    outer: 0,
    inner: 0,
};

#[derive(Default)]
pub struct Constructs {
    /// The structural CFG, which adds an edge from each header to its merge block and continue target.
    graph: Graph,
    facts: Vec<Facts>,
    constructs: Vec<Construct>,
}

impl Constructs {
    pub fn check(&mut self, body: Body<'_>, plain: &Graph) -> Check {
        self.facts.clear();
        self.facts.reserve(body.blocks().len());
        self.graph.successors.clear_for(2 * body.blocks().len());
        for block in body.blocks() {
            let mut facts = UNKNOWN;
            if let Some(merge) = body.merge(block) {
                // The merge instruction's own rules report a bad target.
                let Ok(target) = body.target(merge, 0) else { return Ok(()) };
                facts.merge = target;
                if merge.op == Op::LoopMerge {
                    let Ok(target) = body.target(merge, 1) else { return Ok(()) };
                    facts.next = target;
                }
            }
            for target in [facts.merge, facts.next] {
                if target != NO_BLOCK {
                    self.graph.successors.push_target(target);
                }
            }
            self.graph.successors.push(plain.successors.of(block).iter().copied());
            self.facts.push(facts);
        }
        self.graph.analyze();
        self.graph.order.iter().zip(0..).for_each(|(block, rank)| self.facts[block.index()].rank = rank);
        self.each(body, |this, block| this.find_back_edges(body, plain, block))?;
        self.constructs.clear();
        let (header, entry) = (NO_BLOCK, Block::ENTRY);
        let (in_loop, in_switch, in_continue) = (NO_BLOCK, NO_BLOCK, NO_BLOCK);
        self.constructs.push(Construct {
            kind: Kind::Function,
            header,
            entry,
            in_loop,
            in_switch,
            in_continue,
            depth: 0,
        });
        self.each(body, |this, block| this.place(body, plain, block))?;
        self.each(body, |this, block| this.check_edges(body, plain, block))?;
        if self.constructs.iter().any(|construct| construct.kind == Kind::Case) {
            self.each(body, |this, block| this.check_case_order(body, block))?;
        }
        if body.function.reach().with_reconvergence != Stages::default() {
            self.each(body, |this, block| this.check_reconvergence(body, plain, block))?;
        }
        Ok(())
    }

    /// Visits the structurally reachable blocks, dominators first. An error is put at the terminator.
    #[inline]
    fn each(&mut self, body: Body<'_>, mut visit: impl FnMut(&mut Self, Block) -> Check) -> Check {
        for at in 0..self.graph.order.len() {
            let block = self.graph.order[at];
            visit(self, block).map_err(|error| error.at(body.terminator(block).location()))?;
        }
        Ok(())
    }

    #[inline]
    fn of(&self, block: Block) -> &Facts {
        self.facts.get(block.index()).unwrap_or(&UNKNOWN)
    }

    fn find_back_edges(&mut self, body: Body<'_>, plain: &Graph, block: Block) -> Check {
        for &target in plain.successors.of(block) {
            if self.of(target).rank <= self.of(block).rank {
                let label = body.label(target);
                ensure!(
                    self.of(target).next != NO_BLOCK,
                    "this branches back to {label}, which is not a loop header"
                );
                ensure!(
                    self.of(target).latch == NO_BLOCK,
                    "the loop {label} has more than one back-edge block"
                );
                self.facts[target.index()].latch = block;
            }
        }
        Ok(())
    }

    fn open(&mut self, within: u32, kind: Kind, header: Block, entry: Block) -> u32 {
        let mut construct = Construct { kind, header, entry, ..self.constructs[within as usize] };
        construct.depth += u32::from(header == entry || kind == Kind::Continue);
        match kind {
            Kind::Switch => construct.in_switch = header,
            Kind::Loop | Kind::Continue => (construct.in_loop, construct.in_switch) = (header, NO_BLOCK),
            _ => {}
        }
        if kind == Kind::Continue {
            construct.in_continue = header;
        }
        self.constructs.push(construct);
        self.constructs.len() as u32 - 1
    }

    /// Finds the constructs of a block, and checks what it declares as a header.
    fn place(&mut self, body: Body<'_>, plain: &Graph, block: Block) -> Check {
        let (facts, label) = (*self.of(block), body.label(block));
        let mut within = self.of(self.graph.dominators.parent(block).unwrap_or(NO_BLOCK)).inner;
        if facts.continues != NO_BLOCK {
            let header = facts.continues;
            ensure!(facts.merges == NO_BLOCK, "{label} is both a merge block and a continue target");
            within = self.open(self.of(header).outer, Kind::Continue, header, block);
        } else if facts.merges != NO_BLOCK {
            within = self.of(facts.merges).outer;
        } else if facts.case_of != NO_BLOCK {
            within = self.open(within, Kind::Case, facts.case_of, block);
        }
        (self.facts[block.index()].outer, self.facts[block.index()].inner) = (within, within);
        let is_switch = body.terminator(block).op == Op::Switch;
        if facts.merge == NO_BLOCK {
            ensure!(!is_switch, "OpSwitch needs an OpSelectionMerge before it");
            return Ok(());
        }
        let dominators = &self.graph.dominators;
        let is_dominated = facts.merge != block && dominators.dominates(block, facts.merge);
        ensure!(
            is_dominated,
            "the header {label} must strictly dominate its merge block {}",
            body.label(facts.merge)
        );
        self.facts[facts.merge.index()].merges = block;
        let kind = if facts.next != NO_BLOCK {
            let next = body.label(facts.next);
            ensure!(facts.latch != NO_BLOCK, "the loop {label} has no back edge");
            ensure!(
                dominators.dominates(block, facts.next),
                "the loop {label} must dominate its continue target {next}"
            );
            ensure!(
                dominators.dominates(facts.next, facts.latch),
                "the continue target {next} must dominate the back-edge block {}",
                body.label(facts.latch)
            );
            if facts.next == block {
                Kind::Continue
            } else {
                self.facts[facts.next.index()].continues = block;
                Kind::Loop
            }
        } else if is_switch {
            let enclosing = *self.of(self.constructs[within as usize].in_loop);
            for &case in plain.successors.of(block).iter().filter(|&&case| case != facts.merge) {
                let is_exit = case == enclosing.merge || case == enclosing.next;
                ensure!(
                    !is_exit && dominators.dominates(block, case),
                    "the switch {label} must dominate its case {}",
                    body.label(case)
                );
                self.facts[case.index()].case_of = block;
            }
            Kind::Switch
        } else {
            Kind::Selection
        };
        let inner = self.open(within, kind, block, block);
        self.facts[block.index()].inner = inner;
        let limit = label.module.options.limits.control_flow_nesting_depth;
        ensure!(
            self.constructs[inner as usize].depth <= limit,
            "control flow is nested more than {limit} deep"
        );
        Ok(())
    }

    fn check_edges(&mut self, body: Body<'_>, plain: &Graph, block: Block) -> Check {
        let (facts, targets) = (*self.of(block), plain.successors.of(block));
        let own = self.constructs[facts.inner as usize];
        let enclosing = *self.of(own.in_loop);
        let leaves_loop =
            own.in_continue == own.in_loop && targets.contains(&enclosing.merge) && enclosing.latch != block;
        ensure!(
            own.in_continue == NO_BLOCK || !(targets.is_empty() || leaves_loop),
            "the continue construct of the loop {} can only be left from its back-edge block",
            body.label(own.in_continue)
        );
        let mut inside = 0;
        for &target in targets {
            let to = *self.of(target);
            let is_back_edge = to.rank <= facts.rank;
            let is_exit = match own.kind {
                Kind::Continue if is_back_edge => target == own.header,
                _ if is_back_edge => false,
                _ => {
                    [self.of(own.header).merge, enclosing.merge, enclosing.next, self.of(own.in_switch).merge]
                        .contains(&target)
                }
            };
            if is_exit || to.case_of == block {
                continue;
            }
            if own.kind == Kind::Case && to.case_of == own.header {
                self.fall(body, own.entry, target)?;
                continue;
            }
            ensure!(
                !is_back_edge && to.outer == facts.inner,
                "the branch to {} enters or leaves a construct, and is no break, continue, merge or back edge",
                body.label(target)
            );
            inside += 1;
        }
        let is_selection = facts.merge != NO_BLOCK && facts.next == NO_BLOCK;
        ensure!(inside < 2 || is_selection, "a branch that divides needs an OpSelectionMerge before it");
        Ok(())
    }

    fn fall(&mut self, body: Body<'_>, from: Block, into: Block) -> Check {
        if self.of(from).falls_into != into {
            ensure!(
                self.of(from).falls_into == NO_BLOCK,
                "the case {} falls into more than one other",
                body.label(from)
            );
            ensure!(!self.of(into).is_fallen_into, "more than one case falls into {}", body.label(into));
            self.facts[from.index()].falls_into = into;
            self.facts[into.index()].is_fallen_into = true;
        }
        Ok(())
    }

    /// A case must be listed directly before the one that it falls into, perhaps by way of the default.
    fn check_case_order(&self, body: Body<'_>, block: Block) -> Check {
        let switch = body.terminator(block);
        if switch.op != Op::Switch {
            return Ok(());
        }
        let targets: Vec<Block> =
            target_operands(switch).map(|at| body.target(switch, at)).collect::<Result<_>>()?;
        let Some((&default, cases)) = targets.split_first() else { return Ok(()) };
        let default_is_listed = cases.contains(&default);
        for (at, &case) in cases.iter().enumerate().filter(|&(_, &case)| self.of(case).case_of == block) {
            let mut into = self.of(case).falls_into;
            if into == default && !default_is_listed {
                into = self.of(default).falls_into;
            }
            ensure!(
                into == NO_BLOCK || cases.get(at + 1).is_some_and(|&next| next == into || next == case),
                "the case {} falls into {}, so it must be listed directly before it",
                body.label(case),
                body.label(into)
            );
        }
        Ok(())
    }

    fn check_reconvergence(&self, body: Body<'_>, plain: &Graph, block: Block) -> Check {
        let facts = self.of(block);
        let may_join = [facts.next, facts.merges, facts.continues, facts.case_of] != [NO_BLOCK; 4];
        ensure!(
            may_join || plain.predecessors.of(block).len() < 2,
            "under MaximallyReconvergesKHR, paths may join only at a loop header, merge block, continue target \
             or case, which {} is not",
            body.label(block)
        );
        Ok(())
    }
}
