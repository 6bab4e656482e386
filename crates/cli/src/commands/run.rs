//! `spirel run`

use std::path::PathBuf;

use spirel::Runner;

use crate::failure::Failure;
use crate::flags::execution::Driver;
use crate::flags::job::Inputs;
use crate::output::Outputs;
use crate::{message, output};

#[derive(clap::Args)]
#[command(mut_arg("device", |device| device.conflicts_with_all(["count", "trace", "break_on", "max_steps", "max_memory"])))]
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
    /// Follow one invocation, pixel or vertex by source line, with the variables that change, on standard error
    #[arg(long, value_name = "X,Y,Z", conflicts_with = "count", value_parser = parse_id)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "0")]
    trace: Option<[u64; 3]>,
    /// Stop at the first instruction that gives such a float, and name its source line
    #[arg(long, value_name = "FLOAT", value_delimiter = ',')]
    break_on: Vec<Special>,
    /// Write the job, with all its inputs, to this file
    #[arg(long, value_name = "FILE")]
    save_job: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Special {
    Nan,
    Inf,
}

fn parse_id(text: &str) -> Result<[u64; 3], &'static str> {
    let numbers: Option<Vec<u64>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    let numbers =
        numbers.filter(|numbers| numbers.len() <= 3).ok_or("write one to three numbers, as in 3,1")?;
    Ok(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0)))
}

pub fn run(args: Args) -> Result<(), Failure> {
    let files = Outputs::new([args.image.as_ref(), args.save_job.as_ref()])?;
    let mut device = args.driver.open()?;
    let runner = Runner::new()
        .draw(args.image.is_some())
        .break_on_nan(args.break_on.contains(&Special::Nan))
        .break_on_infinity(args.break_on.contains(&Special::Inf));
    let (source, job) = args.inputs.prepare(runner, device.as_ref())?;
    if let Some(path) = &args.save_job {
        output::write(path, job.to_text().as_bytes())?;
    }
    let locate = |error| source.locate(error);
    let outputs = match (&mut device, args.trace) {
        (Some(device), _) => job.run_on(device, |warning| message::warning(source.name(), warning)),
        (None, Some(id)) => job.run_and_trace(id, |row| message::plain(format!("{row}\n"))),
        (None, None) if args.count => job.run_and_count(),
        (None, None) => job.run(),
    };
    let outputs = outputs.map_err(locate)?;
    if let Some(path) = &args.image {
        output::write(path, &job.picture(&outputs).map_err(locate)?)?;
    }
    files.print(&if args.json { job.json(&outputs) } else { job.text(&outputs) })?;
    Ok(job.check(&outputs).map_err(locate)?)
}
