//! `freeze`, which SPIR-V lacks.
//!
//! Most drivers turn SPIR-V back into LLVM IR, where poison would spread again past a `freeze` that was just dropped.
//! So the values that a `freeze` depends on are imported in a form that makes no poison: with no wrap or fast-math
//! flags, with shift amounts in range, and with zero for `undef` and `poison`.

use rustc_hash::FxHashSet;

use crate::model::{Module, Opcode, Value, ValueKind};

/// The values from which some `freeze` is computed without passing through memory.
pub fn sources(module: &Module) -> FxHashSet<Value> {
    let is_freeze = |&value: &Value| module[value].opcode() == Some(Opcode::Freeze);
    let mut pending: Vec<Value> = module.instructions().filter(is_freeze).collect();
    let mut found = FxHashSet::default();
    let mut undefined_types = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !found.insert(value) {
            continue;
        }
        let node = &module[value];
        match node.kind {
            ValueKind::Instruction(Opcode::Load) => {}
            ValueKind::Undef => {
                undefined_types.insert(node.ty);
            }
            _ => pending.extend(&node.operands),
        }
    }
    // Bitcode shares one `undef` among its uses and text does not, yet both must give the same result.
    if !undefined_types.is_empty() {
        let is_alike = |&value: &Value| {
            module[value].kind == ValueKind::Undef && undefined_types.contains(&module[value].ty)
        };
        found.extend(module.values().filter(is_alike));
    }
    found
}
