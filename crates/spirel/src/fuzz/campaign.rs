//! Campaigns, which test a compiler or a driver on many variants and keep their findings in a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;
use std::{fmt, io};

use spirel_fuzz::campaign::{self, Plan, Seed};

use super::Donors;
use crate::diagnostic::Result;
use crate::target::TargetEnv;
use crate::words::parse;

/// Campaigns and [`Interest`](super::Interest)s stop their programs and fail once this is not 0. It belongs to the whole
/// process, so that a signal handler can store its signal there.
pub fn interrupt_flag() -> Arc<AtomicUsize> {
    spirel_fuzz::interrupt::flag()
}

/// Does the work of `spirel fuzz worker`: answers a campaign's requests on standard input, and ends the process when
/// that closes.
pub fn serve() -> io::Result<()> {
    spirel_fuzz::serve()
}

/// What a campaign tests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Target {
    /// Spirel's optimiser, with these flags.
    Optimizer(Vec<String>),
    /// A [`Command`](super::Command), which takes `{in}` and may write `{out}`.
    Command(String),
    /// A driver, named as a [`DeviceSelector`](crate::DeviceSelector) is.
    Device(String),
}

/// The settings of `spirel fuzz campaign`.
#[non_exhaustive]
pub struct Campaign {
    /// What is tested.
    pub target: Target,
    /// The `spirel` command, or another program that calls [`serve`] when its arguments are `fuzz worker`. The optimiser
    /// and drivers run in it, so that their crashes are findings.
    pub worker: PathBuf,
    /// Decides the steps.
    pub seed: u64,
    /// How many steps each variant has.
    pub steps: u32,
    /// Looks only for crashes, hangs and invalid output.
    pub ignore_results: bool,
    /// Where functions are taken from.
    pub donors: Donors,
    /// How many variants to test, in all shards together.
    pub variants: u64,
    /// `(K, N)` does only every Nth batch of variants, from the Kth on. K is from 1 to N.
    pub shard: (u64, u64),
    /// How many variants to test at once.
    pub threads: usize,
    /// The target hangs if it takes longer than this on one module.
    pub timeout: Duration,
    /// Nothing new is started after this long.
    pub duration: Option<Duration>,
    target_env: Option<TargetEnv>,
    seeds: Vec<Seed>,
}

impl Campaign {
    /// The default of `steps`.
    pub const DEFAULT_STEPS: u32 = 40;
    /// The default of `variants`.
    pub const DEFAULT_VARIANTS: u64 = 10_000;

    /// A campaign with no seeds yet, whose variants are valid in `env`, or else in the strictest that takes their seed.
    pub fn new(target: Target, worker: PathBuf, env: Option<TargetEnv>) -> Campaign {
        Campaign {
            target,
            worker,
            seed: 0,
            steps: Campaign::DEFAULT_STEPS,
            ignore_results: false,
            donors: Donors::new(),
            variants: Campaign::DEFAULT_VARIANTS,
            shard: (1, 1),
            threads: 1,
            timeout: Duration::from_secs(10),
            duration: None,
            target_env: env,
            seeds: Vec::new(),
        }
    }

    /// Adds a module to make variants of. Fails if it is invalid.
    pub fn add_seed(&mut self, name: &str, words: &[u32]) -> Result<()> {
        spirel_fuzz::Original::rules_for(&parse(words)?, self.target_env.map(|env| env.0))?;
        self.seeds.push(Seed { name: name.into(), words: words.into() });
        Ok(())
    }

    /// Starts the campaign in `folder`, or goes on with the one that is there. `progress` is told how many variants are
    /// done, and of how many.
    pub fn run(self, folder: &Path, progress: impl Fn(u64, u64) + Sync) -> Result<Report> {
        let refuse = |problem: &str| Err(crate::Error::new("bad-argument", problem));
        if self.seeds.is_empty() {
            return refuse("the campaign has no seeds");
        } else if !(1..=self.shard.1).contains(&self.shard.0) {
            return refuse("the shard K/N needs a K from 1 to N");
        }
        let target = match self.target {
            Target::Optimizer(flags) => spirel_fuzz::Target::Optimizer(flags),
            Target::Command(command) => spirel_fuzz::Target::Command(command),
            Target::Device(selector) => spirel_fuzz::Target::Device(selector),
        };
        let campaign = campaign::Campaign {
            plan: Plan { target, seed: self.seed, steps: self.steps, compares_results: !self.ignore_results },
            worker: self.worker,
            seeds: self.seeds,
            donors: self.donors.0,
            env: self.target_env.map(|env| env.0),
            variants: self.variants,
            shard: self.shard,
            threads: self.threads.max(1),
            limit: self.timeout,
            duration: self.duration,
        };
        Ok(Report(campaign.run(folder, &progress)?))
    }
}

/// What a campaign has done and found. It displays as `spirel fuzz report` prints it.
pub struct Report(campaign::Report);

impl Report {
    /// Adds up the folders of one campaign's shards.
    pub fn of(folders: &[&Path]) -> Result<Report> {
        Ok(Report(campaign::Report::of(folders)?))
    }

    /// The same, and merges them into the folder `out`.
    pub fn merge(folders: &[&Path], out: &Path) -> Result<Report> {
        Ok(Report(campaign::Report::merge(folders, out)?))
    }

    /// How many variants were tested.
    pub fn tested(&self) -> u64 {
        self.0.tally.tested
    }

    /// How many groups of like findings there are.
    pub fn groups(&self) -> usize {
        self.0.groups.len()
    }

    /// How often one of the [`transformations`](super::transformations) was applied.
    pub fn applications(&self, transformation: &str) -> u64 {
        self.0.tally.kinds.get(transformation).copied().unwrap_or(0)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
