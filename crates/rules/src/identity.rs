//! Rules that are equations, and so can be run backwards.
//!
//! A rule may turn undefined behaviour into a value, which must not be reversed. So a rule counts only if its
//! operations are total, and it has no guard, no fast-math flag and at most one integer type.

use std::fmt;

use spirel_core::effects::{Effect, is_lanewise};
use spirel_core::grammar::{Class, Op};
use spirel_core::scalar::{ScalarType, Sort};

use crate::Rule;
use crate::number::Number;
use crate::rule::{Binds, Guard, NodeId, NodeKind};

/// Two expressions that are equal for all values of their variables, at any integer type and number of lanes.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The name of the rule.
    pub name: String,
    /// The parts of both sides, each after its operands.
    pub terms: Vec<Term>,
    /// The term that the rule matches.
    pub pattern: usize,
    /// The term that replaces it.
    pub result: usize,
}

/// One part of an [`Identity`].
#[derive(Clone, Debug)]
pub struct Term {
    /// Whether the term is a boolean rather than an integer.
    pub is_bool: bool,
    /// The term's operation.
    pub form: Form,
}

/// The operation of a [`Term`].
#[derive(Clone, Debug)]
pub enum Form {
    /// Any value.
    Variable,
    /// A constant.
    Number(Number),
    /// An instruction on earlier terms.
    Inst(Op, Vec<usize>),
}

fn is_total(op: Op) -> bool {
    let is_bitwise = matches!(op, Op::Not | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor);
    let is_regular = matches!(op.class(), Some(Class::Arithmetic | Class::RelationalAndLogical));
    (is_bitwise || is_regular) && Effect::of(op) == Effect::Pure
}

impl Rule {
    /// The rule as an equation, if it is one.
    pub fn identity(&self) -> Option<Identity> {
        let (&[pattern], &[result]) = (&self.roots[..], &self.results[..]) else { return None };
        let is_about_cost = |guard: &Guard| matches!(guard, Guard::UsedOnce(..) | Guard::Defined(_));
        if !self.fast_math_flags.is_empty() || !self.guards.iter().all(is_about_cost) {
            return None;
        }
        let terms = (0..self.nodes.len()).map(|node| self.term(node)).collect::<Option<_>>()?;
        Some(Identity { name: self.name.clone(), terms, pattern, result })
    }

    fn term(&self, node: NodeId) -> Option<Term> {
        let bounds = self.types.bounds[node];
        let has_any_width = matches!(bounds.scalar, None | Some(ScalarType::Bool));
        if bounds.sort == Sort::Float || bounds.lanes.is_some() || !has_any_width {
            return None;
        }
        let form = match self.nodes[node].kind {
            NodeKind::Variable(_, Binds::Value | Binds::Constant) => Form::Variable,
            NodeKind::Number(number) => Form::Number(number),
            NodeKind::Inst(opcode) if is_total(opcode.op()) && is_lanewise(opcode.operation()) => {
                Form::Inst(opcode.op(), self.nodes[node].operands.clone())
            }
            _ => return None,
        };
        Some(Term { is_bool: bounds.sort == Sort::Bool, form })
    }
}

impl Identity {
    fn write_term(&self, f: &mut fmt::Formatter<'_>, term: usize) -> fmt::Result {
        // Each entry is a term, or else a closing bracket.
        let mut pending = vec![Some(term)];
        while let Some(next) = pending.pop() {
            let Some(term) = next else {
                f.write_str(")")?;
                continue;
            };
            match &self.terms[term].form {
                Form::Variable => write!(f, " v{term}")?,
                Form::Number(number) => write!(f, " {number}")?,
                Form::Inst(op, operands) => {
                    write!(f, " ({}", crate::Opcode::core(*op))?;
                    pending.push(None);
                    pending.extend(operands.iter().rev().copied().map(Some));
                }
            }
        }
        Ok(())
    }
}

/// Writes the identity as a rule.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.name)?;
        self.write_term(f, self.pattern)?;
        f.write_str(" =>")?;
        self.write_term(f, self.result)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Natives, parse};

    fn identity(text: &str) -> Option<String> {
        parse(text, &Natives::default()).unwrap()[0].identity().map(|identity| identity.to_string())
    }

    #[test]
    fn only_equations_run_backwards() {
        assert_eq!(identity("a: (ISub (IAdd x #y) y) => x").unwrap(), "a: (ISub (IAdd v0 v1) v1) => v0");
        assert_eq!(identity("undefined_at_zero: (UDiv x x) => 1"), None);
        assert_eq!(identity("guarded: (IMul x #c) if (IEqual c 1) => x"), None);
        assert_eq!(identity("float: (FMul x 1.0) => x"), None);
    }
}
