//! Shortens the decoding of instructions that are not [plain](Op::plain_ids).
//!
//! Most of them are ids and integers around one other operand: a string, or a single word that decides all the rest, such
//! as a storage class or a decoration. A string need only end with the instruction. For a word, the first full decoding is
//! memoised, with the proof that the word is enabled.

use spirel_core::binary::string_len;
use spirel_core::grammar::{Category, Kind, Quantifier};

use crate::prelude::*;

/// A bit for each operand word that is an id.
pub type IdMask = u32;

/// The first operand of an opcode that is neither an id nor an integer.
#[derive(Clone, Copy)]
pub enum Form {
    /// A string at this position ends the instruction. The mask has the ids before it.
    String(u8, IdMask),
    /// A literal at position 0, whose width is that of the result type.
    Number,
    /// An enumerant or an instruction's number, at this position.
    Word(u8),
    Other,
}

impl Form {
    pub fn of(op: Op) -> Form {
        let specs = op.entry().map_or(&[][..], |entry| &entry.operands()[op.results() as usize..]);
        let mut ids = 0;
        for (spec, at) in specs.iter().zip(0..IdMask::BITS as u8) {
            match (spec.kind, spec.kind.category(), spec.quantifier) {
                (_, Category::Id, Quantifier::One) => ids |= 1 << at,
                (Kind::LiteralInteger, _, Quantifier::One) => {}
                (Kind::LiteralString, _, Quantifier::One) if usize::from(at) + 1 == specs.len() => {
                    return Form::String(at, ids);
                }
                (Kind::LiteralContextDependentNumber, ..) if at == 0 => return Form::Number,
                (Kind::LiteralExtInstInteger | Kind::LiteralSpecConstantOpInteger, ..)
                | (_, Category::ValueEnum | Category::BitEnum, _) => return Form::Word(at),
                _ => break,
            }
        }
        Form::Other
    }

    /// Whether an instruction's [`Key`] says all about an operand of this kind at this position.
    pub fn covers(self, kind: Kind, at: usize) -> bool {
        kind.category() == Category::Id
            || kind == Kind::LiteralInteger
            || match self {
                Form::Number => at == 0,
                Form::Word(position) => at == usize::from(position),
                Form::String(..) | Form::Other => false,
            }
    }
}

/// The opcode and length of an instruction, the word that decides its decoding, and the set of an extended instruction.
type Key = [u32; 3];

/// A direct-mapped cache of decodings.
pub struct Forms([(Key, IdMask); 64]);

impl Default for Forms {
    fn default() -> Self {
        Forms([([0; 3], 0); 64])
    }
}

impl Forms {
    /// The ids of `inst`, if it is known to decode and to use nothing that the module lacks.
    #[inline]
    pub fn get(&self, inst: Node<'_>, form: Form) -> Option<IdMask> {
        if let Form::String(at, ids) = form {
            let string = inst.words_from(at.into());
            return (string_len(string) == Some(string.len())).then_some(ids);
        }
        let key = key(inst, form)?;
        let (found, ids) = self.0[slot(key)];
        (found == key).then_some(ids)
    }

    /// Records a sound decoding, all of whose operands the form [covers](Form::covers).
    pub fn insert(&mut self, inst: Node<'_>, form: Form, ids: IdMask) {
        if let Some(key) = key(inst, form) {
            self.0[slot(key)] = (key, ids);
        }
    }
}

#[inline]
fn key(inst: Node<'_>, form: Form) -> Option<Key> {
    let len = Some(inst.args.len() as u32).filter(|&len| len <= IdMask::BITS)?;
    let word = match form {
        Form::Number => inst.type_index(),
        Form::Word(at) => *inst.args.get(usize::from(at))?,
        Form::String(..) | Form::Other => return None,
    };
    let set = if matches!(inst.op, op!(ExtInst | ExtInstWithForwardRefsKHR)) { inst.word(0) } else { 0 };
    Some([len << 16 | u32::from(inst.op.0), word, set])
}

#[inline]
fn slot([head, word, _]: Key) -> usize {
    ((head ^ word << 8).wrapping_mul(0x9E37_79B9) >> 26) as usize
}
