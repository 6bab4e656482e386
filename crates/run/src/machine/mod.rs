//! The interpreter.
//!
//! It runs one workgroup after another, and within each one subgroup at a time, up to a barrier. A subgroup
//! executes each action for all its active invocations. Vertices, primitives, rays and quads of fragments are grouped as
//! if each subgroup were a workgroup. The invocations of a patch are a workgroup.
//!
//! `launch` binds a job and collects its results, with `grid` for the ids of invocations and `ports` for their inputs
//! and outputs. `subgroup` holds registers and follows divergence. `memory` holds regions, `access` the actions on them,
//! and `races` their history. `groups`, `cooperative`, `images`, `sampling`, `emit`, `queries` and `print` execute the
//! rest. `errors` words what went wrong. `watch`, `flow`, `trace` and `breaks` are for those who observe a run.

mod access;
mod breaks;
mod cooperative;
mod emit;
mod errors;
mod flow;
mod grid;
mod groups;
mod images;
mod launch;
mod memory;
mod ports;
pub(crate) mod print;
mod queries;
mod races;
mod sampling;
mod subgroup;
mod trace;
mod watch;

use std::collections::BTreeMap;

pub(crate) use grid::is_derived;
pub(crate) use queries::is_ray_query;
use spirel_core::Diagnostic;
use spirel_core::scalar::LaneFunction;

pub use self::breaks::BreakOn;
use self::errors::{Faulty, fault, undefined_use};
pub use self::flow::Flow;
use self::flow::Tracker;
pub(crate) use self::flow::{Point, Quality};
use self::grid::Grid;
use self::memory::Region;
use self::ports::InterfaceVariable;
pub use self::print::debug_printf;
use self::queries::Query;
use self::subgroup::{Lanes, Subgroup};
pub use self::watch::{Cancel, Event, Watcher};
use crate::arithmetic::mixed::recode;
use crate::arithmetic::whole::Operands;
use crate::arithmetic::{Arithmetic, Floats};
use crate::code::{Action, Code, Slot, Span};
use crate::{Cause, Cell, Contents, ErrorBound, Executor, Job, Key, Outcome, Program, RunError};

/// How many steps pass between two polls for cancellation.
const POLL_STEPS: u64 = 1 << 16;

/// The error bound of each byte of those inputs of a job that are not exact.
pub(crate) type InputBounds = BTreeMap<Key, Vec<ErrorBound>>;

/// The interpreter's settings.
#[derive(Clone, Copy, Debug)]
pub struct Interpreter {
    /// A power of two from [the least](crate::Interface::least_subgroup_size) to 64.
    pub subgroup_size: u32,
    /// The most instructions that all invocations together may execute.
    pub max_steps: u64,
    /// The most bytes for registers and variables.
    pub max_memory: u64,
    /// Whether floats get an error bound for their rounding.
    pub tracks_rounding: bool,
    /// Whether a formula on halves fails where a device that takes its steps in half precision may, as `length`
    /// does on a vector longer than 255. Otherwise only its result is rounded.
    pub narrows_steps: bool,
    /// Whether a race on a buffer or an image makes a value unsure. A race on workgroup memory is always an error.
    pub tracks_races: bool,
    /// Whether the outcome says how values flowed into the results.
    pub tracks_flow: bool,
    /// Whether the sum or product of exact floats counts as exact, as it is on a device that rounds each one correctly.
    /// Error bounds then leave no room for reassociation.
    pub trusts_rounding: bool,
    /// The floats at which a run stops.
    pub break_on: BreakOn,
}

impl Default for Interpreter {
    fn default() -> Self {
        Interpreter {
            subgroup_size: 32,
            max_steps: 1_000_000_000,
            max_memory: 1 << 30,
            tracks_rounding: false,
            narrows_steps: false,
            tracks_races: false,
            tracks_flow: false,
            trusts_rounding: false,
            break_on: BreakOn::default(),
        }
    }
}

impl Executor for Interpreter {
    fn execute(&mut self, program: &Program, job: &Job) -> Result<Outcome, RunError> {
        self.watch(program, job, &mut ())
    }
}

impl Interpreter {
    /// Runs `job`, and calls `watcher` with each instruction.
    pub fn watch(
        &self,
        program: &Program,
        job: &Job,
        watcher: &mut impl Watcher,
    ) -> Result<Outcome, RunError> {
        self.watch_with_bounds(program, job, &InputBounds::new(), watcher)
    }

    /// Decodes `program` again, for this size of subgroup.
    fn decode(&self, program: &Program, traces: bool) -> Result<Program, RunError> {
        let decoded = program
            .binary()
            .and_then(|binary| Program::decode(&binary, program.setup(), self.subgroup_size, traces));
        decoded.map_err(|error| RunError::new(Cause::BadJob, error.message()))
    }

