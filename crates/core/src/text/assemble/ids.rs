//! Gives each `%name` its number: the next free one, in order of first mention.

use rustc_hash::FxHashMap;

use super::lexer::{Lexer, Role, Token};
use crate::Result;
use crate::binary::IdTable;
use crate::text::literal;

pub(super) struct Ids<'a> {
    named: FxHashMap<&'a [u8], u32>,
    /// Names that are plain numbers, as most are, need no hashing. With `preserve`, the numbers taken.
    numbered: IdTable,
    preserve: bool,
    next: u32,
    bound: u32,
}

/// A table for the ids that a text of this length is likely to have.
pub(super) fn id_table(source_len: usize) -> IdTable {
    IdTable::new(u32::try_from(source_len / 24).unwrap_or(u32::MAX), source_len)
}

/// The number that a name spells, in any base.
fn spelled_number(name: &[u8]) -> Option<u32> {
    name.first().filter(|first| first.is_ascii_digit())?;
    literal::parse(name, literal::UNSIGNED).ok().map(|number| number as u32)
}

impl<'a> Ids<'a> {
    /// With `preserve`, names that are numbers keep them, so all of those must be found first.
    pub fn new(source: &'a [u8], preserve: bool) -> Self {
        let mut numbered = id_table(source.len());
        if preserve {
            let mut lexer = Lexer::new(source);
            while lexer.peek().role != Role::End {
                if let Some(number) = lexer.take().text.strip_prefix(b"%").and_then(spelled_number) {
                    numbered.insert_new(number, 0);
                }
            }
        }
        Ids { named: FxHashMap::default(), numbered, preserve, next: 1, bound: 1 }
    }

    /// A number above every id so far.
    pub fn bound(&self) -> u32 {
        self.bound
    }

    #[inline]
    pub fn resolve(&mut self, token: &Token<'a>) -> Result<u32> {
        let [b'%', name @ ..] = token.text else { return Err(token.unexpected("an id such as `%name`")) };
        let number = if self.preserve { spelled_number(name) } else { literal::plain_number(name) };
        let id = match number {
            Some(u32::MAX) if self.preserve => {
                return Err(token.error("bad-id", format!("no id bound lies above {}", token.quoted())));
            }
            Some(number) if self.preserve => number,
            Some(number) => {
                let id = self.numbered.insert_new(number, self.next);
                self.next += u32::from(id == self.next);
                id
            }
            None => match self.named.get(name) {
                Some(&id) => id,
                None => self.add(token, name)?,
            },
        };
        self.bound = self.bound.max(id + 1);
        Ok(id)
    }

    fn add(&mut self, token: &Token<'a>, name: &'a [u8]) -> Result<u32> {
        if name.is_empty() || !name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_') {
            return Err(token
                .error("bad-id", format!("{} is not a valid id", token.quoted()))
                .with_help("an id is `%` followed by letters, digits and underscores"));
        }
        while self.preserve && self.numbered.get(self.next).is_some() {
            self.next += 1;
        }
        self.named.insert(name, self.next);
        self.next += 1;
        Ok(self.next - 1)
    }
}
