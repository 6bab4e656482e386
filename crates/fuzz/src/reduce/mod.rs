//! Makes a module as small as it can be while it stays interesting. Its meaning is not kept.
//!
//! A pass offers edits, and the search tries them in chunks that halve. An edit need not be right: a candidate is
//! validated here, and is shown to the test only if it is smaller and no less valid than the input.
//!
//! Several candidates are tested at once, on the guess that each will fail. The first in order that passes wins,
//! and only those up to it count as steps. So the result does not depend on the number of threads.
//!
//! `draft` applies edits, and `words`, `values`, `control` and `declarations` hold the passes.

mod control;
mod declarations;
mod draft;
mod values;
mod words;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::binary::Binary;
use spirel_core::grammar::{Category, Op};
use spirel_core::{Diagnostic, Result};

use self::draft::Finder;
use crate::Interest;
use crate::name::stable_hash;

/// The settings of one reduction.
pub struct Options {
    /// The most candidates that are tested.
    pub step_limit: u32,
    /// The id of the only function that may change.
    pub function: Option<u32>,
    /// How many candidates are tested at once.
    pub threads: usize,
    /// What counts as valid.
    pub rules: spirel_val::Options,
}

/// What a reduction gave.
pub struct Reduced {
    /// The smallest interesting module.
    pub words: Vec<u32>,
    /// How many candidates were tested.
    pub steps: u32,
    /// Whether no edit is left to try. Otherwise the limit on steps stopped it.
    pub is_complete: bool,
}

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
struct Offer {
    count: usize,
    /// The module with some of them made.
    build: Box<dyn Fn(Range<usize>) -> Option<Vec<u32>>>,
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

fn size(words: &[u32]) -> Option<Size> {
    let binary = Binary::parse(words).ok()?;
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
    Some([binary.insts().len() - first, uses, words.len()])
}

struct Candidate {
    chunk: Chunk,
    words: Vec<u32>,
    hash: u64,
}

struct Search<'a> {
    interest: &'a Interest,
    options: &'a Options,
    save: &'a mut dyn FnMut(&[u32]) -> Result<()>,
    /// The codes of the input's errors. A candidate may have no others.
    known_errors: Vec<&'static str>,
    best: Vec<u32>,
    steps: u32,
    /// The verdict on each candidate that was tested, and which of them have been counted as a step.
    verdicts: FxHashMap<u64, bool>,
    counted: FxHashSet<u64>,
}

/// Reduces an interesting module. `save` is given the input, and then each better result.
pub fn reduce(
    binary: &Binary<'_>,
    interest: &Interest,
    options: &Options,
    save: &mut dyn FnMut(&[u32]) -> Result<()>,
) -> Result<Reduced> {
    if let Some(id) =
        options.function.filter(|&id| binary.definition(id).is_none_or(|inst| inst.op() != Op::Function))
    {
        return Err(Diagnostic::new("bad-argument", format!("the module has no function with the id {id}")));
    }
    let best = binary.words().to_vec();
    if !interest.holds(&best)? {
        return Err(Diagnostic::new("not-interesting", "the module is not interesting to begin with"));
    }
    save(&best)?;
    let known_errors = errors(&best, options).collect();
    let (verdicts, counted) = Default::default();
    let mut search = Search { interest, options, save, known_errors, best, steps: 0, verdicts, counted };
    // It ends when every pass in a row has failed.
    let mut failures = 0;
    for pass in PASSES.iter().cycle() {
        failures = if search.run(pass)? { 0 } else { failures + 1 };
        if failures == PASSES.len() || search.is_spent() {
            break;
        }
    }
    Ok(Reduced { is_complete: !search.is_spent(), words: search.best, steps: search.steps })
}

fn errors(words: &[u32], options: &Options) -> impl Iterator<Item = &'static str> + use<> {
    spirel_val::validate(words, &options.rules).err().into_iter().flatten().map(|error| error.code())
}

/// The IR may panic on a module that is invalid, as an input or a candidate can be.
fn or_nothing<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok().flatten()
}

impl Search<'_> {
    fn is_spent(&self) -> bool {
        self.steps >= self.options.step_limit
    }

    fn offer(&self, pass: &Pass) -> Option<Offer> {
        let binary = Binary::parse(&self.best).ok()?;
        match *pass {
            Pass::Delete(is_wanted) => Some(words::offer(&binary, self.options.function, is_wanted)),
            Pass::Edit(find) => or_nothing(|| draft::offer(&binary, self.options.function, find)),
        }
    }

    /// Gives whether it made the module smaller.
    fn run(&mut self, pass: &Pass) -> Result<bool> {
        let Some(mut offer) = self.offer(pass) else { return Ok(false) };
        let (mut next, mut has_reduced) = (Some(Chunk { start: 0, size: offer.count.max(1) }), false);
        while next.is_some() && !self.is_spent() {
            let candidates = self.candidates(&offer, &mut next);
            let Some(winner) = self.first_interesting(candidates)? else { continue };
            (self.save)(&winner.words)?;
            (self.best, has_reduced) = (winner.words, true);
            let Some(renewed) = self.offer(pass) else { break };
            offer = renewed;
            // All the edits together were tried first, so what is left of them need not be.
            let is_all = winner.chunk.start == 0 && winner.chunk.size >= offer.count;
            next = Some(if is_all { Chunk { start: offer.count, ..winner.chunk } } else { winner.chunk });
        }
        Ok(has_reduced)
    }

    /// One candidate for each thread, from the chunk `next` on. It leaves `next` after the last.
    fn candidates(&self, offer: &Offer, next: &mut Option<Chunk>) -> Vec<Candidate> {
        let (mut candidates, limit) = (Vec::<Candidate>::new(), size(&self.best));
        while candidates.len() < self.options.threads {
            *next = next.and_then(|chunk| chunk.within(offer.count));
            let Some(chunk) = *next else { break };
            let end = offer.count.min(chunk.start + chunk.size);
            *next = Some(Chunk { start: end, ..chunk });
            let Some(words) = or_nothing(|| (offer.build)(chunk.start..end)) else { continue };
            // The header is left out, since its bound grows with constants that come and go.
            let hash = stable_hash(words[5..].iter().flat_map(|word| word.to_le_bytes()));
            let is_new = !self.counted.contains(&hash) && candidates.iter().all(|other| other.hash != hash);
            if is_new
                && errors(&words, self.options).all(|code| self.known_errors.contains(&code))
                && size(&words).is_some_and(|size| Some(size) < limit)
            {
                candidates.push(Candidate { chunk, words, hash });
            }
        }
        candidates
    }

    fn first_interesting(&mut self, candidates: Vec<Candidate>) -> Result<Option<Candidate>> {
        let interest = self.interest;
        let mut untested = candidates.iter().filter(|candidate| !self.verdicts.contains_key(&candidate.hash));
        let verdicts: Result<Vec<(u64, bool)>> = std::thread::scope(|scope| {
            let test = |candidate: &Candidate| Ok((candidate.hash, interest.holds(&candidate.words)?));
            let own = untested.next();
            let threads: Vec<_> = untested.map(|candidate| scope.spawn(move || test(candidate))).collect();
            let others = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            own.map(test).into_iter().chain(others).collect()
        });
        self.verdicts.extend(verdicts?);
        for candidate in candidates {
            if self.is_spent() {
                break;
            }
            self.steps += 1;
            self.counted.insert(candidate.hash);
            if self.verdicts[&candidate.hash] {
                return Ok(Some(candidate));
            }
        }
        Ok(None)
    }
}
