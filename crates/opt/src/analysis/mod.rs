//! Analyses that several passes share. None changes the module, or depends on a pass.
//!
//! The control-flow graph and the dominator tree are in `spirel_ir`, and the analyses of float semantics in `floats`.

pub(crate) mod alias;
pub(crate) mod call_graph;
pub(crate) mod constructs;
pub(crate) mod cost;
mod dirty_set;
pub(crate) mod hoisting;
pub(crate) mod size;
pub(crate) mod speculation;
mod uniformity;
mod use_counts;

use spirel_ir::Arena;

use self::dirty_set::DirtySet;
use crate::floats::Demands;

pub(crate) use self::use_counts::UseCounts;

/// The analyses that are cached between queries. Whoever reads one invalidates it first, except for the dirty set,
/// which notices changes by itself.
pub(crate) struct Analyses {
    pub dirty_set: DirtySet,
    pub use_counts: UseCounts,
    pub demands: Demands,
}

impl Analyses {
    pub fn new(arena: &Arena) -> Analyses {
        Analyses {
            dirty_set: DirtySet::new(arena),
            use_counts: UseCounts::new(arena),
            demands: Demands::default(),
        }
    }
}
