//! The construct tree, derived from the merge instructions.

use spirel_core::grammar::Op;

use crate::{Arena, Block, Function};

/// What kind of construct a header opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construct {
    /// A two-way selection, which nested constructs cannot break from.
    If,
    /// A switch.
    Switch,
    /// A loop.
    Loop,
}

/// An optional block in four bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct Link(u32);

impl Link {
    fn to(block: Block) -> Link {
        Link(block.0 + 1)
    }

    #[inline]
    pub fn get(self) -> Option<Block> {
        self.0.checked_sub(1).map(Block)
    }
}

/// What a block's merge instruction says, if it has one.
#[derive(Clone, Copy, Default)]
pub(super) struct Header {
    pub construct: Option<Construct>,
    pub merge: Link,
    pub continue_target: Link,
}

impl Header {
    #[inline]
    pub fn of(arena: &Arena, function: &Function, block: Block) -> Header {
        if !function[block].merge.is_some() {
            return Header::default();
        }
        let mut targets = arena.targets(function[block].merge).map(Link::to);
        let (merge, continue_target) =
            (targets.next().unwrap_or_default(), targets.next().unwrap_or_default());
        Header { construct: function.construct(arena, block), merge, continue_target }
    }

    #[inline]
    pub fn targets(self) -> impl Iterator<Item = Block> {
        self.merge.get().into_iter().chain(self.continue_target.get())
    }
}

/// The headers around one block. Its own construct, if it is a header, does not count.
#[derive(Clone, Copy, Default)]
pub(super) struct Nesting {
    pub parent: Link,
    pub innermost_loop: Link,
    pub innermost_breakable: Link,
    pub depth: u16,
    pub in_continue: bool,
    pub in_parents_continue: bool,
    /// The header that names this block as its merge block.
    pub merge_of: Link,
    /// The header that names this block as its continue target.
    pub continue_of: Link,
}

impl Function {
    /// The kind of construct that `block` opens, if it has a merge instruction.
    #[inline]
    pub fn construct(&self, arena: &Arena, block: Block) -> Option<Construct> {
        match (arena.op(self[block].merge), arena.op(self[block].terminator)) {
            (Op::LoopMerge, _) => Some(Construct::Loop),
            (Op::SelectionMerge, Op::Switch) => Some(Construct::Switch),
            (Op::SelectionMerge, _) => Some(Construct::If),
            _ => None,
        }
    }
}

/// Scans the blocks of `order`, keeping a stack of the constructs that are open.
pub(super) fn find_nesting(
    order: &[Block],
    headers: &[Header],
    structured: bool,
    nesting: &mut Vec<Nesting>,
) {
    nesting.clear();
    nesting.resize(headers.len(), Nesting::default());
    // Each entry is a merge block, and the nesting of the blocks directly inside its construct.
    let mut open: Vec<(Block, Nesting)> = Vec::new();
    for &block in order {
        let own = nesting[block.index()];
        open.pop_if(|top| top.0 == block);
        if let (Some(_), Some(top)) = (own.continue_of.get(), open.last_mut()) {
            (top.1.in_continue, top.1.in_parents_continue) = (true, true);
        }
        let mut around = open.last().map_or_else(Nesting::default, |top| top.1);
        nesting[block.index()] = Nesting { merge_of: own.merge_of, continue_of: own.continue_of, ..around };

        let header = headers[block.index()];
        let Some(merge) = header.merge.get() else { continue };
        nesting[merge.index()].merge_of = Link::to(block);
        (around.parent, around.in_parents_continue) = (Link::to(block), false);
        around.depth = around.depth.saturating_add(1);
        if header.construct != Some(Construct::If) {
            around.innermost_breakable = Link::to(block);
        }
        if let Some(target) = header.continue_target.get() {
            nesting[target.index()].continue_of = Link::to(block);
            around.innermost_loop = Link::to(block);
            around.in_parents_continue = target == block;
            around.in_continue |= target == block;
        }
        if structured {
            open.push((merge, around));
        }
    }
}
