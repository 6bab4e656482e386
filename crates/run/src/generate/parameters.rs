//! Finds the integers that a job gives at fixed places, what the code does with each, and which actions each can sway.
//!
//! It is a flow-insensitive taint analysis of the bytecode, with a bit for each parameter. A variable is one cell. The
//! results only guide guesses, so a few passes are enough, and no fixed point is sought.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::Operation;

use crate::code::{Action, Code, Edge, Slot, Span};
use crate::types::Scalar;
use crate::{Key, Program, Role};

const PASSES: usize = 4;

/// A set of parameters, by their positions. Later ones than fit are not followed.
pub(crate) type ParameterSet = u64;

/// What the code does with a parameter. Where it does several things, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    Unknown,
    /// It is added, or is an index.
    Offset,
    /// It is tested for equality, or masked.
    Flag,
    /// It is multiplied.
    Stride,
    /// Something is shifted right by it.
    Shift,
    Divisor,
    /// It is divided, or compared by size.
    Size,
    Address,
}

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub key: Key,
    pub offset: u32,
    pub size: u32,
    pub usage: Usage,
}

/// The parameters of a program.
#[derive(Default)]
pub(crate) struct Parameters {
    pub(super) list: Vec<Parameter>,
    /// Each constant that some are compared with.
    pub(super) compared: Vec<(ParameterSet, u64)>,
    /// For each action, those on which its address, its condition or its divisor depends.
    sway: Vec<ParameterSet>,
}

/// The parameters that a value may be, and those that it depends on.
#[derive(Clone, Copy, Default)]
struct Taint {
    is: ParameterSet,
    from: ParameterSet,
}

impl Taint {
    fn add(&mut self, other: Taint) {
        *self = Taint { is: self.is | other.is, from: self.from | other.from };
    }
}

/// What a pointer is known to point into.
#[derive(Clone, Copy)]
enum Target {
    /// The variable or the pointer parameter in this slot.
    Variable(Slot),
    /// A job's resource, perhaps at a known offset.
    Resource(Key, Option<u32>),
}

struct Analysis<'a> {
    program: &'a Program,
    code: &'a Code,
    found: Parameters,
    slots: Vec<Taint>,
    targets: Vec<Option<Target>>,
    contents: FxHashMap<Slot, Taint>,
}

impl Parameters {
    pub fn of(program: &Program) -> Parameters {
        let Ok(code) = &program.code else { return Parameters::default() };
        let mut analysis = Analysis {
            program,
            code,
            found: Parameters { sway: vec![0; code.actions.len()], ..Parameters::default() },
            slots: vec![Taint::default(); code.registers.len()],
            targets: vec![None; code.registers.len()],
            contents: FxHashMap::default(),
        };
        analysis.seed();
        for _ in 0..PASSES {
            analysis.found.compared.clear();
            for (at, action) in code.actions.iter().enumerate() {
                analysis.found.sway[at] = analysis.visit(action);
            }
        }
        analysis.found
    }

    /// Whether there is any that is no address.
    pub fn has_numbers(&self) -> bool {
        self.list.iter().any(|parameter| parameter.usage != Usage::Address)
    }

    /// Those that can sway the action at `at`.
    pub fn behind(&self, at: usize) -> ParameterSet {
        self.sway[at]
    }
}

fn usage(operation: Operation, position: usize) -> Usage {
    match (operation, position) {
        (Operation::Core(Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem), 1) => Usage::Divisor,
        (Operation::Core(Op::ShiftRightLogical | Op::ShiftRightArithmetic), 1) => Usage::Shift,
        (Operation::Core(Op::UDiv | Op::SDiv), _) => Usage::Size,
        (Operation::Core(op), _) if (Op::UGreaterThan..=Op::SLessThanEqual).contains(&op) => Usage::Size,
        (Operation::Glsl(Glsl::UMin | Glsl::SMin) | Operation::OpenCl(OpenCl::u_min | OpenCl::s_min), _) => {
            Usage::Size
        }
        (Operation::Core(Op::IMul), _) => Usage::Stride,
        (Operation::Core(Op::IEqual | Op::INotEqual | Op::BitwiseAnd | Op::ShiftRightLogical), _) => {
            Usage::Flag
        }
        (Operation::Core(Op::IAdd), _) => Usage::Offset,
        _ => Usage::Unknown,
    }
}

