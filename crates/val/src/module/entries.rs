//! Entry points, and the stages from which each function is reachable in the call graph.
//!
//! Reachability is propagated with a worklist before any instruction is checked. A rule that limits an instruction to
//! some stages is then a single test of a mask.

use std::fmt;

use spirel_core::grammar::{BuiltIn, ExecutionModel};
use spirel_core::view::{Applied, EntryPoint};

use crate::message::any_of;
use crate::prelude::*;

const CODE: &str = "wrong-stage";

/// A set of execution models.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stages(u32);

impl Stages {
    pub const ALL: Stages = Stages(u32::MAX);
    pub const FRAGMENT: Stages = stages!(Fragment);
    pub const MESH: Stages = stages!(MeshNV | MeshEXT);
    /// The stages that run in workgroups, other than kernels.
    pub const WORKGROUP: Stages = stages!(GLCompute | TaskNV | TaskEXT | MeshNV | MeshEXT);
    pub const TESSELLATION: Stages = stages!(TessellationControl | TessellationEvaluation);
    pub const RAY: Stages =
        stages!(RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR);

    pub const fn of(mut models: &[ExecutionModel]) -> Stages {
        let mut bits = 0;
        while let [ExecutionModel(model), rest @ ..] = models {
            // The enumerants of execution models lie in four contiguous ranges.
            bits |= 1
                << match *model {
                    0..=6 => *model,
                    5267..=5268 => *model - 5267 + 7,
                    5313..=5318 => *model - 5313 + 9,
                    5364..=5365 => *model - 5364 + 15,
                    _ => 31,
                };
            models = rest;
        }
        Stages(bits)
    }

    pub const fn and(self, other: Stages) -> Stages {
        Stages(self.0 | other.0)
    }

    pub const fn without(self, other: Stages) -> Stages {
        Stages(self.0 & !other.0)
    }

    pub const fn intersects(self, other: Stages) -> bool {
        self.0 & other.0 != 0
    }
}

impl fmt::Display for Stages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&any_of(ExecutionModel::all().filter(|&model| self.intersects(Stages::of(&[model])))))
    }
}

/// The stages of the entry points that reach a function: all of them, and those with or without certain modes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Reach {
    pub stages: Stages,
    pub without_derivative_groups: Stages,
    pub without_interlock: Stages,
    pub with_float_defaults: Stages,
    pub with_reconvergence: Stages,
}

impl Reach {
    fn and(self, other: Reach) -> Reach {
        Reach {
            stages: self.stages.and(other.stages),
            without_derivative_groups: self.without_derivative_groups.and(other.without_derivative_groups),
            without_interlock: self.without_interlock.and(other.without_interlock),
            with_float_defaults: self.with_float_defaults.and(other.with_float_defaults),
            with_reconvergence: self.with_reconvergence.and(other.with_reconvergence),
        }
    }
}

/// A summary of all entry points, so that no rule has to loop over them.
#[derive(Default)]
pub struct Overview {
    pub stages: Stages,
    /// The position of the instruction that is decorated with the `WorkgroupSize` built-in.
    pub workgroup_size: Option<u32>,
    /// Whether some entry point has neither `LocalSize` nor `LocalSizeId`.
    pub lacks_size_mode: bool,
    /// The position of the last constant that a `LocalSizeId` names.
    pub last_size: Option<u32>,
    /// The `MeshEXT` entry point, if there is just one.
    pub only_mesh: Option<usize>,
}

impl Overview {
    fn of(module: &Module<'_>) -> Overview {
        let is_size = |it: &&Applied<'_>| it.built_in() == Some(BuiltIn::WorkgroupSize);
        let entries = module.entries.iter();
        let by_id = |entry: &Entry<'_>| entry.mode(module, ExecutionMode::LocalSizeId);
        let mut meshes = (0..entries.len()).filter(|&at| module.entries[at].stage == stages!(MeshEXT));
        Overview {
            stages: entries.clone().fold(Stages::default(), |all, entry| all.and(entry.stage)),
            workgroup_size: module.view.all_decorations().iter().find(is_size).map(|applied| applied.target),
            lacks_size_mode: entries
                .clone()
                .any(|it| by_id(it).or(it.mode(module, ExecutionMode::LocalSize)).is_none()),
            last_size: entries
                .filter_map(by_id)
                .flat_map(|mode| mode.args_from(2))
                .map(|size| size.index)
                .max(),
            only_mesh: meshes.next().filter(|_| meshes.next().is_none()),
        }
    }
}

