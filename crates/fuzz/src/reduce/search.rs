//! Goes through the edits that the passes offer, in chunks that halve.
//!
//! An edit need not be right: a candidate is validated here, and is shown to a [`Judge`] only if it is smaller and no
//! less valid than the input.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use spirel_core::Result;
use spirel_core::binary::{Binary, Header};
use spirel_core::grammar::{Category, Op};

use super::draft::{self, Finder};
use super::suspects::Marks;
use super::{Options, control, declarations, values, words};
use crate::interrupt;
use crate::name::stable_hash;

enum Pass {
    /// Deletes instructions of the binary that have such an opcode. It works on any module that can be framed.
    Delete(fn(Op) -> bool),
    Edit(Finder),
}

/// What removes most comes first.
const PASSES: &[Pass] = &[
    Pass::Edit(declarations::entry_points),
    Pass::Edit(declarations::functions),
    Pass::Edit(values::instructions),
    Pass::Edit(declarations::unused_code),
    Pass::Edit(control::constructs),
    Pass::Edit(control::bodies),
    Pass::Edit(control::branches),
    Pass::Edit(control::loops),
    Pass::Edit(control::joins),
    Pass::Edit(values::operands),
    Pass::Edit(declarations::parameters),
    Pass::Edit(declarations::results),
    Pass::Edit(declarations::unused_globals),
    Pass::Delete(words::is_annotation),
    Pass::Edit(values::earlier_values),
    Pass::Edit(declarations::members),
    Pass::Edit(values::optional_operands),
    Pass::Edit(declarations::unused_globals),
    Pass::Delete(|_| true),
];

/// The edits that a pass offers for one module.
pub(super) struct Offer {
    pub count: usize,
    /// The module with some of them made.
    pub build: Box<dyn Fn(Range<usize>) -> Option<Vec<u32>>>,
}

/// Which edits of an offer are tried together.
#[derive(Clone, Copy)]
struct Chunk {
    start: usize,
    size: usize,
}

impl Chunk {
    /// This chunk if it is among `count` edits, or else the first of half the size.
    fn within(self, count: usize) -> Option<Chunk> {
        if self.start < count {
            return Some(self);
        }
        (self.size > 1 && count > 0).then(|| Chunk { start: 0, size: self.size.min(count).div_ceil(2) })
    }
}

/// What must fall with each step, so that a reduction ends: the instructions of functions, then the uses of their
/// values and their returns of any, then the words.
type Size = [usize; 3];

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
pub(super) struct Candidate {
    pub words: Vec<u32>,
    pub hash: u64,
    pub marks: Marks,
    size: Size,
}

impl Candidate {
    pub fn new(binary: &Binary<'_>) -> Candidate {
        // The header is left out, since its bound grows with constants that come and go.
        let hash = stable_hash(binary.words()[Header::LEN..].iter().flat_map(|word| word.to_le_bytes()));
        Candidate { words: binary.words().into(), hash, marks: Marks::of(binary), size: size(binary) }
    }
}

/// Decides which candidates are interesting.
pub(super) trait Judge {
    /// How many candidates it takes at once, which is none if it has to stop.
    fn capacity(&self) -> usize;

    /// Whether the candidate is worth its time.
    fn wants(&self, candidate: &Candidate) -> bool;

    /// The position of the first that may take the place of `best`.
    fn choose(&mut self, best: &Candidate, candidates: &[Candidate]) -> Result<Option<usize>>;
}

fn errors(words: &[u32], options: &Options) -> impl Iterator<Item = &'static str> + use<> {
    spirel_val::validate(words, &options.rules).err().into_iter().flatten().map(|error| error.code())
}

/// The IR may panic on a module that is invalid, as an input or a candidate can be.
fn or_nothing<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

#[derive(Clone)]
pub(super) struct Search<'a> {
    options: &'a Options,
    /// The codes of the input's errors. A candidate may have no others.
    known_errors: Vec<&'static str>,
    pub best: Candidate,
}

impl<'a> Search<'a> {
    pub fn new(binary: &Binary<'_>, options: &'a Options) -> Self {
        Search {
            options,
            known_errors: errors(binary.words(), options).collect(),
            best: Candidate::new(binary),
        }
    }

    /// Runs the passes in turn, until all in a row have failed. `between` is called after each.
    pub fn settle<J: Judge>(
        &mut self,
        judge: &mut J,
        mut between: impl FnMut(&mut Self, &mut J) -> Result<()>,
    ) -> Result<()> {
        let (mut passes, mut failures) = (PASSES.iter().cycle(), 0);
        while let Some(pass) = passes.next().filter(|_| failures < PASSES.len() && judge.capacity() > 0) {
            let before = self.best.size;
            self.run(pass, judge)?;
            between(self, judge)?;
            failures = if self.best.size < before { 0 } else { failures + 1 };
        }
        Ok(())
    }

    fn offer(&self, pass: &Pass) -> Option<Offer> {
        let binary = Binary::parse(&self.best.words).ok()?;
        match *pass {
            Pass::Delete(is_wanted) => Some(words::offer(&binary, self.options.function, is_wanted)),
            Pass::Edit(find) => or_nothing(|| draft::offer(&binary, self.options.function, find)),
        }
    }

    fn run(&mut self, pass: &Pass, judge: &mut impl Judge) -> Result<()> {
        let Some(mut offer) = self.offer(pass) else { return Ok(()) };
        let mut next = Some(Chunk { start: 0, size: offer.count.max(1) });
        while next.is_some() && judge.capacity() > 0 {
            let (chunks, mut candidates) = self.candidates(&offer, &mut next, judge)?;
            let Some(winner) = judge.choose(&self.best, &candidates)? else { continue };
            self.best = candidates.swap_remove(winner);
            let Some(renewed) = self.offer(pass) else { break };
            offer = renewed;
            // All the edits together were tried first, so what is left of them need not be.
            let chunk = chunks[winner];
            let is_all = chunk.start == 0 && chunk.size >= offer.count;
            next = Some(if is_all { Chunk { start: offer.count, ..chunk } } else { chunk });
        }
        Ok(())
    }

    /// As many candidates as the judge takes, from the chunk `next` on. It leaves `next` after the last.
    fn candidates(
        &self,
        offer: &Offer,
        next: &mut Option<Chunk>,
        judge: &impl Judge,
    ) -> Result<(Vec<Chunk>, Vec<Candidate>)> {
        let (mut chunks, mut candidates) = (Vec::new(), Vec::<Candidate>::new());
        while candidates.len() < judge.capacity() {
            interrupt::check()?;
            *next = next.and_then(|chunk| chunk.within(offer.count));
            let Some(chunk) = *next else { break };
            let end = offer.count.min(chunk.start + chunk.size);
            *next = Some(Chunk { start: end, ..chunk });
            let build = || Some(Candidate::new(&Binary::parse(&(offer.build)(chunk.start..end)?).ok()?));
            let Some(candidate) = or_nothing(build) else { continue };
            if candidate.size < self.best.size
                && judge.wants(&candidate)
                && candidates.iter().all(|other| other.hash != candidate.hash)
                && errors(&candidate.words, self.options).all(|code| self.known_errors.contains(&code))
            {
                chunks.push(chunk);
                candidates.push(candidate);
            }
        }
        Ok((chunks, candidates))
    }
}
