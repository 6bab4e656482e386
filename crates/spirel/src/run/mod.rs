//! Running modules, in the interpreter or on a driver.
//!
//! A [`Runner`] turns a module and a job file into a [`Job`], which has every input. Running that gives [`Outputs`].

mod compare;
#[cfg(feature = "device")]
mod device;
mod given;
mod job;
mod options;
#[cfg(feature = "opt")]
mod precision;

use std::path::PathBuf;
use std::sync::Arc;

use spirel_run::equiv::{Effort, Settings, explore_unless};
use spirel_run::generate::{Generator, spread_coordinates};
use spirel_run::job::array::{Array, GivenMember};
use spirel_run::job::file::{Files, JobFile};
use spirel_run::{Cancel, Hosted, Interpreter, Program, Setup, Stage};

pub use self::compare::{Comparer, Comparison, Verdict};
#[cfg(feature = "device")]
pub use self::device::{Device, DeviceSelector, Isolation};
pub(crate) use self::given::JobText;
use self::job::Written;
pub use self::job::{Job, Outputs};
pub use self::options::{RunOptions, SubgroupSize};
#[cfg(feature = "opt")]
pub use self::precision::PrecisionReport;
use crate::diagnostic::{Error, Result};
use crate::host::{Host, SharedHost};
use crate::source::TextFile;
use crate::words::parse;

const DEFAULT_FRAME: [u32; 3] = [256, 256, 1];

/// Runs shaders and kernels without a GPU, as `spirel run` does.
///
/// ```
/// let shader = spirel::Assembler::new().assemble(include_str!("../../examples/scale.spvasm"))?;
/// let runner = spirel::Runner::new().input("data", 4_f32.to_le_bytes());
/// let outputs = runner.run(&shader, "version = 1\nconstants.SCALE = 5")?;
/// assert_eq!(outputs.bytes("data"), Some(&10_f32.to_le_bytes()[..]));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Runner {
    options: RunOptions,
    interpreter: Interpreter,
    folder: PathBuf,
    host: Option<SharedHost>,
    inputs: Vec<(String, Arc<Vec<u8>>)>,
    arrays: Vec<(String, GivenMember)>,
    seed: Option<u64>,
    size: Option<[u32; 3]>,
    draws: bool,
}

impl Runner {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The defaults of [`max_steps`](Self::max_steps) and [`max_memory`](Self::max_memory).
    pub fn default_limits() -> (u64, u64) {
        let Interpreter { max_steps, max_memory, .. } = Interpreter::default();
        (max_steps, max_memory)
    }

    /// Chooses the entry point, the constants and the subgroup size. These win over a job file's.
    #[must_use]
    pub fn options(self, options: RunOptions) -> Self {
        Self { options, ..self }
    }

