//! Pointer arithmetic on integers.
//!
//! An array is indexed by the low 32 bits of an address. So those are computed alongside the whole address, in a form
//! that keeps constants and strides apart, and dead code elimination then drops whichever is not used.

use smallvec::SmallVec;
use spirel_core::grammar::Op;
use spirel_ir::Id;

use crate::builder::Builder;

/// How far a pointer is followed back, so that long chains take linear time.
const MAX_STEPS: usize = 64;

pub fn is_chain(op: Op) -> bool {
    use Op as O;
    matches!(op, O::AccessChain | O::InBoundsAccessChain | O::PtrAccessChain | O::InBoundsPtrAccessChain)
        || matches!(op, O::UntypedPtrAccessChainKHR | O::UntypedInBoundsPtrAccessChainKHR)
}

/// An access chain, as a sum of bytes.
pub struct Chain {
    pub base: Id,
    /// Each signed index that is not constant, with its stride.
    pub terms: SmallVec<[(Id, u64); 2]>,
    pub constant: i64,
}

impl Chain {
    pub fn of(b: &mut Builder, op: Op, args: &[Id]) -> Option<Chain> {
        is_chain(op).then_some(())?;
        let (mut ty, base, indices) = match *args {
            [stepped, base, ref indices @ ..] if !b.ty(stepped).is_some() => (stepped, base, indices),
            [base, ref indices @ ..] => (b.pointee(base), base, indices),
            [] => return None,
        };
        let mut chain = Chain { base, terms: SmallVec::new(), constant: 0 };
        let mut leads_in = matches!(op, Op::AccessChain | Op::InBoundsAccessChain);
        for &index in indices {
            let known = b.signed_constant(index);
            let bytes = if leads_in && b.op(ty) == Op::TypeStruct {
                let (member, offset) = *b.members(ty).get(known? as usize)?;
                ty = member;
                offset as i64
            } else {
                ty = if leads_in { b.arg(ty, 0) } else { ty };
                let stride = b.layout(ty).size;
                chain.terms.extend((known.is_none() && stride > 0).then_some((index, stride)));
                known.unwrap_or(0).wrapping_mul(stride as i64)
            };
            chain.constant = chain.constant.wrapping_add(bytes);
            leads_in = true;
        }
        Some(chain)
    }

    /// All the chains and casts by which `pointer` is derived, as one. After [`MAX_STEPS`] it stops short of the root.
    pub fn to_root(b: &mut Builder, pointer: Id) -> Chain {
        let mut whole = Chain { base: pointer, terms: SmallVec::new(), constant: 0 };
        for _ in 0..MAX_STEPS {
            let op = b.op(whole.base);
            if matches!(op, Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr) {
                whole.base = b.arg(whole.base, 0);
                continue;
            }
            let args = is_chain(op).then(|| b.arg_list(whole.base));
            let Some(step) = args.and_then(|args| Chain::of(b, op, &args)) else { break };
            whole.terms.extend(step.terms);
            (whole.base, whole.constant) = (step.base, whole.constant.wrapping_add(step.constant));
        }
        whole
    }
}

/// `(value << shift) + constant` bytes, modulo 2^32. `value` has 32 bits, or is [`Id::NONE`].
#[derive(Clone, Copy, Default)]
pub struct Offset {
    pub value: Id,
    pub shift: u32,
    pub constant: i64,
}

impl Offset {
    pub fn of(value: Id) -> Offset {
        Offset { value, ..Offset::default() }
    }

    pub fn plus(self, bytes: i64) -> Offset {
        Offset { constant: self.constant.wrapping_add(bytes), ..self }
    }

    /// The largest power of two, up to 8, that is known to divide it.
    pub fn alignment(self) -> u32 {
        let shift = if self.value.is_some() { self.shift.min(3) } else { 3 };
        1 << (self.constant | 1 << shift).trailing_zeros()
    }

