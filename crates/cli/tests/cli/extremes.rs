//! Inputs that are small to write and huge to follow. Every command must end on each with a result or a refusal,
//! under caps on its stack, memory and time.

use crate::folder::Folder;

/// In KiB, KiB and seconds of processor time. The stack is a quarter of what Rust gives a new thread.
const CAPS: &str = "ulimit -s 512 && ulimit -v 2000000 && ulimit -t 60";

const DEEP: usize = 100_000;
/// For code, on which the checks of a debug build are slow.
const LONG: usize = 4_000;

const COMMANDS: [&str; 19] = [
    "dis --nested-indent --reorder-blocks --comment in.spv",
    "val --target-env vulkan1.3 in.spv",
    "opt -O in.spv -o out.spv",
    "opt --legalize-hlsl in.spv -o out.spv",
    "opt --relax-float-ops --convert-relaxed-to-half in.spv -o out.spv",
    "needs in.spv",
    "reflect in.spv in.spv",
    "reflect --json in.spv",
    "reflect --emit rust in.spv",
    "run --max-steps 1000000 in.spv",
    "equiv in.spv in.spv",
    "precision --max-steps 1000000 in.spv",
    "link in.spv -o out.spv",
    "diff in.spv in.spv",
    "cfg in.spv",
    "xref in.spv %1",
    "fuzz mutate in.spv -o out.spv",
    "reduce in.spv --step-limit 2 -o out.spv -- true",
    "as in.spvasm -o out.spv",
];

/// What a command says on standard error. It must neither crash nor reach a cap.
#[track_caller]
fn capped(folder: &Folder, args: &str) -> Result<String, String> {
    let output = folder.limited(CAPS, args).output().unwrap();
    let said: String = String::from_utf8_lossy(&output.stderr).chars().take(2000).collect();
    match output.status.code() {
        Some(0) => Ok(said),
        Some(1 | 3) => Err(said),
        _ => panic!("`{args}` ended with {}: {said}", output.status),
    }
}

#[track_caller]
fn assert_refused(folder: &Folder, args: &str, cause: &str) {
    let said = capped(folder, args).expect_err(args);
    assert!(said.contains(cause), "{args}: {said}");
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|at| line(at, at + 1) + "\n").collect()
}

/// Gives every command a compute shader with these declarations, this code in its `%main`, and these functions.
fn survive(declarations: &str, code: &str, functions: &str) -> Folder {
    let folder = Folder::new();
    let text = format!(
        "; Version: 1.3
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %action = OpTypeFunction %void
        %t0 = OpTypeInt 32 0
        %one = OpConstant %t0 1
        %shared = OpTypePointer Workgroup %t0
        %count = OpVariable %shared Workgroup
        {declarations}
        %main = OpFunction %void None %action
        %entry = OpLabel
        {code}
        OpReturn
        OpFunctionEnd
        {functions}"
    );
    folder.write("in.spvasm", text);
    folder.ok("as in.spvasm -o in.spv", b"");
    COMMANDS.iter().for_each(|args| _ = capped(&folder, args));
    folder
}

fn function(number: usize, callees: &[usize]) -> String {
    let calls =
        lines(callees.len(), |at, _| format!("%c{number}_{at} = OpFunctionCall %void %f{}", callees[at]));
    let work = format!("%w{number} = OpAtomicIIncrement %t0 %count %workgroup %relaxed");
    format!(
        "%f{number} = OpFunction %void None %action %l{number} = OpLabel {calls} {work} OpReturn OpFunctionEnd"
    )
}

fn survive_calls(functions: &str) -> Folder {
    let constants = "%workgroup = OpConstant %t0 2 %relaxed = OpConstant %t0 0";
    survive(constants, "%call = OpFunctionCall %void %f0", functions)
}

/// The shader copies a private variable of the type `%t{last}`.
fn survive_types(types: &str, last: usize) -> Folder {
    let declarations = format!(
        "{types}
        %null = OpConstantNull %t{last}
        %private = OpTypePointer Private %t{last}
        %local = OpTypePointer Function %t{last}
        %global = OpVariable %private Private"
    );
    let code =
        format!("%copy = OpVariable %local Function %null %all = OpLoad %t{last} %copy OpStore %global %all");
    survive(&declarations, &code, "")
}

#[test]
fn a_recursive_call_graph() {
    let folder = survive_calls(&(function(0, &[1, 0]) + "\n" + &function(1, &[0])));
    assert_refused(&folder, "run in.spv", "recurs");
}

