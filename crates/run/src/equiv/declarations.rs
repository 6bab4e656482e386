//! Compares what two entry points declare, where that changes a dispatch or a draw and no job can show it.

use spirel_core::grammar::BuiltIn;

use crate::{Interface, Key, Port, Resource};

/// The outputs for which the pipeline has a value of its own, as long as the shader has none.
const WITH_DEFAULTS: [BuiltIn; 5] = [
    BuiltIn::FragDepth,
    BuiltIn::FragStencilRefEXT,
    BuiltIn::SampleMask,
    BuiltIn::Layer,
    BuiltIn::ViewportIndex,
];

/// The first such difference.
pub(super) fn difference(interfaces @ [first, second]: [&Interface; 2]) -> Option<String> {
    let [before, after] = interfaces.map(|interface| interface.local_size.unwrap_or_default());
    if before != after {
        return Some(format!("the workgroup size is {before:?} in the first, and {after:?} in the second"));
    }
    for (which, own, other) in [("first", first, second), ("second", second, first)] {
        if let Some(mode) =
            own.fixed_function_modes.iter().find(|mode| !other.fixed_function_modes.contains(mode))
        {
            return Some(format!("only the {which} has the execution mode {mode}"));
        }
    }
    let is_new = |resource: &&Resource| {
        matches!(resource.key, Key::Output(Port::BuiltIn(built_in)) if WITH_DEFAULTS.contains(&built_in))
            && first.resource(resource.key).is_none()
    };
    second.resources.iter().find(is_new).map(|output| format!("only the second has {}", output.key))
}
