//! Sums the folders of a campaign, and deduplicates its findings into groups that probably have one cause each.
//!
//! Findings whose message has a signature are grouped by that. The others are grouped by their sets of transformations:
//! the finding with the fewest starts a group, which takes every finding whose set is a superset.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result};

use super::Tally;
use super::folder::{self, Finding, Manifest};
use crate::files::cannot;
use crate::name::stable_hash;

/// Findings that probably have one cause.
pub struct Group {
    /// The name of the group's folder.
    name: String,
    /// The group's smallest finding, and where that is stored.
    example: Finding,
    folder: PathBuf,
    count: usize,
}

/// What a campaign has shown so far. It does not depend on how the work was split.
pub struct Report {
    manifest: Manifest,
    /// The sum of all batches.
    pub tally: Tally,
    /// The findings.
    pub groups: Vec<Group>,
}

impl Group {
    fn start(folder: PathBuf, example: Finding) -> Group {
        let (symptom, signature) = (example.fault.symptom, example.fault.signature());
        let name = match &example.kinds {
            _ if !signature.is_empty() => format!("{symptom}-{:08x}", stable_hash(signature.bytes()) as u32),
            kinds if kinds.is_empty() => {
                format!("{symptom}-{}", folder.file_name().unwrap_or_default().display())
            }
            kinds => kinds.iter().take(8).fold(symptom.to_string(), |name, kind| format!("{name}-{kind}")),
        };
        // The name comes from a file, and must not lead out of the folder.
        let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_");
        Group { name, example, folder, count: 1 }
    }

    fn takes(&self, finding: &Finding) -> bool {
        let Finding { fault, kinds, original, .. } = &self.example;
        let has_same_cause = match kinds {
            _ if !fault.signature().is_empty() => true,
            kinds if kinds.is_empty() => *original == finding.original,
            kinds => kinds.is_subset(&finding.kinds),
        };
        fault.is_like(&finding.fault) && has_same_cause
    }
}

impl Report {
    /// Reads one or more folders of the same campaign. What several of them hold counts once.
    pub fn of(paths: &[&Path]) -> Result<Report> {
        let manifest = folder::manifest(paths[0])?;
        let (mut records, mut findings) = (BTreeMap::new(), BTreeMap::new());
        for path in paths {
            if folder::manifest(path)? != manifest {
                let message =
                    format!("{} and {} hold different campaigns", paths[0].display(), path.display());
                return Err(Diagnostic::new("other-campaign", message));
            }
            folder::records(path)?.into_values().for_each(|record| folder::merge(&mut records, record));
            let found = folder::findings(path)?.into_iter();
            findings.extend(found.map(|found| (found.0.file_name().map(ToOwned::to_owned), found)));
        }
        let mut tally = Tally::default();
        records.into_values().for_each(|record| tally.add(record.tally));

        let mut findings: Vec<(PathBuf, Finding)> = findings.into_values().collect();
        findings.sort_by_key(|(_, finding)| (finding.fault.symptom, finding.kinds.len(), finding.steps));
        let mut groups: Vec<Group> = Vec::new();
        for (folder, finding) in findings {
            match groups.iter_mut().find(|group| group.takes(&finding)) {
                Some(group) => group.count += 1,
                None => groups.push(Group::start(folder, finding)),
            }
        }
        Ok(Report { manifest, tally, groups })
    }

    /// Makes `out` a folder of the same campaign, which holds all that `paths` do.
    pub fn merge(paths: &[&Path], out: &Path) -> Result<Report> {
        folder::claim(out, &Report::of(paths)?.manifest)?;
        paths.iter().try_for_each(|path| folder::take_in(out, path))?;
        Report::conclude(out)
    }

    /// Reads one folder, and copies the smallest finding of each group to a folder of its own there.
    pub(super) fn conclude(path: &Path) -> Result<Report> {
        let report = Report::of(&[path])?;
        report.write_groups(path).map(|()| report)
    }

    fn write_groups(&self, path: &Path) -> Result<()> {
        let root = path.join(folder::GROUPS);
        for old in folder::entries(&root)? {
            if folder::is_finding(&old) && !self.groups.iter().any(|group| old.ends_with(&group.name)) {
                // Another shard may be removing it too.
                let _ = fs::remove_dir_all(old);
            }
        }
        for group in &self.groups {
            let place = root.join(&group.name);
            fs::create_dir_all(&place).map_err(cannot("make", &place))?;
            folder::copy_files(&group.folder, &place)?;
        }
        Ok(())
    }
}

impl Tally {
    fn add(&mut self, other: Tally) {
        self.tested += other.tested;
        self.compared += other.compared;
        self.skipped += other.skipped;
        self.unfit += other.unfit;
        self.first_unrepeated = self.first_unrepeated.take().or(other.first_unrepeated);
        self.unrepeated += other.unrepeated;
        self.refused_steps += other.refused_steps;
        other.kinds.into_iter().for_each(|(kind, count)| *self.kinds.entry(kind).or_default() += count);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { tested, compared, skipped, unfit, unrepeated, refused_steps, ref kinds, .. } = self.tally;
        writeln!(f, "variants tested: {tested}")?;
        writeln!(f, "with results that were compared and agree: {compared}")?;
        writeln!(f, "steps applied: {}, of {} kinds", kinds.values().sum::<u64>(), kinds.len())?;
        let remarks = [
            ("variants skipped, as the target fails on their original", skipped),
            ("variants skipped, as the driver cannot be given their original", unfit),
            ("steps that the validator refused", refused_steps),
            ("failures that did not happen again", unrepeated),
        ];
        for (remark, count) in remarks.into_iter().filter(|remark| remark.1 > 0) {
            writeln!(f, "{remark}: {count}")?;
        }
        if let Some(message) = &self.tally.first_unrepeated {
            writeln!(f, "  the first: {}", indented(message))?;
        }
        writeln!(f, "groups of findings: {}", self.groups.len())?;
        for Group { name, example, count, .. } in &self.groups {
            writeln!(f, "\n{name}\n  {}", indented(&example.fault.message))?;
            writeln!(
                f,
                "  findings: {count}; steps in the smallest: {}; from {}",
                example.steps,
                one_line(&example.original)
            )?;
            writeln!(f, "  {}", one_line(&example.reproducer))?;
        }
        Ok(())
    }
}

/// Formats a target's message. Later lines are indented, so that none can pass for a line of the report.
fn indented(message: &str) -> String {
    message.lines().map(one_line).collect::<Vec<_>>().join("\n    ")
}
