//! Type queries. What each type contains at any depth is summarised once, in order of declaration, so no query
//! recurses.

use bitflags::bitflags;
use spirel_core::grammar::FPEncoding;
use spirel_core::section::declares_type;

use super::Mark;
use crate::prelude::*;

/// The kind of a scalar, as one bit of a set.
pub struct Scalar;

impl Scalar {
    pub const BOOL: u8 = 1;
    pub const SIGNED: u8 = 2;
    pub const UNSIGNED: u8 = 4;
    pub const FLOAT: u8 = 8;
    pub const INT: u8 = Self::SIGNED | Self::UNSIGNED;
}

/// How a type arranges its scalars, as one bit of a set.
pub struct Form;

impl Form {
    pub const SCALAR: u8 = 1;
    pub const VECTOR: u8 = 2;
    pub const MATRIX: u8 = 4;
    pub const COOPERATIVE: u8 = 8;
    /// Any other type.
    const OTHER: u8 = 16;
}

/// The summary of a type that signatures are matched against.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// A [`Scalar`], or 0.
    pub scalar: u8,
    /// A [`Form`], or 0 for what is not a type.
    pub form: u8,
    /// The size in bytes of the largest scalar at any depth.
    pub largest: u8,
    /// The bits of a scalar. A Boolean has one.
    pub width: u32,
    /// The components of a vector or the columns of a matrix. It is 0 if specialisation decides.
    pub lanes: u32,
    /// The nesting depth of structures.
    pub depth: u32,
}

bitflags! {
    /// What a type is or contains, without following pointers.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct TypeFlags: u32 {
        const BOOL = 1;
        const BITS_8 = 1 << 1;
        const BITS_16 = 1 << 2;
        /// A small scalar that the module may only load, store and convert.
        const STORAGE_ONLY_8 = 1 << 3;
        const STORAGE_ONLY_16 = 1 << 4;
        const STORAGE_ONLY = Self::STORAGE_ONLY_8.bits() | Self::STORAGE_ONLY_16.bits();
        const BFLOAT = 1 << 5;
        const FLOAT8 = 1 << 6;
        const MICROSCALING = 1 << 7;
        const SUB_BYTE = 1 << 8;
        const RUNTIME_ARRAY = 1 << 9;
        const MATRIX = 1 << 10;
        const COOPERATIVE_MATRIX = 1 << 11;
        const SPECIALIZED_VECTOR = 1 << 12;
        const LOGICAL_POINTER = 1 << 13;
        const PHYSICAL_POINTER = 1 << 14;
        /// An opaque type that a descriptor heap can hold.
        const DESCRIPTOR = 1 << 15;
        const OTHER_OPAQUE = 1 << 16;
        const NO_NULL = 1 << 17;
        const BLOCK = 1 << 18;
        /// An offset or a stride.
        const LAYOUT = 1 << 19;
        /// An integer or a 64-bit float.
        const NOT_INTERPOLATED = 1 << 20;
        const SAMPLED_IMAGE = 1 << 21;
        const LOCATION = 1 << 22;
        const IMAGE_OR_SAMPLER = 1 << 23;
        /// An array whose length is a specialisation constant.
        const SPECIALIZED_ARRAY = 1 << 24;
    }
}

impl TypeFlags {
    fn when(self, condition: bool) -> TypeFlags {
        if condition { self } else { TypeFlags::empty() }
    }
}

impl Module<'_> {
    /// Fills in the summary of each type, the root of each pointer, and which values have rules on their uses.
    pub(super) fn summarize_types(&mut self) {
        for index in 0..self.records.len() {
            let node = Node::new(self, &self.records[index]);
            if node.is_typed() {
                mark_value(node);
                if let Some(base) = node.base() {
                    self.records[index].root = base.root;
                }
            } else if node.id != 0 && node.op != Op::Label {
                self.summarize_declaration(index);
            }
        }
    }

    fn summarize_declaration(&mut self, index: usize) {
        let node = self.at(index as u32);
        if matches!(node.op, op!(TypeFunction | DecorationGroup)) || has_restricting_decoration(node) {
            node.mark(Mark::Restricted);
        }
        if node.function != super::NONE || !declares_type(node.op) {
            return;
        }
        let root = if node.is_array() { node.element().root } else { node.index };
        let summary = (shape(node), holds(node));
        let restricting = TypeFlags::STORAGE_ONLY | TypeFlags::LOGICAL_POINTER | TypeFlags::PHYSICAL_POINTER;
        if summary.1.intersects(restricting) || node.op == Op::TypeSampledImage {
            node.mark(Mark::Restricts);
        }
        if summary.0.form != 0 && node.op != Op::TypeFunction {
            node.mark(Mark::ValueType);
        }
        let details = self.details_mut(index);
        (details.shape, details.holds) = summary;
        self.records[index].root = root;
    }
}

