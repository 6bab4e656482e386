//! Finds what a stage reads of its inputs, and removes the stores to the outputs that the next stage does not read.
//!
//! A store stays if transform feedback captures what it writes, or if the shader itself may read that back, as the
//! invocations of a tessellation control shader do with each other's outputs.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::Effect;
use spirel_core::grammar::{BuiltIn, ExecutionModel as Model, StorageClass};
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Id, Module};

use super::built_ins::read_from;
use super::layout::{Leaf, Mask, Qualifiers, Slots};
use super::variables::{Interface, Variable, derives_pointer};
use crate::pass_context::PassContext;
use crate::passes::LiveInputs;
use crate::{dce, debug};

/// The built-in outputs whose stores may go. The rasteriser reads them all.
const OPTIONAL_BUILT_INS: [BuiltIn; 3] = [BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

/// Each stage that has a next one, and those that can be it.
const SUCCESSORS: [(Model, &[Model]); 6] = [
    (Model::Vertex, &[Model::TessellationControl, Model::Geometry, Model::Fragment]),
    (Model::TessellationControl, &[Model::TessellationEvaluation]),
    (Model::TessellationEvaluation, &[Model::Geometry, Model::Fragment]),
    (Model::Geometry, &[Model::Fragment]),
    (Model::MeshEXT, &[Model::Fragment]),
    (Model::MeshNV, &[Model::Fragment]),
];

/// The stages that can read the outputs of `model`.
pub fn successors(model: Model) -> &'static [Model] {
    SUCCESSORS.iter().find(|row| row.0 == model).map_or(&[], |row| row.1)
}

/// The inputs of the stages that may follow.
#[derive(Clone, Default)]
pub(crate) struct Readers {
    declared: Slots,
    read: Slots,
}

impl Readers {
    /// Adds an input, of whose leaves these lanes are read.
    pub fn add(&mut self, arena: &Arena, input: &Variable, read: &[Mask]) {
        self.declared.insert_locations(input.possible_locations(arena));
        self.read.insert_locations(input.possible_locations(arena).filter(|_| input.is_used()));
        for (leaf, &lanes) in input.leaves.iter().zip(read) {
            self.declared.insert(leaf, leaf.all_lanes());
            self.read.insert(leaf, lanes);
        }
    }

    pub fn extend(&mut self, other: &Readers) {
        self.declared.extend(&other.declared);
        self.read.extend(&other.read);
    }

    /// Whether nothing outside the shader knows of `output`, so that it need not be declared.
    pub fn ignore(&self, output: &Variable) -> bool {
        let is_known =
            output.is_opaque || output.is_built_in || output.qualifiers.contains(Qualifiers::CAPTURED);
        !is_known && output.leaves.iter().all(|leaf| self.declared.lanes_of(leaf) == 0)
    }
}

/// The pass `--analyze-live-input`.
pub(crate) fn analyze_live_inputs(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (arena, interface) = (&pcx.module.arena, Interface::of(pcx.module));
    let follows = |model: &Model| SUCCESSORS.iter().any(|row| row.1.contains(model));
    if !interface.entries.iter().any(|entry| follows(&entry.model)) {
        let message = "only a tessellation, geometry or fragment shader has inputs from another stage";
        return Err(Diagnostic::new("wrong-stage", message));
    }
    let (mut readers, mut built_ins) = (Readers::default(), Vec::new());
    let mut needs_all = interface.entries.iter().any(|entry| entry.model == Model::Fragment);
    for input in interface.variables(StorageClass::Input).filter(|input| input.models.iter().any(follows)) {
        readers.add(arena, input, &input.read_lanes());
        built_ins.extend(read_from(input));
        needs_all |= input.is_built_in && input.is_opaque;
    }
    let live = OPTIONAL_BUILT_INS.into_iter().filter(|built_in| needs_all || built_ins.contains(built_in));
    pcx.stats.live_inputs = Some(LiveInputs {
        locations: readers.read.locations().collect(),
        built_ins: live.map(|built_in| built_in.0).collect(),
    });
    Ok(false)
}

