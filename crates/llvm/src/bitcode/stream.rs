//! The bitstream container: nested blocks of records, which abbreviations compress.
//!
//! Every count is checked against the bits that are left before anything is sized by it.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirel_core::Result;

use super::damaged;

const BLOCK_INFO: u64 = 0;

/// The numbers of the abbreviations that every block has.
mod entry {
    pub const END: u64 = 0;
    pub const BLOCK: u64 = 1;
    pub const DEFINITION: u64 = 2;
    pub const PLAIN_RECORD: u64 = 3;
    pub const FIRST_DEFINED: u64 = 4;
}

mod encoding {
    pub const FIXED: u64 = 1;
    pub const VARIABLE: u64 = 2;
    pub const ARRAY: u64 = 3;
    pub const CHAR6: u64 = 4;
    pub const BLOB: u64 = 5;
}

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Array,
    Char6,
    Blob,
}

type Abbreviation = Rc<[Field]>;

/// A block that is being read.
pub struct Block {
    pub id: u64,
    /// The width of an abbreviation's number.
    width: u32,
    /// The bit at which the block ends.
    end: usize,
    abbreviations: Vec<Abbreviation>,
}

pub enum Entry {
    Block(Block),
    Record,
    End,
}

/// One record, whose fields are taken from the front.
#[derive(Default)]
pub struct Record<'a> {
    pub code: u64,
    pub blob: &'a [u8],
    fields: Vec<u64>,
    taken: usize,
}

