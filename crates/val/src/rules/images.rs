//! Image types, and instructions that sample, read, write or query images (specification, section 3.3.10).

use spirel_core::grammar::{Dim, ImageFormat};

use super::image_access::{Access, CODE, DREF, Image, Kind, PROJ, SPARSE, format_scalar, kind_of};
use super::image_operands;
use crate::module::{Mark, Scalar};
use crate::prelude::*;
use crate::signature::want::{F32, FLOAT, FLOATS, I32, INT, INTS, NUMBER, NUMBERS, Want};

pub fn declaration(ty: Node<'_>) -> Check {
    let module = ty.module;
    let Some(image) = Image::of(ty).filter(|_| ty.op == Op::TypeImage || ty.arg(0).op == Op::TypeImage)
    else {
        fail!("{} is not an image type", ty.arg(0))
    };
    let Image { texel, dim, sampled, .. } = image;
    if ty.op == Op::TypeSampledImage {
        ensure!(sampled < 2, vuid "OpTypeImage-04657", "a storage image cannot be sampled");
        ensure!(
            dim != Dim::Buffer || module.version < Version::V1_6,
            "from SPIR-V 1.6, a Buffer image cannot be combined with a sampler"
        );
        return Ok(());
    }
    let is_long = texel.is_int() && texel.shape().width == 64;
    vulkan!(
        ty,
        "OpTypeImage-04656",
        is_long || texel.is_number() && texel.shape().width == 32,
        "the sampled type cannot be {texel}"
    );
    ensure!(
        texel.is_number() || texel.op == Op::TypeVoid,
        "the sampled type must be void, an integer or a float, not {texel}"
    );
    for (name, value, most) in [
        ("Depth", image.depth, 2),
        ("Arrayed", ty.word(3), 1),
        ("MS", image.multisampled, 1),
        ("Sampled", sampled, 2),
    ] {
        ensure!(value <= most, "{name} is at most {most}, not {value}");
    }
    if matches!(dim, dim!(SubpassData | TileImageDataEXT)) {
        ensure!(sampled == 2 && image.format == ImageFormat::Unknown, vuid "OpTypeImage-06214", "a {dim} image has Sampled 2 and an Unknown format");
        vulkan!(ty, "OpTypeImage-06214", image.arrayed == 0, "a {dim} image cannot be arrayed");
        let is_plain = texel.is_number() && image.depth == 0 && image.arrayed == 0;
        ensure!(
            dim != Dim::TileImageDataEXT || is_plain,
            "a {dim} image has a sampled type, and Depth and Arrayed of 0"
        );
    } else {
        let is_enabled =
            image.multisampled == 0 || sampled != 2 || module.has(Capability::StorageImageMultisample);
        ensure!(is_enabled, "a multisampled storage image needs the capability StorageImageMultisample");
    }
    vulkan!(ty, "OpTypeImage-04657", sampled != 0, "Sampled must be 1 or 2");
    vulkan!(ty, "OpTypeImage-09638", dim != Dim::Rect, "Vulkan has no Rect images");
    if let Some((scalar, width)) = format_scalar(image.format) {
        let fits = (scalar == Scalar::FLOAT) == (texel.op == Op::TypeFloat) && width == texel.shape().width;
        vulkan!(
            ty,
            "Image-04965",
            fits,
            "the format {} does not match the sampled type {texel}",
            image.format
        );
    }
    if module.is_opencl {
        ensure!(
            texel.op == Op::TypeVoid && image.multisampled == 0 && sampled == 0,
            "in OpenCL, the sampled type is void, and MS and Sampled are 0"
        );
        ensure!(
            image.arrayed == 0 || matches!(dim, dim!(Dim1D | Dim2D)),
            "in OpenCL, only 1D and 2D images are arrayed"
        );
        ensure!(ty.args.len() > 7, "in OpenCL, an image needs an access qualifier");
    }
    Ok(())
}

