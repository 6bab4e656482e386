//! Chooses the entry point that a job runs.

use spirel_core::binary::Binary;
use spirel_core::grammar::{ExecutionMode, ExecutionModel, Op};
use spirel_core::{Diagnostic, Result, view};

use super::errors::unsupported;
use crate::{Setup, Stage};

/// An `OpEntryPoint`.
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// Its execution model.
    pub model: ExecutionModel,
    pub(crate) function: u32,
    pub(crate) variables: Vec<u32>,
}

fn functions_with(binary: &Binary<'_>, mode: ExecutionMode) -> Vec<u32> {
    let modes = binary.preamble().filter(|inst| inst.op() == Op::ExecutionMode);
    modes.filter(|inst| inst.operands().get(1) == Some(&mode.0)).map(|inst| inst.operands()[0]).collect()
}

impl EntryPoint {
    /// The functions that construct a program's globals before this entry point runs.
    pub(crate) fn initializers(&self, binary: &Binary<'_>) -> Vec<u32> {
        let mut functions = functions_with(binary, ExecutionMode::Initializer);
        functions.retain(|&function| function != self.function);
        functions
    }

    /// The entry points of a module, in order.
    pub fn all(binary: &Binary<'_>) -> Vec<EntryPoint> {
        let entries = binary.preamble().filter_map(view::EntryPoint::read).filter(|it| !it.is_conditional());
        let owned = |entry: view::EntryPoint<'_>| EntryPoint {
            name: entry.name(),
            model: entry.model,
            function: entry.function,
            variables: entry.interface.to_vec(),
        };
        entries.map(owned).collect()
    }

    /// Its stage. Fails for an execution model that jobs cannot run.
    pub fn stage(&self) -> Result<Stage> {
        match self.model {
            ExecutionModel::GLCompute => Ok(Stage::Compute),
            ExecutionModel::Vertex => Ok(Stage::Vertex),
            ExecutionModel::Fragment => Ok(Stage::Fragment),
            ExecutionModel::Kernel => Ok(Stage::Kernel),
            ExecutionModel::TessellationControl => Ok(Stage::TessellationControl),
            ExecutionModel::TessellationEvaluation => Ok(Stage::TessellationEvaluation),
            ExecutionModel::Geometry => Ok(Stage::Geometry),
            ExecutionModel::TaskEXT | ExecutionModel::TaskNV => Ok(Stage::Task),
            ExecutionModel::MeshEXT | ExecutionModel::MeshNV => Ok(Stage::Mesh),
            ExecutionModel::RayGenerationKHR => Ok(Stage::RayGeneration),
            ExecutionModel::IntersectionKHR => Ok(Stage::Intersection),
            ExecutionModel::AnyHitKHR => Ok(Stage::AnyHit),
            ExecutionModel::ClosestHitKHR => Ok(Stage::ClosestHit),
            ExecutionModel::MissKHR => Ok(Stage::Miss),
            ExecutionModel::CallableKHR => Ok(Stage::Callable),
            model => Err(unsupported(format!("the {model} stage"))),
        }
    }

    /// Whether it has the name and stage that `setup` asks for, if any.
    pub fn matches(&self, setup: &Setup) -> bool {
        setup.entry.as_ref().is_none_or(|name| *name == self.name)
            && setup.stage.is_none_or(|stage| self.stage().ok() == Some(stage))
    }

    pub(crate) fn choose(binary: &Binary<'_>, setup: &Setup) -> Result<EntryPoint> {
        let all = EntryPoint::all(binary);
        let modes = [ExecutionMode::Initializer, ExecutionMode::Finalizer];
        let unasked: Vec<u32> = modes.iter().flat_map(|&mode| functions_with(binary, mode)).collect();
        let is_wanted = |entry: &&EntryPoint| setup.entry.is_some() || !unasked.contains(&entry.function);
        let mut matching = all.iter().filter(|entry| entry.matches(setup)).filter(is_wanted);
        let problem = match (matching.next(), matching.next(), &setup.entry) {
            (Some(entry), None, _) => return Ok(entry.clone()),
            _ if all.is_empty() => {
                return Err(Diagnostic::new("entry-point", "the module has no entry point"));
            }
            (None, _, Some(name)) => format!("there is no entry point `{name}`"),
            (None, _, None) => "there is no entry point of that stage".into(),
            _ => "there are several entry points, so one must be chosen with --entry".into(),
        };
        let names: Vec<_> = all.iter().map(|entry| format!("`{}` ({})", entry.name, entry.model)).collect();
        Err(Diagnostic::new("entry-point", problem).with_help(format!("the module has {}", names.join(", "))))
    }
}
