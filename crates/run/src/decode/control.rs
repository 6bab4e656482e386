//! Functions, blocks, branches and calls.

use rustc_hash::{FxHashMap, FxHashSet};
use spirel_core::Result;
use spirel_core::binary::Inst;
use spirel_core::effects::is_terminator;
use spirel_core::grammar::{Decoration, Op, Scope};
use spirel_core::graph::{Adjacency, Block};
use spirel_core::scalar::number::truncate;

use super::{Decoder, first, moves, order};
use crate::Cause;
use crate::code::{Action, Edge, Span};
use crate::module::{malformed, unsupported};

/// The blocks of one function, in the order of the module.
struct Body<'a, 'b> {
    /// Each runs from its label to its terminator.
    blocks: Vec<&'b [Inst<'a>]>,
    by_label: FxHashMap<u32, Block>,
    /// The number of each block in the code.
    numbers: Vec<u32>,
}

impl Body<'_, '_> {
    fn block(&self, label: u32) -> Result<Block> {
        self.by_label
            .get(&label)
            .copied()
            .ok_or_else(|| malformed(format!("%{label} is not a block of its function")))
    }
}

impl<'a> Decoder<'a> {
    pub(super) fn parameters(&self, function: u32) -> Result<Vec<u32>> {
        let header = self.module.function(function)?.take_while(|inst| inst.op() != Op::Label);
        Ok(header.filter(|inst| inst.op() == Op::FunctionParameter).filter_map(Inst::result).collect())
    }

    pub(super) fn function(&mut self, id: u32) -> Result<()> {
        let insts: Vec<Inst<'a>> = self.module.function(id)?.collect();
        let first_block = self.code.blocks.len() as u32;
        self.code.functions.push(first_block);
        let mut body = Body { blocks: Vec::new(), by_label: FxHashMap::default(), numbers: Vec::new() };
        for piece in insts.split_inclusive(|inst| is_terminator(inst.op())) {
            if let Some(label) = piece.iter().position(|inst| inst.op() == Op::Label) {
                body.by_label.insert(piece[label].words[1], Block(body.blocks.len() as u32));
                body.blocks.push(&piece[label..]);
            }
        }
        if body.blocks.is_empty() {
            let name = self.module.names.get(id).unwrap_or_else(|| format!("%{id}"));
            let link = if self.module.view.is_decorated(id, Decoration::LinkageAttributes) {
                "imported"
            } else {
                "empty"
            };
            self.code.blocks.push(self.code.actions.len() as u32);
            self.attempt(insts[0], |_| Err(unsupported(format!("a call of the {link} function `{name}`"))));
            return Ok(());
        }

        let order = self.order(&body)?;
        body.numbers = vec![0; body.blocks.len()];
        for (number, block) in (first_block..).zip(&order) {
            body.numbers[block.index()] = number;
        }
        for block in order {
            self.code.blocks.push(self.code.actions.len() as u32);
            self.line = None;
            if block == Block::ENTRY {
                self.attempt(insts[0], |decoder| decoder.copy_arguments(id));
            }
            let [label, middle @ .., last] = body.blocks[block.index()] else {
                return Err(malformed("a block has no terminator"));
            };
            for &inst in middle {
                self.attempt(inst, |decoder| decoder.instruction(inst));
            }
            self.attempt(*last, |decoder| decoder.terminator(&body, label.words[1], *last));
        }
        Ok(())
    }

    fn order(&self, body: &Body<'a, '_>) -> Result<Vec<Block>> {
        let (mut successors, mut merges) = (Adjacency::default(), Adjacency::default());
        let blocks =
            |labels: &[u32]| labels.iter().map(|&label| body.block(label)).collect::<Result<Vec<_>>>();
        for insts in &body.blocks {
            let merge = insts.iter().rev().find_map(|inst| match inst.op() {
                Op::SelectionMerge => inst.operands().get(..1),
                Op::LoopMerge => inst.operands().get(..2),
                _ => None,
            });
            merges.push(blocks(merge.unwrap_or_default())?);
            let last = insts[insts.len() - 1];
            successors.push(match last.op() {
                Op::Branch => blocks(last.operands())?,
                Op::BranchConditional => blocks(&first::<3>(last.operands())?[1..])?,
                Op::Switch => {
                    let (default, cases) = self.cases(last)?;
                    blocks(&cases.iter().map(|case| case.1).chain([default]).collect::<Vec<_>>())?
                }
                _ => Vec::new(),
            });
        }
        Ok(order::reconverging(&successors, &merges))
    }

    /// The default label of an `OpSwitch`, and each value with its label.
    fn cases(&self, inst: Inst<'a>) -> Result<(u32, Vec<(u64, u32)>)> {
        let [_, default] = first(inst.operands())?;
        let ty = self.module.binary.literal_type(inst).map_err(|fault| fault.diagnose(inst))?;
        let case = |words: &[u32]| {
            let bits = words[..ty.words()].iter().rev().fold(0, |high, &low| high << 32 | u64::from(low));
            (truncate(bits, ty.width().clamp(1, 64) as u8), words[ty.words()])
        };
        Ok((default, inst.operands()[2..].chunks_exact(ty.words() + 1).map(case).collect()))
    }

