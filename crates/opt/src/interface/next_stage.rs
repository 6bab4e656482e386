//! `--next-stage`: checks that the module fits the stages that may follow it, and removes the outputs that none reads.
//!
//! The next stages stay as they are. So an output that one declares but none reads loses its stores and stays declared,
//! as the interfaces must still match.

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::binary::Binary;
use spirel_core::grammar::{ExecutionModel as Model, StorageClass};
use spirel_core::{Diagnostic, Result};
use spirel_ir::Module;

use super::built_ins;
use super::matching::{self, Findings, Side};
use super::outputs::{self, Readers, successors};
use super::variables::{Interface, Variable};
use crate::options::NextStage;
use crate::pass_context::PassContext;
use crate::{dce, groups, unvalidated};

/// The most pairs of entry points that are tried for a match. A module with more is not refused.
const MAX_PAIRS: usize = 1024;

fn load(stage: &NextStage, is_trusted: bool) -> Result<Module> {
    let loaded = Binary::parse_with_max_id_bound(&stage.words, u32::MAX).and_then(|binary| {
        match binary.insts().find(|inst| !is_trusted && inst.op().entry().is_none()) {
            Some(inst) => {
                Err(Diagnostic::new("unknown-opcode", format!("the opcode {} is unknown", inst.op().0)))
            }
            None => Module::load(&binary).and_then(|next| {
                unvalidated::check(&next).map_err(|(_, error)| error)?;
                Ok(next)
            }),
        }
    });
    let mut next = loaded.map_err(|error| {
        let message = format!("the next stage, {}, cannot be read: {}", stage.name, error.message());
        Diagnostic::new("bad-next-stage", message)
    })?;
    groups::flatten(&mut next);
    Ok(next)
}

/// The entry points of a module, under one name.
fn sides<'a>(name: &'a str, module: &'a Module, interface: &'a Interface) -> Vec<Side<'a>> {
    interface.entries.iter().map(|entry| Side { name, module, interface, entry }).collect()
}

/// Requires that some entry point of `next` fits one of `own` that it can follow, and returns the warnings about those
/// two. Nothing says which other pairs the application makes.
fn check(own: &[Side<'_>], next: &[Side<'_>], name: &str) -> Result<Vec<String>> {
    let pairs = own.iter().flat_map(|&producer| next.iter().map(move |&consumer| (producer, consumer)));
    let pairs =
        pairs.filter(|(producer, consumer)| successors(producer.entry.model).contains(&consumer.entry.model));
    let mut errors = Vec::new();
    for (tried, (producer, consumer)) in pairs.enumerate() {
        if tried == MAX_PAIRS {
            return Ok(vec![format!(
                "the next stage, {name}, is not matched, as there are too many entry points"
            )]);
        }
        let mut findings = Findings::default();
        matching::check(producer, consumer, &mut findings);
        built_ins::check(producer, consumer, &mut findings);
        if findings.errors.is_empty() {
            return Ok(findings.warnings);
        } else if errors.is_empty() {
            errors = findings.errors;
        }
    }
    Err(match errors.split_first() {
        Some((first, others)) => first.clone().with_notes(others.iter().map(Diagnostic::message)),
        None => {
            let message = format!("no entry point of {name} can follow one of this module in a pipeline");
            Diagnostic::new("bad-next-stage", message)
        }
    })
}

/// Adds the inputs of each entry point of a module to those of its stage.
fn add_readers(readers: &mut BTreeMap<Model, Readers>, module: &Module, interface: &Interface) {
    interface.entries.iter().for_each(|entry| _ = readers.entry(entry.model).or_default());
    for input in interface.variables(StorageClass::Input) {
        let read = input.read_lanes();
        for &model in BTreeSet::from_iter(&input.models) {
            readers.entry(model).or_default().add(&module.arena, input, &read);
        }
    }
}

pub(crate) fn remove_unread(pcx: &mut PassContext<'_>, name: &str) -> Result<()> {
    if pcx.options.next_stages.is_empty() {
        return Err(Diagnostic::new("bad-next-stage", format!("the next stage, {name}, has not been read")));
    }
    let (own, mut readers) = (Interface::of(pcx.module), BTreeMap::new());
    for stage in &pcx.options.next_stages {
        let module = load(stage, pcx.options.trust_input)?;
        let (interface, label) = (Interface::of(&module), format!("the next stage {}", stage.name));
        let next = sides(&label, &module, &interface);
        pcx.stats.warnings.extend(check(&sides("this module", pcx.module, &own), &next, &stage.name)?);
        add_readers(&mut readers, &module, &interface);
    }
    let given: BTreeSet<Model> = readers.keys().copied().collect();
    // The module's own entry points may follow too.
    add_readers(&mut readers, pcx.module, &own);

    let has_next = |&model: &Model| successors(model).iter().any(|next| given.contains(next));
    let readers_of = |output: &Variable| {
        let mut all = Readers::default();
        let next = output.models.iter().flat_map(|&model| successors(model));
        next.filter_map(|next| readers.get(next)).for_each(|more| all.extend(more));
        all
    };
    let outputs = own.variables(StorageClass::Output).filter(|output| output.models.iter().all(has_next));
    let outputs = outputs.map(|output| (output, readers_of(output)));
    let changed = outputs::remove_unread(pcx.module, outputs, !pcx.options.preserve_interface);
    pcx.end_stage("next-stage", changed);
    if changed {
        pcx.each_function("dead-code", dce::run);
        dce::remove_unused(pcx, |arena, id| arena.is_constant(id));
    }
    Ok(())
}
