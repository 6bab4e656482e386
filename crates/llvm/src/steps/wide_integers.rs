//! `wide-integers`: integer expansion. An integer that is wider than any native one becomes an array of limbs, the
//! lowest first.

use std::iter::repeat;

use smallvec::smallvec;
use spirel_core::Result;
use spirel_core::grammar::{Op, OpenCl};
use spirel_ir::Id;

use super::retype::{Arg, Retyping, Site};
use crate::builder::{Builder, Ids};

pub fn run(b: &mut Builder) -> Result<()> {
    Retyping { ty, constant, lower, defines_undef: false }.run(b)
}

fn ty(b: &mut Builder, ty: Id) -> Option<Id> {
    let width = b.target.limb_width();
    let limbs = b.width(ty) / width;
    if limbs < 2 {
        return None;
    }
    let limb = b.int_type(width);
    Some(b.array_type(limb, limbs.into()))
}

fn constant(b: &mut Builder, constant: Id, ty: Id) -> Id {
    let width = b.target.limb_width();
    let words = b.literals(constant).collect::<Vec<u32>>();
    let limb = b.int_type(width);
    let limbs: Ids = words
        .chunks(width as usize / 32)
        .map(|own| b.constant_from(limb, |index| own[index as usize]))
        .collect();
    b.construct(ty, &limbs)
}

fn lower(b: &mut Builder, site: &Site) -> Option<Id> {
    let width = b.target.limb_width();
    let limbs = match (site.op, &site.args[..]) {
        (Op::CompositeExtract, _) if b.operands(site.id).len() > 2 => return None,
        (Op::CompositeExtract, &[whole]) => return Some(b.extract(whole.id, b.literal(site.id, 1)?)),
        (Op::Select, &[test, x, y]) => return Some(b.select(test.id, x.id, y.id)),
        (Op::UConvert | Op::SConvert, &[value]) if b.width(site.was) <= width => {
            let lowest = b.extract(value.id, 0);
            return Some(b.resize(lowest, site.ty));
        }
        (Op::UConvert | Op::SConvert, &[value]) => extend(b, site.op, value, b.width(site.was) / width),
        (Op::BitCount, &[value]) => {
            let mut counts = b.parts(value.id);
            for limb in &mut counts {
                *limb = b.library(OpenCl::popcount, b.ty(*limb), &[*limb]);
            }
            let total = b.fold(&counts, |b, x, y| b.add(x, y));
            extend(b, Op::UConvert, Arg { id: total, was: b.ty(total) }, counts.len() as u32)
        }
        (Op::CompositeInsert, _) => return None,
        (op, &[x, y]) => {
            let x = b.parts(x.id);
            let y = b.parts(y.id);
            match op {
                _ if b.is_bool(site.ty) => return Some(compare(b, op, &x, &y)),
                Op::IAdd | Op::ISub => add(b, op, &x, &y),
                Op::IMul => multiply(b, &x, &y),
                Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                    shift(b, op, x, y[0])
                }
                _ => x.iter().zip(&y).map(|(&x, &y)| b.binary(op, x, y)).collect(),
            }
        }
        _ => return None,
    };
    Some(b.construct(site.ty, &limbs))
}

fn extend(b: &mut Builder, op: Op, value: Arg, count: u32) -> Ids {
    let width = b.target.limb_width();
    let limb = b.int_type(width);
    let mut limbs =
        if b.width(value.was) > width { b.parts(value.id) } else { smallvec![b.convert(op, value.id, limb)] };
    let fill = if op == Op::SConvert { b.ashr(limbs[limbs.len() - 1], width - 1) } else { b.int(limb, 0) };
    limbs.resize(count as usize, fill);
    limbs
}

/// One limb of a sum or difference, and its carry or borrow.
fn with_carry(b: &mut Builder, op: Op, x: Id, y: Id) -> (Id, Id) {
    let ty = b.ty(x);
    let result = b.binary(op, x, y);
    if b.is_zero(y) || op == Op::IAdd && b.is_zero(x) {
        return (result, b.int(ty, 0));
    }
    let wrapped = b.compare(Op::ULessThan, if op == Op::IAdd { result } else { x }, y);
    (result, b.resize(wrapped, ty))
}

fn add(b: &mut Builder, op: Op, x: &[Id], y: &[Id]) -> Ids {
    let mut carry = b.int(b.ty(x[0]), 0);
    let mut limbs = Ids::new();
    for (&x, &y) in x.iter().zip(y) {
        let (partial, first) = with_carry(b, op, x, y);
        let (limb, second) = with_carry(b, op, partial, carry);
        carry = b.or(first, second);
        limbs.push(limb);
    }
    limbs
}

