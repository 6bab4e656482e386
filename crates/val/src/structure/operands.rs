//! What every instruction must satisfy: its encoding, what enables it, and where its ids are defined.

use spirel_core::Diagnostic;
use spirel_core::grammar::{Category, Class, ExtSet, Kind, OpenClDebugInfo, Results};
use spirel_needs::Unmet;

use super::{Flow, Usage, uses};
use crate::module::{Mark, NONE};
use crate::prelude::*;

const CODE: &str = "bad-id";

pub enum Outcome {
    Sound,
    UsesFaulty,
    Unsound,
}

/// A direct-mapped cache of the opcodes and enumerants found to be enabled. Modules repeat the same few.
pub struct Enabled {
    opcodes: [Option<Op>; 256],
    operands: [Option<(Kind, u32)>; 64],
}

impl Default for Enabled {
    fn default() -> Self {
        Enabled { opcodes: [None; 256], operands: [None; 64] }
    }
}

/// The first fault of each kind among an instruction's operands.
#[derive(Default)]
struct Findings {
    unsound: Option<Diagnostic>,
    unmet: Option<Unmet>,
    misuse: Option<Diagnostic>,
    uses_faulty: bool,
}

impl Findings {
    #[inline(always)]
    fn id(&mut self, inst: Node<'_>, at: usize, id: u32, flow: &Flow, usage: &mut Usage) {
        let used = inst.module.node(id);
        if !is_plain(inst, used, flow) {
            self.unusual_id(inst, at, id, used, flow);
        }
        if used.function == NONE && used.is_variable() && inst.function != NONE {
            usage.pairs.push((inst.function, used.index));
        }
    }

    #[inline(never)]
    fn unusual_id(&mut self, inst: Node<'_>, at: usize, id: u32, used: Node<'_>, flow: &Flow) {
        self.uses_faulty |= used.is(Mark::Faulty);
        if let Err(error) = reference(inst, at, id, used, flow) {
            self.unsound.get_or_insert(error);
        } else if used.is(Mark::Restricted) && self.misuse.is_none() {
            self.misuse = uses::check(inst, at, used).err();
        }
    }

    /// Looks up whether `feature` is enabled, unless `slot` shows that it is.
    #[inline]
    fn feature<T: PartialEq>(
        &mut self,
        module: &Module<'_>,
        slot: &mut Option<T>,
        feature: T,
        look_up: impl FnOnce() -> Result<(), Unmet>,
    ) {
        if slot.as_ref() == Some(&feature) {
            return;
        }
        match look_up() {
            Err(unmet) if !unmet.is_strict_only || module.options.strict => {
                _ = self.unmet.get_or_insert(unmet)
            }
            _ => *slot = Some(feature),
        }
    }
}

/// The fast path: whether this use cannot break any rule about ids. That holds for most uses, namely branch targets
/// and valid values that are available.
#[inline(always)]
fn is_plain(inst: Node<'_>, used: Node<'_>, flow: &Flow) -> bool {
    if used.op == Op::Label {
        return matches!(inst.op, op!(Branch | BranchConditional | SelectionMerge | LoopMerge | Phi))
            && used.function == inst.function
            && !used.is(Mark::Faulty)
            && !used.is(Mark::Restricted);
    }
    let is_at_hand = used.function == NONE
        || used.function == inst.function && (used.block == inst.block || flow.is_available(used, inst));
    let is_access = || {
        matches!(inst.op, op!(Load | Store | AccessChain))
            && matches!(used.op, op!(Variable | AccessChain))
            && used.ty().is_pointer()
    };
    used.index < inst.index
        && is_at_hand
        && used.is_typed()
        && !used.is_type()
        && !used.is(Mark::Faulty)
        && (!used.is(Mark::Restricted) || is_access())
}

#[inline]
pub fn check(
    inst: Node<'_>,
    flow: &Flow,
    usage: &mut Usage,
    enabled: &mut Enabled,
    report: &mut Report,
) -> Outcome {
    let (module, op) = (inst.module, inst.op);
    let raw = module.binary.inst(inst.index);
    let mut found = Findings {
        unsound: result(inst, raw.words).err(),
        uses_faulty: inst.ty().is(Mark::Faulty),
        ..Findings::default()
    };
    let slot = &mut enabled.opcodes[usize::from(op.0) % enabled.opcodes.len()];
    found.feature(module, slot, op, || module.declared.check_opcode(op));
    let ids = raw.leading_ids();
    for (at, &id) in ids.iter().enumerate() {
        found.id(inst, at, id, flow, usage);
    }
    let mut at = ids.len();
    let decoded = module.binary.walk_rest(raw, |operand| {
        let (kind, word) = (operand.kind, operand.words[0]);
        if kind == Kind::IdRef || kind.category() == Category::Id {
            found.id(inst, at, word, flow, usage);
        } else if kind != Kind::LiteralInteger {
            let slot = &mut enabled.operands[word as usize % enabled.operands.len()];
            found.feature(module, slot, (kind, word), || module.declared.check_operand(kind, word));
        }
        at += operand.words.len();
    });
    let Findings { unsound, unmet, misuse, uses_faulty } = found;
    if let Some(error) = decoded.err().map(|fault| fault.diagnose(raw)).or(unsound) {
        // A literal's width cannot be known from a type that is already reported.
        if !uses_faulty || report.is_empty() {
            report.record(inst, Err(error));
        }
        return Outcome::Unsound;
    }
    if let Some(unmet) = unmet {
        report.record(inst, Err(unmet.into()));
    }
    if uses_faulty {
        return Outcome::UsesFaulty;
    }
    if let Some(error) = misuse {
        report.record(inst, Err(error));
    }
    Outcome::Sound
}

#[inline(always)]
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
