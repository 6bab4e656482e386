//! The SPIR-V grammar: every opcode, enumerant and extended instruction, with its operands and what
//! makes it available.
//!
//! Opcodes and enumerants are integer newtypes with named constants (`Op::FAdd`, `Decoration::Block`,
//! `Glsl::Sin`), so they can be matched on, and a value from a newer grammar can still be held.
//!
//! All three are described by one row type, [`Entry`], and grouped in one kind of namespace, [`Table`].
//! The rows come from Khronos' JSON files through `cargo xtask grammar`. They refer to shared pools by
//! position and hold no pointers, so a process does no work for them at start-up, not even relocation.

mod index;
#[macro_use]
mod newtypes;

#[allow(missing_docs, non_upper_case_globals)]
mod constants {
    use super::*;
    include!("generated/constants.rs");
}

mod tables {
    use super::*;

    const NONE: Span = Span(0, 0);

    const fn one(kind: Kind) -> OperandSpec {
        OperandSpec { kind, quantifier: Quantifier::One }
    }

    const fn optional(kind: Kind) -> OperandSpec {
        OperandSpec { kind, quantifier: Quantifier::Optional }
    }

    const fn any(kind: Kind) -> OperandSpec {
        OperandSpec { kind, quantifier: Quantifier::Any }
    }

    const fn entry(
        value: u32,
        name: Span,
        operands: Span,
        capabilities: Span,
        extensions: Span,
        first: Option<Version>,
        last: Option<Version>,
    ) -> Entry {
        Entry { value, name, operands, capabilities, extensions, first, last }
    }

    include!("generated/tables.rs");
}

use std::fmt;
use std::ops::Range;

pub use constants::*;

use crate::Version;

/// A slice of one of the pools: its start and length.
#[derive(Clone, Copy)]
struct Span(u16, u16);

impl Span {
    const fn range(self) -> Range<usize> {
        self.0 as usize..self.0 as usize + self.1 as usize
    }

    fn text(self) -> &'static str {
        &tables::NAMES[self.range()]
    }
}

/// What the grammar says of one opcode, enumerant or extended instruction.
pub struct Entry {
    value: u32,
    name: Span,
    operands: Span,
    capabilities: Span,
    extensions: Span,
    first: Option<Version>,
    last: Option<Version>,
}

impl Entry {
    /// The number that stands for it in a binary.
    pub fn value(&self) -> u32 {
        self.value
    }

    /// Its preferred name. An opcode's comes without the `Op`.
    pub fn name(&self) -> &'static str {
        self.name.text()
    }

    /// An instruction's operands, or the operands that follow an enumerant.
    #[inline]
    pub fn operands(&self) -> &'static [OperandSpec] {
        &tables::OPERANDS[self.operands.range()]
    }

    /// The capabilities of which any one enables it. For a capability: those that it implies.
    pub fn capabilities(&self) -> &'static [Capability] {
        &tables::CAPABILITIES[self.capabilities.range()]
    }

    /// The extensions of which any one provides it where the version does not.
    pub fn extensions(&self) -> &'static [Extension] {
        &tables::EXTENSIONS[self.extensions.range()]
    }

    /// The first version of SPIR-V that has it without an extension, if there is one.
    pub fn first_version(&self) -> Option<Version> {
        self.first
    }

    /// The last version that has it, if it was removed.
    pub fn last_version(&self) -> Option<Version> {
        self.last
    }
}

/// One item in an [`Entry`]'s list of operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandSpec {
    /// The kind of operand.
    pub kind: Kind,
    /// How many times the operand appears.
    pub quantifier: Quantifier,
}

/// How many times an operand appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    /// Exactly once.
    One,
    /// Once, unless the instruction ends first.
    Optional,
    /// Until the instruction ends.
    Any,
}

/// How operands of a [`Kind`] are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// One id.
    Id,
    /// A number or string.
    Literal,
    /// One enumerant, followed by its operands.
    ValueEnum,
    /// A mask, followed by the operands of each set bit, lowest first.
    BitEnum,
    /// Two operands that repeat together.
    Pair(Kind, Kind),
}

struct TableRow {
    name: Span,
    entries: Span,
}

/// A namespace of entries: the opcodes, the enumerants of one kind, or one extended instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(u8);

impl Table {
    /// The opcodes.
    pub const OPCODES: Table = Table(0);

    /// The name of the Rust type that holds its values.
    pub fn name(self) -> &'static str {
        tables::TABLES[self.0 as usize].name.text()
    }

    /// Its entries, by ascending value.
    pub fn entries(self) -> &'static [Entry] {
        &tables::ENTRIES[tables::TABLES[self.0 as usize].entries.range()]
    }

    /// The entry with this value.
    #[inline]
    pub fn by_value(self, value: u32) -> Option<&'static Entry> {
        let entries = self.entries();
        let guess = |at: u32| entries.get(at as usize).filter(|entry| entry.value == value);
        // The common values of a table have no gaps: they count from 0 or from 1, or are flags after a `None`.
        guess(value)
            .or_else(|| guess(value.wrapping_sub(1)))
            .or_else(|| guess(value.trailing_zeros() + 1))
            .or_else(|| entries.binary_search_by_key(&value, Entry::value).ok().map(|at| &entries[at]))
    }

    /// The entry with this name or alias.
    pub fn by_name(self, name: impl AsRef<[u8]>) -> Option<&'static Entry> {
        index::by_name(self, name.as_ref())
    }

    fn format(self, value: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.by_value(value) {
            Some(entry) => f.write_str(entry.name()),
            None => write!(f, "{}({value})", self.name()),
        }
    }
}

