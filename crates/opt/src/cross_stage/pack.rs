//! Packs the varyings of a link into few locations, by first-fit decreasing, which is optimal for bins of four.
//!
//! A scalar or vector stays a variable of its own, and moves by its `Location` and `Component`, so packing adds no
//! instruction. An array or matrix that cannot be split takes whole locations, as older drivers give it those.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use spirel_core::grammar::Decoration;

use super::Pipeline;
use super::link::{Group, Link, Port, Varying};
use super::prune::Plan;
use crate::edit;
use crate::interface::layout::{MAX_LOCATIONS, Qualifiers};
use crate::interface::split::place;

/// What the varyings in one location have in common: the qualifiers of both ends, their width, and perhaps whether they
/// are floats.
type Class = (Qualifiers, Qualifiers, u32, Option<bool>);

/// A scalar or vector to place: the position of its group, and its size in components.
type Item = (usize, u32);

/// The class that the API demands. With `is_pure`, the finer one in which precisions and types are not mixed either, as
/// a driver may otherwise pass a relaxed varying at full precision.
fn class_of(link: &Link, group: &Group<'_>, is_pure: bool) -> Class {
    let varying = &group.varyings[0];
    let [output, input] = [varying.output, varying.input.unwrap_or(varying.output)].map(|port| port.leaf());
    let ignored = if is_pure { Qualifiers::INVARIANT } else { Qualifiers::INVARIANT | Qualifiers::RELAXED };
    let is_float = (is_pure || !link.may_mix_types).then_some(output.number.is_float);
    (output.qualifiers - ignored, input.qualifiers - ignored, output.number.width, is_float)
}

/// The size of a group that may share its location.
fn components(group: &Group<'_>) -> Option<u32> {
    let leaf = group.varyings[0].output.leaf();
    Some(leaf.lanes * leaf.number.components())
        .filter(|&size| size <= 4 && group.can_move && group.is_vector())
}

