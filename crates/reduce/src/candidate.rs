//! Candidates, and the interfaces between the passes, the search and its judges.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::binary::{Binary, Header};
use spirel_core::grammar::{Category, Op};

/// The edits that a pass offers for one module.
pub(crate) struct Offer {
    pub count: usize,
    /// Builds the module with a range of the edits applied.
    pub build: Box<dyn Fn(Range<usize>) -> Option<Vec<u32>>>,
}

/// Identifies an instruction across edits to others: its opcode, and its result id or else its first operand.
pub(crate) type InstKey = (Op, Option<u32>);

/// The keys of a module's instructions.
#[derive(Clone)]
pub(crate) struct InstKeys(pub FxHashSet<InstKey>);

impl InstKeys {
    pub fn of(binary: &Binary<'_>) -> InstKeys {
        InstKeys(
            binary
                .insts()
                .map(|inst| (inst.op(), inst.result().or(inst.operands().first().copied())))
                .collect(),
        )
    }
}

/// The measure that must decrease lexicographically with each step, so that a reduction terminates: the instructions of
/// functions, then the uses of their values and their returns of any, then the words.
pub(crate) type Size = [usize; 3];

fn size(binary: &Binary<'_>) -> Size {
    let first = binary.insts().position(|inst| inst.op() == Op::Function).unwrap_or(binary.insts().len());
    let mut uses = 0;
    for inst in binary.insts().skip(first) {
        uses += usize::from(inst.op() == Op::ReturnValue);
        let _ = binary.walk(inst, |operand| {
            let is_local =
                || binary.definition_index(operand.words[0]).is_some_and(|at| at as usize >= first);
            uses += usize::from(operand.kind.category() == Category::Id && is_local());
        });
    }
    [binary.insts().len() - first, uses, binary.words().len()]
}

/// A module that the search has produced.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub words: Vec<u32>,
    pub hash: u64,
    pub keys: InstKeys,
    pub size: Size,
}

impl Candidate {
    pub fn new(binary: &Binary<'_>) -> Candidate {
        // The header is left out, since its bound grows with constants that come and go.
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&binary.words()[Header::LEN..]);
        Candidate { words: binary.words().into(), hash, keys: InstKeys::of(binary), size: size(binary) }
    }
}

/// Decides which candidates are interesting.
pub(crate) trait Judge {
    /// How many candidates the judge takes at once. With 0, the search stops.
    fn capacity(&self) -> usize;

    /// Whether the candidate is worth testing.
    fn wants(&self, candidate: &Candidate) -> bool;

    /// The position of the first candidate that may replace `best`.
    fn choose(&mut self, best: &Candidate, candidates: &[Candidate]) -> Result<Option<usize>>;
}
