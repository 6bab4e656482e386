//! `spirel opt` on one module. What the passes do is tested beside them; here, that each flag reaches them.

use spirel::words_from_bytes;
use spirel_testing::peer;

use crate::folder::{Folder, LIGHTING};

/// A fragment shader that writes `%result`, which `body` defines.
pub fn shader(body: &str) -> String {
    format!(
        r#"; Version: 1.4
        OpCapability Shader
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %in %out %unread
        OpExecutionMode %main OriginUpperLeft
        OpName %main "main" OpName %kept "kept" OpName %unread "unread"
        OpName %binding "binding" OpName %spec "spec"
        OpDecorate %in Location 0 OpDecorate %unread Location 1 OpDecorate %out Location 0
        OpDecorate %binding DescriptorSet 0 OpDecorate %binding Binding 0 OpDecorate %spec SpecId 0
        %void = OpTypeVoid %bool = OpTypeBool %float = OpTypeFloat 32 %sampler = OpTypeSampler
        %fn = OpTypeFunction %void
        %one = OpConstant %float 1 %spec = OpSpecConstant %float 2
        %p_in = OpTypePointer Input %float %p_out = OpTypePointer Output %float
        %p_sampler = OpTypePointer UniformConstant %sampler
        %in = OpVariable %p_in Input %unread = OpVariable %p_in Input %out = OpVariable %p_out Output
        %binding = OpVariable %p_sampler UniformConstant
        %kept = OpFunction %void DontInline %fn %start = OpLabel OpReturn OpFunctionEnd
        %main = OpFunction %void None %fn %entry = OpLabel
        {body}
        OpStore %out %result OpReturn OpFunctionEnd"#
    )
}

const SINE: &str = "%result = OpExtInst %float %glsl Sin %one";
pub const CALL: &str = "%call = OpFunctionCall %void %kept %result = OpLoad %float %in";
pub const UNKNOWN: &str = "OpUnknown(999, 1) %result = OpLoad %float %in";

fn folder_with(module: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shader", module);
    folder
}

/// The text of `shader` after `opt` with these flags.
#[track_caller]
fn optimized(folder: &Folder, flags: &str) -> String {
    let words = folder.ok(&format!("opt {flags} shader -o -"), b"");
    String::from_utf8(folder.ok("dis", &words)).unwrap()
}

#[test]
fn the_example_is_optimized_as_the_readme_says() {
    let folder = Folder::new();
    folder.write("examples/lighting.spvasm", LIGHTING);
    let report = folder.report("opt -O examples/lighting.spvasm -o lighting.spv --stats");
    let (before, after) =
        (folder.ok("as -o -", LIGHTING.as_bytes()).len(), folder.read("lighting.spv").len());
    assert!(after < before);
    for line in ["2  calls inlined", "1  loops unrolled", &format!("{before} -> {after} bytes (-")] {
        assert!(report.contains(line), "{line}: {report}");
    }
    let text = folder.text("dis lighting.spv");
    assert!(!text.contains("OpFunctionCall") && !text.contains("OpLoopMerge"), "{text}");
}

#[test]
fn the_optimized_example_is_valid() {
    let folder = folder_with(LIGHTING);
    for level in ["-O", "-Os"] {
        folder.ok(&format!("opt {level} shader -o out.spv"), b"");
        let words = words_from_bytes(&folder.read("out.spv")).unwrap();
        peer::assert_valid(&words, "vulkan1.0".parse().unwrap(), level);
    }
}

#[test]
fn with_no_level_the_module_is_written_back() {
    let folder = Folder::new();
    let words = folder.ok("as -o -", LIGHTING.as_bytes());
    assert_eq!(folder.ok("opt -o -", &words), words);
    assert_eq!(folder.ok("opt - -o -", LIGHTING.as_bytes()), words);
}

#[test]
fn each_level_runs_in_turn() {
    // The levels differ in how long a branch they turn into a select.
    let branch = |length: usize| {
        let arm: String = (0..length).map(|n| format!("%x{} = OpFMul %float %x{n} %x0 ", n + 1)).collect();
        folder_with(&shader(&format!(
            "%x0 = OpLoad %float %in %less = OpFOrdLessThan %bool %x0 %one
            OpSelectionMerge %end None OpBranchConditional %less %then %end
            %then = OpLabel {arm} OpBranch %end
            %end = OpLabel %result = OpPhi %float %x0 %entry %x{length} %then"
        )))
    };
    let mut folders = (0..8).map(|power| branch(1 << power));
    let folder = folders.find(|folder| optimized(folder, "-O").contains("OpPhi")).unwrap();
    for (flags, for_size) in [("-Os", true), ("-O -Os", true), ("-Os -O", true), ("-Os -O -Os -Os", true)] {
        assert_eq!(!optimized(&folder, flags).contains("OpPhi"), for_size, "{flags}");
    }
}

