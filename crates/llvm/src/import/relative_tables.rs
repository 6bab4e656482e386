//! `llvm.load.relative`, by which LLVM reads a table of pointers on targets with position-independent code.
//!
//! Such a table holds the distance from itself to each target. No SPIR-V initialiser can name its own variable, so the
//! table is not imported, and the call chooses among the targets instead.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_ir::Id;

use super::Importer;
use crate::model::{Module, Node, Opcode, Value, ValueKind, unsupported};

const ENTRY_SIZE: u32 = 4;

/// The pointers that `table` stands for, if each entry is `trunc (sub (ptrtoint TARGET, ptrtoint table))`.
fn targets(module: &Module, table: Value) -> Option<Vec<Value>> {
    let ValueKind::Variable(index) = module[table].kind else { return None };
    let variable = &module.variables[index];
    let entries = &module[variable.initializer.filter(|_| variable.is_constant)?].operands;
    let operands = |value: Value, opcode| {
        Some(&module[value]).filter(|node| node.opcode() == Some(opcode)).map(|node| &node.operands[..])
    };
    let pointer = |address| operands(address, Opcode::Cast(Op::ConvertPtrToU))?.first().copied();
    let target = |&entry: &Value| {
        let distance = *operands(entry, Opcode::Cast(Op::UConvert))?.first()?;
        let &[to, from] = operands(distance, Opcode::Binary(Op::ISub))? else { return None };
        pointer(to).filter(|&to| pointer(from) == Some(table) && module[to].ty == module[table].ty)
    };
    entries.iter().map(target).collect()
}

impl Importer<'_, '_> {
    pub(super) fn load_relative(&mut self, call: &Node) -> Result<Id> {
        let source = self.source;
        let refusal = || unsupported("`llvm.load.relative` on anything but a constant table of pointers");
        let &[_, table, offset] = &call.operands[..] else { return Err(refusal()) };
        let targets = targets(source, table).filter(|_| call.ty == source[table].ty).unwrap_or_default();
        let offset = self.value(offset)?;
        let is_number = self.b.op(self.b.ty(offset)) == Op::TypeInt;
        let (&first, others) = targets.split_first().filter(|_| is_number).ok_or_else(refusal)?;
        let mut chosen = self.value(first)?;
        for (&target, index) in others.iter().zip(1..) {
            self.b.check_growth()?;
            let (target, is_wanted) =
                (self.value(target)?, self.b.compare(Op::IEqual, offset, index * ENTRY_SIZE));
            chosen = self.b.select(is_wanted, target, chosen);
        }
        Ok(chosen)
    }
}
