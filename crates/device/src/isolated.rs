//! Runs a driver in a child process, with a time limit.
//!
//! The child keeps the device open, and so what it has compiled. After a crash or a hang the next job starts another.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spirel_core::binary::Binary;
use spirel_core::grammar::Op;
use spirel_core::{Diagnostic, Result};
use spirel_run::types::Scalar;
use spirel_run::{
    Cancel, Cause, Cell, Contents, Emission, EmissionForm, EmittedScalar, Executor, Job, Key, Outcome,
    Printed, Program, RunError, Setup, Watcher,
};

use crate::recent::Recent;
use crate::worker::{self, Reply, Worker, WorkerError};
use crate::{Api, Description, Device, Driver, Selector};

/// The child process in which a driver runs.
#[derive(Clone, Debug)]
pub struct Isolation {
    /// A program that calls [`serve`] when it is given `arguments`.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// How long the driver may take to start, and to compile and run one job.
    pub timeout: Duration,
    /// Ends a wait for the driver.
    pub cancel: Cancel,
}

#[derive(Serialize, Deserialize)]
enum Request<'a> {
    List(Api),
    Open(Selector),
    Execute(Cow<'a, [u32]>, Cow<'a, Setup>, Cow<'a, Job>),
}

/// Each request fills in its own part.
#[derive(Default, Serialize, Deserialize)]
struct Answer {
    devices: Vec<Description>,
    resources: Vec<(Key, Vec<u8>)>,
    discarded: Vec<bool>,
    printed: Vec<(u64, String, bool)>,
    emitted: Vec<SentEmission>,
}

/// An [`Emission`] on its way to the parent.
#[derive(Serialize, Deserialize)]
struct SentEmission {
    invocation: u64,
    op: u16,
    operands: Vec<(String, Scalar, u64)>,
}

impl From<Emission> for SentEmission {
    fn from(Emission { invocation, op, operands }: Emission) -> SentEmission {
        let operands = operands.iter().map(|it| (it.name.into(), it.scalar, it.cell.bits)).collect();
        SentEmission { invocation, op: op.0, operands }
    }
}

impl From<SentEmission> for Emission {
    fn from(SentEmission { invocation, op, operands }: SentEmission) -> Emission {
        let receive = |(name, scalar, bits): (String, _, _)| {
            let name = EmissionForm::of(Op(op))?.all_names().find(|&known| known == name)?;
            Some(EmittedScalar { name, scalar, cell: Cell::exact(bits) })
        };
        Emission { invocation, op: Op(op), operands: operands.into_iter().filter_map(receive).collect() }
    }
}

/// A [`Diagnostic`] on its way to the parent.
#[derive(Serialize, Deserialize)]
struct SentError {
    code: String,
    message: String,
    notes: Vec<String>,
    help: Option<String>,
}

impl From<Diagnostic> for SentError {
    fn from(error: Diagnostic) -> SentError {
        SentError {
            code: error.code().into(),
            message: error.message().into(),
            notes: error.notes().into(),
            help: error.help().map(String::from),
        }
    }
}

impl From<SentError> for RunError {
    fn from(SentError { code, message, notes, help }: SentError) -> RunError {
        let mut known =
            [Cause::Unsupported, Cause::BadJob].into_iter().map(|cause| RunError::new(cause, &message));
        let mut error = known
            .find(|error| error.diagnostic.code() == code)
            .unwrap_or_else(|| RunError::new(Cause::Device, &message));
        if code == "no-device" {
            error.diagnostic = Diagnostic::new("no-device", message);
        }
        let diagnostic = help.into_iter().fold(error.diagnostic.with_notes(notes), Diagnostic::with_help);
        RunError { diagnostic, ..error }
    }
}

impl Isolation {
    /// As [`Api::devices`].
    pub fn devices(&self, api: Api) -> Result<Vec<Description>> {
        Ok(self.ask(&mut None, &Request::List(api))?.answer.devices)
    }

    /// As [`Selector::open`].
    pub fn open(&self, selector: &Selector) -> Result<Device> {
        let mut worker = None;
        let description = self.ask(&mut worker, &Request::Open(selector.clone()))?.answer.devices.remove(0);
        let driver = Isolated { isolation: self.clone(), selector: selector.clone(), worker };
        Ok(Device { description, driver: Box::new(driver) })
    }

