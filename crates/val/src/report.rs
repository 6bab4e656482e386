//! Gathers the errors of one run.

use rustc_hash::FxHashSet;
use spirel_core::target::Api;
use spirel_core::{Diagnostic, Location};

use crate::Options;
use crate::module::Node;

/// The outcome of a rule. An error without a location gets that of the instruction being checked.
pub type Check = spirel_core::Result<()>;

/// The errors so far.
pub struct Report {
    errors: Vec<Diagnostic>,
    /// Removes duplicates, since several entry points may report the same error.
    seen: FxHashSet<(usize, String)>,
    max_errors: usize,
    is_vulkan: bool,
}

impl Report {
    pub fn new(options: &Options) -> Self {
        Report {
            errors: Vec::new(),
            seen: FxHashSet::default(),
            max_errors: options.max_errors.map_or(usize::MAX, usize::from),
            is_vulkan: options.target_env.api == Api::Vulkan,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.errors.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.errors.len() >= self.max_errors
    }

    /// Records the outcome of a rule about `node`, and says whether it held.
    #[inline]
    pub fn record(&mut self, node: Node<'_>, outcome: Check) -> bool {
        let Err(error) = outcome else { return true };
        self.add(if *error.location() == Location::Module { error.at(node.location()) } else { error });
        false
    }

    #[cold]
    pub fn add(&mut self, error: Diagnostic) {
        if !self.is_full() && self.seen.insert((position(&error), error.message().to_owned())) {
            self.errors.push(if self.is_vulkan { error } else { error.with_vuid(None) });
        }
    }

    pub fn finish(mut self) -> Result<(), Vec<Diagnostic>> {
        self.errors.sort_by_key(position);
        if self.errors.is_empty() { Ok(()) } else { Err(self.errors) }
    }
}

fn position(error: &Diagnostic) -> usize {
    match error.location() {
        Location::Word(word) => *word,
        _ => usize::MAX,
    }
}
