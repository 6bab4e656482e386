//! `spirel opt --out-dir`

use crate::folder::{Folder, LIGHTING};
use crate::optimize::{CALL, UNKNOWN, shader};

fn folder_with(modules: &[&str]) -> Folder {
    let folder = Folder::new();
    modules.iter().for_each(|name| folder.write(name, LIGHTING));
    folder
}

#[test]
fn folders_keep_their_paths_and_files_their_names() {
    let folder =
        folder_with(&["src/a.spv", "src/deep/b.frag.spvasm", "src/C.SPV", "src/notes.txt", "far/bare"]);
    assert_eq!(folder.report("opt -O --out-dir new/out src far/bare"), "wrote 4 modules to new/out\n");
    assert_eq!(folder.files("new/out"), ["C.SPV", "a.spv", "bare", "deep/b.frag.spv"]);
    assert_eq!(folder.read("new/out/deep/b.frag.spv"), folder.ok("opt -O far/bare -o -", b""));
}

#[test]
fn earlier_results_are_no_inputs() {
    let folder = folder_with(&["src/a.spv"]);
    for _ in 0..2 {
        assert_eq!(folder.report("opt -O --out-dir src/out ./src"), "wrote 1 module to src/out\n");
    }
    assert_eq!(folder.files("src"), ["a.spv", "out/a.spv"]);
}

#[test]
fn a_folder_is_optimized_in_place() {
    let folder = folder_with(&["src/a.spv", "src/deep/b.spv"]);
    let expected = folder.ok("opt -O src/a.spv -o -", b"");
    folder.report("opt -O --out-dir src src");
    assert_eq!([folder.read("src/a.spv"), folder.read("src/deep/b.spv")], [&expected[..]; 2]);
}

#[test]
fn bad_inputs_stop_no_other_and_harm_no_file() {
    let folder = folder_with(&["src/a.spv", "src/z.spv", "out/bad.spv", "empty/notes.txt"]);
    folder.write("src/bad.spv", "#version 450");
    let report = folder.error("opt -O --out-dir out empty src absent.spv");
    let errors: Vec<&str> = report.lines().filter(|line| line.starts_with("error")).collect();
    let expected = [
        "empty: the folder holds no .spv or .spvasm file",
        "bad.spv: this looks like GLSL",
        "absent.spv: cannot read",
        "3 inputs failed; wrote 2 modules to out",
    ];
    assert!(
        errors.len() == 4 && errors.iter().zip(expected).all(|(line, part)| line.contains(part)),
        "{report}"
    );
    assert_eq!(folder.files("out"), ["a.spv", "bad.spv", "z.spv"]);
    assert_eq!(folder.read("out/bad.spv"), LIGHTING.as_bytes());
    assert!(
        folder.error("opt --out-dir in.spv src").starts_with("error[io]: in.spv: cannot create the folder")
    );
}

#[test]
fn clashes_are_refused_before_anything_is_written() {
    let folder = folder_with(&["a/x.spv", "b/x.spvasm", "c/x.spv/y.spv", "d/x.spv", "d/d/x.spv", "fine.spv"]);
    let before = folder.files(".");
    for (args, cause) in [
        ("out a b", "and so would b"),
        ("out a/x.spv d/x.spv", "a/x.spv would be written to out"),
        ("out c a", "which must be a folder for c"),
        (". d", "which is the input d"),
    ] {
        let message = folder.error(&format!("opt -O --out-dir {args} fine.spv"));
        assert!(message.contains("output names clash") && message.contains(cause), "{message}");
        assert!(message.lines().any(|line| line.contains("note: ") && line.contains(cause)), "{message}");
    }
    assert!(folder.files(".") == before && !folder.path("out").exists());
    assert_eq!(folder.report("opt -O --out-dir out a ./a/x.spv"), "wrote 1 module to out\n");
}

#[test]
fn the_number_of_threads_changes_nothing() {
    let folder = Folder::new();
    let kinds = [LIGHTING.into(), shader(CALL), shader(UNKNOWN), "OpNope".into()];
    for (n, module) in kinds.iter().cycle().take(40).enumerate() {
        folder.write(&format!("src/{}/{n}.spvasm", n % 3), module);
    }
    let run = |threads: u32| {
        let out = format!("out{threads}");
        let report =
            folder.error(&format!("opt -O --skip-validation --stats -j{threads} --out-dir {out} src"));
        let files = folder.files(&out).into_iter().map(|name| (folder.read(&format!("{out}/{name}")), name));
        (report.replace(&out, "out"), files.collect::<Vec<_>>())
    };
    let (report, files) = run(1);
    assert!(report.ends_with("error: 10 inputs failed; wrote 30 modules to out\n"), "{report}");
    assert!(
        report.contains(" 10  loops unrolled\n") && report.matches("is not optimised").count() == 10,
        "{report}"
    );
    assert_eq!(run(2), (report, files));
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_in_circles() {
    let folder = folder_with(&["src/a.spv", "far/b.spv", "out/old.spv"]);
    let link = |target, name| std::os::unix::fs::symlink(target, folder.path(name)).unwrap();
    link("../far", "src/near");
    link(".", "src/circle");
    link("../out", "src/results");
    link("nowhere", "src/lock");
    folder.report("opt -O --out-dir out src");
    assert_eq!(folder.files("out"), ["a.spv", "near/b.spv", "old.spv"]);
    link("nowhere", "src/lost.spv");
    assert!(folder.error("opt -O --out-dir out src").contains("src/lost.spv: cannot read"));
    link("a.spv", "out/b.spv");
    assert!(folder.error("opt -O --out-dir out src/a.spv far/b.spv").contains("output names clash"));
}