#[inline]
fn mark_value(value: Node<'_>) {
    let ty = value.ty();
    let is_restricted = ty.is(Mark::Restricts)
        || value.details != 0 && has_restricting_decoration(value)
        || matches!(value.op, op!(Function | SampledImage))
        || value.import().is_some_and(|import| import.non_semantic);
    let is_address = || {
        matches!(value.op, op!(Variable | AccessChain | InBoundsAccessChain | FunctionParameter))
            && ty.is_pointer()
    };
    value.marks.set(match is_restricted {
        false => Mark::Value as u16 | Mark::Accessible as u16,
        true if is_address() => Mark::Value as u16 | Mark::Accessible as u16 | Mark::Restricted as u16,
        true => Mark::Value as u16 | Mark::Restricted as u16,
    });
}

fn has_restricting_decoration(node: Node<'_>) -> bool {
    node.has(Decoration::FPRoundingMode)
        || node.has(Decoration::BuiltIn)
        || node.function == super::NONE
            && node.op == Op::SpecConstantOp
            && node.has(Decoration::NoContraction)
}

fn shape(ty: Node<'_>) -> Shape {
    let width = ty.word(0);
    let scalar = |scalar, width: u32| Shape {
        scalar,
        form: Form::SCALAR,
        largest: (width / 8) as u8,
        width,
        lanes: 1,
        depth: 0,
    };
    let of_parts = |form, lanes| Shape { form, lanes, ..ty.element().shape() };
    let other = Shape { form: Form::OTHER, ..Shape::default() };
    match ty.op {
        Op::TypeBool => scalar(Scalar::BOOL, 1),
        Op::TypeInt => scalar(if ty.word(1) == 0 { Scalar::UNSIGNED } else { Scalar::SIGNED }, width),
        Op::TypeFloat => scalar(Scalar::FLOAT, width),
        Op::TypeVector => of_parts(Form::VECTOR, ty.word(1)),
        Op::TypeVectorIdEXT => of_parts(Form::VECTOR, ty.earlier(1).value().unwrap_or(0) as u32),
        Op::TypeMatrix => of_parts(Form::MATRIX, ty.word(1)),
        op!(TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV) => of_parts(Form::COOPERATIVE, 0),
        op!(TypePointer | TypeUntypedPointerKHR) => Shape { largest: 8, ..other },
        op!(TypeArray | TypeRuntimeArray) => Shape { largest: ty.element().shape().largest, ..other },
        Op::TypeStruct => Shape {
            largest: ty.members().map(|member| member.shape().largest).max().unwrap_or(0),
            depth: 1 + ty.members().map(|member| member.shape().depth).max().unwrap_or(0),
            ..other
        },
        _ => other,
    }
}

