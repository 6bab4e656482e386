//! A temporary folder in which to run `spirel`, and modules to put there.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;
use walkdir::WalkDir;

pub const SOURCE: &str = "; Version: 1.3\nOpCapability Shader\nOpName %7 \"caf\u{e9}\"\n%7 = OpTypeVoid\n";
pub const LIGHTING: &str = include_str!("../../../../examples/lighting.spvasm");
pub const WORDS: [u32; 13] =
    [0x0723_0203, 0x1_0300, 0xFFFF_0000, 2, 0, 0x2_0011, 1, 0x4_0005, 1, 0xC366_6163, 0xA9, 0x2_0013, 1];

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

/// A folder to run in, which holds `in.spvasm` and `in.spv`.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        folder.write("in.spvasm", SOURCE);
        folder.write("in.spv", bytes(&WORDS));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The files below the folder `name`, as sorted relative paths.
    pub fn files(&self, name: &str) -> Vec<String> {
        let root = self.path(name);
        let entries = WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files
            .map(|file| file.path().strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/"))
            .collect()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &str) -> Command {
        self.prepared(Command::new(env!("CARGO_BIN_EXE_spirel")), args)
    }

    /// The same, after the shell has run `limits`.
    #[cfg(target_os = "linux")]
    pub fn limited(&self, limits: &str, args: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{limits} && exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_spirel")]);
        self.prepared(shell, args)
    }

    fn prepared(&self, mut command: Command, args: &str) -> Command {
        command.args(args.split_whitespace()).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &str, stdin: &[u8]) -> Output {
        feed(self.command(args).spawn().unwrap(), stdin)
    }

    /// The standard output of a run that must succeed in silence.
    #[track_caller]
    pub fn ok(&self, args: &str, stdin: &[u8]) -> Vec<u8> {
        let output = self.run(args, stdin);
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
        output.stdout
    }

    #[track_caller]
    pub fn text(&self, args: &str) -> String {
        String::from_utf8(self.ok(args, b"")).unwrap()
    }

    /// The standard error of a run that must succeed with no output.
    #[track_caller]
    pub fn report(&self, args: &str) -> String {
        self.stderr(args, 0)
    }

    /// The message of a run that must fail with status 1 and no output.
    #[track_caller]
    pub fn error(&self, args: &str) -> String {
        self.stderr(args, 1)
    }

    #[track_caller]
    fn stderr(&self, args: &str, status: i32) -> String {
        let output = self.run(args, b"");
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(status), &b""[..]), "{args}: {stderr}");
        stderr
    }
}

pub fn feed(mut child: Child, stdin: &[u8]) -> Output {
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    child.wait_with_output().unwrap()
}
