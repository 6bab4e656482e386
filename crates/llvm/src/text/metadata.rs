//! Parses metadata.

use spirel_core::Result;

use super::Parser;
use super::lexer::{Token, unescape_text};
use crate::model::{Metadata, MetadataId};

pub fn is_number(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_digit())
}

impl<'a> Parser<'a> {
    /// What follows `!name` at the top level.
    pub(super) fn metadata_definition(&mut self, name: &'a str) -> Result<()> {
        self.expect(b'=')?;
        let node = self.metadata_node()?;
        if is_number(name) {
            let md = self.numbered_metadata(name);
            self.module.set_metadata(md, node);
        } else if let Metadata::Tuple(elements) = node {
            self.module.named_metadata.push((unescape_text(name), elements));
        }
        Ok(())
    }

    pub(super) fn metadata_operand(&mut self) -> Result<MetadataId> {
        match self.token() {
            Token::Bang(name) if is_number(name) => {
                self.next();
                Ok(self.numbered_metadata(name))
            }
            Token::Word("null") => {
                self.next();
                Ok(MetadataId::default())
            }
            _ => {
                let node = self.nested(Self::metadata_node)?;
                Ok(self.module.add_metadata(node))
            }
        }
    }

    fn numbered_metadata(&mut self, name: &'a str) -> MetadataId {
        *self.metadata.entry(name).or_insert_with(|| self.module.add_metadata(Metadata::Other))
    }

    fn metadata_node(&mut self) -> Result<Metadata> {
        self.eat_word("distinct");
        let Token::Bang(kind) = self.token() else { return Ok(Metadata::Value(self.operand()?)) };
        self.next();
        match kind {
            "" if self.eat(b'{') => Ok(Metadata::Tuple(self.list(b'}', Self::metadata_operand)?)),
            "" => Ok(Metadata::String(unescape_text(self.string()?))),
            _ => self.debug_node(kind),
        }
    }
}
