//! Outside programs and drivers. Where one is absent, or of a version that the tests do not suit, what needs it is
//! skipped, and says so. With `SPIREL_REQUIRE_PEERS=1` it fails instead.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use spirel_core::TargetEnv;

const ANY: u32 = u32::MAX;

/// How the names of some programs start, the words that precede their version, and the versions that suit the tests.
/// Those have an upper end where a test depends on the program's verdict or on its format.
type Suitable = (&'static str, &'static str, RangeInclusive<[u32; 2]>);

const PROGRAMS: [Suitable; 8] = [
    ("spirv-", "SPIRV-Tools", [2026, 4]..=[2026, 4]),
    ("clang", "clang version", [22, 0]..=[22, ANY]),
    ("llvm-as", "LLVM version", [22, 0]..=[22, ANY]),
    ("lli", "LLVM version", [22, 0]..=[22, ANY]),
    ("glslang", "glslang Khronos.", [16, 0]..=[ANY, ANY]),
    ("z3", "Z3 version", [4, 8]..=[ANY, ANY]),
    ("cmake", "cmake version", [3, 16]..=[ANY, ANY]),
    ("parallel", "GNU parallel", [20_161_222, 0]..=[ANY, ANY]),
];

/// The words that precede a driver's version in its description, and the oldest version that suits the tests.
const DRIVERS: [(&str, [u32; 2]); 3] =
    [("Mesa", [26, 0]), ("Portable Computing Language", [7, 0]), ("Intel(R) OpenCL", [2026, 0])];

/// The major and minor numbers of the first version after `marker`.
fn version_after(marker: &str, text: &str) -> Option<[u32; 2]> {
    let version = text.split_once(marker)?.1.trim_start_matches([' ', 'v']);
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some([numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(0)])
}

/// Passes on what a search for `name` found, and deals with its absence.
pub fn optional<T>(name: &str, found: Option<T>) -> Option<T> {
    static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if found.is_none() {
        let is_required = env::var_os("SPIREL_REQUIRE_PEERS").is_some_and(|value| value == "1");
        assert!(!is_required, "no suitable {name} was found, and SPIREL_REQUIRE_PEERS is 1");
        if REPORTED.lock().unwrap().insert(name.into()) {
            // The test harness would hide what `eprintln!` writes in a test that passes.
            _ = writeln!(
                io::stderr(),
                "skipped: the checks that need {name}, of which no suitable version was found"
            );
        }
    }
    found
}

/// The same for a driver, which `describe` puts as `spirel devices` does.
pub fn driver<T>(name: &str, found: Option<T>, describe: impl Fn(&T) -> String) -> Option<T> {
    optional(name, found.filter(|found| driver_suits(&describe(found))))
}

fn driver_suits(description: &str) -> bool {
    let mut rows = DRIVERS.iter().filter(|(marker, _)| description.contains(marker));
    rows.all(|&(marker, oldest)| version_after(marker, description) >= Some(oldest))
}

/// The line for lavapipe in what `spirel devices` printed.
pub fn lavapipe(devices: &str) -> Option<&str> {
    driver("lavapipe", devices.lines().find(|line| line.contains("llvmpipe")), |&line| line.into())
}

/// A command that runs the program `name`, if the first one on `PATH` is of a suitable version.
pub fn program(name: &str) -> Option<Command> {
    static FOUND: Mutex<BTreeMap<String, Option<PathBuf>>> = Mutex::new(BTreeMap::new());
    let path = FOUND.lock().unwrap().entry(name.into()).or_insert_with(|| find(name)).clone();
    optional(name, path).map(Command::new)
}

fn find(name: &str) -> Option<PathBuf> {
    let (file, folders) = (format!("{name}{}", env::consts::EXE_SUFFIX), env::var_os("PATH")?);
    let path = env::split_paths(&folders).map(|folder| folder.join(&file)).find(|path| path.is_file())?;
    let output = Command::new(&path).arg("--version").stdin(Stdio::null()).output().ok()?;
    program_suits(name, &String::from_utf8_lossy(&output.stdout)).then_some(path)
}

/// Whether the program `name` suits the tests, given what its `--version` printed.
fn program_suits(name: &str, banner: &str) -> bool {
    let (_, marker, versions) = PROGRAMS
        .iter()
        .find(|row| name.starts_with(row.0))
        .unwrap_or_else(|| panic!("{name} needs a row that says which of its versions suit the tests"));
    version_after(marker, banner).is_some_and(|version| versions.contains(&version))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_from_what_a_program_or_driver_says() {
        for (name, banner, suits) in [
            ("llvm-as", "Debian LLVM version 14.0.6\n  Optimized build.", false),
            ("lli", "LLVM (http://llvm.org/):\n  LLVM version 22.1.6", true),
            ("clang", "Apple clang version 17.0.0 (clang-1700.0.13.5)", false),
            ("spirv-val", "SPIRV-Tools v2023.1 unknown hash", false),
            ("spirv-val", "SPIRV-Tools v2026.4 v2026.4-0", true),
            ("spirv-val", "SPIRV-Tools v2027.1", false),
            ("glslang", "Glslang Version: 11:12.0.0\nGLSL Version: 4.60 glslang Khronos. 12.0.0", false),
            ("parallel", "GNU parallel 20221122\nCopyright", true),
            ("parallel", "parallel [OPTIONS] command -- arguments", false),
        ] {
            assert_eq!(program_suits(name, banner), suits, "{banner}");
        }
        assert!(!driver_suits(
            "llvmpipe (LLVM 15.0.6, 256 bits); llvmpipe Mesa 22.3.6 (LLVM 15.0.6); Vulkan 1.3"
        ));
        assert!(driver_suits("cpu; Portable Computing Language 7.1; OpenCL 3.0"));
    }
}
