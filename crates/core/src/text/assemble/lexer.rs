//! Splits assembly into tokens.
//!
//! Line ends mean nothing: an instruction stops where the next one starts. That takes one token of
//! look-ahead, and a glance past it for the `=` that tells a definition from a use.

use std::ops::Range;

use crate::{Diagnostic, Location};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Operand,
    /// `Op` and a capital letter.
    Opcode,
    /// An id that `=` follows.
    Result,
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'a> {
    pub text: &'a [u8],
    pub start: usize,
    pub role: Role,
}

impl Token<'_> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// Its text for a message, shortened if need be.
    pub fn quoted(&self) -> String {
        const LIMIT: usize = 60;
        let text = String::from_utf8_lossy(self.text);
        let shown: String = text.chars().take_while(|c| !matches!(c, '\r' | '\n')).take(LIMIT).collect();
        match self.role {
            Role::End => "the end of the text".into(),
            _ => format!("`{shown}{}`", if shown.len() < text.len() { "..." } else { "" }),
        }
    }

    #[cold]
    pub fn error(&self, code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, message).at(Location::Text(self.range()))
    }

    #[cold]
    pub fn unexpected(&self, wanted: &str) -> Diagnostic {
        self.error("unexpected-token", format!("expected {wanted}, found {}", self.quoted()))
    }
}

const BLANK: u8 = 1;
const PUNCTUATION: u8 = 2;
const COMMENT: u8 = 3;
const QUOTE: u8 = 4;
const MAYBE_BLANK: u8 = 5;

/// Web pages and chat programs substitute a no-break space for a space.
const NO_BREAK_SPACE: &[u8] = "\u{a0}".as_bytes();

/// Zero for the bytes that simply continue a token.
static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b' ' | b'\t'..=b'\r' | 0 => BLANK,
            b'(' | b')' | b',' => PUNCTUATION,
            b';' => COMMENT,
            b'"' => QUOTE,
            other if other == NO_BREAK_SPACE[0] => MAYBE_BLANK,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    source: &'a [u8],
    /// Where the token after `next` starts.
    at: usize,
    line_end: u8,
    next: Token<'a>,
    previous_end: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        let line_end = if memchr::memchr(b'\n', source).is_some() { b'\n' } else { b'\r' };
        let next = Token { text: &[], start: 0, role: Role::End };
        let mut lexer = Lexer { source, at: 0, line_end, next, previous_end: 0 };
        lexer.at = lexer.skip_blanks(0);
        lexer.take();
        lexer
    }

    #[inline]
    pub fn peek(&self) -> &Token<'a> {
        &self.next
    }

    /// Whether the current instruction goes on.
    #[inline]
    pub fn has_operand(&self) -> bool {
        self.next.role == Role::Operand
    }

    /// Where the token last taken ends.
    pub fn previous_end(&self) -> usize {
        self.previous_end
    }

    #[inline(always)]
    pub fn take(&mut self) -> Token<'a> {
        let token = self.next;
        self.previous_end = token.range().end;
        self.advance();
        token
    }

    /// Takes a token that must be `text`.
    pub fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        let token = self.take();
        if token.text == text.as_bytes() { Ok(()) } else { Err(token.unexpected(&format!("`{text}`"))) }
    }

    fn advance(&mut self) {
        let start = self.at;
        let end = self.token_end(start);
        let text = &self.source[start..end];
        self.at = self.skip_blanks(end);
        let role = match text {
            [b'%', ..] if self.source.get(self.at) == Some(&b'=') => {
                self.at = self.skip_blanks(self.at + 1);
                Role::Result
            }
            [b'O', b'p', b'A'..=b'Z', ..] => Role::Opcode,
            [] => Role::End,
            _ => Role::Operand,
        };
        // An error at the end belongs on the last line that has something to show.
        self.next = Token { text, start: if role == Role::End { self.previous_end } else { start }, role };
    }

    #[inline(always)]
    fn token_end(&self, start: usize) -> usize {
        let mut at = start + usize::from(self.source.get(start) == Some(&b'%'));
        while let Some(&byte) = self.source.get(at) {
            match CLASSES[byte as usize] {
                0 => at += 1 + leading_name_bytes(&self.source[at + 1..]),
                QUOTE => at = self.string_end(at + 1),
                MAYBE_BLANK if !self.source[at..].starts_with(NO_BREAK_SPACE) => at += 1,
                PUNCTUATION if at == start => return at + 1,
                _ => break,
            }
        }
        at
    }

    #[inline(never)]
    fn string_end(&self, mut at: usize) -> usize {
        while let Some(found) = self.source.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
            if self.source[at + found] == b'"' {
                return at + found + 1;
            }
            at += found + 2;
        }
        self.source.len()
    }

    #[inline(always)]
    fn skip_blanks(&self, mut at: usize) -> usize {
        if let Some(&[b' ', next]) = self.source.get(at..at + 2)
            && CLASSES[next as usize] == 0
        {
            return at + 1;
        }
        while let Some(&byte) = self.source.get(at) {
            match CLASSES[byte as usize] {
                0 => break,
                BLANK => at += 1 + leading_spaces(&self.source[at + 1..]),
                MAYBE_BLANK if self.source[at..].starts_with(NO_BREAK_SPACE) => at += NO_BREAK_SPACE.len(),
                COMMENT => {
                    at = memchr::memchr(self.line_end, &self.source[at..])
                        .map_or(self.source.len(), |len| at + len);
                }
                _ => break,
            }
        }
        at
    }
}

/// Counts up to 16 spaces at once, as a third of a disassembly is indentation. Near the end it gives zero.
#[inline(always)]
fn leading_spaces(text: &[u8]) -> usize {
    let others = |&chunk: &[u8; 16]| u128::from_le_bytes(chunk) ^ u128::from_le_bytes([b' '; 16]);
    text.first_chunk().map_or(0, |chunk| others(chunk).trailing_zeros() as usize / 8)
}

/// Counts up to 8 bytes at once that are ASCII, not below `0` and not `;`, and so cannot end a token.
#[inline(always)]
fn leading_name_bytes(text: &[u8]) -> usize {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    text.first_chunk().map_or(0, |&chunk| {
        let bytes = u64::from_le_bytes(chunk);
        // A subtraction sets the top bit of a byte that was too small. Its borrow spoils only later bytes.
        let stops = bytes | bytes.wrapping_sub(each(b'0')) | (bytes ^ each(b';')).wrapping_sub(each(1));
        (stops & each(0x80)).trailing_zeros() as usize / 8
    })
}
