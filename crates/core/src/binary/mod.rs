//! A read-only view of a module's words.
//!
//! [`Binary::parse`] checks only the header, and that the instructions' word counts add up to the rest. It records
//! where each instruction starts and which one defines each id. Operands are decoded on demand, by [`Binary::walk`],
//! so a tool pays for them once, in its own pass over the module.
//!
//! The input is untrusted. No table is sized by a number that the module merely claims.

mod encoding;
mod id_operands;
mod ids;
mod truncation;
mod walk;

pub use encoding::{decode_string, encode_string, has_magic, string_bytes, string_len, words_from_bytes};
pub use id_operands::IdOperands;
pub use ids::IdTable;
pub use walk::{DecodeError, Operand};

use crate::grammar::{FPEncoding, Import, Op, Results};
use crate::{Diagnostic, Location, Result, Version};

/// The first word of every module.
pub const MAGIC: u32 = 0x0723_0203;

/// The largest id bound that every consumer must accept.
pub const DEFAULT_MAX_ID_BOUND: u32 = 0x3F_FFFF;

/// The most words that one instruction can have.
pub const MAX_INSTRUCTION_WORDS: usize = 0xFFFF;

/// The words before the first instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The version of SPIR-V.
    pub version: Version,
    /// The producer's registered number in the high half, and its own version in the low half.
    pub generator: u32,
    /// A number above every id.
    pub bound: u32,
    /// Reserved.
    pub schema: u32,
}

impl Header {
    /// Its length in words.
    pub const LEN: usize = 5;

    /// Its encoding.
    pub fn words(&self) -> [u32; Self::LEN] {
        [MAGIC, self.version.word(), self.generator, self.bound, self.schema]
    }

    /// The error of a tool whose result needs a larger `bound` than it may have.
    pub fn bound_exceeded(bound: u32, limit: u32) -> Diagnostic {
        let message = format!("the result needs an id bound of {bound}, and the limit is {limit}");
        Diagnostic::new("id-bound", message).with_help("--max-id-bound raises the limit")
    }

    /// Checks the header alone.
    pub fn parse(words: &[u32], max_id_bound: u32) -> Result<Header> {
        let &[magic, version, generator, bound, schema] = words.first_chunk().ok_or_else(|| match words {
            [] => Diagnostic::new("empty-input", "the input is empty"),
            _ => Diagnostic::new("truncated", "the module is truncated: it ends inside its header"),
        })?;
        if magic != MAGIC {
            return Err(encoding::bad_magic(magic));
        }
        let header = Header { version: Version::from_word(version), generator, bound, schema };
        if header.version.word() != version || !(Version::V1_0..=Version::LATEST).contains(&header.version) {
            let message =
                format!("the version word {version:#010x} is not SPIR-V 1.0 to {}", Version::LATEST);
            return Err(Diagnostic::new("bad-version", message));
        }
        if bound > max_id_bound {
            let message = format!("the id bound {bound} exceeds the limit of {max_id_bound}");
            return Err(Diagnostic::new("id-bound", message).with_help("--max-id-bound raises the limit"));
        }
        Ok(header)
    }
}

/// The first word of an instruction of `len` words, that one included.
#[inline]
pub const fn first_word(op: Op, len: usize) -> u32 {
    (len as u32) << 16 | op.0 as u32
}

/// One instruction of a [`Binary`]. It is long enough for the result type and id that its opcode has.
#[derive(Clone, Copy, Debug)]
pub struct Inst<'a> {
    /// All of its words.
    pub words: &'a [u32],
    /// Its position among the module's instructions.
    pub index: u32,
    /// The position of its first word in the module.
    pub offset: u32,
}

impl<'a> Inst<'a> {
    /// Its opcode.
    #[inline]
    pub fn op(self) -> Op {
        Op(self.words[0] as u16)
    }

    /// The id of its result's type.
    #[inline]
    pub fn result_type(self) -> Option<u32> {
        (self.op().results() == Results::Typed).then(|| self.words[1])
    }

    /// The id that it defines.
    #[inline]
    pub fn result(self) -> Option<u32> {
        let at = self.op().results() as usize;
        (at > 0).then(|| self.words[at])
    }

    /// The words after the opcode, result type and result id.
    #[inline]
    pub fn operands(self) -> &'a [u32] {
        &self.words[1 + self.op().results() as usize..]
    }

    /// The plain ids with which its operands start.
    #[inline]
    pub fn leading_ids(self) -> &'a [u32] {
        let (ids, operands) = (self.op().leading_ids(), self.operands());
        if ids.repeats { operands } else { &operands[..operands.len().min(ids.count.into())] }
    }

    /// Whether it is well formed, and has no operand besides its [leading ids](Inst::leading_ids).
    #[inline]
    fn has_only_leading_ids(self) -> bool {
        let ids = self.op().leading_ids();
        let more = self.operands().len().checked_sub(ids.count.into());
        more.is_some_and(|more| ids.repeats || more == 0 && ids.may_end)
    }

    /// Where it is, for a diagnostic.
    pub fn location(self) -> Location {
        Location::Word(self.offset as usize)
    }
}

