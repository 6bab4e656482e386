//! Types, with their layout in memory.
//!
//! A type without layout decorations is laid out as OpenCL C would. A matrix takes its layout from the member
//! that holds it, so one SPIR-V type can be several types here.

mod minifloat;
mod scalar;

use std::ops::Index;

use spirel_core::grammar::{CooperativeMatrixUse, Dim, FPEncoding, ImageFormat, Op, StorageClass};
use spirel_core::scalar::{ScalarType, Shape};

pub use self::minifloat::{FloatFormat, Minifloat};
pub use self::scalar::Scalar;

/// A type's index in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);

/// What `OpTypeImage` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct ImageType {
    /// The type of a texel's components. A kernel's images have none.
    pub texel: Option<Scalar>,
    pub dim: Dim,
    /// Whether it is declared to hold depths.
    pub depth: bool,
    pub arrayed: bool,
    pub multisampled: bool,
    /// Whether it is read and written without a sampler.
    pub storage: bool,
    pub format: ImageFormat,
}

/// One member of a structure.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its name, or else its position.
    pub name: String,
    /// Its type.
    pub ty: TypeId,
    /// In bytes.
    pub offset: u32,
}

/// The elements of a vector or an array, or the columns of a matrix.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    /// Their type.
    pub ty: TypeId,
    /// A runtime array has none.
    pub count: Option<u32>,
    /// In bytes.
    pub stride: u32,
}

/// What a type is.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Kind {
    Void,
    Scalar(Scalar),
    Vector(Elements),
    Matrix(Elements),
    Array(Elements),
    Struct(Vec<Member>),
    /// `stride` is its `ArrayStride`.
    Pointer {
        class: StorageClass,
        pointee: TypeId,
        stride: Option<u32>,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
    /// An acceleration structure, a ray query or an event.
    Handle,
    /// It is, or holds, a type that cannot be used.
    Opaque(TypeError),
}

/// Why a type cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeError {
    /// What this opcode declares is not modelled.
    Opcode(Op),
    /// It is a float, in a format that is not modelled.
    Encoding(FPEncoding),
    /// It has far more parts than bytes, as they overlap or are empty.
    Crowded,
    /// It is an array whose length, the constant `id`, is 0, too large or undefined.
    Length {
        /// The constant.
        id: u32,
        /// What that comes to, if it is defined.
        value: Option<u64>,
    },
}

impl From<Op> for TypeError {
    fn from(op: Op) -> TypeError {
        TypeError::Opcode(op)
    }
}

/// A type and its layout. Sizes stop growing at `u32::MAX`.
#[derive(Clone, Debug)]
pub struct Type {
    /// What it is.
    pub kind: Kind,
    /// In bytes, with no element of a runtime array.
    pub size: u32,
    pub(crate) align: u32,
    /// How many scalars, pointers and handles it holds.
    pub(crate) cells: u32,
    /// How many steps a walk over it takes, with one element of a runtime array.
    pub(crate) parts: u64,
    /// If it is a cooperative matrix. Its kind is then the array of one invocation's elements.
    pub(crate) tile: Option<Tile>,
}

/// The shape of a cooperative matrix, whose elements are dealt out row by row to each invocation in turn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tile {
    pub rows: u32,
    pub columns: u32,
    /// How many invocations hold it.
    pub holders: u32,
    /// Whether those are a workgroup, and not a subgroup.
    pub is_workgroup: bool,
    /// Only a driver minds this.
    pub usage: CooperativeMatrixUse,
}

/// What a driver must offer for one product of cooperative matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixProduct {
    /// M, N and K: the rows and the columns of the result, and the length of each sum.
    pub size: [u32; 3],
    /// The component types of both factors, of the addend and of the result.
    pub scalars: [Scalar; 4],
    /// Whether an integer result is clamped to its range.
    pub saturates: bool,
}

impl Tile {
    /// How many elements each invocation holds.
    pub fn len(self) -> u32 {
        (self.rows * self.columns).div_ceil(self.holders)
    }

    /// The row and column of a holder's element `at`. Where there are too few, the first are dealt again.
    pub fn position(self, at: u32, holder: usize) -> [u32; 2] {
        let element = (at * self.holders + holder as u32) % (self.rows * self.columns);
        [element / self.columns, element % self.columns]
    }
}

