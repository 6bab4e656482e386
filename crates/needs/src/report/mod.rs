//! The report of `spirel needs`. These types are its JSON, and `text` lays them out for people.

mod device;
mod text;

use std::collections::BTreeMap;

use serde::Serialize;
use spirel_core::binary::Binary;
use spirel_core::grammar::{Capability, Extension};
use spirel_core::target::Api;
use spirel_core::text::quoter;
use spirel_core::{Diagnostic, Location, Result, TargetEnv, Version};

use self::device::Device;
use crate::vulkan::{self, Demand, Profile};
use crate::{Declarations, Force, Need, Needs, Resolution, Site, Target};

/// The version of the JSON. Within one, fields are only ever added.
const FORMAT: u32 = 1;

/// Why something is needed, or where it is declared.
#[derive(Clone, Debug, Serialize)]
struct Cause {
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    instruction: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    word: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
struct Entry {
    name: String,
    #[serde(flatten)]
    cause: Cause,
}

#[derive(Debug, Serialize)]
struct Versions {
    declared: String,
    min: Entry,
    max: Entry,
}

#[derive(Debug, Serialize)]
struct Problem {
    code: &'static str,
    message: String,
    word: Option<usize>,
}

/// What one module needs.
#[derive(Debug, Serialize)]
pub struct ModuleReport {
    module: String,
    spirv: Versions,
    capabilities: Vec<Entry>,
    /// Needed too, but implied by the others.
    implied: Vec<Entry>,
    extensions: Vec<Entry>,
    unneeded: Vec<Entry>,
    missing: Vec<Entry>,
    /// Absent for a module that is not for Vulkan.
    vulkan: Option<Device>,
    #[serde(rename = "violations")]
    problems: Vec<Problem>,
    #[serde(skip)]
    violations: Vec<Diagnostic>,
    #[serde(skip)]
    demands: Vec<(Demand, Cause)>,
}

impl ModuleReport {
    /// Examines the module called `name`, at its own version or else the newest that `target` takes.
    /// `layouts` gives what its blocks ask of a Vulkan device.
    pub fn new(
        name: &str,
        binary: &Binary<'_>,
        target: &Target,
        profile: Option<&Profile>,
        layouts: fn(&Binary<'_>) -> Vec<Demand>,
    ) -> Result<ModuleReport> {
        // A report on a truncated module would be mistaken for one on the whole module.
        binary.truncation().map_or(Ok(()), Err)?;
        let (needs, declared, version) =
            (Needs::of(binary)?, Declarations::of(binary), binary.header().version);
        let resolution =
            needs.resolve(&Target { version: Some(version.min(target.env.spirv)), ..*target }, &declared);
        let mut violations = Vec::from_iter(target.env.check_version(version).err());
        violations.extend(resolution.violations.iter().cloned());

        let mut quote = quoter(binary);
        let mut cause = |reason: String, site: Option<Site>| Cause {
            reason,
            instruction: site.map(|site| quote(binary.inst(site.index))),
            word: site.map(|site| site.offset),
        };
        let is_for_vulkan = match target.env.api {
            Api::Universal => !resolution.covered().contains(Capability::Kernel),
            api => api == Api::Vulkan,
        };
        let demands = if is_for_vulkan || profile.is_some() {
            [vulkan::demands(binary, &resolution)?, layouts(binary)].concat()
        } else {
            Vec::new()
        };
        violations.extend(demands.iter().filter_map(|demand| profile?.check(demand)));
        let demands: Vec<_> =
            demands.into_iter().map(|demand| (demand.clone(), cause(demand.cause, demand.site))).collect();

        let unneeded = match needs.opaque {
            Some(_) => Vec::new(),
            None => unneeded(&declared, &resolution),
        };
        let unneeded = unneeded
            .into_iter()
            .map(|(name, reason, site)| Entry { name, cause: cause(reason, Some(site)) })
            .collect();
        let mut entry = |name: String, need: Option<&Need>| Entry {
            name,
            cause: cause(need.map(reason).unwrap_or_default(), need.map(|need| need.site)),
        };
        let spirv = Versions {
            declared: version.to_string(),
            min: entry(
                resolution.least_version().to_string(),
                resolution.oldest.as_ref().map(|(_, need)| need),
            ),
            max: match &resolution.newest {
                Some((last, need)) => entry(last.to_string(), Some(need)),
                None => entry(Version::LATEST.to_string(), None),
            },
        };
        let mut missing = Vec::new();
        let mut listed = |name: String, need: &Need, is_declared: bool| {
            let entry = entry(name, Some(need));
            missing.extend((!is_declared).then(|| entry.clone()));
            entry
        };
        let enabled = declared.enabled;
        let [capabilities, implied] = [&resolution.capabilities, &resolution.implied].map(|map| {
            map.iter().map(|(&one, need)| listed(one.to_string(), need, enabled.has(one))).collect()
        });
        let extensions = resolution.extensions.iter();
        let extensions = extensions
            .map(|(&one, need)| listed(one.to_string(), need, enabled.extensions.contains(one)))
            .collect();

        let vulkan = is_for_vulkan
            .then(|| Device::new(demands.iter().map(|(demand, cause)| (name, demand, cause)), target.env));
        let problems = violations.iter().map(Problem::from).collect();
        let demands = if is_for_vulkan { demands } else { Vec::new() };
        Ok(ModuleReport {
            module: name.into(),
            spirv,
            capabilities,
            implied,
            extensions,
            unneeded,
            missing,
            vulkan,
            problems,
            violations,
            demands,
        })
    }

    /// All that the target or the profile cannot give.
    pub fn violations(&self) -> &[Diagnostic] {
        &self.violations
    }
}

fn reason(need: &Need) -> String {
    match need.force {
        Force::Possible => {
            format!("perhaps, so kept: {}", need.subject)
        }
        _ => need.subject.to_string(),
    }
}

/// Each declaration that nothing needs: its name, why, and where it is.
fn unneeded(declared: &Declarations, resolution: &Resolution) -> Vec<(String, String, Site)> {
    let mut found = Vec::new();
    for &(capability, site) in &declared.capabilities {
        let is_needed =
            [&resolution.capabilities, &resolution.implied].iter().any(|map| map.contains_key(&capability));
        if capability.entry().is_some() && !is_needed {
            found.push((capability.to_string(), "nothing needs it".into(), site));
        }
    }
    for (name, site) in &declared.extensions {
        if Extension::named(name).is_some_and(|extension| !resolution.extensions.contains_key(&extension)) {
            found.push((
                name.clone(),
                format!("nothing needs it in SPIR-V {}", declared.enabled.version),
                *site,
            ));
        }
    }
    found
}

impl From<&Diagnostic> for Problem {
    fn from(error: &Diagnostic) -> Problem {
        let word = if let Location::Word(word) = *error.location() { Some(word) } else { None };
        Problem { code: error.code(), message: error.message().into(), word }
    }
}

/// For each name, the modules that need it.
type Users = BTreeMap<String, Vec<String>>;

#[derive(Debug, Serialize)]
struct Union {
    capabilities: Users,
    extensions: Users,
    vulkan: Option<Device>,
}

/// What some modules need, each and together.
#[derive(Debug, Serialize)]
pub struct Report {
    format: u32,
    modules: Vec<ModuleReport>,
    union: Union,
}

impl Report {
    /// A Vulkan environment sets the least version of the device.
    pub fn new(modules: Vec<ModuleReport>, env: Option<TargetEnv>) -> Report {
        let users = |list: fn(&ModuleReport) -> Vec<&Entry>| {
            let mut users = Users::new();
            for module in &modules {
                list(module).iter().for_each(|entry| {
                    users.entry(entry.name.clone()).or_default().push(module.module.clone())
                });
            }
            users
        };
        let demands = modules.iter().flat_map(|module| {
            module.demands.iter().map(|(demand, cause)| (&module.module[..], demand, cause))
        });
        let union = Union {
            capabilities: users(|module| module.capabilities.iter().chain(&module.implied).collect()),
            extensions: users(|module| module.extensions.iter().collect()),
            vulkan: modules
                .iter()
                .any(|module| module.vulkan.is_some())
                .then(|| Device::new(demands, env.unwrap_or_default())),
        };
        Report { format: FORMAT, modules, union }
    }

    /// The report as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("every key is a string") + "\n"
    }
}