    /// The same, for inputs that an earlier stage computed.
    pub(crate) fn watch_with_bounds(
        &self,
        program: &Program,
        job: &Job,
        input_bounds: &InputBounds,
        watcher: &mut impl Watcher,
    ) -> Result<Outcome, RunError> {
        let laid_out_for = program.code.as_ref().ok().and_then(|code| code.tile_subgroup_size);
        let again = laid_out_for
            .filter(|&size| size != self.subgroup_size)
            .map(|_| self.decode(program, false))
            .transpose()?;
        let mut machine = Machine::new(self, again.as_ref().unwrap_or(program), job, input_bounds)?;
        match machine.run(watcher) {
            Ok(()) => Ok(machine.finish()),
            Err(stop) => {
                Err(RunError { tipped: machine.outcome.tipped, steps: machine.outcome.steps, ..stop })
            }
        }
    }
}

struct Machine<'a> {
    settings: &'a Interpreter,
    program: &'a Program,
    code: &'a Code,
    job: &'a Job,
    input_bounds: &'a InputBounds,
    grid: Grid,
    floats: Floats,
    regions: Vec<Region<'a>>,
    /// The number of the workgroup that is running.
    group: u64,
    /// The logical clock of race detection. It advances at each barrier.
    clock: u32,
    /// The time of the last barrier of the whole workgroup.
    last_barrier: u32,
    /// The number of steps after which the watcher is next asked whether to cancel.
    next_poll: u64,
    inputs: Vec<InterfaceVariable<'a>>,
    outputs: Vec<InterfaceVariable<'a>>,
    /// The vertices of a geometry shader, each with the number of its invocation.
    vertices: Vec<(u64, Contents)>,
    /// Where invocations [share](crate::code::Cooperative::Share) values.
    tables: [Vec<Cell>; 2],
    /// The ray queries that the workgroup has started.
    queries: Vec<Query>,
    /// For each invocation of the workgroup: how many replies of each key it has had, and its closest accepted hit.
    turns: BTreeMap<(Option<Key>, usize), usize>,
    closest: BTreeMap<usize, Cell>,
    tracker: Option<Tracker>,
    outcome: Outcome,
}

