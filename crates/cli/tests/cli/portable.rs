//! What differs between systems: paths, replacing files, line ends, standard streams and links.
//! `cargo xtask windows` runs these under wine, with all the others.

use std::env::consts::EXE_SUFFIX;
use std::fs::{self, File};
use std::io::Read;
use std::process::Command;

use crate::folder::{Folder, LIGHTING, WORDS, bytes};

/// In text mode, Windows would change line ends, and stop at the byte 0x1A.
#[test]
fn standard_streams_are_binary_and_text_has_line_feeds() {
    let folder = Folder::new();
    let module = bytes(&[&WORDS[..7], &[0x3_0005, 1, 0x001A_0A0D], &WORDS[11..]].concat());
    assert_eq!(folder.ok("as - -o -", &module), module);
    folder.ok("dis in.spv -o text", b"");
    assert_eq!(folder.read("text"), folder.ok("dis in.spv", b""));
    assert!(!folder.read("text").contains(&b'\r'));
}

#[test]
fn a_file_that_another_program_has_open_is_never_left_in_part() {
    let folder = Folder::new();
    let mut open = File::open(folder.path("in.spv")).unwrap();
    // Windows replaces such a file since version 10, and wine does not.
    let is_replaced = folder.run("dis in.spv -o in.spv", b"").status.success();
    assert!(is_replaced || cfg!(windows));
    let mut old = Vec::new();
    open.read_to_end(&mut old).unwrap();
    assert_eq!((old == folder.read("in.spv"), old), (!is_replaced, bytes(&WORDS)));
    assert_eq!(folder.files("."), ["in.spv", "in.spvasm"]);
}

#[test]
fn a_path_may_be_long_and_absolute() {
    let folder = Folder::new();
    let deep = "long".repeat(25) + "/";
    let name = deep.repeat(3) + "out.spv";
    folder.write(&name, "old");
    let output = folder.command("as in.spvasm -o").arg(folder.path(&name)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(folder.read(&name), bytes(&WORDS));
}

#[test]
fn the_null_device_takes_a_result_and_is_an_empty_input() {
    let (folder, null) = (Folder::new(), if cfg!(windows) { "NUL" } else { "/dev/null" });
    folder.ok(&format!("as in.spvasm -o {null}"), b"");
    assert!(folder.error(&format!("dis {null}")).contains("the input is empty"));
    assert_eq!(folder.files("."), ["in.spv", "in.spvasm"]);
}

#[test]
fn two_spellings_of_one_output_clash() {
    let folder = Folder::new();
    folder.write("sub/lighting", LIGHTING);
    let other = if cfg!(any(windows, target_os = "macos")) { "sub/../A.PNG" } else { "sub/../a.png" };
    assert!(
        folder.error(&format!("run sub/lighting --image a.png --save-job {other}")).contains("two results")
    );
}

#[test]
fn links_work_in_any_case_and_are_symbolic_only_on_unix() {
    let folder = Folder::new();
    folder.ok("install-links bin", b"");
    let [link, capitals] =
        ["spirv-as", "SPIRV-AS"].map(|name| folder.path(&format!("bin/{name}{EXE_SUFFIX}")));
    assert_eq!(link.is_symlink(), cfg!(unix));
    if !capitals.exists() {
        fs::rename(link, &capitals).unwrap();
    }
    let status = Command::new(capitals).arg("in.spvasm").current_dir(folder.path("")).status().unwrap();
    assert!(status.success() && folder.path("out.spv").exists());
}

#[cfg(windows)]
mod windows {
    use super::*;

    #[test]
    fn a_backslash_parts_folders() {
        let folder = Folder::new();
        folder.write("shaders/water/foam.spvasm", LIGHTING);
        folder.report(r"opt -O --out-dir out\new shaders\");
        assert_eq!(folder.files("out"), ["new/water/foam.spv"]);
        folder.ok(r"install-links tools\bin", b"");
        let mut reduce =
            folder.command(r"reduce out\new\water\foam.spv -o small.spv --prints OpEntryPoint --command");
        let output = reduce.arg(r"tools\bin\spirv-dis.exe {in}").output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    #[test]
    fn names_that_differ_in_case_clash() {
        let folder = Folder::new();
        folder.write("a/sky.spv", bytes(&WORDS));
        folder.write("b/SKY.spv", bytes(&WORDS));
        assert!(folder.error("opt --out-dir out a b").contains("output names clash"));
    }
}
