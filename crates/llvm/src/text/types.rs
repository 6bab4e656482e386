//! Parses types.

use rustc_hash::FxHashMap;
use spirel_core::{Location, Result};

use super::lexer::{Lexer, Name, Token, unescape_text};
use super::{Parser, error_at};
use crate::model::{Type, TypeData, typed_pointers, unsupported};

#[derive(Clone)]
pub enum Named<'a> {
    /// Its definition starts here.
    Unread(Lexer<'a>),
    Reading,
    Read(Type),
}

/// Finds each `%name = type …`.
pub fn find_definitions(text: &str) -> FxHashMap<Name<'_>, Named<'_>> {
    let mut found = FxHashMap::default();
    for at in memchr::memmem::find_iter(text.as_bytes(), "type") {
        let Some(before) = text[..at].trim_end().strip_suffix('=').map(str::trim_end) else { continue };
        let line = &before[before.rfind('\n').unwrap_or(0)..];
        if line.trim_start().starts_with(';') {
            continue;
        }
        let start = match before.strip_suffix('"') {
            Some(quoted) => quoted.rfind("%\""),
            None => before.rfind('%'),
        };
        let Some(start) = start else { continue };
        let mut lexer = Lexer::new(text, start);
        if let Token::Local(name) = lexer.token {
            // Skips the name, `=` and `type`.
            for _ in 0..3 {
                lexer.advance();
            }
            found.insert(name, Named::Unread(lexer));
        }
    }
    found
}

const OTHER_TYPES: [&str; 8] =
    ["bfloat", "fp128", "x86_fp80", "ppc_fp128", "x86_amx", "token", "label", "opaque"];

impl<'a> Parser<'a> {
    pub(super) fn ty(&mut self) -> Result<Type> {
        let start = self.lexer.span.start;
        let mut ty = self.nested(Self::type_before_suffix)?;
        if self.eat(b'(') {
            let params = self.list(b')', |parser| {
                if parser.eat_word("...") { Ok(None) } else { parser.nested(Self::ty).map(Some) }
            })?;
            let variadic = params.contains(&None);
            let params = params.into_iter().flatten().collect();
            ty = self.intern(start, TypeData::Function { result: ty, params, variadic })?;
        }
        if self.token() == Token::Punctuation(b'*') || self.word() == "addrspace" {
            return Err(typed_pointers().at(Location::Text(start..self.lexer.span.end)));
        }
        Ok(ty)
    }

    pub(super) fn intern(&mut self, start: usize, data: TypeData) -> Result<Type> {
        self.module.types.intern(data).map_err(|error| error.at(Location::Text(self.since(start))))
    }

    /// An optional `addrspace(N)`.
    pub(super) fn address_space(&mut self) -> Result<u32> {
        if !self.eat_word("addrspace") {
            return Ok(0);
        }
        self.expect(b'(')?;
        let space = self.number()?;
        self.expect(b')')?;
        Ok(space)
    }

    fn type_before_suffix(&mut self) -> Result<Type> {
        let span = self.lexer.span.clone();
        let no_type = || error_at(span.clone(), "expected a type");
        let data = match self.next() {
            Token::Word("ptr") => TypeData::Pointer(self.address_space()?),
            Token::Word("void") => TypeData::Void,
            Token::Word("half") => TypeData::Float(16),
            Token::Word("float") => TypeData::Float(32),
            Token::Word("double") => TypeData::Float(64),
            Token::Word("metadata") => TypeData::Metadata,
            Token::Word("target") => self.target_type()?,
            Token::Word(word) => match word.strip_prefix('i').and_then(|width| width.parse().ok()) {
                Some(width) => TypeData::Int(width),
                None => TypeData::Other(OTHER_TYPES.iter().find(|&&name| name == word).ok_or_else(no_type)?),
            },
            Token::Local(name) => return self.named_type(name, span),
            Token::Punctuation(b'{') => {
                TypeData::Struct { members: self.list(b'}', Self::ty)?, packed: false }
            }
            Token::Punctuation(b'[') => {
                let (length, element) = self.count_and_element(b']')?;
                TypeData::Array(element, length)
            }
            Token::Punctuation(b'<') if self.eat(b'{') => {
                let members = self.list(b'}', Self::ty)?;
                self.expect(b'>')?;
                TypeData::Struct { members, packed: true }
            }
            Token::Punctuation(b'<') if self.word() == "vscale" => {
                return Err(unsupported("a scalable vector").at(self.here()));
            }
            Token::Punctuation(b'<') => {
                let (lanes, element) = self.count_and_element(b'>')?;
                TypeData::Vector(element, lanes.try_into().unwrap_or(u32::MAX))
            }
            _ => return Err(no_type()),
        };
        self.intern(span.start, data)
    }

    fn count_and_element(&mut self, close: u8) -> Result<(u64, Type)> {
        let count = self.number()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close)?;
        Ok((count, element))
    }

    fn target_type(&mut self) -> Result<TypeData> {
        self.expect(b'(')?;
        let name = unescape_text(self.string()?);
        let mut types = Vec::new();
        let mut numbers = Vec::new();
        while self.eat(b',') {
            if self.word().starts_with(|first: char| first.is_ascii_digit()) {
                numbers.push(self.number()?);
            } else {
                types.push(self.ty()?);
            }
        }
        self.expect(b')')?;
        Ok(TypeData::Target { name, types, numbers })
    }

    fn named_type(&mut self, name: Name<'a>, span: std::ops::Range<usize>) -> Result<Type> {
        let definition = match self.named_types.get(&name) {
            Some(Named::Read(ty)) => return Ok(*ty),
            Some(Named::Unread(definition)) => definition.clone(),
            // Only a typed pointer lets a type mention itself.
            Some(Named::Reading)
                if self.token() == Token::Punctuation(b'*') || self.word() == "addrspace" =>
            {
                return Err(typed_pointers().at(Location::Text(span)));
            }
            Some(Named::Reading) => return Err(error_at(span, "this type contains itself")),
            None => return Err(error_at(span, "this type is never defined")),
        };
        self.named_types.insert(name, Named::Reading);
        let resume = std::mem::replace(&mut self.lexer, definition);
        let ty = self.ty()?;
        self.lexer = resume;
        self.named_types.insert(name, Named::Read(ty));
        Ok(ty)
    }
}
