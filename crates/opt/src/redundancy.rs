//! Finds the passes of a list that need not run.
//!
//! Clients of the library ask for lists of dozens of passes, in which a few recur after each step that might have given
//! them work. A pass is a function of the module. So if it changed nothing, and nothing has changed since, it would
//! change nothing again.

use std::cell::Cell;

use spirel_core::Result;
use spirel_ir::Module;

use crate::observer::{Observer, Stage};
use crate::passes::Pass;

/// Removes each `--compact-ids` but the last, which overwrites its numbers. Ids are unlimited until the module is emitted.
pub(crate) fn drop_overwritten(passes: &mut Vec<&Pass>) {
    let mut left = passes.iter().filter(|pass| matches!(pass, Pass::CompactIds)).count();
    passes.retain(|pass| {
        left -= usize::from(matches!(pass, Pass::CompactIds));
        left == 0 || !matches!(pass, Pass::CompactIds)
    });
}

/// The passes that are known to have nothing to do on the module as it is.
#[derive(Default)]
pub(crate) struct IdlePasses<'a>(Vec<&'a Pass>);

impl<'a> IdlePasses<'a> {
    pub fn contains(&self, pass: &Pass) -> bool {
        self.0.contains(&canonical(pass))
    }

    pub fn record(&mut self, pass: &'a Pass, changed: bool) {
        if changed {
            self.0.clear();
        } else if !pass.info().keeps_code && pass.new_env().is_none() && !pass.adds_declarations() {
            // The passes on binaries also read the order of blocks and lines, which changes without a report.
            self.0.push(canonical(pass));
        }
    }
}

/// One of the flags that name the same implementation.
fn canonical(pass: &Pass) -> &Pass {
    match pass {
        Pass::EliminateLocalMultiStore | Pass::EliminateLocalSingleStore => &Pass::SsaRewrite,
        Pass::EliminateInsertExtract => &Pass::SimplifyInstructions,
        Pass::EliminateDeadInserts => &Pass::VectorDce,
        _ => pass,
    }
}

/// An observer that notes whether any stage changed the module, and tells another of all stages.
pub(crate) struct ChangeTracker<'a> {
    pub changed: &'a Cell<bool>,
    pub inner: &'a mut dyn Observer,
}

impl Observer for ChangeTracker<'_> {
    fn after(&mut self, stage: Stage, module: &Module) {
        self.changed.set(self.changed.get() || stage.changed);
        self.inner.after(stage, module);
    }

    fn after_pass(&mut self, pass: &Pass, module: &Module) -> Result<()> {
        self.inner.after_pass(pass, module)
    }

    fn is_cancelled(&self) -> bool {
        self.inner.is_cancelled()
    }

    fn reads_module(&self) -> bool {
        self.inner.reads_module()
    }
}
