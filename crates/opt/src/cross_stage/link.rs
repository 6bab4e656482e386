//! Pairs the outputs of one stage with the inputs of the next, leaf by leaf.

use rustc_hash::FxHashMap;
use spirel_core::grammar::{Decoration, ExecutionModel, StorageClass};
use spirel_core::target::Api;
use spirel_ir::{Arena, Id, Module};

use super::{Pipeline, Stage};
use crate::edit;
use crate::info::ModuleInfo;
use crate::interface::layout::{Leaf, Qualifiers};
use crate::interface::split::rigid_leaves;
use crate::interface::variables::{Interface, Variable};
use crate::options::Options;

/// A snapshot of one stage.
pub(super) struct End {
    pub stage: Stage,
    pub interface: Interface,
    pub info: ModuleInfo,
}

/// Two consecutive stages.
pub(super) struct Link {
    pub producer: End,
    pub consumer: End,
    /// Whether integers and floats may share a location. OpenGL forbids that, so the target must be known to be Vulkan.
    pub may_mix_types: bool,
}

/// A leaf of a variable.
#[derive(Clone, Copy)]
pub(super) struct Port<'a> {
    pub variable: &'a Variable,
    pub at: usize,
}

/// A leaf of an output, and that of the input which it feeds.
pub(super) struct Varying<'a> {
    pub output: Port<'a>,
    pub input: Option<Port<'a>>,
    /// Whether both ends must keep all their lanes.
    pub is_rigid: bool,
}

/// Outputs and inputs that must change together, as each shares a varying with another.
#[derive(Default)]
pub(super) struct Group<'a> {
    pub outputs: Vec<&'a Variable>,
    pub inputs: Vec<&'a Variable>,
    pub varyings: Vec<Varying<'a>>,
    /// Whether the variables may take other locations.
    pub can_move: bool,
    /// Whether they may be replaced by parts.
    pub can_split: bool,
}

impl<'a> Port<'a> {
    pub fn leaf(self) -> &'a Leaf {
        &self.variable.leaves[self.at]
    }
}

impl<'a> Group<'a> {
    pub fn variables(&self) -> impl Iterator<Item = &'a Variable> {
        self.outputs.iter().chain(&self.inputs).copied()
    }

    /// Whether it is one scalar or vector variable at each end.
    pub fn is_vector(&self) -> bool {
        self.variables().all(|variable| matches!(&variable.leaves[..], [leaf] if leaf.path.is_empty()))
    }
}

impl Pipeline {
    /// The position of each stage that passes varyings to the next.
    pub(super) fn links(&self) -> std::ops::Range<usize> {
        let is_task = matches!(self.stages[0].model, ExecutionModel::TaskEXT | ExecutionModel::TaskNV);
        usize::from(is_task)..self.stages.len() - 1
    }

    pub(super) fn link(&self, at: usize, options: &Options) -> Link {
        let [producer, consumer] = [at, at + 1].map(|at| {
            let (stage, module) = (self.stages[at].clone(), &self.shaders[self.stages[at].module].module);
            End { stage, interface: Interface::of(module), info: ModuleInfo::of(module, options) }
        });
        Link { producer, consumer, may_mix_types: options.target_env.api == Api::Vulkan }
    }

    pub(super) fn module(&self, end: &End) -> &Module {
        &self.shaders[end.stage.module].module
    }

    pub(super) fn module_mut(&mut self, end: &End) -> &mut Module {
        &mut self.shaders[end.stage.module].module
    }
}

impl End {
    pub fn listed(&self, class: StorageClass) -> Vec<&Variable> {
        self.interface.listed(self.stage.entry_in(&self.interface), class)
    }
}

/// Whether an output belongs to a geometry stream other than the first. Only the pipeline's state says which stream is
/// rasterised.
fn has_own_stream(arena: &Arena, output: &Variable) -> bool {
    let mut decorations =
        [output.id, edit::without_arrays(arena, output.ty)].into_iter().flat_map(|id| arena.decorations(id));
    decorations
        .any(|(decoration, id)| decoration == Decoration::Stream && arena.literals(id).last() != Some(0))
}

