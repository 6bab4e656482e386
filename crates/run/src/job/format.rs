//! Texel formats.

use spirel_core::grammar::{ImageChannelDataType, ImageChannelOrder, ImageFormat, Kind};
use spirel_core::scalar::number::{decode_float, encode_float, sign_extend, truncate};

use crate::types::Scalar;
use crate::{Cell, ErrorBound};

/// How a channel's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Numeric {
    Float,
    Unorm,
    Snorm,
    Signed,
    Unsigned,
}

/// One of SPIR-V's image formats. Red has the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    name: ImageFormat,
    numeric: Numeric,
    /// A channel that it lacks has no bits.
    widths: [u8; 4],
}

impl Format {
    /// The format of that name, unless it is `Unknown`. Channels, widths and numeric type are all parsed from the
    /// name.
    pub fn new(name: ImageFormat) -> Option<Format> {
        let text = name.entry()?.name();
        let suffixes = [
            ("ui", Numeric::Unsigned),
            ("i", Numeric::Signed),
            ("f", Numeric::Float),
            ("Snorm", Numeric::Snorm),
        ];
        let numeric =
            suffixes.iter().find(|(suffix, _)| text.ends_with(suffix)).map_or(Numeric::Unorm, |row| row.1);
        let widths = match name {
            ImageFormat::R11fG11fB10f => [11, 11, 10, 0],
            ImageFormat::Rgb10A2 | ImageFormat::Rgb10a2ui => [10, 10, 10, 2],
            _ => {
                let channels = text.find(|letter: char| letter.is_ascii_digit())?;
                let width = text.trim_matches(char::is_alphabetic).parse().ok()?;
                std::array::from_fn(|channel| if channel < channels { width } else { 0 })
            }
        };
        Some(Format { name, numeric, widths })
    }

    /// The format that is spelt `name`, such as `Rgba8`.
    pub fn named(name: &str) -> Option<Format> {
        Format::new(ImageFormat(Kind::ImageFormat.table().by_name(name)?.value()))
    }

    /// A format that holds every value of `texel`.
    pub fn widest(texel: Scalar) -> Format {
        let name = match texel {
            Scalar::Signed(64) => ImageFormat::R64i,
            Scalar::Unsigned(64) => ImageFormat::R64ui,
            Scalar::Signed(_) => ImageFormat::Rgba32i,
            Scalar::Unsigned(_) => ImageFormat::Rgba32ui,
            Scalar::Float(_) | Scalar::Minifloat(_) | Scalar::Bool => ImageFormat::Rgba32f,
        };
        Format::new(name).expect("these formats are known")
    }

    /// Its name.
    pub fn name(self) -> ImageFormat {
        self.name
    }

    /// How its channels are read.
    pub fn numeric(self) -> Numeric {
        self.numeric
    }

    /// The bits in its red channel.
    pub fn width(self) -> u8 {
        self.widths[0]
    }

    /// How many channels it has.
    pub fn channels(self) -> usize {
        self.widths.iter().filter(|&&width| width > 0).count()
    }

    /// Its two parts as a kernel knows them, if OpenCL has it.
    pub fn in_opencl(self) -> Option<(ImageChannelOrder, ImageChannelDataType)> {
        use ImageChannelDataType as T;
        let order = match self.channels() {
            1 => ImageChannelOrder::R,
            2 => ImageChannelOrder::RG,
            _ => ImageChannelOrder::RGBA,
        };
        let ty = match (self.numeric, self.width()) {
            (Numeric::Float, 16) => T::HalfFloat,
            (Numeric::Float, 32) => T::Float,
            (Numeric::Unorm, 8) => T::UnormInt8,
            (Numeric::Unorm, 16) => T::UnormInt16,
            (Numeric::Snorm, 8) => T::SnormInt8,
            (Numeric::Snorm, 16) => T::SnormInt16,
            (Numeric::Signed, 8) => T::SignedInt8,
            (Numeric::Signed, 16) => T::SignedInt16,
            (Numeric::Signed, 32) => T::SignedInt32,
            (Numeric::Unsigned, 8) => T::UnsignedInt8,
            (Numeric::Unsigned, 16) => T::UnsignedInt16,
            (Numeric::Unsigned, 32) => T::UnsignedInt32,
            _ => return None,
        };
        Some((order, ty))
    }

    /// The bytes in a texel.
    pub fn size(self) -> usize {
        self.widths.iter().map(|&width| usize::from(width)).sum::<usize>() / 8
    }

    /// The type in which [`Format::read`] gives channels and [`Format::write`] takes them.
    pub fn scalar(self) -> Scalar {
        match self.numeric {
            Numeric::Signed => Scalar::Signed(64),
            Numeric::Unsigned => Scalar::Unsigned(64),
            _ => Scalar::Float(64),
        }
    }

    /// An integer cut down to what the narrowest channel holds. A float stays as it is.
    pub(crate) fn wrapped(self, cell: Cell) -> Cell {
        let width = self.widths[self.channels() - 1];
        match self.scalar() {
            Scalar::Float(_) => cell,
            _ => Cell::exact(self.decode(truncate(cell.bits, width), width)),
        }
    }

    pub(crate) fn suits(self, texel: Scalar) -> bool {
        matches!(self.scalar(), Scalar::Float(_)) == matches!(texel, Scalar::Float(_))
    }

