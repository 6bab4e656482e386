//! Tests a target on many variants, and keeps what it finds in a folder.
//!
//! Variants are numbered, and a number alone decides its original and its steps. They are taken in batches that
//! share an original. So shards need no coordination, and a batch that was cut short is simply run again.
//!
//! `folder` is the stored form, and `report` adds folders up and groups their findings.

mod folder;
mod report;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result, TargetEnv};

use self::folder::{Finding, Folder, Record};
pub use self::report::{Group, Report};
use crate::harness::{Judgement, Oracle, Runner, Symptom, TargetFailure};
use crate::name::stable_hash;
use crate::steps::fingerprint;
use crate::{Donors, Original, Target, Variant, interrupt, shrink};

/// How many variants in a row have the same original. It is part of the folder's format.
const BATCH: u64 = 50;
const SHRINK_BUDGET: usize = 250;
/// Each test of a hang takes the whole time limit.
const HANG_SHRINK_BUDGET: usize = 20;

/// What decides the variants and their verdicts. All shards and resumptions of a campaign must agree on it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The compiler under test.
    pub target: Target,
    /// The random seed, which decides the steps.
    pub seed: u64,
    /// The most steps of a variant.
    pub steps: u32,
    /// Whether a different result is a finding.
    pub compares_results: bool,
}

/// A valid module to make variants of.
pub struct Seed {
    /// The module's name in reports.
    pub name: String,
    /// The module.
    pub words: Vec<u32>,
}

/// One run of a campaign.
pub struct Campaign {
    /// The settings that all shards share.
    pub plan: Plan,
    /// The program in which the optimiser and drivers run. Its command `fuzz worker` calls [`crate::serve`].
    pub worker: std::path::PathBuf,
    /// The originals, in any order. There must be one at least.
    pub seeds: Vec<Seed>,
    /// The functions that may be donated to variants.
    pub donors: Donors,
    /// As for [`Original::new`].
    pub env: Option<TargetEnv>,
    /// How many variants all shards test together.
    pub variants: u64,
    /// Which shard this is, from 1, and of how many.
    pub shard: (u64, u64),
    /// How many batches are worked on at once.
    pub threads: usize,
    /// How long the target may take on one module.
    pub limit: Duration,
    /// No variant starts after this long.
    pub duration: Option<Duration>,
}

/// The counts of one batch, or the sums of several.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The variants that the target was given.
    pub tested: u64,
    /// The variants whose results were compared, and agreed.
    pub compared: u64,
    /// The variants that were left out, as the target fails on their original.
    pub skipped: u64,
    /// The variants that were left out, as the target is a driver that could not be given their original.
    #[serde(default)]
    pub unfit: u64,
    /// Failures that did not happen again, such as a time-out on a busy machine.
    pub unrepeated: u64,
    /// The message of the first failure that did not happen again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_unrepeated: Option<String>,
    /// Steps that the validator refused, although their preconditions held.
    pub refused_steps: u64,
    /// How often each transformation was applied.
    pub kinds: BTreeMap<String, u64>,
}

impl Campaign {
    /// Runs the batches that `path` has no record of. `progress` is told how many of how many variants are done.
    pub fn run(mut self, path: &Path, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Report> {
        // A mistyped target must not claim the folder.
        self.plan.target.check(&self.seeds[0].words, self.limit)?;
        // A campaign too short for all its seeds then takes a fair sample of them.
        self.seeds.sort_by_cached_key(|seed| (fingerprint(&seed.words), seed.name.clone()));
        let folder = Folder::open(path, &self)?;
        let (done, (shard, shards)) = (folder::records(path)?, self.shard);
        let batches = self.variants.div_ceil(BATCH);
        let own = batches.saturating_sub(shard - 1).div_ceil(shards);
        let (next, finished, start) = (AtomicU64::new(0), AtomicU64::new(0), Instant::now());
        let tell = |count: u64| {
            let total = own.saturating_mul(BATCH).min(self.variants);
            progress((finished.fetch_add(count, Ordering::Relaxed) + count).min(total), total);
        };
        let has_time = || self.duration.is_none_or(|duration| start.elapsed() < duration);
        let work = || -> Result<()> {
            let mut runner = Runner::new(&self.plan.target, self.limit, &self.worker);
            while has_time() {
                let taken = next.fetch_add(1, Ordering::Relaxed);
                if taken >= own {
                    break;
                }
                let batch = taken * shards + shard - 1;
                let size = self.size(batch);
                if done.get(&batch).is_none_or(|record| record.size < size) {
                    let tally = self.batch(batch, &mut runner, &folder, has_time);
                    let stored = tally.and_then(|tally| {
                        folder.record(&Record {
                            batch,
                            size: tally.tested + tally.skipped + tally.unfit,
                            tally,
                        })
                    });
                    stored.inspect_err(|_| next.store(own, Ordering::Relaxed))?;
                }
                tell(size);
            }
            Ok(())
        };
        tell(0);
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads).map(|_| scope.spawn(work)).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        let report = Report::conclude(path)?;
        if report.tally.unfit > 0 && report.tally.tested == 0 && report.groups.is_empty() {
            return Err(Diagnostic::new("nothing-tested", "the driver could be given none of the originals")
                .with_help("`spirel equiv --device DEVICE FILE FILE` tells why"));
        }
        Ok(report)
    }

