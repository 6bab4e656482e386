//! Makes variants of one module, at random or from stored steps.
//!
//! Preconditions are meant to keep a module valid, but no list of them knows every extension's rules. So a
//! finished variant is validated, and if it fails, the steps are applied again with a validation after each, and
//! those that break the module are skipped.

use spirel_core::binary::Binary;
use spirel_core::target::Api;
use spirel_core::{Diagnostic, Result, TargetEnv};
use spirel_ir::Module;
use spirel_run::generate::Fixed;
use spirel_val::{Options, validate};

use crate::program::Program;
use crate::rng::Rng;
use crate::steps::{Step, StepsFile, fingerprint};
use crate::transformations::{Donor, Sampler, TRANSFORMATIONS, TransformationInfo};
use crate::uniforms::KnownUniform;

/// Functions that may be added to a variant.
#[derive(Clone, Default, serde::Serialize)]
pub struct Donors(Vec<Donor>);

impl Donors {
    /// Takes the suitable functions of a module, which must be valid.
    pub fn add(&mut self, binary: &Binary<'_>) -> Result<()> {
        Original::rules_for(binary, None)?;
        self.0.extend(Donor::all_of(&Module::load(binary)?));
        Ok(())
    }
}

/// A module that computes what its original does.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The module.
    pub words: Vec<u32>,
    /// The steps that made the variant, without those that were skipped.
    pub steps: Vec<Step>,
    /// The steps that were skipped only because the validator refused their result, each with its complaint.
    pub refused: Vec<(Step, Diagnostic)>,
}

/// A valid module, ready to be transformed any number of times.
pub struct Original {
    words: Vec<u32>,
    program: Program,
    rules: Options,
    /// The module's own functions, which are donated unless other donors are given.
    own_donors: Vec<Donor>,
}

impl Original {
    /// The rules of `env`, or else of the most demanding environment in which the module is valid.
    pub fn rules_for(binary: &Binary<'_>, env: Option<TargetEnv>) -> Result<Options> {
        let takes_it = |env: &&TargetEnv| env.spirv >= binary.header().version;
        let specific =
            TargetEnv::ALL.iter().filter(takes_it).filter(|env| matches!(env.api, Api::Vulkan | Api::OpenCl));
        let mut envs: Vec<TargetEnv> = specific.copied().chain([TargetEnv::default()]).collect();
        if let Some(env) = env {
            envs = vec![env];
        }
        let plain = envs.iter().map(|&env| Options::new(env));
        let scalar = envs.iter().map(|&env| Options { scalar_block_layout: true, ..Options::new(env) });
        let mut errors = Vec::new();
        for rules in plain.chain(scalar) {
            match validate(binary.words(), &rules) {
                Ok(()) => return Ok(rules),
                Err(found) => errors = found,
            }
        }
        Err(errors.swap_remove(0))
    }

    /// Variants will be valid for `env`. Without it, the strictest one that takes the module is used.
    pub fn new(binary: &Binary<'_>, env: Option<TargetEnv>) -> Result<Original> {
        let (rules, program) = (Original::rules_for(binary, env)?, Program::load(binary)?);
        let own_donors = Donor::all_of(&program.module).collect();
        Ok(Original { words: binary.words().to_vec(), program, rules, own_donors })
    }

    /// Lets steps rely on the values of these uniforms.
    pub fn assume(&mut self, uniforms: Vec<KnownUniform>) -> Result<()> {
        if let Some(KnownUniform { set, binding, path, bits }) =
            uniforms.iter().find(|fact| fact.locate(&self.program).is_none())
        {
            let message = format!(
                "no uniform buffer at set {set}, binding {binding} has a scalar at {path:?} that can hold {bits:#x}"
            );
            return Err(Diagnostic::new("bad-fact", message));
        }
        self.program.facts.uniforms = uniforms;
        Ok(())
    }

    /// Lets steps rely on a few uniforms, which `seed` decides. Whoever runs a variant must [fix](Self::fixed) them.
    pub fn assume_some(&mut self, seed: u64) {
        const COUNT: usize = 2;
        let mut rng = Rng::new(seed);
        let mut chosen: Vec<_> =
            (0..COUNT).filter_map(|_| KnownUniform::choose(&self.program, &mut rng)).collect();
        chosen.dedup_by(|a, b| (a.set, a.binding, &a.path) == (b.set, b.binding, &b.path));
        self.program.facts.uniforms = chosen;
    }

