//! Replaces inputs or outputs by scalars and vectors, called parts, and rewrites every access to them.
//!
//! Each lane of an old variable is routed to a lane of a part, to a constant, or nowhere. A store never becomes a
//! read-modify-write, as the invocations of a tessellation control or mesh shader share their outputs.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_core::grammar::{Decoration, Op};
use spirel_ir::{Arena, Id, Module, Operand, Operands};

use super::layout::{Leaf, Mask};
use super::outputs::remove_accesses;
use super::variables::{Access, AccessKind, Variable};
use crate::dce;
use crate::edit::{self, Builder};
use crate::info::ModuleInfo;

/// Where one lane of an old variable is now.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Route {
    /// A store to it is dropped, and a load gives any value.
    #[default]
    Nowhere,
    /// A load gives these bits.
    Constant(u64),
    /// In this lane of a part.
    Lane(Id, u32),
}

/// The most loads and stores that splitting adds for one variable, beyond four for each that it has.
const MAX_GROWTH: usize = 4096;

/// Whether an exact `access` reaches no further than one leaf, so that a pointer into a part can serve it.
fn is_within_leaf(variable: &Variable, access: &Access) -> bool {
    !variable.is_whole_array(access)
        && access.indices.len() >= variable.leaves[access.leaves.start].path.len()
}

/// Whether `access` is a load or store whose value can be taken apart.
fn is_divisible(arena: &Arena, info: &ModuleInfo, variable: &Variable, access: &Access) -> bool {
    let has_lane =
        access.lane.is_some() || access.indices.len() <= variable.leaves[access.leaves.start].path.len();
    let value = match access.kind {
        AccessKind::Load => access.inst,
        AccessKind::Store => arena.arg(access.inst, 1),
        AccessKind::CopyInto | AccessKind::Other => return false,
    };
    let ty = match variable.is_whole_array(access) {
        true => arena.pointee(variable.id),
        false => edit::type_at(arena, variable.ty, &access.indices),
    };
    arena.ty(value) == ty && info.is_plain(arena, variable.ty) && has_lane
}

/// If `variable` can be split: for each leaf, whether it must become one part with all its lanes.
pub(crate) fn rigid_leaves(arena: &Arena, info: &ModuleInfo, variable: &Variable) -> Option<Vec<bool>> {
    let is_fixed = variable.is_opaque || variable.is_built_in || variable.escapes;
    (!is_fixed && arena.initializer_position(variable.id).is_none()).then_some(())?;
    let (mut rigid, mut fuel) =
        (vec![false; variable.leaves.len()], MAX_GROWTH + 4 * variable.accesses.len());
    for access in &variable.accesses {
        access.is_exact.then_some(())?;
        let vertices = if variable.is_whole_array(access) {
            arena.element_count(arena.pointee(variable.id))?
        } else {
            1
        };
        fuel = fuel.checked_sub(access.leaves.len().checked_mul(vertices as usize)?)?;
        if !is_divisible(arena, info, variable, access) {
            is_within_leaf(variable, access).then(|| rigid[access.leaves.start] = true)?;
        }
    }
    Some(rigid)
}

/// The new form of some variables of one module, each of which has passed [`rigid_leaves`].
#[derive(Default)]
pub(crate) struct Split<'a> {
    variables: Vec<&'a Variable>,
    /// By the variable and the position of the leaf.
    routes: FxHashMap<(Id, usize), [Route; 4]>,
    /// The parts of each variable.
    heirs: FxHashMap<Id, Vec<Id>>,
    /// The type of each part, for one vertex.
    types: FxHashMap<Id, Id>,
}

impl<'a> Split<'a> {
    /// Makes `variable` one of those that are replaced. Its lanes lead nowhere until they are routed.
    pub fn replace(&mut self, variable: &'a Variable) {
        self.variables.push(variable);
        self.heirs.insert(variable.id, Vec::new());
    }

