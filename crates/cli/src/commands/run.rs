//! `spirel run`

use std::path::PathBuf;

use crate::failure::Failure;
use crate::flags::execution::Driver;
use crate::flags::job::Inputs;
use crate::output::Outputs;
use crate::{message, output};

#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.conflicts_with_all(["count", "max_steps", "max_memory"])))]
#[command(mut_arg("skip_validation", |flag| {
    flag.help("Do not validate the module, and give a device even a job with undefined behaviour")
}))]
pub struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    driver: Driver,
    /// Draw a fragment shader over the whole frame, into this PNG file [default size: 256x256]
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Count the executed instructions by opcode
    #[arg(long)]
    count: bool,
    /// Write the job, with all its inputs, to this file
    #[arg(long, value_name = "FILE")]
    save_job: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let files = Outputs::new([args.image.as_ref(), args.save_job.as_ref()])?;
    let mut device = args.driver.open()?;
    let (source, job) = args.inputs.prepare(args.image.is_some(), device.as_ref())?;
    if let Some(path) = &args.save_job {
        output::write(path, job.to_text().as_bytes())?;
    }
    let locate = |error| source.locate(error);
    let outputs = match &mut device {
        Some(device) => job.run_on(device, |warning| message::warning(source.name(), warning)),
        None if args.count => job.run_and_count(),
        None => job.run(),
    };
    let outputs = outputs.map_err(locate)?;
    if let Some(path) = &args.image {
        output::write(path, &job.picture(&outputs).map_err(locate)?)?;
    }
    files.print(&if args.json { job.json(&outputs) } else { job.text(&outputs) })?;
    Ok(job.check(&outputs).map_err(locate)?)
}
