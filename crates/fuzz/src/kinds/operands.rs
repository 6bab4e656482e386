//! Operands that give way to other values, on the strength of a fact.

use super::prelude::*;
use crate::facts::KnownUniform;
use crate::program::Operand;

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

impl Kind for UseSynonym {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        let (at, operand) = p.any_use(dice, |at| Self::choices(p, at).next().is_some())?;
        Some(UseSynonym { at, synonym: p.name(dice.pick(&Self::choices(p, operand).collect::<Vec<_>>())?) })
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

impl Kind for UseAnything {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        let (at, operand) = p.any_use(dice, |at| p.is_irrelevant_use(at))?;
        Some(UseAnything { at, value: p.any_filler(dice, operand.ty, operand.point) })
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

/// Gets a constant from the uniform that the fact at position `fact` speaks of. A number is loaded if it is
/// the same, and a boolean is computed by comparing an integer with what it is known to be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct UseUniform {
    at: Use,
    fact: usize,
}

impl Program {
    /// The variable that a fact speaks of, and the type of its scalar.
    pub fn locate_uniform(&self, fact: &KnownUniform) -> Option<(Id, Id)> {
        let number = |id, decoration| self.literal(self.decoration(id, decoration)?, 1);
        let is_bound = |&&id: &&Id| {
            number(id, Decoration::DescriptorSet) == Some(fact.set)
                && number(id, Decoration::Binding) == Some(fact.binding)
        };
        let variable = *self.globals().iter().find(is_bound)?;
        let block = self.pointee(variable);
        require!(
            self.storage_class(variable)? == StorageClass::Uniform
                && self.has_decoration(block, Decoration::Block)
        );
        let pass = |ty, &index: &u32| (index < self.element_count(ty)?).then(|| self.element_type(ty, index));
        let ty = fact.path.iter().try_fold(block, pass)?;
        require!(self.is_scalar(ty) && self.is_plain(ty));
        require!(fact.bits.checked_shr(self.shape(ty)?.scalar.width().into()).unwrap_or(0) == 0);
        Some((variable, ty))
    }
}

impl UseUniform {
    fn suits(p: &Program, at: Operand, fact: &KnownUniform, ty: Id) -> bool {
        let is_comparable = p.op(at.ty) == Op::TypeBool && p.op(ty) == Op::TypeInt;
        constant(p, at).is_some_and(|bits| is_comparable || at.ty == ty && bits == fact.bits)
    }
}

impl Kind for UseUniform {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        let fact = dice.below(p.facts.uniforms.len());
        let known = p.facts.uniforms.get(fact)?;
        let (_, ty) = p.locate_uniform(known)?;
        Some(UseUniform { at: p.any_use(dice, |at| Self::suits(p, at, known, ty))?.0, fact })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut at, fact) = (p.subject(self.at)?, p.facts.uniforms.get(self.fact)?.clone());
        let (variable, ty) = p.locate_uniform(&fact)?;
        require!(Self::suits(p, at, &fact, ty));

        p.list_in_interfaces(variable);
        let path: Vec<Id> =
            [variable].into_iter().chain(fact.path.iter().map(|&index| p.u32_constant(index))).collect();
        let pointer_type = p.pointer_type(StorageClass::Uniform, ty);
        let pointer = p.compute(&mut at.point, Op::AccessChain, pointer_type, &path);
        let mut value = p.load_from(&mut at.point, pointer);
        if ty != at.ty {
            let op = if constant(p, at) == Some(1) { Op::IEqual } else { Op::INotEqual };
            let known = p.scalar_constant(ty, fact.bits);
            value = p.compute(&mut at.point, op, at.ty, &[value, known]);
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

impl Kind for UseSpecConstant {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        // Conditions come first, since they keep dead code alive.
        let wants_bool = !dice.one_in(3);
        let is_fit = |at: Operand| constant(p, at).is_some() && wants_bool == (p.op(at.ty) == Op::TypeBool);
        Some(UseSpecConstant { at: p.any_use(dice, is_fit)?.0 })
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

impl Kind for UseComparison {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        let (at, _) = p.any_use(dice, |at| p.op(at.ty) == Op::TypeBool && constant(p, at).is_some())?;
        let ty = p.any_type(dice, |ty| matches!(p.op(ty), Op::TypeInt | Op::TypeFloat))?;
        Some(UseComparison { at, ty, numbers: [dice.small(), dice.small()] })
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
