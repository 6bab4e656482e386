//! The SMT-LIB formulas of operations on one lane. Every lane is a bit vector, and a boolean has one bit.
//!
//! This restates the scalar semantics, which a solver cannot read. A test checks that the two agree.

use spirel_core::grammar::{Glsl, Op, OpenCl};
use spirel_core::scalar::Operation;
use spirel_core::scalar::number::{float_format, sign_bit, truncate};

/// A term, and its width.
#[derive(Clone)]
pub(super) struct Bits(pub String, pub u8);

pub(super) struct Formula {
    pub value: String,
    /// The condition under which the value is undefined.
    pub undefined: String,
    /// The condition under which the behaviour is undefined.
    pub fails: String,
}

/// A row has one to three templates, for the fields of a [`Formula`] in their order. In a template, with `N`
/// the position of an operand:
///
/// | Sign | Is |
/// |---|---|
/// | `$N` | the operand |
/// | `$uN`, `$sN` | the operand at the result's width, extended with zeros or with its sign |
/// | `$wN`, `$width` | the operand and the result's width, both in 66 bits, where sums of them cannot wrap |
/// | `$fN` | the operand as a float |
/// | `$zero`, `$one`, `$ones`, `$min`, `$max`, `$bits` | constants of the result's type; the last is its width |
/// | `$to_fp` | the conversion to the result's type |
///
/// A value that starts with `?` is a truth value, and one that starts with `~` a float.
fn row(operation: Operation) -> Option<&'static [&'static str]> {
    const BY_ZERO: &str = "(= $1 $zero)";
    const OVERFLOW: &str = "(or (= $1 $zero) (and (= $0 $min) (= $1 $ones)))";
    const TOO_FAR: &str = "(bvuge $w1 $width)";
    const OUTSIDE: &str = "(bvugt (bvadd $w1 $w2) $width)";
    const NAN: &str = "(or (fp.isNaN $f0) (fp.isNaN $f1))";
    use Operation::{Core, Glsl as G, OpenCl as Cl};

    Some(match operation {
        Core(Op::CopyObject) => &["$0"],
        Core(Op::Select) => &["(ite (= $0 #b1) $1 $2)"],
        Core(Op::SNegate) => &["(bvneg $0)"],
        Core(Op::Not | Op::LogicalNot) => &["(bvnot $0)"],
        Core(Op::IAdd) => &["(bvadd $0 $1)"],
        Core(Op::ISub) => &["(bvsub $0 $1)"],
        Core(Op::IMul) => &["(bvmul $0 $1)"],
        Core(Op::UDiv) => &["(bvudiv $0 $1)", "false", BY_ZERO],
        Core(Op::UMod) => &["(bvurem $0 $1)", "false", BY_ZERO],
        Core(Op::SDiv) => &["(bvsdiv $0 $1)", "false", OVERFLOW],
        Core(Op::SRem) => &["(bvsrem $0 $1)", "false", OVERFLOW],
        Core(Op::SMod) => &["(bvsmod $0 $1)", "false", OVERFLOW],
        Core(Op::BitwiseOr | Op::LogicalOr) => &["(bvor $0 $1)"],
        Core(Op::BitwiseAnd | Op::LogicalAnd) => &["(bvand $0 $1)"],
        Core(Op::BitwiseXor | Op::LogicalNotEqual) => &["(bvxor $0 $1)"],
        Core(Op::ShiftLeftLogical) => &["(bvshl $0 $u1)", TOO_FAR],
        Core(Op::ShiftRightLogical) => &["(bvlshr $0 $u1)", TOO_FAR],
        Core(Op::ShiftRightArithmetic) => &["(bvashr $0 $u1)", TOO_FAR],
        Core(Op::BitFieldUExtract) => &["(bvand (bvlshr $0 $u1) (bvnot (bvshl $ones $u2)))", OUTSIDE],
        Core(Op::BitFieldSExtract) => {
            &["(bvashr (bvshl (bvlshr $0 $u1) (bvsub $bits $u2)) (bvsub $bits $u2))", OUTSIDE]
        }
        Core(Op::BitFieldInsert) => &[
            "(bvxor $0 (bvand (bvxor $0 (bvshl $1 $u2)) (bvshl (bvnot (bvshl $ones $u3)) $u2)))",
            "(bvugt (bvadd $w2 $w3) $width)",
        ],
        Core(Op::UConvert) => &["$u0"],
        Core(Op::SConvert) => &["$s0"],
        Core(Op::IEqual | Op::LogicalEqual) => &["?(= $0 $1)"],
        Core(Op::INotEqual) => &["?(distinct $0 $1)"],
        Core(Op::ULessThan) => &["?(bvult $0 $1)"],
        Core(Op::ULessThanEqual) => &["?(bvule $0 $1)"],
        Core(Op::UGreaterThan) => &["?(bvugt $0 $1)"],
        Core(Op::UGreaterThanEqual) => &["?(bvuge $0 $1)"],
        Core(Op::SLessThan) => &["?(bvslt $0 $1)"],
        Core(Op::SLessThanEqual) => &["?(bvsle $0 $1)"],
        Core(Op::SGreaterThan) => &["?(bvsgt $0 $1)"],
        Core(Op::SGreaterThanEqual) => &["?(bvsge $0 $1)"],
        G(Glsl::UMin) | Cl(OpenCl::u_min) => &["(ite (bvult $0 $1) $0 $1)"],
        G(Glsl::UMax) | Cl(OpenCl::u_max) => &["(ite (bvugt $0 $1) $0 $1)"],
        G(Glsl::SMin) | Cl(OpenCl::s_min) => &["(ite (bvslt $0 $1) $0 $1)"],
        G(Glsl::SMax) | Cl(OpenCl::s_max) => &["(ite (bvsgt $0 $1) $0 $1)"],
        G(Glsl::UClamp) | Cl(OpenCl::u_clamp) => {
            &["(ite (bvult $0 $1) $1 (ite (bvugt $0 $2) $2 $0))", "(bvugt $1 $2)"]
        }
        G(Glsl::SClamp) | Cl(OpenCl::s_clamp) => {
            &["(ite (bvslt $0 $1) $1 (ite (bvsgt $0 $2) $2 $0))", "(bvsgt $1 $2)"]
        }
        G(Glsl::SAbs) | Cl(OpenCl::s_abs) => &["(ite (bvslt $0 $zero) (bvneg $0) $0)"],
        G(Glsl::SSign) => &["(ite (bvslt $0 $zero) $ones (ite (= $0 $zero) $zero $one))"],
        Cl(OpenCl::u_abs) => &["$0"],
        Cl(OpenCl::rotate) => {
            &["(bvor (bvshl $0 (bvurem $1 $bits)) (bvlshr $0 (bvsub $bits (bvurem $1 $bits))))"]
        }
        Cl(OpenCl::bitselect) => &["(bvxor $0 (bvand (bvxor $0 $1) $2))"],

        Core(Op::FNegate) => &["(bvxor $0 $min)"],
        G(Glsl::FAbs) | Cl(OpenCl::fabs) => &["(bvand $0 $max)"],
        Core(Op::FAdd) => &["~(fp.add RNE $f0 $f1)"],
        Core(Op::FSub) => &["~(fp.sub RNE $f0 $f1)"],
        Core(Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar) => &["~(fp.mul RNE $f0 $f1)"],
        Core(Op::FDiv) => &["~(fp.div RNE $f0 $f1)"],
        Core(Op::FConvert) => &["~($to_fp RNE $f0)"],
        Core(Op::ConvertSToF) => &["~($to_fp RNE $0)"],
        Core(Op::ConvertUToF) => &["~($to_fp RNE $w0)"],
        G(Glsl::Floor) | Cl(OpenCl::floor) => &["~(fp.roundToIntegral RTN $f0)"],
        G(Glsl::Ceil) | Cl(OpenCl::ceil) => &["~(fp.roundToIntegral RTP $f0)"],
        G(Glsl::Trunc) | Cl(OpenCl::trunc) => &["~(fp.roundToIntegral RTZ $f0)"],
        G(Glsl::RoundEven) | Cl(OpenCl::rint) => &["~(fp.roundToIntegral RNE $f0)"],
        Core(Op::IsNan) => &["?(fp.isNaN $f0)"],
        Core(Op::IsInf) => &["?(fp.isInfinite $f0)"],
        Core(Op::IsNormal) => &["?(fp.isNormal $f0)"],
        Core(Op::IsFinite) => &["?(not (or (fp.isNaN $f0) (fp.isInfinite $f0)))"],
        Core(Op::FOrdEqual) => &["?(fp.eq $f0 $f1)"],
        Core(Op::FOrdNotEqual) => &["?(or (fp.lt $f0 $f1) (fp.gt $f0 $f1))"],
        Core(Op::FOrdLessThan) => &["?(fp.lt $f0 $f1)"],
        Core(Op::FOrdLessThanEqual) => &["?(fp.leq $f0 $f1)"],
        Core(Op::FOrdGreaterThan) => &["?(fp.gt $f0 $f1)"],
        Core(Op::FOrdGreaterThanEqual) => &["?(fp.geq $f0 $f1)"],
        Core(Op::FUnordEqual) => &["?(not (or (fp.lt $f0 $f1) (fp.gt $f0 $f1)))"],
        Core(Op::FUnordNotEqual) => &["?(not (fp.eq $f0 $f1))"],
        Core(Op::FUnordLessThan) => &["?(not (fp.geq $f0 $f1))"],
        Core(Op::FUnordLessThanEqual) => &["?(not (fp.gt $f0 $f1))"],
        Core(Op::FUnordGreaterThan) => &["?(not (fp.leq $f0 $f1))"],
        Core(Op::FUnordGreaterThanEqual) => &["?(not (fp.lt $f0 $f1))"],
        Core(Op::Unordered) => &["?(or (fp.isNaN $f0) (fp.isNaN $f1))"],
        G(Glsl::FMin) => &["(ite (or (fp.lt $f1 $f0) (and (fp.eq $f1 $f0) (bvugt $1 $0))) $1 $0)", NAN],
        G(Glsl::FMax) => &["(ite (or (fp.gt $f1 $f0) (and (fp.eq $f1 $f0) (bvult $1 $0))) $1 $0)", NAN],
        _ => return None,
    })
}

