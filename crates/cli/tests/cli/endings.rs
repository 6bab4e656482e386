//! A full disk, an unwritable folder, a closed pipe and Ctrl-C leave no partial output, and harm no file.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Output};

use crate::folder::{Folder, LIGHTING};

/// Each of these writes more than 512 bytes to the file that follows.
const WRITERS: [&str; 9] = [
    "as lighting -o",
    "dis lighting -o",
    "opt -O lighting -o",
    "link lighting -o",
    "cfg lighting -o",
    "rules tree -o",
    "run lighting --size 64x64 --image",
    "precision lighting -o",
    "fuzz mutate lighting -o",
];

const PRINTERS: [&str; 6] = [
    "--help",
    "dis lighting",
    "opt -O lighting -o -",
    "needs lighting",
    "run lighting",
    "val in.spv --message-format json",
];

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("lighting", LIGHTING);
    folder.write("out/old", "precious");
    folder
}

#[track_caller]
fn assert_failed_cleanly(folder: &Folder, output: Output, cause: &str) {
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(1) && said.contains(cause), "{}: {said}", output.status);
    assert_eq!((folder.files("out"), folder.read("out/old")), (vec!["old".into()], b"precious".into()));
}

#[test]
fn a_full_disk() {
    let folder = folder();
    for writer in WRITERS {
        let output = folder.run(&format!("{writer} /dev/full"), b"");
        assert_failed_cleanly(&folder, output, "/dev/full: cannot write: No space left");
    }
    for printer in PRINTERS {
        let output = folder.command(printer).stdout(File::create("/dev/full").unwrap()).output().unwrap();
        assert_failed_cleanly(&folder, output, "<stdout>: cannot write: No space left");
    }
    let status = folder.command("dis absent").stderr(File::create("/dev/full").unwrap()).status().unwrap();
    assert_eq!(status.code(), Some(1));
}

#[test]
fn a_limit_on_the_size_of_files() {
    let folder = folder();
    let singles =
        WRITERS.iter().flat_map(|writer| [format!("{writer} out/old"), format!("{writer} out/new")]);
    for args in singles.chain(["opt -O lighting --out-dir out".into()]) {
        let output = folder.limited("ulimit -f 1", &args).output().unwrap();
        assert_failed_cleanly(&folder, output, "cannot write: File too large");
    }
}

#[test]
fn an_unwritable_folder() {
    const NOBODY: u32 = 65534;
    let folder = folder();
    let set_mode = |name, mode| fs::set_permissions(folder.path(name), Permissions::from_mode(mode)).unwrap();
    // Root may write anywhere, and any other user may not reach the program where it was built.
    let is_root = fs::metadata(folder.path("out")).unwrap().uid() == 0;
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_spirel"))
            .arg(folder.path("spirel"))
            .status()
            .unwrap()
            .success()
    );
    for (name, mode) in
        [(".", 0o755), ("spirel", 0o755), ("lighting", 0o644), ("out/old", 0o666), ("out", 0o555)]
    {
        set_mode(name, mode);
    }
    for place in ["-o out/old", "-o out/new", "--out-dir out", "--out-dir out/below"] {
        let mut command = Command::new(folder.path("spirel"));
        command.args(["opt", "-O", "lighting"]).args(place.split(' ')).current_dir(folder.path("."));
        if is_root {
            command.uid(NOBODY);
        }
        assert_failed_cleanly(&folder, command.output().unwrap(), "Permission denied");
    }
    set_mode("out", 0o755);
}

#[test]
fn a_closed_pipe() {
    let folder = folder();
    for printer in PRINTERS {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let (closed, open) =
            (folder.command(printer).stdout(writer).output().unwrap(), folder.run(printer, b""));
        assert_eq!((closed.status, closed.stderr), (open.status, open.stderr), "{printer}");
    }
}

#[test]
fn a_signal_in_a_batch() {
    const SIGHUP: i32 = 1;
    const SIGINT: i32 = 2;
    const SIGTERM: i32 = 15;
    let folder = Folder::new();
    let padding = format!("OpSourceExtension \"{}\"\n", "x".repeat(200_000)).repeat(5);
    let module = folder
        .ok("as -o -", format!("OpCapability Linkage OpMemoryModel Logical Simple {padding}").as_bytes());
    folder.write("large", &module);
    fs::create_dir(folder.path("in")).unwrap();
    (0..100).for_each(|number| {
        fs::hard_link(folder.path("large"), folder.path(&format!("in/{number}.spv"))).unwrap()
    });
    // Nobody writes to it, so the batch cannot end by itself.
    assert!(Command::new("mkfifo").arg(folder.path("never")).status().unwrap().success());
    let signals = [SIGINT, SIGTERM, if cfg!(target_os = "linux") { SIGHUP } else { SIGINT }];
    for (threads, signal) in [1, 2, 4].into_iter().flat_map(|threads| signals.map(|signal| (threads, signal)))
    {
        folder.write("out/0.spv", "precious");
        let mut child = folder
            .command(&format!("opt --skip-validation in never --out-dir out -j{threads}"))
            .spawn()
            .unwrap();
        while fs::read_dir(folder.path("out")).unwrap().count() == 1 {
            assert!(child.try_wait().unwrap().is_none(), "{:?}", child.wait_with_output());
        }
        assert!(
            Command::new("sh")
                .arg("-c")
                .arg(format!("kill -{signal} {}", child.id()))
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        for name in folder.files("out") {
            let content = folder.read(&format!("out/{name}"));
            assert!(name.ends_with(".spv") && (content == module || content == b"precious"), "{name}");
        }
        fs::remove_dir_all(folder.path("out")).unwrap();
    }
}

#[test]
fn two_results_never_share_a_place() {
    let folder = folder();
    for args in [
        "fuzz mutate lighting --steps - -o -",
        "fuzz mutate lighting --steps out/old -o ./out/old",
        "run lighting --image out/new --save-job out/new",
        "precision lighting --image - -o -",
    ] {
        assert_failed_cleanly(&folder, folder.run(args, b""), "two results would be written to");
    }
    folder.ok("run lighting --save-job job", b"");
    let output = folder.run("run lighting --save-job -", b"");
    assert_eq!((output.stdout, output.stderr), (folder.read("job"), folder.ok("run lighting", b"")));
}

#[test]
fn shrinking_what_is_not_interesting() {
    let folder = folder();
    folder.ok("fuzz mutate lighting --count 3 --steps steps -o variant", b"");
    let output = folder.run("fuzz shrink lighting --steps steps -o out/old -- false", b"");
    assert_failed_cleanly(&folder, output, "not-interesting");
}
