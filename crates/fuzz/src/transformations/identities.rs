//! The optimiser's exact rules, run backwards: a value that looks like a rule's result is computed by its pattern.

use std::sync::{Arc, LazyLock};

use spirel_core::scalar::{ScalarType, Shape};
use spirel_rules::{Form, Identity, Natives, parse};

use super::prelude::*;
use crate::program::Operand;

/// A step holds its rule as text, so that it outlives changes to the built-in rules.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Equation {
    text: Arc<str>,
    identity: Arc<Identity>,
}

impl From<Equation> for String {
    fn from(equation: Equation) -> String {
        equation.text.to_string()
    }
}

impl TryFrom<String> for Equation {
    type Error = String;

    fn try_from(text: String) -> Result<Equation, String> {
        let rules = parse(&text, &Natives::default()).map_err(|error| error.to_string())?;
        let identity = rules.first().and_then(|rule| rule.identity());
        let identity = identity.ok_or_else(|| format!("the rule `{text}` cannot be run backwards"))?;
        Ok(Equation { text: text.into(), identity: identity.into() })
    }
}

static BUILT_IN: LazyLock<Vec<Equation>> = LazyLock::new(|| {
    let files = spirel_opt::BUILT_IN_RULE_FILES.iter();
    let rules =
        files.flat_map(|(_, text)| parse(text, &Natives::default()).expect("the built-in rules parse"));
    // Each goes through its text, so that its terms are numbered as they will be in a replay.
    rules.filter_map(|rule| Equation::try_from(rule.identity()?.to_string()).ok()).collect()
});

/// Computes the value `at` by the pattern of `rule`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunRuleBackwards {
    at: Use,
    rule: Equation,
    /// For the variables that only the pattern has, in order.
    free: Vec<Filler>,
}

/// The values that are bound to the terms of a rule's result.
struct Binding {
    values: Vec<Option<Id>>,
    /// The type of the integer terms, if the result has any.
    int_type: Option<Id>,
}

fn bind(p: &Program, identity: &Identity, at: Operand) -> Option<Binding> {
    let mut binding = Binding { values: vec![None; identity.terms.len()], int_type: None };
    let mut pending = vec![(identity.result, at.value)];
    while let Some((index, value)) = pending.pop() {
        let (term, ty) = (&identity.terms[index], p.ty(value));
        require!(p.has_lanes_of(ty, if term.is_bool { Op::TypeBool } else { Op::TypeInt }));
        require!(p.lane_count(ty) == p.lane_count(at.ty) && p.may_have_synonym(value));
        require!(term.is_bool || *binding.int_type.get_or_insert(ty) == ty);
        require!(*binding.values[index].get_or_insert(value) == value);
        match &term.form {
            Form::Variable => {}
            Form::Number(number) => require!(p.constant_value(value)? == number.at(p.shape(ty)?)?),
            Form::Inst(op, operands) => {
                require!(p.op(value) == *op);
                pending.extend(operands.iter().copied().zip(p.args(value)));
            }
        }
    }
    Some(binding)
}

fn free_variables(identity: &Identity, binding: &Binding) -> impl Iterator<Item = usize> {
    let is_free = |&index: &usize| {
        matches!(identity.terms[index].form, Form::Variable) && binding.values[index].is_none()
    };
    (0..=identity.pattern).filter(is_free)
}

impl Transform for RunRuleBackwards {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (at, operand) =
            p.any_subject(rng, |ty| p.has_lanes_of(ty, Op::TypeInt) || p.has_lanes_of(ty, Op::TypeBool))?;
        let bound = |rule: &'static Equation| Some((rule, bind(p, &rule.identity, operand)?));
        let first = rng.below(BUILT_IN.len());
        let (rule, binding) = BUILT_IN[first..].iter().chain(&BUILT_IN[..first]).find_map(bound)?;
        let free = free_variables(&rule.identity, &binding).map(|index| {
            let lanes = if rule.identity.terms[index].is_bool { Op::TypeBool } else { Op::TypeInt };
            let is_fit =
                |value| p.has_lanes_of(p.ty(value), lanes) && !p.is_constant(value) && p.is_defined(value);
            let value = p.any_value(rng, operand.point, is_fit);
            value.map_or_else(|| Filler::Number(rng.small()), |value| Filler::Value(p.name(value)))
        });
        Some(RunRuleBackwards { at, rule: rule.clone(), free: free.collect() })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut at, identity) = (p.subject(self.at)?, &*self.rule.identity);
        let (binding, shape) = (bind(p, identity, at)?, p.shape(at.ty)?);
        let free: Vec<usize> = free_variables(identity, &binding).collect();
        let int_shape = match binding.int_type {
            Some(ty) => p.shape(ty)?,
            None => Shape { scalar: ScalarType::Int(32), ..shape },
        };
        let bool_shape = Shape { scalar: ScalarType::Bool, ..shape };
        let shape_of = |index: usize| if identity.terms[index].is_bool { bool_shape } else { int_shape };
        let mut numbers = Vec::new();
        for (index, term) in identity.terms[..=identity.pattern].iter().enumerate() {
            if let Form::Number(number) = term.form {
                numbers.push((index, number.at(shape_of(index))?));
            }
        }

        let type_of = |p: &mut Program, index: usize| match binding.int_type {
            Some(ty) if !identity.terms[index].is_bool => ty,
            _ => {
                let lane = p.scalar_type(shape_of(index).scalar);
                p.shaped_type(lane, shape)
            }
        };
        let mut values: Vec<Id> = binding.values.iter().map(|value| value.unwrap_or_default()).collect();
        for (position, &index) in free.iter().enumerate() {
            let (ty, filler) =
                (type_of(p, index), self.free.get(position).copied().unwrap_or(Filler::Number(1)));
            values[index] = p.fill_defined(filler, ty, at.point);
        }
        for (index, value) in numbers {
            let ty = type_of(p, index);
            values[index] = p.constant(ty, &value);
        }
        for (index, term) in identity.terms[..=identity.pattern].iter().enumerate() {
            if let Form::Inst(op, operands) = &term.form {
                let (ty, args) =
                    (type_of(p, index), operands.iter().map(|&at| values[at]).collect::<Vec<_>>());
                values[index] = p.compute(&mut at.point, *op, ty, &args);
            }
        }
        p.replace_by_synonym(at, values[identity.pattern]);
        Some(())
    }
}
