//! Instruments a shader, so that any driver hands back what it prints and what it gives to the rest of a pipeline.
//!
//! The shader gets one more storage buffer. `log` appends records to its first part, among them those of `emissions`. From the
//! rest, `ports` takes the inputs of a stage that runs alone, and `scripts` the answers to its rays. `editor` changes the binary
//! for all of them, and `packing` and `scalars` convert their values.

mod editor;
mod emissions;
mod log;
mod packing;
mod ports;
mod scalars;
mod scripts;

use spirel_core::binary::Binary;
use spirel_core::view::View;
use spirel_run::{EmissionForm, Interface, Job, Outcome, RunError};

use self::editor::Editor;
use self::log::Log;
use super::stages;
use crate::unsupported;

/// An instrumented module, and what its buffer holds.
pub(super) struct Instrumented {
    pub words: Vec<u32>,
    /// The binding of its buffer, in set 0.
    pub binding: u32,
    log: Log,
}

impl Instrumented {
    /// Gives `None` if the module can run as it is.
    pub fn new(binary: &Binary<'_>, interface: &Interface, binding: u32) -> Result<Option<Self>, RunError> {
        let (view, runs_alone) = (View::new(binary), stages::runs_alone(interface.stage));
        let entry = stages::entry_point(&view, interface)?;
        let reached = view.reach(std::iter::once(entry.function)).insts.into_iter();
        let emissions = Vec::from_iter(reached.filter_map(|inst| Some((inst, EmissionForm::of(inst.op())?))));
        if !runs_alone && emissions.is_empty() && log::prints(binary).next().is_none() {
            return Ok(None);
        }
        let mut editor = Editor::new(&view, entry);
        let mut log = Log::new(editor.buffer(binding), interface.stage);
        if runs_alone {
            ports::wrap(&mut editor, &mut log, interface, scripts::table_end(interface))?;
        }
        emissions::divert(&mut editor, &mut log, interface, &emissions)?;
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

    /// How many bytes its buffer has for `job`, not counting the scripts.
    pub fn least_size(&self, interface: &Interface, job: &Job) -> usize {
        let length = if stages::runs_alone(interface.stage) { ports::input_length(interface) } else { 0 };
        let words = job.units().saturating_mul(length as usize);
        words.saturating_add(scripts::table_end(interface) as usize).saturating_mul(4)
    }

    /// What its buffer holds at the start of `job`.
    pub fn contents(&self, interface: &Interface, job: &Job) -> Vec<u32> {
        let mut words = vec![0; scripts::table_end(interface) as usize];
        if stages::runs_alone(interface.stage) {
            ports::write_inputs(interface, job, &mut words);
            scripts::write(interface, job, &mut words);
        }
        words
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