fn by_class(link: &Link, groups: &[Group<'_>], items: &[Item], is_pure: bool) -> Vec<Vec<Item>> {
    let mut classes = BTreeMap::<Class, Vec<Item>>::new();
    items
        .iter()
        .for_each(|&item| classes.entry(class_of(link, &groups[item.0], is_pure)).or_default().push(item));
    classes.into_values().collect()
}

/// The groups that may share locations, by the class that the API demands.
fn classes(link: &Link, groups: &[Group<'_>]) -> Vec<Vec<Item>> {
    let items = groups.iter().enumerate().filter_map(|(at, group)| Some((at, components(group)?)));
    by_class(link, groups, &items.collect::<Vec<_>>(), false)
}

/// Packs one of those classes. Its pure classes are mixed only if that saves a location.
fn bins(link: &Link, groups: &[Group<'_>], items: &[Item]) -> Vec<Vec<Item>> {
    let pure: Vec<_> =
        by_class(link, groups, items, true).iter().flat_map(|items| first_fit_decreasing(items)).collect();
    Some(first_fit_decreasing(items)).filter(|mixed| mixed.len() < pure.len()).unwrap_or(pure)
}

/// The items of each location.
fn first_fit_decreasing(items: &[Item]) -> Vec<Vec<Item>> {
    let (mut items, mut bins) = (items.to_vec(), Vec::<Vec<Item>>::new());
    items.sort_by_key(|item| Reverse(item.1));
    for item in items {
        match bins.iter_mut().find(|bin| bin.iter().map(|other| other.1).sum::<u32>() + item.1 <= 4) {
            Some(bin) => bin.push(item),
            None => bins.push(vec![item]),
        }
    }
    bins
}

fn locations(group: &Group<'_>) -> BTreeSet<u32> {
    group
        .varyings
        .iter()
        .map(|it| it.output.leaf())
        .flat_map(|leaf| [leaf.location, leaf.last_location()])
        .collect()
}

/// Takes the first `count` consecutive locations that are free, and returns the first.
fn allocate(taken: &mut BTreeSet<u32>, count: u32) -> u32 {
    let first =
        taken.iter().fold(0, |first, &used| if used < first + count { first.max(used + 1) } else { first });
    taken.extend(first..first + count);
    first
}

impl Pipeline {
    /// Moves the varyings of a link, if they then take fewer locations or end at a lower one.
    pub(super) fn pack(&mut self, link: &Link) {
        let Some(groups) = link.groups(self) else { return };
        let before: BTreeSet<u32> = groups.iter().flat_map(locations).collect();
        let mut taken: BTreeSet<u32> =
            groups.iter().filter(|group| !group.can_move).flat_map(locations).collect();
        // The new location of each group that moves, and the component of one that shares it.
        let mut moves = Vec::new();
        for group in groups.iter().filter(|group| group.can_move && components(group).is_none()) {
            let own = locations(group);
            let count = own.last().zip(own.first()).map_or(0, |(last, first)| last - first + 1);
            moves.push((group, allocate(&mut taken, count), None));
        }
        for bin in classes(link, &groups).iter().flat_map(|items| bins(link, &groups, items)) {
            let (location, mut component) = (allocate(&mut taken, 1), 0);
            for (at, size) in bin {
                moves.push((&groups[at], location, Some(component)));
                component += size;
            }
        }
        let [old, new] = [&before, &taken].map(|all| (all.len(), all.last().copied().unwrap_or(0)));
        if new == old || new.0 > old.0 || new.1 > old.1 || new.1 >= MAX_LOCATIONS {
            return;
        }
        for (group, location, component) in moves {
            let first = locations(group).first().copied().unwrap_or(0);
            for (end, variables) in [(&link.producer, &group.outputs), (&link.consumer, &group.inputs)] {
                let arena = &mut self.module_mut(end).arena;
                for variable in variables {
                    let shifted = variable.leaves[0].location - first + location;
                    match component {
                        Some(component) => place(arena, variable.id, (location, component)),
                        None => edit::set_decoration(arena, variable.id, Decoration::Location, shifted),
                    }
                }
            }
        }
    }

    /// Splits every aggregate of a link that can be split. Returns whether there is one.
    pub(super) fn split_aggregates(&mut self, link: &Link) -> bool {
        let groups = link.groups(self).unwrap_or_default();
        let aggregates = groups.iter().filter(|group| group.can_split && !group.is_vector());
        let plans =
            |group: &Group<'_>| group.varyings.iter().map(|varying| Plan::whole(varying, false)).collect();
        self.apply(link, &aggregates.map(|group| (group, plans(group))).collect::<Vec<_>>())
    }

    /// Cuts vectors into scalars where those fill the gaps that other vectors leave, as four `vec3` then take three
    /// locations. Returns whether it cut any.
    pub(super) fn cut_vectors(&mut self, link: &Link) -> bool {
        let (groups, mut changes) = (link.groups(self).unwrap_or_default(), Vec::new());
        let can_cut = |&(at, size): &Item| {
            let Varying { output, input, is_rigid } = groups[at].varyings[0];
            let has_lanes = |port: Port<'_>| port.leaf().lanes == size;
            !is_rigid && (2..4).contains(&size) && has_lanes(output) && input.is_none_or(has_lanes)
        };
        for mut items in classes(link, &groups) {
            let least = items.iter().map(|item| item.1).sum::<u32>().div_ceil(4) as usize;
            let mut candidates: Vec<Item> = items.iter().copied().filter(can_cut).collect();
            candidates.sort_by_key(|item| item.1);
            // The shortest run of the smallest candidates that gives the fewest locations.
            let (mut best, mut count) = (first_fit_decreasing(&items).len(), 0);
            for (tried, &(at, size)) in candidates.iter().enumerate() {
                if best == least {
                    break;
                }
                items.retain(|item| item.0 != at);
                items.extend((0..size).map(|_| (at, 1)));
                (best, count) = (best, count).min((first_fit_decreasing(&items).len(), tried + 1));
            }
            let cut = candidates[..count].iter().map(|&(at, _)| &groups[at]);
            changes.extend(cut.map(|group| (group, vec![Plan::whole(&group.varyings[0], true)])));
        }
        self.apply(link, &changes)
    }
}
