//! What every instruction must satisfy: its encoding, what enables it, and where its ids are defined.

use spirel_core::Diagnostic;
use spirel_core::binary::IdOperands;
use spirel_core::grammar::{Category, Class, ExtSet, OpenClDebugInfo, Results};
use spirel_needs::Unmet;

use super::forms::{Forms, IdMask};
use super::plan::{Plan, Takes};
use super::{Flow, Usage, uses};
use crate::module::{Mark, NONE};
use crate::prelude::*;

const CODE: &str = "bad-id";

pub enum Outcome {
    Sound,
    UsesFaulty,
    Unsound,
}

/// The first fault of each kind among an instruction's operands.
#[derive(Default)]
struct Findings {
    unsound: Option<Diagnostic>,
    unmet: Option<Unmet>,
    misuse: Option<Diagnostic>,
    uses_faulty: bool,
}

/// Checks the operands of one instruction after another.
pub struct Operands<'a> {
    pub flow: Flow,
    pub usage: Usage,
    id_operands: &'a mut IdOperands,
    /// The module's id bound.
    bound: u32,
    forms: Forms,
    /// What is wrong with the current instruction.
    findings: Option<Box<Findings>>,
}

impl<'a> Operands<'a> {
    pub fn new(module: &Module<'_>, id_operands: &'a mut IdOperands) -> Self {
        let (flow, usage, bound) = (Flow::default(), Usage::default(), module.binary.header().bound);
        Operands { flow, usage, id_operands, bound, forms: Forms::default(), findings: None }
    }

    #[inline]
    pub fn check(&mut self, inst: Node<'_>, plan: &Plan, report: &mut Report) -> Outcome {
        let is_plain_result = match inst.op.results() {
            Results::None => true,
            Results::Untyped => self.has_own_id(inst),
            Results::Typed => self.has_plain_result(inst),
        };
        if !is_plain_result || !plan.is_enabled {
            self.unusual_head(inst, plan);
        }
        match inst.op.plain_ids(inst.args.len()) {
            Some(count) => {
                inst.args[..count].iter().enumerate().for_each(|(at, &id)| self.id(inst, plan.takes, at, id))
            }
            None => match self.forms.get(inst, plan.form) {
                Some(0) => {}
                Some(ids) => self.masked_ids(inst, plan.takes, ids),
                None => self.decode(inst, plan),
            },
        }
        self.findings.take().map_or(Outcome::Sound, |found| found.report(inst, report))
    }

    #[cold]
    fn found(&mut self) -> &mut Findings {
        self.findings.get_or_insert_default()
    }

    #[inline(always)]
    fn has_own_id(&self, inst: Node<'_>) -> bool {
        inst.id != 0
            && inst.id < self.bound
            && inst.module.binary.definition_index(inst.id) == Some(inst.index)
    }

    /// The fast path of [`result`], for an instruction that has a result type.
    #[inline(always)]
    pub fn has_plain_result(&self, inst: Node<'_>) -> bool {
        inst.type_index() < inst.index
            && inst.ty().is_only(Mark::ValueType, [Mark::Faulty])
            && self.has_own_id(inst)
    }

    #[cold]
    fn unusual_head(&mut self, inst: Node<'_>, plan: &Plan) {
        *self.found() = Findings {
            unsound: result(inst, inst.module.binary.inst(inst.index).words).err(),
            unmet: inst.module.declared.check_opcode(inst.op).err().filter(|_| !plan.is_enabled),
            misuse: None,
            uses_faulty: inst.ty().is(Mark::Faulty),
        };
    }

    fn masked_ids(&mut self, inst: Node<'_>, takes: Takes, mut ids: IdMask) {
        let first = inst.operand_offset();
        while ids != 0 {
            let at = ids.trailing_zeros() as usize;
            self.id_operands.insert(first + at);
            self.id(inst, takes, at, inst.word(at));
            ids &= ids - 1;
        }
    }

