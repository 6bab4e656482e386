//! What failed candidates say of others.
//!
//! A test usually needs certain instructions. So when a candidate fails, one of those that it lacked is probably needed,
//! and any candidate that lacks them all will fail too. That is only a guess, which saves most runs of the test.

use spirel_core::Result;

use crate::candidate::{Candidate, Judge, Mark};

/// For each failed candidate, what it lacked and the best module has.
#[derive(Default)]
pub(crate) struct Suspects(Vec<Vec<Mark>>);

impl Suspects {
    pub fn record_failure(&mut self, best: &Candidate, failed: &Candidate) {
        let lacked: Vec<Mark> = best.marks.0.difference(&failed.marks.0).copied().collect();
        self.0.extend(Some(lacked).filter(|lacked| !lacked.is_empty()));
    }

    /// Clears whatever a new best module does without.
    pub fn record_success(&mut self, best: &Candidate) {
        self.0.iter_mut().for_each(|lacked| lacked.retain(|mark| best.marks.0.contains(mark)));
        self.0.retain(|lacked| !lacked.is_empty());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// It passes, with no test, whatever it has nothing against.
impl Judge for Suspects {
    fn capacity(&self) -> usize {
        1
    }

    fn wants(&self, candidate: &Candidate) -> bool {
        self.0.iter().all(|lacked| lacked.iter().any(|mark| candidate.marks.0.contains(mark)))
    }

    fn choose(&mut self, _: &Candidate, candidates: &[Candidate]) -> Result<Option<usize>> {
        Ok((!candidates.is_empty()).then_some(0))
    }
}
