//! Delta debugging: tries the edits that each pass offers, in chunks of halving size.
//!
//! An edit need not be right: a candidate is validated here, and is shown to a [`Judge`] only if it is smaller and no
//! less valid than the input.

use std::panic::{AssertUnwindSafe, catch_unwind};

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_core::grammar::Op;

use crate::candidate::{Candidate, Judge, Offer};
use crate::draft::{self, Finder};
use crate::{Options, control, declarations, values, words};

enum Pass {
    /// Deletes instructions of the binary that have such an opcode. It works on any module that parses.
    Delete(fn(Op) -> bool),
    Edit(Finder),
}

/// The passes that remove most come first.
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

fn errors(words: &[u32], options: &Options) -> impl Iterator<Item = &'static str> + use<> {
    spirel_val::validate(words, &options.rules).err().into_iter().flatten().map(|error| error.code())
}

/// The IR may panic on a module that is invalid, as an input or a candidate can be.
fn or_nothing<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

#[derive(Clone)]
pub(crate) struct Search<'a> {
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
    pub fn run_to_fixed_point<J: Judge>(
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
            (self.options.check_cancelled)()?;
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
