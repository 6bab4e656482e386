//! What one instruction demands of the way in which its operands are computed.

use bitflags::bitflags;
use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::number::{decode_float, float_format, power_of_two};
use spirel_core::scalar::{Operation, ScalarType};
use spirel_ir::{Arena, Id};
use spirel_rules::FastMathFlags;

use super::widths::float_width;

bitflags! {
    /// The fast-math flags that a rewrite of a value may not use, and whether the value may be rewritten at all.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Demand: u8 {
        /// No bit may change on any device.
        const AS_WRITTEN = u8::MAX;
        /// The result must be that of IEEE 754.
        const IEEE = FastMathFlags::all().bits();
        /// The result must be that of IEEE 754, except for the sign of a zero.
        const SAME_NUMBER = FastMathFlags::all().difference(FastMathFlags::NO_SIGNED_ZERO).bits();
        /// A finite result must stay the same.
        const SAME_ROUNDING = FastMathFlags::ROUNDING.bits();
    }
}

impl Demand {
    /// Whether the demand forbids a rewrite that needs these fast-math flags.
    pub fn forbids(self, needed: FastMathFlags) -> bool {
        self == Demand::AS_WRITTEN || self.bits() & needed.bits() != 0
    }

    /// What `id` demands of its operands by what it computes. With `fast_math`, only a test for NaN or infinity counts.
    #[inline]
    pub(super) fn of_operands(arena: &Arena, id: Id, fast_math: bool) -> Demand {
        let unless_fast = |demand| if fast_math { Demand::empty() } else { demand };
        match arena.op(id) {
            Op::IsNan | Op::IsInf | Op::IsFinite | Op::IsNormal | Op::Ordered | Op::Unordered => Demand::IEEE,
            op if (Op::FOrdEqual..=Op::FUnordGreaterThanEqual).contains(&op) || op == Op::LessOrGreater => {
                // Until equal values are merged, any two may turn out to be the `x` of `x != x`.
                let may_be_reflexive =
                    op <= Op::FUnordNotEqual && !arena.args(id).any(|arg| arena.is_constant(arg));
                match may_be_reflexive || arena.args(id).any(|arg| is_huge(arena, arg)) {
                    true => Demand::IEEE,
                    false => unless_fast(Demand::SAME_NUMBER),
                }
            }
            Op::Bitcast if float_width(arena, arena.arg(id, 0)).is_some() => unless_fast(Demand::IEEE),
            Op::SignBitSet => unless_fast(Demand::IEEE),
            Op::ExtInst if reads_sign_of_zero(arena.operation(id).0) => unless_fast(Demand::IEEE),
            Op::ConvertFToS | Op::ConvertFToU | Op::FMod | Op::FRem => unless_fast(Demand::SAME_ROUNDING),
            Op::ExtInst if has_jumps(arena.operation(id).0) => unless_fast(Demand::SAME_ROUNDING),
            _ => Demand::empty(),
        }
    }

    /// What a comparison with the constant `id` would demand, which may reach it through a variable.
    pub(super) fn of_bound(arena: &Arena, id: Id) -> Demand {
        if is_huge(arena, id) { Demand::IEEE } else { Demand::empty() }
    }
}

fn reads_sign_of_zero(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::Glsl(Glsl::Atan2) | Operation::OpenCl(OpenCl::atan2 | OpenCl::atan2pi | OpenCl::copysign)
    )
}

fn has_jumps(operation: Operation) -> bool {
    use Operation::{Glsl as G, OpenCl as Cl};
    matches!(
        operation,
        G(Glsl::Round | Glsl::RoundEven | Glsl::Trunc | Glsl::Floor | Glsl::Ceil | Glsl::Fract)
            | G(Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct | Glsl::Step | Glsl::FSign)
            | Cl(OpenCl::round | OpenCl::rint | OpenCl::trunc | OpenCl::floor | OpenCl::ceil | OpenCl::fract)
            | Cl(OpenCl::modf
                | OpenCl::frexp
                | OpenCl::step
                | OpenCl::sign
                | OpenCl::fmod
                | OpenCl::remainder)
    )
}

/// Whether `id` is a constant that only an overflow exceeds, or an infinity that is yet to be folded.
fn is_huge(arena: &Arena, id: Id) -> bool {
    match arena.op(id) {
        Op::Bitcast | Op::FDiv => arena.args(id).all(|arg| arena.is_constant(arg)),
        Op::Constant | Op::ConstantComposite => match arena.shape(arena.ty(id)).map(|shape| shape.scalar) {
            Some(ScalarType::Float(width)) => {
                let is_huge = |bits| decode_float(bits, width).abs() >= power_of_two(float_format(width).0);
                arena.constant_value(id).is_some_and(|value| value.used().any(is_huge))
            }
            _ => false,
        },
        _ => false,
    }
}
