//! Works out what a match would build, without building it, so that the subject's owner can still refuse.

use smallvec::SmallVec;
use spirel_core::scalar::{self, Failure, Shape, Value};

use crate::matcher::Scope;
use crate::signature::{is_move, signature};
use crate::tables::{Scalar, Span, Term, TermId, Type};
use crate::{FastMathFlags, Match, Opcode, Operand, RuleSet, Subject};

/// One firing of a rule.
#[derive(Clone, Debug)]
pub struct Plan<I> {
    /// The position of the rule.
    pub rule: usize,
    /// The fast-math flags that the rule needs.
    pub fast_math_flags: FastMathFlags,
    /// Every instruction that the pattern matched.
    pub matched: SmallVec<[I; 4]>,
    /// The new constants and instructions, each after its operands.
    pub steps: SmallVec<[PlanStep<I>; 2]>,
    /// Each root, and its replacement. The two may differ in signedness.
    pub replacements: SmallVec<[(I, Input<I>); 1]>,
}

/// An operand of a new instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input<I> {
    /// A value that exists, or a word.
    Old(Operand<I>),
    /// What the step at this position makes.
    New(usize),
}

/// The type of a new value. Rules know nothing of signedness, so that is taken from a matched value.
#[derive(Clone, Copy, Debug)]
pub enum NewType<I> {
    /// The type of this value.
    Of(I),
    /// This shape, with the lanes of this value if there is one.
    Shaped(Shape, Option<I>),
}

/// A constant or instruction to create.
#[derive(Clone, Debug)]
pub enum PlanStep<I> {
    /// A constant.
    Constant(NewType<I>, Box<Value>),
    /// An instruction.
    Inst(NewType<I>, Opcode, SmallVec<[Input<I>; 4]>),
}

impl RuleSet {
    /// Plans the rewrite of a match. Returns `None` if the subject lacks a fast-math flag that the rule needs, if a
    /// constant is undefined, or if a new instruction would be ill-typed.
    pub fn plan<S: Subject>(&self, subject: &S, found: &Match<S::Id>) -> Option<Plan<S::Id>> {
        let variant = self.variants[found.variant as usize];
        let scope = Scope::new(self, subject, found.root, &found.users);
        let needed = self.rules[variant.rule as usize].fast_math_flags;
        let mut matched = SmallVec::new();
        for &term in variant.matched.of(&self.lists) {
            matched.push(scope.id(term).filter(|&id| subject.grants(id, needed))?);
        }
        let mut planner =
            Planner { scope, matched: &matched, steps: SmallVec::new(), terms: SmallVec::new() };
        let mut replacements = SmallVec::<[(S::Id, _); 1]>::new();
        for (&root, &result) in variant.roots.of(&self.lists).iter().zip(variant.results.of(&self.lists)) {
            let root =
                planner.scope.id(root).filter(|&root| replacements.iter().all(|other| other.0 != root))?;
            replacements.push((root, planner.input(result)?));
        }
        let Planner { steps, .. } = planner;
        Some(Plan { rule: variant.rule as usize, fast_math_flags: needed, matched, steps, replacements })
    }
}

struct Planner<'a, S: Subject> {
    scope: Scope<'a, S>,
    /// The instructions that the pattern matched.
    matched: &'a [S::Id],
    steps: SmallVec<[PlanStep<S::Id>; 2]>,
    /// The term from which each step came. One that is used twice is made once.
    terms: SmallVec<[TermId; 4]>,
}

