//! The table of types, and their names in GLSL.

use std::fmt;
use std::ops::Index;

use spirel_core::binary::NumberType;
use spirel_core::grammar::{Dim, FPEncoding, ImageFormat, Op};
use spirel_core::view::layout::matrix_vectors;

/// How deep types may nest. It is SPIR-V's limit on structs, and on the indices that reach into any type.
pub(crate) const MAX_DEPTH: usize = 255;

/// How many characters of a struct's name are repeated wherever its type is named.
const MAX_NAME: usize = 256;

/// A position in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub(crate) u32);

impl TypeId {
    /// The position as a number, from 0.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A Boolean or a number, with its width in bits. It displays as its name in GLSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// A Boolean.
    Bool,
    /// An unsigned integer.
    Unsigned(u32),
    /// A signed integer.
    Signed(u32),
    /// An IEEE 754 float.
    Float(u32),
    /// A float of another format, such as bfloat16.
    Encoded(u32, FPEncoding),
}

impl Scalar {
    pub(crate) fn declared_by(op: Op, operands: &[u32]) -> Option<Scalar> {
        if op == Op::TypeBool {
            return Some(Scalar::Bool);
        }
        Some(match NumberType::declared_by(op, operands)? {
            NumberType::Int { width, signed: false } => Scalar::Unsigned(width),
            NumberType::Int { width, signed: true } => Scalar::Signed(width),
            NumberType::Float { width, encoding: None } => Scalar::Float(width),
            NumberType::Float { width, encoding: Some(encoding) } => Scalar::Encoded(width, encoding),
        })
    }

    /// Its size in bytes. A Boolean counts as a `VkBool32`.
    pub fn size(self) -> u64 {
        match self {
            Scalar::Bool => 4,
            Scalar::Unsigned(width)
            | Scalar::Signed(width)
            | Scalar::Float(width)
            | Scalar::Encoded(width, _) => width.div_ceil(8).max(1).into(),
        }
    }

    /// What comes before `vec`, `mat` or `image` in the name of a type that is made of it.
    fn prefix(self) -> String {
        match self {
            Scalar::Bool => "b".into(),
            Scalar::Unsigned(32) => "u".into(),
            Scalar::Signed(32) => "i".into(),
            Scalar::Float(32) => String::new(),
            Scalar::Float(64) => "d".into(),
            Scalar::Unsigned(width) => format!("u{width}"),
            Scalar::Signed(width) => format!("i{width}"),
            Scalar::Float(width) => format!("f{width}"),
            Scalar::Encoded(..) => format!("{self}_"),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Bool => f.write_str("bool"),
            Scalar::Unsigned(32) => f.write_str("uint"),
            Scalar::Signed(32) => f.write_str("int"),
            Scalar::Float(32) => f.write_str("float"),
            Scalar::Float(64) => f.write_str("double"),
            Scalar::Unsigned(width) => write!(f, "uint{width}_t"),
            Scalar::Signed(width) => write!(f, "int{width}_t"),
            Scalar::Float(width) => write!(f, "float{width}_t"),
            Scalar::Encoded(_, encoding) => write!(f, "{encoding}"),
        }
    }
}

/// The length of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Length {
    /// A constant.
    Fixed(u64),
    /// It depends on specialisation constants, and this is its value at their defaults.
    Specialized(u64),
    /// A constant that only the driver can evaluate.
    Unknown,
    /// The array is unbounded.
    Runtime,
}

impl Length {
    /// The number of elements, where the module shows it.
    pub fn get(self) -> Option<u64> {
        match self {
            Length::Fixed(length) | Length::Specialized(length) => Some(length),
            Length::Unknown | Length::Runtime => None,
        }
    }
}

