//! Valid modules on which a careless optimiser takes quadratic time or memory, or passes a limit of SPIR-V. Each must
//! give a valid result that is not much larger, and that computes the same.

use crate::folder::Folder;

/// In KiB and in seconds of processor time. A linear run takes a small part of either.
const CAPS: &str = "ulimit -v 500000 && ulimit -t 30";

const CALL: &str = "%x = OpLoad %u %p %r = OpFunctionCall %u %f0 %x OpStore %p %r";

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| line(at) + "\n").collect()
}

/// A function of one number, `%a{at}`.
fn function(at: usize, body: &str) -> String {
    format!(
        "%f{at} = OpFunction %u None %unary %a{at} = OpFunctionParameter %u %l{at} = OpLabel {body} OpFunctionEnd"
    )
}

/// Functions with this `body`, and one more that gives its argument back.
fn chain(count: usize, body: impl Fn(usize, usize) -> String) -> String {
    lines(count, |at| function(at, &body(at, at + 1))) + &function(count, &format!("OpReturnValue %a{count}"))
}

/// Opens the branch `%t{at}`, which is taken if `value` is `at`, and merges at `%m{at}`.
fn if_equal(value: &str, at: usize) -> String {
    format!(
        "%c{at} = OpIEqual %bool {value} %k{at} OpSelectionMerge %m{at} None
        OpBranchConditional %c{at} %t{at} %m{at} %t{at} = OpLabel"
    )
}

/// A compute shader with the constants `%k0` to `%k{count}`, in which `%p` points to the one word of a buffer.
fn shader(count: usize, declarations: &str, locals: &str, code: &str, functions: &str) -> String {
    let constants = lines(count + 1, |at| format!("%k{at} = OpConstant %u {at}"));
    format!(
        "; Version: 1.3
        OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %Buffer Block OpMemberDecorate %Buffer 0 Offset 0
        OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
        %void = OpTypeVoid %action = OpTypeFunction %void %bool = OpTypeBool
        %u = OpTypeInt 32 0 %unary = OpTypeFunction %u %u %Buffer = OpTypeStruct %u
        %to_buffer = OpTypePointer StorageBuffer %Buffer %to_word = OpTypePointer StorageBuffer %u
        %buffer = OpVariable %to_buffer StorageBuffer
        {constants} {declarations}
        %main = OpFunction %void None %action %entry = OpLabel {locals}
        %p = OpAccessChain %to_word %buffer %k0
        {code} OpReturn OpFunctionEnd
        {functions}"
    )
}

