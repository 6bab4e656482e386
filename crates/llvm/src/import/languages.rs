//! What the names of Rust's and Zig's functions say of them.

use crate::model::{Attribute, Function};

/// Whether `function` starts a panic. Rust's `core` is not linked to a kernel, and its functions that never return are its
/// panics. Zig's default handlers format a message, through function pointers, only to trap.
pub fn is_panic(function: &Function) -> bool {
    let name = &*function.name;
    let is_of_core = name.starts_with("_ZN4core") || name.starts_with("_R") && name.contains("_4core");
    let is_of_zig = name.starts_with("debug.") && name.contains("defaultPanic");
    function.attributes.has(Attribute::NO_RETURN) && (is_of_core && function.blocks.is_empty() || is_of_zig)
}

/// Whether `function` is one that rustc exports, but that no other module will call.
///
/// No crate depends on one that has kernels, so there that is each function with a mangled name. In a library it is each
/// `fmt`, such as a derived `Debug`, which only a panic's message would reach. Those call into `core`, or through pointers.
pub fn is_spare_export(function: &Function, module_has_kernels: bool) -> bool {
    let name = &*function.name;
    // The older mangling ends in a hash of 16 digits.
    let hash = name.strip_prefix("_ZN").and_then(|rest| rest.strip_suffix('E')?.rsplit_once("17h"));
    let is_mangled = name.starts_with("_R") || hash.is_some_and(|(_, digits)| digits.len() == 16);
    let formats = ["Debug3fmt", "Display3fmt", "$GT$3fmt17h"].iter().any(|method| name.contains(method));
    is_mangled && (module_has_kernels || formats)
}
