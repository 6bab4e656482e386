//! Removes the members of structs that nothing reads or addresses. The others keep their offsets.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Capability, Decoration, Op, StorageClass};
use spirel_ir::{Arena, Id, Module, Operand, Operands};

use crate::edit;
use crate::pass_context::PassContext;

/// For each struct that loses members, the new index of each old one.
type Renumbering = FxHashMap<Id, Vec<Option<u32>>>;

#[derive(Default)]
struct Liveness {
    members: FxHashSet<(Id, u32)>,
    /// The types of which everything is live, at any depth.
    whole: FxHashSet<Id>,
}

/// The type that an instruction indexes, and the position of its first index.
fn indexed(arena: &Arena, id: Id) -> Option<(Id, usize)> {
    let first = arena.arg(id, 0);
    match arena.op(id) {
        Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength => Some((arena.pointee(first), 1)),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => Some((arena.pointee(first), 2)),
        Op::CompositeExtract => Some((arena.ty(first), 1)),
        Op::CompositeInsert => Some((arena.ty(id), 2)),
        _ => None,
    }
}

/// The members that its indices choose: the position of each index, the struct, and the member.
fn chosen_members(arena: &Arena, id: Id) -> Vec<(usize, Id, u32)> {
    let Some((mut ty, first)) = indexed(arena, id) else { return Vec::new() };
    let mut members = Vec::new();
    for position in first..arena.operands(id).len() {
        let index =
            arena.literal(id, position).or(arena.constant_index(arena.arg(id, position))).unwrap_or(0);
        if arena.op(ty) == Op::TypeStruct {
            members.push((position, ty, index));
        }
        ty = arena.element_type(ty, index);
    }
    members
}

impl Liveness {
    fn keep_whole(&mut self, arena: &Arena, ty: Id) {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if self.whole.insert(ty) {
                pending.extend(arena.args(ty));
            }
        }
    }

    fn visit(&mut self, arena: &Arena, id: Id) {
        let (first, second) = (arena.arg(id, 0), arena.arg(id, 1));
        let stays_whole = match arena.op(id) {
            _ if arena.effect(id) == Effect::Debug => false,
            Op::TypePointer => return self.visit_pointer(arena, id),
            Op::TypeStruct if arena.is_pinned(id) || arena.has_decoration(id, Decoration::BuiltIn) => {
                return self.keep_whole(arena, id);
            }
            Op::TypeStruct
            | Op::TypeArray
            | Op::TypeRuntimeArray
            | Op::TypeFunction
            | Op::CompositeInsert => false,
            _ if indexed(arena, id).is_some() => {
                return self
                    .members
                    .extend(chosen_members(arena, id).into_iter().map(|(_, ty, member)| (ty, member)));
            }
            Op::Load => arena.pointee(first) != arena.ty(id),
            Op::Store => arena.pointee(first) != arena.ty(second),
            Op::CopyMemory => arena.pointee(first) != arena.pointee(second),
            Op::FunctionCall => {
                !arena.args(id).skip(1).map(|arg| arena.ty(arg)).eq(arena.args(arena.arg(first, 1)).skip(1))
            }
            Op::Variable
            | Op::Function
            | Op::FunctionParameter
            | Op::ReturnValue
            | Op::Phi
            | Op::Select
            | Op::CopyObject => false,
            Op::CompositeConstruct
            | Op::ConstantComposite
            | Op::SpecConstantComposite
            | Op::ConstantNull
            | Op::Undef => false,
            _ => true,
        };
        if stays_whole {
            for value in arena.args(id).chain([id]) {
                self.keep_whole(arena, if arena.ty(value).is_some() { arena.ty(value) } else { value });
            }
        }
    }

    /// A type that the host or another stage reads, or lays out by counting members, must keep all its members.
    fn visit_pointer(&mut self, arena: &Arena, ty: Id) {
        let pointee = arena.arg(ty, 1);
        let may_shrink = match arena.literal(ty, 0).map(StorageClass) {
            Some(StorageClass::Function | StorageClass::Private | StorageClass::PushConstant) => true,
            Some(StorageClass::Uniform) => {
                !arena.has_decoration(edit::without_arrays(arena, pointee), Decoration::BufferBlock)
            }
            Some(StorageClass::Workgroup) => !arena.has_decoration(pointee, Decoration::Block),
            _ => false,
        };
        if !may_shrink {
            self.keep_whole(arena, pointee);
        }
    }
}

pub(crate) fn remove_dead(pcx: &mut PassContext<'_>) -> Result<bool> {
    let capabilities = pcx.module.capabilities();
    // Other modules may share its types, and a kernel's structs are laid out by their members.
    if !capabilities.contains(&Capability::Shader) || capabilities.contains(&Capability::Addresses) {
        return Ok(false);
    }
    let (arena, mut live) = (&pcx.module.arena, Liveness::default());
    for id in edit::all_insts(pcx.module) {
        live.visit(arena, id);
        if arena.linkage(id).is_some() {
            live.keep_whole(
                arena,
                if arena.op(id) == Op::Function { arena.arg(id, 1) } else { arena.ty(id) },
            );
        }
    }
    let mut renumbering = Renumbering::default();
    for &ty in
        arena.globals().iter().filter(|&&ty| arena.op(ty) == Op::TypeStruct && !live.whole.contains(&ty))
    {
        let mut next = 0..;
        let members = 0..arena.operands(ty).len() as u32;
        let numbers: Vec<_> = members
            .map(|member| if live.members.contains(&(ty, member)) { next.next() } else { None })
            .collect();
        if numbers.contains(&None) {
            renumbering.insert(ty, numbers);
        }
    }
    if !renumbering.is_empty() {
        apply(pcx.module, &renumbering);
    }
    Ok(!renumbering.is_empty())
}

fn apply(module: &mut Module, renumbering: &Renumbering) {
    edit::rewrite_code(module, |code, id| {
        let arena = &mut *code.arena;
        for (position, ty, member) in chosen_members(arena, id) {
            let Some(numbers) = renumbering.get(&ty) else { continue };
            let Some(&Some(new)) = numbers.get(member as usize) else {
                // Only an insertion can name a dead member.
                arena.replace_all_uses(id, arena.arg(id, 1));
                return false;
            };
            arena.operands_mut(id)[position] = match arena.operands(id)[position] {
                old if new == member => old,
                Operand::Id(_) => arena.u32_constant(new).into(),
                _ => new.into(),
            };
        }
        true
    });
    for id in edit::all_insts(module).collect::<Vec<_>>() {
        let (op, arena) = (module.arena.op(id), &mut module.arena);
        let ty = match op {
            Op::TypeStruct => id,
            Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite => arena.ty(id),
            _ => continue,
        };
        let Some(numbers) = renumbering.get(&ty) else { continue };
        let kept = arena.operands(id).iter().zip(numbers).filter(|(_, number)| number.is_some());
        let operands: Operands = kept.map(|(&operand, _)| operand).collect();
        arena.rewrite(id, op, &operands);
        if op == Op::TypeStruct {
            arena.renumber_members(ty, |member| *numbers.get(member as usize)?);
        }
    }
}
