//! `spirel diff`, `cfg`, `xref`, `lint` and `objdump`.

use serde_json::{Value, json};

use crate::folder::{Folder, LIGHTING};

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("text", LIGHTING);
    folder.ok("as text -o binary", b"");
    folder
}

#[test]
fn diff_shows_only_what_changed() {
    let folder = folder();
    folder.write("other", LIGHTING.replace("OpFOrdGreaterThanEqual", "OpFOrdGreaterThan"));
    let text = folder.text("diff binary other --no-header --no-indent");
    let changed: Vec<&str> = text.lines().filter(|line| !line.starts_with(' ')).collect();
    let users = 2;
    assert!(
        changed.len() == 2 + users && changed.iter().any(|line| line.contains("GreaterThan ")),
        "{changed:?}"
    );
    assert!(folder.text("diff binary other --color").contains("\x1b[32m+"));
    assert!(!folder.text("diff binary other --no-color --color").contains('\x1b'));
    assert!(folder.text("diff binary binary --with-id-map").contains(";     1 ->      1 OpExtInstImport\n"));
}

#[test]
fn cfg_takes_its_format_from_the_name() {
    let folder = folder();
    assert!(folder.text("cfg text").contains("; loop header"));
    folder.ok("cfg text -o graph.svg", b"");
    assert_eq!(folder.read("graph.svg"), folder.text("cfg text --format svg").as_bytes());
    assert!(folder.text("cfg text --format svg").ends_with("</svg>\n"));
    assert!(!folder.text("cfg in.spv --format svg").contains("<text"));
}

#[test]
fn xref_gives_lines_functions_and_roles() {
    let folder = folder();
    let rows = |args: &str| {
        serde_json::from_str::<Vec<Value>>(&folder.text(&format!("xref {args} --json"))).unwrap()
    };
    for (file, listing) in [("text", LIGHTING.to_owned()), ("binary", folder.text("dis binary"))] {
        let found = rows(&format!("{file} albedoMap"));
        for row in &found {
            let line = listing.lines().nth(row["line"].as_u64().unwrap() as usize - 1).unwrap();
            assert_eq!([&row["instruction"], &row["role"]], [line.trim(), "global"]);
        }
        let summary: Vec<Value> = found.iter().map(|row| json!([row["kind"], row["function"]])).collect();
        assert_eq!(summary[3..], [json!(["definition", null]), json!(["use", "%main"])]);
    }
    assert_eq!(rows("text %light")[1]["role"], "argument");
    assert_eq!(rows("binary %1")[0]["kind"], "definition");
    assert_eq!(rows("binary OpLoopMerge").len(), 1);
    assert!(folder.text("xref text falloff").contains("; global, use in %shade"));
    assert!(folder.error("xref text nothing").contains("`nothing` is no name"));
}

#[test]
fn names_stay_text() {
    const NAME: &str = "\x1b[2J\u{9b}\u{202e}\u{ffff}\r</text><b>&\\\"\\\\";
    let module = |linkage: &str| {
        format!(
            "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\nOpName %f \"{NAME}\"
             OpDecorate %f LinkageAttributes \"{NAME}\" {linkage}\n%void = OpTypeVoid\n%type = OpTypeFunction %void
             %f = OpFunction %void None %type\n%entry = OpLabel\nOpReturn\nOpFunctionEnd"
        )
    };
    let folder = Folder::new();
    folder.write("valid", module("Export"));
    folder.write("odd", module("Export").replace("OpReturn", &format!("OpName %f \"{NAME}\"\nOpReturn")));
    let [dot, svg, json] =
        ["cfg odd", "cfg odd --format svg", "xref odd OpName --json"].map(|args| folder.text(args));
    let others =
        [folder.text("diff valid odd"), folder.text("xref odd %f"), folder.error("link valid valid")];
    for text in others.iter().chain([&dot, &svg, &json]) {
        assert!(
            text.contains("[2J") && text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~')),
            "{text}"
        );
    }
    assert!(dot.contains(r#"</text><b>&amp;\\\"\\\\\"\l"#), "{dot}");
    assert!(svg.contains("&lt;/text&gt;&lt;b&gt;&amp;") && !svg.contains("<b>"), "{svg}");
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap()[0]["instruction"],
        format!("OpName %f \"{NAME}\"")
    );
}

#[test]
fn diff_tells_apart_strings_that_are_not_utf_8() {
    let folder = Folder::new();
    folder.write("a", b"%1 = OpString \"\xe4\"");
    folder.write("b", b"%1 = OpString \"\xf6\"");
    assert_eq!(
        folder.text("diff a b --no-header --no-indent"),
        "-%1 = OpString \"\\xe4\"\n+%2 = OpString \"\\xf6\"\n"
    );
}

#[test]
fn lint_warns_and_succeeds() {
    let folder = folder();
    let code = "%in = OpVariable %ptr_Input_int Input\n%selector = OpLoad %int %in\nOpSelectionMerge %end None
        OpSwitch %selector %end 1 %one\n%one = OpLabel\n%slope = OpDPdx %float %u\nOpBranch %end\n%end = OpLabel";
    folder.write("divergent", spirel_testing::source::Source::new(code).text);
    let report = folder.report("lint divergent");
    assert!(
        report.starts_with("warning[divergent-derivative]") && report.contains("%slope = OpDPdx"),
        "{report}"
    );
    assert!(report.contains("the variable %in may differ"), "{report}");
    assert_eq!(folder.report("lint in.spv"), "");
}

#[test]
fn objdump_extracts_sources_and_stays_in_its_folder() {
    let folder = folder();
    let module = r#"%set = OpExtInstImport "NonSemantic.Shader.DebugInfo.100" OpEntryPoint Vertex %main "start"
        %a = OpString "/../../a.glsl" %b = OpString "inc/b.h" %text = OpString "int b"
        OpSource GLSL 450 %a "void " OpSourceContinued "main" OpModuleProcessed "-g"
        %1 = OpExtInst %void %set DebugSource %a %2 = OpExtInst %void %set DebugSource %b %text
        %3 = OpExtInst %void %set DebugSourceContinued %text"#;
    folder.write("debug", module);
    assert_eq!(
        folder.text("objdump --source debug"),
        "/../../a.glsl:\nvoid main\n\ninc/b.h:\nint bint b\n\n"
    );
    assert_eq!(
        folder.text("objdump --source --list --entrypoint --compiler-cmd debug"),
        "/../../a.glsl\ninc/b.h\nstart\n-g\n"
    );
    folder.write("out/inc/b.h", "mine");
    assert!(folder.error("objdump --source --outdir out debug").contains("b.h exists"));
    assert!(!folder.path("out/a.glsl").exists());
    folder.ok("objdump --source --outdir=out -f debug", b"");
    assert_eq!([folder.read("out/a.glsl"), folder.read("out/inc/b.h")], [&b"void main"[..], b"int bint b"]);
}

#[test]
fn a_switch_takes_true_and_false() {
    let folder = folder();
    assert_eq!(folder.text("dis binary --raw-id=true --no-header=false"), folder.text("dis binary --raw-id"));
    assert_eq!(folder.text("dis binary --raw-id --raw-id=false"), folder.text("dis binary"));
    assert!(folder.error("dis binary --raw-id=1").contains("--raw-id"));
    assert!(folder.error("dis -- --raw-id=true").contains("--raw-id=true: cannot read"));
    let options =
        spirel::OptimizeOptions::from_args(["--fast-math", "--fast-math=false", "--strict-float=true"], &());
    assert!(options.is_ok_and(|options| options.strict_float && !options.fast_math));
}
