//! The driver of type legalisation, which the steps that replace types share.
//!
//! Such a step names the illegal types and their replacements. Aggregates that hold them, constants, and the
//! instructions that only move values are then rewritten here, and the step lowers the rest.

use smallvec::SmallVec;
use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::{Id, IdMap};

use crate::builder::{Builder, Ids};

/// An operand in its new type, with the type that it had.
#[derive(Clone, Copy)]
pub struct Arg {
    pub id: Id,
    pub was: Id,
}

/// An instruction whose result or operands have changed type.
pub struct Site {
    pub id: Id,
    pub op: Op,
    /// The new type of its result, and the old.
    pub ty: Id,
    pub was: Id,
    pub args: SmallVec<[Arg; 4]>,
}

pub struct Retyping {
    /// The replacement of a type, if it is illegal.
    pub ty: fn(&mut Builder, Id) -> Option<Id>,
    /// The replacement of an `OpConstant` of an illegal type, given the new type.
    pub constant: fn(&mut Builder, Id, Id) -> Id,
    /// Gives the value that replaces an instruction, or none if it can stay with its new types.
    pub lower: fn(&mut Builder, &Site) -> Option<Id>,
    /// Whether an undefined value must become zero, as not every value of the new type stands for one of the old.
    pub defines_undef: bool,
}

impl Retyping {
    pub fn run(&self, b: &mut Builder) -> Result<()> {
        // Uses are replaced only at the end, because one new value can stand for old ones of several types.
        let mut new = IdMap::default();
        let mut replaced = Vec::new();
        for index in 0..b.globals().len() {
            let old = b.globals()[index];
            if let Some(id) = self.declaration(b, old, &new) {
                new.insert(old, id);
                replaced.push(old);
            }
        }
        if replaced.is_empty() {
            return Ok(());
        }
        let mut old_types = IdMap::default();
        let values = b.module.functions.iter().flat_map(|function| function.insts().chain([function.id]));
        for id in values.collect::<Vec<Id>>() {
            if let Some(ty) = new.get(b.ty(id)) {
                old_types.insert(id, b.ty(id));
                b.set_ty(id, ty);
            }
        }
        b.replace(|b, id| {
            let was = |id: Id| old_types.get(id).unwrap_or(b.ty(id));
            if !b.args(id).chain([id]).any(|value| new.contains(was(value))) {
                return Ok(None);
            }
            let args = b.args(id).map(|arg| Arg { id: new.get(arg).unwrap_or(arg), was: was(arg) }).collect();
            let site = Site { id, op: b.op(id), ty: b.ty(id), was: was(id), args };
            if matches!(site.op, Op::FunctionCall | Op::ReturnValue | Op::CompositeConstruct) {
                return Ok(None);
            }
            let Some(value) = (self.lower)(b, &site) else { return Ok(None) };
            new.insert(id, value);
            replaced.push(id);
            Ok(Some(Id::NONE))
        })?;
        b.edit_globals(|_, globals| globals.retain(|&id| !new.contains(id)));
        for old in replaced {
            if b.ty(old).is_some() {
                b.replace_all_uses(old, new.get(old).unwrap_or_default());
            }
        }
        Ok(())
    }

    fn declaration(&self, b: &mut Builder, old: Id, new: &IdMap<Id>) -> Option<Id> {
        let parts = |b: &Builder| -> Ids { b.args(old).map(|part| new.get(part).unwrap_or(part)).collect() };
        if b.is_aggregate(old) && b.args(old).any(|part| new.contains(part)) {
            let parts = parts(b);
            return Some(match b.op(old) {
                Op::TypeArray => b.array_type(parts[0], b.array_length(old)),
                _ => b.struct_type(&parts, b.is_packed(old)),
            });
        }
        if !b.ty(old).is_some() {
            return (self.ty)(b, old);
        }
        let ty = new.get(b.ty(old))?;
        Some(match b.op(old) {
            Op::Constant => (self.constant)(b, old, ty),
            Op::ConstantComposite => b.construct(ty, &parts(b)),
            Op::Undef if !self.defines_undef => b.undef(ty),
            _ => b.zero(ty),
        })
    }
}
