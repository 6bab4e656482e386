//! What modules need of a Vulkan device, and whether a profile offers it.

use spirel_needs::report::{ModuleReport, Report};
use spirel_needs::vulkan::{self, ProfileFile};
use spirel_needs::{ExtensionSet, Target};

use super::Preferences;
use crate::diagnostic::{Error, Result};
use crate::source::{Source, TextFile};
use crate::target::TargetEnv;

/// Finds the capabilities, extensions, Vulkan features, properties and limits that modules need, as `spirel needs` does.
///
/// ```
/// let source = spirel::Source::new("scale", include_bytes!("../../examples/scale.spvasm").into());
/// let requirements = spirel::Requirements::new().target_env("vulkan1.2".parse()?);
/// let module = requirements.examine(&source)?;
/// assert!(module.unmet.is_none());
/// assert!(requirements.json(vec![module]).contains("\"features\""));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Default)]
pub struct Requirements {
    target_env: Option<TargetEnv>,
    preferences: Preferences,
    profile: Option<Profile>,
}

/// What [`Requirements::examine`] found in one module.
pub struct ModuleRequirements {
    /// The needs that the environment or the profile does not meet.
    pub unmet: Option<Error>,
    report: ModuleReport,
}

/// A device or a class of devices, from a Vulkan Profiles JSON file.
pub struct Profile(vulkan::Profile);

impl Profile {
    /// Takes the profile called `name` from `file`, or its only one. `others` supply the profiles that it includes.
    pub fn new(file: &TextFile, others: &[TextFile], name: Option<&str>) -> Result<Profile> {
        let parse = |file: &TextFile| file.parse(|text| ProfileFile::parse(text.as_bytes()));
        let (first, others) = (parse(file)?, others.iter().map(parse).collect::<Result<Vec<_>>>()?);
        vulkan::Profile::new(&first, &others, name).map(Profile).map_err(|error| file.locate(error))
    }

    /// Counts descriptors against the higher limits for layouts that are created with `UPDATE_AFTER_BIND_POOL`.
    #[must_use]
    pub fn update_after_bind(mut self, enabled: bool) -> Profile {
        self.0.updates_after_bind = enabled;
        self
    }
}

impl Requirements {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Checks the needs against an environment.
    #[must_use]
    pub fn target_env(self, env: TargetEnv) -> Self {
        Self { target_env: Some(env), ..self }
    }

    /// Checks the needs against a profile.
    #[must_use]
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Guides the choice among alternatives. By default every extension is allowed.
    #[must_use]
    pub fn preferences(self, preferences: Preferences) -> Self {
        Self { preferences, ..self }
    }

    /// Fails only if the module cannot be read. A need that is not met is part of the result.
    pub fn examine(&self, source: &Source) -> Result<ModuleRequirements> {
        let Preferences { allowed, avoided } = self.preferences.clone();
        let target = Target {
            allowed: allowed.unwrap_or_else(ExtensionSet::all),
            avoided: avoided.unwrap_or_default(),
            ..Target::new(self.target_env.unwrap_or_default().0)
        };
        let profile = self.profile.as_ref().map(|profile| &profile.0);
        let report = source.with_binary(|binary| {
            ModuleReport::new(source.name(), binary, &target, profile, spirel_val::layout_demands)
        })?;
        let unmet = Some(report.violations()).filter(|violations| !violations.is_empty());
        Ok(ModuleRequirements { unmet: unmet.map(|errors| source.locate(Error::all(errors.into()))), report })
    }

    /// A report for people on each of `modules`, and on their union.
    pub fn text(&self, modules: Vec<ModuleRequirements>) -> String {
        self.report(modules).to_string()
    }

    /// The same report as JSON.
    pub fn json(&self, modules: Vec<ModuleRequirements>) -> String {
        self.report(modules).to_json()
    }

    fn report(&self, modules: Vec<ModuleRequirements>) -> Report {
        Report::new(
            modules.into_iter().map(|module| module.report).collect(),
            self.target_env.map(|env| env.0),
        )
    }
}
