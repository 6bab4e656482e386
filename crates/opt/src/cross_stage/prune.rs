//! Removes the varyings, and the lanes of them, that the next stage does not need or can do without.
//!
//! A lane that is always one constant is forwarded into the next stage. A lane that duplicates another is read from
//! that one, if both are qualified alike at both ends. What stays keeps its location, until `pack` moves it.

use rustc_hash::FxHashMap;
use spirel_core::Version;
use spirel_core::grammar::{Decoration, ExecutionModel as Model, Op, StorageClass};
use spirel_core::scalar::number::decode_float;
use spirel_ir::{Id, Module};

use super::Pipeline;
use super::demand::{self, Demand};
use super::link::{End, Group, Link, Port, Varying};
use super::values::Segments;
use crate::edit;
use crate::interface::layout::{Mask, Qualifiers};
use crate::interface::outputs::{self, Readers};
use crate::interface::split::{Route, Split};
use crate::interface::variables::{AccessKind, Variable};
use crate::options::Options;

/// The smallest thing that is removed from a varying. A finer grain saves more components, but may add instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grain {
    Lanes,
    Leaves,
    Variables,
}

/// What the next stage reads in place of a lane.
#[derive(Clone, Copy)]
enum Forward<'a> {
    Constant(u64),
    /// A lane of another input, which belongs to the group at this position.
    Duplicate(usize, Port<'a>, u32),
}

/// The new form of one varying.
pub(super) struct Plan<'a> {
    /// The lanes that are still passed.
    kept: Mask,
    /// Whether the next stage still reads any of them.
    has_input: bool,
    /// Whether each of them becomes a scalar of its own.
    is_cut: bool,
    forwards: [Option<Forward<'a>>; 4],
}

impl Plan<'_> {
    /// Keeps every lane.
    pub fn whole(varying: &Varying<'_>, is_cut: bool) -> Self {
        Plan {
            kept: varying.output.leaf().all_lanes(),
            has_input: varying.input.is_some(),
            is_cut,
            forwards: [None; 4],
        }
    }

    /// The lanes of each part of an end, and the lane at which that starts.
    fn parts(&self, varying: &Varying<'_>, port: Port<'_>) -> Vec<(Mask, u32)> {
        let all = port.leaf().all_lanes();
        match self.kept {
            0 => Vec::new(),
            _ if self.is_cut => (0..port.leaf().lanes).map(|lane| (1 << lane, lane)).collect(),
            kept if kept == varying.output.leaf().all_lanes() => vec![(all, 0)],
            kept => vec![(kept, 0)],
        }
    }
}

impl Pipeline {
    fn demand(&self, link: &Link) -> Demand {
        let consumer = &link.consumer;
        demand::of(self.module(consumer), &consumer.info, &consumer.listed(StorageClass::Input))
    }

    /// Removes the stores that the next stage does not need, and the outputs that it does not declare. Returns whether
    /// anything changed.
    pub(super) fn remove_unread(&mut self, link: &Link) -> bool {
        let (demand, mut readers) = (self.demand(link), Readers::default());
        for input in link.consumer.listed(StorageClass::Input) {
            readers.add(&self.module(&link.consumer).arena, input, &demand[&input.id]);
        }
        let mut outputs = link.producer.listed(StorageClass::Output);
        outputs.retain(|output| output.models.len() == 1);
        let module = self.module_mut(&link.producer);
        let is_private =
            |output: &mut &Variable| readers.ignore(output) && can_be_private(module, &link.producer, output);
        let private: Vec<&Variable> = outputs.extract_if(.., is_private).collect();
        make_private(module, &private);
        outputs::remove_unread(module, outputs.into_iter().map(|output| (output, readers.clone())), true)
            || !private.is_empty()
    }

