//! Runs the user's interestingness test on candidates.
//!
//! Several are tested at once, speculating that each will fail. The first in order that passes wins, and only those up
//! to it count as steps or add suspects. So the result does not depend on the number of threads.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;

use crate::candidate::{Candidate, Judge};
use crate::suspects::Suspects;
use crate::{Options, Test};

pub(crate) struct Tester<'a> {
    is_interesting: Test<'a>,
    options: &'a Options,
    save: &'a mut dyn FnMut(&[u32]) -> Result<()>,
    pub suspects: Suspects,
    /// Whether to test even the candidates that are predicted to fail.
    pub is_thorough: bool,
    /// The verdict on each candidate that was tested, and which of them have been counted as a step.
    verdicts: FxHashMap<u64, bool>,
    counted: FxHashSet<u64>,
}

impl<'a> Tester<'a> {
    pub fn new(
        is_interesting: Test<'a>,
        options: &'a Options,
        save: &'a mut dyn FnMut(&[u32]) -> Result<()>,
    ) -> Self {
        let (suspects, is_thorough, verdicts, counted) = Default::default();
        Tester { is_interesting, options, save, suspects, is_thorough, verdicts, counted }
    }

    pub fn steps(&self) -> u32 {
        self.counted.len() as u32
    }

    fn test(&mut self, candidates: &[Candidate]) -> Result<()> {
        let is_interesting = self.is_interesting;
        let mut untested = candidates.iter().filter(|candidate| !self.verdicts.contains_key(&candidate.hash));
        let verdicts: Result<Vec<(u64, bool)>> = std::thread::scope(|scope| {
            let test = |candidate: &Candidate| Ok((candidate.hash, is_interesting(&candidate.words)?));
            let own = untested.next();
            let threads: Vec<_> = untested.map(|candidate| scope.spawn(move || test(candidate))).collect();
            let others = threads
                .into_iter()
                .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            own.map(test).into_iter().chain(others).collect()
        });
        self.verdicts.extend(verdicts?);
        Ok(())
    }
}

impl Judge for Tester<'_> {
    fn capacity(&self) -> usize {
        self.options.threads.min((self.options.step_limit - self.steps()) as usize)
    }

    fn wants(&self, candidate: &Candidate) -> bool {
        !self.counted.contains(&candidate.hash) && (self.is_thorough || self.suspects.wants(candidate))
    }

    fn choose(&mut self, best: &Candidate, candidates: &[Candidate]) -> Result<Option<usize>> {
        self.test(candidates)?;
        for (position, candidate) in candidates.iter().enumerate() {
            // A single thread would have skipped this candidate, after the failure of an earlier one.
            if !self.wants(candidate) {
                continue;
            }
            self.counted.insert(candidate.hash);
            if self.verdicts[&candidate.hash] {
                self.suspects.record_success(candidate);
                return (self.save)(&candidate.words).map(|()| Some(position));
            }
            self.suspects.record_failure(best, candidate);
        }
        Ok(None)
    }
}
