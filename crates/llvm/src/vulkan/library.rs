//! `library`: replaces `OpenCL.std`, and the arithmetic that a shader lacks or has with less precision.
//!
//! An instruction of `GLSL.std.450` is used where it is precise enough, or where the IR allows an approximation. The rest
//! is done by `routines`, a lane at a time. Float arithmetic and conversions get `NoContraction` unless the IR calls them
//! `fast`, as a driver may otherwise reassociate them or drop their rounding.

use spirel_core::Result;
use spirel_core::Version;
use spirel_core::grammar::{
    Capability, Decoration, ExtSet, FPFastMathMode, FPRoundingMode, Glsl, Op, OpenCl,
};
use spirel_ir::{Id, Operands};

use super::routines::{self, Routine, Value, Writer, conversions, floats, geometry};
use super::shader::Shader;
use crate::builder::{Builder, Ids, Memory, operands};

pub fn run(b: &mut Builder, shader: &mut Shader) -> Result<()> {
    let mut writer = Writer::new(b);
    shader.each_kernel(b, |b, scope| {
        b.replace_in_function(|b, id| {
            let replacement = match opencl(b, id) {
                Some(inst) => {
                    Some(extended(b, &mut writer, id, inst).ok_or_else(|| scope.origins.refuse(b, inst))?)
                }
                None => core(b, &mut writer, id),
            };
            if replacement.is_none() {
                let may_contract = allows(b, id, FPFastMathMode::Fast);
                b.share_annotations(Id::NONE, id);
                if routines::rounds(b.op(id)) && !may_contract {
                    writer.forbid_contraction(b, id);
                }
            }
            Ok(replacement)
        })
    })
}

/// Replaces the instructions of `OpenCL.std` that splitting wide integers has added.
pub fn expand_remaining(b: &mut Builder) -> Result<()> {
    let mut writer = Writer::new(b);
    b.replace(|b, id| Ok(opencl(b, id).and_then(|inst| extended(b, &mut writer, id, inst))))
}

fn opencl(b: &Builder, id: Id) -> Option<OpenCl> {
    b.extended(id).filter(|it| it.0 == ExtSet::OpenCl).map(|it| OpenCl(it.1))
}

fn allows(b: &Builder, id: Id, freedom: FPFastMathMode) -> bool {
    FPFastMathMode(b.decoration_value(id, Decoration::FPFastMathMode).unwrap_or(0)).intersects(freedom)
}

/// The instruction of `GLSL.std.450` that serves for `inst` on values of type `ty`.
fn native(b: &Builder, id: Id, inst: OpenCl, ty: Id) -> Option<Glsl> {
    let find = |table: &[(OpenCl, Glsl)]| table.iter().find(|row| row.0 == inst).map(|row| row.1);
    let name = inst.entry()?.name();
    let is_approximate = name.starts_with("native_") || allows(b, id, FPFastMathMode::Fast);
    match (b.is_float(ty), b.width(ty)) {
        (false, 32) => find(routines::NATIVE_ON_WORDS),
        (false, _) => None,
        (true, 32) if is_approximate => find(routines::NATIVE).or_else(|| find(routines::APPROXIMATE)),
        (true, 32) if inst == OpenCl::rsqrt => Some(Glsl::InverseSqrt),
        (true, _) if inst == OpenCl::fma && is_approximate => Some(Glsl::Fma),
        (true, _) => find(routines::NATIVE),
    }
}

fn extended(b: &mut Builder, writer: &mut Writer, id: Id, inst: OpenCl) -> Option<Id> {
    let (ty, args) = (b.ty(id), Ids::from(&b.arg_list(id)[1..]));
    let name = inst.entry()?.name();
    if let Some(inst) = native(b, id, inst, ty) {
        let head = [b.import_of(ExtSet::Glsl).into(), inst.0.into()];
        return Some(b.emit(Op::ExtInst, ty, &head.into_iter().chain(operands(&args)).collect::<Operands>()));
    }
    if name.starts_with("vload") || name.starts_with("vstore") {
        return Some(vector_access(b, writer, id, name, &args));
    }
    if let Some([first, second]) = routines::with_two_results(inst) {
        let (&pointer, args) = args.split_last()?;
        let other = b.pointee(pointer);
        let value = lanewise(b, writer, other, args, |lanes| second.apply(lanes));
        let memory = Memory::aligned(b.layout(other).align as u32);
        b.store(pointer, value, memory);
        return Some(lanewise(b, writer, ty, args, |lanes| first.apply(lanes)));
    }
    Some(match inst {
        OpenCl::prefetch => Id::NONE,
        OpenCl::fma if b.target.has(Capability::FMAKHR) => b.apply(Op::FmaKHR, ty, &args),
        OpenCl::shuffle | OpenCl::shuffle2 => shuffle(b, ty, &args),
        OpenCl::select => lanewise(b, writer, ty, &args, {
            let is_vector = b.lane_count(ty).is_some();
            move |it| if is_vector { it[2].less(0) } else { it[2].differs(0) }.pick(it[1], it[0])
        }),
        _ => match geometry::of(inst) {
            Some(routine) => across_lanes(b, writer, ty, &args, routine),
            None => {
                let routine = routines::of(inst)?;
                lanewise(b, writer, ty, &args, |lanes| routine.apply(lanes))
            }
        },
    })
}

/// Computes each lane of a result of type `ty` from the same lane of each argument.
fn lanewise(
    b: &mut Builder,
    writer: &mut Writer,
    ty: Id,
    args: &[Id],
    compute: impl for<'a> Fn(&[Value<'a>]) -> Value<'a>,
) -> Id {
    let args: Vec<Ids> = args.iter().map(|&arg| b.lanes(arg)).collect();
    let count = b.lane_count(ty).unwrap_or(1) as usize;
    let lanes: Ids = writer.write(b, |writer| {
        let lane =
            |index: usize| args.iter().map(|arg| writer.value(arg[index % arg.len()])).collect::<Vec<_>>();
        (0..count).map(|index| compute(&lane(index)).id()).collect()
    });
    b.join_lanes(ty, &lanes)
}

