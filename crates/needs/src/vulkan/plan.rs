//! Picks one way to meet each demand: the oldest Vulkan that will do, and extensions where it lacks something.

use std::collections::BTreeMap;

use spirel_core::Version;

use super::registry::REGISTRY;
use super::{Demand, Provider, Setting, Way};

/// One thing to enable, or to check for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    /// An extension of the instance, on which one of the device depends.
    InstanceExtension(&'static str),
    /// An extension of the device.
    DeviceExtension(&'static str),
    /// A feature, property or limit.
    Setting(Setting),
}

/// How to create a device that meets some demands. They are named by their positions.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The version of Vulkan.
    pub version: Version,
    /// Each thing to enable, and the demands that it serves. The structures of its features may be chained.
    pub items: BTreeMap<Item, Vec<usize>>,
    /// The demands that the registry knows no way to meet.
    pub unmet: Vec<usize>,
}

impl Plan {
    /// A plan for Vulkan `least`, or the first later version for which there is one.
    pub fn new(demands: &[Demand], least: Version) -> Plan {
        let mut order: Vec<usize> = (0..demands.len()).collect();
        // A demand with few alternatives goes first, so that its choice also serves those that have more.
        order.sort_by_key(|&index| demands[index].ways.len());
        let mut version = least;
        loop {
            let mut plan = Plan { version, items: BTreeMap::new(), unmet: Vec::new() };
            order.iter().for_each(|&index| plan.meet(index, &demands[index]));
            if plan.version == version {
                plan.items.values_mut().for_each(|served| served.sort_unstable());
                return plan;
            }
            version = plan.version;
        }
    }

    fn meet(&mut self, index: usize, demand: &Demand) {
        let has = |setting| self.items.contains_key(&Item::Setting(setting));
        let is_met = |way: &Way| self.cost(way.provider) == 0 && way.setting.is_some_and(has);
        let Some(way) = demand.ways.iter().min_by_key(|way| (!is_met(way), self.cost(way.provider))) else {
            return self.unmet.push(index);
        };
        if let Some(setting) = way.setting {
            self.items.entry(Item::Setting(setting)).or_default().push(index);
        }
        let mut pending = vec![way.provider];
        while let Some(provider) = pending.pop() {
            match provider {
                Provider::Core(version) => self.version = self.version.max(version),
                Provider::Extension(name) => {
                    let groups = REGISTRY.extensions.get(name).into_iter().flat_map(|row| &row.depends);
                    let cheapest = groups
                        .map(|group| {
                            Vec::from_iter(group.iter().copied().filter(|&one| !self.has_promoted(one)))
                        })
                        .min_by_key(|group| group.iter().map(|&one| self.cost(one)).sum::<u32>());
                    let served = self.items.entry(extension(name)).or_default();
                    if served.last() != Some(&index) {
                        served.push(index);
                        pending.extend(cheapest.into_iter().flatten());
                    }
                }
            }
        }
    }

    /// Whether it is an extension that the plan's version has in its core, which meets a dependency on it.
    fn has_promoted(&self, provider: Provider) -> bool {
        let Provider::Extension(name) = provider else { return false };
        REGISTRY.promotions.get(name).is_some_and(|&version| version <= self.version)
    }

    /// The cost of adding a provider: zero if the plan has it, and far more for a newer version than for an
    /// extension.
    fn cost(&self, provider: Provider) -> u32 {
        match provider {
            Provider::Core(version) if version <= self.version => 0,
            Provider::Core(version) => 100 + u32::from(version.minor),
            Provider::Extension(name) if self.items.contains_key(&extension(name)) => 0,
            Provider::Extension(name) => {
                if name.starts_with("VK_KHR_") {
                    1
                } else {
                    2
                }
            }
        }
    }
}

fn extension(name: &'static str) -> Item {
    match REGISTRY.extensions.get(name) {
        Some(row) if row.is_instance => Item::InstanceExtension(name),
        _ => Item::DeviceExtension(name),
    }
}
