//! The loop nesting forest, by repeated decomposition into strongly connected components (Steensgaard's forest).
//!
//! Two kinds of loop get a new header on the way. An irreducible loop gets one that dispatches to its entries. And where
//! some cycles through a header pass a barrier and others do not, the latter become an inner loop, so that an invocation
//! that takes them is waited for. The two kinds may share blocks, as LLVM joins the back edges of nested loops in one
//! latch. The inner loop is then entered again in its middle, which makes it irreducible.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::grammar::{Class, Op};
use spirel_ir::{Arena, Block, BlockData, Function, Id, Operands};

use super::MAX_LOOP_DEPTH;

/// Each loop is known by its header.
pub struct Forest {
    /// For each block, the innermost loop around it. A header counts as outside its own loop.
    pub parents: Vec<Option<Block>>,
    pub is_header: Vec<bool>,
}

/// The body of a loop without its header, or the whole function.
struct Body {
    header: Option<Block>,
    blocks: Vec<Block>,
    depth: usize,
}

/// A strongly connected component that has a cycle.
#[derive(Default)]
struct Component {
    blocks: Vec<Block>,
    entries: Vec<Block>,
    /// The blocks outside that branch to an entry.
    sources: Vec<Block>,
}

/// Gives nothing if loops nest too deep. The function must have no phis.
pub fn find(arena: &mut Arena, function: &mut Function) -> Option<Forest> {
    let mut forest = Forest { parents: Vec::new(), is_header: Vec::new() };
    let mut bodies = vec![Body { header: None, blocks: function.block_ids().collect(), depth: 0 }];
    while let Some(body) = bodies.pop() {
        if body.depth > MAX_LOOP_DEPTH {
            return None;
        }
        let first_new = function.blocks.len();
        let mut headers = Vec::new();
        for mut component in components(arena, function, &body) {
            if component.entries.len() > 1 {
                let blocks = component.blocks.clone();
                add_dispatcher(arena, function, &mut component, &blocks);
            }
            let header = separate_barrier_cycles(arena, function, &mut component);
            component.blocks.retain(|&block| block != header);
            bodies.push(Body { header: Some(header), blocks: component.blocks, depth: body.depth + 1 });
            headers.push(header);
        }
        forest.parents.resize(function.blocks.len(), None);
        forest.is_header.resize(function.blocks.len(), false);
        for block in body.blocks.iter().copied().chain(function.block_ids().skip(first_new)) {
            forest.parents[block.index()] = body.header;
        }
        headers.into_iter().for_each(|header| forest.is_header[header.index()] = true);
    }
    Some(forest)
}

fn targets<'a>(arena: &'a Arena, function: &Function, block: Block) -> impl Iterator<Item = Block> + use<'a> {
    arena.targets(function[block].terminator)
}

/// The loops directly inside `body`, by Gabow's path-based algorithm.
fn components(arena: &Arena, function: &Function, body: &Body) -> Vec<Component> {
    #[derive(Clone, Copy)]
    enum State {
        New,
        /// Its position on the stack.
        Open(usize),
        /// Its component, if that has a cycle.
        Done(Option<usize>),
    }
    let mut states: FxHashMap<Block, State> = body.blocks.iter().map(|&block| (block, State::New)).collect();
    let (mut found, mut stack, mut boundaries) = (Vec::<Component>::new(), Vec::new(), Vec::new());
    let mut visits: Vec<(Block, bool)> = body.blocks.iter().rev().map(|&block| (block, false)).collect();
    while let Some((block, is_leaving)) = visits.pop() {
        match states.get(&block) {
            Some(State::New) => {
                states.insert(block, State::Open(stack.len()));
                boundaries.push(stack.len());
                stack.push(block);
                visits.push((block, true));
                visits.extend(targets(arena, function, block).map(|target| (target, false)));
            }
            Some(&State::Open(at)) if !is_leaving => while boundaries.pop_if(|last| *last > at).is_some() {},
            Some(&State::Open(at)) if boundaries.pop_if(|last| *last == at).is_some() => {
                let blocks = stack.split_off(at);
                let is_loop = blocks.len() > 1 || targets(arena, function, block).any(|to| to == block);
                states.extend(blocks.iter().map(|&it| (it, State::Done(is_loop.then_some(found.len())))));
                found.extend(is_loop.then(|| Component { blocks, ..Component::default() }));
            }
            _ => {}
        }
    }
    let component = |block| if let Some(&State::Done(index)) = states.get(&block) { index } else { None };
    for from in body.blocks.iter().copied().chain(body.header) {
        for to in targets(arena, function, from) {
            if let Some(index) = component(to).filter(|&index| component(from) != Some(index)) {
                found[index].entries.push(to);
                found[index].sources.push(from);
            }
        }
    }
    for component in &mut found {
        component.entries.sort_unstable();
        component.entries.dedup();
        component.sources.dedup();
    }
    found
}