#[test]
fn only_levels_are_taken_for_levels() {
    let folder = folder_with(LIGHTING);
    assert!(folder.error("opt -O -s shader -o out").contains("unexpected argument '-s'"));
    assert!(folder.error("opt -O3 shader -o out").contains("the levels are -O and -Os"));
    folder.write("s", LIGHTING);
    folder.write("-Os", LIGHTING);
    let expected = folder.ok("opt -O shader -o -", b"");
    assert_eq!(folder.ok("opt -O s -o -", b""), expected);
    assert_eq!(folder.ok("opt -O -o - -- -Os", b""), expected);
}

#[test]
fn each_option_keeps_its_own_thing() {
    let folder = folder_with(&shader(SINE));
    let options = [
        ("--preserve-bindings", "%binding = "),
        ("--preserve-interface", "%unread = "),
        ("--preserve-spec-constants", "%spec = "),
        ("--strict-float", " Sin "),
    ];
    for (flag, _) in options {
        let text = optimized(&folder, &format!("-O {flag}"));
        for (owner, mark) in options {
            assert_eq!(text.contains(mark), owner == flag, "{flag}, {mark}: {text}");
        }
    }
}

#[test]
fn floats_are_cancelled_only_with_fast_math() {
    let body = "%x = OpLoad %float %in %sum = OpFAdd %float %x %one %result = OpFSub %float %sum %one";
    let folder = folder_with(&shader(body));
    assert!(optimized(&folder, "-O").contains("OpFSub"));
    assert!(!optimized(&folder, "-O --fast-math").contains("OpFSub"));
    let both = folder.run("opt -O --fast-math --strict-float shader -o -", b"");
    assert!(!both.status.success() && String::from_utf8_lossy(&both.stderr).contains("cannot be used with"));
}

#[test]
fn the_environment_and_the_id_bound_are_enforced() {
    let folder = folder_with(LIGHTING);
    assert!(optimized(&folder, "-O --target-env vulkan1.1").contains("; Version: 1.3"));
    assert!(folder.error("opt -O --target-env=vulkan1.0 in.spv -o out").contains("takes at most 1.0"));
    assert!(folder.error("opt -O --max-id-bound=9 shader -o out").contains("--max-id-bound"));
    let bound = |words: &[u8]| u32::from_ne_bytes(words[12..16].try_into().unwrap());
    let limit = bound(&folder.ok("opt -O shader -o -", b"")) - 1;
    assert!(bound(&folder.ok(&format!("opt -O --max-id-bound={limit} shader -o -"), b"")) <= limit);
}

#[test]
fn the_flags_of_the_validator_are_taken() {
    let folder = folder_with(LIGHTING);
    let flags = "-O --before-hlsl-legalization --relax-logical-pointer --relax-struct-store \
        --relax-block-layout --uniform-buffer-standard-layout --scalar-block-layout \
        --workgroup-scalar-block-layout --skip-block-layout --allow-localsizeid \
        --allow-offset-texture-operand --allow-vulkan-32-bit-bitwise";
    assert_eq!(optimized(&folder, flags), optimized(&folder, "-O"));
    folder.write("shader", shader("%result = OpFNegate %float %late %late = OpLoad %float %in"));
    assert!(folder.error("opt shader -o out").contains("--> shader:"));
    folder.ok("opt --skip-validation shader -o out", b"");
}

#[test]
fn print_all_shows_the_input_and_each_change() {
    let folder = folder_with(LIGHTING);
    let report = folder.report("opt -O shader -o out --print-all");
    let stages: Vec<_> = report.split("; ---- after ").skip(1).filter_map(|s| s.split_once('\n')).collect();
    assert_eq!(stages[0], ("load", &*(folder.text("dis shader") + "\n")));
    assert_eq!(stages.last().unwrap().1, folder.text("dis out") + "\n");
    let shown = |heading| stages.iter().any(|stage| stage.0 == heading);
    assert!(shown("unroll of `main`") && !shown("verify") && !report.contains("cannot be shown"));
    assert_eq!(folder.read("out"), folder.ok("opt -O shader -o -", b""));
}

#[test]
fn the_time_report_has_one_row_for_each_stage() {
    let report = folder_with(LIGHTING).report("opt -O shader -o out --time-report");
    let names: Vec<&str> = report.lines().filter_map(|line| line.split_whitespace().last()).collect();
    assert_eq!(names[..2], ["validate-input", "load"]);
    assert_eq!(names[names.len() - 3..], ["emit", "validate-result", "total"]);
    assert_eq!(names.iter().filter(|&&name| name == "simplify").count(), 1);
}

