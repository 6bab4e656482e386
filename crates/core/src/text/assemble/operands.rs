//! Encodes the operands of one instruction, as the grammar directs.

use super::lexer::Token;
use super::{Assembler, Mode};
use crate::binary::{NumberType, decode_string, encode_string};
use crate::grammar::{Category, Entry, ExtSet, Kind, Op, OperandSpec, Quantifier, Results, Table};
use crate::suggest;
use crate::text::literal::{self, LiteralError};
use crate::{Diagnostic, Location, Result};

impl<'a> Assembler<'a> {
    pub(super) fn operands(&mut self, specs: &[OperandSpec]) -> Result<()> {
        for &OperandSpec { kind, quantifier } in specs {
            let mut required = quantifier == Quantifier::One;
            while self.mode == Mode::Grammar && (required || self.lexer.has_operand()) {
                self.operand(kind)?;
                if quantifier != Quantifier::Any {
                    break;
                }
                required = false;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn operand(&mut self, kind: Kind) -> Result<()> {
        if !self.lexer.has_operand() {
            return Err(self.missing(kind));
        }
        let token = self.lexer.take();
        self.encode(kind, &token)
    }

    #[inline]
    fn encode(&mut self, kind: Kind, token: &Token<'a>) -> Result<()> {
        if token.text[0] == b'!' {
            self.mode = Mode::Raw;
            self.raw_operand(token)
        } else if kind.category() == Category::Id {
            self.id(token)
        } else {
            self.encode_non_id(kind, token)
        }
    }

    fn encode_non_id(&mut self, kind: Kind, token: &Token<'a>) -> Result<()> {
        match (kind, kind.category()) {
            (Kind::LiteralString, _) => self.string(token),
            (Kind::LiteralFloat, _) => self.number(token, literal::FLOAT),
            (Kind::LiteralContextDependentNumber, _) => self.number(token, self.literal_type(token)?),
            (Kind::LiteralExtInstInteger, _) => self.extended(token),
            (Kind::LiteralSpecConstantOpInteger, _) => self.spec_constant_op(token),
            (_, Category::Pair(first, second)) => {
                let is_case = self.op == Op::Switch;
                self.encode(if is_case { Kind::LiteralContextDependentNumber } else { first }, token)?;
                // A phi that lacks its last parent is left to the validator.
                let quantifier = if self.op == Op::Phi { Quantifier::Optional } else { Quantifier::One };
                self.operands(&[OperandSpec { kind: second, quantifier }])
            }
            (_, Category::ValueEnum) => {
                let entry = enumerant(kind, token)?;
                self.words.push(entry.value());
                self.operands(entry.operands())
            }
            (_, Category::BitEnum) => self.mask(kind, token),
            _ => self.number(token, literal::UNSIGNED),
        }
    }

    pub(super) fn raw_operands(&mut self) -> Result<()> {
        while self.lexer.has_operand() {
            let token = self.lexer.take();
            self.raw_operand(&token)?;
        }
        Ok(())
    }

    /// Encodes a token with no help from the grammar.
    pub(super) fn raw_operand(&mut self, token: &Token<'a>) -> Result<()> {
        match token.text {
            [b'!', text @ ..] if !text.is_empty() => {
                self.number(&Token { text, start: token.start + 1, ..*token }, literal::UNSIGNED)
            }
            [b'%', ..] => self.id(token),
            [b'"', ..] => self.string(token),
            [b'0'..=b'9' | b'+' | b'-' | b'.', ..] if token.text.contains(&b'.') => {
                self.number(token, literal::FLOAT)
            }
            [b'-', ..] => self.number(token, literal::SIGNED),
            [b'0'..=b'9' | b'+', ..] => self.number(token, literal::UNSIGNED),
            _ => Err(token
                .unexpected("a number, string or id")
                .with_help("names have no meaning in OpUnknown or after a `!word`")),
        }
    }

    #[inline]
    fn id(&mut self, token: &Token<'a>) -> Result<()> {
        let id = self.ids.resolve(token)?;
        self.words.push(id);
        Ok(())
    }

    fn number(&mut self, token: &Token<'a>, ty: NumberType) -> Result<()> {
        let bits = literal::parse(token.text, ty).map_err(|refusal| bad_literal(token, ty, refusal))?;
        self.words.push(bits as u32);
        if ty.words() > 1 {
            self.words.push((bits >> 32) as u32);
        }
        Ok(())
    }

    /// A backslash makes the next byte stand for itself, so `\n` is `n`.
    fn string(&mut self, token: &Token<'a>) -> Result<()> {
        let [b'"', rest @ ..] = token.text else { return Err(token.unexpected("a string in double quotes")) };
        let unclosed = || token.error("bad-string", "the string does not end with a closing quote");
        let mut rest = rest.strip_suffix(b"\"").ok_or_else(unclosed)?;
        if memchr::memchr(0, rest).is_some() {
            return Err(token.error("bad-string", "a string cannot hold a zero byte"));
        }
        let (mut pending, mut len) = ([0; 4], 0);
        while let [b'\\', byte, tail @ ..] | [byte, tail @ ..] = rest {
            if rest == b"\\" {
                return Err(unclosed());
            }
            pending[len] = *byte;
            (rest, len) = (tail, (len + 1) % 4);
            if len == 0 {
                self.words.push(u32::from_le_bytes(pending));
            }
        }
        self.words.extend(encode_string(&pending[..len]));
        Ok(())
    }

    fn mask(&mut self, kind: Kind, token: &Token<'a>) -> Result<()> {
        let (mut mask, mut start) = (0, token.start);
        for text in token.text.split(|&byte| byte == b'|') {
            mask |= enumerant(kind, &Token { text, start, ..*token })?.value();
            start += text.len() + 1;
        }
        self.words.push(mask);
        kind.flags(mask).flatten().try_for_each(|flag| self.operands(flag.operands()))
    }

    fn spec_constant_op(&mut self, token: &Token<'a>) -> Result<()> {
        // Refusing a nested `OpSpecConstantOp` bounds the recursion.
        let entry =
            Table::OPCODES.by_name(token.text).filter(|entry| entry.value() != Op::SpecConstantOp.0.into());
        let entry = entry.ok_or_else(|| {
            let name = token.text.strip_prefix(b"Op").unwrap_or(token.text);
            unknown_name(Table::OPCODES, "operation", token, name)
        })?;
        self.words.push(entry.value());
        self.operands(&entry.operands()[Op(entry.value() as u16).results() as usize..])
    }

    fn extended(&mut self, token: &Token<'a>) -> Result<()> {
        let import = self.words.last().and_then(|set| self.imports.get(set)).copied().ok_or_else(|| {
            let message = format!("the id before {} is not an earlier OpExtInstImport", token.quoted());
            token.error("not-an-import", message)
        })?;
        let entry = import.set.and_then(|set| set.table().by_name(token.text));
        match (entry, import.set) {
            (Some(entry), _) => {
                self.words.push(entry.value());
                self.operands(entry.operands())?;
            }
            (None, Some(set)) if !import.non_semantic || !token.text[0].is_ascii_digit() => {
                return Err(unknown_name(set.table(), &format!("{set} instruction"), token, token.text));
            }
            (None, None) if !import.non_semantic => return Err(self.unknown_set(token)),
            (None, _) => self.number(token, literal::UNSIGNED)?,
        }
        // Otherwise the core grammar's list of ids follows, as a later version of the set may add to them.
        if !import.non_semantic && self.mode == Mode::Grammar {
            self.mode = Mode::Complete;
        }
        Ok(())
    }

    /// The type of a constant, or of a switch's selector.
    fn literal_type(&self, token: &Token<'a>) -> Result<NumberType> {
        let definition = |id: u32| {
            let words = &self.words[self.definitions.get(id)? as usize..];
            Some((Op(words[0] as u16), &words[1..(words[0] >> 16) as usize]))
        };
        let number_type =
            |id: u32| definition(id).and_then(|(op, words)| NumberType::declared_by(op, &words[1..]));
        let first = self.words[self.start + 1];
        let (ty, message) = if self.op == Op::Switch {
            let selector = definition(first).filter(|(op, _)| op.results() == Results::Typed);
            let ty = selector.and_then(|(_, words)| number_type(words[0]));
            (ty.filter(|ty| matches!(ty, NumberType::Int { .. })), "the selector must be an integer")
        } else {
            (number_type(first), "the result type must be an integer or float type")
        };
        ty.ok_or_else(|| token.error("untyped-literal", format!("{message}, defined before this literal")))
    }

    #[cold]
    fn unknown_set(&self, token: &Token<'a>) -> Diagnostic {
        let import = self.words.last().and_then(|&set| self.definitions.get(set));
        let name = import.map(|at| decode_string(&self.words[at as usize + 2..])).unwrap_or_default();
        let error = token.error("unknown-import", format!("unknown extended instruction set {name:?}"));
        suggest(error, "", name.as_bytes(), ExtSet::all().map(ExtSet::import_name))
    }

    #[cold]
    fn missing(&self, kind: Kind) -> Diagnostic {
        let next = self.lexer.peek();
        if kind == Kind::LiteralSpecConstantOpInteger
            && let Some(name) = next.text.strip_prefix(b"Op")
        {
            return unknown_name(Table::OPCODES, "operation", next, name);
        }
        let end = self.lexer.previous_end();
        Diagnostic::new("missing-operand", format!("{} needs another operand, of kind {kind}", self.op))
            .at(Location::Text(end..end))
    }
}

fn enumerant(kind: Kind, token: &Token<'_>) -> Result<&'static Entry> {
    kind.table().by_name(token.text).ok_or_else(|| {
        let error = unknown_name(kind.table(), &kind.to_string(), token, token.text);
        match literal::plain_number(token.text) {
            Some(number) => error.with_help(format!("give its name, or `!{number}` for the bare word")),
            None => error,
        }
    })
}

#[cold]
fn unknown_name(table: Table, what: &str, token: &Token<'_>, name: &[u8]) -> Diagnostic {
    let error = token.error("unknown-name", format!("unknown {what} {}", token.quoted()));
    suggest(error, "", name, table.entries().iter().map(Entry::name))
}

#[cold]
fn bad_literal(token: &Token<'_>, ty: NumberType, refusal: LiteralError) -> Diagnostic {
    let name = match ty {
        NumberType::Int { width, signed: true } => format!("{width}-bit signed integer"),
        NumberType::Int { width, signed: false } => format!("{width}-bit unsigned integer"),
        NumberType::Float { width, encoding: None } => format!("{width}-bit float"),
        NumberType::Float { width, encoding: Some(encoding) } => format!("{width}-bit {encoding} float"),
    };
    let text = token.quoted();
    let error = |message: String| token.error("bad-literal", message);
    match refusal {
        LiteralError::Malformed => error(format!("{text} is not a valid {name}")),
        LiteralError::OutOfRange => error(format!("{text} is outside the range of {name}s")),
        LiteralError::Inexact => error(format!("no {name} is exactly {text}")),
        LiteralError::Unsupported => {
            error(format!("{name}s have no literals")).with_help("give each word as `!word`, lowest first")
        }
    }
}
