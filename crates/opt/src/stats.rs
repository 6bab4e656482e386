//! Counts of what a run changed, and remarks on what it did not optimise.

use std::collections::BTreeMap;

use spirel_core::effects::Effect;
use spirel_ir::{Arena, BlockData, Function, Id, Module};

use crate::passes::LiveInputs;

macro_rules! changes {
    ($($name:ident => $text:literal,)*) => {
        /// A kind of change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Change {
            $(#[doc = $text] $name,)*
        }

        impl Change {
            const ALL: &[Change] = &[$(Change::$name),*];

            /// What is counted, in the plural.
            pub fn description(self) -> &'static str {
                match self {
                    $(Change::$name => $text,)*
                }
            }
        }
    };
}

changes! {
    Inlined => "calls inlined",
    Localized => "private variables made local",
    Promoted => "variables split or promoted to values",
    Folded => "constants folded",
    Simplified => "composites, phis and copies simplified",
    Rewritten => "instructions rewritten by rules",
    Merged => "repeated computations merged",
    Hoisted => "instructions moved out of loops",
    Forwarded => "loads forwarded",
    CopyPropagated => "loads redirected from a copy to its source",
    BranchFolded => "branches folded",
    Unrolled => "loops unrolled",
    IfConverted => "branches turned into selects",
    MultiplicationSaved => "multiplications saved by ordering matrix products",
    BlockRemoved => "blocks merged or bypassed",
    DeadCode => "dead instructions removed",
    DeadFunction => "dead functions removed",
    Relaxed => "operations marked as relaxed",
    Narrowed => "operations and variables narrowed to half precision",
    DeadGlobal => "dead types, constants and variables removed",
}

/// A summary of one run, or of several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// The instructions in the input's functions, without debug information.
    pub instructions_before: usize,
    /// The instructions in the output's functions, without debug information.
    pub instructions_after: usize,
    /// Each thing that was not optimised, as a sentence that gives the reason.
    pub remarks: Vec<String>,
    /// Each function that could not be touched at all, as a sentence that gives the reason.
    pub warnings: Vec<String>,
    /// What the last `--analyze-live-input` found.
    pub live_inputs: Option<LiveInputs>,
    /// How often each rule fired.
    pub rules: BTreeMap<String, usize>,
    /// The instructions that inlining and unrolling have copied. All passes draw on one budget for each.
    pub(crate) inlined: usize,
    pub(crate) unrolled: usize,
    counts: [usize; Change::ALL.len()],
}

impl Stats {
    /// Each kind of change that was made, and how often.
    pub fn changes(&self) -> impl Iterator<Item = (Change, usize)> {
        Change::ALL.iter().copied().zip(self.counts).filter(|&(_, count)| count > 0)
    }

    /// Adds the counts of another run. Its remarks and warnings are left out, as they do not name their module.
    pub fn add_figures(&mut self, other: &Stats) {
        self.instructions_before += other.instructions_before;
        self.instructions_after += other.instructions_after;
        self.counts.iter_mut().zip(other.counts).for_each(|(count, more)| *count += more);
        other.rules.iter().for_each(|(name, &times)| self.count_rule(name, times));
    }

    pub(crate) fn count_rule(&mut self, name: &str, times: usize) {
        match self.rules.get_mut(name) {
            Some(count) => *count += times,
            None => _ = self.rules.insert(name.into(), times),
        }
    }

    #[inline]
    pub(crate) fn count(&mut self, change: Change, times: usize) {
        self.counts[change as usize] += times;
    }
}

/// The instructions in the functions of `module`, without debug instructions.
pub fn count_instructions(module: &Module) -> usize {
    module.functions.iter().map(|function| count_in_function(&module.arena, function)).sum()
}

pub(crate) fn count_in_function(arena: &Arena, function: &Function) -> usize {
    let code = |list: &[Id]| list.iter().filter(|&&id| arena.effect(id) != Effect::Debug).count();
    let of_block =
        |block: &BlockData| 2 + block.phis.len() + code(&block.body) + usize::from(block.merge.is_some());
    let head = 1 + function.params.len() + function.locals.len() + code(&function.verbatim);
    head + function.blocks.iter().map(of_block).sum::<usize>()
}
