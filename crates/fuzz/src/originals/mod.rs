//! Generates originals at random, from a weighted grammar whose productions are assembly text.
//!
//! Real shaders seldom alias, index out of bounds or compensate their rounding, and few are of the rarer stages. These
//! originals do all that, and are written as a front end would, with every variable in memory.
//!
//! A module draws on a few *parts* of the grammar: those of its stage, and perhaps one on memory or floats. `grammar`
//! gives the notation, and `expand` derives a module. An original may differ from one release to the next, so a finding
//! keeps the module and not its seed.

mod expand;
mod grammar;

use spirel_core::TargetEnv;
use spirel_core::text::{AssembleOptions, assemble};

use self::expand::Derivation;
use crate::rng::Rng;

/// Each stage: the ending of its files' names, and its parts.
const STAGES: [(&str, &[&str]); 15] = [
    ("vert", &["vertex", "varyings"]),
    ("tesc", &["tessellation-control", "arrayed"]),
    ("tese", &["tessellation-evaluation", "arrayed", "varyings"]),
    ("geom", &["geometry", "arrayed", "varyings"]),
    ("frag", &["fragment", "varyings"]),
    ("comp", &["compute", "workgroups", "records"]),
    ("task", &["task", "meshes", "workgroups"]),
    ("mesh", &["mesh", "meshes", "workgroups"]),
    ("rgen", &["ray-generation", "rays", "tracing", "records"]),
    ("rint", &["intersection", "rays", "records"]),
    ("rahit", &["any-hit", "rays", "hit", "payload"]),
    ("rchit", &["closest-hit", "rays", "hit", "payload", "tracing"]),
    ("rmiss", &["miss", "rays", "payload", "tracing"]),
    ("rcall", &["callable", "rays"]),
    ("kernel", &["kernel"]),
];

/// The themes of compute shaders: each one's name, and its parts. One invocation runs the code that has `exclusive`.
const THEMES: [(&str, &[&str]); 7] = [
    ("aliased", &["aliased", "exclusive"]),
    ("untyped", &["untyped", "exclusive"]),
    ("physical", &["physical", "exclusive"]),
    ("out-of-bounds", &["out-of-bounds", "exclusive"]),
    ("workgroup-blocks", &["workgroup-blocks", "exclusive"]),
    ("compensated", &["compensated", "parallel", "barriers"]),
    ("half", &["half", "parallel"]),
];

/// A module that was generated.
pub struct Generated {
    /// Its stage, after its theme if it has one: `geom`, `aliased.comp`.
    pub name: String,
    /// The module, which is valid for Vulkan 1.3 or OpenCL 2.2.
    pub words: Vec<u32>,
}

/// Generates the original with this number. Consecutive numbers go through every stage and every theme in turn.
pub fn generate(number: u64) -> Generated {
    let turn = (number % (STAGES.len() + THEMES.len()) as u64) as usize;
    let (name, mut parts) = match STAGES.get(turn) {
        Some(&(name, parts)) => (name.into(), [parts, &["parallel"]].concat()),
        None => {
            let (theme, parts) = THEMES[turn - STAGES.len()];
            (format!("{theme}.comp"), [&["compute", "workgroups", "records"], parts].concat())
        }
    };
    let is_kernel = name == "kernel";
    match &name[..] {
        "kernel" => parts[1] = "exclusive",
        "comp" | "task" | "mesh" => parts.extend(["barriers", "shader"]),
        _ => parts.push("shader"),
    }

    // A kernel's helper has no way to its arguments.
    let of_helper = if is_kernel { &[][..] } else { &parts };
    let mut derivation = Derivation::new(Rng::new(number));
    derivation.function(&[&["core", "helper"], of_helper].concat(), "helper");
    derivation.function(&[&["core", "caller"], &parts[..]].concat(), "main");
    let text = derivation.finish();
    let target_env: TargetEnv =
        if is_kernel { "opencl2.2" } else { "vulkan1.3" }.parse().expect("this environment is known");
    let words =
        assemble(&text, &AssembleOptions { target_env, ..Default::default() }).unwrap_or_else(|error| {
            panic!("the grammar derived bad text for original {number}: {error}\n{text}")
        });
    Generated { name, words }
}
