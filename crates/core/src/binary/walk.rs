//! The one decoder of operands, driven by the grammar.

use std::fmt;

use super::{Binary, Inst, NumberType, string_len};
use crate::Diagnostic;
use crate::grammar::{Category, Entry, Kind, Op, OperandSpec, Quantifier};

/// One decoded operand.
///
/// A pair is given as its two halves. The literals of `OpSwitch` have the kind
/// `LiteralContextDependentNumber`, as they are as wide as the selector.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    /// What it is.
    pub kind: Kind,
    /// Its words: one, except for strings and wide numbers.
    pub words: &'a [u32],
}

/// Why an instruction could not be decoded to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecodeError {
    /// The opcode is outside the grammar.
    UnknownOpcode(Op),
    /// This enumerant, flag or extended instruction is outside the grammar, so the operands after it are unknown.
    UnknownValue(Kind, u32),
    /// The words ran out before this operand was complete.
    Missing(Kind),
    /// This many words follow the last operand.
    Excess(usize),
    /// A literal's width depends on this id, which is not of an integer or float type.
    NotNumeric(u32),
    /// An extended instruction names this id as its set, which is not an import.
    NotAnImport(u32),
}

impl DecodeError {
    /// Whether the instruction may be sound, and only newer than the grammar.
    pub fn is_unknown(self) -> bool {
        matches!(self, Self::UnknownOpcode(_) | Self::UnknownValue(..))
    }

    /// This error as a diagnostic located at `inst`.
    pub fn diagnose(self, inst: Inst<'_>) -> Diagnostic {
        let error = match self {
            Self::UnknownOpcode(op) if op == inst.op() => Diagnostic::new("unknown-opcode", self.to_string()),
            _ if self.is_unknown() => Diagnostic::new("unknown-operand", format!("{}: {self}", inst.op())),
            _ => Diagnostic::new("bad-operands", format!("{}: {self}", inst.op())),
        };
        error.at(inst.location())
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::UnknownOpcode(op) => write!(f, "unknown opcode {}", op.0),
            Self::UnknownValue(Kind::LiteralExtInstInteger, n) => {
                write!(f, "unknown extended instruction {n}")
            }
            Self::UnknownValue(kind, value) => write!(f, "unknown {kind} {value}"),
            Self::Missing(kind) => write!(f, "the instruction ends where a {kind} operand is needed"),
            Self::Excess(1) => write!(f, "1 word follows the last operand"),
            Self::Excess(words) => write!(f, "{words} words follow the last operand"),
            Self::NotNumeric(id) => write!(f, "a literal needs %{id} to give it an integer or float type"),
            Self::NotAnImport(id) => write!(f, "%{id} is not an OpExtInstImport"),
        }
    }
}

impl<'a> Binary<'a> {
    /// Calls `visit` with each operand of `inst` that follows its result type and result id.
    ///
    /// On an error, `visit` has seen the operands before the faulty one.
    #[inline]
    pub fn walk(&self, inst: Inst<'a>, mut visit: impl FnMut(Operand<'a>)) -> Result<(), DecodeError> {
        inst.leading_ids().chunks(1).for_each(|words| visit(Operand { kind: Kind::IdRef, words }));
        self.walk_rest(inst, visit)
    }

    /// Like [`Binary::walk`], for the operands after the [leading ids](Inst::leading_ids), which a hot loop can take
    /// more cheaply.
    #[inline(always)]
    pub fn walk_rest(&self, inst: Inst<'a>, visit: impl FnMut(Operand<'a>)) -> Result<(), DecodeError> {
        if inst.has_only_leading_ids() { Ok(()) } else { self.decode(inst, visit) }
    }

    fn decode(&self, inst: Inst<'a>, visit: impl FnMut(Operand<'a>)) -> Result<(), DecodeError> {
        let skipped = inst.leading_ids().len();
        let mut walker = Walker { binary: self, inst, rest: &inst.operands()[skipped..], visit };
        walker.operands(&own_operands(inst.op())?[skipped..])?;
        if walker.rest.is_empty() { Ok(()) } else { Err(DecodeError::Excess(walker.rest.len())) }
    }

    /// Calls `visit` with the position among the words of `inst` of each id, its result type and result id included.
    pub fn id_positions(&self, inst: Inst<'a>, mut visit: impl FnMut(usize)) -> Result<(), DecodeError> {
        let mut at = 1 + inst.op().results() as usize;
        (1..at).for_each(&mut visit);
        self.walk(inst, |operand| {
            if operand.kind.category() == Category::Id {
                visit(at);
            }
            at += operand.words.len();
        })
    }

    /// Calls `visit` with each label that `terminator` branches to, as far as it can be decoded.
    pub fn for_each_target(&self, terminator: Inst<'a>, mut visit: impl FnMut(u32)) {
        let first = match terminator.op() {
            Op::Branch => 1,
            Op::BranchConditional | Op::Switch => 2,
            _ => return,
        };
        let _ = self.id_positions(terminator, |at| {
            if at >= first {
                visit(terminator.words[at]);
            }
        });
    }

    /// The type of the `LiteralContextDependentNumber` operands in `inst`.
    #[inline]
    pub fn literal_type(&self, inst: Inst<'a>) -> Result<NumberType, DecodeError> {
        let id = *inst.words.get(1).ok_or(DecodeError::Missing(Kind::IdRef))?;
        let ty = match inst.op() {
            Op::Switch => self.definition(id).and_then(Inst::result_type),
            _ => Some(id),
        };
        ty.and_then(|ty| self.number_type(ty)).ok_or(DecodeError::NotNumeric(id))
    }
}