    /// The bytes that hold a channel, as an offset and a size, and its lowest bit within them.
    fn field(self, channel: usize) -> (usize, usize, u8) {
        let before: u8 = self.widths[..channel].iter().sum();
        match self.width() % 8 {
            0 => (usize::from(before / 8), usize::from(self.width() / 8), 0),
            _ => (0, self.size(), before),
        }
    }

    /// The texel at `offset`. Missing channels are 0, or 1 for alpha. Empty `error_bound` stands for exact bytes.
    pub fn read(self, texels: &[u8], error_bound: &[ErrorBound], offset: usize) -> [Cell; 4] {
        std::array::from_fn(|channel| {
            let width = self.widths[channel];
            if width == 0 {
                return Cell::exact(self.scalar().encode(if channel == 3 { 1.0 } else { 0.0 }));
            }
            let (start, size, shift) = self.field(channel);
            let cell = Cell::read(texels, error_bound, offset + start, size);
            Cell { bits: self.decode(truncate(cell.bits >> shift, width), width), ..cell }
        })
    }

    /// Stores a texel at `offset`. An integer that does not fit is undefined.
    pub fn write(
        self,
        texel: [Cell; 4],
        texels: &mut [u8],
        error_bound: &mut Vec<ErrorBound>,
        offset: usize,
    ) {
        let mut field = Cell::default();
        for (channel, cell) in texel.into_iter().enumerate().take(self.channels()) {
            let (width, (start, size, shift)) = (self.widths[channel], self.field(channel));
            let bits = self.encode(cell.bits, width);
            let stored = self.decode(bits, width);
            let doubt = match self.scalar() {
                Scalar::Float(_) if cell.error_bound >= ErrorBound::UNSURE => cell.error_bound,
                Scalar::Float(_) if cell.error_bound == ErrorBound::EXACT && stored == cell.bits => {
                    cell.error_bound
                }
                // The value may round to the other side, and a device may take either neighbour.
                Scalar::Float(_) => {
                    let step = (f64::from_bits(self.decode(bits ^ 1, width)) - f64::from_bits(stored)).abs();
                    ErrorBound::within(cell.error_bound.distance() + step)
                }
                _ if stored != cell.bits => ErrorBound::UNDEFINED,
                _ => cell.error_bound,
            };
            let lower = if shift == 0 { Cell::default() } else { field };
            field = Cell { bits: lower.bits | bits << shift, error_bound: lower.error_bound.max(doubt) };
            field.write(texels, error_bound, offset + start, size);
        }
    }

    /// Writes the `channels` of one texel after another. It then fails if one was out of range, and so was not merely rounded.
    pub(crate) fn write_all(self, channels: &[Cell], texels: &mut [u8]) -> spirel_core::Result<()> {
        for (given, bytes) in channels.chunks(self.channels()).zip(texels.chunks_exact_mut(self.size())) {
            let texel = std::array::from_fn(|channel| given.get(channel).copied().unwrap_or_default());
            self.write(texel, bytes, &mut Vec::new(), 0);
        }
        let widths = self.widths[..self.channels()].iter().cycle();
        channels.iter().zip(widths).find(|&(cell, &width)| !self.holds(cell.bits, width)).map_or(
            Ok(()),
            |(cell, _)| {
                let (number, name) = (self.scalar().show(cell.bits), self.name());
                Err(super::refuse(format!("{number} is out of the range of its format {name}")))
            },
        )
    }

    fn holds(self, bits: u64, width: u8) -> bool {
        // This leaves room for the rounding of the arithmetic that made the number.
        const SLACK: f64 = 1e-6;
        let stored = self.decode(self.encode(bits, width), width);
        let [number, kept] = [bits, stored].map(f64::from_bits);
        match self.numeric {
            Numeric::Unsigned | Numeric::Signed => stored == bits,
            Numeric::Unorm => (-SLACK..=1.0 + SLACK).contains(&number),
            Numeric::Snorm => (-1.0 - SLACK..=1.0 + SLACK).contains(&number),
            Numeric::Float if width < 16 && number < -SLACK => false,
            Numeric::Float => kept.is_finite() == number.is_finite(),
        }
    }

    fn decode(self, bits: u64, width: u8) -> u64 {
        let greatest = |width| truncate(u64::MAX, width) as f64;
        match self.numeric {
            Numeric::Unsigned => bits,
            Numeric::Signed => sign_extend(bits, width) as u64,
            Numeric::Unorm => (bits as f64 / greatest(width)).to_bits(),
            Numeric::Snorm => (sign_extend(bits, width) as f64 / greatest(width - 1)).max(-1.0).to_bits(),
            // The small floats are halves without a sign or the lowest bits.
            Numeric::Float if width < 16 => decode_float(bits << (15 - width), 16).to_bits(),
            Numeric::Float => decode_float(bits, width).to_bits(),
        }
    }

    fn encode(self, bits: u64, width: u8) -> u64 {
        let x = f64::from_bits(bits);
        let scaled =
            |low, width| libm::roundeven(x.clamp(low, 1.0) * truncate(u64::MAX, width) as f64) as i64;
        let bits = match self.numeric {
            Numeric::Unsigned | Numeric::Signed => bits,
            Numeric::Unorm => scaled(0.0, width) as u64,
            Numeric::Snorm => scaled(-1.0, width - 1) as u64,
            Numeric::Float if width < 16 => encode_float(if x < 0.0 { 0.0 } else { x }, 16) >> (15 - width),
            Numeric::Float => encode_float(x, width),
        };
        truncate(bits, width)
    }
}
