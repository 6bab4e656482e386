//! Follows `Coherent` and `Volatile` from where they are declared to each pointer and image that may come from there.
//!
//! The GLSL450 memory model says them of variables, members and parameters, and Vulkan's of each access. A missing
//! qualifier is a race, and a needless one only costs time. So this is a may-analysis: a graph of where values flow,
//! insensitive to paths and call sites, along whose edges the qualifiers are pushed in linear time.
//!
//! Memory is one cell for each local variable, and one for all buffers and shared memory. Pointers that may be equal
//! have their cells joined by edges in both directions, as in Steensgaard's analysis. Integers are followed too, since
//! one may be the address of a physical buffer.

use bitflags::bitflags;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirel_core::effects::Effect;
use spirel_core::grammar::{Class, Decoration, Op, StorageClass};
use spirel_ir::{Arena, Function, Id, Module};

use crate::edit::{self, Users};

bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Qualifiers: u8 {
        const COHERENT = 1;
        const VOLATILE = 1 << 1;
    }
}

impl Qualifiers {
    fn from_fn(has: impl Fn(Decoration) -> bool) -> Qualifiers {
        let mut qualifiers = Qualifiers::empty();
        qualifiers.set(Qualifiers::COHERENT, has(Decoration::Coherent));
        qualifiers.set(Qualifiers::VOLATILE, has(Decoration::Volatile));
        qualifiers
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    /// A result or a parameter. For a function, what it returns.
    Value(Id),
    /// What is stored where a pointer points, or where the pointers in a composite do.
    Cell(Id),
    /// The one cell of the memory in which any pointer may alias any other.
    SharedCell,
}

/// The types that are one of some kind, or have one as a member or element.
struct Holders(FxHashSet<Id>);

impl Holders {
    fn of(arena: &Arena, is_wanted: impl Fn(Id) -> bool) -> Holders {
        // A struct may precede a pointer that is declared forward.
        let mut holders: FxHashSet<Id> =
            arena.globals().iter().copied().filter(|&ty| is_wanted(ty)).collect();
        for &ty in arena.globals().iter().filter(|&&ty| is_aggregate(arena, ty)) {
            if arena.args(ty).any(|part| holders.contains(&part)) {
                holders.insert(ty);
            }
        }
        Holders(holders)
    }

    fn has(&self, arena: &Arena, value: Id) -> bool {
        self.0.contains(&arena.ty(value))
    }
}

fn is_aggregate(arena: &Arena, ty: Id) -> bool {
    arena.op(ty) == Op::TypeStruct || edit::is_array(arena, ty)
}

fn is_local(class: Option<StorageClass>) -> bool {
    matches!(class, Some(StorageClass::Function | StorageClass::Private))
}

/// Where each value of a module may flow.
pub(super) struct Flow {
    edges: FxHashMap<Node, SmallVec<[Node; 2]>>,
    images: Holders,
    pointers: Holders,
    local_pointers: Holders,
}

impl Flow {
    pub fn of(module: &Module) -> Flow {
        let arena = &module.arena;
        let is_pointer = |ty| matches!(arena.op(ty), Op::TypePointer | Op::TypeUntypedPointerKHR);
        let mut flow = Flow {
            edges: FxHashMap::default(),
            images: Holders::of(arena, |ty| matches!(arena.op(ty), Op::TypeImage | Op::TypeSampledImage)),
            pointers: Holders::of(arena, is_pointer),
            local_pointers: Holders::of(arena, |ty| {
                is_pointer(ty) && is_local(arena.literal(ty, 0).map(StorageClass))
            }),
        };
        let functions: FxHashMap<Id, &Function> = module.functions.iter().map(|it| (it.id, it)).collect();
        arena.globals().iter().for_each(|&id| flow.instruction(arena, id));
        for function in &module.functions {
            for id in function.insts().filter(|&id| arena.effect(id) != Effect::Debug) {
                let first = arena.arg(id, 0);
                match (arena.op(id), functions.get(&first)) {
                    (Op::ReturnValue, _) => flow.copy(arena, first, function.id),
                    (Op::FunctionCall, Some(callee)) => {
                        arena
                            .args(id)
                            .skip(1)
                            .zip(&callee.params)
                            .for_each(|(arg, &param)| flow.copy(arena, arg, param));
                        flow.copy(arena, first, id);
                    }
                    _ => flow.instruction(arena, id),
                }
            }
        }
        flow
    }

