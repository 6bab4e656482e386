//! Imports calls. Those of intrinsics and built-ins stay calls until a step expands them.

use spirel_core::Result;
use spirel_core::grammar::Op;
use spirel_core::text::one_line;
use spirel_ir::Id;

use super::{Importer, languages};
use crate::calls;
use crate::model::{Flags, Opcode, TypeData, Value, ValueKind, unsupported};

/// The intrinsics that add or multiply floats, and may be fused only if they say so.
const ARITHMETIC: [&str; 3] = ["vector.reduce.fadd.", "vector.reduce.fmul.", "experimental.constrained."];

/// The intrinsics that take the bits of a float as they are, subnormal or not.
const BITWISE: [&str; 6] = ["fabs", "copysign", "is.fpclass", "arithmetic.fence", "masked.", "ssa.copy"];

/// The intrinsics that end the invocation.
const TRAPS: [&str; 4] = ["llvm.trap", "llvm.ubsantrap", "llvm.nvvm.exit", "llvm.amdgcn.endpgm"];

impl Importer<'_, '_> {
    pub(super) fn call(&mut self, value: Value) -> Result<Id> {
        let source = self.source;
        let node = &self.source[value];
        let callee = source.resolve(node.operands[0]);
        let function = match source[callee].kind {
            ValueKind::Function(index) => &source.functions[index],
            ValueKind::Unsupported(what) => return Err(unsupported(what)),
            _ => return Err(unsupported("an indirect call")),
        };
        if node.opcode() != Some(Opcode::Call(function.signature)) {
            let name = one_line(&function.name);
            return Err(unsupported(format!("a call of `{name}` as if it had another type")));
        }
        if let Some(name) = function.name.strip_prefix("llvm.dbg.") {
            self.debug_intrinsic(name, node);
        }
        let is_trap = TRAPS.contains(&&*function.name) || languages::is_panic(function);
        if is_trap {
            let (void, trap) = (self.b.void(), self.trap_function());
            self.b.apply(Op::FunctionCall, void, &[trap]);
        }
        // A program on a device never exits, so what it registers for then never runs.
        let is_at_exit = function.name == "__cxa_atexit" && function.blocks.is_empty();
        if is_trap || is_at_exit || calls::is_hint(&function.name) {
            if matches!(source.types[node.ty], TypeData::Void | TypeData::Other(_)) {
                return Ok(Id::NONE);
            }
            let ty = self.ty(node.ty)?;
            return Ok(self.b.zero(ty));
        }
        if node.flags.contains(Flags::BUNDLE) {
            return Err(unsupported("a call with this operand bundle"));
        }
        if function.name.starts_with("llvm.load.relative.") {
            return self.load_relative(node);
        }
        let mut args = self.args(&node.operands[1..])?;
        if let Some(name) = function.name.strip_prefix("llvm.") {
            let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
            self.forbids_contraction |= is_among(&ARITHMETIC) && !node.flags.contains(Flags::CONTRACT);
            if !is_among(&BITWISE) {
                self.flush_operands(&mut args, node.flags);
            }
        }
        let ty = self.ty(node.ty)?;
        args.insert(0, self.symbol(callee)?);
        let call = self.b.apply(Op::FunctionCall, ty, &args);
        if function.blocks.is_empty() {
            self.origins.calls.insert(call, Some(value));
        }
        Ok(call)
    }
}