fn across_lanes(b: &mut Builder, writer: &mut Writer, ty: Id, args: &[Id], routine: geometry::Routine) -> Id {
    let args: Vec<Ids> = args.iter().map(|&arg| b.lanes(arg)).collect();
    let lanes: Ids = writer.write(b, |writer| {
        let args: Vec<Vec<_>> =
            args.iter().map(|arg| arg.iter().map(|&id| writer.value(id)).collect()).collect();
        geometry::apply(routine, args).into_iter().map(Value::id).collect()
    });
    b.join_lanes(ty, &lanes)
}

/// `vloadn`, `vstorea_half_r` and the like. A half is moved as its bits, so the device needs none.
fn vector_access(b: &mut Builder, writer: &mut Writer, id: Id, name: &str, args: &[Id]) -> Id {
    let (stored, offset, pointer) =
        (args.get(2).map(|_| args[0]), args[args.len() - 2], args[args.len() - 1]);
    let ty = b.ty(stored.unwrap_or(id));
    let (count, is_half) = (b.lane_count(ty).unwrap_or(1), name.contains("half"));
    let held = if is_half { b.ints_like(16, ty) } else { ty };
    let (size, is_aligned) = (b.width(held) / 8, name.contains("a_half"));
    let stride = size * if is_aligned { count.next_power_of_two() } else { count };
    let (element, memory) = (b.scalar_of(held), Memory::aligned(if is_aligned { stride } else { size }));
    let index = if stride == size { offset } else { b.mul(offset, stride / size) };
    let base = b.point_to(pointer, element);
    let place = b.chain(base, element, &[index], false);
    let Some(mut value) = stored else {
        let (value, width) = (b.load(held, place, memory), b.width(ty));
        return if is_half {
            lanewise(b, writer, ty, &[value], |it| conversions::from_half(it[0], width))
        } else {
            value
        };
    };
    if is_half {
        let mode = FPRoundingMode(b.literals(id).nth(1).unwrap_or(FPRoundingMode::RTE.0));
        value = lanewise(b, writer, held, &[value], |it| conversions::narrowed_bits(it[0], 16, mode));
    }
    b.store(place, value, memory);
    Id::NONE
}

/// A constant mask picks lanes at once, and any other through a tree of selections.
fn shuffle(b: &mut Builder, ty: Id, args: &[Id]) -> Id {
    let sources: Ids = args[..args.len() - 1].iter().flat_map(|&source| b.lanes(source)).collect();
    let mut lanes = b.lanes(args[args.len() - 1]);
    for lane in &mut lanes {
        if let Some(index) = b.constant_bits(*lane) {
            *lane = sources[index as usize % sources.len()];
            continue;
        }
        let (mut left, mut weight) = (sources.clone(), 1);
        while left.len() > 1 {
            let bit = b.and(*lane, weight);
            let is_odd = b.compare(Op::INotEqual, bit, 0);
            left = left.chunks(2).map(|pair| b.select(is_odd, pair[pair.len() - 1], pair[0])).collect();
            weight *= 2;
        }
        *lane = left[0];
    }
    b.join_lanes(ty, &lanes)
}

/// Whether a division is precise as it stands. Vulkan's is, in 32 bits, unless the divisor is huge.
fn divides_natively(b: &Builder, id: Id) -> bool {
    let is_moderate = |bits: u64| f32::from_bits(bits as u32).abs() <= 2f32.powi(126);
    allows(b, id, FPFastMathMode(FPFastMathMode::Fast.0 | FPFastMathMode::AllowRecip.0))
        || b.width(b.ty(id)) == 32 && b.uniform_bits(b.arg(id, 1)).is_some_and(is_moderate)
}

fn core(b: &mut Builder, writer: &mut Writer, id: Id) -> Option<Id> {
    let (op, ty, first) = (b.op(id), b.ty(id), b.arg(id, 0));
    let routine: Routine = match op {
        Op::FDiv if !divides_natively(b, id) => routines::DIVIDE,
        Op::FRem => routines::of(OpenCl::fmod)?,
        Op::BitCount if b.width(b.ty(first)) != 32 => routines::of(OpenCl::popcount)?,
        // A shader's remainder is undefined for negative numbers.
        Op::SRem => {
            let divisor = b.arg(id, 1);
            let quotient = b.binary(Op::SDiv, first, divisor);
            let product = b.mul(quotient, divisor);
            return Some(b.sub(first, product));
        }
        Op::Dot => return Some(across_lanes(b, writer, ty, &b.arg_list(id), geometry::dot)),
        Op::Any | Op::All => {
            let lanes = b.lanes(first);
            return Some(b.fold(&lanes, |b, x, y| {
                b.apply(if op == Op::Any { Op::LogicalOr } else { Op::LogicalAnd }, ty, &[x, y])
            }));
        }
        Op::Select
            if b.target.version < Version::V1_4 && b.element_count(ty) != b.lane_count(b.ty(first)) =>
        {
            return Some(b.select(first, b.arg(id, 1), b.arg(id, 2)));
        }
        _ => match floats::test(op) {
            Some(routine) => routine,
            None => {
                let conversion = conversions::Conversion::of(b, id)?;
                return Some(lanewise(b, writer, ty, &[first], |it| conversion.apply(it[0])));
            }
        },
    };
    Some(lanewise(b, writer, ty, &b.arg_list(id), |lanes| routine.apply(lanes)))
}
