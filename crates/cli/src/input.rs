//! Reads files and standard input.

use std::io;
use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirel::{Reader, Source, TargetEnv, TextFile, files};

use crate::alias;
use crate::failure::{Failure, catch_panic};

/// The flags of every command that reads a module.
#[derive(Clone, Copy, clap::Args)]
pub struct Limits {
    /// Refuse a module whose id bound is larger than this
    #[arg(long, value_name = "N", default_value_t = spirel::Limits::default().max_id_bound)]
    pub max_id_bound: u32,
}

impl Limits {
    /// Text will be assembled for `target_env`, or else for the version that it declares.
    pub fn reader(self, target_env: Option<TargetEnv>) -> Reader {
        Reader::new()
            .max_id_bound(self.max_id_bound)
            .target_env(target_env)
            .ignore_version_comment(alias::current().is_some())
    }
}

/// Parses `--target-env`, and lists the choices in help and errors.
pub fn target_env_parser() -> impl TypedValueParser<Value = TargetEnv> {
    PossibleValuesParser::new(TargetEnv::names()).try_map(|name| name.parse())
}

/// Whether `path` stands for standard input or output. A file of that name is `./-`.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    if is_standard_stream(path) { files::read_stream(io::stdin()) } else { files::read(path) }
}

/// The name by which messages call a file or standard input, and its bytes.
pub fn read(path: &Path) -> Result<(String, Vec<u8>), Failure> {
    let name = if is_standard_stream(path) { "<stdin>".into() } else { path.display().to_string() };
    let bytes = read_bytes(path).map_err(|error| Failure::io("read", path, &name, &error))?;
    Ok((name, bytes))
}

/// Reads a file that must be text.
pub fn text(path: &Path) -> Result<TextFile, Failure> {
    let (name, bytes) = read(path)?;
    Ok(TextFile::new(name, &bytes)?)
}

/// Reads a module in any form.
pub fn module(path: &Path, reader: Reader) -> Result<Source, Failure> {
    read(path).map(|(name, bytes)| reader.read(name, bytes))
}

/// Hands the module to `job`. Its error or panic becomes a failure that points into `source`.
pub fn process<T>(source: &Source, job: impl FnOnce(&[u32]) -> spirel::Result<T>) -> Result<T, Failure> {
    catch_panic(Some(source.name()), || Ok(source.process(job)?))
}
