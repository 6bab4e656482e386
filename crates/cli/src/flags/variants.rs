//! `--variant`, which makes many specialisations of one module.

use std::collections::HashSet;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::Path;

use spirel::{Optimized, Specializer};

use crate::failure::{Failure, catch_panic};
use crate::identity::identity;
use crate::{batch, output};

#[derive(clap::Args)]
pub struct Variants {
    /// Write FILE with these constants frozen, after the passes have run once. It may be given many times
    #[arg(long, num_args = 2, value_names = ["FILE", "NAME=VALUE,..."], conflicts_with_all = ["output", "out_dir"])]
    variant: Vec<OsString>,
}

/// A file to write, and the values of its constants.
pub type Variant<'a> = (&'a Path, String);

impl Variants {
    /// Refuses two for one file, as one result would be lost.
    pub fn list(&self) -> Result<Vec<Variant<'_>>, Failure> {
        let mut seen = HashSet::new();
        let each =
            self.variant.chunks_exact(2).map(|pair| (Path::new(&pair[0]), pair[1].to_string_lossy().into()));
        let variants: Vec<Variant<'_>> = each.collect();
        match variants.iter().find(|(path, _)| !seen.insert(identity(path))) {
            Some((path, _)) => Err(output::clash(path)),
            None => Ok(variants),
        }
    }
}

/// Writes the variants, or none if any cannot be made or written. Gives each file's name with its warnings and remarks.
pub fn write(
    specializer: &Specializer,
    variants: &[Variant<'_>],
    threads: Option<NonZeroUsize>,
) -> Result<Vec<(String, Optimized)>, Failure> {
    let results = batch::map(variants, threads, |(path, values)| {
        let name = format!("the variant {}", path.display());
        let result = catch_panic(Some(&name), || {
            Ok(specializer.specialize(values).map_err(|it| it.in_file(&name))?)
        });
        result.map(|result| (name, result))
    });
    let results = results.into_iter().collect::<Result<Vec<_>, _>>()?;
    let files =
        variants.iter().zip(&results).map(|((path, _), (_, it))| (*path, output::contents(path, &it.words)));
    output::write_together(files)?;
    Ok(results)
}
