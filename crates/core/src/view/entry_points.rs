//! Entry points, with their interfaces and execution modes.

use super::{View, equal_range};
use crate::binary::{Inst, decode_string, string_len};
use crate::grammar::{ExecutionMode, ExecutionModel, Op};

/// An `OpEntryPoint` or `OpConditionalEntryPointINTEL`.
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint<'a> {
    /// The instruction.
    pub inst: Inst<'a>,
    /// The stage.
    pub model: ExecutionModel,
    /// The id of the function in which execution starts.
    pub function: u32,
    /// The ids of the global variables that the instruction lists.
    pub interface: &'a [u32],
    name: &'a [u32],
}

impl<'a> EntryPoint<'a> {
    /// Decodes `inst`, if it is a well-formed entry point.
    pub fn read(inst: Inst<'a>) -> Option<Self> {
        let ((Op::EntryPoint, [model, function, rest @ ..])
        | (Op::ConditionalEntryPointINTEL, [_, model, function, rest @ ..])) = (inst.op(), inst.operands())
        else {
            return None;
        };
        let (name, interface) = rest.split_at(string_len(rest)?);
        Some(EntryPoint { inst, model: ExecutionModel(*model), function: *function, interface, name })
    }

    /// The name by which the client API selects the entry point.
    pub fn name(&self) -> String {
        decode_string(self.name)
    }

    /// Whether a specialisation constant decides if the entry point exists.
    pub fn is_conditional(&self) -> bool {
        self.inst.op() == Op::ConditionalEntryPointINTEL
    }
}

/// An `OpExecutionMode` or `OpExecutionModeId`.
#[derive(Clone, Copy, Debug)]
pub struct Mode<'a> {
    /// The instruction.
    pub inst: Inst<'a>,
    /// The id of the entry point's function.
    pub function: u32,
    /// The execution mode.
    pub kind: ExecutionMode,
    /// The mode's operands: ids for `OpExecutionModeId`, and otherwise literals.
    pub args: &'a [u32],
}

impl<'a> Mode<'a> {
    pub(super) fn read(inst: Inst<'a>) -> Option<Self> {
        let (&[function, kind], args) = inst.operands().split_first_chunk()?;
        Some(Mode { inst, function, kind: ExecutionMode(kind), args })
    }
}

impl<'a> View<'a, '_> {
    /// The execution modes of an entry point's function, sorted by mode.
    pub fn modes(&self, function: u32) -> &[Mode<'a>] {
        equal_range(&self.modes, function, |mode| mode.function)
    }

    /// The declarations of one execution mode, in module order. A float control has one for each width.
    pub fn mode(&self, function: u32, kind: ExecutionMode) -> &[Mode<'a>] {
        equal_range(self.modes(function), kind, |mode| mode.kind)
    }

    /// Whether an entry point of `model` lists `variable` in its interface. With `None`, whether the module has an
    /// entry point of `model` at all.
    pub fn is_listed(&self, model: ExecutionModel, variable: Option<u32>) -> bool {
        let listed = self.listed.get_or_init(|| {
            let pairs = self.entry_points.iter().flat_map(|entry| {
                let variables = entry.interface.iter().copied().map(Some).chain([None]);
                variables.map(|variable| (entry.model, variable))
            });
            pairs.collect()
        });
        listed.contains(&(model, variable))
    }
}
