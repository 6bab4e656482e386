//! Follows the optimiser's stages, for `--print-all` and `--time-report`.

use std::time::Instant;

use spirel_core::binary::Binary;
use spirel_core::text::{DisassembleOptions, disassemble};
use spirel_ir::Module;
use spirel_opt::{Observer, Stage};

use super::Reports;
use super::figures::Times;
use crate::message;

pub struct Watcher {
    print: bool,
    /// When the current stage began, if stages are timed.
    began: Option<Instant>,
    pub times: Times,
}

impl Watcher {
    /// The first stage begins now.
    pub fn start(reports: Reports) -> Watcher {
        let began = reports.time_report.then(Instant::now);
        Watcher { print: reports.print_all, began, times: Times::default() }
    }
}

impl Observer for Watcher {
    fn after(&mut self, stage: Stage, module: &Module) {
        if let Some(began) = self.began {
            self.times.add(stage.name, began.elapsed());
        }
        // Printed at once, so that the stages before a panic can be seen.
        if self.print && stage.changed {
            let function =
                stage.function.map(|id| format!(" of {}", module.describe(id))).unwrap_or_default();
            let text = to_text(module).unwrap_or_else(|error| format!("; cannot be shown: {error}\n"));
            message::plain(format!("; ---- after {}{function}\n{text}\n", stage.name));
        }
        self.began = self.began.map(|_| Instant::now());
    }
}

/// The limit on the id bound holds for the result only, not for the steps towards it.
fn to_text(module: &Module) -> spirel_core::Result<String> {
    let words = module.emit(u32::MAX)?;
    let options = DisassembleOptions { handle_unknown_opcodes: true, ..DisassembleOptions::default() };
    disassemble(&Binary::parse_with_max_id_bound(&words, u32::MAX)?, &options)
}