    /// Narrows, forwards and splits the varyings of a link. Returns whether anything changed.
    pub(super) fn narrow(&mut self, link: &Link, grain: Grain, options: &Options) -> bool {
        let Some(groups) = link.groups(self).filter(|_| grain != Grain::Variables) else { return false };
        let plans = self.plan(link, &groups, grain, options);
        let shrinks = |(varying, plan): (&Varying<'_>, &Plan<'_>)| {
            plan.kept != varying.output.leaf().all_lanes() || plan.has_input != varying.input.is_some()
        };
        // An aggregate that is only accessed leaf by leaf is split at no cost, and can then be packed.
        let splits_freely = |group: &Group<'_>| {
            group.can_split
                && !group.is_vector()
                && group
                    .variables()
                    .flat_map(|variable| &variable.accesses)
                    .all(|access| access.leaves.len() == 1)
        };
        let changes = |(group, plans): (&Group<'_>, &Vec<Plan<'_>>)| {
            splits_freely(group) || group.varyings.iter().zip(plans).any(shrinks)
        };
        let mut chosen: Vec<bool> = groups.iter().zip(&plans).map(changes).collect();
        for forward in plans.iter().flatten().flat_map(|plan| plan.forwards).flatten() {
            if let Forward::Duplicate(group, ..) = forward {
                chosen[group] = true;
            }
        }
        let changes: Vec<_> = groups.iter().zip(plans).zip(chosen).filter(|it| it.1).map(|it| it.0).collect();
        self.apply(link, &changes)
    }

    fn plan<'a>(
        &self,
        link: &Link,
        groups: &[Group<'a>],
        grain: Grain,
        options: &Options,
    ) -> Vec<Vec<Plan<'a>>> {
        let (producer, consumer) = (self.module(&link.producer), &self.module(&link.consumer).arena);
        let (demand, segments) = (self.demand(link), Segments::of(producer));
        // A driver may compile an expression differently once it knows more of the operands.
        let is_invariant = |output: &&Variable| output.qualifiers.contains(Qualifiers::INVARIANT);
        let may_forward = !link.consumer.listed(StorageClass::Output).iter().any(is_invariant);
        let read_back: FxHashMap<Id, Vec<Mask>> = groups
            .iter()
            .flat_map(|group| &group.outputs)
            .map(|output| (output.id, output.read_lanes()))
            .collect();
        let mut passed = FxHashMap::default();
        let mut plan = |group: usize, varying: &Varying<'a>| {
            let (output, whole) = (varying.output, Plan::whole(varying, false));
            if varying.is_rigid {
                return whole;
            }
            let mut plan =
                Plan { kept: read_back[&output.variable.id][output.at], has_input: false, ..whole };
            let mut keys = Vec::new();
            for (input, lane) in
                varying.input.into_iter().flat_map(|input| (0..4).map(move |lane| (input, lane)))
            {
                if demand[&input.variable.id][input.at] >> lane & 1 == 0 {
                    continue;
                }
                let writes = segments.writes(&producer.arena, output, lane);
                let constant =
                    writes.constant().filter(|&bits| is_kept_exactly(link, varying, bits, options));
                let vertices = consumer.element_count(consumer.pointee(input.variable.id));
                let shape = (input.leaf().number, vertices.filter(|_| input.variable.is_arrayed));
                let key = (output.leaf().qualifiers, input.leaf().qualifiers, shape, writes);
                let own = keys.iter().find(|(other, _)| *other == key).map(|&(_, forward)| forward);
                let forward = constant.map(Forward::Constant).or(passed.get(&key).copied()).or(own);
                plan.forwards[lane as usize] = forward.filter(|_| may_forward);
                if plan.forwards[lane as usize].is_none() {
                    (plan.kept, plan.has_input) = (plan.kept | 1 << lane, true);
                    keys.push((key, Forward::Duplicate(group, input, lane)));
                }
            }
            passed.extend(keys);
            if grain == Grain::Leaves && plan.kept != 0 {
                plan.kept = whole.kept;
            }
            if plan.kept == whole.kept && plan.has_input { whole } else { plan }
        };
        let mut of_group = |(at, group): (usize, &Group<'a>)| {
            group.varyings.iter().map(|varying| plan(at, varying)).collect()
        };
        groups.iter().enumerate().map(&mut of_group).collect()
    }

    /// Gives each of these groups its new form, at both ends. Returns whether there is one.
    pub(super) fn apply(&mut self, link: &Link, changes: &[(&Group<'_>, Vec<Plan<'_>>)]) -> bool {
        if changes.is_empty() {
            return false;
        }
        let varyings = || changes.iter().flat_map(|(group, plans)| group.varyings.iter().zip(plans));
        for (end, is_input) in [(&link.producer, false), (&link.consumer, true)] {
            let (module, mut split) = (self.module_mut(end), Split::default());
            let variables =
                changes.iter().flat_map(|(group, _)| if is_input { &group.inputs } else { &group.outputs });
            variables.for_each(|variable| split.replace(variable));
            for (varying, plan) in varyings() {
                let port =
                    if is_input { varying.input.filter(|_| plan.has_input) } else { Some(varying.output) };
                let Some(port) = port else { continue };
                for (lanes, first) in plan.parts(varying, port) {
                    split.add_part(&mut module.arena, port.variable, port.at, lanes, first);
                }
            }
            for (input, plan) in
                varyings().filter_map(|(varying, plan)| Some((varying.input.filter(|_| is_input)?, plan)))
            {
                for (forward, lane) in plan.forwards.iter().zip(0..) {
                    let route = match *forward {
                        Some(Forward::Constant(bits)) => Route::Constant(bits),
                        Some(Forward::Duplicate(_, other, lane)) => {
                            split.routes(other.variable, other.at)[lane as usize]
                        }
                        None => continue,
                    };
                    split.route(input.variable, input.at, lane, route);
                }
            }
            split.apply(module);
        }
        true
    }
}

