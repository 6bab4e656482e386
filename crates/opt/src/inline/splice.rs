//! Clones or moves callees that have a single return into their caller.
//!
//! A block is split at its calls. Its first piece keeps the incoming edges, and its last the outgoing ones. A cloned
//! body may have calls to inline too, so the code that is yet to be written waits on a stack.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Decoration, FunctionParameterAttribute, Op, ShaderDebugInfo};
use spirel_ir::{Arena, Block, BlockData, Function, Id, Operands, PooledMap};

use crate::clone::{copy_block, link_values};
use crate::context::Context;
use crate::debug::InlinedDebugLocs;
use crate::edit::replace;
use crate::stats::Change;

/// What is yet to be written.
enum Pending {
    Inst(Id),
    /// The end of a block, and its position in [`Splicer::last_pieces`].
    End {
        merge: Id,
        terminator: Id,
        source: usize,
    },
    /// The start of a block, in which writing continues.
    Start(Block),
    /// The end of a callee.
    Return {
        call: Id,
        value: Id,
    },
}

struct Splicer<'a, 'b> {
    cx: &'a mut Context<'b>,
    function: &'a mut Function,
    bodies: &'a [Function],
    /// The bodies that are moved and not cloned, by their position.
    moved: FxHashMap<usize, Function>,
    /// For each call to inline, the position of its callee in `bodies`.
    callees: PooledMap<'b, u32>,
    pending: Vec<Pending>,
    /// The last piece of each block of the caller, and of each copy. Until the end, phis name positions in this list.
    last_pieces: Vec<Block>,
}

/// Replaces each call of `plan` by the function at the given position. A call may lie in a body that is copied once.
pub(crate) fn splice(
    cx: &mut Context<'_>,
    function: &mut Function,
    plan: &[(Id, usize)],
    bodies: &[Function],
    moved: FxHashMap<usize, Function>,
) -> bool {
    let mut callees = cx.maps.take();
    plan.iter().for_each(|&(call, body)| callees.insert(call, body as u32));
    empty_loop_headers(cx, function, |_, id| callees.contains(id));

    let blocks = function.block_ids();
    let mut splicer = Splicer {
        cx,
        function,
        bodies,
        moved,
        callees,
        pending: Vec::new(),
        last_pieces: blocks.clone().collect(),
    };
    for block in blocks {
        splicer.reopen_if_cut(block, block.index());
        splicer.drain();
    }
    let Splicer { last_pieces, .. } = splicer;
    for &phi in function.blocks.iter().flat_map(|block| &block.phis) {
        cx.arena.map_targets(phi, |source| last_pieces[source.index()]);
    }
    cx.stats.count(Change::Inlined, plan.len());
    cx.normalize(function);
    true
}

