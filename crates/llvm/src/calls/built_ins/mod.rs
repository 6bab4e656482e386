//! OpenCL C's built-in functions, and the `__spirv_` functions that SYCL uses.
//!
//! `signatures` decides whether a function is a built-in at all, as a user may overload any of their names. [`FAMILIES`]
//! then says what expands it. The last family looks the name up in the grammar of `OpenCL.std`.

mod atomics;
mod bits;
mod conversions;
mod direct;
mod dots;
mod groups;
mod images;
mod library;
mod memory_model;
mod overloads;
mod relations;
mod shuffles;
mod signatures;
mod work_items;

use spirel_ir::Id;

pub use images::{CLK_R, CLK_SNORM_INT8, handle_named};
pub use library::library_named;
pub use work_items::built_in_named;

use super::Call;
use super::mangling::{Demangled, Parameter, demangle};
use crate::builder::Builder;
use crate::model::{Function, Types};

/// A call, with what its mangled name says.
struct BuiltInCall<'a> {
    name: &'a str,
    /// The part of the name after its family's prefix.
    rest: &'a str,
    params: &'a [Parameter<'a>],
    args: &'a [Id],
    /// The type of the result.
    ty: Id,
}

type Family = fn(&mut Builder, &BuiltInCall<'_>) -> Option<Id>;

/// Each family whose prefix matches is tried in turn.
const FAMILIES: &[(&str, Family)] = &[
    ("__spirv_BuiltIn", work_items::variable),
    ("__spirv_ocl_", library::explicit),
    ("__spirv_", direct::instruction),
    ("__translate_sampler_initializer", images::sampler),
    ("__to_", conversions::address_space),
    ("get_fence", conversions::fence_flags),
    ("get_image_", images::query),
    ("get_", work_items::function),
    ("read_image", images::read),
    ("write_image", images::write),
    ("convert_", conversions::number),
    ("bit_reverse", bits::reverse),
    ("bitfield_", bits::field),
    ("dot", dots::function),
    ("atomic_work_item_fence", atomics::fence),
    ("atomic_", atomics::function),
    ("atom_", atomics::function),
    ("work_group_", groups::function),
    ("intel_sub_group_", shuffles::intel),
    ("sub_group_", shuffles::emulated),
    ("sub_group_", groups::function),
    ("async_work_group_", groups::copy),
    ("wait_group_events", groups::wait),
    ("", groups::barrier),
    ("", relations::function),
    ("", library::function),
];

/// The built-ins whose names clang does not mangle.
const UNMANGLED: [&str; 5] =
    ["printf", "__to_global", "__to_local", "__to_private", "__translate_sampler_initializer"];

/// The name and the parameters of `function`, if it is a built-in. Names that start with `__spirv_` are reserved.
pub(super) fn recognize<'a>(b: &Builder, types: &Types, function: &'a Function) -> Option<Demangled<'a>> {
    let name = &*function.name;
    let (result, params, is_variadic) = types.signature(function.signature).ok()?;
    let Some(demangled) = demangle(name) else {
        let is_known = UNMANGLED.contains(&name) && params.len() == 1 && is_variadic == (name == "printf");
        return (is_known || name.starts_with("__spirv_"))
            .then(|| Demangled { name, ..Demangled::default() });
    };
    // C++ mangles a `printf` that it declares itself.
    let is_printf = demangled.name == "printf" && is_variadic && name.ends_with("Kcz");
    let is_built_in = demangled.name.starts_with("__spirv_")
        || is_printf
        || demangled.params.len() == params.len()
            && signatures::is_built_in(&demangled, types, result, b.target.pointer_width);
    is_built_in.then_some(demangled)
}

pub(super) fn expand(b: &mut Builder, function: &Demangled<'_>, call: &Call<'_>) -> Option<Id> {
    let Demangled { name, params, .. } = function;
    FAMILIES.iter().find_map(|(prefix, family)| {
        let rest = name.strip_prefix(prefix)?;
        family(b, &BuiltInCall { name, rest, params, args: &call.args, ty: call.ty })
    })
}

/// `llvm.spv.NAME`, into which clang turns some of the `__spirv_` functions.
pub(super) fn intrinsic(b: &mut Builder, name: &str, call: &Call<'_>) -> Option<Id> {
    let call = BuiltInCall { name, rest: name, params: &[], args: &call.args, ty: call.ty };
    match name {
        "generic.cast.to.ptr.explicit" => conversions::address_space(b, &call),
        "sdot" | "udot" | "dot4add.i8packed" | "dot4add.u8packed" => dots::intrinsic(b, &call),
        _ => work_items::intrinsic(b, &call),
    }
}

impl BuiltInCall<'_> {
    fn param(&self, position: usize) -> Parameter<'_> {
        self.params.get(position).copied().unwrap_or_default()
    }

    /// Whether the first parameter is a signed integer, or points to one.
    fn is_signed(&self) -> bool {
        self.param(0).is_signed()
    }

    /// What the parameter at `position` points to.
    fn pointee(&self, b: &mut Builder, position: usize) -> Option<Id> {
        let param = self.param(position);
        let scalar = match param.letter {
            b'a' | b'c' | b'h' | b'v' => b.int_type(8),
            b's' | b't' => b.int_type(16),
            b'i' | b'j' => b.int_type(32),
            b'l' | b'm' | b'x' | b'y' => b.int_type(64),
            b'H' => b.float_type(16),
            b'f' => b.float_type(32),
            b'd' => b.float_type(64),
            _ => return None,
        };
        Some(param.lanes.map_or(scalar, |lanes| b.vector_type(scalar, lanes)))
    }
}

fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|row| row.0 == name).map(|row| row.1)
}
