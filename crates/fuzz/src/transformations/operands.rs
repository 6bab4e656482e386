//! Replaces operands by other values, where a fact permits it.

use spirel_core::scalar::number::truncate;
use spirel_core::scalar::{Shape, Value};

use super::prelude::*;
use crate::program::Location;
use crate::program::Operand;
use crate::uniforms::KnownUniform;

/// Uses a known synonym.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UseSynonym {
    at: Use,
    synonym: Name,
}

impl UseSynonym {
    fn choices(p: &Program, at: Operand) -> impl Iterator<Item = Id> {
        let is_fit =
            move |&id: &Id| p.ty(id) == at.ty && p.is_available(id, at.point) && p.may_have_synonym(id);
        p.facts.synonyms(at.value).filter(is_fit)
    }
}

impl Transform for UseSynonym {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (at, operand) = p.any_use(rng, |at| Self::choices(p, at).next().is_some())?;
        Some(UseSynonym { at, synonym: p.name(rng.pick(&Self::choices(p, operand).collect::<Vec<_>>())?) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (at, synonym) = (p.subject(self.at)?, p.id(self.synonym)?);
        require!(Self::choices(p, at).any(|choice| choice == synonym));

        p.replace(at, synonym);
        Some(())
    }
}

/// Uses any value where the value does not matter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UseAnything {
    at: Use,
    value: Filler,
}

impl Transform for UseAnything {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (at, operand) = p.any_use(rng, |at| p.is_irrelevant_use(at))?;
        Some(UseAnything { at, value: p.any_filler(rng, operand.ty, operand.point) })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let at = p.operand(self.at).filter(|&at| p.is_irrelevant_use(at))?;

        let value = p.fill(self.value, at.ty, at.point);
        p.replace(at, value);
        Some(())
    }
}

/// The bits of an operand that is a scalar constant.
fn constant(p: &Program, at: Operand) -> Option<u64> {
    p.constant_bits(at.value).filter(|_| p.may_have_synonym(at.value))
}

/// The constant `a - b` of an integer type.
fn difference(p: &mut Program, ty: Id, a: u64, b: u64) -> Id {
    let width = p.shape(ty).map_or(64, |shape| shape.scalar.width());
    p.scalar_constant(ty, truncate(a.wrapping_sub(b), width))
}

/// Gets a constant from the uniform that the fact at position `fact` speaks of. A float must be the same, an
/// integer has the difference added, and a boolean comes from comparing the uniform with what it is known to be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UseUniform {
    at: Use,
    fact: usize,
}

/// Whether a float is sure to equal itself.
fn is_ordinary(shape: Shape, bits: u64) -> bool {
    let value = Value::from_fn(shape, |_| bits);
    !value.has_nan() && !value.has_infinity()
}

impl UseUniform {
    fn suits(p: &Program, at: Operand, fact: &KnownUniform, ty: Id) -> bool {
        let is_int = p.op(ty) == Op::TypeInt;
        constant(p, at).is_some_and(|bits| match p.op(at.ty) {
            Op::TypeBool => is_int || p.shape(ty).is_some_and(|shape| is_ordinary(shape, fact.bits)),
            _ => at.ty == ty && (is_int || bits == fact.bits),
        })
    }
}

impl Transform for UseUniform {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let fact = rng.below(p.facts.uniforms.len());
        let known = p.facts.uniforms.get(fact)?;
        let ty = known.locate(p)?.ty;
        Some(UseUniform { at: p.any_use(rng, |at| Self::suits(p, at, known, ty))?.0, fact })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut at, fact) = (p.subject(self.at)?, p.facts.uniforms.get(self.fact)?.clone());
        let Location { variable, ty, .. } = fact.locate(p)?;
        let bits = constant(p, at).filter(|_| Self::suits(p, at, &fact, ty))?;

        p.module.list_in_interfaces(variable);
        let path: Vec<Id> =
            [variable].into_iter().chain(fact.path.iter().map(|&index| p.u32_constant(index))).collect();
        let pointer_type = p.pointer_type(StorageClass::Uniform, ty);
        let pointer = p.compute(&mut at.point, Op::AccessChain, pointer_type, &path);
        let mut value = p.load_from(&mut at.point, pointer);
        if ty != at.ty {
            let ops = if p.op(ty) == Op::TypeInt {
                [Op::INotEqual, Op::IEqual]
            } else {
                [Op::FOrdNotEqual, Op::FOrdEqual]
            };
            let known = p.scalar_constant(ty, fact.bits);
            value = p.compute(&mut at.point, ops[bits as usize], at.ty, &[value, known]);
        } else if bits != fact.bits {
            let rest = difference(p, ty, bits, fact.bits);
            value = p.compute(&mut at.point, Op::IAdd, ty, &[value, rest]);
        }
        p.replace_by_synonym(at, value);
        Some(())
    }
}

