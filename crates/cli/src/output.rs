//! Writes a result to a file or standard output.
//!
//! A regular file is replaced by renaming a finished temporary file over it, so a failure leaves it as it
//! was. Nothing is synced: the results can be made again, and a build should not wait for the disk.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::failure::Failure;
use crate::input::is_standard_stream;
use crate::{message, signals};

/// Whether standard output is a terminal on which the user wants colours.
pub fn wants_color() -> bool {
    anstream::AutoStream::auto(io::stdout()).current_choice() == anstream::ColorChoice::AlwaysAnsi
}

/// Writes a binary module, in the host's byte order.
pub fn write_words(path: &Path, words: &[u32]) -> Result<(), Failure> {
    write(path, bytemuck::cast_slice(words))
}

/// Writes a report to standard output, as text for people or as JSON.
pub fn print(report: &str) -> Result<(), Failure> {
    write(Path::new("-"), message::escaped_lines(report).as_bytes())
}

/// The files that one command writes beside its report.
pub struct Outputs {
    takes_stdout: bool,
}

impl Outputs {
    /// Refuses two of one name, as one result would be lost.
    pub fn new(paths: [Option<&PathBuf>; 2]) -> Result<Outputs, Failure> {
        if let [Some(first), Some(second)] = paths
            && std::path::absolute(first).ok() == std::path::absolute(second).ok()
            && (first.is_file() || !first.exists())
        {
            let problem = format!("two results would be written to {}", first.display());
            return Err(Failure::usage(problem, "give each a file of its own"));
        }
        Ok(Outputs { takes_stdout: paths.into_iter().flatten().any(|path| is_standard_stream(path)) })
    }

    /// Writes the report to standard output, or to standard error if a file goes there.
    pub fn print(&self, report: &str) -> Result<(), Failure> {
        if self.takes_stdout {
            message::plain(report.into());
            return Ok(());
        }
        print(report)
    }
}

/// Writes text whose colours may act on a terminal, as its names and strings have none.
pub fn write_colored(text: &[u8]) -> Result<(), Failure> {
    told(Path::new("-"), "<stdout>", write_stdout(text, message::escaped_but_colors))
}

/// Writes a file, or standard output.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Failure> {
    if is_standard_stream(path) {
        told(path, "<stdout>", write_stdout(bytes, |text| message::escaped_lines(text).into()))
    } else {
        told(path, &path.to_string_lossy(), write_file(path, bytes))
    }
}

/// A reader that has gone away, as `head` does, is no failure.
pub fn told(path: &Path, name: &str, written: io::Result<()>) -> Result<(), Failure> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::io("write", path, name, &error)),
        _ => Ok(()),
    }
}

/// A pipe gets the strings of a module as they are, but a terminal would obey them.
fn write_stdout(bytes: &[u8], for_terminal: fn(&str) -> String) -> io::Result<()> {
    signals::survive_size_limit();
    let mut stdout = io::stdout().lock();
    if stdout.is_terminal() {
        stdout.write_all(for_terminal(&String::from_utf8_lossy(bytes)).as_bytes())?;
    } else {
        stdout.write_all(bytes)?;
    }
    stdout.flush()
}

fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    signals::survive_size_limit();
    // Opening what is there proves the right to write to it, which a rename does not ask for.
    match File::options().append(true).open(path) {
        Ok(mut file) => {
            let metadata = file.metadata()?;
            let target = follow_links(path);
            if metadata.is_file() && !is_descriptor(&target) {
                drop(file);
                replace(&target, bytes, Some(metadata.permissions()))
            } else {
                file.write_all(bytes)
            }
        }
        Err(error) if error.kind() == ErrorKind::NotFound => replace(&follow_links(path), bytes, None),
        Err(error) => Err(error),
    }
}

/// Whether `path` names an open descriptor, as `/dev/stdout` does in the end. Its owner would never see a
/// file that was renamed into place.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/proc") || path.starts_with("/dev/fd")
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

fn replace(path: &Path, bytes: &[u8], permissions: Option<Permissions>) -> io::Result<()> {
    let _uninterrupted = signals::Deferral::begin()?;
    // Created this way, a new file gets the usual permissions, not the private ones of a temporary file.
    let mut file =
        tempfile::Builder::new().prefix(".spirel-").make_in(folder(path), |path| File::create_new(path))?;
    if let Some(permissions) = permissions
        && file.as_file().metadata()?.permissions() != permissions
    {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file_mut().write_all(bytes)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}
