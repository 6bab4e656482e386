//! What the passes, the search and its judges hand to each other.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use rustc_hash::FxHashSet;
use spirel_core::Result;
use spirel_core::binary::{Binary, Header};
use spirel_core::grammar::{Category, Op};

/// The edits that a pass offers for one module.
pub(crate) struct Offer {
    pub count: usize,
    /// The module with some of them made.
    pub build: Box<dyn Fn(Range<usize>) -> Option<Vec<u32>>>,
}

/// What an instruction keeps through the edits of others: its opcode, and its result or else its first operand.
pub(crate) type Mark = (Op, Option<u32>);

/// Those of a module's instructions.
#[derive(Clone)]
pub(crate) struct Marks(pub FxHashSet<Mark>);

impl Marks {
    pub fn of(binary: &Binary<'_>) -> Marks {
        Marks(
            binary
                .insts()
                .map(|inst| (inst.op(), inst.result().or(inst.operands().first().copied())))
                .collect(),
        )
    }
}

/// What must fall with each step, so that a reduction ends: the instructions of functions, then the uses of their
/// values and their returns of any, then the words.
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

/// A module, and what tells it from others.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub words: Vec<u32>,
    pub hash: u64,
    pub marks: Marks,
    pub size: Size,
}

impl Candidate {
    pub fn new(binary: &Binary<'_>) -> Candidate {
        // The header is left out, since its bound grows with constants that come and go.
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&binary.words()[Header::LEN..]);
        Candidate { words: binary.words().into(), hash, marks: Marks::of(binary), size: size(binary) }
    }
}

/// Decides which candidates are interesting.
pub(crate) trait Judge {
    /// How many candidates it takes at once, which is none if it has to stop.
    fn capacity(&self) -> usize;

    /// Whether the candidate is worth its time.
    fn wants(&self, candidate: &Candidate) -> bool;

    /// The position of the first that may take the place of `best`.
    fn choose(&mut self, best: &Candidate, candidates: &[Candidate]) -> Result<Option<usize>>;
}