impl Type {
    /// Its elements, if it is a vector, a matrix or an array.
    pub fn elements(&self) -> Option<Elements> {
        match self.kind {
            Kind::Vector(elements) | Kind::Matrix(elements) | Kind::Array(elements) => Some(elements),
            _ => None,
        }
    }

    /// Whether it has parts.
    pub fn is_composite(&self) -> bool {
        matches!(self.kind, Kind::Struct(_)) || self.elements().is_some()
    }
}

/// A part of a value that has no parts itself.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    /// In bytes, from the start of the value.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    /// Its type.
    pub ty: TypeId,
}

/// An event of [`Types::walk`].
#[derive(Clone, Copy, Debug)]
pub enum Visit<'a> {
    /// A composite begins.
    Enter(&'a Type),
    /// The part at this position comes next. A member has a name.
    Part(u32, Option<&'a str>),
    /// A scalar, a pointer or a handle.
    Leaf(Leaf),
    /// A composite ends.
    Leave(&'a Type),
}

/// The types of one module.
#[derive(Clone, Debug, Default)]
pub struct Types(Vec<Type>);

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.0[id.0 as usize]
    }
}

impl Types {
    /// The component type, the rows and columns, and the use of each cooperative matrix.
    pub fn cooperative_matrices(&self) -> impl Iterator<Item = (Scalar, [u32; 2], CooperativeMatrixUse)> {
        self.0.iter().filter_map(|ty| {
            let Tile { rows, columns, usage, .. } = ty.tile?;
            Some((self.scalar(ty.elements()?.ty)?, [rows, columns], usage))
        })
    }

    pub(crate) fn add(&mut self, ty: Type) -> TypeId {
        self.0.push(ty);
        TypeId(self.0.len() as u32 - 1)
    }

    pub(crate) fn redefine(&mut self, id: TypeId, kind: Kind) {
        self.0[id.0 as usize].kind = kind;
    }

    /// The type of a scalar, or of the lanes of a vector or a matrix.
    pub fn scalar(&self, mut ty: TypeId) -> Option<Scalar> {
        loop {
            match self[ty].kind {
                Kind::Scalar(scalar) => return Some(scalar),
                Kind::Vector(elements) | Kind::Matrix(elements) => ty = elements.ty,
                Kind::Array(elements) if self[ty].tile.is_some() => ty = elements.ty,
                _ => return None,
            }
        }
    }

    /// The shape of a scalar, a vector or a matrix. A pointer counts as an integer.
    pub fn shape(&self, ty: TypeId) -> Option<Shape> {
        let (rows, columns) = match self[ty].kind {
            Kind::Pointer { .. } => return Some(Shape::vector(ScalarType::Int(self[ty].size as u8 * 8), 1)),
            Kind::Matrix(columns) => (self[columns.ty].cells, columns.count?),
            _ => (self[ty].cells, 1),
        };
        let scalar = self.scalar(ty)?.lane();
        Some(Shape { scalar, rows: rows.try_into().ok()?, columns: columns.try_into().ok()? })
    }

    /// The type and the offset in bytes of the part at `index`. No runtime array has an end.
    pub fn part(&self, ty: TypeId, index: u32) -> Option<(TypeId, u32)> {
        if let Kind::Struct(members) = &self[ty].kind {
            return members.get(index as usize).map(|member| (member.ty, member.offset));
        }
        let elements = self[ty].elements().filter(|all| all.count.is_none_or(|count| index < count))?;
        Some((elements.ty, index.saturating_mul(elements.stride)))
    }

    /// The type of the part that `indexes` lead to, and how many cells lie before it.
    pub(crate) fn locate(&self, mut ty: TypeId, indexes: &[u32]) -> Option<(TypeId, u32)> {
        let mut before = 0u32;
        for &index in indexes {
            let (part, _) = self.part(ty, index)?;
            before = before.checked_add(match &self[ty].kind {
                Kind::Struct(members) => members[..index as usize]
                    .iter()
                    .try_fold(0, |sum, member| self[member.ty].cells.checked_add(sum))?,
                _ => self[part].cells.checked_mul(index)?,
            })?;
            ty = part;
        }
        Some((ty, before))
    }

