//! The functions of integers. A shader counts and finds bits only in 32-bit words.

use spirel_core::grammar::{Glsl, Op, OpenCl};

use super::conversions::saturated;
use super::{Routine, Value, inline};

pub fn of(inst: OpenCl) -> Option<Routine> {
    use OpenCl as C;
    Some(inline(match inst {
        C::s_abs => |it| it[0].abs(),
        C::u_abs => |it| it[0],
        C::s_abs_diff => |it| (it[0] - it[1]).negated_if(it[0].less(it[1])),
        C::u_abs_diff => |it| (it[0] - it[1]).negated_if(it[0].less_unsigned(it[1])),
        C::s_min => |it| it[0].min(it[1]),
        C::s_max => |it| it[0].max(it[1]),
        C::u_min => |it| unsigned_min(it[0], it[1]),
        C::u_max => |it| unsigned_max(it[0], it[1]),
        C::s_clamp => |it| it[0].clamp(it[1], it[2]),
        C::u_clamp => |it| unsigned_min(unsigned_max(it[0], it[1]), it[2]),
        C::s_hadd => |it| (it[0] & it[1]) + (it[0] ^ it[1]).shift_signed(1),
        C::u_hadd => |it| (it[0] & it[1]) + ((it[0] ^ it[1]) >> 1),
        C::s_rhadd => |it| (it[0] | it[1]) - (it[0] ^ it[1]).shift_signed(1),
        C::u_rhadd => |it| (it[0] | it[1]) - ((it[0] ^ it[1]) >> 1),
        C::u_add_sat => |it| it[0] + unsigned_min(it[1], !it[0]),
        C::u_sub_sat => |it| it[0] - unsigned_min(it[1], it[0]),
        C::s_add_sat => |it| unless_overflow(it[0] + it[1], it[0], !(it[0] ^ it[1])),
        C::s_sub_sat => |it| unless_overflow(it[0] - it[1], it[0], it[0] ^ it[1]),
        C::s_mul_hi => |it| signed_high_product(it[0], it[1]),
        C::u_mul_hi => |it| high_product(it[0], it[1]),
        C::s_mad_hi => |it| signed_high_product(it[0], it[1]) + it[2],
        C::u_mad_hi => |it| high_product(it[0], it[1]) + it[2],
        C::s_mad_sat => |it| saturated_mad(it, true),
        C::u_mad_sat => |it| saturated_mad(it, false),
        C::s_mul24 | C::u_mul24 => |it| it[0] * it[1],
        C::s_mad24 | C::u_mad24 => |it| it[0] * it[1] + it[2],
        C::s_upsample | C::u_upsample => |it| {
            let width = it[0].width();
            (it[0].resize(2 * width) << width) | it[1].resize(2 * width)
        },
        C::rotate => |it| {
            let mask = it[0].width() - 1;
            (it[0] << (it[1] & mask)) | (it[0] >> (-it[1] & mask))
        },
        C::clz => |it| leading_zeros(it[0]),
        C::ctz => |it| popcount(!it[0] & (it[0] - 1)),
        C::popcount => |it| popcount(it[0]),
        C::bitselect => |it| {
            let [a, b, mask] = [0, 1, 2].map(|position| it[position].bits());
            (a ^ ((a ^ b) & mask)).convert(Op::Bitcast, it[0].ty())
        },
        _ => return None,
    }))
}

fn unsigned_min<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    x.less_unsigned(y).pick(x, y)
}

fn unsigned_max<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    x.less_unsigned(y).pick(y, x)
}

/// A sum or difference has overflowed if its sign is not that of `x`, though the sign bit of `keeps_sign` says that it is.
fn unless_overflow<'a>(result: Value<'a>, x: Value<'a>, keeps_sign: Value<'a>) -> Value<'a> {
    let limit = x.shift_signed(x.width() - 1) ^ (x.sign_mask() - 1);
    result.unless(((result ^ x) & keeps_sign).less(0), limit)
}

/// The upper half of the unsigned product.
fn high_product<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    match x.width() {
        64 => {
            let [[x_low, x_high], [y_low, y_high]] = [x, y].map(|it| [it & u32::MAX, it >> 32]);
            let first = x_high * y_low + ((x_low * y_low) >> 32);
            let second = x_low * y_high + (first & u32::MAX);
            x_high * y_high + (first >> 32) + (second >> 32)
        }
        32 => x.writer().make(|b| {
            let word = b.int_type(32);
            let halves = b.struct_type(&[word, word], false);
            let product = b.apply(Op::UMulExtended, halves, &[x.id(), y.id()]);
            b.extract(product, 1)
        }),
        width => ((x.resize(32) * y.resize(32)) >> width).resize(width),
    }
}

fn signed_high_product<'a>(x: Value<'a>, y: Value<'a>) -> Value<'a> {
    high_product(x, y) - x.less(0).pick(y, 0) - y.less(0).pick(x, 0)
}

fn saturated_mad<'a>(args: &[Value<'a>], is_signed: bool) -> Value<'a> {
    let width = args[0].width();
    let extend =
        |value: Value<'a>| if is_signed { value.resize_signed(2 * width) } else { value.resize(2 * width) };
    let exact = extend(args[0]) * extend(args[1]) + extend(args[2]);
    if width < 64 {
        return saturated(exact, is_signed, width, is_signed);
    }
    let low = exact.resize(64);
    let limit = if is_signed {
        (exact >> 64).resize(64).shift_signed(63) ^ (u64::MAX >> 1)
    } else {
        low.constant(-1)
    };
    extend(low).equals(exact).pick(low, limit)
}

pub fn leading_zeros(x: Value<'_>) -> Value<'_> {
    let width = x.width();
    if width == 64 {
        let [low, high] = [x, x >> 32].map(|half| leading_zeros(half.resize(32)));
        return high.unless(high.equals(32), low + 32).resize(64);
    }
    (x.word(width as i32 - 1) - x.resize(32).glsl(Glsl::FindUMsb, &[])).resize(width)
}

fn popcount(x: Value<'_>) -> Value<'_> {
    let words = (0..x.width()).step_by(32).map(|start| (x >> start).resize(32));
    let counts =
        words.map(|word| word.writer().make(|b| b.apply(Op::BitCount, b.ty(word.id()), &[word.id()])));
    counts.fold(x.word(0), |total, count| total + count).resize(x.width())
}
