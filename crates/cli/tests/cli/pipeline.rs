//! `spirel pipeline`. What it checks and optimises is tested in the crates `check` and `device`.

use spirel_testing::source::Source;

use crate::folder::Folder;

const VERTEX: &str = "; STAGE: Vertex\nOpStore %out_float %u\nOpStore %out_int %x";

fn fragment(ty: &str) -> String {
    let code = format!(
        "OpName %in \"shade\"\nOpDecorate %in Location 0\nOpDecorate %in Flat\n%in = OpVariable %ptr_Input_{ty} Input
        %read = OpLoad %{ty} %in\nOpStore %out_{ty} %read"
    );
    Source::new(&code).text
}

fn folder_with_pair() -> Folder {
    let folder = Folder::new();
    folder.write("a.vert.spvasm", Source::new(VERTEX).text);
    folder.write("a.frag", fragment("float"));
    folder
}

#[test]
fn it_writes_stages_that_fit_and_reports_the_gain() {
    let folder = folder_with_pair();
    assert_eq!(folder.text("pipeline a.frag a.vert.spvasm --check"), "");
    let report = folder.text("pipeline a.frag a.vert.spvasm --verify --out-dir out");
    assert!(
        report.contains("In all: 2 -> 1 locations") && report.contains("Verified: no difference"),
        "{report}"
    );
    assert_eq!(folder.text("dis out/a.vert.spv").matches("OpStore").count(), 1);
    folder.ok("pipeline out/a.vert.spv out/a.frag --check --target-env vulkan1.3", b"");
    assert!(folder.error("pipeline a.frag a.vert.spvasm --check --verify").contains("cannot be used with"));
}

#[test]
fn a_mismatch_names_both_sides_and_nothing_is_written() {
    let folder = folder_with_pair();
    folder.write("wrong", fragment("int"));
    for command in
        ["pipeline a.vert.spvasm wrong --out-dir out", "opt a.vert.spvasm --next-stage wrong -o out"]
    {
        let error = folder.error(command);
        assert!(
            ["interface-mismatch", "`shade`", "wrong", "a.vert.spvasm"].iter().all(|it| error.contains(it)),
            "{error}"
        );
    }
    assert!(!folder.path("out").exists());
}

#[test]
fn stages_must_agree_on_a_binding() {
    let folder = Folder::new();
    folder.write("buffer", Source::new("; STAGE: Vertex\nOpStore %p0 %x").text);
    let sampler = "OpDecorate %s DescriptorSet 0\nOpDecorate %s Binding 0
        %s = OpVariable %ptr_UniformConstant_Sampler UniformConstant\n%read = OpLoad %Sampler %s";
    folder.write("sampler", Source::new(sampler).text);
    for command in ["pipeline buffer sampler --check", "opt buffer --next-stage sampler -o out"] {
        let error = folder.error(command);
        assert!(
            error.contains("set 0, binding 0") && error.contains("--switch-descriptorset 0:1"),
            "{error}"
        );
    }
    folder.ok("opt buffer --switch-descriptorset 0:1 --next-stage sampler -o out", b"");
}

#[test]
fn no_result_replaces_an_input_or_another_result() {
    let folder = folder_with_pair();
    for out in [".", "new/.."] {
        let error = folder.error(&format!("pipeline a.frag a.vert.spvasm --out-dir {out}"));
        assert!(error.contains("would replace an input"), "{error}");
    }
    folder.write("a.vert.spv", fragment("float"));
    assert!(folder.error("pipeline a.vert.spv a.vert.spvasm --out-dir out").contains("another result"));
}

#[test]
fn a_pipeline_that_cannot_be_tested_fails_verification() {
    let folder = folder_with_pair();
    let geometry =
        "OpCapability Geometry\nOpEntryPoint Geometry %main \"main\"\nOpExecutionMode %main Triangles
        OpExecutionMode %main OutputPoints\nOpExecutionMode %main OutputVertices 1\nOpEmitVertex\nOpEmitVertex";
    folder.write("geometry", Source::new(geometry).text);
    let output = folder.run("pipeline a.vert.spvasm geometry --verify --out-dir out", b"");
    assert_eq!(output.status.code(), Some(3));
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.contains("cannot be verified") && error.contains("Geometry"), "{error}");
    assert!(!folder.path("out").exists());
    folder.ok("pipeline a.vert.spvasm geometry --out-dir out", b"");
}

#[test]
fn no_stage_is_written_if_one_cannot_be() {
    let folder = folder_with_pair();
    std::fs::create_dir_all(folder.path("out/a.frag")).unwrap();
    assert!(folder.error("pipeline a.vert.spvasm a.frag --out-dir out").contains("cannot write"));
    assert!(!folder.path("out/a.vert.spv").exists());
}

#[test]
fn the_vertex_attributes_that_go_are_named() {
    let folder = folder_with_pair();
    let vertex = "; STAGE: Vertex\nOpName %id \"id\"\nOpDecorate %id Location 3\nOpDecorate %weight Location 4
        %id = OpVariable %ptr_Input_int Input\n%weight = OpVariable %ptr_Input_float Input
        %first = OpLoad %float %weight\nOpStore %out_float %first\n%second = OpLoad %int %id\nOpStore %out_int %second";
    folder.write("vertex", Source::new(vertex).text);
    let report = folder.text("pipeline vertex a.frag --out-dir out");
    let removed = Vec::from_iter(report.lines().filter(|line| line.starts_with("Removed")));
    assert_eq!(removed, ["Removed: the vertex attribute at location 3 (`id`)."]);
}

#[test]
fn an_integer_shares_a_location_with_a_float_only_for_vulkan() {
    let folder = folder_with_pair();
    let both = "OpDecorate %a Location 0\nOpDecorate %a Flat\nOpDecorate %b Location 1\nOpDecorate %b Flat
        %a = OpVariable %ptr_Input_float Input\n%b = OpVariable %ptr_Input_int Input
        %first = OpLoad %float %a\nOpStore %out_float %first\n%second = OpLoad %int %b\nOpStore %out_int %second";
    folder.write("both", Source::new(both).text);
    for (flag, locations) in [("", "2 -> 2 locations"), (" --target-env vulkan1.3", "2 -> 1 locations")] {
        let report = folder.text(&format!("pipeline a.vert.spvasm both --out-dir out{flag}"));
        assert!(report.contains(locations), "{report}");
    }
}