#[test]
fn warnings_are_always_given_and_notes_on_request() {
    let folder = folder_with(&shader(CALL));
    assert_eq!(folder.report("opt -O shader -o out"), "");
    let report = folder.report("opt -O shader -o out --stats");
    assert!(report.starts_with("note: shader: the function `kept` is not inlined"), "{report}");
    folder.write("shader", shader(UNKNOWN));
    let report = folder.report("opt -O --skip-validation shader -o out");
    assert!(report.starts_with("warning: shader: the function `main` is not optimised"), "{report}");
}

#[test]
fn each_command_that_validates_refuses_an_unknown_opcode() {
    let folder = folder_with(&shader(UNKNOWN));
    for command in
        ["opt -O shader -o out", "opt shader -o out", "link shader -o out", "run shader", "val shader"]
    {
        let report = folder.error(command);
        assert!(report.starts_with("error[unknown-opcode]"), "{command}: {report}");
        assert!(!folder.path("out").exists(), "{command}");
    }
}

#[test]
fn a_file_is_optimized_in_place_or_left_unharmed() {
    let folder = folder_with(LIGHTING);
    folder.error("opt -O --max-id-bound 9 shader -o shader");
    assert_eq!(folder.read("shader"), LIGHTING.as_bytes());
    let expected = folder.ok("opt -O shader -o -", b"");
    folder.ok("opt -O shader -o shader", b"");
    assert_eq!(folder.read("shader"), expected);
}

#[test]
fn misuse_is_told_what_to_do() {
    let folder = Folder::new();
    for (args, advice) in [
        ("in.spv", "use `-o FILE`"),
        ("in.spv in.spvasm -o out", "there are 2 inputs"),
        (". -o out", "use `--out-dir FOLDER`"),
        ("--out-dir out", "name the inputs"),
        ("in.spv --out-dir -", "not on standard input or output"),
        ("in.spv -o out --out-dir out", "cannot be used with"),
        ("in.spv -o out -j2", "cannot be used with"),
        ("in.spv --out-dir out --print-all", "cannot be used with"),
        ("in.spv --out-dir out -j0", "invalid value '0'"),
    ] {
        let message = folder.error(&format!("opt -O {args}"));
        assert!(message.contains(advice), "{args}: {message}");
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn a_setting_without_its_pass_is_warned_of() {
    let folder = Folder::new();
    folder.write("lighting", LIGHTING);
    for (setting, pass) in [
        ("--loop-peeling-threshold=9", "--loop-peeling"),
        ("--allow-extension=none", "--infer-capabilities"),
        ("--avoid-capability=Int8", "--trim-capabilities"),
    ] {
        let warning = folder.report(&format!("opt -O {setting} lighting -o out"));
        assert!(warning.contains("has no effect without") && warning.contains(pass), "{warning}");
        assert_eq!(folder.report(&format!("opt {pass} {setting} lighting -o out")), "");
    }
}

#[test]
fn the_copy_that_is_inlined_goes_by_its_function_s_name() {
    let folder = Folder::new();
    folder.write("lighting", LIGHTING);
    assert!(folder.report("opt -O --print-all lighting -o out").contains("after merge-returns of `shade"));
}

/// It is not among the optimiser's own cases, whose inputs spirv-val must take.
#[test]
fn a_debug_value_goes_with_its_index_even_if_that_is_the_value() {
    let folder = Folder::new();
    folder.write(
        "shader",
        r#"OpCapability Shader
        %info = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" %shared
        OpExecutionMode %main LocalSize 1 1 1
        %name = OpString "name"
        %void = OpTypeVoid %uint = OpTypeInt 32 0 %4 = OpConstant %uint 4 %Main = OpTypeFunction %void
        %Shared = OpTypePointer Workgroup %uint %shared = OpVariable %Shared Workgroup
        %source = OpExtInst %void %info DebugSource %name
        %unit = OpExtInst %void %info DebugCompilationUnit %4 %4 %source %4
        %basic = OpExtInst %void %info DebugTypeBasic %name %4 %4 %4
        %local = OpExtInst %void %info DebugLocalVariable %name %basic %source %4 %4 %unit %4
        %empty = OpExtInst %void %info DebugExpression
        %main = OpFunction %void None %Main %entry = OpLabel
        %dead = OpLoad %uint %shared
        %value = OpExtInst %void %info DebugValue %local %dead %empty %dead
        OpReturn OpFunctionEnd"#,
    );
    folder.ok("opt -O shader -o out", b"");
    assert!(!folder.text("dis out").contains("DebugValue"));
}
