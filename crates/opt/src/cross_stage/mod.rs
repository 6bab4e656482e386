//! Cross-stage optimisation: checks the stages of a graphics or mesh pipeline, and optimises the varyings between them.
//!
//! A varying is an output of one stage together with the input that it feeds, and a link is all the varyings between
//! two stages. `stages` chooses the entry points, `check` says whether they fit, and `link` pairs their leaves.
//! `demand` finds the lanes that are needed, and `values` those that are constant or duplicates. `prune` removes and
//! forwards by that, `pack` assigns locations, and `driver` runs those and `-O` to a fixed point.
//!
//! Both ends of a varying must change alike. So a variable that cannot change, because it is captured, indexed by a
//! variable or shared by two entry points, also fixes the variables that it is matched with. Built-ins never change.

mod check;
mod demand;
mod driver;
mod link;
mod pack;
mod prune;
mod stages;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use spirel_core::binary::Binary;
use spirel_core::grammar::{ExecutionModel, StorageClass};
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Id, Module};

pub use self::driver::Goal;
use crate::edit::EntryPoint;
use crate::groups;
use crate::interface::layout::Qualifiers;
pub use crate::interface::outputs::successors;
use crate::interface::variables::{Interface, Variable};
use crate::stats::{self, Stats};

/// The modules of one pipeline, whose stages fit each other.
#[derive(Clone)]
pub struct Pipeline {
    shaders: Vec<Shader>,
    stages: Vec<Stage>,
}

#[derive(Clone)]
struct Shader {
    name: String,
    module: Module,
    stats: Stats,
}

/// One entry point of a pipeline.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The position of its module among those that were given.
    pub module: usize,
    /// Its execution model.
    pub model: ExecutionModel,
    /// Its name.
    pub name: String,
    /// What messages call it: the name of its module, and its stage too if the module has several.
    pub label: String,
    entry: Id,
}

/// What one stage costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageSize {
    /// The locations that its inputs take.
    pub input_locations: usize,
    /// The locations that its outputs take.
    pub output_locations: usize,
    /// The instructions in its functions, without debug information.
    pub instructions: usize,
}

impl Stage {
    fn entry_in<'a>(&self, interface: &'a Interface) -> &'a EntryPoint {
        interface.entries.iter().find(|entry| entry.id == self.entry).expect("no pass removes an entry point")
    }
}

impl Pipeline {
    /// Loads valid modules, each with the name that messages call it, and checks that they make a pipeline. Returns the
    /// warnings of that check too.
    ///
    /// A module that has an entry point named in `entries` contributes only those. Any other contributes all its graphics
    /// and mesh stages.
    pub fn new(
        modules: &[(&str, &Binary<'_>)],
        entries: &[String],
    ) -> Result<(Pipeline, Vec<String>), Vec<Diagnostic>> {
        let load = |&(name, binary): &(&str, &Binary<'_>)| {
            let mut module = Module::load(binary).map_err(|error| vec![error.about(name)])?;
            groups::flatten(&mut module);
            Ok(Shader { name: name.into(), module, stats: Stats::default() })
        };
        let shaders: Vec<Shader> = modules.iter().map(load).collect::<Result<_, Vec<_>>>()?;
        let stages = stages::choose(&shaders, entries).map_err(|error| vec![error])?;
        let pipeline = Pipeline { shaders, stages };
        let findings = pipeline.check_all();
        match findings.errors.is_empty() {
            true => Ok((pipeline, findings.warnings)),
            false => Err(findings.errors),
        }
    }

    /// Its stages, in the order in which they run.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// Repeats the check of the varyings that [`Pipeline::new`] made. Only a bug can make it fail.
    pub fn first_mismatch(&self) -> Option<Diagnostic> {
        self.check_varyings().errors.into_iter().next()
    }

    /// The size of each of its stages.
    pub fn sizes(&self) -> Vec<StageSize> {
        let size = |stage: &Stage| {
            let module = &self.shaders[stage.module].module;
            let interface = Interface::of(module);
            let entry = stage.entry_in(&interface);
            let reached = module.reached_from([entry.function]);
            let functions = module.functions.iter().filter(|function| reached.contains(&function.id));
            StageSize {
                input_locations: count_locations(&interface.listed(entry, StorageClass::Input)),
                output_locations: count_locations(&interface.listed(entry, StorageClass::Output)),
                instructions: functions
                    .map(|function| stats::count_in_function(&module.arena, function))
                    .sum(),
            }
        };
        self.stages.iter().map(size).collect()
    }

    /// The location of each vertex attribute that it needs, with the name of an input there.
    pub fn vertex_attributes(&self) -> BTreeMap<u32, Option<String>> {
        let mut attributes = BTreeMap::new();
        for stage in self.stages.iter().filter(|stage| stage.model == ExecutionModel::Vertex) {
            let module = &self.shaders[stage.module].module;
            let interface = Interface::of(module);
            for input in interface.listed(stage.entry_in(&interface), StorageClass::Input) {
                let leaves = input.leaves.iter().filter(|leaf| leaf.built_in.is_none());
                attributes
                    .extend(leaves.map(|leaf| (leaf.location, input.name_of(&module.arena, &leaf.path))));
            }
        }
        attributes
    }

    /// The words of each module, in the order in which they were given.
    pub fn emit(&self, max_id_bound: u32) -> Result<Vec<Vec<u32>>> {
        let emit =
            |shader: &Shader| shader.module.emit(max_id_bound).map_err(|error| error.about(&shader.name));
        self.shaders.iter().map(emit).collect()
    }
}

/// A variable whose layout is unknown counts as one location.
fn count_locations(variables: &[&Variable]) -> usize {
    let leaves =
        variables.iter().flat_map(|variable| &variable.leaves).filter(|leaf| leaf.built_in.is_none());
    let taken: BTreeSet<(bool, u32)> = leaves
        .flat_map(|leaf| {
            [leaf.location, leaf.last_location()].map(|at| (leaf.qualifiers.contains(Qualifiers::PATCH), at))
        })
        .collect();
    taken.len() + variables.iter().filter(|variable| variable.is_opaque && !variable.is_built_in).count()
}
