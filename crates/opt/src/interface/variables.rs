//! The inputs and outputs of a module, with their leaves and every access to them.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirel_core::binary::decode_string;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Decoration, ExecutionModel as Model, ExtSet, Op, StorageClass};
use spirel_ir::{Arena, Id, Module};

use super::layout::{self, Leaf, MAX_LOCATIONS, Mask, Qualifiers};
use crate::analysis::alias::has_plain_operands;
use crate::edit::{self, EntryPoint};

/// How many parts of types are flattened in one module. Later variables are opaque.
const FUEL: u32 = 1 << 16;

/// The most indices of an access that is followed.
const MAX_INDICES: usize = 32;

/// A snapshot of the stage interfaces of a module. An edit makes it stale for the variables that it touches.
pub(crate) struct Interface {
    pub entries: Vec<EntryPoint>,
    variables: BTreeMap<Id, Variable>,
}

/// An input or output that an entry point lists.
pub(crate) struct Variable {
    pub id: Id,
    pub class: StorageClass,
    /// The stage of each entry point that lists it.
    pub models: SmallVec<[Model; 1]>,
    /// Whether its outermost array counts vertices or primitives.
    pub is_arrayed: bool,
    /// Its type without that array.
    pub ty: Id,
    /// Those of the variable and of any of its members.
    pub qualifiers: Qualifiers,
    /// Whether it is a built-in, or a block of them.
    pub is_built_in: bool,
    /// Whether its layout is unknown. It then has no leaves, and may take any location from its own on.
    pub is_opaque: bool,
    pub leaves: Vec<Leaf>,
    /// Whether a pointer into it goes where it is not followed, so that `accesses` is incomplete.
    pub escapes: bool,
    /// In the order of the code.
    pub accesses: Vec<Access>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessKind {
    /// A plain `OpLoad`.
    Load,
    /// A plain `OpStore`.
    Store,
    /// The target of a plain `OpCopyMemory`.
    CopyInto,
    /// An instruction that may read and write, and must keep a pointer, as `InterpolateAtOffset` must.
    Other,
}

/// One use of a pointer into a variable.
pub(crate) struct Access {
    pub inst: Id,
    /// The position of the pointer among the operands.
    pub position: usize,
    pub kind: AccessKind,
    /// The index of the vertex, or [`Id::NONE`] if the pointer has none.
    pub vertex: Id,
    /// The indices after that.
    pub indices: SmallVec<[Id; 4]>,
    /// The positions of the leaves that it may touch.
    pub leaves: Range<usize>,
    /// Whether it surely touches them all, as constants choose them.
    pub is_exact: bool,
    /// The lane, if a constant chooses one.
    pub lane: Option<u32>,
}

impl Access {
    pub fn reads(&self) -> bool {
        matches!(self.kind, AccessKind::Load | AccessKind::Other)
    }

    /// The lanes that it may touch in one of its leaves.
    pub fn lanes(&self, leaf: &Leaf) -> Mask {
        self.lane.map_or(leaf.all_lanes(), |lane| 1 << lane)
    }
}

/// Whether `id` is a pointer into the one in its first operand.
pub(crate) fn derives_pointer(arena: &Arena, id: Id) -> bool {
    (edit::is_access_chain(arena, id) || arena.op(id) == Op::CopyObject)
        && matches!(arena.storage_class(id), Some(StorageClass::Input | StorageClass::Output))
}

impl Interface {
    /// The module's decoration groups must have been flattened.
    pub fn of(module: &Module) -> Interface {
        let (arena, entries, mut fuel) = (&module.arena, edit::entry_points(module), FUEL);
        let mut models = BTreeMap::<Id, SmallVec<[Model; 1]>>::new();
        for entry in &entries {
            for id in distinct(&entry.interface) {
                if matches!(arena.storage_class(id), Some(StorageClass::Input | StorageClass::Output)) {
                    models.entry(id).or_default().push(entry.model);
                }
            }
        }
        let variables =
            models.into_iter().map(|(id, models)| (id, Variable::new(arena, id, models, &mut fuel)));
        let mut interface = Interface { entries, variables: variables.collect() };
        interface.find_accesses(module);
        interface
    }

    pub fn variables(&self, class: StorageClass) -> impl Iterator<Item = &Variable> {
        self.variables.values().filter(move |variable| variable.class == class)
    }

