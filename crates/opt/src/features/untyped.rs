//! Makes the pointers into explicitly laid out memory untyped.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirel_core::Result;
use spirel_core::grammar::{Capability, Class, Extension, Op, StorageClass};
use spirel_ir::{Arena, Function, Id, Module, Operand, Operands};

use crate::edit::{self, Builder};
use crate::pass_context::PassContext;
use crate::tidy::duplicates;

/// The instructions that name the type which their pointer no longer has, in front of their other operands.
const UNTYPED: [(Op, Op); 5] = [
    (Op::AccessChain, Op::UntypedAccessChainKHR),
    (Op::InBoundsAccessChain, Op::UntypedInBoundsAccessChainKHR),
    (Op::PtrAccessChain, Op::UntypedPtrAccessChainKHR),
    (Op::InBoundsPtrAccessChain, Op::UntypedInBoundsPtrAccessChainKHR),
    (Op::ArrayLength, Op::UntypedArrayLengthKHR),
];

/// Whether `op` depends on the type that its pointer points to. Vendors' instructions are taken to.
fn needs_type(op: Op) -> bool {
    let is_vendors = op.0 >= 4096 && op.entry().is_none_or(|entry| !entry.name().ends_with("KHR"));
    op == Op::PtrDiff || is_vendors && op.class() != Some(Class::Atomic)
}

/// The storage classes whose pointers must keep their types, each with an instruction that needs that.
fn typed_classes(module: &Module) -> BTreeMap<StorageClass, Op> {
    let (arena, mut classes) = (&module.arena, BTreeMap::new());
    let functions: FxHashMap<Id, &Function> = module.functions.iter().map(|it| (it.id, it)).collect();
    let insts = module.functions.iter().flat_map(|function| function.insts());
    for id in insts.filter(|&id| needs_type(arena.op(id))) {
        // A function that it calls, as for decoding, is given pointers too.
        let called = arena.args(id).filter_map(|arg| functions.get(&arg));
        let values = arena.args(id).chain(called.flat_map(|function| function.params.iter().copied()));
        classes.extend(values.filter_map(|value| Some((arena.storage_class(value)?, arena.op(id)))));
    }
    classes
}

pub(crate) fn convert(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (capabilities, module) = (pcx.module.capabilities(), &mut *pcx.module);
    let mut classes = vec![
        StorageClass::StorageBuffer,
        StorageClass::Uniform,
        StorageClass::PushConstant,
        StorageClass::PhysicalStorageBuffer,
    ];
    if capabilities.contains(&Capability::WorkgroupMemoryExplicitLayoutKHR) {
        classes.push(StorageClass::Workgroup);
    }
    for (class, op) in typed_classes(module) {
        if classes.extract_if(.., |other| *other == class).count() > 0 {
            pcx.stats.warnings.push(format!("{class} pointers keep their types, on which {op} depends"));
        }
    }
    let is_converted = |arena: &Arena, ty: Id| {
        arena.op(ty) == Op::TypePointer && classes.iter().any(|class| arena.literal(ty, 0) == Some(class.0))
    };
    let types: Vec<Id> =
        module.arena.globals().iter().copied().filter(|&ty| is_converted(&module.arena, ty)).collect();
    if types.is_empty() {
        return Ok(false);
    }
    let is_pointer = |arena: &Arena, id: Id| is_converted(arena, arena.ty(id));
    super::store_second_results(module, is_pointer);
    edit::rewrite_code(module, |code, id| {
        let (op, pointer) = (code.arena.op(id), code.arena.arg(id, 0));
        if let Some(&(_, untyped)) = UNTYPED.iter().find(|row| row.0 == op && is_pointer(code.arena, pointer))
        {
            let operands = [&[code.arena.pointee(pointer).into()], code.arena.operands(id)].concat();
            code.arena.rewrite(id, untyped, &operands);
        } else if code.arena.args(id).any(|arg| is_pointer(code.arena, arg)) {
            match op {
                Op::CopyMemory => copy_through_value(code, id),
                Op::CooperativeMatrixLoadKHR => count_stride_in_bytes(code, id, 2),
                Op::CooperativeMatrixStoreKHR => count_stride_in_bytes(code, id, 3),
                _ => {}
            }
        }
        true
    });

    for variable in
        edit::variables(module).into_iter().filter(|&id| is_pointer(&module.arena, id)).collect::<Vec<_>>()
    {
        let mut operands = Operands::from_slice(module.arena.operands(variable));
        operands.insert(1, module.arena.pointee(variable).into());
        module.arena.rewrite(variable, Op::UntypedVariableKHR, &operands);
    }
    for &ty in &types {
        module.arena.rewrite(ty, Op::TypeUntypedPointerKHR, &[module.arena.operands(ty)[0]]);
    }
    module.arena.edit_globals(|arena, globals| {
        globals.retain(|&id| arena.op(id) != Op::TypeForwardPointer || !types.contains(&arena.arg(id, 0)));
    });
    edit::order_globals(module);
    duplicates::merge_globals(module, |arena, id| arena.op(id) == Op::TypeUntypedPointerKHR);
    module.require(Capability::UntypedPointersKHR);
    edit::add_extension(module, Extension::SPV_KHR_untyped_pointers);
    Ok(true)
}

/// Turns a copy into a load and a store, since `OpCopyMemory` needs a typed pointer on at least one side.
fn copy_through_value(code: &mut Builder<'_>, copy: Id) {
    let (target, source) = (code.arena.arg(copy, 0), code.arena.arg(copy, 1));
    let ty = [source, target]
        .map(|pointer| code.arena.pointee(pointer))
        .into_iter()
        .find(|ty| ty.is_some())
        .unwrap_or_default();
    let [writing, reading] = edit::copy_masks(&code.arena.operands(copy)[2..]);
    let value = code.emit(Op::Load, ty, &[&[Operand::Id(source)], &reading[..]].concat());
    code.arena.rewrite(copy, Op::Store, &[&[target.into(), value.into()], &writing[..]].concat());
}

/// Converts a stride from elements of the pointer's type to bytes.
fn count_stride_in_bytes(code: &mut Builder<'_>, access: Id, position: usize) {
    let stride = code.arena.arg(access, position);
    let element = edit::without_arrays(code.arena, code.arena.pointee(code.arena.arg(access, 0)));
    let bits = code.arena.literal(code.arena.lane_type(element), 0).unwrap_or(8)
        * code.arena.lane_count(element).unwrap_or(1);
    if stride.is_some() && bits > 8 {
        let size = code.arena.scalar_constant(code.arena.ty(stride), (bits / 8).into());
        code.arena.operands_mut(access)[position] =
            code.op(Op::IMul, code.arena.ty(stride), &[stride, size]).into();
    }
}
