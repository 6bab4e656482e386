//! A child process that answers one request after another, so that its crash or hang is only an error.
//!
//! Requests go to the child's standard input and replies come from its standard output, each as a length and that many
//! bytes. A driver or a kernel may print there too, so each reply follows a random mark that the parent chose.
//!
//! The child ends as soon as its standard input closes, even in the middle of a request. So it never outlives a parent
//! that was killed.

use std::ffi::{c_int, c_void};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Messages are no stable format, so both processes must be of one release.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// How often a wait looks for cancellation.
const POLL: Duration = Duration::from_millis(50);

type Mark = [u8; 16];

/// A running child. Dropping it kills the child.
pub struct Worker {
    child: Child,
    requests: Sender<Vec<u8>>,
    replies: Receiver<Reply<Vec<u8>>>,
}

/// What a worker made of one request.
pub struct Reply<T> {
    /// Its answer.
    pub answer: T,
    /// What it printed to standard output meanwhile.
    pub printed: Vec<u8>,
}

/// Why a worker gave no reply. It is then of no more use.
#[derive(Debug, PartialEq, Eq)]
pub enum WorkerError {
    /// It ended in this way.
    Crash(String),
    /// It passed the time limit.
    Hang,
    /// The caller gave up.
    Cancelled,
}

impl Worker {
    /// Starts `command`, which must call [`serve`].
    pub fn start(command: &mut Command) -> io::Result<Worker> {
        // Ctrl-C must not reach the child, or its exit would look like a crash.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(command, 0x200); // CREATE_NEW_PROCESS_GROUP
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let mark: Mark = bytemuck::cast([0, 1].map(|half| RandomState::new().hash_one(half)));
        let ((requests, unsent), (received, replies)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        let worker = Worker { child, requests, replies };
        // A full pipe blocks, so each has a thread, which ends with the child.
        thread::Builder::new().spawn(move || unsent.iter().try_for_each(|frame| stdin.write_all(&frame)))?;
        thread::Builder::new().spawn(move || {
            let mut stdout = BufReader::new(stdout);
            while read_reply(&mut stdout, mark).is_ok_and(|reply| received.send(reply).is_ok()) {}
        })?;
        _ = worker.requests.send(frame(&(mark, RELEASE)));
        Ok(worker)
    }

    /// Sends a request, and waits up to `limit` for the reply.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        limit: Duration,
        is_cancelled: impl Fn() -> bool,
    ) -> Result<Reply<T>, WorkerError> {
        // A child that has died closes the other channel too.
        _ = self.requests.send(frame(request));
        let start = Instant::now();
        loop {
            let left = limit.saturating_sub(start.elapsed());
            match self.replies.recv_timeout(left.min(POLL)) {
                _ if is_cancelled() => return Err(WorkerError::Cancelled),
                Ok(Reply { answer, printed }) => {
                    let answer = postcard::from_bytes(&answer)
                        .map_err(|error| WorkerError::Crash(format!("a garbled reply: {error}")))?;
                    return Ok(Reply { answer, printed });
                }
                Err(RecvTimeoutError::Disconnected) => match self.child.try_wait() {
                    Ok(Some(status)) => return Err(WorkerError::Crash(status.to_string())),
                    Err(error) => return Err(WorkerError::Crash(error.to_string())),
                    Ok(None) => thread::sleep(Duration::from_millis(1)),
                },
                Err(RecvTimeoutError::Timeout) => {}
            }
            if left.is_zero() {
                return Err(WorkerError::Hang);
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn frame(message: &impl Serialize) -> Vec<u8> {
    let bytes = postcard::to_allocvec(message).expect("every sequence has a length");
    [&(bytes.len() as u64).to_le_bytes()[..], &bytes].concat()
}

fn read_frame(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    from.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    match from.take(length).read_to_end(&mut bytes)? as u64 == length {
        true => Ok(bytes),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn read_reply(from: &mut impl BufRead, mark: Mark) -> io::Result<Reply<Vec<u8>>> {
    let mut printed = Vec::new();
    while !printed.ends_with(&mark) {
        if from.read_until(mark[mark.len() - 1], &mut printed)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    printed.truncate(printed.len() - mark.len());
    Ok(Reply { answer: read_frame(from)?, printed })
}

unsafe extern "C" {
    fn fflush(stream: *mut c_void) -> c_int;
    /// Unlike `exit`, it runs no handler of a driver, which could wait for a job that never ends.
    safe fn _exit(status: c_int) -> !;
}

/// Answers the requests of a [`Worker`], and ends the process when standard input closes.
pub fn serve<Q: DeserializeOwned, A: Serialize>(mut answer: impl FnMut(Q) -> A) -> io::Result<()> {
    let (received, requests) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        while let Ok(request) = read_frame(&mut io::stdin()) {
            _ = received.send(request);
        }
        _exit(0)
    })?;
    let garbled = |error: postcard::Error| io::Error::other(format!("a garbled request: {error}"));
    let greeting = requests.recv().map_err(io::Error::other)?;
    let (mark, release): (Mark, String) = postcard::from_bytes(&greeting).map_err(garbled)?;
    if release != RELEASE {
        return Err(io::Error::other(format!("this is Spirel {RELEASE}, and its caller is {release}")));
    }
    for request in requests {
        let reply = frame(&answer(postcard::from_bytes(&request).map_err(garbled)?));
        // SAFETY: A null stream stands for all that are open.
        unsafe { fflush(std::ptr::null_mut()) };
        let mut stdout = io::stdout().lock();
        stdout.write_all(&[&mark[..], &reply].concat())?;
        stdout.flush()?;
    }
    Ok(())
}
