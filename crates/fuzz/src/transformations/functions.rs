//! Adds calls, inlines them, and outlines code into new functions.

use rustc_hash::FxHashMap;
use rustc_hash::FxHashSet;
use spirel_core::effects::ends_invocation;
use spirel_ir::{BlockData, DebugLoc, Function};

use super::prelude::*;

/// Calls a live-safe function from anywhere, or any function from dead code. The result is irrelevant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct AddCall {
    before: Name,
    callee: Name,
    arguments: Vec<Filler>,
}

impl AddCall {
    fn may_call(p: &Program, point: Point, callee: Id) -> bool {
        if p.reaches(callee, p.function(point.function).id) {
            return false;
        }
        if p.facts.live_safe.contains(&callee) {
            return true;
        }
        // What the only entry point calls already suits its stage and its interface.
        let entries: Vec<Id> = p.entry_functions().collect();
        p.is_dead(point) && matches!(entries[..], [entry] if entry != callee && p.reaches(entry, callee))
    }
}

impl Transform for AddCall {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        let (before, point) = p.any_point(rng)?;
        let callee =
            if p.is_dead(point) { p.id(p.any_function(rng)?)? } else { rng.pick(&p.facts.live_safe)? };
        let params = &p.function(p.function_index(callee)?).params;
        let arguments = params.iter().map(|&param| p.any_filler(rng, p.ty(param), point)).collect();
        Some(AddCall { before, callee: p.name(callee), arguments })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (mut point, callee) = (p.before(self.before)?, p.id(self.callee)?);
        let params = p.function(p.function_index(callee)?).params.clone();
        require!(params.iter().all(|&param| p.is_plain(p.ty(param)) || points_to_plain_local(p, param)));
        require!(Self::may_call(p, point, callee));

        let mut args = vec![callee];
        for (position, param) in params.into_iter().enumerate() {
            let (ty, filler) =
                (p.ty(param), self.arguments.get(position).copied().unwrap_or(Filler::Number(0)));
            if p.is_plain(ty) {
                args.push(p.fill_defined(filler, ty, point));
            } else {
                let variable = p.add_variable(point.function, p.pointee(param), false);
                p.set_ty(variable, ty);
                args.push(variable);
            }
        }
        let call = p.compute(&mut point, Op::FunctionCall, p.ty(callee), &args);
        p.facts.irrelevant_values.insert(call);
        Some(())
    }
}

/// Whether `id` is a variable or parameter, which logical addressing lets a call pass, of a function's plain memory.
fn points_to_plain_local(p: &Program, id: Id) -> bool {
    matches!(p.op(id), Op::Variable | Op::FunctionParameter)
        && p.storage_class(id) == Some(StorageClass::Function)
        && p.is_plain(p.pointee(id))
}

pub(super) fn is_return(op: Op) -> bool {
    matches!(op, Op::Return | Op::ReturnValue)
}

/// Inlines a call. The callee must have a single return, outside all constructs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inline {
    call: Name,
}

impl Transform for Inline {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(Inline { call: p.any_of(rng, &[Op::FunctionCall])? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        const MAX_SIZE: usize = 400;
        let (call, mut point) = p.find(self.call, &[Slot::Body])?;
        require!(p.op(call) == Op::FunctionCall && p.is_plain_or_void(p.ty(call)) && p.may_split(point));
        let index = p.function_index(p.arg(call, 0)).filter(|&index| index != point.function)?;
        let callee = p.function(index).clone();
        require!(
            p.members(index).len() <= MAX_SIZE && callee.params.iter().all(|&param| p.is_undecorated(param))
        );
        let returns: Vec<Block> =
            callee.block_ids().filter(|&block| is_return(p.op(callee[block].terminator))).collect();
        let &[last] = &returns[..] else { return None };
        require!(p.cfg(index).parent(last).is_none());
        // Every path through a continue construct must reach its end.
        let ends = callee.blocks.iter().filter(|block| p.targets(block.terminator).next().is_none());
        require!(ends.count() == 1 || !p.cfg(point.function).in_continue(point.block));

        let mut copies: FxHashMap<Id, Id> = callee.params.iter().copied().zip(p.args(call).skip(1)).collect();
        for &local in &callee.locals {
            let copy = p.copy(local);
            copies.insert(local, copy);
            p.edit(point.function).1.locals.push(copy);
            if let Some(position) = p.initializer_position(local) {
                p.store(&mut point, copy, p.arg(local, position));
            }
        }
        let tail = p.split(point);
        // Debug information would go on speaking of the callee.
        let mut sources: Vec<_> = callee.block_ids().zip(callee.blocks).collect();
        sources.iter_mut().for_each(|(_, block)| block.body.retain(|&id| p.effect(id) != Effect::Debug));
        let blocks = p.copy_blocks(&sources, point.function, &mut copies);
        let (first, last) = (blocks[&Block::ENTRY], blocks[&last]);
        let (arena, function) = p.edit(point.function);
        for id in blocks.values().flat_map(|&block| function[block].insts().chain([function[block].label])) {
            arena.set_debug_loc(id, DebugLoc::NOWHERE);
        }
        match arena.arg(function[last].terminator, 0) {
            Id::NONE => _ = function[tail].body.remove(0),
            result => arena.rewrite(call, Op::CopyObject, &[result.into()]),
        }
        function.jump(arena, point.block, first);
        function.jump(arena, last, tail);
        Some(())
    }
}

/// Moves a run into a new function, and calls that. Several results come back as a struct.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outline {
    run: Run,
}

