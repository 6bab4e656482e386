//! `--legalize-hlsl`: alternates `-O` with the passes of `legalize` until the module is legal.
//!
//! The first rounds respect the module's hints and the limits of `-O`. If a violation is left, later rounds inline the
//! calls and unroll the loops around it regardless.

use spirel_core::Result;
use spirel_ir::{Arena, Id};

use super::optimize;
use crate::info::Legalization;
use crate::inline::{self, Policy};
use crate::pass_context::PassContext;
use crate::passes::Level;
use crate::resources::arrays;
use crate::{dce, interface, legalize, standalone};

/// Only a guard: each round removes a variable or a call, or is the last.
const MAX_ROUNDS: usize = 64;

pub(crate) fn legalize_hlsl(pcx: &mut PassContext<'_>) -> Result<()> {
    // Inlining brings together the types that disagree, and the verifier would not let them pass.
    (pcx.tolerates_wrong_types, pcx.legalization) = (true, Legalization::WithinHints);
    let (mut is_legal, remarks) = (false, pcx.stats.remarks.len());
    inline::inline_all(pcx)?;
    for _ in 0..MAX_ROUNDS {
        // Only the remarks of the last round still hold.
        pcx.stats.remarks.truncate(remarks);
        if round(pcx)? {
            continue;
        }
        let info = pcx.module_info();
        let illegal = legalize::illegal_functions(pcx.module, &info);
        is_legal = illegal.is_empty();
        let is_required = |arena: &Arena, call: Id| {
            illegal.contains(&arena.arg(call, 0)) || legalize::violation(arena, &info, call).is_some()
        };
        let has_insisted =
            std::mem::replace(&mut pcx.legalization, Legalization::OverHints) == Legalization::OverHints;
        if is_legal || !inline::inline_calls(pcx, Policy::Legality, &is_required) && has_insisted {
            break;
        }
    }
    (pcx.tolerates_wrong_types, pcx.legalization) = (!is_legal, Legalization::Off);
    if pcx.edit("legalize-multidim-array", arrays::flatten)? {
        optimize::run(pcx, Level::Speed);
    }
    pcx.edit("fix-func-call-param", legalize::fix_call_arguments)?;
    pcx.each_function("constant-offsets", legalize::constant_offsets);
    pcx.each_function("interlock", legalize::interlock::place_once);
    pcx.edit("remove-unused-interface-variables", interface::remove_unused_variables)?;
    dce::remove_dead(pcx)
}

/// Runs one round, and returns whether another may find more. The true type of a pointer that was kept in a variable is
/// known only after SROA, and may then allow more promotion.
fn round(pcx: &mut PassContext<'_>) -> Result<bool> {
    pcx.edit("fix-storage-class", legalize::types::fix)?;
    pcx.edit("load-copies", legalize::origins::take_values)?;
    optimize::run(pcx, Level::Speed);
    pcx.edit("find-origins", legalize::origins::take_pointers)?;
    standalone::replace_copies(pcx)
}