fn multiply(b: &mut Builder, x: &[Id], y: &[Id]) -> Ids {
    let ty = b.ty(x[0]);
    let zero = b.int(b.ty(x[0]), 0);
    let mut product: Ids = smallvec![zero; x.len()];
    for (row, &x) in x.iter().enumerate() {
        let mut carry = zero;
        for (sum, &y) in product[row..].iter_mut().zip(y) {
            let low = b.mul(x, y);
            let high = if b.is_zero(low) { zero } else { b.library(OpenCl::u_mul_hi, ty, &[x, y]) };
            let (partial, first) = with_carry(b, Op::IAdd, *sum, low);
            let (total, second) = with_carry(b, Op::IAdd, partial, carry);
            // A product of two limbs plus two more limbs fits in two, so this cannot wrap.
            carry = b.fold(&[high, first, second], |b, x, y| b.add(x, y));
            *sum = total;
        }
    }
    product
}

/// Moves whole limbs, and then the bits within them.
fn shift(b: &mut Builder, op: Op, mut limbs: Ids, amount: Id) -> Ids {
    let width = b.target.limb_width();
    let ty = b.ty(amount);
    let fill =
        if op == Op::ShiftRightArithmetic { b.ashr(limbs[limbs.len() - 1], width - 1) } else { b.int(ty, 0) };
    // Bits always move towards the first limb, so a shift to the left works on the limbs in reverse.
    let is_left = op == Op::ShiftLeftLogical;
    if is_left {
        limbs.reverse();
    }
    let limbs = move_limbs(b, limbs, fill, amount);
    let mut limbs = move_bits(b, limbs, fill, amount, is_left);
    if is_left {
        limbs.reverse();
    }
    limbs
}

/// Drops the limbs that `amount` covers, and adds as many of `fill` at the end.
fn move_limbs(b: &mut Builder, mut limbs: Ids, fill: Id, amount: Id) -> Ids {
    let width = b.target.limb_width();
    let moved = |limbs: &Ids, distance: usize| -> Ids {
        limbs.iter().copied().skip(distance).chain(repeat(fill)).take(limbs.len()).collect()
    };
    if let Some(bits) = b.constant_bits(amount) {
        return moved(&limbs, (bits / u64::from(width)) as usize);
    }
    for power in 0..limbs.len().next_power_of_two().ilog2() {
        let bit = b.and(amount, width << power);
        let moves = b.compare(Op::INotEqual, bit, 0);
        for (index, limb) in moved(&limbs, 1 << power).into_iter().enumerate() {
            limbs[index] = b.select(moves, limb, limbs[index]);
        }
    }
    limbs
}

/// Shifts each limb by the rest of `amount`, and fills it from the next.
fn move_bits(b: &mut Builder, mut limbs: Ids, fill: Id, amount: Id, is_left: bool) -> Ids {
    let width = b.target.limb_width();
    let (along, against) = if is_left {
        (Op::ShiftLeftLogical, Op::ShiftRightLogical)
    } else {
        (Op::ShiftRightLogical, Op::ShiftLeftLogical)
    };
    let known = b.constant_bits(amount).map(|bits| (bits % u64::from(width)) as u32);
    let within = match known {
        Some(0) => return limbs,
        Some(bits) => b.int(b.ty(amount), bits.into()),
        None => b.and(amount, width - 1),
    };
    for index in 0..limbs.len() {
        let own = b.binary(along, limbs[index], within);
        let next = limbs.get(index + 1).copied().unwrap_or(fill);
        let incoming = match known {
            Some(bits) => b.binary(against, next, width - bits),
            // In two steps, as a shift by the whole width is undefined.
            None => {
                let next = b.binary(against, next, 1);
                let rest = b.xor(within, width - 1);
                b.binary(against, next, rest)
            }
        };
        limbs[index] = b.or(own, incoming);
    }
    limbs
}

/// The highest limbs that differ decide, and only the very highest have a sign.
fn compare(b: &mut Builder, op: Op, x: &[Id], y: &[Id]) -> Id {
    let unsigned = match op {
        Op::SLessThan => Op::ULessThan,
        Op::SLessThanEqual => Op::ULessThanEqual,
        Op::SGreaterThan => Op::UGreaterThan,
        Op::SGreaterThanEqual => Op::UGreaterThanEqual,
        _ => op,
    };
    let mut result = b.compare(unsigned, x[0], y[0]);
    for index in 1..x.len() {
        let here = b.compare(if index == x.len() - 1 { op } else { unsigned }, x[index], y[index]);
        let are_equal = b.compare(Op::IEqual, x[index], y[index]);
        result = b.select(are_equal, result, here);
    }
    result
}
