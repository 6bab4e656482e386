//! A line on the terminal that shows how far a long job is.
//!
//! `indicatif` would do this, but it links the C maths library, and loading that is a tenth of a small job.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

const BETWEEN_DRAWS: Duration = Duration::from_millis(100);
const BAR_WIDTH: u64 = 30;
const LINE_WIDTH: usize = 64;

/// It draws nothing unless standard error is a terminal, and its line is cleared when it is dropped.
pub struct Progress {
    things: &'static str,
    counted: AtomicU64,
    /// When it was last drawn or made, if there is a terminal.
    drawn: Option<Mutex<Instant>>,
}

impl Progress {
    pub fn of(things: &'static str) -> Progress {
        let drawn = io::stderr().is_terminal().then(|| Mutex::new(Instant::now()));
        Progress { things, counted: AtomicU64::new(0), drawn }
    }

    /// Counts one more of `total`.
    pub fn advance(&self, total: usize) {
        self.show(self.counted.fetch_add(1, Ordering::Relaxed) + 1, Some(total as u64));
    }

    pub fn show(&self, done: u64, total: Option<u64>) {
        if let Some(Ok(mut drawn)) = self.drawn.as_ref().map(Mutex::try_lock)
            && drawn.elapsed() >= BETWEEN_DRAWS
        {
            *drawn = Instant::now();
            draw(&format!("{} {}", amount(done, total), self.things));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.drawn.is_some() {
            draw("");
        }
    }
}

/// Spaces wipe the last line, since not every terminal takes escape sequences.
fn draw(line: &str) {
    let _ = io::stderr().write_all(format!("\r{line:LINE_WIDTH$}\r").as_bytes());
}

fn amount(done: u64, total: Option<u64>) -> String {
    let Some(total) = total else { return done.to_string() };
    let filled = (done.saturating_mul(BAR_WIDTH) / total.max(1)).min(BAR_WIDTH);
    format!("{}{} {done}/{total}", "█".repeat(filled as usize), "░".repeat((BAR_WIDTH - filled) as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_fills_with_the_work_and_never_overflows() {
        let filled = |done, total| amount(done, Some(total)).matches('█').count();
        assert_eq!([filled(0, 0), filled(1, 3), filled(3, 3), filled(9, 3)], [0, 10, 30, 30]);
        assert!(amount(1, Some(3)).ends_with(" 1/3"));
        assert_eq!(amount(7, None), "7");
    }
}
