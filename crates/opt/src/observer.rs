//! Watching a run, to print or time its stages.

use spirel_core::Result;
use spirel_ir::{Id, Module};

use crate::passes::Pass;

/// One piece of work that has just ended.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The pass, or `load`, `verify` or `emit`.
    pub name: &'static str,
    /// The function that it worked on, unless that was the whole module.
    pub function: Option<Id>,
    /// Whether the module is now different.
    pub changed: bool,
}

impl Stage {
    pub(crate) fn of_module(name: &'static str, changed: bool) -> Stage {
        Stage { name, function: None, changed }
    }
}

/// Is told of each stage. One stage starts when the call for the last one returns.
pub trait Observer {
    /// Called when `stage` has ended, with the module as it left it.
    fn after(&mut self, stage: Stage, module: &Module);

    /// Called when all stages of `pass` have ended. Only then must the module be valid. An error ends the run.
    fn after_pass(&mut self, _pass: &Pass, _module: &Module) -> Result<()> {
        Ok(())
    }
}

impl Observer for () {
    fn after(&mut self, _: Stage, _: &Module) {}
}
