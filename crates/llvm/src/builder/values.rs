//! Constants and arithmetic of any width, on scalars and vectors alike.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use spirel_core::Version;
use spirel_core::grammar::Op;
use spirel_ir::{Id, Operand, Operands};

use super::{Builder, operands};

pub type Ids = SmallVec<[Id; 8]>;

/// A second operand: a value, or a number that takes the type of the first.
pub trait Term: Copy {
    fn of_type(self, builder: &mut Builder, ty: Id) -> Id;
}

impl Term for Id {
    fn of_type(self, _: &mut Builder, _: Id) -> Id {
        self
    }
}

impl Term for u32 {
    fn of_type(self, builder: &mut Builder, ty: Id) -> Id {
        builder.int(ty, self.into())
    }
}

/// The word at `index` of the number in which the lowest `count` bits are set.
fn bits_below(count: u32, index: u32) -> u32 {
    let in_word = count.saturating_sub(32 * index).min(32);
    ((1u64 << in_word) - 1) as u32
}

macro_rules! binary {
    ($($name:ident => $op:ident,)*) => {$(
        pub fn $name(&mut self, a: Id, b: impl Term) -> Id {
            self.binary(Op::$op, a, b)
        }
    )*};
}

impl Builder {
    /// A splat constant, whose bits `word` gives 32 at a time.
    pub fn constant_from(&mut self, ty: Id, word: impl Fn(u32) -> u32) -> Id {
        let scalar = self.scalar_of(ty);
        let width = self.width(ty);
        let masked = |index: u32| word(index) & bits_below(width, index);
        let constant = if self.is_bool(ty) {
            self.bool_constant(masked(0) == 1)
        } else {
            let words: Operands = (0..width.div_ceil(32)).map(|index| masked(index).into()).collect();
            self.intern(Op::Constant, scalar, &words)
        };
        self.splat(constant, ty)
    }

    pub fn int(&mut self, ty: Id, bits: u64) -> Id {
        self.constant_from(ty, |index| bits.checked_shr(32 * index).unwrap_or(0) as u32)
    }

    /// The constant in which just these bits are set.
    pub fn bit_range(&mut self, ty: Id, bits: Range<u32>) -> Id {
        self.constant_from(ty, |index| bits_below(bits.end, index) & !bits_below(bits.start, index))
    }

    /// What a `DebugValue` gives a variable whose value has been optimised out.
    pub fn unknown_value(&mut self) -> Id {
        let ty = self.int_type(32);
        self.undef(ty)
    }

    pub fn all_ones(&mut self, ty: Id) -> Id {
        self.constant_from(ty, |_| u32::MAX)
    }

    pub fn sign_bit(&mut self, ty: Id) -> Id {
        self.bit_range(ty, self.width(ty) - 1..self.width(ty))
    }

    /// The bits of a scalar constant, or of every lane of a vector constant whose lanes are equal.
    pub fn uniform_bits(&self, value: Id) -> Option<u64> {
        match self.op(value) {
            Op::ConstantNull => Some(0),
            Op::ConstantComposite => {
                let first = self.arg(value, 0);
                self.constant_bits(first).filter(|_| self.args(value).all(|lane| lane == first))
            }
            Op::Constant if self.literals(value).skip(2).all(|word| word == 0) => {
                let word = |at: usize| u64::from(self.literal(value, at).unwrap_or(0));
                Some(word(1) << 32 | word(0))
            }
            _ => self.constant_bits(value),
        }
    }

    /// A constant of up to 64 bits, read as signed.
    pub fn signed_constant(&self, value: Id) -> Option<i64> {
        let spare = 64u32.saturating_sub(self.width(self.ty(value)));
        Some((self.constant_bits(value)? << spare) as i64 >> spare)
    }

    pub fn is_zero(&self, value: Id) -> bool {
        self.uniform_bits(value) == Some(0)
    }

    /// Emits an operation whose result has the type of its operands. Splitting wide integers makes many zero operands,
    /// so those are folded.
    pub fn binary(&mut self, op: Op, a: Id, b: impl Term) -> Id {
        let ty = self.ty(a);
        let b = b.of_type(self, ty);
        let a_is_zero = self.is_zero(a);
        let b_is_zero = self.is_zero(b);
        match op {
            Op::IAdd | Op::BitwiseOr | Op::BitwiseXor if a_is_zero => b,
            Op::IAdd | Op::ISub | Op::BitwiseOr | Op::BitwiseXor if b_is_zero => a,
            Op::IMul | Op::BitwiseAnd if b_is_zero => b,
            Op::IMul | Op::BitwiseAnd if a_is_zero => a,
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic
                if a_is_zero || b_is_zero =>
            {
                a
            }
            _ => self.apply(op, ty, &[a, b]),
        }
    }

    binary! {
        add => IAdd, sub => ISub, mul => IMul, and => BitwiseAnd, or => BitwiseOr, xor => BitwiseXor,
        shl => ShiftLeftLogical, lshr => ShiftRightLogical, ashr => ShiftRightArithmetic,
    }

    pub fn not(&mut self, value: Id) -> Id {
        let ones = self.all_ones(self.ty(value));
        self.xor(value, ones)
    }

    pub fn negate(&mut self, value: Id) -> Id {
        let zero = self.int(self.ty(value), 0);
        self.sub(zero, value)
    }

    /// An operation that gives a boolean for each lane.
    pub fn test(&mut self, op: Op, args: &[Id]) -> Id {
        let ty = self.ints_like(1, self.ty(args[0]));
        self.apply(op, ty, args)
    }

    pub fn compare(&mut self, op: Op, a: Id, b: impl Term) -> Id {
        let b = b.of_type(self, self.ty(a));
        self.test(op, &[a, b])
    }

