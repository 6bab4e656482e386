//! Measures the time and memory of one command.
//!
//! On Linux a child's peak memory starts at its parent's. So the benchmark, which grows as it reads
//! modules, has each timed command started by a fresh copy of this program that does nothing else.

use std::ffi::OsString;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

#[derive(clap::Args)]
pub struct Args {
    time_limit: u64,
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// Success, or one line on what went wrong.
pub type Verdict = Result<(), String>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Usage {
    /// User and system time.
    pub seconds: f64,
    /// The largest resident set, in bytes.
    pub memory: u64,
    /// Whether `memory` may be the parent's, and so is only an upper bound.
    pub inherited: bool,
    pub verdict: Verdict,
}

/// The fresh copy's side of [`measure`].
pub fn run(args: &Args) -> Result<()> {
    println!("{}", serde_json::to_string(&execute(&args.command, args.time_limit)?)?);
    Ok(())
}

/// Runs `command` from a fresh copy of this program.
pub fn measure(command: &[OsString], time_limit: u64) -> Result<Usage> {
    let mut launcher = Command::new(env::current_exe()?);
    let output = launcher.args(["measure", &time_limit.to_string(), "--"]).args(command).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Runs `command` from this process.
pub fn execute(command: &[OsString], time_limit: u64) -> Result<Usage> {
    let mut child = Command::new(&command[0])
        .args(&command[1..])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", command[0].display()))?;
    // The pipe closes when the child ends, and unlike `wait4` that can be awaited with a limit.
    let mut pipe = child.stderr.take().context("the child has no standard error")?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut errors = Vec::new();
        sender.send(pipe.read_to_end(&mut errors).map(|_| errors)).ok()
    });
    let errors = receiver.recv_timeout(Duration::from_secs(time_limit)).ok();
    if errors.is_none() {
        child.kill()?;
    }
    let ended = child.wait4()?;
    let verdict = match errors.transpose()? {
        None => Err(format!("stopped after {time_limit} s")),
        Some(_) if ended.status.success() => Ok(()),
        Some(errors) => {
            let errors = String::from_utf8_lossy(&errors);
            Err(errors.trim().lines().next().map_or_else(|| ended.status.to_string(), str::to_owned))
        }
    };
    let seconds = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
    let memory = ended.rusage.maxrss;
    Ok(Usage { seconds, memory, inherited: own_peak().is_some_and(|peak| memory <= peak), verdict })
}

/// This process's largest resident set in bytes, on Linux.
fn own_peak() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    kib.trim().parse::<u64>().ok().map(|kib| kib << 10)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_says_how_the_command_ended() {
        let verdict =
            |script, limit| execute(&["sh", "-c", script].map(OsString::from), limit).unwrap().verdict;
        assert_eq!(verdict("echo warning >&2", 60), Ok(()));
        assert_eq!(verdict("echo cause >&2; echo detail >&2; exit 1", 60), Err("cause".into()));
        assert_eq!(verdict("exit 3", 60), Err("exit status: 3".into()));
        assert_eq!(verdict("exec sleep 60", 0), Err("stopped after 0 s".into()));
    }
}