pub fn check(inst: Node<'_>) -> Check {
    let (op, ty, first) = (inst.op, inst.ty(), inst.arg(0).ty());
    if let Some(kind) = kind_of(op) {
        return access(inst, kind);
    }
    match op {
        Op::SampledImage => {
            let (given, declared) = (first.args, ty.arg(0).args);
            let is_alike = given.len() == declared.len()
                && (0..given.len()).all(|at| at == 2 || given[at] == declared[at]);
            ensure!(is_alike, "{first} and the image in {ty} may differ only in Depth");
            if inst.args_from(0).any(|part| part.is(Mark::ImageProcessing)) {
                inst.mark(Mark::ImageProcessing);
            }
        }
        Op::Image => ensure!(first.arg(0) == ty, "the image in {first} is not {ty}"),
        Op::ImageTexelPointer => texel_pointer(inst, first.pointee(), 1)?,
        Op::UntypedImageTexelPointerEXT => texel_pointer(inst, inst.arg(0), 2)?,
        op!(ImageSparseSampleProjImplicitLod | ImageSparseSampleProjExplicitLod)
        | op!(ImageSparseSampleProjDrefImplicitLod | ImageSparseSampleProjDrefExplicitLod) => {
            fail!("{op} is reserved")
        }
        Op::ImageSampleWeightedQCOM => processed(inst.arg(2), Decoration::WeightTextureQCOM, 0)?,
        op!(ImageBlockMatchSSDQCOM
            | ImageBlockMatchSADQCOM
            | ImageBlockMatchGatherSSDQCOM
            | ImageBlockMatchGatherSADQCOM)
        | op!(ImageBlockMatchWindowSSDQCOM | ImageBlockMatchWindowSADQCOM) => {
            for sampled in [inst.arg(0), inst.arg(2)] {
                processed(sampled, Decoration::BlockMatchTextureQCOM, 0)?;
                if matches!(op, op!(ImageBlockMatchWindowSSDQCOM | ImageBlockMatchWindowSADQCOM)) {
                    processed(sampled, Decoration::BlockMatchSamplerQCOM, 1)?;
                }
            }
        }
        _ => Image::of(first).map_or(Ok(()), |image| query(inst, image))?,
    }
    Ok(())
}

/// Requires that the image (part 0) or sampler (part 1) of `sampled` is loaded from a decorated variable.
fn processed(sampled: Node<'_>, kind: Decoration, part: usize) -> Check {
    let load = if sampled.op == Op::SampledImage { sampled.arg(part) } else { sampled };
    // For an array, glslang decorates the access chain.
    let pointer = load.arg(0);
    ensure!(
        load.op == Op::Load && (pointer.root().has(kind) || pointer.has(kind)),
        "{sampled} must come from a variable decorated {kind}"
    );
    Ok(())
}

fn query(inst: Node<'_>, image: Image<'_>) -> Check {
    let (op, dim) = (inst.op, image.dim);
    match op {
        op!(ImageQuerySizeLod | ImageQueryLevels | ImageQueryLod) => {
            ensure!(image.has_levels(), "{op} cannot take a {dim} image");
            ensure!(
                op != Op::ImageQuerySizeLod || image.multisampled == 0,
                "{op} cannot take a multisampled image"
            );
            vulkan!(
                inst,
                "OpImageQuerySizeLod-04659",
                image.sampled == 1,
                "{op} needs an image whose Sampled is 1"
            );
        }
        Op::ImageQuerySize => ensure!(
            matches!(dim, dim!(Buffer | Rect))
                || image.has_levels() && (image.multisampled == 1 || image.sampled != 1),
            "{op} cannot take a {dim} image that is sampled and not multisampled"
        ),
        Op::ImageQuerySamples => {
            ensure!(dim == Dim::Dim2D && image.multisampled == 1, "{op} needs a multisampled 2D image")
        }
        op!(ImageQueryFormat | ImageQueryOrder) => {
            ensure!(dim != Dim::TileImageDataEXT, "{op} cannot take a {dim} image")
        }
        Op::ColorAttachmentReadEXT => {
            ensure!(dim == Dim::TileImageDataEXT, "{op} needs a TileImageDataEXT image");
            ensure!(inst.ty().scalar_type() == image.texel, "the result must be of {}", image.texel);
        }
        _ => {}
    }
    if matches!(op, op!(ImageQuerySizeLod | ImageQuerySize)) {
        let expected = image.axes() - u32::from(dim == Dim::Cube) + image.arrayed;
        ensure!(
            inst.ty().shape().lanes == expected,
            "the size of this image has {expected} components, unlike {}",
            inst.ty()
        );
    }
    if op == Op::ImageQueryLod {
        coordinate(inst, FLOATS, image.axes())?;
    }
    Ok(())
}