    pub fn route(&mut self, variable: &Variable, leaf: usize, lane: u32, route: Route) {
        self.routes.entry((variable.id, leaf)).or_default()[lane as usize] = route;
    }

    /// Routes these `lanes` of a leaf to a new part, and returns that. It starts where the lane `first` did.
    pub fn add_part(
        &mut self,
        arena: &mut Arena,
        variable: &Variable,
        at: usize,
        lanes: Mask,
        first: u32,
    ) -> Id {
        let leaf = &variable.leaves[at];
        let ty = match lanes.count_ones() {
            count if count == leaf.lanes => leaf.ty,
            1 => arena.lane_type(leaf.ty),
            count => arena.vector_type(arena.lane_type(leaf.ty), count),
        };
        let is_same = ty == variable.ty && lanes == leaf.all_lanes();
        let part = if is_same { variable.id } else { declare(arena, variable, leaf, ty, first) };
        for (lane, new) in (0..4).filter(|lane| lanes >> lane & 1 == 1).zip(0..) {
            self.route(variable, at, lane, Route::Lane(part, new));
        }
        self.heirs.entry(variable.id).or_default().push(part);
        self.types.insert(part, ty);
        part
    }

    pub fn apply(mut self, module: &mut Module) {
        self.heirs.retain(|id, parts| parts[..] != [*id]);
        let mut accesses = FxHashMap::<Id, SmallVec<[(&Variable, &Access); 1]>>::default();
        for &variable in self.variables.iter().filter(|variable| self.heirs.contains_key(&variable.id)) {
            variable.accesses.iter().for_each(|it| accesses.entry(it.inst).or_default().push((variable, it)));
        }
        edit::rewrite_code(module, |code, id| {
            accesses
                .get(&id)
                .into_iter()
                .flatten()
                .all(|(variable, access)| self.rewrite(code, variable, access))
        });
        remove_accesses(module, &FxHashSet::default());
        dce::replace_variables(module, &self.heirs);
        edit::finalize(module);
    }

    /// Where each lane of a leaf leads.
    pub fn routes(&self, variable: &Variable, at: usize) -> SmallVec<[Route; 4]> {
        let routes = self.routes.get(&(variable.id, at)).copied().unwrap_or_default();
        routes[..variable.leaves[at].lanes as usize].into()
    }

    /// The part that is a leaf, lane for lane.
    fn same_part(&self, variable: &Variable, at: usize) -> Option<Id> {
        let routes = self.routes(variable, at);
        let Route::Lane(part, _) = routes[0] else { return None };
        let is_in_order = routes.iter().zip(0..).all(|(&route, lane)| route == Route::Lane(part, lane));
        (is_in_order && self.types[&part] == variable.leaves[at].ty).then_some(part)
    }

    /// Returns whether the instruction stays.
    fn rewrite(&self, code: &mut Builder<'_>, variable: &Variable, access: &Access) -> bool {
        let (id, first) = (access.inst, access.leaves.start);
        if let Some(part) = self.same_part(variable, first).filter(|_| is_within_leaf(variable, access)) {
            let rest = &access.indices[variable.leaves[first].path.len()..];
            code.arena.operands_mut(id)[access.position] = pointer(code, part, access.vertex, rest).into();
            return true;
        }
        // An access to the whole array of vertices becomes one for each.
        let is_whole = variable.is_whole_array(access);
        let count = code.arena.element_count(code.arena.pointee(variable.id)).filter(|_| is_whole);
        let vertices: Vec<Id> = match count {
            Some(count) => (0..count).map(|vertex| code.arena.u32_constant(vertex)).collect(),
            None => vec![access.vertex],
        };
        let (start, stored) = (code.body.len(), code.arena.arg(id, 1));
        if access.kind == AccessKind::Store {
            for (&vertex, index) in vertices.iter().zip(0..) {
                let value = if is_whole { code.extract(stored, index) } else { stored };
                self.store(code, variable, access, vertex, value);
            }
            inherit_precision(code, start, stored);
            return false;
        }
        let ty = if is_whole { variable.ty } else { code.arena.ty(id) };
        let mut load = |&vertex: &Id| match access.lane {
            Some(lane) => self.load_lane(code, self.routes(variable, first)[lane as usize], vertex, ty),
            None => self.load(code, variable, &mut access.leaves.clone(), vertex, ty),
        };
        let values: Vec<Id> = vertices.iter().map(&mut load).collect();
        let value =
            if is_whole { code.op(Op::CompositeConstruct, code.arena.ty(id), &values) } else { values[0] };
        inherit_precision(code, start, id);
        !edit::replace(code.arena, id, value)
    }