    fn seed_of(&self, number: u64) -> u64 {
        stable_hash([self.plan.seed, number].into_iter().flat_map(u64::to_le_bytes))
    }

    fn size(&self, batch: u64) -> u64 {
        BATCH.min(self.variants - batch * BATCH)
    }

    fn batch(
        &self,
        batch: u64,
        runner: &mut Runner<'_>,
        folder: &Folder,
        has_time: impl Fn() -> bool,
    ) -> Result<Tally> {
        let index = batch % self.seeds.len() as u64;
        let seed = &self.seeds[index as usize];
        let mut original = Original::new(&Binary::parse(&seed.words)?, self.env)?;
        original.assume_some(!self.seed_of(batch));
        let oracle = Oracle::new(original, self.plan.compares_results)?;
        let mut batch_of =
            Batch { campaign: self, seed, oracle: &oracle, runner, folder, tally: Tally::default() };

        let unchanged = Variant { words: seed.words.clone(), steps: Vec::new(), refused: Vec::new() };
        match batch_of.judge(&unchanged.words)? {
            Judgement::Failed(fault)
                if batch_of.keep(&format!("original-{index:06}"), unchanged, &fault)? =>
            {
                return Ok(Tally { skipped: self.size(batch), ..Tally::default() });
            }
            Judgement::Uncompared if matches!(self.plan.target, Target::Device(_)) => {
                return Ok(Tally { unfit: self.size(batch), ..Tally::default() });
            }
            _ => {}
        }
        let numbers = batch * BATCH..batch * BATCH + self.size(batch);
        numbers.take_while(|_| has_time()).try_for_each(|number| batch_of.test(number))?;
        Ok(batch_of.tally)
    }
}

/// The work on one batch.
struct Batch<'a, 'b> {
    campaign: &'a Campaign,
    seed: &'a Seed,
    oracle: &'a Oracle,
    runner: &'a mut Runner<'b>,
    folder: &'a Folder,
    tally: Tally,
}

impl Batch<'_, '_> {
    fn judge(&mut self, words: &[u32]) -> Result<Judgement> {
        interrupt::check()?;
        self.oracle.judge(self.runner, words)
    }

    /// Tests a module, and returns its failure if that is like `model`.
    fn fails_like(&mut self, words: &[u32], model: &TargetFailure) -> Result<Option<TargetFailure>> {
        Ok(match self.judge(words)? {
            Judgement::Failed(fault) if fault.is_like(model) => Some(fault),
            _ => None,
        })
    }

    fn test(&mut self, number: u64) -> Result<()> {
        let Campaign { plan, donors, .. } = self.campaign;
        let variant = self.oracle.original.mutate(self.campaign.seed_of(number), plan.steps, donors)?;
        self.tally.tested += 1;
        self.tally.refused_steps += variant.refused.len() as u64;
        for step in &variant.steps {
            *self.tally.kinds.entry(step.kind().into()).or_default() += 1;
        }
        match self.judge(&variant.words)? {
            Judgement::Same => self.tally.compared += 1,
            Judgement::Uncompared => {}
            Judgement::Failed(fault) => _ = self.keep(&format!("variant-{number:09}"), variant, &fault)?,
        }
        Ok(())
    }

    /// Shrinks and stores a finding, if it reproduces. Returns whether it did.
    fn keep(&mut self, name: &str, variant: Variant, fault: &TargetFailure) -> Result<bool> {
        let Some(mut last) = self.fails_like(&variant.words, fault)? else {
            self.tally.unrepeated += 1;
            self.tally.first_unrepeated.get_or_insert_with(|| fault.message.clone());
            return Ok(false);
        };
        let budget = if fault.symptom == Symptom::Hang { HANG_SHRINK_BUDGET } else { SHRINK_BUDGET };
        let original = &self.oracle.original;
        let variant = shrink(original, variant, budget, |words| {
            Ok(self.fails_like(words, fault)?.map(|fault| last = fault).is_some())
        })?;
        let telling = variant.steps.iter().filter(|step| !step.transformation.is_preparation());
        let finding = Finding {
            original: self.seed.name.clone(),
            steps: variant.steps.len(),
            kinds: telling.map(|step| step.kind().into()).collect(),
            reproducer: self.campaign.plan.target.reproducer(original, last.symptom)?,
            fault: last,
        };
        self.folder.store(name, &finding, original, &variant)?;
        Ok(true)
    }
}
