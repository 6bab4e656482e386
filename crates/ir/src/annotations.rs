//! Annotations: the names and decorations of an instruction.
//!
//! An annotation is a node whose operands leave out the target. The annotations of a target form an immutable linked
//! list, so a clone of the target shares them at no cost, and they die with the last target that has them.

use smallvec::SmallVec;
use spirel_core::effects::DecorationRole;
use spirel_core::grammar::{Decoration, LinkageType, Op};

use crate::{Arena, Id, Operand, Operands};

/// Whether `op` says something about the id in its first operand.
#[inline]
pub(crate) fn is_annotation(op: Op) -> bool {
    is_name(op)
        || matches!(op, Op::Decorate | Op::DecorateId | Op::DecorateString)
        || is_member_decoration(op)
}

#[inline]
pub(crate) fn is_name(op: Op) -> bool {
    matches!(op, Op::Name | Op::MemberName)
}

#[inline]
fn is_member_decoration(op: Op) -> bool {
    matches!(op, Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT)
}

/// The bit of a decoration in the arena's filter. Those of extensions share the upper half.
#[inline]
fn filter_bit(decoration: Decoration) -> u128 {
    1 << if decoration.0 < 64 { decoration.0 } else { 64 + decoration.0 % 64 }
}

impl Arena {
    /// The names and decorations of `target` and of its members, newest first.
    #[inline]
    pub fn annotations(&self, target: Id) -> impl Iterator<Item = Id> + Clone {
        let next =
            |id: Id| Some(self.extras[id.index()].annotations).filter(|annotation| annotation.is_some());
        std::iter::successors(next(target), move |&annotation| next(annotation))
    }

    /// Attaches an annotation that is in no list yet to `target`.
    #[inline]
    pub fn attach(&mut self, target: Id, annotation: Id) {
        self.decoration_filter |= self.decoration_in(annotation).map_or(0, filter_bit);
        self.touch(target);
        self.extras[annotation.index()].annotations =
            std::mem::replace(&mut self.extras[target.index()].annotations, annotation);
    }

    /// Gives `target` a decoration.
    pub fn decorate(&mut self, target: Id, decoration: Decoration, parameters: &[Operand]) {
        let operands: Operands =
            [decoration.0.into()].into_iter().chain(parameters.iter().copied()).collect();
        let annotation = self.create(Op::Decorate, Id::NONE, &operands);
        self.attach(target, annotation);
    }

    /// Takes a decoration from `target` and its members. Other targets may share the list, so the annotations before it
    /// are copied.
    pub fn remove_decoration(&mut self, target: Id, decoration: Decoration) {
        while let Some(unwanted) = self.decoration(target, decoration) {
            let before: SmallVec<[Id; 4]> =
                self.annotations(target).take_while(|&annotation| annotation != unwanted).collect();
            self.share_annotations(unwanted, target);
            for annotation in before.into_iter().rev() {
                let copy = self.duplicate(annotation);
                self.attach(target, copy);
            }
        }
    }

    /// Gives `target` the annotations of `source`, in place of its own.
    pub fn share_annotations(&mut self, source: Id, target: Id) {
        self.extras[target.index()].annotations = self.extras[source.index()].annotations;
        self.touch(target);
    }

    /// The decorations of `target` and of its members, each with its annotation.
    #[inline]
    pub fn decorations(&self, target: Id) -> impl Iterator<Item = (Decoration, Id)> + Clone {
        self.annotations(target).filter_map(|annotation| Some((self.decoration_in(annotation)?, annotation)))
    }

    #[inline]
    fn decoration_in(&self, annotation: Id) -> Option<Decoration> {
        let op = Some(self.op(annotation)).filter(|&op| !is_name(op))?;
        self.literal(annotation, usize::from(is_member_decoration(op))).map(Decoration)
    }

    /// Whether `target` has a name or a decoration.
    #[inline]
    pub fn is_annotated(&self, target: Id) -> bool {
        self.extras[target.index()].annotations.is_some()
    }

    /// Whether anything in the module may have `decoration`. If not, a search for it can be skipped.
    #[inline]
    pub fn may_have_decoration(&self, decoration: Decoration) -> bool {
        self.decoration_filter & filter_bit(decoration) != 0
    }