    /// The runtime array that `ty` is or ends in, and its offset.
    pub fn runtime_array(&self, mut ty: TypeId) -> Option<(Elements, u32)> {
        let mut offset = 0u32;
        loop {
            match &self[ty].kind {
                Kind::Array(elements @ Elements { count: None, .. }) => return Some((*elements, offset)),
                Kind::Struct(members) => {
                    let last = members.last()?;
                    (ty, offset) = (last.ty, offset.saturating_add(last.offset));
                }
                _ => return None,
            }
        }
    }

    /// Calls `visit` on a value of `bytes` bytes, part by part. A runtime array takes what room there is.
    pub fn walk<'a>(&'a self, ty: TypeId, bytes: usize, mut visit: impl FnMut(Visit<'a>)) {
        let mut open: Vec<(TypeId, u32, u32)> = Vec::new();
        let mut next = Some((ty, 0));
        loop {
            match next.take() {
                Some((ty, offset)) if self[ty].is_composite() => {
                    visit(Visit::Enter(&self[ty]));
                    open.push((ty, offset, 0));
                }
                Some((ty, offset)) if self[ty].cells > 0 => {
                    visit(Visit::Leaf(Leaf { offset, size: self[ty].size, ty }))
                }
                _ => {}
            }
            let Some((ty, base, index)) = open.last_mut() else { return };
            next = self.part(*ty, *index).map(|(part, offset)| (part, base.saturating_add(offset)));
            if let (Kind::Array(elements), Some((_, offset))) = (&self[*ty].kind, next) {
                let fits = offset as usize + elements.stride as usize <= bytes && elements.stride > 0;
                next = next.filter(|_| self[elements.ty].cells > 0 && (fits || elements.count.is_some()));
            }
            match (&self[*ty].kind, next) {
                (_, None) => {
                    visit(Visit::Leave(&self[*ty]));
                    open.pop();
                    continue;
                }
                (Kind::Struct(members), _) => {
                    visit(Visit::Part(*index, Some(&members[*index as usize].name)))
                }
                _ => visit(Visit::Part(*index, None)),
            }
            *index += 1;
        }
    }

    /// The leaves of a value of `bytes` bytes, in order.
    pub fn leaves(&self, ty: TypeId, bytes: usize) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.walk(ty, bytes, |visit| {
            if let Visit::Leaf(leaf) = visit {
                leaves.push(leaf);
            }
        });
        leaves
    }

    /// The access path to the leaf at `offset`, such as `.lights[2].color[0]`.
    pub fn path(&self, ty: TypeId, bytes: usize, offset: u32) -> Option<String> {
        let (mut steps, mut found) = (Vec::new(), None);
        self.walk(ty, bytes, |visit| match visit {
            Visit::Enter(_) => steps.push((0, None)),
            Visit::Part(index, name) => *steps.last_mut().expect("a composite is open") = (index, name),
            Visit::Leave(_) => drop(steps.pop()),
            Visit::Leaf(leaf) if leaf.offset == offset => found = Some(steps.clone()),
            Visit::Leaf(_) => {}
        });
        let step =
            |(index, name): (u32, Option<&str>)| name.map_or(format!("[{index}]"), |name| format!(".{name}"));
        Some(found?.into_iter().map(step).collect())
    }

    /// A short name, such as `f32x4[3]`.
    pub fn name(&self, mut ty: TypeId) -> String {
        let mut suffix = String::new();
        while let Kind::Array(elements) = self[ty].kind {
            suffix += &elements.count.map_or("[]".into(), |count| format!("[{count}]"));
            ty = elements.ty;
        }
        let base = match (&self[ty].kind, self.scalar(ty).zip(self.shape(ty))) {
            (Kind::Vector(_), Some((scalar, shape))) => format!("{scalar}x{}", shape.rows),
            (Kind::Matrix(_), Some((scalar, shape))) => format!("{scalar}x{}x{}", shape.rows, shape.columns),
            (Kind::Scalar(scalar), _) => scalar.to_string(),
            (Kind::Struct(_), _) => "struct".into(),
            (Kind::Pointer { .. }, _) => "pointer".into(),
            (Kind::Image(image) | Kind::SampledImage(image), _) => format!("{} image", image.dim),
            _ => "handle".into(),
        };
        base + &suffix
    }
}
