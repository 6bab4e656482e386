//! Differential testing of the interpreter against a real driver, on a whole corpus.
//!
//! Drivers crash and hang, so each file is tried in a process of its own: `trial` is that process. `piglit`
//! reads the jobs that piglit's kernels come with.

mod piglit;
pub mod trial;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use spirel_device::Selector;

use self::trial::{Class, Report};
use crate::bench::corpus::{self, Selection};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    corpus: Corpus,
    /// The device [default: lavapipe, or Intel's runtime]
    #[arg(long, global = true, value_name = "DEVICE")]
    device: Option<String>,
    /// Try only the files whose names hold this. It may be given several times.
    #[arg(long, global = true, value_name = "TEXT")]
    only: Vec<String>,
    /// Fail if fewer of the compared files agree.
    #[arg(long, global = true, value_name = "PERCENT", default_value_t = 0.0)]
    at_least: f64,
    /// Stop a file's process after this long.
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 120)]
    time_limit: u64,
}

#[derive(clap::Subcommand)]
enum Corpus {
    /// The entry points of Vulkan modules, on generated jobs, under the validation layer.
    Shaders(Selection),
    /// piglit's kernels, compiled by `llvm-spirv`, on piglit's own inputs.
    Piglit {
        /// It holds `src/piglit/NAME.cl`, and `llvm19/O2/piglit/NAME.bc`.
        folder: PathBuf,
    },
}

/// A name, and the files for [`trial::Args`].
type Subject = (String, Vec<PathBuf>);

impl Corpus {
    fn subjects(&self) -> Result<Vec<Subject>> {
        let folder = match self {
            Self::Shaders(selection) => {
                let mut modules = corpus::find(selection)?;
                modules.retain(|module| module.env.starts_with("vulkan"));
                ensure!(
                    !modules.is_empty(),
                    "no module is for Vulkan; name it, as in `--target-env vulkan1.3`"
                );
                return Ok(modules.into_iter().map(|module| (module.name, vec![module.path])).collect());
            }
            Self::Piglit { folder } => folder,
        };
        let (sources, mut subjects) = (folder.join("src"), Vec::new());
        for entry in walkdir::WalkDir::new(sources.join("piglit")).sort_by_file_name() {
            let source = entry?.into_path();
            let name = source.strip_prefix(&sources)?;
            let bitcode = folder.join("llvm19/O2").join(name).with_extension("bc");
            if bitcode.is_file() {
                subjects.push((name.display().to_string(), vec![bitcode, source]));
            }
        }
        Ok(subjects)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let device = args.device.as_deref().unwrap_or(match args.corpus {
        Corpus::Shaders(_) => "vulkan:llvmpipe",
        Corpus::Piglit { .. } => "opencl:intel(r) opencl",
    });
    println!("{}", device.parse::<Selector>().map_err(anyhow::Error::msg)?.open()?.description());
    let mut subjects = args.corpus.subjects()?;
    subjects.retain(|(name, _)| args.only.is_empty() || args.only.iter().any(|text| name.contains(text)));
    let try_one = |(name, files): &Subject| {
        let report = in_child(device, files, Duration::from_secs(args.time_limit))?;
        if !matches!(report.class, Class::Agrees | Class::OtherStage) {
            println!("{}: {name}: {}", report.class, report.detail);
        }
        report.complaints.iter().for_each(|complaint| println!("complaint: {name}: {complaint}"));
        Ok(report)
    };
    let reports: Vec<Report> = subjects.par_iter().with_max_len(1).map(try_one).collect::<Result<_>>()?;

    let mut counts = BTreeMap::new();
    reports.iter().for_each(|report| *counts.entry(report.class).or_insert(0) += 1);
    counts.iter().for_each(|(class, count)| println!("{count:6} {class}"));
    let complaints = reports.iter().filter(|report| !report.complaints.is_empty()).count();
    println!("{complaints:6} with complaints from the validation layer");
    let [agreeing, differing] =
        [Class::Agrees, Class::Differs].map(|class| counts.get(&class).copied().unwrap_or(0));
    let (compared, jobs) = (agreeing + differing, reports.iter().map(|report| report.jobs).sum::<usize>());
    ensure!(compared > 0, "nothing was compared");
    let share = 100.0 * f64::from(agreeing) / f64::from(compared);
    println!("{agreeing} of {compared} compared files agree ({share:.1}%); {jobs} jobs agree");
    ensure!(share >= args.at_least, "fewer than {}% agree", args.at_least);
    Ok(())
}

fn in_child(device: &str, files: &[PathBuf], limit: Duration) -> Result<Report> {
    let scratch = tempfile::tempdir()?;
    let log = scratch.path().join("log");
    let mut command = Command::new(std::env::current_exe()?);
    command.arg("trial").arg(device).arg(scratch.path()).args(files);
    // The files run side by side, and drivers and kernels print.
    command.env("LP_NUM_THREADS", "1").stdout(Stdio::null()).stderr(File::create(&log)?);
    let (mut child, start) = (command.spawn().context("cannot start a trial")?, Instant::now());
    let ending = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if start.elapsed() > limit => {
                child.kill()?;
                child.wait()?;
                return Ok(Report::new(Class::OutOfTime, format!("no end in {limit:?}")));
            }
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    };
    if let Ok(report) = fs::read(scratch.path().join(trial::REPORT)) {
        return Ok(serde_json::from_slice(&report)?);
    }
    let log = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    Ok(Report::new(
        Class::Crashes,
        format!("{ending}: {}", log.lines().take(2).collect::<Vec<_>>().join(" ")),
    ))
}
