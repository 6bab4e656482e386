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
        "Declared in vain\n  Float64",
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
