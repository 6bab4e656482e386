//! Replaces decoration groups by plain decorations, which are all that passes look at. The groups
//! themselves are then dead globals, with no decorations.

use spirel_core::grammar::Op;
use spirel_ir::{Id, Module, Operand, Operands};

/// Gives each target of a decoration group the decorations themselves.
pub fn flatten(module: &mut Module) {
    let arena = &mut module.arena;
    module.groups.retain(|&id| {
        let width = match arena.op(id) {
            Op::GroupDecorate => 1,
            Op::GroupMemberDecorate => 2,
            _ => return true,
        };
        let mut annotations: Vec<Id> =
            arena.decorations(arena.arg(id, 0)).map(|(_, annotation)| annotation).collect();
        annotations.reverse();
        for application in arena.operands(id)[1..].to_vec().chunks_exact(width) {
            let Operand::Id(target) = application[0] else { continue };
            for &annotation in &annotations {
                let op = match (width, arena.op(annotation)) {
                    (2, Op::Decorate) => Op::MemberDecorate,
                    (2, Op::DecorateString) => Op::MemberDecorateString,
                    (2, Op::DecorateId) => Op::MemberDecorateIdEXT,
                    (_, op) => op,
                };
                let operands: Operands =
                    application[1..].iter().chain(arena.operands(annotation)).copied().collect();
                if !arena
                    .annotations(target)
                    .any(|other| arena.op(other) == op && *arena.operands(other) == *operands)
                {
                    let copy = arena.create(op, Id::NONE, &operands);
                    arena.attach(target, copy);
                }
            }
        }
        false
    });
    for &group in module.groups.iter() {
        let decorations: Vec<_> = arena.decorations(group).map(|(decoration, _)| decoration).collect();
        decorations.into_iter().for_each(|decoration| arena.remove_decoration(group, decoration));
    }
}