/// An opcode.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(pub u16);

/// Which of a result type and a result id come before an instruction's other operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Results {
    /// Neither.
    None = 0,
    /// A result id alone, as in a type or a label.
    Untyped = 1,
    /// A result type, then a result id.
    Typed = 2,
}

/// The plain ids with which an opcode's operands start. For most instructions that is all there is to decode.
#[derive(Clone, Copy)]
pub(crate) struct LeadingIds {
    /// How many are required.
    pub count: u8,
    /// Whether all further operands are ids too.
    pub repeats: bool,
    /// Whether the instruction is complete with only these.
    pub may_end: bool,
}

/// The lengths at which an opcode's operands are only ids and then integers.
#[derive(Clone, Copy)]
struct PlainOperands {
    /// How many of the words are ids.
    ids: u16,
    min: u16,
    max: u16,
    /// 1 if the words come in pairs.
    parity: u16,
}

impl Op {
    /// Every opcode of the grammar.
    pub fn all() -> impl Iterator<Item = Op> {
        Table::OPCODES.entries().iter().map(|entry| Op(entry.value as u16))
    }

    /// What the grammar says of it.
    #[inline]
    pub fn entry(self) -> Option<&'static Entry> {
        index::opcode_row(self).map(|row| &tables::ENTRIES[row])
    }

    /// The section of the specification that describes it.
    #[inline]
    pub fn class(self) -> Option<Class> {
        index::opcode_row(self).map(|row| tables::CLASSES[row])
    }

    /// What it defines. For an opcode outside the grammar that is taken to be nothing.
    #[inline]
    pub fn results(self) -> Results {
        index::results(self)
    }

    /// If `len` operand words make a whole instruction, and are only ids and then integers: how many are ids. Such an
    /// instruction needs no decoding, and most are such.
    #[inline]
    pub fn plain_ids(self, len: usize) -> Option<usize> {
        let plain = index::plain_operands(self);
        let fits = usize::from(plain.min) <= len && len <= plain.max.into() && len as u16 & plain.parity == 0;
        fits.then(|| len.min(plain.ids.into()))
    }

    #[inline]
    pub(crate) fn leading_ids(self) -> LeadingIds {
        index::leading_ids(self)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entry() {
            Some(entry) => write!(f, "Op{}", entry.name()),
            None => write!(f, "opcode {}", self.0),
        }
    }
}

/// A kind of operand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(u8);

impl Kind {
    /// Every kind, those of the extended instruction sets included.
    pub fn all() -> impl Iterator<Item = Kind> {
        (0..tables::CATEGORIES.len() as u8).map(Kind)
    }

    /// How it is encoded.
    #[inline]
    pub fn category(self) -> Category {
        tables::CATEGORIES[self.0 as usize]
    }

    /// Whether `word` is known, without a search, to be a whole operand of this kind.
    #[inline]
    pub(crate) fn is_lone_word(self, word: u32) -> bool {
        index::is_lone_word(self, word)
    }

    /// Its enumerants, of which an id or a literal has none.
    pub const fn table(self) -> Table {
        Table(1 + self.0)
    }

    /// The entry of each flag that is set in `mask`, lowest first, or the flag itself where it has none.
    #[inline]
    pub fn flags(self, mut mask: u32) -> impl Iterator<Item = Result<&'static Entry, u32>> {
        std::iter::from_fn(move || {
            let flag = mask & mask.wrapping_neg();
            mask ^= flag;
            (flag != 0).then(|| self.table().by_value(flag).ok_or(flag))
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.table().name())
    }
}

/// An extended instruction set that has a grammar.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExtSet(u8);

impl ExtSet {
    /// Every set.
    pub fn all() -> impl Iterator<Item = ExtSet> {
        (0..tables::IMPORT_NAMES.len() as u8).map(ExtSet)
    }

    /// Its position in [`ExtSet::all`].
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The name by which a module imports it. A final `.` is followed there by a version.
    pub fn import_name(self) -> &'static str {
        tables::IMPORT_NAMES[self.0 as usize].text()
    }

    /// Its instructions.
    pub const fn table(self) -> Table {
        Table(1 + tables::CATEGORIES.len() as u8 + self.0)
    }

    /// Whether it is one of the three sets that describe the source program for a debugger.
    pub fn is_debug_info(self) -> bool {
        matches!(self, Self::DebugInfo | Self::OpenClDebugInfo | Self::ShaderDebugInfo)
    }
}

