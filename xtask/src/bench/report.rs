//! The benchmark's sums, as Markdown.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fmt, fs};

use super::Operation;
use super::corpus::Size;
use super::process::Usage;

/// Below this many KiB, starting the process is much of the time.
const LARGE_KIB: u64 = 32;

const METHOD: &str = "\
Each command ran once per module, as its own process, one at a time. CPU time is user plus system time,
summed. Valid counts the outputs that spirv-val accepts, a text after spirv-as. The other columns cover
only the modules on which both tools finished. Instructions are those in functions, without debug
information, as a geometric mean. Bytes are summed. Peak memory is the largest resident set of any run;
≤ marks a figure that is the launcher's own, below which none can be measured.";

/// What one tool did with one module.
pub struct Outcome {
    pub usage: Usage,
    /// The size of the tool's output, if it finished.
    pub size: Option<Size>,
    /// Whether the output is valid, which is unknown without the peers that judge it.
    pub valid: Option<bool>,
}

/// One tool's work on one operation and class of modules.
#[derive(Default)]
struct Totals {
    attempts: u32,
    valid: u32,
    unjudged: u32,
    compared: u32,
    seconds: f64,
    /// The peak, and whether it is only an upper bound.
    memory: (u64, bool),
    bytes: u64,
    log_instructions: f64,
}

impl Totals {
    fn add(&mut self, outcome: &Outcome, comparable: bool) {
        self.attempts += 1;
        self.valid += u32::from(outcome.valid == Some(true));
        self.unjudged += u32::from(outcome.valid.is_none());
        if let (true, Some(size)) = (comparable, outcome.size) {
            self.compared += 1;
            self.seconds += outcome.usage.seconds;
            self.memory = self.memory.max((outcome.usage.memory, outcome.usage.inherited));
            self.bytes += size.bytes;
            self.log_instructions += (size.instructions.unwrap_or(0).max(1) as f64).ln();
        }
    }

    fn instructions(&self) -> f64 {
        (self.log_instructions / f64::from(self.compared)).exp()
    }

    fn write_row(
        &self,
        f: &mut fmt::Formatter<'_>,
        name: &str,
        operation: Operation,
        peer: Option<&Totals>,
    ) -> fmt::Result {
        let valid = match self.unjudged {
            0 => format!("{}/{}", self.valid, self.attempts),
            _ => "not checked".into(),
        };
        if self.compared == 0 {
            return writeln!(f, "| `{name}` | | | {valid} | | | |");
        }
        let speed_up = peer.map(|peer| format!("{:.1}×", peer.seconds / self.seconds)).unwrap_or_default();
        let relative = |figure: fn(&Totals) -> f64| {
            peer.map(|peer| format!(" ({:.3}×)", figure(self) / figure(peer))).unwrap_or_default()
        };
        let instructions = match operation {
            Operation::Opt => format!("{:.1}{}", self.instructions(), relative(Totals::instructions)),
            _ => String::new(),
        };
        let bytes = match operation {
            Operation::Val => String::new(),
            _ => format!("{}{}", self.bytes, relative(|totals| totals.bytes as f64)),
        };
        let (seconds, (peak, inherited)) = (self.seconds, self.memory);
        let memory = format!("{}{:.1}", if inherited { "≤ " } else { "" }, peak as f64 / f64::from(1 << 20));
        writeln!(
            f,
            "| `{name}` | {seconds:.3} s | {speed_up} | {valid} | {instructions} | {bytes} | {memory} MiB |"
        )
    }
}

pub struct Report {
    flags: String,
    versions: Vec<String>,
    missing_peers: Vec<String>,
    pub invalid_inputs: usize,
    /// Spirel's totals and the peer's, by whether the modules are large, and by operation.
    classes: BTreeMap<bool, BTreeMap<Operation, (Totals, Option<Totals>)>>,
}

