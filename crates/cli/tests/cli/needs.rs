//! `spirel needs`, and the passes that share its analysis.

use crate::folder::Folder;

const WIDE: &str = r#"OpCapability Shader OpCapability Int64 OpCapability Float64
    OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" %tile
    OpExecutionMode %main LocalSize 256 1 1
    %void = OpTypeVoid %fn = OpTypeFunction %void %long = OpTypeInt 64 1 %uint = OpTypeInt 32 0
    %n = OpSpecConstant %uint 64 %square = OpSpecConstantOp %uint IMul %n %n
    %array = OpTypeArray %long %square %ptr = OpTypePointer Workgroup %array %tile = OpVariable %ptr Workgroup
    %main = OpFunction %void None %fn %entry = OpLabel %all = OpLoad %array %tile OpReturn OpFunctionEnd"#;

const PROFILES: &str = r#"{
    "capabilities": {
        "base": { "features": { "VkPhysicalDeviceFeatures": { "shaderFloat64": true, "shaderInt64": false } } },
        "more": {
            "features": { "VkPhysicalDeviceFeatures": { "shaderInt64": true } },
            "properties": { "VkPhysicalDeviceProperties": { "limits": { "maxComputeSharedMemorySize": 32768,
                "maxComputeWorkGroupInvocations": 256, "maxComputeWorkGroupSize": [256, 256, 64] } } } } },
    "profiles": {
        "small": { "api-version": "1.3.0", "capabilities": ["base"] },
        "either": { "api-version": "1.3.0", "capabilities": ["base", ["base", "more"]] },
        "large": { "api-version": "1.3.0", "profiles": ["small"], "capabilities": ["more"] } } }"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("wide.spvasm", WIDE);
    folder.write("profiles.json", PROFILES);
    folder
}

#[test]
fn a_report_gives_causes_and_features() {
    let text = folder().text("needs wide.spvasm");
    for part in [
        "a 64-bit integer: `%long = OpTypeInt 64 1`",
        "Declared but unused\n  Float64",
        "VkPhysicalDeviceFeatures::shaderInt64",
        "maxComputeSharedMemorySize >= 32768",
    ] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
    assert!(folder().text("needs --json wide.spvasm").contains(r#""name": "shaderInt64""#));
}

#[test]
fn a_union_names_the_modules() {
    let folder = folder();
    folder.write("narrow.spvasm", WIDE.replace("OpTypeInt 64", "OpTypeInt 16"));
    let text = folder.text("needs wide.spvasm narrow.spvasm");
    for part in ["Int64   wide.spvasm\n", "Int16   narrow.spvasm\n", "Missing\n  narrow.spvasm  Int16\n"] {
        assert!(text.contains(part), "{part} is not in\n{text}");
    }
}

#[test]
fn a_profile_names_each_thing_that_it_lacks() {
    let folder = folder();
    let check = |name: &str| folder.run(&format!("needs wide.spvasm --profile profiles.json {name}"), b"");
    assert!(check("--profile-name large").status.success());
    for (name, parts) in [
        (
            "--profile-name small",
            &["small lacks shaderInt64; OpTypeInt", "maxComputeWorkGroupSize[0] >= 256"][..],
        ),
        ("--profile-name either", &["either lacks shaderInt64"]),
        ("", &["the file holds 3 profiles", "either, large or small"]),
    ] {
        let output = check(name);
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(1));
        assert!(parts.iter().all(|part| errors.contains(part)), "{errors}");
    }
}

#[test]
fn a_profile_may_include_one_from_another_file() {
    let folder = folder();
    let newer = r#"{ "capabilities": {},
        "profiles": { "newer": { "api-version": "1.4.0", "profiles": ["large"], "capabilities": [] } } }"#;
    folder.write("newer.json", newer);
    assert!(folder.error("needs wide.spvasm --profile newer.json").contains("a further --profile"));
    folder.ok("needs wide.spvasm --profile newer.json --profile profiles.json", b"");
}

