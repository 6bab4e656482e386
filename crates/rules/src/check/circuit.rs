//! Lowers a rule, at one choice of types, to a circuit of gates that each compute one lane. Instructions that only
//! rearrange lanes need no gate.

use spirel_core::grammar::Op;
use spirel_core::scalar::{self, Failure, LaneFunction, Operation, ScalarType, Shape, Value};

use super::instances::{self, Instance};
use crate::number::Number;
use crate::rule::{Binds, Guard, NodeId, NodeKind};
use crate::signature::is_move;
use crate::tables::Scalar;
use crate::{Opcode, Rule};

pub(super) type GateId = usize;

pub(super) struct Gate {
    pub kind: GateKind,
    pub ty: ScalarType,
    pub operands: Vec<GateId>,
    pub role: Role,
}

#[derive(Clone, Copy)]
pub(super) enum GateKind {
    Input,
    Constant(u64),
    Lane(Operation, LaneFunction),
    /// One lane of a node that is not lanewise, and so needs all lanes of its operands.
    Whole(NodeId, usize),
}

/// The part of the rule that a gate belongs to, which decides what it means if the gate is undefined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// Part of the pattern: the original code was already undefined.
    Matched,
    /// A constant that is computed while matching: the rule does not fire.
    Computed,
    /// A new instruction: the rule has introduced the undefinedness.
    Built,
}

pub(super) struct Circuit<'a> {
    pub rule: &'a Rule,
    pub instance: Instance,
    /// The gates, in topological order.
    pub gates: Vec<Gate>,
    /// The gates of each node.
    pub lanes: Vec<Vec<GateId>>,
    /// The guards, as pairs of gates that are equal wherever the rule fires.
    pub conditions: Vec<(GateId, GateId)>,
    /// The width of the widest type that was chosen, or else of the widest that the rule names.
    pub width: u8,
}

impl<'a> Circuit<'a> {
    /// The circuit of each well-typed instance of a rule, and whether no instance was left out.
    pub fn all(rule: &'a Rule) -> (Vec<Circuit<'a>>, bool) {
        let (instances, is_complete) = instances::all(rule);
        (instances.filter_map(|instance| Circuit::of(rule, instance)).collect(), is_complete)
    }