    fn lane_pointer(&self, code: &mut Builder<'_>, part: Id, vertex: Id, lane: u32) -> Id {
        let index = code.arena.lane_count(self.types[&part]).map(|_| code.arena.u32_constant(lane));
        pointer(code, part, vertex, index.as_slice())
    }

    fn load_lane(&self, code: &mut Builder<'_>, route: Route, vertex: Id, ty: Id) -> Id {
        match route {
            Route::Nowhere => code.arena.undef(ty),
            Route::Constant(bits) => code.arena.scalar_constant(ty, bits),
            Route::Lane(part, lane) => {
                let pointer = self.lane_pointer(code, part, vertex, lane);
                code.load(pointer)
            }
        }
    }

    /// Builds a value of type `ty` from the next of `leaves`. The recursion is as deep as a leaf's path is long.
    fn load(
        &self,
        code: &mut Builder<'_>,
        variable: &Variable,
        leaves: &mut Range<usize>,
        vertex: Id,
        ty: Id,
    ) -> Id {
        if !matches!(code.arena.op(ty), Op::TypeStruct | Op::TypeArray | Op::TypeMatrix) {
            let at = leaves.next().expect("an exact access has a leaf for each scalar and vector");
            return self.load_leaf(code, variable, at, vertex);
        }
        let indices = 0..code.arena.element_count(ty).unwrap_or(0);
        let element = |index| self.load(code, variable, leaves, vertex, code.arena.element_type(ty, index));
        let elements: Vec<Id> = indices.map(element).collect();
        code.op(Op::CompositeConstruct, ty, &elements)
    }

    fn load_leaf(&self, code: &mut Builder<'_>, variable: &Variable, at: usize, vertex: Id) -> Id {
        let (ty, routes) = (variable.leaves[at].ty, self.routes(variable, at));
        let (mut loaded, mut lanes) = (SmallVec::<[(Id, Id); 4]>::new(), SmallVec::<[Id; 4]>::new());
        for part in parts_of(&routes) {
            let pointer = pointer(code, part, vertex, &[]);
            loaded.push((part, code.load(pointer)));
        }
        if self.same_part(variable, at).is_some() {
            return loaded[0].1;
        }
        for &route in &routes {
            let found = loaded.iter().find(|(part, _)| matches!(route, Route::Lane(own, _) if own == *part));
            lanes.push(match (route, found) {
                (Route::Lane(part, lane), Some(&(_, value))) => pick(code, value, &[lane], self.types[&part]),
                _ => self.load_lane(code, route, vertex, code.arena.lane_type(ty)),
            });
        }
        if let [scalar] = lanes[..] { scalar } else { code.op(Op::CompositeConstruct, ty, &lanes) }
    }