impl fmt::Display for ExtSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.import_name().trim_end_matches('.'))
    }
}

/// What an `OpExtInstImport` imports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Import {
    /// The set, if it has a grammar.
    pub set: Option<ExtSet>,
    /// Whether its instructions take only ids, and can be removed without changing the module's meaning.
    pub non_semantic: bool,
}

impl Import {
    /// Interprets the name in an `OpExtInstImport`.
    pub fn named(name: &str) -> Import {
        let set = ExtSet::all().find(|set| {
            let known = set.import_name();
            if known.ends_with('.') { name.starts_with(known) } else { name == known }
        });
        Import { set, non_semantic: name.starts_with("NonSemantic.") }
    }
}

impl Capability {
    /// How many the grammar has.
    pub const COUNT: usize = index::CAPABILITY_ROWS.1 as usize;

    /// Its position in [`Capability::all`].
    #[inline]
    pub fn index(self) -> Option<usize> {
        index::capability_position(self)
    }
}

/// An extension that the grammar mentions, or one of the few that add no token. Modules may declare others.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extension(u16);

impl Extension {
    /// How many there are.
    pub const COUNT: usize = tables::EXTENSION_NAMES.len();

    /// Its position in [`Extension::all`].
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Every such extension, in order of name.
    pub fn all() -> impl Iterator<Item = Extension> {
        (0..tables::EXTENSION_NAMES.len() as u16).map(Extension)
    }

    /// The extension that `OpExtension` declares with this name.
    pub fn named(name: &str) -> Option<Extension> {
        tables::EXTENSION_NAMES
            .binary_search_by_key(&name, |span| span.text())
            .ok()
            .map(|at| Extension(at as u16))
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        tables::EXTENSION_NAMES[self.0 as usize].text()
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The vendor and tool that registered this number, which is the high half of a generator word.
pub fn generator_name(tool: u16) -> Option<&'static str> {
    let row = tables::GENERATORS.iter().find(|&&(number, _)| number == tool);
    row.map(|(_, name)| name.text())
}

debug_as_display!(Op, Kind, ExtSet, Extension);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_found_by_name_and_by_value() {
        let tables = Kind::all().map(Kind::table).chain(ExtSet::all().map(ExtSet::table));
        for table in tables.chain([Table::OPCODES]) {
            for entry in table.entries() {
                assert_eq!(table.by_name(entry.name()).map(Entry::value), Some(entry.value()));
                assert_eq!(table.by_value(entry.value()).map(Entry::value), Some(entry.value()));
            }
        }
        assert!(Op::all().all(|op| op.entry().is_some_and(|entry| entry.value() == u32::from(op.0))));
        assert!(Extension::all().all(|extension| Extension::named(extension.name()) == Some(extension)));
    }

    #[test]
    fn no_required_operand_follows_an_optional_one() {
        let is_required = |spec: &&OperandSpec| spec.quantifier == Quantifier::One;
        for entry in Table::OPCODES.entries() {
            assert!(!entry.operands().iter().skip_while(is_required).any(|spec| is_required(&spec)));
        }
    }

    #[test]
    fn names_belong_to_one_table() {
        assert!(Kind::Decoration.table().by_name("Block").is_some());
        assert!(Kind::StorageClass.table().by_name("Block").is_none());
        assert!(Table::OPCODES.by_name("Fmul").is_none());
    }

    #[test]
    fn an_alias_leads_to_the_preferred_name() {
        assert_eq!(Table::OPCODES.by_name("SDotKHR").unwrap().name(), "SDot");
        assert_eq!(Op::SDotKHR, Op::SDot);
    }

    #[test]
    fn availability_is_recorded() {
        let buffer_block = Decoration::BufferBlock.entry().unwrap();
        assert_eq!(buffer_block.capabilities(), [Capability::Shader]);
        assert_eq!(buffer_block.last_version(), Some(Version::V1_3));
        let terminate = Op::TerminateInvocation.entry().unwrap();
        assert_eq!(terminate.first_version(), Some(Version::V1_6));
        assert_eq!(terminate.extensions(), [Extension::SPV_KHR_terminate_invocation]);
        assert_eq!(Op::TraceRayKHR.entry().unwrap().first_version(), None);
    }

    #[test]
    fn unknown_values_can_be_held_and_shown() {
        assert_eq!(format!("{} {}", Op(65000), Decoration(65000)), "opcode 65000 Decoration(65000)");
        assert_eq!(Op(65000).results(), Results::None);
        assert_eq!((MemoryAccess::Volatile | MemoryAccess::Aligned).to_string(), "Volatile|Aligned");
    }

    #[test]
    fn versioned_imports_match_by_prefix() {
        assert_eq!(Import::named("NonSemantic.ClspvReflection.5").set, Some(ExtSet::ClspvReflection));
        assert_eq!(Import::named("NonSemantic.Mine"), Import { set: None, non_semantic: true });
        assert_eq!(Import::named("GLSL.std.4500").set, None);
    }
}
