//! Compares on a device alone what the interpreter cannot run.
//!
//! Nothing then keeps undefined behaviour from the device, or gives error bounds. So jobs have moderate values and
//! robust access if the device has it, a job counts only if the original gives the same twice, and floats have a fixed margin.

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};

use super::{Agreement, Reference, Suite, Witness, about, declarations};
use crate::compare::{self, Margin, Tolerance};
use crate::generate::{Generator, Parameters};
use crate::{Executor, Job, Program, Watcher};

/// How far floats may differ, as a part of the larger one and absolutely.
const RELATIVE: f64 = 1.0 / 256.0;
const ABSOLUTE: f64 = 1.0 / 4096.0;

impl Reference {
    /// Runs each of the user's jobs with its own constants, and then generated jobs with those of the first suite.
    pub(super) fn check_on_device_alone(
        &self,
        suites: &[Suite],
        variant: &Binary<'_>,
        device: &mut dyn Executor,
        agreement: &mut Agreement,
    ) -> Result<Option<Witness>> {
        let (settings, before) = (&self.settings, agreement.unmeasured);
        for suite in suites.iter().filter(|suite| suite.given.is_some()).chain(&suites[..1]) {
            let (original, parameters) = (&suite.program, Parameters::of(&suite.program));
            let variant = Program::new(variant, original.setup())
                .map_err(|error| about("the second module cannot be run", &error))?;
            let programs = [original, &variant];
            for turn in 0..if suite.given.is_some() { 1 } else { settings.effort.jobs } {
                if settings.cancel.is_cancelled() {
                    return Err(Diagnostic::cancelled());
                }
                let mut generator =
                    Generator::new(settings.seed.wrapping_add(turn as u64)).fixing(&settings.fixed);
                let mut job = suite.given.clone().unwrap_or_else(|| {
                    let mut job = match turn % 2 {
                        0 => generator.job(original),
                        _ => generator.fitted(original, &parameters, turn / 2),
                    };
                    parameters.link(original, &mut job);
                    job
                });
                programs.into_iter().for_each(|program| generator.complete(program, &mut job));
                job.robust |= settings.robust;
                if let Some(difference) = self.try_on_device(programs, &job, device, agreement)? {
                    let (setup, subgroup_size) = (original.setup().clone(), settings.subgroup_size);
                    return Ok(Some(Witness { setup, job, subgroup_size, difference }));
                }
            }
        }
        match agreement.unmeasured > before {
            true => Ok(None),
            false => {
                Err(Diagnostic::new("inconclusive", "no job on the device gave a result that it gave twice"))
            }
        }
    }

    /// Gives the difference that one job shows, or else counts the job.
    fn try_on_device(
        &self,
        programs @ [original, variant]: [&Program; 2],
        job: &Job,
        device: &mut dyn Executor,
        agreement: &mut Agreement,
    ) -> Result<Option<String>> {
        let interfaces = programs.map(Program::interface);
        if let difference @ Some(_) = declarations::difference(interfaces) {
            return Ok(difference);
        }
        let mut run = |program, which| {
            device
                .execute(program, job)
                .map_err(|stop| about(&format!("the device cannot run the {which} module"), &stop.diagnostic))
        };
        let (expected, again) = (run(original, "first")?, run(original, "first")?);
        if compare::outcomes(job, [interfaces[0]; 2], [&expected, &again], Tolerance::Exact).is_some() {
            agreement.set_aside += 1;
            return Ok(None);
        }
        let margin = Margin { relative: RELATIVE, absolute: ABSOLUTE, ..self.settings.tolerance.into() };
        let difference =
            compare::outcomes_within(job, interfaces, [&expected, &run(variant, "second")?], margin);
        agreement.unmeasured += usize::from(difference.is_none() && expected.has_sure_result(job));
        Ok(difference.map(|difference| format!("{difference}, on the device alone")))
    }
}
