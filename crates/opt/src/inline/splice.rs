//! Copies bodies that have one exit into their callers.

use spirel_core::grammar::{Decoration, FunctionParameterAttribute, Op, ShaderDebugInfo};
use spirel_ir::{Block, BlockData, Function, Id, Operands};

use super::copy::{copy_block, link_block};
use crate::Change;
use crate::context::{Context, replace};
use crate::debug::InlinedPlaces;

/// Replaces each call of `plan`, which is in the function's order, by the function at the given position.
pub(crate) fn splice(
    cx: &mut Context<'_>,
    function: &mut Function,
    plan: &[(Id, usize)],
    bodies: &[Function],
) -> bool {
    cx.scratch.numbers.clear();
    plan.iter().for_each(|&(call, body)| cx.scratch.numbers.insert(call, body as u32));
    let has_call =
        |cx: &Context<'_>, block: &BlockData| block.body.iter().any(|&id| cx.scratch.numbers.contains(id));
    for block in function.block_ids() {
        if cx.arena.op(function[block].merge) == Op::LoopMerge && has_call(cx, &function[block]) {
            empty_loop_header(cx, function, block);
        }
    }

    // Each block is cut at its calls. Its first piece keeps the incoming edges, and its last the outgoing.
    let mut last_pieces: Vec<Block> = function.block_ids().collect();
    for block in function.block_ids() {
        if !has_call(cx, &function[block]) {
            continue;
        }
        let (body, merge, exit) =
            (std::mem::take(&mut function[block].body), function[block].merge, function[block].exit);
        let mut piece = block;
        for id in body {
            match cx.scratch.numbers.get(id) {
                Some(callee) => piece = expand(cx, function, piece, id, &bodies[callee as usize]),
                None => function[piece].body.push(id),
            }
        }
        (function[piece].merge, function[piece].exit) = (merge, exit);
        last_pieces[block.index()] = piece;
    }
    for &phi in function.blocks[..last_pieces.len()].iter().flat_map(|block| &block.phis) {
        cx.arena.map_targets(phi, |from| last_pieces[from.index()]);
    }
    cx.stats.count(Change::Inlined, plan.len());
    cx.normalise(function);
    true
}

/// A loop's header must stay one block, so its code moves into the loop's body.
pub(crate) fn empty_loop_header(cx: &mut Context<'_>, function: &mut Function, header: Block) {
    let is_whole_loop = cx.arena.targets(function[header].exit).any(|target| target == header);
    if is_whole_loop && function.continue_target(cx.arena, header) == Some(header) {
        let latch = function.split(cx.arena, header, function[header].body.len());
        cx.arena.operands_mut(function[header].merge)[1] = latch.into();
    }
    function.split(cx.arena, header, 0);
}

/// Appends the callee's code to `piece`, and gives the block in which the caller goes on.
fn expand(cx: &mut Context<'_>, function: &mut Function, piece: Block, call: Id, callee: &Function) -> Block {
    cx.scratch.ids.clear();
    bind_parameters(cx, function, piece, call, callee);
    let (arena, copies) = (&mut *cx.arena, &mut cx.scratch.ids);
    for &local in &callee.locals {
        let copy = arena.duplicate(local);
        copies.insert(local, copy);
        function.locals.push(copy);
        // A variable is now made once for all runs of this code, so it must be initialised here.
        if let Some(position) = arena.initialiser_position(local) {
            let mut operands = Operands::from_slice(arena.operands(local));
            let store = [copy.into(), operands.remove(position)];
            arena.rewrite(copy, arena.op(local), &operands);
            function[piece].body.push(arena.create_at(call, Op::Store, Id::NONE, &store));
        }
    }

    let mut blocks: Vec<BlockData> =
        callee.blocks.iter().map(|block| copy_block(arena, copies, block)).collect();
    let before_second = function.blocks.len() as u32 - 1;
    let renumber = |block: Block| if block == Block::ENTRY { piece } else { Block(before_second + block.0) };
    let mut places = InlinedPlaces::new(arena, call);
    let mut returned = None;
    for (block, old) in blocks.iter_mut().zip(callee.block_ids()) {
        link_block(arena, copies, block, renumber);
        if let Some(places) = &mut places {
            block.insts().for_each(|id| places.apply(arena, id));
        }
        if matches!(arena.op(block.exit), Op::Return | Op::ReturnValue) {
            returned = Some((renumber(old), arena.arg(block.exit, 0)));
        }
        block.body.retain(|&id| arena.debug_op(id) != Some(ShaderDebugInfo::DebugFunctionDefinition));
    }
    let mut blocks = blocks.into_iter();
    let entry = blocks.next().expect("a body has an entry block");
    function[piece].body.extend(entry.body);
    (function[piece].merge, function[piece].exit) = (entry.merge, entry.exit);
    function.blocks.extend(blocks);

    // Where the callee never returns, the caller goes on in a block that nothing reaches.
    let (next, value) = returned.unwrap_or_else(|| (function.push_block(BlockData::default()), Id::NONE));
    if value.is_some() && !replace(arena, call, value) {
        function[next].body.push(call);
    }
    next
}

fn bind_parameters(cx: &mut Context<'_>, function: &mut Function, piece: Block, call: Id, callee: &Function) {
    let arena = &mut *cx.arena;
    for (position, &param) in callee.params.iter().enumerate() {
        let mut value = arena.arg(call, 1 + position);
        let by_value = arena.decorations(param).any(|(decoration, note)| {
            decoration == Decoration::FuncParamAttr
                && arena.literal(note, 1) == Some(FunctionParameterAttribute::ByVal.0)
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
        cx.scratch.ids.insert(param, value);
    }
}