    pub fn is_negative(&mut self, value: Id) -> Id {
        self.compare(Op::SLessThan, value, 0)
    }

    pub fn select(&mut self, mut test: Id, a: Id, b: impl Term) -> Id {
        let ty = self.ty(a);
        let b = b.of_type(self, ty);
        if a == b {
            return a;
        }
        if self.is_aggregate(ty) {
            let pairs = self.parts(a).into_iter().zip(self.parts(b));
            let parts: Ids = pairs.map(|(a, b)| self.select(test, a, b)).collect();
            return self.construct(ty, &parts);
        }
        if self.target.version < Version::V1_4 {
            test = self.splat(test, ty);
        }
        // Two pointers may differ in their pointees.
        let ty =
            if self.is_pointer(ty) && ty != self.ty(b) { self.opaque_pointer(self.class(ty)) } else { ty };
        self.apply(Op::Select, ty, &[test, a, b])
    }

    /// Truncates, or extends with zeros.
    pub fn resize(&mut self, value: Id, ty: Id) -> Id {
        self.convert(Op::UConvert, value, ty)
    }

    /// Truncates, or extends with the sign.
    pub fn resize_signed(&mut self, value: Id, ty: Id) -> Id {
        self.convert(Op::SConvert, value, ty)
    }

    /// A conversion, unless the value has the type already.
    pub fn convert(&mut self, op: Op, value: Id, ty: Id) -> Id {
        let from = self.ty(value);
        if from == ty {
            return value;
        }
        let sign_position = (self.width(from) - 1).min(63);
        match (op, self.uniform_bits(value)) {
            (Op::UConvert, Some(bits)) => self.int(ty, bits),
            (Op::SConvert, Some(bits)) if bits >> sign_position == 0 => self.int(ty, bits),
            _ => self.apply(op, ty, &[value]),
        }
    }

    /// The bits of a float, as an integer.
    pub fn bits_of(&mut self, value: Id) -> Id {
        let ty = self.ints_like(self.width(self.ty(value)), self.ty(value));
        self.convert(Op::Bitcast, value, ty)
    }

    /// LLVM's `bitcast` between numbers and vectors. Lanes lie packed, the first in the lowest bits.
    pub fn reinterpret(&mut self, value: Id, ty: Id) -> Id {
        let from = self.ty(value);
        if from == ty || self.layout(from).is_plain && self.layout(ty).is_plain {
            return self.convert(Op::Bitcast, value, ty);
        }
        let from_width = self.width(from);
        let to_width = self.width(ty);
        let sources: Ids = self.lanes(value).into_iter().map(|lane| self.bits_of(lane)).collect();
        let bits_type = self.int_type(to_width);
        let mut lanes = Ids::new();
        for low in (0..self.total_width(ty)).step_by(to_width as usize) {
            let mut lane = self.int(bits_type, 0);
            for index in low / from_width..(low + to_width).div_ceil(from_width) {
                let start = index * from_width;
                let piece = self.lshr(sources[index as usize], low.saturating_sub(start));
                let piece = self.resize(piece, bits_type);
                let piece = self.shl(piece, start.saturating_sub(low));
                lane = self.or(lane, piece);
            }
            lanes.push(self.convert(Op::Bitcast, lane, self.scalar_of(ty)));
        }
        self.join_lanes(ty, &lanes)
    }

    /// Splats a scalar to as many lanes as `model` has. A vector stays as it is.
    pub fn splat(&mut self, value: Id, model: Id) -> Id {
        let Some(lanes) = self.lane_count(model) else { return value };
        if self.lane_count(self.ty(value)).is_some() {
            return value;
        }
        let ty = self.shaped_like(self.ty(value), model);
        let parts: Ids = smallvec![value; lanes as usize];
        self.construct(ty, &parts)
    }

    pub fn construct(&mut self, ty: Id, parts: &[Id]) -> Id {
        if parts.iter().all(|&part| self.is_constant(part) || self.is_undef(part)) {
            self.intern(Op::ConstantComposite, ty, &operands(parts))
        } else if self.in_initializer {
            self.create(Op::SpecConstantComposite, ty, &operands(parts))
        } else {
            self.apply(Op::CompositeConstruct, ty, parts)
        }
    }

    pub fn extract(&mut self, whole: Id, index: u32) -> Id {
        let ty = self.element_type(self.ty(whole), index);
        let is_listed = self.element_count(self.ty(whole)) == Some(self.operands(whole).len() as u32);
        match self.op(whole) {
            Op::ConstantComposite | Op::CompositeConstruct if is_listed => self.arg(whole, index as usize),
            Op::ConstantNull => self.zero(ty),
            Op::Undef => self.undef(ty),
            _ => self.emit(Op::CompositeExtract, ty, &[whole.into(), Operand::Literal(index)]),
        }
    }

    /// The elements or members of a composite.
    pub fn parts(&mut self, whole: Id) -> Ids {
        (0..self.element_count(self.ty(whole)).unwrap_or(0)).map(|index| self.extract(whole, index)).collect()
    }

    /// The lanes of a vector. A scalar has one.
    pub fn lanes(&mut self, value: Id) -> Ids {
        if self.lane_count(self.ty(value)).is_some() { self.parts(value) } else { smallvec![value] }
    }

    /// Undoes [`Builder::lanes`].
    pub fn join_lanes(&mut self, ty: Id, lanes: &[Id]) -> Id {
        if self.lane_count(ty).is_some() { self.construct(ty, lanes) } else { lanes[0] }
    }

    /// Combines values from left to right. There must be one at least.
    pub fn fold(&mut self, values: &[Id], mut combine: impl FnMut(&mut Builder, Id, Id) -> Id) -> Id {
        values[1..].iter().fold(values[0], |so_far, &next| combine(self, so_far, next))
    }
}
