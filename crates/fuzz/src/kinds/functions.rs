//! Calls that are added or expanded, and code that moves into functions of its own.

use rustc_hash::FxHashMap;
use spirel_core::effects::ends_invocation;
use spirel_ir::{BlockData, Function, Place};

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

impl Kind for AddCall {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        let (before, point) = p.any_point(dice)?;
        let callee =
            if p.is_dead(point) { p.id(p.any_function(dice)?)? } else { dice.pick(&p.facts.live_safe)? };
        let params = &p.function(p.function_index(callee)?).params;
        let arguments = params.iter().map(|&param| p.any_filler(dice, p.ty(param), point)).collect();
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

fn is_return(op: Op) -> bool {
    matches!(op, Op::Return | Op::ReturnValue)
}

/// Replaces a call by a copy of its callee, which must return from one place outside all constructs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inline {
    call: Name,
}

impl Inline {
    /// Copies the callee's blocks to the end of the caller. Gives the copy of each value.
    fn copy_blocks(p: &mut Program, callee: &Function, caller: usize, copies: &mut FxHashMap<Id, Id>) {
        let offset = p.function(caller).blocks.len() as u32;
        let mut made = Vec::new();
        for block in &callee.blocks {
            let body: Vec<Id> =
                block.body.iter().copied().filter(|&id| p.effect(id) != Effect::Debug).collect();
            let is_dead = p.facts.dead_blocks.contains(&block.label);
            let mut copy = |id: Id| {
                let copy = if id.is_some() { p.copy(id) } else { return id };
                copies.insert(id, copy);
                made.push(copy);
                copy
            };
            let data = BlockData {
                label: copy(block.label),
                phis: block.phis.iter().map(|&id| copy(id)).collect(),
                body: body.into_iter().map(&mut copy).collect(),
                merge: copy(block.merge),
                exit: copy(block.exit),
            };
            p.facts.dead_blocks.extend(is_dead.then_some(data.label));
            p.edit(caller).1.push_block(data);
        }
        for copy in made {
            p.map_args(copy, |arg| copies.get(&arg).copied().unwrap_or(arg));
            p.map_targets(copy, |block| Block(block.0 + offset));
            p.set_place(copy, Place::NOWHERE);
        }
    }
}

impl Kind for Inline {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        Some(Inline { call: p.any_of(dice, &[Op::FunctionCall])? })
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
            callee.block_ids().filter(|&block| is_return(p.op(callee[block].exit))).collect();
        let &[last] = &returns[..] else { return None };
        require!(p.cfg(index).parent(last).is_none());
        // Every path through a continue construct must reach its end.
        let ends = callee.blocks.iter().filter(|block| p.targets(block.exit).next().is_none());
        require!(ends.count() == 1 || !p.cfg(point.function).in_continue(point.block));

