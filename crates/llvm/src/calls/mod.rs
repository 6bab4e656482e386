//! The steps that replace calls: `intrinsics` for LLVM's own functions, and `built-ins` for OpenCL's.
//!
//! An expansion returns `None` if it does not know the name, or if the arguments do not suit it.

mod built_ins;
mod intrinsics;
mod mangling;
mod runtime;

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Decoration, FPFastMathMode, Op};
use spirel_core::text::one_line;
use spirel_ir::Id;

pub use built_ins::{CLK_R, CLK_SNORM_INT8, built_in_named, handle_named};
pub use intrinsics::is_hint;
pub use mangling::demangle;

use crate::builder::{Builder, Ids};
use crate::import::Origins;
use crate::model::{Flags, Function, Module, Node, Value, ValueKind, unsupported};

/// A call of a function that has no body.
struct Call<'a> {
    source: &'a Module,
    callee: &'a Function,
    node: &'a Node,
    /// The arguments, without those that are metadata.
    args: Ids,
    ty: Id,
}

pub fn intrinsics(b: &mut Builder, origins: &Origins<'_>) -> Result<()> {
    each_call(b, origins, |b, call| {
        let Some(name) = call.callee.name.strip_prefix("llvm.") else { return Ok(None) };
        let expansion = intrinsics::expand(b, origins, name, call)?;
        let mut imported = origins.options.imported_intrinsics.iter();
        if expansion.is_none() && !imported.any(|prefix| call.callee.name.starts_with(prefix)) {
            return Err(unsupported(format!("the intrinsic `llvm.{}`", one_line(name))));
        }
        Ok(expansion)
    })
}

/// Expands the calls of built-in functions. Any other function stays an import, for a linker to supply.
pub fn built_ins(b: &mut Builder, origins: &Origins<'_>) -> Result<()> {
    let source = origins.source;
    let declarations = source.functions.iter().filter(|function| function.blocks.is_empty());
    let recognized: FxHashMap<Value, _> = declarations
        .filter_map(|function| Some((function.value, built_ins::recognize(b, &source.types, function)?)))
        .collect();
    each_call(b, origins, |b, call| {
        let expansion =
            recognized.get(&call.callee.value).and_then(|function| built_ins::expand(b, function, call));
        let expansion = expansion.or_else(|| runtime::expand(b, call));
        let (_, _, is_variadic) = origins.source.types.signature(call.callee.signature)?;
        if expansion.is_none() && is_variadic {
            let name = one_line(&call.callee.name);
            return Err(unsupported(format!("a call of `{name}`, which has variable arguments,")));
        }
        Ok(expansion)
    })
}

fn each_call(
    b: &mut Builder,
    origins: &Origins<'_>,
    expand: impl Fn(&mut Builder, &Call<'_>) -> Result<Option<Id>>,
) -> Result<()> {
    let source = origins.source;
    b.replace(|b, id| {
        let Some(value) = origins.calls.get(id).flatten() else { return Ok(None) };
        let node = &source[value];
        let ValueKind::Function(index) = source[source.resolve(node.operands[0])].kind else {
            return Ok(None);
        };
        let call = Call {
            source,
            callee: &source.functions[index],
            node,
            args: b.args(id).skip(1).collect(),
            ty: b.ty(id),
        };
        let Some(result) = expand(b, &call).map_err(|error| source.locate(value, error))? else {
            return Ok(None);
        };
        let is_approximate = node.flags.contains(Flags::APPROXIMATE_FUNCTIONS) && b.target.vulkan.is_some();
        if is_approximate && b.op(result) == Op::ExtInst && !call.args.contains(&result) {
            b.decorate(result, Decoration::FPFastMathMode, [FPFastMathMode::Fast.0.into()]);
        }
        let found = b.ty(result);
        if b.op(call.ty) == Op::TypeVoid {
            Ok(Some(Id::NONE))
        } else if found == call.ty || b.is_pointer(found) && b.is_pointer(call.ty) {
            Ok(Some(result))
        } else if b.is_opaque(call.ty) && found.is_some() {
            // A handle, from before LLVM 17.
            Ok(Some(b.fit(result, call.ty)))
        } else {
            let name = one_line(&call.callee.name);
            Err(source.locate(value, unsupported(format!("`{name}` with this type of result"))))
        }
    })
}
