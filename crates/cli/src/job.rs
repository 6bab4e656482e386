//! A module and a job for it, from the flags that `run` and `precision` share.

use std::path::{Path, PathBuf};

use spirel_core::Diagnostic;
use spirel_device::Device;
use spirel_run::equiv::{Effort, Settings, explore};
use spirel_run::generate::{Generator, spread_coordinates};
use spirel_run::job::file::JobFile;
use spirel_run::{Interpreter, Job, Program, Setup, Stage};

use crate::execution::Choices;
use crate::failure::Failure;
use crate::input::{self, Limits, Source};
use crate::message;

const DEFAULT_FRAME: [u32; 3] = [256, 256, 1];

#[derive(clap::Args)]
pub struct Inputs {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE")]
    module: PathBuf,
    /// A TOML file that gives the inputs, and may give results for `spirel run` to check
    #[arg(value_name = "JOB")]
    job: Option<PathBuf>,
    /// Generate from this number the inputs that no job gives [default without a job: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// The number of workgroups or vertices, or the frame's size, as in 64 or 640x480
    #[arg(long, value_name = "XxYxZ", value_parser = parse_size)]
    size: Option<[u32; 3]>,
    #[command(flatten)]
    pub choices: Choices,
    /// Stop after this many instructions of all invocations together
    #[arg(long, value_name = "N", default_value_t = Interpreter::default().max_steps)]
    max_steps: u64,
    /// Refuse a job whose variables and values need more bytes than this
    #[arg(long, value_name = "BYTES", default_value_t = Interpreter::default().max_memory)]
    max_memory: u64,
    #[command(flatten)]
    limits: Limits,
}

/// All that is needed to run.
pub struct Prepared {
    pub source: Source,
    pub written: Option<Written>,
    pub program: Program,
    pub interpreter: Interpreter,
    pub job: Job,
    /// Whether the user gave the job or its size.
    pub is_chosen: bool,
}

fn parse_size(text: &str) -> Result<[u32; 3], &'static str> {
    let lengths: Option<Vec<u32>> =
        text.split('x').map(|length| length.parse().ok().filter(|&length| length > 0)).collect();
    let lengths = lengths
        .filter(|lengths| lengths.len() <= 3)
        .ok_or("write one to three positive numbers, joined by `x`")?;
    Ok(std::array::from_fn(|axis| lengths.get(axis).copied().unwrap_or(1)))
}

/// A job file, with what messages need of it.
pub struct Written {
    pub name: String,
    text: String,
    pub file: JobFile,
}

impl Written {
    fn read(path: &Path) -> Result<Written, Failure> {
        let (name, text) = input::read_text(path)?;
        match JobFile::parse(&text, path.parent().unwrap_or(Path::new(""))) {
            Ok(file) => Ok(Written { name, text, file }),
            Err(error) => Err(Failure::new(&name, text.as_bytes(), &error)),
        }
    }

    pub fn failure(&self, error: &Diagnostic) -> Failure {
        Failure::new(&self.name, self.text.as_bytes(), error)
    }
}

impl Inputs {
    /// With `draws`, the job covers a frame.
    pub fn prepare(&self, draws: bool, device: Option<&Device>) -> Result<Prepared, Failure> {
        let source = self.choices.read(&self.module, self.limits, device)?;
        let written = self.job.as_deref().map(Written::read).transpose()?;
        let file = written.as_ref().map(|written| &written.file);
        let program = source.with_binary(|binary| {
            let chosen =
                file.map(|file| Setup { entry: file.entry.clone(), stage: file.stage, ..Setup::default() });
            let constants = file.into_iter().flat_map(JobFile::constants);
            Program::new(binary, &self.choices.setup(binary, chosen.unwrap_or_default(), constants)?)
        })?;
        let interface = program.interface();
        if draws && interface.stage != Stage::Fragment {
            return Err(Failure::usage(
                format!("{} is not a fragment shader", source.name()),
                "only a fragment shader can draw an --image",
            ));
        }
        let mut interpreter =
            Interpreter { max_steps: self.max_steps, max_memory: self.max_memory, ..Interpreter::default() };
        let (chosen, filed) = (self.choices.subgroup_size(device), file.and_then(|file| file.subgroup_size));
        if let (Some(written), Some(_), Some(ours), Some(theirs)) = (&written, device, chosen, filed)
            && ours != theirs
        {
            let sentence = format!("the job asks for subgroups of {theirs}, and the device's have {ours}");
            message::warning(&written.name, &sentence);
        }
        interpreter.subgroup_size = chosen.or(filed).unwrap_or(interpreter.subgroup_size);

        let job = self.job(draws, &program, written.as_ref(), interpreter)?;
        let is_chosen = written.is_some() || self.size.is_some() || draws;
        Ok(Prepared { source, written, program, interpreter, job, is_chosen })
    }

    /// What the file gives, with the rest generated. With nothing given, it is a job that runs cleanly, if one is found.
    fn job(
        &self,
        draws: bool,
        program: &Program,
        written: Option<&Written>,
        interpreter: Interpreter,
    ) -> Result<Job, Failure> {
        let mut generator = Generator::new(self.seed.unwrap_or(0));
        let mut job = match written {
            Some(written) => {
                written.file.job(program.interface()).map_err(|error| written.failure(&error))?
            }
            None if self.size.is_some() || draws => Job::default(),
            None => {
                let brief = Interpreter { max_steps: Settings::default().max_steps, ..interpreter };
                let found = explore(program, brief, &mut generator, Effort { jobs: 1, ..Effort::default() });
                let clean = found.trials.into_iter().map(|(job, _)| job).next();
                return Ok(clean.or(found.failure.map(|(job, _)| job)).unwrap_or_default());
            }
        };
        job.size = self.size.unwrap_or(if draws && job.size == [1; 3] { DEFAULT_FRAME } else { job.size });
        if draws {
            spread_coordinates(program.interface(), &mut job);
        }
        match written {
            Some(written) if self.seed.is_none() => job.check(program.interface()).map_err(|stop| {
                written.failure(
                    &stop.diagnostic.with_help("with --seed, inputs that the job leaves out are generated"),
                )
            })?,
            _ => {
                generator.lengthen_for(program.interface(), &job);
                generator.complete(program, &mut job);
            }
        }
        Ok(job)
    }
}
