//! `spirel run`

use std::path::{Path, PathBuf};

use spirel_core::Diagnostic;
use spirel_run::equiv::{Effort, Settings, explore};
use spirel_run::generate::{Generator, spread_coordinates};
use spirel_run::job::file::JobFile;
use spirel_run::job::png::Picture;
use spirel_run::report::{Counts, Report};
use spirel_run::{Executor, Interpreter, Job, Program, Setup, Stage, Stop};

use crate::execution::Choices;
use crate::failure::Failure;
use crate::input::{self, Limits};
use crate::{message, output};

const DEFAULT_FRAME: [u32; 3] = [256, 256, 1];

#[derive(clap::Args)]
pub struct Args {
    /// A binary or assembly text, or `-` for standard input
    #[arg(value_name = "MODULE")]
    module: PathBuf,
    /// A TOML file that gives the inputs, and may give the expected results
    #[arg(value_name = "JOB")]
    job: Option<PathBuf>,
    /// Generate from this number the inputs that no job gives [default without a job: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The number of workgroups or vertices, or the frame's size, as in 64 or 640x480
    #[arg(long, value_name = "XxYxZ", value_parser = parse_size)]
    size: Option<[u32; 3]>,
    #[command(flatten)]
    choices: Choices,
    /// Draw a fragment shader over the whole frame, into this PNG file [default size: 256x256]
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Count the executed instructions by opcode
    #[arg(long, conflicts_with = "device")]
    count: bool,
    /// Write the job, with all its inputs, to this file
    #[arg(long, value_name = "FILE")]
    save_job: Option<PathBuf>,
    /// Stop after this many instructions of all invocations together
    #[arg(long, value_name = "N", default_value_t = Interpreter::default().max_steps, conflicts_with = "device")]
    max_steps: u64,
    /// Refuse a job whose variables and values need more bytes than this
    #[arg(long, value_name = "BYTES", default_value_t = Interpreter::default().max_memory, conflicts_with = "device")]
    max_memory: u64,
    #[command(flatten)]
    limits: Limits,
}

fn parse_size(text: &str) -> Result<[u32; 3], &'static str> {
    let lengths: Option<Vec<u32>> =
        text.split('x').map(|length| length.parse().ok().filter(|&length| length > 0)).collect();
    let lengths = lengths
        .filter(|lengths| lengths.len() <= 3)
        .ok_or("write one to three positive numbers, joined by `x`")?;
    Ok(std::array::from_fn(|axis| lengths.get(axis).copied().unwrap_or(1)))
}

/// A job file, with what messages need of it.
struct Written {
    name: String,
    text: String,
    file: JobFile,
}

impl Written {
    fn read(path: &Path) -> Result<Written, Failure> {
        let (name, bytes) = input::read(path)?;
        let text = String::from_utf8_lossy(&bytes).into_owned();
        match JobFile::parse(&text, path.parent().unwrap_or(Path::new(""))) {
            Ok(file) => Ok(Written { name, text, file }),
            Err(error) => Err(Failure::new(&name, text.as_bytes(), &error)),
        }
    }

    fn failure(&self, error: &Diagnostic) -> Failure {
        Failure::new(&self.name, self.text.as_bytes(), error)
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let source = args.choices.read(&args.module, args.limits)?;
    let written = args.job.as_deref().map(Written::read).transpose()?;
    let file = written.as_ref().map(|written| &written.file);
    let program = source.with_binary(|binary| {
        let chosen =
            file.map(|file| Setup { entry: file.entry.clone(), stage: file.stage, ..Setup::default() });
        let constants = file.into_iter().flat_map(JobFile::constants);
        Program::new(binary, &args.choices.setup(binary, chosen.unwrap_or_default(), constants)?)
    })?;
    let interface = program.interface();
    if args.image.is_some() && interface.stage != Stage::Fragment {
        return Err(Failure::usage(
            format!("{} is not a fragment shader", source.name()),
            "only a fragment shader can draw an --image",
        ));
    }
    let mut interpreter =
        Interpreter { max_steps: args.max_steps, max_memory: args.max_memory, ..Interpreter::default() };
    let mut device = args.choices.open_device()?;
    let (chosen, filed) =
        (args.choices.subgroup_size(device.as_ref()), file.and_then(|file| file.subgroup_size));
    if let (Some(written), Some(_), Some(ours), Some(theirs)) = (&written, &device, chosen, filed)
        && ours != theirs
    {
        message::warning(
            &written.name,
            &format!("the job asks for subgroups of {theirs}, and the device's have {ours}"),
        );
    }
    interpreter.subgroup_size = chosen.or(filed).unwrap_or(interpreter.subgroup_size);

    let job = job(&args, &program, written.as_ref(), interpreter)?;
    if let Some(path) = &args.save_job {
        output::write(
            path,
            JobFile::text_of(interface, program.setup(), &job, interpreter.subgroup_size).as_bytes(),
        )?;
    }
    let mut counts = args.count.then(Counts::default);
    let stopped = |stop: Stop| source.failure(stop.into());
    let outcome = match (&mut device, &mut counts) {
        (Some(device), _) => args.choices.execute_on(device, interpreter, &source, &program, &job)?,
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
    output::write(Path::new("-"), if args.json { report.json() } else { report.text() }.as_bytes())?;
    if let Some(written) = &written {
        let unmet = written.file.unmet(interface, &job, &outcome).map_err(|error| written.failure(&error))?;
        if let Some((last, others)) = unmet.split_last() {
            others.iter().for_each(|sentence| message::note(&written.name, sentence));
            return Err(written.failure(&Diagnostic::new("unexpected-result", last)));
        }
    }
    outcome.undefined.map_or(Ok(()), |error| Err(source.failure(error)))
}

/// What the file gives, with the rest generated. With nothing given, it is a job that runs cleanly, if one is found.
fn job(
    args: &Args,
    program: &Program,
    written: Option<&Written>,
    interpreter: Interpreter,
) -> Result<Job, Failure> {
    let mut generator = Generator::new(args.seed.unwrap_or(0));
    let mut job = match written {
        Some(written) => written.file.job(program.interface()).map_err(|error| written.failure(&error))?,
        None if args.size.is_some() || args.image.is_some() => Job::default(),
        None => {
            let brief = Interpreter { max_steps: Settings::default().max_steps, ..interpreter };
            let found = explore(program, brief, &mut generator, Effort { jobs: 1, ..Effort::default() });
            let clean = found.trials.into_iter().map(|(job, _)| job).next();
            return Ok(clean.or(found.failure.map(|(job, _)| job)).unwrap_or_default());
        }
    };
    job.size = args.size.unwrap_or(if args.image.is_some() && job.size == [1; 3] {
        DEFAULT_FRAME
    } else {
        job.size
    });
    if args.image.is_some() {
        spread_coordinates(program.interface(), &mut job);
    }
    match written {
        Some(written) if args.seed.is_none() => job.check(program.interface()).map_err(|stop| {
            written.failure(
                &stop.diagnostic.with_help("with --seed, inputs that the job leaves out are generated"),
            )
        })?,
        _ => {
            generator.lengthen_for(program.interface(), &job);
            generator.complete(program, &mut job);
        }
    }
    Ok(job)
}
