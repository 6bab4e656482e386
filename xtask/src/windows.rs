//! Runs the command's tests for a Windows target, under wine.
//!
//! It needs wine and MinGW-w64's gcc, and a toolchain that has either the target's standard library or `rust-src`, from
//! which Cargo then builds that library. All that it makes is below `target/windows`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::libraries::execute;

const TARGET: &str = "x86_64-pc-windows-gnu";

/// Wine must not offer to download .NET or a browser, add to the desktop's menus, or pass on the host's drivers.
const DISABLED: &str = "mscoree,mshtml,winemenubuilder.exe,opencl,vulkan-1=";

/// Rust's standard library takes its random numbers from a DLL that wine 8 lacks, and without it a program ends silently.
const RANDOM: (&str, &str) = (
    "bcryptprimitives.dll",
    "unsigned char SystemFunction036(void *, unsigned long);
     int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }",
);

#[derive(clap::Args)]
pub struct Args {
    /// The folder of another Rust toolchain, which holds `bin/cargo` [default: the one on PATH]
    #[arg(long, value_name = "DIR")]
    toolchain: Option<PathBuf>,
    /// Arguments for the tests, such as a filter
    #[arg(last = true)]
    tests: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    let folder = crate::root().join("target/windows");
    fs::create_dir_all(&folder)?;
    let path = args.path()?;
    let tool = |name: &str| {
        let mut command = Command::new(name);
        command.env("PATH", &path).env("WINEPREFIX", folder.join("wine")).env("WINEDEBUG", "-all");
        // Wine takes the encoding of file names from the locale.
        command.env("LC_ALL", "C.UTF-8").env("WINEDLLOVERRIDES", DISABLED);
        command.current_dir(crate::root());
        command
    };
    prepare_wine(&folder, tool).context("this task needs wine and MinGW-w64's gcc")?;

    let mut cargo = tool("cargo");
    cargo.args(["test", "--package=spirel-cli", "--locked", "--no-fail-fast", "--target", TARGET]);
    cargo.arg("--target-dir").arg(&folder).arg(format!("--config=target.{TARGET}.runner='wine'"));
    // The peers are programs of the host.
    cargo.env_remove("SPIREL_REQUIRE_PEERS");
    let sysroot = tool("rustc").arg("--print=sysroot").output().context("cannot run rustc")?.stdout;
    let libraries = Path::new(str::from_utf8(&sysroot)?.trim_end()).join("lib/rustlib");
    if !libraries.join(TARGET).exists() {
        let startup = libraries.join("src/rust/library/rtstartup");
        ensure!(startup.exists(), "run `rustup target add {TARGET}`, or name a --toolchain that has it");
        build_startup(&startup, &folder, tool)?;
        let flags = serde_json::json!(["-L", folder.join("startup")]);
        cargo.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std");
        cargo.arg(format!("--config=target.{TARGET}.rustflags={flags}"));
    }
    // That test starts rustc, which is a program of the host.
    cargo.args(["--", "--skip=a_rust_kernel_with_slices_runs"]);
    let status = cargo.args(&args.tests).status().context("cannot run cargo")?;
    ensure!(status.success(), "the tests failed on {TARGET}");
    Ok(())
}

impl Args {
    /// `PATH`, with the chosen toolchain first.
    fn path(&self) -> Result<OsString> {
        let chosen =
            self.toolchain.as_ref().map(|folder| std::path::absolute(folder.join("bin"))).transpose()?;
        if let Some(bin) = &chosen {
            ensure!(bin.join("cargo").exists(), "{} holds no cargo", bin.display());
        }
        let usual = env::var_os("PATH").unwrap_or_default();
        Ok(env::join_paths(chosen.into_iter().chain(env::split_paths(&usual)))?)
    }
}

/// Makes wine's own drive, with all that a Rust program loads.
fn prepare_wine(folder: &Path, tool: impl Fn(&str) -> Command) -> Result<()> {
    let (library, source) =
        (folder.join("wine/drive_c/windows/system32").join(RANDOM.0), folder.join("random.c"));
    if !library.exists() {
        execute(&mut tool("wineboot"))?;
    }
    if !library.exists() {
        fs::write(&source, RANDOM.1)?;
        execute(
            tool("x86_64-w64-mingw32-gcc").arg("-shared").arg(source).args(["-ladvapi32", "-o"]).arg(library),
        )?;
    }
    Ok(())
}

/// `-Zbuild-std` leaves out the two objects that start and end a program of this target.
fn build_startup(sources: &Path, folder: &Path, tool: impl Fn(&str) -> Command) -> Result<()> {
    fs::create_dir_all(folder.join("startup"))?;
    ["rsbegin", "rsend"].into_iter().try_for_each(|name| {
        let mut rustc = tool("rustc");
        rustc.env("RUSTC_BOOTSTRAP", "1").args(["--emit=obj", "--crate-type=lib", "--target", TARGET]);
        rustc.arg(sources.join(format!("{name}.rs"))).arg("-o").arg(folder.join(format!("startup/{name}.o")));
        execute(&mut rustc)
    })
}
