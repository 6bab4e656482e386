//! A device, or a class of devices, as a Vulkan Profiles JSON describes it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value};
use spirel_core::{Diagnostic, Location, Result, Version};

use super::registry::{REGISTRY, parse_version};
use super::{Demand, Provider, Setting, Way};
use crate::Site;
use crate::feature::any_of;

/// What every device has, and a profile therefore need not state.
const LEAST_LIMITS: [(&str, Option<usize>, u64); 15] = [
    ("maxComputeSharedMemorySize", None, 16384),
    ("maxComputeWorkGroupInvocations", None, 128),
    ("maxComputeWorkGroupSize", Some(0), 128),
    ("maxComputeWorkGroupSize", Some(1), 128),
    ("maxComputeWorkGroupSize", Some(2), 64),
    ("maxTaskSharedMemorySize", None, 32768),
    ("maxTaskWorkGroupInvocations", None, 128),
    ("maxTaskWorkGroupSize", Some(0), 128),
    ("maxTaskWorkGroupSize", Some(1), 128),
    ("maxTaskWorkGroupSize", Some(2), 128),
    ("maxMeshSharedMemorySize", None, 28672),
    ("maxMeshWorkGroupInvocations", None, 128),
    ("maxMeshWorkGroupSize", Some(0), 128),
    ("maxMeshWorkGroupSize", Some(1), 128),
    ("maxMeshWorkGroupSize", Some(2), 128),
];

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

        let mut profile = Profile { name: name.into(), version: Version::V1_0, groups: Vec::new() };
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
                let blocks =
                    names.iter().map(|name| file.capabilities.get(name).cloned().ok_or_else(|| lacks(name)));
                profile.groups.push(blocks.collect::<Result<_>>()?);
            }
            pending.extend(definition.profiles.iter().map(String::as_str).filter(|name| seen.insert(name)));
        }
        profile.groups.retain(|group| !group.is_empty());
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
            is_guaranteed(setting) || namesakes.any(|setting| self.has(|block| block.has(setting)))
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
        Some(Diagnostic::new("missing-feature", message).at(site.map_or(Location::Module, Site::location)))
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

fn is_guaranteed(setting: Setting) -> bool {
    match setting {
        Setting::Limit { name, element, least } => {
            LEAST_LIMITS.iter().any(|&(limit, at, value)| (limit, at) == (name, element) && least <= value)
        }
        Setting::Property { value, .. } => value == "VK_SUBGROUP_FEATURE_BASIC_BIT",
        Setting::Feature(_) => false,
    }
}

impl Block {
    fn has(&self, setting: Setting) -> bool {
        match setting {
            Setting::Feature(feature) => self.features.iter().any(|(structure, members)| {
                REGISTRY.structure_name(structure) == feature.structure
                    && members.get(feature.name) == Some(&Value::Bool(true))
            }),
            Setting::Property { name, value: wanted } => self.values(name).any(|value| match value {
                Value::Array(flags) => flags.iter().any(|flag| flag == wanted || includes(flag, wanted)),
                _ => *value == Value::Bool(true),
            }),
            Setting::Limit { name, element, least } => self.values(name).any(|value| {
                element.map_or(value, |element| &value[element]).as_u64().is_some_and(|limit| limit >= least)
            }),
        }
    }

    /// What any structure says of the property or limit `name`.
    fn values(&self, name: &'static str) -> impl Iterator<Item = &Value> {
        // VkPhysicalDeviceSubgroupProperties has the same members without their prefix.
        let short = match name {
            "subgroupSupportedOperations" => "supportedOperations",
            "subgroupSupportedStages" => "supportedStages",
            "subgroupQuadOperationsInAllStages" => "quadOperationsInAllStages",
            _ => name,
        };
        self.properties.iter().filter_map(move |(structure, members)| match &structure[..] {
            "VkPhysicalDeviceProperties" => members.get("limits")?.get(name),
            "VkPhysicalDeviceSubgroupProperties" => members.get(short),
            "VkPhysicalDeviceMeshShaderPropertiesNV" => None,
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
