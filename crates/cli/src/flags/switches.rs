//! `--flag=true` and `--flag=false`, which the programs of SPIRV-Tools take.

use std::ffi::OsString;

use clap::{ArgAction, Command};

/// Respells each switch of `command` that has such a value, as clap takes none. The last mention of a switch counts.
pub fn respell(command: &Command, args: &mut Vec<OsString>) {
    let is_switch = |flag: &str| {
        let mut switches =
            command.get_arguments().filter(|arg| matches!(arg.get_action(), ArgAction::SetTrue));
        flag.strip_prefix("--").is_some_and(|long| switches.any(|arg| arg.get_long() == Some(long)))
    };
    let operands = args.split_off(args.iter().position(|arg| arg == "--").unwrap_or(args.len()));
    for arg in std::mem::take(args) {
        match arg.to_str().and_then(|arg| arg.split_once('=')) {
            Some((flag, "true")) if is_switch(flag) => args.push(flag.into()),
            Some((flag, "false")) if is_switch(flag) => args.retain(|earlier| earlier != flag),
            _ => args.push(arg),
        }
    }
    args.extend(operands);
}
