//! Metadata: tuples in full, and of debug information what `debug` keeps.

use std::ops::Index;

use super::{DebugKind, DebugNode, Field, Module, Value};

/// Names a piece of [`Metadata`]. The default is `null`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MetadataId(u32);

#[derive(Clone, Debug, Default)]
pub enum Metadata {
    /// `null`, a node that is not defined yet, or one of which nothing is kept.
    #[default]
    Other,
    String(String),
    Value(Value),
    Tuple(Vec<MetadataId>),
    /// A field of a debug node.
    Number(u64),
    Debug(Box<DebugNode>),
    /// The operations of a `DIExpression`, each before its operands.
    Expression(Vec<u64>),
    Location {
        line: u32,
        column: u32,
        scope: MetadataId,
        /// The location of the call that the scope's function was inlined at.
        inlined_at: MetadataId,
    },
}

/// The metadata that is attached to a function, a variable or an instruction, by kind.
pub type Attachments = Vec<(String, MetadataId)>;

/// The kinds of attachment that are kept for instructions, besides their lines.
pub const DECORATIONS: &str = "spirv.Decorations";
pub const LOOP: &str = "llvm.loop";

impl Index<MetadataId> for Module {
    type Output = Metadata;

    fn index(&self, md: MetadataId) -> &Metadata {
        md.0.checked_sub(1).map_or(&Metadata::Other, |index| &self.metadata[index as usize])
    }
}

impl Module {
    pub fn add_metadata(&mut self, metadata: Metadata) -> MetadataId {
        self.metadata.push(metadata);
        MetadataId(self.metadata.len() as u32)
    }

    /// Fills in what was added as a placeholder.
    pub fn set_metadata(&mut self, md: MetadataId, metadata: Metadata) {
        self.metadata[md.0 as usize - 1] = metadata;
    }

    /// The elements of `!name`, if there is one.
    pub fn named(&self, name: &str) -> &[MetadataId] {
        match self.named_metadata.iter().find(|(found, _)| found == name) {
            Some((_, elements)) => elements,
            None => &[],
        }
    }

    pub fn attach(&mut self, value: Value, attachments: Attachments) {
        if !attachments.is_empty() {
            self.attachments.entry(value).or_default().extend(attachments);
        }
    }

    /// The elements of the attachment `!kind` of `value`, if it has one.
    pub fn attached(&self, value: Value, kind: &str) -> &[MetadataId] {
        self.tuple(self.attachment(value, kind))
    }

    pub fn attachment(&self, value: Value, kind: &str) -> MetadataId {
        let mut attachments = self.attachments.get(&value).into_iter().flatten();
        attachments.find(|(found, _)| found == kind).map(|&(_, md)| md).unwrap_or_default()
    }

    /// Whether debug information describes variables, and not only lines.
    pub fn describes_variables(&self) -> bool {
        let is_variable = |kind| matches!(kind, DebugKind::LocalVariable | DebugKind::GlobalVariable);
        self.metadata
            .iter()
            .any(|metadata| matches!(metadata, Metadata::Debug(node) if is_variable(node.kind)))
    }

    /// The elements of a tuple. Anything else has none.
    pub fn tuple(&self, md: MetadataId) -> &[MetadataId] {
        if let Metadata::Tuple(elements) = &self[md] { elements } else { &[] }
    }

    /// The text of a string. Anything else is empty.
    pub fn string(&self, md: MetadataId) -> &str {
        if let Metadata::String(text) = &self[md] { text } else { "" }
    }

    pub fn metadata_value(&self, md: MetadataId) -> Option<Value> {
        if let Metadata::Value(value) = self[md] { Some(value) } else { None }
    }

    pub fn metadata_number(&self, md: MetadataId) -> Option<u32> {
        self[self.metadata_value(md)?].bits()?.try_into().ok()
    }

    /// The file, line and column of a location.
    pub fn source_line(&self, location: MetadataId) -> Option<(MetadataId, u32, u32)> {
        let Metadata::Location { line, column, scope, .. } = self[location] else { return None };
        (line != 0).then_some((self.field(scope, Field::File), line, column))
    }

    pub fn file_path(&self, file: MetadataId) -> String {
        let name = self.field_text(file, Field::Name);
        let directory = self.field_text(file, Field::LongName);
        let is_absolute = name.starts_with(['/', '\\']) || name.get(1..2) == Some(":");
        if is_absolute || directory.is_empty() { name.to_owned() } else { format!("{directory}/{name}") }
    }
}
