//! The inputs on which a circuit is tried. They are the same on every run.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use smallvec::SmallVec;
use spirel_core::scalar::ScalarType;
use spirel_core::scalar::number::{encode_float, sign_bit, smallest_normal, truncate};

use super::circuit::Circuit;
use crate::FastMathFlags;

/// The bits of each input gate.
pub(super) type Input = SmallVec<[u64; 6]>;

/// All inputs, for exhaustive testing.
pub(super) fn every(circuit: &Circuit<'_>) -> impl Iterator<Item = Input> {
    let widths: Vec<u8> = circuit.inputs().map(ScalarType::width).collect();
    (0..1u64 << circuit.input_bits()).map(move |code| {
        widths
            .iter()
            .scan(code, |rest, &width| Some(truncate(std::mem::replace(rest, *rest >> width), width)))
            .collect()
    })
}

/// `count` inputs: combinations of edge values, and then random ones.
pub(super) fn mixed(circuit: &Circuit<'_>, count: usize) -> impl Iterator<Item = Input> {
    let is_lossy = circuit.rule.fast_math_flags.intersects(FastMathFlags::LOSSY);
    let edges: Vec<Vec<u64>> = circuit.inputs().map(|ty| edges(ty, is_lossy)).collect();
    let combinations =
        edges.iter().fold(1, |product: usize, edges| product.saturating_mul(edges.len())).min(count / 2);
    let combination = move |code: usize| {
        edges
            .iter()
            .scan(code, |rest, edges| Some(edges[std::mem::replace(rest, *rest / edges.len()) % edges.len()]))
            .collect()
    };
    (0..combinations).map(combination).chain(random(circuit).take(count - combinations))
}

/// Random inputs. Guards often require two constants to be related, so one value may be derived from another.
pub(super) fn random(circuit: &Circuit<'_>) -> impl Iterator<Item = Input> {
    let is_lossy = circuit.rule.fast_math_flags.intersects(FastMathFlags::LOSSY);
    let types: Vec<(ScalarType, Vec<u64>)> = circuit.inputs().map(|ty| (ty, edges(ty, is_lossy))).collect();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    std::iter::repeat_with(move || {
        let mut input = Input::new();
        for (ty, edges) in &types {
            let (kind, bits, width) = (random.next_u32() % 8, random.next_u64(), ty.width());
            let other = input.get(bits as usize % input.len().max(1)).copied().unwrap_or(bits);
            let (power, small) = (1u64 << (bits % u64::from(width)), bits as i8);
            let lane = match (ty, kind) {
                (_, 0 | 1) => edges[bits as usize % edges.len()],
                (ScalarType::Float(_), 2) => encode_float(f64::from(small) / 8.0, width),
                (ScalarType::Float(_), _) if is_lossy => encode_float(f64::from(small) / 4.0, width),
                (ScalarType::Float(_), 3) => other ^ (bits >> 63 << (width - 1)),
                (ScalarType::Int(_), 2) => bits % u64::from(width),
                (ScalarType::Int(_), 3) => [power, power - 1, power.wrapping_neg()][(bits >> 8) as usize % 3],
                (ScalarType::Int(_), 4) => {
                    [other, !other, other.wrapping_neg(), u64::from(width).wrapping_sub(other)]
                        [(bits >> 8) as usize % 4]
                }
                (ScalarType::Int(_), 5) => small as u64,
                _ => bits,
            };
            input.push(truncate(lane, width));
        }
        input
    })
}

/// The edge values of a type. Extreme floats are left out if the rule may lose accuracy.
pub(super) fn edges(ty: ScalarType, is_lossy: bool) -> Vec<u64> {
    let (width, sign) = (ty.width(), sign_bit(ty.width()));
    let magnitudes = match ty {
        ScalarType::Bool => return vec![0, 1],
        ScalarType::Int(_) => vec![0, 1, 2, 3, u64::from(width) - 1, width.into(), sign - 1, sign],
        ScalarType::Float(_) => {
            let float = |x: f64| encode_float(x, width);
            let extremes = [float(0.1), 1, float(smallest_normal(width)), float(f64::INFINITY) - 1];
            let usual = [0.0, 1.0, 2.0, 0.5, 3.0, f64::INFINITY, f64::NAN].map(float);
            usual.into_iter().chain(extremes.into_iter().filter(|_| !is_lossy)).collect()
        }
    };
    let negate = |&bits: &u64| {
        if let ScalarType::Int(_) = ty { truncate(bits.wrapping_neg(), width) } else { bits ^ sign }
    };
    let negatives: Vec<u64> =
        magnitudes.iter().map(negate).filter(|bits| !magnitudes.contains(bits)).collect();
    [magnitudes, negatives].concat()
}
