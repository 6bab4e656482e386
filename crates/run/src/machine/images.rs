//! The actions on images.
//!
//! A read outside an image is undefined, or zero with robust access, and in a shader a write there does nothing. The error bound of a sample
//! comes from sampling again a little to each side, by the operands' error bounds and the precision that Vulkan asks.

use spirel_core::grammar::Dim;
use spirel_core::scalar::number::{sign_extend, truncate};

use super::access::Place;
use super::sampling::{Probe, Texture};
use super::subgroup::Subgroup;
use super::{Faulty, Machine, fault, undefined_use};
use crate::address::{Addressing, split_handle};
use crate::code::{ImageAccess, ImageOperand, ImageVerb};
use crate::job::Image;
use crate::types::Scalar;
use crate::{Cause, Cell, ErrorBound, Stage};

/// How far a device may misplace a sample, in texels.
const SUBTEXEL: f64 = 1.0 / 128.0;
/// How far its level of detail may be off, if it is given and if it is computed.
const LOD_ERRORS: [f64; 2] = [1.0 / 16.0, 0.6];
/// The error of a blend, or of the conversion of a normalised channel.
const FILTER_ERROR: f64 = 1.0 / 128.0;

/// Reads one invocation's operands, and joins their uncertainty.
struct Reader<'a> {
    access: &'a ImageAccess,
    subgroup: &'a Subgroup,
    lane: usize,
    /// Exact, unsure or undefined.
    doubt: ErrorBound,
}

impl Reader<'_> {
    fn has(&self, operand: ImageOperand) -> bool {
        self.access.operands[operand as usize].is_some()
    }

    /// A component, or 0 if there is none, and its error bound as a distance.
    fn number(&mut self, operand: ImageOperand, at: usize) -> (f64, f64) {
        let Some(numbers) =
            self.access.operands[operand as usize].filter(|numbers| at < numbers.span.len as usize)
        else {
            return (0.0, 0.0);
        };
        let cell = self.subgroup[(numbers.span.slot + at as u32, self.lane)];
        let (value, error_bound) = match numbers.scalar {
            Scalar::Float(width) if cell.float(width).is_finite() => (cell.float(width), cell.error_bound),
            Scalar::Float(_) if cell.error_bound == ErrorBound::EXACT => (0.0, ErrorBound::UNDEFINED),
            scalar => (sign_extend(cell.bits, scalar.lane().width()) as f64, cell.error_bound.of_bits()),
        };
        if error_bound >= ErrorBound::UNSURE {
            self.doubt = self.doubt.max(error_bound);
            return (value, 0.0);
        }
        (value, error_bound.distance())
    }

    fn integer(&mut self, operand: ImageOperand, at: usize) -> i64 {
        self.number(operand, at).0.clamp(-1e15, 1e15) as i64
    }

    /// How many coordinates give the position.
    fn axes(&self) -> usize {
        if self.access.ty.dim == Dim::Cube { 3 } else { self.access.ty.axes() }
    }

    /// A coordinate or the reference, after projection.
    fn projected(&mut self, operand: ImageOperand, at: usize) -> (f64, f64) {
        let (value, distance) = self.number(operand, at);
        if !self.access.is_projective {
            return (value, distance);
        }
        let (divisor, its_distance) = self.number(ImageOperand::Coordinate, self.axes());
        if 2.0 * its_distance >= divisor.abs() {
            self.doubt =
                self.doubt.max(if its_distance == 0.0 { ErrorBound::UNDEFINED } else { ErrorBound::UNSURE });
            return (0.0, 0.0);
        }
        let quotient = value / divisor;
        (quotient, (distance + quotient.abs() * its_distance) / (divisor.abs() - its_distance))
    }

    /// A vector of the position's length, and the sum of its distances.
    fn vector(&mut self, operand: ImageOperand) -> ([f64; 3], f64) {
        let read = if matches!(operand, ImageOperand::Coordinate) { Self::projected } else { Self::number };
        let parts =
            [0, 1, 2].map(|axis| if axis < self.axes() { read(self, operand, axis) } else { (0.0, 0.0) });
        (parts.map(|part| part.0), parts.iter().map(|part| part.1).sum())
    }

    /// The gradients of the position across the quad.
    fn quad_gradients(&mut self) -> [([f64; 3], f64); 2] {
        let (own, corner) = (self.lane, self.lane & !3);
        if self.subgroup.neighbors(0, own, 1, false).is_none() {
            self.doubt = ErrorBound::UNDEFINED;
            return Default::default();
        }
        let [origin, right, below] = [0, 1, 2].map(|step| {
            self.lane = corner + step;
            self.vector(ImageOperand::Coordinate)
        });
        self.lane = own;
        [right, below]
            .map(|(far, distance)| ([0, 1, 2].map(|axis| far[axis] - origin.0[axis]), distance + origin.1))
    }

    /// The level of detail, and the least and the greatest that a device might find.
    fn lod(&mut self, texture: &Texture<'_>, position: [f64; 3]) -> [f64; 3] {
        let has_gradients = self.access.is_implicit || self.has(ImageOperand::GradientX);
        let mut lods = [0.0; 3];
        if has_gradients {
            let gradients = match self.access.is_implicit {
                true => self.quad_gradients(),
                false => {
                    [ImageOperand::GradientX, ImageOperand::GradientY].map(|operand| self.vector(operand))
                }
            };
            let footprint =
                gradients.iter().map(|pair| texture.footprint(position, pair.0)).fold(0.0, f64::max);
            let blur = (gradients[0].1 + gradients[1].1) * texture.scale(0).into_iter().fold(0.0, f64::max);
            lods = [footprint, (footprint - blur).max(0.0), footprint + blur].map(libm::log2);
        }
        let ((given, distance), (bias, bias_distance)) =
            (self.number(ImageOperand::Lod, 0), self.number(ImageOperand::Bias, 0));
        let is_whole = !has_gradients && given == libm::floor(given);
        let error =
            distance + bias_distance + if is_whole { 0.0 } else { LOD_ERRORS[usize::from(has_gradients)] };
        let least = if self.has(ImageOperand::MinLod) {
            self.number(ImageOperand::MinLod, 0).0
        } else {
            f64::NEG_INFINITY
        };
        [lods[0], lods[1] - error, lods[2] + error].map(|lod| (lod + given + bias).max(least))
    }

    /// Where a texel of an unsampled access starts. `pixel` is what a subpass input is relative to.
    fn texel_offset(&mut self, image: &Image, pixel: [u64; 2]) -> Option<usize> {
        let (ty, mut at) = (self.access.ty, [0; 3]);
        for (axis, at) in at.iter_mut().enumerate().take(ty.axes()) {
            let origin = if ty.dim == Dim::SubpassData { pixel[axis] as i64 } else { 0 };
            *at = origin
                + self.integer(ImageOperand::Coordinate, axis)
                + self.integer(ImageOperand::Offset, axis);
        }
        let layer = if ty.arrayed || ty.dim == Dim::Cube {
            self.integer(ImageOperand::Coordinate, ty.axes())
        } else {
            0
        };
        image.texel_offset(
            self.integer(ImageOperand::Lod, 0),
            layer,
            at,
            self.integer(ImageOperand::Sample, 0),
        )
    }
}

