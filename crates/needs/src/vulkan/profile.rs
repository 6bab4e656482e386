//! A device, or a class of devices, as a Vulkan Profiles JSON describes it.
//!
//! It has what the profile states, and what Vulkan requires of such a device unless the profile says otherwise.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value};
use spirel_core::{Diagnostic, Location, Result, Version};

use super::registry::{REGISTRY, parse_version};
use super::{Bound, Demand, DeviceFeature, Limit, Provider, Setting, Way, mandatory};
use crate::Site;
use crate::feature::any_of;

/// One JSON file, which may hold several profiles.
#[derive(Deserialize)]
pub struct ProfileFile {
    capabilities: BTreeMap<String, Block>,
    profiles: BTreeMap<String, Definition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Block {
    extensions: Map<String, Value>,
    features: BTreeMap<String, Map<String, Value>>,
    properties: BTreeMap<String, Map<String, Value>>,
    /// Whether the profile that names the block is for Vulkan 1.4 or later.
    #[serde(skip)]
    is_since_1_4: bool,
}

#[derive(Deserialize)]
struct Definition {
    #[serde(rename = "api-version")]
    api_version: String,
    capabilities: Vec<Names>,
    /// The profiles that it includes.
    #[serde(default)]
    profiles: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Names {
    One(String),
    /// A device has at least one of these blocks.
    AnyOf(Vec<String>),
}

/// What a device is sure to have.
#[derive(Clone, Debug)]
pub struct Profile {
    /// Its name in the file.
    pub name: String,
    version: Version,
    /// It has at least one block of each group.
    groups: Vec<Vec<Block>>,
    mandatory: BTreeSet<DeviceFeature>,
    /// Whether descriptors count against the limits for those that may be updated after they are bound.
    pub updates_after_bind: bool,
}

fn bad(message: String) -> Diagnostic {
    Diagnostic::new("bad-profile", message)
}

impl ProfileFile {
    /// Reads the text of a file.
    pub fn parse(json: &[u8]) -> Result<ProfileFile> {
        serde_json::from_slice(json).map_err(|error| bad(format!("this is no Vulkan Profiles JSON: {error}")))
    }
}

impl Profile {
    /// The profile of `file` called `name`, which may be left out if there is only one. The profiles that it
    /// includes may also lie in `others`.
    pub fn new(file: &ProfileFile, others: &[ProfileFile], name: Option<&str>) -> Result<Profile> {
        let names: Vec<&str> = file.profiles.keys().map(String::as_str).collect();
        let help = format!("--profile-name chooses {}", any_of(&names));
        let name = match (name, &names[..]) {
            (_, []) => return Err(bad("the file holds no profile".into())),
            (None, &[only]) => only,
            (None, _) => return Err(bad(format!("the file holds {} profiles", names.len())).with_help(help)),
            (Some(name), _) if names.contains(&name) => name,
            (Some(name), _) => return Err(bad(format!("the file holds no profile `{name}`")).with_help(help)),
        };

        let mut profile = Profile {
            name: name.into(),
            version: Version::V1_0,
            groups: Vec::new(),
            mandatory: BTreeSet::new(),
            updates_after_bind: false,
        };
        let (mut seen, mut pending) = (BTreeSet::from([name]), vec![name]);
        while let Some(name) = pending.pop() {
            let lacks =
                |what: &str| bad(format!("the profile includes `{what}`, which the file does not hold"));
            let mut files = std::iter::once(file).chain(others);
            let Some((file, definition)) = files.find_map(|file| Some((file, file.profiles.get(name)?)))
            else {
                return Err(lacks(name).with_help("name the file that does with a further --profile"));
            };
            let text = &definition.api_version;
            let version =
                parse_version(text).ok_or_else(|| bad(format!("`{text}` is no version of Vulkan")))?;
            profile.version = profile.version.max(version);
            for names in &definition.capabilities {
                let names = match names {
                    Names::One(name) => std::slice::from_ref(name),
                    Names::AnyOf(names) => names,
                };
                let blocks = names.iter().map(|name| {
                    let block = file.capabilities.get(name).ok_or_else(|| lacks(name))?;
                    Ok(Block { is_since_1_4: version >= Version::V1_4, ..block.clone() })
                });
                profile.groups.push(blocks.collect::<Result<_>>()?);
            }
            pending.extend(definition.profiles.iter().map(String::as_str).filter(|name| seen.insert(name)));
        }
        profile.groups.retain(|group| !group.is_empty());
        profile.mandatory =
            mandatory::features(|provider| profile.provides(provider), |it| profile.states(it));
        Ok(profile)
    }

