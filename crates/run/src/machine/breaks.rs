//! Stops at the first instruction that makes a NaN or an infinity.
//!
//! Copies and choices make nothing. Any other instruction whose result holds such a value is the first that did, or the
//! run would have stopped before. So a value that the job supplied is reported where it is first read.

use super::subgroup::{Lanes, Subgroup};
use super::{Faulty, Machine, fault};
use crate::Cause;
use crate::code::Action;

/// The floats at which the interpreter stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct BreakOn {
    pub nan: bool,
    pub infinity: bool,
}

impl Machine<'_> {
    /// Looks at the result of the action at `at`, which `lanes` have just executed.
    #[cold]
    pub(super) fn check_break(&self, subgroup: &Subgroup, at: usize, lanes: Lanes) -> Faulty {
        let (site, action) = (&self.code.sites[at], &self.code.actions[at]);
        let passes_on = matches!(action, Action::Copy(_) | Action::Select { .. } | Action::Call { .. });
        let Some((_, ty)) = site.result.filter(|_| site.is_last && !passes_on) else { return Ok(()) };
        let (types, BreakOn { nan, infinity }) = (&self.program.interface().types, self.settings.break_on);
        let leaves = types.leaves(ty, 0);
        for lane in lanes.without(subgroup.helpers) {
            for (slot, leaf) in site.span.slots().zip(&leaves) {
                let Some(scalar) = types.scalar(leaf.ty).filter(|it| it.float_format().is_some()) else {
                    continue;
                };
                let what = match scalar.decode(subgroup[(slot, lane)].bits) {
                    x if nan && x.is_nan() => "a NaN",
                    x if infinity && x.is_infinite() => "an infinity",
                    _ => continue,
                };
                let verb = if matches!(action, Action::Load { .. }) { "read" } else { "made" };
                return fault(Cause::Break, lane, format!("{what} is {verb}"));
            }
        }
        Ok(())
    }
}
