//! What the library gets from this process: files, the clock, signals and standard error.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use spirel::{Host, Stage};

use crate::failure::Failure;
use crate::{input, message, signals};

/// This program's file, from which its child processes are started.
pub fn own_path() -> Result<PathBuf, Failure> {
    std::env::current_exe().map_err(|error| Failure::io("find", Path::new(""), "spirel", &error))
}

pub struct Process;

impl Host for Process {
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        input::read_bytes(path)
            .map_err(|error| if path.is_dir() { io::Error::other("it is a folder") } else { error })
    }

    fn now(&self) -> Option<Duration> {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        Some(START.elapsed())
    }

    fn is_cancelled(&self) -> bool {
        signals::has_come()
    }

    /// Prints at once, so that the stages before a panic can be seen.
    fn show(&self, stage: &Stage<'_>) {
        message::plain(stage.to_string());
    }
}