fn coordinate(inst: Node<'_>, want: Want, least: u32) -> Check {
    let coordinate = inst.arg(1);
    want.bits(&[32]).require(inst, coordinate, "the coordinate")?;
    ensure!(
        coordinate.ty().shape().lanes >= least,
        "the coordinate needs {least} components, but is {}",
        coordinate.ty()
    );
    Ok(())
}

fn texel_pointer(inst: Node<'_>, ty: Node<'_>, at: usize) -> Check {
    let (op, pointer, coordinate, sample) = (inst.op, inst.ty(), inst.arg(at), inst.arg(at + 1));
    ensure!(
        pointer.is_pointer() && pointer.class() == StorageClass::Image,
        "the result must be an Image pointer, not {pointer}"
    );
    let Some(image) = Image::of(ty).filter(|_| ty.op == Op::TypeImage) else {
        fail!("{op} needs a pointer to an image")
    };
    let is_packed = pointer.pointee().is_vector() && inst.module.has(Capability::AtomicFloat16VectorNV);
    ensure!(
        pointer.op != Op::TypePointer || pointer.pointee() == image.texel || is_packed,
        "the result must point to {}",
        image.texel
    );
    ensure!(
        !matches!(image.dim, dim!(SubpassData | TileImageDataEXT)),
        "{op} cannot take a {} image",
        image.dim
    );
    ensure!(
        image.arrayed == 0 || matches!(image.dim, dim!(Dim1D | Dim2D | Cube)),
        "{op} cannot take an arrayed {} image",
        image.dim
    );
    INTS.bits(&[32]).require(inst, coordinate, "the coordinate")?;
    let expected = if image.dim == Dim::Cube { 3 } else { image.axes() + image.arrayed };
    ensure!(
        coordinate.ty().shape().lanes == expected,
        "the coordinate needs {expected} components, but is {}",
        coordinate.ty()
    );
    INT.require(inst, sample, "the sample")?;
    ensure!(
        image.multisampled == 1 || sample.value() == Some(0),
        "the sample must be the constant 0, as the image is not multisampled"
    );
    use ImageFormat as Format;
    let is_atomic = is_packed
        || matches!(image.format, Format::R64i | Format::R64ui | Format::R32f | Format::R32i | Format::R32ui);
    let vuid = if op == Op::ImageTexelPointer {
        "OpImageTexelPointer-04658"
    } else {
        "OpUntypedImageTexelPointerEXT-11416"
    };
    vulkan!(inst, vuid, is_atomic, "there are no atomics on the format {}", image.format);
    Ok(())
}

fn access(inst: Node<'_>, kind: &Kind) -> Check {
    let (module, op, source) = (inst.module, inst.op, inst.arg(0).ty());
    let (is_dref, is_proj) = (kind.traits & DREF != 0, kind.traits & PROJ != 0);
    let uses_sampler = matches!(kind.access, Access::ImplicitLod | Access::ExplicitLod | Access::Gather);
    let expected = if uses_sampler { Op::TypeSampledImage } else { Op::TypeImage };
    let Some(image) = Image::of(source).filter(|_| source.op == expected) else {
        fail!("{op} takes an {expected}, not {source}")
    };
    let texel = texel(inst, kind, image)?;
    let dim = image.dim;
    let least = match kind.access {
        Access::Read | Access::Write if dim == Dim::Cube => 3,
        _ => image.axes() + image.arrayed + u32::from(is_proj),
    };
    let want = match op {
        Op::ImageSampleExplicitLod | Op::ImageSparseSampleExplicitLod if module.has(Capability::Kernel) => {
            NUMBERS
        }
        _ if uses_sampler => FLOATS,
        _ if kind.access != Access::Fetch && !module.options.strict => NUMBERS,
        _ => INTS,
    };
    coordinate(inst, want, least)?;
    ensure!(!uses_sampler || image.multisampled == 0, "{op} cannot take a multisampled image");
    ensure!(
        !is_proj || matches!(dim, dim!(Dim1D | Dim2D | Dim3D | Rect)) && image.arrayed == 0,
        "{op} needs a 1D, 2D, 3D or Rect image that is not arrayed"
    );
    if is_dref {
        F32.require(inst, inst.arg(2), "the depth reference")?;
        vulkan!(inst, "OpImage-04777", dim != Dim::Dim3D, "{op} cannot take a 3D image");
    }
    match kind.access {
        Access::Gather => gather(inst, dim, is_dref)?,
        Access::Fetch => ensure!(
            dim != Dim::Cube && image.sampled == 1,
            "{op} needs an image whose Sampled is 1, and that is no cube"
        ),
        Access::Read | Access::Write => storage(inst, kind.access, image)?,
        _ => {}
    }
    image_operands::check(inst, kind, image, texel)
}

