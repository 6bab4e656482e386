//! Keeps Ctrl-C, `kill` and a closed terminal from ending the process while it has a temporary file or a child.
//!
//! Handlers are set at the first write, and not at start-up. They need no thread: outside a [`Deferral`] a signal
//! ends the process from its handler, and otherwise the last deferral to end does that.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

struct State {
    deferrals: Mutex<usize>,
    /// Whether there are none, in a form that a handler may read.
    is_idle: Arc<AtomicBool>,
}

/// The signal that has come, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(spirel::fuzz::interrupt_flag);

static STATE: LazyLock<State> = LazyLock::new(|| {
    let state = State { deferrals: Mutex::new(0), is_idle: Arc::new(true.into()) };
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
        // A handler sets `PENDING` and then reads `is_idle`, and a deferral does the reverse, so one sees the other.
        flag::register_usize(signal, PENDING.clone(), signal as usize)
            .and_then(|_| flag::register_conditional_default(signal, state.is_idle.clone()))
            .expect("these signals can be caught");
    }
    state
});

/// The signal of a closed terminal, unless `nohup` has it ignored. Only Linux tells that to safe code.
fn hang_up() -> Option<i32> {
    const SIGHUP: i32 = 1;
    let status = std::fs::read_to_string(cfg!(target_os = "linux").then_some("/proc/self/status")?).ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let ignored = u128::from_str_radix(mask.trim(), 16).ok()?;
    (ignored & 1 << (SIGHUP - 1) == 0).then_some(SIGHUP)
}

/// Whether a signal is waiting for a deferral to end.
pub fn has_come() -> bool {
    PENDING.load(SeqCst) != 0
}

/// Whether files may still be written after a signal, as they hold what the work has found so far.
static IS_WINDING_UP: AtomicBool = AtomicBool::new(false);

/// Does `work`, which fails soon after a signal. If one came, calls `last_words` and lets it end the process, so that a
/// shell knows to stop its script.
pub fn interruptible<T>(work: impl FnOnce() -> T, last_words: impl FnOnce()) -> T {
    IS_WINDING_UP.store(true, SeqCst);
    survive_size_limit();
    count(1);
    let _until_done = Deferral(());
    let result = work();
    if has_come() {
        last_words();
    }
    result
}

/// While one lives, those signals wait.
pub struct Deferral(());

impl Deferral {
    /// Fails if a signal is waiting already, so that other threads cannot put it off for ever.
    pub fn begin() -> io::Result<Deferral> {
        count(1);
        let deferral = Deferral(());
        let may_go_on = !has_come() || IS_WINDING_UP.load(SeqCst);
        if may_go_on { Ok(deferral) } else { Err(io::ErrorKind::Interrupted.into()) }
    }
}

impl Drop for Deferral {
    fn drop(&mut self) {
        count(-1);
    }
}

fn count(change: isize) {
    let mut deferrals = STATE.deferrals.lock().unwrap_or_else(PoisonError::into_inner);
    *deferrals = deferrals.saturating_add_signed(change);
    STATE.is_idle.store(*deferrals == 0, SeqCst);
    if let (0, signal @ 1..) = (*deferrals, PENDING.load(SeqCst)) {
        _ = low_level::emulate_default_handler(signal as i32);
    }
}

/// Makes a write past the limit on the size of files fail as one to a full disk does, and not end the process.
pub fn survive_size_limit() {
    #[cfg(unix)]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| _ = flag::register(signal_hook::consts::SIGXFSZ, Arc::default()));
    }
}
