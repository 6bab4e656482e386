//! Sorts the nodes into sections, functions and blocks.

use std::ops::Range;

use spirel_core::binary::Binary;
use spirel_core::effects::{Effect, is_terminator};
use spirel_core::grammar::Op;
use spirel_core::section::Section;
use spirel_core::{Diagnostic, Result};

use crate::annotations::{is_annotation, is_name};
use crate::arena::{Node, State};
use crate::{Arena, Block, BlockData, Function, Id, Module, Operand};

/// The section that an opcode belongs to, unless it may stand in several, or is unknown.
fn section_of(op: Op) -> Option<Section> {
    let is_free =
        matches!(op, Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL);
    (op.entry().is_some() && !is_free).then(|| Section::of(op).unwrap_or(Section::Globals))
}

/// Whether `op` holds the operands for which the instruction before it had no room.
fn is_continuation(op: Op) -> bool {
    matches!(
        op,
        Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL
            | Op::CompositeConstructContinuedINTEL
    )
}

pub(super) fn arrange(binary: &Binary<'_>, module: &mut Module) -> Result<()> {
    let mut section = Section::Capabilities;
    let mut next = 1;
    while next < module.end.0 {
        let (id, arena) = (Id(next), &mut module.arena);
        let op = arena.op(id);
        next += 1;
        if arena.as_loc_inst(id).is_some() {
            section = Section::Globals;
        } else if op == Op::Function {
            let mut rest = arena.nodes[next as usize..module.end.index()].iter();
            let end = rest.position(|node| matches!(node.op, Op::FunctionEnd | Op::Function));
            let end = end.map(|count| Id(next + count as u32));
            let end = end.filter(|&end| arena.op(end) == Op::FunctionEnd).ok_or_else(|| {
                error_at(
                    binary,
                    id,
                    "truncated",
                    "the module is truncated: a function has no OpFunctionEnd".into(),
                )
            })?;
            let first_undecoded = module.undecoded.partition_point(|&other| other < id);
            let decoded = module.undecoded.get(first_undecoded).is_none_or(|&other| other > end);
            module.functions.push(read_function(binary, arena, id, end, decoded)?);
            next = end.0 + 1;
        } else if matches!(op, Op::Constant | Op::ConstantComposite | Op::TypePointer)
            && module.functions.is_empty()
        {
            section = section.max(Section::Globals);
            arena.globals.push(id);
        } else if is_annotation(op) {
            section = section.max(if is_name(op) { Section::Names } else { Section::Annotations });
            let target = arena.arg(id, 0);
            let node = &mut arena.nodes[id.index()];
            (node.start, node.len) = (node.start + 1, node.len - 1);
            arena.attach(target, id);
        } else if matches!(op, Op::Label | Op::FunctionParameter | Op::FunctionEnd)
            || arena.effect(id) == Effect::Control
        {
            return Err(error_at(binary, id, "bad-layout", format!("{op} stands outside any function")));
        } else if let Some(function) = module.functions.last_mut() {
            function.trailer.push(id);
        } else {
            let own = section_of(op).unwrap_or(section);
            section = section.max(own);
            if let Some(&previous) = arena.globals.last().filter(|_| is_continuation(op)) {
                arena.nodes[previous.index()].state |= State::PINNED;
            }
            let list = match own {
                Section::Processes if op == Op::ModuleProcessed => &mut module.processes,
                Section::Names | Section::Processes | Section::Annotations => &mut module.groups,
                _ if own < Section::Names => &mut module.preamble,
                _ => &mut arena.globals,
            };
            list.push(id);
        }
    }
    if module.preamble_of(Op::MemoryModel).next().is_none() {
        let message = "the module has no OpMemoryModel, so it is truncated or incomplete";
        return Err(Diagnostic::new("bad-layout", message));
    }
    Ok(())
}

fn read_function(binary: &Binary<'_>, arena: &mut Arena, id: Id, end: Id, decoded: bool) -> Result<Function> {
    let mut function = Function { id, end, ..Function::default() };
    let inside = id.0 + 1..end.0;
    let head = insts(arena, inside.clone()).take_while(|&id| arena.op(id) != Op::Label);
    function.params.extend(head.filter(|&id| arena.op(id) == Op::FunctionParameter));
    let nodes = arena.nodes[inside.start as usize..inside.end as usize].iter().zip(inside.clone());
    if decoded
        && nodes.filter(|(node, _)| !is_computation(node)).all(|(_, index)| is_modeled(arena, Id(index)))
    {
        read_blocks(binary, arena, &mut function, inside)?;
        link_blocks(binary, arena, &function)?;
    } else {
        function.verbatim =
            insts(arena, inside).filter(|id| function.params.binary_search(id).is_err()).collect();
    }
    Ok(function)
}

fn insts(arena: &Arena, range: Range<u32>) -> impl Iterator<Item = Id> {
    range.map(Id).filter(|&id| arena.as_loc_inst(id).is_none())
}

