//! Matches the definitions of one module with those of the other.
//!
//! Globals are paired by a list of keys, the most reliable first. Pairing two instructions also pairs their
//! corresponding operands, which finds the types of variables, and functions without names. Bodies are aligned as
//! sequences.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Decoration, Op};

use super::Options;
use super::align::{Stretch, align};
use super::side::{Side, hash};

pub(super) struct Pairing {
    /// For each side, the position on the other of each instruction.
    partners: [Vec<Option<usize>>; 2],
}

impl Pairing {
    pub fn of(sides: &[Side<'_>; 2], options: &Options) -> Pairing {
        let pairing = Pairing { partners: sides.each_ref().map(|side| vec![None; side.shapes.len()]) };
        let mut matcher = Matcher { sides, pairing, pending: VecDeque::new() };
        matcher.globals(options);
        matcher.pairing
    }

    pub fn partner(&self, side: usize, index: usize) -> Option<usize> {
        self.partners[side][index]
    }
}

struct Matcher<'a> {
    sides: &'a [Side<'a>; 2],
    pairing: Pairing,
    /// The worklist of pairs whose operands are yet to be paired.
    pending: VecDeque<[usize; 2]>,
}

/// What instructions in a body are aligned by: each level works in the gaps that the last one left.
#[derive(Clone, Copy)]
enum Likeness {
    Structure,
    Operands,
    Opcode,
}

impl Matcher<'_> {
    fn globals(&mut self, options: &Options) {
        self.by_key(|side, index| side.annotations(index, Op::EntryPoint));
        let marks: [(&[Decoration], bool); 3] = [
            (&[Decoration::LinkageAttributes, Decoration::BuiltIn, Decoration::SpecId], true),
            (&[Decoration::DescriptorSet, Decoration::Binding], !options.ignore_set_binding),
            (&[Decoration::Location, Decoration::Component, Decoration::Index], !options.ignore_location),
        ];
        for (decorations, _) in marks.into_iter().filter(|&(_, is_used)| is_used) {
            // A variable's shape is its storage class.
            let class =
                |side: &Side<'_>, index| (side.inst(index).op() == Op::Variable).then(|| side.shapes[index]);
            self.by_key(|side, index| {
                Some(hash((side.decorations(index, decorations)?, class(side, index))))
            });
        }
        let whole = |side: &Side<'_>, index: usize| {
            hash((side.structures[index], &side.structures[side.function_at(index)]))
        };
        self.by_key(|side, index| Some(hash((side.annotations(index, Op::Name)?, whole(side, index)))));
        self.by_key(|side, index| side.annotations(index, Op::Name));
        self.by_key(|side, index| {
            let annotations = [Op::Decorate, Op::MemberDecorate].map(|op| side.annotations(index, op));
            (side.inst(index).op() != Op::Variable).then(|| hash((whole(side, index), annotations)))
        });
        self.follow();
        self.by_key(|side, index| Some(whole(side, index)));
        self.by_key(|side, index| Some(side.structures[index]));
        self.follow();
    }

    /// Pairs the global definitions that have equal keys, in order.
    fn by_key(&mut self, key: impl Fn(&Side<'_>, usize) -> Option<u64>) {
        let [old, new] = [0, 1].map(|at| {
            let side = &self.sides[at];
            let is_open = |&index: &usize| self.pairing.partner(at, index).is_none() && side.is_global(index);
            let keyed = |index| Some((index, (side.inst(index).op(), key(side, index)?)));
            (0..side.shapes.len()).filter(is_open).filter_map(keyed).collect::<Vec<_>>()
        });
        let mut waiting = FxHashMap::<_, VecDeque<usize>>::default();
        new.into_iter().for_each(|(index, key)| waiting.entry(key).or_default().push_back(index));
        for (ours, key) in old {
            if let Some(theirs) = waiting.get_mut(&key).and_then(VecDeque::pop_front) {
                self.pair([ours, theirs]);
            }
        }
    }

    fn pair(&mut self, pair @ [ours, theirs]: [usize; 2]) {
        let [old, new] = &mut self.pairing.partners;
        if old[ours].is_none()
            && new[theirs].is_none()
            && self.sides[0].inst(ours).op() == self.sides[1].inst(theirs).op()
        {
            (old[ours], new[theirs]) = (Some(theirs), Some(ours));
            self.pending.push_back(pair);
        }
    }

    fn follow(&mut self) {
        let [old, new] = self.sides;
        while let Some([ours, theirs]) = self.pending.pop_front() {
            if old.inst(ours).op() == Op::Function {
                self.align([old.function_at(ours), new.function_at(theirs)], Likeness::Structure);
            }
            for (ours, theirs) in old.used(ours).into_iter().zip(new.used(theirs)) {
                // A different constant is a different value, and not an edit of this one.
                let is_free = |&(ours, theirs): &(usize, usize)| {
                    old.is_global(ours) && new.is_global(theirs) && old.inst(ours).op() != Op::Constant
                };
                ours.zip(theirs).filter(is_free).into_iter().for_each(|pair| self.pair(pair.into()));
            }
        }
    }

    fn align(&mut self, ranges: [Range<usize>; 2], likeness: Likeness) {
        let [old, new] = [0, 1]
            .map(|at| ranges[at].clone().map(|index| self.key(at, index, likeness)).collect::<Vec<_>>());
        for Stretch { is_equal, old, new } in align(&old, &new) {
            let [ours, theirs] = [(old, &ranges[0]), (new, &ranges[1])]
                .map(|(part, whole)| whole.start + part.start..whole.start + part.end);
            match likeness {
                _ if is_equal => ours.zip(theirs).for_each(|pair| self.pair(pair.into())),
                _ if ours.is_empty() || theirs.is_empty() => {}
                Likeness::Structure => self.align([ours, theirs], Likeness::Operands),
                Likeness::Operands => self.align([ours, theirs], Likeness::Opcode),
                Likeness::Opcode => {}
            }
        }
    }

    fn key(&self, at: usize, index: usize, likeness: Likeness) -> u64 {
        let side = &self.sides[at];
        // Both sides call a paired global by its position on the first.
        let global = |used: Option<usize>| {
            let used = used.filter(|&used| side.is_global(used))?;
            self.pairing.partner(at, used).map(|partner| if at == 0 { used } else { partner })
        };
        let globals = || side.used(index).into_iter().map(global).collect::<Vec<_>>();
        match likeness {
            Likeness::Structure => {
                hash((side.structures[index], side.annotations(index, Op::Name), globals()))
            }
            Likeness::Operands => hash((side.shapes[index], globals())),
            Likeness::Opcode => hash(side.inst(index).op()),
        }
    }
}
