//! The optional operands of instructions that access texels (specification, section 3.2.13).

use spirel_core::grammar::{Dim, ImageOperands as Flag};

use super::image_access::{Access, CODE, Image, Kind, format_scalar};
use super::scopes;
use crate::module::Scalar;
use crate::prelude::*;
use crate::signature::want::{F32, FLOATS, I32, INTS, Want};

const OFFSETS: Flag = Flag(Flag::ConstOffset.0 | Flag::Offset.0 | Flag::ConstOffsets.0 | Flag::Offsets.0);
const FOUR_OFFSETS: Want = Want::Array(4, &I32.times(&[2]));

pub fn check(inst: Node<'_>, kind: &Kind, image: Image<'_>, texel: Node<'_>) -> Check {
    let (module, op, access) = (inst.module, inst.op, kind.access);
    let mask = Flag(inst.word(kind.mask_at));
    ensure!(
        mask.intersects(Flag::Sample) == (image.multisampled == 1),
        "multisampled images, and no others, take the Sample operand"
    );
    ensure!((mask.0 & OFFSETS.0).count_ones() <= 1, "there can be only one kind of offset");
    ensure!(!mask.intersects(Flag::Lod) || !mask.intersects(Flag::Grad), "Lod and Grad exclude each other");
    let gathers_levels = access == Access::Gather && module.has(Capability::ImageGatherBiasLodAMD);
    let mut operands = inst.args_from(kind.mask_at + 1);
    let mut next = || operands.next().unwrap_or(module.missing());
    for flag in (0..u32::BITS - mask.0.leading_zeros()).map(|bit| Flag(mask.0 & 1 << bit)) {
        let per_axis = |value: Node<'_>, want: Want| -> Check {
            want.bits(&[32]).require(inst, value, "an offset or gradient")?;
            ensure!(
                value.ty().shape().lanes == image.axes(),
                "{flag} needs {} components, but is {}",
                image.axes(),
                value.ty()
            );
            Ok(())
        };
        let suits =
            match flag {
                Flag::Bias => {
                    F32.require(inst, next(), "Bias")?;
                    access == Access::ImplicitLod || gathers_levels
                }
                Flag::Lod => {
                    let is_float = access == Access::ExplicitLod || gathers_levels;
                    if is_float { F32 } else { I32 }.require(inst, next(), "Lod")?;
                    is_float
                        || access == Access::Fetch
                        || matches!(access, Access::Read | Access::Write)
                            && module.has(Capability::ImageReadWriteLodAMD)
                }
                Flag::Grad => {
                    per_axis(next(), FLOATS)?;
                    per_axis(next(), FLOATS)?;
                    access == Access::ExplicitLod
                }
                Flag::ConstOffset => {
                    let offset = next();
                    per_axis(offset, INTS)?;
                    ensure!(offset.is_constant(), "ConstOffset must be a constant");
                    ensure!(!module.is_opencl, "OpenCL has no ConstOffset");
                    true
                }
                Flag::Offset => {
                    per_axis(next(), INTS)?;
                    let is_allowed = access == Access::Gather
                        || module.options.allow_offset_texture_operand
                        || module.options.before_hlsl_legalization;
                    vulkan!(inst, "RuntimeSpirv-Offset-10213", is_allowed, "only a gather can take Offset");
                    true
                }
                Flag::ConstOffsets | Flag::Offsets => {
                    if flag == Flag::Offsets { FOUR_OFFSETS } else { Want::Constant(&FOUR_OFFSETS) }
                        .require(inst, next(), "the offsets")?;
                    access == Access::Gather
                }
                Flag::Sample => {
                    I32.require(inst, next(), "Sample")?;
                    true
                }
                Flag::MinLod => {
                    F32.require(inst, next(), "MinLod")?;
                    access == Access::ImplicitLod || mask.intersects(Flag::Grad)
                }
                Flag::MakeTexelAvailable | Flag::MakeTexelVisible => {
                    ensure!(mask.intersects(Flag::NonPrivateTexel), "{flag} needs NonPrivateTexel");
                    scopes::memory(inst, next())?;
                    access == if flag == Flag::MakeTexelAvailable { Access::Write } else { Access::Read }
                }
                Flag::SignExtend => texel.shape().scalar != Scalar::FLOAT || !module.options.strict,
                Flag::ZeroExtend if module.options.strict => texel.shape().scalar == Scalar::UNSIGNED,
                Flag::ZeroExtend => access == Access::Write || texel.shape().scalar != Scalar::SIGNED,
                _ => true,
            };
        ensure!(suits, "{op} on {texel} cannot take {flag}");
        let needs_levels = flag.intersects(Flag::Bias | Flag::Lod | Flag::MinLod);
        ensure!(
            !needs_levels || image.has_levels() && image.multisampled == 0,
            "{flag} needs a 1D, 2D, 3D or Cube image that is not multisampled"
        );
        ensure!(!flag.intersects(OFFSETS) || image.dim != Dim::Cube, "a cube has no {flag}");
        let is_strict = module.is_vulkan && module.options.strict;
        ensure!(!is_strict || !flag.intersects(OFFSETS) || image.sampled == 1, vuid "Offset-04865", "a storage image has no {flag}");
    }
    if module.is_vulkan
        && let Some((scalar @ (Scalar::SIGNED | Scalar::UNSIGNED), _)) = format_scalar(image.format)
    {
        let accessed = match mask {
            _ if mask.intersects(Flag::SignExtend) => Scalar::SIGNED,
            _ if mask.intersects(Flag::ZeroExtend) => Scalar::UNSIGNED,
            _ => image.texel.shape().scalar,
        };
        ensure!(
            accessed == scalar,
            vuid "Image-04965",
            "the format {} does not match an access as {}", image.format, image.texel
        );
    }
    Ok(())
}
