//! Builds the C libraries, and lays them out below a prefix.
//!
//! Cargo makes `libspirel`. The drop-in for SPIRV-Tools is the static form of that, linked with the C++ of
//! `crates/capi/spirv-tools`. It goes into folders of its own, where only those who ask for it find it.

use std::env::consts::{DLL_EXTENSION, OS};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use walkdir::WalkDir;

#[derive(clap::Args)]
#[group(id = "libraries")]
pub struct Args {
    /// The folder in which Cargo has built the package spirel-capi [default: build it with the profile dist]
    #[arg(long, value_name = "DIR")]
    pub built_libraries: Option<PathBuf>,
    /// Leave out the C and C++ libraries, which take as long to build as the command
    #[arg(long, conflicts_with = "built_libraries")]
    pub no_libraries: bool,
}

/// Each library of the drop-in, with its sources. Each needs those before it, and the first holds the Rust.
const DROP_IN: [(&str, &[&str]); 3] = [
    ("SPIRV-Tools", &["functions", "classes"]),
    ("SPIRV-Tools-opt", &["optimizer", "factories"]),
    ("SPIRV-Tools-link", &["linker"]),
];

/// What Rust's standard library needs.
const SYSTEM: [&str; 3] = ["pthread", "dl", "m"];

const ARCHIVE: &str = "libspirel_capi.a";

/// Puts `lib` and `include` into `prefix`, which is empty.
pub fn stage(args: &Args, prefix: &Path) -> Result<()> {
    if args.no_libraries {
        return Ok(());
    } else if !cfg!(unix) {
        eprintln!(
            "left out the libraries: on {OS}, build them with `cargo build --profile dist -p spirel-capi`"
        );
        return Ok(());
    }
    let built = args.built_libraries.clone().map_or_else(build, Ok)?;
    let (lib, plain) = (prefix.join("lib"), format!("libspirel.{DLL_EXTENSION}"));
    let shared = if OS == "linux" { format!("{plain}.0") } else { plain.clone() };
    copy(&built.join(format!("libspirel_capi.{DLL_EXTENSION}")), &lib.join(&shared))?;
    copy(&built.join(ARCHIVE), &lib.join("libspirel.a"))?;
    copy(&source().join("include/spirel.h"), &prefix.join("include/spirel.h"))?;
    if shared != plain {
        link(&shared, &lib.join(plain))?;
    }

    let has_drop_in = OS == "linux" && has_compiler()?;
    match has_drop_in {
        true => build_drop_in(&built.join(ARCHIVE), &lib.join("spirel"))?,
        false => eprintln!("left out the drop-in for SPIRV-Tools, which needs Linux and a C++17 compiler"),
    }
    let fill = |text: String| {
        text.replace("@VERSION@", env!("CARGO_PKG_VERSION"))
            .replace("@SHARED@", &shared)
            .replace("@SYSTEM@", &SYSTEM.join(";"))
            .replace("@SYSTEM_FLAGS@", &SYSTEM.map(|name| format!("-l{name}")).join(" "))
    };
    let folders = [
        ("packages/cmake", "lib/cmake"),
        ("packages/pkgconfig", "lib/pkgconfig"),
        ("packages/spirel", "lib/spirel"),
        ("spirv-tools/include", "include/spirel"),
    ];
    for (from, to) in &folders[..if has_drop_in { 4 } else { 2 }] {
        let from = source().join(from);
        for entry in WalkDir::new(&from) {
            let entry = entry?;
            let path = prefix.join(to).join(entry.path().strip_prefix(&from)?);
            match entry.file_type().is_dir() {
                true => fs::create_dir_all(path)?,
                false => fs::write(path, fill(fs::read_to_string(entry.path())?))?,
            }
        }
    }
    Ok(())
}

fn source() -> PathBuf {
    crate::root().join("crates/capi")
}

/// The program that an environment variable names, or else the usual one.
fn tool(variable: &str, usual: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or(usual.into()))
}

/// The C++ compiler, set up to read the drop-in's headers.
pub fn compiler() -> Command {
    let mut command = tool("CXX", "c++");
    command.args(["-std=c++17", "-O2", "-I"]).arg(source().join("spirv-tools/include"));
    command
}