impl Machine<'_> {
    /// Runs a subgroup to its end, or to a barrier of the whole workgroup.
    fn advance(&mut self, subgroup: &mut Subgroup, watcher: &mut impl Watcher) -> Result<(), RunError> {
        while !subgroup.active.is_empty() {
            if self.outcome.steps >= self.next_poll {
                self.next_poll = self.outcome.steps + POLL_STEPS;
                if watcher.is_cancelled() {
                    return Err(RunError::new(Cause::Cancelled, Diagnostic::cancelled().message()));
                }
            }
            let (at, lanes) = (subgroup.next, subgroup.active);
            subgroup.next += 1;
            self.outcome.steps += u64::from(lanes.len());
            let action = &self.code.actions[at];
            let mut done = self.act(action, subgroup);
            if self.settings.break_on != BreakOn::default() {
                done = done.and_then(|()| self.check_break(subgroup, at, lanes));
            }
            if let Err(fault) = done {
                return Err(self.stop(
                    fault.cause,
                    at,
                    subgroup.first + fault.lane,
                    &fault.problem,
                    fault.culprit,
                ));
            }
            watcher.executed(Event { code: self.code, at, lanes, subgroup, machine: self });
            if let Action::Barrier { whole_workgroup: true } = action {
                break;
            }
        }
        subgroup.abandoned().map_or(Ok(()), |(at, lane)| {
            Err(self.stop(
                Cause::UndefinedBehavior,
                at,
                subgroup.first + lane,
                DIVERGENT_BARRIER,
                ErrorBound::EXACT,
            ))
        })
    }

    fn act(&mut self, action: &Action, subgroup: &mut Subgroup) -> Faulty {
        let active = subgroup.active;
        match *action {
            Action::Nothing | Action::Describe(_) => {}
            Action::Copy(ref moves) => subgroup.copy(moves, active),
            Action::Lanewise { ref arithmetic, result, ref operands } => {
                self.lanewise(subgroup, arithmetic, result, operands)?
            }
            Action::Whole { operation, result: (result, shape), ref operands } => {
                for lane in active {
                    let mut given = Operands::default();
                    for &(slot, shape) in operands {
                        given.push(shape, |at| subgroup[(slot + at as Slot, lane)]);
                    }
                    let Some(cells) = given.apply(operation, shape, self.floats) else {
                        return fault(
                            Cause::Unsupported,
                            lane,
                            format!("{operation} is not modelled for these types"),
                        );
                    };
                    subgroup.write(Span { slot: result, len: shape.lanes() as u32 }, lane, &cells);
                }
                self.blame(subgroup, Span { slot: result, len: shape.lanes() as u32 });
            }
            Action::Select { result, condition, choices } => {
                for (at, lane) in (0..result.len).flat_map(|at| active.map(move |lane| (at, lane))) {
                    let [a, b] = choices.map(|choice| subgroup[(choice.lane(at), lane)]);
                    subgroup[(result.slot + at, lane)] = select(subgroup[(condition.lane(at), lane)], a, b);
                }
            }
            Action::Recode { result, value, saturates, rounding } => {
                for (at, lane) in (0..result.span.len).flat_map(|at| active.map(move |lane| (at, lane))) {
                    let cell = subgroup[(value.span.lane(at), lane)];
                    subgroup[(result.span.slot + at, lane)] =
                        recode(cell, [value.scalar, result.scalar], saturates, rounding, self.floats);
                }
            }
            Action::Dot { result, operands: [a, b, c], ref types } => {
                for lane in active {
                    let pairs =
                        a.slots().zip(b.slots()).map(|(a, b)| [subgroup[(a, lane)], subgroup[(b, lane)]]);
                    subgroup[(result, lane)] = types.apply(pairs, subgroup[(c.slot, lane)], self.floats);
                }
            }
            Action::Freeze { result, value } => {
                for (at, lane) in (0..result.len).flat_map(|at| active.map(move |lane| (at, lane))) {
                    let cell = subgroup[(value.lane(at), lane)];
                    subgroup[(result.slot + at, lane)] =
                        Cell { error_bound: cell.error_bound.min(ErrorBound::UNSURE), ..cell };
                }
            }
            // The time is the number of steps so far, but any other would be as right.
            Action::Clock(result) => {
                let now = self.outcome.steps;
                let words = if result.len == 1 { [now, 0] } else { [now & u64::from(u32::MAX), now >> 32] };
                active.for_each(|lane| {
                    subgroup.write(
                        result,
                        lane,
                        &words.map(|bits| Cell { bits, error_bound: ErrorBound::UNSURE }),
                    )
                });
            }

            Action::Chain { result, base, offset, ref indexes } => {
                self.chain(subgroup, result, base, offset, indexes)
            }
            Action::Load { result, pointer, ref leaves } => self.load(subgroup, result, pointer, leaves)?,
            Action::Store { value, pointer, ref leaves } => self.store(subgroup, value, pointer, leaves)?,
            Action::Forget { region } => {
                active.for_each(|lane| self.regions[region].forget(subgroup.first + lane))
            }
            Action::CopyBytes { target, source, size } => self.copy_bytes(subgroup, target, source, size)?,
            Action::CopyElements(ref copy) => self.copy_elements(subgroup, copy)?,
            Action::ArrayLength { result, pointer, offset, stride } => {
                self.array_length(subgroup, result, pointer, offset, stride)?
            }
            Action::Narrow { result, pointer, class } => self.narrow(subgroup, result, pointer, class),
            Action::Atomic { result, pointer, size, ref update } => {
                self.atomic(subgroup, result, pointer, size, update)?
            }

            Action::Image(ref access) => {
                self.image(subgroup, access)?;
                self.blame(subgroup, access.value.span);
            }
            Action::Derivative { result, value, ref subtract, across, is_fine } => {
                for (at, lane) in (0..result.len).flat_map(|at| active.map(move |lane| (at, lane))) {
                    let pair = subgroup.neighbors(value.lane(at), lane, across, is_fine);
                    let slope = pair.map(|[near, far]| subtract.combine(far, near, self.floats));
                    subgroup[(result.slot + at, lane)] = slope.unwrap_or(Cell::UNDEFINED);
                }
                self.blame(subgroup, result);
            }
            Action::InterpolateAt { result, pointer, offset } => {
                self.interpolate_at(subgroup, result, pointer, offset)?
            }
            Action::Group { ref kind, result, value } => {
                self.collective(subgroup, kind, result, value);
                self.blame(subgroup, result);
            }
            Action::Cooperative(tile, ref work) => self.cooperate(subgroup, tile, work)?,
            Action::Emit { op, ref operands, is_collective } => {
                self.emit(subgroup, op, operands, is_collective)?
            }
            Action::Reply { key, pointer, size, ref leaves } => {
                self.reply(subgroup, key, pointer, size, leaves)?
            }
            Action::Accept { result, t } => self.accept(subgroup, result, t),
            Action::RayQuery { op, query, ref operands, result } => {
                self.ray_query(subgroup, op, query, operands, result)?;
                self.blame(subgroup, result);
            }
            Action::Print { ref format, ref arguments } => self.print(subgroup, format, arguments)?,

            Action::Gather => self.gather(subgroup)?,
            Action::Barrier { whole_workgroup } => {
                let absent = subgroup.launched.without(active).next();
                if let Some(lane) = absent.filter(|_| whole_workgroup) {
                    return fault(Cause::UndefinedBehavior, lane, DIVERGENT_BARRIER);
                }
                self.clock += 1;
                subgroup.last_barrier = self.clock;
            }
            Action::Guard(condition) => subgroup.guard(condition),
            Action::Rejoin => subgroup.rejoin(),
            Action::Demote => self.discard(subgroup),
            Action::IsHelper(result) => {
                active.for_each(|lane| {
                    subgroup[(result, lane)] = Cell::exact(subgroup.helpers.has(lane).into())
                });
            }
            Action::RunError(cause, ref problem) => return fault(cause, active.lowest(), problem),
            Action::Jump(_)
            | Action::Branch { .. }
            | Action::Switch { .. }
            | Action::Call { .. }
            | Action::Return(_)
            | Action::Exit
            | Action::Kill => {
                self.transfer(action, subgroup)?;
            }
        }
        Ok(())
    }

    fn lanewise(
        &mut self,
        subgroup: &mut Subgroup,
        arithmetic: &Arithmetic,
        result: Span,
        operands: &[Span; 4],
    ) -> Faulty {
        let (active, floats) = (subgroup.active, self.floats);
        let undefined = self.undefined_here(subgroup);
        for at in 0..result.len {
            let [a, b, c, d] = operands.map(|operand| subgroup.row(operand.lane(at)));
            let (target, cells) = (subgroup.row(result.slot + at), &mut subgroup.cells[..]);
            let rest = match arithmetic.simple(floats) {
                Some(function) => exact_lanes(function, cells, [a, b, target], active),
                None => active,
            };
            for lane in rest {
                match arithmetic
                    .apply([cells[a + lane], cells[b + lane], cells[c + lane], cells[d + lane]], floats)
                {
                    Ok(cell) if cell.error_bound == ErrorBound::UNDEFINED => {
                        cells[target + lane] = Cell { error_bound: undefined, ..cell }
                    }
                    Ok(cell) => cells[target + lane] = cell,
                    Err(_) if cells[b + lane].bits == 0 => {
                        return fault(Cause::UndefinedBehavior, lane, "division by zero");
                    }
                    Err(_) => return fault(Cause::UndefinedBehavior, lane, "a signed division overflows"),
                }
            }
        }
        Ok(())
    }

    /// The bits of a value that steers execution. `use_of` says how, for the message.
    #[inline]
    fn steering(&mut self, subgroup: &Subgroup, slot: Slot, lane: usize, use_of: &str) -> Faulty<u64> {
        let cell = subgroup[(slot, lane)];
        match cell.error_bound {
            ErrorBound::EXACT => {}
            // What a helper gets from an atomic is undefined through no fault of the shader's.
            culprit if culprit.is_undefined() && !subgroup.helpers.has(lane) => {
                return undefined_use(lane, use_of, culprit);
            }
            _ => self.outcome.tipped = true,
        }
        Ok(cell.bits)
    }
}

