//! Names and decorations, which together are an instruction's notes.
//!
//! A note is a node whose operands leave out the target. The notes of a target form an immutable linked
//! list, so a copy of the target shares them for nothing, and they die with the last target that has them.

use smallvec::SmallVec;
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, LinkageType, Op};

use crate::{Arena, Id, Operand, Operands};

/// Whether `op` says something about the id in its first operand.
pub(crate) fn is_note(op: Op) -> bool {
    is_name(op)
        || matches!(op, Op::Decorate | Op::DecorateId | Op::DecorateString)
        || is_member_decoration(op)
}

pub(crate) fn is_name(op: Op) -> bool {
    matches!(op, Op::Name | Op::MemberName)
}

fn is_member_decoration(op: Op) -> bool {
    matches!(op, Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT)
}

impl Arena {
    /// The names and decorations of `target` and of its members, newest first.
    #[inline]
    pub fn notes(&self, target: Id) -> impl Iterator<Item = Id> + Clone {
        let next = |id: Id| Some(self.extras[id.index()].notes).filter(|note| note.is_some());
        std::iter::successors(next(target), move |&note| next(note))
    }

    /// Hangs a note that no list holds yet on `target`.
    pub fn attach(&mut self, target: Id, note: Id) {
        self.extras[note.index()].notes = std::mem::replace(&mut self.extras[target.index()].notes, note);
    }

    /// Gives `target` a decoration.
    pub fn decorate(&mut self, target: Id, decoration: Decoration, parameters: &[Operand]) {
        let operands: Operands =
            [decoration.0.into()].into_iter().chain(parameters.iter().copied()).collect();
        let note = self.create(Op::Decorate, Id::NONE, &operands);
        self.attach(target, note);
    }

    /// Takes a decoration from `target` and its members. Other targets may share the list, so the notes before it are copied.
    pub fn remove_decoration(&mut self, target: Id, decoration: Decoration) {
        while let Some(unwanted) = self.decoration(target, decoration) {
            let before: SmallVec<[Id; 4]> = self.notes(target).take_while(|&note| note != unwanted).collect();
            self.share_notes(unwanted, target);
            for note in before.into_iter().rev() {
                let copy = self.duplicate(note);
                self.attach(target, copy);
            }
        }
    }

    /// Gives `target` the notes of `source`, in place of its own.
    pub fn share_notes(&mut self, source: Id, target: Id) {
        self.extras[target.index()].notes = self.extras[source.index()].notes;
    }

    /// The decorations of `target` and of its members, each with its note.
    #[inline]
    pub fn decorations(&self, target: Id) -> impl Iterator<Item = (Decoration, Id)> + Clone {
        self.notes(target).filter(|&note| !is_name(self.op(note))).filter_map(|note| {
            let position = usize::from(is_member_decoration(self.op(note)));
            Some((Decoration(self.literal(note, position)?), note))
        })
    }

    /// The note that gives `decoration` to `target` or to one of its members.
    #[inline]
    pub fn decoration(&self, target: Id, decoration: Decoration) -> Option<Id> {
        self.decorations(target).find(|found| found.0 == decoration).map(|found| found.1)
    }

    /// The number that `decoration` gives to `target` itself.
    pub fn decoration_value(&self, target: Id, decoration: Decoration) -> Option<u32> {
        let mut notes = self.decorations(target).filter(|&(_, note)| self.op(note) == Op::Decorate);
        self.literal(notes.find(|found| found.0 == decoration)?.1, 1)
    }

    /// The number that `decoration` gives to a member, or 0 if it has it without a number.
    pub fn member_value(&self, ty: Id, member: u32, decoration: Decoration) -> Option<u32> {
        let is_wanted =
            |&(found, note): &(Decoration, Id)| found == decoration && self.member_of(note) == Some(member);
        let (_, note) = self.decorations(ty).find(is_wanted)?;
        Some(self.literal(note, 2).unwrap_or(0))
    }

    /// The member that a note is about, if it is about one. That is its first operand.
    pub fn member_of(&self, note: Id) -> Option<u32> {
        let op = self.op(note);
        self.literal(note, 0).filter(|_| op == Op::MemberName || is_member_decoration(op))
    }

    /// Moves the notes of each member of `ty` to its new position, and drops them if it has none.
    pub fn renumber_members(&mut self, ty: Id, new_position: impl Fn(u32) -> Option<u32>) {
        let notes: Vec<Id> = self.notes(ty).collect();
        self.share_notes(Id::NONE, ty);
        for note in notes.into_iter().rev() {
            let copy = self.duplicate(note);
            if let Some(member) = self.member_of(note) {
                let Some(position) = new_position(member) else { continue };
                self.operands_mut(copy)[0] = position.into();
            }
            self.attach(ty, copy);
        }
    }

    /// A resource's descriptor set and binding.
    pub fn binding_of(&self, variable: Id) -> Option<(u32, u32)> {
        let value = |decoration| self.decoration_value(variable, decoration);
        value(Decoration::DescriptorSet).zip(value(Decoration::Binding))
    }

    /// Whether `target` or one of its members has `decoration`.
    #[inline]
    pub fn has_decoration(&self, target: Id, decoration: Decoration) -> bool {
        self.decoration(target, decoration).is_some()
    }

    /// Whether `target` or one of its members has a decoration that plays `role`.
    #[inline]
    pub fn has_role(&self, target: Id, role: DecorationRole) -> bool {
        self.decorations(target).any(|(decoration, _)| DecorationRole::of(decoration) == role)
    }

    /// Adds to `target` those of `decorations` that `source` has and it lacks.
    #[inline]
    pub fn inherit(&mut self, source: Id, target: Id, decorations: &[Decoration]) {
        let wanted = |found: &(Decoration, Id)| {
            decorations.contains(&found.0) && !self.has_decoration(target, found.0)
        };
        let notes: SmallVec<[Id; 2]> = self.decorations(source).filter(wanted).map(|found| found.1).collect();
        for note in notes {
            let copy = self.duplicate(note);
            self.attach(target, copy);
        }
    }

    /// Whether two instructions have the same decorations, in any order.
    #[inline]
    pub fn same_decorations(&self, a: Id, b: Id) -> bool {
        let covers = |a: Id, b: Id| {
            let has = |wanted: Id| {
                self.decorations(a).any(|(_, note)| self.operands(note) == self.operands(wanted))
            };
            self.decorations(b).all(|(_, note)| has(note))
        };
        self.extras[a.index()].notes == self.extras[b.index()].notes || covers(a, b) && covers(b, a)
    }

    /// How it is linked with other modules, if at all.
    pub fn linkage(&self, target: Id) -> Option<LinkageType> {
        self.literals(self.decoration(target, Decoration::LinkageAttributes)?).last().map(LinkageType)
    }

    /// The text of its `OpName`.
    pub fn name(&self, target: Id) -> Option<String> {
        self.notes(target).find(|&note| self.op(note) == Op::Name).map(|note| self.string(note))
    }

    /// The text in an instruction whose literals start with a string.
    pub fn string(&self, id: Id) -> String {
        spirel_core::binary::decode_string(&self.literals(id).collect::<Vec<u32>>())
    }
}
