//! Lists the outside programs and drivers that the workspace's tests had to do without.
//!
//! Cargo runs packages and their test targets in order of name, so this target is the last, and only doc-tests follow
//! it. It looks for each peer as the tests do and reads no record, so an earlier run cannot sway it.

#![allow(clippy::print_stdout)]

use std::env;
use std::process::{Command, Stdio};

use spirel_device::{Audit, Selector};
use spirel_testing::peer::{self, Peer, PeerError, Probe};

/// Starts the line in which a child describes a device. A driver may print other lines.
const FOUND: &str = "found: ";

fn main() {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--open", selector] => describe(selector, None),
        ["--open-audited", selector] => describe(selector, Some(&Audit::default())),
        ref args if args.contains(&"--list") => {}
        _ => println!("\n{}", peer::skipped(check)),
    }
}

fn check(peer: &Peer) -> Result<(), PeerError> {
    match peer.probe {
        Probe::Program(..) => peer::find(peer.name).map(drop),
        Probe::Driver => check_driver("--open", peer.name),
        Probe::ValidationLayer(selector) => check_driver("--open-audited", selector),
        Probe::Variable(name) => env::var_os(name).map(drop).ok_or(PeerError::Absent),
    }
}

/// Opens a device in a child process, so that the drivers' copies of LLVM stay apart.
fn check_driver(mode: &str, selector: &str) -> Result<(), PeerError> {
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([mode, selector]).envs(peer::swiftshader_variable()).stdin(Stdio::null());
    let printed = String::from_utf8_lossy(&child.output().unwrap().stdout).into_owned();
    let description = printed.lines().find_map(|line| line.strip_prefix(FOUND)).ok_or(PeerError::Absent)?;
    peer::driver_suits(description).then_some(()).ok_or(PeerError::Unsuitable)
}

fn describe(selector: &str, audit: Option<&Audit>) {
    if let Ok(device) = selector.parse::<Selector>().unwrap().open_under(audit) {
        println!("\n{FOUND}{}", device.description());
    }
}
