//! The report and the tuner see an overflow inside an instruction, whose operands and result all fit a half.

use serde_json::Value;
use spirel_check::precision::{Jobs, Report, measure, tune};
use spirel_core::binary::Binary;
use spirel_run::job::file::JobFile;
use spirel_run::{Interpreter, Program, Setup};
use spirel_testing::source::Source;

/// A shader that puts out the `%r` of `code`, and a job in which `%u` is `u`, `%v` is `v` and `%vec` is (u, v, 0, 0).
fn case(code: &str, [u, v]: [f64; 2]) -> (Program, Jobs) {
    let words = Source::new(&format!("{code}\nOpStore %out_float %r")).words;
    let program = Program::new(&Binary::parse(&words).unwrap(), &Setup::default()).unwrap();
    let job = format!("version = 1\ninputs.'push constants'.values = [0, 0, {u}, {v}, {u}, {v}, 0, 0, 0, 0]");
    let job = JobFile::parse(&job, "".as_ref()).unwrap().job(program.interface()).unwrap();
    (program, Jobs::Given(job))
}

fn json(report: &Report) -> Value {
    serde_json::from_str(&report.json()).unwrap()
}

#[test]
fn a_step_that_leaves_the_range_is_blamed_on_its_instruction() {
    let direction = "%n = OpExtInst %v4float %glsl Normalize %vec\n%r = OpCompositeExtract %float %n 0";
    let difference = "%minus = OpFNegate %float %u\n%turned = OpCompositeConstruct %v4float %v %minus %u %u
        %r = OpDot %float %vec %turned";
    for (operation, code, within, beyond) in [
        ("Length", "%r = OpExtInst %float %glsl Length %vec", [150.0, 200.0], [180.0, 240.0]),
        ("Distance", "%r = OpExtInst %float %glsl Distance %u %v", [400.0, 200.0], [400.0, 100.0]),
        ("Normalize", direction, [150.0, 200.0], [180.0, 240.0]),
        ("Normalize", direction, [0.03, 0.04], [0.003, 0.004]),
        ("OpDot", difference, [100.0, 200.0], [300.0, 400.0]),
        ("Tanh", "%r = OpExtInst %float %glsl Tanh %u", [11.0, 0.0], [12.0, 0.0]),
        ("OpFMod", "%r = OpFMod %float %u %v", [1000.0, 0.125], [10000.0, 0.125]),
        ("FMix", "%r = OpExtInst %float %glsl FMix %u %v %float_0_5", [-256.0, 256.0], [-4e4, 4e4]),
    ] {
        let [within, beyond] = [within, beyond].map(|inputs| {
            let (program, jobs) = case(code, inputs);
            json(&measure(&program, &jobs, Interpreter::default()).unwrap())
        });
        assert!(within["outputs"][0]["worst"].as_f64().unwrap() < 0.002, "{operation}: {within}");
        assert!(
            beyond["outputs"][0]["worst"].as_f64().is_none_or(|worst| worst > 0.5),
            "{operation}: {beyond}"
        );
        assert_eq!(beyond["contributors"][0]["operation"], operation, "{beyond}");
    }
}

#[test]
fn the_tuner_keeps_the_length_of_a_long_vector_wide() {
    let chain = |at: u32| format!("%s{at} = OpExtInst %float %glsl Length %s{}\n", at - 1);
    let lengths: String = (1..8).map(chain).collect();
    let code = format!("%s0 = OpFAdd %float %u %v\n{lengths}%r = OpFAdd %float %s7 %s7");
    let [short, long] = [[30.0, 40.0], [300.0, 400.0]].map(|inputs| {
        let (program, jobs) = case(&code, inputs);
        json(&tune(&program, &jobs, Interpreter::default(), 0.01).unwrap())["narrowed"].as_u64().unwrap()
    });
    assert!(short >= 7 && long == 0, "{short} {long}");
}
