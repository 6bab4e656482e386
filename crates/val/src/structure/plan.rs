//! What to check for each opcode. That is looked up once, as modules repeat the same few.

use spirel_core::section::declares_type;

use super::forms::Form;
use crate::prelude::*;
use crate::{rules, signature};

/// The ids that an opcode usually takes, and that need no closer look.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// Values that are available.
    Values,
    /// Those, and the pointers through which memory is accessed.
    Addresses,
    /// Those, and the labels of its function.
    Labels,
    /// Labels, and the values of any block.
    Incoming,
    /// Earlier types and constants.
    Types,
    /// Anything, as it only names or decorates it.
    Anything,
}

#[derive(Clone, Copy)]
pub struct Plan {
    op: Op,
    pub takes: Takes,
    pub form: Form,
    /// Whether the module's version, capabilities and extensions have the opcode.
    pub is_enabled: bool,
    /// Whether its verdicts may be [memoised](super::memo).
    pub is_memoized: bool,
    stages: Option<Stages>,
    signature: Option<signature::Row>,
    rules: Option<rules::Family>,
}

impl Plan {
    #[cold]
    fn of(inst: Node<'_>) -> Plan {
        let (op, module) = (inst.op, inst.module);
        let takes = match op {
            op!(Load | Store | AccessChain) => Takes::Addresses,
            op!(Branch | BranchConditional | SelectionMerge | LoopMerge) => Takes::Labels,
            Op::Phi => Takes::Incoming,
            op!(Name | MemberName | Decorate | MemberDecorate) => Takes::Anything,
            _ if declares_type(op) => Takes::Types,
            _ => Takes::Values,
        };
        let is_enabled = match module.declared.check_opcode(op) {
            Ok(()) => true,
            Err(unmet) => unmet.is_strict_only && !module.options.strict,
        };
        Plan {
            op,
            takes,
            form: Form::of(op),
            is_enabled,
            is_memoized: is_enabled && super::memo::covers(op),
            stages: rules::stages::of_opcode(op).copied(),
            signature: signature::row(op),
            rules: rules::family(op),
        }
    }

    /// Checks the signature and the rules of an instruction whose ids are sound.
    #[inline]
    pub fn judge<'m>(&self, inst: Node<'m>, state: &mut rules::State<'m>) -> Check {
        signature::check(inst, self.signature)?;
        if let Some(allowed) = self.stages {
            rules::stages::check(inst, allowed)?;
        }
        if inst.ty().is_pointer() {
            rules::pointers::result(inst)?;
        }
        self.rules.map_or(Ok(()), |rules| rules(inst, state))
    }
}

/// A direct-mapped cache of plans.
pub struct Plans {
    /// For the low byte of an opcode, a position in `plans`, or one past them all.
    slots: [u16; 256],
    plans: Vec<Plan>,
}

impl Default for Plans {
    fn default() -> Self {
        Plans { slots: [u16::MAX; 256], plans: Vec::with_capacity(64) }
    }
}

impl Plans {
    #[inline]
    pub fn of(&mut self, inst: Node<'_>) -> &Plan {
        let slot = &mut self.slots[usize::from(inst.op.0 as u8)];
        match self.plans.get_mut(usize::from(*slot)) {
            Some(plan) if plan.op == inst.op => {}
            Some(plan) => *plan = Plan::of(inst),
            None => {
                *slot = self.plans.len() as u16;
                self.plans.push(Plan::of(inst));
            }
        }
        &self.plans[usize::from(*slot)]
    }
}
