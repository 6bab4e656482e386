//! Names from a module stay text: they neither act on a terminal nor break JSON.

use serde_json::Value;

use crate::folder::Folder;

/// It would set a terminal's title, clear its screen, reverse what follows, and close a string of JSON.
const NAME: &str = "evil\x1b]0;x\x07\u{9b}2J\u{202e}\r\"\\";

const SHADER: &str = r#"; Version: 1.0
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "NAME" %in %out
OpExecutionMode %main OriginUpperLeft
%file = OpString "NAME"
OpName %main "NAME"
OpName %out "NAME"
OpName %square "NAME"
OpDecorate %in Location 0
OpDecorate %out Location 0
OpDecorate %square RelaxedPrecision
%void = OpTypeVoid
%action = OpTypeFunction %void
%float = OpTypeFloat 32
%input = OpTypePointer Input %float
%output = OpTypePointer Output %float
%in = OpVariable %input Input
%out = OpVariable %output Output
%main = OpFunction %void None %action
%entry = OpLabel
OpLine %file 1 1
%x = OpLoad %float %in
%square = OpFMul %float %x %x
OpStore %out %square
OpReturn
OpFunctionEnd
"#;

fn folder() -> Folder {
    let folder = Folder::new();
    for (file, old, new) in [
        ("sound", "", ""),
        ("other", "OpFMul", "OpFAdd"),
        ("invalid", "OpFMul", "OpIMul"),
        ("twice", "OpExecutionMode", "OpEntryPoint Fragment %main \"NAME\" %in %out\nOpExecutionMode"),
        ("extension", "OpMemoryModel", "OpExtension \"NAME\"\nOpMemoryModel"),
        ("unreachable", "OpReturn", "OpUnreachable"),
    ] {
        let quoted = NAME.replace('\\', "\\\\").replace('"', "\\\"");
        folder.write(file, SHADER.replace(old, new).replace("NAME", &quoted));
    }
    let name: String = NAME.bytes().map(|byte| format!("\\{byte:02X}")).collect();
    let kernel = format!("define spir_kernel void @\"{name}\"(ptr addrspace(1) %p) {{");
    let code = format!("store ptr @\"{name}\", ptr addrspace(1) %p\nret void }}");
    folder.write("address.ll", format!("target triple = \"spirv64\"\n{kernel}\n{code}"));
    folder.write("sound.ll", format!("target triple = \"spirv64\"\n{kernel}\nret void }}"));
    folder
}

#[test]
fn no_name_acts_on_a_terminal() {
    let folder = folder();
    for args in [
        "val invalid",
        "val twice",
        "val twice --message-format short",
        "needs extension",
        "reflect sound",
        "run sound",
        "run sound --entry absent",
        "run unreachable",
        "equiv sound other",
        "opt -O twice -o out",
        "opt -O --print-all sound -o out",
        "precision sound",
        "compile address.ll -o out",
        "compile --print-all sound.ll -o out",
    ] {
        // Where there are no colours, all escape sequences are dropped on the way.
        let output = folder.command(args).env("CLICOLOR_FORCE", "1").output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains("evil"), "{args}: {said:?}");
        assert!(
            !said.contains("\x1b]") && !said.contains(['\x07', '\u{9b}', '\u{202e}', '\r']),
            "{args}: {said:?}"
        );
    }
}

#[test]
fn no_name_starts_a_message_of_its_own() {
    let folder = folder();
    let twice = String::from_utf8(folder.read("twice")).unwrap();
    folder.write("lines", twice.replace("evil", "one\nerror: two"));
    assert_eq!(folder.error("val lines --message-format short").lines().count(), 1);
    assert!(!folder.error("run lines --entry absent").contains("\nerror: two"));
}

#[test]
fn json_gives_names_back_whole() {
    fn holds_name(value: &Value) -> bool {
        match value {
            Value::String(text) => text.contains(NAME),
            Value::Array(values) => values.iter().any(holds_name),
            Value::Object(fields) => fields.values().any(holds_name),
            _ => false,
        }
    }
    let folder = folder();
    for args in [
        "val invalid --message-format json",
        "needs extension --json",
        "reflect sound --json",
        "run sound --json",
        "precision sound --json",
    ] {
        let json = String::from_utf8(folder.run(args, b"").stdout).unwrap();
        assert!(holds_name(&serde_json::from_str(&json).unwrap()), "{args}: {json}");
        assert!(!json.contains(['\x1b', '\u{9b}', '\u{202e}']), "{args}: {json:?}");
    }
}

#[test]
fn no_string_passes_for_a_color_and_no_argument_acts() {
    let folder = Folder::new();
    folder.write("hiding", "OpName %1 \"\x1b[8m\"");
    assert!(folder.text("dis hiding --color").contains("\\u001b[8m"));
    let output = folder.command("dis hiding").arg(NAME).env("CLICOLOR_FORCE", "1").output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains("evil") && !said.contains("\x1b]") && !said.contains('\x07'), "{said:?}");
}