/// Routes the edges to an entry, from outside and from the blocks `inside`, through one switch. Each goes by way of a
/// block that records which entry was meant.
fn add_dispatcher(arena: &mut Arena, function: &mut Function, component: &mut Component, inside: &[Block]) {
    let first = arena.u32_constant(0);
    let variable = function.add_local(arena, arena.ty(first));
    let choice = arena.create(Op::Load, arena.ty(first), &[variable.into()]);
    let entries = std::mem::take(&mut component.entries);
    let mut operands: Operands = [choice.into(), entries[0].into()].into_iter().collect();
    operands.extend(entries.iter().zip(0u32..).skip(1).flat_map(|(&to, at)| [at.into(), to.into()]));
    let dispatcher = function.add_block(arena, Op::Switch, &operands);
    function[dispatcher].body.push(choice);

    let mut reroute = |blocks: &[Block]| {
        let mut added = Vec::new();
        for &from in blocks {
            let mut detours = FxHashMap::default();
            for to in targets(arena, function, from).collect::<Vec<_>>() {
                let Ok(position) = entries.binary_search(&to) else { continue };
                detours.entry(to).or_insert_with(|| {
                    let detour = function.add_block(arena, Op::Branch, &[dispatcher.into()]);
                    let operands = [variable.into(), arena.u32_constant(position as u32).into()];
                    function[detour].body.push(arena.create(Op::Store, Id::NONE, &operands));
                    added.push(detour);
                    detour
                });
            }
            arena.map_targets(function[from].terminator, |to| detours.get(&to).copied().unwrap_or(to));
        }
        added
    };
    component.sources = reroute(&component.sources);
    let inner = reroute(inside);
    component.blocks.extend(inner.into_iter().chain([dispatcher]));
    component.entries.push(dispatcher);
}

/// Returns the header of the loop, which is a new block if only some of its cycles pass a barrier. Where barriers do not
/// tell the cycles apart, subgroup operations may. One of those may well be conditional, so then a shared block must be a
/// bare latch, which only copies phis.
fn separate_barrier_cycles(arena: &mut Arena, function: &mut Function, component: &mut Component) -> Block {
    let is_barrier = |op| op == Op::ControlBarrier;
    let is_collective =
        |op: Op| is_barrier(op) || matches!(op.class(), Some(Class::Group | Class::NonUniform));
    let is_bare = |block: &BlockData| {
        arena.op(block.terminator) == Op::Branch
            && block.body.iter().all(|&id| matches!(arena.op(id), Op::Load | Op::Store))
    };
    let inner = cycles_without(arena, function, component, is_barrier, |_| true)
        .or_else(|| cycles_without(arena, function, component, is_collective, is_bare));
    if let Some(inner) = inner {
        enclose(arena, function, component, &inner);
    }
    component.entries[0]
}

/// The blocks of the cycles through the header that pass no instruction that `waits`, if there are cycles of both kinds.
/// A block that can follow such an instruction within one iteration counts only if `may_share` allows it.
fn cycles_without(
    arena: &Arena,
    function: &Function,
    component: &Component,
    waits: impl Fn(Op) -> bool,
    may_share: impl Fn(&BlockData) -> bool,
) -> Option<FxHashSet<Block>> {
    let header = component.entries[0];
    let has_wait = |block: &Block| function[*block].body.iter().any(|&id| waits(arena.op(id)));
    let waiting: Vec<Block> = component.blocks.iter().copied().filter(has_wait).collect();
    if waiting.is_empty() || waiting.contains(&header) {
        return None;
    }
    let members: FxHashSet<Block> = component.blocks.iter().copied().collect();
    let onward = |block| targets(arena, function, block).filter(|to| *to != header && members.contains(to));
    let mut closed = closure(waiting, onward);
    closed.retain(|block| has_wait(block) || !may_share(&function[*block]));
    let reached = closure(vec![header], |block| onward(block).filter(|to| !closed.contains(to)));

    let mut sources = FxHashMap::<Block, Vec<Block>>::default();
    for &from in component.blocks.iter().filter(|block| reached.contains(block)) {
        targets(arena, function, from).for_each(|to| sources.entry(to).or_default().push(from));
    }
    let latches = sources.get(&header)?.clone();
    Some(closure(latches, |block| sources.get(&block).into_iter().flatten().copied()))
}

/// The blocks of `pending`, and all that `next` leads to from them.
fn closure<I: Iterator<Item = Block>>(
    mut pending: Vec<Block>,
    next: impl Fn(Block) -> I,
) -> FxHashSet<Block> {
    let mut found = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(next(block));
        }
    }
    found
}

/// Makes the blocks of `inner` a loop of their own, by routing every other edge to them through a new header.
fn enclose(arena: &mut Arena, function: &mut Function, component: &mut Component, inner: &FxHashSet<Block>) {
    let rest: Vec<Block> = component.blocks.iter().copied().filter(|block| !inner.contains(block)).collect();
    let entered = rest.iter().flat_map(|&from| targets(arena, function, from));
    component.entries.extend(entered.filter(|to| inner.contains(to)));
    component.entries.sort_unstable();
    component.entries.dedup();
    let [header] = component.entries[..] else { return add_dispatcher(arena, function, component, &rest) };
    let outer = function.add_block(arena, Op::Branch, &[header.into()]);
    for &from in rest.iter().chain(&component.sources) {
        function.redirect(arena, from, header, outer);
    }
    component.blocks.push(outer);
    component.entries = vec![outer];
}
