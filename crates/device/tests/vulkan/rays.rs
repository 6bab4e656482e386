//! Checks the interpreter's model of rays against real geometry, with shaders that are not instrumented to follow it.

use spirel_core::grammar::Op;
use spirel_device::Audit;
use spirel_run::job::Hit;
use spirel_run::{Data, Emission, Executor, Interpreter, Job, Key, Program, Setup};

use crate::glsl::{compile, compile_stages};
use crate::lavapipe::{LAVAPIPE, audited};
use crate::support::{agreed, open, program};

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

const SEEN: &str = "buffer 0.1";

fn key(name: &str) -> Key {
    name.parse().unwrap()
}

fn operand(emission: &Emission, name: &str) -> u32 {
    emission.operands.iter().find(|operand| operand.name == name).unwrap().cell.bits as u32
}

/// Plays the part of the driver: it runs each stage in the interpreter, on a job that holds what those before it gave.
struct Traversal(Job);

impl Traversal {
    fn set(&mut self, name: &str, words: &[u32]) {
        self.0.resources.insert(key(name), Data::Bytes(bytemuck::cast_slice(words).into()));
    }

    fn copy(&mut self, from: &str, to: &str) {
        self.0.resources.insert(key(to), self.0.resources[&key(from)].clone());
    }

    /// Keeps the buffer and the payload for the next stage.
    fn run(&mut self, stage: &Program) -> Vec<Emission> {
        let mut outcome = Interpreter::default().execute(stage, &self.0).unwrap();
        for (from, to) in [(SEEN, SEEN), ("output payload", "input payload")] {
            let result = outcome.resources.remove(&key(from));
            self.0.resources.extend(result.map(|contents| (key(to), Data::Bytes(contents.bytes))));
        }
        outcome.emitted
    }

    fn meet(&mut self, report: &Emission) {
        for (input, name) in [("RayTmaxKHR", "t"), ("HitKindKHR", "kind"), ("attributes", "attributes")] {
            self.set(&format!("input {input}"), &[operand(report, name)]);
        }
    }

    /// A stage whose job needs what later stages make of its emissions runs again once that is known.
    fn trace(&mut self, [generation, intersection, any_hit, closest_hit, miss, callable]: &[Program; 6]) {
        let ray = self.run(generation).remove(0);
        let [least, greatest] = ["tmin", "tmax"].map(|name| operand(&ray, name));
        self.set("input payload", &[operand(&ray, "payload")]);
        self.set("input RayTminKHR", &[least]);
        self.set("input RayTmaxKHR", &[greatest]);

        let (reports, mut closest, mut script) = (self.run(intersection), None, Vec::new());
        for report in &reports {
            // Floats that are not negative are ordered as their bits are.
            let end = closest.map_or(greatest, |closest| operand(closest, "t"));
            let mut accepted = true;
            if (least..=end).contains(&operand(report, "t")) {
                self.meet(report);
                accepted = self.run(any_hit).iter().all(|ending| ending.op != Op::IgnoreIntersectionKHR);
                closest = if accepted { Some(report) } else { closest };
            }
            script.push(Hit { accepted, ..Hit::default() });
        }
        self.0.hits = script;
        self.set("input RayTmaxKHR", &[greatest]);
        self.run(intersection);
        closest.into_iter().for_each(|report| self.meet(report));
        self.run(if closest.is_some() { closest_hit } else { miss });

        self.copy("input payload", "payload size 4");
        let call = self.run(generation).remove(1);
        self.set("input payload", &[operand(&call, "payload")]);
        self.run(callable);
        self.copy("input payload", "callable size 4");
        self.run(generation);
    }
}

/// `rays.glsl` has what all six stages share, and then each after a line `//: STAGE`.
#[test]
fn stages_that_run_alone_add_up_to_a_real_pipeline() {
    let audit = Audit::default();
    let modules = compile_stages(include_str!("rays.glsl"));
    let (Some(mut device), Some(modules)) = (audited(&audit), modules) else { return };
    let programs = std::array::from_fn(|stage| program(&modules[stage], &Setup::default()));
    let stages = Vec::from_iter(modules.iter().map(Vec::as_slice));

    let mut results = std::collections::BTreeSet::new();
    // The bit of each report that is ignored, and the report that ends the ray.
    let cases = [[0, 8], [0, 7], [0x04, 8], [0x1c, 7], [0xc0, 8], [0xe4, 8], [0xf7, 8], [0xff, 8]];
    for case in cases {
        let hits = vec![Hit { procedural: true, opaque: false, ..Hit::default() }];
        let mut traversal = Traversal(Job { hits, ..Job::default() });
        traversal.set(SEEN, &[&case[..], &[0; 9]].concat());
        traversal.set("shader record", &[17]);
        let real = device.trace(&stages, &traversal.0).unwrap().resources.remove(&key(SEEN)).unwrap().bytes;
        traversal.trace(&programs);
        assert_eq!(traversal.0.resources[&key(SEEN)].bytes(), real, "{case:x?}");
        results.insert(real[8..].to_vec());
    }
    assert_eq!(results.len(), cases.len());
    for misfit in [&stages[1..], &[stages[0], stages[1], stages[1]]] {
        let error = device.trace(misfit, &Job::default()).unwrap_err();
        assert!(error.to_string().contains("cannot take the IntersectionKHR stage"), "{error}");
    }
    assert_eq!(audit.complaints(), [""; 0]);
}

#[test]
fn a_ray_stage_takes_a_long_row_but_no_huge_job() {
    let body = "#extension GL_EXT_ray_tracing : require
        layout(location = 0) callableDataInEXT uint data;
        void uncalled() { executeCallableEXT(0, 0); }
        void main() { data += gl_LaunchIDEXT.x; }";
    let (Some(mut device), Some(module)) = (open(LAVAPIPE), compile("rcall", body)) else { return };
    let program = program(&module, &Setup::default());
    let mut job = Job { size: [70_000, 1, 1], ..Job::default() };
    job.resources.insert(key("input payload"), Data::Bytes(vec![1; 4]));
    agreed(&mut device, &program, &job);
    for (size, cause) in
        [([1 << 11, 1 << 11, 1], "emits and outputs more"), ([1 << 13, 1 << 13, 1], "need a buffer of")]
    {
        let error = device.execute(&program, &Job { size, ..job.clone() }).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
