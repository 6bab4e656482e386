//! The types of the source language.
//!
//! A composite type is declared before its members, and they are declared last of all, so no cycle is ever followed.

use spirel_core::grammar::{Op, OpenClDebugInfo as Debug, StorageClass};
use spirel_ir::{Id, Operand, Operands};

use super::literal;
use crate::import::Importer;
use crate::model::{DebugKind, Field, MAX_DEPTH, MetadataId, dwarf};

/// DWARF's encodings, in the order of SPIR-V's from `Boolean` on.
const ENCODINGS: [u64; 6] =
    [dwarf::BOOLEAN, dwarf::FLOAT, dwarf::SIGNED, dwarf::SIGNED_CHAR, dwarf::UNSIGNED, dwarf::UNSIGNED_CHAR];
const QUALIFIERS: [u64; 4] = [dwarf::CONST, dwarf::VOLATILE, dwarf::RESTRICT, dwarf::ATOMIC];
/// An instruction has a limited length.
const MAX_PARTS: usize = 1 << 14;

impl Importer<'_, '_> {
    /// A type. One that cannot be described is a basic type of no size.
    pub(super) fn debug_type(&mut self, md: MetadataId) -> Id {
        let is_type = matches!(
            self.source.debug_kind(md),
            Some(DebugKind::BasicType | DebugKind::DerivedType | DebugKind::CompositeType)
        );
        let md = if is_type && self.depth < MAX_DEPTH { md } else { MetadataId::default() };
        if let Some(&known) = self.debug.known.get(&md) {
            return known;
        }
        self.depth += 1;
        let id = match self.source.debug_kind(md) {
            Some(DebugKind::DerivedType) => self.derived_type(md),
            Some(DebugKind::CompositeType) => self.composite_type(md),
            _ => self.basic_type(md),
        };
        self.depth -= 1;
        self.debug.known.insert(md, id);
        id
    }

    pub(super) fn signature_type(&mut self, md: MetadataId) -> Id {
        let mut operands: Operands = [0.into(), self.b.void().into()][..].into();
        let types = self.source.tuple(self.source.field(md, Field::Elements));
        for (position, &ty) in types.iter().enumerate().take(MAX_PARTS) {
            match (position, self.source.debug_kind(ty)) {
                (_, None) => {}
                (0, _) => operands[1] = self.debug_type(ty).into(),
                _ => operands.push(self.debug_type(ty).into()),
            }
        }
        self.declare(Debug::DebugTypeFunction, &operands)
    }

    fn debug_constant(&mut self, number: u64) -> Operand {
        let ty = self.b.int_type(if number >> 32 == 0 { 32 } else { 64 });
        self.b.int(ty, number).into()
    }

    fn quantity(&mut self, md: MetadataId, field: Field) -> Operand {
        self.debug_constant(self.source.field_number(md, field))
    }

    fn is_basic(&self, ty: Id) -> bool {
        self.b.literal(ty, 1) == Some(Debug::DebugTypeBasic.0)
    }

    fn basic_type(&mut self, md: MetadataId) -> Id {
        let encoding = match self.source.field_number(md, Field::Value) {
            dwarf::UTF => dwarf::UNSIGNED,
            encoding => encoding,
        };
        let encoding =
            ENCODINGS.iter().position(|&known| known == encoding).map_or(0, |position| position + 2);
        let name = self.source.field_text(md, Field::Name);
        let name = self.debug_string(if name.is_empty() { "void" } else { name });
        let operands = [name, self.quantity(md, Field::Size), literal(encoding as u64)];
        self.declare(Debug::DebugTypeBasic, &operands)
    }