/// The pass `--eliminate-dead-output-stores`.
pub(crate) fn remove_dead_stores(pcx: &mut PassContext<'_>, live: &LiveInputs) -> Result<bool> {
    let (interface, mut read) = (Interface::of(pcx.module), Slots::default());
    read.insert_locations(live.locations.iter().copied());
    let read_lanes = |leaf: &Leaf| match leaf.built_in {
        Some(built_in) => {
            Mask::from(!OPTIONAL_BUILT_INS.contains(&built_in) || live.built_ins.contains(&built_in.0))
        }
        None => read.lanes_of(leaf),
    };
    let is_passed_on = |output: &&Variable| output.models.iter().all(|&model| !successors(model).is_empty());
    let outputs = interface.variables(StorageClass::Output).filter(is_passed_on);
    let dead: FxHashSet<Id> = outputs.flat_map(|output| dead_stores(output, read_lanes)).collect();
    if !dead.is_empty() {
        remove_accesses(pcx.module, &dead);
    }
    Ok(!dead.is_empty())
}

/// The stores to `output` that nothing observes, given the lanes of each leaf that the next stage reads.
fn dead_stores(output: &Variable, read_lanes: impl Fn(&Leaf) -> Mask) -> Vec<Id> {
    let mut live = output.read_lanes();
    for (leaf, live) in output.leaves.iter().zip(&mut live) {
        *live |=
            if leaf.qualifiers.contains(Qualifiers::CAPTURED) { leaf.all_lanes() } else { read_lanes(leaf) };
    }
    let stores = output.accesses.iter().filter(|access| !access.reads() && !output.is_opaque);
    let dead =
        stores.filter(|store| store.leaves.clone().all(|at| store.lanes(&output.leaves[at]) & live[at] == 0));
    dead.map(|store| store.inst).collect()
}

/// Removes the stores that the readers of each output do not need, and with `may_undeclare` the outputs that they do
/// not declare. Built-ins stay. Returns whether anything changed.
pub(crate) fn remove_unread<'a>(
    module: &mut Module,
    outputs: impl IntoIterator<Item = (&'a Variable, Readers)>,
    may_undeclare: bool,
) -> bool {
    let (mut dead, mut undeclared) = (FxHashSet::default(), FxHashMap::default());
    for (output, readers) in outputs.into_iter().filter(|(output, _)| !output.is_built_in) {
        let stores = dead_stores(output, |leaf| readers.read.lanes_of(leaf));
        if may_undeclare && readers.ignore(output) && !output.escapes && stores.len() == output.accesses.len()
        {
            undeclared.insert(output.id, Vec::new());
        }
        dead.extend(stores);
    }
    let changed = !dead.is_empty() || !undeclared.is_empty();
    if changed {
        remove_accesses(module, &dead);
        dce::replace_variables(module, &undeclared);
    }
    changed
}

/// Removes the outputs that nothing writes or reads.
pub(crate) fn remove_unused(pcx: &mut PassContext<'_>) -> Result<bool> {
    let (arena, interface) = (&pcx.module.arena, Interface::of(pcx.module));
    let is_needed = |output: &Variable| {
        output.is_used()
            || arena.initializer_position(output.id).is_some()
            || output.qualifiers.contains(Qualifiers::CAPTURED)
            || pcx.options.preserve_interface
    };
    let unused = interface.variables(StorageClass::Output).filter(|output| !is_needed(output));
    let heirs: FxHashMap<Id, Vec<Id>> = unused.map(|output| (output.id, Vec::new())).collect();
    if !heirs.is_empty() {
        remove_accesses(pcx.module, &FxHashSet::default());
        dce::replace_variables(pcx.module, &heirs);
    }
    Ok(!heirs.is_empty())
}

/// Removes the instructions in `dead`, and each pointer into an input or output that is then unused.
pub(crate) fn remove_accesses(module: &mut Module, dead: &FxHashSet<Id>) {
    let arena = &module.arena;
    for function in &mut module.functions {
        let others = function.blocks.iter().flat_map(|block| block.phis.iter().chain([&block.terminator]));
        let mut used: FxHashSet<Id> = others.flat_map(|&id| arena.args(id)).collect();
        for block in function.blocks.iter_mut().rev() {
            block.body.reverse();
            block.body.retain(|&id| {
                let stays = !dead.contains(&id) && (!derives_pointer(arena, id) || used.contains(&id));
                if stays && arena.effect(id) != Effect::Debug {
                    used.extend(arena.args(id).filter(|&arg| derives_pointer(arena, arg)));
                }
                stays
            });
            block.body.reverse();
        }
    }
    debug::remove_dangling(module);
}