const DIVERGENT_BARRIER: &str = "a divergent barrier: not every invocation reaches it";

/// Applies `function` to two rows of `cells`, in each lane where they are exact and it is defined, and gives the
/// other lanes. Most of a job's time is spent here, and out of line the loop stays in registers.
#[inline(never)]
fn exact_lanes(
    function: LaneFunction,
    cells: &mut [Cell],
    [a, b, target]: [usize; 3],
    lanes: Lanes,
) -> Lanes {
    let mut rest = Lanes::default();
    for lane in lanes {
        let (a, b) = (cells[a + lane], cells[b + lane]);
        match function.apply([a.bits, b.bits, 0, 0]) {
            Ok(bits) if a.error_bound == ErrorBound::EXACT && b.error_bound == ErrorBound::EXACT => {
                cells[target + lane] = Cell::exact(bits)
            }
            _ => rest.add(Lanes(1 << lane)),
        }
    }
    rest
}

fn select(condition: Cell, a: Cell, b: Cell) -> Cell {
    let chosen = if condition.bits != 0 { a } else { b };
    match condition.error_bound {
        ErrorBound::EXACT => chosen,
        _ if a.bits == b.bits => Cell { error_bound: a.error_bound.max(b.error_bound), ..chosen },
        // An unsure choice of an undefined value may as well have gone the other way.
        doubt => Cell { error_bound: doubt.of_bits(), ..chosen },
    }
}