impl Machine<'_> {
    pub(super) fn image(&mut self, subgroup: &mut Subgroup, access: &ImageAccess) -> Faulty {
        for lane in subgroup.active {
            let (region, sampler) =
                split_handle(self.steering(subgroup, access.handle, lane, "which image is used")?);
            let Some((found, image)) = self.regions.get(region).and_then(|found| Some((found, found.image?)))
            else {
                return fault(Cause::UndefinedBehavior, lane, "a handle names no image");
            };
            let texture = Texture {
                ty: access.ty,
                image,
                texels: &found.bytes,
                error_bound: &found.error_bound,
                sampler,
            };
            let mut reader = Reader { access, subgroup, lane, doubt: ErrorBound::EXACT };
            let count = |number: u32| [Cell::exact(number.into()); 4];
            let cells = match access.verb {
                ImageVerb::Sample | ImageVerb::Gather => {
                    self.narrowed(self.sample(&texture, &mut reader), access)
                }
                ImageVerb::Lod => self.narrowed(self.query_lod(&texture, &mut reader), access),
                ImageVerb::Size => query_size(image, &mut reader),
                ImageVerb::Levels => count(image.levels),
                ImageVerb::Samples => count(image.samples),
                ImageVerb::Order | ImageVerb::Format => match image.format.in_opencl() {
                    Some((order, ty)) => count(if access.verb == ImageVerb::Order { order.0 } else { ty.0 }),
                    None => {
                        return fault(
                            Cause::Unsupported,
                            lane,
                            format!("OpenCL has no format {}", image.format.name()),
                        );
                    }
                },
                ImageVerb::Read | ImageVerb::Write | ImageVerb::TexelPointer => {
                    self.texel_access(region, image, &mut reader)?
                }
            };
            let doubt = reader.doubt;
            if access.verb != ImageVerb::Write {
                let spoil = |cell: Cell| {
                    if doubt == ErrorBound::EXACT { cell } else { Cell { error_bound: doubt, ..cell } }
                };
                subgroup.write(access.value.span, lane, &cells.map(spoil));
            }
        }
        Ok(())
    }

    /// Channels in the result's type.
    fn narrowed(&self, texel: [Cell; 4], access: &ImageAccess) -> [Cell; 4] {
        texel.map(|cell| match access.value.scalar {
            Scalar::Float(width) => {
                let (x, bits) = (cell.float(64), access.value.scalar.encode(cell.float(64)));
                let is_kept = Cell::exact(bits).float(width) == x
                    || !x.is_finite()
                    || cell.error_bound >= ErrorBound::UNSURE;
                let rounding =
                    if is_kept { 0.0 } else { self.floats.error_of_sum(x.abs(), width).distance() };
                Cell {
                    bits,
                    error_bound: if rounding == 0.0 {
                        cell.error_bound
                    } else {
                        ErrorBound::within(cell.error_bound.distance() + rounding)
                    },
                }
            }
            scalar => Cell { bits: truncate(cell.bits, scalar.lane().width()), ..cell },
        })
    }

    fn query_lod(&self, texture: &Texture<'_>, reader: &mut Reader<'_>) -> [Cell; 4] {
        let position = reader.vector(ImageOperand::Coordinate).0;
        let lods = reader.lod(texture, position);
        let [level, lod] = [lods.map(|lod| texture.level(lod)), lods].map(|[value, least, greatest]| {
            let error_bound = if self.floats.tracks_rounding {
                ErrorBound::within(greatest - least)
            } else {
                ErrorBound::EXACT
            };
            Cell { bits: value.to_bits(), error_bound }
        });
        [level, lod, Cell::UNDEFINED, Cell::UNDEFINED]
    }

    fn sample(&self, texture: &Texture<'_>, reader: &mut Reader<'_>) -> [Cell; 4] {
        let (position, distance) = reader.vector(ImageOperand::Coordinate);
        let (layer, layer_distance) = if texture.ty.arrayed {
            reader.number(ImageOperand::Coordinate, reader.axes())
        } else {
            (0.0, 0.0)
        };
        let reference =
            reader.has(ImageOperand::Reference).then(|| reader.projected(ImageOperand::Reference, 0));
        let [lod, least, greatest] =
            if texture.image.levels > 1 { reader.lod(texture, position) } else { [0.0; 3] };
        let offset = [0, 1, 2].map(|axis| reader.integer(ImageOperand::Offset, axis));
        let offsets = reader
            .has(ImageOperand::Offsets)
            .then(|| [0, 2, 4, 6].map(|at| [at, at + 1].map(|at| reader.integer(ImageOperand::Offsets, at))));
        let channel = reader.integer(ImageOperand::Component, 0) as usize;
        if channel > 3 || texture.ty.dim == Dim::Cube && position == [0.0; 3] {
            return [Cell::UNDEFINED; 4];
        }
        let is_gather = reader.access.verb == ImageVerb::Gather;
        let take = |probe: Probe| {
            if is_gather { texture.gather(&probe, channel, offsets) } else { texture.sample(&probe) }
        };
        let probe = Probe { position, layer, lod, reference: reference.map(|pair| pair.0), offset };
        let mut texel = take(probe);
        let is_on_texels = reader.access.operands[ImageOperand::Coordinate as usize]
            .is_some_and(|given| !matches!(given.scalar, Scalar::Float(_)));
        if !self.floats.tracks_rounding || is_on_texels {
            return texel;
        }

        let mut spread = [0.0; 4];
        let mut try_both = |ends: [Probe; 2]| {
            let [low, high] = ends.map(take);
            for at in 0..4 {
                let gap = |other: Cell| match texture.image.format.scalar() {
                    _ if other.bits == texel[at].bits => 0.0,
                    Scalar::Float(_) => (other.float(64) - texel[at].float(64)).abs(),
                    _ => f64::INFINITY,
                };
                spread[at] += gap(low[at]).max(gap(high[at]));
            }
        };
        let reach = if texture.ty.dim == Dim::Cube {
            2.0 * position.iter().fold(0.0, |most, x| x.abs().max(most))
        } else {
            1.0
        };
        let scale = texture.scale(texture.level(lod) as u32);
        for axis in 0..reader.axes() {
            let texel_size = reach / scale[if texture.ty.dim == Dim::Cube { 0 } else { axis }];
            if distance > 0.25 * texel_size {
                reader.doubt = reader.doubt.max(ErrorBound::UNSURE);
            }
            let step = distance + SUBTEXEL * texel_size + position[axis].abs() * f64::from(f32::EPSILON);
            try_both([-step, step].map(|step| Probe {
                position: [0, 1, 2].map(|other| position[other] + if other == axis { step } else { 0.0 }),
                ..probe
            }));
        }
        if texture.level(least) != texture.level(greatest) {
            try_both([least, greatest].map(|lod| Probe { lod, ..probe }));
        }
        if layer_distance > 0.0 {
            try_both([-layer_distance, layer_distance].map(|step| Probe { layer: layer + step, ..probe }));
        }
        if let Some((value, distance)) = reference {
            let step = distance + f64::from(f32::EPSILON);
            try_both([value - step, value + step].map(|value| Probe { reference: Some(value), ..probe }));
        }
        let own = if texture.blends() && !is_gather { FILTER_ERROR } else { 0.0 };
        for (cell, spread) in
            texel.iter_mut().zip(spread).filter(|(cell, _)| cell.error_bound < ErrorBound::UNSURE)
        {
            cell.error_bound = ErrorBound::within(cell.error_bound.distance() + spread + own);
        }
        texel
    }

    fn texel_access(&mut self, region: usize, image: &Image, reader: &mut Reader<'_>) -> Faulty<[Cell; 4]> {
        let Reader { access, subgroup, lane, .. } = *reader;
        let pixel = if access.ty.dim == Dim::SubpassData {
            self.grid.pixel(self.group, subgroup.first + lane)
        } else {
            [0; 2]
        };
        let place =
            reader.texel_offset(image, pixel).map(|offset| Place { region, offset, lane, is_atomic: false });
        let (format, size) = (image.format, image.format.size() as u32);
        match (access.verb, place) {
            (ImageVerb::TexelPointer, _) => {
                let start = self.code.addressing.start_of(region);
                Ok([Cell::exact(place.map_or(Addressing::WILD, |place| start + place.offset as u64)); 4])
            }
            (ImageVerb::Read, None) if self.regions[region].is_robust => {
                Ok(self.narrowed(format.read(&vec![0; size as usize], &[], 0), access))
            }
            (ImageVerb::Read, None) => Ok([Cell::UNDEFINED; 4]),
            (ImageVerb::Read, Some(place)) => {
                reader.doubt = reader.doubt.max(self.record_read(subgroup, place, size)?);
                let found = &self.regions[region];
                Ok(self.narrowed(format.read(&found.bytes, &found.error_bound, place.offset), access))
            }
            _ if subgroup.helpers.has(lane) => Ok([Cell::UNDEFINED; 4]),
            _ if reader.doubt.is_undefined() => undefined_use(lane, "which texel is written", reader.doubt),
            (_, None) if self.program.interface().stage == Stage::Kernel => {
                fault(Cause::OutOfBounds, lane, "a texel is out of bounds")
            }
            (_, place) => {
                self.outcome.tipped |= reader.doubt != ErrorBound::EXACT;
                place.map_or(Ok(()), |place| self.write_texel(subgroup, place, image, access))?;
                Ok([Cell::UNDEFINED; 4])
            }
        }
    }

    fn write_texel(
        &mut self,
        subgroup: &Subgroup,
        place: Place,
        image: &Image,
        access: &ImageAccess,
    ) -> Faulty {
        let (format, span) = (image.format, access.value.span);
        let mut texel = [Cell::UNDEFINED; 4];
        for (channel, slot) in texel.iter_mut().zip(span.slots()) {
            let cell = subgroup[(slot, place.lane)];
            self.track_result(subgroup, cell, access.value.scalar.size());
            let bits = match (access.value.scalar, format.scalar()) {
                (Scalar::Float(width), _) => cell.float(width).to_bits(),
                (scalar, Scalar::Signed(_)) => sign_extend(cell.bits, scalar.lane().width()) as u64,
                _ => cell.bits,
            };
            *channel = Cell { bits, ..cell };
        }
        let given = span.len.min(format.channels() as u32) as usize;
        if let Some(channel) = texel[..given].iter().position(|cell| cell.error_bound.is_undefined()) {
            self.record_undefined(
                subgroup,
                Place { offset: place.offset + channel * usize::from(format.width() / 8), ..place },
            );
        }
        let mut put = |machine: &mut Self, doubt: ErrorBound| {
            let region = &mut machine.regions[place.region];
            let before = format.read(&region.bytes, &region.error_bound, place.offset);
            texel.iter_mut().for_each(|cell| cell.error_bound = cell.error_bound.max(doubt));
            format.write(texel, region.bytes.to_mut(), &mut region.error_bound, place.offset);
            before != format.read(&region.bytes, &region.error_bound, place.offset)
        };
        let changes = put(self, ErrorBound::EXACT);
        if self.record_write(subgroup, place, format.size() as u32, changes)? != ErrorBound::EXACT {
            put(self, ErrorBound::UNSURE);
        }
        Ok(())
    }
}

fn query_size(image: &Image, reader: &mut Reader<'_>) -> [Cell; 4] {
    let ty = reader.access.ty;
    let Some(level) =
        u32::try_from(reader.integer(ImageOperand::Lod, 0)).ok().filter(|&level| level < image.levels)
    else {
        return [Cell::UNDEFINED; 4];
    };
    let layers = image.layers / if ty.dim == Dim::Cube { 6 } else { 1 };
    std::array::from_fn(|axis| {
        Cell::exact(if axis < ty.axes() { image.level_size(level)[axis] } else { layers }.into())
    })
}
