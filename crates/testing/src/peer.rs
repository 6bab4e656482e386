//! Peer programs and drivers. Where one is absent, what needs it is skipped, and says so. With
//! `SPIREL_REQUIRE_PEERS=1` it fails instead.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;

use spirel_core::TargetEnv;

/// Passes on what a search for the peer or driver `name` found, and deals with its absence.
pub fn optional<T>(name: &str, found: Option<T>) -> Option<T> {
    static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if found.is_none() {
        let is_required = env::var_os("SPIREL_REQUIRE_PEERS").is_some_and(|value| value == "1");
        assert!(!is_required, "{name} was not found, and SPIREL_REQUIRE_PEERS is 1");
        if REPORTED.lock().unwrap().insert(name.into()) {
            // The test harness would hide what `eprintln!` writes in a test that passes.
            _ = writeln!(io::stderr(), "skipped: the checks that need {name}, which was not found");
        }
    }
    found
}

/// A command that runs the program `name`, if that is on `PATH`.
pub fn program(name: &str) -> Option<Command> {
    let (file, folders) =
        (format!("{name}{}", env::consts::EXE_SUFFIX), env::var_os("PATH").unwrap_or_default());
    let path = env::split_paths(&folders).map(|folder| folder.join(&file)).find(|path| path.is_file());
    optional(name, path).map(Command::new)
}

/// What a peer writes when it is given `input`, if it is there to ask.
pub fn pipe(name: &str, args: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut command = program(name)?;
    let mut child = command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{name} failed");
    Some(output.stdout)
}

/// What `spirv-val` says of a module, if it is there to ask. The error is its complaint.
pub fn spirv_val(words: &[u32], env: TargetEnv, flags: &[&str]) -> Option<Result<(), String>> {
    let mut command = program("spirv-val")?;
    command.args(["--target-env", env.name]).args(flags).arg("-");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    // It stops reading only if it refuses its flags, and its status then says so.
    _ = child.stdin.take().unwrap().write_all(&bytes);
    let output = child.wait_with_output().unwrap();
    let complaint = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    Some(if output.status.success() { Ok(()) } else { Err(complaint) })
}

/// Fails if `spirv-val` refuses a module. The message calls the module `what`.
#[track_caller]
pub fn assert_valid(words: &[u32], env: TargetEnv, what: &str) {
    if let Some(Err(complaint)) = spirv_val(words, env, &[]) {
        panic!("spirv-val refuses {what}\n{complaint}");
    }
}
