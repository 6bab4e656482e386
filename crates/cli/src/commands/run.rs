//! `spirel run`

use std::path::PathBuf;

use spirel_core::Diagnostic;
use spirel_run::job::file::JobFile;
use spirel_run::job::png::Picture;
use spirel_run::report::{Counts, Report};
use spirel_run::{Executor, RunError};

use crate::execution::Driver;
use crate::failure::Failure;
use crate::job::{Inputs, Prepared};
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
    let outputs = Outputs::new([args.image.as_ref(), args.save_job.as_ref()])?;
    let mut device = args.driver.open()?;
    let Prepared { source, written, program, mut interpreter, job, .. } =
        args.inputs.prepare(args.image.is_some(), device.as_ref())?;
    let interface = program.interface();
    if let Some(path) = &args.save_job {
        output::write(
            path,
            JobFile::text_of(interface, program.setup(), &job, interpreter.subgroup_size).as_bytes(),
        )?;
    }
    let mut counts = args.count.then(Counts::default);
    let stopped = |stop: RunError| source.failure(stop.into());
    let outcome = match (&mut device, &mut counts) {
        (Some(device), _) => args.inputs.choices.execute_on(device, interpreter, &source, &program, &job)?,
        (None, Some(counts)) => interpreter.watch(&program, &job, counts).map_err(stopped)?,
        (None, None) => interpreter.execute(&program, &job).map_err(stopped)?,
    };

    if let Some(path) = &args.image {
        let png = Picture::of_frame(interface, &job, &outcome).and_then(|picture| picture.encode());
        output::write(path, &png.map_err(|error| source.failure(error))?)?;
    }
    let report = Report {
        interface,
        job: &job,
        outcome: &outcome,
        counts: counts.as_ref(),
        with_outputs: args.image.is_none(),
    };
    outputs.print(&if args.json { report.json() } else { report.text() })?;
    if let Some(written) = &written {
        let unmet = written.file.unmet(interface, &job, &outcome).map_err(|error| written.failure(&error))?;
        if let Some((last, others)) = unmet.split_last() {
            others.iter().for_each(|sentence| message::note(&written.name, sentence));
            return Err(written.failure(&Diagnostic::new("unexpected-result", last)));
        }
    }
    outcome.undefined.map_or(Ok(()), |error| Err(source.failure(error)))
}
