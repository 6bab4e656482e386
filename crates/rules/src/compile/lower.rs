//! Lowers one variant of a rule: its pattern and guards to predicates, and its results to terms.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Category, OperandSpec, Quantifier};
use spirel_core::scalar::{ScalarType, Shape, Sort};

use super::roots::Route;
use crate::matcher::splat;
use crate::native::Native;
use crate::number::Number;
use crate::rule::{Binds, Demand, Guard, NodeId, NodeKind};
use crate::tables::{Lanes, NEAR, Question, Scalar, Span, Term, TermId, Type};
use crate::{Opcode, Rule};

/// A question, and the answer that a rule needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Predicate {
    pub question: Question,
    pub answer: u64,
    /// How many loops over users the matcher must be in, or be entering, when it asks.
    pub depth: u8,
}

pub(crate) struct Lowered {
    /// The predicates, from the root downwards.
    pub predicates: Vec<Predicate>,
    pub matched: Vec<TermId>,
    pub roots: Vec<TermId>,
    pub results: Vec<TermId>,
}

impl Lowered {
    /// Whether this variant subsumes `other`, and so matches wherever that does.
    pub fn asks_no_more_than(&self, other: &Lowered) -> bool {
        let follows = |own: &Predicate, from: &Predicate| {
            (own.question, own.answer) == (from.question, from.answer)
                || matches!((own.question, from.question), (Question::IsConstant(a), Question::Splat(b, _)) if a == b)
        };
        self.predicates.iter().all(|own| other.predicates.iter().any(|from| follows(own, from)))
    }

    pub fn is_contradictory(&self) -> bool {
        let clash = |a: &Predicate, b: &Predicate| a.question == b.question && a.answer != b.answer;
        self.predicates.iter().any(|a| self.predicates.iter().any(|b| clash(a, b)))
    }
}

/// The terms of all rules, interned.
#[derive(Default)]
pub(crate) struct Pool {
    pub terms: Vec<Term>,
    pub lists: Vec<TermId>,
    pub natives: Vec<Native>,
    known_terms: FxHashMap<Term, TermId>,
    known_lists: FxHashMap<Vec<TermId>, Span>,
}

impl Pool {
    fn term(&mut self, term: Term) -> TermId {
        *self.known_terms.entry(term).or_insert_with(|| Span::push(&mut self.terms, [term]).0)
    }

    pub fn list(&mut self, terms: &[TermId]) -> Span {
        *self
            .known_lists
            .entry(terms.into())
            .or_insert_with(|| Span::push(&mut self.lists, terms.iter().copied()))
    }

    fn native(&mut self, native: &Native) -> u32 {
        let known = self.natives.iter().position(|other| Arc::ptr_eq(&other.body, &native.body));
        known.map_or_else(|| Span::push(&mut self.natives, [native.clone()]).0, |at| at as u32)
    }
}

struct Lowerer<'a> {
    rule: &'a Rule,
    swapped: &'a [NodeId],
    pool: &'a mut Pool,
    /// The term of each node. For a node of the pattern, that is the position of its first occurrence.
    terms: Vec<Option<TermId>>,
    predicates: Vec<Predicate>,
    depth: u8,
}

/// `swapped` lists the instructions whose first two operands change places.
pub(super) fn lower(rule: &Rule, route: &Route, swapped: &[NodeId], pool: &mut Pool) -> Lowered {
    let [root, ..] = NEAR.map(|term| pool.term(term));
    let mut lowerer = Lowerer {
        rule,
        swapped,
        pool,
        terms: vec![None; rule.nodes.len()],
        predicates: Vec::new(),
        depth: 0,
    };
    lowerer.descend(route.start, root);
    route.climbs.iter().for_each(|&(shared, top)| lowerer.climb(shared, top));
    (0..rule.matched).for_each(|node| lowerer.number(node));
    rule.types.demands.iter().for_each(|&demand| lowerer.demand(demand));
    rule.guards.iter().for_each(|&guard| lowerer.guard(guard));

    let insts: Vec<NodeId> = (0..rule.matched).filter(|&node| rule.opcode(node).is_some()).collect();
    let [matched, roots, results] = [&insts, &rule.roots, &rule.results]
        .map(|nodes| nodes.iter().map(|&node| lowerer.term(node)).collect());
    Lowered { predicates: lowerer.predicates, matched, roots, results }
}

