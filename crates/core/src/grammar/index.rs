//! Look-up tables over the generated rows, computed while compiling.

use super::tables::{ALIASES, CATEGORIES, CLASSES, ENTRIES, NAMES, OPERANDS, TABLES};
use super::{
    Capability, Category, Entry, Kind, LeadingIds, Op, OperandSpec, PlainOperands, Quantifier, Results, Span,
    Table,
};

const ABSENT: u16 = u16::MAX;
const OPCODE_LIMIT: usize = ENTRIES[CLASSES.len() - 1].value as usize + 1;

static OPCODE_ROWS: [u16; OPCODE_LIMIT] = {
    let mut rows = [ABSENT; OPCODE_LIMIT];
    let mut row = 0;
    while row < CLASSES.len() {
        rows[ENTRIES[row].value as usize] = row as u16;
        row += 1;
    }
    rows
};

static RESULTS: [Results; OPCODE_LIMIT] = {
    let mut results = [Results::None; OPCODE_LIMIT];
    let mut row = 0;
    while row < CLASSES.len() {
        let Span(start, len) = ENTRIES[row].operands;
        results[ENTRIES[row].value as usize] = match OPERANDS[start as usize].kind {
            Kind::IdResultType if len > 0 => Results::Typed,
            Kind::IdResult if len > 0 => Results::Untyped,
            _ => Results::None,
        };
        row += 1;
    }
    results
};

/// An unknown opcode has no leading ids, and is never complete.
const UNKNOWN: LeadingIds = LeadingIds { count: 0, repeats: false, may_end: false };

static LEADING_IDS: [LeadingIds; OPCODE_LIMIT] = {
    let mut all = [UNKNOWN; OPCODE_LIMIT];
    let mut row = 0;
    while row < CLASSES.len() {
        let (op, specs) = (ENTRIES[row].value as usize, ENTRIES[row].operands.range());
        let (mut at, mut ids) = (specs.start + RESULTS[op] as usize, LeadingIds { may_end: true, ..UNKNOWN });
        while at < specs.end {
            match OPERANDS[at] {
                OperandSpec { kind: Kind::IdRef, quantifier: Quantifier::One } => ids.count += 1,
                OperandSpec { kind, quantifier } => {
                    ids.repeats = matches!((kind, quantifier), (Kind::IdRef, Quantifier::Any));
                    ids.may_end = !matches!(quantifier, Quantifier::One);
                    break;
                }
            }
            at += 1;
        }
        all[op] = ids;
        row += 1;
    }
    all
};

const NEVER_PLAIN: PlainOperands = PlainOperands { ids: 0, min: 1, max: 0, parity: 0 };

static PLAIN_OPERANDS: [PlainOperands; OPCODE_LIMIT] = {
    let mut all = [NEVER_PLAIN; OPCODE_LIMIT];
    let mut row = 0;
    while row < CLASSES.len() {
        let (op, specs) = (ENTRIES[row].value as usize, ENTRIES[row].operands.range());
        all[op] = plain_operands_of(specs.start + RESULTS[op] as usize, specs.end);
        row += 1;
    }
    all
};

const fn plain_operands_of(mut at: usize, end: usize) -> PlainOperands {
    let mut plain = PlainOperands { ids: 0, min: 0, max: 0, parity: 0 };
    while at < end {
        let OperandSpec { kind, quantifier } = OPERANDS[at];
        let is_id = matches!(CATEGORIES[kind.0 as usize], Category::Id) && plain.ids == plain.min;
        match (kind, quantifier) {
            (_, Quantifier::One) if is_id => plain.ids += 1,
            (Kind::LiteralInteger, Quantifier::One) => {}
            (_, Quantifier::One) => return NEVER_PLAIN,
            (_, Quantifier::Any) if is_id => return PlainOperands { ids: u16::MAX, max: u16::MAX, ..plain },
            (Kind::LiteralInteger, Quantifier::Any) => return PlainOperands { max: u16::MAX, ..plain },
            (Kind::PairIdRefIdRef, Quantifier::Any) if plain.min == 0 => {
                return PlainOperands { ids: u16::MAX, max: u16::MAX, parity: 1, ..plain };
            }
            _ => break,
        }
        plain.min += 1;
        plain.max += 1;
        at += 1;
    }
    plain
}

