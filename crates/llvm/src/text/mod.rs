//! Reads LLVM's text form, by recursive descent whose depth is capped.
//!
//! Anything may be named before it is defined. Values, blocks and metadata are reserved at their first
//! mention; a named type is parsed at its first use, from a position that a scan of the lines found.

mod attributes;
mod debug;
mod globals;
mod instructions;
mod lexer;
mod metadata;
mod numbers;
mod types;
mod values;

use std::ops::Range;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use spirel_core::{Diagnostic, Location, Result};

use crate::model::{Attributes, MAX_DEPTH, MetadataId, Module, Type, Value, ValueKind, unsupported};
use lexer::{Lexer, Name, Token};

pub fn read(text: &str) -> Result<Module> {
    let mut parser = Parser {
        text,
        lexer: Lexer::new(text, 0),
        constants: FxHashMap::default(),
        module: Module::default(),
        named_types: types::find_definitions(text),
        globals: FxHashMap::default(),
        scope: Scope::default(),
        metadata: FxHashMap::default(),
        groups: FxHashMap::default(),
        group_uses: Vec::new(),
        intrinsics: FxHashMap::default(),
        intrinsic_order: Vec::new(),
        continuation: None,
        depth: 0,
    };
    while parser.token() != Token::End {
        parser.entity()?;
    }
    parser.declare_intrinsics()?;
    parser.check_defined(parser.globals.values().copied())?;
    for (function, group) in parser.group_uses {
        let attributes = parser.groups.get(group).copied().unwrap_or_default();
        parser.module.functions[function].attributes.merge(attributes);
    }
    Ok(parser.module)
}

/// Whether `text` starts with a definition or a declaration. SPIR-V's assembly can start with `%name =` or `!word` too.
pub fn starts_with_entity(text: &str) -> bool {
    let mut lexer = Lexer::new(text, 0);
    let tokens = [(); 3].map(|()| {
        let token = lexer.token;
        lexer.advance();
        token
    });
    matches!(
        tokens,
        [Token::Word("source_filename" | "target" | "module" | "attributes" | "declare" | "define"), ..]
            | [Token::Global(_) | Token::Bang(_), Token::Punctuation(b'='), _]
            | [_, Token::Punctuation(b'='), Token::Word("type" | "comdat")]
    )
}

struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    /// Constants by how they are written, so that equal ones are one value, as in bitcode.
    constants: FxHashMap<(Type, &'a str), Value>,
    module: Module,
    named_types: FxHashMap<Name<'a>, types::Named<'a>>,
    globals: FxHashMap<Name<'a>, Value>,
    scope: Scope<'a>,
    metadata: FxHashMap<&'a str, MetadataId>,
    groups: FxHashMap<&'a str, Attributes>,
    /// Each function's index, with an attribute group that it names.
    group_uses: Vec<(usize, &'a str)>,
    /// The intrinsics that are called, by name and signature, and the same in the order of their first calls.
    intrinsics: FxHashMap<(&'a str, Type), Value>,
    intrinsic_order: Vec<(&'a str, Type, Value)>,
    /// The block in which the `invoke` that was just read goes on.
    continuation: Option<u32>,
    depth: u32,
}

/// The names of the function being read.
#[derive(Default)]
struct Scope<'a> {
    values: FxHashMap<Name<'a>, Value>,
    /// The number of each block, and where it was first mentioned.
    blocks: FxHashMap<Name<'a>, (u32, Range<usize>)>,
    /// What the next value or block with no name is called.
    next_number: u32,
}

impl<'a> Scope<'a> {
    fn name_or_next(&mut self, name: Option<Name<'a>>) -> Name<'a> {
        let name = name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            self.next_number = number.saturating_add(1);
        }
        name
    }
}

fn error_at(span: Range<usize>, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new("llvm-syntax", message).at(Location::Text(span))
}

impl<'a> Parser<'a> {
    fn token(&self) -> Token<'a> {
        self.lexer.token
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.token();
        self.lexer.advance();
        token
    }

    /// The current token if it is a word, and otherwise nothing.
    fn word(&self) -> &'a str {
        if let Token::Word(word) = self.token() { word } else { "" }
    }

    fn here(&self) -> Location {
        Location::Text(self.lexer.span.clone())
    }

    /// From `start` to the end of the last token that was taken.
    fn since(&self, start: usize) -> Range<usize> {
        start..self.lexer.previous_end.max(start)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let message = match self.token() {
            Token::Unterminated => "this string has no closing quote".to_owned(),
            Token::End => format!("expected {what}, but the text ends"),
            _ => format!("expected {what}"),
        };
        error_at(self.lexer.span.clone(), message)
    }

    fn eat_token(&mut self, token: Token<'_>) -> bool {
        let found = self.token() == token;
        if found {
            self.lexer.advance();
        }
        found
    }

    fn eat(&mut self, punctuation: u8) -> bool {
        self.eat_token(Token::Punctuation(punctuation))
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    fn expect(&mut self, punctuation: u8) -> Result<()> {
        if self.eat(punctuation) { Ok(()) } else { Err(self.expected(&format!("`{}`", punctuation as char))) }
    }

    fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    /// Takes a word that `meaning` knows.
    fn keyword<T>(&mut self, what: &str, meaning: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let found = meaning(self.word()).ok_or_else(|| self.expected(what))?;
        self.next();
        Ok(found)
    }

    fn number<T: FromStr>(&mut self) -> Result<T> {
        self.keyword("a number", |word| word.parse().ok())
    }

    fn string(&mut self) -> Result<&'a str> {
        let Token::String(text) = self.token() else { return Err(self.expected("a string")) };
        self.next();
        Ok(text)
    }

    /// Items between commas, up to and including `close`.
    fn list<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(b',') {
                return Err(self.expected(&format!("`,` or `{}`", close as char)));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Takes a comma if the token after it passes `test`.
    fn eat_comma_before(&mut self, test: impl FnOnce(Token<'a>) -> bool) -> bool {
        if self.token() != Token::Punctuation(b',') {
            return false;
        }
        let mut ahead = self.lexer.clone();
        ahead.advance();
        let found = test(ahead.token);
        if found {
            self.lexer = ahead;
        }
        found
    }

    /// Takes one token, or a bracket and all up to its partner.
    fn skip(&mut self) -> Result<()> {
        let mut open = 0;
        loop {
            match self.token() {
                Token::End | Token::Unterminated => return Err(self.expected("more")),
                Token::Punctuation(b'(' | b'[' | b'{') => open += 1,
                Token::Punctuation(b')' | b']' | b'}') => open -= 1,
                _ => {}
            }
            self.next();
            if open <= 0 {
                return Ok(());
            }
        }
    }

    fn skip_parentheses(&mut self) -> Result<()> {
        if self.token() == Token::Punctuation(b'(') { self.skip() } else { Ok(()) }
    }

    fn at_end_of_line(&self) -> bool {
        self.lexer.starts_line || self.token() == Token::End
    }

    fn skip_line(&mut self) -> Result<()> {
        self.skip()?;
        while !self.at_end_of_line() {
            self.skip()?;
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_DEPTH {
            return Err(unsupported(format!("nesting more than {MAX_DEPTH} deep")).at(self.here()));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    fn check_defined(&self, values: impl Iterator<Item = Value>) -> Result<()> {
        let reserved =
            values.map(|value| &self.module[value]).filter(|node| node.kind == ValueKind::Reserved);
        match reserved.min_by_key(|node| node.span.start) {
            Some(node) => {
                Err(error_at(node.span.start as usize..node.span.end as usize, "this is never defined"))
            }
            None => Ok(()),
        }
    }
}