/// One `OpEntryPoint`.
pub struct Entry<'a> {
    pub point: EntryPoint<'a>,
    pub stage: Stages,
}

impl Entry<'_> {
    pub fn function<'m>(&self, module: &'m Module<'m>) -> Node<'m> {
        module.node(self.point.function)
    }

    /// The variables that the entry point lists.
    pub fn interface<'m>(&self, module: &'m Module<'m>) -> impl Iterator<Item = Node<'m>> + Clone {
        self.point.interface.iter().map(|&id| module.node(id))
    }

    /// The first instruction that declares an execution mode.
    pub fn mode<'m>(&self, module: &'m Module<'m>, mode: ExecutionMode) -> Option<Node<'m>> {
        module.view.mode(self.point.function, mode).first().map(|mode| module.at(mode.inst.index))
    }

    fn reach(&self, module: &Module<'_>) -> Reach {
        let (all, none) = (self.stage, Stages::default());
        let mut reach =
            Reach { stages: all, without_derivative_groups: all, without_interlock: all, ..Reach::default() };
        for mode in module.view.modes(self.point.function) {
            match mode.kind {
                mode!(DerivativeGroupQuadsKHR | DerivativeGroupLinearKHR) => {
                    reach.without_derivative_groups = none
                }
                mode!(PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT | SampleInterlockOrderedEXT)
                | mode!(SampleInterlockUnorderedEXT | ShadingRateInterlockOrderedEXT)
                | mode!(ShadingRateInterlockUnorderedEXT) => reach.without_interlock = none,
                ExecutionMode::FPFastMathDefault => reach.with_float_defaults = all,
                ExecutionMode::MaximallyReconvergesKHR => reach.with_reconvergence = all,
                _ => {}
            }
        }
        reach
    }
}

impl Module<'_> {
    pub(super) fn trace_entries(&mut self) {
        let entries = self.view.entry_points.iter().filter(|point| !point.is_conditional());
        let entries = entries.map(|&point| Entry { point, stage: Stages::of(&[point.model]) });
        self.entries = entries.collect();
        self.overview = Overview::of(self);
        for at in 0..self.entries.len() {
            let function = self.entries[at].function(self).function as usize;
            self.functions
                .get_mut(function)
                .into_iter()
                .for_each(|function| function.entries.push(at as u32));
        }
        for at in 0..self.functions.len() {
            let callees = self.functions[at].callees.iter().map(|&id| self.node(id));
            let mut callees: Vec<u32> =
                callees.filter(|it| it.op == Op::Function).map(|it| it.function).collect();
            callees.sort_unstable();
            callees.dedup();
            callees.iter().for_each(|&callee| self.functions[callee as usize].is_called = true);
            self.functions[at].callees = callees;
        }
        let mut work: Vec<(u32, Reach)> =
            self.entries.iter().map(|entry| (entry.function(self).function, entry.reach(self))).collect();
        while let Some((at, reach)) = work.pop() {
            let Some(function) = self.functions.get_mut(at as usize) else { continue };
            if function.reach.and(reach) != function.reach {
                function.reach = function.reach.and(reach);
                work.extend(function.callees.iter().map(|&callee| (callee, reach)));
            }
        }
    }
}

impl<'m> Node<'m> {
    /// The entry points whose function is, or contains, this instruction.
    pub fn entries(self) -> impl Iterator<Item = &'m Entry<'m>> + Clone {
        let (module, function) = (self.module, self.function as usize);
        let own = module.functions.get(function).map_or(&[][..], |function| &function.entries);
        own.iter().map(|&at| &module.entries[at as usize])
    }

    /// The stages from which this instruction is reachable.
    #[inline]
    pub fn reach(self) -> Reach {
        self.module.functions.get(self.function as usize).map(|it| it.reach).unwrap_or_default()
    }

    /// Requires that only entry points of the `allowed` stages reach this instruction. `what` names the restricted
    /// thing in the error.
    #[inline]
    pub fn only_in(self, allowed: Stages, vuid: &str, what: impl fmt::Display) -> Check {
        let wrong = self.reach().stages.without(allowed);
        ensure!(
            wrong == Stages::default(),
            vuid vuid,
            "{what} is only for {allowed} entry points, but a {wrong} entry point reaches it"
        );
        Ok(())
    }
}