/// Checks that each pipeline gives at most `growth` times the bytes, and turns the word `given` into `expected`.
#[track_caller]
fn check(text: &str, growth: usize, result: Option<[usize; 2]>) {
    let folder = Folder::new();
    folder.write("in.spvasm", text);
    folder.ok("as in.spvasm -o in.spv", b"");
    for (flags, growth) in [("-O", growth), ("-Os", 1), ("--legalize-hlsl -O", growth)] {
        let output = folder.limited(CAPS, &format!("opt {flags} in.spv -o out.spv")).output().unwrap();
        assert!(
            output.status.success(),
            "{flags}: {}: {}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        );
        let [before, after] = ["in.spv", "out.spv"].map(|name| folder.read(name).len());
        assert!(after <= growth * before, "{flags}: {before} bytes became {after}");
        if let Some([given, expected]) = result {
            let job = format!(
                "version = 1\ninputs.'buffer 0.0'.values = [{given}]\nexpect.'buffer 0.0'.values = [{expected}]"
            );
            folder.write("job.toml", job);
            assert!(folder.run("run out.spv job.toml", b"").status.success(), "{flags}");
        }
    }
}

#[test]
fn functions_that_each_call_the_next_inside_an_if() {
    let functions = chain(1200, |at, next| {
        format!(
            "%n{at} = OpIAdd %u %a{at} %k1
            {} %r{at} = OpFunctionCall %u %f{next} %n{at} %s{at} = OpIAdd %u %r{at} %k2 OpBranch %m{at}
            %m{at} = OpLabel %v{at} = OpPhi %u %k0 %l{at} %s{at} %t{at} OpReturnValue %v{at}",
            if_equal(&format!("%a{at}"), at)
        )
    });
    check(&shader(1200, "", "", CALL, &functions), 2, Some([0, 3600]));
}

#[test]
fn a_chain_of_calls_with_early_returns() {
    let functions = chain(2000, |at, next| {
        format!(
            "{} OpReturnValue %k0
            %m{at} = OpLabel %r{at} = OpFunctionCall %u %f{next} %a{at} %s{at} = OpIAdd %u %r{at} %k3 OpReturnValue %s{at}",
            if_equal(&format!("%a{at}"), at)
        )
    });
    check(&shader(2000, "", "", CALL, &functions), 2, Some([500, 1500]));
}

#[test]
fn a_callee_with_more_returns_than_a_phi_can_join() {
    const COUNT: usize = 33_000;
    let returns =
        lines(COUNT, |at| format!("{} OpReturnValue %k{} %m{at} = OpLabel", if_equal("%a0", at), COUNT - at));
    check(
        &shader(COUNT, "", "", CALL, &function(0, &(returns + "OpReturnValue %a0"))),
        2,
        Some([32_900, 100]),
    );
}

#[test]
fn a_table_that_is_stored_whole_before_each_read() {
    const COUNT: usize = 20_000;
    let elements = lines(COUNT, |at| format!("%k{at}"));
    let declarations = format!(
        "%Table = OpTypeArray %u %k{COUNT} %table = OpConstantComposite %Table {elements}
        %to_table = OpTypePointer Function %Table %to_element = OpTypePointer Function %u"
    );
    let reads = lines(COUNT, |at| {
        format!(
            "OpStore %copy %table %at{at} = OpAccessChain %to_element %copy %k{at} %e{at} = OpLoad %u %at{at}
            %s{} = OpIAdd %u %s{at} %e{at}",
            at + 1
        )
    });
    let code = format!("%s0 = OpLoad %u %p {reads} OpStore %p %s{COUNT}");
    let text = shader(COUNT, &declarations, "%copy = OpVariable %to_table Function", &code, "");
    check(&text, 1, Some([1, 1 + COUNT * (COUNT - 1) / 2]));
}

#[test]
fn a_call_tree_that_doubles_30_times() {
    let functions = chain(30, |at, next| {
        format!(
            "%r{at} = OpFunctionCall %u %f{next} %a{at} %s{at} = OpIMul %u %r{at} %a{at}
            %t{at} = OpFunctionCall %u %f{next} %s{at} OpReturnValue %t{at}"
        )
    });
    check(&shader(0, "", "", CALL, &functions), 64, None);
}

#[test]
fn many_functions_that_each_unroll_to_a_great_size() {
    let functions = chain(200, |at, next| {
        format!(
            "OpBranch %h{at} %h{at} = OpLabel
            %i{at} = OpPhi %u %k0 %l{at} %n{at} %b{at} %v{at} = OpPhi %u %a{at} %l{at} %w{at} %b{at}
            %c{at} = OpULessThan %bool %i{at} %many OpLoopMerge %m{at} %b{at} Unroll OpBranchConditional %c{at} %b{at} %m{at}
            %b{at} = OpLabel %s{at} = OpIMul %u %v{at} %v{at} %w{at} = OpIAdd %u %s{at} %k1 %n{at} = OpIAdd %u %i{at} %k1
            OpBranch %h{at} %m{at} = OpLabel %r{at} = OpFunctionCall %u %f{next} %v{at} OpReturnValue %r{at}"
        )
    });
    check(&shader(1, "%many = OpConstant %u 15000", "", CALL, &functions), 64, None);
}