    fn instruction(&mut self, arena: &Arena, id: Id) {
        let (op, first, second) = (arena.op(id), arena.arg(id, 0), arena.arg(id, 1));
        match op {
            Op::Variable | Op::UntypedVariableKHR => {
                arena
                    .initializer_position(id)
                    .into_iter()
                    .for_each(|at| self.store(arena, id, arena.arg(id, at)));
            }
            Op::Load => self.load(arena, first, id),
            Op::Store => self.store(arena, first, second),
            Op::CopyMemory | Op::CopyMemorySized => {
                self.join(cell(arena, second), cell(arena, first));
                if self.qualifies_contents(arena, second, arena.pointee(second)) {
                    self.edge(Node::Value(second), cell(arena, first));
                }
            }
            Op::ImageTexelPointer => {
                self.edge(Node::Value(first), Node::Value(id));
                self.edge(cell(arena, first), Node::Value(id));
            }
            _ if op.class() == Some(Class::Atomic) => {
                self.edge(cell(arena, first), Node::Value(id));
                arena.args(id).skip(3).for_each(|value| self.store(arena, first, value));
            }
            _ if arena.ty(id).is_some() => {
                // An index does not qualify its access chain, nor an image the texel that is read from it.
                let is_handle = |flow: &Flow, id| flow.pointers.has(arena, id) || flow.images.has(arena, id);
                let mixes = matches!(op.class(), Some(Class::Composite | Class::Conversion));
                for arg in arena.args(id).filter(|&arg| arena.ty(arg).is_some()) {
                    if mixes || is_handle(self, arg) == is_handle(self, id) {
                        self.copy(arena, arg, id);
                    }
                }
            }
            _ => {}
        }
    }

    fn edge(&mut self, from: Node, to: Node) {
        self.edges.entry(from).or_default().push(to);
    }

    fn join(&mut self, a: Node, b: Node) {
        self.edge(a, b);
        self.edge(b, a);
    }

    fn copy(&mut self, arena: &Arena, from: Id, to: Id) {
        self.edge(Node::Value(from), Node::Value(to));
        if self.local_pointers.has(arena, from) && self.local_pointers.has(arena, to) {
            self.join(Node::Cell(from), Node::Cell(to));
        }
    }

    fn store(&mut self, arena: &Arena, pointer: Id, value: Id) {
        self.edge(Node::Value(value), cell(arena, pointer));
        if self.local_pointers.has(arena, value) {
            self.join(Node::Cell(value), cell(arena, pointer));
        }
    }

    fn load(&mut self, arena: &Arena, pointer: Id, value: Id) {
        self.edge(cell(arena, pointer), Node::Value(value));
        if self.local_pointers.has(arena, value) {
            self.join(Node::Cell(value), cell(arena, pointer));
        }
        if self.qualifies_contents(arena, pointer, arena.ty(value)) {
            self.edge(Node::Value(pointer), Node::Value(value));
        }
    }

    /// Whether the qualifiers of `pointer` also hold for the `ty` that is stored there. Front ends put those of an
    /// image on its variable, and those of a buffer reference on the local variable that holds it.
    fn qualifies_contents(&self, arena: &Arena, pointer: Id, ty: Id) -> bool {
        self.images.0.contains(&ty) || is_local(arena.storage_class(pointer)) && self.pointers.0.contains(&ty)
    }

    /// Pushes the qualifiers of some values to all that may come from them.
    pub fn spread(&self, sources: impl IntoIterator<Item = (Id, Qualifiers)>) -> Spread {
        let mut pending: Vec<_> =
            sources.into_iter().map(|(id, qualifiers)| (Node::Value(id), qualifiers)).collect();
        let mut reached = FxHashMap::<Node, Qualifiers>::default();
        while let Some((node, qualifiers)) = pending.pop() {
            let old = reached.get(&node).copied().unwrap_or_default();
            if !old.contains(qualifiers) {
                reached.insert(node, old | qualifiers);
                pending.extend(self.edges.get(&node).into_iter().flatten().map(|&next| (next, qualifiers)));
            }
        }
        Spread(reached)
    }
}

fn cell(arena: &Arena, pointer: Id) -> Node {
    match arena.storage_class(pointer) {
        Some(
            StorageClass::StorageBuffer
            | StorageClass::Uniform
            | StorageClass::PhysicalStorageBuffer
            | StorageClass::Workgroup,
        ) => Node::SharedCell,
        _ => Node::Cell(pointer),
    }
}

/// The result of [`Flow::spread`].
pub(super) struct Spread(FxHashMap<Node, Qualifiers>);

impl Spread {
    pub fn of(&self, value: Id) -> Qualifiers {
        self.0.get(&Node::Value(value)).copied().unwrap_or_default()
    }
}

/// The qualifiers that a module's decorations give to its pointers and images.
pub(super) struct Declared {
    /// For each type, the qualifiers of its members at any depth.
    within: FxHashMap<Id, Qualifiers>,
    members: FxHashMap<(Id, u32), Qualifiers>,
    values: Spread,
}

impl Declared {
    pub fn of(module: &Module) -> Declared {
        let arena = &module.arena;
        let (within, members, values) =
            (FxHashMap::default(), FxHashMap::default(), Spread(FxHashMap::default()));
        let mut declared = Declared { within, members, values };
        for &ty in arena.globals().iter().filter(|&&ty| is_aggregate(arena, ty)) {
            let mut within =
                arena.args(ty).fold(Qualifiers::empty(), |all, part| all | declared.within(part));
            for (decoration, annotation) in arena.decorations(ty) {
                let own = Qualifiers::from_fn(|wanted| wanted == decoration);
                within |= own;
                if let Some(member) = arena.member_of(annotation).filter(|_| !own.is_empty()) {
                    *declared.members.entry((ty, member)).or_default() |= own;
                }
            }
            declared.within.insert(ty, within);
        }
        let (flow, users) = (Flow::of(module), Users::of(module));
        let source = |id: Id| {
            let own = Qualifiers::from_fn(|decoration| arena.has_decoration(id, decoration));
            let of_images = if flow.images.has(arena, id) { arena.ty(id) } else { Id::NONE };
            (id, own | declared.within(of_images) | declared.of_members(arena, &users, id))
        };
        let sources: Vec<_> = edit::all_insts(module).map(source).collect();
        Declared { values: flow.spread(sources), ..declared }
    }

