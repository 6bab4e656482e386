//! Times a matrix multiplication in the interpreter and on lavapipe, with one thread each.

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use cpu_time::ProcessTime;
use spirel_core::binary::Binary;
use spirel_core::text::{AssembleOptions, assemble};
use spirel_device::Selector;
use spirel_run::{Binding, Data, Executor, Interpreter, Job, Key, Outcome, Program, Setup};

/// The side of a workgroup, as the shader has it.
const TILE: u32 = 8;
const THREADS: &str = "LP_NUM_THREADS";

#[derive(clap::Args)]
pub struct Args {
    /// The side of the matrices, in tiles of 8.
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=64))]
    tiles: u32,
}

pub fn run(args: &Args) -> Result<()> {
    if cfg!(debug_assertions) || std::env::var(THREADS).as_deref() != Ok("1") {
        let mut again = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        again.args(["run", "--profile=dist", "--package=xtask", "--"]).args(std::env::args_os().skip(1));
        ensure!(
            again.env(THREADS, "1").current_dir(crate::root()).status()?.success(),
            "the release build failed"
        );
        return Ok(());
    }
    let options = AssembleOptions { target_env: "vulkan1.1".parse()?, ..AssembleOptions::default() };
    let words = assemble(include_str!("matrix-product.spvasm"), &options)?;
    let program = Program::new(&Binary::parse(&words)?, &Setup::default())?;
    let side = args.tiles * TILE;
    let mut job = Job { size: [args.tiles, args.tiles, 1], ..Job::default() };
    job.resources.insert(Key::PushConstants, Data::Bytes(side.to_le_bytes().into()));
    let key = |binding| Key::Buffer(Binding { set: 0, binding, element: 0 });
    for binding in 0..3 {
        // Small whole numbers, so that every order of rounding gives the same product.
        let elements = (0..side * side).flat_map(|at| (((at + binding) % 7) as f32).to_le_bytes());
        job.resources.insert(key(binding), Data::Bytes(elements.collect()));
    }

    let mut device = "vulkan:llvmpipe".parse::<Selector>().map_err(anyhow::Error::msg)?.open()?;
    let (theirs, expected) = fastest(&mut device, &program, &job)?;
    let (ours, actual) =
        fastest(&mut Interpreter { max_steps: u64::MAX, ..Interpreter::default() }, &program, &job)?;
    ensure!(expected.resources[&key(2)].bytes == actual.resources[&key(2)].bytes, "the products differ");
    println!("{side} x {side} floats, {} instructions; {}", actual.steps, device.description());
    println!(
        "interpreter {ours:.1?}, lavapipe {theirs:.1?}: {:.1} times as long",
        ours.div_duration_f64(theirs)
    );
    Ok(())
}

/// The least processor time of several runs, which leaves out the first one's compiling.
fn fastest(executor: &mut dyn Executor, program: &Program, job: &Job) -> Result<(Duration, Outcome)> {
    let (mut best, mut outcome) = (Duration::MAX, Outcome::default());
    for _ in 0..7 {
        let start = ProcessTime::now();
        outcome = executor.execute(program, job).map_err(|stop| stop.diagnostic)?;
        best = best.min(start.elapsed());
    }
    Ok((best, outcome))
}
