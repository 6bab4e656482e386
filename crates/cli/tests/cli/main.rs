//! Runs the `spirel` binary as a user would. This file tests `as`, `dis` and what all commands share.

mod aliases;
mod batch;
mod compile;
mod devices;
#[cfg(target_os = "linux")]
mod endings;
#[cfg(target_os = "linux")]
mod extremes;
mod folder;
mod fuzz;
#[cfg(target_os = "linux")]
mod growth;
mod inspect;
mod layers;
mod link;
mod names;
mod needs;
mod optimize;
mod passes;
mod pipeline;
mod portable;
mod precision;
mod reduce;
mod reflect;
mod rules;
mod run;
mod saved;
mod shipping;
mod validate;

use std::fs;

use folder::{Folder, WORDS, bytes};

#[test]
fn files_and_streams_give_the_same_words() {
    let folder = Folder::new();
    folder.ok("as in.spvasm", b"");
    assert_eq!(folder.read("out.spv"), bytes(&WORDS));
    let text = folder.ok("dis", &bytes(&WORDS));
    assert_eq!(folder.ok("as - -o -", &text), bytes(&WORDS));
    folder.ok("dis in.spv -o text", b"");
    assert_eq!(folder.read("text"), text);
}

#[test]
fn each_command_takes_either_form() {
    let folder = Folder::new();
    assert_eq!(folder.text("dis in.spvasm"), folder.text("dis in.spv"));
    assert_eq!(folder.ok("as -o -", &bytes(&WORDS.map(u32::swap_bytes))), bytes(&WORDS));
    assert!(folder.error("as in.spv --target-env vulkan1.0").contains("vulkan1.0 takes at most 1.0"));
}

#[test]
fn the_flags_of_as_take_effect() {
    let words = Folder::new().ok("as in.spvasm --target-env=vulkan1.2 --preserve-numeric-ids -o -", b"");
    assert_eq!(words[4..16], bytes(&[0x1_0500, WORDS[2], 8]));
    let error = Folder::new().error("as in.spvasm --preserve-numeric-ids --max-id-bound 7");
    assert!(error.contains("--max-id-bound"), "{error}");
}

#[test]
fn the_flags_of_dis_take_effect() {
    let folder = Folder::new();
    let source = "%v = OpTypeVoid %a = OpLabel OpBranch %c %b = OpLabel OpKill %c = OpLabel OpBranch %b";
    folder.write("flow", source);
    let plain = folder.text("dis flow");
    for (flag, mark) in [
        ("--raw-id", "%1 = OpTypeVoid"),
        ("--no-indent", "\nOpKill"),
        ("--nested-indent", "\n\n          %2 = OpLabel\n                 OpBranch"),
        ("--reorder-blocks", "OpBranch %3\n          %3 = OpLabel"),
        ("--offsets", "; 0x00000014"),
        ("--comment", "; Types"),
        ("--no-color --color", "\x1b[34m"),
    ] {
        assert!(folder.text(&format!("dis flow {flag}")).contains(mark) && !plain.contains(mark), "{flag}");
    }
    assert_eq!(folder.text("dis flow --color --no-color"), plain);
    folder.write("new", "OpUnknown(999, 1)");
    assert!(folder.text("dis new --handle-unknown-opcodes --no-header --no-indent").starts_with("OpUnknown"));
}

#[test]
fn strings_keep_their_bytes() {
    let text = b"OpSourceExtension \"\x1b[1mcaf\xe9\"\n";
    assert_eq!(Folder::new().ok("dis --no-header --no-indent", text), text);
}

#[test]
fn bad_input_is_named_with_its_cause() {
    let with = |at: usize, word: u32| {
        let mut words = WORDS;
        words[at] = word;
        bytes(&words)
    };
    let folder = Folder::new();
    for (content, cause) in [
        (vec![], "the input is empty"),
        (bytes(&WORDS)[..2].into(), "truncated"),
        (bytes(&WORDS)[..30].into(), "truncated"),
        (bytes(&WORDS[..3]), "ends inside its header"),
        (bytes(&WORDS[..9]), "OpName has 4 words, but only 2 remain"),
        (with(0, 0xDEAD_BEEF), "magic number is 0xdeadbeef"),
        (vec![0; 40], "magic number is 0x00000000"),
        (with(1, 0x2_0000), "is not SPIR-V 1.0"),
        (with(3, u32::MAX), "--max-id-bound"),
        (with(5, 0x11), "a word count of 0"),
        ("#version 450\nvoid main() {}\n".into(), "GLSL source"),
        ("[numthreads(1, 1, 1)]\nvoid main() {}\n".into(), "HLSL source"),
        ("Dear reader\n".into(), "neither the magic number nor an instruction"),
    ] {
        folder.write("bad.spv", content);
        for command in ["as", "dis", "opt -O"] {
            let message = folder.error(&format!("{command} bad.spv -o never"));
            assert!(message.contains("bad.spv") && message.contains(cause), "{cause}: {message}");
        }
    }
    assert!(!folder.path("never").exists());
    folder.write("large.spv", with(3, u32::MAX));
    assert!(folder.text("dis large.spv --max-id-bound 4294967295").contains("; Bound: 4294967295"));
}

