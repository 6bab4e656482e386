//! Iterates over the instructions of a block or a function, which lie in several lists.
//!
//! Nested `flatten`s would do the same, at several times the cost of the work that most passes do on an instruction.

use std::slice;

use crate::{BlockData, Function, Id};

impl BlockData {
    /// The block's instructions after the label, in order.
    #[inline]
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = Id> + Clone {
        let ends = [self.merge, self.terminator].into_iter().filter(|id| id.is_some());
        self.phis.iter().chain(&self.body).copied().chain(ends)
    }

    #[inline]
    fn lists(&self) -> Lists<'_> {
        let optional = |id| &slice::from_ref(id)[..usize::from(Id::is_some(*id))];
        [&self.phis, &self.body, optional(&self.merge), optional(&self.terminator)]
    }
}

impl Function {
    /// The function's parameters, variables and other instructions, without the labels.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = Id> + Clone {
        let lists = [&self.params[..], &self.locals, &self.verbatim, &[]];
        Insts { current: [].iter(), lists, next_list: 0, blocks: self.blocks.iter() }
    }
}

type Lists<'a> = [&'a [Id]; 4];

#[derive(Clone)]
struct Insts<'a> {
    current: slice::Iter<'a, Id>,
    /// The lists of the current block.
    lists: Lists<'a>,
    next_list: usize,
    blocks: slice::Iter<'a, BlockData>,
}

impl Iterator for Insts<'_> {
    type Item = Id;

    #[inline(always)]
    fn next(&mut self) -> Option<Id> {
        loop {
            if let Some(&id) = self.current.next() {
                return Some(id);
            }
            if self.next_list >= self.lists.len() {
                (self.lists, self.next_list) = (self.blocks.next()?.lists(), 0);
            }
            self.current = self.lists[self.next_list].iter();
            self.next_list += 1;
        }
    }
}
