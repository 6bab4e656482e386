//! Each operation that has scalar semantics, with the types that an environment lets it have.

use std::fmt;

use spirel_core::grammar::{Capability, Glsl, Op, OpenCl};
use spirel_core::scalar::{self, LaneFunction, Operation, Place, ScalarType, Sort};
use spirel_run::Stage;
use spirel_run::types::Scalar;

/// The types that buffers hold.
pub const NUMBERS: [Scalar; 7] = {
    use Scalar::{Float, Unsigned};
    [Unsigned(32), Unsigned(64), Unsigned(16), Unsigned(8), Float(32), Float(64), Float(16)]
};

/// The operations that mix lanes or give a pair: the result, and then the operands. `+` joins a pair.
const WHOLE: &str = "
    Op IAddCarry ISubBorrow UMulExtended SMulExtended: u32+u32 u32 u32
    Op Dot: f32 f32x2 f32x2
    Op Bitcast: u64 u32x2
    Op Bitcast: u8x4 u32
    Op Any All: bool boolx2
    Glsl ModfStruct: f32+f32 f32
    Glsl FrexpStruct: f32+u32 f32
    Glsl PackHalf2x16 PackSnorm2x16 PackUnorm2x16: u32 f32x2
    Glsl PackSnorm4x8 PackUnorm4x8: u32 f32x4
    Glsl UnpackHalf2x16 UnpackSnorm2x16 UnpackUnorm2x16: f32x2 u32
    Glsl UnpackSnorm4x8 UnpackUnorm4x8: f32x4 u32
    Glsl UnpackDouble2x32: u32x2 f64
    Glsl Length: f32 f32x2
    Glsl Distance: f32 f32x2 f32x2
    Glsl Normalize: f32x2 f32x2
    Glsl Cross: f32x3 f32x3 f32x3
    Glsl Reflect: f32x2 f32x2 f32x2
    Glsl FaceForward: f32x2 f32x2 f32x2 f32x2
    Glsl Refract: f32x2 f32x2 f32x2 f32
    OpenCl length: f32 f32x2
    OpenCl distance: f32 f32x2 f32x2
    OpenCl normalize: f32x2 f32x2
    OpenCl cross: f32x3 f32x3 f32x3
    OpenCl select: u32x2 u32x2 u32x2 u32x2
    OpenCl select: u32 u32 u32 u32
    OpenCl shuffle: u32x2 u32x2 u32x2
    OpenCl shuffle2: u32x2 u32x2 u32x2 u32x2";

/// An operation, and the names of the types of its result and its operands.
pub struct Form {
    pub operation: Operation,
    pub types: Vec<String>,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.operation, self.types.join(" "))
    }
}

/// The scalars of a type such as `f32x2` or `f32+u32`.
pub fn lanes(ty: &str) -> Vec<Scalar> {
    let scalar = |name: &str| NUMBERS.into_iter().find(|one| one.to_string() == name).unwrap_or(Scalar::Bool);
    match ty.split_once('x') {
        Some((lane, count)) => vec![scalar(lane); count.parse().unwrap()],
        None => ty.split('+').map(scalar).collect(),
    }
}

pub fn all(stage: Stage) -> Vec<Form> {
    let (own, extended): (_, Vec<_>) = match stage {
        Stage::Kernel => (Capability::Kernel, OpenCl::all().map(Operation::OpenCl).collect()),
        _ => (Capability::Shader, Glsl::all().map(Operation::Glsl).collect()),
    };
    let is_enabled = |op: &Op| {
        let entry = op.entry().unwrap();
        let is_current = entry.first_version().is_some() && entry.last_version().is_none();
        is_current && (entry.capabilities().is_empty() || entry.capabilities().contains(&own))
    };
    // Intel's runtime has no code for these.
    let is_missing = |op: &Op| stage == Stage::Kernel && matches!(*op, Op::UMulExtended | Op::SMulExtended);
    let operations =
        Op::all().filter(|op| is_enabled(op) && !is_missing(op)).map(Operation::Core).chain(extended);
    operations.flat_map(|operation| by_lane(stage, operation).into_iter().chain(whole(operation))).collect()
}