    /// Returns `None` if a node is ill-typed or has no modelled meaning.
    pub fn of(rule: &'a Rule, instance: Instance) -> Option<Circuit<'a>> {
        let is_chosen = |node: usize| {
            rule.types.of[node].scalar == Scalar::Of(node as u32) && rule.types.bounds[node].scalar.is_none()
        };
        let widest = |is_counted: &dyn Fn(usize) -> bool| {
            (0..rule.matched)
                .filter(|&node| is_counted(node))
                .map(|node| instance.shapes[node].scalar.width())
                .max()
        };
        let width = widest(&is_chosen).or_else(|| widest(&|node| rule.is_matched_value(node)))?;
        let mut circuit =
            Circuit { rule, instance, gates: Vec::new(), lanes: Vec::new(), conditions: Vec::new(), width };
        for node in 0..rule.nodes.len() {
            let lanes = circuit.node(node)?;
            circuit.lanes.push(lanes);
        }
        for &guard in &rule.guards {
            // Other guards only make the rule fire less often.
            let (node, wanted) = match guard {
                Guard::Holds(node, wanted) => (node, circuit.number(node, Number::Bool(wanted))?),
                Guard::Equal(a, b) => (a, circuit.lanes[b].clone()),
                _ => continue,
            };
            circuit.conditions.extend(circuit.lanes[node].iter().copied().zip(wanted));
        }
        Some(circuit)
    }

    /// The type of each input.
    pub fn inputs(&self) -> impl Iterator<Item = ScalarType> {
        self.gates.iter().filter(|gate| matches!(gate.kind, GateKind::Input)).map(|gate| gate.ty)
    }

    pub fn input_bits(&self) -> u32 {
        self.inputs().map(|ty| u32::from(ty.width())).sum()
    }

    /// Each lane of each root, with the lane that replaces it.
    pub fn replacements(&self) -> impl Iterator<Item = (GateId, GateId)> {
        let nodes = self.rule.roots.iter().zip(&self.rule.results);
        nodes.flat_map(|(&root, &result)| {
            self.lanes[root].iter().copied().zip(self.lanes[result].iter().copied())
        })
    }

    fn node(&mut self, node: NodeId) -> Option<Vec<GateId>> {
        let (rule, shape) = (self.rule, self.instance.shapes[node]);
        let operands = &rule.nodes[node].operands;
        let first = operands.first().map(|&operand| self.instance.shapes[operand]);
        match rule.nodes[node].kind {
            NodeKind::Variable(_, Binds::Range) => None,
            NodeKind::Variable(_, Binds::Word) => {
                self.number(node, Number::Int(self.instance.words[node].into()))
            }
            NodeKind::Variable(..) => {
                Some((0..shape.lanes()).map(|_| self.gate(node, GateKind::Input, Vec::new())).collect())
            }
            NodeKind::Number(number) => self.number(node, number),
            NodeKind::Word(word) => self.number(node, Number::Int(word.into())),
            NodeKind::AsWord => Some(self.lanes[operands[0]].clone()),
            NodeKind::Width => self.number(node, Number::Int(first?.scalar.width().into())),
            NodeKind::Lanes => self.number(node, Number::Int(first?.lanes() as i64)),
            NodeKind::Native(_) => Some(self.whole(node)),
            NodeKind::Inst(opcode) => self.instruction(node, opcode),
        }
    }

    fn instruction(&mut self, node: NodeId, opcode: Opcode) -> Option<Vec<GateId>> {
        let (operation, shape, operands) =
            (opcode.operation(), self.instance.shapes[node], &self.rule.nodes[node].operands);
        if is_move(operation) && scalar::signature(operation).is_none() {
            return self.moved(opcode.op(), shape, operands);
        }
        let zeros: Vec<Value> =
            operands.iter().map(|&operand| Value::from_fn(self.instance.shapes[operand], |_| 0)).collect();
        if scalar::evaluate(operation, shape, &zeros) == Err(Failure::Unmodeled) {
            return None;
        }
        let types: Vec<ScalarType> = zeros.iter().map(|zero| zero.shape.scalar).collect();
        let Some(function) = LaneFunction::new(operation, shape.scalar, &types) else {
            return Some(self.whole(node));
        };
        let lane = |lane: usize| {
            let inputs = operands
                .iter()
                .map(|&operand| self.lanes[operand][lane % self.lanes[operand].len()])
                .collect();
            self.gate(node, GateKind::Lane(operation, function), inputs)
        };
        Some((0..shape.lanes()).map(lane).collect())
    }

    fn whole(&mut self, node: NodeId) -> Vec<GateId> {
        let inputs: Vec<GateId> = self.rule.nodes[node]
            .operands
            .iter()
            .flat_map(|&operand| &self.lanes[operand])
            .copied()
            .collect();
        (0..self.instance.shapes[node].lanes())
            .map(|lane| self.gate(node, GateKind::Whole(node, lane), inputs.clone()))
            .collect()
    }

    /// The lanes of an instruction that only takes composites apart or puts them together.
    fn moved(&self, op: Op, shape: Shape, operands: &[NodeId]) -> Option<Vec<GateId>> {
        let ids = match op {
            Op::CompositeExtract => 1,
            Op::CompositeInsert | Op::VectorShuffle => 2,
            _ => operands.len(),
        };
        let (ids, words) = operands.split_at_checked(ids)?;
        let words: Vec<usize> = words
            .iter()
            .map(|&word| Some(self.constant(self.lanes[word][0])? as usize))
            .collect::<Option<_>>()?;
        let shapes: Vec<Shape> = ids.iter().map(|&id| self.instance.shapes[id]).collect();
        let all: Vec<GateId> = ids.iter().flat_map(|&id| &self.lanes[id]).copied().collect();
        let is_vector = |shape: &Shape| shape.rows > 1 && shape.columns == 1;
        let lanes = match (op, &shapes[..]) {
            _ if shapes.iter().any(|other| other.scalar != shape.scalar) => return None,
            (Op::CompositeExtract, &[whole]) => all[element(whole, &words, shape)?].to_vec(),
            (Op::CompositeInsert, &[part, whole]) => {
                let mut lanes = self.lanes[ids[1]].clone();
                lanes[element(whole, &words, part)?].copy_from_slice(&self.lanes[ids[0]]);
                lanes
            }
            (Op::VectorShuffle, _) if shapes.iter().chain([&shape]).all(is_vector) => {
                words.iter().map(|&word| all.get(word).copied()).collect::<Option<_>>()?
            }
            (Op::CompositeConstruct, [_, _, ..])
                if is_vector(&shape) && shapes.iter().all(|part| part.columns == 1) =>
            {
                all
            }
            (Op::CompositeConstruct | Op::ConstantComposite, [first, ..])
                if shapes.iter().all(|part| part == first) =>
            {
                element(shape, &[0], *first).map(|_| all)?
            }
            _ => return None,
        };
        Some(lanes).filter(|lanes| lanes.len() == shape.lanes())
    }

    fn number(&mut self, node: NodeId, number: Number) -> Option<Vec<GateId>> {
        let value = number.at(self.instance.shapes[node])?;
        Some(vec![self.gate(node, GateKind::Constant(value.lanes[0]), Vec::new()); value.shape.lanes()])
    }

    fn constant(&self, gate: GateId) -> Option<u64> {
        if let GateKind::Constant(bits) = self.gates[gate].kind { Some(bits) } else { None }
    }

    /// Adds a gate. One with constant operands is folded, since literal operands must be known here.
    fn gate(&mut self, node: NodeId, mut kind: GateKind, operands: Vec<GateId>) -> GateId {
        if let GateKind::Lane(_, function) = kind
            && let Some(known) =
                operands.iter().map(|&gate| self.constant(gate)).collect::<Option<Vec<u64>>>()
            && let Ok(bits) = function.apply(std::array::from_fn(|at| known.get(at).copied().unwrap_or(0)))
        {
            kind = GateKind::Constant(bits);
        }
        let role = match node < self.rule.matched {
            true => Role::Matched,
            false if self.rule.is_constant(node) => Role::Computed,
            false => Role::Built,
        };
        self.gates.push(Gate { kind, ty: self.instance.shapes[node].scalar, operands, role });
        self.gates.len() - 1
    }
}

/// The lanes of `whole` at `path`, if they are a `part`.
fn element(whole: Shape, path: &[usize], part: Shape) -> Option<std::ops::Range<usize>> {
    let (rows, columns) = (usize::from(whole.rows), usize::from(whole.columns));
    let (start, len) = match *path {
        [row] if columns == 1 && rows > 1 && row < rows => (row, 1),
        [column] if columns > 1 && column < columns => (column * rows, rows),
        [column, row] if columns > 1 && column < columns && row < rows => (column * rows + row, 1),
        _ => return None,
    };
    (part.columns == 1 && part.lanes() == len).then_some(start..start + len)
}
