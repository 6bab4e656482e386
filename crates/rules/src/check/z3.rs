//! Runs the SMT solver z3 as a child process.
//!
//! The budget is counted in z3's resource units and not in time, so that what is proved does not depend on the
//! speed of the machine.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use super::solver::{Answer, Session, Solver};

/// The resource limit of one query. It lasts about a second.
const BUDGET: u32 = 3_000_000;

/// The program `z3` on `PATH`.
#[derive(Debug)]
pub struct Z3(());

impl Z3 {
    /// Looks for `z3` on `PATH`, and checks that it starts.
    pub fn find() -> Option<Z3> {
        let output = Command::new("z3").arg("--version").output().ok()?;
        output.status.success().then_some(Z3(()))
    }
}

impl Solver for Z3 {
    fn session(&self) -> Box<dyn Session + '_> {
        Box::new(Z3Session(None))
    }
}

/// One process, which is started by the first query.
struct Z3Session(Option<(Child, ChildStdin, BufReader<ChildStdout>)>);

impl Session for Z3Session {
    fn solve(&mut self, script: &str, variables: &[String]) -> Answer {
        match self.send(&format!("(reset)\n(set-option :rlimit {BUDGET})\n{script}")).as_deref() {
            Some("unsat") => Answer::Unsat,
            Some("sat") => {
                let value =
                    |name| self.send(&format!("(eval (bv2nat {name}) :completion true)\n"))?.parse().ok();
                variables.iter().map(value).collect::<Option<_>>().map_or(Answer::Unknown, Answer::Sat)
            }
            _ => Answer::Unknown,
        }
    }
}

impl Z3Session {
    /// Sends commands whose whole reply is one line, and reads that line.
    fn send(&mut self, commands: &str) -> Option<String> {
        if self.0.is_none() {
            let mut child =
                Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
            let (input, output) = (child.stdin.take()?, child.stdout.take()?);
            self.0 = Some((child, input, BufReader::new(output)));
        }
        let ((_, input, output), mut line) = (self.0.as_mut()?, String::new());
        input.write_all(commands.as_bytes()).and_then(|()| output.read_line(&mut line)).ok()?;
        Some(line.trim().into())
    }
}

impl Drop for Z3Session {
    fn drop(&mut self) {
        if let Some((child, ..)) = &mut self.0 {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}
