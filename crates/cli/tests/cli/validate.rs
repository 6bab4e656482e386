//! `spirel val`, and validation in `spirel opt`.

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
