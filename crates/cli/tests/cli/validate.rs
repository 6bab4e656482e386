//! `spirel val`, and validation in `spirel opt`.

use spirel_testing::source::Source;

use crate::folder::Folder;

fn folder_with(code: &str) -> Folder {
    let folder = Folder::new();
    let lines = [
        "OpCapability Shader",
        "OpMemoryModel Logical GLSL450",
        "OpEntryPoint GLCompute %main \"main\"",
        "%file = OpString \"sky.comp\"",
        "%void = OpTypeVoid %fn = OpTypeFunction %void %int = OpTypeInt 32 1 %one = OpConstant %int 1",
        "%main = OpFunction %void None %fn %entry = OpLabel OpLine %file 12 0",
        code,
        "OpReturn OpFunctionEnd",
    ];
    folder.write("shader", lines.join("\n"));
    folder
}

const WRONG: &str = "%a = OpFNegate %int %one\n%b = OpLogicalNot %int %one";

#[test]
fn each_error_has_its_line_function_and_source() {
    let folder = folder_with(WRONG);
    let report = folder.error("val shader");
    for part in
        ["shader:7", "shader:8", "error[wrong-type]", "not %int (i32)", "function %main", "sky.comp:12"]
    {
        assert!(report.contains(part), "{part} is not in {report}");
    }
    assert_eq!(folder.error("val shader --message-format short --max-errors 1").lines().count(), 1);
    folder.ok("as shader -o binary", b"");
    let json = String::from_utf8(folder.run("val binary --message-format json", b"").stdout).unwrap();
    assert_eq!(folder.run("val binary --json", b"").stdout, json.as_bytes());
    assert_eq!(
        json.lines().filter(|line| line.contains(r#""function":"%1","source":"sky.comp:12""#)).count(),
        2,
        "{json}"
    );
}

#[test]
fn vulkan_is_checked_only_when_it_is_named() {
    let folder = folder_with("");
    assert!(folder.report("val shader").contains("Vulkan's rules were not checked"));
    assert!(folder.error("val shader --target-env vulkan1.1").contains("VUID-StandaloneSpirv-None-10685"));
}

#[test]
fn opt_refuses_what_is_invalid() {
    let folder = folder_with(WRONG);
    assert!(folder.error("opt -O shader -o out").contains("shader:8"));
    assert!(!folder.path("out").exists());
    folder.ok("opt --skip-validation shader -o out", b"");
}

#[test]
fn a_fault_that_only_optimizing_shows_is_blamed_on_the_input() {
    let folder = Folder::new();
    let sum = "%sum = OpIAdd %int %x %y\nOpStore %out_int %sum";
    let group = "OpDecorate %group Binding 0\n%group = OpDecorationGroup\nOpGroupDecorate %group %sum";
    folder.write("shader", Source::new(&format!("{group}\n{sum}")).text);
    assert!(folder.run("val shader", b"").status.success());
    assert!(folder.error("opt -O shader -o out").contains("Binding is for variables"));
}

/// Each limit refuses a module that is otherwise valid.
#[test]
fn each_limit_takes_effect() {
    let folder = Folder::new();
    let source = Source::new(
        "%Outer = OpTypeStruct %Push\n%Two = OpTypeFunction %void %int %int
        %a = OpVariable %ptr_Function_int Function\n%b = OpVariable %ptr_Function_int Function
        OpStore %p0 %x\nOpSelectionMerge %end None\nOpSwitch %x %end 0 %case 1 %case\n%case = OpLabel
        OpSelectionMerge %join None\nOpBranchConditional %c %then %join\n%then = OpLabel\nOpBranch %join
        %join = OpLabel\nOpBranch %end\n%end = OpLabel",
    );
    folder.write("shader", source.text);
    folder.ok("val shader --target-env vulkan1.2", b"");
    let limits = "struct-members struct-depth local-variables global-variables switch-branches function-args \
        control-flow-nesting-depth access-chain-indexes id-bound";
    for limit in limits.split(' ') {
        let error = folder.error(&format!("val shader --target-env vulkan1.2 --max-{limit} 1"));
        assert!(error.contains(" 1"), "{limit}: {error}");
    }
}

/// The library's cases cover the other flags of this kind.
#[test]
fn each_relaxation_takes_effect() {
    let block = |class| {
        format!(
            "%B = OpTypeStruct %float %v3float\nOpDecorate %B Block\nOpMemberDecorate %B 0 Offset 0
            OpMemberDecorate %B 1 Offset 8\n%b = OpVariable %ptr_{class}_B {class}\n"
        )
    };
    let shared = "; STAGE: GLCompute\nOpCapability WorkgroupMemoryExplicitLayoutKHR
        OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\"\n";
    let size =
        "OpEntryPoint GLCompute %main \"main\"\nOpExecutionModeId %main LocalSizeId %uint_1 %uint_1 %uint_1";
    let fetch = "OpCapability ImageGatherExtended\n%i = OpLoad %Image %texture
        %r = OpImageFetch %v4float %i %null_v2int Offset %null_v2int";
    let store = "%t = OpVariable %ptr_Function_Image Function\n%i = OpLoad %Image %texture\nOpStore %t %i";
    let folder = Folder::new();
    for (flag, short) in [
        ("--skip-block-layout", &*block("PushConstant")),
        ("--workgroup-scalar-block-layout", &(block("Workgroup") + shared)),
        ("--allow-localsizeid", size),
        ("--allow-offset-texture-operand", fetch),
        ("--allow-vulkan-32-bit-bitwise", "%r = OpBitCount %int %long_1"),
        ("--before-hlsl-legalization", store),
    ] {
        folder.write("shader", Source::new(short).text);
        assert!(folder.error("val shader --target-env vulkan1.2").contains("error["), "{flag}");
        folder.ok(&format!("val shader --target-env vulkan1.2 {flag}"), b"");
    }
}

#[test]
fn each_descriptor_layout_takes_effect() {
    let folder = Folder::new();
    for (kind, ty) in [
        ("buffer", "OpTypeBufferEXT Uniform"),
        ("image", "OpTypeImage %float 2D 0 0 0 1 Unknown"),
        ("sampler", "OpTypeSampler"),
        ("tensor", "OpTypeTensorARM %float %uint_2"),
    ] {
        let short = format!(
            "OpCapability DescriptorHeapEXT\nOpCapability UntypedPointersKHR\nOpCapability TensorsARM
            OpExtension \"SPV_EXT_descriptor_heap\"\nOpExtension \"SPV_KHR_untyped_pointers\"
            OpExtension \"SPV_ARM_tensors\"\n%T = {ty}\n%All = OpTypeRuntimeArray %T\nOpDecorate %All ArrayStride 16
            %P = OpTypeUntypedPointerKHR UniformConstant\n%heap = OpUntypedVariableKHR %P UniformConstant
            OpDecorate %heap BuiltIn ResourceHeapEXT\nOpEntryPoint Vertex %main \"main\" %heap
            %r = OpUntypedAccessChainKHR %P %All %heap %int_1"
        );
        folder.write("shader", Source::new(&short).text);
        let command = format!("val shader --target-env vulkan1.2 --{kind}-descriptor-layout");
        folder.ok(&format!("{command} 16:16"), b"");
        assert!(folder.error(&format!("{command} 32:32")).contains("not a multiple of 32"), "{kind}");
    }
}

#[test]
fn each_command_says_that_a_binary_is_cut_short() {
    let (folder, words) = (Folder::new(), Source::new("OpStore %out_int %x").words);
    let function = words.iter().position(|&word| word == 0x5_0036).unwrap();
    for length in [function, function + 2, words.len() - 1] {
        folder.write("cut", crate::folder::bytes(&words[..length]));
        for command in
            ["val", "opt -O -o out", "opt -O --skip-validation -o out", "link -o out", "needs", "run"]
        {
            let report = folder.error(&format!("{command} cut"));
            assert!(
                report.starts_with("error[truncated]") && !report.contains("not defined"),
                "{command}: {report}"
            );
        }
    }
}

#[test]
fn the_details_of_an_error_have_lines_of_their_own() {
    let folder = Folder::new();
    let short = "OpCapability GroupNonUniformVote\n%all = OpGroupNonUniformAll %bool %uint_3 %c
        %any = OpGroupNonUniformAny %bool %uint_3 %c";
    folder.write("shader", Source::new(short).text);
    let report = folder.error("opt --retarget vulkan1.0 shader -o out");
    assert!(report.contains("note: OpGroupNonUniformAny needs") && !report.contains("\\u000a"), "{report}");
}