    /// The uniforms whose values steps may rely on.
    pub fn uniforms(&self) -> &[KnownUniform] {
        &self.program.facts.uniforms
    }

    /// The inputs that a job must have, so that the known uniforms have their values.
    pub fn fixed(&self) -> Vec<Fixed> {
        self.uniforms().iter().filter_map(|known| Some(known.locate(&self.program)?.fixed)).collect()
    }

    /// Checks that a steps file belongs to this module, and assumes its known uniforms.
    pub fn adopt(&mut self, file: &StepsFile) -> Result<()> {
        if file.module != fingerprint(&self.words) {
            let message = format!(
                "the steps belong to the module with the fingerprint {}, and this one has {}",
                file.module,
                fingerprint(&self.words)
            );
            return Err(Diagnostic::new("wrong-module", message));
        }
        self.assume(file.uniforms.clone())
    }

    /// The module as it was given.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The validator's options, under which the module and its variants are valid.
    pub fn rules(&self) -> &Options {
        &self.rules
    }

    /// The file that stores these steps.
    pub fn steps_file(&self, steps: &[Step]) -> StepsFile {
        let uniforms = self.program.facts.uniforms.clone();
        StepsFile { module: fingerprint(&self.words), uniforms, steps: steps.to_vec() }
    }

    /// Applies up to `count` random steps, which `seed` decides.
    pub fn mutate(&self, seed: u64, count: u32, donors: &Donors) -> Result<Variant> {
        const ATTEMPTS_PER_STEP: u32 = 12;
        let donors = if donors.0.is_empty() { &self.own_donors } else { &donors.0 };
        let mut rng = Sampler { rng: Rng::new(seed), donors };
        // Swarm testing: each run disables some transformations, so that the rest are combined more often.
        let enabled = TRANSFORMATIONS.iter().filter(|_| !rng.one_in(3));
        let menu: Vec<&TransformationInfo> =
            enabled.flat_map(|row| std::iter::repeat_n(row, row.weight)).collect();
        let (mut program, mut steps) = (self.program.clone(), Vec::new());
        for _ in 0..count.saturating_mul(ATTEMPTS_PER_STEP) {
            let number = steps.len() as u32 + 1;
            let Some(row) = rng.pick(&menu).filter(|_| number <= count) else { break };
            let step =
                (row.propose)(&program, &mut rng).map(|transformation| Step { number, transformation });
            steps.extend(step.filter(|step| apply(&mut program, step)));
        }
        self.finish(&program, steps)
    }

    /// Applies those of `steps` whose preconditions hold.
    pub fn replay(&self, steps: &[Step]) -> Result<Variant> {
        let mut program = self.program.clone();
        let applied = steps.iter().filter(|step| apply(&mut program, step)).cloned().collect();
        self.finish(&program, applied)
    }

    fn valid_words(&self, program: &Program) -> Result<Vec<u32>> {
        let words = program.emit()?;
        validate(&words, &self.rules).map_err(|mut errors| errors.swap_remove(0))?;
        Ok(words)
    }

    fn finish(&self, program: &Program, steps: Vec<Step>) -> Result<Variant> {
        if let Ok(words) = self.valid_words(program) {
            return Ok(Variant { words, steps, refused: Vec::new() });
        }
        let mut program = self.program.clone();
        let mut variant =
            Variant { words: self.valid_words(&program)?, steps: Vec::new(), refused: Vec::new() };
        for step in steps {
            let mut next = program.clone();
            if !apply(&mut next, &step) {
                continue;
            }
            match self.valid_words(&next) {
                Ok(words) => {
                    (program, variant.words) = (next, words);
                    variant.steps.push(step);
                }
                Err(error) => variant.refused.push((step, error)),
            }
        }
        Ok(variant)
    }
}

fn apply(program: &mut Program, step: &Step) -> bool {
    let nodes = program.node_count();
    program.begin(step.number);
    if step.transformation.apply(program).is_none() {
        debug_assert_eq!(nodes, program.node_count(), "{} failed after it had an effect", step.kind());
        return false;
    }
    program.reindex();
    true
}
