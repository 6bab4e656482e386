//! Images and samplers.

use spirel_core::Version;
use spirel_core::grammar::{AccessQualifier, Dim, ImageOperands, Op};
use spirel_ir::{Id, Operand, Operands};

use super::BuiltInCall;
use crate::builder::{Builder, Ids, operands};

/// The positions of `OpTypeImage`'s operands.
const DIM: usize = 1;
const ARRAYED: usize = 3;
const MULTISAMPLED: usize = 4;

/// The values of OpenCL's first channel order and first channel type. SPIR-V counts from 0.
pub const CLK_R: u32 = 0x10B0;
pub const CLK_SNORM_INT8: u32 = 0x10D0;

/// The type of a class such as `ocl_image2d_array_ro`.
pub fn handle_named(b: &mut Builder, class: &str) -> Option<Id> {
    if class == "ocl_sampler" {
        return Some(b.handle_type(Op::TypeSampler, &[]));
    }
    let (shape, access) = class.strip_prefix("ocl_image")?.rsplit_once('_')?;
    let dim = match shape.get(..2)? {
        _ if shape.contains("buffer") => Dim::Buffer,
        "1d" => Dim::Dim1D,
        "2d" => Dim::Dim2D,
        _ => Dim::Dim3D,
    };
    let access = match access {
        "ro" => AccessQualifier::ReadOnly,
        "wo" => AccessQualifier::WriteOnly,
        _ => AccessQualifier::ReadWrite,
    };
    let [depth, arrayed, multisampled] =
        ["depth", "array", "msaa"].map(|word| u32::from(shape.contains(word)));
    let mut operands = operands(&[b.void()]);
    operands.extend([dim.0, depth, arrayed, multisampled, 0, 0, access.0].map(Operand::Literal));
    Some(b.handle_type(Op::TypeImage, &operands))
}

/// The argument at `position`, if it is a handle of the kind `op`.
pub fn handle(b: &mut Builder, call: &BuiltInCall<'_>, position: usize, op: Op) -> Option<Id> {
    let mut value = *call.args.get(position)?;
    if b.is_pointer(b.ty(value)) {
        let ty = handle_named(b, call.param(position).class)?;
        value = b.fit(value, ty);
    }
    (b.op(b.ty(value)) == op).then_some(value)
}

pub fn sampler(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let bits = b.constant_index(*call.args.first()?)?;
    // The fields of OpenCL's `CLK_` flags.
    let addressing = bits >> 1 & 7;
    let normalized = bits & 1;
    let filter = bits >> 5 & 1;
    let ty = b.handle_type(Op::TypeSampler, &[]);
    Some(b.create(Op::ConstantSampler, ty, &[addressing, normalized, filter].map(Operand::Literal)))
}

/// The image operands for the arguments that follow the usual ones. Integer texels say whether they are signed.
fn image_operands(b: &mut Builder, call: &BuiltInCall<'_>, image: Id, extra: &[Id]) -> Operands {
    let mut extra = Ids::from(extra);
    let mut mask = match extra.len() {
        0 => 0,
        1 if is_multisampled(b, image) => ImageOperands::Sample.0,
        1 => ImageOperands::Lod.0,
        _ => {
            for gradient in &mut extra {
                *gradient = without_padding(b, *gradient);
            }
            ImageOperands::Grad.0
        }
    };
    match call.rest {
        "i" if b.target.version >= Version::V1_4 => mask |= ImageOperands::SignExtend.0,
        "ui" if b.target.version >= Version::V1_4 => mask |= ImageOperands::ZeroExtend.0,
        _ => {}
    }
    let mut all = operands(&extra);
    if mask != 0 {
        all.insert(0, Operand::Literal(mask));
    }
    all
}

fn is_multisampled(b: &Builder, image: Id) -> bool {
    b.literal(b.ty(image), MULTISAMPLED) == Some(1)
}