impl Record<'_> {
    pub fn optional(&mut self) -> Option<u64> {
        let field = *self.fields.get(self.taken)?;
        self.taken += 1;
        Some(field)
    }

    pub fn take(&mut self) -> Result<u64> {
        self.optional().ok_or_else(|| damaged("a record is too short"))
    }

    pub fn take_array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let fields = *self.rest().first_chunk().ok_or_else(|| damaged("a record is too short"))?;
        self.taken += N;
        Ok(fields)
    }

    pub fn rest(&self) -> &[u64] {
        &self.fields[self.taken..]
    }

    pub fn is_empty(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn text(&self) -> String {
        let bytes: Vec<u8> = self.rest().iter().map(|&field| field as u8).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

pub struct Stream<'a> {
    bytes: &'a [u8],
    /// The read position, in bits.
    position: usize,
    /// The abbreviations that every block with an id starts with.
    shared: FxHashMap<u64, Vec<Abbreviation>>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Stream<'a> {
        Stream { bytes, position: 0, shared: FxHashMap::default() }
    }

    pub fn byte_position(&self) -> usize {
        self.position / 8
    }

    fn bits_left(&self) -> usize {
        (self.bytes.len() * 8).saturating_sub(self.position)
    }

    /// Reads a fixed-width field of at most 32 bits.
    #[inline]
    pub fn fixed(&mut self, width: u32) -> Result<u64> {
        if width as usize > self.bits_left() {
            return Err(damaged("the file ends too soon"));
        }
        let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
        let window = match rest.first_chunk() {
            Some(&chunk) => u64::from_le_bytes(chunk),
            None => rest.iter().rev().fold(0, |window, &byte| window << 8 | u64::from(byte)),
        };
        let bits = window >> (self.position % 8) & ((1 << width) - 1);
        self.position += width as usize;
        Ok(bits)
    }

    /// Reads a variable-width (VBR) field: chunks of `width` bits, of which the highest says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let more = 1 << (width - 1);
        let mut number = 0;
        let mut shift = 0;
        while shift < 64 {
            let chunk = self.fixed(width)?;
            number |= (chunk & !more) << shift;
            if chunk & more == 0 {
                return Ok(number);
            }
            shift += width - 1;
        }
        Err(damaged("a number has more than 64 bits"))
    }

    fn count(&mut self, width: u32) -> Result<usize> {
        let count = self.variable(width)?;
        if count > self.bits_left() as u64 {
            Err(damaged("a length exceeds the file"))
        } else {
            Ok(count as usize)
        }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// The next block at the top level. Padding may follow the last one.
    pub fn top_level_block(&mut self) -> Result<Option<Block>> {
        if self.bits_left() < 64 || self.fixed(2)? != entry::BLOCK {
            Ok(None)
        } else {
            self.enter().map(Some)
        }
    }

    fn enter(&mut self) -> Result<Block> {
        let id = self.variable(8)?;
        let width = self.variable(4)?;
        self.align();
        let length = self.fixed(32)? * 32;
        if length > self.bits_left() as u64 {
            return Err(damaged("the file ends inside a block"));
        }
        if !(2..=32).contains(&width) {
            return Err(damaged("a block's header makes no sense"));
        }
        let abbreviations = self.shared.get(&id).cloned().unwrap_or_default();
        Ok(Block { id, width: width as u32, end: self.position + length as usize, abbreviations })
    }

    pub fn skip(&mut self, block: &Block) {
        self.position = block.end;
    }

    /// The next entry of `block`. A record is left in `record`.
    pub fn next(&mut self, block: &mut Block, record: &mut Record<'a>) -> Result<Entry> {
        loop {
            match self.step(block, record)? {
                Some(Entry::Block(inner)) if inner.id == BLOCK_INFO => self.block_info(inner, record)?,
                Some(entry) => return Ok(entry),
                None => {}
            }
        }
    }

    /// Reads the next record of a block whose inner blocks do not matter. Says whether there was one.
    pub fn next_record(&mut self, block: &mut Block, record: &mut Record<'a>) -> Result<bool> {
        loop {
            match self.next(block, record)? {
                Entry::Block(inner) => self.skip(&inner),
                Entry::Record => return Ok(true),
                Entry::End => return Ok(false),
            }
        }
    }

    /// Reads one entry. Returns `None` for the definition of an abbreviation.
    fn step(&mut self, block: &mut Block, record: &mut Record<'a>) -> Result<Option<Entry>> {
        record.fields.clear();
        record.taken = 0;
        record.blob = &[];
        match self.fixed(block.width)? {
            entry::END => {
                self.align();
                if self.position != block.end {
                    return Err(damaged("a block is not as long as it claims"));
                }
                return Ok(Some(Entry::End));
            }
            entry::BLOCK => return Ok(Some(Entry::Block(self.enter()?))),
            entry::DEFINITION => {
                block.abbreviations.push(self.abbreviation()?);
                return Ok(None);
            }
            entry::PLAIN_RECORD => {
                record.fields.push(self.variable(6)?);
                for _ in 0..self.count(6)? {
                    record.fields.push(self.variable(6)?);
                }
            }
            number => {
                let fields = block.abbreviations.get((number - entry::FIRST_DEFINED) as usize);
                self.abbreviated(fields.ok_or_else(|| damaged("an abbreviation is not defined"))?, record)?;
            }
        }
        record.code = record.take()?;
        Ok(Some(Entry::Record))
    }

    fn block_info(&mut self, mut block: Block, record: &mut Record<'a>) -> Result<()> {
        const SET_BLOCK: u64 = 1;
        let mut described = 0;
        loop {
            match self.step(&mut block, record)? {
                None => self.shared.entry(described).or_default().extend(block.abbreviations.pop()),
                Some(Entry::Record) if record.code == SET_BLOCK => described = record.take()?,
                Some(Entry::Record) => {}
                Some(Entry::Block(inner)) => self.skip(&inner),
                Some(Entry::End) => return Ok(()),
            }
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        (0..self.count(5)?).map(|_| self.field_definition()).collect()
    }

    fn field_definition(&mut self) -> Result<Field> {
        if self.fixed(1)? == 1 {
            return Ok(Field::Literal(self.variable(8)?));
        }
        let encoding = self.fixed(3)?;
        let width =
            if matches!(encoding, encoding::FIXED | encoding::VARIABLE) { self.variable(5)? } else { 0 };
        Ok(match (encoding, width) {
            (encoding::FIXED | encoding::VARIABLE, 0) => Field::Literal(0),
            (encoding::FIXED, ..=32) => Field::Fixed(width as u32),
            (encoding::VARIABLE, 2..=32) => Field::Variable(width as u32),
            (encoding::ARRAY, _) => Field::Array,
            (encoding::CHAR6, _) => Field::Char6,
            (encoding::BLOB, _) => Field::Blob,
            _ => return Err(damaged("an abbreviation makes no sense")),
        })
    }

    fn abbreviated(&mut self, mut fields: &[Field], record: &mut Record<'a>) -> Result<()> {
        loop {
            match *fields {
                [] => return Ok(()),
                [Field::Array, element] => {
                    for _ in 0..self.count(6)? {
                        record.fields.push(self.scalar(element)?);
                    }
                    return Ok(());
                }
                [Field::Blob] => {
                    let length = self.count(6)?;
                    self.align();
                    let rest = self.bytes.get(self.position / 8..).unwrap_or_default();
                    record.blob = rest.get(..length).ok_or_else(|| damaged("the file ends too soon"))?;
                    self.position += 8 * length;
                    self.align();
                    return Ok(());
                }
                [field, ..] => record.fields.push(self.scalar(field)?),
            }
            fields = &fields[1..];
        }
    }

    #[inline]
    fn scalar(&mut self, field: Field) -> Result<u64> {
        const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match field {
            Field::Literal(value) => Ok(value),
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Char6 => Ok(CHARACTERS[self.fixed(6)? as usize].into()),
            Field::Array | Field::Blob => Err(damaged("an abbreviation makes no sense")),
        }
    }
}
