//! The state that a function pass works with.

use spirel_ir::{Arena, Cfg, Function, MapPool};

use crate::analysis::Analyses;
use crate::info::ModuleInfo;
use crate::passes::Level;
use crate::stats::Stats;

/// Between passes the function is normalised, and `cfg` describes it. A pass that changes an edge
/// calls [`Context::normalize`] or [`Context::compact`] before it returns.
pub(crate) struct Context<'a> {
    pub arena: &'a mut Arena,
    pub cfg: &'a mut Cfg,
    pub info: &'a ModuleInfo,
    pub level: Level,
    pub stats: &'a mut Stats,
    pub analyses: &'a mut Analyses,
    /// Where a pass gets its working tables.
    pub maps: &'a MapPool,
}

impl Context<'_> {
    pub fn normalize(&mut self, function: &mut Function) {
        self.cfg.normalize(self.arena, function);
    }

    /// The cheaper way to normalise, for a pass that has only removed edges and blocks.
    pub fn compact(&mut self, function: &mut Function) {
        self.cfg.compact(self.arena, function);
    }
}