fn whole(operation: Operation) -> Vec<Form> {
    let (set, name) = match operation {
        Operation::Core(op) => ("Op", op.entry().unwrap().name().into()),
        Operation::Glsl(_) => ("Glsl", operation.to_string()),
        Operation::OpenCl(_) => ("OpenCl", operation.to_string()),
    };
    let rows =
        WHOLE.lines().filter_map(|line| line.trim().strip_prefix(set)?.strip_prefix(' ')?.split_once(": "));
    let ours = rows.filter(|(names, _)| names.split(' ').any(|listed| listed == name));
    ours.map(|(_, types)| Form { operation, types: types.split(' ').map(String::from).collect() }).collect()
}

/// The tied places of a signature take each type in turn, and so do the free ones, together.
fn by_lane(stage: Stage, operation: Operation) -> Vec<Form> {
    let Some((result, operands)) = scalar::signature(operation) else { return Vec::new() };
    let places: Vec<Place> = [result].into_iter().chain(operands.iter().copied()).collect();
    let (mut forms, mut seen) = (Vec::new(), Vec::new());
    for (first, second) in NUMBERS.into_iter().flat_map(|first| NUMBERS.map(|second| (first, second))) {
        let choose = |(at, place): (usize, &Place)| match place.sort {
            Sort::Bool => Scalar::Bool,
            _ if place.tied || at == 0 && !places.iter().any(|place| place.tied) => first,
            _ => second,
        };
        let types: Vec<Scalar> = places.iter().enumerate().map(choose).collect();
        let lanes: Vec<ScalarType> = types.iter().map(|scalar| scalar.lane()).collect();
        let is_typed = LaneFunction::new(operation, lanes[0], &lanes[1..]).is_some();
        if is_typed && is_valid(stage, operation, &lanes) && !seen.contains(&types) {
            forms.push(Form { operation, types: types.iter().map(Scalar::to_string).collect() });
            seen.push(types);
        }
    }
    forms
}

/// What validation asks beyond the semantics. Where widths may be mixed freely, they are kept alike.
fn is_valid(stage: Stage, operation: Operation, types: &[ScalarType]) -> bool {
    use Operation::{Core, Glsl as G, OpenCl as Cl};
    let widths = || types.iter().filter(|&&ty| ty != ScalarType::Bool).map(|ty| ty.width());
    let integers_have_32_bits = types.iter().all(|ty| !matches!(ty, ScalarType::Int(8 | 16 | 64)));
    let (is_uniform, has_32_bits) = (widths().min() == widths().max(), widths().all(|width| width == 32));
    match operation {
        Core(Op::VectorTimesScalar | Op::MatrixTimesScalar) => false,
        Core(Op::SatConvertSToU | Op::SatConvertUToS) => true,
        Core(Op::UConvert | Op::SConvert | Op::FConvert) => !is_uniform,
        Core(Op::ConvertFToS | Op::ConvertFToU | Op::ConvertSToF | Op::ConvertUToF) => true,
        Core(Op::QuantizeToF16) => has_32_bits,
        Core(op) if stage != Stage::Kernel && (Op::BitFieldInsert..=Op::BitCount).contains(&op) => {
            has_32_bits
        }
        G(Glsl::FindILsb | Glsl::FindSMsb | Glsl::FindUMsb) => has_32_bits,
        G(inst) if (Glsl::Radians..=Glsl::Log2).contains(&inst) => is_uniform && types[0].width() < 64,
        G(Glsl::Ldexp) | Cl(OpenCl::ldexp | OpenCl::pown | OpenCl::rootn | OpenCl::ilogb) => {
            integers_have_32_bits
        }
        Cl(OpenCl::s_upsample | OpenCl::u_upsample) => types[0].width() == 2 * types[1].width(),
        Cl(OpenCl::s_mad24 | OpenCl::u_mad24 | OpenCl::s_mul24 | OpenCl::u_mul24) => has_32_bits,
        Cl(inst) if (OpenCl::half_cos..=OpenCl::native_tan).contains(&inst) => has_32_bits,
        _ => is_uniform,
    }
}
