//! Builds and queries the edges, dominators, nesting and loops of a function.

use std::ops::Range;

use spirel_core::graph::{Adjacency, Dominators};

use super::nesting::{self, Header, Nesting};
use crate::{Arena, Block, Function, Operand};

/// The analyses of one function. One `Cfg` is meant to be refilled for each function in turn.
#[derive(Clone, Default)]
pub struct Cfg {
    pub(super) structured: bool,
    pub(super) successors: Adjacency,
    pub(super) predecessors: Adjacency,
    pub(super) dominators: Dominators,
    pub(super) headers: Vec<Header>,
    pub(super) nesting: Vec<Nesting>,
    /// For the target of a back edge, the block after the last that can run before it runs again.
    loop_ends: Vec<u32>,
    pub(super) order: Vec<Block>,
    /// Scratch space, indexed by block.
    pub(super) marks: Vec<u32>,
    /// For each block, the last that was found to branch to it.
    last_sources: Vec<Option<Block>>,
}

impl Cfg {
    /// An empty graph. Without `structured`, merge instructions are only hints, and there are no constructs.
    pub fn new(structured: bool) -> Cfg {
        Cfg { structured, ..Cfg::default() }
    }

    /// Analyses a function whose blocks are in structured order already.
    pub fn analyze(&mut self, arena: &Arena, function: &Function) {
        self.read(arena, function);
        self.derive();
    }

    /// Copies the edges and merge instructions out of the arena. There they lie far apart, and everything
    /// else goes over them many times.
    pub(super) fn read(&mut self, arena: &Arena, function: &Function) {
        self.start_reading(function.blocks.len());
        function.block_ids().for_each(|block| self.read_block(arena, function, block));
    }

    pub(super) fn start_reading(&mut self, count: usize) {
        self.successors.clear_for(count);
        self.headers.clear();
        self.headers.reserve(count);
        self.last_sources.clear();
    }

    #[inline(always)]
    pub(super) fn read_block(&mut self, arena: &Arena, function: &Function, block: Block) {
        let data = &function[block];
        match *arena.operands(data.terminator) {
            [Operand::Block(only)] => self.successors.push_target(only),
            [_, Operand::Block(yes), Operand::Block(no)] if yes != no => {
                self.successors.push_target(yes);
                self.successors.push_target(no);
            }
            [] => {}
            _ => self.read_distinct_targets(arena, function, block),
        }
        self.successors.end_list();
        self.headers.push(Header::of(arena, data));
    }

    fn read_distinct_targets(&mut self, arena: &Arena, function: &Function, block: Block) {
        self.last_sources.resize(function.blocks.len(), None);
        for target in arena.targets(function[block].terminator) {
            if self.last_sources[target.index()].replace(block) != Some(block) {
                self.successors.push_target(target);
            }
        }
    }

    pub(super) fn derive(&mut self) {
        self.predecessors.fill_reversed(&self.successors);
        self.find_dominators();
        self.find_constructs();
    }

    pub(super) fn find_constructs(&mut self) {
        nesting::find_nesting(
            Block::first(self.headers.len()),
            &self.headers,
            self.structured,
            &mut self.nesting,
        );
        self.find_loops();
    }

    pub(super) fn find_dominators(&mut self) {
        self.marks.clear();
        self.marks.resize(self.headers.len(), 0);
        let is_reached = &mut self.marks[..];
        is_reached[0] = 1;
        self.order.clear();
        self.order.reserve(is_reached.len());
        for (block, targets) in self.successors.lists() {
            if is_reached[block.index()] == 1 {
                self.order.push(block);
                targets.iter().for_each(|target| is_reached[target.index()] = 1);
            }
        }
        self.dominators.compute(&self.order, &self.predecessors);
    }

    /// Finds only the edges and dominators, of a function whose blocks are in any order.
    pub(crate) fn analyze_unordered(&mut self, arena: &Arena, function: &Function) {
        self.read(arena, function);
        self.predecessors.fill_reversed(&self.successors);
        self.successors.reverse_postorder(Block::ENTRY, &mut self.order);
        self.dominators.compute(&self.order, &self.predecessors);
    }

