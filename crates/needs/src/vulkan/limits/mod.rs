//! What a module asks of a device's limits.
//!
//! `table` lists the limits. `resources`, `interfaces` and `workgroups` measure each entry point from the module's
//! reflection, and `operands` reads the instructions whose constants are limited. Specialisation constants count with
//! their defaults. Sums saturate, so an absurd module asks for too much and never for too little.

mod interfaces;
mod operands;
mod resources;
mod table;
mod workgroups;

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::binary::Inst;
use spirel_core::grammar::{Capability, ExecutionMode, Op};
use spirel_core::view::View;
use spirel_core::{Result, Version};
use spirel_reflect::{Constants, EntryPoint, Reflection, Stage};

pub use self::table::{Bound, Limit};
use super::{Demand, Provider, Setting, Way};
use crate::Site;

/// The largest demand on each limit.
pub(super) fn demands(view: &View<'_, '_>) -> Result<Vec<Demand>> {
    let reflection = spirel_reflect::reflect(view.binary, |entry| Stage::of(entry.model).is_some())?;
    let declared = view.binary.preamble().filter(|inst| inst.op() == Op::Capability);
    let mut limits = Limits {
        view,
        reflection: &reflection,
        constants: Constants::new(view),
        capabilities: declared.filter_map(|inst| inst.operands().first().copied().map(Capability)).collect(),
        has_workgroup_matrix: false,
        largest: BTreeMap::new(),
    };
    view.binary.insts().for_each(|inst| limits.operands(inst));
    limits.shader_records();
    let sites: BTreeMap<_, _> =
        view.entry_points.iter().map(|it| ((it.function, it.model), it.inst)).collect();
    for entry in &reflection.entry_points {
        let shader = Shader { entry, site: sites[&(entry.function, entry.model)].into() };
        limits.resources(shader);
        limits.interfaces(shader);
        limits.workgroups(shader);
    }
    let demand = |((limit, element), (amount, cause, site)): (_, (_, &str, _))| {
        let setting = Some(Setting::Limit(Bound { limit, element, amount }));
        let ways = vec![Way { provider: Provider::Core(Version::V1_0), setting }];
        Demand { ways, cause: cause.into(), site: Some(site) }
    };
    Ok(limits.largest.into_iter().map(demand).collect())
}

/// An entry point, and where it is declared.
#[derive(Clone, Copy)]
struct Shader<'r> {
    entry: &'r EntryPoint,
    site: Site,
}

/// A limit, and perhaps one element of it.
type Subject = (Limit, Option<usize>);

struct Limits<'a, 'b> {
    view: &'b View<'a, 'b>,
    reflection: &'b Reflection,
    constants: Constants<'a, 'b>,
    capabilities: BTreeSet<Capability>,
    /// Whether there is a cooperative matrix of a whole workgroup.
    has_workgroup_matrix: bool,
    /// The amount, with its first cause.
    largest: BTreeMap<Subject, (u64, &'static str, Site)>,
}

impl<'a> Limits<'a, '_> {
    fn ask(&mut self, limit: Limit, amount: u64, cause: &'static str, site: Site) {
        self.ask_of((limit, None), amount, cause, site);
    }

    /// Asks each element of a limit for its amount, unless that is 1.
    fn ask_each(
        &mut self,
        limit: Limit,
        amounts: impl IntoIterator<Item = u64>,
        cause: &'static str,
        site: Site,
    ) {
        for (element, amount) in amounts.into_iter().enumerate().filter(|&(_, amount)| amount > 1) {
            self.ask_of((limit, Some(element)), amount, cause, site);
        }
    }

    fn ask_of(&mut self, subject: Subject, amount: u64, cause: &'static str, site: Site) {
        if amount > self.largest.get(&subject).map_or(0, |known| known.0) {
            self.largest.insert(subject, (amount, cause, site));
        }
    }

    /// Where a variable is declared.
    fn site(&self, shader: Shader<'_>, variable: u32) -> Site {
        self.view.binary.definition(variable).map_or(shader.site, Site::from)
    }

    fn mode(&self, shader: Shader<'_>, mode: ExecutionMode) -> Option<(&'a [u32], Inst<'a>)> {
        self.view.mode(shader.entry.function, mode).last().map(|mode| (mode.args, mode.inst))
    }

    /// The literal of an execution mode, or 0.
    fn mode_value(&self, shader: Shader<'_>, mode: ExecutionMode) -> u64 {
        self.mode(shader, mode).and_then(|(args, _)| args.first().copied()).unwrap_or(0).into()
    }

    /// Asks `limit` for the literal of an execution mode.
    fn ask_for_mode(&mut self, shader: Shader<'_>, limit: Limit, mode: ExecutionMode, cause: &'static str) {
        if let Some((&[value], inst)) = self.mode(shader, mode) {
            self.ask(limit, value.into(), cause, inst.into());
        }
    }
}

fn sum(amounts: impl IntoIterator<Item = u64>) -> u64 {
    amounts.into_iter().fold(0, u64::saturating_add)
}

fn product(amounts: impl IntoIterator<Item = u64>) -> u64 {
    amounts.into_iter().fold(1, u64::saturating_mul)
}
