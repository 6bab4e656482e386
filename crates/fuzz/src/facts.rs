//! What earlier steps have established, and later ones may rely on.
//!
//! A fact speaks of values, and says nothing of where they are available. It stays true because no step
//! changes a value, except one that is irrelevant; and no fact but its irrelevance is kept of such a value.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::Op;
use spirel_ir::Id;

use crate::uniforms::KnownUniform;

/// An equivalence class of synonyms, and the values that are known to be their components.
#[derive(Clone, Default)]
struct Class {
    values: Vec<Id>,
    parts: Vec<(u32, Id)>,
}

#[derive(Clone, Default)]
pub(crate) struct Facts {
    /// The labels of blocks that never run. Nor does any block that one of them dominates.
    pub dead_blocks: FxHashSet<Id>,
    /// Values that may change without changing the program's results.
    pub irrelevant_values: FxHashSet<Id>,
    /// Pointers to memory whose contents are irrelevant in the same way.
    pub irrelevant_pointees: FxHashSet<Id>,
    /// Live-safe functions: they terminate and have no side effect, whatever defined arguments they are given.
    pub live_safe: Vec<Id>,
    pub uniforms: Vec<KnownUniform>,
    /// Each value is the result of this operation on these others.
    equations: FxHashMap<Id, (Op, Vec<Id>)>,
    /// Sets of synonyms. One that was merged into another is empty.
    classes: Vec<Class>,
    class_of: FxHashMap<Id, usize>,
}

/// The second operation undoes the first, if any second operands are equal.
pub(crate) const INVERSES: [(Op, Op); 6] = [
    (Op::IAdd, Op::ISub),
    (Op::ISub, Op::IAdd),
    (Op::BitwiseXor, Op::BitwiseXor),
    (Op::SNegate, Op::SNegate),
    (Op::Not, Op::Not),
    (Op::LogicalNot, Op::LogicalNot),
];

impl Facts {
    fn class(&mut self, value: Id) -> usize {
        *self.class_of.entry(value).or_insert_with(|| {
            self.classes.push(Class { values: vec![value], parts: Vec::new() });
            self.classes.len() - 1
        })
    }

    /// Records that two values are equal, and so their components too. That recurses only as deep as a plain type
    /// nests.
    pub fn add_synonym(&mut self, a: Id, b: Id) {
        let (kept, merged) = (self.class(a), self.class(b));
        let Class { values, parts } = std::mem::take(&mut self.classes[merged]);
        self.class_of.extend(values.iter().map(|&value| (value, kept)));
        self.classes[kept].values.extend(values);
        parts.into_iter().for_each(|(index, part)| self.add_component(a, index, part));
    }

    /// Records that `part` is a component of `whole`, and so of all its synonyms.
    pub fn add_component(&mut self, whole: Id, index: u32, part: Id) {
        let class = self.class(whole);
        match self.classes[class].parts.iter().find(|known| known.0 == index) {
            Some(&(_, known)) => self.add_synonym(known, part),
            None => self.classes[class].parts.push((index, part)),
        }
    }

    /// Records an equation, and the synonym that follows if it undoes an earlier one.
    pub fn add_equation(&mut self, value: Id, op: Op, operands: Vec<Id>) {
        let is_undone = |(earlier, its): &&(Op, Vec<Id>)| {
            let same_rest = its.iter().zip(&operands).skip(1).all(|(&a, &b)| self.are_synonyms(a, b));
            INVERSES.contains(&(*earlier, op)) && same_rest
        };
        let sources = self.synonyms(operands[0]).chain([operands[0]]);
        let undone = sources.filter_map(|source| self.equations.get(&source)).find(is_undone);
        if let Some(start) = undone.map(|(_, its)| its[0]) {
            self.add_synonym(start, value);
        }
        self.equations.insert(value, (op, operands));
    }

    /// Drops the facts about `value`, which is about to be computed on paths where they may not hold.
    pub fn forget(&mut self, value: Id) {
        self.equations.remove(&value);
        if let Some(class) = self.class_of.remove(&value) {
            self.classes[class].values.retain(|&other| other != value);
        }
        self.classes.iter_mut().for_each(|class| class.parts.retain(|part| part.1 != value));
    }

    pub fn equation(&self, value: Id) -> Option<&(Op, Vec<Id>)> {
        self.equations.get(&value)
    }

    /// The other values that equal `value`.
    pub fn synonyms(&self, value: Id) -> impl Iterator<Item = Id> {
        let class = self.class_of.get(&value).map_or(&[][..], |&class| &self.classes[class].values);
        class.iter().copied().filter(move |&other| other != value)
    }

    pub fn are_synonyms(&self, a: Id, b: Id) -> bool {
        a == b || self.synonyms(a).any(|other| other == b)
    }
}
