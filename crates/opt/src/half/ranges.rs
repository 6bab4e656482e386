//! Interval analysis of floats, to find the values that half precision cannot hold.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Glsl, Op};
use spirel_core::scalar::Operation;
use spirel_core::scalar::number::decode_float;
use spirel_ir::{Arena, Id, IdMap, Module};

use super::carriers::carriers;
use super::hazard::Hazard;
use super::kinds::{Kind, is_wide, kind_of, lanes};

/// Bounds on every lane of a value. An infinite one says nothing.
#[derive(Clone, Copy)]
struct Range(f64, f64);

const UNKNOWN: Range = Range(f64::NEG_INFINITY, f64::INFINITY);

impl Default for Range {
    fn default() -> Self {
        UNKNOWN
    }
}

impl Range {
    /// A NaN, as from 0 times infinity, leaves everything open.
    fn around(values: impl Iterator<Item = f64>) -> Range {
        let widen =
            |Range(low, high), x: f64| if x.is_nan() { UNKNOWN } else { Range(low.min(x), high.max(x)) };
        values.fold(Range(f64::INFINITY, f64::NEG_INFINITY), widen)
    }

    /// For a function that is monotonic in each argument.
    fn combine(self, other: Range, function: fn(f64, f64) -> f64) -> Range {
        Range::around([self.0, self.1].into_iter().flat_map(|a| [function(a, other.0), function(a, other.1)]))
    }

    fn map(self, function: fn(f64) -> f64) -> Range {
        Range::around([function(self.0), function(self.1)].into_iter())
    }
}

#[derive(Default)]
pub(super) struct Ranges {
    ranges: IdMap<Range>,
    /// The vectors that are no longer than 1. Bounds on their lanes alone would let the power in every
    /// specular highlight overflow.
    units: IdMap<()>,
    /// The constants that half cannot hold, and their copies.
    carriers: FxHashMap<Id, Hazard>,
    /// The values that were computed from one of those. `x + 1e-9` is only there to be divided by, so the next
    /// operation must not narrow it either.
    tainted: IdMap<Option<Hazard>>,
}

impl Ranges {
    pub fn of(module: &Module) -> Ranges {
        let (arena, mut ranges) = (&module.arena, Ranges { carriers: carriers(module), ..Ranges::default() });
        for id in
            module.functions.iter().flat_map(|function| function.insts()).filter(|&id| is_wide(arena, id))
        {
            let (range, kind) = (ranges.derive(arena, id), kind_of(arena, id));
            let inherited = |arg: Id| {
                let moved = ranges.tainted.get(arg).flatten().filter(|_| kind == Some(Kind::Exact));
                ranges.carriers.get(&arg).copied().or(moved)
            };
            let taint = arena.args(id).filter(|_| kind.is_some()).find_map(inherited);
            if ranges.is_unit(arena, id) {
                ranges.units.insert(id, ());
            }
            ranges.ranges.insert(id, range);
            ranges.tainted.insert(id, taint);
        }
        ranges
    }

    /// Why `value` must not be held in half precision, if there is a reason.
    pub fn hazard(&self, value: Id) -> Option<Hazard> {
        let Range(low, high) = self.ranges.get(value).unwrap_or_default();
        let overflow = [high, low]
            .into_iter()
            .filter_map(Hazard::of)
            .find(|hazard| matches!(hazard, Hazard::Overflow(_)));
        self.carriers.get(&value).copied().or(overflow).or(self.tainted.get(value).flatten())
    }

    fn range(&self, arena: &Arena, value: Id) -> Range {
        match arena.constant_value(value).filter(|_| is_wide(arena, value)) {
            Some(constant) => Range::around(constant.used().map(|bits| decode_float(bits, 32))),
            None => self.ranges.get(value).unwrap_or_default(),
        }
    }

    fn is_unit(&self, arena: &Arena, id: Id) -> bool {
        match arena.operation(id).0 {
            Operation::Glsl(Glsl::Normalize) => true,
            Operation::Core(Op::FNegate | Op::CopyObject | Op::Select | Op::Phi)
            | Operation::Glsl(Glsl::Reflect | Glsl::Cross | Glsl::FaceForward) => self.takes_units(arena, id),
            _ => false,
        }
    }

    fn takes_units(&self, arena: &Arena, id: Id) -> bool {
        arena.args(id).filter(|&arg| is_wide(arena, arg)).all(|arg| self.units.contains(arg))
    }

    fn derive(&self, arena: &Arena, id: Id) -> Range {
        use Operation::{Core, Glsl as G};

        let (operation, first) = arena.operation(id);
        let [a, b, c] = [0, 1, 2].map(|position| self.range(arena, arena.arg(id, first + position)));
        let product = || a.combine(b, |a, b| a * b);
        match operation {
            Core(Op::FAdd) => a.combine(b, |a, b| a + b),
            Core(Op::FSub) => a.combine(b, |a, b| a - b),
            Core(Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar | Op::OuterProduct) => product(),
            Core(Op::FDiv) if b.0 > 0.0 || b.1 < 0.0 => a.combine(b, |a, b| a / b),
            Core(Op::Dot) if self.takes_units(arena, id) => Range(-1.0, 1.0),
            Core(Op::Dot) => product().combine(Range(1.0, lanes(arena, id).into()), |a, b| a * b),
            Core(Op::FNegate) => a.map(|a| -a),
            Core(Op::ConvertUToF | Op::ConvertSToF) => integer_range(arena, arena.arg(id, 0)),
            G(Glsl::Fma) => product().combine(c, |a, b| a + b),
            G(Glsl::FAbs) => Range(a.0.max(-a.1).max(0.0), a.1.max(-a.0)),
            G(Glsl::FMin | Glsl::NMin) => a.combine(b, f64::min),
            G(Glsl::FMax | Glsl::NMax) => a.combine(b, f64::max),
            G(Glsl::FClamp | Glsl::NClamp) => a.combine(b, f64::max).combine(c, f64::min),
            G(Glsl::Floor | Glsl::Ceil | Glsl::Trunc | Glsl::Round | Glsl::RoundEven) => {
                Range(a.0.floor(), a.1.ceil())
            }
            G(Glsl::Sin | Glsl::Cos | Glsl::Tanh | Glsl::FSign | Glsl::Normalize) => Range(-1.0, 1.0),
            G(Glsl::Fract | Glsl::Step | Glsl::SmoothStep) => Range(0.0, 1.0),
            G(Glsl::Exp) => a.map(libm::exp),
            G(Glsl::Exp2) => a.map(libm::exp2),
            G(Glsl::Pow) if b.0 > 0.0 => Range(a.0.max(0.0), a.1.max(0.0)).combine(b, libm::pow),
            // A value on a back edge has no range yet, so its phi is unbounded.
            Core(op) if op != Op::FConvert && kind_of(arena, id) == Some(Kind::Exact) => {
                let parts =
                    arena.args(id).filter(|&arg| is_wide(arena, arg)).map(|arg| self.range(arena, arg));
                Range::around(parts.flat_map(|Range(low, high)| [low, high]))
            }
            _ => UNKNOWN,
        }
    }
}

/// Only a mask or a remainder says how large an integer is meant to get.
fn integer_range(arena: &Arena, integer: Id) -> Range {
    let bound = arena.args(integer).next_back().and_then(|bound| arena.constant_index(bound));
    match (arena.op(integer), bound) {
        (Op::BitwiseAnd | Op::UMod, Some(bound)) => Range(0.0, bound.into()),
        _ => UNKNOWN,
    }
}