    fn terminator(&mut self, body: &Body<'a, '_>, from: u32, inst: Inst<'a>) -> Result<()> {
        let operands = inst.operands();
        let action = match inst.op() {
            Op::Branch => Action::Jump(self.edge(body, from, first::<1>(operands)?[0])?),
            Op::BranchConditional => {
                let [condition, then, otherwise] = first(operands)?;
                let edges = [self.edge(body, from, then)?, self.edge(body, from, otherwise)?];
                Action::Branch { condition: self.slot(condition)?, edges }
            }
            Op::Switch => {
                let (default, labeled) = self.cases(inst)?;
                let (mut edges, mut cases) = (vec![self.edge(body, from, default)?], Vec::new());
                for (value, label) in labeled {
                    self.code.literals.push(value);
                    cases.push((value, edges.len()));
                    edges.push(self.edge(body, from, label)?);
                }
                Action::Switch { selector: self.slot(operands[0])?, cases: cases.into(), edges: edges.into() }
            }
            Op::Return => Action::Return(Span::default()),
            Op::ReturnValue => Action::Return(self.span(first::<1>(operands)?[0])?),
            Op::Kill | Op::TerminateInvocation => Action::Kill,
            Op::Unreachable => {
                Action::RunError(Cause::UndefinedBehavior, "unreachable code is reached".into())
            }
            op if super::stages::is_emission(op) => return self.emission(inst),
            op => return Err(unsupported(op)),
        };
        self.emit(action);
        Ok(())
    }

    fn edge(&mut self, body: &Body<'a, '_>, from: u32, to: u32) -> Result<Edge> {
        let block = body.block(to)?.index();
        let mut copies = Vec::new();
        let module = self.module;
        let is_marker =
            |inst: Inst<'_>| matches!(inst.op(), Op::Line | Op::NoLine) || module.is_ignored(inst);
        let insts = body.blocks[block][1..].iter().filter(|&&inst| !is_marker(inst));
        for &phi in insts.take_while(|inst| inst.op() == Op::Phi) {
            let pair = phi.operands().chunks_exact(2).find(|pair| pair[1] == from);
            let value = pair.ok_or_else(|| malformed(format!("a phi of %{to} has no value for %{from}")))?[0];
            copies.extend(moves(self.result(phi)?, self.span(value)?.slots())?);
        }
        // Phis are a parallel copy, so a source that an earlier move overwrites goes through a temporary.
        let mut written = FxHashSet::default();
        let overlaps = copies.iter().any(|&(target, source)| {
            written.insert(target);
            source != target && written.contains(&source)
        });
        if overlaps {
            let detour = self.temporary(copies.len() as u32)?.slots();
            let out = detour.clone().zip(&copies).map(|(held, &(_, source))| (held, source));
            copies = out.chain(detour.zip(&copies).map(|(held, &(target, _))| (target, held))).collect();
        }
        Ok(Edge { block: body.numbers[block], moves: copies.into() })
    }

    pub(super) fn call(&mut self, inst: Inst<'a>) -> Result<()> {
        let [callee] = first(inst.operands())?;
        let mut spans = Vec::new();
        for (parameter, &argument) in self.parameters(callee)?.into_iter().zip(&inst.operands()[1..]) {
            spans.push(self.span(argument)?);
            self.inherit_pointee(parameter, argument);
        }
        let result = self.result(inst)?;
        self.call_with(callee, &spans, result)
    }

    pub(super) fn call_with(&mut self, callee: u32, spans: &[Span], result: Span) -> Result<()> {
        let mut arguments = Vec::new();
        for (parameter, span) in self.parameters(callee)?.into_iter().zip(spans) {
            arguments.extend(moves(self.span(parameter)?, span.slots())?);
        }
        let function = *self.positions.entry(callee).or_insert_with(|| {
            self.functions.push(callee);
            self.functions.len() - 1
        });
        self.emit(Action::Call { function, arguments: arguments.into(), result });
        Ok(())
    }

    pub(super) fn barrier(&mut self, inst: Inst<'a>) -> Result<()> {
        let whole_workgroup = self.is_workgroup_scope(first::<1>(inst.operands())?[0])?;
        self.emit(Action::Barrier { whole_workgroup });
        Ok(())
    }

    /// Whether the scope of execution `id` is the workgroup, and not the subgroup.
    pub(super) fn is_workgroup_scope(&self, id: u32) -> Result<bool> {
        match Scope(self.known(id)? as u32) {
            Scope::Workgroup => Ok(true),
            Scope::Subgroup => Ok(false),
            scope => Err(unsupported(format!("an operation of {scope} scope"))),
        }
    }
}
