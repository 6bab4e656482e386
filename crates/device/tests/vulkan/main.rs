//! Shaders of our own, on lavapipe under the validation layer.
//!
//! Each part of `shaders.glsl` starts with a line `//: STAGE FEATURE...`, which gives all the features that it
//! needs. It must agree with the interpreter and draw no complaint. Without any one feature, the layer must
//! complain, or else its silence would mean nothing.
//!
//! Each part of `models.glsl` starts with `//: STAGE TITLE`, and must only agree and draw no complaint.

#[path = "../support/glsl.rs"]
mod glsl;
#[path = "../support/lavapipe.rs"]
mod lavapipe;
mod rays;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;

use spirel_core::binary::Binary;
use spirel_core::{TargetEnv, Version};
use spirel_device::Audit;
use spirel_needs::vulkan::{self, Item, Plan, Setting};
use spirel_needs::{Declarations, Needs, Target};
use spirel_run::equiv::{Effort, Exploration, Settings, explore};
use spirel_run::generate::Generator;
use spirel_run::{Cause, Executor, Job, Outcome, Program, Setup, Stage};
use spirel_testing::source::Source;

use crate::glsl::{compile, parts};
use crate::lavapipe::{LAVAPIPE, audited};
use crate::support::{agreed, opcodes, open, program, say};

/// The layer does not notice that this is missing, so it is not counted.
const UNCHECKED: &str = "shaderSampledImageArrayDynamicIndexing";

fn explored(program: &Program, subgroup_size: u32, jobs: usize) -> Exploration {
    let interpreter = Settings { subgroup_size, ..Settings::default() }.interpreter();
    explore(program, interpreter, &mut Generator::new(0), Effort { jobs, ..Effort::default() })
}

#[test]
fn operations_on_edge_values() {
    opcodes::check(LAVAPIPE, Stage::Compute);
}

/// What `spirel needs` names.
fn named_features(words: &[u32]) -> BTreeSet<&'static str> {
    let binary = Binary::parse(words).unwrap();
    let target = Target { version: Some(binary.header().version), ..Target::new(TargetEnv::default()) };
    let resolution = Needs::of(&binary).unwrap().resolve(&target, &Declarations::of(&binary));
    let demands =
        [vulkan::demands(&binary, &resolution).unwrap(), spirel_val::layout_demands(&binary)].concat();
    let plan = Plan::new(&demands, Version::V1_0);
    let feature =
        |item| if let Item::Setting(Setting::Feature(feature)) = item { Some(feature.name) } else { None };
    plan.items.into_keys().filter_map(feature).collect()
}

#[test]
fn the_features_that_needs_names_are_enough() {
    let audit = Audit::default();
    let Some(mut device) = audited(&audit) else { return };
    let subgroup_size = device.description().subgroup_size.unwrap();
    let (mut covered, mut unnoticed) = (BTreeSet::new(), Vec::new());
    for (heading, body) in parts(include_str!("shaders.glsl")).1 {
        let mut words = heading.split(' ');
        let Some(module) = compile(words.next().unwrap(), body) else { return };
        let features: BTreeSet<_> = words.collect();
        assert_eq!(named_features(&module), features, "{body}");

        let program = program(&module, &Setup::default());
        let found = explored(&program, subgroup_size, 6);
        let jobs: Vec<_> =
            found.trials.into_iter().filter(|(_, outcome)| !outcome.tipped).map(|(job, _)| job).collect();
        assert!(!jobs.is_empty(), "{body}\n{:?}", found.failure.map(|(_, stop)| stop));
        jobs.iter().for_each(|job| _ = agreed(&mut device, &program, job));
        assert_eq!(audit.complaints(), [""; 0], "{body}");

        for feature in features.into_iter().filter(|&feature| covered.insert(feature)) {
            let control = Audit::withholding(feature);
            _ = audited(&control).unwrap().execute(&program, &jobs[0]);
            if !control.complaints().iter().any(|complaint| complaint.contains(feature)) {
                unnoticed.push(feature);
            }
        }
    }
    drop(device);
    assert_eq!(audit.complaints(), [""; 0]);
    assert!(unnoticed.iter().all(|&feature| feature == UNCHECKED), "{unnoticed:?}");
    covered.remove(UNCHECKED);
    assert!(covered.len() >= 15);
    say(format!("{} features: {covered:?}", covered.len()));
}

