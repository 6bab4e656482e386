//! The library's view of the client's process.

use std::cell::RefCell;
use std::fmt::Write;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use spirel::{Host, Stage};

thread_local! {
    /// The stages that this thread's job has shown. One optimiser, and so one host, may serve many threads.
    static LISTING: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Reads the files that flags name, and has a clock.
#[derive(Clone, Copy)]
pub struct Process(Instant);

impl Process {
    pub fn new() -> Process {
        Process(Instant::now())
    }
}

/// Runs `job`, and also returns what `--print-all` showed meanwhile.
pub fn with_listing<T>(job: impl FnOnce() -> T) -> (T, String) {
    LISTING.take();
    (job(), LISTING.take())
}

impl Host for Process {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        spirel::files::read(path)
    }

    fn now(&self) -> Option<Duration> {
        Some(self.0.elapsed())
    }

    fn show(&self, stage: &Stage<'_>) {
        let function = stage.function().map(|name| format!(" on {name}")).unwrap_or_default();
        let text = stage.disassemble().unwrap_or_else(|error| format!("; {error}\n"));
        LISTING.with_borrow_mut(|listing| {
            _ = writeln!(listing, "; IR after {}{function}\n{text}", stage.name())
        });
    }
}
