//! Generates images, samplers and scripted hits.

use spirel_core::grammar::Dim;

use super::{Floats, Generator, Style};
use crate::job::{Comparison, Format, Hit, Image, Sampler, Wrap};
use crate::types::{ImageType, Scalar};
use crate::{Cell, Program, Resource, Role, Stage};

/// An input attachment is cut short at this width and height.
const MAX_FRAME: u32 = 4096;

impl Generator {
    /// An image of type `ty`, or one of another of the `aliases` if only that suits them all.
    pub(super) fn shared_image(
        &mut self,
        program: &Program,
        ty: ImageType,
        aliases: &[Resource],
        frame: [u32; 3],
    ) -> Image {
        let types = || {
            aliases
                .iter()
                .filter_map(|alias| if let Role::Image { ty, .. } = alias.role { Some(ty) } else { None })
        };
        let (own, suits_all) =
            (self.image(program, ty, frame), |image: &Image| types().all(|ty| image.misfit(ty).is_none()));
        if suits_all(&own) {
            return own;
        }
        let plain = types().map(|ty| ImageType { arrayed: false, multisampled: false, ..ty });
        plain.map(|ty| self.image(program, ty, frame)).find(suits_all).unwrap_or(own)
    }

    fn image(&mut self, program: &Program, ty: ImageType, frame: [u32; 3]) -> Image {
        let texel = ty.texel.unwrap_or(Scalar::Float(32));
        let depth = Format::named("R32f").filter(|_| ty.depth && matches!(texel, Scalar::Float(_)));
        let format = Format::new(ty.format).or(depth).unwrap_or_else(|| Format::widest(texel));
        let side = self.length.isqrt().min(32) as u32;
        let size = match ty.dim {
            Dim::Dim1D | Dim::Buffer => [self.length.min(1024) as u32, 1, 1],
            Dim::Dim3D => [side.min(16), side.min(16), 4],
            Dim::Cube => [4, 4, 1],
            Dim::SubpassData => [frame[0].min(MAX_FRAME), frame[1].min(MAX_FRAME), 1],
            _ => [side, side * self.pick(&[1, 1, 2]), 1],
        };
        let has_levels = !ty.storage
            && !ty.multisampled
            && ty.texel.is_some()
            && !matches!(ty.dim, Dim::Buffer | Dim::Rect);
        let most_levels = side.min(size[0]).ilog2() + 1;
        let mut image = Image {
            format,
            size,
            layers: if ty.dim == Dim::Cube { 6 } else { 1 } * if ty.arrayed { 4 } else { 1 },
            levels: if has_levels { self.pick(&[1, most_levels.min(3), most_levels]) } else { 1 },
            samples: if ty.multisampled { 4 } else { 1 },
            texels: Vec::new(),
        };
        image.texels = vec![0; image.level_offset(image.levels)];
        let style = Style { floats: Floats::Unit, ..self.styles[1] };
        let mut error_bound = Vec::new();
        for offset in (0..image.texels.len()).step_by(format.size()) {
            let texel = [(); 4].map(|()| Cell::exact(self.number(program, format.scalar(), style)));
            format.write(texel.map(|cell| format.wrapped(cell)), &mut image.texels, &mut error_bound, offset);
        }
        image
    }

    pub(super) fn hit(&mut self, program: &Program) -> Hit {
        let [instance, custom_index, record_offset, geometry, primitive] =
            [(); 5].map(|()| self.below(4) as u32);
        let [procedural, opaque, front_face, rejected] = [4, 2, 2, 4].map(|rarity| self.below(rarity) == 0);
        let t = self.number(program, Scalar::Float(32), self.styles[0]) as u32;
        let mut unit = || self.float(Floats::Unit, false) as f32;
        // A transform near the identity has an inverse.
        let object_to_world = Hit::default().object_to_world.map(|column| column.map(|x| x + unit() / 4.0));
        Hit {
            t: f32::from_bits(t).abs(),
            procedural,
            opaque,
            front_face,
            accepted: !rejected,
            barycentrics: [unit() / 2.0, unit() / 2.0],
            instance,
            custom_index,
            record_offset,
            mask: u8::MAX,
            geometry,
            primitive,
            object_to_world,
            vertices: [(); 3].map(|()| [unit(), unit(), unit()]),
        }
    }

    pub(super) fn sampler(&mut self, program: &Program) -> Sampler {
        // A kernel may read with integer coordinates, which no other sampler allows.
        if program.interface().stage == Stage::Kernel {
            return Sampler { wrap: Wrap::Edge, unnormalized: true, ..Sampler::default() };
        }
        let (wrap, compare) = (
            self.pick(&[Wrap::Repeat, Wrap::Repeat, Wrap::Mirror, Wrap::Edge]),
            self.pick(&[Comparison::LessOrEqual, Comparison::Greater]),
        );
        Sampler { linear: self.below(2) == 0, wrap, unnormalized: false, compare }
    }
}
