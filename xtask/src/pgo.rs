//! Builds with the profile `dist`, and with profile-guided optimisation (PGO).
//!
//! An instrumented command is built first, and trained on modules that it generates itself, so no corpus can shape the
//! result. Functions that the training never calls are left out of the profile. They are then optimised as usual, and not
//! as cold code.

use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use crate::bench::shapes::{SHADERS, Text};

pub const COMMAND: &[&str] = &["build", "--package=spirel-cli", "--bin=spirel"];

/// How many random shaders are generated, and how many steps of the fuzzer give each a variant.
const ORIGINALS: usize = 330;
const STEPS: [usize; 3] = [20, 80, 300];

/// The length of the text of each module that is large in one way. A shape whose one unit is longer stands at a limit of the
/// specification, as no real shader does, and is left out.
const SHAPE_BYTES: usize = 100_000;

/// Runs Cargo with the profile `dist` and the training's result, and returns the path of the last thing that it built.
pub fn build(args: &[&str]) -> Result<PathBuf> {
    static PROFILE: OnceLock<Option<PathBuf>> = OnceLock::new();
    let rustc = Rustc::find()?;
    let profile = match PROFILE.get() {
        Some(profile) => profile,
        None => train(&rustc).map(|profile| PROFILE.get_or_init(|| profile))?,
    };
    rustc.cargo(args, profile.as_ref().map(|path| format!("-Cprofile-use={}", path.display())))
}

struct Rustc {
    host: String,
    llvm_major: String,
    sysroot: PathBuf,
}

impl Rustc {
    fn find() -> Result<Rustc> {
        let ask =
            |args: &[&str]| output(Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())).args(args));
        let version = ask(&["-vV"])?;
        let field = |name| {
            version.lines().find_map(|line| line.strip_prefix(name)).context("rustc -vV is unreadable")
        };
        Ok(Rustc {
            host: field("host: ")?.into(),
            llvm_major: field("LLVM version: ")?.chars().take_while(char::is_ascii_digit).collect(),
            sysroot: ask(&["--print=sysroot"])?.trim_end().into(),
        })
    }

    /// The tool that merges raw profiles, which must be of the compiler's own LLVM.
    fn profdata(&self) -> Option<PathBuf> {
        let own =
            self.sysroot.join("lib/rustlib").join(&self.host).join(format!("bin/llvm-profdata{EXE_SUFFIX}"));
        let runs = |tool: &PathBuf| output(Command::new(tool).args(["merge", "--help"])).is_ok();
        [own, format!("llvm-profdata-{}", self.llvm_major).into()].into_iter().find(runs)
    }

    /// With an explicit target, the flag does not reach build scripts and macros, which both builds so share.
    fn cargo(&self, args: &[&str], flag: Option<String>) -> Result<PathBuf> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(args).args(["--profile=dist", "--locked", "--message-format=json-render-diagnostics"]);
        cargo.args(["--target", &self.host]).current_dir(crate::root()).stderr(Stdio::inherit());
        if let Some(flag) = flag {
            let users = env::var("RUSTFLAGS").unwrap_or_default();
            let flags: Vec<&str> = users.split_whitespace().chain([&*flag]).collect();
            cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        }
        let messages = output(&mut cargo).context("the dist build failed")?;
        let messages = serde_json::Deserializer::from_str(&messages).into_iter::<serde_json::Value>();
        let files =
            messages.flatten().filter_map(|message| message["filenames"][0].as_str().map(PathBuf::from));
        files.last().context("cargo built nothing")
    }
}

fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Returns the profile, unless there is no tool to make one. It is kept for as long as the source is unchanged.
fn train(rustc: &Rustc) -> Result<Option<PathBuf>> {
    let Some(profdata) = rustc.profdata() else {
        eprintln!(
            "building without profile-guided optimisation, which needs `rustup component add llvm-tools`"
        );
        return Ok(None);
    };
    let tool = rustc.cargo(COMMAND, Some("-Cprofile-generate".into()))?;
    let profile = tool.with_file_name("spirel.profdata");
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    if modified(&profile) < modified(&tool) {
        let scratch = tempfile::tempdir()?;
        Training { tool: &tool, folder: scratch.path() }.run()?;
        output(
            Command::new(profdata)
                .args(["merge", "--sparse", "-o"])
                .arg(&profile)
                .arg(scratch.path().join("counted")),
        )?;
    }
    Ok(Some(profile))
}

struct Training<'a> {
    tool: &'a Path,
    folder: &'a Path,
}

impl Training<'_> {
    fn run(&self) -> Result<()> {
        let modules = self.generate()?;
        // The counters are not atomic, so a batch has one thread.
        for flags in ["-O", "-O", "-O --skip-validation", "-Os", "--legalize-hlsl"] {
            self.spirel("counted", format!("opt {flags} -j1 --out-dir results modules").split(' '))?;
        }
        for module in modules.iter().step_by(8) {
            for command in ["val", "opt -O -o result.spv", "dis -o result.spvasm"] {
                self.spirel("counted", command.split(' ').chain([&**module]))?;
            }
            self.spirel("counted", ["as", "result.spvasm", "-o", "result.spv"])?;
        }
        Ok(())
    }

    /// Fills the folder `modules`, and returns what it holds.
    fn generate(&self) -> Result<Vec<String>> {
        let uncounted = |command: String| self.spirel("uncounted", command.split(' '));
        uncounted(format!("fuzz generate --count {ORIGINALS} --out-dir modules"))?;
        for (number, original) in self.modules()?.iter().enumerate() {
            let steps = STEPS[number % STEPS.len()];
            uncounted(format!(
                "fuzz mutate {original} --seed {number} --count {steps} -o modules/variant-{number}.spv"
            ))?;
        }
        for (number, shape) in SHADERS.into_iter().enumerate() {
            let text = |units| Text::of(shape, units).shader();
            let units = SHAPE_BYTES / (text(1).len() - text(0).len());
            if units > 0 {
                fs::write(self.folder.join("shape.spvasm"), text(units))?;
                uncounted(format!("as shape.spvasm -o modules/shape-{number}.spv"))?;
            }
        }
        self.modules()
    }

    fn modules(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs::read_dir(self.folder.join("modules"))? {
            names.push(format!("modules/{}", entry?.file_name().display()));
        }
        names.sort_unstable();
        Ok(names)
    }

    /// Runs the instrumented command, which adds its counts to those in the folder `counts`.
    fn spirel(&self, counts: &str, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<()> {
        let mut command = Command::new(self.tool);
        command
            .args(args)
            .current_dir(self.folder)
            .env("LLVM_PROFILE_FILE", self.folder.join(counts).join("%m.profraw"));
        output(&mut command).map(drop).context("the training failed")
    }
}