    /// The annotation that gives `decoration` to `target` or to one of its members.
    #[inline(always)]
    pub fn decoration(&self, target: Id, decoration: Decoration) -> Option<Id> {
        let may_have = self.may_have_decoration(decoration) && self.is_annotated(target);
        may_have.then(|| self.search_decoration(target, decoration))?
    }

    fn search_decoration(&self, target: Id, decoration: Decoration) -> Option<Id> {
        self.decorations(target).find(|found| found.0 == decoration).map(|found| found.1)
    }

    /// The number that `decoration` gives to `target` itself.
    pub fn decoration_value(&self, target: Id, decoration: Decoration) -> Option<u32> {
        let mut annotations =
            self.decorations(target).filter(|&(_, annotation)| self.op(annotation) == Op::Decorate);
        self.literal(annotations.find(|found| found.0 == decoration)?.1, 1)
    }

    /// The number that `decoration` gives to a member, or 0 if it has it without a number.
    pub fn member_value(&self, ty: Id, member: u32, decoration: Decoration) -> Option<u32> {
        let is_wanted = |&(found, annotation): &(Decoration, Id)| {
            found == decoration && self.member_of(annotation) == Some(member)
        };
        let (_, annotation) = self.decorations(ty).find(is_wanted)?;
        Some(self.literal(annotation, 2).unwrap_or(0))
    }

    /// The member that an annotation is about, if it is about one. That is its first operand.
    pub fn member_of(&self, annotation: Id) -> Option<u32> {
        let op = self.op(annotation);
        self.literal(annotation, 0).filter(|_| op == Op::MemberName || is_member_decoration(op))
    }

    /// Moves the annotations of each member of `ty` to its new position, and drops them if it has none.
    pub fn renumber_members(&mut self, ty: Id, new_position: impl Fn(u32) -> Option<u32>) {
        let annotations: Vec<Id> = self.annotations(ty).collect();
        self.share_annotations(Id::NONE, ty);
        for annotation in annotations.into_iter().rev() {
            let copy = self.duplicate(annotation);
            if let Some(member) = self.member_of(annotation) {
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
    #[inline(always)]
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
        if self.is_annotated(source) && decorations.iter().any(|&one| self.may_have_decoration(one)) {
            self.copy_decorations(source, target, decorations);
        }
    }

    fn copy_decorations(&mut self, source: Id, target: Id, decorations: &[Decoration]) {
        let wanted = |found: &(Decoration, Id)| {
            decorations.contains(&found.0) && !self.has_decoration(target, found.0)
        };
        let annotations: SmallVec<[Id; 2]> =
            self.decorations(source).filter(wanted).map(|found| found.1).collect();
        for annotation in annotations {
            let copy = self.duplicate(annotation);
            self.attach(target, copy);
        }
    }

    /// Whether two instructions have the same decorations, in any order.
    #[inline]
    pub fn same_decorations(&self, a: Id, b: Id) -> bool {
        self.extras[a.index()].annotations == self.extras[b.index()].annotations
            || self.equal_decorations(a, b)
    }

    fn equal_decorations(&self, a: Id, b: Id) -> bool {
        let covers = |a: Id, b: Id| {
            let has = |wanted: Id| {
                self.decorations(a).any(|(_, annotation)| self.operands(annotation) == self.operands(wanted))
            };
            self.decorations(b).all(|(_, annotation)| has(annotation))
        };
        covers(a, b) && covers(b, a)
    }

    /// The linkage type of `target`, if it has one.
    #[inline]
    pub fn linkage(&self, target: Id) -> Option<LinkageType> {
        self.literals(self.decoration(target, Decoration::LinkageAttributes)?).last().map(LinkageType)
    }

    /// The text of the `OpName` of `target`.
    pub fn name(&self, target: Id) -> Option<String> {
        self.annotations(target)
            .find(|&annotation| self.op(annotation) == Op::Name)
            .map(|annotation| self.string(annotation))
    }

    /// The text in an instruction whose literals start with a string.
    pub fn string(&self, id: Id) -> String {
        spirel_core::binary::decode_string(&self.literals(id).collect::<Vec<u32>>())
    }
}