/// A scalar type that has numeric literals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum NumberType {
    Int {
        width: u32,
        signed: bool,
    },
    /// With no encoding, it is IEEE 754's binary format of that width.
    Float {
        width: u32,
        encoding: Option<FPEncoding>,
    },
}

impl NumberType {
    /// The type that an instruction declares, given the words after its result id.
    #[inline]
    pub fn declared_by(op: Op, operands: &[u32]) -> Option<NumberType> {
        match (op, operands) {
            (Op::TypeInt, &[width, signed]) => Some(Self::Int { width, signed: signed != 0 }),
            (Op::TypeFloat, &[width]) => Some(Self::Float { width, encoding: None }),
            (Op::TypeFloat, &[width, encoding]) => {
                Some(Self::Float { width, encoding: Some(FPEncoding(encoding)) })
            }
            _ => None,
        }
    }

    /// Its width in bits.
    pub fn width(self) -> u32 {
        let (Self::Int { width, .. } | Self::Float { width, .. }) = self;
        width
    }

    /// How many words a literal takes.
    pub fn words(self) -> usize {
        self.width().div_ceil(32).max(1) as usize
    }
}

/// A module whose words are in the host's byte order.
pub struct Binary<'a> {
    words: &'a [u32],
    header: Header,
    offsets: Vec<u32>,
    /// For each id, the index of the first instruction that defines it.
    definitions: IdTable,
    /// Sorted by id.
    imports: Vec<(u32, Import)>,
}

impl<'a> Binary<'a> {
    /// Parses a module whose id bound is within [`DEFAULT_MAX_ID_BOUND`].
    pub fn parse(words: &'a [u32]) -> Result<Self> {
        Self::parse_with_max_id_bound(words, DEFAULT_MAX_ID_BOUND)
    }

    /// Parses a module whose id bound is within `max_id_bound`.
    pub fn parse_with_max_id_bound(words: &'a [u32], max_id_bound: u32) -> Result<Self> {
        let header = Header::parse(words, max_id_bound)?;
        if u32::try_from(words.len()).is_err() {
            return Err(Diagnostic::new("too-large", "the module has more than 2^32 words"));
        }
        let mut offsets = Vec::with_capacity(words.len() / 3);
        let mut definitions = IdTable::new(header.bound, words.len());
        let mut imports = Vec::new();
        let mut offset = Header::LEN;
        while offset < words.len() {
            let inst = Inst {
                words: instruction_at(words, offset)?,
                index: offsets.len() as u32,
                offset: offset as u32,
            };
            if let Some(id) = inst.result() {
                definitions.insert_new(id, inst.index);
                if inst.op() == Op::ExtInstImport {
                    imports.push((id, Import::named(&decode_string(inst.operands()))));
                }
            }
            offsets.push(inst.offset);
            offset += inst.words.len();
        }
        imports.sort_by_key(|&(id, _)| id);
        Ok(Binary { words, header, offsets, definitions, imports })
    }

    /// The whole module.
    #[inline]
    pub fn words(&self) -> &'a [u32] {
        self.words
    }

    /// Its header.
    #[inline]
    pub fn header(&self) -> Header {
        self.header
    }

    /// Its instructions, in order.
    #[inline]
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = Inst<'a>> + ExactSizeIterator + Clone {
        (0..self.offsets.len() as u32).map(|index| self.inst(index))
    }

    /// The instructions before the first function.
    #[inline]
    pub fn preamble(&self) -> impl Iterator<Item = Inst<'a>> + Clone {
        self.insts().take_while(|inst| inst.op() != Op::Function)
    }

    /// The instruction at this position.
    #[inline]
    pub fn inst(&self, index: u32) -> Inst<'a> {
        let offset = self.offsets[index as usize];
        let rest = &self.words[offset as usize..];
        Inst { words: &rest[..(rest[0] >> 16) as usize], index, offset }
    }

    /// The position of the first instruction that defines `id`.
    #[inline]
    pub fn definition_index(&self, id: u32) -> Option<u32> {
        self.definitions.get(id)
    }

    /// The first instruction that defines `id`.
    #[inline]
    pub fn definition(&self, id: u32) -> Option<Inst<'a>> {
        self.definition_index(id).map(|index| self.inst(index))
    }

    /// What `id` imports, if an `OpExtInstImport` defines it.
    #[inline]
    pub fn import(&self, id: u32) -> Option<Import> {
        self.imports.binary_search_by_key(&id, |&(id, _)| id).ok().map(|at| self.imports[at].1)
    }

    /// The integer or float type with this id.
    #[inline]
    pub fn number_type(&self, id: u32) -> Option<NumberType> {
        let inst = self.definition(id)?;
        NumberType::declared_by(inst.op(), inst.operands())
    }
}

#[inline]
fn instruction_at(words: &[u32], offset: usize) -> Result<&[u32]> {
    let (op, len) = (Op(words[offset] as u16), (words[offset] >> 16) as usize);
    let left = words.len() - offset;
    let error = if len > left {
        Diagnostic::new(
            "truncated",
            format!("the module is truncated: {op} has {len} words, but only {left} remain"),
        )
    } else if len <= op.results() as usize {
        Diagnostic::new("bad-word-count", format!("{op} cannot have a word count of {len}"))
    } else {
        return Ok(&words[offset..offset + len]);
    };
    Err(error.at(Location::Word(offset)))
}