impl Lowerer<'_> {
    fn require(&mut self, question: Question, answer: impl Into<u64>) {
        let predicate = Predicate { question, answer: answer.into(), depth: self.depth };
        if !self.predicates.iter().any(|known| (known.question, known.answer) == (question, predicate.answer))
        {
            self.predicates.push(predicate);
        }
    }

    fn require_equal(&mut self, a: TermId, b: TermId) {
        self.require(Question::Equal(a.min(b), a.max(b)), true);
    }

    fn descend(&mut self, node: NodeId, at: TermId) {
        if let Some(first) = self.terms[node] {
            return self.require_equal(first, at);
        }
        self.terms[node] = Some(at);
        match self.rule.nodes[node].kind {
            NodeKind::Variable(_, Binds::Constant) => self.require(Question::IsConstant(at), true),
            NodeKind::Word(word) => self.require(Question::Word(at), word),
            NodeKind::Inst(opcode) => self.instruction(node, opcode, at),
            _ => {}
        }
    }

    fn instruction(&mut self, node: NodeId, mut opcode: Opcode, at: TermId) {
        let mut operands = self.rule.nodes[node].operands.clone();
        if let Some(other) = opcode.swapped().filter(|_| self.swapped.contains(&node)) {
            opcode = other;
            operands.swap(0, 1);
        }
        self.require(Question::Opcode(at), opcode.0);
        let range = operands
            .pop_if(|last| matches!(self.rule.nodes[*last].kind, NodeKind::Variable(_, Binds::Range)));
        let count = operands.len() as u32;
        let is_one_id =
            |spec: OperandSpec| spec.quantifier == Quantifier::One && spec.kind.category() == Category::Id;
        match range {
            _ if opcode.operands().all(is_one_id) => {}
            Some(_) if count == 0 => {}
            Some(_) => self.require(Question::HasOperands(at, count), true),
            None => self.require(Question::OperandCount(at), count),
        }
        let singles = operands.into_iter().zip((0..).map(|position| Term::Operand(at, position)));
        for (operand, term) in singles.chain(range.map(|range| (range, Term::Range(at, count)))) {
            let term = self.pool.term(term);
            self.descend(operand, term);
        }
    }

    /// Matches upwards from `node` to `top`, through users. Matching each user's operands also checks that it uses the
    /// value below at the right position.
    fn climb(&mut self, mut node: NodeId, top: NodeId) {
        let depths = self.rule.depths(top);
        while node != top {
            let is_above = |&user: &NodeId| {
                self.rule.nodes[user].operands.contains(&node)
                    && depths[user].map(|depth| depth + 1) == depths[node]
            };
            let user = (node..=top).find(is_above).expect("a node under a root has a user there");
            if self.terms[user].is_none() {
                let (value, slot) = (self.term(node), self.depth);
                self.depth += 1;
                self.require(Question::EachUser(value, slot), true);
                let at = self.pool.term(Term::User(value, slot));
                self.descend(user, at);
            }
            node = user;
        }
    }

    /// Matches a number. One that has the same value at every width can share a switch with others.
    fn number(&mut self, node: NodeId) {
        let NodeKind::Number(number) = self.rule.nodes[node].kind else { return };
        let scalar = |width| match number.sort() {
            Sort::Bool => ScalarType::Bool,
            Sort::Int => ScalarType::Int(width),
            _ => ScalarType::Float(width.max(16)),
        };
        let answers =
            [64, 32, 16, 8].map(|width| number.at(Shape::vector(scalar(width), 1)).as_ref().and_then(splat));
        let at = self.term(node);
        match answers[0].filter(|&widest| answers.iter().flatten().all(|&answer| answer == widest)) {
            Some(answer) => self.require(Question::Splat(at, number.sort()), answer),
            None => {
                self.require(Question::IsConstant(at), true);
                self.require_number(at, number);
            }
        }
    }

    fn require_number(&mut self, at: TermId, number: Number) {
        let wanted =
            self.pool.term(Term::Number(number, Type { scalar: Scalar::Of(at), lanes: Lanes::Of(at) }));
        self.require_equal(at, wanted);
    }

    fn demand(&mut self, demand: Demand) {
        let (question, answer) = match demand {
            Demand::Sort(node, sort) => (Question::HasSort(self.term(node), sort), 1),
            Demand::Scalar(node, ScalarType::Bool) => (Question::HasSort(self.term(node), Sort::Bool), 1),
            Demand::Scalar(node, scalar) => (Question::HasScalar(self.term(node), scalar), 1),
            Demand::Lanes(node, lanes) => (Question::Lanes(self.term(node)), lanes),
            Demand::SameScalar(a, b) => (Question::SameScalar(self.term(a), self.term(b)), 1),
            Demand::SameLanes(a, b) => (Question::SameLanes(self.term(a), self.term(b)), 1),
        };
        self.require(question, answer);
    }

    fn guard(&mut self, guard: Guard) {
        let (question, answer) = match guard {
            Guard::Holds(node, wanted) => (Question::Truth(self.term(node)), wanted),
            Guard::Defined(node) => (Question::Defined(self.term(node)), true),
            Guard::Equal(a, b) => (Question::Equal(self.term(a), self.term(b)), true),
            Guard::UsedOnce(node, wanted) => (Question::UsedOnce(self.term(node)), wanted),
            Guard::Decorated(node, decoration, wanted) => {
                (Question::Decorated(self.term(node), decoration.0), wanted)
            }
        };
        self.require(question, answer);
    }

    fn term(&mut self, node: NodeId) -> TermId {
        if let Some(term) = self.terms[node] {
            return term;
        }
        let (rule, ty) = (self.rule, self.type_of(node));
        let operands: Vec<TermId> =
            rule.nodes[node].operands.iter().map(|&operand| self.term(operand)).collect();
        let term = match &rule.nodes[node].kind {
            NodeKind::Variable(..) => unreachable!("every node of the pattern has a position"),
            &NodeKind::Number(number) => Term::Number(number, ty),
            &NodeKind::Word(word) => Term::Word(word),
            NodeKind::AsWord => Term::AsWord(operands[0]),
            NodeKind::Width => Term::Width(operands[0], ty),
            NodeKind::Lanes => Term::LaneCount(operands[0], ty),
            NodeKind::Native(native) => Term::Native(self.pool.native(native), self.pool.list(&operands)),
            &NodeKind::Inst(opcode) if rule.is_constant(node) => {
                Term::Compute(opcode, ty, self.pool.list(&operands))
            }
            &NodeKind::Inst(opcode) => Term::Build(opcode, ty, self.pool.list(&operands)),
        };
        *self.terms[node].insert(self.pool.term(term))
    }

    fn type_of(&mut self, node: NodeId) -> Type {
        let mut ty = self.rule.types.of[node];
        if let Scalar::Of(like) = &mut ty.scalar {
            *like = self.term(*like as NodeId);
        }
        if let Lanes::Of(like) = &mut ty.lanes {
            *like = self.term(*like as NodeId);
        }
        ty
    }
}
