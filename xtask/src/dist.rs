//! Makes the archive of a release, laid out to be unpacked over a prefix such as `/usr/local`.
//!
//! Its entries carry no dates or owners, so the same binary always gives the same archive.

use std::env::consts::{ARCH, EXE_SUFFIX, OS};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use clap_complete::Shell;
use flate2::Compression;
use flate2::write::GzEncoder;
use tar::{Builder, EntryType, Header};

use crate::libraries;

#[derive(clap::Args)]
pub struct Args {
    /// Where to put the archive [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// The `spirel` to pack [default: build it with the profile dist]
    #[arg(long, value_name = "PATH")]
    tool: Option<PathBuf>,
    #[command(flatten)]
    libraries: libraries::Args,
}

const COMPLETIONS: &[(Shell, &str)] = &[
    (Shell::Bash, "bash-completion/completions/spirel"),
    (Shell::Fish, "fish/vendor_completions.d/spirel.fish"),
    (Shell::Zsh, "zsh/site-functions/_spirel"),
    (Shell::PowerShell, "powershell/spirel.ps1"),
];

const DOCUMENTS: &[&str] = &[
    "README.md",
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "docs",
    "examples",
    "crates/capi/examples",
    "crates/capi/include",
    "crates/spirel/examples",
    "crates/opt/rules",
    "crates/rules/src/parse/prelude.rules",
];

/// How the names of a package's legal files start.
const LEGAL: &[&str] = &["COPYING", "COPYRIGHT", "LICENCE", "LICENSE", "NOTICE", "UNLICENSE"];

pub fn run(args: Args) -> Result<()> {
    let tool = args.tool.map_or_else(crate::bench::build, Ok)?;
    let out_dir = args.out_dir.unwrap_or_else(|| crate::root().join("target/dist"));
    let name = format!("spirel-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let path = out_dir.join(format!("{name}.tar.gz"));
    fs::create_dir_all(&out_dir)?;
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    pack(&tool, &args.libraries, name.into(), GzEncoder::new(file, Compression::best()))?.finish()?;
    println!("{}", path.display());
    Ok(())
}

pub fn print_wheel_licences() -> Result<()> {
    let packages = ["--package=spirel-cli", "--package=spirel-python", "--features=spirel-python/bindings"];
    print!("{}", third_party_licences(&packages)?);
    Ok(())
}

/// Writes a tar archive of `tool` and all that goes with it, below the folder `root`.
pub fn pack<W: io::Write>(tool: &Path, libraries: &libraries::Args, root: PathBuf, out: W) -> Result<W> {
    let mut archive = Archive { builder: Builder::new(out), root };
    let program = format!("spirel{EXE_SUFFIX}");
    let bytes = fs::read(tool).with_context(|| format!("cannot read {}", tool.display()))?;
    archive.file(Path::new("bin").join(&program), 0o755, &bytes)?;
    // On Windows, unpacking a symbolic link needs a privilege. `spirel install-links` needs none.
    for alias in spirel_cli::aliases().filter(|_| !cfg!(windows)) {
        archive.link(format!("bin/{alias}{EXE_SUFFIX}"), &program)?;
    }
    for (shell, path) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(*shell, &mut spirel_cli::command(), "spirel", &mut script);
        archive.file(Path::new("share").join(path), 0o644, &script)?;
    }
    let staged = tempfile::tempdir()?;
    libraries::stage(libraries, staged.path())?;
    archive.tree(staged.path(), "", "")?;
    let pages = tempfile::tempdir()?;
    clap_mangen::generate_to(spirel_cli::command(), pages.path())?;
    archive.tree(pages.path(), "", "share/man/man1")?;
    DOCUMENTS.iter().try_for_each(|document| archive.tree(crate::root(), document, "share/doc/spirel"))?;
    archive.file(
        "share/doc/spirel/THIRD-PARTY-LICENSES".into(),
        0o644,
        third_party_licences(&["--package=spirel-cli"])?.as_bytes(),
    )?;
    Ok(archive.builder.into_inner()?)
}

pub fn cargo(args: &[&str]) -> Result<String> {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    let output =
        command.args(args).arg("--locked").current_dir(crate::root()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "`cargo {}` failed", args[0]);
    Ok(String::from_utf8(output.stdout)?)
}

/// The terms of each crate of others that a binary is built from. Most ask to be passed on with it. `binary` is the
/// arguments that choose it for `cargo tree`.
pub fn third_party_licences(binary: &[&str]) -> Result<String> {
    let linked = cargo(&[&["tree", "--edges=normal,no-proc-macro", "--prefix=none"], binary].concat())?;
    let metadata: serde_json::Value =
        serde_json::from_str(&cargo(&["metadata", "--format-version=1", "--all-features"])?)?;
    let mut text = String::new();
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let title = format!("{} v{}", field("name"), field("version"));
        // Ours are followed by their paths.
        if !linked.lines().any(|line| line == title) {
            continue;
        }
        text += &format!("==== {title}: {}\n\n", field("license"));
        let folder = Path::new(field("manifest_path")).with_file_name("");
        for entry in walkdir::WalkDir::new(folder).max_depth(1).sort_by_file_name() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_uppercase();
            if entry.file_type().is_file() && LEGAL.iter().any(|start| name.starts_with(start)) {
                text += &(fs::read_to_string(entry.path())? + "\n");
            }
        }
    }
    Ok(text)
}

struct Archive<W: io::Write> {
    builder: Builder<W>,
    root: PathBuf,
}

impl<W: io::Write> Archive<W> {
    fn file(&mut self, path: PathBuf, mode: u32, bytes: &[u8]) -> io::Result<()> {
        self.builder.append_data(
            &mut header(EntryType::Regular, mode, bytes.len()),
            self.root.join(path),
            bytes,
        )
    }

    fn link(&mut self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> io::Result<()> {
        self.builder.append_link(&mut header(EntryType::Symlink, 0o777, 0), self.root.join(path), target)
    }

    /// Copies `part` of the folder `from` to the same place below `to`.
    fn tree(&mut self, from: &Path, part: &str, to: &str) -> Result<()> {
        for entry in walkdir::WalkDir::new(from.join(part)).sort_by_file_name() {
            let path = entry?.into_path();
            let copy = Path::new(to).join(path.strip_prefix(from)?);
            if path.is_symlink() {
                self.link(copy, fs::read_link(path)?)?;
            } else if path.is_file() {
                self.file(copy, 0o644, &fs::read(&path)?)?;
            }
        }
        Ok(())
    }
}

fn header(kind: EntryType, mode: u32, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size as u64);
    header
}
