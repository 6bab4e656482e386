//! Donates functions from other modules, made live-safe: they terminate and have no side effect.
//!
//! `transplant` copies a function without anything that could have a side effect or be undefined. It runs twice: to
//! extract a [`Donor`] from its module, and to insert that into the program. Indices and loops are then bounded here.

mod transplant;

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use spirel_core::Diagnostic;
use spirel_core::binary::Binary;
use spirel_core::grammar::{AddressingModel, Capability, MemoryModel};
use spirel_core::text::{AssembleOptions, DisassembleOptions, assemble, disassemble};
use spirel_ir::{Cfg, Function, Module};

use self::transplant::transplant;
use super::prelude::*;
use crate::program::branch_on;

/// How many trips the loops of a donated function make in all, in one call.
const MAX_TRIPS: u32 = 8;
const MAX_INSTRUCTIONS: usize = 150;
/// Each level of calls multiplies the trips.
const MAX_CALLEES: usize = 2;

/// A module that holds one function after some of its callees, as lines of assembly. A step stores it, so that a replay
/// needs no other files.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub(crate) struct Donor(Arc<str>);

impl TryFrom<Vec<String>> for Donor {
    type Error = String;

    fn try_from(lines: Vec<String>) -> Result<Donor, String> {
        let donor = Donor(lines.join("\n").into());
        donor.open().map_err(|error| format!("its donated function is damaged: {}", error.message()))?;
        Ok(donor)
    }
}

impl From<Donor> for Vec<String> {
    fn from(donor: Donor) -> Vec<String> {
        donor.0.lines().map(String::from).collect()
    }
}

impl Donor {
    /// The functions of a valid module that can be donated.
    pub fn all_of(source: &Module) -> impl Iterator<Item = Donor> {
        let is_fit = |function: &&Function| {
            function.insts().count() <= MAX_INSTRUCTIONS && transplant::is_possible(&source.arena, function)
        };
        let fit: Vec<&Function> = source.functions.iter().filter(is_fit).collect();
        let positions: FxHashMap<Id, usize> = fit.iter().map(|function| function.id).zip(0..).collect();
        (0..fit.len()).filter_map(move |at| {
            let named = fit[at].insts().filter_map(|id| positions.get(&source.arena.arg(id, 0)).copied());
            let callees: BTreeSet<usize> = named.filter(|&callee| callee != at).collect();
            let functions = callees.into_iter().take(MAX_CALLEES).chain([at]).map(|at| fit[at]);
            Donor::cut(source, &functions.collect::<Vec<_>>())
        })
    }

    fn cut(source: &Module, functions: &[&Function]) -> Option<Donor> {
        let mut donor = Module::new(source.header.version);
        let is_shader = source.is_structured();
        donor.require(if is_shader { Capability::Shader } else { Capability::Kernel });
        donor.require(Capability::Linkage);
        let memory = if is_shader { MemoryModel::GLSL450 } else { MemoryModel::OpenCL };
        let model = [AddressingModel::Logical.0.into(), memory.0.into()];
        donor.preamble.push(donor.arena.create(Op::MemoryModel, Id::NONE, &model));
        donor.functions = transplant(&source.arena, functions, &mut donor.arena, is_shader);
        let words = donor.emit(u32::MAX).ok()?;
        let options =
            DisassembleOptions { raw_id: true, no_header: true, no_indent: true, ..Default::default() };
        Some(Donor(disassemble(&Binary::parse(&words).ok()?, &options).ok()?.into()))
    }

    fn open(&self) -> Result<Module, Diagnostic> {
        // From 1.6 on, the two targets of a branch must differ, which a donor's need not.
        let target_env = "spv1.5".parse().expect("the environment exists");
        let words = assemble(&self.0, &AssembleOptions { target_env, ..Default::default() })?;
        let rules = spirel_val::Options::new(target_env);
        spirel_val::validate(&words, &rules).map_err(|mut errors| errors.swap_remove(0))?;
        Module::load(&Binary::parse(&words)?)
    }
}