#[test]
fn passes_run_in_the_order_given() {
    let folder = folder();
    folder.write("unused.spvasm", WIDE.replace("%all = OpLoad %array %tile", ""));
    for (flags, keeps) in [("--trim-capabilities -O", true), ("-O --trim-capabilities", false)] {
        folder.ok(&format!("opt {flags} unused.spvasm -o out.spv"), b"");
        assert_eq!(folder.text("dis out.spv").contains("Int64"), keeps, "{flags}");
    }
    folder.ok("opt --retarget vulkan1.0 wide.spvasm -o out.spv", b"");
    assert!(folder.text("dis out.spv").contains("; Version: 1.0"));
    assert!(
        folder.error("opt --retarget vulkan9 wide.spvasm -o out.spv").contains("unknown target environment")
    );
}

/// A block in `class` that holds a float, and then a member of type `ty` at `offset`.
fn block(class: &str, ty: &str, offset: u32) -> String {
    format!(
        r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1 OpDecorate %B Block OpDecorate %array ArrayStride 4
        OpMemberDecorate %B 0 Offset 0 OpMemberDecorate %B 1 Offset {offset}
        %void = OpTypeVoid %fn = OpTypeFunction %void %float = OpTypeFloat 32 %vec3 = OpTypeVector %float 3
        %uint = OpTypeInt 32 0 %two = OpConstant %uint 2 %array = OpTypeArray %float %two
        %B = OpTypeStruct %float %{ty} %ptr = OpTypePointer {class} %B %b = OpVariable %ptr {class}
        %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd"#
    )
}

#[test]
fn a_block_needs_the_strictest_layout_that_it_fits() {
    let folder = folder();
    for (class, ty, offset, feature) in [
        ("PushConstant", "vec3", 16, None),
        ("PushConstant", "vec3", 4, None),
        ("PushConstant", "vec3", 8, Some("::scalarBlockLayout")),
        ("PushConstant", "vec3", 6, None),
        ("Uniform", "array", 16, Some("::uniformBufferStandardLayout")),
        ("Workgroup", "vec3", 8, Some("::workgroupMemoryExplicitLayoutScalarBlockLayout")),
    ] {
        folder.write("block.spvasm", block(class, ty, offset));
        let text = folder.text("needs block.spvasm");
        let named: Vec<_> = text.lines().filter(|line| line.contains("a block's layout")).collect();
        let is_right = feature.map_or(named.is_empty(), |name| named.iter().any(|line| line.contains(name)));
        assert!(is_right && named.len() <= 2, "{class} {ty} {offset}\n{text}");
    }
    folder.write("block.spvasm", block("PushConstant", "vec3", 8));
    let errors = folder.run("needs block.spvasm --profile profiles.json --profile-name large", b"").stderr;
    assert!(String::from_utf8_lossy(&errors).contains("large lacks scalarBlockLayout"));
}

#[test]
fn a_result_is_validated_for_its_new_environment() {
    let folder = folder();
    folder.write("block.spvasm", block("PushConstant", "vec3", 4));
    let error = folder.error("opt --retarget vulkan1.0 block.spvasm -o out.spv");
    assert!(error.contains("vulkan1.0 cannot take") && error.contains("not a multiple of 16"), "{error}");
    folder.ok("opt --retarget vulkan1.0 --relax-block-layout block.spvasm -o old.spv", b"");
    assert!(folder.text("needs old.spv").contains("VK_KHR_relaxed_block_layout"));
    folder.ok("opt --target-env vulkan1.1 --retarget vulkan1.3 old.spv -o out.spv", b"");
}

#[test]
fn inference_excuses_missing_declarations_and_nothing_else() {
    let folder = folder();
    let bare = WIDE.replace("OpCapability Shader OpCapability Int64 OpCapability Float64", "");
    folder.write("bare.spvasm", &bare);
    assert!(folder.error("opt --trim-capabilities bare.spvasm -o out.spv").contains("needs the capability"));
    folder.ok("opt --infer-capabilities bare.spvasm -o out.spv", b"");
    assert!(folder.text("dis out.spv").contains("OpCapability Int64"));
    folder.write("bad.spvasm", bare.replace("OpLoad %array", "OpLoad %long"));
    let error = folder.error("opt --infer-capabilities bad.spvasm -o out.spv");
    assert!(error.contains("%all = OpLoad %long") && !error.contains("needs the capability"), "{error}");
}