    /// The variables of `class` that `entry` lists.
    pub fn listed(&self, entry: &EntryPoint, class: StorageClass) -> Vec<&Variable> {
        let listed = distinct(&entry.interface).into_iter().filter_map(|id| self.variables.get(&id));
        listed.filter(|variable| variable.class == class).collect()
    }

    /// What `entry` gives the next stage: its outputs, and the inputs that a geometry shader passes through.
    pub fn given_by(&self, entry: &EntryPoint) -> Vec<&Variable> {
        let mut given = self.listed(entry, StorageClass::Input);
        given.retain(|input| input.qualifiers.contains(Qualifiers::PASSTHROUGH));
        given.extend(self.listed(entry, StorageClass::Output));
        given
    }

    fn find_accesses(&mut self, module: &Module) {
        let arena = &module.arena;
        let mut pointers: FxHashMap<Id, (Id, SmallVec<[Id; 4]>)> =
            self.variables.keys().map(|&id| (id, (id, SmallVec::new()))).collect();
        for id in edit::all_insts(module).filter(|&id| derives_pointer(arena, id)) {
            if let Some((variable, mut indices)) = pointers.get(&arena.arg(id, 0)).cloned() {
                indices.extend(arena.args(id).skip(1));
                pointers.extend((indices.len() <= MAX_INDICES).then_some((id, (variable, indices))));
            }
        }
        let is_user = |&id: &Id| arena.effect(id) != Effect::Debug && !pointers.contains_key(&id);
        for user in edit::all_insts(module).filter(is_user) {
            for position in 0..arena.operands(user).len() {
                let Some((id, indices)) = pointers.get(&arena.arg(user, position)) else { continue };
                let variable = self.variables.get_mut(id).expect("each pointer leads into a variable");
                match access_kind(arena, user, position) {
                    Some(kind) => variable.add_access(arena, (user, position), kind, indices),
                    None => variable.escapes = true,
                }
            }
        }
    }
}

/// Before SPIR-V 1.4, an entry point may list a variable twice.
fn distinct(listed: &[Id]) -> Vec<Id> {
    let mut ids = listed.to_vec();
    ids.sort_unstable();
    ids.dedup();
    ids
}

fn access_kind(arena: &Arena, user: Id, position: usize) -> Option<AccessKind> {
    let plain = |kind| if has_plain_operands(arena, user) { kind } else { AccessKind::Other };
    match (arena.op(user), position) {
        (Op::Load, 0) => Some(plain(AccessKind::Load)),
        (Op::Store, 0) => Some(plain(AccessKind::Store)),
        (Op::CopyMemory, 0) => Some(plain(AccessKind::CopyInto)),
        (Op::CopyMemory, 1) => Some(AccessKind::Other),
        _ => matches!(arena.extended(user), Some((ExtSet::Glsl | ExtSet::AmdExplicitVertex, _)))
            .then_some(AccessKind::Other),
    }
}

/// Whether a variable of a stage has one element for each vertex or primitive.
fn is_per_vertex(model: Model, class: StorageClass, qualifiers: Qualifiers) -> bool {
    let is_input = class == StorageClass::Input;
    match model {
        _ if qualifiers.intersects(Qualifiers::PATCH | Qualifiers::PER_TASK) => false,
        Model::TessellationControl => true,
        Model::TessellationEvaluation | Model::Geometry => is_input,
        Model::MeshEXT | Model::MeshNV => !is_input,
        _ => qualifiers.contains(Qualifiers::PER_VERTEX),
    }
}

impl Variable {
    fn new(arena: &Arena, id: Id, models: SmallVec<[Model; 1]>, fuel: &mut u32) -> Variable {
        let (class, whole) = (arena.storage_class(id).unwrap_or(StorageClass::Input), arena.pointee(id));
        let block = edit::without_arrays(arena, whole);
        let qualifiers = Qualifiers::anywhere_on(arena, id) | Qualifiers::anywhere_on(arena, block);
        let is_one_built_in = arena.has_decoration(id, Decoration::BuiltIn);
        let is_arrayed_in = |model| {
            !is_one_built_in && edit::is_array(arena, whole) && is_per_vertex(model, class, qualifiers)
        };
        let is_arrayed = is_arrayed_in(models[0]);
        let ty = if is_arrayed { arena.arg(whole, 0) } else { whole };
        let has_layout = models.iter().all(|&model| is_arrayed_in(model) == is_arrayed)
            && !qualifiers.intersects(Qualifiers::PER_VIEW | Qualifiers::PER_TASK);
        let leaves = if has_layout { layout::leaves(arena, id, ty, fuel) } else { None };
        Variable {
            id,
            class,
            models,
            is_arrayed,
            ty,
            qualifiers,
            is_built_in: is_one_built_in || arena.has_decoration(block, Decoration::BuiltIn),
            is_opaque: leaves.is_none(),
            leaves: leaves.unwrap_or_default(),
            escapes: arena.is_pinned(id)
                || qualifiers.intersects(Qualifiers::PASSTHROUGH | Qualifiers::VOLATILE),
            accesses: Vec::new(),
        }
    }

