//! Replaces a file by renaming a finished temporary file over it.
//!
//! Nothing is synced: the results can be made again, and a build should not wait for the disk.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf, Prefix};

use tempfile::TempPath;

/// Replaces the file at `path` atomically, so that a failure leaves it as it was. Symbolic links are followed and
/// permissions are kept. A pipe or a device is written directly.
///
/// `guard` is called before a temporary file is made, and what it returns lives until that file is gone. A program can
/// use it to hold signals back.
pub fn write<G>(path: &Path, bytes: &[u8], guard: impl FnOnce() -> io::Result<G>) -> io::Result<()> {
    stage(path, bytes, guard)?.commit()
}

/// A finished temporary file that has yet to replace its target. Dropping it leaves the target as it was.
#[derive(Debug)]
#[must_use]
pub struct Staged<G>(Option<(TempPath, PathBuf, G)>);

impl<G> Staged<G> {
    /// Replaces the target.
    pub fn commit(self) -> io::Result<()> {
        let Some((temporary, target, _guard)) = self.0 else { return Ok(()) };
        replace(temporary, &target)
    }
}

/// On Windows, the standard library's rename takes long paths and a target that is open, and `TempPath::persist` does not.
fn replace(mut temporary: TempPath, target: &Path) -> io::Result<()> {
    fs::rename(&temporary, target)?;
    temporary.disable_cleanup(true);
    Ok(())
}

/// Does all of [`write()`] but the replacement, so that several files can be replaced once all are complete. A pipe or a
/// device is written at once.
pub fn stage<G>(path: &Path, bytes: &[u8], guard: impl FnOnce() -> io::Result<G>) -> io::Result<Staged<G>> {
    if is_windows_device(path) {
        return File::options().write(true).open(path)?.write_all(bytes).map(|()| Staged(None));
    }
    let target = follow_links(path);
    // Opening what is there proves the right to write to it, which a rename does not ask for.
    let permissions = match File::options().append(true).open(path) {
        Ok(mut file) => {
            let metadata = file.metadata()?;
            if !metadata.is_file() || is_descriptor(&target) {
                return file.write_all(bytes).map(|()| Staged(None));
            }
            Some(metadata.permissions())
        }
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let guard = guard()?;
    Ok(Staged(Some((write_beside(&target, bytes, permissions)?, target, guard))))
}

/// Whether `path` names an open descriptor, as `/dev/stdout` does in the end. Its owner would never see a
/// file that was renamed into place.
fn is_descriptor(path: &Path) -> bool {
    cfg!(unix) && (path.starts_with("/proc") || path.starts_with("/dev/fd"))
}

/// Whether `path` is such as `NUL` or `\\.\pipe\name`, which have no metadata or that of a file.
fn is_windows_device(path: &Path) -> bool {
    let is_device = |path: PathBuf| match path.components().next() {
        Some(Component::Prefix(prefix)) => {
            matches!(prefix.kind(), Prefix::DeviceNS(name) if !name.as_encoded_bytes().ends_with(b":"))
        }
        _ => false,
    };
    cfg!(windows) && std::path::absolute(path).is_ok_and(is_device)
}

/// Where a chain of symbolic links ends, even if nothing is there yet.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 64;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        match fs::read_link(&path) {
            Ok(target) if !is_descriptor(&path) => path = folder(&path).join(target),
            _ => break,
        }
    }
    path
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn write_beside(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<TempPath> {
    // Created this way, a new file gets the usual permissions, not the private ones of a temporary file.
    let mut file =
        tempfile::Builder::new().prefix(".spirel-").make_in(folder(path), |path| File::create_new(path))?;
    if let Some(permissions) = permissions
        && file.as_file().metadata()?.permissions() != permissions
    {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file_mut().write_all(bytes)?;
    Ok(file.into_temp_path())
}
