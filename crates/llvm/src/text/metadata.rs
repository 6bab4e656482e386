//! Parses metadata.

use spirel_core::Result;

use super::Parser;
use super::lexer::{Name, Token, unescape_text};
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
            "DILocation" | "DIFile" | "DISubprogram" | "DILexicalBlock" | "DILexicalBlockFile" => {
                self.debug_node(kind)
            }
            _ => self.skip_parentheses().map(|()| Metadata::Other),
        }
    }

    fn debug_node(&mut self, kind: &str) -> Result<Metadata> {
        let mut line = 0;
        let mut column = 0;
        let [mut scope, mut file, mut name, mut directory] = [MetadataId::default(); 4];
        self.expect(b'(')?;
        self.list(b')', |parser| {
            let Token::Label(Name::Text(field)) = parser.token() else {
                return Err(parser.expected("a field"));
            };
            parser.next();
            match field {
                "line" => line = parser.number()?,
                "column" => column = parser.number()?,
                "scope" => scope = parser.metadata_operand()?,
                "file" => file = parser.metadata_operand()?,
                "filename" => name = parser.bare_string()?,
                "directory" => directory = parser.bare_string()?,
                _ => {
                    while !matches!(parser.token(), Token::Punctuation(b',' | b')')) {
                        parser.skip()?;
                    }
                }
            }
            Ok(())
        })?;
        Ok(match kind {
            "DILocation" => Metadata::Location { line, column, scope },
            "DIFile" => Metadata::File { name, directory },
            _ => Metadata::Scope { file },
        })
    }

    fn bare_string(&mut self) -> Result<MetadataId> {
        let text = unescape_text(self.string()?);
        Ok(self.module.add_metadata(Metadata::String(text)))
    }
}
