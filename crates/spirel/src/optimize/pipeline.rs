//! The stages of a graphics or mesh pipeline, checked and optimised together.

use std::collections::BTreeMap;
use std::fmt;

use spirel_check::resources::{self, User};
use spirel_core::binary::Binary;
use spirel_core::text::one_line;
use spirel_opt::Level;
pub use spirel_opt::cross_stage::StageSize;
use spirel_opt::cross_stage::{Goal, Pipeline};

use super::watch::Watcher;
use super::{OptimizeOptions, Optimizer};
use crate::diagnostic::{Error, INTERNAL_ERROR, Result, Warning};
use crate::host::{Host, SharedHost};
use crate::source::Source;
use crate::target::TargetEnv;
use crate::validate::Validator;
use crate::words::parse;

/// Checks that shaders make a pipeline and optimises across them, as `spirel pipeline` does. The results fit only each
/// other.
///
/// ```
/// use spirel::{PipelineOptimizer, Source};
///
/// let text = include_bytes!("../../examples/tint.spvasm");
/// let optimized = PipelineOptimizer::new().optimize(&[Source::new("tint.spvasm", text.into())])?;
/// let vertex = &optimized.report.stages[0];
/// assert_eq!((vertex.before.output_locations, vertex.after.output_locations), (3, 1));
/// # Ok::<(), spirel::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct PipelineOptimizer {
    options: OptimizeOptions,
    level: Option<Level>,
    fewest_locations: bool,
    entry_points: Vec<String>,
    host: SharedHost,
}

/// What [`PipelineOptimizer::optimize`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptimizedPipeline {
    /// The words of each module, in the order in which they were given.
    pub modules: Vec<Vec<u32>>,
    /// What the user should be told.
    pub warnings: Vec<Warning>,
    /// What was gained.
    pub report: PipelineReport,
}

/// The size of each stage before and after. It displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PipelineReport {
    /// In the order in which they run.
    pub stages: Vec<StageReport>,
    /// The vertex attributes that the results no longer take: the location of each, with the name that its input had.
    pub removed_attributes: BTreeMap<u32, Option<String>>,
    /// How much testing found no difference, with `verify`.
    pub verified: Option<String>,
}

/// One row of a [`PipelineReport`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StageReport {
    /// The position of its module among those that were given.
    pub module: usize,
    /// The name of that module.
    pub file: String,
    /// Its execution model, such as `Vertex`.
    pub stage: String,
    /// The name of its entry point.
    pub entry_point: String,
    /// Its size as it was given.
    pub before: StageSize,
    /// Its size in the result.
    pub after: StageSize,
}

impl PipelineOptimizer {
    /// The default settings, which run `-O` on each stage.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses the entry points of this name. A module that has a chosen entry point contributes no others to the
    /// pipeline, and its result lacks its other graphics and mesh stages.
    #[must_use]
    pub fn entry_point(mut self, name: &str) -> Self {
        self.entry_points.push(name.into());
        self
    }

    /// Says how each stage is optimised.
    #[must_use]
    pub fn level(self, level: Level) -> Self {
        Self { level: Some(level), ..self }
    }

    /// Saves components and locations even where that adds instructions.
    #[must_use]
    pub fn fewest_locations(self, fewest_locations: bool) -> Self {
        Self { fewest_locations, ..self }
    }

    /// Says what will consume the modules, for the passes and for validation.
    #[must_use]
    pub fn target_env(mut self, env: TargetEnv) -> Self {
        self.options.target_env = Some(env);
        self
    }

    /// Sets the rules that the inputs and the results must keep, and so the limit on ids. Its environment counts unless
    /// [`target_env`](Self::target_env) names one.
    #[must_use]
    pub fn validator(mut self, validator: Validator) -> Self {
        self.options.validator = validator;
        self
    }