fn holds(ty: Node<'_>) -> TypeFlags {
    let module = ty.module;
    let small = |width, capability| match width {
        8 => TypeFlags::BITS_8 | TypeFlags::STORAGE_ONLY_8.when(module.is_shader && !module.has(capability)),
        16 => {
            TypeFlags::BITS_16 | TypeFlags::STORAGE_ONLY_16.when(module.is_shader && !module.has(capability))
        }
        _ => TypeFlags::empty(),
    };
    // A member may be a forward-declared pointer, which has no summary yet.
    let part = |part: Node<'_>| if part.is_pointer() { pointer_holds(part) } else { part.details().holds };
    let own = match (ty.op, ty.args) {
        (Op::TypeBool, _) => TypeFlags::BOOL,
        (Op::TypeInt, &[width, ..]) => {
            TypeFlags::NOT_INTERPOLATED
                | small(width, if width == 8 { Capability::Int8 } else { Capability::Int16 })
        }
        (Op::TypeFloat, &[width]) => {
            small(width, Capability::Float16) | TypeFlags::NOT_INTERPOLATED.when(width == 64)
        }
        (Op::TypeFloat, &[width, encoding]) => match FPEncoding(encoding) {
            FPEncoding::BFloat16KHR => TypeFlags::BFLOAT,
            FPEncoding::Float8E4M3EXT | FPEncoding::Float8E5M2EXT => TypeFlags::FLOAT8,
            _ => TypeFlags::MICROSCALING | TypeFlags::SUB_BYTE.when(width < 8),
        },
        (Op::TypeVector, _) => part(ty.arg(0)),
        (Op::TypeArray, _) => {
            part(ty.arg(0)) | TypeFlags::SPECIALIZED_ARRAY.when(ty.arg(1).is_spec_constant())
        }
        (Op::TypeVectorIdEXT, _) => {
            part(ty.arg(0)) | TypeFlags::SPECIALIZED_VECTOR.when(ty.arg(1).value().is_none())
        }
        (Op::TypeMatrix, _) => part(ty.arg(0)) | TypeFlags::MATRIX,
        (Op::TypeRuntimeArray, _) => part(ty.arg(0)) | TypeFlags::RUNTIME_ARRAY | TypeFlags::NO_NULL,
        (op!(TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV), _) => {
            part(ty.arg(0)) | TypeFlags::COOPERATIVE_MATRIX
        }
        (Op::TypeStruct, _) => ty.args_from(0).map(part).fold(TypeFlags::empty(), TypeFlags::union),
        (op!(TypePointer | TypeUntypedPointerKHR), _) => return pointer_holds(ty),
        (op!(TypeImage | TypeSampler | TypeSampledImage), _) => {
            let combined = TypeFlags::SAMPLED_IMAGE.when(ty.op == Op::TypeSampledImage);
            TypeFlags::DESCRIPTOR | TypeFlags::NO_NULL | TypeFlags::IMAGE_OR_SAMPLER | combined
        }
        (op!(TypeAccelerationStructureKHR | TypeBufferEXT), _) => TypeFlags::DESCRIPTOR | TypeFlags::NO_NULL,
        (Op::TypeTensorARM, _) => TypeFlags::DESCRIPTOR | TypeFlags::NO_NULL.when(ty.args.len() < 3),
        (op!(TypeEvent | TypeDeviceEvent | TypeReserveId | TypeQueue), _) => TypeFlags::OTHER_OPAQUE,
        (op!(TypeOpaque | TypePipe | TypePipeStorage | TypeNamedBarrier | TypeRayQueryKHR), _)
        | (op!(TypeHitObjectNV | TypeHitObjectEXT), _) => TypeFlags::OTHER_OPAQUE | TypeFlags::NO_NULL,
        _ => TypeFlags::NO_NULL,
    };
    ty.decorations().iter().fold(own, |holds, applied| match applied.kind {
        decoration!(Block | BufferBlock) => holds | TypeFlags::BLOCK,
        Decoration::Location => holds | TypeFlags::LOCATION,
        decoration!(Offset | OffsetIdEXT | ArrayStride | ArrayStrideIdEXT | MatrixStride) => {
            holds | TypeFlags::LAYOUT
        }
        _ => holds,
    })
}

fn pointer_holds(ty: Node<'_>) -> TypeFlags {
    match ty.class() {
        StorageClass::PhysicalStorageBuffer => TypeFlags::PHYSICAL_POINTER | TypeFlags::NO_NULL,
        _ if ty.module.is_logical() => TypeFlags::LOGICAL_POINTER,
        _ => TypeFlags::empty(),
    }
}

impl<'m> Node<'m> {
    #[inline]
    pub fn is_type(self) -> bool {
        self.shape().form != 0
    }

    /// Whether it is or contains any of `what`.
    #[inline]
    pub fn holds(self, what: TypeFlags) -> bool {
        self.details().holds.intersects(what)
    }

    /// Whether it has one of these [`Form`]s, and one of these [`Scalar`]s.
    #[inline]
    pub fn is_of(self, forms: u8, scalars: u8) -> bool {
        self.shape().form & forms != 0 && self.shape().scalar & scalars != 0
    }

    #[inline]
    pub fn is_int(self) -> bool {
        self.op == Op::TypeInt
    }

    pub fn is_int32(self) -> bool {
        self.is_int() && self.shape().width == 32
    }

    /// Whether it is an integer or float scalar.
    pub fn is_number(self) -> bool {
        matches!(self.op, op!(TypeInt | TypeFloat))
    }

    /// Whether it is an integer or float scalar or vector.
    pub fn is_numeric(self) -> bool {
        self.is_of(Form::SCALAR | Form::VECTOR, Scalar::INT | Scalar::FLOAT)
    }

