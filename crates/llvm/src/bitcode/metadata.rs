//! Reads metadata, and its attachments to functions, variables and instructions.

use spirel_core::Result;

use super::stream::{Block, Stream};
use super::{Reader, damaged};
use crate::model::{Attachments, DECORATIONS, LOOP, Metadata, MetadataId, Value};

mod code {
    pub const VALUE: u64 = 2;
    pub const TUPLE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_TUPLE: u64 = 5;
    pub const KIND: u64 = 6;
    pub const NAMED_TUPLE: u64 = 10;
    pub const STRINGS: u64 = 35;
    pub const GLOBAL_ATTACHMENT: u64 = 36;
    pub const INDEX_OFFSET: u64 = 38;
    pub const INDEX: u64 = 39;
}

fn owner(values: &[Value], position: u64) -> Result<Value> {
    values.get(position as usize).copied().ok_or_else(|| damaged("metadata is attached to nothing"))
}

impl Reader<'_> {
    pub(super) fn metadata_block(&mut self, mut block: Block) -> Result<()> {
        let mut name = String::new();
        while self.next_record(&mut block)? {
            match self.record.code {
                code::KIND | code::INDEX_OFFSET | code::INDEX => {}
                code::GLOBAL_ATTACHMENT => self.global_attachments()?,
                code::NAME => name = self.record.text(),
                code::STRINGS => self.metadata_strings()?,
                code::NAMED_TUPLE => {
                    let elements = self.remaining_metadata(Self::metadata_at);
                    self.module.named_metadata.push((std::mem::take(&mut name), elements));
                }
                _ => {
                    let node = self.metadata_node()?;
                    self.define_metadata(node);
                }
            }
        }
        Ok(())
    }

    fn metadata_node(&mut self) -> Result<Metadata> {
        Ok(match self.record.code {
            code::VALUE => {
                // It may be an instruction that is yet to come.
                Metadata::Value(self.typed_absolute()?)
            }
            code::TUPLE | code::DISTINCT_TUPLE => {
                Metadata::Tuple(self.remaining_metadata(Self::optional_metadata))
            }
            _ => self.debug_node()?,
        })
    }

    /// The blob holds a bitstream of lengths, and then the characters.
    fn metadata_strings(&mut self) -> Result<()> {
        let [count, offset] = self.record.take_array()?;
        let missing = || damaged("a string is missing");
        let (lengths, mut rest) = self.record.blob.split_at_checked(offset as usize).ok_or_else(missing)?;
        let mut lengths = Stream::new(lengths);
        for _ in 0..count {
            let text;
            (text, rest) = rest.split_at_checked(lengths.variable(6)? as usize).ok_or_else(missing)?;
            self.define_metadata(Metadata::String(String::from_utf8_lossy(text).into_owned()));
        }
        Ok(())
    }

    pub(super) fn attachment_block(
        &mut self,
        mut block: Block,
        function: Value,
        body: &[Value],
    ) -> Result<()> {
        while self.next_record(&mut block)? {
            // A record of odd length starts with the instruction that it is for.
            if self.record.rest().len().is_multiple_of(2) {
                self.attach(function, |_| true)?;
            } else {
                let instruction = owner(body, self.record.take()?)?;
                self.attach(instruction, |kind| matches!(kind, DECORATIONS | LOOP))?;
            }
        }
        Ok(())
    }

    fn global_attachments(&mut self) -> Result<()> {
        let position = self.record.take()?;
        self.attach(owner(&self.values.defined, position)?, |_| true)
    }

    /// Takes the rest of the record as pairs of a kind and a node.
    fn attach(&mut self, owner: Value, is_kept: fn(&str) -> bool) -> Result<()> {
        let mut attachments = Attachments::new();
        while !self.record.is_empty() {
            let [kind, position] = self.record.take_array()?;
            if let Some(kind) = self.kinds.get(&kind).filter(|kind| is_kept(kind)) {
                attachments.push((kind.clone(), self.metadata_at(position)));
            }
        }
        self.module.attach(owner, attachments);
        Ok(())
    }

    fn define_metadata(&mut self, node: Metadata) {
        let md = self.metadata.define(|| self.module.add_metadata(Metadata::Other));
        self.module.set_metadata(md, node);
    }

    pub(super) fn metadata_at(&mut self, position: u64) -> MetadataId {
        self.metadata.get_or_reserve(position, || self.module.add_metadata(Metadata::Other))
    }

    /// For a field that holds a position plus one, or 0 for `null`.
    pub(super) fn optional_metadata(&mut self, field: u64) -> MetadataId {
        field.checked_sub(1).map(|position| self.metadata_at(position)).unwrap_or_default()
    }

    fn remaining_metadata(&mut self, decode: fn(&mut Self, u64) -> MetadataId) -> Vec<MetadataId> {
        std::iter::from_fn(|| self.record.optional().map(|field| decode(self, field))).collect()
    }
}