#[inline]
fn own_operands(op: Op) -> Result<&'static [OperandSpec], DecodeError> {
    Ok(&op.entry().ok_or(DecodeError::UnknownOpcode(op))?.operands()[op.results() as usize..])
}

struct Walker<'a, 'b, V> {
    binary: &'b Binary<'a>,
    inst: Inst<'a>,
    rest: &'a [u32],
    visit: V,
}

impl<'a, V: FnMut(Operand<'a>)> Walker<'a, '_, V> {
    #[inline(always)]
    fn operands(&mut self, specs: &[OperandSpec]) -> Result<(), DecodeError> {
        for &OperandSpec { kind, quantifier } in specs {
            let mut required = quantifier == Quantifier::One;
            while required || !self.rest.is_empty() {
                match self.rest.split_at_checked(1) {
                    Some((words, rest)) if kind.is_lone_word(words[0]) => {
                        self.rest = rest;
                        (self.visit)(Operand { kind, words });
                    }
                    _ if kind == Kind::LiteralString => {
                        self.take(kind, string_len(self.rest).ok_or(DecodeError::Missing(kind))?)?
                    }
                    _ => self.operand(kind)?,
                }
                if quantifier != Quantifier::Any {
                    break;
                }
                required = false;
            }
        }
        Ok(())
    }

    #[inline]
    fn take(&mut self, kind: Kind, len: usize) -> Result<(), DecodeError> {
        let (words, rest) = self.rest.split_at_checked(len).ok_or(DecodeError::Missing(kind))?;
        self.rest = rest;
        (self.visit)(Operand { kind, words });
        Ok(())
    }

    #[inline(never)]
    fn operand(&mut self, kind: Kind) -> Result<(), DecodeError> {
        let word = *self.rest.first().ok_or(DecodeError::Missing(kind))?;
        match (kind, kind.category()) {
            (Kind::LiteralContextDependentNumber, _) => {
                self.take(kind, self.binary.literal_type(self.inst)?.words())
            }
            (Kind::LiteralExtInstInteger, _) => self.extended(word),
            (Kind::LiteralSpecConstantOpInteger, _) => {
                // Refusing a nested `OpSpecConstantOp` bounds the recursion.
                let op = u16::try_from(word).map(Op).ok().filter(|&op| op != Op::SpecConstantOp);
                let specs =
                    op.and_then(|op| own_operands(op).ok()).ok_or(DecodeError::UnknownValue(kind, word))?;
                self.take(kind, 1)?;
                self.operands(specs)
            }
            (Kind::PairLiteralIntegerIdRef, _) if self.inst.op() == Op::Switch => {
                self.operand(Kind::LiteralContextDependentNumber)?;
                self.take(Kind::IdRef, 1)
            }
            (_, Category::Pair(first, second)) => {
                self.take(first, 1)?;
                self.take(second, 1)
            }
            (_, Category::Id | Category::Literal) => self.take(kind, 1),
            // A single flag is decoded as an enumerant is.
            (_, category) if category == Category::ValueEnum || word.is_power_of_two() => {
                let entry = enumerant(kind, word)?;
                self.take(kind, 1)?;
                self.operands(entry.operands())
            }
            _ => {
                if let Some(flag) = kind.flags(word).find_map(Result::err) {
                    return Err(DecodeError::UnknownValue(kind, flag));
                }
                self.take(kind, 1)?;
                kind.flags(word).flatten().try_for_each(|flag| self.operands(flag.operands()))
            }
        }
    }

    fn extended(&mut self, number: u32) -> Result<(), DecodeError> {
        let kind = Kind::LiteralExtInstInteger;
        let set = self.inst.words[self.inst.words.len() - self.rest.len() - 1];
        let import = self.binary.import(set).ok_or(DecodeError::NotAnImport(set))?;
        // A non-semantic instruction takes only ids, and a later version of its set may add more of them.
        if import.non_semantic {
            return self.take(kind, 1);
        }
        let entry = import
            .set
            .and_then(|set| set.table().by_value(number))
            .ok_or(DecodeError::UnknownValue(kind, number))?;
        self.take(kind, 1)?;
        self.operands(entry.operands())?;
        if self.rest.is_empty() { Ok(()) } else { Err(DecodeError::Excess(self.rest.len())) }
    }
}

fn enumerant(kind: Kind, value: u32) -> Result<&'static Entry, DecodeError> {
    kind.table().by_value(value).ok_or(DecodeError::UnknownValue(kind, value))
}
