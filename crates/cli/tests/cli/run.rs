//! `spirel run`, `spirel equiv` and `spirel opt --verify`.

use spirel_run::job::png::Picture;
use spirel_testing::source::Source;

use crate::folder::Folder;

const SUM: &str = "; STAGE: GLCompute
OpName %buf \"data\"
%a = OpLoad %int %p0
%sum = OpIAdd %int %a %int_5
OpStore %p1 %sum";

pub fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("sum", Source::new(SUM).text);
    folder.write("difference", Source::new(&SUM.replace("IAdd", "ISub")).text);
    folder
}

#[test]
fn a_job_gives_inputs_and_expectations() {
    let folder = folder();
    folder.write("job", "version = 1\ninputs.data.values = [2, 0]\nexpect.data.values = [2, 7]");
    assert_eq!(folder.text("run sum job"), "data (buffer 0.0): struct = {0: [2, 7]}\n");
    let json = folder.text("run sum job --json --count");
    assert!(json.contains(r#""value": {"0": [2, 7]}"#) && json.contains(r#""OpIAdd":4"#), "{json}");
    let failed = folder.run("run difference job", b"");
    assert_eq!(failed.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&failed.stderr).contains("`data.0[1]` is -3, and should be 7"));
    folder.write("new", "version = 3");
    assert!(folder.error("run sum new").contains("version 3"));
}

#[test]
fn equiv_has_three_statuses_and_saves_its_job() {
    let folder = folder();
    let status = |args| folder.run(args, b"").status.code().unwrap();
    let rows = ["equiv sum sum", "equiv sum difference --save-job job", "equiv sum missing", "equiv sum"];
    assert_eq!(rows.map(status), [0, 1, 3, 3]);
    assert_ne!(folder.text("run sum job"), folder.text("run difference job"));
    assert!(folder.report("opt -O --verify --stats sum -o out").contains("no difference"));
}

#[test]
fn an_invalid_module_is_bad_input() {
    let folder = folder();
    // Nothing reaches the faulty instruction, so only validation can notice it.
    let spare = "OpReturn\n%spare = OpLabel\n%wrong = OpFNegate %int %int_5";
    folder.write("invalid", Source::new(&format!("{SUM}\n{spare}")).text);
    assert!(folder.error("run invalid").contains("wrong-type"));
    let status = |args| folder.run(args, b"").status.code().unwrap();
    let rows = ["equiv sum invalid", "equiv invalid sum", "equiv sum invalid --skip-validation"];
    assert_eq!(rows.map(status), [3, 3, 0]);
}

#[test]
fn a_fragment_shader_draws_its_coordinates() {
    let folder = Folder::new();
    let source = "OpDecorate %in Location 0\n%in = OpVariable %ptr_Input_v2float Input\n\
                  %at = OpLoad %v2float %in\nOpStore %out_v2float %at";
    folder.write("shader", Source::new(source).text);
    folder.ok("run shader --size 2x1 --image out.png", b"");
    assert_eq!(
        Picture::decode(&folder.read("out.png")).unwrap().pixels,
        [[64, 128, 0, 255], [191, 128, 0, 255]]
    );
}

#[test]
fn what_cannot_be_verified_is_not_written() {
    let folder = folder();
    std::fs::create_dir(folder.path("shaders")).unwrap();
    folder.write("shaders/sum.spvasm", Source::new(SUM).text);
    folder.write("shaders/stuck.spvasm", Source::new(&format!("{SUM}\nOpUnreachable\n%dead = OpLabel")).text);
    let run = |args: &str| {
        let output = folder.run(args, b"");
        (output.status.code().unwrap(), String::from_utf8_lossy(&output.stderr).into_owned())
    };
    let (status, error) = run("opt -O --verify shaders/stuck.spvasm -o stuck");
    assert!(status == 3 && error.contains("unverifiable") && !folder.path("stuck").exists(), "{error}");
    let (status, error) = run("opt -O --verify shaders --out-dir strict");
    assert!(
        status == 3 && error.contains("1 input failed, of which 1 could not be verified; wrote 1"),
        "{error}"
    );
    let (status, report) = run("opt -O --verify=if-possible shaders --out-dir all");
    assert!(
        status == 0 && report.contains("wrote 2 modules to all, of which 1 could not be verified"),
        "{report}"
    );
    assert_eq!(run("opt -O --verify=false shaders/stuck.spvasm -o stuck"), (0, String::new()));
}

#[test]
fn a_run_breaks_on_the_floats_that_are_named() {
    let folder = Folder::new();
    let source = "; STAGE: GLCompute\n%n = OpLoad %int %p0\n%zero = OpConvertSToF %float %n\n\
                  %huge = OpFDiv %float %float_1 %zero\n%nan = OpFMul %float %huge %zero";
    folder.write("shader", Source::new(source).text);
    folder.write("job", "version = 1\ninputs.'buffer 0.0'.values = [0]");
    folder.ok("run shader job", b"");
    for (floats, op) in [("nan", "OpFMul"), ("inf", "OpFDiv"), ("nan,inf", "OpFDiv")] {
        let error = folder.error(&format!("run shader job --break-on {floats}"));
        assert!(error.contains("error[break]") && error.lines().next().unwrap().contains(op), "{error}");
    }
}

#[test]
fn a_job_of_the_user_finds_what_generated_ones_miss() {
    let folder = Folder::new();
    // Only one input tells the two apart, and no constant of the module gives it away.
    let source = "; STAGE: GLCompute\n%a = OpLoad %int %p0\n%hash = OpIMul %int %a %int_40503\n\
                  %is_rare = OpIEqual %bool %hash %int_500009535\n%b = OpSelect %int %is_rare %int_7 %a\nOpStore %p1 %b";
    folder.write("first", Source::new(source).text);
    folder.write("second", Source::new(&source.replace("%int_7", "%int_8")).text);
    folder.write("jobs/rare.toml", "version = 1\ninputs.'buffer 0.0'.file = 'rare.bin'");
    folder.write("jobs/rare.bin", [12345_u32, 0].map(u32::to_le_bytes).concat());
    folder.write("jobs/misfit.toml", "version = 1\ninputs.absent.values = [1]");
    folder.write("wrong.rules", "version 1\nwrong: (Select _ _ y) => y");
    let status = |args: &str| folder.run(args, b"").status.code().unwrap();
    let jobs = ["", "--job jobs/rare.toml", "--job jobs/misfit.toml"];
    assert_eq!(jobs.map(|job| status(&format!("equiv first second {job}"))), [0, 1, 3]);
    assert_eq!(
        jobs.map(|job| status(&format!("opt --rules wrong.rules --verify {job} first -o out"))),
        [0, 1, 1]
    );
    assert!(folder.error("opt --verify --job jobs/misfit.toml first -o out").contains("misfit.toml"));
}

#[test]
fn a_loss_of_accuracy_is_a_difference_unless_fast_math_is_given() {
    let folder = Folder::new();
    let source = "%sum = OpFAdd %float %u %v\n%taken = OpFSub %float %sum %u\n\
                  %error = OpFSub %float %taken %v\n%both = OpCompositeConstruct %v2float %sum %error\nOpStore %out_v2float %both";
    folder.write("exact", Source::new(source).text);
    folder.write("lossy", Source::new(&source.replace("%sum %error", "%sum %float_0")).text);
    let status = |args| folder.run(args, b"").status.code().unwrap();
    let rows =
        ["equiv exact lossy", "equiv exact lossy --fast-math", "opt -O --fast-math --verify exact -o out"];
    assert_eq!(rows.map(status), [1, 0, 0]);
}

#[test]
fn a_write_that_robust_access_drops_is_not_forwarded() {
    let folder = Folder::new();
    let source = "; STAGE: GLCompute\n%far = OpAccessChain %ptr_StorageBuffer_int %buf %int_0 %int_100000
        OpStore %far %x\n%back = OpLoad %int %far\nOpStore %p0 %back\nOpStore %p1 %x";
    folder.write("shader", Source::new(source).text);
    folder.ok("opt -O --verify shader -o out", b"");
}