#[test]
fn a_call_tree_that_doubles_40_times() {
    let folder = survive_calls(&(lines(40, |at, next| function(at, &[next, next])) + &function(40, &[])));
    assert_refused(&folder, "run --max-steps 1000000 in.spv", "1000000");
}

#[test]
fn a_long_chain_of_calls() {
    let folder = survive_calls(&(lines(LONG, |at, next| function(at, &[next])) + &function(LONG, &[])));
    assert_refused(&folder, "run in.spv", "1024 deep");
}

#[test]
fn a_giant_array() {
    let folder = survive_types("%most = OpConstant %t0 4294967295 %t1 = OpTypeArray %t0 %most", 1);
    capped(&folder, "opt -O in.spv -o out.spv").unwrap();
    capped(&folder, "run in.spv").unwrap_err();
}

#[test]
fn deeply_nested_arrays() {
    survive_types(&lines(DEEP, |at, next| format!("%t{next} = OpTypeArray %t{at} %one")), DEEP);
}

#[test]
fn deeply_nested_structures() {
    let folder = survive_types(&lines(DEEP, |at, next| format!("%t{next} = OpTypeStruct %t{at}")), DEEP);
    assert_refused(&folder, "val in.spv", "255");
}

#[test]
fn a_structure_that_doubles_40_times() {
    let doubling = lines(40, |at, next| format!("%t{} = OpTypeStruct %t{next} %t{next}", at + 2));
    survive_types(&format!("%t1 = OpTypeStruct %t0 {doubling}"), 41);
    let folder = survive_types(&format!("%t1 = OpTypeStruct {doubling}"), 41);
    assert_refused(&folder, "run in.spv", "far more parts than bytes");
}

#[test]
fn deeply_nested_selections() {
    let opening = lines(LONG, |at, next| {
        format!("OpSelectionMerge %m{at} None OpBranchConditional %yes %b{next} %m{at} %b{next} = OpLabel")
    });
    let closing = lines(LONG, |at, _| format!("OpBranch %m{0} %m{0} = OpLabel", LONG - 1 - at));
    let folder = survive("%bool = OpTypeBool %yes = OpConstantTrue %bool", &(opening + &closing), "");
    assert_refused(&folder, "val in.spv", "1023");
}

#[test]
fn llvm_ir() {
    let nest = |open: &str, inner: &str, close: &str| open.repeat(DEEP) + inner + &close.repeat(DEEP);
    let doubling = |leaf: &str| {
        format!("%t0 = type {leaf}\n")
            + &lines(40, |at, next| format!("%t{next} = type {{ %t{at}, %t{at} }}"))
    };
    let copy = |ty: &str| {
        format!(
            "define spir_kernel void @k(ptr addrspace(1) %p) {{ %v = load volatile {ty}, ptr addrspace(1) %p\n ret void }}"
        )
    };
    let calls = |count, calls: &dyn Fn(usize) -> String| {
        let define =
            |at, next| format!("define internal spir_func void @f{at}() {{ {} ret void }}", calls(next));
        lines(count, define)
            + &format!(
                "declare spir_func void @f{count}()\ndefine spir_kernel void @k() {{ call spir_func void @f0()\n ret void }}"
            )
    };
    let call = |next| format!("call spir_func void @f{next}()\n");
    let chain = lines(DEEP, |at, next| format!("%t{at} = type {{ %t{next} }}"))
        + &format!("%t{DEEP} = type {{ i8 }}\n");
    let aliases = lines(DEEP, |at, next| format!("@a{at} = alias i8, ptr addrspace(1) @a{next}"));
    let metadata = lines(DEEP, |at, next| format!("!{at} = !{{!{next}}}"))
        + &format!("!{DEEP} = !{{}}\n!llvm.ident = !{{!0}}");
    let folder = Folder::new();
    for (text, cause) in [
        (copy(&nest("[1 x ", "i8", "]")), Some("64 deep")),
        (copy(&nest("{ ", "i8", " }")), Some("64 deep")),
        (copy(&nest("i8 (", "i8", ")")), Some("64 deep")),
        (chain + &copy("%t0"), Some("64 deep")),
        (format!("@g = addrspace(1) global i8 {}", nest("add (i8 1, i8 ", "1", ")")), Some("64 deep")),
        (format!("!0 = {}", nest("!{", "", "}")), Some("64 deep")),
        (copy("[4294967295 x i1]"), Some("so large a value")),
        (copy("[4294967295 x {}]"), Some("so large a value")),
        (doubling("{}") + &copy("%t40"), Some("so large a value")),
        (copy("[4294967295 x i32]"), None),
        (doubling("{ i1 }") + "@g = addrspace(1) global %t40 zeroinitializer", None),
        (aliases + &format!("@a{DEEP} = addrspace(1) global i8 0"), None),
        (metadata, None),
        (calls(LONG, &call), None),
        (calls(40, &|next| call(next) + &call(next)), None),
        (calls(2, &|next| call(next % 2)), None),
    ] {
        folder.write("in.ll", format!("target triple = \"spirv64\"\n{text}\n"));
        match cause {
            Some(cause) => assert_refused(&folder, "compile -O in.ll -o out.spv", cause),
            None => _ = capped(&folder, "compile -O in.ll -o out.spv"),
        }
    }
}