/// Empties the loop headers that hold a call to inline, and returns whether there was one.
pub(super) fn empty_loop_headers(
    cx: &mut Context<'_>,
    function: &mut Function,
    is_inlined: impl Fn(&Context<'_>, Id) -> bool,
) -> bool {
    let before = function.blocks.len();
    for block in function.block_ids() {
        let data = &function[block];
        if cx.arena.op(data.merge) == Op::LoopMerge && data.body.iter().any(|&id| is_inlined(cx, id)) {
            empty_loop_header(cx, function, block);
        }
    }
    function.blocks.len() > before
}

/// A loop's header must stay one block, so its code moves into the loop's body.
pub(crate) fn empty_loop_header(cx: &mut Context<'_>, function: &mut Function, header: Block) {
    let is_whole_loop = cx.arena.targets(function[header].terminator).any(|target| target == header);
    if is_whole_loop && function.continue_target(cx.arena, header) == Some(header) {
        let latch = function.split(cx.arena, header, function[header].body.len());
        cx.arena.operands_mut(function[header].merge)[1] = latch.into();
    }
    function.split(cx.arena, header, 0);
}

impl Splicer<'_, '_> {
    /// Moves a block's code to the stack, if it has a call to inline.
    fn reopen_if_cut(&mut self, block: Block, source: usize) {
        let data = &mut self.function[block];
        if data.body.iter().any(|&id| self.callees.contains(id)) {
            self.pending.push(Pending::End { merge: data.merge, terminator: data.terminator, source });
            self.reopen(block);
        }
    }

    fn reopen(&mut self, block: Block) {
        self.pending.extend(self.function[block].body.drain(..).rev().map(Pending::Inst));
        self.pending.push(Pending::Start(block));
    }

    fn drain(&mut self) {
        let mut piece = Block::ENTRY;
        while let Some(next) = self.pending.pop() {
            match next {
                Pending::Start(block) => piece = block,
                Pending::Inst(id) => match self.callees.get(id) {
                    Some(body) => {
                        let moved = self.moved.remove(&(body as usize));
                        self.expand(
                            piece,
                            id,
                            moved.map_or(Cow::Borrowed(&self.bodies[body as usize]), Cow::Owned),
                        )
                    }
                    None => self.function[piece].body.push(id),
                },
                Pending::End { merge, terminator, source } => {
                    (self.function[piece].merge, self.function[piece].terminator) = (merge, terminator);
                    self.last_pieces[source] = piece;
                }
                Pending::Return { call, value } => {
                    if value.is_some() && !replace(self.cx.arena, call, value) {
                        self.function[piece].body.push(call);
                    }
                }
            }
        }
    }

    /// Adds the callee's code. Its entry block goes on the end of `piece`, and the caller goes on where it returns.
    fn expand(&mut self, piece: Block, call: Id, callee: Cow<'_, Function>) {
        let (copies, block_ids) = (&mut self.cx.maps.take(), callee.block_ids());
        bind_parameters(self.cx, self.function, piece, call, &callee, copies);
        let is_moved = matches!(callee, Cow::Owned(_));
        for &local in &callee.locals {
            let own = if is_moved { local } else { self.cx.arena.duplicate(local) };
            copies.insert(local, own);
            add_local(self.cx.arena, self.function, piece, call, own);
        }
        let returns = |block: &Block| {
            matches!(self.cx.arena.op(callee[*block].terminator), Op::Return | Op::ReturnValue)
        };
        let last = callee.block_ids().rfind(returns);
        let value = last.map_or(Id::NONE, |last| self.cx.arena.arg(callee[last].terminator, 0));
        let mut blocks = match callee {
            Cow::Borrowed(callee) => self.copy_blocks(callee, copies),
            Cow::Owned(callee) => {
                for param in callee.params {
                    copies
                        .get(param)
                        .into_iter()
                        .for_each(|value| self.cx.arena.replace_all_uses(param, value));
                }
                callee.blocks
            }
        };

        let (before_second, first_source) = (self.function.blocks.len() as u32 - 1, self.last_pieces.len());
        let renumber =
            |block: Block| if block == Block::ENTRY { piece } else { Block(before_second + block.0) };
        self.last_pieces.extend(block_ids.clone().map(renumber));
        relocate(self.cx.arena, call, &mut blocks, renumber, first_source as u32);
        let mut blocks = blocks.into_iter();
        let entry = blocks.next().expect("a body has an entry block");
        self.function.blocks.extend(blocks);

        self.pending.push(Pending::Return { call, value: copies.get(value).unwrap_or(value) });
        if last != Some(Block::ENTRY) {
            // Where the callee never returns, the caller goes on in a block that nothing reaches.
            let next = last.map_or_else(|| self.function.push_block(BlockData::default()), renumber);
            self.reopen(next);
            for block in block_ids.skip(1).rev().filter(|&block| Some(block) != last) {
                self.reopen_if_cut(renumber(block), first_source + block.index());
            }
            self.pending.push(Pending::End {
                merge: entry.merge,
                terminator: entry.terminator,
                source: first_source,
            });
        }
        self.pending.extend(entry.body.into_iter().rev().map(Pending::Inst));
    }

    fn copy_blocks(&mut self, callee: &Function, copies: &mut PooledMap<'_, Id>) -> Vec<BlockData> {
        let (arena, callees) = (&mut *self.cx.arena, &mut self.callees);
        let blocks: Vec<BlockData> =
            callee.blocks.iter().map(|block| copy_block(arena, copies, block)).collect();
        for (block, original) in blocks.iter().zip(&callee.blocks) {
            link_values(arena, copies, block);
            for (&copy, &id) in block.body.iter().zip(&original.body) {
                callees.get(id).into_iter().for_each(|body| callees.insert(copy, body));
            }
        }
        blocks
    }
}

/// Gives a callee's blocks the numbers and the debug locations that they have in the caller.
fn relocate(
    arena: &mut Arena,
    call: Id,
    blocks: &mut [BlockData],
    renumber: impl Fn(Block) -> Block,
    first_source: u32,
) {
    let mut debug_locs = InlinedDebugLocs::new(arena, call);
    for block in blocks {
        block.label = Id::NONE;
        block.phis.iter().for_each(|&phi| arena.map_targets(phi, |from| Block(first_source + from.0)));
        [block.merge, block.terminator].into_iter().for_each(|id| arena.map_targets(id, &renumber));
        if let Some(debug_locs) = &mut debug_locs {
            block.insts().for_each(|id| debug_locs.apply(arena, id));
        }
        block.body.retain(|&id| arena.debug_op(id) != Some(ShaderDebugInfo::DebugFunctionDefinition));
    }
}

fn add_local(arena: &mut Arena, function: &mut Function, piece: Block, call: Id, local: Id) {
    function.locals.push(local);
    // A variable is now made once for all runs of this code, so it must be initialised here.
    if let Some(position) = arena.initializer_position(local) {
        let mut operands = Operands::from_slice(arena.operands(local));
        let store = [local.into(), operands.remove(position)];
        arena.rewrite(local, arena.op(local), &operands);
        function[piece].body.push(arena.create_at(call, Op::Store, Id::NONE, &store));
    }
}

/// Takes the code out of a function that is about to lose its only call, and leaves a stub.
pub(super) fn take_body(arena: &mut Arena, function: &mut Function) -> Function {
    let params = function.params.iter().map(|&param| arena.duplicate(param)).collect();
    let body = Function {
        params: std::mem::replace(&mut function.params, params),
        locals: std::mem::take(&mut function.locals),
        blocks: std::mem::take(&mut function.blocks),
        ..Function::default()
    };
    function.add_block(arena, Op::Unreachable, &[]);
    body
}

fn bind_parameters(
    cx: &mut Context<'_>,
    function: &mut Function,
    piece: Block,
    call: Id,
    callee: &Function,
    copies: &mut PooledMap<'_, Id>,
) {
    let arena = &mut *cx.arena;
    for (position, &param) in callee.params.iter().enumerate() {
        let mut value = arena.arg(call, 1 + position);
        let by_value = arena.decorations(param).any(|(decoration, annotation)| {
            decoration == Decoration::FuncParamAttr
                && arena.literal(annotation, 1) == Some(FunctionParameterAttribute::ByVal.0)
        });
        if by_value {
            let copy = function.add_local(arena, arena.pointee(param));
            arena.inherit(param, copy, &[Decoration::Alignment]);
            function[piece].body.push(arena.create_at(
                call,
                Op::CopyMemory,
                Id::NONE,
                &[copy.into(), value.into()],
            ));
            value = copy;
            if arena.ty(copy) != arena.ty(param) {
                let generic = arena.storage_class(param) != arena.storage_class(copy);
                let cast = if generic { Op::PtrCastToGeneric } else { Op::Bitcast };
                value = arena.create_at(call, cast, arena.ty(param), &[copy.into()]);
                function[piece].body.push(value);
            }
        } else if arena.has_decoration(param, Decoration::NonUniform) {
            value = arena.create_at(call, Op::CopyObject, arena.ty(value), &[value.into()]);
            arena.inherit(param, value, &[Decoration::NonUniform]);
            function[piece].body.push(value);
        }
        copies.insert(param, value);
    }
}