    /// The error, if the device cannot meet `demand`.
    pub fn check(&self, demand: &Demand) -> Option<Diagnostic> {
        let Demand { ways, cause, site } = demand;
        // One structure may vouch for a feature, and the provider of another make it available.
        let is_set = |setting: Setting| {
            let mut namesakes = ways
                .iter()
                .filter_map(|way| way.setting)
                .filter(|other| other.to_string() == setting.to_string());
            namesakes.any(|setting| self.offers(setting))
        };
        if ways.iter().any(|way| self.provides(way.provider) && way.setting.is_none_or(is_set)) {
            return None;
        }
        let mut lacking = Vec::new();
        for &Way { provider, setting } in ways {
            let name = match setting {
                Some(setting) if is_set(setting) => format!("{provider} for {setting}"),
                Some(setting) => setting.to_string(),
                None => provider.to_string(),
            };
            if !lacking.contains(&name) {
                lacking.push(name);
            }
        }
        let cause = site.map_or_else(|| cause.clone(), |site| format!("{} needs it: {cause}", site.op));
        let message = match &lacking[..] {
            [] => format!("Vulkan's registry has no way to enable {}", demand.cause),
            _ => format!("{} lacks {}; {cause}", self.name, any_of(lacking)),
        };
        let error =
            Diagnostic::new("missing-feature", message).at(site.map_or(Location::Module, Site::location));
        Some(match ways.first().and_then(|way| way.setting) {
            Some(Setting::Limit(bound)) => self.explain(bound, error),
            _ => error,
        })
    }

    fn explain(&self, bound: Bound, error: Diagnostic) -> Diagnostic {
        let stated =
            self.blocks().filter_map(|block| block.limit(bound)).max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let note = match stated {
            Some(value) => format!("the profile states {value}"),
            None => {
                let required = bound.limit.required(bound.element, self.version >= Version::V1_4);
                format!("the profile does not state it, and Vulkan {} requires {required}", self.version)
            }
        };
        let error = error.with_notes([note]);
        match bound.after_bind() {
            Some(higher) if self.reaches(higher) => error.with_help(format!(
                "{} is enough: add --update-after-bind if your layouts use it",
                higher.subject()
            )),
            _ => error,
        }
    }

    fn offers(&self, setting: Setting) -> bool {
        match setting {
            Setting::Feature(feature) => {
                self.states(feature) == Some(true) || self.mandatory.contains(&feature)
            }
            Setting::Property { name, value } => {
                let denies = |block: &Block| block.values(name, false).any(|stated| *stated == false);
                self.has(|block| block.has_property(name, value))
                    || mandatory::has_property(self.version, name, value) && !self.blocks().any(denies)
            }
            Setting::Limit(bound) => {
                self.reaches(bound)
                    || self.updates_after_bind && bound.after_bind().is_some_and(|it| self.reaches(it))
            }
        }
    }

    /// Whether the profile vouches for a feature, or else denies it.
    fn states(&self, feature: DeviceFeature) -> Option<bool> {
        match self.has(|block| block.feature(feature) == Some(true)) {
            true => Some(true),
            false => self.blocks().any(|block| block.feature(feature) == Some(false)).then_some(false),
        }
    }

