//! Parses debug information.

use spirel_core::Result;

use super::Parser;
use super::lexer::{Name, Token, unescape_text};
use crate::model::{DebugKind, DebugNode, DebugRecord, Field, Metadata, MetadataId, by_keyword, dwarf};

#[rustfmt::skip]
const KINDS: &[(&str, DebugKind)] = &[
    ("DIFile", DebugKind::File), ("DICompileUnit", DebugKind::Unit), ("DIBasicType", DebugKind::BasicType),
    ("DIDerivedType", DebugKind::DerivedType), ("DICompositeType", DebugKind::CompositeType),
    ("DISubroutineType", DebugKind::SubroutineType), ("DISubrange", DebugKind::Subrange),
    ("DIEnumerator", DebugKind::Enumerator), ("DISubprogram", DebugKind::Subprogram),
    ("DILexicalBlock", DebugKind::Block), ("DILexicalBlockFile", DebugKind::Block),
    ("DILocalVariable", DebugKind::LocalVariable), ("DIGlobalVariable", DebugKind::GlobalVariable),
    ("DIGlobalVariableExpression", DebugKind::GlobalExpression),
];

fn field_named(name: &str) -> Option<Field> {
    Some(match name {
        "tag" => Field::Tag,
        "name" | "filename" => Field::Name,
        "linkageName" | "directory" => Field::LongName,
        "scope" => Field::Scope,
        "file" => Field::File,
        "line" => Field::Line,
        "column" => Field::Column,
        "type" | "baseType" => Field::Type,
        "size" => Field::Size,
        "offset" => Field::Offset,
        "flags" => Field::Flags,
        "elements" | "types" => Field::Elements,
        "encoding" | "count" | "value" | "arg" | "language" | "var" => Field::Value,
        _ => return None,
    })
}

/// The number that a word is or names.
fn number_of(word: &str) -> Option<u64> {
    word.parse::<i128>().ok().map(|number| number as u64).or_else(|| by_keyword(dwarf::KEYWORDS, word))
}

impl<'a> Parser<'a> {
    /// What follows `!kind`. A kind that nothing reads is skipped.
    pub(super) fn debug_node(&mut self, kind: &str) -> Result<Metadata> {
        match (kind, KINDS.iter().find(|row| row.0 == kind)) {
            ("DILocation", _) => self.location(),
            ("DIExpression", _) => {
                self.expect(b'(')?;
                let operations = self.list(b')', |parser| {
                    let number = number_of(parser.word()).unwrap_or(u64::MAX);
                    parser.skip().map(|()| number)
                })?;
                Ok(Metadata::Expression(operations))
            }
            (_, Some(&(_, kind))) => {
                let mut node = DebugNode::new(kind);
                self.fields(|parser, name| {
                    if let Some(field) = field_named(name) {
                        node.fields[field as usize] = parser.field_value()?;
                    }
                    Ok(())
                })?;
                Ok(Metadata::Debug(node))
            }
            _ => self.skip_parentheses().map(|()| Metadata::Other),
        }
    }

    fn location(&mut self) -> Result<Metadata> {
        let (mut line, mut column, mut scope, mut inlined_at) = Default::default();
        self.fields(|parser, name| {
            match name {
                "line" => line = parser.number()?,
                "column" => column = parser.number()?,
                "scope" => scope = parser.metadata_operand()?,
                "inlinedAt" => inlined_at = parser.metadata_operand()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(Metadata::Location { line, column, scope, inlined_at })
    }

    /// Offers `read` each `name: value` in parentheses, and skips what it leaves of the value.
    fn fields(&mut self, mut read: impl FnMut(&mut Self, &'a str) -> Result<()>) -> Result<()> {
        self.expect(b'(')?;
        let field = |parser: &mut Self| {
            let Token::Label(Name::Text(name)) = parser.token() else {
                return Err(parser.expected("a field"));
            };
            parser.next();
            read(parser, name)?;
            while !matches!(parser.token(), Token::Punctuation(b',' | b')')) {
                parser.skip()?;
            }
            Ok(())
        };
        self.list(b')', field).map(drop)
    }

    fn field_value(&mut self) -> Result<MetadataId> {
        let value = match self.token() {
            Token::Bang(_) | Token::Word("null") => return self.metadata_operand(),
            Token::String(text) => Metadata::String(unescape_text(text)),
            _ => {
                let mut bits = 0;
                while let Token::Word(word) = self.token() {
                    bits |= number_of(word).unwrap_or(0);
                    self.next();
                    self.eat(b'|');
                }
                Metadata::Number(bits)
            }
        };
        Ok(self.module.add_metadata(value))
    }

    /// The debug records before an instruction.
    pub(super) fn debug_records(&mut self) -> Result<Vec<DebugRecord>> {
        let mut records = Vec::new();
        while let Token::Hash(kind) = self.token() {
            self.next();
            if !matches!(kind, "dbg_declare" | "dbg_value" | "dbg_assign") {
                self.skip_parentheses()?;
                continue;
            }
            self.expect(b'(')?;
            if let [value, variable, expression, .., location] = self.list(b')', Self::metadata_operand)?[..]
            {
                records.push(DebugRecord {
                    is_declare: kind == "dbg_declare",
                    value,
                    variable,
                    expression,
                    location,
                });
            }
        }
        Ok(records)
    }
}
