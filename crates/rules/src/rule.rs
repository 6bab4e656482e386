//! A rule as it was written, with its names resolved and its types inferred.
//!
//! A rule is a small graph. A name that is used twice is one node with two users, and each node comes after
//! its operands. The nodes of the pattern come first.

use std::fmt;
use std::ops::Range;

use spirel_core::grammar::Decoration;
use spirel_core::scalar::number::{encode_float, sign_bit};
use spirel_core::scalar::{ScalarType, Shape, Sort, Value};
use spirel_core::{Diagnostic, Location};

use crate::native::Native;
use crate::parse::Types;
use crate::{FastMathFlags, Opcode};

pub(crate) type NodeId = usize;

/// One rewrite rule.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub(crate) name: String,
    /// Where its name stands.
    pub(crate) span: Range<usize>,
    pub(crate) benefit: u32,
    pub(crate) fast_math_flags: FastMathFlags,
    pub(crate) nodes: Vec<Node>,
    /// How many of the nodes belong to the pattern.
    pub(crate) matched: usize,
    pub(crate) roots: Vec<NodeId>,
    pub(crate) guards: Vec<Guard>,
    /// What replaces each root.
    pub(crate) results: Vec<NodeId>,
    pub(crate) types: Types,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub operands: Vec<NodeId>,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Variable(String, Binds),
    Number(Number),
    /// A literal operand or an enumerant.
    Word(u32),
    /// Its operand, which is constant, as a literal operand.
    AsWord,
    Inst(Opcode),
    /// The width of its operand's lanes.
    Width,
    /// The number of its operand's lanes.
    Lanes,
    Native(Native),
}

/// What a variable stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Binds {
    Value,
    Constant,
    Word,
    /// All the remaining operands.
    Range,
}

/// A condition beyond the pattern's shape. The flag is false for a negated one.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Guard {
    /// Every lane of a constant has this truth value.
    Holds(NodeId, bool),
    /// A constant can be computed.
    Defined(NodeId),
    Equal(NodeId, NodeId),
    UsedOnce(NodeId, bool),
    Decorated(NodeId, Decoration, bool),
}

/// A constant of no fixed type, which has the same value in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Number {
    Bool(bool),
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    IntMin,
    IntMax,
}

impl Number {
    pub(crate) fn sort(self) -> Sort {
        match self {
            Number::Bool(_) => Sort::Bool,
            Number::Float(_) => Sort::Float,
            Number::Int(_) | Number::IntMin | Number::IntMax => Sort::Int,
        }
    }

    /// Its value at one type, if it fits. An integer may fit with a sign or without.
    pub fn at(self, shape: Shape) -> Option<Value> {
        let bits = match (self, shape.scalar) {
            (Number::Bool(truth), ScalarType::Bool) => truth.into(),
            (Number::Int(int), ScalarType::Int(width)) => {
                (-1 << (width - 1)..1 << width).contains(&i128::from(int)).then_some(int as u64)?
            }
            (Number::IntMin, ScalarType::Int(width)) => sign_bit(width),
            (Number::IntMax, ScalarType::Int(width)) => sign_bit(width) - 1,
            (Number::Float(bits), ScalarType::Float(width)) => encode_float(f64::from_bits(bits), width),
            _ => return None,
        };
        let value = Value::from_fn(shape, |_| bits);
        (!value.has_infinity() || matches!(self, Number::Float(bits) if f64::from_bits(bits).is_infinite()))
            .then_some(value)
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Bool(truth) => write!(f, "{truth}"),
            Number::Int(int) => write!(f, "{int}"),
            Number::Float(bits) => write!(f, "{:?}", f64::from_bits(bits)),
            Number::IntMin => f.write_str("INT_MIN"),
            Number::IntMax => f.write_str("INT_MAX"),
        }
    }
}

impl Rule {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it assumes of floats.
    pub fn fast_math_flags(&self) -> FastMathFlags {
        self.fast_math_flags
    }

    /// A diagnostic that points at its name.
    pub(crate) fn diagnostic(&self, code: &'static str, message: String) -> Diagnostic {
        Diagnostic::new(code, message).at(Location::Text(self.span.clone()))
    }

    /// Whether the value of `node` is known when the rule fires.
    pub(crate) fn is_constant(&self, node: NodeId) -> bool {
        self.types.constants[node]
    }

    /// Whether `node` matches an id, and not literals.
    pub(crate) fn is_matched_value(&self, node: NodeId) -> bool {
        node < self.matched
            && !matches!(self.nodes[node].kind, Kind::Word(_) | Kind::Variable(_, Binds::Word | Binds::Range))
    }

    /// The opcode of `node`, if it is an instruction.
    pub(crate) fn opcode(&self, node: NodeId) -> Option<Opcode> {
        if let Kind::Inst(opcode) = self.nodes[node].kind { Some(opcode) } else { None }
    }

    /// How many steps down from `top` each node lies, at the least.
    pub(crate) fn depths(&self, top: NodeId) -> Vec<Option<u32>> {
        let mut depths = vec![None; self.nodes.len()];
        depths[top] = Some(0);
        for node in (0..=top).rev() {
            let Some(depth) = depths[node] else { continue };
            for &operand in &self.nodes[node].operands {
                depths[operand] = Some(depths[operand].map_or(depth + 1, |known: u32| known.min(depth + 1)));
            }
        }
        depths
    }
}
