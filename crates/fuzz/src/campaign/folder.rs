//! The folder of a campaign, which is a stored format.
//!
//! A kill must lose nothing and corrupt nothing. So a finding is written aside and renamed into place, a batch is
//! recorded only after its findings, and a line of the journal that was cut short is ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use spirel_core::{Diagnostic, Result};

use super::{Campaign, Plan, Tally};
use crate::files::{self, cannot};
use crate::harness::TargetFailure;
use crate::json::{json, parse_versioned};
use crate::name::stable_hash;
use crate::steps::fingerprint;
use crate::{KnownUniform, Original, Variant, difference};

/// The newest format of campaign folders.
const FORMAT_VERSION: u32 = 1;
const MANIFEST: &str = "campaign.json";
const JOURNALS: &str = "journals";
const FINDINGS: &str = "findings";
pub(super) const GROUPS: &str = "groups";
const FINDING: &str = "finding.json";

#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Manifest {
    format: u32,
    #[serde(flatten)]
    plan: Plan,
    /// A fingerprint of the seeds, the donors and the environment.
    inputs: String,
}

/// One line of a journal.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub batch: u64,
    /// How many of its variants were done. It is short if the variants or the time ran out, until the campaign goes on.
    pub size: u64,
    #[serde(flatten)]
    pub tally: Tally,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Finding {
    #[serde(flatten)]
    pub fault: TargetFailure,
    pub original: String,
    /// How many steps shrinking left.
    pub steps: usize,
    /// Their kinds, without those that only prepare.
    pub kinds: BTreeSet<String>,
    pub reproducer: String,
}

pub(super) struct Folder {
    path: PathBuf,
    journal_path: PathBuf,
    journal: File,
}

impl Folder {
    /// Makes the folder, or checks that it holds the same campaign.
    pub fn open(path: &Path, campaign: &Campaign) -> Result<Folder> {
        let seeds: Vec<String> = campaign.seeds.iter().map(|seed| fingerprint(&seed.words)).collect();
        let inputs = json(&(seeds, &campaign.donors, campaign.env.map(|env| env.name)));
        let inputs = format!("{:016x}", stable_hash(inputs.bytes()));
        let wanted = Manifest { format: FORMAT_VERSION, plan: campaign.plan.clone(), inputs };
        claim(path, &wanted)?;

        let (shard, shards) = campaign.shard;
        Folder::with_journal(path, &format!("{shard}-of-{shards}"))
    }

    fn with_journal(path: &Path, name: &str) -> Result<Folder> {
        let journal_path = path.join(JOURNALS).join(format!("{name}.jsonl"));
        let journal = File::options().create(true).append(true).open(&journal_path);
        Ok(Folder {
            path: path.into(),
            journal: journal.map_err(cannot("write", &journal_path))?,
            journal_path,
        })
    }

    pub fn record(&self, record: &Record) -> Result<()> {
        // The first line break ends whatever a kill cut short. One write keeps the lines of threads apart.
        let line = format!("\n{}", json(record));
        (&self.journal).write_all(line.as_bytes()).map_err(cannot("write", &self.journal_path))
    }

    pub fn store(&self, name: &str, finding: &Finding, original: &Original, variant: &Variant) -> Result<()> {
        add_finding(&self.path, name.as_ref(), |aside| {
            files::write(&aside.join(FINDING), json(finding) + "\n")?;
            files::write_words(&aside.join("original.spv"), original.words())?;
            files::write_words(&aside.join("variant.spv"), &variant.words)?;
            files::write(&aside.join("steps.json"), original.steps_file(&variant.steps).to_text())?;
            if !original.uniforms().is_empty() {
                files::write(&aside.join("facts.json"), KnownUniform::file_of(original.uniforms()))?;
            }
            files::write(&aside.join("variant.diff"), difference(original, variant)?)?;
            files::write(&aside.join("reproduce.sh"), format!("{}\n", finding.reproducer))
        })
    }
}

/// Lets `fill` write the files of a finding, unless `path` has that one.
fn add_finding(path: &Path, name: &OsStr, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let place = path.join(FINDINGS).join(name);
    if place.exists() {
        return Ok(());
    }
    let aside = place.with_file_name(format!(".{}", name.display()));
    fs::create_dir_all(&aside).map_err(cannot("make", &aside))?;
    let stored = fill(&aside).and_then(|()| fs::rename(&aside, &place).map_err(cannot("write", &place)));
    stored.inspect_err(|_| drop(fs::remove_dir_all(&aside)))
}