    fn find_loops(&mut self) {
        self.loop_ends.clear();
        self.loop_ends.resize(self.predecessors.len(), 0);
        // Later loops that start inside a loop extend it. Each is absorbed once, by the nearest.
        let mut later: Vec<Range<u32>> = Vec::new();
        for (header, sources) in self.predecessors.lists().rev() {
            let Some(&latch) = sources.last().filter(|&&latch| latch >= header) else { continue };
            let mut end = latch.0 + 1;
            while let Some(inner) = later.pop_if(|inner| inner.start < end) {
                end = end.max(inner.end);
            }
            self.loop_ends[header.index()] = end;
            later.push(header.0..end);
        }
    }

    /// Whether merge instructions are binding.
    #[inline]
    pub fn is_structured(&self) -> bool {
        self.structured
    }

    /// The blocks that `block` branches to, each once.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }

    /// The blocks that branch to `block`, each once, in ascending order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    /// The predecessors that come before `block`, and those that branch back to it.
    #[inline]
    pub fn entries_and_latches(&self, block: Block) -> (&[Block], &[Block]) {
        let all = self.predecessors(block);
        all.split_at(all.partition_point(|&from| from < block))
    }

    /// The dominator tree.
    #[inline]
    pub fn dominators(&self) -> &Dominators {
        &self.dominators
    }

    /// Whether both are reachable, and every path to `b` passes `a`.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.dominators.dominates(a, b)
    }

    /// The dominator tree that the function would have with one more edge.
    pub fn dominators_with_edge(&self, from: Block, to: Block) -> Dominators {
        let (mut successors, mut predecessors) = (Adjacency::default(), Adjacency::default());
        for block in Block::first(self.successors.len()) {
            let added = (block == from).then_some(to);
            successors.push(self.successors(block).iter().copied().chain(added));
        }
        predecessors.fill_reversed(&successors);
        let (mut order, mut dominators) = (Vec::new(), Dominators::default());
        successors.reverse_postorder(Block::ENTRY, &mut order);
        dominators.compute(&order, &predecessors);
        dominators
    }

    /// Whether `block` is more than a stub.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.dominators.is_reachable(block)
    }

    /// If a back edge leads to `header`: the end of a range of blocks, from `header` on, that holds every
    /// block that can run between two visits of it. This holds for irreducible graphs too.
    #[inline]
    pub fn loop_end(&self, header: Block) -> Option<Block> {
        Some(Block(self.loop_ends[header.index()])).filter(|&end| end != Block::ENTRY)
    }

    /// Fills `frontiers` with the dominance frontier of each block.
    pub fn dominance_frontiers(&self, frontiers: &mut Adjacency) {
        let count = self.predecessors.len();
        let (mut edges, mut last_join) = (Vec::new(), vec![None; count]);
        for join in Block::first(count).filter(|&block| self.predecessors(block).len() > 1) {
            let stop = self.dominators.parent(join);
            for &from in self.predecessors(join).iter().filter(|&&from| self.is_reachable(from)) {
                let climb = std::iter::successors(Some(from), |&block| self.dominators.parent(block));
                let fresh = |block: &Block| {
                    Some(*block) != stop && last_join[block.index()].replace(join) != Some(join)
                };
                edges.extend(climb.take_while(fresh).map(|block| (block, join)));
            }
        }
        frontiers.fill(count, edges.iter().copied());
    }

    /// The header of the innermost construct around `block`.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].parent.get()
    }

    /// How many constructs lie around `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> usize {
        self.nesting[block.index()].depth.into()
    }

    /// The header of the innermost loop around `block`.
    #[inline]
    pub fn innermost_loop(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].innermost_loop.get()
    }

    /// The header of the innermost loop that repeats `block`, which may be that header.
    #[inline]
    pub fn loop_around(&self, block: Block) -> Option<Block> {
        if self.structured && self.loop_end(block).is_some() {
            Some(block)
        } else {
            self.innermost_loop(block)
        }
    }

    /// The header of the innermost loop or switch around `block`.
    #[inline]
    pub fn innermost_breakable(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].innermost_breakable.get()
    }

    /// Whether a continue construct lies around `block`, at any depth.
    #[inline]
    pub fn in_continue(&self, block: Block) -> bool {
        self.nesting[block.index()].in_continue
    }

    /// The header whose merge block `block` is.
    #[inline]
    pub fn merge_of(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].merge_of.get()
    }

    /// The header whose continue target `block` is.
    #[inline]
    pub fn continue_of(&self, block: Block) -> Option<Block> {
        self.nesting[block.index()].continue_of.get()
    }
}
