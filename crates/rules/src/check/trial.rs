//! Evaluates a circuit on one input, and compares the two sides of its rule.

use spirel_core::grammar::Op;
use spirel_core::scalar::number::{
    decode_float, encode_float, float_format, power_of_two, sign_bit, sign_extend, smallest_normal,
};
use spirel_core::scalar::{self, Failure, Operation, ScalarType, Value};

use super::circuit::{Circuit, Gate, GateId, GateKind, Role};
use crate::rule::{NodeId, NodeKind};
use crate::{Argument, FastMathFlags};

/// The error bound of a rule that may lose accuracy: results may differ in this many low bits, at the scale of the
/// largest intermediate value.
const LOSSY_ERROR_BITS: i32 = 5;
/// The error bound of a rule that only approximates: results may differ in this many low bits, at their own scale.
const APPROXIMATE_ERROR_BITS: i32 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    /// The rule does not fire, or may assume that this input never comes.
    Excluded,
    Agrees,
    Differs,
    /// The right side is undefined where the left is not.
    Undefined,
}

pub(super) struct Trial<'a> {
    circuit: &'a Circuit<'a>,
    values: Vec<Result<u64, Failure>>,
}

impl<'a> Trial<'a> {
    pub fn new(circuit: &'a Circuit<'a>) -> Self {
        Trial { circuit, values: Vec::new() }
    }

    pub fn run(&mut self, input: &[u64]) -> Outcome {
        let (circuit, mut input) = (self.circuit, input.iter());
        self.values.clear();
        for gate in &circuit.gates {
            let value = match gate.kind {
                GateKind::Input => Ok(*input.next().expect("a sample has every input")),
                _ => self.evaluate(gate),
            };
            if self.excludes(gate, value) {
                return Outcome::Excluded;
            }
            self.values.push(value);
        }
        if circuit.conditions.iter().any(|&(a, b)| self.values[a] != self.values[b]) {
            return Outcome::Excluded;
        } else if self.values.contains(&Err(Failure::UndefinedBehavior)) {
            return Outcome::Undefined;
        }
        let mut outcomes =
            circuit.replacements().map(|(old, new)| match (self.values[old], self.values[new]) {
                (Ok(_), Err(_)) => Outcome::Undefined,
                (Ok(a), Ok(b)) if !self.are_alike(circuit.gates[old].ty, a, b) => Outcome::Differs,
                _ => Outcome::Agrees,
            });
        outcomes.find(|&outcome| outcome != Outcome::Agrees).unwrap_or(Outcome::Agrees)
    }

    fn evaluate(&self, gate: &Gate) -> Result<u64, Failure> {
        let operand = |at: usize| {
            gate.operands
                .get(at)
                .map_or(Ok(0), |&gate| self.values[gate].map_err(|_| Failure::UndefinedValue))
        };
        match gate.kind {
            GateKind::Constant(bits) => Ok(bits),
            GateKind::Lane(Operation::Core(Op::Select), _) => operand(if operand(0)? != 0 { 1 } else { 2 }),
            GateKind::Lane(_, function) => {
                function.apply([operand(0)?, operand(1)?, operand(2)?, operand(3)?])
            }
            GateKind::Whole(node, lane) => Ok(self.whole(node)?.lanes[lane]),
            GateKind::Input => Err(Failure::Unmodeled),
        }
    }

    fn whole(&self, node: NodeId) -> Result<Value, Failure> {
        let rule = self.circuit.rule;
        let operands = rule.nodes[node].operands.iter().copied();
        match &rule.nodes[node].kind {
            NodeKind::Native(native) => {
                let argument = |node: NodeId| Argument {
                    shape: Some(self.circuit.instance.shapes[node]),
                    constant: self.value(node).ok().filter(|_| rule.is_constant(node)),
                };
                (native.body)(&operands.map(argument).collect::<Vec<_>>()).ok_or(Failure::UndefinedValue)
            }
            NodeKind::Inst(opcode) => {
                let operands: Vec<Value> = operands.map(|node| self.value(node)).collect::<Result<_, _>>()?;
                scalar::evaluate(opcode.operation(), self.circuit.instance.shapes[node], &operands)
            }
            _ => Err(Failure::Unmodeled),
        }
    }

    /// What a node gave in the last run.
    pub fn value(&self, node: NodeId) -> Result<Value, Failure> {
        let lanes = self.circuit.lanes[node]
            .iter()
            .map(|&gate| self.values[gate].map_err(|_| Failure::UndefinedValue));
        let lanes: Vec<u64> = lanes.collect::<Result<_, _>>()?;
        Ok(Value::from_fn(self.circuit.instance.shapes[node], |at| lanes[at]))
    }

