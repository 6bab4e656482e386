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
    let job = JobFile::parse(&job, Default::default()).unwrap().job(program.interface()).unwrap();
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
    let inverse = "%Matrix = OpTypeMatrix %v2float 2
        %left = OpCompositeConstruct %v2float %u %float_0\n%right = OpCompositeConstruct %v2float %float_0 %v
        %matrix = OpCompositeConstruct %Matrix %left %right
        %inverse = OpExtInst %Matrix %glsl MatrixInverse %matrix\n%r = OpCompositeExtract %float %inverse 0 0";
    for (operation, code, within, beyond) in [
        ("Length", "%r = OpExtInst %float %glsl Length %vec", [150.0, 200.0], [180.0, 240.0]),
        ("Distance", "%r = OpExtInst %float %glsl Distance %u %v", [400.0, 200.0], [400.0, 100.0]),
        ("Normalize", direction, [150.0, 200.0], [180.0, 240.0]),
        ("Normalize", direction, [0.03, 0.04], [0.003, 0.004]),
        ("OpDot", difference, [100.0, 200.0], [300.0, 400.0]),
        ("MatrixInverse", inverse, [0.25, 0.25], [0.005, 0.005]),
        ("MatrixInverse", inverse, [1.0, 1000.0], [300.0, 300.0]),
        ("Tanh", "%r = OpExtInst %float %glsl Tanh %u", [11.0, 0.0], [12.0, 0.0]),
        ("OpFMod", "%r = OpFMod %float %u %v", [1000.0, 0.125], [10000.0, 0.125]),
        ("FMix", "%r = OpExtInst %float %glsl FMix %u %v %float_0_5", [4e4, 5e4], [-4e4, 4e4]),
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

#[test]
fn an_overflow_among_the_halves_that_a_module_has_hides_no_other() {
    let squares: String = (1..4).map(|at| format!("%s{at} = OpFMul %float %s{0} %s{0}\n", at - 1)).collect();
    let code = format!(
        "%small = OpFConvert %half %u\n%one = OpExtInst %half %glsl Tanh %small\n%wide = OpFConvert %float %one
        %s0 = OpFMul %float %wide %v\n{squares}%r = OpFAdd %float %s3 %s3"
    );
    let (program, jobs) = case(&code, [20.0, 30.0]);
    let report = measure(&program, &jobs, Interpreter::default()).unwrap();
    assert_eq!(json(&report)["outputs"][0]["worst"], "inf");
    assert!(report.warnings.concat().contains("own 16-bit operations"));
}

#[test]
fn nothing_is_tuned_if_no_number_is_written() {
    let (program, jobs) = case("%r = OpFDiv %float %u %v", [0.0, 0.0]);
    let error = tune(&program, &jobs, Interpreter::default(), 0.01).err().unwrap();
    assert_eq!(error.code(), "nothing-compared");
}

#[test]
fn json_names_the_contributors_that_the_table_leaves_out() {
    let sums: String = (1..12).map(|at| format!("%s{at} = OpFAdd %float %s{} %v\n", at - 1)).collect();
    let (program, jobs) =
        case(&format!("%s0 = OpFAdd %float %u %v\n{sums}%r = OpFAdd %float %s11 %v"), [0.11, 0.31]);
    let report = measure(&program, &jobs, Interpreter::default()).unwrap();
    assert_eq!(json(&report)["contributors"].as_array().unwrap().len(), 13);
    assert!(report.to_string().ends_with("and 5 more\n"), "{report}");
}
