//! Attributes, and the keywords that stand before a global's type.

use spirel_core::Result;

use super::Parser;
use super::lexer::Token;
use crate::model::{
    ATTRIBUTES, Attribute, Attributes, KERNEL_CONVENTIONS, LINKAGES, Linkage, by_keyword, by_number,
};

/// The attributes of parameters and results that say nothing which SPIR-V can use.
#[rustfmt::skip]
const IGNORED: &[&str] = &[
    "noundef", "captures", "nocapture", "writeonly", "readnone", "nonnull", "immarg", "range", "initializes",
    "dereferenceable", "dereferenceable_or_null", "returned", "nofree", "nofpclass", "writable", "inreg",
    "dead_on_unwind", "dead_on_return", "elementtype", "inalloca", "preallocated", "nest", "noext",
    "alignstack", "allocalign", "allocptr", "swiftself", "swiftasync", "swifterror",
];

#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "dso_local", "dso_preemptable", "default", "hidden", "protected", "dllimport", "dllexport", "unnamed_addr",
    "local_unnamed_addr", "spir_func", "ptx_device", "amdgpu_gfx", "appending",
];

/// What the keywords before a global's type, or a callee's, say.
#[derive(Default)]
pub struct Prefix {
    pub linkage: Linkage,
    pub is_declaration: bool,
    pub is_kernel: bool,
    pub is_thread_local: bool,
    pub is_set_outside: bool,
    pub space: u32,
}

fn is_kernel_number(digits: &str) -> bool {
    digits.parse().is_ok_and(|number| by_number(KERNEL_CONVENTIONS, number).is_some())
}

impl<'a> Parser<'a> {
    pub(super) fn prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix::default();
        loop {
            self.parameter_attributes()?;
            match self.word() {
                word if by_keyword(LINKAGES, word).is_some() => {
                    prefix.linkage = by_keyword(LINKAGES, word).unwrap_or_default();
                }
                "thread_local" => prefix.is_thread_local = true,
                "externally_initialized" => prefix.is_set_outside = true,
                "external" | "extern_weak" => prefix.is_declaration = true,
                "cc" => {
                    self.next();
                    prefix.is_kernel = is_kernel_number(self.word());
                }
                word if by_keyword(KERNEL_CONVENTIONS, word).is_some()
                    || word.strip_prefix("cc").is_some_and(is_kernel_number) =>
                {
                    prefix.is_kernel = true;
                }
                "addrspace" => {
                    prefix.space = self.address_space()?;
                    continue;
                }
                word if QUALIFIERS.contains(&word) || word.ends_with("cc") || word.starts_with("cc") => {}
                _ => return Ok(prefix),
            }
            self.next();
            self.skip_parentheses()?;
        }
    }

    pub(super) fn parameter_attributes(&mut self) -> Result<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            let word = self.word();
            if let Token::String(_) = self.token() {
                self.next();
                if self.eat(b'=') {
                    self.string()?;
                }
            } else if word.is_empty() {
                return Ok(attributes);
            } else if word == "align" {
                attributes.align = self.alignment()?;
            } else if let Some(attribute) = by_keyword(ATTRIBUTES, word) {
                self.next();
                attributes.add(attribute);
                if Attribute::TYPED.contains(attribute) {
                    self.expect(b'(')?;
                    attributes.pointee = self.ty()?;
                    self.expect(b')')?;
                }
            } else if IGNORED.contains(&word) {
                self.next();
                self.skip_parentheses()?;
            } else {
                return Ok(attributes);
            }
        }
    }

    /// `align N` or `align(N)`.
    pub(super) fn alignment(&mut self) -> Result<u32> {
        self.expect_word("align")?;
        let in_parentheses = self.eat(b'(');
        let power = |word: &str| word.parse().ok().filter(|&bytes: &u64| bytes.is_power_of_two());
        let bytes = self.keyword("a power of two", power)?;
        if in_parentheses {
            self.expect(b')')?;
        }
        Ok(bytes.min(1 << 31) as u32)
    }

    /// Takes one token or bracket from among a function's attributes, of which any is accepted.
    pub(super) fn function_attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        if let Some(attribute) = by_keyword(ATTRIBUTES, self.word()) {
            attributes.add(attribute);
        }
        if let Token::String(key) = self.token() {
            self.next();
            if self.eat(b'=') {
                attributes.add_string(key, self.string()?);
            }
            return Ok(());
        }
        self.skip()
    }

    /// What follows the keyword `attributes`.
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        let Token::Hash(name) = self.token() else { return Err(self.expected("`#` and a number")) };
        self.next();
        self.expect(b'=')?;
        self.expect(b'{')?;
        let mut attributes = Attributes::default();
        while !self.eat(b'}') {
            self.function_attribute(&mut attributes)?;
        }
        self.groups.insert(name, attributes);
        Ok(())
    }
}
