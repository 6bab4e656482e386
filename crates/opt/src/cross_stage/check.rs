//! Checks what Vulkan requires of the stages of a pipeline together.

use spirel_core::grammar::{BuiltIn, ExecutionMode as Mode, ExecutionModel as Model, Op, StorageClass};
use spirel_ir::{Arena, Id, IdMap};

use super::{Pipeline, Stage};
use crate::interface::built_ins;
use crate::interface::matching::{self, Findings, Side};
use crate::interface::variables::Interface;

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

impl Pipeline {
    /// Checks the varyings, which are all that optimising changes.
    pub(super) fn check_varyings(&self) -> Findings {
        let (interfaces, mut findings) = (self.interfaces(), Findings::default());
        let sides = self.sides(&interfaces);
        self.links().for_each(|at| matching::check(sides[at], sides[at + 1], &mut findings));
        findings
    }

    pub(super) fn check_all(&self) -> Findings {
        let (interfaces, mut findings) = (self.interfaces(), Findings::default());
        let sides = self.sides(&interfaces);
        for at in self.links() {
            matching::check(sides[at], sides[at + 1], &mut findings);
            built_ins::check(sides[at], sides[at + 1], &mut findings);
        }
        let side = |model| sides.iter().copied().find(|side| side.entry.model == model);
        if let Some(pair) = side(Model::TessellationControl).zip(side(Model::TessellationEvaluation)) {
            check_tessellation(pair.into(), side(Model::Geometry), &mut findings);
        }
        if let Some(mesh) = side(Model::MeshEXT) {
            check_payload(side(Model::TaskEXT), mesh, &mut findings);
        }
        if let [task, mesh, ..] = sides[..]
            && matches!(task.entry.model, Model::TaskEXT | Model::TaskNV)
        {
            check_draw_index(task, mesh, &mut findings);
        }
        findings
    }

    fn interfaces(&self) -> Vec<Interface> {
        self.shaders.iter().map(|shader| Interface::of(&shader.module)).collect()
    }

    fn sides<'a>(&'a self, interfaces: &'a [Interface]) -> Vec<Side<'a>> {
        let side = |stage: &'a Stage| {
            let (module, interface) = (&self.shaders[stage.module].module, &interfaces[stage.module]);
            Side { name: &stage.label, module, interface, entry: stage.entry_in(interface) }
        };
        self.stages.iter().map(side).collect()
    }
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

/// Vulkan needs a matching payload only if the mesh shader accesses its own when it runs. So a mismatch is an error
/// if the first block does that, and a warning if a branch or a call may.
fn check_payload(task: Option<Side<'_>>, mesh: Side<'_>, findings: &mut Findings) {
    let payload = |side: Side<'_>| {
        let arena = &side.module.arena;
        let is_payload = |&&id: &&Id| arena.storage_class(id) == Some(StorageClass::TaskPayloadWorkgroupEXT);
        side.entry.interface.iter().find(is_payload).map(|&id| (id, packed_size(arena, arena.pointee(id))))
    };
    let (module, main) = (mesh.module, mesh.entry.function);
    let Some((variable, size)) = payload(mesh).filter(|it| module.reached_from([main]).contains(&it.0))
    else {
        return;
    };
    let message = match (size, task.map(|task| (task.name, payload(task)))) {
        (_, None) => format!("{} takes a task payload, but there is no task stage", mesh.name),
        (_, Some((task, None))) => format!("{} takes a task payload, but {task} gives none", mesh.name),
        (Some(taken), Some((task, Some((_, Some(given)))))) if taken != given => {
            format!("{} takes a task payload of {taken} bytes, but {task} gives one of {given}", mesh.name)
        }
        _ => return,
    };
    let first_block =
        module.functions.iter().filter(|function| function.id == main).flat_map(|it| it.blocks.first());
    let mut code = first_block.flat_map(|block| &block.body);
    if code.any(|&id| module.arena.args(id).any(|arg| arg == variable)) {
        findings.mismatch(Some("VUID-RuntimeSpirv-MeshEXT-12380"), message);
    } else {
        findings.warnings.push(format!("{message}, so the code that accesses it must never run"));
    }
}

fn check_draw_index(task: Side<'_>, mesh: Side<'_>, findings: &mut Findings) {
    let inputs = mesh.interface.listed(mesh.entry, StorageClass::Input);
    if inputs.iter().any(|input| built_ins::declared_in(input).contains(&BuiltIn::DrawIndex)) {
        let message =
            format!("{} takes the built-in DrawIndex, which only {} may take", mesh.name, task.name);
        findings.mismatch(Some("VUID-VkGraphicsPipelineCreateInfo-pStages-09631"), message);
    }
}
