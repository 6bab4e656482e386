//! New types, constants and variables, for later steps to use.

use spirel_core::scalar::ScalarType;

use super::prelude::*;

/// Declares a plain type, unless the module has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddType {
    form: TypeForm,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum TypeForm {
    Bool,
    Int { signed: bool },
    Float,
    Vector(Name, u32),
    Matrix(Name, u32),
    Array(Name, u32),
    Struct(Vec<Name>),
}

impl Transform for AddType {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let count = rng.between(2, 4);
        let form = match rng.below(8) {
            0 => TypeForm::Bool,
            1 => TypeForm::Int { signed: rng.one_in(2) },
            2 => TypeForm::Float,
            3 => TypeForm::Vector(p.any_type(rng, |ty| p.is_scalar(ty))?, count),
            4 => TypeForm::Matrix(p.any_type(rng, |ty| p.op(ty) == Op::TypeVector)?, count),
            5 => TypeForm::Array(p.any_type(rng, |_| true)?, count),
            _ => TypeForm::Struct((0..count).map(|_| p.any_type(rng, |_| true)).collect::<Option<_>>()?),
        };
        Some(AddType { form })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let repeated = |p: &Program, element: Name, count: u32| {
            let element = p.plain_type(element)?;
            require!((2..=4).contains(&count) && p.fit_in_plain((0..count).map(|_| element)));
            Some(element)
        };
        let ty = match self.form {
            TypeForm::Bool => p.bool_type(),
            TypeForm::Float => p.scalar_type(ScalarType::Float(32)),
            TypeForm::Int { signed } => {
                let signedness = u32::from(signed && p.is_structured);
                p.intern(Op::TypeInt, Id::NONE, &[32.into(), signedness.into()])
            }
            TypeForm::Vector(lane, count) => {
                let lane = repeated(p, lane, count).filter(|&lane| p.is_scalar(lane))?;
                p.vector_type(lane, count)
            }
            TypeForm::Matrix(column, count) => {
                let column = repeated(p, column, count).filter(|&column| p.lane_count(column).is_some())?;
                require!(p.is_structured && p.has_lanes_of(column, Op::TypeFloat));
                p.intern(Op::TypeMatrix, Id::NONE, &[column.into(), count.into()])
            }
            TypeForm::Array(element, count) => {
                let element = repeated(p, element, count)?;
                p.array_type(element, count)
            }
            TypeForm::Struct(ref members) => {
                let members: Vec<Id> =
                    members.iter().map(|&name| p.plain_type(name)).collect::<Option<_>>()?;
                require!(p.fit_in_plain(members.iter().copied()));
                p.struct_type(&members)
            }
        };
        p.declare(ty);
        Some(())
    }
}

/// Declares a constant, a null constant or an undefined value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddConstant {
    ty: Name,
    value: Content,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Content {
    Number(i8),
    Null,
    Undefined,
}

impl Transform for AddConstant {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let contents = [Content::Number(rng.small()), Content::Null, Content::Undefined];
        Some(AddConstant { ty: p.any_type(rng, |_| true)?, value: rng.pick(&contents)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let ty = p.plain_type(self.ty)?;

        let constant = match self.value {
            Content::Number(number) => p.number(ty, number),
            Content::Null => p.intern(Op::ConstantNull, ty, &[]),
            Content::Undefined => p.undef(ty),
        };
        p.declare(constant);
        Some(())
    }
}

/// Declares a variable whose contents are irrelevant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddVariable {
    function: Name,
    ty: Name,
    private: bool,
}

impl Transform for AddVariable {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(AddVariable {
            function: p.any_function(rng)?,
            ty: p.any_type(rng, |_| true)?,
            private: rng.one_in(3),
        })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (function, ty) = (p.function_index(p.id(self.function)?)?, p.plain_type(self.ty)?);

        let variable = p.add_variable(function, ty, self.private);
        p.declare(variable);
        p.facts.irrelevant_pointees.insert(variable);
        Some(())
    }
}
