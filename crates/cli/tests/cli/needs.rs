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

/// A compute shader with 1,024 bytes of push constants, and 500 samplers in set 20.
const GREEDY: &str = r#"OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main" %p %t
    OpExecutionMode %main LocalSize 1 1 1 OpDecorate %P Block OpMemberDecorate %P 0 Offset 1020
    OpDecorate %t DescriptorSet 20 OpDecorate %t Binding 0
    %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %count = OpConstant %uint 500
    %P = OpTypeStruct %uint %to_P = OpTypePointer PushConstant %P %p = OpVariable %to_P PushConstant
    %sampler = OpTypeSampler %T = OpTypeArray %sampler %count %to_T = OpTypePointer UniformConstant %T
    %t = OpVariable %to_T UniformConstant
    %main = OpFunction %void None %fn %entry = OpLabel %a = OpLoad %P %p %b = OpLoad %T %t OpReturn OpFunctionEnd"#;

/// What `needs` says of `module` on standard error, for a profile of this Vulkan version with this block.
fn verdict(module: &str, version: &str, block: &str, flags: &str) -> Result<(), String> {
    let folder = Folder::new();
    let profiles =
        format!(r#""profiles": {{ "P": {{ "api-version": "{version}.0", "capabilities": ["c"] }} }}"#);
    folder.write("p.json", format!(r#"{{ "capabilities": {{ "c": {{ {block} }} }}, {profiles} }}"#));
    folder.write("in.spvasm", format!("; Version: 1.5\n{module}"));
    let output = folder.run(&format!("needs in.spvasm --profile p.json {flags}"), b"");
    output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
}

fn limits(limits: &str) -> String {
    format!(r#""properties": {{ "VkPhysicalDeviceProperties": {{ "limits": {{ {limits} }} }} }}"#)
}

#[test]
fn a_profile_refuses_each_limit_that_is_broken() {
    let errors = verdict(GREEDY, "1.3", &limits(r#""maxPushConstantsSize": 128"#), "").unwrap_err();
    for part in [
        "P lacks maxPushConstantsSize >= 1024",
        "the profile states 128",
        "maxBoundDescriptorSets >= 21",
        "the profile does not state it, and Vulkan 1.3 requires 4",
        "maxPerStageDescriptorSamplers >= 500",
    ] {
        assert!(errors.contains(part), "{part} is not in\n{errors}");
    }
    let enough = r#""maxPushConstantsSize": 1024, "maxBoundDescriptorSets": 21,
        "maxPerStageDescriptorSamplers": 500, "maxDescriptorSetSamplers": 500"#;
    assert_eq!(verdict(GREEDY, "1.3", &limits(enough), ""), Ok(()));
}

#[test]
fn a_limit_that_is_not_stated_is_that_of_the_version() {
    let modest = GREEDY.replace("1020", "252").replace("500", "16").replace("Set 20", "Set 3");
    assert!(verdict(&modest, "1.3", "", "").unwrap_err().contains("maxPushConstantsSize >= 256"));
    assert_eq!(verdict(&modest, "1.4", "", ""), Ok(()));
    for lower in [r#""maxPushConstantsSize": 128"#, r#""maxBoundDescriptorSets": 3"#] {
        assert!(verdict(&modest, "1.4", &limits(lower), "").is_err(), "{lower}");
    }
}

#[test]
fn the_limits_after_binding_count_only_if_asked_for() {
    let bindless = GREEDY.replace("1020", "0").replace("Set 20", "Set 0");
    let indexing = r#""features": { "VkPhysicalDeviceVulkan12Features": { "descriptorIndexing": true } }"#;
    assert!(verdict(&bindless, "1.3", indexing, "").unwrap_err().contains("add --update-after-bind"));
    assert_eq!(verdict(&bindless, "1.3", indexing, "--update-after-bind"), Ok(()));
    assert!(verdict(&bindless, "1.3", "", "--update-after-bind").is_err());
}

#[test]
fn mandatory_features_need_not_be_stated() {
    let declaring = |capability: &str| {
        let small = WIDE.replace("256 1 1", "1 1 1").replace("OpTypeInt 64", "OpTypeInt 32");
        small.replace("OpCapability Int64 OpCapability Float64", &format!("OpCapability {capability}"))
    };
    let features =
        |structure: &str, member: &str| format!(r#""features": {{ "{structure}": {{ {member} }} }}"#);
    let indexing = features("VkPhysicalDeviceVulkan12Features", r#""descriptorIndexing": true"#);
    let denied = features("VkPhysicalDeviceFeatures", r#""shaderInt16": false"#);
    let extension = r#""extensions": { "VK_EXT_shader_image_atomic_int64": 1 }"#;
    for (capability, version, block, passes) in [
        ("DemoteToHelperInvocation", "1.2", "", false),
        ("DemoteToHelperInvocation", "1.3", "", true),
        ("Int16", "1.3", "", false),
        ("Int16", "1.4", "", true),
        ("Int16", "1.4", &denied, false),
        ("RuntimeDescriptorArray", "1.2", "", false),
        ("RuntimeDescriptorArray", "1.2", &indexing, true),
        ("Int64", "1.4", "", false),
        ("Int64", "1.2", extension, true),
    ] {
        let verdict = verdict(&declaring(capability), version, block, "");
        assert_eq!(verdict.is_ok(), passes, "{capability} {version} {block}: {verdict:?}");
    }
}

#[test]
fn a_mandatory_property_can_be_denied() {
    let module = r#"OpCapability Shader OpCapability SignedZeroInfNanPreserve OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
        OpExecutionMode %main SignedZeroInfNanPreserve 32 %void = OpTypeVoid %fn = OpTypeFunction %void
        %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd"#;
    let denied = r#""properties": { "VkPhysicalDeviceVulkan12Properties": { "shaderSignedZeroInfNanPreserveFloat32": false } }"#;
    assert_eq!(verdict(module, "1.4", "", ""), Ok(()));
    assert!(verdict(module, "1.4", denied, "").unwrap_err().contains("PreserveFloat32"));
}