impl Link {
    /// The groups of its variables that are no built-ins, or `None` if it is not known which leaves feed which.
    pub fn groups<'a>(&'a self, pipeline: &Pipeline) -> Option<Vec<Group<'a>>> {
        let mut outputs =
            self.producer.interface.given_by(self.producer.stage.entry_in(&self.producer.interface));
        let mut inputs = self.consumer.listed(StorageClass::Input);
        for variables in [&mut outputs, &mut inputs] {
            variables.retain(|variable| !variable.is_built_in);
            variables.iter().all(|variable| !variable.leaves.is_empty()).then_some(())?;
        }
        let arena = &pipeline.module(&self.producer).arena;
        (!outputs.iter().any(|output| has_own_stream(arena, output))).then_some(())?;

        let key = |leaf: &Leaf| (leaf.qualifiers.contains(Qualifiers::PATCH), leaf.slot(0));
        let (mut varyings, mut by_slot) = (Vec::new(), FxHashMap::default());
        for (index, &variable) in outputs.iter().enumerate() {
            for (at, leaf) in variable.leaves.iter().enumerate() {
                by_slot.insert(key(leaf), varyings.len()).is_none().then_some(())?;
                varyings
                    .push((index, Varying { output: Port { variable, at }, input: None, is_rigid: false }));
            }
        }
        // Each output starts in a group of its own, and an input merges those that feed it.
        let (mut labels, mut feeders): (Vec<usize>, _) = ((0..outputs.len()).collect(), Vec::new());
        for &variable in &inputs {
            let first = varyings[*by_slot.get(&key(&variable.leaves[0]))?].0;
            for (at, leaf) in variable.leaves.iter().enumerate() {
                let (feeder, varying) = &mut varyings[*by_slot.get(&key(leaf))?];
                varying.input.replace(Port { variable, at }).is_none().then_some(())?;
                let (old, new) = (labels[*feeder], labels[first]);
                labels.iter_mut().filter(|label| **label == old).for_each(|label| *label = new);
            }
            feeders.push(first);
        }
        let mut groups: Vec<Group<'a>> = outputs.iter().map(|_| Group::default()).collect();
        outputs.iter().zip(&labels).for_each(|(output, &label)| groups[label].outputs.push(output));
        inputs.iter().zip(feeders).for_each(|(input, feeder)| groups[labels[feeder]].inputs.push(input));
        varyings.into_iter().for_each(|(feeder, varying)| groups[labels[feeder]].varyings.push(varying));
        groups.retain(|group| !group.varyings.is_empty());
        groups.iter_mut().for_each(|group| self.classify(pipeline, group));
        Some(groups)
    }

    fn classify(&self, pipeline: &Pipeline, group: &mut Group<'_>) {
        let is_free = group.variables().all(|variable| {
            variable.models.len() == 1
                && !variable.escapes
                && !variable.qualifiers.contains(Qualifiers::CAPTURED)
        });
        (group.can_move, group.can_split) = (is_free, is_free);
        let mut rigid = FxHashMap::<(StorageClass, Id), Vec<bool>>::default();
        for (end, variables) in [(&self.producer, &group.outputs), (&self.consumer, &group.inputs)] {
            let arena = &pipeline.module(end).arena;
            for variable in variables {
                group.can_move &= arena.has_decoration(variable.id, Decoration::Location)
                    && !arena.has_decoration(edit::without_arrays(arena, variable.ty), Decoration::Location);
                match rigid_leaves(arena, &end.info, variable) {
                    Some(leaves) => _ = rigid.insert((variable.class, variable.id), leaves),
                    None => group.can_split = false,
                }
            }
        }
        let is_rigid = |port: Port<'_>| {
            // An input that is `Sample` turns sample shading on, whatever its value.
            rigid.get(&(port.variable.class, port.variable.id)).is_none_or(|leaves| leaves[port.at])
                || port.variable.class == StorageClass::Input
                    && port.leaf().qualifiers.contains(Qualifiers::SAMPLE)
        };
        for varying in &mut group.varyings {
            varying.is_rigid =
                !group.can_split || is_rigid(varying.output) || varying.input.is_some_and(is_rigid);
        }
    }
}
