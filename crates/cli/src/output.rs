//! Writes a result to a file or standard output.

use std::borrow::Cow;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use spirel::Language;

use crate::failure::Failure;
use crate::identity::identity;
use crate::input::is_standard_stream;
use crate::{alias, message, signals};

/// Whether standard output is a terminal on which the user wants colours.
pub fn wants_color() -> bool {
    anstream::AutoStream::auto(io::stdout()).current_choice() == anstream::ColorChoice::AlwaysAnsi
}

/// What the file `path` holds of a module: source if its name is that of C or Rust, and else the binary.
/// SPIRV-Tools writes a binary under any name, and so do its aliases.
pub fn contents<'a>(path: &Path, words: &'a [u32]) -> Cow<'a, [u8]> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    match Language::of_path(path).filter(|_| alias::current().is_none()) {
        Some(language) => language.embed(&name, words).into_bytes().into(),
        None => Cow::Borrowed(bytemuck::cast_slice(words)),
    }
}

/// Writes a module to the file that the user named.
pub fn write_words(path: &Path, words: &[u32]) -> Result<(), Failure> {
    write(path, &contents(path, words))
}

/// Writes several results, and replaces no file until all are complete.
pub fn write_together<'a>(results: impl Iterator<Item = (&'a Path, Cow<'a, [u8]>)>) -> Result<(), Failure> {
    signals::survive_size_limit();
    let mut files = Vec::new();
    for (path, bytes) in results {
        if is_standard_stream(path) {
            write(path, &bytes)?;
        } else {
            let staged = spirel::files::stage(path, &bytes, signals::Deferral::begin);
            told(path, &path.to_string_lossy(), staged.map(|file| files.push((path, file))))?;
        }
    }
    files.into_iter().try_for_each(|(path, file)| told(path, &path.to_string_lossy(), file.commit()))
}

/// Writes a binary module, in the host's byte order.
pub fn write_binary(path: &Path, words: &[u32]) -> Result<(), Failure> {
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
            && identity(first) == identity(second)
            && (first.is_file() || !first.exists())
        {
            return Err(clash(first));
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

/// The refusal of two results for one file.
pub fn clash(path: &Path) -> Failure {
    Failure::usage(
        format!("two results would be written to {}", path.display()),
        "give each a file of its own",
    )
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
    spirel::files::write(path, bytes, signals::Deferral::begin)
}