/// Whether the constant may stand for what the next stage receives. Interpolation rounds, and turns an infinity into a
/// NaN.
fn is_kept_exactly(link: &Link, varying: &Varying<'_>, bits: u64, options: &Options) -> bool {
    let (output, qualifiers) =
        (varying.output.leaf(), varying.input.map(|input| input.leaf().qualifiers).unwrap_or_default());
    let is_interpolated = link.consumer.stage.model == Model::Fragment
        && output.number.is_float
        && !qualifiers.intersects(Qualifiers::FLAT | Qualifiers::PER_VERTEX | Qualifiers::PER_PRIMITIVE);
    let is_exact = options.strict_float || output.qualifiers.contains(Qualifiers::INVARIANT);
    !is_interpolated || !is_exact && decode_float(bits, output.number.width as u8).is_finite()
}

/// Whether an output that its shader reads back can become a private variable. It cannot where invocations share it.
fn can_be_private(module: &Module, end: &End, output: &Variable) -> bool {
    let arena = &module.arena;
    matches!(end.stage.model, Model::Vertex | Model::TessellationEvaluation | Model::Geometry)
        && !output.escapes
        && output.accesses.iter().any(|access| access.reads())
        && output.accesses.iter().all(|access| matches!(access.kind, AccessKind::Load | AccessKind::Store))
        && arena.op(edit::without_arrays(arena, output.ty)) != Op::TypeStruct
        && end.info.is_plain(arena, output.ty)
}

fn make_private(module: &mut Module, outputs: &[&Variable]) {
    if outputs.is_empty() {
        return;
    }
    let arena = &mut module.arena;
    for output in outputs {
        let pointer = arena.pointer_type(StorageClass::Private, output.ty);
        arena.set_ty(output.id, pointer);
        arena.operands_mut(output.id)[0] = StorageClass::Private.0.into();
        edit::retain_annotations(arena, output.id, |arena, annotation| {
            arena.op(annotation) == Op::Name
                || arena.literal(annotation, 0) == Some(Decoration::RelaxedPrecision.0)
        });
    }
    if module.header.version < Version::V1_4 {
        edit::edit_interfaces(module, |id| {
            Vec::from_iter(outputs.iter().all(|output| output.id != id).then_some(id))
        });
    }
    edit::retype_chains(module);
    edit::finalize(module);
}
