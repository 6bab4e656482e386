//! Infers the type of each node of a rule, by unification.
//!
//! A type has two halves, the type of a lane and the number of lanes, and each is unified separately. What
//! the pattern's instructions say of them is *given*: it holds in any valid module. What annotations, guards
//! and results add is *demanded*, and becomes tests in the matcher. So `(Select c true false) => c` needs
//! no guard to say that `c` has as many lanes as the result.

use std::ops::Range;

use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_core::scalar::{self, ScalarType, Sort};
use spirel_core::{Diagnostic, Location, Result};

use crate::Rule;
use crate::rule::{Binds, Bounds, Demand, Guard, NodeId, NodeKind, Types};
use crate::signature::{LaneConstraint, is_move, signature};
use crate::tables::{Lanes, Scalar, Type};

/// What follows a `:`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Annotation<'a> {
    Sort(Sort),
    Scalar(ScalarType),
    Lanes(u8),
    Variable(&'a str),
}

/// Rules are small, so each node holds all that is known of it, and unifying updates every node of a class.
struct Unifier<'a> {
    rule: &'a Rule,
    bounds: Vec<Bounds>,
    /// The location of any error.
    span: Range<usize>,
}

pub(super) fn types(rule: &Rule, annotations: &[(NodeId, Annotation<'_>, Range<usize>)]) -> Result<Types> {
    let open =
        |node| Bounds { sort: Sort::Any, scalar: None, lanes: None, scalar_class: node, lanes_class: node };
    let mut unifier = Unifier { rule, bounds: (0..rule.nodes.len()).map(open).collect(), span: 0..0 };
    (0..rule.matched).try_for_each(|node| unifier.node(node))?;
    let given = unifier.bounds.clone();

    (rule.matched..rule.nodes.len()).try_for_each(|node| unifier.node(node))?;
    for (node, annotation, span) in annotations {
        unifier.span = span.clone();
        let first = annotations.iter().find(|other| other.1 == *annotation).map_or(*node, |other| other.0);
        match *annotation {
            Annotation::Sort(sort) => unifier.narrow(*node, sort, None),
            Annotation::Scalar(scalar) => unifier.narrow(*node, Sort::of(scalar), Some(scalar)),
            Annotation::Lanes(lanes) => unifier.fix_lanes(*node, Some(lanes)),
            Annotation::Variable(_) => unifier.unify(first, *node),
        }?;
    }
    let constants = constants(rule)?;
    for &guard in &rule.guards {
        unifier.guard(guard, &constants)?;
    }
    for (&root, &result) in rule.roots.iter().zip(&rule.results) {
        unifier.point_at(result);
        let has_value = |node| rule.opcode(node).is_none_or(|opcode| opcode.has_result());
        if has_value(root) != has_value(result) {
            return Err(
                unifier.error("an instruction and its replacement must both give a value, or neither".into())
            );
        }
        unifier.unify(root, result)?;
    }
    // Roots come first, so that a new instruction takes its signedness from a root.
    let values: Vec<NodeId> = rule
        .roots
        .iter()
        .copied()
        .chain((0..rule.matched).rev().filter(|&node| rule.is_matched_value(node)))
        .collect();
    let of = (0..rule.nodes.len()).map(|node| unifier.type_of(node, &values)).collect::<Result<_>>()?;
    Ok(Types { of, demands: demands(&given, &unifier.bounds, &values), bounds: unifier.bounds, constants })
}

/// Which nodes are known when the rule fires.
fn constants(rule: &Rule) -> Result<Vec<bool>> {
    let mut constants = Vec::new();
    for (id, node) in rule.nodes.iter().enumerate() {
        let of_constants = node.operands.iter().all(|&operand| constants[operand]);
        constants.push(match &node.kind {
            NodeKind::Variable(_, binds) => matches!(binds, Binds::Constant | Binds::Word),
            NodeKind::Inst(opcode) if id < rule.matched => opcode.op() == Op::ConstantComposite,
            NodeKind::Inst(opcode) if matches!(opcode.effect(), Effect::Declaration | Effect::Allocates) => {
                let error = Diagnostic::new("misplaced", format!("a rule cannot make `{opcode}`"));
                return Err(error.at(Location::Text(node.span.clone())));
            }
            NodeKind::Inst(opcode) => {
                let operation = opcode.operation();
                let takes_words = is_move(operation) && scalar::signature(operation).is_none();
                of_constants && signature(operation).is_some() && !takes_words
            }
            NodeKind::AsWord => require_constant(rule, node.operands[0], &constants).map(|()| true)?,
            NodeKind::Width | NodeKind::Lanes | NodeKind::Native(_) => {
                let made = node.operands.iter().find(|&&operand| operand >= rule.matched);
                made.map_or(Ok(()), |&made| require_constant(rule, made, &constants)).map(|()| true)?
            }
            NodeKind::Number(_) | NodeKind::Word(_) => true,
        });
    }
    Ok(constants)
}

fn require_constant(rule: &Rule, node: NodeId, constants: &[bool]) -> Result<()> {
    if constants[node] {
        return Ok(());
    }
    let depths = rule.depths(node);
    let culprit = (0..=node).find_map(|below| match &rule.nodes[below].kind {
        NodeKind::Variable(name, Binds::Value) if depths[below].is_some() => Some(name),
        _ => None,
    });
    let error = Diagnostic::new("not-constant", "this must be known when the rule fires")
        .at(Location::Text(rule.nodes[node].span.clone()));
    Err(match culprit {
        Some(name) => error.with_help(format!("to match only a constant, write `#{name}` in the pattern")),
        None => error.with_help("only arithmetic on constants is computed"),
    })
}

/// What must be tested so that `given` becomes `all`.
fn demands(given: &[Bounds], all: &[Bounds], values: &[NodeId]) -> Vec<Demand> {
    let mut demands = Vec::new();
    let first = |bounds: &[Bounds], node: NodeId, class: fn(&Bounds) -> NodeId| {
        values.iter().copied().find(|&other| class(&bounds[other]) == class(&bounds[node])).unwrap_or(node)
    };
    for &node in values {
        let (had, has) = (given[node], all[node]);
        if first(given, node, |bounds| bounds.scalar_class) == node {
            demands.extend(match (has.scalar, first(all, node, |bounds| bounds.scalar_class)) {
                (Some(scalar), _) => had.scalar.is_none().then_some(Demand::Scalar(node, scalar)),
                (None, other) if other != node => Some(Demand::SameScalar(other, node)),
                (None, _) => (had.sort != has.sort).then_some(Demand::Sort(node, has.sort)),
            });
        }
        if first(given, node, |bounds| bounds.lanes_class) == node {
            demands.extend(match (has.lanes, first(all, node, |bounds| bounds.lanes_class)) {
                (Some(lanes), _) => had.lanes.is_none().then_some(Demand::Lanes(node, lanes)),
                (None, other) => (other != node).then_some(Demand::SameLanes(other, node)),
            });
        }
    }
    demands
}

impl Unifier<'_> {
    /// Applies the constraints that a node puts on its own type and on those of its operands.
    fn node(&mut self, id: NodeId) -> Result<()> {
        let node = &self.rule.nodes[id];
        self.point_at(id);
        match &node.kind {
            NodeKind::Variable(_, Binds::Value | Binds::Constant | Binds::Range) => Ok(()),
            NodeKind::Variable(_, Binds::Word) | NodeKind::Word(_) => {
                self.narrow(id, Sort::Int, Some(ScalarType::Int(32)))?;
                self.fix_lanes(id, Some(1))
            }
            NodeKind::AsWord => {
                self.narrow(id, Sort::Int, None)?;
                self.unify(id, node.operands[0])
            }
            NodeKind::Number(number) => self.narrow(id, number.sort(), None),
            NodeKind::Width | NodeKind::Lanes => self.narrow(id, Sort::Int, None),
            NodeKind::Native(native) => match node.operands.first() {
                Some(&first) if !native.is_test => self.unify(id, first),
                _ => self.narrow(id, Sort::Bool, None).and_then(|()| self.fix_lanes(id, Some(1))),
            },
            NodeKind::Inst(opcode) => {
                let (mut tied_scalar, mut tied_lanes) = (None, None);
                let is_single = |&&operand: &&NodeId| {
                    !matches!(self.rule.nodes[operand].kind, NodeKind::Variable(_, Binds::Range))
                };
                let members: Vec<NodeId> =
                    [&id].into_iter().chain(node.operands.iter().take_while(is_single)).copied().collect();
                for (slot, member) in signature(opcode.operation()).into_iter().flatten().zip(members) {
                    self.point_at(if member < self.rule.matched && id >= self.rule.matched {
                        id
                    } else {
                        member
                    });
                    self.narrow(member, slot.sort, None)?;
                    if slot.tied {
                        self.unify_scalars(*tied_scalar.get_or_insert(member), member)?;
                    }
                    match slot.lanes {
                        LaneConstraint::Tied => {
                            self.unify_lanes(*tied_lanes.get_or_insert(member), member)?
                        }
                        LaneConstraint::One => self.fix_lanes(member, Some(1))?,
                        LaneConstraint::Free => {}
                    }
                }
                Ok(())
            }
        }
    }

    fn guard(&mut self, guard: Guard, constants: &[bool]) -> Result<()> {
        let (Guard::Holds(node, _) | Guard::Defined(node) | Guard::Equal(_, node)) = guard else {
            return Ok(());
        };
        require_constant(self.rule, node, constants)?;
        self.point_at(node);
        match guard {
            Guard::Holds(..) => self.narrow(node, Sort::Bool, None),
            Guard::Equal(bound, _) => self.unify(bound, node),
            _ => Ok(()),
        }
    }

    fn type_of(&mut self, node: NodeId, values: &[NodeId]) -> Result<Type> {
        let own = self.bounds[node];
        let like = |is_alike: &dyn Fn(&Bounds) -> bool| {
            values.iter().find(|&&value| is_alike(&self.bounds[value])).map(|&value| value as u32)
        };
        let lanes = like(&|other| other.lanes_class == own.lanes_class)
            .map_or(Lanes::Are(own.lanes.unwrap_or(1)), Lanes::Of);
        let scalar = match (like(&|other| other.scalar_class == own.scalar_class), own.scalar, own.sort) {
            (Some(value), ..) => Scalar::Of(value),
            (None, Some(scalar), _) => Scalar::Is(scalar),
            (None, None, Sort::Float) => Scalar::Is(ScalarType::Float(32)),
            (None, None, sort) if sort == Sort::Int || node < self.rule.matched => {
                Scalar::Is(ScalarType::Int(32))
            }
            _ => {
                self.point_at(node);
                return Err(self.error("the type of this is not known".into()).with_help(
                    "name a type in the pattern, as in `x:T`, and give it to the instruction, as in `(Load:T p)`",
                ));
            }
        };
        Ok(Type { scalar, lanes })
    }

    fn unify(&mut self, a: NodeId, b: NodeId) -> Result<()> {
        self.unify_scalars(a, b)?;
        self.unify_lanes(a, b)
    }

    fn unify_scalars(&mut self, a: NodeId, b: NodeId) -> Result<()> {
        let (first, second) = (self.bounds[a], self.bounds[b]);
        self.narrow(b, first.sort, first.scalar)?;
        self.narrow(a, second.sort, second.scalar)?;
        let class = self.bounds.iter_mut().filter(|bounds| bounds.scalar_class == second.scalar_class);
        class.for_each(|bounds| bounds.scalar_class = first.scalar_class);
        Ok(())
    }

    fn unify_lanes(&mut self, a: NodeId, b: NodeId) -> Result<()> {
        let (first, second) = (self.bounds[a], self.bounds[b]);
        self.fix_lanes(b, first.lanes)?;
        self.fix_lanes(a, second.lanes)?;
        let class = self.bounds.iter_mut().filter(|bounds| bounds.lanes_class == second.lanes_class);
        class.for_each(|bounds| bounds.lanes_class = first.lanes_class);
        Ok(())
    }

    fn narrow(&mut self, node: NodeId, sort: Sort, scalar: Option<ScalarType>) -> Result<()> {
        let (own, scalar) = (self.bounds[node], scalar.or((sort == Sort::Bool).then_some(ScalarType::Bool)));
        if sort == Sort::Any {
            return Ok(());
        } else if own.sort != Sort::Any && own.sort != sort
            || own.scalar.zip(scalar).is_some_and(|(a, b)| a != b)
        {
            let error = self.error(format!(
                "expected {}, found {}",
                describe(sort, scalar),
                describe(own.sort, own.scalar)
            ));
            let is_number = matches!(self.rule.nodes[node].kind, NodeKind::Number(_)) && sort == Sort::Float;
            return Err(if is_number { error.with_help("a float has a point, as in `1.0`") } else { error });
        }
        let class = self.bounds.iter_mut().filter(|bounds| bounds.scalar_class == own.scalar_class);
        class.for_each(|bounds| (bounds.sort, bounds.scalar) = (sort, own.scalar.or(scalar)));
        Ok(())
    }

    fn fix_lanes(&mut self, node: NodeId, lanes: Option<u8>) -> Result<()> {
        let own = self.bounds[node];
        if let Some((found, expected)) = own.lanes.zip(lanes).filter(|(a, b)| a != b) {
            return Err(self.error(format!("expected {expected} lanes, found {found}")));
        }
        let class = self.bounds.iter_mut().filter(|bounds| bounds.lanes_class == own.lanes_class);
        class.for_each(|bounds| bounds.lanes = own.lanes.or(lanes));
        Ok(())
    }

    fn point_at(&mut self, node: NodeId) {
        self.span = self.rule.nodes[node].span.clone();
    }

    fn error(&self, message: String) -> Diagnostic {
        Diagnostic::new("type-mismatch", message).at(Location::Text(self.span.clone()))
    }
}

fn describe(sort: Sort, scalar: Option<ScalarType>) -> String {
    match scalar {
        Some(scalar) => scalar.to_string(),
        None => sort.to_string(),
    }
}
