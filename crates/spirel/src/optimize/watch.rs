//! Follows the optimiser's stages for the host: it times them, shows them, and asks whether to go on.

use std::time::Duration;

use spirel_core::Diagnostic;
use spirel_ir::Module;
use spirel_opt::{Observer, Pass};

use super::report::Timings;
use crate::diagnostic::{Error, Result};
use crate::host::Host;
use crate::text::Disassembler;

/// A stage that has just changed the module, as [`Host::show`] sees it.
pub struct Stage<'a> {
    stage: spirel_opt::Stage,
    module: &'a Module,
}

/// As `--print-all` shows it: a heading, and the module as text.
impl std::fmt::Display for Stage<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let function = self.function().map(|name| format!(" of {name}")).unwrap_or_default();
        let text = self.disassemble().unwrap_or_else(|error| format!("; cannot be shown: {error}\n"));
        write!(f, "; ---- after {}{function}\n{text}\n", self.name())
    }
}

impl Stage<'_> {
    /// The name of the stage, which is `load` for the input.
    pub fn name(&self) -> &'static str {
        self.stage.name
    }

    /// The function that it worked on, unless that was the whole module.
    pub fn function(&self) -> Option<String> {
        self.stage.function.map(|id| self.module.describe(id))
    }

    /// The instructions in the module's functions, as [`Statistics`](crate::Statistics) count them.
    pub fn instructions(&self) -> usize {
        spirel_opt::count_instructions(self.module)
    }

    /// The module as the stage left it, which need not be valid.
    pub fn disassemble(&self) -> Result<String> {
        // The limit on the id bound holds for the result only.
        Disassembler::new().handle_unknown_opcodes(true).disassemble(&self.module.emit(u32::MAX)?)
    }
}

pub(crate) struct Watcher<'a> {
    host: &'a dyn Host,
    shows: bool,
    /// When the current stage began, if stages are timed.
    began: Option<Duration>,
    pub timings: Timings,
}

impl<'a> Watcher<'a> {
    /// The first stage begins now.
    pub fn start(host: &'a dyn Host, times: bool, shows: bool) -> Result<Watcher<'a>> {
        let no_clock = || Error::new("bad-argument", "a time report needs a host with a clock");
        let began = times.then(|| host.now().ok_or_else(no_clock)).transpose()?;
        Ok(Watcher { host, shows, began, timings: Timings::default() })
    }
}

impl Observer for Watcher<'_> {
    fn after(&mut self, stage: spirel_opt::Stage, module: &Module) {
        self.after_check(stage.name);
        if self.shows && stage.changed {
            self.host.show(&Stage { stage, module });
            self.began = self.began.and_then(|_| self.host.now());
        }
    }

    fn after_check(&mut self, name: &'static str) {
        if let Some(began) = self.began {
            let now = self.host.now().unwrap_or(began);
            self.timings.record(name, now.saturating_sub(began));
            self.began = Some(now);
        }
    }

    fn after_pass(&mut self, _: &Pass, _: &Module) -> spirel_core::Result<()> {
        if self.is_cancelled() { Err(Diagnostic::cancelled()) } else { Ok(()) }
    }

    fn is_cancelled(&self) -> bool {
        self.host.is_cancelled()
    }

    fn reads_module(&self) -> bool {
        self.shows
    }
}