/// The formula of `operation` at a result of `width` bits, if it has one.
pub(super) fn formula(operation: Operation, width: u8, operands: &[Bits]) -> Option<Formula> {
    let mut templates = row(operation).into_iter().flatten().map(|template| fill(template, width, operands));
    let value = templates.next().or_else(|| bit_by_bit(operation, width, operands.first()?))?;
    let [undefined, fails] = [(); 2].map(|()| templates.next().unwrap_or("false".into()));
    Some(Formula { value, undefined, fails })
}

/// The operations whose formulas grow with the width.
fn bit_by_bit(operation: Operation, width: u8, Bits(x, from): &Bits) -> Option<String> {
    let bit = |at: u8| format!("((_ extract {at} {at}) {x})");
    let last_set = |order: &mut dyn Iterator<Item = u8>| {
        order.fold(constant(u64::MAX, width), |rest, at| {
            format!("(ite (= {} #b1) {} {rest})", bit(at), constant(at.into(), width))
        })
    };
    Some(match operation {
        Operation::Core(Op::BitReverse) => format!("(concat {})", (0..*from).map(bit).collect::<String>()),
        Operation::Core(Op::BitCount) | Operation::OpenCl(OpenCl::popcount) => {
            format!(
                "(bvadd {})",
                (0..*from).map(|at| resize(&Bits(bit(at), 1), width, "zero")).collect::<String>()
            )
        }
        Operation::Glsl(Glsl::FindUMsb) => last_set(&mut (0..*from)),
        Operation::Glsl(Glsl::FindILsb) => last_set(&mut (0..*from).rev()),
        _ => return None,
    })
}

