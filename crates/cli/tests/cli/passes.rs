//! The flags of single passes: files of them, and those that need more than the table.

use spirel_testing::source::Source;

use crate::folder::{Folder, bytes};

const SUM: &str =
    "OpDecorate %a SpecId 1\nOpDecorate %b SpecId 2\n%a = OpSpecConstant %int 0\n%b = OpSpecConstant %int 0
    %sum = OpIAdd %int %a %b\nOpStore %out_int %sum";

fn folder_with(short: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shader", bytes(&Source::new(short).words));
    folder
}

fn text(folder: &Folder, flags: &str) -> String {
    String::from_utf8(folder.ok("dis", &folder.ok(&format!("opt {flags} shader -o -"), b""))).unwrap()
}

#[test]
fn a_file_of_flags_stands_in_their_place() {
    let folder = folder_with(SUM);
    folder.write(
        "flags",
        "# The values.\n--set-spec-const-default-value \"1:20 2:22\"\t--freeze-spec-const # Then:\n\n-Os",
    );
    assert!(text(&folder, "-Oconfig=flags").contains("%int_42"));
    assert!(!text(&folder, "--freeze-spec-const -Oconfig=flags").contains("%int_42"));
}

#[test]
fn a_bad_file_of_flags_is_named() {
    let folder = folder_with(SUM);
    folder.write("nested", "--ccp\n-Oconfig=nested");
    folder.write("open", "--specialize \"1=2");
    for (file, problem) in [
        ("nested", "it names another such file in line 2"),
        ("open", "it has a quote"),
        ("absent", "cannot read"),
    ] {
        assert!(
            folder
                .error(&format!("opt -Oconfig={file} shader -o out"))
                .contains(&format!("-Oconfig={file}: {problem}"))
        );
    }
}

#[test]
fn the_next_stage_is_read_from_its_file() {
    let folder = folder_with("; STAGE: Vertex\nOpStore %out_int %x");
    folder.write("next", Source::new("OpStore %out_int %x").text);
    assert!(!text(&folder, "--next-stage next").contains("OpStore"));
    let reads = "OpDecorate %in Location 0\nOpDecorate %in Flat\n%in = OpVariable %ptr_Input_int Input
        %read = OpLoad %int %in";
    folder.write("reader", Source::new(reads).text);
    folder.write("flags", "--next-stage=reader");
    for flags in ["--next-stage next --next-stage reader", "--next-stage next -O -Oconfig=flags"] {
        assert!(text(&folder, flags).contains("OpStore"), "{flags}");
    }
    assert!(folder.error("opt --next-stage absent shader -o out").contains("absent"));
    assert!(
        folder
            .report("opt --next-stage next --verify=if-possible shader -o out")
            .contains("changes the outputs on purpose")
    );
}

#[test]
fn an_invalid_step_is_named_when_each_is_validated() {
    let folder =
        folder_with("OpDecorate %n SpecId 1\n%n = OpSpecConstant %int 1\n%Array = OpTypeArray %int %n");
    let flags = "--set-spec-const-default-value 1:0 --freeze-spec-const -O shader -o out";
    folder.ok(&format!("opt {flags}"), b"");
    assert!(folder.error(&format!("opt --validate-after-all {flags}")).contains("after --"));
}

#[test]
fn legalizing_takes_what_only_front_ends_may_write() {
    let folder = folder_with(
        "OpCapability InterpolationFunction\nOpDecorate %in Location 0\n%in = OpVariable %ptr_Input_float Input
        %value = OpLoad %float %in\n%r = OpExtInst %float %glsl InterpolateAtCentroid %value\nOpStore %out_float %r",
    );
    folder.error("val shader");
    folder.ok("opt --legalize-hlsl shader -o out", b"");
    folder.ok("val --target-env vulkan1.2 out", b"");
}
