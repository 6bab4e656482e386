//! A child process that runs our optimiser, or a driver, on one module after another.
//!
//! Starting a process costs more than optimising a small module, so one child serves until it dies or hangs.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};
use spirel_device::worker::{self, WorkerError};
use spirel_device::{Device, Selector};
use spirel_run::equiv::{Reference, Settings, Verdict};

use super::{Response, settings};
use crate::files::cannot;
use crate::{KnownUniform, Original, interrupt};

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Optimize { flags: Vec<String>, env: String, words: Vec<u32> },
    Execute { device: String, original: Vec<u32>, uniforms: Vec<KnownUniform>, variant: Vec<u32> },
}

pub(super) struct Worker(worker::Worker);

impl Worker {
    /// Starts `program` with the arguments `fuzz worker`, on which it must call [`serve`].
    pub fn start(program: &Path) -> Result<Worker> {
        let started =
            worker::Worker::start(Command::new(program).args(["fuzz", "worker"]).stderr(Stdio::null()));
        started.map(Worker).map_err(cannot("run", program))
    }

    /// Sends a request, and waits for the reply. After a crash or a hang, the worker is of no more use.
    pub fn ask(&mut self, request: &Request, limit: Duration) -> Result<Response> {
        let reply = self.0.ask(request, limit, || interrupt::check().is_err());
        interrupt::check()?;
        Ok(match reply {
            Ok(reply) => reply.answer,
            Err(WorkerError::Crash(status)) => Response::Crash(status),
            Err(WorkerError::Hang | WorkerError::Cancelled) => Response::Hang,
        })
    }
}

/// An original, and what is known of its uniforms.
type Promised = (Vec<u32>, Vec<KnownUniform>);

/// What a worker keeps between requests.
#[derive(Default)]
struct Server {
    device: Option<Device>,
    reference: Option<(Promised, Reference)>,
}

/// Answers requests on standard input, and ends the process when that closes.
pub fn serve() -> io::Result<()> {
    let last_panic = Arc::new(Mutex::new(String::new()));
    let record = Arc::clone(&last_panic);
    panic::set_hook(Box::new(move |info| {
        record.lock().into_iter().for_each(|mut last| *last = info.to_string())
    }));
    let mut server = Server::default();
    worker::serve(|request| {
        panic::catch_unwind(AssertUnwindSafe(|| server.answer(request))).unwrap_or_else(|_| {
            Response::Crash(last_panic.lock().map(|last| last.replace('\n', " ")).unwrap_or_default())
        })
    })
}

impl Server {
    fn answer(&mut self, request: Request) -> Response {
        match request {
            Request::Optimize { flags, env, words } => optimize(&flags, &env, &words)
                .map_or_else(|error| Response::Crash(error.to_string()), Response::Module),
            Request::Execute { device, original, uniforms, variant } => {
                match self.execute(&device, (original, uniforms), &variant) {
                    Ok(Verdict::Same(_)) => Response::Same,
                    Ok(Verdict::Different(witness)) => Response::Differs(witness.difference),
                    Ok(Verdict::Unknown(reason)) if reason.code() == "device" => {
                        Response::Crash(reason.to_string())
                    }
                    Ok(Verdict::Unknown(_)) | Err(_) => Response::Untested,
                }
            }
        }
    }

    fn execute(&mut self, selector: &str, promised: Promised, variant: &[u32]) -> Result<Verdict> {
        let device = match &mut self.device {
            Some(device) => device,
            empty => empty.insert(open_device(selector)?),
        };
        let known = self.reference.take().filter(|known| known.0 == promised);
        let reference = match known {
            Some((_, reference)) => reference,
            None => {
                let binary = Binary::parse(&promised.0)?;
                let mut original = Original::new(&binary, None)?;
                original.assume(promised.1.clone())?;
                let usual = settings(&original);
                let subgroup_size = device.description().subgroup_size.unwrap_or(usual.subgroup_size);
                Reference::new(
                    &binary,
                    &Settings { subgroup_size, robust: device.description().is_robust, ..usual },
                )?
            }
        };
        let verdict = reference.check_on(&Binary::parse(variant)?, Some(device));
        self.reference = Some((promised, reference));
        Ok(verdict)
    }
}

pub(super) fn open_device(selector: &str) -> Result<Device> {
    selector.parse::<Selector>().map_err(|error| Diagnostic::new("bad-argument", error.to_string()))?.open()
}

fn optimize(flags: &[String], env: &str, words: &[u32]) -> Result<Vec<u32>> {
    let passes = flags.iter().map(|flag| flag.parse()).collect::<Result<_>>()?;
    let target_env =
        spirel_core::TargetEnv::ALL.iter().copied().find(|known| known.name == env).unwrap_or_default();
    let options = spirel_opt::Options { passes, target_env, trust_input: true, ..Default::default() };
    Ok(spirel_opt::optimize(&Binary::parse(words)?, &options, &mut ())?.words)
}
