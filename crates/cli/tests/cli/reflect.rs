//! `spirel reflect`.

use serde_json::{Value, json};

use crate::folder::{Folder, LIGHTING};

const TWO_STAGES: &str = r#"; Version: 1.0
    OpCapability Shader OpMemoryModel Logical GLSL450
    OpEntryPoint Vertex %vs "vs" %position OpEntryPoint Fragment %fs "fs" OpExecutionMode %fs OriginUpperLeft
    OpName %Camera "Camera" OpMemberName %Camera 0 "eye" OpName %position "position" OpName %ZOOM "ZOOM"
    OpDecorate %Camera Block OpMemberDecorate %Camera 0 Offset 16 OpDecorate %position Location 2
    OpDecorate %camera DescriptorSet 1 OpDecorate %camera Binding 3 OpDecorate %ZOOM SpecId 5
    %void = OpTypeVoid %fn = OpTypeFunction %void %float = OpTypeFloat 32 %vec3 = OpTypeVector %float 3
    %ZOOM = OpSpecConstant %float 0.1 %Camera = OpTypeStruct %vec3 %to_camera = OpTypePointer Uniform %Camera
    %camera = OpVariable %to_camera Uniform %to_input = OpTypePointer Input %vec3 %position = OpVariable %to_input Input
    %vs = OpFunction %void None %fn %a = OpLabel %all = OpLoad %Camera %camera OpReturn OpFunctionEnd
    %fs = OpFunction %void None %fn %b = OpLabel OpReturn OpFunctionEnd"#;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("two", TWO_STAGES);
    folder.write("lighting", LIGHTING);
    folder
}

fn report(folder: &Folder, args: &str) -> Value {
    serde_json::from_str(&folder.text(&format!("reflect --json {args}"))).unwrap()
}

#[test]
fn the_json_has_its_keys() {
    let report = report(&folder(), "two");
    for (path, value) in [
        ("/format", json!(1)),
        ("/bindings/0/set", json!(1)),
        ("/bindings/0/binding", json!(3)),
        ("/bindings/0/type", json!("VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER")),
        ("/bindings/0/count", json!(1)),
        ("/bindings/0/stages", json!(["VK_SHADER_STAGE_VERTEX_BIT"])),
        ("/bindings/0/read", json!(true)),
        ("/bindings/0/members/0/offset", json!(16)),
        ("/bindings/0/members/0/type_name", json!("vec3")),
        ("/layout/0/count", json!(1)),
        ("/inputs/0/location", json!(2)),
        ("/inputs/0/format", json!("VK_FORMAT_R32G32B32_SFLOAT")),
        ("/specialization_constants/0/id", json!(5)),
        ("/specialization_constants/0/default", json!(0.1)),
    ] {
        assert_eq!(report.pointer(path), Some(&value), "{path}");
    }
    let ty = report["bindings"][0]["type_id"].as_u64().unwrap();
    assert_eq!(report["types"][ty as usize]["members"], report["bindings"][0]["members"]);
}

#[test]
fn an_entry_point_can_be_chosen() {
    let folder = folder();
    assert_eq!(report(&folder, "two --entry fs")["bindings"][0]["used"], false);
    assert!(folder.error("reflect two --entry main").contains("there is no entry point `main`"));
    let both = report(&folder, "two lighting --entry main --entry vs");
    assert_eq!(both["entry_points"].as_array().unwrap().len(), 2);
}

#[test]
fn a_conflict_names_both_files() {
    let folder = folder();
    folder.write("clash", TWO_STAGES.replace("Set 1", "Set 0").replace("Binding 3", "Binding 1"));
    let error = folder.error("reflect clash lighting");
    assert!(
        error.contains("uniform buffer `Camera` in clash") && error.contains("albedoMap` in lighting"),
        "{error}"
    );
}

#[test]
fn the_language_follows_the_flag_or_the_file() {
    let folder = folder();
    assert!(folder.text("reflect two").contains("uniform buffer"));
    assert!(folder.text("reflect two --emit c --prefix sky").contains("#define SKY_CAMERA_BINDING 3u"));
    folder.ok("reflect two -o layout.rs", b"");
    assert_eq!(folder.read("layout.rs"), folder.ok("reflect two --emit rust", b""));
    assert!(folder.error("reflect two --prefix sky").contains("--emit"));
}

#[test]
fn a_module_that_is_cut_short_is_refused() {
    let folder = folder();
    let whole = folder.ok("as two -o -", b"");
    for lost in [4, 36] {
        folder.write("cut", &whole[..whole.len() - lost]);
        assert!(folder.error("reflect cut").contains("truncated"), "{lost}");
    }
}

#[test]
fn an_output_named_as_json_is_json() {
    let folder = folder();
    folder.ok("reflect two -o two.json", b"");
    assert_eq!(serde_json::from_slice::<Value>(&folder.read("two.json")).unwrap(), report(&folder, "two"));
}