    /// The index of the element of `unit` bytes that it lies in.
    pub fn index(self, b: &mut Builder, unit: u32) -> Id {
        let log = unit.ilog2();
        if !self.value.is_some() {
            return b.u32_constant(self.constant as u32 >> log);
        }
        let exact = if self.shift >= log { log } else { 0 };
        let scaled = b.shl(self.value, self.shift - exact);
        let sum = b.add(scaled, (self.constant >> exact) as u32);
        b.lshr(sum, log - exact)
    }

    /// How many bits of that element lie before it.
    pub fn bits_before(self, b: &mut Builder, unit: u32) -> Id {
        if !self.value.is_some() || self.shift >= unit.ilog2() {
            return b.u32_constant(8 * (self.constant as u32 % unit));
        }
        let bytes = self.index(b, 1);
        let within = b.and(bytes, unit - 1);
        b.shl(within, 3)
    }

    fn add_term(self, b: &mut Builder, index: Id, stride: u64) -> Offset {
        let own = stride.trailing_zeros().min(3);
        let shift = if self.value.is_some() { own.min(self.shift) } else { own };
        let index = low_word(b, index);
        let mut value = scale(b, index, stride >> shift);
        if self.value.is_some() {
            let earlier = b.shl(self.value, self.shift - shift);
            value = b.add(earlier, value);
        }
        Offset { value, shift, ..self }
    }
}

/// The low 32 bits of a signed number. Those of an extended word are that word.
fn low_word(b: &mut Builder, value: Id) -> Id {
    let (word, source) = (b.int_type(32), b.arg(value, 0));
    let is_extended = matches!(b.op(value), Op::UConvert | Op::SConvert) && b.width(b.ty(value)) > 32;
    if is_extended { b.convert(b.op(value), source, word) } else { b.resize_signed(value, word) }
}

fn scale(b: &mut Builder, value: Id, factor: u64) -> Id {
    if factor == 1 {
        return value;
    }
    let ty = b.ty(value);
    let factor = b.int(ty, factor);
    b.mul(value, factor)
}

/// A pointer, whose address is `value + constant`. `value` may be [`Id::NONE`].
#[derive(Clone, Copy, Default)]
pub struct Pointer {
    pub value: Id,
    pub constant: i64,
    /// The low 32 bits of the address, if they are computed apart.
    pub low: Option<Offset>,
}

impl Pointer {
    pub fn of(value: Id) -> Pointer {
        Pointer { value, ..Pointer::default() }
    }

    pub fn at(b: &Builder, address: u64) -> Pointer {
        let low = Offset::default().plus((address as u32).into());
        Pointer {
            value: Id::NONE,
            constant: address as i64,
            low: (b.target.pointer_width == 64).then_some(low),
        }
    }

    pub fn plus(self, bytes: i64) -> Pointer {
        Pointer {
            constant: self.constant.wrapping_add(bytes),
            low: self.low.map(|low| low.plus(bytes)),
            ..self
        }
    }

    pub fn follow(mut self, b: &mut Builder, chain: &Chain) -> Pointer {
        for &(index, stride) in &chain.terms {
            let ty = b.size_type();
            let wide = b.resize_signed(index, ty);
            let bytes = scale(b, wide, stride);
            self.value = if self.value.is_some() { b.add(self.value, bytes) } else { bytes };
            self.low = self.low.map(|low| low.add_term(b, index, stride));
        }
        self.plus(chain.constant)
    }

    pub fn address(self, b: &mut Builder) -> Id {
        let ty = b.size_type();
        let constant = b.int(ty, self.constant as u64);
        if self.value.is_some() { b.add(self.value, constant) } else { constant }
    }

    /// Its offset from `base`.
    pub fn offset(self, b: &mut Builder, base: u64) -> Offset {
        let low = self.low.unwrap_or_else(|| {
            let value = if self.value.is_some() { low_word(b, self.value) } else { Id::NONE };
            Offset::of(value).plus(self.constant)
        });
        low.plus(-i64::from(base as u32))
    }
}
