//! Filtering, as the Vulkan specification's chapter on image operations defines it, in double precision.

use spirel_core::grammar::Dim;

use crate::job::{Comparison, Image, Numeric, Sampler, Wrap};
use crate::types::{ImageType, Scalar};
use crate::{Cell, ErrorBound};

/// An image with a sampler.
pub(super) struct Texture<'a> {
    pub ty: ImageType,
    pub image: &'a Image,
    pub texels: &'a [u8],
    pub error_bound: &'a [ErrorBound],
    pub sampler: Sampler,
}

/// Where to sample. A cube takes a direction.
#[derive(Clone, Copy, Default)]
pub(super) struct Probe {
    pub position: [f64; 3],
    pub layer: f64,
    pub lod: f64,
    pub reference: Option<f64>,
    pub offset: [i64; 3],
}

/// For each face of a cube: the axis and sign of its normal, of its s and of its t.
const FACES: [[(usize, f64); 3]; 6] = [
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, -1.0), (2, 1.0), (1, -1.0)],
    [(1, 1.0), (0, 1.0), (2, 1.0)],
    [(1, -1.0), (0, 1.0), (2, -1.0)],
    [(2, 1.0), (0, 1.0), (1, -1.0)],
    [(2, -1.0), (0, -1.0), (1, -1.0)],
];

fn face_of(direction: [f64; 3]) -> usize {
    let [x, y, z] = direction.map(f64::abs);
    let axis = if z >= x && z >= y { 2 } else { usize::from(y >= x) };
    2 * axis + usize::from(direction[axis] < 0.0)
}

/// A vector along a face's normal, s and t.
fn on_face(face: usize, vector: [f64; 3]) -> [f64; 3] {
    FACES[face].map(|(axis, sign)| sign * vector[axis])
}

fn project(direction: [f64; 3]) -> (usize, [f64; 3]) {
    let face = face_of(direction);
    let [normal, s, t] = on_face(face, direction);
    (face, [0.5 * s / normal + 0.5, 0.5 * t / normal + 0.5, 0.0])
}

fn wrap(mode: Wrap, at: i64, length: i64) -> i64 {
    match mode {
        Wrap::Repeat => at.rem_euclid(length),
        Wrap::Mirror => at.rem_euclid(2 * length).min(2 * length - 1 - at.rem_euclid(2 * length)),
        Wrap::Edge => at.clamp(0, length - 1),
        Wrap::Border => at,
    }
}

/// A probe within one level of one layer, in texels.
struct TexelCoord {
    level: u32,
    layer: i64,
    position: [f64; 3],
}

