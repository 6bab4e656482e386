//! The nodes of a module that each have one width, and the uses that join them.
//!
//! A node is an instruction, a parameter, a function's result with its calls, or memory: local variables and pointer
//! parameters that calls connect, with their chains, loads and stores. Everything else is [`FIXED`].

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::effects::{DecorationRole, Effect};
use spirel_core::grammar::{Op, StorageClass};
use spirel_core::scalar::ScalarType;
use spirel_ir::{Arena, Block, Cfg, Function, Id, IdMap, Module};

use super::kinds::{Kind, is_wide, kind_of};
use crate::analysis::call_graph::is_exposed;

pub(super) type NodeId = usize;

/// What must stay at 32 bits.
pub(super) const FIXED: NodeId = 0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Fixed,
    Inst(Kind),
    /// A parameter or a result.
    Signature,
    Memory,
}

pub(super) struct Node {
    pub role: Role,
    /// The instructions whose types change together.
    pub members: Vec<Id>,
    /// The position of the function of its first member.
    pub function: usize,
    /// The loop depth of its first member.
    pub depth: u32,
}

/// One operand that is a 32-bit float, or a vector or matrix of them.
#[derive(Clone, Copy)]
pub(super) struct Use {
    pub function: usize,
    pub value: Id,
    pub user: Id,
    pub position: usize,
    /// The node whose width it must have.
    pub node: NodeId,
    /// Where it is read, which for a phi is a predecessor.
    pub block: Block,
    pub depth: u32,
}

#[derive(Default)]
pub(super) struct Web {
    pub nodes: Vec<Node>,
    /// Sorted by function and value.
    pub uses: Vec<Use>,
    owners: IdMap<NodeId>,
    /// The loop depth of each instruction.
    depths: IdMap<u32>,
}

impl Web {
    /// Builds the web, and normalises each function.
    pub fn of(module: &mut Module) -> Web {
        let mut cfg = Cfg::new(module.is_structured());
        let mut depths_of = |function: &mut Function| {
            if !function.blocks.is_empty() {
                cfg.normalize(&mut module.arena, function);
            }
            let mut depths: Vec<u32> = Vec::new();
            for block in function.block_ids() {
                let around = cfg.innermost_loop(block).map_or(0, |header| depths[header.index()]);
                depths.push(around + u32::from(cfg.loop_end(block).is_some()));
            }
            depths
        };
        let depths: Vec<Vec<u32>> = module.functions.iter_mut().map(&mut depths_of).collect();

        let mut web = Web::default();
        web.add(Role::Fixed, Id::NONE, 0, 0);
        let internal = internal_functions(module);
        for (index, function) in module.functions.iter().enumerate() {
            web.declare(&module.arena, function, index, internal.contains_key(&function.id));
        }
        for (index, function) in module.functions.iter().enumerate() {
            for block in function.block_ids() {
                for id in function[block].insts() {
                    web.scan(&module.arena, &internal, id, index, depths[index][block.index()]);
                }
            }
        }
        for (index, function) in module.functions.iter().enumerate() {
            web.find_uses(&module.arena, &internal, function, index, &depths[index]);
        }
        web.uses.sort_by_key(|used| (used.function, used.value));
        web
    }

    /// The node whose width `id` has.
    #[inline]
    pub fn owner(&self, id: Id) -> NodeId {
        self.owners.get(id).unwrap_or(FIXED)
    }

    /// Whether `id` is an instruction that is a node by itself.
    pub fn is_operation(&self, id: Id) -> bool {
        matches!(self.nodes[self.owner(id)].role, Role::Inst(_))
    }

    /// How many loops lie around the definition of `value`.
    pub fn depth(&self, value: Id) -> u32 {
        self.depths.get(value).unwrap_or(0)
    }

    /// The uses of each value in each function.
    pub fn uses_by_value(&self) -> impl Iterator<Item = &[Use]> {
        self.uses.chunk_by(|a, b| (a.function, a.value) == (b.function, b.value))
    }

    fn add(&mut self, role: Role, id: Id, function: usize, depth: u32) {
        self.owners.insert(id, self.nodes.len());
        self.nodes.push(Node { role, members: vec![id], function, depth });
    }

    fn include(&mut self, node: NodeId, id: Id) {
        if node != FIXED {
            self.owners.insert(id, node);
            self.nodes[node].members.push(id);
        }
    }

    /// Unites two nodes. The members of the smaller move, and it is left empty.
    fn join(&mut self, a: NodeId, b: NodeId) {
        let size = |node: NodeId| if node == FIXED { usize::MAX } else { self.nodes[node].members.len() };
        let (from, to) = if size(a) < size(b) { (a, b) } else { (b, a) };
        if from != to {
            for id in std::mem::take(&mut self.nodes[from].members) {
                self.owners.insert(id, FIXED);
                self.include(to, id);
            }
            self.nodes[from].role = Role::Fixed;
        }
    }

