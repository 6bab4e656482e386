//! Demotes to memory the values that structurisation would cut off from their uses.

use rustc_hash::FxHashMap;
use spirel_core::grammar::Op;
use spirel_ir::{Arena, Block, Cfg, Function, Id};

/// Turns each phi into a load of a variable that its predecessors store. The variable is read only as its block starts,
/// so a store on a path that leads elsewhere does no harm.
pub fn demote_phis(arena: &mut Arena, function: &mut Function) {
    for block in function.block_ids() {
        let phis = std::mem::take(&mut function[block].phis);
        for &phi in &phis {
            let variable = function.add_local(arena, arena.ty(phi));
            for (value, from) in arena.incoming(phi).collect::<Vec<_>>() {
                if !arena.is_undef(value) {
                    let store = arena.create(Op::Store, Id::NONE, &[variable.into(), value.into()]);
                    function[from].body.push(store);
                }
            }
            arena.rewrite(phi, Op::Load, &[variable.into()]);
        }
        function[block].body.splice(..0, phis);
    }
}

/// Passes a value through a variable to each use that its definition does not dominate. The same goes for a use after
/// the loop that defines it, where SwiftShader would see the value of another invocation's last iteration.
pub fn demote_undominated(arena: &mut Arena, function: &mut Function, cfg: &Cfg) {
    // A dispatcher can put a use before its definition.
    let definitions = |block: Block| function[block].body.iter().map(move |&id| (id, block));
    let defining: FxHashMap<Id, Block> = function.block_ids().flat_map(definitions).collect();
    let mut variables = FxHashMap::<Id, Id>::default();
    let mut loaded = FxHashMap::<Id, (Block, Id)>::default();
    for block in function.block_ids() {
        let body = std::mem::take(&mut function[block].body);
        for id in body.into_iter().chain([function[block].terminator]) {
            for position in 0..arena.operands(id).len() {
                let value = arena.arg(id, position);
                let Some(&home) = defining.get(&value).filter(|&&home| home != block) else { continue };
                let end = cfg.innermost_loop(home).and_then(|header| function.merge_target(arena, header));
                if cfg.dominates(home, block) && end.is_none_or(|end| block < end) {
                    continue;
                }
                if loaded.get(&value).is_none_or(|last| last.0 != block) {
                    let ty = arena.ty(value);
                    let variable = *variables.entry(value).or_insert_with(|| function.add_local(arena, ty));
                    let load = arena.create_at(id, Op::Load, ty, &[variable.into()]);
                    function[block].body.push(load);
                    loaded.insert(value, (block, load));
                }
                arena.operands_mut(id)[position] = loaded[&value].1.into();
            }
            if id != function[block].terminator {
                function[block].body.push(id);
            }
        }
    }
    for block in &mut function.blocks {
        let store = |&id: &Id| Some([(*variables.get(&id)?).into(), id.into()]);
        let stores: Vec<_> = block.body.iter().filter_map(store).collect();
        block.body.extend(stores.iter().map(|operands| arena.create(Op::Store, Id::NONE, operands)));
    }
}
