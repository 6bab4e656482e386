//! Builds the npm package and the playground, and runs the scripts of `web/` that pack, serve and time them.
//!
//! Cargo and wasm-bindgen fill `web/generated`, from which and the TypeScript `npm run build` makes `web/dist`.

use std::ffi::OsStr;
use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use crate::dist::{cargo, third_party_licences};
use crate::libraries::execute;

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(clap::Args)]
struct Build {
    /// The profile of the WebAssembly. `wasm-test` is much quicker to build, and slow to run
    #[arg(long, default_value = "wasm", value_parser = ["wasm", "wasm-test"])]
    profile: String,
}

#[derive(clap::Args)]
pub struct PlaygroundArgs {
    /// The port on localhost
    #[arg(long, default_value_t = 8000)]
    port: u16,
    /// Write the page's files to this folder, and serve nothing
    #[arg(long, value_name = "DIR", conflicts_with = "port")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    build: Build,
}

#[derive(clap::Args)]
pub struct NpmArgs {
    /// Where to put the tarball [default: target/dist]
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    #[command(flatten)]
    build: Build,
}

#[derive(clap::Args)]
pub struct BenchArgs {
    /// Folders in which to look for modules of about 100 kB
    #[arg(value_name = "FOLDER", required = true)]
    folders: Vec<PathBuf>,
}

pub fn playground(args: PlaygroundArgs) -> Result<()> {
    build(&args.build.profile, false)?;
    let Some(out_dir) = args.out_dir else { return npm(["run", "serve", "--", &args.port.to_string()]) };
    fs::create_dir_all(&out_dir)?;
    for entry in WalkDir::new(web().join("dist/playground")).min_depth(1) {
        let entry = entry?;
        fs::copy(entry.path(), out_dir.join(entry.file_name()))?;
    }
    println!("{}", out_dir.display());
    Ok(())
}

pub fn package(args: NpmArgs) -> Result<()> {
    build(&args.build.profile, true)?;
    let out_dir = path::absolute(args.out_dir.unwrap_or_else(|| crate::root().join("target/dist")))?;
    fs::create_dir_all(&out_dir)?;
    let words = ["pack", "./dist/package", "--pack-destination"].map(OsStr::new);
    npm(words.into_iter().chain([out_dir.as_os_str()]))?;
    println!("{}", out_dir.join(format!("spirel-{}.tgz", env!("CARGO_PKG_VERSION"))).display());
    Ok(())
}

pub fn bench(args: BenchArgs) -> Result<()> {
    build("wasm", true)?;
    let folders: Vec<_> = args.folders.iter().map(path::absolute).collect::<Result<_, _>>()?;
    npm(["run", "bench", "--"].map(PathBuf::from).into_iter().chain(folders))
}

fn web() -> PathBuf {
    crate::root().join("web")
}

/// Builds the playground, and with `with_package` the npm package too.
fn build(profile: &str, with_package: bool) -> Result<()> {
    // This comes first, so that a missing npm shows before minutes of compiling.
    let modified = |path: &str| web().join(path).metadata().and_then(|file| file.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        npm(["ci", "--ignore-scripts", "--no-audit", "--no-fund"])
            .context("this task needs npm and node 20 or later")?;
    }
    let metadata: serde_json::Value = serde_json::from_str(&cargo(&["metadata", "--format-version=1"])?)?;
    let built = Path::new(metadata["target_directory"].as_str().context("cargo names no target folder")?);
    let generated = web().join("generated");
    // Whatever the module's profile, the generator is built only once.
    cargo(&["build", "--package=spirel-glue", "--features=wasm-bindgen-cli-support", "--profile=wasm-test"])?;
    let module = ["--package=spirel-wasm", "--target", TARGET];
    // Cargo writes both variants to one file. The playground's comes last, and so stays up to date.
    let variants = [("opt", "--no-default-features"), ("full", "--features=full")];
    for (variant, features) in &variants[usize::from(!with_package)..] {
        cargo(&[&["build", "--profile", profile, features], &module[..]].concat())
            .with_context(|| format!("cannot build for {TARGET}, which `rustup target add` installs"))?;
        let mut glue = Command::new(built.join("wasm-test/spirel-glue"));
        execute(
            glue.arg(built.join(TARGET).join(profile).join("spirel_wasm.wasm")).arg(generated.join(variant)),
        )?;
    }
    fs::write(generated.join("THIRD-PARTY-LICENSES"), third_party_licences(&module)?)?;
    npm(["run", "build", "--"].into_iter().chain(with_package.then_some(env!("CARGO_PKG_VERSION"))))
}

fn npm(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let mut command = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    execute(command.arg("--loglevel=error").args(args).current_dir(web()).stdout(std::io::stderr()))
}
