//! Shrinks a variant, by delta debugging over its steps.

use spirel_core::Result;
use spirel_core::binary::Binary;
use spirel_inspect::diff::{Options, diff};

use crate::{Original, Variant};

/// Removes steps from an interesting variant while it stays interesting, in at most `budget` tests.
///
/// Chunks are removed from the end backwards, since late steps depend on early ones. Unless the budget runs out, the
/// result is 1-minimal: no single step can be removed.
pub fn shrink(
    original: &Original,
    mut best: Variant,
    mut budget: usize,
    mut is_interesting: impl FnMut(&[u32]) -> Result<bool>,
) -> Result<Variant> {
    let mut size = best.steps.len();
    while size > 0 {
        let (mut end, before) = (best.steps.len(), best.steps.len());
        while end > 0 && budget > 0 {
            let start = end.saturating_sub(size);
            let candidate = original.replay(&[&best.steps[..start], &best.steps[end..]].concat())?;
            budget -= 1;
            if is_interesting(&candidate.words)? {
                best = candidate;
            }
            end = start.min(best.steps.len());
        }
        let is_minimal = best.steps.len() == before;
        size = if size == 1 && !is_minimal { 1 } else { (size / 2).min(best.steps.len()) };
    }
    Ok(best)
}

/// What a variant has changed, as a diff.
pub fn difference(original: &Original, variant: &Variant) -> Result<String> {
    let options = Options { no_header: true, ..Options::default() };
    diff(&Binary::parse(original.words())?, &Binary::parse(&variant.words)?, &options)
}
