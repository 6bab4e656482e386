//! How a job file gets the other files that it names.

use std::panic::RefUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

type Read = dyn Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync + RefUnwindSafe;

/// Reads the buffers and pictures that a job names. The default reads none.
#[derive(Clone, Default)]
pub struct Files(Option<Arc<Read>>);

impl Files {
    /// `read` is given each path as the job has it.
    pub fn new(read: impl Fn(&Path) -> io::Result<Vec<u8>> + Send + Sync + RefUnwindSafe + 'static) -> Files {
        Files(Some(Arc::new(read)))
    }

    pub(super) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.as_ref().map_or_else(|| Err(io::ErrorKind::Unsupported.into()), |read| read(path))
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Files")
    }
}
