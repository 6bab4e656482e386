//! Finds the pointers whose bits may come from the host, which storage buffers cannot follow. It is a taint analysis.
//!
//! What is read from a buffer, an image or an argument is *foreign*, whatever its type, and stays so through arithmetic
//! and memory. Only an address that the kernel has taken absorbs it, as an offset. A set of targets cannot tell this: it
//! says where a value may point, and not that it always does.
//!
//! A struct often holds both a pointer and data from a buffer. So the members of a variable are kept apart wherever an
//! access plainly stays within one.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Class, Op, StorageClass};
use spirel_ir::Id;

use super::addresses::Chain;
use super::points_to::{Targets, is_access, is_constant, is_made, sources};
use super::regions::{RegionId, Regions};
use crate::builder::Builder;

/// The worst that some bits may be.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    #[default]
    Address,
    Number,
    Foreign,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Value(Id),
    /// What is stored in the member at this offset of a variable. The elements of an array count as one.
    Member(Id, u64),
    /// What is stored in a region, but not plainly in one member.
    Anywhere(RegionId),
    /// All that is stored in a region.
    Whole(RegionId),
}

/// The data flow of a kernel.
#[derive(Default)]
struct Graph {
    successors: FxHashMap<Node, Vec<Node>>,
    origins: FxHashMap<Node, Origin>,
    /// The nodes whose origins have got worse.
    worklist: Vec<Node>,
}

/// Adds the host's memory to the targets of each pointer that may be foreign.
pub fn mark(b: &mut Builder, regions: &Regions, targets: &mut Targets) {
    let code: Vec<Id> =
        b.function.blocks.iter().flat_map(|block| block.phis.iter().chain(&block.body)).copied().collect();
    let may_be_global =
        |b: &Builder, id: Id| b.is_pointer(b.ty(id)) && regions[Regions::PHYSICAL].admits(b.class_of(id));
    if !code.iter().any(|&id| may_be_global(b, id) && is_made(b, id)) {
        return;
    }
    let mut graph = Graph::default();
    for &id in &code {
        graph.add(b, regions, targets, id);
        if may_be_global(b, id) && is_made(b, id) && targets.of(id).is_empty() {
            graph.raise(Node::Value(id), Origin::Foreign);
        }
    }
    graph.solve(b, targets);
    for id in code {
        if may_be_global(b, id) && graph.origin(Node::Value(id)) == Origin::Foreign {
            targets.add_physical(id);
        }
    }
}

impl Graph {
    fn origin(&self, node: Node) -> Origin {
        self.origins.get(&node).copied().unwrap_or_default()
    }

    fn raise(&mut self, node: Node, origin: Origin) {
        if origin > self.origin(node) {
            self.origins.insert(node, origin);
            self.worklist.push(node);
        }
    }

    fn connect(&mut self, from: Node, to: Node) {
        self.successors.entry(from).or_default().push(to);
    }

    fn add(&mut self, b: &mut Builder, regions: &Regions, targets: &Targets, id: Id) {
        let (op, value) = (b.op(id), Node::Value(id));
        for source in sources(b, id).filter(|&it| !b.is_pointer(b.ty(it)) && targets.of(it).is_empty()) {
            self.raise(Node::Value(source), Origin::Number);
        }
        if is_access(op) {
            self.add_access(b, regions, targets, id);
        } else if op.class() == Some(Class::Image) {
            self.raise(value, Origin::Foreign);
        } else if !b.is_bool(b.ty(id)) {
            sources(b, id).for_each(|source| self.connect(Node::Value(source), value));
            if is_difference(b, targets, id) {
                self.raise(value, Origin::Number);
            }
        }
    }

    fn add_access(&mut self, b: &mut Builder, regions: &Regions, targets: &Targets, id: Id) {
        let (pointer, value, is_store) = (b.arg(id, 0), Node::Value(id), b.op(id) == Op::Store);
        let ty = if is_store { b.ty(b.arg(id, 1)) } else { b.ty(id) };
        let member = if ty.is_some() { member(b, pointer, ty) } else { None };
        let is_argument = matches!(b.class_of(pointer), StorageClass::PushConstant | StorageClass::Uniform);
        if targets.of(pointer).iter().any(|&region| regions[region].is_buffer()) || is_argument {
            let is_own = !is_argument && is_constant(b, targets, pointer);
            self.raise(value, if is_own { Origin::Number } else { Origin::Foreign });
        }
        for &region in targets.of(pointer) {
            let [anywhere, whole] = [Node::Anywhere(region), Node::Whole(region)];
            for stored in b.args(id).skip(1) {
                self.connect(Node::Value(stored), member.unwrap_or(anywhere));
                self.connect(Node::Value(stored), whole);
            }
            if !is_store {
                self.connect(member.unwrap_or(whole), value);
                self.connect(anywhere, value);
            }
        }
    }

    fn solve(&mut self, b: &Builder, targets: &Targets) {
        let successors = std::mem::take(&mut self.successors);
        while let Some(node) = self.worklist.pop() {
            for &next in successors.get(&node).into_iter().flatten() {
                let origin = match next {
                    Node::Value(id) if is_offset(b, targets, id) => {
                        let [x, y] = [0, 1].map(|position| self.origin(Node::Value(b.arg(id, position))));
                        if x.min(y) == Origin::Address { Origin::Address } else { x.max(y) }
                    }
                    _ => self.origin(node),
                };
                self.raise(next, origin);
            }
        }
    }
}

/// Whether `id` may subtract an address, which leaves none.
fn is_difference(b: &Builder, targets: &Targets, id: Id) -> bool {
    b.op(id) == Op::ISub && !targets.of(b.arg(id, 1)).is_empty()
}

/// Whether `id` gives an address if either of its operands is one.
fn is_offset(b: &Builder, targets: &Targets, id: Id) -> bool {
    match b.op(id) {
        Op::IAdd | Op::ISub | Op::BitwiseOr => !is_difference(b, targets, id),
        // Such a mask aligns it.
        Op::BitwiseAnd => b.signed_constant(b.arg(id, 1)).is_some_and(|mask| mask < 0),
        _ => false,
    }
}

/// The member of a variable that an access to a `ty` stays within: a number, a vector, or an array of those.
///
/// An index is taken to stay within its array, unless that starts a struct. It may then be copying the whole struct.
fn member(b: &mut Builder, pointer: Id, ty: Id) -> Option<Node> {
    let Chain { base, mut terms, constant } = Chain::to_root(b, pointer);
    (b.op(base) == Op::Variable).then_some(())?;
    let (size, mut offset) = (b.layout(ty).size, u64::try_from(constant).ok()?);
    let (mut part, mut start, mut starts_struct) = (b.pointee(base), 0, false);
    while offset.saturating_add(size) <= b.layout(part).size {
        if b.op(part) == Op::TypeStruct {
            let (inner, at) = b.members(part).into_iter().rfind(|member| member.1 <= offset)?;
            (part, start, offset, starts_struct) = (inner, start + at, offset - at, at == 0);
        } else if b.op(part) == Op::TypeArray && b.is_aggregate(b.arg(part, 0)) {
            part = b.arg(part, 0);
            let stride = b.layout(part).size;
            offset = offset.checked_rem(stride)?;
            terms.retain(|term| starts_struct || term.1 % stride != 0);
        } else {
            let is_within = terms.is_empty() || b.op(part) == Op::TypeArray && !starts_struct;
            return is_within.then_some(Node::Member(base, start));
        }
    }
    None
}
