//! What earlier steps have established, and later ones may rely on.
//!
//! A fact speaks of values, and says nothing of where they are available. It stays true because no step
//! changes a value, except one that is irrelevant; and no fact but its irrelevance is kept of such a value.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use spirel_core::grammar::Op;
use spirel_core::{Diagnostic, Result};
use spirel_ir::Id;

/// A promise by the user: a scalar in a uniform buffer always holds these bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownUniform {
    /// The buffer's descriptor set.
    pub set: u32,
    /// Its binding.
    pub binding: u32,
    /// The members, elements and components that lead to the scalar.
    pub path: Vec<u32>,
    /// The scalar's bits.
    pub bits: u64,
}

impl KnownUniform {
    /// Reads a JSON list of them.
    pub fn parse_list(text: &[u8]) -> Result<Vec<KnownUniform>> {
        serde_json::from_slice(text).map_err(|error| {
            Diagnostic::new("bad-file", format!("this is not a list of known uniforms: {error}"))
        })
    }
}

/// A value, or one component of it.
pub(crate) type Datum = (Id, Option<u32>);

#[derive(Clone, Default)]
pub(crate) struct Facts {
    /// The labels of blocks that never run. Nor does any block that one of them dominates.
    pub dead_blocks: FxHashSet<Id>,
    /// Values that may change without changing the program's results.
    pub irrelevant_values: FxHashSet<Id>,
    /// Pointers to memory whose contents may.
    pub irrelevant_pointees: FxHashSet<Id>,
    /// Functions that end, and have no effect, whatever defined arguments they are given.
    pub live_safe: Vec<Id>,
    pub uniforms: Vec<KnownUniform>,
    /// Each value is the result of this operation on these others.
    equations: FxHashMap<Id, (Op, Vec<Id>)>,
    /// Sets of synonyms. One that was merged into another is empty.
    classes: Vec<Vec<Datum>>,
    class_of: FxHashMap<Datum, usize>,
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
    fn class(&mut self, datum: Datum) -> usize {
        *self.class_of.entry(datum).or_insert_with(|| {
            self.classes.push(vec![datum]);
            self.classes.len() - 1
        })
    }

    fn unite(&mut self, a: Datum, b: Datum) {
        let (kept, merged) = (self.class(a), self.class(b));
        let members = std::mem::take(&mut self.classes[merged]);
        self.class_of.extend(members.iter().map(|&member| (member, kept)));
        self.classes[kept].extend(members);
    }

    pub fn add_synonym(&mut self, a: Id, b: Id) {
        self.unite((a, None), (b, None));
    }

    /// Records that `part` is a component of `whole`, and so of all its synonyms.
    pub fn add_component(&mut self, whole: Id, index: u32, part: Id) {
        for equal in self.synonyms(whole).chain([whole]).collect::<Vec<_>>() {
            self.unite((part, None), (equal, Some(index)));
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

    pub fn equation(&self, value: Id) -> Option<&(Op, Vec<Id>)> {
        self.equations.get(&value)
    }

    /// The other whole values that equal `value`.
    pub fn synonyms(&self, value: Id) -> impl Iterator<Item = Id> {
        let class = self.class_of.get(&(value, None)).map_or(&[][..], |&class| &self.classes[class]);
        class.iter().filter(move |&&(other, index)| index.is_none() && other != value).map(|datum| datum.0)
    }

    pub fn are_synonyms(&self, a: Id, b: Id) -> bool {
        a == b || self.synonyms(a).any(|other| other == b)
    }
}
