//! Images and samplers.

use spirel_core::grammar::Dim;

use super::Format;
use crate::types::ImageType;

/// An image with its texels.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize))]
pub struct Image {
    /// How a texel is stored.
    pub format: Format,
    /// The width, height and depth of the first level. An axis that it lacks has 1.
    pub size: [u32; 3],
    /// The number of array layers. Each face of a cube is one.
    pub layers: u32,
    /// The number of mip levels.
    pub levels: u32,
    /// The number of samples in a pixel.
    pub samples: u32,
    /// Tightly packed: by level, layer, slice, row, column and sample.
    pub texels: Vec<u8>,
}

impl Image {
    /// The size of a mip level.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        self.size.map(|length| length.checked_shr(level).unwrap_or(0).max(1))
    }

    /// Where a mip level starts, in bytes. For the number of levels, that is the size of all.
    pub fn level_offset(&self, level: u32) -> usize {
        let bytes = |level| {
            let factors = self.level_size(level).into_iter().chain([self.layers, self.samples]);
            factors.fold(self.format.size(), |bytes, factor| bytes.saturating_mul(factor as usize))
        };
        (0..level).map(bytes).fold(0, usize::saturating_add)
    }

    /// Where a texel starts, in bytes, if the image has it.
    pub fn texel_offset(&self, level: i64, layer: i64, [x, y, z]: [i64; 3], sample: i64) -> Option<usize> {
        let level = u32::try_from(level).ok().filter(|&level| level < self.levels)?;
        let [width, height, depth] = self.level_size(level);
        let mut index = 0;
        for (at, count) in [(layer, self.layers), (z, depth), (y, height), (x, width), (sample, self.samples)]
        {
            index = index * count as usize + usize::try_from(at).ok().filter(|&at| at < count as usize)?;
        }
        Some(self.level_offset(level) + index * self.format.size())
    }

    /// Why it cannot be bound to a variable of type `ty`, if that is so.
    pub fn misfit(&self, ty: ImageType) -> Option<&'static str> {
        let faces = if ty.dim == Dim::Cube { 6 } else { 1 };
        let rules = [
            (!self.size.contains(&0) && self.layers > 0 && self.samples > 0, "it is empty"),
            ((1..=32).contains(&self.levels), "it needs from 1 to 32 levels"),
            (self.size[ty.axes()..].iter().all(|&length| length == 1), "it has too many dimensions"),
            (
                self.layers == faces || ty.arrayed && self.layers.is_multiple_of(faces),
                "its number of layers is wrong",
            ),
            (faces == 1 || self.size[0] == self.size[1], "the faces of a cube must be square"),
            (ty.multisampled || self.samples == 1, "it is multisampled"),
            (
                ty.texel.is_none_or(|texel| self.format.suits(texel)),
                "its format has the wrong kind of number",
            ),
        ];
        let broken = rules.iter().find(|(holds, _)| !holds).map(|&(_, problem)| problem);
        broken.or_else(|| {
            (self.texels.len() != self.level_offset(self.levels))
                .then_some("its texels do not match its size")
        })
    }
}

impl ImageType {
    /// How many axes one layer has.
    pub fn axes(self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::Buffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }
}

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[allow(missing_docs)]
pub enum Wrap {
    #[default]
    Repeat,
    Mirror,
    Edge,
    /// Transparent black.
    Border,
}

/// The test of a reference depth, on the left, against a texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "files", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "snake_case"))]
#[allow(missing_docs)]
pub enum Comparison {
    Less,
    #[default]
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// A sampler, with no anisotropy, bias or limit on the level of detail.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "files",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
pub struct Sampler {
    /// Whether it blends texels and levels. An integer image is never blended.
    pub linear: bool,
    /// For every axis.
    pub wrap: Wrap,
    /// Whether coordinates count texels.
    pub unnormalized: bool,
    /// For the instructions that compare depths.
    pub compare: Comparison,
}
