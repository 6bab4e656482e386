//! Cooperative cancellation, which must leave no child running and no temporary file.
//!
//! The caller only sets a flag. Whatever waits or loops looks at it, and gives up with an error that unwinds the work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use spirel_core::{Diagnostic, Result};

static FLAG: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The cancellation flag. This crate's work fails once it is not 0, so a signal handler can store its signal there.
pub fn flag() -> Arc<AtomicUsize> {
    Arc::clone(&FLAG)
}

/// Fails once the flag is set.
pub fn check() -> Result<()> {
    match FLAG.load(Ordering::SeqCst) {
        0 => Ok(()),
        _ => Err(Diagnostic::new("interrupted", "it was interrupted")),
    }
}

/// Calls `poll` with short timeouts until it returns something. Returns `None` once `limit` has passed.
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
