//! Reading and writing files, with errors that name them.

use std::io;
use std::path::Path;

use spirel_core::{Diagnostic, Result};

/// Turns an error into a diagnostic that says "cannot `verb` `path`".
pub(crate) fn cannot<'a>(verb: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::new("io", format!("cannot {verb} {}: {error}", path.display()))
}

pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, bytes).map_err(cannot("write", path))
}

/// For a file that another process may read at any time.
pub(crate) fn replace(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    spirel_files::write(path, bytes.as_ref(), || Ok(())).map_err(cannot("write", path))
}

pub(crate) fn write_words(path: &Path, words: &[u32]) -> Result<()> {
    write(path, bytemuck::cast_slice::<u32, u8>(words))
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    spirel_files::read(path).map_err(cannot("read", path))
}

/// A folder that goes when it is dropped.
pub(crate) fn scratch() -> Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("spirel-").tempdir().map_err(cannot("write in", &std::env::temp_dir()))
}