#[test]
fn what_the_device_lacks_is_named() {
    let Some(mut device) = open(LAVAPIPE) else { return };
    let rows = [
        (
            "OpCapability FragmentDensityEXT\nOpExtension \"SPV_EXT_fragment_invocation_density\"",
            "fragmentDensityMap",
        ),
        ("OpDecorate %out_int Index 1\nOpStore %out_int %int_1", "cannot read back"),
    ];
    for (source, cause) in rows {
        let stop = device
            .execute(&program(&Source::new(source).words, &Setup::default()), &Job::default())
            .unwrap_err();
        assert!(stop.cause == Cause::Unsupported && stop.to_string().contains(cause), "{stop}");
    }
}

#[test]
fn a_cooperative_matrix_that_the_device_lacks_is_refused() {
    let Some(mut device) = open(LAVAPIPE) else { return };
    let side = device.description().subgroup_size.unwrap();
    let matrix =
        |ty, rows, usage| format!("coopmat<{ty}, gl_ScopeSubgroup, {rows}, {side}, gl_MatrixUse{usage}>");
    let negation = |ty, rows, usage| format!("{} m; m = -m;", matrix(ty, rows, usage));
    let [a, b, c] =
        [("int8_t", "A"), ("int8_t", "B"), ("float", "Accumulator")].map(|it| matrix(it.0, side, it.1));
    for (width, code, cause) in [
        (side, negation("float", 3, "Accumulator"), "lacks cooperative matrices of 3 x"),
        (side, negation("float", side, "A"), "f32 as MatrixAKHR"),
        (side, format!("{a} a; {b} b; {c} c; c = coopMatMulAdd(a, b, c);"), "f32 = i8 * i8 + f32"),
        (1, negation("float", side, "Accumulator"), "whole subgroups"),
    ] {
        let body = format!(
            "#extension GL_KHR_cooperative_matrix : require
            #extension GL_KHR_memory_scope_semantics : require
            #extension GL_EXT_shader_explicit_arithmetic_types : require
            layout(local_size_x = {width}) in;
            void main() {{ {code} }}"
        );
        let Some(module) = compile("comp", &body) else { return };
        let stop = device.execute(&program(&module, &Setup::default()), &Job::default()).unwrap_err();
        assert!(stop.to_string().contains(cause), "{stop}");
    }
}

#[test]
fn each_stage_and_feature_is_modelled_as_lavapipe_runs_it() {
    let audit = Audit::default();
    let Some(mut device) = audited(&audit) else { return };
    let subgroup_size = device.description().subgroup_size.unwrap();
    for (heading, body) in parts(include_str!("models.glsl")).1 {
        // The shape of lavapipe's matrices follows its subgroups.
        if heading.contains("cooperative") && subgroup_size != 8 {
            continue;
        }
        say(heading.into());
        let Some(module) = compile(heading.split(' ').next().unwrap(), body) else { return };
        let program = program(&module, &Setup::default());
        let found = explored(&program, subgroup_size, 4);
        let is_telling = |(job, outcome): &&(Job, Outcome)| !outcome.tipped && outcome.has_sure_result(job);
        let compared =
            found.trials.iter().filter(is_telling).map(|(job, _)| agreed(&mut device, &program, job));
        assert!(compared.count() > 0, "{heading}: {:?}", found.failure.map(|(_, stop)| stop));
        assert_eq!(audit.complaints(), [""; 0], "{heading}");
    }
}