/// OpenCL C gives a gradient in three dimensions as a vector of four.
fn without_padding(b: &mut Builder, gradient: Id) -> Id {
    let ty = b.ty(gradient);
    if b.lane_count(ty) != Some(4) {
        return gradient;
    }
    let lanes = b.lanes(gradient);
    let scalar = b.scalar_of(ty);
    let three = b.vector_type(scalar, 3);
    b.construct(three, &lanes[..3])
}

pub fn read(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let image = handle(b, call, 0, Op::TypeImage)?;
    let Some(sampler) = handle(b, call, 1, Op::TypeSampler) else {
        let (&coordinate, extra) = call.args[1..].split_first()?;
        let mut all = operands(&[image, coordinate]);
        all.extend(image_operands(b, call, image, extra));
        return Some(b.emit(Op::ImageRead, call.ty, &all));
    };
    let (&coordinate, extra) = call.args[2..].split_first()?;
    let float = b.float_type(32);
    let base_level = [b.zero(float)];
    let sampled = b.handle_type(Op::TypeSampledImage, &[b.ty(image).into()]);
    let mut all = operands(&[b.apply(Op::SampledImage, sampled, &[image, sampler]), coordinate]);
    all.extend(image_operands(b, call, image, if extra.is_empty() { &base_level } else { extra }));
    // A depth image gives one number, but the instruction always gives four.
    let scalar = b.scalar_of(call.ty);
    let four = b.vector_type(scalar, 4);
    let texel = b.emit(Op::ImageSampleExplicitLod, four, &all);
    Some(if call.ty == four { texel } else { b.extract(texel, 0) })
}

/// A write to a level of a mipmap stays an import, as `OpImageWrite` takes a level only with a vendor extension.
pub fn write(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let &[_, coordinate, texel] = call.args else { return None };
    let image = handle(b, call, 0, Op::TypeImage)?;
    let mut all = operands(&[image, coordinate, texel]);
    all.extend(image_operands(b, call, image, &[]));
    Some(b.emit(Op::ImageWrite, Id::NONE, &all))
}

pub fn query(b: &mut Builder, call: &BuiltInCall<'_>) -> Option<Id> {
    let image = handle(b, call, 0, Op::TypeImage)?;
    let (op, first) = match call.rest {
        "channel_order" => (Op::ImageQueryOrder, CLK_R),
        "channel_data_type" => (Op::ImageQueryFormat, CLK_SNORM_INT8),
        "num_samples" => (Op::ImageQuerySamples, 0),
        "num_mip_levels" => (Op::ImageQueryLevels, 0),
        _ => return size(b, call, image),
    };
    let answer = b.apply(op, call.ty, &[image]);
    Some(b.add(answer, first))
}

fn size(b: &mut Builder, call: &BuiltInCall<'_>, image: Id) -> Option<Id> {
    let dim = Dim(b.literal(b.ty(image), DIM)?);
    let is_arrayed = b.literal(b.ty(image), ARRAYED) == Some(1);
    let dimensions = match dim {
        Dim::Dim2D => 2,
        Dim::Dim3D => 3,
        _ => 1,
    };
    let count = dimensions + u32::from(is_arrayed);
    let scalar = b.scalar_of(call.ty);
    let ty = if count == 1 { scalar } else { b.vector_type(scalar, count) };
    let zero = b.u32_constant(0);
    let sizes = if is_multisampled(b, image) || dim == Dim::Buffer {
        b.apply(Op::ImageQuerySize, ty, &[image])
    } else {
        b.apply(Op::ImageQuerySizeLod, ty, &[image, zero])
    };
    let mut lanes = b.lanes(sizes);
    match call.rest {
        "dim" if ty == call.ty => Some(sizes),
        "dim" => {
            lanes.truncate(dimensions as usize);
            lanes.resize(b.lane_count(call.ty)? as usize, zero);
            Some(b.construct(call.ty, &lanes))
        }
        "width" => lanes.first().copied(),
        "height" => lanes.get(1).copied(),
        "depth" => lanes.get(2).copied(),
        "array_size" => lanes.last().copied(),
        _ => None,
    }
}