    /// Starts a worker if there is none, and leaves none after a crash or a hang.
    fn ask(&self, worker: &mut Option<Worker>, request: &Request<'_>) -> Result<Reply<Answer>, RunError> {
        let fail = |problem: String| RunError::new(Cause::Device, problem);
        let start = || Worker::start(Command::new(&self.program).args(&self.arguments));
        let mut running = (worker.take().map_or_else(start, Ok)).map_err(|error| {
            fail(format!("cannot start {} for the driver: {error}", self.program.display()))
        })?;
        let reply = running.ask(request, self.timeout, || self.cancel.is_cancelled());
        let Reply::<Result<Answer, SentError>> { answer, printed } = reply.map_err(|error| match error {
            WorkerError::Crash(status) => fail(format!("the driver crashed ({status})")),
            WorkerError::Hang => {
                let error = fail(format!("the driver did not end within {:?}", self.timeout));
                let diagnostic = error.diagnostic.with_help("if the job only needs longer, raise --timeout");
                RunError { diagnostic, ..error }
            }
            WorkerError::Cancelled => RunError::new(Cause::Cancelled, Diagnostic::cancelled().message()),
        })?;
        *worker = Some(running);
        Ok(Reply { answer: answer?, printed })
    }
}

struct Isolated {
    isolation: Isolation,
    selector: Selector,
    worker: Option<Worker>,
}

impl Driver for Isolated {}

impl Executor for Isolated {
    fn execute(&mut self, program: &Program, job: &Job) -> Result<Outcome, RunError> {
        if self.worker.is_none() {
            self.isolation
                .ask(&mut self.worker, &Request::Open(self.selector.clone()))
                .inspect_err(|_| self.worker = None)?;
        }
        let request =
            Request::Execute(program.words().into(), Cow::Borrowed(program.setup()), Cow::Borrowed(job));
        let Reply { answer, printed: output } = self.isolation.ask(&mut self.worker, &request)?;
        let mut printed: Vec<_> = answer
            .printed
            .into_iter()
            .map(|(invocation, text, exact)| Printed { invocation, text, exact })
            .collect();
        match self.selector.api() {
            _ if output.is_empty() => {}
            // The driver prints a kernel's text itself, in an order of its own.
            Api::OpenCl => {
                printed.push(Printed {
                    invocation: 0,
                    text: String::from_utf8_lossy(&output).into(),
                    exact: false,
                });
            }
            // These are the messages of a layer that the user has enabled.
            Api::Vulkan => _ = io::stderr().write_all(&output),
        }
        let resources =
            answer.resources.into_iter().map(|(key, bytes)| (key, Contents::exact(bytes))).collect();
        let emitted = answer.emitted.into_iter().map(Emission::from).collect();
        Ok(Outcome { resources, discarded: answer.discarded, printed, emitted, ..Outcome::default() })
    }
}

/// Does the work of the child process, and ends it when standard input closes.
pub fn serve() -> io::Result<()> {
    let mut server = Server { device: None, programs: Recent::new() };
    worker::serve(|request: Request<'static>| server.answer(request).map_err(SentError::from))
}

struct Server {
    device: Option<Device>,
    programs: Recent<(Vec<u32>, Setup), Program>,
}

impl Server {
    fn answer(&mut self, request: Request<'_>) -> Result<Answer> {
        let devices = match request {
            Request::List(api) => api.devices()?,
            Request::Open(selector) => vec![self.device.insert(selector.open()?).description.clone()],
            Request::Execute(words, setup, job) => return self.execute(&words, &setup, &job),
        };
        Ok(Answer { devices, ..Answer::default() })
    }

    fn execute(&mut self, words: &[u32], setup: &Setup, job: &Job) -> Result<Answer> {
        let decode = || Program::new(&Binary::parse_with_max_id_bound(words, u32::MAX)?, setup);
        let program = self.programs.get((words.into(), setup.clone()), decode)?;
        let outcome = self.device.as_mut().expect("the parent opens a device first").execute(program, job)?;
        Ok(Answer {
            devices: Vec::new(),
            resources: outcome.resources.into_iter().map(|(key, contents)| (key, contents.bytes)).collect(),
            discarded: outcome.discarded,
            printed: outcome.printed.into_iter().map(|it| (it.invocation, it.text, it.exact)).collect(),
            emitted: outcome.emitted.into_iter().map(SentEmission::from).collect(),
        })
    }
}
