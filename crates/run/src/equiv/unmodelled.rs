//! Compares on a device alone what the interpreter cannot run.
//!
//! Nothing then keeps undefined behaviour from the device, or gives error bounds. So jobs have moderate values and
//! robust access if the device has it, a job counts only if the original gives the same twice, and floats have a fixed margin.

use spirel_core::{Diagnostic, Result};

use super::{Agreement, Reference, Witness, about};
use crate::compare::{self, Margin, Tolerance};
use crate::generate::{Generator, Parameters};
use crate::{Executor, Job, Program, Watcher};

/// How far floats may differ, as a part of the larger one and absolutely.
const RELATIVE: f64 = 1.0 / 256.0;
const ABSOLUTE: f64 = 1.0 / 4096.0;

impl Reference {
    pub(super) fn check_on_device_alone(
        &self,
        programs @ [original, variant]: [&Program; 2],
        device: &mut dyn Executor,
        agreement: &mut Agreement,
    ) -> Result<Option<Witness>> {
        let (settings, interfaces, before) =
            (&self.settings, programs.map(Program::interface), agreement.unmeasured);
        let parameters = Parameters::of(original);
        for turn in 0..settings.effort.jobs {
            if settings.cancel.is_cancelled() {
                return Err(Diagnostic::cancelled());
            }
            let mut generator =
                Generator::new(settings.seed.wrapping_add(turn as u64)).fixing(&settings.fixed);
            let given = settings
                .jobs
                .get(turn)
                .filter(|given| given.setup.entry.as_ref().is_none_or(|name| *name == interfaces[0].name));
            let mut job = match given {
                Some(given) => given.job.clone(),
                None if turn % 2 == 1 => generator.fitted(original, &parameters, turn / 2),
                None => generator.job(original),
            };
            programs.into_iter().for_each(|program| generator.complete(program, &mut job));
            parameters.link(original, &mut job);
            let job = Job { robust: settings.robust, ..job };
            let mut run = |program, which| {
                device.execute(program, &job).map_err(|stop| {
                    about(&format!("the device cannot run the {which} module"), &stop.diagnostic)
                })
            };
            let (expected, again) = (run(original, "first")?, run(original, "first")?);
            let is_stable =
                compare::outcomes(&job, [interfaces[0]; 2], [&expected, &again], Tolerance::Exact).is_none();
            if !is_stable {
                agreement.set_aside += 1;
                continue;
            }
            let margin = Margin { relative: RELATIVE, absolute: ABSOLUTE, ..settings.tolerance.into() };
            if let Some(difference) =
                compare::outcomes_within(&job, interfaces, [&expected, &run(variant, "second")?], margin)
            {
                let (setup, difference) =
                    (original.setup().clone(), format!("{difference}, on the device alone"));
                return Ok(Some(Witness { setup, job, subgroup_size: settings.subgroup_size, difference }));
            }
            agreement.unmeasured += usize::from(expected.has_sure_result(&job));
        }
        match agreement.unmeasured > before {
            true => Ok(None),
            false => {
                Err(Diagnostic::new("inconclusive", "no job on the device gave a result that it gave twice"))
            }
        }
    }
}