    fn derived_type(&mut self, md: MetadataId) -> Id {
        let tag = self.source.field_number(md, Field::Tag);
        let base = self.debug_type(self.source.field(md, Field::Type));
        if let Some(qualifier) = QUALIFIERS.iter().position(|&known| known == tag) {
            return self.declare(Debug::DebugTypeQualifier, &[base.into(), literal(qualifier as u64)]);
        }
        match tag {
            dwarf::POINTER | dwarf::REFERENCE | dwarf::RVALUE_REFERENCE => {
                // `Function` is the one class that needs no capability. The variable's own type has the true one.
                self.declare(
                    Debug::DebugTypePointer,
                    &[base.into(), StorageClass::Function.0.into(), 0.into()],
                )
            }
            // The instruction set has names only for basic types.
            dwarf::TYPEDEF if self.is_basic(base) => {
                self.declare_entity(Debug::DebugTypedef, md, self.debug.unit, &[])
            }
            _ => base,
        }
    }

    fn composite_type(&mut self, md: MetadataId) -> Id {
        let kind = match self.source.field_number(md, Field::Tag) {
            dwarf::ARRAY => return self.array_type(md),
            dwarf::ENUMERATION => return self.enumeration(md),
            dwarf::CLASS => 0,
            dwarf::UNION => 2,
            _ => 1,
        };
        let name = self.name_of(md);
        let place = self.place_of(md, self.debug.unit);
        let rest = [self.debug_string(""), self.quantity(md, Field::Size), 0.into()];
        self.debug.incomplete.push(md);
        self.declare(Debug::DebugTypeComposite, &[&[name, kind.into()][..], &place, &rest].concat())
    }

    fn array_type(&mut self, md: MetadataId) -> Id {
        let source = self.source;
        let element = self.debug_type(source.field(md, Field::Type));
        let ranges = source.tuple(source.field(md, Field::Elements)).iter().take(MAX_DEPTH as usize);
        let counts: Vec<u64> = ranges.map(|&range| source.field_number(range, Field::Value)).collect();
        match counts[..] {
            [count @ 1..=4]
                if source.field_number(md, Field::Flags) & dwarf::VECTOR != 0 && self.is_basic(element) =>
            {
                self.declare(Debug::DebugTypeVector, &[element.into(), literal(count)])
            }
            // An array whose length is not known is described by its first element.
            _ if counts.is_empty() || counts.iter().any(|&count| count as i64 <= 0) => element,
            _ => {
                let counts = counts.into_iter().map(|count| self.debug_constant(count));
                let operands: Operands = [element.into()].into_iter().chain(counts).collect();
                self.declare(Debug::DebugTypeArray, &operands)
            }
        }
    }

    fn enumeration(&mut self, md: MetadataId) -> Id {
        let source = self.source;
        let size = source.field_number(md, Field::Size).clamp(1, 64);
        let mut rest: Operands = [self.debug_constant(size), 0.into()][..].into();
        for &enumerator in source.tuple(source.field(md, Field::Elements)).iter().take(MAX_PARTS) {
            let bits = source.field_number(enumerator, Field::Value) & u64::MAX >> (64 - size);
            rest.extend([self.debug_constant(bits), self.name_of(enumerator)]);
        }
        self.declare_entity(Debug::DebugTypeEnum, md, self.debug.unit, &rest)
    }

    /// Declares the members of composite types. A base class is a member with no name.
    pub(in crate::import) fn complete_debug_types(&mut self) {
        let source = self.source;
        while let Some(md) = self.debug.incomplete.pop() {
            let composite = self.debug.known[&md];
            let mut operands = Operands::from(self.b.operands(composite));
            for &member in source.tuple(source.field(md, Field::Elements)).iter().take(MAX_PARTS) {
                let sized = match source.field_number(member, Field::Tag) {
                    dwarf::MEMBER
                        if source.field_number(member, Field::Flags) & dwarf::STATIC_MEMBER == 0 =>
                    {
                        member
                    }
                    dwarf::INHERITANCE => source.field(member, Field::Type),
                    _ => continue,
                };
                let rest =
                    [self.quantity(member, Field::Offset), self.quantity(sized, Field::Size), 0.into()];
                operands.push(self.declare_entity(Debug::DebugTypeMember, member, composite, &rest).into());
            }
            self.b.rewrite(composite, Op::ExtInst, &operands);
        }
    }
}
