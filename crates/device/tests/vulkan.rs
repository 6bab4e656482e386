//! Shaders of our own, on lavapipe under the validation layer.
//!
//! Each part of `shaders.glsl` starts with a line `//: STAGE FEATURE...`, which gives all the features that it
//! needs. It must agree with the interpreter and draw no complaint. Without any one feature, the layer must
//! complain, or else its silence would mean nothing.
//!
//! Each part of `models.glsl` starts with `//: STAGE TITLE`, and must only agree and draw no complaint.

#[path = "support/glsl.rs"]
mod glsl;
#[path = "support/lavapipe.rs"]
mod lavapipe;
mod support;

use std::collections::BTreeSet;

use spirel_core::binary::Binary;
use spirel_core::{TargetEnv, Version};
use spirel_device::Audit;
use spirel_needs::vulkan::{self, Item, Plan, Setting};
use spirel_needs::{Declarations, Needs, Target};
use spirel_run::equiv::{Effort, Settings, explore};
use spirel_run::generate::Generator;
use spirel_run::job::Hit;
use spirel_run::{Cause, Data, Executor, Job, Outcome, Setup, Stage};
use spirel_testing::source::Source;

use crate::glsl::compile;
use crate::lavapipe::{LAVAPIPE, audited};
use crate::support::{agreed, opcodes, open, program, say};

/// The layer does not notice that this is missing, so it is not counted.
const UNCHECKED: &str = "shaderSampledImageArrayDynamicIndexing";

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
    let interpreter = Settings { subgroup_size, ..Settings::default() }.interpreter();
    let (mut covered, mut unnoticed) = (BTreeSet::new(), Vec::new());
    for part in include_str!("shaders.glsl").split("//: ").skip(1) {
        let (heading, body) = part.split_once('\n').unwrap();
        let mut words = heading.split(' ');
        let Some(module) = compile(words.next().unwrap(), body) else { return };
        let features: BTreeSet<_> = words.collect();
        assert_eq!(named_features(&module), features, "{body}");

        let program = program(&module, &Setup::default());
        let found =
            explore(&program, interpreter, &mut Generator::new(0), Effort { jobs: 6, ..Effort::default() });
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
fn each_stage_and_feature_is_modelled_as_lavapipe_runs_it() {
    let audit = Audit::default();
    let Some(mut device) = audited(&audit) else { return };
    let subgroup_size = device.description().subgroup_size.unwrap();
    let interpreter = Settings { subgroup_size, ..Settings::default() }.interpreter();
    for part in include_str!("models.glsl").split("//: ").skip(1) {
        let (heading, body) = part.split_once('\n').unwrap();
        // The shape of lavapipe's matrices follows its subgroups.
        if heading.contains("cooperative") && subgroup_size != 8 {
            continue;
        }
        say(heading.into());
        let Some(module) = compile(heading.split(' ').next().unwrap(), body) else { return };
        let program = program(&module, &Setup::default());
        let found =
            explore(&program, interpreter, &mut Generator::new(0), Effort { jobs: 4, ..Effort::default() });
        let is_telling = |(job, outcome): &&(Job, Outcome)| !outcome.tipped && outcome.has_sure_result(job);
        let compared =
            found.trials.iter().filter(is_telling).map(|(job, _)| agreed(&mut device, &program, job));
        assert!(compared.count() > 0, "{heading}: {:?}", found.failure.map(|(_, stop)| stop));
        assert_eq!(audit.complaints(), [""; 0], "{heading}");
    }
}

/// Each invocation casts the same ray with flags of its own, and tells all that it learns of the scene.
const QUERY: &str = "#extension GL_EXT_ray_query : require
#extension GL_EXT_ray_flags_primitive_culling : require
layout(binding = 0) uniform accelerationStructureEXT scene;
struct Result { uvec4 candidate, committed; vec4 place, ray, transforms; };
layout(binding = 1, std430) buffer B { Result results[]; };
const uint FLAGS[] = { 0, 1, 2, 4, 16, 32, 64, 128, 256, 512, 17, 34 };
void main() {
  uint i = gl_GlobalInvocationID.x, way = i / 12;
  Result result = Result(uvec4(0), uvec4(0), vec4(0), vec4(0), vec4(0));
  rayQueryEXT q;
  rayQueryInitializeEXT(q, scene, FLAGS[i % 12], way == 2 ? 2 : 255, vec3(1.5, 0.5, 0), 0.5, vec3(0, 0, 1), way == 3 ? 1 : 9);
  while (rayQueryProceedEXT(q)) {
    uint kind = rayQueryGetIntersectionTypeEXT(q, false);
    bool mark = kind == 0 ? rayQueryGetIntersectionFrontFaceEXT(q, false) : rayQueryGetIntersectionCandidateAABBOpaqueEXT(q);
    result.candidate += uvec4(1, kind, mark, rayQueryGetIntersectionInstanceCustomIndexEXT(q, false));
    if (way == 1) continue;
    if (kind == 0) rayQueryConfirmIntersectionEXT(q); else rayQueryGenerateIntersectionEXT(q, 2.5);
  }
  result.committed.x = rayQueryGetIntersectionTypeEXT(q, true);
  if (result.committed.x != 0) {
    result.committed.y = rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT(q, true);
    result.committed.z = rayQueryGetRayFlagsEXT(q) + rayQueryGetIntersectionPrimitiveIndexEXT(q, true);
    result.place.x = rayQueryGetIntersectionTEXT(q, true);
    result.ray = vec4(rayQueryGetIntersectionObjectRayOriginEXT(q, true), rayQueryGetIntersectionObjectRayDirectionEXT(q, true).z);
    result.transforms = vec4(rayQueryGetIntersectionObjectToWorldEXT(q, true)[3].xz, rayQueryGetIntersectionWorldToObjectEXT(q, true)[3].xz);
  }
  if (result.committed.x == 1) {
    result.committed.w = uint(rayQueryGetIntersectionFrontFaceEXT(q, true));
    result.place.yz = rayQueryGetIntersectionBarycentricsEXT(q, true);
  }
  results[i] = result;
}";

#[test]
fn scripted_hits_answer_a_ray_query_as_real_geometry_does() {
    let audit = Audit::with_scenes();
    let (Some(mut device), Some(module)) = (audited(&audit), compile("comp", QUERY)) else { return };
    let program = program(&module, &Setup::default());
    for kind in 0..8 {
        let [procedural, opaque, front_face] = [1, 2, 4].map(|bit| kind & bit != 0);
        // In the instance's space, the ray goes through (0.25, 0.25). Seen from its origin, a front is anticlockwise.
        let [a, b, c] = [[0.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 0.0, if procedural { 1.0 } else { 0.0 }]];
        let hit = Hit {
            t: 2.0,
            procedural,
            opaque,
            front_face,
            barycentrics: [0.25; 2],
            custom_index: 11,
            record_offset: 5,
            mask: 1,
            object_to_world: [[2.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 2.0], [1.0, 0.0, 2.0]],
            vertices: if front_face { [a, b, c] } else { [a, c, b] },
            ..Hit::default()
        };
        let results = [("buffer 0.1".parse().unwrap(), Data::Bytes(vec![0xff; 48 * 80]))].into();
        let job = Job { size: [48, 1, 1], hits: vec![hit], resources: results, ..Job::default() };
        assert!(agreed(&mut device, &program, &job).has_sure_result(&job));
    }
    assert_eq!(audit.complaints(), [""; 0]);
}