    /// Lets `host` cancel a run.
    #[must_use]
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: SharedHost::new(host), ..self }
    }

    /// Runs the stages in sequence, before and after. A difference is an error, and so is a pipeline that cannot be
    /// tested.
    #[cfg(feature = "run")]
    #[must_use]
    pub fn verify(mut self, enabled: bool) -> Self {
        self.options.verify = enabled.into();
        self
    }

    switches! {
        /// Keeps unused variables that have a descriptor set or binding.
        preserve_bindings,
        /// Keeps unused specialisation constants.
        preserve_spec_constants,
        /// Changes no bit of any floating-point result.
        strict_float,
        /// Reassociates and cancels floats wherever the modules permit. With [`strict_float`](Self::strict_float) too,
        /// optimising is an error.
        fast_math,
    }

    /// Validates the modules, which may come in any order, and checks that their stages fit each other.
    pub fn check(&self, sources: &[Source]) -> Result<Vec<Warning>> {
        self.with_pipeline(sources, |_, _, warnings| Ok(warnings))
    }

    /// Makes that check, and then optimises.
    pub fn optimize(&self, sources: &[Source]) -> Result<OptimizedPipeline> {
        self.with_pipeline(sources, |pipeline, given, warnings| self.run(sources, pipeline, given, warnings))
    }

    fn with_pipeline<T>(
        &self,
        sources: &[Source],
        job: impl FnOnce(Pipeline, &[Binary<'_>], Vec<Warning>) -> Result<T>,
    ) -> Result<T> {
        let rules = self.options.rules();
        let validate = |words: &[u32]| spirel_val::validate(words, &rules).map_err(Error::invalid);
        sources.iter().try_for_each(|source| source.process(validate))?;
        let modules: Vec<_> = sources.iter().map(Source::words).collect::<Result<_>>()?;
        let binaries: Vec<_> = modules.iter().map(|words| parse(words)).collect::<Result<_, _>>()?;
        let named: Vec<_> = sources.iter().map(Source::name).zip(&binaries).collect();
        let (pipeline, warnings) = Pipeline::new(&named, &self.entry_points).map_err(Error::all)?;
        let users = pipeline.stages().iter().map(|stage| User {
            label: &stage.label,
            binary: &binaries[stage.module],
            model: stage.model,
            name: &stage.name,
        });
        resources::check(&users.collect::<Vec<_>>()).map_err(Error::all)?;
        job(pipeline, &binaries, warnings.into_iter().map(Warning).collect())
    }

    fn run(
        &self,
        sources: &[Source],
        mut pipeline: Pipeline,
        #[cfg_attr(not(feature = "run"), expect(unused_variables))] given: &[Binary<'_>],
        mut warnings: Vec<Warning>,
    ) -> Result<OptimizedPipeline> {
        let settings = Optimizer { options: self.options.clone(), ..Optimizer::default() }.settings();
        let goal =
            Goal { level: self.level.unwrap_or(Level::Speed), fewest_locations: self.fewest_locations };
        let (before, mut watcher) = (pipeline.sizes(), Watcher::start(&*self.host, false, false)?);
        let mut removed_attributes = pipeline.vertex_attributes();
        warnings.extend(pipeline.optimize(goal, &settings, &mut watcher)?.into_iter().map(Warning));
        pipeline.vertex_attributes().keys().for_each(|location| _ = removed_attributes.remove(location));

        let modules = pipeline.emit(settings.max_id_bound)?;
        for (source, words) in sources.iter().zip(&modules) {
            let subject = format!("a bug in Spirel made an invalid module of {}", source.name());
            spirel_val::validate(words, &self.options.rules()).map_err(|errors| {
                Error::invalid_result(INTERNAL_ERROR, &subject, "<result>", words, errors)
            })?;
        }
        if let Some(mismatch) = pipeline.first_mismatch() {
            return Err(Error::new(
                INTERNAL_ERROR,
                format!("a bug in Spirel made stages that do not fit: {mismatch}"),
            ));
        }
        #[cfg(not(feature = "run"))]
        let verified = None;
        #[cfg(feature = "run")]
        let verified = match self.options.verify != super::Verify::Off {
            true => {
                let results: Vec<_> = modules.iter().map(|words| parse(words)).collect::<Result<_, _>>()?;
                let (tolerance, cancel) = (spirel_check::verify::tolerance(&settings), self.host.cancel());
                let settings = spirel_run::equiv::Settings { tolerance, cancel, ..Default::default() };
                Some(
                    spirel_check::pipeline::verify(pipeline.stages(), given, &results, &settings)?
                        .to_string(),
                )
            }
            false => None,
        };
        let rows = pipeline.stages().iter().zip(before).zip(pipeline.sizes());
        let stages = rows.map(|((stage, before), after)| StageReport {
            module: stage.module,
            file: sources[stage.module].name().into(),
            stage: stage.model.to_string(),
            entry_point: stage.name.clone(),
            before,
            after,
        });
        Ok(OptimizedPipeline {
            modules,
            warnings,
            report: PipelineReport { stages: stages.collect(), removed_attributes, verified },
        })
    }
}

impl fmt::Debug for PipelineOptimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PipelineOptimizer").field("entry_points", &self.entry_points).finish_non_exhaustive()
    }
}

impl PipelineReport {
    /// The locations between the stages, before and after.
    pub fn locations(&self) -> [usize; 2] {
        let producers = &self.stages[..self.stages.len().saturating_sub(1)];
        total(producers, |size| size.output_locations)
    }

    /// The instructions of all stages, before and after.
    pub fn instructions(&self) -> [usize; 2] {
        total(&self.stages, |size| size.instructions)
    }
}

fn total(stages: &[StageReport], figure: fn(&StageSize) -> usize) -> [usize; 2] {
    stages.iter().fold([0; 2], |[before, after], it| [before + figure(&it.before), after + figure(&it.after)])
}

impl fmt::Display for PipelineReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = |[before, after]: [usize; 2]| format!("{before} -> {after}");
        let width = self.stages.iter().map(|row| row.stage.len()).max().unwrap_or(0);
        writeln!(f, "{:width$}  Input locations  Output locations    Instructions  Module", "Stage")?;
        for row @ StageReport { stage, file, .. } in &self.stages {
            let figures: [fn(&StageSize) -> usize; 3] =
                [|size| size.input_locations, |size| size.output_locations, |size| size.instructions];
            let [inputs, outputs, code] =
                figures.map(|figure| change([figure(&row.before), figure(&row.after)]));
            writeln!(f, "{stage:width$}  {inputs:>15}  {outputs:>16}  {code:>14}  {}", one_line(file))?;
        }
        let [locations, instructions] = [self.locations(), self.instructions()].map(change);
        writeln!(f, "In all: {locations} locations between stages, {instructions} instructions.")?;
        for (location, name) in &self.removed_attributes {
            let name = name.as_ref().map(|name| format!(" (`{}`)", one_line(name))).unwrap_or_default();
            writeln!(f, "Removed: the vertex attribute at location {location}{name}.")?;
        }
        self.verified.iter().try_for_each(|agreement| writeln!(f, "Verified: {agreement}."))
    }
}
