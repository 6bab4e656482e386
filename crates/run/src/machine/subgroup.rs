//! One subgroup's registers, and where each of its invocations is.
//!
//! After a branch, each invocation waits for a block, and the lowest block goes next. The numbering of blocks
//! turns that into maximal reconvergence.

use std::ops::{Index, IndexMut};

use super::{DIVERGENT_BARRIER, Faulty, Machine, fault};
use crate::code::{Action, Edge, Slot, Span};
use crate::{Cause, Cell};

/// The limit on call depth, because each call searches the call stack for recursion.
const MAX_CALL_DEPTH: usize = 1024;

/// A set of a subgroup's invocations. As an iterator it gives their positions, in order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Lanes(pub u64);

impl Lanes {
    /// The first `count`, up to 64.
    pub fn below(count: usize) -> Lanes {
        Lanes(((1u128 << count) - 1) as u64)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> u32 {
        self.0.count_ones()
    }

    pub fn has(self, lane: usize) -> bool {
        lane < 64 && self.0 >> lane & 1 != 0
    }

    pub fn lowest(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    pub fn without(self, others: Lanes) -> Lanes {
        Lanes(self.0 & !others.0)
    }

    pub fn add(&mut self, others: Lanes) {
        self.0 |= others.0;
    }
}

impl Iterator for Lanes {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lane = (!self.is_empty()).then(|| self.lowest())?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}

/// A call in progress.
struct Frame {
    function: usize,
    context: u32,
    /// The action after the call.
    resume: usize,
    /// How much of `waiting` belongs to the callers.
    base: usize,
    returned: Lanes,
    result: Span,
}

#[derive(Default)]
pub(super) struct Subgroup {
    /// A row of `width` cells for each slot.
    pub cells: Vec<Cell>,
    width: usize,
    /// The position of its first invocation in the workgroup.
    pub first: usize,
    pub launched: Lanes,
    pub helpers: Lanes,
    pub discarded: Lanes,
    /// The invocations that execute the next action. With none, the subgroup has ended.
    pub active: Lanes,
    pub next: usize,
    /// When it last passed a barrier.
    pub last_barrier: u32,
    /// For each frame, the blocks that are waited for, with the lowest last.
    waiting: Vec<(u32, Lanes)>,
    frames: Vec<Frame>,
    /// Who was active before each guard that is open.
    guards: Vec<Lanes>,
    /// Those who are held until the others come, and where: the action after each call in progress, and then their own.
    held: Option<(Lanes, Vec<usize>)>,
}

impl Index<(Slot, usize)> for Subgroup {
    type Output = Cell;

    #[inline]
    fn index(&self, (slot, lane): (Slot, usize)) -> &Cell {
        &self.cells[self.row(slot) + lane]
    }
}

impl IndexMut<(Slot, usize)> for Subgroup {
    #[inline]
    fn index_mut(&mut self, (slot, lane): (Slot, usize)) -> &mut Cell {
        let row = self.row(slot);
        &mut self.cells[row + lane]
    }
}

impl Subgroup {
    pub fn new(registers: &[Cell], first: usize, width: usize) -> Subgroup {
        let mut cells = Vec::with_capacity(registers.len() * width);
        registers.iter().for_each(|&cell| cells.resize(cells.len() + width, cell));
        Subgroup { cells, width, first, ..Subgroup::default() }
    }

    /// Puts `lanes` at the start of the entry point.
    pub fn launch(&mut self, lanes: Lanes, helpers: Lanes) {
        (self.launched, self.active, self.helpers, self.discarded) = (lanes, lanes, helpers, Lanes(0));
        self.next = 0;
        self.frames.push(Frame {
            function: 0,
            context: 0,
            resume: 0,
            base: 0,
            returned: Lanes(0),
            result: Span::default(),
        });
    }

    /// Starts one invocation at the action `next`, with which `function` begins.
    pub fn launch_alone(&mut self, function: usize, next: usize) {
        self.launch(Lanes(1), Lanes(0));
        self.next = next;
        self.frames.iter_mut().for_each(|frame| frame.function = function);
    }

    /// Where the cells of a slot start.
    #[inline]
    pub fn row(&self, slot: Slot) -> usize {
        slot as usize * self.width
    }

    pub fn write(&mut self, span: Span, lane: usize, cells: &[Cell]) {
        span.slots().zip(cells).for_each(|(slot, &cell)| self[(slot, lane)] = cell);
    }

    /// Gives every invocation the same cells.
    pub fn fill(&mut self, span: Span, cells: &[Cell]) {
        (0..self.width).for_each(|lane| self.write(span, lane, cells));
    }

    pub fn copy(&mut self, moves: &[(Slot, Slot)], lanes: Lanes) {
        for &(target, source) in moves {
            let (target, source) = (self.row(target), self.row(source));
            if lanes == Lanes::below(self.width) {
                self.cells.copy_within(source..source + self.width, target);
            } else {
                lanes.for_each(|lane| self.cells[target + lane] = self.cells[source + lane]);
            }
        }
    }

    /// The two values whose difference is a derivative, if the whole quad is active. `across` is 1 for x, 2 for y.
    pub fn neighbors(&self, slot: Slot, lane: usize, across: usize, is_fine: bool) -> Option<[Cell; 2]> {
        let near = lane & !if is_fine { across } else { 3 };
        (self.active.0 >> (lane & !3) & 15 == 15).then(|| [self[(slot, near)], self[(slot, near + across)]])
    }

    /// Leaves active those for whom `condition` holds. If that is none, it skips the guarded action and the `Rejoin`.
    pub fn guard(&mut self, condition: Slot) {
        let chosen =
            Lanes(self.active.filter(|&lane| self[(condition, lane)].bits != 0).map(|lane| 1 << lane).sum());
        if chosen.is_empty() {
            self.next += 2;
        } else {
            self.guards.push(std::mem::replace(&mut self.active, chosen));
        }
    }

    pub fn rejoin(&mut self) {
        self.active = self.guards.pop().unwrap_or(self.active);
    }

    /// If invocations are still held, the action that holds them and one that has not come.
    pub fn abandoned(&self) -> Option<(usize, usize)> {
        let (held, place) = self.held.as_ref()?;
        Some((*place.last()? - 1, self.launched.without(*held).lowest()))
    }

    /// The context of the call in progress, as the tracker of flow numbers it.
    #[inline]
    pub fn context(&self) -> u32 {
        self.frames.last().map_or(0, |frame| frame.context)
    }

    fn base(&self) -> usize {
        self.frames.last().map_or(0, |frame| frame.base)
    }

    fn follow(&mut self, edge: &Edge, lanes: Lanes) {
        if lanes.is_empty() {
            return;
        }
        self.copy(&edge.moves, lanes);
        let base = self.base();
        let at = base + self.waiting[base..].partition_point(|&(block, _)| block > edge.block);
        match self.waiting.get_mut(at) {
            Some((block, others)) if *block == edge.block => others.add(lanes),
            _ => self.waiting.insert(at, (edge.block, lanes)),
        }
    }

    /// Chooses the invocations that run next, and gives their block unless they are returning from a call.
    fn reschedule(&mut self) -> Option<u32> {
        self.active = Lanes(0);
        while self.active.is_empty() {
            if self.waiting.len() > self.base() {
                let (block, lanes) = self.waiting.pop()?;
                self.active = lanes;
                return Some(block);
            }
            let frame = self.frames.pop()?;
            if !self.frames.is_empty() {
                (self.active, self.next) = (frame.returned, frame.resume);
            }
        }
        None
    }
}

impl Machine<'_> {
    /// Discards the active invocations, which go on as helpers if they go on.
    pub(super) fn discard(&mut self, subgroup: &mut Subgroup) {
        self.track_result(subgroup, Cell::default(), 0);
        subgroup.helpers.add(subgroup.active);
        subgroup.discarded.add(subgroup.active);
    }

    /// Goes on if the whole subgroup is here. If not, it holds those who are, and lets the others run. They leave their
    /// frames, and later take up those of the last to come.
    pub(super) fn gather(&mut self, subgroup: &mut Subgroup) -> Faulty {
        if subgroup.active == subgroup.launched {
            return Ok(());
        }
        let here: Vec<_> = subgroup.frames.iter().map(|frame| frame.resume).chain([subgroup.next]).collect();
        match subgroup.held.take() {
            Some((held, place)) if place == here => subgroup.active.add(held),
            Some((held, _)) => return fault(Cause::UndefinedBehavior, held.lowest(), DIVERGENT_BARRIER),
            None => {}
        }
        if subgroup.active != subgroup.launched {
            subgroup.held = Some((subgroup.active, here));
            self.enter_next_block(subgroup);
        }
        Ok(())
    }

    fn enter_next_block(&mut self, subgroup: &mut Subgroup) {
        if let Some(block) = subgroup.reschedule() {
            self.outcome.covered[block as usize] = true;
            subgroup.next = self.code.blocks[block as usize] as usize;
        }
    }

    /// Executes a branch, a call, a return or a kill.
    pub(super) fn transfer(&mut self, action: &Action, subgroup: &mut Subgroup) -> Faulty {
        let active = subgroup.active;
        if self.outcome.steps > self.settings.max_steps {
            let problem = format!("the job has not ended after {} steps", self.settings.max_steps);
            return fault(Cause::StepLimit, active.lowest(), problem);
        }
        match *action {
            Action::Jump(ref edge) => subgroup.follow(edge, active),
            Action::Branch { condition, edges: [ref then, ref otherwise] } => {
                let mut taken = Lanes(0);
                for lane in active {
                    taken.0 |= (self.steering(subgroup, condition, lane, "a branch")? & 1) << lane;
                }
                subgroup.follow(then, taken);
                subgroup.follow(otherwise, active.without(taken));
            }
            Action::Switch { selector, ref cases, ref edges } => {
                for lane in active {
                    let value = self.steering(subgroup, selector, lane, "a branch")?;
                    let edge = cases.iter().find(|case| case.0 == value).map_or(0, |case| case.1);
                    subgroup.follow(&edges[edge], Lanes(1 << lane));
                }
            }
            Action::Call { function, ref arguments, result } => {
                if subgroup.frames.iter().any(|frame| frame.function == function) {
                    return fault(Cause::Unsupported, active.lowest(), "recursion is not modelled");
                }
                if subgroup.frames.len() > MAX_CALL_DEPTH {
                    let problem = format!("calls nest more than {MAX_CALL_DEPTH} deep");
                    return fault(Cause::Unsupported, active.lowest(), problem);
                }
                subgroup.copy(arguments, active);
                let (resume, base) = (subgroup.next, subgroup.waiting.len());
                let context = self.track_call(subgroup, function);
                subgroup.frames.push(Frame { function, context, resume, base, returned: Lanes(0), result });
                subgroup.waiting.push((self.code.functions[function], active));
            }
            Action::Return(value) => {
                let frame = subgroup.frames.last_mut().expect("an active subgroup has a frame");
                frame.returned.add(active);
                for pair in frame.result.slots().zip(value.slots()) {
                    subgroup.copy(&[pair], active);
                }
            }
            Action::Exit => {}
            _ => self.discard(subgroup),
        }
        self.enter_next_block(subgroup);
        Ok(())
    }
}