fn fill(template: &str, width: u8, operands: &[Bits]) -> String {
    let text = match template.split_at(1) {
        ("?", truth) => format!("(ite {truth} #b1 #b0)"),
        ("~", float) => format!("(fp.to_ieee_bv {float})"),
        _ => template.into(),
    };
    let mut pieces = text.split('$');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find([' ', ')']).unwrap_or(piece.len()));
        let operand = || &operands[usize::from(name.as_bytes()[name.len() - 1] - b'0')];
        out += &match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "" => operand().0.clone(),
            "u" => resize(operand(), width, "zero"),
            "s" => resize(operand(), width, "sign"),
            "w" => resize(operand(), 66, "zero"),
            "f" => float(operand()),
            "width" => format!("(_ bv{width} 66)"),
            "zero" => constant(0, width),
            "one" => constant(1, width),
            "ones" => constant(u64::MAX, width),
            "min" => constant(sign_bit(width), width),
            "max" => constant(sign_bit(width) - 1, width),
            "bits" => constant(width.into(), width),
            "to_fp" => to_float(width),
            _ => unreachable!("a test fills every template"),
        };
        out += rest;
    }
    out
}

pub(super) fn constant(bits: u64, width: u8) -> String {
    format!("(_ bv{} {width})", truncate(bits, width))
}