/// Copies the files of the folder `from`.
pub(super) fn copy_files(from: &Path, to: &Path) -> Result<()> {
    let copy =
        |file: PathBuf| files::write(&to.join(file.file_name().unwrap_or_default()), files::read(&file)?);
    entries(from)?.into_iter().try_for_each(copy)
}

/// Gives the campaign in `path` what the one in `other` has found and done.
pub(super) fn take_in(path: &Path, other: &Path) -> Result<()> {
    refuse_links(other)?;
    for finding in entries(&other.join(FINDINGS))? {
        add_finding(path, finding.file_name().unwrap_or_default(), |aside| copy_files(&finding, aside))?;
    }
    let (known, merged) = (records(path)?, Folder::with_journal(path, "merged")?);
    let is_new = |record: &&Record| known.get(&record.batch).is_none_or(|known| known.size < record.size);
    records(other)?.values().filter(is_new).try_for_each(|record| merged.record(record))
}

/// Marks `path` as the folder of this campaign, unless it is that of another, or holds other files.
pub(super) fn claim(path: &Path, wanted: &Manifest) -> Result<()> {
    refuse_links(path)?;
    let is_ours = |entry: &PathBuf| [JOURNALS, FINDINGS].iter().any(|name| entry.ends_with(name));
    let has_strangers = !entries(path)?.iter().all(is_ours);
    if has_strangers && manifest(path)? != *wanted {
        let message =
            format!("{} holds a campaign with another target, other seeds or other settings", path.display());
        return Err(Diagnostic::new("other-campaign", message)
            .with_help("give the same arguments, or another folder"));
    }
    for folder in [JOURNALS, FINDINGS].map(|name| path.join(name)) {
        fs::create_dir_all(&folder).map_err(cannot("make", &folder))?;
    }
    if has_strangers {
        return Ok(());
    }
    // Shards may share a folder, and none of them must see half of this file.
    files::replace(&path.join(MANIFEST), json(wanted) + "\n")
}

/// A folder may come from a stranger, whose links would have us copy, replace or remove files elsewhere.
fn refuse_links(path: &Path) -> Result<()> {
    let mut pending = [JOURNALS, FINDINGS, GROUPS].map(|name| path.join(name)).to_vec();
    while let Some(path) = pending.pop() {
        if path.is_symlink() {
            let message = format!("{} is a symbolic link, which no campaign makes", path.display());
            return Err(
                Diagnostic::new("bad-file", message).with_help("remove it, or put a copy in its place")
            );
        }
        pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
    }
    Ok(())
}

/// Whether `path` holds a finding, and not something of the user's.
pub(super) fn is_finding(path: &Path) -> bool {
    path.join(FINDING).exists()
}

pub(super) fn manifest(path: &Path) -> Result<Manifest> {
    let file = path.join(MANIFEST);
    if !file.exists() {
        let message = format!("{} is not the folder of a campaign, as it has no {MANIFEST}", path.display());
        return Err(Diagnostic::new("not-a-campaign", message));
    }
    parse_versioned(
        &spirel_core::text::to_utf8(&files::read(&file)?)?,
        "the manifest of a campaign",
        FORMAT_VERSION,
    )
    .map_err(|error| error.about(&file.display().to_string()))
}

/// What a folder holds, sorted, without what is hidden. A missing folder is empty.
pub(super) fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
    let shown = listed.map_err(cannot("read", folder))?.into_iter();
    let shown = shown.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let mut paths: Vec<PathBuf> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

/// Keeps the fullest record of each batch.
pub(super) fn merge(records: &mut BTreeMap<u64, Record>, record: Record) {
    if records.get(&record.batch).is_none_or(|known| known.size < record.size) {
        records.insert(record.batch, record);
    }
}

pub(super) fn records(path: &Path) -> Result<BTreeMap<u64, Record>> {
    let mut records = BTreeMap::new();
    for journal in entries(&path.join(JOURNALS))? {
        for line in files::read(&journal)?.split(|&byte| byte == b'\n') {
            serde_json::from_slice(line).into_iter().for_each(|record| merge(&mut records, record));
        }
    }
    Ok(records)
}

/// Each finding, with its folder.
pub(super) fn findings(path: &Path) -> Result<Vec<(PathBuf, Finding)>> {
    let read = |folder: PathBuf| {
        let file = folder.join(FINDING);
        let finding = serde_json::from_slice(&files::read(&file)?)
            .map_err(|error| cannot("read", &file)(error.into()))?;
        Ok((folder, finding))
    };
    entries(&path.join(FINDINGS))?.into_iter().map(read).collect()
}