    #[inline(never)]
    fn decode(&mut self, inst: Node<'_>, plan: &Plan) {
        let (module, raw, first) = (inst.module, inst.module.binary.inst(inst.index), inst.operand_offset());
        let (mut at, mut ids, mut is_covered) = (0, 0, true);
        let decoded = module.binary.walk(raw, |operand| {
            let (kind, word) = (operand.kind, operand.words[0]);
            if kind.category() == Category::Id {
                ids |= IdMask::checked_shl(1, at as u32).unwrap_or(0);
                self.id_operands.insert(first + at);
                self.id(inst, plan.takes, at, word);
            } else if let Err(unmet) = module.declared.check_operand(kind, word)
                && (!unmet.is_strict_only || module.options.strict)
            {
                self.found().unmet.get_or_insert(unmet);
            }
            is_covered &= plan.form.covers(kind, at);
            at += operand.words.len();
        });
        match decoded {
            Err(error) => self.found().unsound = Some(error.diagnose(raw)),
            Ok(()) if is_covered && self.findings.is_none() => self.forms.insert(inst, plan.form, ids),
            Ok(()) => {}
        }
    }

    #[inline(always)]
    fn id(&mut self, inst: Node<'_>, takes: Takes, at: usize, id: u32) {
        let used = inst.module.node(id);
        if !self.is_plain(inst, takes, used) {
            self.unusual_id(inst, at, id, used);
        }
        if used.function == NONE {
            self.record_global(inst, used);
        }
    }

    /// Records that `inst` names the global declaration `used`.
    #[inline(always)]
    pub fn record_global(&mut self, inst: Node<'_>, used: Node<'_>) {
        if used.is_variable() && inst.function != NONE {
            self.usage.pairs.push((inst.function, used.index));
        }
    }

    /// The fast path: whether this use cannot break any rule about ids. That holds for most uses.
    #[inline(always)]
    fn is_plain(&self, inst: Node<'_>, takes: Takes, used: Node<'_>) -> bool {
        let is_value = used.is_only(Mark::Value, [Mark::Faulty, Mark::Restricted]);
        match takes {
            Takes::Anything => used.exists() && !used.is(Mark::Faulty) && used.op != Op::DecorationGroup,
            Takes::Labels | Takes::Incoming if used.op == Op::Label => {
                used.function == inst.function && !used.is(Mark::Faulty) && !used.is(Mark::Restricted)
            }
            Takes::Incoming => is_value && (used.function == NONE || used.function == inst.function),
            Takes::Types if !is_value => {
                used.index < inst.index && used.is_only(Mark::ValueType, [Mark::Faulty, Mark::Restricted])
            }
            Takes::Addresses => {
                used.is_only(Mark::Accessible, [Mark::Faulty]) && self.is_available(used, inst)
            }
            _ => is_value && self.is_available(used, inst),
        }
    }

    /// Whether `value` comes before `user`, and is global or dominates it.
    #[inline(always)]
    pub fn is_available(&self, value: Node<'_>, user: Node<'_>) -> bool {
        value.index < user.index
            && (value.function == NONE
                || value.function == user.function
                    && (value.block == user.block || self.flow.is_available(value, user)))
    }

    #[inline(never)]
    fn unusual_id(&mut self, inst: Node<'_>, at: usize, id: u32, used: Node<'_>) {
        if used.is(Mark::Faulty) {
            self.found().uses_faulty = true;
        }
        if let Err(error) = reference(inst, at, id, used, &self.flow) {
            self.found().unsound.get_or_insert(error);
        } else if used.is(Mark::Restricted)
            && let Err(error) = uses::check(inst, at, used)
        {
            self.found().misuse.get_or_insert(error);
        }
    }
}

impl Findings {
    #[cold]
    fn report(self, inst: Node<'_>, report: &mut Report) -> Outcome {
        if let Some(error) = self.unsound {
            // A literal's width cannot be known from a type that is already reported.
            if !self.uses_faulty || report.is_empty() {
                report.record(inst, Err(error));
            }
            return Outcome::Unsound;
        }
        if let Some(unmet) = self.unmet {
            report.record(inst, Err(unmet.into()));
        }
        if self.uses_faulty {
            return Outcome::UsesFaulty;
        }
        if let Some(error) = self.misuse {
            report.record(inst, Err(error));
        }
        Outcome::Sound
    }
}

