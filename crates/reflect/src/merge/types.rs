//! Joins the tables of types of several modules, so that equal types get one id.
//!
//! Types are hash-consed from the leaves up. Pointers make cycles, so all pointees start out as equal, and rounds of
//! hash-consing split them until nothing changes. That is Moore's partition refinement.

use rustc_hash::FxHashMap;

use crate::interface::InterfaceVariable;
use crate::model::Reflection;
use crate::types::{Type, TypeId, Types};

/// A round looks one pointer further. Types that take more rounds to tell apart are not merged at all.
const MAX_ROUNDS: usize = 32;

/// Takes the tables out of `stages`, and makes those refer to the joint one.
pub(super) fn join(stages: &mut [Reflection]) -> Types {
    let (mut all, mut starts) = (Vec::new(), Vec::new());
    for stage in stages.iter_mut() {
        let start = all.len() as u32;
        starts.push(start as usize);
        all.extend(stage.types.0.drain(..).map(|ty| ty.renumbered(|part| TypeId(start + part.0))));
    }
    let classes = classes(&all).unwrap_or_else(|| (0..all.len() as u32).map(TypeId).collect());
    for (stage, start) in stages.iter_mut().zip(starts) {
        renumber(stage, |ty| *ty = classes[start + ty.index()]);
    }
    let mut joint = Vec::new();
    for (ty, class) in all.into_iter().zip(&classes) {
        if class.index() == joint.len() {
            joint.push(ty.renumbered(|part| classes[part.index()]));
        }
    }
    Types(joint)
}

/// The class of each type. Classes are numbered in the order of their first members.
fn classes(all: &[Type]) -> Option<Vec<TypeId>> {
    let mut earlier = vec![TypeId(0); all.len()];
    for _ in 0..MAX_ROUNDS {
        let (mut known, mut classes) = (FxHashMap::default(), Vec::with_capacity(all.len()));
        for ty in all {
            let of_parts = if matches!(ty, Type::Pointer { .. }) { &earlier } else { &classes };
            let (key, next) =
                (ty.clone().renumbered(|part| of_parts[part.index()]), TypeId(known.len() as u32));
            classes.push(*known.entry(key).or_insert(next));
        }
        if classes == earlier {
            return Some(classes);
        }
        earlier = classes;
    }
    None
}

fn renumber(stage: &mut Reflection, renumber: impl Fn(&mut TypeId)) {
    stage.bindings.iter_mut().for_each(|it| renumber(&mut it.ty));
    stage.push_constants.iter_mut().chain(&mut stage.shader_records).for_each(|it| renumber(&mut it.ty));
    stage.other_resources.iter_mut().for_each(|it| renumber(&mut it.ty));
    for entry in &mut stage.entry_points {
        entry.memory.iter_mut().for_each(|it| renumber(&mut it.ty));
        let sides =
            [&mut entry.inputs, &mut entry.outputs, &mut entry.built_in_inputs, &mut entry.built_in_outputs];
        for InterfaceVariable { ty, members, .. } in sides.into_iter().flatten() {
            renumber(ty);
            members.iter_mut().for_each(|it| renumber(&mut it.ty));
        }
    }
}