/// For each kind, a bit for each word that is a whole operand of it. The last bit stands for all larger words.
static LONE_WORDS: [u64; CATEGORIES.len()] = {
    let mut all = [0; CATEGORIES.len()];
    let mut kind = 0;
    while kind < all.len() {
        all[kind] = match CATEGORIES[kind] {
            Category::Id => u64::MAX,
            Category::Literal if matches!(Kind(kind as u8), Kind::LiteralInteger) => u64::MAX,
            Category::ValueEnum => bare_enumerants(Kind(kind as u8)),
            // Of masks, the empty one and single flags are common.
            Category::BitEnum => 1 | bare_enumerants(Kind(kind as u8)),
            Category::Literal | Category::Pair(..) => 0,
        };
        kind += 1;
    }
    all
};

/// A bit for each enumerant below 63 that no operand follows.
const fn bare_enumerants(kind: Kind) -> u64 {
    let (mut rows, mut bits) = (TABLES[kind.table().0 as usize].entries.range(), 0);
    while rows.start < rows.end && ENTRIES[rows.start].value < 63 {
        bits |= ((ENTRIES[rows.start].operands.1 == 0) as u64) << ENTRIES[rows.start].value;
        rows.start += 1;
    }
    bits
}

#[inline]
pub(super) fn is_lone_word(kind: Kind, word: u32) -> bool {
    LONE_WORDS[kind.0 as usize] >> word.min(63) & 1 != 0
}

pub(super) const CAPABILITY_ROWS: Span = TABLES[Kind::Capability.table().0 as usize].entries;
const CAPABILITY_LIMIT: usize = ENTRIES[CAPABILITY_ROWS.range().end - 1].value as usize + 1;

static CAPABILITY_POSITIONS: [u16; CAPABILITY_LIMIT] = {
    let mut positions = [ABSENT; CAPABILITY_LIMIT];
    let mut position = 0;
    while position < CAPABILITY_ROWS.1 {
        positions[ENTRIES[(CAPABILITY_ROWS.0 + position) as usize].value as usize] = position;
        position += 1;
    }
    positions
};

#[inline]
pub(super) fn capability_position(capability: Capability) -> Option<usize> {
    CAPABILITY_POSITIONS.get(capability.0 as usize).filter(|&&at| at != ABSENT).map(|&at| at as usize)
}

#[inline]
pub(super) fn opcode_row(op: Op) -> Option<usize> {
    OPCODE_ROWS.get(op.0 as usize).filter(|&&row| row != ABSENT).map(|&row| row as usize)
}

#[inline]
pub(super) fn results(op: Op) -> Results {
    RESULTS.get(op.0 as usize).copied().unwrap_or(Results::None)
}

#[inline]
pub(super) fn leading_ids(op: Op) -> LeadingIds {
    LEADING_IDS.get(op.0 as usize).copied().unwrap_or(UNKNOWN)
}

#[inline]
pub(super) fn plain_operands(op: Op) -> &'static PlainOperands {
    PLAIN_OPERANDS.get(op.0 as usize).unwrap_or(&NEVER_PLAIN)
}

/// Names are numbered through the entries and then the aliases. Gives one's text and its entry's row.
const fn name_and_row(number: usize) -> (&'static [u8], usize) {
    let (Span(start, len), row) = match number.checked_sub(ENTRIES.len()) {
        None => (ENTRIES[number].name, number),
        Some(alias) => (ALIASES[alias].0, ALIASES[alias].1 as usize),
    };
    (NAMES.as_bytes().split_at(start as usize).1.split_at(len as usize).0, row)
}

const NAME_COUNT: usize = ENTRIES.len() + ALIASES.len();
const SLOTS: usize = (2 * NAME_COUNT).next_power_of_two();

const fn first_slot(name: &[u8]) -> usize {
    let (mut hash, mut at) = (0u32, 0);
    while at < name.len() {
        hash = hash.wrapping_mul(33) ^ name[at] as u32;
        at += 1;
    }
    (hash.wrapping_mul(0x9E37_79B9) >> (u32::BITS - SLOTS.ilog2())) as usize
}

/// An open-addressed hash table of name numbers.
static BY_NAME: [u16; SLOTS] = {
    let mut slots = [ABSENT; SLOTS];
    let mut number = 0;
    while number < NAME_COUNT {
        let mut slot = first_slot(name_and_row(number).0);
        while slots[slot] != ABSENT {
            slot = (slot + 1) % SLOTS;
        }
        slots[slot] = number as u16;
        number += 1;
    }
    slots
};

pub(super) fn by_name(table: Table, name: &[u8]) -> Option<&'static Entry> {
    let rows = TABLES[table.0 as usize].entries.range();
    let mut slot = first_slot(name);
    while BY_NAME[slot] != ABSENT {
        let (candidate, row) = name_and_row(BY_NAME[slot] as usize);
        if rows.contains(&row) && candidate == name {
            return Some(&ENTRIES[row]);
        }
        slot = (slot + 1) % SLOTS;
    }
    None
}
