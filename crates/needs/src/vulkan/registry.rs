//! The facts of `vk.xml`, which `cargo xtask vulkan` extracts.
//!
//! They are kept as text and read on first use, so that a process that never asks pays nothing. A provider is
//! a version such as `1.2`, or an extension. The lines are:
//!
//! ```text
//! structure NAME STYPE PROVIDER,... MEMBER...
//! alias OLD-NAME NAME
//! spirv CAPABILITY-OR-EXTENSION WAY...     PROVIDER, STRUCTURE::FEATURE or PROVIDER:PROPERTY=VALUE
//! device|instance EXTENSION PROVIDER+...   it depends on all the providers of any one group
//! promoted EXTENSION VERSION               that version has the instance extension in its core
//! requires CONDITION+... STRUCTURE::FEATURE...   each condition is a provider or a feature
//! limits STRUCTURE MEMBER...               only the tests read these
//! ```

use std::collections::BTreeMap;
use std::sync::LazyLock;

use spirel_core::Version;
use spirel_core::grammar::Capability;

use super::{DeviceFeature, Provider, Setting, Way};
use crate::parse_capability;

struct Structure {
    name: &'static str,
    s_type: Option<u32>,
    providers: Vec<Provider>,
    members: Vec<&'static str>,
}

impl Structure {
    fn is_core(&self) -> bool {
        self.providers.iter().any(|provider| matches!(provider, Provider::Core(_)))
    }

    fn feature(&self, name: &str) -> Option<DeviceFeature> {
        let position = self.members.iter().position(|&member| member == name)?;
        Some(DeviceFeature {
            name: self.members[position],
            structure: self.name,
            s_type: self.s_type,
            position,
        })
    }
}

/// A Vulkan extension.
pub(super) struct ExtensionRow {
    pub is_instance: bool,
    /// It needs all the providers of any one of these, if there are any.
    pub depends: Vec<Vec<Provider>>,
}

/// A feature, as the names of a structure and its member.
pub(super) type FeatureName = (&'static str, &'static str);

/// Something that makes features mandatory.
#[cfg_attr(not(feature = "reports"), expect(dead_code))]
pub(super) enum Condition {
    Provided(Provider),
    Feature(FeatureName),
}

#[derive(Default)]
pub(super) struct Registry {
    structures: Vec<Structure>,
    aliases: BTreeMap<&'static str, &'static str>,
    capabilities: BTreeMap<Capability, Vec<&'static str>>,
    spirv_extensions: BTreeMap<&'static str, Vec<&'static str>>,
    pub extensions: BTreeMap<&'static str, ExtensionRow>,
    /// The version that took each instance extension into its core.
    pub promotions: BTreeMap<&'static str, Version>,
    /// A device that meets all the conditions has all the features.
    pub requirements: Vec<(Vec<Condition>, Vec<FeatureName>)>,
}

pub(super) static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::default();
    for line in include_str!("generated/registry.txt").lines().filter(|line| !line.starts_with('#')) {
        registry.add(&line.split(' ').collect::<Vec<_>>());
    }
    // The structures that gather a version's features go first: none of those that they replace may join them.
    registry.structures.sort_by_key(|structure| !structure.name.starts_with("VkPhysicalDeviceVulkan1"));
    registry
});

/// Reads `1.3` or `1.3.204`.
pub(super) fn parse_version(text: &str) -> Option<Version> {
    let mut numbers = text.split('.').map(str::parse);
    Some(Version::new(numbers.next()?.ok()?, numbers.next()?.ok()?))
}

fn provider(text: &'static str) -> Provider {
    parse_version(text).map_or(Provider::Extension(text), Provider::Core)
}