/// Checks and returns the type of the texel that is read or written.
fn texel<'m>(inst: Node<'m>, kind: &Kind, image: Image<'m>) -> Result<Node<'m>> {
    let module = inst.module;
    let mut texel = if kind.access == Access::Write { inst.arg(2).ty() } else { inst.ty() };
    if kind.traits & SPARSE != 0 {
        ensure!(
            texel.members().len() == 2 && texel.member(0).is_int(),
            "the result must be a structure of an integer and a texel"
        );
        texel = texel.member(1);
    }
    let is_depth = kind.traits & DREF != 0 && kind.access != Access::Gather;
    let (want, vuid) = match kind.access {
        Access::Read if module.is_vulkan => (NUMBER.times(&[4]), "Result-04780"),
        Access::Read if module.is_opencl => (if image.depth == 1 { FLOAT } else { NUMBER.times(&[4]) }, ""),
        Access::Read | Access::Write => (NUMBERS, ""),
        _ if is_depth => (NUMBER, ""),
        _ => (NUMBER.times(&[4]), ""),
    };
    ensure!(want.fits(texel), vuid vuid, "the texel must be {want}, not {texel}");
    let is_open = image.texel.op == Op::TypeVoid && kind.traits & DREF == 0;
    ensure!(
        is_open || texel.scalar_type() == image.texel,
        "the texel must be of the sampled type {}, but is {texel}",
        image.texel
    );
    Ok(texel)
}

fn gather(inst: Node<'_>, dim: Dim, is_dref: bool) -> Check {
    let (module, op) = (inst.module, inst.op);
    ensure!(matches!(dim, dim!(Dim2D | Cube | Rect)), vuid "OpImage-04777", "{op} needs a 2D, Cube or Rect image");
    if !is_dref {
        I32.require(inst, inst.arg(2), "the component")?;
        vulkan!(inst, "OpImageGather-04664", inst.arg(2).is_constant(), "the component must be a constant");
    }
    if op == Op::ImageGatherQCOM {
        I32.require(inst, inst.arg(3), "the mode")?;
        let needed = match inst.arg(3).value() {
            Some(0) => Capability::ImageGatherLinearQCOM,
            Some(1..=3) => Capability::ImageGatherExtendedModesQCOM,
            Some(mode) => fail!("there is no gather mode {mode}"),
            None => return Ok(()),
        };
        ensure!(module.has(needed), "this gather mode needs the capability {needed}");
    }
    Ok(())
}

fn storage(inst: Node<'_>, access: Access, image: Image<'_>) -> Check {
    let (module, op, dim) = (inst.module, inst.op, image.dim);
    ensure!(image.sampled != 1, "{op} needs an image whose Sampled is 0 or 2");
    ensure!(
        dim != Dim::TileImageDataEXT && (dim != Dim::SubpassData || op == Op::ImageRead),
        "{op} cannot take a {dim} image"
    );
    if dim == Dim::SubpassData {
        inst.only_in(Stages::FRAGMENT, "", "reading a subpass input")?;
        let at = inst.arg(1);
        let is_origin = at.op == Op::ConstantNull
            || at.op == Op::ConstantComposite && at.args_from(0).all(|part| part.value() == Some(0));
        vulkan!(inst, "SubpassData-04660", is_origin, "a subpass input is read at the constant (0, 0)");
        return Ok(());
    }
    let for_shape = match dim {
        _ if image.sampled != 2 => None,
        Dim::Dim1D => Some(Capability::Image1D),
        Dim::Rect => Some(Capability::ImageRect),
        Dim::Buffer => Some(Capability::ImageBuffer),
        Dim::Cube if image.arrayed == 1 => Some(Capability::ImageCubeArray),
        _ if image.multisampled == 1 && image.arrayed == 1 => Some(Capability::ImageMSArray),
        _ => None,
    };
    let for_format = match access {
        _ if image.format != ImageFormat::Unknown || !module.is_vulkan => None,
        Access::Read => Some(Capability::StorageImageReadWithoutFormat),
        _ => Some(Capability::StorageImageWriteWithoutFormat),
    };
    for needed in [for_shape, for_format].into_iter().flatten() {
        ensure!(module.has(needed), "{op} on this image needs the capability {needed}");
    }
    Ok(())
}