    fn store(&self, code: &mut Builder<'_>, variable: &Variable, access: &Access, vertex: Id, value: Id) {
        for at in access.leaves.clone() {
            let (leaf, routes) = (&variable.leaves[at], self.routes(variable, at));
            if let Some(lane) = access.lane {
                if let Route::Lane(part, lane) = routes[lane as usize] {
                    let pointer = self.lane_pointer(code, part, vertex, lane);
                    code.store(pointer, value);
                }
                continue;
            }
            let (parts, path) = (parts_of(&routes), &leaf.path[access.indices.len()..]);
            let mut whole = value;
            if !path.is_empty() && !parts.is_empty() {
                let operands: Operands =
                    [value.into()].into_iter().chain(path.iter().map(|&it| it.into())).collect();
                whole = code.emit(Op::CompositeExtract, leaf.ty, &operands);
            }
            for part in parts {
                let is_there =
                    |&lane: &u32| matches!(routes[lane as usize], Route::Lane(own, _) if own == part);
                let lanes: SmallVec<[u32; 4]> = (0..leaf.lanes).filter(is_there).collect();
                let (picked, pointer) =
                    (pick(code, whole, &lanes, leaf.ty), pointer(code, part, vertex, &[]));
                code.store(pointer, picked);
            }
        }
    }
}

/// Declares a part, with the decorations that `leaf` has or inherits.
fn declare(arena: &mut Arena, variable: &Variable, leaf: &Leaf, mut ty: Id, first_lane: u32) -> Id {
    if variable.is_arrayed {
        let vertices = arena.pointee(variable.id);
        let mut operands = Operands::from_slice(arena.operands(vertices));
        operands[0] = ty.into();
        ty = arena.unique_type(arena.op(vertices), &operands);
    }
    let part = arena.duplicate(variable.id);
    edit::set_pointee(arena, part, ty);
    arena.push_global(part);
    if let Some(name) = variable.name_of(arena, &leaf.path) {
        edit::set_name(arena, part, &name);
    }
    leaf.qualifiers.decorations().for_each(|decoration| _ = edit::decorate(arena, part, decoration));
    place(arena, part, leaf.slot(first_lane));
    part
}

/// Gives a variable its location and component.
pub(crate) fn place(arena: &mut Arena, variable: Id, (location, component): (u32, u32)) {
    edit::set_decoration(arena, variable, Decoration::Location, location);
    match component {
        0 => arena.remove_decoration(variable, Decoration::Component),
        _ => edit::set_decoration(arena, variable, Decoration::Component, component),
    }
}

/// The distinct parts to which `routes` lead.
fn parts_of(routes: &[Route]) -> SmallVec<[Id; 4]> {
    let mut parts = SmallVec::new();
    for route in routes {
        match *route {
            Route::Lane(part, _) if !parts.contains(&part) => parts.push(part),
            _ => {}
        }
    }
    parts
}

fn pointer(code: &mut Builder<'_>, part: Id, vertex: Id, indices: &[Id]) -> Id {
    let all: SmallVec<[Id; 4]> =
        vertex.is_some().then_some(vertex).into_iter().chain(indices.iter().copied()).collect();
    code.chain(part, &all)
}

/// These lanes, in ascending order, of a scalar or vector of type `ty`.
fn pick(code: &mut Builder<'_>, value: Id, lanes: &[u32], ty: Id) -> Id {
    match lanes {
        _ if lanes.len() as u32 == code.arena.lane_count(ty).unwrap_or(1) => value,
        &[lane] => code.extract(value, lane),
        _ => {
            let ty = code.arena.vector_type(code.arena.lane_type(ty), lanes.len() as u32);
            let picks = lanes.iter().map(|&lane| Operand::Literal(lane));
            let operands: Operands = [value.into(); 2].into_iter().chain(picks).collect();
            code.emit(Op::VectorShuffle, ty, &operands)
        }
    }
}

/// Makes the values that were emitted from position `start` on relaxed, if `origin` is.
fn inherit_precision(code: &mut Builder<'_>, start: usize, origin: Id) {
    for &id in &code.body[start..] {
        if code.arena.shape(code.arena.ty(id)).is_some() {
            code.arena.inherit(origin, id, &[Decoration::RelaxedPrecision]);
        }
    }
}
