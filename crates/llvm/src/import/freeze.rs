//! `freeze`, which SPIR-V lacks.
//!
//! Most drivers turn SPIR-V back into LLVM IR, where poison would spread again past a `freeze` that was
//! just dropped. So what a `freeze` depends on is imported in a form that makes none: with no wrap or
//! fast-math flags, with shift amounts in range, and with zero for `undef` and `poison`.

use rustc_hash::FxHashSet;

use crate::model::{Kind, Module, Opcode, Value};

/// The values from which some `freeze` is computed without passing through memory.
pub fn sources(module: &Module) -> FxHashSet<Value> {
    let instructions = module.functions.iter().flat_map(|function| function.blocks.iter().flatten().copied());
    let mut pending: Vec<Value> =
        instructions.filter(|&value| module[value].opcode() == Some(Opcode::Freeze)).collect();
    let mut found = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let node = &module[value];
        if found.insert(value) && node.kind != Kind::Instruction(Opcode::Load) {
            pending.extend(&node.operands);
        }
    }
    // Bitcode shares one `undef` among its uses and text does not, yet both must give the same result.
    let undefined: FxHashSet<_> = found
        .iter()
        .filter(|&&value| module[value].kind == Kind::Undef)
        .map(|&value| module[value].ty)
        .collect();
    if !undefined.is_empty() {
        found.extend(
            module
                .values()
                .filter(|&value| module[value].kind == Kind::Undef && undefined.contains(&module[value].ty)),
        );
    }
    found
}