impl Analysis<'_> {
    fn seed(&mut self) {
        let (interface, code) = (self.program.interface(), self.code);
        let by_region: FxHashMap<_, _> =
            code.variables.iter().map(|variable| (variable.region, variable.id)).collect();
        for (slot, cell) in code.registers.iter().enumerate() {
            let (region, offset) = code.addressing.split(cell.bits);
            let Some(&id) = by_region.get(&region).filter(|_| offset == 0) else { continue };
            let input =
                interface.resources.iter().find(|it| it.id == id && matches!(it.role, Role::Input { .. }));
            self.targets[slot] =
                Some(input.map_or(Target::Variable(slot as Slot), |it| Target::Resource(it.key, Some(0))));
        }
        for &(slot, key) in &code.buffers {
            self.targets[slot as usize] = Some(Target::Resource(key, Some(0)));
        }
        let arguments =
            interface.resources.iter().filter(|resource| matches!(resource.key, Key::Argument(_)));
        for (resource, &(span, is_pointer)) in arguments.zip(&code.arguments) {
            match interface.types.scalar(resource.ty) {
                _ if is_pointer => {
                    self.targets[span.slot as usize] =
                        Some(Target::Resource(resource.key, Some(0).filter(|_| resource.role == Role::Value)))
                }
                Some(scalar) if span.len == 1 => {
                    self.slots[span.slot as usize] = self.parameter(resource.key, 0, scalar)
                }
                _ => {}
            }
        }
    }

    fn parameter(&mut self, key: Key, offset: u32, scalar: Scalar) -> Taint {
        let list = &mut self.found.list;
        let at =
            list.iter().position(|known| (known.key, known.offset) == (key, offset)).unwrap_or(list.len());
        if at == ParameterSet::BITS as usize || !matches!(scalar, Scalar::Signed(_) | Scalar::Unsigned(_)) {
            return Taint::default();
        } else if at == list.len() {
            list.push(Parameter { key, offset, size: scalar.size(), usage: Usage::Unknown });
        }
        Taint { is: 1 << at, from: 1 << at }
    }

    fn mark(&mut self, set: ParameterSet, usage: Usage) {
        let chosen = self.found.list.iter_mut().enumerate().filter(|(at, _)| set >> at & 1 != 0);
        chosen.for_each(|(_, parameter)| parameter.usage = parameter.usage.max(usage));
    }

    fn taint(&self, slot: Slot) -> Taint {
        self.slots[slot as usize]
    }

    fn copy(&mut self, moves: &[(Slot, Slot)]) {
        for &(target, source) in moves {
            let taint = self.taint(source);
            self.slots[target as usize].add(taint);
            self.targets[target as usize] = self.targets[target as usize].or(self.targets[source as usize]);
        }
    }

    fn derive(&mut self, result: Span, from: ParameterSet) {
        result.slots().for_each(|slot| self.slots[slot as usize].from |= from);
    }

    /// A pointer into nothing that is known may have been made from an address in the job.
    fn dereference(&mut self, pointer: Slot) -> Option<Target> {
        let (Taint { is, from }, target) = (self.taint(pointer), self.targets[pointer as usize]);
        if target.is_none() {
            let wide = self
                .found
                .list
                .iter()
                .zip(0..)
                .filter(|(it, _)| it.size == 8)
                .map(|(_, at)| 1 << at)
                .sum::<ParameterSet>();
            self.mark(is | from & wide, Usage::Address);
        }
        target
    }

    fn follow(&mut self, edges: &[Edge]) {
        edges.iter().for_each(|edge| self.copy(&edge.moves));
    }

    /// Gives the parameters that sway the action.
    fn visit(&mut self, action: &Action) -> ParameterSet {
        match *action {
            Action::Copy(ref moves) => self.copy(moves),
            Action::Jump(ref edge) => self.copy(&edge.moves),
            Action::Branch { condition, ref edges } => {
                self.follow(edges);
                return self.taint(condition).from;
            }
            Action::Switch { selector, ref cases, ref edges } => {
                let is = self.taint(selector).is;
                self.found.compared.extend(cases.iter().filter(|_| is != 0).map(|case| (is, case.0)));
                self.follow(edges);
                self.mark(self.taint(selector).is, Usage::Flag);
                return self.taint(selector).from;
            }
            Action::Select { result, choices, .. } => {
                let moves =
                    (0..result.len).flat_map(|at| choices.map(|choice| (result.slot + at, choice.lane(at))));
                self.copy(&moves.collect::<Vec<_>>());
            }
            Action::Lanewise { ref arithmetic, result, ref operands } => {
                let operation = arithmetic.operation();
                for (position, slot) in operands
                    .iter()
                    .enumerate()
                    .flat_map(|(at, span)| span.slots().map(move |slot| (at, slot)))
                {
                    self.mark(self.taint(slot).is, usage(operation, position));
                    self.derive(result, self.taint(slot).from);
                }
                if matches!(operation, Operation::Core(op) if (Op::IEqual..=Op::SLessThanEqual).contains(&op))
                {
                    for [own, other] in [[0, 1], [1, 0]].map(|sides| sides.map(|side| operands[side].slot)) {
                        let (is, other) = (self.taint(own).is, self.code.registers[other as usize]);
                        self.found.compared.extend(
                            (is != 0 && !other.error_bound.is_undefined()).then_some((is, other.bits)),
                        );
                    }
                }
                if matches!(operation, Operation::Core(Op::UConvert | Op::SConvert)) {
                    self.copy(&result.slots().zip(operands[0].slots()).collect::<Vec<_>>());
                }
                return self.taint(operands[1].slot).from;
            }
            // Two words make an address, which starts where the first does.
            Action::Whole { operation: Operation::Core(Op::Bitcast), result: (result, _), ref operands } => {
                operands.iter().take(1).for_each(|&(slot, _)| self.copy(&[(result, slot)]));
            }
            Action::Chain { result, base, offset, ref indexes } => {
                self.targets[result as usize] = self.dereference(base).map(|target| match target {
                    Target::Resource(key, start) => Target::Resource(
                        key,
                        start
                            .filter(|_| indexes.is_empty())
                            .and_then(|start| start.checked_add(offset.try_into().ok()?)),
                    ),
                    variable => variable,
                });
                // An address that is made from a parameter has now been marked, and its indexes are not part of it.
                self.targets[result as usize].get_or_insert(Target::Variable(result));
                self.derive(Span::one(result), self.taint(base).from);
                for index in indexes {
                    self.mark(self.taint(index.slot).is, Usage::Offset);
                    self.derive(Span::one(result), self.taint(index.slot).from);
                }
            }
            Action::Load { result, pointer, ref leaves } => {
                let target = self.dereference(pointer);
                for (slot, leaf) in (result..).zip(leaves.iter()) {
                    let taint = match (target, self.program.interface().types.scalar(leaf.ty)) {
                        (Some(Target::Variable(root)), _) => {
                            self.contents.get(&root).copied().unwrap_or_default()
                        }
                        (Some(Target::Resource(key, Some(start))), Some(scalar)) => {
                            self.parameter(key, start.saturating_add(leaf.offset), scalar)
                        }
                        _ => Taint::default(),
                    };
                    self.slots[slot as usize].add(taint);
                }
                return self.taint(pointer).from;
            }
            Action::Store { value, pointer, ref leaves } => {
                if let Some(Target::Variable(root)) = self.dereference(pointer) {
                    let stored = &self.slots[value as usize..][..leaves.len()];
                    stored.iter().for_each(|&taint| self.contents.entry(root).or_default().add(taint));
                }
                return self.taint(pointer).from;
            }
            Action::Call { ref arguments, result, .. } => {
                for &(parameter, argument) in arguments {
                    let mut taint = self.taint(argument);
                    if let Some(Target::Variable(root)) = self.targets[argument as usize] {
                        let held = self.contents.get(&root).copied().unwrap_or_default();
                        self.targets[parameter as usize] = Some(Target::Variable(parameter));
                        self.contents.entry(parameter).or_default().add(held);
                        taint.add(held);
                    }
                    self.derive(result, taint.from);
                }
                self.copy(arguments);
            }
            _ => {}
        }
        0
    }
}
