//! `spirel precision`

use std::path::PathBuf;

use spirel::Runner;

use crate::failure::Failure;
use crate::flags::job::Inputs;
use crate::output::Outputs;
use crate::{input, message, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Draw a fragment shader at 32 bits, at 16 bits, and their difference, into this PNG file
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Ignore the marks, and narrow all that is profitable within this error
    #[arg(long, value_name = "E", value_parser = parse_error)]
    max_error: Option<f64>,
    /// Write the 16-bit form to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

fn parse_error(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|error: &f64| error.is_finite() && *error >= 0.0)
        .ok_or("write a number that is not negative, such as 0.004")
}

pub fn run(args: Args) -> Result<(), Failure> {
    let outputs = Outputs::new([args.image.as_ref(), args.output.as_ref()])?;
    let (source, job) = args.inputs.prepare(Runner::new().draw(args.image.is_some()), None)?;
    let (report, png) = input::process(&source, |_| {
        let report =
            args.max_error.map_or_else(|| job.measure_precision(), |error| job.tune_precision(error))?;
        let png = args.image.as_ref().map(|_| job.precision_picture(&report)).transpose()?;
        Ok((report, png))
    })?;
    report.warnings().iter().for_each(|warning| message::warning(source.name(), warning));
    if let Some((path, png)) = args.image.as_deref().zip(png) {
        output::write(path, &png)?;
    }
    outputs.print(&if args.json { report.json() } else { report.to_string() })?;
    args.output.map_or(Ok(()), |path| output::write_words(&path, report.words()))
}
