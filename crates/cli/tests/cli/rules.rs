//! `spirel rules`, and `spirel opt --rules`.

use crate::folder::{Folder, LIGHTING};

const EXAMPLE: &str = include_str!("../../../../examples/lighting.rules");

#[test]
fn the_tutorials_rules_hold_and_fire() {
    let folder = Folder::new();
    folder.write("lighting.rules", EXAMPLE);
    folder.write("lighting.spvasm", LIGHTING);
    let output = folder.run("rules check lighting.rules", b"");
    assert!(
        output.status.success() && output.stdout.ends_with(b"1 rules: 0 proved, 1 tested, 0 refuted\n"),
        "{output:?}"
    );
    let stats = folder.report("opt -O --rules lighting.rules --stats lighting.spvasm -o out.spv");
    assert!(stats.contains("firings of the rule direction\n"), "{stats}");
}

#[test]
fn a_wrong_rule_is_refuted_with_values_and_status_1() {
    let rules =
        b"right: (LogicalNot (LogicalNot x)) => x\nwrong: (SNegate (SDiv x #c)) => (SDiv x (SNegate c))";
    let output = Folder::new().run("rules check -", rules);
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("c: i32 = -2147483648 (INT_MIN)"), "{report}");
    assert!(report.ends_with("\n2 rules: 1 proved, 0 tested, 1 refuted\n"), "{report}");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn a_rule_that_undoes_a_built_in_one_gets_a_warning() {
    let output = Folder::new().run("rules check - --max-width 8", b"undo: (SNegate x) => (ISub 0 x)");
    let warning = String::from_utf8(output.stderr).unwrap();
    assert!(warning.contains("`undo` loops: `sub_from_zero` and `undo` would fire without end"), "{warning}");
    assert!(output.status.success());
}

#[test]
fn a_mistake_gets_a_caret_and_no_output_is_written() {
    let folder = Folder::new();
    folder.write("bad.rules", "; one\na: (FMul x 1) => x\n");
    for command in
        ["rules check bad.rules", "rules tree bad.rules", "opt -O --rules bad.rules in.spv -o out.spv"]
    {
        let error = folder.error(command);
        assert!(
            error.contains("bad.rules:2:12") && error.contains("^\n") && error.contains("`1.0`"),
            "{error}"
        );
    }
    assert!(!folder.path("out.spv").exists());
}

#[test]
fn files_may_be_saved_in_any_usual_way() {
    let (folder, plain) = (Folder::new(), "version 1\n; caf\u{e9}\nz\u{e9}ro: (IAdd x 0)\n\t=> x\n");
    let expected = folder.ok("rules tree -", plain.as_bytes());
    let wide: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{plain}"),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.trim_end().into(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([wide]) {
        assert_eq!(folder.ok("rules tree -", &bytes), expected);
    }
}

#[test]
fn the_built_in_tree_is_shown_as_text_or_as_a_graph() {
    let folder = Folder::new();
    assert!(folder.text("rules tree").contains("match neg_neg\n"));
    assert!(folder.text("rules tree --dot").starts_with("digraph rules {\n"));
}
