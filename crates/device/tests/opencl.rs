//! Each kind of argument reaches an OpenCL driver, and comes back.

mod support;

use spirel_device::Selector;
use spirel_run::generate::Generator;
use spirel_run::{Cause, Data, Executor, Job, Key, Setup, Stage};
use spirel_testing::source::Source;

use crate::support::{agreed, kernel, opcodes, open, program};

const INTEL: &str = "opencl:intel(r) opencl";

#[test]
fn operations_on_edge_values() {
    opcodes::check(INTEL, Stage::Kernel);
}

fn words(numbers: &[u32]) -> Data {
    Data::Bytes(bytemuck::cast_slice(numbers).to_vec())
}

#[test]
fn buffers_values_local_memory_constants_and_offsets() {
    let Some(mut device) = open(INTEL) else { return };
    let module = kernel(
        "OpDecorate %factor SpecId 7\n%factor = OpSpecConstant %uint 1",
        &[("to", "ptr_CrossWorkgroup_uint"), ("term", "uint"), ("scratch", "ptr_Workgroup_uint")],
        "%own = OpPtrAccessChain %ptr_Workgroup_uint %scratch %id
        OpStore %own %term
        %place = OpPtrAccessChain %ptr_CrossWorkgroup_uint %to %id
        %old = OpLoad %uint %place
        %kept = OpLoad %uint %own
        %product = OpIMul %uint %old %factor
        %sum = OpIAdd %uint %product %kept
        OpStore %place %sum",
    );
    let arguments = [words(&[1, 2, 3, 4, 5, 6]), words(&[7]), words(&[0; 6])];
    let job = Job {
        size: [2, 1, 1],
        local_size: [2, 1, 1],
        global_offset: [1, 0, 0],
        resources: (0..).map(Key::Argument).zip(arguments).collect(),
        ..Job::default()
    };
    for (constants, expected) in [(None, [1, 9, 10, 11, 12, 6]), (Some((7, 10)), [1, 27, 37, 47, 57, 6])] {
        let setup = Setup { constants: constants.into_iter().collect(), ..Setup::default() };
        let outcome = agreed(&mut device, &program(&module, &setup), &job);
        assert_eq!(outcome.resources[&Key::Argument(0)].bytes, words(&expected).bytes());
    }
}

#[test]
fn images_and_samplers() {
    let Some(mut device) = open(INTEL) else { return };
    let module = kernel(
        "OpCapability ImageBasic
        %readable = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
        %writable = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
        %sampler = OpTypeSampler
        %sampled = OpTypeSampledImage %readable",
        &[("from", "readable"), ("how", "sampler"), ("to", "writable")],
        "%column = OpUConvert %uint %id
        %here = OpCompositeConstruct %v2uint %column %uint_1
        %there = OpCompositeConstruct %v2uint %uint_2 %column
        %both = OpSampledImage %sampled %from %how
        %texel = OpImageSampleExplicitLod %v4float %both %here Lod %float_0
        OpImageWrite %to %there %texel",
    );
    let program = program(&module, &Setup::default());
    let mut job = Job { size: [4, 1, 1], ..Job::default() };
    Generator::new(0).complete(&program, &mut job);
    let written = &agreed(&mut device, &program, &job).resources[&Key::Argument(2)].bytes;
    assert_ne!(written, job.resources[&Key::Argument(2)].bytes());
}

#[test]
fn a_shader_and_an_unknown_device_are_refused() {
    let Some(mut device) = open(INTEL) else { return };
    let shader = program(&Source::new("OpStore %out_int %int_1").words, &Setup::default());
    assert_eq!(device.execute(&shader, &Job::default()).unwrap_err().cause, Cause::Unsupported);
    for selector in ["opencl:99", "opencl:abacus"] {
        let error = selector.parse::<Selector>().unwrap().open().err().unwrap();
        assert_eq!(error.message(), format!("no device matches `{selector}`"));
    }
}
