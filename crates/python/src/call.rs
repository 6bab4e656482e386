//! Calls the library without the GIL, so that Ctrl-C is heard at once.
//!
//! Python runs signal handlers only on its main thread, and not every job of the library asks whether it is cancelled. So
//! the job gets a thread of its own, and the caller waits for it and looks for signals. After a signal, the job is
//! cancelled and left to end by itself. It may then outlive the interpreter, so it must own no Python object.

use std::fmt::Display;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use pyo3::prelude::*;
use spirel::{Error, Format, Host, Stage};

const POLL: Duration = Duration::from_millis(20);
/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// What one job gets from this process, and what it has to tell besides its result.
#[derive(Clone, Default)]
pub struct Process(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_cancelled: AtomicBool,
    messages: Mutex<Vec<Message>>,
}

enum Message {
    Warning(String),
    Report(String),
}

impl Process {
    /// Becomes a Python warning.
    pub fn warn(&self, sentence: impl Display) {
        self.messages(|all| all.push(Message::Warning(sentence.to_string())));
    }

    /// Goes to `sys.stderr`, where a flag has asked for it.
    pub fn report(&self, text: impl Display) {
        self.messages(|all| all.push(Message::Report(text.to_string())));
    }

    fn messages<T>(&self, access: impl FnOnce(&mut Vec<Message>) -> T) -> T {
        access(&mut self.0.messages.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn deliver(&self, py: Python<'_>) -> PyResult<()> {
        for message in self.messages(mem::take) {
            match message {
                Message::Warning(sentence) => errors(py)?.call_method1("warn", (sentence,))?,
                Message::Report(text) => {
                    py.import("sys")?.getattr("stderr")?.call_method1("write", (text,))?
                }
            };
        }
        Ok(())
    }
}

impl Host for Process {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        spirel::files::read(path)
    }

    fn now(&self) -> Option<Duration> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Some(START.elapsed())
    }

    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Ordering::Relaxed)
    }

    fn show(&self, stage: &Stage<'_>) {
        self.report(stage);
    }
}

/// Gives the result of `job`, or raises its error, or what a signal handler raised meanwhile.
pub fn call<T: Send + 'static>(
    py: Python<'_>,
    job: impl FnOnce(&Process) -> spirel::Result<T> + Send + 'static,
) -> PyResult<T> {
    let (process, (sender, receiver)) = (Process::default(), mpsc::channel());
    let (host, receiver) = (process.clone(), Mutex::new(receiver));
    let worker = thread::Builder::new().name("spirel".into()).stack_size(STACK_BYTES);
    worker.spawn(move || _ = sender.send(job(&host)))?;
    let result = loop {
        match py.detach(|| receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(POLL)) {
            Ok(result) => break result,
            // The panic's own message is on standard error.
            Err(RecvTimeoutError::Disconnected) => {
                let error = Error::new("internal-error", "Spirel panicked");
                break Err(error.with_help("this is a bug in Spirel; please report it with the input"));
            }
            Err(RecvTimeoutError::Timeout) => {
                py.check_signals().inspect_err(|_| process.0.is_cancelled.store(true, Ordering::Relaxed))?;
            }
        }
    };
    process.deliver(py)?;
    result.or_else(|error| {
        let parts = (error.render(Format::Human), error.render(Format::Json), error.is_internal());
        Err(PyErr::from_value(errors(py)?.call_method1("error_of", parts)?))
    })
}

fn errors(py: Python<'_>) -> PyResult<Bound<'_, PyModule>> {
    py.import("spirel._errors")
}