/// The fast path: whether a node is of the commonest kinds, which simply belong in the body of a block.
#[inline]
fn is_computation(node: &Node) -> bool {
    node.op < Op::Phi && (node.effect.may_merge() || matches!(node.op, Op::Load | Op::Store))
}

/// Whether a function that holds `id` can be rearranged. It cannot if `id` is tied to the instruction
/// beside it, or names a block without being control flow.
fn is_modeled(arena: &Arena, id: Id) -> bool {
    match (arena.op(id), arena.effect(id)) {
        (op, _) if is_continuation(op) || op == Op::LoopControlINTEL => false,
        (_, Effect::Control | Effect::Pure | Effect::NotSpeculatable | Effect::Reads) | (Op::Store, _) => {
            true
        }
        _ => arena.args(id).all(|arg| arena.op(arg) != Op::Label),
    }
}

fn read_blocks(
    binary: &Binary<'_>,
    arena: &Arena,
    function: &mut Function,
    inside: Range<u32>,
) -> Result<()> {
    let misplaced =
        |id: Id, what: &str| Err(error_at(binary, id, "bad-layout", format!("{} {what}", arena.op(id))));
    let mut open: Option<BlockData> = None;
    // Bodies are gathered here first, so that each is allocated once, at its final size.
    let mut body = Vec::with_capacity(inside.len());
    let labels =
        arena.nodes[inside.start as usize..inside.end as usize].iter().filter(|node| node.op == Op::Label);
    function.blocks.reserve(labels.count());
    for (node, id) in arena.nodes[inside.start as usize..inside.end as usize].iter().zip(inside.map(Id)) {
        let op = node.op;
        if is_computation(node) && open.as_ref().is_some_and(|block| !block.merge.is_some()) {
            body.push(id);
            continue;
        } else if arena.as_loc_inst(id).is_some() {
            continue;
        }
        let Some(block) = &mut open else {
            match op {
                Op::Label => open = Some(BlockData { label: id, ..BlockData::default() }),
                Op::FunctionParameter if function.blocks.is_empty() => {}
                // The older DebugInfo sets may stand between blocks. They join the next.
                _ if arena.effect(id) == Effect::Debug => body.push(id),
                _ => return misplaced(id, "stands outside any block"),
            }
            continue;
        };
        let at_start = || body.iter().all(|&id| arena.effect(id) == Effect::Debug);
        match op {
            _ if is_terminator(op) => {
                (block.terminator, block.body) = (id, body.clone());
                body.clear();
                function.blocks.extend(open.take());
            }
            Op::Label => return misplaced(id, "starts a block before the last one has its terminator"),
            _ if block.merge.is_some() => return misplaced(block.merge, "is not followed by a branch"),
            Op::SelectionMerge | Op::LoopMerge => block.merge = id,
            Op::Phi if at_start() => block.phis.push(id),
            Op::Phi => return misplaced(id, "follows other instructions in its block"),
            Op::Variable | Op::UntypedVariableKHR if function.blocks.is_empty() => function.locals.push(id),
            Op::Variable => return misplaced(id, "stands outside the function's first block"),
            _ => body.push(id),
        }
    }
    match (open, body.first()) {
        (Some(block), _) => misplaced(block.label, "starts a block that has no terminator"),
        (None, Some(&id)) => misplaced(id, "stands outside any block"),
        (None, None) => Ok(()),
    }
}

/// Turns the labels in terminators, merge instructions and phis into blocks.
fn link_blocks(binary: &Binary<'_>, arena: &mut Arena, function: &Function) -> Result<()> {
    let labels: Vec<Id> = function.blocks.iter().map(|block| block.label).collect();
    for (index, block) in function.blocks.iter().enumerate() {
        let mut link = |id: Id| {
            let op = arena.op(id);
            let (first, step) = match op {
                Op::Branch | Op::SelectionMerge | Op::LoopMerge => (0, 1),
                Op::BranchConditional | Op::Switch => (1, 1),
                Op::Phi => (1, 2),
                _ => return Ok(()),
            };
            let (operands, mut at) = (arena.operands_mut(id), first);
            while let Some(operand) = operands.get_mut(at) {
                if let Operand::Id(label) = *operand {
                    let is_next = labels.get(index + 1) == Some(&label);
                    let target = if is_next { Ok(index + 1) } else { labels.binary_search(&label) };
                    let message = || format!("{op} names something that is not a block of its function");
                    let target = target.map_err(|_| error_at(binary, id, "bad-branch", message()))?;
                    *operand = Block(target as u32).into();
                }
                at += step;
            }
            Ok(())
        };
        block.phis.iter().try_for_each(|&phi| link(phi))?;
        link(block.merge)?;
        link(block.terminator)?;
    }
    Ok(())
}

fn error_at(binary: &Binary<'_>, id: Id, code: &'static str, message: String) -> Diagnostic {
    Diagnostic::new(code, message).at(binary.inst(id.0 - 1).location())
}
