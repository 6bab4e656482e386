//! `spirel reflect`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use spirel::{Language, Reflector};

use crate::failure::Failure;
use crate::input::{self, Limits};
use crate::{message, output};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  spirel reflect shader.spv
  spirel reflect --json sky.vert.spv sky.frag.spv
  spirel reflect --emit c --prefix sky sky.vert.spv sky.frag.spv -o sky_layout.h")]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input. Several are merged, as the stages of one pipeline
    #[arg(value_name = "MODULE", default_value = "-")]
    inputs: Vec<PathBuf>,
    /// Take only the entry points of this name. It may be given several times
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// Write JSON [default: if -o ends in .json]
    #[arg(long, conflicts_with_all = ["emit", "prefix"])]
    json: bool,
    /// Write the blocks as structs, and constants for the bindings [default: by the ending of -o]
    #[arg(long, value_name = "LANGUAGE")]
    #[arg(value_parser = PossibleValuesParser::new(["c", "rust"]).map(|name| if name == "c" { Language::C } else { Language::Rust }))]
    emit: Option<Language>,
    /// Start the name of each emitted type and constant with this
    #[arg(long, value_name = "NAME")]
    prefix: Option<String>,
    /// Where to write, or `-` for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let language = args.emit.or(Language::of_path(&args.output)).filter(|_| !args.json);
    if args.prefix.is_some() && language.is_none() {
        return Err(Failure::usage("--prefix is only for source".into(), "add `--emit c` or `--emit rust`"));
    }
    let sources = args.inputs.iter().map(|path| input::module(path, args.limits.reader(None)));
    let reflector = args.entry.iter().fold(Reflector::new(), |all, name| all.entry_point(name));
    let reflection = reflector.reflect_pipeline(&sources.collect::<Result<Vec<_>, _>>()?)?;
    let text = match language {
        Some(language) => reflection.emit(language, &args.prefix.unwrap_or_default()),
        None if args.json || args.output.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) => {
            reflection.to_json()
        }
        None => reflection.to_string(),
    };
    output::write(&args.output, message::escaped_lines(&text).as_bytes())
}