/// An image, with or without a sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Image {
    /// The type of a texel's components. A kernel's images have none.
    pub texel: Option<Scalar>,
    /// Its dimensionality.
    pub dim: Dim,
    /// Whether it is declared as a depth image.
    pub depth: bool,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it is multisampled.
    pub multisampled: bool,
    /// Whether it is accessed without a sampler.
    pub storage: bool,
    /// Whether it is combined with a sampler.
    pub combined: bool,
    /// The format that a storage image declares, or `Unknown`.
    pub format: ImageFormat,
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match (self.dim, self.combined, self.storage) {
            (Dim::SubpassData, ..) => "subpassInput".into(),
            (dim, true, _) => format!("sampler{dim}"),
            (dim, _, true) => format!("image{dim}"),
            (dim, ..) => format!("texture{dim}"),
        };
        write!(f, "{}{kind}", self.texel.map(Scalar::prefix).unwrap_or_default())?;
        let suffixes =
            [(self.multisampled, "MS"), (self.arrayed, "Array"), (self.depth && self.combined, "Shadow")];
        suffixes.iter().filter(|(has, _)| *has).try_for_each(|(_, suffix)| f.write_str(suffix))
    }
}

/// How a member stores its matrix, or each matrix of its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct MatrixLayout {
    /// The bytes from one column to the next, or from one row to the next.
    pub stride: u64,
    /// Whether the components of a row are adjacent. This is SPIR-V's sense, which is the opposite of HLSL's.
    pub row_major: bool,
}

impl MatrixLayout {
    /// How many vectors a matrix is stored as, and how many components each has.
    pub(crate) fn vectors(self, columns: u32, rows: u32) -> (u64, u64) {
        let (vectors, components) = matrix_vectors(columns, rows, self.row_major);
        (vectors.into(), components.into())
    }
}

/// A member of a struct. Sizes are in bytes, and an unbounded array has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Member {
    /// Its name, if the module has one.
    pub name: Option<String>,
    /// Its type.
    pub ty: TypeId,
    /// Its offset in the struct. Where the module gives none, it is that of std430.
    pub offset: u64,
    /// Its size, with a whole stride for each element of an array and each vector of a matrix.
    pub size: u64,
    /// Its size without the padding at its end, in which HLSL may place the next member.
    pub unpadded_size: u64,
    /// The layout, if it is a matrix or an array of matrices.
    pub matrix: Option<MatrixLayout>,
}

/// A struct or a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Struct {
    /// Its name, if the module has one.
    pub name: Option<String>,
    /// Its members as they are declared, which need not be the order of their offsets.
    pub members: Vec<Member>,
    /// Where its last member ends, in bytes.
    pub size: u64,
    /// The same, without the padding at the end of that member.
    pub unpadded_size: u64,
}

impl Struct {
    /// Its members with their indices, in the order of their offsets.
    pub(crate) fn by_offset(&self) -> Vec<(usize, &Member)> {
        let mut members: Vec<_> = self.members.iter().enumerate().collect();
        members.sort_by_key(|(_, member)| (member.offset, member.size));
        members
    }
}

/// A type. Its parts are positions in the same [`Types`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// A scalar.
    Scalar(Scalar),
    /// A vector.
    Vector {
        /// The type of a component.
        scalar: Scalar,
        /// How many components it has.
        components: u32,
    },
    /// A matrix. Its [layout](Member::matrix) belongs to the member that holds it.
    Matrix {
        /// The type of a component.
        scalar: Scalar,
        /// How many columns it has.
        columns: u32,
        /// How many components a column has.
        rows: u32,
    },
    /// An array.
    Array {
        /// The type of an element.
        element: TypeId,
        /// How many elements it has.
        length: Length,
        /// The bytes from one element to the next. Where the module gives none, it is that of std430.
        stride: u64,
    },
    /// A struct.
    Struct(Struct),
    /// A pointer. In a block it is a buffer's device address, of 8 bytes.
    Pointer {
        /// What it points to. An untyped pointer does not say.
        pointee: Option<TypeId>,
        /// The bytes from one pointee to the next, if it can be indexed.
        stride: Option<u64>,
    },
    /// An image.
    Image(Image),
    /// A sampler.
    Sampler,
    /// An acceleration structure.
    AccelerationStructure,
    /// A tensor.
    Tensor,
    /// Any other type, or the contents of an untyped variable.
    Opaque,
}

