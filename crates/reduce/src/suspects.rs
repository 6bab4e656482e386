//! Predicts from failed candidates which others will fail.
//!
//! A test usually needs certain instructions. So when a candidate fails, one of those that it lacked is probably needed,
//! and any candidate that lacks them all will fail too. That is only a guess, which saves most runs of the test.

use spirel_core::Result;

use crate::candidate::{Candidate, InstKey, Judge};

/// For each failed candidate, the instructions of the best module that it lacked.
#[derive(Default)]
pub(crate) struct Suspects(Vec<Vec<InstKey>>);

impl Suspects {
    pub fn record_failure(&mut self, best: &Candidate, failed: &Candidate) {
        let lacked: Vec<InstKey> = best.keys.0.difference(&failed.keys.0).copied().collect();
        self.0.extend(Some(lacked).filter(|lacked| !lacked.is_empty()));
    }

    /// Drops the suspects that a new best module does without.
    pub fn record_success(&mut self, best: &Candidate) {
        self.0.iter_mut().for_each(|lacked| lacked.retain(|key| best.keys.0.contains(key)));
        self.0.retain(|lacked| !lacked.is_empty());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Accepts, with no test, any candidate that is not predicted to fail.
impl Judge for Suspects {
    fn capacity(&self) -> usize {
        1
    }

    fn wants(&self, candidate: &Candidate) -> bool {
        self.0.iter().all(|lacked| lacked.iter().any(|key| candidate.keys.0.contains(key)))
    }

    fn choose(&mut self, _: &Candidate, candidates: &[Candidate]) -> Result<Option<usize>> {
        Ok((!candidates.is_empty()).then_some(0))
    }
}
