//! Structure-aware mutators, whose results mostly get past the first check.

use std::ops::Range;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use spirel_core::binary::{Binary, Header, first_word};
use spirel_core::grammar::Op;

/// The numbers at which sizes, widths and indices go wrong.
const EDGES: [i128; 20] = [
    0,
    1,
    2,
    3,
    7,
    8,
    16,
    31,
    32,
    64,
    65,
    128,
    0xFFFF,
    0x7FFF_FFFF,
    0x8000_0000,
    0xFFFF_FFFF,
    1 << 32,
    i64::MAX as i128,
    u64::MAX as i128,
    -1,
];

/// Mutates inputs at random.
pub struct Mutator(Xoshiro256PlusPlus);

impl Mutator {
    /// The same seed gives the same mutations.
    pub fn new(seed: u64) -> Mutator {
        Mutator(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.0.next_u64() % limit.max(1) as u64) as usize
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        choices.get(self.below(choices.len())).cloned()
    }

    /// Drops, copies or moves one of the `parts` of `whole`.
    fn rearrange<T: Copy>(&mut self, whole: &mut Vec<T>, parts: &[Range<usize>]) -> Option<()> {
        let at = self.below(parts.len());
        let near = (at + self.below(9)).saturating_sub(4).min(parts.len().checked_sub(1)?);
        let (part, to) = (parts[at].clone(), parts[near].start);
        let copy = whole[part.clone()].to_vec();
        match self.below(3) {
            0 => drop(whole.drain(part)),
            1 => drop(whole.splice(to..to, copy)),
            _ if to > part.start => whole[part.start..to].rotate_left(copy.len()),
            _ => whole[to..part.end].rotate_right(copy.len()),
        }
        Some(())
    }

    /// Changes up to eight adjacent bits.
    pub fn bits(&mut self, input: &[u8]) -> Vec<u8> {
        let mut bytes = input.to_vec();
        let (at, mask) = (self.below(bytes.len()), [1 << self.below(8), self.below(256)][self.below(2)]);
        if let Some(byte) = bytes.get_mut(at) {
            *byte ^= mask as u8;
        }
        bytes
    }

    /// Changes a line or a word.
    pub fn text(&mut self, input: &[u8]) -> Vec<u8> {
        let mut bytes = input.to_vec();
        self.edit_text(&mut bytes).map_or_else(|| self.bits(input), |()| bytes)
    }

    fn edit_text(&mut self, text: &mut Vec<u8>) -> Option<()> {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%@#".contains(byte);
        let words = ranges(text.chunk_by(|a, b| is_word(a) && is_word(b)));
        let starting = |test: &dyn Fn(&u8) -> bool| -> Vec<_> {
            words.iter().filter(|word| test(&text[word.start])).cloned().collect()
        };
        let (word, new) = match self.below(8) {
            0 => return self.rearrange(text, &words),
            1 => {
                let lines = ranges(text.split_inclusive(|&byte| byte == b'\n'));
                return self.rearrange(text, &lines);
            }
            2 | 3 => {
                let word = self.pick(&starting(&is_word))?;
                let digits = text[word.clone()].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
                let number = Some(word.end - digits..word.end).filter(|_| digits > 0);
                (number.or(self.pick(&starting(&u8::is_ascii_digit)))?, self.pick(&EDGES)?.to_string().into())
            }
            _ => {
                let word = self.pick(&starting(&is_word))?;
                let like = |byte: &u8| {
                    *byte == text[word.start]
                        || byte.is_ascii_alphabetic() && text[word.start].is_ascii_alphabetic()
                };
                let other = self.pick(&starting(&like))?;
                (word, text[other].to_vec())
            }
        };
        text.splice(word, new);
        Some(())
    }

    /// Changes an instruction or an operand of a binary, and keeps its word counts consistent.
    pub fn module(&mut self, input: &[u8]) -> Vec<u8> {
        let mut words = input.chunks_exact(4).map(bytemuck::pod_read_unaligned).collect();
        self.edit_module(&mut words)
            .map_or_else(|| self.bits(input), |()| bytemuck::cast_slice(&words).into())
    }

    fn edit_module(&mut self, words: &mut Vec<u32>) -> Option<()> {
        let before = words.clone();
        let binary = Binary::parse(&before).ok()?;
        let insts: Vec<_> = binary.insts().collect();
        let inst = self.pick(&insts)?;
        let (start, len) = (inst.offset as usize, inst.words.len());
        let at = start + len - 1 - self.below(inst.operands().len());
        match self.below(16) {
            0 | 1 => {
                let spans =
                    insts.iter().map(|inst| inst.offset as usize..inst.offset as usize + inst.words.len());
                self.rearrange(words, &spans.collect::<Vec<_>>())?;
            }
            2 => words[2] = self.0.next_u32(),
            3 | 4 => words[at] = self.pick(&EDGES)? as u32,
            5 => words[at] = self.below(binary.header().bound as usize) as u32,
            6 => words[at] ^= 1 << self.below(6),
            // Neighbours in the grammar tend to take the same operands.
            7 | 8 => words[start] = words[start].wrapping_add(self.below(17) as u32).wrapping_sub(8),
            9 if len > 1 => {
                words[start] -= 1 << 16;
                words.remove(at);
            }
            10 => {
                words[start] = words[start].wrapping_add(1 << 16);
                words.insert(start + len, before[at]);
            }
            11 => {
                let decoration =
                    [self.pick(&insts)?.result()?, self.below(48) as u32, self.pick(&EDGES)? as u32];
                let operands = &decoration[..2 + self.below(2)];
                let is_past = |op: Op| op == Op::Decorate || op.to_string().starts_with("OpType");
                let to = insts
                    .iter()
                    .find(|inst| is_past(inst.op()))
                    .map_or(Header::LEN, |inst| inst.offset as usize);
                words.splice(to..to, [&[first_word(Op::Decorate, operands.len() + 1)], operands].concat());
            }
            // Another value of the same type, or else another definition of the same kind.
            _ => {
                let old = binary.definition(before[at])?;
                let like = insts.iter().filter(|new| {
                    new.result_type() == old.result_type()
                        && (old.result_type().is_some() || new.op() == old.op())
                });
                words[at] = self.pick(&like.filter_map(|new| new.result()).collect::<Vec<_>>())?;
            }
        }
        Some(())
    }
}

/// Where each of these adjacent pieces lies.
fn ranges<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Vec<Range<usize>> {
    let mut end = 0;
    let range = |piece: &[u8]| {
        end += piece.len();
        end - piece.len()..end
    };
    pieces.map(range).collect()
}
