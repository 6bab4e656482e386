//! What the compiler must not reach for by itself.

use std::io;
use std::panic::RefUnwindSafe;
use std::path::Path;
use std::time::Duration;

/// Supplies files and a clock to a job, and can cancel it. Each method has a default that supplies nothing, and `()`
/// is the host that has only those.
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicBool, Ordering};
///
/// struct Editor(Arc<AtomicBool>);
///
/// impl spirel::Host for Editor {
///     fn is_cancelled(&self) -> bool {
///         self.0.load(Ordering::Relaxed)
///     }
/// }
///
/// let has_typed_again = Arc::new(AtomicBool::new(true));
/// let optimizer = spirel::Optimizer::new().flag("-O")?.host(Editor(has_typed_again));
/// let words = spirel::Assembler::new().assemble(include_str!("../examples/scale.spvasm"))?;
/// assert_eq!(optimizer.optimize(&words).unwrap_err().diagnostics()[0].code(), "cancelled");
/// # Ok::<(), spirel::Error>(())
/// ```
pub trait Host: Send + Sync + RefUnwindSafe {
    /// The contents of a file that a flag or a job names.
    fn read_file(&self, _path: &Path) -> io::Result<Vec<u8>> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "the host supplies no files"))
    }

    /// The time since any fixed moment. It is asked for only if timings are.
    fn now(&self) -> Option<Duration> {
        None
    }

    /// Whether to give up, with the code `cancelled`. The optimiser asks after each stage, the reducer before each
    /// candidate, and the interpreter and a wait for a driver many times a second. Once it is true it must stay so until the job has returned.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// With `print_all`, is shown the module after each stage that changed it.
    #[cfg(feature = "opt")]
    fn show(&self, _stage: &crate::Stage<'_>) {}
}

impl Host for () {}

#[cfg(any(feature = "opt", feature = "run"))]
pub(crate) use shared::SharedHost;

#[cfg(any(feature = "opt", feature = "run"))]
mod shared {
    use std::fmt;
    use std::ops::Deref;
    use std::sync::Arc;

    use super::Host;

    /// The host as a builder keeps it.
    #[derive(Clone)]
    pub(crate) struct SharedHost(Arc<dyn Host>);

    impl SharedHost {
        pub fn new(host: impl Host + 'static) -> SharedHost {
            SharedHost(Arc::new(host))
        }

        /// The interpreter's view of it.
        #[cfg(feature = "run")]
        pub fn cancel(&self) -> spirel_run::Cancel {
            let host = self.clone();
            spirel_run::Cancel::new(move || host.is_cancelled())
        }
    }

    impl Default for SharedHost {
        fn default() -> SharedHost {
            SharedHost::new(())
        }
    }

    impl Deref for SharedHost {
        type Target = dyn Host;

        fn deref(&self) -> &Self::Target {
            &*self.0
        }
    }

    impl fmt::Debug for SharedHost {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("Host")
        }
    }
}
