//! Aligns two sequences, in a time that is about linear in their lengths.
//!
//! A shortest edit script takes quadratic time where much differs. So, as in patience diff, long sequences are first
//! anchored at the items that are unique in both, and what lies between those is compared through a window.

use std::hash::Hash;
use std::ops::Range;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// How many items of each side are compared at once.
const WINDOW: usize = 512;

/// A stretch of each sequence. Either may be empty unless they are equal.
pub(super) struct Stretch {
    pub is_equal: bool,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Stretches that cover both sequences in order, equal and unequal ones in turn.
pub(super) fn align<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<Stretch> {
    let mut alignment = Alignment::default();
    let anchors = if old.len().max(new.len()) > WINDOW { anchors(old, new) } else { Vec::new() };
    for (ours, theirs) in anchors {
        alignment.compare(&old[..ours], &new[..theirs]);
        alignment.push(true, 1, 1);
    }
    alignment.compare(old, new);
    alignment.0
}

#[derive(Default)]
struct Alignment(Vec<Stretch>);

impl Alignment {
    fn end(&self) -> (usize, usize) {
        self.0.last().map_or((0, 0), |last| (last.old.end, last.new.end))
    }

    fn push(&mut self, is_equal: bool, old: usize, new: usize) {
        let (ours, theirs) = self.end();
        match self.0.last_mut() {
            _ if old + new == 0 => {}
            Some(last) if last.is_equal == is_equal => {
                (last.old.end, last.new.end) = (ours + old, theirs + new)
            }
            _ => self.0.push(Stretch { is_equal, old: ours..ours + old, new: theirs..theirs + new }),
        }
    }

    /// Aligns what is left of both.
    fn compare<T: Hash + Ord>(&mut self, old: &[T], new: &[T]) {
        let (mut old, mut new) = (&old[self.end().0..], &new[self.end().1..]);
        let is_long = old.len().max(new.len()) > WINDOW;
        let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| is_long && a == b).count();
        (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
        while !old.is_empty() && !new.is_empty() {
            let is_last = old.len().max(new.len()) <= WINDOW;
            let [ours, theirs] = [old, new].map(|side| &side[..side.len().min(WINDOW)]);
            let mut taken = 0;
            // Near the end of a window, an item's partner may lie beyond it.
            for change in capture_diff_slices(Algorithm::Patience, ours, theirs) {
                let (tag, ours, theirs) = change.as_tag_tuple();
                if is_last || taken < WINDOW / 2 {
                    self.push(tag == DiffTag::Equal, ours.len(), theirs.len());
                    (old, new, taken) =
                        (&old[ours.len()..], &new[theirs.len()..], taken + ours.len() + theirs.len());
                }
            }
        }
        self.push(false, old.len(), new.len());
        self.push(true, tail, tail);
    }
}

/// The positions of the longest common subsequence among the items that are unique on both sides.
fn anchors<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let [ours, theirs] = [old, new].map(|side| {
        let mut positions = FxHashMap::default();
        for (at, item) in side.iter().enumerate() {
            positions.entry(item).and_modify(|position| *position = None).or_insert(Some(at));
        }
        positions
    });
    let pairs: Vec<(usize, usize)> =
        old.iter().filter_map(|item| ours[item].zip(*theirs.get(item)?)).collect();
    // The longest increasing subsequence: for each length, the pair that ends such a subsequence lowest.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < pair.1);
        before.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let series: Vec<usize> = std::iter::successors(ends.last().copied(), |&at| before[at]).collect();
    series.into_iter().rev().map(|at| pairs[at]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many items are in unequal stretches.
    fn distance(old: &[usize], new: &[usize]) -> usize {
        let (mut end, mut distance) = ((0, 0), 0);
        for stretch in align(old, new) {
            assert_eq!((stretch.old.start, stretch.new.start), end);
            end = (stretch.old.end, stretch.new.end);
            match stretch.is_equal {
                true => assert_eq!(old[stretch.old], new[stretch.new]),
                false => distance += stretch.old.len() + stretch.new.len(),
            }
        }
        assert_eq!(end, (old.len(), new.len()));
        distance
    }

    #[test]
    fn edits_of_long_sequences_stay_small() {
        for kinds in [7, usize::MAX] {
            let old: Vec<usize> = (0..5000).map(|at| at * at / 3 % kinds).collect();
            let inserted = [&old[..1000], &[usize::MAX; 2000], &old[1000..]].concat();
            let thinned: Vec<usize> = old.chunks(100).flat_map(|chunk| chunk[1..].to_vec()).collect();
            assert_eq!(
                [&old, &inserted, &thinned, &vec![]].map(|new| distance(&old, new)),
                [0, 2000, 50, 5000]
            );
        }
    }

    #[test]
    fn sequences_with_nothing_in_common_are_covered() {
        assert_eq!(distance(&Vec::from_iter(0..2000), &Vec::from_iter(2000..3500)), 3500);
    }
}