fn result(inst: Node<'_>, words: &[u32]) -> Check {
    let (module, id, results) = (inst.module, inst.id, inst.op.results());
    if results == Results::None {
        return Ok(());
    }
    let bound = module.binary.header().bound;
    ensure!(id != 0 && id < bound, "the id {id} must be above 0 and below the header's bound of {bound}");
    ensure!(module.node(id) == inst, "%{id} is defined more than once");
    if results == Results::Typed {
        let ty = inst.ty();
        ensure!(ty.exists(), "%{} is not defined", words[1]);
        ensure!(ty.is_type(), "the result type {ty} is not a type");
        ensure!(ty.index < inst.index, "{ty} is used before it is defined");
        ensure!(ty.op != Op::TypeFunction, "the function type {ty} cannot be a result type");
    }
    Ok(())
}

#[inline]
fn reference(inst: Node<'_>, at: usize, id: u32, used: Node<'_>, flow: &Flow) -> Check {
    if used.index >= inst.index {
        ensure!(used.exists(), "%{id} is not defined");
        ensure!(may_come_later(inst, at, used), "{used} is used before it is defined");
    }
    if used.is_type() {
        ensure!(takes_types(inst, at), "{} takes a value, but {used} is a type", inst.op);
    } else if !used.ty().exists() && used.op.results() != Results::Typed && !used.is_constant() {
        ensure!(takes_non_values(inst), "{} takes a value, but {used} is an {}", inst.op, used.op);
    }
    if used.function == NONE || inst.function == NONE || used.op == Op::Function {
        return Ok(());
    }
    ensure!(used.function == inst.function, "{used} belongs to another function");
    if used.block != inst.block && used.op != Op::Label && inst.op != Op::Phi {
        ensure!(flow.is_available(used, inst), "the definition of {used} does not dominate this use");
    }
    Ok(())
}

fn may_come_later(inst: Node<'_>, at: usize, used: Node<'_>) -> bool {
    match inst.op {
        op!(Name | MemberName | EntryPoint | ExecutionMode | ExecutionModeId | TypeForwardPointer)
        | op!(Branch | SelectionMerge | LoopMerge | Phi | GraphEntryPointARM)
        | op!(ConditionalEntryPointINTEL | ConditionalCapabilityINTEL | ConditionalExtensionINTEL) => true,
        op!(BranchConditional | Switch | GroupDecorate | GroupMemberDecorate) => at > 0,
        Op::FunctionCall => at == 0,
        Op::ExtInstWithForwardRefsKHR => at > 0,
        Op::ExtInst => {
            let set = inst.import().and_then(|import| import.set);
            matches!(set, Some(ExtSet::OpenClDebugInfo | ExtSet::DebugInfo))
                && match OpenClDebugInfo(inst.word(1)) {
                    OpenClDebugInfo::DebugFunction => at == 11,
                    OpenClDebugInfo::DebugTypeComposite => at >= 10,
                    _ => false,
                }
        }
        _ if inst.is_type() => used.is(Mark::Announced),
        _ => inst.op.class() == Some(Class::Annotation) || used.op == Op::Function,
    }
}

fn takes_types(inst: Node<'_>, at: usize) -> bool {
    match inst.op {
        op!(Function | TypeForwardPointer | ExecutionModeId | SizeOf | ConstantSizeOfEXT | AsmINTEL)
        | op!(CooperativeMatrixLengthKHR | CooperativeMatrixLengthNV | IsNodePayloadValidAMDX)
        | op!(SpecConstantOp | UntypedVariableKHR) => true,
        op!(UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR | UntypedPtrAccessChainKHR | AbortKHR)
        | op!(UntypedInBoundsPtrAccessChainKHR | UntypedArrayLengthKHR | UntypedImageTexelPointerEXT) => {
            at == 0
        }
        _ => inst.is_type() || inst.is_metadata(),
    }
}

fn takes_non_values(inst: Node<'_>) -> bool {
    matches!(
        inst.op,
        op!(Branch | BranchConditional | Switch | SelectionMerge | LoopMerge | Phi | Function)
            | op!(ExtInst
                | ExtInstWithForwardRefsKHR
                | AsmINTEL
                | AliasScopeDeclINTEL
                | AliasScopeListDeclINTEL)
    ) || inst.is_type()
        || inst.is_metadata()
        || inst.module.has(Capability::MemoryAccessAliasingINTEL)
}
