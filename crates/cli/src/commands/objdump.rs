//! `spirel objdump`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use spirel::inspect::{SourceFile, origin};
use spirel::text::one_line;

use crate::failure::Failure;
use crate::input::{self, Limits, is_standard_stream};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  spirel objdump --source --outdir sources shader.spv")]
#[command(group = clap::ArgGroup::new("subject").required(true).multiple(true))]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE")]
    input: PathBuf,
    /// Show the source files that the debug information holds
    #[arg(long, group = "subject")]
    source: bool,
    /// Show the names of the entry points
    #[arg(long, group = "subject")]
    entrypoint: bool,
    /// Show the compiler's arguments
    #[arg(long, group = "subject")]
    compiler_cmd: bool,
    /// Show only the names of the source files
    #[arg(long, requires = "source")]
    list: bool,
    /// Write the source files below this folder, or with `-` to standard output
    #[arg(long, value_name = "FOLDER", default_value = "-")]
    outdir: PathBuf,
    /// Replace the files that exist
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let origin = input::process(&input::module(&args.input, args.limits.reader(None))?, origin)?;
    let line = |text: &String| one_line(text) + "\n";
    let mut report = Vec::new();
    if args.list {
        report.extend(origin.files.iter().flat_map(|file| line(&file.name).into_bytes()));
    } else if args.source && is_standard_stream(&args.outdir) {
        for file in &origin.files {
            report.extend([one_line(&file.name).as_bytes(), b":\n", &file.text, b"\n\n"].concat());
        }
    } else if args.source {
        report.extend(export(&origin.files, &args.outdir, args.force)?.into_bytes());
    }
    for (is_wanted, texts) in [(args.entrypoint, &origin.entry_points), (args.compiler_cmd, &origin.commands)]
    {
        report.extend(texts.iter().filter(|_| is_wanted).flat_map(|text| line(text).into_bytes()));
    }
    output::write(Path::new("-"), &report)
}

/// Writes all the files that have a text, or none, and returns a line for each.
fn export(files: &[SourceFile], folder: &Path, force: bool) -> Result<String, Failure> {
    let mut texts = BTreeMap::new();
    for file in files.iter().filter(|file| !file.text.is_empty()) {
        let path = below(folder, &file.name);
        if texts.insert(path.clone(), &file.text).is_some_and(|other| *other != file.text) {
            let problem = format!("two different sources would be written to {}", path.display());
            return Err(Failure::usage(problem, "without --outdir, all are shown"));
        } else if !force && path.symlink_metadata().is_ok() {
            let problem = format!("{} exists, so nothing was written", path.display());
            return Err(Failure::usage(problem, "--force replaces it"));
        }
    }
    let write = |(path, text): (PathBuf, &Vec<u8>)| {
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent)
            .map_err(|error| Failure::io("create", parent, &parent.to_string_lossy(), &error))?;
        output::write(&path, text).map(|()| format!("Exporting {path:?}\n"))
    };
    texts.into_iter().map(write).collect()
}

/// The name comes from a stranger's module, so it loses whatever could lead out of `folder`.
fn below(folder: &Path, name: &str) -> PathBuf {
    let name = name.replace('\\', "/");
    let parts = Path::new(&name).components().filter(|part| matches!(part, Component::Normal(_)));
    folder.join(parts.collect::<PathBuf>())
}
