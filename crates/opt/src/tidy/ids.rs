//! Renumbers the ids.

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::binary::{Binary, Header, Inst};
use spirel_core::grammar::{Category, Op};

use crate::pass_context::PassContext;

/// Canonical numbers are spread over at least this range, which keeps the upper bytes of each word zero.
const MIN_RANGE: usize = 1 << 13;

/// How many opcodes on either side make the number of a value in a function.
const WINDOW: usize = 2;

/// The positions in an instruction of the words that are ids, those of its type and result among them.
fn id_positions<'a>(binary: &Binary<'a>, inst: Inst<'a>) -> Result<Vec<usize>> {
    let mut at = inst.words.len() - inst.operands().len();
    let mut positions: Vec<usize> = (1..at).collect();
    let walked = binary.walk(inst, |operand| {
        if operand.kind.category() == Category::Id {
            positions.push(at);
        }
        at += operand.words.len();
    });
    walked.map_err(|fault| {
        fault.diagnose(inst).with_help("ids cannot be renumbered unless all can be found")
    })?;
    Ok(positions)
}

fn renumber(binary: &Binary<'_>, mut number_of: impl FnMut(u32) -> u32) -> Result<Vec<u32>> {
    let (mut words, mut bound) = (binary.header().words().to_vec(), 1);
    for inst in binary.insts() {
        let start = words.len();
        words.extend_from_slice(inst.words);
        for position in id_positions(binary, inst)? {
            words[start + position] = number_of(inst.words[position]);
            bound = bound.max(words[start + position] + 1);
        }
    }
    words[..Header::LEN].copy_from_slice(&Header { bound, ..binary.header() }.words());
    Ok(words)
}

/// Numbers the ids from 1, in the order in which they first appear.
pub(crate) fn compact(binary: &Binary<'_>, _: &mut PassContext<'_>) -> Result<Vec<u32>> {
    let mut numbers = FxHashMap::default();
    renumber(binary, |id| {
        let next = numbers.len() as u32 + 1;
        *numbers.entry(id).or_insert(next)
    })
}

/// Numbers each id by a hash of its definition, so that similar modules have similar words.
pub(crate) fn canonicalize(binary: &Binary<'_>, pcx: &mut PassContext<'_>) -> Result<Vec<u32>> {
    let hashes = hashes(binary)?;
    let limit = pcx.options.max_id_bound.saturating_sub(1) as usize;
    let range = (2 * hashes.len()).next_power_of_two().max(MIN_RANGE).min(limit).max(hashes.len());
    let (mut is_taken, mut numbers) = (vec![false; range], FxHashMap::default());
    for (id, hash) in hashes {
        let mut slot = (hash % range as u64) as usize;
        while std::mem::replace(&mut is_taken[slot], true) {
            slot = (slot + 1) % range;
        }
        numbers.insert(id, slot as u32 + 1);
    }
    renumber(binary, |id| numbers.get(&id).copied().unwrap_or(id))
}

/// FNV-1a over words. Numbers must not depend on the host, or on the release of a library.
fn fnv(words: impl IntoIterator<Item = u64>) -> u64 {
    let bytes = words.into_iter().flat_map(u64::to_le_bytes);
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325, |hash: u64, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    hash ^ hash >> 32
}

/// Each id with its hash, in the order of the module. No hash depends on the old numbers.
fn hashes(binary: &Binary<'_>) -> Result<Vec<(u32, u64)>> {
    let insts: Vec<Inst<'_>> = binary.insts().collect();
    let names =
        insts.iter().filter(|inst| inst.op() == Op::Name).filter_map(|inst| inst.operands().split_first());
    let names: FxHashMap<u32, u64> =
        names.map(|(&id, text)| (id, fnv(text.iter().map(|&word| word.into())))).collect();
    let (mut known, mut repeats) = (FxHashMap::<u32, u64>::default(), FxHashMap::<u64, u64>::default());
    let (mut hashes, mut function) = (Vec::new(), None);
    for (at, &inst) in insts.iter().enumerate() {
        let Some(id) = inst.result() else { continue };
        let hash = match (names.get(&id), function) {
            (Some(&name), _) => name,
            (None, Some(function)) if inst.op() != Op::Function => {
                let around = &insts[at.saturating_sub(WINDOW)..insts.len().min(at + WINDOW + 1)];
                fnv(around.iter().map(|other| other.op().0.into()).chain([function]))
            }
            (None, _) => {
                let mut words: Vec<u64> = inst.words.iter().map(|&word| word.into()).collect();
                for position in id_positions(binary, inst)? {
                    words[position] = known.get(&inst.words[position]).copied().unwrap_or(0);
                }
                fnv(words)
            }
        };
        // Counting equal hashes keeps them from crowding one slot.
        let repeat = repeats.entry(hash).and_modify(|count| *count += 1).or_default();
        let hash = fnv([hash, *repeat]);
        if inst.op() == Op::Function {
            function = Some(hash);
        }
        known.insert(id, hash);
        hashes.push((id, hash));
    }
    Ok(hashes)
}
