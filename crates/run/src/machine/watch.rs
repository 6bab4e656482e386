//! How a caller observes a run, and cancels it.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::Machine;
use super::subgroup::{Lanes, Subgroup};
use crate::Cell;
use crate::code::{Action, Code, Site};

/// An observer of each instruction that a subgroup has executed, except phis. `()` watches nothing, at no cost.
pub trait Watcher {
    /// A call is shown as it starts, and so has no result.
    fn executed(&mut self, event: Event<'_>);

    /// Whether to stop the run. It is asked at the start, and then many times a second.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// A watcher, and a way to cancel its run.
impl<W: Watcher> Watcher for (W, Cancel) {
    #[inline(always)]
    fn executed(&mut self, event: Event<'_>) {
        self.0.executed(event);
    }

    fn is_cancelled(&self) -> bool {
        self.1.is_cancelled()
    }
}

/// A caller's way to stop a run or a comparison. The default never does.
#[derive(Clone, Default)]
pub struct Cancel(Option<Arc<dyn Fn() -> bool + Send + Sync + RefUnwindSafe>>);

impl Cancel {
    /// Cancels once `is_cancelled` gives true.
    pub fn new(is_cancelled: impl Fn() -> bool + Send + Sync + RefUnwindSafe + 'static) -> Cancel {
        Cancel(Some(Arc::new(is_cancelled)))
    }
}

impl Watcher for Cancel {
    #[inline(always)]
    fn executed(&mut self, _: Event<'_>) {}

    fn is_cancelled(&self) -> bool {
        self.0.as_ref().is_some_and(|is_cancelled| is_cancelled())
    }
}

impl fmt::Debug for Cancel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Cancel")
    }
}

impl Watcher for () {
    #[inline(always)]
    fn executed(&mut self, _: Event<'_>) {}
}

/// One instruction, just executed by some invocations of a subgroup.
pub struct Event<'a> {
    pub(super) code: &'a Code,
    pub(super) at: usize,
    pub(super) lanes: Lanes,
    pub(super) subgroup: &'a mut Subgroup,
    pub(super) machine: &'a Machine<'a>,
}

impl Event<'_> {
    /// The instruction, unless it takes several actions and has more to come.
    pub fn site(&self) -> Option<&Site> {
        Some(&self.code.sites[self.at]).filter(|site| site.is_last)
    }

    /// How many invocations executed it.
    pub fn invocations(&self) -> u32 {
        self.lanes.len()
    }

    /// Calls `visit` with each scalar of each invocation's result, with its position in the result. Later
    /// instructions see any changes.
    pub fn results(&mut self, mut visit: impl FnMut(u32, &mut Cell)) {
        if matches!(self.code.actions[self.at], Action::Call { .. }) {
            return;
        }
        let span = self.code.sites[self.at].span;
        for lane in self.lanes {
            (0..span.len).for_each(|at| visit(at, &mut self.subgroup[(span.slot + at, lane)]));
        }
    }
}
