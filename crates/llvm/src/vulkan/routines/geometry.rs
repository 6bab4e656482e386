//! The functions that combine the lanes of vectors.

use spirel_core::grammar::{FPRoundingMode, Glsl, OpenCl};

use super::conversions::narrowed;
use super::floats::{decompose, scale};
use super::{SQRT, Value};

type Vector<'a> = Vec<Value<'a>>;
pub type Routine = for<'a> fn(&[Vector<'a>]) -> Vector<'a>;

pub fn of(inst: OpenCl) -> Option<Routine> {
    Some(match inst {
        OpenCl::cross => cross,
        OpenCl::length => |it| vec![length(&it[0])],
        OpenCl::distance => |it| vec![length(&difference(it))],
        OpenCl::normalize => normalize,
        OpenCl::fast_length => |it| vec![squares(&it[0]).glsl(Glsl::Sqrt, &[])],
        OpenCl::fast_distance => |it| vec![squares(&difference(it)).glsl(Glsl::Sqrt, &[])],
        OpenCl::fast_normalize => |it| {
            let sum = squares(&it[0]);
            let factor = sum.glsl(Glsl::InverseSqrt, &[]).unless(sum.is_zero(), 1.0);
            it[0].iter().map(|&lane| lane * factor).collect()
        },
        _ => return None,
    })
}

/// Runs `routine`, on floats if the arguments are halves.
pub fn apply<'a>(routine: Routine, mut args: Vec<Vector<'a>>) -> Vector<'a> {
    let width = args[0][0].width();
    args.iter_mut().flatten().for_each(|lane| *lane = lane.resize(width.max(32)));
    let narrow = |lane: Value<'a>| if width == 16 { narrowed(lane, 16, FPRoundingMode::RTE) } else { lane };
    routine(&args).into_iter().map(narrow).collect()
}

fn inner_product<'a>(x: &[Value<'a>], y: &[Value<'a>]) -> Value<'a> {
    x.iter().zip(y).skip(1).fold(x[0] * y[0], |sum, (&x, &y)| sum + x * y)
}

fn squares<'a>(x: &[Value<'a>]) -> Value<'a> {
    inner_product(x, x)
}

pub fn dot<'a>(args: &[Vector<'a>]) -> Vector<'a> {
    vec![inner_product(&args[0], &args[1])]
}

fn difference<'a>(args: &[Vector<'a>]) -> Vector<'a> {
    args[0].iter().zip(&args[1]).map(|(&x, &y)| x - y).collect()
}

fn cross<'a>(args: &[Vector<'a>]) -> Vector<'a> {
    let (x, y) = (&args[0], &args[1]);
    let mut lanes: Vector<'a> =
        [(1, 2), (2, 0), (0, 1)].iter().map(|&(i, j)| x[i] * y[j] - x[j] * y[i]).collect();
    lanes.resize(x.len(), x[0].constant(0.0));
    lanes
}

/// The vector with its largest lane scaled into [1, 2), so that its squares neither overflow nor vanish, and the exponent
/// that undoes this.
fn balanced<'a>(x: &[Value<'a>]) -> (Vector<'a>, Value<'a>) {
    let largest = x[1..].iter().fold(x[0].magnitude(), |largest, lane| largest.max(lane.magnitude()));
    let exponent = decompose(largest.as_float()).1.max(-(x[0].bias() as i32));
    (x.iter().map(|&lane| scale(lane, -exponent)).collect(), exponent)
}

fn has_infinity<'a>(x: &[Value<'a>]) -> Value<'a> {
    x[1..].iter().fold(x[0].is_infinite(), |any, lane| any | lane.is_infinite())
}

/// As in `hypot`, an infinite lane outweighs a NaN.
fn length<'a>(x: &[Value<'a>]) -> Value<'a> {
    let (lanes, exponent) = balanced(x);
    scale(SQRT.apply(&[squares(&lanes)]), exponent).unless(has_infinity(x), f64::INFINITY)
}

/// If a lane is infinite, only the infinite ones count.
fn normalize<'a>(args: &[Vector<'a>]) -> Vector<'a> {
    let x = &args[0];
    let is_infinite = has_infinity(x);
    let limit =
        |lane: Value<'a>| (lane * 0.0).unless(lane.is_infinite(), lane.constant(1.0).with_sign_of(lane));
    let lanes =
        balanced(&x.iter().map(|&lane| lane.unless(is_infinite, limit(lane))).collect::<Vector<'a>>()).0;
    let length = SQRT.apply(&[squares(&lanes)]);
    let divisor = length.unless(length.is_zero(), 1.0);
    lanes.into_iter().map(|lane| lane / divisor).collect()
}
