//! Tells whether two paths lead to one file.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// The same for all paths that lead to one file, which need not exist yet.
pub fn identity(path: &Path) -> PathBuf {
    fold_case(real_path(path))
}

/// The canonical path that `path` will have once its folders are made, when `new/..` leads back to `.`.
pub fn real_path(path: &Path) -> PathBuf {
    let step = |mut known: PathBuf, part: Component<'_>| {
        match part {
            Component::ParentDir => _ = known.pop(),
            _ => known.push(part),
        }
        fs::canonicalize(&known).unwrap_or(known)
    };
    let to_be = || Some(std::path::absolute(path).ok()?.components().fold(PathBuf::new(), step));
    fs::canonicalize(path).ok().or_else(to_be).unwrap_or_else(|| path.into())
}

/// The usual file systems of Windows and macOS take `A.spv` and `a.spv` for one file.
pub fn fold_case(path: PathBuf) -> PathBuf {
    if cfg!(any(windows, target_os = "macos")) { path.to_string_lossy().to_lowercase().into() } else { path }
}
