//! Writes the blocks of a schedule as nested constructs.
//!
//! A jump is *in flight* from its source until its target is written. It falls through all that lies between, after
//! breaking from its loop if the target is outside. A block needs a guard unless every jump that reaches it is meant for
//! it, and a jump records its target only if it meets a guard.
//!
//! A long run of early exits would nest too deep. So past a limit blocks are *deferred* to the end of their loop.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, BlockData, Function, Id, Operand, Operands};

use super::schedule::Schedule;

/// Blocks are deferred from this depth on, though every loop may hold a few levels of selections.
const DEFERRING_DEPTH: usize = 64;
const LEVELS_IN_ANY_LOOP: usize = 3;

/// The work that remains, as a stack. Each `base` counts the jumps in flight that do not pass here.
enum Task {
    /// Writes a block, with its loop if it is a header.
    Enter(Block),
    Block(Block),
    /// Writes a block that jumps in flight lead to.
    Follow {
        block: Block,
        base: usize,
    },
    /// Takes an edge, from the given new block or else from the current one.
    Jump {
        start: Option<Block>,
        to: Block,
    },
    /// Ends one arm of a selection.
    Leave {
        merge: Block,
    },
    /// Continues after a selection.
    Merge {
        merge: Block,
    },
    WriteDeferred,
    CloseLoop,
}

/// An open loop, or the whole function.
#[derive(Default)]
struct Scope {
    /// The header in the old graph.
    header: Option<Block>,
    /// The merge block and the continue target in the new.
    targets: Option<[Block; 2]>,
    base: usize,
    depth: usize,
    /// How many jumps in flight have broken from it.
    breaks: usize,
    /// By rank.
    deferred: BTreeSet<(u32, Block)>,
}

struct Writer<'a> {
    arena: &'a mut Arena,
    function: &'a mut Function,
    schedule: &'a Schedule,
    old: Vec<BlockData>,
    /// The variable that holds the target of the jump in flight.
    label: Id,
    /// The block being written, unless no path leads here.
    current: Option<Block>,
    /// For each new block, whether anything branches to it.
    is_reached: Vec<bool>,
    tasks: Vec<Task>,
    scope: Scope,
    outer_scopes: Vec<Scope>,
    depth: usize,
    /// For each old block, the jumps in flight to it: the store of each, and how many guards preceded it.
    jumps: Vec<Vec<(Id, usize)>>,
    /// For each old block, how many forward edges to it are yet to be written.
    missing: Vec<u32>,
    in_flight: usize,
    guards: usize,
}

pub fn write(arena: &mut Arena, function: &mut Function, schedule: &Schedule) {
    let old = std::mem::take(&mut function.blocks);
    let zero = arena.u32_constant(0);
    let mut writer = Writer {
        label: function.add_local(arena, arena.ty(zero)),
        jumps: vec![Vec::new(); old.len()],
        missing: schedule.0.iter().map(|placement| placement.sources).collect(),
        tasks: vec![Task::WriteDeferred, Task::Block(Block::ENTRY)],
        arena,
        function,
        schedule,
        old,
        current: None,
        is_reached: Vec::new(),
        scope: Scope::default(),
        outer_scopes: Vec::new(),
        depth: 0,
        in_flight: 0,
        guards: 0,
    };
    writer.current = Some(writer.new_block());
    while let Some(task) = writer.tasks.pop() {
        writer.perform(task);
    }
    if writer.guards == 0 {
        function.locals.pop();
    }
    function.blocks.iter_mut().for_each(|block| block.body.retain(|&id| arena.op(id) != Op::Nop));
}

