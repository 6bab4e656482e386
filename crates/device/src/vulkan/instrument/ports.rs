//! Lets a ray stage or a stage before the rasteriser run alone, by moving its inputs and outputs through a buffer.
//!
//! A new entry point fills the inputs, which become private variables, and then calls the old one. The outputs are
//! logged at its end, and wherever a vertex is emitted or the shader ends early. So a job can set inputs that no real pipeline
//! could, such as `TessCoord`. The built-ins that follow from the job's size still come from the driver.
//!
//! A mesh shader may not read its outputs, so those move to workgroup memory.

use spirel_core::grammar::{BuiltIn, MemorySemantics, Op, Scope, StorageClass};
use spirel_run::{Data, Interface, Job, Resource, Role, RunError, Stage};

use super::editor::Editor;
use super::log::{Log, Site};
use super::packing::Packing;

/// The instructions before which outputs are logged.
const HANDOVERS: [Op; 5] = [
    Op::EmitVertex,
    Op::EmitStreamVertex,
    Op::EmitMeshTasksEXT,
    Op::IgnoreIntersectionKHR,
    Op::TerminateRayKHR,
];

fn inputs(interface: &Interface) -> impl Iterator<Item = &Resource> {
    interface.resources.iter().filter(|resource| matches!(resource.role, Role::Input { .. }))
}

fn outputs(interface: &Interface) -> impl Iterator<Item = &Resource> {
    interface.resources.iter().filter(|resource| resource.role == Role::Output)
}

/// How many words the inputs of one unit take.
pub(super) fn input_length(interface: &Interface) -> u32 {
    inputs(interface).map(|input| Packing::new(interface, input)).map(|it| it.elements() * it.length()).sum()
}

/// Appends the inputs of `job` as the shader reads them: by unit, input, element and scalar.
pub(super) fn write_inputs(interface: &Interface, job: &Job, words: &mut Vec<u32>) {
    let inputs = Vec::from_iter(inputs(interface).map(|input| Packing::new(interface, input)));
    for (unit, input) in (0..job.units()).flat_map(|unit| inputs.iter().map(move |input| (unit, input))) {
        let bytes = job.resources.get(&input.resource.key).map_or(&[][..], Data::bytes);
        let given = job.values_in_unit(interface, input.resource);
        for element in 0..input.elements() as usize {
            input.pack(&bytes[(unit * given + element) * input.size % bytes.len().max(1)..], words);
        }
    }
}

/// Gives the module its new entry point, which finds its inputs in the buffer from the word `first` on.
pub(super) fn wrap(
    editor: &mut Editor<'_, '_>,
    log: &mut Log,
    interface: &Interface,
    first: u32,
) -> Result<(), RunError> {
    let given =
        inputs(interface).chain(&interface.idle_inputs).map(|input| (input.id, StorageClass::Private));
    let shadowed = outputs(interface).filter(|_| interface.stage == Stage::Mesh);
    editor.move_variables(given.chain(shadowed.map(|output| (output.id, StorageClass::Workgroup))).collect());

    let capture = editor.begin_function();
    log_outputs(editor, log, interface)?;
    editor.end_function();
    for inst in editor.view.binary.insts().filter(|inst| HANDOVERS.contains(&inst.op())) {
        editor.call(capture);
        editor.insert_before(inst);
    }

    let entry = editor.begin_function();
    // The tessellator visits each corner of a patch, and a job has one patch for each vertex.
    let at_origin = (interface.stage == Stage::TessellationEvaluation).then(|| {
        let coordinate = editor.built_in(BuiltIn::TessCoord, true, 3);
        let both = editor.word(Op::BitwiseOr, &coordinate[..2]);
        editor.begin_if_zero(both)
    });
    fill_inputs(editor, log.buffer, first, interface)?;
    editor.call(editor.entry.function);
    if !matches!(interface.stage, Stage::Geometry | Stage::Task) {
        editor.call(capture);
    }
    at_origin.into_iter().for_each(|open| editor.end_loop(open));
    editor.end_function();
    editor.enter_at(entry);
    Ok(())
}

/// Writes the code that finds the number of the invocation's [unit](Job::units).
pub(super) fn unit(editor: &mut Editor<'_, '_>, stage: Stage) -> u32 {
    let grid = match stage {
        Stage::Vertex => return editor.built_in(BuiltIn::VertexIndex, false, 1)[0],
        Stage::Task | Stage::Mesh => [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups],
        _ if stage.is_ray_tracing() => [BuiltIn::LaunchIdKHR, BuiltIn::LaunchSizeKHR],
        _ => return editor.built_in(BuiltIn::PrimitiveId, false, 1)[0],
    };
    let [id, size] = grid.map(|built_in| editor.built_in(built_in, false, 3));
    [1, 0].into_iter().fold(id[2], |outer, axis| editor.multiply_add(outer, size[axis], id[axis]))
}

fn fill_inputs(
    editor: &mut Editor<'_, '_>,
    buffer: u32,
    mut first: u32,
    interface: &Interface,
) -> Result<(), RunError> {
    let (unit, stride) = (unit(editor, interface.stage), editor.constant(input_length(interface)));
    for input in inputs(interface).map(|input| Packing::new(interface, input)) {
        let [count, length, offset] =
            [input.elements(), input.length(), first].map(|number| editor.constant(number));
        let (start, each) = (editor.multiply_add(unit, stride, offset), editor.begin_loop(count));
        let element = editor.multiply_add(each.index, length, start);
        input.fill(editor, Some(each.index), buffer, element)?;
        editor.end_loop(each);
        first += input.elements() * input.length();
    }
    Ok(())
}

fn log_outputs(editor: &mut Editor<'_, '_>, log: &mut Log, interface: &Interface) -> Result<(), RunError> {
    // Where invocations share their outputs, the first logs them once all have written theirs.
    let sharing = match interface.stage {
        Stage::TessellationControl => Some((BuiltIn::InvocationId, Scope::Invocation, MemorySemantics(0))),
        Stage::Task | Stage::Mesh => {
            let semantics = MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory;
            Some((BuiltIn::LocalInvocationIndex, Scope::Workgroup, semantics))
        }
        _ => None,
    };
    let only_first = sharing.map(|(id, scope, semantics)| {
        let operands = [Scope::Workgroup.0, scope.0, semantics.0].map(|number| editor.constant(number));
        editor.perform(Op::ControlBarrier, &operands);
        let id = editor.built_in(id, false, 1)[0];
        editor.begin_if_zero(id)
    });
    for output in outputs(interface).map(|output| Packing::new(interface, output)) {
        let count = editor.constant(output.elements());
        let each = editor.begin_loop(count);
        let words = [vec![each.index], output.load(editor, Some(each.index))?].concat();
        log.append(editor, Site::Output(output.resource.key), &words)?;
        editor.end_loop(each);
    }
    only_first.into_iter().for_each(|open| editor.end_loop(open));
    Ok(())
}