impl<S: Subject> Planner<'_, S> {
    fn input(&mut self, term: TermId) -> Option<Input<S::Id>> {
        if let Some(id) = self.scope.id(term) {
            return Some(Input::Old(Operand::Id(id)));
        } else if let Some(step) = self.terms.iter().position(|&made| made == term) {
            return Some(Input::New(step));
        }
        let step = match self.scope.term(term) {
            Term::Word(word) => return Some(Input::Old(Operand::Word(word))),
            Term::AsWord(value) => {
                return Some(Input::Old(Operand::Word(
                    self.scope.constant(value)?.lanes[0].try_into().ok()?,
                )));
            }
            Term::Build(opcode, ty, operands) => self.instruction(opcode, ty, operands)?,
            other => {
                let value = self.scope.constant(term)?;
                let ty = match other {
                    Term::Number(_, ty)
                    | Term::Compute(_, ty, _)
                    | Term::Width(_, ty)
                    | Term::LaneCount(_, ty) => self.new_type(ty)?,
                    _ => NewType::Shaped(value.shape, None),
                };
                PlanStep::Constant(ty, Box::new(value))
            }
        };
        self.steps.push(step);
        self.terms.push(term);
        Some(Input::New(self.steps.len() - 1))
    }

    fn instruction(&mut self, opcode: Opcode, ty: Type, operands: Span) -> Option<PlanStep<S::Id>> {
        let mut inputs = SmallVec::<[_; 4]>::new();
        for &term in operands.of(&self.scope.rules.lists) {
            match self.scope.term(term) {
                Term::Range(..) => inputs.extend(self.scope.range(term)?.into_iter().map(Input::Old)),
                _ => inputs.push(self.input(term)?),
            }
        }
        let (ty, operation) = (self.new_type(ty)?, opcode.operation());
        // Inference leaves a few things open, such as whether a condition has one lane or all.
        if !self.matched.iter().any(|&old| self.has_types_of(old, opcode, ty, &inputs))
            && (scalar::signature(operation).is_some() || signature(operation).is_some())
            && (!is_move(operation) || scalar::signature(operation).is_some() && self.shape(ty).is_some())
        {
            let zero = |shape| Value::from_fn(shape, |_| 0);
            let operands: SmallVec<[Value; 3]> =
                inputs.iter().map(|&input| self.shape_of(input).map(zero)).collect::<Option<_>>()?;
            (scalar::evaluate(operation, self.shape(ty)?, &operands) != Err(Failure::Unmodeled))
                .then_some(())?;
        }
        Some(PlanStep::Inst(ty, opcode, inputs))
    }

    /// Whether a new instruction has the opcode and the shapes of `old`, and so is as well typed.
    fn has_types_of(&self, old: S::Id, opcode: Opcode, ty: NewType<S::Id>, inputs: &[Input<S::Id>]) -> bool {
        let subject = self.scope.subject;
        let is_alike = |(position, &input): (usize, &Input<S::Id>)| match subject.operand(old, position) {
            Some(operand) if input == Input::Old(operand) => true,
            Some(Operand::Id(id)) => {
                subject.shape(id).is_some_and(|shape| Some(shape) == self.shape_of(input))
            }
            _ => false,
        };
        subject.opcode(old) == opcode
            && subject.operand_count(old) == inputs.len()
            && inputs.iter().enumerate().all(is_alike)
            && subject.shape(old).is_some_and(|shape| Some(shape) == self.shape(ty))
    }

    fn new_type(&self, ty: Type) -> Option<NewType<S::Id>> {
        let like = if let Scalar::Of(term) = ty.scalar { self.scope.id(term) } else { None };
        match (like, self.scope.shape(ty)) {
            (Some(like), shape) if self.scope.subject.shape(like) == shape => Some(NewType::Of(like)),
            (_, shape) => Some(NewType::Shaped(shape?, like)),
        }
    }

    fn shape(&self, ty: NewType<S::Id>) -> Option<Shape> {
        match ty {
            NewType::Of(id) => self.scope.subject.shape(id),
            NewType::Shaped(shape, _) => Some(shape),
        }
    }

    fn shape_of(&self, input: Input<S::Id>) -> Option<Shape> {
        match input {
            Input::Old(Operand::Id(id)) => self.scope.subject.shape(id),
            Input::Old(Operand::Word(_)) => None,
            Input::New(step) => {
                let (PlanStep::Constant(ty, _) | PlanStep::Inst(ty, ..)) = self.steps[step];
                self.shape(ty)
            }
        }
    }
}
