//! Infers a pointee for every opaque pointer, by union-find and a majority vote.
//!
//! Pointers that flow into each other form a class: through phis, selects, casts, calls, returns and
//! variables that hold one pointer. Each access through a member, and each typed pointer that flows in,
//! votes for a pointee, and the majority wins. The choice only decides how many casts are needed.

use spirel_core::grammar::Op;
use spirel_ir::{Id, IdMap};

use super::{Signatures, is_offset};
use crate::builder::Builder;

#[derive(Clone, Copy, Default)]
struct Class {
    /// The class that this one was merged into.
    parent: Id,
    /// The pointee that leads the vote, and by how much.
    leader: Id,
    lead: u32,
    /// Before LLVM 17 a pointer may really be an image, a sampler or an event. This is its type then.
    handle: Id,
}

#[derive(Default)]
struct Classes(IdMap<Class>);

pub fn run(b: &mut Builder, signatures: &Signatures) {
    let functions = b.module.functions.iter();
    let all: Vec<(Id, Id)> = functions
        .flat_map(|function| function.insts().chain([function.id]).map(|id| (function.id, id)))
        .collect();
    let mut classes = Classes::default();
    for &(function, id) in &all {
        classes.visit(b, signatures, function, id);
    }
    // A pointer that is only ever offset is best given the type of what it is offset to.
    for &(_, id) in all.iter().rev() {
        let base = b.arg(id, 1);
        if is_offset(b.op(id)) && b.is_opaque(b.ty(base)) && !classes.get(base).leader.is_some() {
            let pointee = classes.get(id).leader;
            classes.vote(b, base, pointee);
        }
    }
    for (_, id) in all {
        if b.is_opaque(b.ty(id)) {
            let ty = classes.choice(b, id, b.ty(id));
            b.set_ty(id, ty);
        } else if is_slot(b, id) {
            let class = b.class_of(id);
            let content = classes.choice(b, id, b.pointee(id));
            let ty = b.pointer_type(class, content);
            b.set_ty(id, ty);
        }
    }
}

/// Whether `id` is a variable that holds one pointer. In a class, it stands for that pointer.
fn is_slot(b: &Builder, id: Id) -> bool {
    b.op(id) == Op::Variable && b.is_opaque(b.pointee(id))
}

impl Classes {
    fn visit(&mut self, b: &mut Builder, signatures: &Signatures, function: Id, id: Id) {
        let ty = b.ty(id);
        let first = b.arg(id, 0);
        match b.op(id) {
            Op::Load | Op::Store => {
                let value = if b.op(id) == Op::Load { id } else { b.arg(id, 1) };
                if is_slot(b, first) {
                    self.join(b, first, value);
                } else if b.is_opaque(b.ty(first)) {
                    self.vote(b, first, b.ty(value));
                }
            }
            Op::Bitcast if b.is_opaque(b.ty(first)) && b.is_pointer(ty) => self.vote(b, first, b.pointee(id)),
            Op::Bitcast if b.is_opaque(b.ty(first)) => self.change(first, |class| class.handle = ty),
            Op::Bitcast if b.is_opaque(ty) && !b.is_pointer(b.ty(first)) => {
                self.change(id, |class| class.handle = b.ty(first))
            }
            Op::Phi | Op::Select | Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr
                if b.is_opaque(ty) =>
            {
                for arg in b.arg_list(id) {
                    self.join(b, id, arg);
                }
            }
            Op::ReturnValue if b.is_opaque(b.ty(function)) => self.join(b, function, first),
            Op::FunctionCall => {
                if b.is_opaque(ty) {
                    self.join(b, first, id);
                }
                for (&param, arg) in signatures[&first].iter().zip(b.arg_list(id).into_iter().skip(1)) {
                    if b.is_opaque(b.ty(param)) {
                        self.join(b, param, arg);
                    } else if b.is_opaque(b.ty(arg)) && b.is_pointer(b.ty(param)) {
                        self.vote(b, arg, b.pointee(param));
                    } else if b.is_opaque(b.ty(arg)) {
                        self.change(arg, |class| class.handle = b.ty(param));
                    }
                }
            }
            _ => {}
        }
    }

    fn root(&mut self, id: Id) -> Id {
        let mut at = id;
        loop {
            let class = self.0.get(at).unwrap_or_default();
            if !class.parent.is_some() {
                return at;
            }
            // Path splitting, which shortens the next search.
            let grandparent = self.0.get(class.parent).unwrap_or_default().parent;
            if grandparent.is_some() {
                self.0.insert(at, Class { parent: grandparent, ..class });
            }
            at = class.parent;
        }
    }

    fn get(&mut self, id: Id) -> Class {
        let root = self.root(id);
        self.0.get(root).unwrap_or_default()
    }

    fn change(&mut self, id: Id, change: impl FnOnce(&mut Class)) {
        let root = self.root(id);
        let mut class = self.get(id);
        change(&mut class);
        self.0.insert(root, class);
    }

    /// Votes for a pointee. Bytes are the default, so they need no votes.
    fn vote(&mut self, b: &mut Builder, id: Id, pointee: Id) {
        let pointee = b.member_type(pointee);
        if pointee.is_some() && pointee != b.int_type(8) {
            self.change(id, |class| class.add(pointee, 1));
        }
    }

    /// Records that `value` flows into `member`.
    fn join(&mut self, b: &mut Builder, member: Id, value: Id) {
        if b.op(b.ty(value)) == Op::TypePointer {
            self.vote(b, member, b.pointee(value));
        } else if b.is_opaque(b.ty(value)) && !b.is_constant(value) && !b.is_undef(value) {
            let root = self.root(member);
            let other = self.get(value);
            if root != self.root(value) {
                self.change(value, |class| class.parent = root);
                self.change(root, |class| {
                    class.add(other.leader, other.lead);
                    class.handle = class.handle.max(other.handle);
                });
            }
        }
    }

    /// The type that stands for the opaque type `ty` in the class of `id`.
    fn choice(&mut self, b: &mut Builder, id: Id, ty: Id) -> Id {
        let class = self.get(id);
        let storage = b.class(ty);
        if class.handle.is_some() {
            class.handle
        } else if class.leader.is_some() {
            b.pointer_type(storage, class.leader)
        } else {
            b.byte_pointer(storage)
        }
    }
}

impl Class {
    /// The majority vote of Boyer and Moore.
    fn add(&mut self, pointee: Id, votes: u32) {
        if pointee == self.leader {
            self.lead += votes;
        } else if votes <= self.lead {
            self.lead -= votes;
        } else {
            self.leader = pointee;
            self.lead = votes - self.lead;
        }
    }
}
