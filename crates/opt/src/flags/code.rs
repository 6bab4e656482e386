//! The flags of the passes that optimise code. Most are a piece of `-O`.

use super::Run::{Edit, Functions, Stages, Whole};
use super::{Check, Family, Phase, Run, arguments, flag};
use crate::pieces::{self, calls};
use crate::simplify::{Tasks, run_only};
use crate::{Level, control, dead, half, interface, legalize, loops, memory, pipeline, rules};

/// The simplifier's sweep, with only some of its tasks.
macro_rules! sweep {
    ($($task:ident)|+) => { Functions(|cx, function| run_only(cx, function, $(Tasks::$task)|+)) };
}

/// A pass on each function that takes the flag's number.
macro_rules! with_number {
    ($name:literal, $pass:path) => {
        Stages(|pcx| {
            let number = arguments::positive(pcx.argument)?;
            pcx.each_function($name, |cx, function| $pass(cx, function, number));
            Ok(())
        })
    };
}

const POSITIVE: Check = |text| arguments::positive(text).map(drop);
const PROMOTE: Run = Functions(pieces::promote_all);
const SIMPLIFY: Run = Functions(pieces::simplify_instructions);

pub(super) static PIPELINES: Family = Family {
    title: "Pipelines",
    flags: &[
        flag("-O", "-O optimises for speed, and -Os for size", Whole(pipeline::step))
            .optional("s", |suffix| Level::from_suffix(suffix).map(drop))
            .in_phase(Phase::Optimize),
        flag(
            "--legalize-hlsl",
            "Optimise what an HLSL front end wrote until it is legal",
            Stages(legalize::hlsl),
        )
        .accepting_hlsl(),
        flag(
            "--convert-relaxed-to-half",
            "Compute what is RelaxedPrecision in 16 bits: all of it, or where it is `profitable`",
            Stages(half::convert),
        )
        .only_if(half::has_relaxed)
        .optional("profitable", |policy| half::Policy::from_argument(policy).map(drop)),
        flag(
            "--relax-float-ops",
            "Mark every operation on 32-bit floats as RelaxedPrecision",
            Stages(half::relax_float_ops),
        ),
    ],
};

pub(super) static CALLS: Family = Family {
    title: "Passes on calls",
    flags: &[
        flag("--inline-entry-points-exhaustive", "Inline every call", Stages(calls::inline_all)),
        flag(
            "--inline-entry-points-opaque",
            "Inline the calls that pass images or samplers",
            Stages(calls::inline_opaque),
        ),
        flag("--merge-return", "Give each function one return", Functions(calls::merge_returns)),
        flag(
            "--wrap-opkill",
            "Move kills that a continue construct reaches into functions",
            Stages(calls::wrap_kills),
        ),
        flag("--remove-dont-inline", "Remove the DontInline hints", Edit(calls::remove_dont_inline)),
    ],
};

pub(super) static VARIABLES: Family = Family {
    title: "Passes on variables",
    flags: &[
        flag("--ssa-rewrite", "Turn local variables into values", PROMOTE),
        flag("--eliminate-local-multi-store", "The same as --ssa-rewrite", PROMOTE),
        flag("--eliminate-local-single-store", "The same as --ssa-rewrite", PROMOTE),
        flag(
            "--eliminate-local-single-block",
            "Forward loads, and remove overwritten stores",
            sweep!(MEMORY),
        ),
        flag(
            "--private-to-local",
            "Make private variables local to the entry points",
            Stages(pieces::private_to_local),
        ),
        flag(
            "--scalar-replacement",
            "Split local aggregates of up to N elements [default: 100; 0 is no limit]",
            Edit(memory::replace_scalars),
        )
        .optional("N", |text| arguments::element_limit(text).map(drop))
        .on_all_code(),
        flag(
            "--convert-local-access-chains",
            "Access local aggregates whole, with extracts and inserts",
            Functions(memory::convert_local_chains),
        ),
        flag("--combine-access-chains", "Join chains of access chains", Functions(pieces::combine_chains)),
        flag(
            "--copy-propagate-arrays",
            "Read an array's source in place of its copy",
            Stages(|pcx| pieces::replace_copies(pcx).map(drop)),
        ),
        flag(
            "--reduce-load-size",
            "Load only the used elements, where they are under SHARE [default: 0.9]",
            Edit(memory::reduce_load_size),
        )
        .optional("SHARE", |text| arguments::threshold(text).map(drop)),
    ],
};

