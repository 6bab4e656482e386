//! Ctrl-C, `kill` and a closed terminal, which must leave no child running and no temporary file.
//!
//! A signal only sets a flag. Whatever waits or loops looks at it, and gives up with an error that unwinds the work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use spirel_core::{Diagnostic, Result};

/// The signal that has come, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, those signals make the work of this crate fail, and do not end the process.
pub fn watch() {
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
        signal_hook::flag::register_usize(signal, Arc::clone(&SIGNAL), signal as usize)
            .expect("the signal may be handled");
    }
}

/// The signal of a closed terminal, unless `nohup` has it ignored. Only Linux tells that to safe code.
fn hang_up() -> Option<i32> {
    const SIGHUP: i32 = 1;
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let ignored = u128::from_str_radix(mask.trim(), 16).ok()?;
    (ignored & 1 << (SIGHUP - 1) == 0).then_some(SIGHUP)
}

/// If a signal has come, calls `last_words` and lets it end the process. So a shell knows to stop its script.
pub fn deliver(last_words: impl FnOnce()) {
    if let signal @ 1.. = SIGNAL.load(Ordering::SeqCst) {
        last_words();
        let _ = signal_hook::low_level::emulate_default_handler(signal as i32);
    }
}

pub(crate) fn check() -> Result<()> {
    match SIGNAL.load(Ordering::SeqCst) {
        0 => Ok(()),
        _ => Err(Diagnostic::new("interrupted", "it was interrupted")),
    }
}

/// Lets `poll` wait for short whiles, until it gives something. Past `limit`, this gives `None`.
pub(crate) fn wait<T>(
    limit: Option<Duration>,
    mut poll: impl FnMut(Duration) -> Result<Option<T>>,
) -> Result<Option<T>> {
    const WHILE: Duration = Duration::from_millis(50);
    let start = Instant::now();
    loop {
        let left = limit.map_or(WHILE, |limit| limit.saturating_sub(start.elapsed()));
        let answer = poll(left.min(WHILE))?;
        // The signal may have ended a child too, which says nothing of its module.
        check()?;
        if answer.is_some() || left.is_zero() {
            return Ok(answer);
        }
    }
}