        let mut copies: FxHashMap<Id, Id> = callee.params.iter().copied().zip(p.args(call).skip(1)).collect();
        for &local in &callee.locals {
            let copy = p.copy(local);
            copies.insert(local, copy);
            p.edit(point.function).1.locals.push(copy);
            if let Some(position) = p.initialiser_position(local) {
                p.store(&mut point, copy, p.arg(local, position));
            }
        }
        let tail = p.split(point);
        let first = Block(p.function(point.function).blocks.len() as u32);
        Self::copy_blocks(p, &callee, point.function, &mut copies);
        let (arena, function) = p.edit(point.function);
        let last = Block(first.0 + last.0);
        match arena.arg(function[last].exit, 0) {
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

impl Kind for Outline {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        Some(Outline { run: p.any_run(dice)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let span = p.span(self.run)?;
        let (insts, outputs) = (p.insts_of(span).to_vec(), p.escaping(span)?);
        let may_move = |&id: &Id| {
            !matches!(p.effect(id), Effect::Opaque | Effect::Debug) || p.op(id) == Op::FunctionCall
        };
        require!(!insts.is_empty() && insts.iter().all(may_move));
        let types: Vec<Id> = outputs.iter().map(|&output| p.ty(output)).collect();
        require!(types.is_empty() || p.fit_in_plain(types.iter().copied()));
        let args = insts.iter().flat_map(|&id| p.args(id));
        let mut inputs: Vec<Id> = args.filter(|arg| p.site(*arg).is_some() && !insts.contains(arg)).collect();
        inputs.sort_unstable();
        inputs.dedup();
        require!(inputs.iter().all(|&input| p.is_plain(p.ty(input)) || points_to_plain_local(p, input)));
        let (mut point, is_dead) = (span.start, p.is_dead(span.start));

        p.edit(point.function).1[point.block].body.drain(span.range());
        let params: Vec<Id> =
            inputs.iter().map(|&input| p.create_like(input, Op::FunctionParameter, &[])).collect();
        for &id in &insts {
            p.map_args(id, |arg| inputs.binary_search(&arg).map_or(arg, |position| params[position]));
            p.set_place(id, Place::NOWHERE);
        }
        let result_type = match types[..] {
            [] => p.void_type(),
            [only] => only,
            _ => p.struct_type(&types),
        };
        let exit = p.create(Op::Return, Id::NONE, &[]);
        let blocks = vec![BlockData { body: insts, exit, ..BlockData::default() }];
        let callee = p.define_function(result_type, Function { params, blocks, ..Function::default() });
        if is_dead {
            p.mark_dead(callee, Block::ENTRY);
        }
        inputs.insert(0, p.function(callee).id);
        let call = p.compute(&mut point, Op::FunctionCall, result_type, &inputs);
        match outputs[..] {
            [] => {}
            [only] => {
                p.recompute(exit, Op::ReturnValue, &[only]);
                let result = p.create_like(only, Op::CopyObject, &[call.into()]);
                p.place_at(&mut point, result);
                p.replace_uses(point.function, only, result, &[]);
            }
            _ => {
                let all = p.compute(
                    &mut p.end_of(callee, Block::ENTRY),
                    Op::CompositeConstruct,
                    result_type,
                    &outputs,
                );
                p.recompute(exit, Op::ReturnValue, &[all]);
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

/// Turns the returns that lie outside loops and switches into breaks to one new return.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MergeReturns {
    function: Name,
}

impl Kind for MergeReturns {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        Some(MergeReturns { function: p.any_function(dice)? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let index = p.function_index(p.id(self.function)?)?;
        let (function, start) = (p.function(index), Point { function: index, block: Block::ENTRY, index: 0 });
        let may_break = |&block: &Block| p.cfg(index).innermost_breakable(block).is_none();
        let exits = function.block_ids().filter(may_break).map(|block| function[block].exit);
        let (returns, ty) =
            (exits.filter(|&exit| is_return(p.op(exit))).collect::<Vec<_>>(), p.ty(function.id));
        require!(!returns.is_empty() && p.is_plain_or_void(ty) && p.may_split(start));

        let (body, is_structured) = (p.split(start), p.is_structured);
        let (arena, function) = p.edit(index);
        let (end, mut incoming) = (function.add_block(arena, Op::Return, &[]), Operands::new());
        for block in function.block_ids() {
            if returns.contains(&function[block].exit) {
                incoming.extend([arena.arg(function[block].exit, 0).into(), block.into()]);
                function.jump(arena, block, end);
            }
        }
        if arena.op(ty) != Op::TypeVoid {
            let result = arena.create(Op::Phi, ty, &incoming);
            function[end].phis.push(result);
            arena.rewrite(function[end].exit, Op::ReturnValue, &[result.into()]);
        }
        if is_structured {
            function.open_breakable(arena, Block::ENTRY, body, end);
        }
        Some(())
    }
}

/// Moves an `OpKill` or the like into a function of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CallTerminator {
    terminator: Name,
}

impl Kind for CallTerminator {
    fn propose(p: &Program, dice: &mut Dice<'_>) -> Option<Self> {
        Some(CallTerminator { terminator: p.any_inst(dice, |id| ends_invocation(p.op(id)))? })
    }

    fn apply(&self, p: &mut Program) -> Option<()> {
        let (exit, mut point) = p.find(self.terminator, &[Slot::Exit])?;
        let op = p.op(exit);
        require!(ends_invocation(op) && p.operands(exit).is_empty());

        let (void, mut wrapper) = (p.void_type(), Function::default());
        wrapper.add_block(p, op, &[]);
        let wrapper = p.define_function(void, wrapper);
        p.compute(&mut point, Op::FunctionCall, void, &[p.function(wrapper).id]);
        p.rewrite(exit, Op::Unreachable, &[]);
        Some(())
    }
}
