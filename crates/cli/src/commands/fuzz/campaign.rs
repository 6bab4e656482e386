//! `spirel fuzz campaign` and `spirel fuzz report`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use spirel::fuzz::{Campaign, Report, Target, transformations};

use super::Reading;
use crate::failure::Failure;
use crate::flags::interest::{interruptible, seconds};
use crate::{batch, host, output, progress};

/// The exit status when there are findings, which a script can tell from a campaign that could not run.
const FINDINGS: u8 = 2;

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 nothing was found, 1 the campaign could not run, 2 there are findings."
)]
pub struct Args {
    /// Modules, or folders of them, to make variants of
    #[arg(required = true)]
    seeds: Vec<PathBuf>,
    /// The campaign's folder. If it holds one already, that goes on
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
    /// Test Spirel's optimiser with these passes [default: -O]
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, group = "tested")]
    flags: Option<String>,
    /// Test a command, which takes {in} and may write {out}
    #[arg(long, value_name = "COMMAND", group = "tested")]
    target: Option<String>,
    /// Test a driver: `vulkan` or `opencl`, perhaps with `:NAME` or `:INDEX`
    #[arg(long, value_name = "DEVICE", group = "tested")]
    device: Option<String>,
    /// Look only for crashes, hangs and invalid output, as for a pass that is meant to change results
    #[arg(long, conflicts_with = "device")]
    ignore_results: bool,
    /// How many variants to test, in all shards together [default: 10000, or no limit with --duration]
    #[arg(long, value_name = "N")]
    variants: Option<u64>,
    /// How many steps each variant has
    #[arg(long, value_name = "N", default_value_t = Campaign::DEFAULT_STEPS)]
    count: u32,
    /// Decides the steps
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Take functions from these modules [default: from each original]
    #[arg(long, value_name = "FOLDER")]
    donors: Vec<PathBuf>,
    /// Do only every Nth batch of 50 variants, from the Kth on
    #[arg(long, value_name = "K/N", value_parser = shard, default_value = "1/1")]
    shard: (u64, u64),
    /// The target hangs if it takes longer than this on one module
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "10")]
    timeout: Duration,
    /// Start nothing new after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// How many variants to test at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct ReportArgs {
    /// The folders of one campaign's shards
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// Merge them into this folder, with the smallest finding of each group under FOLDER/groups
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Also tell how often each kind of step was applied
    #[arg(long)]
    kinds: bool,
}

fn shard(text: &str) -> Result<(u64, u64), &'static str> {
    match text.split_once('/').map(|(shard, shards)| (shard.parse(), shards.parse())) {
        Some((Ok(shard), Ok(shards))) if (1..=shards).contains(&shard) => Ok((shard, shards)),
        _ => Err("expected K/N with K from 1 to N, as in `2/8`"),
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let flags = args.flags.as_deref().unwrap_or("-O").split_whitespace().map(String::from).collect();
    let target = args.target.map(Target::Command).or(args.device.map(Target::Device));
    let worker = host::own_path()?;
    let mut campaign =
        Campaign::new(target.unwrap_or(Target::Optimizer(flags)), worker, args.reading.target_env);
    if args.reading.each_valid(&args.seeds, "it is left out", |name, words| campaign.add_seed(name, words))?
        == 0
    {
        return Err(Failure::usage("none of the seeds is valid".into(), "`spirel val` tells why"));
    }
    let is_timed = args.variants.is_none() && args.duration.is_some();
    campaign.seed = args.seed;
    campaign.steps = args.count;
    campaign.ignore_results = args.ignore_results;
    campaign.donors = args.reading.donors(&args.donors)?;
    campaign.variants = args.variants.unwrap_or(if is_timed { u64::MAX } else { Campaign::DEFAULT_VARIANTS });
    campaign.shard = args.shard;
    campaign.threads = batch::thread_count(args.jobs);
    campaign.timeout = args.timeout;
    campaign.duration = args.duration;
    let report = interruptible("the same command goes on from here", || {
        let bar = progress::bar("variants", (!is_timed).then_some(0));
        campaign.run(&args.out, |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        })
    });
    conclude(&report.map_err(|error| error.in_file("fuzz campaign"))?, false)
}

pub fn report(args: &ReportArgs) -> Result<(), Failure> {
    let folders: Vec<&Path> = args.folders.iter().map(PathBuf::as_path).collect();
    let report = args.out.as_ref().map_or_else(|| Report::of(&folders), |out| Report::merge(&folders, out));
    conclude(&report.map_err(|error| error.in_file("fuzz report"))?, args.kinds)
}

fn conclude(report: &Report, shows_transformations: bool) -> Result<(), Failure> {
    let mut text = report.to_string();
    if shows_transformations {
        text.push('\n');
        text.extend(transformations().map(|name| format!("{:>9} {name}\n", report.applications(name))));
    }
    output::write(Path::new("-"), text.as_bytes())?;
    if report.groups() == 0 { Ok(()) } else { Err(Failure::told().at_least(FINDINGS)) }
}
