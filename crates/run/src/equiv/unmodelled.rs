//! Finds what the interpreter cannot run, and compares it on a device alone.
//!
//! Nothing then keeps undefined behaviour from the device, or gives error bounds. So jobs have moderate values and
//! robust access if the device has it, a job counts only if the original gives the same twice, and floats have a fixed margin.

use spirel_core::binary::Binary;
use spirel_core::{Diagnostic, Result};

use super::explore::action_of;
use super::{Agreement, Reference, Suite, Witness, about, declarations};
use crate::code::Action;
use crate::compare::{self, Margin, Tolerance};
use crate::generate::{Generator, Parameters};
use crate::{Cause, Executor, Job, Program, RunError, Watcher};

/// How far floats may differ, as a part of the larger one and absolutely.
const RELATIVE: f64 = 1.0 / 256.0;
const ABSOLUTE: f64 = 1.0 / 4096.0;

/// The job of `suite` that reached something which is not modelled. Constants that the search chose may also make nonsense
/// of code that the `first` suite can decode, such as a scope that does not exist. Such a choice is passed over.
fn unmodelled<'a>(suite: &'a Suite, first: &'a Suite) -> Option<&'a (Job, RunError)> {
    let failure @ (_, stop) = suite.found.failure.as_ref()?;
    let decodes = |Suite { program, .. }: &Suite| {
        let action = action_of(program, stop).zip(program.code.as_ref().ok());
        action.is_some_and(|(at, code)| !matches!(code.actions[at], Action::RunError(..)))
    };
    let is_chosen = suite.given.is_none() && !std::ptr::eq(suite, first);
    let is_nonsense = is_chosen && (suite.program.code.is_err() || decodes(first) && !decodes(suite));
    (stop.cause == Cause::Unsupported && !is_nonsense).then_some(failure)
}

/// Fails if any job of these suites, which are those of `subject`, reached something that is not modelled.
pub(super) fn require_none(suites: &[Suite], subject: &str) -> Result<()> {
    match suites.iter().find_map(|suite| unmodelled(suite, &suites[0])) {
        Some((_, stop)) => Err(about(&format!("{subject} cannot be run"), &stop.diagnostic)),
        None => Ok(()),
    }
}

impl Reference {
    /// Runs each of the user's jobs with its own constants. Then it runs generated jobs with those of the first suite, and of
    /// each other that reached something which is not modelled.
    pub(super) fn check_on_device_alone(
        &self,
        suites: &[Suite],
        variant: &Binary<'_>,
        device: &mut dyn Executor,
        agreement: &mut Agreement,
    ) -> Result<Option<Witness>> {
        let (settings, before) = (&self.settings, agreement.unmeasured);
        let (given, generated): (Vec<_>, Vec<_>) = suites.iter().partition(|suite| suite.given.is_some());
        let others = generated[1..].iter().filter(|suite| unmodelled(suite, &suites[0]).is_some());
        let mut uncompared = None;
        for suite in given.iter().chain(&generated[..1]).chain(others) {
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
                let known = match suite.given {
                    Some(position) => Some(&settings.jobs[position].job),
                    None => unmodelled(suite, &suites[0]).filter(|_| turn == 0).map(|(job, _)| job),
                };
                let mut job = known.cloned().unwrap_or_else(|| {
                    let mut job = match turn % 2 {
                        0 => generator.job(original),
                        _ => generator.fitted(original, &parameters, turn / 2),
                    };
                    parameters.link(original, &mut job);
                    job
                });
                programs.into_iter().for_each(|program| generator.complete(program, &mut job));
                job.robust |= settings.robust;
                let set_aside = agreement.set_aside;
                if let Some(difference) = self.try_on_device(programs, &job, device, agreement)? {
                    let (setup, subgroup_size) = (original.setup().clone(), settings.subgroup_size);
                    return Ok(Some(Witness { setup, job, subgroup_size, difference }));
                }
                uncompared = uncompared.or(suite.given.filter(|_| agreement.set_aside > set_aside));
            }
        }
        if let Some(position) = uncompared {
            return Err(
                settings.uncompared(position, "the first module gave other results when it ran again")
            );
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
        if let difference @ Some(_) = declarations::difference(interfaces, false) {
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
