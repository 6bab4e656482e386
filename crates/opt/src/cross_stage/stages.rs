//! Chooses the entry points of a pipeline, and puts them in order.

use spirel_core::binary::decode_string;
use spirel_core::grammar::{ExecutionModel as Model, Op};
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Id, IdMap};

use super::{Shader, Stage};
use crate::edit;

/// The stages in the order in which they run, each with those that may come just before it. `None` is the start.
const ORDER: [(Model, &[Option<Model>]); 9] = [
    (Model::TaskEXT, &[None]),
    (Model::TaskNV, &[None]),
    (Model::MeshEXT, &[None, Some(Model::TaskEXT)]),
    (Model::MeshNV, &[None, Some(Model::TaskNV)]),
    (Model::Vertex, &[None]),
    (Model::TessellationControl, &[Some(Model::Vertex)]),
    (Model::TessellationEvaluation, &[Some(Model::TessellationControl)]),
    (Model::Geometry, &[Some(Model::Vertex), Some(Model::TessellationEvaluation)]),
    (
        Model::Fragment,
        &[
            Some(Model::Vertex),
            Some(Model::TessellationEvaluation),
            Some(Model::Geometry),
            Some(Model::MeshEXT),
            Some(Model::MeshNV),
        ],
    ),
];

/// The stages that cannot end a pipeline.
const NEVER_LAST: [Model; 3] = [Model::TaskEXT, Model::TaskNV, Model::TessellationControl];

fn rank(model: Model) -> Option<usize> {
    ORDER.iter().position(|row| row.0 == model)
}

fn bad_pipeline(message: String) -> Diagnostic {
    Diagnostic::new("bad-pipeline", message)
}

/// The entry points of a module that can be stages of a pipeline.
fn candidates(shaders: &[Shader], index: usize) -> Vec<Stage> {
    let module = &shaders[index].module;
    let entries = edit::entry_points(module).into_iter().filter(|entry| rank(entry.model).is_some());
    let name = |id: Id| decode_string(&module.arena.literals(id).skip(1).collect::<Vec<u32>>());
    entries
        .map(|entry| Stage {
            module: index,
            model: entry.model,
            name: name(entry.id),
            label: shaders[index].name.clone(),
            entry: entry.id,
        })
        .collect()
}

/// The stages, in order.
pub(super) fn choose(shaders: &[Shader], entries: &[String]) -> Result<Vec<Stage>> {
    let mut stages = Vec::new();
    for (index, shader) in shaders.iter().enumerate() {
        let mut own = candidates(shaders, index);
        if own.is_empty() {
            return Err(bad_pipeline(format!(
                "{} has no entry point of a graphics or mesh stage",
                shader.name
            )));
        } else if own.iter().any(|stage| entries.contains(&stage.name)) {
            own.retain(|stage| entries.contains(&stage.name));
        }
        if own.len() > 1 {
            own.iter_mut()
                .for_each(|stage| stage.label = format!("the {} stage of {}", stage.model, shader.name));
        }
        stages.extend(own);
    }
    if let Some(name) = entries.iter().find(|&name| stages.iter().all(|stage| stage.name != *name)) {
        return Err(bad_pipeline(format!(
            "no module has a graphics or mesh stage called `{}`",
            one_line(name)
        )));
    }
    stages.sort_by_key(|stage| rank(stage.model));
    let describe = |stage: &Stage| {
        format!("the {} stage `{}` of {}", stage.model, one_line(&stage.name), shaders[stage.module].name)
    };
    if let Some(pair) = stages.windows(2).find(|pair| pair[0].model == pair[1].model) {
        let message =
            format!("a pipeline cannot have both {} and {}", describe(&pair[0]), describe(&pair[1]));
        return Err(bad_pipeline(message)
            .with_help("give one module for each stage, or choose entry points with --entry"));
    }
    for (at, stage) in stages.iter().enumerate() {
        let (previous, allowed) = (stages[..at].last(), ORDER[rank(stage.model).unwrap_or(0)].1);
        if !allowed.contains(&previous.map(|previous| previous.model)) {
            let place = previous.map_or("start a pipeline".into(), |it| format!("follow {}", describe(it)));
            return Err(bad_pipeline(format!("{} cannot {place}", describe(stage))));
        }
    }
    match stages.last() {
        None => Err(bad_pipeline("a pipeline needs at least one module".into())),
        Some(last) if NEVER_LAST.contains(&last.model) => {
            Err(bad_pipeline(format!("{} cannot end a pipeline", describe(last))))
        }
        Some(_) => Ok(stages),
    }
}

/// Removes the graphics and mesh entry points that are not among `stages`, as they would no longer fit those that are.
/// Returns a warning for each.
pub(super) fn remove_others(shaders: &mut [Shader], stages: &[Stage]) -> Vec<String> {
    let mut warnings = Vec::new();
    for index in 0..shaders.len() {
        let mut others = candidates(shaders, index);
        others.retain(|other| stages.iter().all(|stage| (stage.module, stage.entry) != (index, other.entry)));
        let (Shader { name, module, .. }, mut gone, mut entered) =
            (&mut shaders[index], IdMap::default(), IdMap::default());
        for other in others {
            gone.insert(other.entry, ());
            let entry = one_line(&other.name);
            warnings.push(format!(
                "the result of {name} lacks the entry point `{entry}`, which is not in this pipeline"
            ));
        }
        module.preamble.retain(|&id| !gone.contains(id));
        edit::entry_points(module).iter().for_each(|entry| entered.insert(entry.function, ()));
        let arena = &module.arena;
        let is_mode = |id| matches!(arena.op(id), Op::ExecutionMode | Op::ExecutionModeId);
        module.preamble.retain(|&id| !is_mode(id) || entered.contains(arena.arg(id, 0)));
    }
    warnings
}
