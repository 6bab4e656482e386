//! A hook that sees each stage of a run, to print or time it.

use spirel_core::Result;
use spirel_ir::{Id, Module};

use crate::passes::Pass;

/// A stage that has just ended. A pass consists of one or more stages.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The name of the stage, which may be `load`, `verify` or `emit`.
    pub name: &'static str,
    /// The function that the stage ran on, or `None` for the whole module.
    pub function: Option<Id>,
    /// Whether the module is now different.
    pub changed: bool,
}

impl Stage {
    pub(crate) fn of_module(name: &'static str, changed: bool) -> Stage {
        Stage { name, function: None, changed }
    }
}

/// Receives a call after each stage. The next stage starts when that call returns.
pub trait Observer {
    /// Called when `stage` has ended, with the module as it left it.
    fn after(&mut self, stage: Stage, module: &Module);

    /// Called after a stage that works on words and not on the IR, such as validation.
    fn after_check(&mut self, _name: &'static str) {}

    /// Called when all stages of `pass` have ended. Only then must the module be valid. An error ends the run.
    fn after_pass(&mut self, _pass: &Pass, _module: &Module) -> Result<()> {
        Ok(())
    }

    /// Whether the run should hurry to the end of the current pass, where [`Self::after_pass`] can then fail.
    fn is_cancelled(&self) -> bool {
        false
    }

    /// Whether it looks at the modules that it is given. If not, one may lack the changes of the latest passes.
    fn reads_module(&self) -> bool {
        true
    }
}

impl Observer for () {
    fn after(&mut self, _: Stage, _: &Module) {}

    fn reads_module(&self) -> bool {
        false
    }
}