impl Outline {
    /// Takes a region from its function, as blocks that are numbered from the entry and end in a return.
    fn cut_out(p: &mut Program, region: Region) -> Vec<BlockData> {
        let (Region { start, end }, (arena, function)) = (region, p.edit(region.start.function));
        let last = &mut function[end.block];
        let rest = last.body.split_off(end.index);
        let merge = std::mem::take(&mut last.merge);
        let terminator = std::mem::replace(&mut last.terminator, arena.create(Op::Return, Id::NONE, &[]));

        let def_block = &mut function[start.block];
        let mut blocks = vec![BlockData {
            body: def_block.body.splice(start.index.., rest).collect(),
            merge: std::mem::replace(&mut def_block.merge, merge),
            terminator: std::mem::replace(&mut def_block.terminator, terminator),
            ..BlockData::default()
        }];
        blocks.extend(region.later_blocks().map(|block| std::mem::take(&mut function[block])));
        for target in arena.targets(terminator).collect::<Vec<_>>() {
            function.rename_predecessor(arena, target, end.block, start.block);
        }
        for block in &blocks {
            block.insts().for_each(|id| arena.map_targets(id, |old| Block(old.0 - start.block.0)));
            if block.label.is_some() {
                arena.set_debug_loc(block.label, DebugLoc::NOWHERE);
            }
        }
        blocks
    }
}

impl Transform for Outline {
    fn propose(p: &Program, rng: &mut Sampler<'_>) -> Option<Self> {
        Some(Outline { run: p.any_run(rng)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let region = p.region(self.run)?;
        let (insts, outputs) = (region.insts(&p.module), p.escaping(region)?);
        let may_move = |&id: &Id| match p.effect(id) {
            Effect::Opaque | Effect::Debug => p.op(id) == Op::FunctionCall,
            _ => !is_return(p.op(id)) && (p.op(id) == Op::Kill || !ends_invocation(p.op(id))),
        };
        require!(!insts.is_empty() && insts.iter().all(may_move));
        let types: Vec<Id> = outputs.iter().map(|&output| p.ty(output)).collect();
        require!(types.is_empty() || p.fit_in_plain(types.iter().copied()));
        let (args, inside) = (insts.iter().flat_map(|&id| p.args(id)), FxHashSet::from_iter(&insts));
        let mut inputs: Vec<Id> =
            args.filter(|arg| p.site(*arg).is_some() && !inside.contains(arg)).collect();
        inputs.sort_unstable();
        inputs.dedup();
        require!(inputs.iter().all(|&input| p.is_plain(p.ty(input)) || points_to_plain_local(p, input)));
        let (mut point, is_dead) = (region.start, p.is_dead(region.start));

        let blocks = Self::cut_out(p, region);
        let last = Block(blocks.len() as u32 - 1);
        let params: Vec<Id> =
            inputs.iter().map(|&input| p.create_like(input, Op::FunctionParameter, &[])).collect();
        for &id in &insts {
            p.map_args(id, |arg| inputs.binary_search(&arg).map_or(arg, |position| params[position]));
            p.set_debug_loc(id, DebugLoc::NOWHERE);
        }
        let result_type = match types[..] {
            [] => p.void_type(),
            [only] => only,
            _ => p.struct_type(&types),
        };
        let terminator = blocks[last.index()].terminator;
        let callee = p.define_function(result_type, Function { params, blocks, ..Function::default() });
        if is_dead {
            p.mark_dead(callee, Block::ENTRY);
        }
        inputs.insert(0, p.function(callee).id);
        let call = p.compute(&mut point, Op::FunctionCall, result_type, &inputs);
        match outputs[..] {
            [] => {}
            [only] => {
                p.recompute(terminator, Op::ReturnValue, &[only]);
                let result = p.create_like(only, Op::CopyObject, &[call.into()]);
                p.place_at(&mut point, result);
                p.replace_uses(point.function, only, result, &[]);
            }
            _ => {
                let all =
                    p.compute(&mut p.end_of(callee, last), Op::CompositeConstruct, result_type, &outputs);
                p.recompute(terminator, Op::ReturnValue, &[all]);
                for (&output, index) in outputs.iter().zip(0u32..) {
                    let result = p.create_like(output, Op::CompositeExtract, &[call.into(), index.into()]);
                    p.place_at(&mut point, result);
                    p.replace_uses(point.function, output, result, &[]);
                }
            }
        }
        Some(())
    }
}
