//! The construct tree, derived from the merge instructions.

use spirel_core::grammar::Op;

use crate::{Arena, Block, BlockData, Function, Operand};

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
    #[inline(always)]
    pub fn of(arena: &Arena, block: &BlockData) -> Header {
        if !block.merge.is_some() {
            return Header::default();
        }
        let link =
            |operand: Option<&Operand>| operand.and_then(|it| it.block()).map(Link::to).unwrap_or_default();
        let operands = arena.operands(block.merge);
        Header {
            construct: block.construct(arena),
            merge: link(operands.first()),
            continue_target: link(operands.get(1)),
        }
    }

    /// Calls `visit` with the merge block, and then with the continue target.
    #[inline(always)]
    pub fn for_each_target(self, mut visit: impl FnMut(Block)) {
        if let Some(merge) = self.merge.get() {
            visit(merge);
            self.continue_target.get().into_iter().for_each(visit);
        }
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

impl BlockData {
    #[inline]
    fn construct(&self, arena: &Arena) -> Option<Construct> {
        match arena.op(self.merge) {
            Op::LoopMerge => Some(Construct::Loop),
            Op::SelectionMerge if arena.op(self.terminator) == Op::Switch => Some(Construct::Switch),
            Op::SelectionMerge => Some(Construct::If),
            _ => None,
        }
    }
}

impl Function {
    /// The kind of construct that `block` opens, if it has a merge instruction.
    #[inline]
    pub fn construct(&self, arena: &Arena, block: Block) -> Option<Construct> {
        self[block].construct(arena)
    }
}

/// Scans the blocks of `order`, keeping a stack of the constructs that are open.
pub(super) fn find_nesting(
    order: impl Iterator<Item = Block>,
    headers: &[Header],
    structured: bool,
    nesting: &mut Vec<Nesting>,
) {
    nesting.clear();
    nesting.resize(headers.len(), Nesting::default());
    let nesting = &mut nesting[..];
    // The merge block of the innermost open construct, and the nesting of the blocks directly inside that.
    let (mut end, mut inside) = (None, Nesting::default());
    let mut outer: Vec<(Option<Block>, Nesting)> = Vec::new();
    for block in order {
        if end == Some(block) {
            (end, inside) = outer.pop().unwrap_or_default();
        }
        let own = &mut nesting[block.index()];
        if own.continue_of.get().is_some() && end.is_some() {
            (inside.in_continue, inside.in_parents_continue) = (true, true);
        }
        *own = Nesting { merge_of: own.merge_of, continue_of: own.continue_of, ..inside };

        let header = headers[block.index()];
        let Some(merge) = header.merge.get() else { continue };
        let mut around = inside;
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
            outer.push((end.replace(merge), std::mem::replace(&mut inside, around)));
        }
    }
}
