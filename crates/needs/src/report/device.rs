//! A Vulkan plan, by kind of thing and with its causes.

use serde::Serialize;
use spirel_core::target::Api;
use spirel_core::{TargetEnv, Version};

use super::Cause;
use crate::vulkan::{Demand, Item, Limit, Plan, Setting};

#[derive(Debug, Serialize)]
pub(super) struct DeviceRequirement {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structure: Option<&'static str>,
    /// The flag that a property must have, or the value that a limit must reach.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<serde_json::Value>,
    /// The first cause.
    #[serde(flatten)]
    pub cause: Cause,
    pub modules: Vec<String>,
    /// What people are shown.
    #[serde(skip)]
    pub title: String,
    /// Whether it is a limit that every device meets. People are not shown those.
    #[serde(skip)]
    pub is_assured: bool,
}

#[derive(Debug, Default, Serialize)]
pub(super) struct Device {
    pub version: String,
    pub features: Vec<DeviceRequirement>,
    pub properties: Vec<DeviceRequirement>,
    pub limits: Vec<DeviceRequirement>,
    pub device_extensions: Vec<DeviceRequirement>,
    pub instance_extensions: Vec<DeviceRequirement>,
    /// What the registry knows no way to enable.
    pub unsupported: Vec<DeviceRequirement>,
}

impl Device {
    /// Each demand comes with the name of its module.
    pub fn new<'a>(
        demands: impl Iterator<Item = (&'a str, &'a Demand, &'a Cause)>,
        env: TargetEnv,
    ) -> Device {
        let (demands, origins): (Vec<Demand>, Vec<_>) =
            demands.map(|(module, demand, cause)| (demand.clone(), (module, cause))).unzip();
        let plan = Plan::new(&demands, if env.api == Api::Vulkan { env.api_version } else { Version::V1_0 });
        let row = |name: &str, served: &[usize]| {
            let mut modules: Vec<String> = served.iter().map(|&index| origins[index].0.into()).collect();
            modules.dedup();
            let cause = origins[served[0]].1.clone();
            DeviceRequirement {
                name: name.into(),
                structure: None,
                value: None,
                cause,
                modules,
                title: name.into(),
                is_assured: false,
            }
        };
        let mut device = Device { version: plan.version.to_string(), ..Device::default() };
        for (&item, served) in &plan.items {
            match item {
                Item::InstanceExtension(name) => device.instance_extensions.push(row(name, served)),
                Item::DeviceExtension(name) => device.device_extensions.push(row(name, served)),
                Item::Setting(Setting::Feature(feature)) => {
                    device.features.push(DeviceRequirement {
                        structure: Some(feature.structure),
                        ..row(feature.name, served)
                    });
                }
                Item::Setting(setting @ Setting::Property { name, value }) => {
                    device.properties.push(DeviceRequirement {
                        value: Some(value.into()),
                        title: setting.to_string(),
                        ..row(name, served)
                    });
                }
                Item::Setting(setting @ Setting::Limit(bound)) => {
                    let name = bound.subject();
                    let structure = bound.limit.is_of_nv_mesh().then_some(Limit::NV_MESH);
                    // The values of a limit are sorted, and only the largest counts.
                    device.limits.pop_if(|smaller| smaller.name == name && smaller.structure == structure);
                    device.limits.push(DeviceRequirement {
                        structure,
                        value: bound.text().parse().ok(),
                        is_assured: bound.is_met_by(bound.limit.required(bound.element, false)),
                        title: setting.to_string(),
                        ..row(&name, served)
                    });
                }
            }
        }
        for &index in &plan.unmet {
            let name = demands[index].cause.split(',').next().unwrap_or_default();
            match device.unsupported.iter_mut().find(|row| row.name == name) {
                Some(row) => row.modules.push(origins[index].0.into()),
                None => device.unsupported.push(row(name, &[index])),
            }
        }
        device
    }
}