    /// Sets the folder in which the files that a job names are found.
    #[must_use]
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Has `host` read the files that a job names, in place of the file system. With `()`, a job can read none.
    /// The host can also cancel a run.
    #[must_use]
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: Some(SharedHost::new(host)), ..self }
    }

    /// Stops a run after this many instructions of all invocations together.
    #[must_use]
    pub fn max_steps(mut self, steps: u64) -> Self {
        self.interpreter.max_steps = steps;
        self
    }

    /// Refuses a job whose variables and values need more bytes than this.
    #[must_use]
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.interpreter.max_memory = bytes;
        self
    }

    /// Makes it an error, with the code `break`, when an instruction first gives a NaN.
    #[must_use]
    pub fn break_on_nan(mut self, enabled: bool) -> Self {
        self.interpreter.break_on.nan = enabled;
        self
    }

    /// The same for an infinity.
    #[must_use]
    pub fn break_on_infinity(mut self, enabled: bool) -> Self {
        self.interpreter.break_on.infinity = enabled;
        self
    }

    /// Gives a buffer or another input its bytes, in place of the contents that a job file gives. `name` is as in a job
    /// file. It is an error if the module declares no such input, or if that is given under another name too.
    #[must_use]
    pub fn input(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.inputs.push((name.into(), Arc::new(bytes.into())));
        self
    }

    /// Gives an input, or the member of it at `path`, the values of an [array](crate::array), in place of the contents
    /// that a job file gives. Members that get no array are zero.
    #[must_use]
    pub fn array(mut self, name: &str, path: &[&str], array: Array) -> Self {
        self.arrays.push((name.into(), (path.iter().map(|&member| member.into()).collect(), array.into())));
        self
    }

    /// Generates from this number the inputs that are not given. With nothing given, the default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed: Some(seed), ..self }
    }

    /// Sets the number of workgroups or vertices, or the frame's size, in one to three dimensions.
    pub fn size(self, size: &[u32]) -> Result<Self> {
        if !(1..=3).contains(&size.len()) || size.contains(&0) {
            return Err(Error::new("bad-argument", "a size is one to three positive numbers"));
        }
        Ok(Self { size: Some(std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1))), ..self })
    }

    /// Runs a fragment shader over a whole frame, for [`Job::picture`]. Its default size is 256 by 256.
    #[must_use]
    pub fn draw(self, draws: bool) -> Self {
        Self { draws, ..self }
    }

    /// Runs `job`, which is the text of a job file. Undefined behaviour and each unmet expectation are errors.
    ///
    /// A job may name any file that the process can read, so give a stranger's job a [`host`](Self::host).
    pub fn run(&self, words: &[u32], job: &str) -> Result<Outputs> {
        let job = self.prepare(words, Some(&TextFile::verbatim("the job", job)))?;
        let outputs = job.run()?;
        job.check(&outputs).map(|()| outputs)
    }

    /// Validates the module, and gathers or generates all its inputs. With nothing given, the result is a job that runs
    /// cleanly, if one is found.
    pub fn prepare(&self, words: &[u32], job: Option<&TextFile>) -> Result<Job> {
        self.options.validate(words, false)?;
        let read = |text: &TextFile| {
            let file = text.parse(|text| JobFile::parse(text, self.files()))?;
            Ok::<_, Error>(Written { file, text: Some(text.clone()) })
        };
        self.prepare_with(words, job.map(read).transpose()?)
    }

    fn cancel(&self) -> Cancel {
        self.host.as_ref().map(SharedHost::cancel).unwrap_or_default()
    }

    fn files(&self) -> Files {
        let (folder, host) = (self.folder.clone(), self.host.clone());
        Files::new(move |path| match &host {
            Some(host) => host.read_file(&folder.join(path)),
            None => spirel_files::read(&folder.join(path)),
        })
    }

    fn prepare_with(&self, words: &[u32], mut written: Option<Written>) -> Result<Job> {
        for (name, bytes) in &self.inputs {
            written.get_or_insert_default().file.set_input(name, bytes.clone());
        }
        for (name, member) in &self.arrays {
            written.get_or_insert_default().file.set_array(name, member.clone());
        }
        let (binary, file) = (parse(words)?, written.as_ref().map(|written| &written.file));
        let chosen =
            file.map(|file| Setup { entry: file.entry.clone(), stage: file.stage, ..Setup::default() });
        let program = Program::new(&binary, &self.options.setup(&binary, chosen.unwrap_or_default(), file)?)?;
        if self.draws && program.interface().stage != Stage::Fragment {
            let error = Error::new("bad-argument", "it is not a fragment shader");
            return Err(error.with_help("only a fragment shader can draw an image"));
        }
        let subgroup_size =
            self.options.subgroup_size.map(SubgroupSize::get).or(file.and_then(|file| file.subgroup_size));
        let interpreter = Interpreter {
            subgroup_size: subgroup_size.unwrap_or(self.interpreter.subgroup_size),
            ..self.interpreter
        };
        let hosted = match file {
            Some(file) => file.hosted(&program)?,
            None => Hosted::new(&program)?.filter(Hosted::is_typed),
        };
        let shown = hosted.as_ref().map_or(&program, Hosted::signature);
        let given = self.gather_inputs(shown, written.as_ref(), interpreter)?;
        let ((program, inputs), kernel) = match hosted {
            Some(hosted) => {
                let launch = hosted.launch(&program, &given, interpreter.subgroup_size);
                (launch.map_err(|error| error.diagnostic)?, Some((hosted, given)))
            }
            None => ((program, given), None),
        };
        Ok(Job { program, inputs, interpreter, written, runner: self.clone(), kernel })
    }

    /// What the file gives, with the rest generated.
    fn gather_inputs(
        &self,
        program: &Program,
        written: Option<&Written>,
        interpreter: Interpreter,
    ) -> Result<spirel_run::Job> {
        let (interface, mut generator) = (program.interface(), Generator::new(self.seed.unwrap_or(0)));
        let mut job = match written {
            Some(written @ Written { file, .. }) => {
                let job = file.check_keys(program, None).and_then(|()| file.job(interface));
                job.map_err(|error| written.locate(error))?
            }
            None if self.size.is_some() || self.draws => spirel_run::Job::default(),
            None => {
                // The job must not depend on what the run is to break on.
                let (max_steps, break_on) = (Settings::default().max_steps, Default::default());
                let brief = Interpreter { max_steps, break_on, ..interpreter };
                let effort = Effort { jobs: 1, ..Effort::default() };
                let found = explore_unless(program, brief, &mut generator, effort, &self.cancel());
                if self.host.as_ref().is_some_and(|host| host.is_cancelled()) {
                    return Err(spirel_core::Diagnostic::cancelled().into());
                }
                let clean = found.trials.into_iter().map(|(job, _)| job).next();
                return Ok(clean.or(found.failure.map(|(job, _)| job)).unwrap_or_default());
            }
        };
        job.size =
            self.size.unwrap_or(if self.draws && job.size == [1; 3] { DEFAULT_FRAME } else { job.size });
        if self.draws {
            spread_coordinates(interface, &mut job);
        }
        match written {
            Some(written) if self.seed.is_none() => job.check(interface).map_err(|error| {
                written.locate(
                    error.diagnostic.with_help("with --seed, inputs that the job leaves out are generated"),
                )
            })?,
            _ => {
                generator.lengthen_for(interface, &job);
                generator.complete(program, &mut job);
            }
        }
        Ok(job)
    }
}
