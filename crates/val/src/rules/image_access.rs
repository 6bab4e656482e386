//! Decodes image types, and classifies the instructions that access texels.

use spirel_core::grammar::{Dim, ImageFormat};

use crate::module::Scalar;
use crate::prelude::*;

pub(super) const CODE: &str = "bad-image";

/// The operands of an `OpTypeImage`.
#[derive(Clone, Copy)]
pub struct Image<'m> {
    pub texel: Node<'m>,
    pub dim: Dim,
    pub depth: u32,
    pub arrayed: u32,
    pub multisampled: u32,
    pub sampled: u32,
    pub format: ImageFormat,
}

impl<'m> Image<'m> {
    /// Decodes an image type, or the image of a sampled image type.
    pub fn of(ty: Node<'m>) -> Option<Image<'m>> {
        let ty = if ty.op == Op::TypeSampledImage { ty.arg(0) } else { ty };
        let (Op::TypeImage, &[_, dim, depth, arrayed, multisampled, sampled, format, ..]) = (ty.op, ty.args)
        else {
            return None;
        };
        Some(Image {
            texel: ty.arg(0),
            dim: Dim(dim),
            depth,
            // Clamped, because it is added to the number of coordinates.
            arrayed: arrayed.min(1),
            multisampled,
            sampled,
            format: ImageFormat(format),
        })
    }

    /// The number of coordinates within one layer.
    pub fn axes(self) -> u32 {
        match self.dim {
            dim!(Dim1D | Buffer) => 1,
            dim!(Dim3D | Cube) => 3,
            _ => 2,
        }
    }

    pub fn has_levels(self) -> bool {
        matches!(self.dim, dim!(Dim1D | Dim2D | Dim3D | Cube))
    }
}

/// How an instruction accesses texels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ImplicitLod,
    ExplicitLod,
    Gather,
    Fetch,
    Read,
    Write,
}

/// A class of instructions that access texels.
pub struct Kind {
    pub access: Access,
    pub traits: u8,
    /// The position of the mask of image operands.
    pub mask_at: usize,
}

pub const DREF: u8 = 1;
pub const PROJ: u8 = 2;
pub const SPARSE: u8 = 4;

const fn kind(access: Access, traits: u8, mask_at: usize) -> Kind {
    Kind { access, traits, mask_at }
}

table! {
    pub fn kind_of(Op) -> Kind {
        ImageSampleImplicitLod => kind(Access::ImplicitLod, 0, 2);
        ImageSampleExplicitLod => kind(Access::ExplicitLod, 0, 2);
        ImageSampleDrefImplicitLod => kind(Access::ImplicitLod, DREF, 3);
        ImageSampleDrefExplicitLod => kind(Access::ExplicitLod, DREF, 3);
        ImageSampleProjImplicitLod => kind(Access::ImplicitLod, PROJ, 2);
        ImageSampleProjExplicitLod => kind(Access::ExplicitLod, PROJ, 2);
        ImageSampleProjDrefImplicitLod => kind(Access::ImplicitLod, PROJ | DREF, 3);
        ImageSampleProjDrefExplicitLod => kind(Access::ExplicitLod, PROJ | DREF, 3);
        ImageFetch => kind(Access::Fetch, 0, 2);
        ImageGather => kind(Access::Gather, 0, 3);
        ImageGatherQCOM => kind(Access::Gather, 0, 4);
        ImageDrefGather => kind(Access::Gather, DREF, 3);
        ImageRead => kind(Access::Read, 0, 2);
        ImageWrite => kind(Access::Write, 0, 3);
        ImageSparseSampleImplicitLod => kind(Access::ImplicitLod, SPARSE, 2);
        ImageSparseSampleExplicitLod => kind(Access::ExplicitLod, SPARSE, 2);
        ImageSparseSampleDrefImplicitLod => kind(Access::ImplicitLod, SPARSE | DREF, 3);
        ImageSparseSampleDrefExplicitLod => kind(Access::ExplicitLod, SPARSE | DREF, 3);
        ImageSparseFetch => kind(Access::Fetch, SPARSE, 2);
        ImageSparseGather => kind(Access::Gather, SPARSE, 3);
        ImageSparseDrefGather => kind(Access::Gather, SPARSE | DREF, 3);
        ImageSparseRead => kind(Access::Read, SPARSE, 2);
    }
}

/// The kind of scalar that a format is read as, and its width.
pub fn format_scalar(format: ImageFormat) -> Option<(u8, u32)> {
    let name = format.entry().filter(|_| format != ImageFormat::Unknown)?.name();
    let scalar = match name {
        _ if name.ends_with("ui") => Scalar::UNSIGNED,
        _ if name.ends_with('i') => Scalar::SIGNED,
        _ => Scalar::FLOAT,
    };
    Some((scalar, if name.starts_with("R64") { 64 } else { 32 }))
}
