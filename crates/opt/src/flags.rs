//! Every pass that a user can name. The command line takes its flags and their help from here, so a new
//! pass needs only a row.

use spirel_core::TargetEnv;

use crate::steps::Run::{Functions, Stages, Words};
use crate::steps::{Flag, flag};
use crate::{Level, control, half, needs, pipeline};

/// The flags that name passes, in the order of the help.
pub static FLAGS: &[Flag] = &[
    flag(
        "-O",
        "-O optimises for speed, and -Os for size",
        Stages(|job| {
            pipeline::run(job, Level::from_suffix(job.argument)?);
            Ok(())
        }),
    )
    .optional("s", |suffix| Level::from_suffix(suffix).map(drop)),
    flag("--trim-capabilities", "Remove needless capabilities and extensions", Words(needs::trim)),
    flag("--infer-capabilities", "Also add the missing ones", Words(needs::infer)).mending_declarations(),
    flag("--retarget", "Move the module to the SPIR-V version of ENV", Words(needs::retarget))
        .required("ENV", |env| env.parse::<TargetEnv>().map(drop)),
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
    flag("--merge-blocks", "Join blocks that always run together", Functions(control::tidy_blocks)),
];
