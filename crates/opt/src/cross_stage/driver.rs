//! Runs `-O` and the passes on links to a fixed point, and then packs.
//!
//! Taking a vector apart adds instructions, which the code that dies may or may not pay for. So the result is measured:
//! if it has more instructions than `-O` leaves in the stages alone, a coarser grain is tried.

use spirel_core::Result;

use super::prune::Grain;
use super::{Pipeline, Shader, stages};
use crate::observer::Observer;
use crate::options::Options;
use crate::pass_context::PassContext;
use crate::passes::Level;
use crate::{pipeline, stats};

/// Each round removes a store or a lane, and few pipelines need more than three. Stopping early only costs quality.
const MAX_ROUNDS: usize = 16;

/// What [`Pipeline::optimize`] aims at.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    /// How each stage is optimised.
    pub level: Level,
    /// Whether to save components and locations even where that adds instructions.
    pub fewest_locations: bool,
}

struct Driver<'a> {
    goal: Goal,
    options: &'a Options,
    observer: &'a mut dyn Observer,
    /// The most instructions that the result may have.
    budget: usize,
}

impl Pipeline {
    /// Optimises the stages, each on its own and across their links, and returns the warnings. The passes of `options`
    /// are not read.
    pub fn optimize(
        &mut self,
        goal: Goal,
        options: &Options,
        observer: &mut dyn Observer,
    ) -> Result<Vec<String>> {
        options.check()?;
        let mut warnings = stages::remove_others(&mut self.shaders, &self.stages);
        let mut driver = Driver { goal, options, observer, budget: usize::MAX };
        self.shaders.iter_mut().try_for_each(|shader| driver.optimize(shader))?;
        for shader in &self.shaders {
            warnings
                .extend(shader.stats.warnings.iter().map(|warning| format!("{}: {warning}", shader.name)));
        }
        if !goal.fewest_locations {
            driver.budget = self.instructions();
        }
        for grain in [Grain::Lanes, Grain::Leaves, Grain::Variables] {
            let pruned = driver.prune(self.clone(), grain)?;
            if grain == Grain::Variables || pruned.instructions() <= driver.budget {
                *self = pruned;
                break;
            }
        }
        self.links().try_for_each(|link| driver.pack(self, link))?;
        Ok(warnings)
    }

    fn instructions(&self) -> usize {
        self.shaders.iter().map(|shader| stats::count_instructions(&shader.module)).sum()
    }
}

impl Driver<'_> {
    fn optimize(&mut self, shader: &mut Shader) -> Result<()> {
        let mut pcx = PassContext::new(&mut shader.module, self.options, &mut shader.stats, self.observer);
        pipeline::optimize(&mut pcx, self.goal.level)?;
        if self.observer.is_cancelled() { Err(spirel_core::Diagnostic::cancelled()) } else { Ok(()) }
    }

    /// Optimises the modules of these stages.
    fn clean_up(&mut self, pipeline: &mut Pipeline, stages: &[usize]) -> Result<()> {
        let mut modules: Vec<usize> = stages.iter().map(|&stage| pipeline.stages[stage].module).collect();
        modules.dedup();
        modules.into_iter().try_for_each(|module| self.optimize(&mut pipeline.shaders[module]))
    }

    /// What is dead flows towards the first stage, and what is known towards the last.
    fn prune(&mut self, mut pipeline: Pipeline, grain: Grain) -> Result<Pipeline> {
        for _ in 0..MAX_ROUNDS {
            let mut changed = false;
            for at in pipeline.links().rev() {
                if pipeline.remove_unread(&pipeline.link(at, self.options)) {
                    self.clean_up(&mut pipeline, &[at])?;
                    changed = true;
                }
            }
            for at in pipeline.links() {
                if pipeline.narrow(&pipeline.link(at, self.options), grain, self.options) {
                    self.clean_up(&mut pipeline, &[at, at + 1])?;
                    changed = true;
                }
            }
            if !changed {
                break;
            }
        }
        Ok(pipeline)
    }

    /// Packs one link. It takes aggregates and vectors apart first, if that saves a location and is within the budget.
    fn pack(&mut self, pipeline: &mut Pipeline, at: usize) -> Result<()> {
        let mut finer = pipeline.clone();
        pipeline.pack(&pipeline.link(at, self.options));
        for step in [Pipeline::split_aggregates, Pipeline::cut_vectors] {
            let link = finer.link(at, self.options);
            if !step(&mut finer, &link) {
                continue;
            }
            self.clean_up(&mut finer, &[at, at + 1])?;
            finer.pack(&finer.link(at, self.options));
            let locations = |pipeline: &Pipeline| pipeline.sizes()[at].output_locations;
            if locations(&finer) < locations(pipeline) && finer.instructions() <= self.budget {
                pipeline.clone_from(&finer);
            }
        }
        Ok(())
    }
}
