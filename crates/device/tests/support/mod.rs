//! What the tests of both APIs share. Each API has a program of its own, so that no process compiles with two
//! drivers' copies of LLVM.

pub mod opcodes;

use spirel_core::binary::Binary;
use spirel_device::{Device, Selector};
use spirel_run::compare::{self, Tolerance};
use spirel_run::equiv::Settings;
use spirel_run::{Executor, Job, Outcome, Program, Setup};
use spirel_testing::peer;
use spirel_testing::source::Source;

pub fn open(selector: &str) -> Option<Device> {
    peer::driver(selector, selector.parse::<Selector>().unwrap().open().ok(), |device| {
        device.description().to_string()
    })
}

/// Gives a figure for the docs, which `--nocapture` shows.
#[allow(clippy::print_stdout)]
pub fn say(figure: String) {
    println!("{figure}");
}

pub fn program(words: &[u32], setup: &Setup) -> Program {
    Program::new(&Binary::parse(words).unwrap(), setup).unwrap()
}

/// What the device gives, which must be what the interpreter does.
#[track_caller]
pub fn agreed(device: &mut Device, program: &Program, job: &Job) -> Outcome {
    let subgroup_size = device.description().subgroup_size.unwrap_or(4);
    let expected =
        Settings { subgroup_size, ..Settings::default() }.interpreter().execute(program, job).unwrap();
    let actual = device.execute(program, job).unwrap().with_error_of(&expected);
    let difference =
        compare::outcomes(job, [program.interface(); 2], [&expected, &actual], Tolerance::Rounding);
    assert_eq!(difference, None);
    actual
}

/// A kernel `k`, whose `body` starts with its parameters, and may use `%id`, its first global id.
pub fn kernel(declarations: &str, parameters: &[(&str, &str)], body: &str) -> Vec<u32> {
    let types: String = parameters.iter().map(|(_, ty)| format!(" %{ty}")).collect();
    let parameters: String =
        parameters.iter().map(|(name, ty)| format!("%{name} = OpFunctionParameter %{ty}\n")).collect();
    let source = format!(
        "; ENV: opencl2.2
        OpCapability Addresses
        OpCapability Kernel
        OpCapability Int64
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"k\" %ids
        OpDecorate %ids BuiltIn GlobalInvocationId
        %ids = OpVariable %ptr_Input_v3ulong Input
        {declarations}
        %signature = OpTypeFunction %void{types}
        %k = OpFunction %void None %signature
        {parameters}
        %start = OpLabel
        %all_ids = OpLoad %v3ulong %ids
        %id = OpCompositeExtract %ulong %all_ids 0
        {body}
        OpReturn
        OpFunctionEnd"
    );
    Source::new(&source).words
}
