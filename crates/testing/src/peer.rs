//! Finds the outside programs and drivers that tests compare with.
//!
//! Where one is absent, or of a version that the tests do not suit, the checks that need it are skipped. With
//! `SPIREL_REQUIRE_PEERS=1` they fail instead. Each must have a row in [`PEERS`], from which the workspace's last test
//! target lists what was skipped.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use spirel_core::TargetEnv;

const ANY: u32 = u32::MAX;

/// Something outside the project that some tests need.
pub struct Peer {
    /// The name by which tests ask for it.
    pub name: &'static str,
    /// How it is found.
    pub probe: Probe,
    /// What goes untested without it.
    pub tests: &'static str,
}

/// How a [`Peer`] is found.
pub enum Probe {
    /// A program on `PATH`: the words that precede its version in the output of `--version`, and the versions that
    /// suit the tests. The range has an upper end where a test depends on the program's verdict or on its format.
    Program(&'static str, RangeInclusive<[u32; 2]>),
    /// The device that the peer's name selects.
    Driver,
    /// The device that this selects, under the Vulkan validation layer.
    ValidationLayer(&'static str),
    /// A folder that this environment variable names.
    Variable(&'static str),
}

const LAVAPIPE: &str = "vulkan:llvmpipe";

/// Every peer.
#[rustfmt::skip]
pub static PEERS: [Peer; 19] = {
    use Probe::{Driver, Program, ValidationLayer, Variable};
    const fn peer(name: &'static str, probe: Probe, tests: &'static str) -> Peer {
        Peer { name, probe, tests }
    }
    [
        peer("spirv-val", Program("SPIRV-Tools", [2026, 4]..=[2026, 4]), "a second verdict on the validity of modules"),
        peer("clang", Program("clang version", [22, 0]..=[22, ANY]), "compiling OpenCL C by way of LLVM IR"),
        peer("llvm-as", Program("LLVM version", [22, 0]..=[22, ANY]), "reading LLVM bitcode"),
        peer("lli", Program("LLVM version", [22, 0]..=[22, ANY]), "the results of compiled LLVM IR"),
        peer("glslang", Program("glslang Khronos.", [16, 0]..=[ANY, ANY]), "the Vulkan features of GLSL shaders"),
        peer("z3", Program("Z3 version", [4, 8]..=[ANY, ANY]), "the proofs of rewrite rules"),
        peer("cmake", Program("cmake version", [3, 20]..=[ANY, ANY]), "the CMake packages"),
        peer("g++", Program(")", [11, 0]..=[ANY, ANY]), "the C and C++ libraries"),
        peer("pkg-config", Program("", [0, 29]..=[ANY, ANY]), "linking the libraries statically"),
        peer("valgrind", Program("valgrind-", [3, 15]..=[ANY, ANY]), "running the C and C++ examples"),
        peer("llvm-spirv", Program("LLVM version", [19, 0]..=[19, ANY]), "llvm-spirv on the drop-in libraries"),
        peer("SPIRV-Tools' libraries", Variable("PEERS"), "the drop-in libraries against the real ones"),
        peer("parallel", Program("GNU parallel", [20_161_222, 0]..=[ANY, ANY]), "sharding a fuzzing campaign"),
        peer(LAVAPIPE, Driver, "the interpreter, float rules and --device on lavapipe"),
        peer("vulkan:swiftshader", Driver, "float folds and rules on a second Vulkan driver"),
        peer("lavapipe with the validation layer", ValidationLayer(LAVAPIPE), "the features that `needs` reports"),
        peer("opencl:intel(r) opencl", Driver, "the interpreter and compiled kernels on Intel's runtime"),
        peer("opencl:portable", Driver, "compiled kernels on PoCL"),
        peer("validusage.json", Variable("PEER_VULKAN_REGISTRY"), "the validator's coverage of Vulkan's VUIDs"),
    ]
};

/// Why a peer cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerError {
    /// It is not installed, or does not start.
    Absent,
    /// Its version does not suit the tests.
    Unsuitable,
}

fn peer_named(name: &str) -> &'static Peer {
    PEERS
        .iter()
        .find(|peer| peer.name == name)
        .unwrap_or_else(|| panic!("{name} needs a row in `peer::PEERS`"))
}

/// The list of the peers for which `check` fails, and of what they would have tested.
pub fn skipped(check: impl Fn(&Peer) -> Result<(), PeerError>) -> String {
    let line = |peer: &Peer| {
        let reason = match check(peer).err()? {
            PeerError::Absent => "absent",
            PeerError::Unsuitable => "unsuitable version",
        };
        Some(format!("  {:<38}{}\n", format!("{} ({reason}): ", peer.name), peer.tests))
    };
    match PEERS.iter().filter_map(line).collect::<String>().as_str() {
        "" => "No check was skipped: every outside program and driver was found.\n".into(),
        lines => format!(
            "The checks that need these programs and drivers were skipped:\n{lines}\
             crates/testing/src/peer.rs lists the suitable versions.\n"
        ),
    }
}

/// The environment variable that shows the Vulkan loader the manifest named by `PEER_SWIFTSHADER`, beside the drivers
/// that it already knows.
pub fn swiftshader_variable() -> Option<(&'static str, OsString)> {
    let manifest = env::var_os("PEER_SWIFTSHADER")?;
    let name =
        if env::var_os("VK_DRIVER_FILES").is_some() { "VK_DRIVER_FILES" } else { "VK_ADD_DRIVER_FILES" };
    let known = env::var_os(name).unwrap_or_default();
    let all = env::split_paths(&known).filter(|path| !path.as_os_str().is_empty()).chain([manifest.into()]);
    Some((name, env::join_paths(all).unwrap()))
}

/// The words that precede a driver's version in its description, and the oldest version that suits the tests.
const DRIVERS: [(&str, [u32; 2]); 3] =
    [("Mesa", [26, 0]), ("Portable Computing Language", [7, 0]), ("Intel(R) OpenCL", [2026, 0])];

/// The major and minor numbers of the first version after `prefix`.
fn version_after(prefix: &str, text: &str) -> Option<[u32; 2]> {
    let version = text.split_once(prefix)?.1.trim_start_matches([' ', 'v']);
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    Some([numbers.next()?.ok()?, numbers.next().and_then(Result::ok).unwrap_or(0)])
}

/// Passes on what a search for the peer `name` found. If that is nothing, it reports the skip or fails the test.
pub fn optional<T>(name: &str, found: Option<T>) -> Option<T> {
    static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let Peer { tests, .. } = peer_named(name);
    if found.is_none() {
        let is_required = env::var_os("SPIREL_REQUIRE_PEERS").is_some_and(|value| value == "1");
        assert!(!is_required, "no suitable {name} was found, and SPIREL_REQUIRE_PEERS is 1");
        if REPORTED.lock().unwrap().insert(name.into()) {
            // The test harness would hide what `eprintln!` writes in a test that passes.
            _ = writeln!(io::stderr(), "skipped, as no suitable {name} was found: {tests}");
        }
    }
    found
}

/// [`optional`] for a driver, whose version must also suit. `describe` gives its line in `spirel devices`.
pub fn driver<T>(name: &str, found: Option<T>, describe: impl Fn(&T) -> String) -> Option<T> {
    optional(name, found.filter(|found| driver_suits(&describe(found))))
}

/// Whether a driver's version suits the tests, given its description.
pub fn driver_suits(description: &str) -> bool {
    let mut rows = DRIVERS.iter().filter(|(prefix, _)| description.contains(prefix));
    rows.all(|&(prefix, oldest)| version_after(prefix, description) >= Some(oldest))
}

/// The line for lavapipe in what `spirel devices` printed.
pub fn lavapipe(devices: &str) -> Option<&str> {
    driver(LAVAPIPE, devices.lines().find(|line| line.contains("llvmpipe")), |&line| line.into())
}

/// A command that runs the program `name`, if the first one on `PATH` is of a suitable version.
pub fn program(name: &str) -> Option<Command> {
    static FOUND: Mutex<BTreeMap<String, Option<PathBuf>>> = Mutex::new(BTreeMap::new());
    let path = FOUND.lock().unwrap().entry(name.into()).or_insert_with(|| find(name).ok()).clone();
    optional(name, path).map(Command::new)
}

/// The path of the first program `name` on `PATH`, if its version suits the tests.
pub fn find(name: &str) -> Result<PathBuf, PeerError> {
    let (file, folders) =
        (format!("{name}{}", env::consts::EXE_SUFFIX), env::var_os("PATH").unwrap_or_default());
    let path = env::split_paths(&folders).map(|folder| folder.join(&file)).find(|path| path.is_file());
    let path = path.ok_or(PeerError::Absent)?;
    let output =
        Command::new(&path).arg("--version").stdin(Stdio::null()).output().or(Err(PeerError::Absent))?;
    program_suits(name, &String::from_utf8_lossy(&output.stdout)).then_some(path).ok_or(PeerError::Unsuitable)
}

/// Whether the program `name` suits the tests, given what its `--version` printed.
fn program_suits(name: &str, banner: &str) -> bool {
    let Probe::Program(prefix, versions) = &peer_named(name).probe else { panic!("{name} is no program") };
    version_after(prefix, banner).is_some_and(|version| versions.contains(&version))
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
    fn the_summary_names_only_the_peers_that_failed() {
        let summary = skipped(|peer| match peer.name {
            "z3" => Err(PeerError::Absent),
            "clang" => Err(PeerError::Unsuitable),
            _ => Ok(()),
        });
        let lines: Vec<&str> = summary.lines().filter(|line| line.starts_with(' ')).collect();
        assert_eq!(
            lines,
            [
                "  clang (unsuitable version):           compiling OpenCL C by way of LLVM IR",
                "  z3 (absent):                          the proofs of rewrite rules",
            ]
        );
        assert!(skipped(|_| Ok(())).starts_with("No check was skipped"));
    }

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
