//! The inputs and outputs of a stage.

use spirel_core::grammar::BuiltIn;

use crate::types::TypeId;
use crate::vulkan::VertexFormat;

/// How a fragment shader's input is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// With perspective correction.
    #[default]
    Smooth,
    /// Linearly on the screen.
    NoPerspective,
    /// Not at all: it has the value of the provoking vertex.
    Flat,
    /// By the shader, which reads the value of each vertex: `PerVertexKHR` or `ExplicitInterpAMD`.
    Explicit,
}

impl Interpolation {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Interpolation::Smooth => "smooth",
            Interpolation::NoPerspective => "noperspective",
            Interpolation::Flat => "flat",
            Interpolation::Explicit => "explicit",
        }
    }
}

/// Where in a fragment an input is interpolated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Sampling {
    /// At its centre.
    #[default]
    Center,
    /// Within the part that the primitive covers.
    Centroid,
    /// At each sample.
    Sample,
}

impl Sampling {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Sampling::Center => "center",
            Sampling::Centroid => "centroid",
            Sampling::Sample => "sample",
        }
    }
}

/// Where transform feedback captures an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct TransformFeedback {
    /// The buffer's number.
    pub buffer: u32,
    /// The bytes from one vertex to the next in that buffer.
    pub stride: u32,
    /// The output's offset within a vertex, in bytes.
    pub offset: u32,
    /// The output's size, in bytes.
    pub size: u64,
}

/// An input or an output, or a member of one. A member has the qualifiers of its variable too.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InterfaceVariable {
    /// The result id of the variable in its module.
    pub variable: u32,
    /// Which member of the variable it is, if it is one.
    pub member: Option<u32>,
    /// Its name, or else that of its block.
    pub name: Option<String>,
    /// Its type, without the outer array if it is [`arrayed`](Self::arrayed).
    pub ty: TypeId,
    /// Whether it is declared as an array with an element for each vertex or primitive.
    pub arrayed: bool,
    /// The built-in that it is.
    pub built_in: Option<BuiltIn>,
    /// Its first location. That of a block whose members have their own is the least of theirs.
    pub location: Option<u32>,
    /// How many locations its type takes.
    pub locations: u32,
    /// Its first component within each location.
    pub component: u32,
    /// How many components of 32 bits its type takes, in all its locations together.
    pub components: u32,
    /// Which source of dual-source blending a fragment shader's output is.
    pub index: u32,
    /// The format of the attribute that feeds a vertex input, and any others in its location. A matrix or an array
    /// has an attribute of this format for each column or element.
    pub format: Option<VertexFormat>,
    /// How it is interpolated.
    pub interpolation: Interpolation,
    /// Where it is interpolated.
    pub sampling: Sampling,
    /// Whether it belongs to a whole patch of a tessellation shader.
    pub patch: bool,
    /// Whether it belongs to a primitive of a mesh shader.
    pub per_primitive: bool,
    /// Whether it is `Invariant`.
    pub invariant: bool,
    /// Whether it is `RelaxedPrecision`.
    pub relaxed_precision: bool,
    /// The vertex stream of a geometry shader's output.
    pub stream: u32,
    /// Where it is captured, if it is.
    pub transform_feedback: Option<TransformFeedback>,
    /// Whether the entry point statically uses it.
    pub used: bool,
    /// The members of a block or a struct, each with its location. A member lists none of its own.
    pub members: Vec<InterfaceVariable>,
}

impl InterfaceVariable {
    /// Its members, or itself if it has none.
    pub fn parts(&self) -> &[InterfaceVariable] {
        if self.members.is_empty() { std::slice::from_ref(self) } else { &self.members }
    }
}
