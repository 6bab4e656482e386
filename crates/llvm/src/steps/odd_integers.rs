//! `odd-integers`: integer promotion. An integer is widened to the next native width, or the next multiple of the
//! widest.
//!
//! The spare bits are always zero. So unsigned operations need no change, one that can carry into those bits masks its
//! result, and a signed one first sign-extends its operands.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::Id;

use super::retype::{Arg, Retyping, Site};
use super::signed_operands;
use crate::builder::{Builder, Ids};

pub fn run(b: &mut Builder) -> Result<()> {
    Retyping { ty, constant, lower, defines_undef: true }.run(b)
}

fn ty(b: &mut Builder, ty: Id) -> Option<Id> {
    let width = b.width(ty);
    let is_native = |&wider: &u32| wider >= width && wider & b.target.integer_widths != 0;
    let native = [8, 16, 32, 64].into_iter().find(is_native);
    let container = native.unwrap_or(width.next_multiple_of(b.target.limb_width()));
    (b.op(ty) == Op::TypeInt && container != width).then(|| b.int_type(container))
}

fn constant(b: &mut Builder, constant: Id, ty: Id) -> Id {
    let words: Vec<u32> = b.literals(constant).collect();
    b.constant_from(ty, |index| words.get(index as usize).copied().unwrap_or(0))
}

fn lower(b: &mut Builder, site: &Site) -> Option<Id> {
    let signed = signed_operands(site.op);
    let can_carry = matches!(
        site.op,
        Op::IAdd
            | Op::ISub
            | Op::IMul
            | Op::ShiftLeftLogical
            | Op::UConvert
            | Op::ConvertFToU
            | Op::ConvertFToS
    );
    if signed == 0 && !can_carry {
        return None;
    }
    let mut args = Ids::new();
    for (position, &arg) in site.args.iter().enumerate() {
        args.push(if position < signed { spread_sign(b, arg) } else { arg.id });
    }
    let result = match args[..] {
        [value] => b.convert(site.op, value, site.ty),
        _ => b.apply(site.op, site.ty, &args),
    };
    let grows_by_zeros = site.op == Op::UConvert && b.width(site.args[0].was) < b.width(site.was);
    if site.ty == site.was || grows_by_zeros {
        return Some(result);
    }
    let mask = b.bit_range(site.ty, 0..b.width(site.was));
    Some(b.and(result, mask))
}

fn spread_sign(b: &mut Builder, arg: Arg) -> Id {
    let spare = b.width(b.ty(arg.id)) - b.width(arg.was);
    let raised = b.shl(arg.id, spare);
    b.ashr(raised, spare)
}
