//! An image as one array, whose axes are those of layer, depth, row, column, sample and channel that its type has.

use spirel_core::Result;
use spirel_core::grammar::Dim;

use super::{Array, Element, Member, refuse, show_shape};
use crate::job::{Format, Image, Numeric, bounded};
use crate::types::{ImageType, Scalar};
use crate::{Cell, Contents};

const AXES: [&str; 5] = ["layers", "depth", "height", "width", "samples"];

/// The positions in [`AXES`] of those that an image has.
fn axes(ty: ImageType) -> Vec<usize> {
    let has = [ty.arrayed || ty.dim == Dim::Cube, ty.axes() > 2, ty.axes() > 1, true, ty.multisampled];
    (0..AXES.len()).filter(|&axis| has[axis]).collect()
}

/// The type in which a channel is stored, unless the format is packed.
fn stored(format: Format) -> Option<Element> {
    let element = match format.numeric() {
        Numeric::Float => Element::Float,
        Numeric::Unorm | Numeric::Unsigned => Element::Unsigned,
        Numeric::Snorm | Numeric::Signed => Element::Signed,
    };
    format.width().is_multiple_of(8).then(|| element(format.width()))
}

/// The format for an image that declares none. Where the shader reads floats, narrow integers are normalised.
fn inferred(texel: Option<Scalar>, element: Element, channels: usize) -> Option<Format> {
    let suffix = match (texel, element) {
        (Some(Scalar::Signed(64)), _) => "64i",
        (Some(Scalar::Unsigned(64)), _) => "64ui",
        (Some(Scalar::Signed(_)), _) | (None, Element::Signed(32 | 64)) => "32i",
        (Some(Scalar::Unsigned(_)), _) | (None, Element::Unsigned(32 | 64)) => "32ui",
        (_, Element::Unsigned(8)) => "8",
        (_, Element::Unsigned(16)) => "16",
        (_, Element::Signed(8)) => "8Snorm",
        (_, Element::Signed(16)) => "16Snorm",
        (_, Element::Float(16)) => "16f",
        _ => "32f",
    };
    Format::named(&format!("{}{suffix}", "Rgba".get(..channels)?))
}

pub(super) fn image(ty: ImageType, array: &Array) -> Result<Image> {
    let (axes, declared) = (axes(ty), Format::new(ty.format));
    let format = match array.shape.get(axes.len()..) {
        Some([]) => Some(1),
        Some(&[channels]) => Some(channels),
        _ => None,
    }
    .and_then(|channels| {
        declared
            .or(inferred(ty.texel, array.element, channels))
            .filter(|format| format.channels() == channels)
    });
    let Some(format) = format else {
        let channels = declared.map_or("1, 2 or 4".into(), |format| format.channels().to_string());
        let wanted = show_shape(axes.iter().map(|&axis| AXES[axis]).chain(["channels"]));
        let given = show_shape(array.shape.iter());
        return Err(refuse(format!(
            "it has the shape {wanted} with {channels} channels, and the array has {given}"
        )));
    };
    let mut lengths = [1; AXES.len()];
    for (&axis, &length) in axes.iter().zip(&array.shape) {
        lengths[axis] = length.try_into().unwrap_or(u32::MAX);
    }
    let [layers, depth, height, width, samples] = lengths;
    let image =
        Image { format, size: [width, height, depth], layers, levels: 1, samples, texels: Vec::new() };
    bounded(image.level_offset(1))?;
    Ok(Image { texels: texels(format, array)?, ..image })
}

fn texels(format: Format, array: &Array) -> Result<Vec<u8>> {
    let name = format.name();
    let is_normalized = matches!(format.numeric(), Numeric::Unorm | Numeric::Snorm);
    match stored(format) {
        Some(element) if element == array.element => return Ok(array.bytes.clone()),
        Some(element) if !is_normalized => {
            let bytes = |bits: u64| bits.to_le_bytes().into_iter().take(element.size());
            let mut texels = Vec::new();
            for bits in array.converted(element.scalar(), false) {
                texels.extend(bytes(bits?));
            }
            return Ok(texels);
        }
        // A 1 could mean full intensity, or the least step.
        element if is_normalized && !matches!(array.element, Element::Float(_)) => {
            let exact = element.map(|element| format!(" or {}", element.scalar())).unwrap_or_default();
            let given = array.element.scalar();
            return Err(refuse(format!(
                "its format {name} takes floats{exact}, and the array holds {given}"
            )));
        }
        _ => {}
    }
    let channels: Vec<Cell> =
        array.converted(format.scalar(), false).map(|bits| bits.map(Cell::exact)).collect::<Result<_>>()?;
    let mut texels = vec![0; channels.len() / format.channels() * format.size()];
    format.write_all(&channels, &mut texels).map(|()| texels)
}

/// The first mip level, with its channels as they are stored. Those of a packed format are widened to 32 bits.
pub(super) fn gather(ty: ImageType, image: &Image, contents: &Contents) -> Member {
    let &Image { format, size: [width, height, depth], layers, samples, .. } = image;
    let lengths = [layers, depth, height, width, samples];
    let shape = axes(ty).into_iter().map(|axis| lengths[axis] as usize).chain([format.channels()]).collect();
    let offsets = |step| (0..image.level_offset(1).min(contents.bytes.len())).step_by(step);
    if let Some(element) = stored(format) {
        let cells = offsets(element.size()).map(|offset| contents.cell(offset, element.size()));
        return Member::of(Vec::new(), element.scalar(), shape, cells);
    }
    let scalar = if format.numeric() == Numeric::Unsigned { Scalar::Unsigned(32) } else { Scalar::Float(32) };
    let narrow = |cell: Cell| Some(Cell { bits: scalar.encode(format.scalar().decode(cell.bits)), ..cell });
    let read = |offset| {
        format.read(&contents.bytes, &contents.error_bound, offset).into_iter().take(format.channels())
    };
    Member::of(Vec::new(), scalar, shape, offsets(format.size()).flat_map(read).map(narrow))
}