    fn within(&self, ty: Id) -> Qualifiers {
        self.within.get(&ty).copied().unwrap_or_default()
    }

    /// What a pointer takes from the members that it passes through. One that forgets its type takes what all the
    /// members inside have, since it is no longer known which of them it is used for.
    fn of_members(&self, arena: &Arena, users: &Users, id: Id) -> Qualifiers {
        let (first, indices) = (arena.arg(id, 0), |skipped| arena.args(id).skip(skipped));
        let untyped = |(passed, ty): (Qualifiers, Id)| {
            let names_type = |&user: &Id| arena.arg(user, 0) == ty;
            if users.get(id).iter().all(names_type) { passed } else { passed | self.within(ty) }
        };
        match arena.op(id) {
            Op::AccessChain | Op::InBoundsAccessChain => {
                self.along(arena, arena.pointee(first), indices(1)).0
            }
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                self.along(arena, arena.pointee(first), indices(2)).0
            }
            Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
                let (passed, ty) = self.along(arena, first, indices(2));
                untyped((passed | self.of_reinterpreted(arena, arena.arg(id, 1), first), ty))
            }
            Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
                let (passed, ty) = self.along(arena, first, indices(3));
                untyped((passed | self.of_reinterpreted(arena, arena.arg(id, 1), first), ty))
            }
            Op::UntypedVariableKHR => untyped((Qualifiers::empty(), arena.arg(id, 1))),
            Op::Bitcast | Op::ConvertPtrToU | Op::RawAccessChainNV => {
                self.of_reinterpreted(arena, first, arena.pointee(id))
            }
            _ => Qualifiers::empty(),
        }
    }

    fn of_reinterpreted(&self, arena: &Arena, pointer: Id, ty: Id) -> Qualifiers {
        if arena.pointee(pointer) == ty { Qualifiers::empty() } else { self.within(arena.pointee(pointer)) }
    }

    /// The qualifiers of the members that some indices pass through, and the type that they lead to.
    fn along(&self, arena: &Arena, ty: Id, indices: impl Iterator<Item = Id>) -> (Qualifiers, Id) {
        indices.fold((Qualifiers::empty(), ty), |(passed, ty), index| {
            let member = arena.constant_index(index).and_then(|member| self.members.get(&(ty, member)));
            (passed | member.copied().unwrap_or_default(), edit::type_at(arena, ty, &[index]))
        })
    }

    /// The qualifiers of an image, or of a pointer to a scalar.
    pub fn of_value(&self, value: Id) -> Qualifiers {
        self.values.of(value)
    }

    /// The qualifiers of an access by `inst` to all that `pointer` points to.
    pub fn of_access(&self, arena: &Arena, inst: Id, pointer: Id) -> Qualifiers {
        // An untyped pointer leaves the type to the value, or to the other side of a copy.
        let (first, second) = (arena.arg(inst, 0), arena.arg(inst, 1));
        let types = [
            arena.pointee(pointer),
            arena.ty(inst),
            arena.pointee(first),
            arena.pointee(second),
            arena.ty(second),
        ];
        self.of_value(pointer) | self.within(types.into_iter().find(|ty| ty.is_some()).unwrap_or_default())
    }
}
