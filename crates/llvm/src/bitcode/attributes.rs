//! Reads attributes. A group holds those of one slot, and a list names the groups of a function or a call.

use spirel_core::Result;

use super::{Reader, damaged};
use crate::model::{ATTRIBUTES, Attribute, Attributes, by_number};

const FUNCTION_SLOT: u64 = u32::MAX as u64;
const ALIGNMENT: u64 = 1;

/// The encodings of an attribute in a group.
mod form {
    pub const FLAG: u64 = 0;
    pub const NUMBER: u64 = 1;
    pub const STRING: u64 = 3;
    pub const STRING_PAIR: u64 = 4;
    pub const NO_TYPE: u64 = 5;
    pub const TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGES: u64 = 8;
}

impl Reader<'_> {
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        let [group, slot] = self.record.take_array()?;
        let mut attributes = Attributes::default();
        while let Some(form) = self.record.optional() {
            if matches!(form, form::STRING | form::STRING_PAIR) {
                let key = self.attribute_string()?;
                if form == form::STRING_PAIR {
                    attributes.add_string(&key, &self.attribute_string()?);
                }
                continue;
            }
            let key = self.record.take()?;
            let known = by_number(ATTRIBUTES, key);
            if let Some(attribute) = known {
                attributes.add(attribute);
            }
            match form {
                form::FLAG | form::NO_TYPE => {}
                form::NUMBER => {
                    let number = self.record.take()?;
                    if key == ALIGNMENT && number.is_power_of_two() {
                        attributes.align = number.min(1 << 31) as u32;
                    }
                }
                form::TYPE if known.is_some_and(|known| Attribute::TYPED.contains(known)) => {
                    attributes.pointee = self.ty()?;
                }
                form::TYPE => {
                    self.record.take()?;
                }
                form::RANGE | form::RANGES => {
                    let count = if form == form::RANGES { self.record.take()? } else { 1 };
                    let width = self.record.take()?;
                    for _ in 0..count {
                        self.skip_range(width)?;
                    }
                }
                _ => return Err(damaged("an attribute is of an unknown form")),
            }
        }
        self.groups.insert(group, (slot, attributes));
        Ok(())
    }

    fn attribute_string(&mut self) -> Result<String> {
        let mut text = String::new();
        loop {
            match self.record.take()? {
                0 => return Ok(text),
                byte => text.push(byte as u8 as char),
            }
        }
    }

    /// Skips the two bounds of a range of integers of `width` bits.
    pub(super) fn skip_range(&mut self, width: u64) -> Result<()> {
        let fields = if width > 64 {
            let lengths = self.record.take()?;
            (lengths >> 32) + (lengths & u64::from(u32::MAX))
        } else {
            2
        };
        for _ in 0..fields {
            self.record.take()?;
        }
        Ok(())
    }

    pub(super) fn function_attributes(&self, list: u64) -> Attributes {
        self.attributes(list, FUNCTION_SLOT)
    }

    pub(super) fn parameter_attributes(&self, list: u64, position: usize) -> Attributes {
        self.attributes(list, position as u64 + 1)
    }

    /// Lists count from 1, and 0 is the empty one.
    fn attributes(&self, list: u64, slot: u64) -> Attributes {
        let Some(index) = list.checked_sub(1) else { return Attributes::default() };
        for group in self.attribute_lists.get(index as usize).into_iter().flatten() {
            if let Some(&(applies_to, attributes)) = self.groups.get(group)
                && applies_to == slot
            {
                return attributes;
            }
        }
        Attributes::default()
    }
}
