//! The matcher, which interprets the decision tree.

use smallvec::SmallVec;
use spirel_core::grammar::Decoration;
use spirel_core::scalar::number::{decode_float, sign_extend};
use spirel_core::scalar::{self, ScalarType, Shape, Value};

use crate::number::Number;
use crate::tables::{Lanes, NEAR, Node, Question, Scalar, Span, Term, TermId, Type};
use crate::{Argument, Opcode, Operand, RuleSet, Subject};

const WORD: Shape = Shape::vector(ScalarType::Int(32), 1);

/// A root at which the pattern and the guards of a rule hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match<I> {
    pub(crate) variant: u32,
    pub(crate) root: I,
    /// The user that each loop had reached.
    pub(crate) users: SmallVec<[I; 2]>,
}

/// The matches at one root.
pub type Matches<I> = SmallVec<[Match<I>; 2]>;

impl RuleSet {
    /// Whether any rule has a root with this opcode.
    #[inline]
    pub fn has_root(&self, opcode: Opcode) -> bool {
        self.rules_of(opcode).is_some()
    }

    /// Every match that starts at `root`, the preferred one first.
    #[inline]
    pub fn matches<S: Subject>(&self, subject: &S, root: S::Id) -> Matches<S::Id> {
        let mut matches = Matches::new();
        let Some(nodes) = self.rules_of(subject.opcode(root)) else { return matches };
        Scope::new(self, subject, root, &[]).visit(nodes, &mut matches);
        if matches.len() > 1 {
            matches.sort_by_key(|found| found.variant);
        }
        matches
    }

    /// The subtree for a root's opcode. Every rule tests that first, and most instructions get no further.
    #[inline]
    fn rules_of(&self, opcode: Opcode) -> Option<Span> {
        if let Some(&nodes) = self.roots.0.get(opcode.0 as usize) {
            return (nodes.1 > 0).then_some(nodes);
        }
        let &[Node::Switch(_, cases)] = self.top.of(&self.nodes) else { return None };
        self.case(cases, opcode.0.into())
    }

    #[inline]
    fn case(&self, cases: Span, answer: u64) -> Option<Span> {
        match cases.of(&self.cases) {
            [only] => (only.0 == answer).then_some(only.1),
            [first, .., last] if answer < first.0 || answer > last.0 => None,
            cases if cases.len() <= 16 => {
                cases.iter().find(|case| case.0 >= answer).filter(|case| case.0 == answer).map(|case| case.1)
            }
            cases => cases.binary_search_by_key(&answer, |case| case.0).ok().map(|at| cases[at].1),
        }
    }

    /// The position of the rule that matched.
    pub fn rule_of<I>(&self, found: &Match<I>) -> usize {
        self.variants[found.variant as usize].rule as usize
    }
}

/// The context in which terms are evaluated. Most questions are about the root and its first two operands, so those are
/// cached. Other positions are looked up at each use.
pub(crate) struct Scope<'a, S: Subject> {
    pub rules: &'a RuleSet,
    pub subject: &'a S,
    /// What is at each of the [`NEAR`] terms, where that is an id.
    near: [Option<S::Id>; NEAR.len()],
    root: S::Id,
    users: &'a [S::Id],
}

impl<'a, S: Subject> Scope<'a, S> {
    #[inline]
    pub fn new(rules: &'a RuleSet, subject: &'a S, root: S::Id, users: &'a [S::Id]) -> Self {
        let near = [
            Some(root),
            subject.operand(root, 0).and_then(Operand::id),
            subject.operand(root, 1).and_then(Operand::id),
        ];
        Scope { rules, subject, near, root, users }
    }