impl Type {
    /// The types that it holds or points to.
    pub(crate) fn parts(&self) -> impl Iterator<Item = TypeId> {
        let (one, members) = match self {
            Type::Array { element, .. } => (Some(*element), &[][..]),
            Type::Pointer { pointee, .. } => (*pointee, &[][..]),
            Type::Struct(it) => (None, &it.members[..]),
            _ => (None, &[][..]),
        };
        one.into_iter().chain(members.iter().map(|member| member.ty))
    }

    /// The same type with other ids for its parts.
    pub(crate) fn renumbered(mut self, renumber: impl Fn(TypeId) -> TypeId) -> Type {
        match &mut self {
            Type::Array { element: part, .. } | Type::Pointer { pointee: Some(part), .. } => {
                *part = renumber(*part)
            }
            Type::Struct(it) => it.members.iter_mut().for_each(|member| member.ty = renumber(member.ty)),
            _ => {}
        }
        self
    }
}

/// The types of a [`Reflection`](crate::Reflection), indexed by [`TypeId`].
///
/// A type comes after its elements and members. Only a pointer can lead forwards, and so form a cycle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Types(pub(crate) Vec<Type>);

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, ty: TypeId) -> &Type {
        &self.0[ty.index()]
    }
}

impl Types {
    /// Every type, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (TypeId, &Type)> + ExactSizeIterator {
        self.0.iter().enumerate().map(|(index, ty)| (TypeId(index as u32), ty))
    }

    /// The struct `ty`, if it is one.
    pub fn as_struct(&self, ty: TypeId) -> Option<&Struct> {
        if let Type::Struct(it) = &self[ty] { Some(it) } else { None }
    }

    /// The members of `ty`. Only a struct has any.
    pub fn members(&self, ty: TypeId) -> &[Member] {
        self.as_struct(ty).map_or(&[], |it| &it.members)
    }

    /// The innermost element of `ty`, or `ty` itself if it is not an array.
    pub fn without_arrays(&self, mut ty: TypeId) -> TypeId {
        while let Type::Array { element, .. } = self[ty] {
            ty = element;
        }
        ty
    }

    /// How GLSL spells `ty`, such as `mat4x3[2]`, with a `*` for a pointer. An unnamed struct is `struct#` and its
    /// position.
    pub fn name(&self, ty: TypeId) -> String {
        self.name_with(ty, |ty, it| match &it.name {
            Some(name) => name.chars().take(MAX_NAME).collect(),
            None => format!("struct#{}", ty.0),
        })
    }

    pub(crate) fn name_with(
        &self,
        mut ty: TypeId,
        struct_name: impl Fn(TypeId, &Struct) -> String,
    ) -> String {
        // The dimensions since the last pointer, outermost first, and all that follows them.
        let (mut dimensions, mut rest) = (String::new(), String::new());
        for _ in 0..=MAX_DEPTH {
            let name = match &self[ty] {
                Type::Array { element, length, .. } => {
                    dimensions += &length.get().map_or("[]".into(), |length| format!("[{length}]"));
                    ty = *element;
                    continue;
                }
                Type::Pointer { pointee: Some(pointee), .. } => {
                    rest = format!("*{}{rest}", std::mem::take(&mut dimensions));
                    ty = *pointee;
                    continue;
                }
                Type::Pointer { pointee: None, .. } => "void*".into(),
                Type::Scalar(scalar) => scalar.to_string(),
                Type::Vector { scalar, components } => format!("{}vec{components}", scalar.prefix()),
                Type::Matrix { scalar, columns, rows } if columns == rows => {
                    format!("{}mat{rows}", scalar.prefix())
                }
                Type::Matrix { scalar, columns, rows } => format!("{}mat{columns}x{rows}", scalar.prefix()),
                Type::Struct(it) => struct_name(ty, it),
                Type::Image(image) => image.to_string(),
                Type::Sampler => "sampler".into(),
                Type::AccelerationStructure => "accelerationStructure".into(),
                Type::Tensor => "tensor".into(),
                Type::Opaque => "opaque".into(),
            };
            return name + &dimensions + &rest;
        }
        format!("...{dimensions}{rest}")
    }
}
