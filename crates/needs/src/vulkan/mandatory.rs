//! What a device must have although its profile does not say so: the features and properties that Vulkan makes
//! mandatory for a version, for an extension, or along with another feature.

use std::collections::BTreeSet;

use spirel_core::Version;

use super::registry::{Condition, REGISTRY};
use super::{DeviceFeature, Provider, Setting};

/// The properties that `vk.xml` does not list, and the version that requires each.
const PROPERTIES: [(&str, &str, Version); 5] = [
    ("subgroupSupportedOperations", "VK_SUBGROUP_FEATURE_BASIC_BIT", Version::V1_1),
    ("subgroupSupportedOperations", "VK_SUBGROUP_FEATURE_ROTATE_BIT", Version::V1_4),
    ("subgroupSupportedOperations", "VK_SUBGROUP_FEATURE_ROTATE_CLUSTERED_BIT", Version::V1_4),
    ("shaderSignedZeroInfNanPreserveFloat16", "VK_TRUE", Version::V1_4),
    ("shaderSignedZeroInfNanPreserveFloat32", "VK_TRUE", Version::V1_4),
];

/// Whether every device of Vulkan `version` has the property `name` with `value`.
pub(super) fn has_property(version: Version, name: &str, value: &str) -> bool {
    PROPERTIES.iter().any(|&(property, flag, since)| (property, flag) == (name, value) && since <= version)
}

/// The closure of a device's features under the registry's requirements, with each in every structure that has it.
///
/// `stated` is what the profile says of a feature. One that it denies is not added.
pub(super) fn features(
    provides: impl Fn(Provider) -> bool,
    stated: impl Fn(DeviceFeature) -> Option<bool>,
) -> BTreeSet<DeviceFeature> {
    let namesakes = |(structure, name): (&str, &str)| -> Vec<DeviceFeature> {
        let settings = REGISTRY.feature_in(structure, name).into_iter().filter_map(|way| way.setting);
        settings
            .filter_map(|setting| if let Setting::Feature(it) = setting { Some(it) } else { None })
            .collect()
    };
    let mut implied = BTreeSet::new();
    loop {
        let known = implied.len();
        for (conditions, required) in &REGISTRY.requirements {
            let holds = |condition: &Condition| match *condition {
                Condition::Provided(provider) => provides(provider),
                Condition::Feature(feature) => {
                    namesakes(feature).into_iter().any(|it| implied.contains(&it) || stated(it) == Some(true))
                }
            };
            if conditions.iter().all(holds) {
                let each = required.iter().map(|&feature| namesakes(feature));
                implied.extend(each.filter(|all| all.iter().all(|&it| stated(it) != Some(false))).flatten());
            }
        }
        if implied.len() == known {
            return implied;
        }
    }
}
