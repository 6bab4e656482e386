//! A rule as it was written, with its names resolved and its types inferred.
//!
//! A rule is a small DAG. A name that is used twice is one node with two users, and each node comes after its operands.
//! The nodes of the pattern come first.

use std::ops::Range;

use spirel_core::grammar::Decoration;
use spirel_core::scalar::{ScalarType, Sort};
use spirel_core::{Diagnostic, Location};

use crate::native::Native;
use crate::number::Number;
use crate::tables::Type;
use crate::{FastMathFlags, Opcode};

pub(crate) type NodeId = usize;

/// One rewrite rule.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    pub(crate) name: String,
    /// The location of the rule's name.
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
    pub kind: NodeKind,
    pub operands: Vec<NodeId>,
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum NodeKind {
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

/// A type constraint that the matcher must test, as a valid module does not guarantee it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Demand {
    Sort(NodeId, Sort),
    Scalar(NodeId, ScalarType),
    Lanes(NodeId, u8),
    SameScalar(NodeId, NodeId),
    SameLanes(NodeId, NodeId),
}

/// The results of type inference, by node.
#[derive(Clone, Debug, Default)]
pub(crate) struct Types {
    /// The node's type, in terms of the pattern's nodes.
    pub of: Vec<Type>,
    pub bounds: Vec<Bounds>,
    pub constants: Vec<bool>,
    pub demands: Vec<Demand>,
}

/// The types that a node may have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub sort: Sort,
    pub scalar: Option<ScalarType>,
    pub lanes: Option<u8>,
    /// Nodes with the same number here have the same type of lane.
    pub scalar_class: NodeId,
    pub lanes_class: NodeId,
}

impl Rule {
    /// The rule's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The fast-math flags that the rule needs.
    pub fn fast_math_flags(&self) -> FastMathFlags {
        self.fast_math_flags
    }

    /// A diagnostic that points at the rule's name.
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
            && !matches!(
                self.nodes[node].kind,
                NodeKind::Word(_) | NodeKind::Variable(_, Binds::Word | Binds::Range)
            )
    }

    /// The opcode of `node`, if it is an instruction.
    pub(crate) fn opcode(&self, node: NodeId) -> Option<Opcode> {
        if let NodeKind::Inst(opcode) = self.nodes[node].kind { Some(opcode) } else { None }
    }

    /// The length of the shortest path from `top` down to each node.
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
