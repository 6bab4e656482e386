//! Says where and why a run went wrong.
//!
//! An undefined value carries the position of the instruction that made it, in its error bound. Joining bounds keeps one
//! of the origins, so the report of a use can name where the value came from at no cost to the run.

use spirel_core::Location;
use spirel_core::grammar::Op;

use super::Machine;
use super::subgroup::Subgroup;
use crate::code::{Site, Span};
use crate::{Cause, ErrorBound, RunError};

/// What stops one invocation of a subgroup.
pub(super) struct InvocationError {
    pub cause: Cause,
    pub lane: usize,
    pub problem: String,
    /// The error bound of the undefined value that is to blame, if one is.
    pub culprit: ErrorBound,
}

pub(super) type Faulty<T = ()> = Result<T, Box<InvocationError>>;

#[cold]
pub(super) fn fault<T>(cause: Cause, lane: usize, problem: impl Into<String>) -> Faulty<T> {
    Err(Box::new(InvocationError { cause, lane, problem: problem.into(), culprit: ErrorBound::EXACT }))
}

/// An undefined value with the error bound `culprit` decides `what`.
#[cold]
pub(super) fn undefined_use<T>(lane: usize, what: &str, culprit: ErrorBound) -> Faulty<T> {
    let problem = format!("an undefined value decides {what}");
    Err(Box::new(InvocationError { cause: Cause::UndefinedBehavior, lane, problem, culprit }))
}

impl Machine<'_> {
    /// `local` is the invocation's position in the workgroup that is running.
    pub(super) fn stop(
        &self,
        cause: Cause,
        at: usize,
        local: usize,
        problem: &str,
        culprit: ErrorBound,
    ) -> RunError {
        let (site, who) = (&self.code.sites[at], self.grid.describe(self.group, local));
        let origin =
            self.origin(culprit).map(|origin| format!("; it comes from {origin}")).unwrap_or_default();
        let mut stop =
            RunError::new(cause, format!("{problem}, in {who} at {}{origin}", self.instruction(site)));
        stop.diagnostic = stop.diagnostic.at(Location::Word(site.offset as usize));
        stop
    }

    fn instruction(&self, site: &Site) -> String {
        let result = site.result.map(|(id, _)| format!("%{id} = ")).unwrap_or_default();
        format!("{result}{}{}", site.op, self.line(site))
    }

    fn line(&self, site: &Site) -> String {
        site.line.map(|line| format!(", from {}", self.program.show_line(line))).unwrap_or_default()
    }

    fn origin(&self, culprit: ErrorBound) -> Option<String> {
        let offset = culprit.origin()?;
        let site = self.code.sites.iter().find(|site| site.offset == offset);
        if let Some(variable) =
            self.code.variables.iter().find(|variable| variable.unwritten.origin() == Some(offset))
        {
            let line = site.map(|site| self.line(site)).unwrap_or_default();
            return Some(format!("the uninitialised variable `{}`{line}", variable.name));
        }
        // An `OpUndef` has no action, and so no site.
        let words = self.program.words().get(offset as usize..)?;
        Some(
            site.map_or(format!("%{} = {}", words.get(2)?, Op(words[0] as u16)), |site| {
                self.instruction(site)
            }),
        )
    }

    /// The error bound of an undefined value that the current action makes.
    pub(super) fn undefined_here(&self, subgroup: &Subgroup) -> ErrorBound {
        ErrorBound::undefined_from(self.code.sites[subgroup.next - 1].offset)
    }

    /// Makes the current action the origin of each undefined value in `result` that has none.
    pub(super) fn blame(&self, subgroup: &mut Subgroup, result: Span) {
        let (here, active) = (self.undefined_here(subgroup), subgroup.active);
        for (slot, lane) in result.slots().flat_map(|slot| active.map(move |lane| (slot, lane))) {
            if subgroup[(slot, lane)].error_bound == ErrorBound::UNDEFINED {
                subgroup[(slot, lane)].error_bound = here;
            }
        }
    }

    pub(super) fn report_undef_store(&mut self, region: usize) {
        let region = &self.regions[region];
        if let (Some(store), None) = (region.lasting_undef_store(), &self.outcome.undefined) {
            let running = std::mem::replace(&mut self.group, store.group);
            let (problem, culprit) =
                (format!("an undefined value reaches `{}`", region.name), region.error_bound[store.offset]);
            self.outcome.undefined = Some(
                self.stop(Cause::UndefinedBehavior, store.action, store.local, &problem, culprit).diagnostic,
            );
            self.group = running;
        }
    }
}