/// Hides a constant in a specialisation constant that nobody sets. No optimiser may fold that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UseSpecConstant {
    at: Use,
}

impl Transform for UseSpecConstant {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        // Conditions come first, since they keep dead code alive.
        let wants_bool = !rng.one_in(3);
        let is_fit = |at: Operand| constant(p, at).is_some() && wants_bool == (p.op(at.ty) == Op::TypeBool);
        Some(UseSpecConstant { at: p.any_use(rng, is_fit)?.0 })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        /// Well above the ids that applications use.
        const FIRST_ID: u32 = 10_000;
        let at = p.subject(self.at)?;
        let op = match p.op(at.value) {
            Op::ConstantTrue => Op::SpecConstantTrue,
            Op::ConstantFalse => Op::SpecConstantFalse,
            Op::Constant => Op::SpecConstant,
            _ => return None,
        };
        let taken = p.globals().iter().filter_map(|&id| p.literal(p.decoration(id, Decoration::SpecId)?, 1));
        let id = taken.max().unwrap_or(0).checked_add(1)?.max(FIRST_ID);

        let words = Operands::from_slice(p.operands(at.value));
        let hidden = p.create(op, at.ty, &words);
        p.decorate(hidden, Decoration::SpecId, &[id.into()]);
        p.push_global(hidden);
        p.replace(at, hidden);
        Some(())
    }
}

/// Computes a boolean constant by comparing two numbers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UseComparison {
    at: Use,
    ty: Name,
    numbers: [i8; 2],
}

impl Transform for UseComparison {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (at, _) = p.any_use(rng, |at| p.op(at.ty) == Op::TypeBool && constant(p, at).is_some())?;
        let ty = p.any_type(rng, |ty| matches!(p.op(ty), Op::TypeInt | Op::TypeFloat))?;
        Some(UseComparison { at, ty, numbers: [rng.small(), rng.small()] })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut at, ty) = (p.subject(self.at)?, p.plain_type(self.ty)?);
        require!(p.op(at.ty) == Op::TypeBool);
        let wants_less = (constant(p, at)? == 1) == (self.numbers[0] < self.numbers[1]);
        let op = match (p.op(ty), wants_less) {
            (Op::TypeInt, true) => Op::SLessThan,
            (Op::TypeInt, false) => Op::SGreaterThanEqual,
            (Op::TypeFloat, true) => Op::FOrdLessThan,
            (Op::TypeFloat, false) => Op::FOrdGreaterThanEqual,
            _ => return None,
        };

        let numbers = self.numbers.map(|number| p.number(ty, number));
        let truth = p.compute(&mut at.point, op, at.ty, &numbers);
        p.replace_by_synonym(at, truth);
        Some(())
    }
}

/// Declares a scalar constant once more, in another way, and uses that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RestateConstant {
    at: Use,
    form: ConstantForm,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum ConstantForm {
    Twin,
    Null,
    /// An `OpSpecConstantOp` on constants: a sum that has this term, or a negation.
    Operation(i8),
}

impl RestateConstant {
    fn suits(p: &Program, at: Operand, form: ConstantForm) -> bool {
        constant(p, at).is_some_and(|bits| match form {
            ConstantForm::Twin => true,
            ConstantForm::Null => bits == 0,
            ConstantForm::Operation(_) => p.op(at.ty) != Op::TypeFloat,
        })
    }
}

impl Transform for RestateConstant {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let operation = ConstantForm::Operation(rng.small());
        let form = rng.pick(&[ConstantForm::Twin, ConstantForm::Null, operation, operation])?;
        Some(RestateConstant { at: p.any_use(rng, |at| Self::suits(p, at, form))?.0, form })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let at = p.subject(self.at).filter(|&at| Self::suits(p, at, self.form))?;
        let bits = constant(p, at)?;

        let restated = match self.form {
            ConstantForm::Twin => p.duplicate(at.value),
            ConstantForm::Null => p.create(Op::ConstantNull, at.ty, &[]),
            ConstantForm::Operation(_) if p.op(at.ty) == Op::TypeBool => {
                let opposite = p.bool_constant(bits == 0);
                p.create(Op::SpecConstantOp, at.ty, &[u32::from(Op::LogicalNot.0).into(), opposite.into()])
            }
            ConstantForm::Operation(term) => {
                let (term, rest) = (p.number(at.ty, term), difference(p, at.ty, bits, term as u64));
                p.create(Op::SpecConstantOp, at.ty, &[u32::from(Op::IAdd.0).into(), term.into(), rest.into()])
            }
        };
        p.push_global(restated);
        p.replace_by_synonym(at, restated);
        Some(())
    }
}