/// Whether there is a C++ compiler whose library has the newest feature that the drop-in uses.
fn has_compiler() -> Result<bool> {
    let probe = tempfile::Builder::new().suffix(".cpp").tempfile()?;
    fs::write(&probe, "#include <charconv>\nvoid Probe(char* at) { std::to_chars(at, at, 0.5); }\n")?;
    Ok(compiler().arg("-fsyntax-only").arg(probe.path()).output().is_ok_and(|it| it.status.success()))
}

/// Runs a tool, whose messages go to the terminal.
pub fn execute(command: &mut Command) -> Result<()> {
    let status =
        command.status().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), "{command:?} failed");
    Ok(())
}

fn build() -> Result<PathBuf> {
    // With the command's features, the crates that they share are built once. What nothing calls is dropped.
    let features = "--features=spirel/inspect,spirel/process";
    let library =
        crate::pgo::build(&["rustc", "--package=spirel-capi", "--crate-type=cdylib,staticlib", features])?;
    Ok(library.parent().context("cargo built no library")?.into())
}

fn build_drop_in(archive: &Path, folder: &Path) -> Result<()> {
    let (scratch, sources) = (tempfile::tempdir()?, source().join("spirv-tools/src"));
    let object = |name: &&str| scratch.path().join(format!("{name}.o"));
    DROP_IN.par_iter().flat_map(|library| library.1).try_for_each(|name| {
        let mut command = compiler();
        command.args(["-c", "-fPIC", "-I"]).arg(source().join("include"));
        execute(command.arg(sources.join(format!("{name}.cpp"))).arg("-o").arg(object(name)))
    })?;

    let path = |name: &str, extension: &str| folder.join(format!("lib{name}.{extension}"));
    fs::create_dir_all(folder)?;
    isolate(archive, &object(&"rust"))?;
    for (at, (name, parts)) in DROP_IN.into_iter().enumerate() {
        let objects: Vec<PathBuf> = parts.iter().chain((at == 0).then_some(&"rust")).map(object).collect();
        let mut exports = OsString::from("--version-script=");
        exports.push(sources.join("exports.map"));
        let mut command = compiler();
        command.args([
            "-shared",
            "-s",
            "-Wl,--gc-sections,--no-undefined,-Bsymbolic-functions,-rpath,$ORIGIN",
        ]);
        command.arg(format!("-Wl,-soname,lib{name}.so")).arg("-Xlinker").arg(exports).args(&objects);
        command.args(DROP_IN[..at].iter().map(|earlier| path(earlier.0, "so")));
        execute(command.args(SYSTEM.map(|name| format!("-l{name}"))).arg("-o").arg(path(name, "so")))?;
        execute(tool("AR", "ar").arg("rcsD").arg(path(name, "a")).args(&objects))?;
    }
    link("libSPIRV-Tools.so", &path("SPIRV-Tools-shared", "so"))
}

/// Makes one object of the Rust that `bridge.h` leads to, with no other global symbol. So it cannot clash with a client's
/// own Rust, or with `libspirel.a`.
fn isolate(archive: &Path, object: &Path) -> Result<()> {
    let header = fs::read_to_string(source().join("spirv-tools/src/bridge.h"))?;
    let names = header.split('(').filter_map(|before| before.rsplit([' ', '*', '\n']).next());
    let roots = names.filter(|name| name.starts_with("spirel_tools_")).flat_map(|name| ["-u", name]);
    let mut linker = tool("LD", "ld");
    linker.args(["-r", "-S", "--gc-sections", "--force-group-allocation"]).args(roots);
    execute(linker.arg(archive).arg("-o").arg(object))?;
    // The standard library carries bitcode, on which the plugin of `ar` fails unless it is of the same LLVM.
    let flags = ["-R.llvmbc", "-R.llvmcmd", "--wildcard", "--keep-global-symbol=spirel_tools_*"];
    execute(tool("OBJCOPY", "objcopy").args(flags).arg(object))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.with_file_name(""))?;
    fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {}", from.display()))
}

#[cfg(unix)]
fn link(target: &str, path: &Path) -> Result<()> {
    Ok(std::os::unix::fs::symlink(target, path)?)
}

#[cfg(not(unix))]
fn link(target: &str, path: &Path) -> Result<()> {
    copy(&path.with_file_name(target), path)
}
