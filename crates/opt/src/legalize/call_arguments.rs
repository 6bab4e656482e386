//! Passes only whole variables to functions, as logical addressing requires.

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::Id;

use crate::edit;
use crate::pass_context::PassContext;

/// Passes a variable, copied in and out, in place of each access chain into a local variable.
pub(crate) fn fix_call_arguments(pcx: &mut PassContext<'_>) -> Result<bool> {
    let mut changed = false;
    for function in &mut pcx.module.functions {
        let mut locals = Vec::new();
        edit::rewrite_body(&mut pcx.module.arena, function, |code, call| {
            if code.arena.op(call) != Op::FunctionCall {
                return true;
            }
            let mut copies: Vec<(Id, Id)> = Vec::new();
            for arg in code.arena.args(call).collect::<Vec<_>>() {
                let is_part = edit::is_access_chain(code.arena, arg)
                    && code.arena.storage_class(arg) == Some(StorageClass::Function);
                if is_part && copies.iter().all(|copy| copy.0 != arg) {
                    let local = code.arena.create(
                        Op::Variable,
                        code.arena.ty(arg),
                        &[StorageClass::Function.0.into()],
                    );
                    code.arena.inherit(arg, local, &[Decoration::RelaxedPrecision]);
                    let value = code.load(arg);
                    code.store(local, value);
                    copies.push((arg, local));
                }
            }
            code.arena
                .map_args(call, |arg| copies.iter().find(|copy| copy.0 == arg).map_or(arg, |copy| copy.1));
            code.body.push(call);
            for (part, local) in copies {
                let value = code.load(local);
                code.store(part, value);
                locals.push(local);
            }
            false
        });
        changed |= !locals.is_empty();
        function.locals.extend(locals);
    }
    Ok(changed)
}