impl Writer<'_> {
    fn perform(&mut self, task: Task) {
        match task {
            Task::Enter(block) if self.schedule[block].is_header => self.open_loop(block),
            Task::Enter(block) | Task::Block(block) => self.block(block),
            Task::Follow { block, base } => self.follow(block, base),
            Task::Jump { start, to } => {
                self.current = start.or(self.current);
                self.jump(to);
            }
            Task::Leave { merge } => self.end(Op::Branch, &[merge.into()]),
            Task::Merge { merge } => self.resume(merge),
            Task::WriteDeferred => {
                if let Some((_, block)) = self.scope.deferred.pop_first() {
                    self.tasks.push(Task::WriteDeferred);
                    self.follow(block, self.scope.base);
                }
            }
            Task::CloseLoop => self.close_loop(),
        }
    }

    fn new_block(&mut self) -> Block {
        self.is_reached.push(false);
        self.function.push_block(BlockData::default())
    }

    fn push(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let id = self.arena.create(op, ty, operands);
        self.append(&[id]);
        id
    }

    fn append(&mut self, ids: &[Id]) {
        let current = self.current.expect("a jump in flight leads to each block");
        self.function[current].body.extend(ids);
    }

    fn end(&mut self, op: Op, operands: &[Operand]) {
        let terminator = self.arena.create(op, Id::NONE, operands);
        self.end_with(terminator);
    }

    fn end_with(&mut self, terminator: Id) {
        if let Some(current) = self.current.take() {
            self.function[current].terminator = terminator;
            self.arena.targets(terminator).for_each(|to| self.is_reached[to.index()] = true);
        }
    }

    fn open(&mut self, op: Op, operands: &[Operand]) {
        let header = self.current.expect("a jump in flight leads to each block");
        self.function[header].merge = self.arena.create(op, Id::NONE, operands);
        self.depth += 1;
    }

    fn open_selection(&mut self) -> Block {
        let merge = self.new_block();
        self.open(Op::SelectionMerge, &[merge.into(), 0.into()]);
        self.tasks.push(Task::Merge { merge });
        merge
    }

    /// Continues after a construct.
    fn resume(&mut self, merge: Block) {
        self.depth -= 1;
        self.current = Some(merge);
        if !self.is_reached[merge.index()] {
            self.end(Op::Unreachable, &[]);
        }
    }

    fn is_too_deep(&self) -> bool {
        self.depth >= DEFERRING_DEPTH.max(self.scope.depth + LEVELS_IN_ANY_LOOP)
    }

    fn defer(&mut self, block: Block) {
        self.scope.deferred.insert((self.schedule[block].rank, block));
    }

    fn plan(&mut self, followers: &[Block]) {
        self.tasks.extend(followers.iter().rev().map(|&block| Task::Follow { block, base: self.in_flight }));
    }

    /// Whether the jump in flight is to `block`.
    fn guard(&mut self, block: Block) -> Id {
        self.guards += 1;
        let (wanted, bool) = (self.arena.u32_constant(block.0), self.arena.bool_type());
        let label = self.push(Op::Load, self.arena.ty(wanted), &[self.label.into()]);
        self.push(Op::IEqual, bool, &[label.into(), wanted.into()])
    }

    /// Ends the flight of the jumps to `block`.
    fn land(&mut self, block: Block) {
        for (store, guards) in std::mem::take(&mut self.jumps[block.index()]) {
            self.in_flight -= 1;
            if guards == self.guards {
                self.arena.rewrite(store, Op::Nop, &[]);
            }
        }
    }

    fn follow(&mut self, block: Block, base: usize) {
        let needs_guard = self.in_flight - base != self.jumps[block.index()].len();
        if self.missing[block.index()] > 0 || needs_guard && self.is_too_deep() {
            return self.defer(block);
        }
        if needs_guard {
            let test = self.guard(block);
            let (merge, start) = (self.open_selection(), self.new_block());
            self.end(Op::BranchConditional, &[test.into(), start.into(), merge.into()]);
            self.tasks.push(Task::Leave { merge });
            self.current = Some(start);
        }
        self.land(block);
        self.tasks.push(Task::Enter(block));
    }

    fn jump(&mut self, to: Block) {
        if let Some([_, continue_target]) = self.scope.targets.filter(|_| self.scope.header == Some(to)) {
            return self.end(Op::Branch, &[continue_target.into()]);
        }
        let placement = &self.schedule[to];
        self.missing[to.index()] = self.missing[to.index()].saturating_sub(1);
        let exit = self.scope.targets.filter(|_| placement.parent != self.scope.header);
        if placement.is_nested && exit.is_none() {
            if !self.is_too_deep() {
                return self.tasks.push(Task::Enter(to));
            }
            self.defer(to);
        }
        let operands = [self.label.into(), self.arena.u32_constant(to.0).into()];
        let store = self.push(Op::Store, Id::NONE, &operands);
        self.jumps[to.index()].push((store, self.guards));
        match exit {
            Some([merge, _]) => {
                self.scope.breaks += 1;
                self.end(Op::Branch, &[merge.into()]);
            }
            None => self.in_flight += 1,
        }
    }

    /// Ranks the edges that never come back to their selection's merge block: a break, a `continue`, and a return.
    fn finality(&self, to: Block) -> Option<u32> {
        let returns = || self.arena.targets(self.old[to.index()].terminator).next().is_none();
        if self.scope.header == Some(to) {
            Some(1)
        } else if self.schedule[to].parent != self.scope.header {
            Some(2)
        } else {
            (self.schedule[to].is_nested && returns()).then_some(0)
        }
    }

    fn block(&mut self, block: Block) {
        let BlockData { body, terminator, .. } = &mut self.old[block.index()];
        let (body, terminator) = (std::mem::take(body), *terminator);
        self.append(&body);
        self.plan(&self.schedule[block].followers);
        let mut targets: Vec<Block> = self.arena.targets(terminator).collect();
        targets.sort_unstable();
        targets.dedup();
        // The other side of an early exit follows the selection, and so is not nested.
        let onward = match targets[..] {
            [] => return self.end_with(terminator),
            [only] => return self.jump(only),
            [a, b] if self.arena.op(terminator) != Op::Switch => match [a, b].map(|to| self.finality(to)) {
                [None, None] => None,
                [first, second] => Some(if first < second { a } else { b }),
            },
            _ => None,
        };
        self.tasks.extend(onward.map(|to| Task::Jump { start: None, to }));
        let merge = self.open_selection();
        let mut arms = FxHashMap::default();
        for to in targets.into_iter().rev().filter(|&to| Some(to) != onward) {
            let start = self.new_block();
            arms.insert(to, start);
            self.tasks.extend([Task::Leave { merge }, Task::Jump { start: Some(start), to }]);
        }
        self.arena.map_targets(terminator, |to| arms.get(&to).copied().unwrap_or(merge));
        self.end_with(terminator);
    }

    fn open_loop(&mut self, block: Block) {
        let [header, start, continue_target, merge] = [(); 4].map(|()| self.new_block());
        let hint = self.old[block.index()].merge;
        let mut operands: Operands = [merge.into(), continue_target.into()].into_iter().collect();
        match self.arena.op(hint) {
            Op::LoopMerge => operands.extend(self.arena.literals(hint).map(Operand::Literal)),
            _ => operands.push(0.into()),
        }
        self.end(Op::Branch, &[header.into()]);
        self.current = Some(continue_target);
        self.end(Op::Branch, &[header.into()]);
        self.current = Some(header);
        self.open(Op::LoopMerge, &operands);
        self.end(Op::Branch, &[start.into()]);
        self.current = Some(start);

        self.plan(&self.schedule[block].exits);
        self.tasks.extend([Task::CloseLoop, Task::WriteDeferred, Task::Block(block)]);
        let scope = Scope {
            header: Some(block),
            targets: Some([merge, continue_target]),
            base: self.in_flight,
            depth: self.depth,
            ..Scope::default()
        };
        self.outer_scopes.push(std::mem::replace(&mut self.scope, scope));
    }

    /// The jumps that reach the end of a loop's body come from inner loops, and continue this one or break from it.
    fn close_loop(&mut self) {
        let outer = self.outer_scopes.pop().unwrap_or_default();
        let scope = std::mem::replace(&mut self.scope, outer);
        let (Some(header), Some([merge, continue_target])) = (scope.header, scope.targets) else { return };
        match self.jumps[header.index()].len() {
            0 => self.end(Op::Branch, &[merge.into()]),
            count if count == self.in_flight - scope.base => self.end(Op::Branch, &[continue_target.into()]),
            _ => {
                let test = self.guard(header);
                self.end(Op::BranchConditional, &[test.into(), continue_target.into(), merge.into()]);
            }
        }
        self.land(header);
        self.in_flight += scope.breaks;
        self.resume(merge);
    }
}
