//! Change tracking, so that a pass which visits a function again need only work on what was edited since.
//!
//! Every edit of a node sets a flag on it, so no pass has to report what it changed. A pattern also sees the operands
//! of an instruction, and theirs. So a visit leaves on each node how near the nearest edit was, and its users, which are
//! visited later, read that. An edit thus reaches three levels of users, and no further.

use crate::arena::State;
use crate::{Arena, Id};

/// What may be worth trying again on an instruction. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Revisit {
    /// Nothing that it depends on has changed.
    Nothing,
    /// Moving it, or merging it with an equal instruction.
    Placement,
    /// Also the rewrites that depend on how often its operands are used.
    Rules,
    /// It or what it is computed from was edited.
    Everything,
}

impl Arena {
    /// Marks `id` as edited.
    #[inline]
    pub fn touch(&mut self, id: Id) {
        self.nodes[id.index()].state |= State::EDITED;
    }

    /// Asks for work on `id` at its next visit, because what stood in the way is not in its operands.
    #[inline]
    pub fn flag(&mut self, id: Id, revisit: Revisit) {
        self.nodes[id.index()].state |= match revisit {
            Revisit::Nothing => State::empty(),
            Revisit::Placement => State::FLAGGED_TO_PLACE,
            Revisit::Rules => State::FLAGGED_FOR_RULES,
            Revisit::Everything => State::EDITED,
        };
    }

    /// Visits `id`: refreshes its operands, which must have been visited, and tells what has changed since its last visit.
    #[inline(always)]
    pub fn take_changes(&mut self, id: Id) -> Revisit {
        let nodes = &self.nodes[..];
        let mut below = State::empty();
        for operand in &self.pool[nodes[id.index()].range()] {
            if let Some(arg) = operand.id() {
                below |= nodes[arg.index()].state;
            }
        }
        if below.contains(State::REPLACED) {
            self.refresh(id);
        }
        let state = &mut self.nodes[id.index()].state;
        let (own, below) = (*state, below & State::NEAR_EDIT);
        let near = if own.contains(State::EDITED) {
            State::NEAR_EDIT
        } else {
            State::from_bits_retain(below.bits() >> 1)
        };
        *state = own & State::PINNED | near;
        if below.is_empty() && (own - State::NEAR_EDIT).is_empty() {
            Revisit::Nothing
        } else if !below.is_empty() || own.contains(State::EDITED) {
            Revisit::Everything
        } else if own.contains(State::FLAGGED_FOR_RULES) {
            Revisit::Rules
        } else {
            Revisit::Placement
        }
    }

    /// Lets the users of `id`, which is being visited, see it as edited. Its own next visit will not.
    #[inline]
    pub fn publish_edit(&mut self, id: Id) {
        let state = &mut self.nodes[id.index()].state;
        *state = (*state - State::EDITED) | State::NEAR_EDIT;
    }
}

#[cfg(test)]
mod tests {
    use spirel_core::grammar::Op;

    use super::*;

    #[test]
    fn an_edit_reaches_three_levels_of_users_once() {
        let mut arena = Arena::with_capacity(0, 0);
        let mut chain = vec![arena.create(Op::Undef, Id::NONE, &[])];
        for level in 0..5 {
            chain.push(arena.create(Op::SNegate, Id::NONE, &[chain[level].into()]));
        }
        let visit = |arena: &mut Arena| {
            chain.iter().filter(|&&id| arena.take_changes(id) == Revisit::Everything).count()
        };
        assert_eq!([visit(&mut arena), visit(&mut arena)], [6, 0]);
        arena.rewrite(chain[1], Op::Not, &[chain[0].into()]);
        assert_eq!([visit(&mut arena), visit(&mut arena)], [4, 0]);
    }
}