impl Texture<'_> {
    fn is_cube(&self) -> bool {
        self.ty.dim == Dim::Cube
    }

    /// How many texels one unit of each coordinate spans.
    pub fn scale(&self, level: u32) -> [f64; 3] {
        if self.sampler.unnormalized || self.ty.dim == Dim::Rect {
            [1.0; 3]
        } else {
            self.image.level_size(level).map(f64::from)
        }
    }

    /// How many texels the position moves by, for this change in the coordinates.
    pub fn footprint(&self, position: [f64; 3], mut gradient: [f64; 3]) -> f64 {
        if self.is_cube() {
            let ([normal, s, t], [dn, ds, dt]) =
                (on_face(face_of(position), position), on_face(face_of(position), gradient));
            gradient = [normal * ds - s * dn, normal * dt - t * dn, 0.0]
                .map(|change| 0.5 * change / (normal * normal));
        }
        libm::sqrt(gradient.iter().zip(self.scale(0)).map(|(change, scale)| (change * scale).powi(2)).sum())
    }

    pub fn blends(&self) -> bool {
        self.sampler.linear && matches!(self.image.format.scalar(), Scalar::Float(_))
    }

    /// The level that is read, or the point between two.
    pub fn level(&self, lod: f64) -> f64 {
        let lod = lod.max(0.0).min(f64::from(self.image.levels - 1));
        if self.blends() { lod } else { libm::ceil(lod + 0.5).max(1.0) - 1.0 }
    }

    fn coord(&self, probe: &Probe, level: u32) -> TexelCoord {
        let (faces, (face, position)) =
            if self.is_cube() { (6, project(probe.position)) } else { (1, (0, probe.position)) };
        let layer = (libm::roundeven(probe.layer) as i64).clamp(0, i64::from(self.image.layers / faces) - 1);
        let scale = self.scale(level);
        let position = [0, 1, 2]
            .map(|axis| (position[axis] * scale[axis] + probe.offset[axis] as f64).clamp(-1e15, 1e15));
        TexelCoord { level, layer: layer * i64::from(faces) + face as i64, position }
    }

    /// One texel, after wrapping and the depth comparison.
    fn texel(&self, coord: &TexelCoord, mut at: [i64; 3], reference: Option<f64>) -> [Cell; 4] {
        let (size, mut layer) = (self.image.level_size(coord.level).map(i64::from), coord.layer);
        // Past the edge of a face lies the next face.
        if self.is_cube() && at[..2].iter().any(|at| !(0..size[0]).contains(at)) {
            let [s, t, _] = at.map(|at| (2 * at + 1) as f64 / size[0] as f64 - 1.0);
            let mut direction = [0.0; 3];
            FACES[layer as usize % 6]
                .iter()
                .zip([1.0, s, t])
                .for_each(|(&(axis, sign), along)| direction[axis] = sign * along);
            let (face, position) = project(direction);
            (layer, at) =
                (layer / 6 * 6 + face as i64, position.map(|along| (along * size[0] as f64) as i64));
        }
        let mode = if self.is_cube() { Wrap::Edge } else { self.sampler.wrap };
        let at =
            [0, 1, 2].map(|axis| if axis < self.ty.axes() { wrap(mode, at[axis], size[axis]) } else { 0 });
        let format = self.image.format;
        let texel = match self.image.texel_offset(coord.level.into(), layer, at, 0) {
            Some(offset) => format.read(self.texels, self.error_bound, offset),
            None => [0, 0, 0, u8::from(format.channels() < 4)]
                .map(|channel| Cell::exact(format.scalar().encode(channel.into()))),
        };
        let Some(reference) = reference else { return texel };
        let (reference, depth) = (
            if format.numeric() == Numeric::Unorm { reference.clamp(0.0, 1.0) } else { reference },
            texel[0].float(64),
        );
        let passes = match self.sampler.compare {
            Comparison::Less => reference < depth,
            Comparison::LessOrEqual => reference <= depth,
            Comparison::Greater => reference > depth,
            Comparison::GreaterOrEqual => reference >= depth,
        };
        [Cell { bits: f64::from(u8::from(passes)).to_bits(), error_bound: texel[0].error_bound.of_bits() }; 4]
    }

    pub fn sample(&self, probe: &Probe) -> [Cell; 4] {
        let level = self.level(probe.lod);
        if !self.blends() {
            let coord = self.coord(probe, level as u32);
            return self.texel(
                &coord,
                coord.position.map(|along| libm::floor(along) as i64),
                probe.reference,
            );
        }
        let mut blend = [(0.0, ErrorBound::EXACT); 4];
        let upper = level - libm::floor(level);
        for (level, weight) in
            [(level as u32, 1.0 - upper), (level as u32 + 1, upper)].into_iter().filter(|pair| pair.1 > 0.0)
        {
            let coord = self.coord(probe, level);
            for corner in 0..1 << self.ty.axes() {
                let (mut at, mut weight) = ([0; 3], weight);
                for (axis, at) in at.iter_mut().enumerate().take(self.ty.axes()) {
                    let (along, is_far) = (coord.position[axis] - 0.5, corner >> axis & 1 == 1);
                    *at = libm::floor(along) as i64 + i64::from(is_far);
                    weight *=
                        if is_far { along - libm::floor(along) } else { 1.0 - (along - libm::floor(along)) };
                }
                for ((sum, error_bound), cell) in
                    blend.iter_mut().zip(self.texel(&coord, at, probe.reference)).filter(|_| weight != 0.0)
                {
                    (*sum, *error_bound) =
                        (*sum + weight * cell.float(64), cell.error_bound.max(*error_bound));
                }
            }
        }
        blend.map(|(sum, error_bound)| Cell { bits: f64::to_bits(sum), error_bound })
    }

    /// One channel of four texels of the nearest level. With `offsets`, each is the first of its own square.
    pub fn gather(&self, probe: &Probe, channel: usize, offsets: Option<[[i64; 2]; 4]>) -> [Cell; 4] {
        let coord = self.coord(probe, (self.level(probe.lod) + 0.5) as u32);
        let [x, y, _] = coord.position.map(|along| libm::floor(along - 0.5) as i64);
        let offsets = offsets.unwrap_or([[0, 1], [1, 1], [1, 0], [0, 0]]);
        offsets.map(|[dx, dy]| self.texel(&coord, [x + dx, y + dy, 0], probe.reference)[channel])
    }
}