#[test]
fn deeply_nested_text_files() {
    let nest = |open: &str, close: &str| open.repeat(DEEP) + "1" + &close.repeat(DEEP);
    let folder = Folder::new();
    folder.write("in.spvasm", crate::folder::LIGHTING);
    for (text, args, cause) in [
        (format!("deep: {} => 1", nest("(SNegate ", ")")), "rules tree in", "32"),
        (format!("version = 1\ninputs.a.values = {}", nest("[", "]")), "run in.spvasm in", "recurs"),
        (format!("version = 1\ninputs.a.values = {}", nest("{a = ", "}")), "run in.spvasm in", "recurs"),
        (format!("version = 1\n{}b = 1", "a.".repeat(DEEP)), "run in.spvasm in", "recurs"),
        (
            format!(r#"{{"capabilities": {{"a": {{"extensions": {}}}}}}}"#, nest(r#"{"a": "#, "}")),
            "needs in.spvasm --profile in",
            "recursion",
        ),
        (
            format!(r#"{{"format": 1, "steps": [{{"a": {}}}]}}"#, nest("[", "]")),
            "fuzz replay in.spvasm --steps in -o out.spv",
            "recursion",
        ),
    ] {
        folder.write("in", text);
        assert_refused(&folder, args, cause);
    }
}

#[test]
fn a_huge_file() {
    let folder = Folder::new();
    std::fs::File::create(folder.path("huge")).unwrap().set_len(1 << 32).unwrap();
    for args in
        ["dis huge", "compile huge -o out.spv", "rules tree huge", "opt -Oconfig=huge in.spv -o out.spv"]
    {
        assert_refused(&folder, args, "larger than 1 GiB");
    }
}

#[test]
fn many_entry_points_that_share_a_long_chain_of_calls() {
    const COUNT: usize = 20_000;
    let function = |name: String, code: String| {
        format!("%{name} = OpFunction %void None %action %in_{name} = OpLabel {code} OpReturn OpFunctionEnd")
    };
    let text = [
        "OpCapability Shader OpMemoryModel Logical GLSL450\n".into(),
        lines(COUNT, |at, _| format!("OpEntryPoint GLCompute %e{at} \"e{at}\" %count")),
        lines(COUNT, |at, _| format!("OpExecutionMode %e{at} LocalSize 2 1 1")),
        "%void = OpTypeVoid %action = OpTypeFunction %void %uint = OpTypeInt 32 0 %one = OpConstant %uint 1
        %shared = OpTypePointer Workgroup %uint %count = OpVariable %shared Workgroup\n"
            .into(),
        lines(COUNT, |at, _| function(format!("e{at}"), format!("%a{at} = OpFunctionCall %void %f0"))),
        lines(COUNT, |at, next| {
            function(format!("f{at}"), format!("OpStore %count %one %b{at} = OpFunctionCall %void %f{next}"))
        }),
        function(format!("f{COUNT}"), String::new()),
    ];
    let folder = Folder::new();
    folder.write("in.spvasm", text.concat());
    folder.ok("as in.spvasm -o in.spv", b"");
    for args in [
        "val --strict --target-env vulkan1.3 in.spv",
        "needs in.spv",
        "reflect in.spv",
        "link in.spv -o out.spv",
        "dis in.spv",
    ] {
        // A walk of the chain for each entry point would take minutes.
        let output = folder.limited(&format!("{CAPS} && ulimit -t 20"), args).output().unwrap();
        assert!(output.status.success(), "`{args}` ended with {}", output.status);
    }
}
