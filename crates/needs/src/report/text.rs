//! The report as text: one module in full, or for several modules their union and each one's problems.

use std::fmt;

use super::device::{Device, DeviceRequirement};
use super::{Cause, Entry, ModuleReport, Report, Users};

/// A longer instruction is cut, and a longer list of modules counted.
const MAX_INSTRUCTION: usize = 72;
const MAX_MODULES: usize = 3;

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [module] = &self.modules[..] {
            return module.fmt(f);
        }
        writeln!(f, "{} modules", self.modules.len())?;
        let rows =
            |users: &Users| users.iter().map(|(name, modules)| (name.clone(), some(modules))).collect();
        section(f, "Capabilities", rows(&self.union.capabilities))?;
        section(f, "Extensions", rows(&self.union.extensions))?;
        let amiss = |list: fn(&ModuleReport) -> &[Entry]| {
            let names =
                |module| list(module).iter().map(|entry| &entry.name[..]).collect::<Vec<_>>().join(", ");
            self.modules
                .iter()
                .filter(|module| !list(module).is_empty())
                .map(|module| (module.module.clone(), names(module)))
                .collect()
        };
        section(f, "Declared but unused", amiss(|module| &module.unneeded))?;
        section(f, "Missing", amiss(|module| &module.missing))?;
        self.union.vulkan.iter().try_for_each(|device| device.write(f, |row| some(&row.modules)))
    }
}

impl fmt::Display for ModuleReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (spirv, min, max) = (&self.spirv, &self.spirv.min, &self.spirv.max);
        writeln!(
            f,
            "{}: SPIR-V {}, with contents that fit {} to {}",
            self.module, spirv.declared, min.name, max.name
        )?;
        let bounds = [(min, "or later"), (max, "or earlier")]
            .into_iter()
            .filter(|(bound, _)| bound.cause.word.is_some());
        section(
            f,
            "Version",
            bounds.map(|(bound, side)| (format!("{} {side}", bound.name), bound.cause.to_string())).collect(),
        )?;
        for (title, entries) in [
            ("Capabilities", &self.capabilities),
            ("Implied by those", &self.implied),
            ("Extensions", &self.extensions),
            ("Missing", &self.missing),
        ] {
            section(
                f,
                title,
                entries.iter().map(|entry| (entry.name.clone(), entry.cause.to_string())).collect(),
            )?;
        }
        section(
            f,
            "Declared but unused",
            self.unneeded.iter().map(|entry| (entry.name.clone(), entry.cause.reason.clone())).collect(),
        )?;
        self.vulkan.iter().try_for_each(|device| device.write(f, |row| row.cause.reason.clone()))
    }
}

impl Device {
    fn write(&self, f: &mut fmt::Formatter<'_>, why: impl Fn(&DeviceRequirement) -> String) -> fmt::Result {
        writeln!(f, "\nVulkan {}", self.version)?;
        let line = |row: &DeviceRequirement| match row.structure {
            Some(structure) => (format!("{structure}::{}", row.title), why(row)),
            None => (row.title.clone(), why(row)),
        };
        for (title, rows) in [
            ("Features", &self.features),
            ("Properties", &self.properties),
            ("Limits", &self.limits),
            ("Device extensions", &self.device_extensions),
            ("Instance extensions", &self.instance_extensions),
            ("Not in Vulkan's registry", &self.unsupported),
        ] {
            section(f, title, rows.iter().filter(|row| !row.is_assured).map(line).collect())?;
        }
        Ok(())
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(instruction) = &self.instruction else { return f.write_str(&self.reason) };
        let shown: String = instruction.chars().take_while(|&c| c != '\n').take(MAX_INSTRUCTION).collect();
        write!(f, "{}: `{shown}{}`", self.reason, if shown == *instruction { "" } else { "..." })
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, rows: Vec<(String, String)>) -> fmt::Result {
    let Some(width) = rows.iter().map(|(name, _)| name.chars().count()).max() else { return Ok(()) };
    writeln!(f, "\n{title}")?;
    rows.iter().try_for_each(|(name, why)| writeln!(f, "  {name:width$}  {why}"))
}

fn some(modules: &[String]) -> String {
    match modules.split_at_checked(MAX_MODULES) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => modules.join(", "),
    }
}
