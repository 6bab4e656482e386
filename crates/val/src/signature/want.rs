//! The type constraints from which signatures are built. Each can test a value, and describe itself in an error.

use std::fmt;

use super::CODE;
use crate::message::any_of;
use crate::module::{Form, Scalar};
use crate::prelude::*;

/// A width or a number of components.
#[derive(Clone, Copy)]
pub enum Size {
    Any,
    OneOf(&'static [u32]),
    OfResult,
    HalfOfResult,
    /// The size of the operand at this position.
    Of(usize),
    /// The width of a pointer.
    Address,
}

/// A scalar, vector or matrix.
#[derive(Clone, Copy)]
pub struct Number {
    scalars: u8,
    forms: u8,
    width: Size,
    lanes: Size,
}

/// A constraint on a value's type.
#[derive(Clone, Copy)]
pub enum Want {
    Any,
    Number(Number),
    /// The result type.
    Result,
    /// The scalar of the result type.
    Component,
    /// The type of the operand at this position.
    Like(usize),
    /// The scalar of the type of the operand at this position.
    ComponentOf(usize),
    /// The type of a member of the result.
    Member(usize),
    /// A type that this opcode declares.
    Type(Op),
    /// A structure with these members.
    Struct(&'static [Want]),
    /// An array of this length, or with 0 of any.
    Array(u32, &'static Want),
    /// A matrix with so many of these columns.
    Matrix(u32, &'static Want),
    /// A pointer into one of these classes, or with none into any. An untyped one may point to anything.
    Pointer(&'static Want, &'static [StorageClass]),
    /// A variable itself, in one of these classes.
    Variable(&'static [StorageClass]),
    Constant(&'static Want),
    Either(&'static Want, &'static Want),
    Both(&'static Want, &'static Want),
    ExecutionScope,
    MemoryScope,
    /// Memory semantics, with the position of the scope to which they apply.
    Semantics(usize),
}

const fn number(scalars: u8, forms: u8) -> Want {
    Want::Number(Number { scalars, forms, width: Size::Any, lanes: Size::Any })
}

// A plural name, such as `FLOATS`, admits a scalar or a vector.
pub const ANY: Want = Want::Any;
pub const RESULT: Want = Want::Result;
pub const COMPONENT: Want = Want::Component;
pub const VOID: Want = Want::Type(Op::TypeVoid);
pub const BOOL: Want = number(Scalar::BOOL, Form::SCALAR);
pub const INT: Want = number(Scalar::INT, Form::SCALAR);
pub const UINT: Want = number(Scalar::UNSIGNED, Form::SCALAR);
pub const FLOAT: Want = number(Scalar::FLOAT, Form::SCALAR);
pub const NUMBER: Want = number(Scalar::INT | Scalar::FLOAT, Form::SCALAR);
pub const BOOLS: Want = BOOL.or_form(Form::VECTOR);
pub const INTS: Want = INT.or_form(Form::VECTOR);
pub const UINTS: Want = UINT.or_form(Form::VECTOR);
pub const FLOATS: Want = FLOAT.or_form(Form::VECTOR);
pub const NUMBERS: Want = NUMBER.or_form(Form::VECTOR);
pub const VALUES: Want = number(Scalar::BOOL | Scalar::INT | Scalar::FLOAT, Form::SCALAR | Form::VECTOR);
pub const MATRIX: Want = number(Scalar::FLOAT, Form::MATRIX);
pub const COOPERATIVE: Want = number(Scalar::INT | Scalar::FLOAT, Form::COOPERATIVE);
pub const I32: Want = INT.bits(&[32]);
pub const U32: Want = UINT.bits(&[32]);
pub const F32: Want = FLOAT.bits(&[32]);
pub const VEC3: Want = F32.times(&[3]);
pub const SIZE: Want = INT.width(Size::Address);
pub const POINTER: Want = Want::Pointer(&ANY, &[]);
pub const EXECUTION: Want = Want::ExecutionScope;
pub const MEMORY: Want = Want::MemoryScope;

impl Want {
    const fn as_number(self) -> Number {
        let Want::Number(number) = self else { panic!("only numbers have forms and sizes") };
        number
    }

    const fn or_form(self, form: u8) -> Want {
        Want::Number(Number { forms: self.as_number().forms | form, ..self.as_number() })
    }

    pub const fn or_cooperative(self) -> Want {
        self.or_form(Form::COOPERATIVE)
    }

    pub const fn vector(self) -> Want {
        Want::Number(Number { forms: Form::VECTOR, ..self.as_number() })
    }

    pub const fn width(self, width: Size) -> Want {
        Want::Number(Number { width, ..self.as_number() })
    }

    pub const fn lanes(self, lanes: Size) -> Want {
        Want::Number(Number { lanes, ..self.as_number() })
    }

    pub const fn bits(self, widths: &'static [u32]) -> Want {
        self.width(Size::OneOf(widths))
    }

    /// A vector of one of these lengths.
    pub const fn times(self, lanes: &'static [u32]) -> Want {
        self.vector().lanes(Size::OneOf(lanes))
    }

    /// This constraint, with as many components as the result.
    pub const fn per_lane(self) -> Want {
        self.lanes(Size::OfResult)
    }

    /// This constraint, with the component count and width of the result.
    pub const fn sized_as_result(self) -> Want {
        self.per_lane().width(Size::OfResult)
    }

    /// Whether a type satisfies the constraint, which must not refer to other operands or the result.
    pub fn fits(&self, ty: Node<'_>) -> bool {
        self.admits(ty, ty, &Context { inst: ty, operands: &[] })
    }

    /// Requires that an operand of `inst`, which the specification calls `name`, satisfies the constraint.
    pub fn require(&self, inst: Node<'_>, value: Node<'_>, name: &str) -> Check {
        let (context, ty) = (Context { inst, operands: inst.args }, value.ty());
        ensure!(self.admits(value, ty, &context), "{name} must be {self}, but {value} has the type {ty}");
        Ok(())
    }

    /// Whether `value`, taken to be of the type `ty`, satisfies the constraint.
    #[inline]
    pub(super) fn admits(&self, value: Node<'_>, ty: Node<'_>, context: &Context<'_>) -> bool {
        match self {
            Want::Any => true,
            Want::Result => ty == context.inst.ty(),
            Want::Number(number) => number.admits(ty, context),
            _ => self.admits_rare(value, ty, context),
        }
    }

    fn admits_rare(&self, value: Node<'_>, ty: Node<'_>, context: &Context<'_>) -> bool {
        let result = context.inst.ty();
        let part = |want: &Want, part| want.admits(value, part, context);
        match *self {
            Want::Any | Want::Result | Want::Number(_) => self.admits(value, ty, context),
            Want::Component => ty == result.scalar_type(),
            Want::Like(at) => ty == context.type_of(at),
            Want::ComponentOf(at) => ty == context.type_of(at).scalar_type(),
            Want::Member(at) => ty == result.member(at),
            Want::Type(op) => ty.op == op,
            Want::Struct(members) => {
                ty.members().len() == members.len()
                    && members.iter().zip(ty.members()).all(|(want, ty)| part(want, ty))
            }
            Want::Array(0, element) => ty.op == Op::TypeArray && part(element, ty.element()),
            Want::Array(count, element) => {
                ty.op == Op::TypeArray
                    && ty.count().is_none_or(|it| it == u64::from(count))
                    && part(element, ty.element())
            }
            Want::Matrix(count, column) => {
                ty.op == Op::TypeMatrix && ty.word(1) == count && part(column, ty.element())
            }
            Want::Pointer(pointee, classes) => {
                (ty.op == Op::TypeUntypedPointerKHR
                    || ty.op == Op::TypePointer && part(pointee, ty.pointee()))
                    && (classes.is_empty() || classes.contains(&ty.class()))
            }
            Want::Variable(classes) => value.is_variable() && classes.contains(&value.class()),
            Want::Constant(want) => value.is_constant() && part(want, ty),
            Want::Either(a, b) => part(a, ty) || part(b, ty),
            Want::Both(a, b) => part(a, ty) && part(b, ty),
            Want::ExecutionScope | Want::MemoryScope | Want::Semantics(_) => ty.is_int32(),
        }
    }
}

/// The instruction that a row is applied to.
pub(super) struct Context<'m> {
    pub inst: Node<'m>,
    pub operands: &'m [u32],
}

impl<'m> Context<'m> {
    pub fn operand(&self, at: usize) -> Node<'m> {
        self.inst.module.node(self.operands.get(at).copied().unwrap_or(0))
    }

    fn type_of(&self, at: usize) -> Node<'m> {
        self.operand(at).ty()
    }

    #[inline]
    pub fn require(&self, want: &Want, value: Node<'m>, at: usize) -> Check {
        let (inst, ty) = (self.inst, value.ty());
        ensure!(
            want.admits(value, ty, self),
            "operand {} of {} must be {want}, but {value} has the type {ty}",
            at + 1,
            inst.name()
        );
        Ok(())
    }
}

impl Number {
    #[inline]
    fn admits(&self, ty: Node<'_>, context: &Context<'_>) -> bool {
        let (shape, result) = (ty.shape(), context.inst.ty());
        let has_width = match self.width {
            Size::Any => true,
            Size::OneOf(widths) => widths.contains(&shape.width),
            Size::OfResult => shape.width == result.shape().width,
            Size::HalfOfResult => shape.width == result.shape().width / 2,
            Size::Of(at) => shape.width == context.type_of(at).shape().width,
            Size::Address => shape.width == ty.module.pointer_width(),
        };
        let has_lanes = match self.lanes {
            Size::OneOf(lanes) => lanes.contains(&shape.lanes) || shape.lanes == 0,
            Size::OfResult => ty.has_lanes_of(result),
            Size::Of(at) => ty.has_lanes_of(context.type_of(at)),
            _ => true,
        };
        ty.is_of(self.forms, self.scalars) && has_width && has_lanes
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = |set: u8, names: &[(u8, &'static str)]| {
            any_of(names.iter().filter(|it| set & it.0 != 0).map(|it| it.1))
        };
        let integer = if self.scalars & Scalar::SIGNED == 0 { "unsigned integer" } else { "integer" };
        let scalars = [(Scalar::BOOL, "Boolean"), (Scalar::INT, integer), (Scalar::FLOAT, "float")];
        let forms = [
            (Form::SCALAR, "scalar"),
            (Form::VECTOR, "vector"),
            (Form::MATRIX, "matrix"),
            (Form::COOPERATIVE, "cooperative matrix"),
        ];
        write!(f, "a {} of {} type", named(self.forms, &forms), named(self.scalars, &scalars))?;
        for (size, unit) in [(self.width, "bits"), (self.lanes, "components")] {
            match size {
                Size::Any => {}
                Size::OneOf(sizes) => write!(f, ", with {} {unit}", any_of(sizes))?,
                Size::OfResult => write!(f, ", with as many {unit} as the result")?,
                Size::HalfOfResult => write!(f, ", with half as many {unit} as the result")?,
                Size::Of(at) => write!(f, ", with as many {unit} as operand {}", at + 1)?,
                Size::Address => write!(f, ", with as many {unit} as a physical pointer")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for Want {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Want::Any => f.write_str("anything"),
            Want::Number(number) => number.fmt(f),
            Want::Result => f.write_str("of the result type"),
            Want::Component => f.write_str("of the result's component type"),
            Want::Like(at) => write!(f, "of the type of operand {}", at + 1),
            Want::ComponentOf(at) => write!(f, "of the component type of operand {}", at + 1),
            Want::Member(at) => write!(f, "of the type of the result's member {at}"),
            Want::Type(op) => write!(f, "an {op}"),
            Want::Struct(members) => {
                write!(f, "a structure of {} members", members.len())?;
                members.iter().try_for_each(|member| write!(f, "; one is {member}"))
            }
            Want::Array(0, element) => write!(f, "an array, each element {element}"),
            Want::Array(count, element) => write!(f, "an array of {count}, each {element}"),
            Want::Matrix(count, column) => write!(f, "a matrix of {count} columns, each {column}"),
            Want::Pointer(Want::Any, []) => f.write_str("a pointer"),
            Want::Pointer(pointee, []) => write!(f, "a pointer to what is {pointee}"),
            Want::Pointer(pointee, classes) => {
                write!(f, "a {} pointer to what is {pointee}", any_of(classes))
            }
            Want::Variable(classes) => write!(f, "a {} variable", any_of(classes)),
            Want::Constant(want) => write!(f, "a constant that is {want}"),
            Want::Either(a, b) => write!(f, "{a}, or {b}"),
            Want::Both(a, b) => write!(f, "{a}, and {b}"),
            Want::ExecutionScope | Want::MemoryScope => f.write_str("a scope, which is a 32-bit integer"),
            Want::Semantics(_) => f.write_str("memory semantics, which are a 32-bit integer"),
        }
    }
}