    fn add_access(&mut self, arena: &Arena, (inst, position): (Id, usize), kind: AccessKind, indices: &[Id]) {
        let (vertex, indices) = match indices {
            [vertex, rest @ ..] if self.is_arrayed => (*vertex, rest),
            _ => (Id::NONE, indices),
        };
        let constants: SmallVec<[u32; 4]> =
            indices.iter().map_while(|&index| arena.constant_index(index)).collect();
        let leaves = self.leaves_at(&constants);
        let depth = self.leaves[leaves.clone()].first().map(|leaf| leaf.path.len());
        let is_exact = depth.is_some_and(|depth| constants.len() >= depth.min(indices.len()));
        let lane = depth.and_then(|depth| constants.get(depth).copied()).filter(|&lane| {
            let leaf = &self.leaves[leaves.start];
            leaf.built_in.is_none() && lane < leaf.lanes
        });
        self.accesses.push(Access {
            inst,
            position,
            kind,
            vertex,
            indices: indices.into(),
            leaves,
            is_exact,
            lane,
        });
    }

    /// The positions of the leaves that lie below `path`, or of the one into which it leads.
    pub fn leaves_at(&self, path: &[u32]) -> Range<usize> {
        let order = |leaf: &Leaf| leaf.path.iter().take(path.len()).cmp(path.iter().take(leaf.path.len()));
        let start = self.leaves.partition_point(|leaf| order(leaf).is_lt());
        start..self.leaves.partition_point(|leaf| order(leaf).is_le())
    }

    /// Whether `access` is to all vertices at once.
    pub fn is_whole_array(&self, access: &Access) -> bool {
        self.is_arrayed && !access.vertex.is_some()
    }

    pub fn is_used(&self) -> bool {
        self.escapes || !self.accesses.is_empty()
    }

    /// For each leaf, the lanes that some instruction may read.
    pub fn read_lanes(&self) -> Vec<Mask> {
        let mut read: Vec<Mask> =
            self.leaves.iter().map(|leaf| if self.escapes { leaf.all_lanes() } else { 0 }).collect();
        for access in self.accesses.iter().filter(|access| access.reads()) {
            access.leaves.clone().for_each(|at| read[at] |= access.lanes(&self.leaves[at]));
        }
        read
    }

    /// The locations that an opaque variable may take.
    pub fn possible_locations(&self, arena: &Arena) -> Range<u32> {
        let is_placed = self.is_opaque && !self.is_built_in;
        let first = arena.decoration_value(self.id, Decoration::Location).unwrap_or(0);
        if is_placed { first.min(MAX_LOCATIONS)..MAX_LOCATIONS } else { 0..0 }
    }

    /// The name of the part at `path`, such as `light.color[2]`, if the variable or a member on the way has one.
    pub fn name_of(&self, arena: &Arena, path: &[u32]) -> Option<String> {
        let (mut name, mut ty) = (arena.name(self.id).unwrap_or_default(), self.ty);
        for &index in path {
            let names_it = |&id: &Id| arena.op(id) == Op::MemberName && arena.member_of(id) == Some(index);
            match arena.annotations(ty).find(names_it) {
                Some(member) => {
                    name += if name.is_empty() { "" } else { "." };
                    name += &decode_string(&arena.literals(member).skip(1).collect::<Vec<u32>>());
                }
                None if name.is_empty() => {}
                None => name += &format!("[{index}]"),
            }
            ty = arena.element_type(ty, index);
        }
        (!name.is_empty()).then_some(name)
    }
}