/// Adds live-safe functions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Donate {
    #[serde(rename = "gift")]
    donor: Donor,
}

impl Transform for Donate {
    fn propose(_: &Program, sampler: &mut Sampler<'_>) -> Option<Self> {
        Some(Donate { donor: sampler.rng.pick(sampler.donors)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let mut donor = self.donor.open().ok().filter(|donor| donor.is_structured() || !p.is_structured)?;
        let mut cfg = Cfg::new(donor.is_structured());
        let (is_shader, mut edges) = (p.is_structured, Vec::new());
        for source in &mut donor.functions {
            require!(transplant::is_possible(&donor.arena, source));
            cfg.normalize(&mut donor.arena, source);
            edges.push(loop_edges(&donor.arena, source, &cfg, is_shader)?);
        }

        let sources: Vec<&Function> = donor.functions.iter().collect();
        for (function, edges) in transplant(&donor.arena, &sources, p, is_shader).into_iter().zip(edges) {
            p.declare(function.id);
            p.facts.live_safe.push(function.id);
            let index = p.add_function(function);
            clamp_indices(p, index);
            limit_trips(p, index, &edges);
        }
        Some(())
    }
}

/// The edges on which to count trips: every cycle has one, and a return may be added on each. A continue construct
/// allows no return.
fn loop_edges(
    arena: &spirel_ir::Arena,
    function: &Function,
    cfg: &Cfg,
    is_shader: bool,
) -> Option<Vec<[Block; 2]>> {
    let mut edges = Vec::new();
    for header in function.block_ids().filter(|&block| cfg.loop_end(block).is_some()) {
        if !is_shader {
            edges.extend(cfg.entries_and_latches(header).1.iter().map(|&latch| [latch, header]));
            continue;
        }
        require!(!cfg.in_continue(header) && function.continue_target(arena, header)? != header);
        let merge = function.merge_target(arena, header)?;
        edges
            .extend(cfg.successors(header).iter().filter(|&&next| next != merge).map(|&next| [header, next]));
    }
    Some(edges)
}

fn clamp_indices(p: &mut Program, function: usize) {
    for block in p.function(function).block_ids() {
        let body = std::mem::take(&mut p.edit(function).1[block].body);
        let mut end = p.end_of(function, block);
        for id in body {
            let mut ty = p.pointee(p.arg(id, 0));
            let index_count = if p.op(id) == Op::AccessChain { p.operands(id).len() } else { 0 };
            for position in 1..index_count {
                let (index, count) = (p.arg(id, position), p.element_count(ty).unwrap_or(1));
                let known = p.constant_index(index).filter(|&index| index < count);
                if known.is_none() {
                    p.operands_mut(id)[position] = p.clamp_index(&mut end, index, count).into();
                }
                ty = p.element_type(ty, known.unwrap_or(0));
            }
            p.place_at(&mut end, id);
        }
    }
}

fn limit_trips(p: &mut Program, index: usize, edges: &[[Block; 2]]) {
    if edges.is_empty() {
        return;
    }
    let (one, limit, bool_type) = (p.u32_constant(1), p.u32_constant(MAX_TRIPS), p.bool_type());
    let counter = p.add_variable(index, p.ty(one), false);
    for &[from, to] in edges {
        let (arena, function) = p.edit(index);
        let guard = function.interpose(arena, to, &[from]);
        let mut end = p.end_of(index, guard);
        let count = p.load_from(&mut end, counter);
        let count = p.compute(&mut end, Op::IAdd, p.ty(one), &[count, one]);
        p.store(&mut end, counter, count);
        let is_spent = p.compute(&mut end, Op::UGreaterThan, bool_type, &[count, limit]);
        let onward = p.split(end);
        let exit_block = p.add_block_to(index, onward);
        p.return_zero(index, p.function(index)[exit_block].terminator);
        let merge = p.is_structured.then_some(onward);
        branch_on(p.edit(index), guard, is_spent, [exit_block, onward], merge);
    }
}