impl Registry {
    fn add(&mut self, words: &[&'static str]) {
        match *words {
            ["structure", name, s_type, providers, ref members @ ..] => {
                let providers = providers.split(',').map(provider).collect();
                self.structures.push(Structure {
                    name,
                    s_type: s_type.parse().ok(),
                    providers,
                    members: members.into(),
                });
            }
            ["alias", alias, name] => _ = self.aliases.insert(alias, name),
            ["spirv", name, ref ways @ ..] if name.starts_with("SPV_") => {
                _ = self.spirv_extensions.insert(name, ways.into())
            }
            ["spirv", name, ref ways @ ..] => {
                // The registry names a few capabilities that the grammar lacks.
                if let Ok(capability) = parse_capability(name) {
                    self.capabilities.entry(capability).or_default().extend(ways);
                }
            }
            ["promoted", name, version] => {
                self.promotions.extend(parse_version(version).map(|it| (name, it)))
            }
            ["requires", conditions, ref features @ ..] => {
                let condition = |text: &'static str| {
                    text.split_once("::").map_or(Condition::Provided(provider(text)), Condition::Feature)
                };
                let features = features.iter().filter_map(|feature| feature.split_once("::")).collect();
                self.requirements.push((conditions.split('+').map(condition).collect(), features));
            }
            ["limits", ..] => {}
            [level, name, ref groups @ ..] => {
                let depends = groups.iter().map(|group| group.split('+').map(provider).collect()).collect();
                self.extensions.insert(name, ExtensionRow { is_instance: level == "instance", depends });
            }
            _ => unreachable!("the generator writes no such line"),
        }
    }

    /// The present name of a feature structure.
    pub fn structure_name<'a>(&self, name: &'a str) -> &'a str {
        self.aliases.get(name).copied().unwrap_or(name)
    }

    pub fn structure_len(&self, name: &str) -> usize {
        self.structures.iter().find(|row| row.name == name).map_or(0, |row| row.members.len())
    }

    /// The ways to have a capability. With none, Vulkan does not take it.
    pub fn capability(&self, capability: Capability) -> Vec<Way> {
        self.ways(self.capabilities.get(&capability))
    }

    /// The same for a SPIR-V extension.
    pub fn spirv_extension(&self, name: &str) -> Vec<Way> {
        self.ways(self.spirv_extensions.get(name))
    }

    fn ways(&self, words: Option<&Vec<&'static str>>) -> Vec<Way> {
        let mut ways = Vec::new();
        for &word in words.into_iter().flatten() {
            if let Some((structure, feature)) = word.split_once("::") {
                ways.extend(self.feature_in(structure, feature));
            } else if let Some((name, (property, value))) =
                word.split_once(':').and_then(|(a, b)| Some((a, b.split_once('=')?)))
            {
                ways.push(Way {
                    provider: provider(name),
                    setting: Some(Setting::Property { name: property, value }),
                });
            } else {
                ways.push(Way { provider: provider(word), setting: None });
            }
        }
        ways
    }

    /// The ways to have the feature of this name, taken from the first structure that has one.
    pub fn feature(&self, name: &str) -> Vec<Way> {
        self.feature_ways(self.structures.iter().find(|structure| structure.feature(name).is_some()), name)
    }

    pub fn feature_in(&self, structure: &str, name: &str) -> Vec<Way> {
        let structure = self.structure_name(structure);
        self.feature_ways(self.structures.iter().find(|row| row.name == structure), name)
    }

    /// The ways to have a feature. One that Vulkan promoted to its core is in two structures. A member of the same
    /// name in any other structure is a different feature.
    fn feature_ways(&self, structure: Option<&Structure>, name: &str) -> Vec<Way> {
        let Some(structure) = structure else { return Vec::new() };
        let mut ways = Vec::new();
        for holder in self
            .structures
            .iter()
            .filter(|holder| holder.name == structure.name || holder.is_core() && structure.is_core())
        {
            let Some(feature) = holder.feature(name) else { continue };
            ways.extend(
                holder
                    .providers
                    .iter()
                    .map(|&provider| Way { provider, setting: Some(Setting::Feature(feature)) }),
            );
        }
        ways
    }
}
