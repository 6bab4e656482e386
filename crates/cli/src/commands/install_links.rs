//! `spirel install-links`

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::alias;
use crate::failure::Failure;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel install-links ~/.local/bin")]
pub struct Args {
    /// Where to put them. It is created if need be
    #[arg(value_name = "FOLDER")]
    folder: PathBuf,
    /// Replace the files that have those names
    #[arg(long)]
    force: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let failed = |verb, path: &Path, error| Failure::io(verb, path, &path.to_string_lossy(), &error);
    let program = env::current_exe().and_then(fs::canonicalize);
    let program = program.map_err(|error| failed("find", Path::new("spirel"), error))?;
    let paths = alias::ALL.iter().map(|alias| args.folder.join(alias.name() + env::consts::EXE_SUFFIX));
    let missing: Vec<PathBuf> = paths.filter(|path| !is_link(&program, path)).collect();
    if let Some(taken) = missing.iter().find(|path| !args.force && path.symlink_metadata().is_ok()) {
        return Err(Failure::usage(
            format!("{} exists, so no link was made", taken.display()),
            "--force replaces it",
        ));
    }
    fs::create_dir_all(&args.folder).map_err(|error| failed("create", &args.folder, error))?;
    for path in missing {
        // What was there stays until its replacement exists.
        let made = tempfile::Builder::new().make_in(&args.folder, |temporary| link(&program, temporary));
        made.and_then(|link| fs::rename(link.path(), &path))
            .map_err(|error| failed("create", &path, error))?;
    }
    Ok(())
}

/// Whether [`link`] has made `path` already.
#[cfg(unix)]
fn is_link(program: &Path, path: &Path) -> bool {
    fs::canonicalize(path).is_ok_and(|target| target == program)
}

#[cfg(not(unix))]
fn is_link(program: &Path, path: &Path) -> bool {
    fs::read(path).is_ok_and(|bytes| fs::read(program).is_ok_and(|own| own == bytes))
}

#[cfg(unix)]
fn link(program: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, path)
}

/// Symbolic links need a privilege on Windows.
#[cfg(not(unix))]
fn link(program: &Path, path: &Path) -> io::Result<()> {
    fs::hard_link(program, path).or_else(|_| fs::copy(program, path).map(drop))
}
