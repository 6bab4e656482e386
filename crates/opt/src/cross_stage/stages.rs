//! Chooses the entry points of a pipeline, and checks what Vulkan requires of them together.

use spirel_core::binary::decode_string;
use spirel_core::grammar::{ExecutionMode as Mode, ExecutionModel as Model, Op, StorageClass};
use spirel_core::text::one_line;
use spirel_core::{Diagnostic, Result};
use spirel_ir::{Arena, Id, IdMap};

use super::{Shader, Stage};
use crate::edit;
use crate::interface::matching::{self, Findings, Side};
use crate::interface::variables::Interface;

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

/// The modes that either tessellation stage may give and on which they must agree, and whether one must give it.
const TESSELLATION_MODES: [(&str, &[Mode], bool); 4] = [
    ("the subdivision", &[Mode::Triangles, Mode::Quads, Mode::Isolines], true),
    ("the size of a patch", &[Mode::OutputVertices], true),
    ("the spacing", &[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd], false),
    ("the order of vertices", &[Mode::VertexOrderCw, Mode::VertexOrderCcw], false),
];

const GEOMETRY_INPUTS: [Mode; 5] = [
    Mode::InputPoints,
    Mode::InputLines,
    Mode::InputLinesAdjacency,
    Mode::Triangles,
    Mode::InputTrianglesAdjacency,
];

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

pub(super) fn check(shaders: &[Shader], stages: &[Stage]) -> Findings {
    let interfaces: Vec<Interface> = shaders.iter().map(|shader| Interface::of(&shader.module)).collect();
    let sides = stages.iter().map(|stage| {
        let interface = &interfaces[stage.module];
        Side {
            name: &stage.label,
            module: &shaders[stage.module].module,
            interface,
            entry: stage.entry_in(interface),
        }
    });
    let (sides, mut findings): (Vec<Side<'_>>, _) = (sides.collect(), Findings::default());
    for pair in sides.windows(2).filter(|pair| !matches!(pair[0].entry.model, Model::TaskEXT | Model::TaskNV))
    {
        matching::check(pair[0], pair[1], &mut findings);
    }
    let side = |model| sides.iter().copied().find(|side| side.entry.model == model);
    if let Some(pair) = side(Model::TessellationControl).zip(side(Model::TessellationEvaluation)) {
        check_tessellation(pair.into(), side(Model::Geometry), &mut findings);
    }
    if let Some(mesh) = side(Model::MeshEXT) {
        check_payload(side(Model::TaskEXT), mesh, &mut findings);
    }
    findings
}

/// The first of these modes that a stage has, with its operand.
fn mode_of(side: Side<'_>, wanted: &[Mode]) -> Option<(Mode, Option<u32>)> {
    let arena = &side.module.arena;
    let own =
        side.module.preamble_of(Op::ExecutionMode).filter(|&id| arena.arg(id, 0) == side.entry.function);
    own.filter_map(|id| Some((Mode(arena.literal(id, 1)?), arena.literal(id, 2))))
        .find(|mode| wanted.contains(&mode.0))
}

fn check_tessellation(pair: [Side<'_>; 2], geometry: Option<Side<'_>>, findings: &mut Findings) {
    let [control, evaluation] = pair.map(|side| side.name);
    let show = |(mode, operand): (Mode, Option<u32>)| operand.map_or(mode.to_string(), |it| it.to_string());
    for (subject, modes, is_required) in TESSELLATION_MODES {
        let message = match pair.map(|side| mode_of(side, modes)) {
            [None, None] if is_required => format!("neither {control} nor {evaluation} gives {subject}"),
            [Some(first), Some(second)] if first != second => {
                format!("{subject} is {} in {control}, but {} in {evaluation}", show(first), show(second))
            }
            _ => continue,
        };
        findings.mismatch(None, message);
    }
    let has = |mode| pair.iter().any(|&side| mode_of(side, &[mode]).is_some());
    let made = match (has(Mode::PointMode), has(Mode::Isolines)) {
        (true, _) => Mode::InputPoints,
        (false, true) => Mode::InputLines,
        (false, false) => Mode::Triangles,
    };
    if let Some(geometry) = geometry
        && let Some((taken, _)) = mode_of(geometry, &GEOMETRY_INPUTS).filter(|taken| taken.0 != made)
    {
        let message =
            format!("{} has the mode {taken}, but what {evaluation} makes needs {made}", geometry.name);
        findings.mismatch(Some("VUID-VkGraphicsPipelineCreateInfo-pStages-00739"), message);
    }
}

/// The bytes of all the scalars of a type, unless a specialisation constant decides that.
fn packed_size(arena: &Arena, wanted: Id) -> Option<u64> {
    let mut sizes = IdMap::<u64>::default();
    for &ty in arena.globals() {
        let size = match arena.op(ty) {
            Op::TypeBool => Some(4),
            Op::TypePointer => Some(8),
            Op::TypeInt | Op::TypeFloat => arena.literal(ty, 0).map(|width| u64::from(width / 8)),
            Op::TypeStruct => {
                arena.args(ty).try_fold(0u64, |sum, member| sum.checked_add(sizes.get(member)?))
            }
            _ => arena
                .element_count(ty)
                .and_then(|count| sizes.get(arena.arg(ty, 0))?.checked_mul(count.into())),
        };
        size.into_iter().for_each(|size| sizes.insert(ty, size));
    }
    sizes.get(wanted)
}

fn check_payload(task: Option<Side<'_>>, mesh: Side<'_>, findings: &mut Findings) {
    let payload_size = |side: Side<'_>| {
        let arena = &side.module.arena;
        let is_payload = |&&id: &&Id| arena.storage_class(id) == Some(StorageClass::TaskPayloadWorkgroupEXT);
        side.entry.interface.iter().find(is_payload).map(|&id| packed_size(arena, arena.pointee(id)))
    };
    let message = match (payload_size(mesh), task.map(|task| (task.name, payload_size(task)))) {
        (Some(_), None) => format!("{} takes a task payload, but there is no task stage", mesh.name),
        (Some(_), Some((task, None))) => format!("{} takes a task payload, but {task} gives none", mesh.name),
        (Some(Some(taken)), Some((task, Some(Some(given))))) if taken != given => {
            format!("{} takes a task payload of {taken} bytes, but {task} gives one of {given}", mesh.name)
        }
        _ => return,
    };
    findings.mismatch(Some("VUID-RuntimeSpirv-MeshEXT-10883"), message);
}
