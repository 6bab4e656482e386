//! Writes the operands of one instruction.

use super::{Color, Printer};
use crate::binary::{DecodeError, Inst, Operand, string_bytes};
use crate::grammar::{Category, Entry, ExtSet, Kind, Op, Quantifier, Table};
use crate::text::literal::{self, write_decimal};

impl<'a> Printer<'a, '_> {
    /// Writes the operands that follow the result id, less the first `skip`, each after a space.
    #[inline]
    pub(super) fn operands(&mut self, inst: Inst<'a>, mut skip: usize) -> Result<(), DecodeError> {
        let mut raw = false;
        let walked = self.binary.walk(inst, |operand| {
            if skip > 0 {
                skip -= 1;
            } else if operand.kind.category() == Category::Id {
                self.id(operand.words[0]);
            } else {
                self.non_id(inst, operand, &mut raw);
            }
        });
        match (inst.op(), walked) {
            // A phi that lacks its last parent is left to the validator.
            (Op::Phi, Err(DecodeError::Missing(_))) => Ok(()),
            _ => walked,
        }
    }

    #[inline]
    pub(super) fn id(&mut self, id: u32) {
        self.out.push(b' ');
        self.color(Color::Yellow);
        self.out.push(b'%');
        self.names.write(&mut self.out, id);
        self.color(Color::Reset);
    }

    /// Once an operand has been `raw`, the assembler no longer knows the types of those after it.
    fn non_id(&mut self, inst: Inst<'a>, Operand { kind, words }: Operand<'a>, raw: &mut bool) {
        self.out.push(b' ');
        let name = |table: Table| table.by_value(words[0]).map(Entry::name);
        match (kind, kind.category()) {
            _ if *raw => self.raw_words(words),
            (Kind::LiteralString, _) => *raw = !self.string(words),
            (Kind::LiteralExtInstInteger, _) => {
                self.color(Color::Red);
                match self.extended_name(inst) {
                    Some(name) => self.text(name),
                    None => write_decimal(&mut self.out, words[0]),
                }
            }
            (Kind::LiteralSpecConstantOpInteger, _) => {
                self.color(Color::Red);
                self.text(name(Table::OPCODES).unwrap_or_default());
            }
            (_, Category::ValueEnum) => self.text(name(kind.table()).unwrap_or_default()),
            (_, Category::BitEnum) if words[0] == 0 => match name(kind.table()) {
                Some(name) => self.text(name),
                None => {
                    *raw = true;
                    self.raw_words(words);
                }
            },
            (_, Category::BitEnum) => {
                for flag in kind.flags(words[0]).flatten() {
                    self.text(flag.name());
                    self.out.push(b'|');
                }
                self.out.pop();
            }
            _ => {
                let ty = match kind {
                    Kind::LiteralContextDependentNumber => self.binary.literal_type(inst).ok(),
                    Kind::LiteralFloat => Some(literal::FLOAT),
                    _ => Some(literal::UNSIGNED),
                };
                self.color(Color::Red);
                if !ty.is_some_and(|ty| literal::write(&mut self.out, words, ty)) {
                    *raw = true;
                    self.raw_words(words);
                }
                self.color(Color::Reset);
            }
        }
        self.color(Color::Reset);
    }

    fn raw_words(&mut self, words: &[u32]) {
        for &word in words {
            self.text("!0x");
            literal::write_hex(&mut self.out, word.into(), 8);
            self.out.push(b' ');
        }
        self.out.pop();
    }

    /// Falls back on raw words, and returns false, if the padding is not all zeros.
    fn string(&mut self, words: &[u32]) -> bool {
        let last = words[words.len() - 1].to_le_bytes();
        if last.iter().skip_while(|&&byte| byte != 0).any(|&byte| byte != 0) {
            self.raw_words(words);
            return false;
        }
        self.out.push(b'"');
        self.color(Color::Green);
        for byte in string_bytes(words) {
            match byte {
                b'"' | b'\\' => self.out.extend([b'\\', byte]),
                // An escape character could not be told from the colours, and could hide what follows.
                0x1B if self.options.color => self.out.extend(b"\\u001b"),
                _ => self.out.push(byte),
            }
        }
        self.color(Color::Reset);
        self.out.push(b'"');
        true
    }

    /// A non-semantic instruction goes by its number wherever its name would not assemble again.
    fn extended_name(&self, inst: Inst<'a>) -> Option<&'static str> {
        let &[set, number, ref operands @ ..] = inst.operands() else { return None };
        let import = self.binary.import(set)?;
        // `spirv-as` knows no names in this set.
        let entry = import.set.filter(|&set| set != ExtSet::DebugBreak)?.table().by_value(number)?;
        let complete =
            || entry.operands().get(operands.len()).is_none_or(|spec| spec.quantifier != Quantifier::One);
        (!import.non_semantic || complete()).then(|| entry.name())
    }
}
