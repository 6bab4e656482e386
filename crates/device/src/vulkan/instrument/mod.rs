//! Instruments a shader, so that any driver hands back what it prints and what it gives to the next stage.
//!
//! The shader gets one more storage buffer. `log` appends records to its first part, and `ports` takes the inputs of a
//! stage that runs alone from the rest. `editor` changes the binary for both, and `scalars` converts their values.

mod editor;
mod log;
mod ports;
mod scalars;

use spirel_core::binary::Binary;
use spirel_core::view::View;
use spirel_run::{Cause, Interface, Job, Outcome, RunError};

use self::editor::Editor;
use self::log::Log;
use super::stages;

/// An instrumented module, and what its buffer holds.
pub(super) struct Instrumented {
    pub words: Vec<u32>,
    /// The binding of its buffer, in set 0.
    pub binding: u32,
    log: Log,
}

fn unsupported(problem: impl Into<String>) -> RunError {
    RunError::new(Cause::Unsupported, problem)
}

impl Instrumented {
    /// Gives `None` if the module can run as it is.
    pub fn new(binary: &Binary<'_>, interface: &Interface, binding: u32) -> Result<Option<Self>, RunError> {
        let runs_alone = stages::runs_alone(interface.stage);
        if !runs_alone && log::prints(binary).next().is_none() {
            return Ok(None);
        }
        let view = View::new(binary);
        let mut editor = Editor::new(&view, stages::entry_point(&view, interface)?);
        let mut log = Log::new(editor.buffer(binding), interface.stage);
        if runs_alone {
            ports::wrap(&mut editor, &mut log, interface)?;
        }
        for inst in log::prints(binary) {
            log.print(&mut editor, &inst.operands()[2..])?;
            editor.insert_before(inst);
        }
        let words = editor.finish();
        if runs_alone {
            // A type that is only for inputs and outputs, such as a half without `Float16`, cannot move elsewhere.
            let rules = spirel_val::Options { skip_block_layout: true, ..Default::default() };
            spirel_val::validate(&words, &rules).map_err(|errors| {
                unsupported(format!("this stage cannot run alone on a device: {}", errors[0].message()))
            })?;
        }
        Ok(Some(Instrumented { words, binding, log }))
    }

    /// What its buffer holds at the start of `job`.
    pub fn contents(&self, interface: &Interface, job: &Job) -> Vec<u8> {
        let mut bytes = vec![0; 4 * log::END as usize];
        if stages::runs_alone(interface.stage) {
            bytes.extend(bytemuck::cast_slice(&ports::input_words(interface, job)));
        }
        bytes
    }

    /// Adds to `outcome` what its buffer holds at the end.
    pub fn collect(
        &self,
        bytes: &[u8],
        interface: &Interface,
        job: &Job,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        self.log.collect(bytes, interface, job, outcome)
    }
}
