//! Images as PNG files. Channels are taken as they are, with no conversion from sRGB.

use std::io::Cursor;

use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};
use spirel_core::{Diagnostic, Result};

use crate::types::Scalar;
use crate::{Cell, Interface, Job, Key, Outcome, Port};

/// Eight bits each of red, green, blue and alpha, row by row from the top.
pub struct Picture {
    /// The width and the height.
    pub size: [u32; 2],
    /// Its pixels.
    pub pixels: Vec<[u8; 4]>,
}

/// Its code is not that of a bad job, as drawing and encoding fail with it too.
fn png_error(problem: impl ToString) -> Diagnostic {
    Diagnostic::new("png", problem.to_string())
}

impl Picture {
    /// Reads any PNG. Channels of 16 bits lose their lower half.
    pub fn decode(file: &[u8]) -> Result<Picture> {
        let mut decoder = Decoder::new(Cursor::new(file));
        decoder.set_transformations(Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().map_err(png_error)?;
        let room = reader.output_buffer_size().filter(|&bytes| bytes <= 1 << 30);
        let mut bytes = vec![0; room.ok_or_else(|| png_error("the picture is too large"))?];
        let frame = reader.next_frame(&mut bytes).map_err(png_error)?;
        let pixels =
            bytes[..frame.buffer_size()].chunks_exact(frame.color_type.samples()).map(|pixel| match *pixel {
                [grey] => [grey, grey, grey, 255],
                [grey, alpha] => [grey, grey, grey, alpha],
                _ => [pixel[0], pixel[1], pixel[2], pixel.get(3).copied().unwrap_or(255)],
            });
        Ok(Picture { size: [frame.width, frame.height], pixels: pixels.collect() })
    }

    /// Its PNG file.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, self.size[0], self.size[1]);
        encoder.set_color(ColorType::Rgba);
        encoder.set_depth(BitDepth::Eight);
        let mut writer = encoder.write_header().map_err(png_error)?;
        writer
            .write_image_data(self.pixels.as_flattened())
            .and_then(|()| writer.finish())
            .map_err(png_error)?;
        Ok(file)
    }

    /// What a fragment shader drew to its lowest location. A discarded pixel is transparent. A channel that is
    /// missing or undefined is 0, or opaque for alpha.
    pub fn of_frame(interface: &Interface, job: &Job, outcome: &Outcome) -> Result<Picture> {
        if interface.stage != crate::Stage::Fragment {
            return Err(png_error("only a fragment shader can draw a picture"));
        }
        let color = interface
            .resources
            .iter()
            .find(|resource| matches!(resource.key, Key::Output(Port::Location { .. })));
        let drawn = color.and_then(|color| Some((color, outcome.resources.get(&color.key)?)));
        let (color, contents) = drawn.ok_or_else(|| png_error("the shader has no colour output to draw"))?;
        let (types, size) = (&interface.types, interface.types[color.ty].size as usize);
        let leaves = types.leaves(color.ty, 0);
        let channel = |pixel: usize, at: usize| {
            let leaf = leaves.get(at)?;
            let cell = contents.cell(pixel * size + leaf.offset as usize, leaf.size as usize)?;
            (!cell.error_bound.is_undefined()).then_some(to_byte(types.scalar(leaf.ty)?, cell))
        };
        let pixel = |(pixel, &is_discarded): (usize, &bool)| match is_discarded {
            true => [0; 4],
            false => std::array::from_fn(|at| channel(pixel, at).unwrap_or(if at == 3 { 255 } else { 0 })),
        };
        Ok(Picture {
            size: [job.size[0], job.size[1]],
            pixels: outcome.discarded.iter().enumerate().map(pixel).collect(),
        })
    }
}

fn to_byte(scalar: Scalar, cell: Cell) -> u8 {
    (scalar.decode(cell.bits) * if matches!(scalar, Scalar::Float(_)) { 255.0 } else { 1.0 }).round() as u8
}