pub(super) fn float(Bits(term, width): &Bits) -> String {
    format!("({} {term})", to_float(*width))
}

fn to_float(width: u8) -> String {
    let precision = float_format(width).1 + 1;
    format!("(_ to_fp {} {precision})", i32::from(width) - precision)
}

fn resize(Bits(term, from): &Bits, to: u8, extension: &str) -> String {
    match to.checked_sub(*from) {
        Some(more) => format!("((_ {extension}_extend {more}) {term})"),
        None => format!("((_ extract {} 0) {term})", to - 1),
    }
}

#[cfg(test)]
mod tests {
    use spirel_core::scalar::ScalarType::{Bool, Float, Int};
    use spirel_core::scalar::{self, Failure, LaneFunction, ScalarType};

    use super::super::samples::edges;
    use super::*;
    use crate::check::{Answer, Solver, Z3};

    /// A claim that the formula gives what `function` does on one input.
    fn agreement(
        operation: Operation,
        function: LaneFunction,
        types: &[ScalarType],
        bits: [u64; 4],
    ) -> Option<String> {
        let operands: Vec<Bits> = types[1..]
            .iter()
            .zip(bits)
            .map(|(ty, bits)| Bits(constant(bits, ty.width()), ty.width()))
            .collect();
        let (width, is_float) = (types[0].width(), matches!(types[0], Float(_)));
        let Formula { value, undefined, fails } = formula(operation, width, &operands)?;
        Some(match function.apply(bits) {
            Err(Failure::UndefinedBehavior) => fails,
            Err(_) => format!("(and {undefined} (not {fails}))"),
            Ok(bits) => {
                let sides = [value, constant(bits, width)]
                    .map(|term| if is_float { float(&Bits(term, width)) } else { term });
                format!("(and (not {undefined}) (not {fails}) (= {} {}))", sides[0], sides[1])
            }
        })
    }

    #[test]
    fn formulas_agree_with_the_scalar_semantics() {
        let Some(solver) = spirel_testing::peer::program("z3").and_then(|_| Z3::find()) else { return };
        let (mut session, mut checked) = (solver.session(), 0);
        let core = Op::all().map(Operation::Core);
        for operation in
            core.chain(Glsl::all().map(Operation::Glsl)).chain(OpenCl::all().map(Operation::OpenCl))
        {
            let Some((result, operands)) = scalar::signature(operation) else { continue };
            for (tied, loose) in [(0, 1), (1, 0), (2, 2)] {
                let ty = |place: &scalar::Place| {
                    let size = if place.tied { tied } else { loose };
                    let of_size = [Int([8, 32, 64][size]), Float([16, 32, 64][size]), Bool];
                    of_size.into_iter().find(|&ty| place.sort.admits(ty)).unwrap()
                };
                let types: Vec<ScalarType> = [&result].into_iter().chain(operands).map(ty).collect();
                let Some(function) = LaneFunction::new(operation, types[0], &types[1..]) else { continue };
                let edges: Vec<Vec<u64>> = types[1..].iter().map(|&ty| edges(ty, false)).collect();
                let total: usize = edges.iter().map(Vec::len).product();
                let input = |mut code: usize| {
                    std::array::from_fn(|at| {
                        edges.get(at).map_or(0, |edges| (edges[code % edges.len()], code /= edges.len()).0)
                    })
                };
                let claims = (0..total)
                    .step_by((total / 500) | 1)
                    .map(|code| agreement(operation, function, &types, input(code)));
                let Some(claims) = claims.collect::<Option<String>>() else { continue };
                let answer = session.solve(&format!("(assert (not (and {claims})))\n(check-sat)\n"), &[]);
                assert_eq!(answer, Answer::Unsat, "{operation:?} at {types:?}");
                checked += 1;
            }
        }
        assert!(checked > 250, "{checked}");
    }
}