    fn declare(&mut self, arena: &Arena, function: &Function, index: usize, is_internal: bool) {
        let params = function.params.iter().filter(|_| is_internal);
        for &id in params.chain(&function.locals) {
            let is_plain = !arena.has_role(id, DecorationRole::Opaque) && !arena.is_pinned(id);
            if is_plain && is_wide(arena, id) {
                self.add(Role::Signature, id, index, 0);
            } else if is_plain && is_local_memory(arena, id) {
                self.add(Role::Memory, id, index, 0);
            }
        }
        if is_internal && is_wide_type(arena, arena.ty(function.id)) {
            self.add(Role::Signature, function.id, index, 0);
        }
    }

    fn is_memory(&self, arena: &Arena, pointer: Id) -> bool {
        self.nodes[self.owner(pointer)].role == Role::Memory && arena.pointee(pointer).is_some()
    }

    fn scan(&mut self, arena: &Arena, internal: &Internal<'_>, id: Id, function: usize, depth: u32) {
        self.depths.insert(id, depth);
        let first = arena.arg(id, 0);
        match arena.op(id) {
            Op::AccessChain | Op::InBoundsAccessChain => self.include(self.owner(first), id),
            Op::Load | Op::Store
                if self.is_memory(arena, first) && is_wide_type(arena, arena.pointee(first)) =>
            {
                self.include(self.owner(first), id)
            }
            Op::FunctionCall if internal.contains_key(&first) => {
                self.include(self.owner(first), id);
                for (&param, arg) in internal[&first].params.iter().zip(arena.args(id).skip(1)) {
                    if arena.pointee(param).is_some() {
                        self.join(self.owner(param), self.owner(arg));
                    }
                }
            }
            _ if arena.effect(id) == Effect::Debug => {}
            _ => {
                for arg in arena.args(id) {
                    if self.is_memory(arena, arg) {
                        self.join(self.owner(arg), FIXED);
                    }
                }
                if let Some(kind) = kind_of(arena, id) {
                    self.add(Role::Inst(kind), id, function, depth);
                }
            }
        }
    }

    fn find_uses(
        &mut self,
        arena: &Arena,
        internal: &Internal<'_>,
        function: &Function,
        index: usize,
        depths: &[u32],
    ) {
        let locals = function.locals.iter().map(|&local| (local, Block::ENTRY));
        let insts = function.block_ids().flat_map(|block| function[block].insts().map(move |id| (id, block)));
        for (user, block) in locals.chain(insts).filter(|&(id, _)| arena.effect(id) != Effect::Debug) {
            for position in
                (0..arena.operands(user).len()).filter(|&position| is_wide(arena, arena.arg(user, position)))
            {
                let node = match arena.op(user) {
                    Op::ReturnValue => self.owner(function.id),
                    Op::FunctionCall => internal
                        .get(&arena.arg(user, 0))
                        .map_or(FIXED, |callee| self.owner(callee.params[position - 1])),
                    _ => self.owner(user),
                };
                let from = arena.operands(user).get(position + 1).and_then(|next| next.block());
                let block = from.filter(|_| arena.op(user) == Op::Phi).unwrap_or(block);
                let value = arena.arg(user, position);
                self.uses.push(Use {
                    function: index,
                    value,
                    user,
                    position,
                    node,
                    block,
                    depth: depths[block.index()],
                });
            }
        }
    }
}

/// The functions that nothing names but calls in modelled code.
type Internal<'a> = FxHashMap<Id, &'a Function>;

fn internal_functions(module: &Module) -> Internal<'_> {
    let arena = &module.arena;
    let outside = module.preamble.iter().chain(arena.globals()).copied();
    let opaque = module
        .functions
        .iter()
        .flat_map(|function| function.verbatim.iter().chain(&function.trailer).copied());
    let visible =
        module.functions.iter().flat_map(Function::insts).filter(|&id| arena.op(id) != Op::FunctionCall);
    let users = outside.chain(opaque).chain(visible).filter(|&id| arena.effect(id) != Effect::Debug);
    let named: FxHashSet<Id> =
        users.flat_map(|id| arena.args(id)).filter(|&arg| arena.op(arg) == Op::Function).collect();
    let is_internal = |function: &&Function| {
        !function.blocks.is_empty() && !named.contains(&function.id) && !is_exposed(arena, function.id)
    };
    module.functions.iter().filter(is_internal).map(|function| (function.id, function)).collect()
}

fn is_wide_type(arena: &Arena, ty: Id) -> bool {
    arena.shape(ty).is_some_and(|shape| shape.scalar == ScalarType::Float(32))
}

/// Whether `id` points to floats of the function's own, perhaps in arrays.
fn is_local_memory(arena: &Arena, id: Id) -> bool {
    let mut ty = arena.pointee(id);
    // No instruction can convert an initialiser, so it must be one that folds.
    let has_odd_start =
        arena.initializer_position(id).is_some_and(|at| arena.constant_value(arena.arg(id, at)).is_none());
    for _ in 0..MAX_DIMENSIONS {
        ty = if arena.op(ty) == Op::TypeArray { arena.arg(ty, 0) } else { ty };
    }
    arena.storage_class(id) == Some(StorageClass::Function) && is_wide_type(arena, ty) && !has_odd_start
}

/// This bounds the recursion that narrows a type.
const MAX_DIMENSIONS: usize = 8;
