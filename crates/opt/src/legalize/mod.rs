//! Makes legal what HLSL front ends write.
//!
//! They keep resources in local variables and structs, pass pointers of the wrong storage class, and leave it to the
//! optimiser to remove all that. `-O` does most of it. Around it, `types` fixes the types that then disagree, `origins`
//! leads instructions back to the inputs and images of which they were given copies, and `resources` removes the phis
//! of resources. `offsets` and `loops` make texel offsets constant. `violations` says what is still illegal, and explains it to the user.
//!
//! The first rounds follow the module's hints and the limits of `-O`. If a violation is left, later rounds inline the
//! calls and unroll the loops around it, whatever those say.

pub(crate) mod interlock;
mod loops;
mod offsets;
pub(crate) mod origins;
mod resources;
pub(crate) mod stages;
pub(crate) mod types;
mod violations;

use spirel_core::Result;
use spirel_core::grammar::{Decoration, Op, StorageClass};
use spirel_ir::{Arena, Function, Id};

pub(crate) use loops::required_loops;
pub(crate) use offsets::constant_offsets;
pub use violations::check_legal;
pub(crate) use violations::violation;

use crate::context::Context;
use crate::info::ModuleInfo;
use crate::inline::Policy;
use crate::pass_context::PassContext;
use crate::resources::arrays;
use crate::{Level, edit, interface, pieces, pipeline};

/// How far the passes go for the sake of a legal module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Legalization {
    Off,
    /// They split whatever holds a resource, and send resources through variables and phis, to remove them later.
    WithinHints,
    /// They also unroll each loop that holds a violation.
    OverHints,
}

/// Only a guard: each round removes a variable or a call, or is the last.
const MAX_ROUNDS: usize = 64;

pub(crate) fn hlsl(pcx: &mut PassContext<'_>) -> Result<()> {
    // Inlining brings together the types that disagree, and the verifier would not let them pass.
    (pcx.tolerates_wrong_types, pcx.legalization) = (true, Legalization::WithinHints);
    let (mut is_legal, remarks) = (false, pcx.stats.remarks.len());
    pieces::calls::inline_all(pcx)?;
    for _ in 0..MAX_ROUNDS {
        // Only what the last round leaves alone stays so.
        pcx.stats.remarks.truncate(remarks);
        if round(pcx)? {
            continue;
        }
        let info = ModuleInfo::of(pcx.module, pcx.options);
        let illegal = violations::illegal_functions(pcx.module, &info);
        is_legal = illegal.is_empty();
        let is_required = |arena: &Arena, call: Id| {
            illegal.contains(&arena.arg(call, 0)) || violation(arena, &info, call).is_some()
        };
        let has_insisted =
            std::mem::replace(&mut pcx.legalization, Legalization::OverHints) == Legalization::OverHints;
        if is_legal || !pieces::calls::inline_calls(pcx, Policy::Legality, &is_required) && has_insisted {
            break;
        }
    }
    (pcx.tolerates_wrong_types, pcx.legalization) = (!is_legal, Legalization::Off);
    if pcx.edit("legalize-multidim-array", arrays::flatten)? {
        pipeline::run(pcx, Level::Speed);
    }
    pcx.edit("fix-func-call-param", fix_call_arguments)?;
    pcx.each_function("constant-offsets", constant_offsets);
    pcx.each_function("interlock", interlock::place_once);
    pcx.edit("remove-unused-interface-variables", interface::remove_unused_variables)?;
    pieces::remove_dead(pcx)
}

/// Says whether another round may find more. A pointer that was kept in a variable shows its type only once that is
/// promoted, and may free more then.
fn round(pcx: &mut PassContext<'_>) -> Result<bool> {
    pcx.edit("fix-storage-class", types::fix)?;
    pcx.edit("load-copies", origins::take_values)?;
    pipeline::run(pcx, Level::Speed);
    pcx.edit("find-origins", origins::take_pointers)?;
    pieces::replace_copies(pcx)
}

/// The part of legalisation that runs among the stages of `-O`, as it both needs their work and gives them more.
pub(crate) fn stage(cx: &mut Context<'_>, function: &mut Function) -> bool {
    resources::trace_resources(cx, function)
        || cx.info.legalization == Legalization::OverHints
            && (offsets::evaluate_offsets(cx.arena, function) || loops::split_counters(cx, function))
}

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
