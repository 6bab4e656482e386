//! The tokens of LLVM's text form.

use std::ops::Range;

/// The name after `%` or `@`, or before a label's colon. Escapes are still in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(&'a str),
}

impl<'a> Name<'a> {
    fn bare(text: &'a str) -> Name<'a> {
        text.parse().map_or(Name::Text(text), Name::Number)
    }

    /// The name as a symbol for linking. It is empty for a numbered name.
    pub fn symbol(self) -> String {
        if let Name::Text(text) = self { unescape_text(text) } else { String::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, a type or a number.
    Word(&'a str),
    Local(Name<'a>),
    Global(Name<'a>),
    Label(Name<'a>),
    /// What follows `!`. It is empty before a string or a brace.
    Bang(&'a str),
    /// What follows `#`.
    Hash(&'a str),
    /// A string, without its quotes.
    String(&'a str),
    Punctuation(u8),
    /// A string with no closing quote.
    Unterminated,
    End,
}

/// Holds one token. A copy remembers a position.
#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    pub token: Token<'a>,
    pub span: Range<usize>,
    /// Where the token before this one ended.
    pub previous_end: usize,
    pub starts_line: bool,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, start: usize) -> Lexer<'a> {
        let mut lexer =
            Lexer { text, token: Token::End, span: start..start, previous_end: 0, starts_line: true };
        lexer.advance();
        lexer
    }

    pub fn advance(&mut self) {
        let bytes = self.text.as_bytes();
        let mut at = self.span.end;
        self.previous_end = at;
        self.starts_line = false;
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\t' | b'\r') => at += 1,
                Some(b'\n') => {
                    at += 1;
                    self.starts_line = true;
                }
                Some(b';') => at = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |end| at + end),
                Some(b'/') if bytes.get(at + 1) == Some(&b'*') => {
                    at = self.text[at..].find("*/").map_or(bytes.len(), |end| at + end + 2);
                }
                _ => break,
            }
        }
        self.span = at..at;
        self.token = self.scan();
    }

    fn scan(&mut self) -> Token<'a> {
        let Some(first) = self.peek() else { return Token::End };
        if first == b'"' {
            let Some(text) = self.quoted() else { return Token::Unterminated };
            return if self.eat(b':') { Token::Label(Name::Text(text)) } else { Token::String(text) };
        }
        if is_word_byte(first) {
            let word = self.word();
            return if self.eat(b':') { Token::Label(Name::bare(word)) } else { Token::Word(word) };
        }
        self.span.end += self.text[self.span.end..].chars().next().map_or(1, char::len_utf8);
        match first {
            b'%' => self.name().map_or(Token::Unterminated, Token::Local),
            b'@' => self.name().map_or(Token::Unterminated, Token::Global),
            b'!' => Token::Bang(self.word()),
            b'#' => Token::Hash(self.word()),
            _ => Token::Punctuation(first),
        }
    }

    fn name(&mut self) -> Option<Name<'a>> {
        if self.peek() == Some(b'"') { self.quoted().map(Name::Text) } else { Some(Name::bare(self.word())) }
    }

    fn quoted(&mut self) -> Option<&'a str> {
        self.span.end += 1;
        let start = self.span.end;
        let length = memchr::memchr(b'"', &self.text.as_bytes()[start..])?;
        self.span.end += length + 1;
        Some(&self.text[start..start + length])
    }

    fn word(&mut self) -> &'a str {
        let rest = &self.text[self.span.end..];
        let length = rest.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(rest.len());
        self.span.end += length;
        &rest[..length]
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.span.end).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.span.end += usize::from(found);
        found
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+' | b'$' | b'\\')
}

/// Replaces `\\` and `\XX`. Any other backslash stands for itself.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let (byte, length) = match escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => (byte, 2),
            None => (b'\\', usize::from(escaped.starts_with('\\'))),
        };
        bytes.push(byte);
        rest = &escaped[length..];
    }
    bytes.extend(rest.bytes());
    bytes
}

pub fn unescape_text(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text)).into_owned()
}