    fn reaches(&self, bound: Bound) -> bool {
        if self.has(|block| block.limit(bound).is_some_and(|offered| bound.is_met_by(offered))) {
            return true;
        }
        let is_required = |since_1_4: bool| {
            // A profile for Vulkan 1.4 may include an older one, whose lower value it does not mean.
            let mut stated = self.blocks().filter(|block| block.is_since_1_4 || !since_1_4);
            bound.is_met_by(bound.limit.required(bound.element, since_1_4))
                && !stated.any(|block| block.limit(bound).is_some_and(|offered| !bound.is_met_by(offered)))
        };
        let has_indexing = || {
            let mut settings =
                REGISTRY.feature("descriptorIndexing").into_iter().filter_map(|way| way.setting);
            self.provides(Provider::Extension("VK_EXT_descriptor_indexing"))
                || settings.any(|it| self.offers(it))
        };
        (is_required(false) || self.version >= Version::V1_4 && is_required(true))
            && (!bound.limit.is_after_bind() || has_indexing())
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.groups.iter().flatten()
    }

    fn has(&self, test: impl Fn(&Block) -> bool) -> bool {
        self.groups.iter().any(|group| group.iter().all(&test))
    }

    fn provides(&self, provider: Provider) -> bool {
        match provider {
            Provider::Core(version) => version <= self.version,
            Provider::Extension(name) => self.has(|block| block.extensions.contains_key(name)),
        }
    }
}

impl Block {
    fn feature(&self, feature: DeviceFeature) -> Option<bool> {
        let structures =
            self.features.iter().filter(|(name, _)| REGISTRY.structure_name(name) == feature.structure);
        structures.filter_map(|(_, members)| members.get(feature.name)?.as_bool()).max()
    }

    fn has_property(&self, name: &'static str, wanted: &str) -> bool {
        self.values(name, false).any(|value| match value {
            Value::Array(flags) => flags.iter().any(|flag| flag == wanted || includes(flag, wanted)),
            _ => *value == Value::Bool(true),
        })
    }

    /// The value that it states for the limit of `bound`.
    fn limit(&self, bound: Bound) -> Option<f64> {
        self.values(bound.limit.name(), bound.limit.is_of_nv_mesh()).find_map(|value| {
            match (value, bound.element) {
                (Value::Object(extent), Some(axis)) => extent.get(*["width", "height"].get(axis)?)?.as_f64(),
                (_, Some(element)) => value[element].as_f64(),
                (_, None) => value.as_f64(),
            }
        })
    }

    /// What any structure says of the property or limit `name`.
    fn values(&self, name: &'static str, is_of_nv_mesh: bool) -> impl Iterator<Item = &Value> {
        // VkPhysicalDeviceSubgroupProperties has the same members without their prefix.
        let short = match name {
            "subgroupSupportedOperations" => "supportedOperations",
            "subgroupSupportedStages" => "supportedStages",
            "subgroupQuadOperationsInAllStages" => "quadOperationsInAllStages",
            _ => name,
        };
        self.properties.iter().filter_map(move |(structure, members)| match &structure[..] {
            structure if (structure == Limit::NV_MESH) != is_of_nv_mesh => None,
            "VkPhysicalDeviceProperties" => members.get("limits")?.get(name),
            "VkPhysicalDeviceSubgroupProperties" => members.get(short),
            _ => members.get(name),
        })
    }
}

/// Whether `flag` is a set of stages with `wanted` among them, or another vendor's name for it.
fn includes(flag: &Value, wanted: &str) -> bool {
    let stem = |name: &str| name.rfind("_BIT").map(|end| name[..end].to_owned());
    match flag.as_str() {
        Some("VK_SHADER_STAGE_ALL") => true,
        Some("VK_SHADER_STAGE_ALL_GRAPHICS") => wanted.ends_with("_BIT"),
        Some(name) => stem(name).is_some() && stem(name) == stem(wanted),
        None => false,
    }
}