    pub fn is_vector(self) -> bool {
        self.shape().form == Form::VECTOR
    }

    pub fn is_cooperative(self) -> bool {
        self.shape().form == Form::COOPERATIVE
    }

    pub fn is_array(self) -> bool {
        matches!(self.op, op!(TypeArray | TypeRuntimeArray))
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        matches!(self.op, op!(TypePointer | TypeUntypedPointerKHR))
    }

    pub fn is_logical_pointer(self) -> bool {
        self.is_pointer() && self.holds(TypeFlags::LOGICAL_POINTER)
    }

    pub fn is_block(self) -> bool {
        self.op == Op::TypeStruct && (self.has(Decoration::Block) || self.has(Decoration::BufferBlock))
    }

    /// The storage class of a pointer type or a variable.
    #[inline]
    pub fn class(self) -> StorageClass {
        StorageClass(if self.is_pointer() || self.is_variable() { self.word(0) } else { u32::MAX })
    }

    /// What a typed pointer points to.
    #[inline]
    pub fn pointee(self) -> Node<'m> {
        if self.op == Op::TypePointer { self.arg(1) } else { self.module.missing() }
    }

    /// The element, column or component of a type that repeats one.
    #[inline]
    pub fn element(self) -> Node<'m> {
        match self.op {
            op!(TypeVector | TypeVectorIdEXT | TypeMatrix | TypeArray | TypeRuntimeArray | TypeTensorARM)
            | op!(TypeCooperativeMatrixKHR | TypeCooperativeMatrixNV | TypeNodePayloadArrayAMDX) => {
                self.member(0)
            }
            _ => self.module.missing(),
        }
    }

    /// A member of a structure. Only a pointer may be declared later, so a descent always ends.
    #[inline]
    pub fn member(self, at: usize) -> Node<'m> {
        let part = self.arg(at);
        if part.index < self.index || part.is_pointer() { part } else { self.module.missing() }
    }

    /// The members of a structure. Other types have none.
    pub fn members(self) -> impl DoubleEndedIterator<Item = Node<'m>> + ExactSizeIterator {
        (0..if self.op == Op::TypeStruct { self.args.len() } else { 0 }).map(move |at| self.member(at))
    }

    /// The scalar of a vector or matrix. Any other type is returned as it is.
    #[inline]
    pub fn scalar_type(self) -> Node<'m> {
        match self.shape().form {
            Form::VECTOR | Form::COOPERATIVE => self.element(),
            Form::MATRIX => self.element().element(),
            _ => self,
        }
    }

    /// The element of an array. Any other type is returned as it is.
    pub fn without_array(self) -> Node<'m> {
        if self.is_array() { self.element() } else { self }
    }

    /// The innermost element type, below all levels of arrays.
    pub fn without_arrays(self) -> Node<'m> {
        self.module.at(self.root)
    }

    /// The number of parts in a composite, unless it depends on specialisation or is known only at run time.
    pub fn count(self) -> Option<u64> {
        match self.op {
            op!(TypeVector | TypeMatrix) => Some(self.word(1).into()),
            op!(TypeArray | TypeVectorIdEXT) => self.arg(1).value(),
            Op::TypeStruct => Some(self.args.len() as u64),
            _ => None,
        }
    }

    /// Whether both have as many components, as far as is known before specialisation.
    #[inline]
    pub fn has_lanes_of(self, other: Node<'_>) -> bool {
        let (a, b) = (self.shape(), other.shape());
        a.form == b.form && (a.lanes == b.lanes || a.lanes == 0 || b.lanes == 0)
    }

    /// A short description of a type, for messages.
    pub(super) fn describe(self) -> String {
        let Shape { scalar, form, width, lanes, .. } = self.shape();
        let scalar = match scalar {
            Scalar::BOOL => "bool".to_owned(),
            Scalar::SIGNED => format!("i{width}"),
            Scalar::UNSIGNED => format!("u{width}"),
            Scalar::FLOAT => format!("f{width}"),
            _ if self.is_pointer() => return format!("{} pointer", self.class()),
            _ => return self.op.to_string(),
        };
        match form {
            Form::SCALAR => scalar,
            Form::VECTOR if lanes > 0 => format!("{scalar}x{lanes}"),
            Form::MATRIX => format!("{lanes} columns of {scalar}x{}", self.element().shape().lanes),
            _ => format!("{} of {scalar}", self.op),
        }
    }
}
