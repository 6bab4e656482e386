//! Which lanes of its inputs a stage needs: demanded components, followed back to the loads.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_core::grammar::Op;
use spirel_ir::{Id, Module};

use crate::dce;
use crate::info::ModuleInfo;
use crate::interface::layout::Mask;
use crate::interface::variables::{AccessKind, Variable};

/// For each input, the lanes of each leaf on which a result may depend.
pub(super) type Demand = FxHashMap<Id, Vec<Mask>>;

/// A value that is a copy of a part of an input.
#[derive(Clone)]
struct Loaded<'a> {
    input: &'a Variable,
    /// Whether the value still has the array of vertices.
    has_vertices: bool,
    path: SmallVec<[u32; 4]>,
}

pub(super) fn of(module: &Module, info: &ModuleInfo, inputs: &[&Variable]) -> Demand {
    let (arena, demanded) = (&module.arena, dce::demanded_lanes(module, info));
    let (mut demand, mut loaded) = (Demand::default(), FxHashMap::<Id, Loaded<'_>>::default());
    for &input in inputs {
        let mut lanes: Vec<Mask> =
            input.leaves.iter().map(|leaf| if input.escapes { leaf.all_lanes() } else { 0 }).collect();
        for access in input.accesses.iter().filter(|access| access.reads()) {
            let is_followed = access.kind == AccessKind::Load && access.is_exact && !input.is_built_in;
            if is_followed && arena.element_count(arena.ty(access.inst)).is_some() {
                let path = access.indices.iter().filter_map(|&index| arena.constant_index(index)).collect();
                let has_vertices = input.is_whole_array(access);
                loaded.insert(access.inst, Loaded { input, has_vertices, path });
            } else {
                access.leaves.clone().for_each(|at| lanes[at] |= access.lanes(&input.leaves[at]));
            }
        }
        demand.insert(input.id, lanes);
    }

    // An aggregate is followed through its extracts. At a vector, the demanded components take over.
    let code = || module.functions.iter().flat_map(|function| function.insts());
    let is_aggregate =
        |id: Id| matches!(arena.op(arena.ty(id)), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix);
    for id in code().filter(|&id| arena.op(id) == Op::CompositeExtract && is_aggregate(arena.arg(id, 0))) {
        if let Some(Loaded { input, has_vertices, mut path }) = loaded.get(&arena.arg(id, 0)).cloned() {
            path.extend(arena.literals(id).skip(has_vertices.into()));
            loaded.insert(id, Loaded { input, has_vertices: false, path });
        }
    }
    let mut need = |value: &Loaded<'_>, lanes: u32| {
        let needed = demand.entry(value.input.id).or_default();
        for at in value.input.leaves_at(&value.path) {
            let leaf = &value.input.leaves[at];
            let chosen = value.path.get(leaf.path.len()).map_or(lanes, |&lane| 1 << lane.min(4));
            needed[at] |= chosen as Mask & leaf.all_lanes();
        }
    };
    for id in code().filter(|&id| arena.effect(id) != Effect::Debug) {
        if let Some(value) = loaded.get(&id).filter(|_| !is_aggregate(id)) {
            need(value, demanded.get(id).unwrap_or(0));
        } else if arena.op(id) != Op::CompositeExtract || !loaded.contains_key(&id) {
            let aggregates = arena.args(id).filter(|&arg| is_aggregate(arg));
            aggregates.filter_map(|arg| loaded.get(&arg)).for_each(|value| need(value, u32::MAX));
        }
    }
    demand
}
