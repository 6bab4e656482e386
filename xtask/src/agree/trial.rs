//! Tries one file in the interpreter and on a device.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use spirel_core::binary::{Binary, words_from_bytes};
use spirel_device::{Audit, Device, Selector};
use spirel_run::compare::{self, Tolerance};
use spirel_run::equiv::{Effort, Settings, explore};
use spirel_run::generate::Generator;
use spirel_run::{Cause, EntryPoint, Executor, Interpreter, Job, Outcome, Program, Setup, Stage};

use super::piglit;

/// The file in the scratch folder that takes the [`Report`].
pub const REPORT: &str = "report.json";

/// For each entry point. Jobs that reach new blocks come on top.
const EFFORT: Effort = Effort { jobs: 4, attempts: 24, steps: 1_500_000 };

#[derive(clap::Args)]
pub struct Args {
    device: Selector,
    scratch: PathBuf,
    /// SPIR-V, or else the bitcode of `source`.
    module: PathBuf,
    /// One of piglit's tests.
    source: Option<PathBuf>,
}

/// What came of a job. A file has the greatest class of its jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Class {
    OtherStage,
    NotInterpreted,
    NotOnDevice,
    Unsure,
    Agrees,
    Differs,
    OutOfTime,
    Crashes,
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherStage => "of another stage",
            Self::NotInterpreted => "not interpreted",
            Self::NotOnDevice => "not run by the device",
            Self::Unsure => "no sure result",
            Self::Agrees => "agree",
            Self::Differs => "differ",
            Self::OutOfTime => "out of time",
            Self::Crashes => "crash",
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub class: Class,
    pub detail: String,
    /// How many jobs agreed.
    pub jobs: usize,
    /// The validation layer's first complaint under each rule.
    pub complaints: Vec<String>,
}

impl Report {
    pub fn new(class: Class, detail: String) -> Report {
        Report { class, detail, jobs: 0, complaints: Vec::new() }
    }

    fn note(&mut self, class: Class, detail: impl fmt::Display) {
        self.jobs += usize::from(class == Class::Agrees);
        if class > self.class {
            (self.class, self.detail) = (class, detail.to_string().replace('\n', " "));
        }
    }

    /// Runs on the device a job that the interpreter ran to its end.
    fn compare(
        &mut self,
        device: &mut Device,
        program: &Program,
        job: &Job,
        mut expected: Outcome,
        name: &str,
    ) {
        let actual = match device.execute(program, job) {
            Ok(actual) => actual.with_error_of(&expected),
            Err(stop) => return self.note(Class::NotOnDevice, stop),
        };
        if program.interface().stage == Stage::Kernel {
            // An OpenCL driver prints by itself.
            expected.printed.clear();
        }
        match compare::outcomes(job, [program.interface(); 2], [&expected, &actual], Tolerance::Rounding) {
            None if expected.has_sure_result(job) => self.note(Class::Agrees, ""),
            None => self.note(Class::Unsure, "nothing is written but what is undefined or unsure"),
            Some(_) if actual.tipped => self.note(Class::Unsure, "rounding or a race could tip a branch"),
            Some(difference) => self.note(Class::Differs, format!("{name}: {difference}")),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut report = Report::new(Class::OtherStage, String::new());
    match &args.source {
        Some(source) => kernels(args, source, &mut report)?,
        None => shaders(args, &mut report)?,
    }
    Ok(fs::write(args.scratch.join(REPORT), serde_json::to_vec(&report)?)?)
}

fn shaders(args: &Args, report: &mut Report) -> Result<()> {
    let bytes = fs::read(&args.module)?;
    let words = words_from_bytes(&bytes)?;
    let binary = Binary::parse(&words)?;
    let mut entries = EntryPoint::all(&binary);
    entries.retain(|entry| entry.stage().is_ok_and(|stage| stage != Stage::Kernel));
    if entries.is_empty() {
        return Ok(());
    }
    let audit = Audit::default();
    let mut device = args.device.open_under(Some(&audit))?;
    let subgroup_size = device.description().subgroup_size.context("this is not a Vulkan device")?;
    let interpreter = Settings { subgroup_size, max_steps: 4_000_000, ..Settings::default() }.interpreter();
    for entry in entries {
        let setup = Setup { entry: Some(entry.name.clone()), stage: entry.stage().ok(), ..Setup::default() };
        let program = match Program::new(&binary, &setup) {
            Ok(program) => program,
            Err(error) => {
                report.note(Class::NotInterpreted, error);
                continue;
            }
        };
        let found = explore(&program, interpreter, &mut Generator::new(0), EFFORT);
        if let Some((_, stop)) = found.failure {
            report.note(Class::NotInterpreted, stop);
        }
        for (number, (job, expected)) in found.trials.into_iter().enumerate() {
            report.compare(
                &mut device,
                &program,
                &job,
                expected,
                &format!("job {number} of `{}`", entry.name),
            );
        }
    }
    drop(device);
    report.complaints = audit.complaints().iter().map(|complaint| complaint.replace('\n', " ")).collect();
    report.complaints.sort();
    report.complaints.dedup_by(|a, b| a.split(':').next() == b.split(':').next());
    Ok(())
}

/// A test that the device runs and the interpreter does not is a difference, since piglit holds it to be sound.
fn kernels(args: &Args, source: &Path, report: &mut Report) -> Result<()> {
    let module = args.scratch.join("kernels.spv");
    let status = Command::new("llvm-spirv").arg(&args.module).arg("-o").arg(&module).status();
    ensure!(status.context("cannot run llvm-spirv")?.success(), "llvm-spirv failed");
    let bytes = fs::read(module)?;
    let words = words_from_bytes(&bytes)?;
    let (binary, mut device) = (Binary::parse(&words)?, args.device.open()?);
    let mut interpreter = Interpreter { tracks_rounding: true, tracks_races: true, ..Interpreter::default() };
    for test in piglit::tests(&String::from_utf8_lossy(&fs::read(source)?)) {
        let name = test.get("name").unwrap_or_default();
        let setup = Setup { entry: test.get("kernel_name").map(String::from), ..Setup::default() };
        let program = match Program::new(&binary, &setup) {
            Ok(program) => program,
            Err(error) => {
                let class = if error.code() == "entry-point" { Class::NotOnDevice } else { Class::Differs };
                report.note(class, format!("{name}: {error}"));
                continue;
            }
        };
        let job = test.job(program.interface()).with_context(|| format!("cannot read the test `{name}`"))?;
        match interpreter.execute(&program, &job) {
            Ok(expected) => report.compare(&mut device, &program, &job, expected, name),
            Err(stop) if stop.cause == Cause::BadJob => report.note(Class::NotOnDevice, stop),
            Err(stop) => match device.execute(&program, &job) {
                Ok(_) => report.note(Class::Differs, format!("{name}: the interpreter stops: {stop}")),
                Err(stop) => report.note(Class::NotOnDevice, stop),
            },
        }
    }
    Ok(())
}