    fn excludes(&self, gate: &Gate, value: Result<u64, Failure>) -> bool {
        let fast_math_flags = self.circuit.rule.fast_math_flags;
        match (value, gate.ty) {
            (Err(Failure::UndefinedValue), _) => gate.role == Role::Computed,
            (Err(_), _) => gate.role != Role::Built,
            (Ok(bits), ScalarType::Float(width)) => {
                let x = decode_float(bits, width);
                let is_assumed_away = x.is_nan() && fast_math_flags.contains(FastMathFlags::NO_NAN)
                    || x.is_infinite() && fast_math_flags.contains(FastMathFlags::NO_INF);
                // Other rounding moves the points at which values overflow and underflow.
                let is_extreme = x.is_infinite() || x != 0.0 && x.abs() < smallest_normal(width);
                match gate.role {
                    _ if fast_math_flags.intersects(FastMathFlags::LOSSY) && is_extreme => true,
                    Role::Matched if fast_math_flags.contains(FastMathFlags::APPROXIMATE) => {
                        is_assumed_away || is_extreme || x == 0.0 && self.may_underflow(gate, width)
                    }
                    role => role == Role::Matched && is_assumed_away,
                }
            }
            _ => false,
        }
    }

    /// Whether the square of an operand is too small to be normal.
    fn may_underflow(&self, gate: &Gate, width: u8) -> bool {
        let operands = gate.operands.iter().filter_map(|&operand| self.values[operand].ok());
        operands.map(|bits| decode_float(bits, width)).any(|x| x != 0.0 && x * x < smallest_normal(width))
    }

    fn are_alike(&self, ty: ScalarType, a: u64, b: u64) -> bool {
        let (ScalarType::Float(width), true) = (ty, a != b) else { return a == b };
        let (a, b, fast_math_flags) =
            (decode_float(a, width), decode_float(b, width), self.circuit.rule.fast_math_flags);
        if a == b {
            return fast_math_flags.contains(FastMathFlags::NO_SIGNED_ZERO);
        }
        let error = |(gate, value): (&Gate, &Result<u64, Failure>)| match (gate.ty, *value) {
            (ScalarType::Float(width), Ok(bits)) => {
                decode_float(bits, width).abs() * power_of_two(LOSSY_ERROR_BITS - float_format(width).1)
            }
            _ => 0.0,
        };
        let tolerance = || self.circuit.gates.iter().zip(&self.values).map(error).fold(0.0, f64::max);
        // Infinity is the neighbour of the largest number.
        let largest = decode_float(encode_float(f64::INFINITY, width) - 1, width);
        let limit = match fast_math_flags.intersects(FastMathFlags::LOSSY) {
            true => tolerance(),
            false => a.abs() * power_of_two(APPROXIMATE_ERROR_BITS - float_format(width).1),
        };
        let is_near = (a - b.clamp(-largest, largest)).abs() <= limit;
        a.is_nan() && b.is_nan() || fast_math_flags.intersects(FastMathFlags::ROUNDING) && is_near
    }

    /// Describes the last run as a counterexample.
    pub fn refutation(&self) -> String {
        let (rule, shapes) = (self.circuit.rule, &self.circuit.instance.shapes);
        let variables = rule.nodes.iter().enumerate().filter_map(|(node, data)| match &data.kind {
            NodeKind::Variable(name, _) => {
                Some(format!("{name}: {} = {}", shapes[node].scalar, self.show(node)))
            }
            _ => None,
        });
        let side =
            |nodes: &[NodeId]| nodes.iter().map(|&node| self.show(node)).collect::<Vec<_>>().join(", ");
        let right = match self.values.contains(&Err(Failure::UndefinedBehavior)) {
            true => "has undefined behaviour".into(),
            false => format!("gives {}", side(&rule.results)),
        };
        let (inputs, left) = (variables.collect::<Vec<_>>().join(", "), side(&rule.roots));
        let is_shown = |node: NodeId| {
            rule.roots.contains(&node) || matches!(rule.nodes[node].kind, NodeKind::Variable(..))
        };
        let is_new = |&node: &NodeId| {
            (0..rule.matched).all(|other| !is_shown(other) || shapes[other].scalar != shapes[node].scalar)
        };
        let mut inner = (0..rule.matched)
            .filter(|&node| rule.opcode(node).is_some() && shapes[node].scalar != ScalarType::Bool);
        let through =
            inner.find(is_new).map_or(String::new(), |node| format!(", through {}", shapes[node].scalar));
        format!("by {inputs}{through}: the left side gives {left}, and the right {right}")
    }

    fn show(&self, node: NodeId) -> String {
        let lane = |&gate: &GateId| match (self.values[gate], self.circuit.gates[gate].ty) {
            (Err(_), _) => "an undefined value".into(),
            (Ok(bits), ScalarType::Bool) => (bits != 0).to_string(),
            (Ok(bits), ScalarType::Int(width)) if bits == sign_bit(width) => {
                format!("{} (INT_MIN)", sign_extend(bits, width))
            }
            (Ok(bits), ScalarType::Int(width)) => sign_extend(bits, width).to_string(),
            (Ok(bits), ScalarType::Float(64)) => format!("{:?}", decode_float(bits, 64)),
            (Ok(bits), ScalarType::Float(width)) => format!("{:?}", decode_float(bits, width) as f32),
        };
        match &self.circuit.lanes[node].iter().map(lane).collect::<Vec<String>>()[..] {
            [only] => only.clone(),
            lanes => format!("({})", lanes.join(", ")),
        }
    }
}
