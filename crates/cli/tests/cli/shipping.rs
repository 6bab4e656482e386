//! Modules as source files, and many variants of one module.

use crate::folder::{Folder, WORDS, bytes};

const SCALE: &str = include_str!("../../../spirel/examples/scale.spvasm");

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("scale", SCALE);
    folder
}

#[test]
fn an_output_named_as_source_is_source() {
    let folder = folder();
    for (file, array) in [("sky.frag.h", "uint32_t sky_frag_spv[13]"), ("2d.RS", "N2D_SPV: [u32; 13]")] {
        folder.ok(&format!("as in.spvasm -o {file}"), b"");
        let source = String::from_utf8(folder.read(file)).unwrap();
        let words = source.split("0x").skip(1).map(|rest| u32::from_str_radix(&rest[..8], 16).unwrap());
        assert!(source.contains(array) && words.eq(WORDS), "{source}");
    }
    folder.ok("opt -O scale -o scale.h", b"");
    assert!(folder.read("scale.h").starts_with(b"// Generated"));
    folder.ok("as in.spvasm -o out.h.spv", b"");
    assert_eq!(folder.read("out.h.spv"), bytes(&WORDS));
}

#[test]
fn a_batch_and_an_alias_write_a_binary_under_any_name() {
    let folder = folder();
    folder.write("words.h", folder.ok("as scale -o -", b""));
    folder.report("opt words.h --out-dir out");
    folder.ok("install-links bin", b"");
    let mut alias = std::process::Command::new(folder.path("bin/spirv-opt"));
    assert!(
        alias.args(["words.h", "-o", "alias.h"]).current_dir(folder.path("")).status().unwrap().success()
    );
    assert!(["out/words.h", "alias.h"].iter().all(|file| folder.read(file) == folder.read("words.h")));
}

#[test]
fn a_constant_is_found_by_the_name_that_it_had_in_the_input() {
    let folder = folder();
    for flags in ["", "-O --strip-debug --verify"] {
        let specialized = |key| folder.ok(&format!("opt {flags} --specialize {key}=2 scale -o -"), b"");
        assert_eq!(specialized("SCALE"), specialized("0"));
    }
    let refusal = |values: &str| folder.error(&format!("opt --specialize {values} scale -o out"));
    assert!(refusal("scale=2").contains("did you mean `SCALE`?"));
    assert!(refusal("SCALE=2,0=3").contains("two values"));
    assert!(refusal("SCALE=yes").contains("0 (`SCALE`) must be a float"));
    folder.ok("opt --strip-debug scale -o scale", b"");
    assert!(refusal("SCALE=2").contains("have no names"));
}

#[test]
fn only_a_value_that_the_input_cannot_take_gets_a_warning() {
    let folder = folder();
    let spare = SCALE
        .replace("OpName %SCALE", "OpName %UNUSED \"UNUSED\" OpName %SCALE")
        .replace("OpDecorate %SCALE", "OpDecorate %UNUSED SpecId 2 OpDecorate %SCALE")
        .replace("%id =", "%UNUSED = OpSpecConstant %uint 1 %id =");
    folder.write("spare", spare);
    let report = |flags: &str| folder.report(&format!("opt {flags} spare -o out"));
    assert_eq!(report("-O --specialize UNUSED=2"), "");
    assert!(report("-O --specialize 9=2").contains("there is no specialisation constant 9"));
    assert!(report("--specialize SCALE=2 --specialize 0=3").contains("constant 0 is already frozen"));
}

#[test]
fn each_variant_is_what_the_flag_gives() {
    let folder = folder();
    folder.ok(
        "opt -O --strip-debug --verify scale --variant a SCALE=2 --variant b 0=8 --variant c.rs SCALE=2",
        b"",
    );
    for (file, value) in [("a", 2), ("b", 8)] {
        folder.ok("opt -O --strip-debug scale -o shared", b"");
        assert_eq!(folder.read(file), folder.ok(&format!("opt --specialize 0={value} shared -o -"), b""));
    }
    assert!(folder.read("c.rs").starts_with(b"// Generated"));
    assert!(folder.report("opt scale --variant d 9=1").contains("there is no specialisation constant 9"));
}

#[test]
fn no_variant_is_written_if_one_is_wrong() {
    let folder = folder();
    let array =
        "%N = OpSpecConstant %uint 1 %some = OpTypeArray %float %N %to_some = OpTypePointer Function %some";
    let sized = SCALE
        .replace("OpDecorate %SCALE", "OpDecorate %N SpecId 1 OpDecorate %SCALE")
        .replace("%id =", &format!("{array} %id ="))
        .replace(
            "%ids =",
            "%array = OpVariable %to_some Function %all = OpLoad %some %array Volatile %ids =",
        );
    folder.write("sized", sized);
    for (args, cause) in [
        ("scale --variant a SCALE=2 --variant b SCALF=3", "the variant b"),
        ("scale --variant a SCALE=2 --variant ./a SCALE=3", "two results"),
        ("sized --variant a 1=2 --variant b 1=0", "`--specialize=1=0` makes the module invalid"),
        ("scale --variant a SCALE=2 --variant none/b SCALE=3", "none/b: cannot write"),
        ("scale --variant scale SCALE=2 --variant none/b SCALE=3", "none/b: cannot write"),
        ("scale --specialize 0=1 --variant a SCALE=2", "`--specialize=0=1` has already frozen"),
        ("scale --freeze-spec-const --variant a SCALE=2", "`--freeze-spec-const` has already frozen"),
        ("scale scale --variant a SCALE=2", "there are 2 inputs"),
        ("scale --variant a SCALE=2 -o b", "cannot be used with"),
    ] {
        let error = folder.error(&format!("opt {args}"));
        assert!(error.contains(cause) && !folder.path("a").exists(), "{error}");
    }
    assert_eq!(folder.read("scale"), SCALE.as_bytes());
    let mut files = std::fs::read_dir(folder.path("")).unwrap().map(|file| file.unwrap().file_name());
    assert!(!files.any(|name| name.to_string_lossy().starts_with(".spirel")));
}