    fn visit(&self, nodes: Span, matches: &mut Matches<S::Id>) {
        for node in nodes.of(&self.rules.nodes) {
            match *node {
                Node::Match(variant) => self.record(variant, matches),
                Node::Switch(Question::EachUser(value, _), cases) => self.visit_users(value, cases, matches),
                Node::Switch(question, cases) => {
                    if let Some(nodes) = self.ask(question).and_then(|answer| self.rules.case(cases, answer))
                    {
                        self.visit(nodes, matches);
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn record(&self, variant: u32, matches: &mut Matches<S::Id>) {
        matches.push(Match { variant, root: self.root, users: SmallVec::from_slice(self.users) })
    }

    #[inline(never)]
    fn visit_users(&self, value: TermId, cases: Span, matches: &mut Matches<S::Id>) {
        for &user in self.id(value).map_or(&[][..], |value| self.subject.users(value)) {
            let users: SmallVec<[S::Id; 4]> = self.users.iter().copied().chain([user]).collect();
            Scope { users: &users, ..*self }.visit(cases.of(&self.rules.cases)[0].1, matches);
        }
    }

    /// Answers a question. This is the fast path, for the commonest cases.
    #[inline(always)]
    fn ask(&self, question: Question) -> Option<u64> {
        match question {
            Question::Opcode(term) => Some(self.subject.opcode(self.id(term)?).0.into()),
            Question::IsConstant(term) => Some(self.subject.is_constant(self.id(term)?).into()),
            Question::Splat(term, _) if !self.subject.is_constant(self.id(term)?) => None,
            Question::Equal(a, b) => match (self.id(a), self.id(b)) {
                (Some(a), Some(b))
                    if a == b || !self.subject.is_constant(a) || !self.subject.is_constant(b) =>
                {
                    Some((a == b).into())
                }
                _ => self.ask_further(question),
            },
            _ => self.ask_further(question),
        }
    }

    #[inline(never)]
    fn ask_further(&self, question: Question) -> Option<u64> {
        let subject = self.subject;
        let alike = |a, b, is_alike: fn(Shape, Shape) -> bool| {
            let (a, b) = (self.id(a)?, self.id(b)?);
            Some(subject.same_type(a, b) || is_alike(subject.shape(a)?, subject.shape(b)?))
        };
        Some(match question {
            Question::OperandCount(term) => subject.operand_count(self.id(term)?) as u64,
            Question::HasOperands(term, count) => {
                (subject.operand_count(self.id(term)?) >= count as usize).into()
            }
            Question::Word(term) => match self.position(term)? {
                Operand::Word(word) => word.into(),
                Operand::Id(_) => return None,
            },
            Question::Splat(term, sort) => {
                widen(subject.splat(self.id(term)?).filter(|&(scalar, _)| sort.admits(scalar))?)
            }
            Question::Equal(a, b) => self.equal(a, b)?.into(),
            Question::HasSort(term, sort) => sort.admits(self.shape_of(term)?.scalar).into(),
            Question::HasScalar(term, scalar) => (self.shape_of(term)?.scalar == scalar).into(),
            Question::Lanes(term) => self.shape_of(term).filter(|shape| shape.columns == 1)?.rows.into(),
            Question::SameScalar(a, b) => alike(a, b, |a, b| a.scalar == b.scalar)?.into(),
            Question::SameLanes(a, b) => {
                alike(a, b, |a, b| (a.rows, a.columns) == (b.rows, b.columns))?.into()
            }
            Question::Decorated(term, decoration) => {
                subject.has_decoration(self.id(term)?, Decoration(decoration)).into()
            }
            Question::Truth(term) => splat(&self.constant(term)?)?,
            Question::Defined(term) => self.constant(term).is_some().into(),
            Question::UsedOnce(term) => subject.is_used_once(self.id(term)?).into(),
            Question::Opcode(_) | Question::IsConstant(_) | Question::EachUser(..) => return None,
        })
    }

    #[inline]
    pub fn term(&self, term: TermId) -> Term {
        self.rules.terms[term as usize]
    }

    /// The operand at a position. Terms that are not positions give `None`.
    pub fn position(&self, term: TermId) -> Option<Operand<S::Id>> {
        match self.term(term) {
            Term::Root => Some(Operand::Id(self.root)),
            Term::Operand(parent, position) => self.subject.operand(self.id(parent)?, position as usize),
            Term::User(_, depth) => self.users.get(usize::from(depth)).copied().map(Operand::Id),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn id(&self, term: TermId) -> Option<S::Id> {
        self.near.get(term as usize).copied().unwrap_or_else(|| self.far_id(term))
    }

    fn far_id(&self, term: TermId) -> Option<S::Id> {
        match self.rules.terms[term as usize] {
            Term::Operand(parent, position) => {
                self.subject.operand(self.id(parent)?, position as usize)?.id()
            }
            Term::User(_, depth) => self.users.get(usize::from(depth)).copied(),
            _ => None,
        }
    }

    /// The operands in a range.
    pub fn range(&self, term: TermId) -> Option<SmallVec<[Operand<S::Id>; 8]>> {
        let Term::Range(parent, start) = self.term(term) else { return None };
        let parent = self.id(parent)?;
        (start as usize..self.subject.operand_count(parent))
            .map(|at| self.subject.operand(parent, at))
            .collect()
    }

    /// Constants are equal by their bits, since one may be signed and the other not.
    fn equal(&self, a: TermId, b: TermId) -> Option<bool> {
        let may_be_constant =
            |position| !matches!(position, Some(Operand::Id(id)) if !self.subject.is_constant(id));
        Some(match (self.position(a), self.position(b)) {
            (Some(a), Some(b)) if a == b => true,
            (a, b) if !may_be_constant(a) || !may_be_constant(b) => false,
            _ if matches!(self.term(a), Term::Range(..)) => self.range(a)? == self.range(b)?,
            _ => self.constant(a)? == self.constant(b)?,
        })
    }

    pub fn shape_of(&self, term: TermId) -> Option<Shape> {
        match self.id(term) {
            Some(id) => self.subject.shape(id),
            None => Some(self.constant(term)?.shape),
        }
    }

    pub fn shape(&self, ty: Type) -> Option<Shape> {
        let scalar = match ty.scalar {
            Scalar::Of(term) => self.shape_of(term)?.scalar,
            Scalar::Is(scalar) => scalar,
        };
        Some(match ty.lanes {
            Lanes::Of(term) => Shape { scalar, ..self.shape_of(term)? },
            Lanes::Are(lanes) => Shape::vector(scalar, lanes),
        })
    }

    /// The value of a term, if it is constant and defined.
    pub fn constant(&self, term: TermId) -> Option<Value> {
        let list = |span: Span| span.of(&self.rules.lists).iter().copied();
        let count = |count: usize, ty| Number::Int(count as i64).at(self.shape(ty)?);
        match self.term(term) {
            Term::Number(number, ty) => number.at(self.shape(ty)?),
            Term::Word(word) => Number::Int(word.into()).at(WORD),
            Term::AsWord(term) => self.constant(term),
            Term::Width(term, ty) => count(self.shape_of(term)?.scalar.width().into(), ty),
            Term::LaneCount(term, ty) => count(self.shape_of(term)?.lanes(), ty),
            Term::Native(native, operands) => {
                let argument = |term| Argument { shape: self.shape_of(term), constant: self.constant(term) };
                (self.rules.natives[native as usize].body)(&list(operands).map(argument).collect::<Vec<_>>())
            }
            Term::Compute(opcode, ty, operands) => {
                let (operation, shape) = (opcode.operation(), self.shape(ty)?);
                let evaluate = |values: &[Value]| scalar::evaluate(operation, shape, values).ok();
                // Values are large, so one or two operands are passed without an allocation.
                match *operands.of(&self.rules.lists) {
                    [a] => evaluate(&[self.constant(a)?]),
                    [a, b] => evaluate(&[self.constant(a)?, self.constant(b)?]),
                    _ => {
                        evaluate(&list(operands).map(|term| self.constant(term)).collect::<Option<Vec<_>>>()?)
                    }
                }
            }
            _ => match self.position(term)? {
                Operand::Id(id) => self.subject.constant(id),
                Operand::Word(word) => Number::Int(word.into()).at(WORD),
            },
        }
    }
}

/// The answer to [`Question::Splat`], which is the same at every width.
pub(crate) fn splat(value: &Value) -> Option<u64> {
    value.splat().map(widen)
}

fn widen((scalar, bits): (ScalarType, u64)) -> u64 {
    match scalar {
        ScalarType::Bool => bits,
        ScalarType::Int(width) => sign_extend(bits, width) as u64,
        ScalarType::Float(width) => decode_float(bits, width).to_bits(),
    }
}
