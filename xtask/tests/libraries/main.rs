//! Installs the C libraries as they are built for the tests, and uses them as clients do.
//!
//! `.ci/run` goes on to use the installation, in `libraries/prefix` of Cargo's folder for the tests' files.

mod drop_in;
mod packages;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::sync::LazyLock;
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};
use spirel_testing::peer;

macro_rules! trials {
    ($($module:ident::$test:ident,)*) => {
        vec![$(Trial::test(concat!("libraries::", stringify!($test)), || {
            PREFIX.as_deref().and_then($module::$test);
            Ok(())
        }),)*]
    };
}

fn main() -> ExitCode {
    // Cargo gives a test only the programs of its own package, so this one is installed as the command too.
    if env::current_exe().unwrap().ends_with("bin/spirel") {
        return spirel_cli::main();
    }
    // Each returns `None` if it was skipped.
    let trials = trials![
        drop_in::every_function_of_the_peer_is_exported,
        drop_in::a_client_does_the_same_with_any_headers_and_libraries,
        drop_in::lavapipe_runs_on_swapped_libraries,
        drop_in::llvm_spirv_runs_on_swapped_libraries,
        packages::the_examples_build_and_leak_nothing,
        packages::shaders_are_built_as_each_argument_says,
        packages::pkg_config_links_statically,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

static PREFIX: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    cfg!(target_os = "linux").then(|| peer::program("g++"))??;
    let (prefix, program) = (folder("prefix"), env::current_exe().unwrap());
    let mut install = Command::new(env!("CARGO_BIN_EXE_xtask"));
    install.env("CXX", "g++").args(["install", "--tool"]).arg(&program).arg("--prefix").arg(&prefix);
    succeed(install.arg("--built-libraries").arg(program.parent().unwrap()));
    Some(prefix)
});

/// Warnings that the project's C and C++ must not cause.
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// An empty folder.
fn folder(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libraries").join(name);
    _ = fs::remove_dir_all(&path);
    fs::create_dir_all(&path).unwrap();
    path
}

/// The standard output and the standard error of a command.
fn succeed(command: &mut Command) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(
        status.success(),
        "{command:?}: {status}\n{stderr}\n{:?}",
        stdout.lines().rev().take(9).collect::<Vec<_>>()
    );
    [stdout, stderr]
}
