//! Analyses that several passes share. None changes the module, or depends on a pass.
//!
//! The control-flow graph and the dominator tree are in `spirel_ir`, and the analyses of float semantics in `floats`.

pub(crate) mod alias;
pub(crate) mod call_graph;
pub(crate) mod constructs;
pub(crate) mod cost;
pub(crate) mod hoisting;
pub(crate) mod size;
pub(crate) mod speculation;
mod use_counts;
mod value_table;

use bitflags::bitflags;
use spirel_ir::{Arena, Id};

use crate::floats::Demands;

pub(crate) use self::use_counts::UseCounts;
pub(crate) use self::value_table::ValueTable;

bitflags! {
    /// What a pass has done that gives work to others, beyond what it always does when it changes something.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Events: u8 {
        /// A value may have lost its last use.
        const DROPPED_USES = 1 << 0;
        /// A local variable may have become promotable.
        const PROMOTABLE = 1 << 1;
        /// An edge or a construct is gone.
        const DROPPED_EDGES = 1 << 2;
    }
}

/// What the last full sweep leaves to the next one on the same function.
pub(crate) struct Swept {
    pub function: Id,
    pub values: ValueTable,
    /// Whether code was removed or copied since the uses were counted, and not only merged or moved.
    pub has_other_uses: bool,
}

/// What is kept between passes. Whoever reads the use counts or the demands decides whether they still hold.
pub(crate) struct Analyses {
    pub swept: Option<Swept>,
    pub events: Events,
    pub use_counts: UseCounts,
    pub demands: Demands,
}

impl Analyses {
    /// Records that a pass has removed or copied code.
    pub fn outdate_use_counts(&mut self) {
        self.swept.iter_mut().for_each(|swept| swept.has_other_uses = true);
    }

    pub fn new(arena: &Arena) -> Analyses {
        Analyses {
            swept: None,
            events: Events::empty(),
            use_counts: UseCounts::new(arena),
            demands: Demands::default(),
        }
    }
}
