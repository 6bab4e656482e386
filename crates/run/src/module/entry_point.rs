//! Chooses the entry point that a job runs.

use spirel_core::binary::Binary;
use spirel_core::grammar::ExecutionModel;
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

impl EntryPoint {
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
        let mut matching = all.iter().filter(|entry| entry.matches(setup));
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
