//! Operands: names, constants and constant expressions.

use std::ops::Range;

use spirel_core::{Location, Result};

use super::lexer::{Name, Token, unescape};
use super::{Parser, error_at, numbers};
use crate::model::{Node, Type, TypeData, Value, ValueKind, invalid, unsupported};

/// Which table a name is in.
#[derive(Clone, Copy)]
pub enum Sigil {
    Local,
    Global,
}

impl<'a> Parser<'a> {
    /// A type and then a value of it.
    pub(super) fn operand(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        let start = self.lexer.span.start;
        let (sigil, name) = match self.token() {
            Token::Local(name) => (Sigil::Local, name),
            Token::Global(name) => (Sigil::Global, name),
            _ => {
                let node = self.nested(|parser| parser.constant(ty))?;
                let span = self.since(start);
                let known = self.constants.entry((ty, &self.text[span.clone()]));
                return Ok(*known.or_insert_with(|| self.module.add(Node { span: narrow(span), ..node })));
            }
        };
        self.next();
        self.mention(sigil, name, ty, self.since(start))
    }

    /// The value that has this name, which is reserved if it is new.
    fn mention(&mut self, sigil: Sigil, name: Name<'a>, ty: Type, span: Range<usize>) -> Result<Value> {
        let table = match sigil {
            Sigil::Local => &mut self.scope.values,
            Sigil::Global => &mut self.globals,
        };
        let reserve = || self.module.add(Node { ty, span: narrow(span.clone()), ..Node::default() });
        let value = *table.entry(name).or_insert_with(reserve);
        if self.module[value].ty != ty {
            return Err(invalid("this value has another type elsewhere").at(Location::Text(span)));
        }
        Ok(value)
    }

    pub(super) fn define(
        &mut self,
        sigil: Sigil,
        name: Name<'a>,
        node: Node,
        span: Range<usize>,
    ) -> Result<Value> {
        let value = self.mention(sigil, name, node.ty, span.clone())?;
        if self.module[value].kind != ValueKind::Reserved {
            return Err(error_at(span, "this name is defined twice"));
        }
        self.module[value] = Node { span: narrow(span), ..node };
        Ok(value)
    }

    /// A callee, whose type is not written.
    pub(super) fn callee(&mut self, space: u32) -> Result<Value> {
        let known = match self.token() {
            Token::Global(name) => self.globals.get(&name),
            Token::Local(name) => self.scope.values.get(&name),
            _ => None,
        };
        let ty = match known {
            Some(&value) => self.module[value].ty,
            None => self.module.types.intern(TypeData::Pointer(space))?,
        };
        self.value(ty)
    }

    fn constant(&mut self, ty: Type) -> Result<Node> {
        let elements = match self.token() {
            Token::Punctuation(open @ (b'[' | b'{' | b'<')) => {
                self.next();
                if open == b'<' && self.eat(b'{') {
                    let members = self.list(b'}', Self::operand)?;
                    self.expect(b'>')?;
                    members
                } else {
                    self.list(closing_bracket(open), Self::operand)?
                }
            }
            Token::Word("c") => {
                self.next();
                let byte = self.module.types.intern(TypeData::Int(8))?;
                let bytes = unescape(self.string()?).into_iter();
                bytes.map(|bits| self.module.add(self.module.scalar(byte, [bits.into()]))).collect()
            }
            Token::Word("splat") => {
                self.next();
                self.expect(b'(')?;
                let element = self.operand()?;
                self.expect(b')')?;
                vec![element; self.module.types.lanes(ty).unwrap_or(0) as usize]
            }
            _ => return self.simple_constant(ty),
        };
        Ok(Node::new(ValueKind::Aggregate, ty, &elements))
    }

    fn simple_constant(&mut self, ty: Type) -> Result<Node> {
        let word = self.word();
        let is_number = word.starts_with(|first: char| !first.is_ascii_alphabetic()) || word.contains("0x");
        let node = match (word, &self.module.types[ty]) {
            ("undef" | "poison", _) => Node::new(ValueKind::Undef, ty, &[]),
            ("zeroinitializer", _) | ("null", TypeData::Pointer(_)) | ("none", TypeData::Other(_)) => {
                Node::new(ValueKind::Null, ty, &[])
            }
            ("true" | "false", TypeData::Int(1)) => self.module.scalar(ty, [(word == "true").into()]),
            ("asm", _) => return Err(unsupported("inline assembly").at(self.here())),
            ("blockaddress" | "dso_local_equivalent" | "no_cfi" | "ptrauth", _) => {
                return Err(unsupported(format!("`{word}`")).at(self.here()));
            }
            (_, &TypeData::Int(width)) if is_number => {
                let limbs = numbers::integer(word, width).ok_or_else(|| self.expected("an integer"))?;
                self.module.scalar(ty, limbs)
            }
            (_, &TypeData::Float(width)) if is_number => {
                let Some(bits) = numbers::float(word, width) else {
                    return Err(self.expected("a float that its type holds exactly"));
                };
                self.module.scalar(ty, [bits])
            }
            (_, TypeData::Other(_)) if is_number => self.module.scalar(ty, []),
            _ => return Ok(Node { ty, ..self.expression()? }),
        };
        self.next();
        Ok(node)
    }
}

pub fn narrow(span: Range<usize>) -> Range<u32> {
    span.start as u32..span.end as u32
}

fn closing_bracket(open: u8) -> u8 {
    match open {
        b'[' => b']',
        b'{' => b'}',
        _ => b'>',
    }
}