impl Report {
    pub fn new(flags: &str, versions: Vec<String>, missing_peers: Vec<String>) -> Report {
        Report { flags: flags.into(), versions, missing_peers, invalid_inputs: 0, classes: BTreeMap::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.classes.is_empty()
    }

    pub fn add(&mut self, input_bytes: u64, operation: Operation, ours: Outcome, peer: Option<Outcome>) {
        let totals =
            self.classes.entry(input_bytes >= LARGE_KIB << 10).or_default().entry(operation).or_default();
        // Giving up early must not count as speed.
        let comparable = peer.iter().chain([&ours]).all(|outcome| outcome.size.is_some());
        totals.0.add(&ours, comparable);
        if let Some(peer) = peer {
            totals.1.get_or_insert_default().add(&peer, comparable);
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (&large, jobs) in &self.classes {
            let count = jobs.values().map(|(ours, _)| ours.attempts).max().unwrap_or(0);
            match large {
                false => writeln!(f, "### Small modules: {count} under {LARGE_KIB} KiB\n")?,
                true => writeln!(f, "### Large modules: {count} of {LARGE_KIB} KiB or more\n")?,
            }
            writeln!(f, "| Command | CPU time | Speed-up | Valid | Instructions | Bytes | Peak memory |")?;
            writeln!(f, "|---|--:|--:|--:|--:|--:|--:|")?;
            for (&operation, (ours, peer)) in jobs {
                let flags =
                    if operation == Operation::Opt { format!(" {}", self.flags) } else { String::new() };
                ours.write_row(f, &format!("spirel {}{flags}", operation.verb()), operation, peer.as_ref())?;
                if let Some(peer) = peer {
                    peer.write_row(f, &(operation.peer() + &flags), operation, None)?;
                }
            }
            writeln!(f)?;
        }
        writeln!(f, "{METHOD}\n")?;
        let cpu = cpu().unwrap_or("unknown CPU".into());
        writeln!(f, "- Machine: {cpu}, {} {}", env::consts::ARCH, env::consts::OS)?;
        writeln!(f, "- Tools: {}", self.versions.join("; "))?;
        if !self.missing_peers.is_empty() {
            writeln!(f, "- Missing, and so skipped: {}", self.missing_peers.join(", "))?;
        }
        if self.invalid_inputs > 0 {
            writeln!(f, "- Inputs left out as invalid: {}", self.invalid_inputs)?;
        }
        Ok(())
    }
}

/// The processor's name, as Linux, macOS or Windows gives it.
fn cpu() -> Option<String> {
    let linux = || {
        let info = fs::read_to_string("/proc/cpuinfo").ok()?;
        Some(info.lines().find(|line| line.starts_with("model name"))?.split_once(':')?.1.to_owned())
    };
    let macos = || {
        let output = Command::new("sysctl").args(["-n", "machdep.cpu.brand_string"]).output().ok()?;
        String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
    };
    let name = linux().or_else(macos).or_else(|| env::var("PROCESSOR_IDENTIFIER").ok())?;
    Some(name.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(seconds: f64, instructions: Option<usize>) -> Outcome {
        let usage =
            Usage { seconds, memory: (seconds as u64) << 20, inherited: seconds <= 1.0, verdict: Ok(()) };
        let size = instructions.map(|count| Size { bytes: 4 * count as u64, instructions });
        Outcome { usage, size, valid: Some(size.is_some()) }
    }

    #[test]
    fn a_failure_counts_against_validity_and_towards_nothing_else() {
        let mut report = Report::new("-O", vec![], vec![]);
        report.add(32767, Operation::Opt, outcome(1.0, Some(2)), Some(outcome(10.0, Some(4))));
        report.add(100, Operation::Opt, outcome(2.0, Some(8)), Some(outcome(20.0, Some(16))));
        report.add(100, Operation::Opt, outcome(0.0, None), Some(outcome(99.0, Some(1))));
        report.add(32768, Operation::Dis, Outcome { valid: None, ..outcome(1.0, Some(1)) }, None);
        let text = report.to_string();
        for line in [
            "### Small modules: 3 under 32 KiB",
            "| `spirel opt -O` | 3.000 s | 10.0× | 2/3 | 4.0 (0.500×) | 40 (0.500×) | 2.0 MiB |",
            "| `spirv-opt -O` | 30.000 s |  | 3/3 | 8.0 | 80 | 20.0 MiB |",
            "### Large modules: 1 of 32 KiB or more",
            "| `spirel dis` | 1.000 s |  | not checked |  | 4 | ≤ 1.0 MiB |",
        ] {
            assert!(text.lines().any(|actual| actual == line), "{line}\n{text}");
        }
    }
}
