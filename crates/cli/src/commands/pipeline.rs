//! `spirel pipeline`

use std::path::PathBuf;

use spirel::passes::Level;
use spirel::{PipelineOptimizer, TargetEnv};

use crate::failure::Failure;
use crate::flags::guarantees::Guarantees;
use crate::flags::validation::Relaxations;
use crate::input::{self, Limits, target_env_parser};
use crate::{batch, message, output};

#[derive(clap::Args)]
#[command(after_help = "The results fit only each other, so give each pipeline a folder of its own.

Examples:
  spirel pipeline sky.vert.spv sky.frag.spv --check
  spirel pipeline sky.vert.spv sky.frag.spv --verify --out-dir out/sky
  spirel pipeline all.spv --entry sky_vs --entry sky_ps --out-dir out/sky")]
pub struct Args {
    /// The stages of one graphics or mesh pipeline, in any order: binaries or assembly texts
    #[arg(value_name = "MODULE", required = true)]
    inputs: Vec<PathBuf>,
    /// Write each result into this folder, under the name of its input
    #[arg(long, value_name = "FOLDER", required_unless_present = "check")]
    out_dir: Option<PathBuf>,
    /// Only check that the stages fit each other
    #[arg(long, conflicts_with_all = ["out_dir", "verify", "fewest_locations", "size", "Guarantees"])]
    check: bool,
    /// Of a module that has this entry point, take only those that are named. It may be given several times
    #[arg(long, value_name = "NAME")]
    entry: Vec<String>,
    /// What will consume the modules
    #[arg(long, value_name = "ENV", value_parser = target_env_parser())]
    target_env: Option<TargetEnv>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten, next_help_heading = "Optimisation")]
    optimization: Optimization,
    #[command(flatten, next_help_heading = "Validation")]
    relaxations: Relaxations,
}

#[derive(clap::Args)]
struct Optimization {
    /// Run the stages in sequence, before and after. If they differ or cannot be run, write nothing
    #[arg(long)]
    verify: bool,
    /// Save components and locations even where that adds instructions
    #[arg(long)]
    fewest_locations: bool,
    /// Optimise each stage as -Os does, in place of -O
    #[arg(long)]
    size: bool,
    #[command(flatten)]
    guarantees: Guarantees,
}

impl Args {
    fn optimizer(&self) -> PipelineOptimizer {
        let flags = &self.optimization;
        let optimizer = PipelineOptimizer::new()
            .validator(self.relaxations.validator(self.target_env, self.limits))
            .level(if flags.size { Level::Size } else { Level::Speed })
            .verify(flags.verify)
            .fewest_locations(flags.fewest_locations)
            .preserve_bindings(flags.guarantees.preserve_bindings)
            .preserve_spec_constants(flags.guarantees.preserve_spec_constants)
            .strict_float(flags.guarantees.strict_float)
            .fast_math(flags.guarantees.fast_math);
        self.entry.iter().fold(optimizer, |optimizer, name| optimizer.entry_point(name))
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let read = |path: &PathBuf| input::module(path, args.limits.reader(args.target_env));
    let sources: Vec<_> = args.inputs.iter().map(read).collect::<Result<_, _>>()?;
    let Some(out_dir) = &args.out_dir else {
        args.optimizer().check(&sources)?.iter().for_each(message::caution);
        return Ok(());
    };
    let paths = batch::new_files(&args.inputs, out_dir)?;
    let optimized = args.optimizer().optimize(&sources)?;
    optimized.warnings.iter().for_each(message::caution);
    batch::create_folder(out_dir)?;
    let binaries = optimized.modules.iter().map(|words| bytemuck::cast_slice::<_, u8>(words).into());
    output::write_together(paths.iter().map(PathBuf::as_path).zip(binaries))?;
    output::print(&optimized.report.to_string())
}