#[test]
fn bad_paths_are_named_with_their_cause() {
    let folder = Folder::new();
    fs::create_dir(folder.path("shaders")).unwrap();
    assert!(folder.error("dis absent.spv").contains("absent.spv: cannot read"));
    assert!(folder.error("dis shaders").contains("shaders: cannot read: it is a folder"));
    assert!(folder.error("dis in.spv -o shaders").contains("shaders: cannot write: it is a folder"));
    assert!(folder.error("dis in.spv -o absent/out").contains("absent/out: cannot write"));
}

#[test]
fn an_error_in_text_shows_its_line() {
    let folder = Folder::new();
    folder.write("typo.spvasm", "OpNop\r\n%x = OpFmul %t %a %b\r\n");
    let expected = "\
error[unknown-opcode]: unknown opcode `OpFmul`
 --> typo.spvasm:2:6
  |
2 | %x = OpFmul %t %a %b
  |      ^^^^^^
  |
  = help: did you mean `OpFMul`?
";
    assert_eq!(folder.error("as typo.spvasm"), expected);
    folder.write("late.spvasm", "OpNop\n\nOpCapability !99999\n");
    assert!(folder.error("dis late.spvasm").contains("late.spvasm:3:1"));
}

#[test]
fn usage_errors_exit_with_1_and_help_with_0() {
    let folder = Folder::new();
    assert!(folder.error("").contains("Usage"));
    assert!(folder.error("dis --raw-ids").contains("similar argument exists: '--raw-id'"));
    assert!(folder.error("as --target-env vulkan9").contains("vulkan1.3"));
    assert!(folder.text("as --help").contains("--preserve-numeric-ids"));
    assert!(folder.text("dis --version").contains(env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_file_is_replaced_only_on_success() {
    let folder = Folder::new();
    folder.write("broken", "OpNope");
    folder.error("as broken -o broken");
    assert_eq!(folder.read("broken"), b"OpNope");
    folder.ok("as in.spvasm -o in.spvasm", b"");
    assert_eq!(folder.read("in.spvasm"), bytes(&WORDS));
    assert_eq!(folder.files("."), ["broken", "in.spv", "in.spvasm"]);
}

#[cfg(unix)]
mod unix {
    use std::io::Read;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::process::Command;

    use super::*;

    #[test]
    fn permissions_are_kept_or_usual() {
        let folder = Folder::new();
        let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
        folder.ok("as in.spvasm", b"");
        assert_eq!(mode("out.spv"), mode("in.spv"));
        fs::set_permissions(folder.path("out.spv"), fs::Permissions::from_mode(0o740)).unwrap();
        folder.ok("as in.spvasm", b"");
        assert_eq!(mode("out.spv"), 0o740);
    }

    #[test]
    fn links_are_written_through() {
        let folder = Folder::new();
        fs::create_dir(folder.path("sub")).unwrap();
        symlink("../target", folder.path("sub/link")).unwrap();
        folder.ok("dis in.spv -o sub/link", b"");
        folder.ok("as in.spvasm -o sub/link", b"");
        assert!(folder.path("sub/link").is_symlink());
        assert_eq!(folder.read("target"), bytes(&WORDS));
    }

    #[test]
    fn what_is_not_a_regular_file_is_written_directly() {
        let folder = Folder::new();
        let fifo = folder.path("fifo");
        assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
        let reader = std::thread::spawn(move || fs::read(fifo).unwrap());
        folder.ok("as in.spvasm -o fifo", b"");
        assert!(fs::metadata(folder.path("fifo")).unwrap().file_type().is_fifo());
        assert_eq!(reader.join().unwrap(), bytes(&WORDS));
    }

    #[test]
    fn a_descriptor_is_written_where_its_owner_reads() {
        let folder = Folder::new();
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = folder.command("as in.spvasm -o /dev/fd/1");
        assert!(command.stdout(log.reopen().unwrap()).status().unwrap().success());
        let mut written = Vec::new();
        log.as_file().read_to_end(&mut written).unwrap();
        assert_eq!(written, bytes(&WORDS));
    }
}