pub(super) static VALUES: Family = Family {
    title: "Passes on values",
    flags: &[
        flag("--simplify-instructions", "Fold constants, simplify composites, and apply the rules", SIMPLIFY),
        flag("--eliminate-insert-extract", "The same as --simplify-instructions", SIMPLIFY),
        flag("--ccp", "Propagate constants, round loops too", Functions(pieces::propagate_constants)),
        flag("--redundancy-elimination", "Merge repeated computations", sweep!(NUMBER)),
        flag("--local-redundancy-elimination", "Merge those within a block", sweep!(NUMBER | IN_BLOCK)),
        flag(
            "--strength-reduction",
            "Turn multiplications by powers of two into shifts",
            Functions(rules::reduce_strength),
        ),
        flag(
            "--code-sink",
            "Move read-only loads down to the branch that uses them",
            Functions(control::sink),
        ),
    ],
};

pub(super) static CONTROL: Family = Family {
    title: "Passes on branches",
    flags: &[
        flag("--eliminate-dead-branches", "Fold branches on constants", sweep!(BRANCHES)),
        // Every function is normalised before a pass sees it.
        flag("--cfg-cleanup", "Remove unreachable blocks", Functions(|_, _| false)),
        flag("--merge-blocks", "Join blocks that always run together", Functions(control::tidy_blocks)),
        flag("--if-conversion", "Turn short branches into selects", Functions(control::convert_to_selects)),
        flag(
            "--workaround-1209",
            "Break from a loop in place of OpUnreachable",
            Functions(control::break_from_unreachable),
        ),
    ],
};

pub(super) static LOOPS: Family = Family {
    title: "Passes on loops",
    flags: &[
        flag("--loop-unroll", "Unroll the loops that are marked Unroll", Functions(pieces::unroll)),
        flag(
            "--loop-unroll-partial",
            "Repeat their bodies N times",
            with_number!("loop-unroll-partial", loops::unroll_partly),
        )
        .required("N", POSITIVE),
        flag("--loop-invariant-code-motion", "Move what does not change out of loops", sweep!(HOIST)),
        flag(
            "--loop-unswitch",
            "Take uniform branches and switches out of loops",
            Functions(loops::unswitch),
        ),
        flag(
            "--loop-peeling",
            "Split a loop where a branch in it changes its way",
            Stages(|pcx| {
                let limit = pcx.options.loop_peeling_threshold as usize;
                pcx.each_function("loop-peeling", |cx, function| loops::peel(cx, function, limit));
                Ok(())
            }),
        ),
        flag(
            "--loop-fission",
            "Split loops that hold more than N values at once",
            with_number!("loop-fission", loops::fission),
        )
        .required("N", POSITIVE),
        flag(
            "--loop-fusion",
            "Join loops that then hold at most N values at once",
            with_number!("loop-fusion", loops::fusion),
        )
        .required("N", POSITIVE),
    ],
};

pub(super) static DEAD: Family = Family {
    title: "Passes that remove what is unused",
    flags: &[
        flag(
            "--eliminate-dead-code-aggressive",
            "Code, functions and declarations",
            Stages(pieces::remove_dead),
        ),
        flag("--vector-dce", "Code, and the components of vectors", Functions(dead::remove_code)),
        flag("--eliminate-dead-inserts", "The same as --vector-dce", Functions(dead::remove_code)),
        flag("--eliminate-dead-functions", "Functions", Edit(pieces::remove_dead_functions)),
        flag("--eliminate-dead-variables", "Global variables", Edit(pieces::remove_dead_variables)),
        flag("--eliminate-dead-const", "Constants", Edit(pieces::remove_dead_constants)),
        flag("--eliminate-dead-members", "Members of structs", Edit(interface::members::remove_dead))
            .on_all_code(),
        flag(
            "--eliminate-dead-input-components",
            "The last elements of a vertex shader's input arrays",
            Edit(interface::shorten_inputs),
        )
        .changing("the inputs"),
        flag(
            "--remove-unused-interface-variables",
            "Variables in the lists of entry points",
            Edit(interface::remove_unused_variables),
        )
        .changing("the interface"),
        flag(
            "--next-stage",
            "Outputs that the shader in MODULE never reads. Repeat it for each shader that may follow",
            Stages(interface::outputs::remove_unread),
        )
        .required("MODULE", |_| Ok(()))
        .on_all_code()
        .changing("the outputs"),
    ],
};
