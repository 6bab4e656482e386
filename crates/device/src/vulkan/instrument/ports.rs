//! Lets a stage before the rasteriser run alone, by moving its inputs and outputs through a buffer.
//!
//! A new entry point fills the inputs, which become private variables, and then calls the old one. The outputs are
//! logged at its end, or wherever a vertex or a task is emitted. So a job can set inputs that no real pipeline could,
//! such as `TessCoord`. The built-ins that follow from the job's size still come from the driver.
//!
//! A mesh shader may not read its outputs, so those move to workgroup memory. Nothing is drawn, and no task is launched.

use spirel_core::grammar::{BuiltIn, MemorySemantics, Op, Scope, StorageClass};
use spirel_run::types::{Leaf, Scalar, Visit};
use spirel_run::{Cell, Data, Interface, Job, Resource, Role, RunError, Stage};

use super::editor::Editor;
use super::log::{self, Log, Site};
use super::scalars::word_count;
use super::unsupported;

fn inputs(interface: &Interface) -> impl Iterator<Item = &Resource> {
    interface.resources.iter().filter(|resource| matches!(resource.role, Role::Input { .. }))
}

fn outputs(interface: &Interface) -> impl Iterator<Item = &Resource> {
    interface.resources.iter().filter(|resource| resource.role == Role::Output)
}

fn elements(resource: &Resource) -> u32 {
    resource.arrayed.map_or(1, |arrayed| arrayed.count)
}

/// Each scalar of one element of `resource`, with the indices that lead to it.
fn scalars(interface: &Interface, resource: &Resource) -> Vec<(Scalar, Leaf, Vec<u32>)> {
    let (mut found, mut path) = (Vec::new(), Vec::new());
    interface.types.walk(resource.ty, 0, |visit| match visit {
        Visit::Enter(_) => path.push(0),
        Visit::Part(index, _) => path.last_mut().into_iter().for_each(|last| *last = index),
        Visit::Leave(_) => _ = path.pop(),
        Visit::Leaf(leaf) => {
            found.push((interface.types.scalar(leaf.ty).unwrap_or(Scalar::Unsigned(64)), leaf, path.clone()));
        }
    });
    found
}

/// How many words one element of an input takes in the buffer.
fn element_length(interface: &Interface, input: &Resource) -> u32 {
    scalars(interface, input).iter().map(|&(scalar, ..)| word_count(scalar)).sum()
}

/// The inputs of `job` as the shader reads them: by unit, input, element and scalar.
pub(super) fn input_words(interface: &Interface, job: &Job) -> Vec<u32> {
    let inputs: Vec<_> = inputs(interface).map(|input| (input, scalars(interface, input))).collect();
    let mut words = Vec::new();
    for (unit, (input, scalars)) in (0..job.units()).flat_map(|unit| inputs.iter().map(move |it| (unit, it)))
    {
        let bytes = job.resources.get(&input.key).map_or(&[][..], Data::bytes);
        let (size, given) = (interface.types[input.ty].size as usize, job.values_in_unit(interface, input));
        for element in 0..elements(input) as usize {
            let start = (unit * given + element) * size % bytes.len().max(1);
            for &(scalar, leaf, _) in scalars {
                let mut bits = [0; 8];
                bits[..leaf.size as usize]
                    .copy_from_slice(&bytes[start + leaf.offset as usize..][..leaf.size as usize]);
                let bits = match u64::from_le_bytes(bits) {
                    half if scalar == Scalar::Float(16) => {
                        Scalar::Float(32).encode(Cell::exact(half).float(16))
                    }
                    bits => bits,
                };
                words.extend((0..word_count(scalar)).map(|half| (bits >> (32 * half)) as u32));
            }
        }
    }
    words
}

/// Gives the module its new entry point.
pub(super) fn wrap(
    editor: &mut Editor<'_, '_>,
    log: &mut Log,
    interface: &Interface,
) -> Result<(), RunError> {
    let given =
        inputs(interface).chain(&interface.idle_inputs).map(|input| (input.id, StorageClass::Private));
    let shadowed = outputs(interface).filter(|_| interface.stage == Stage::Mesh);
    editor.move_variables(given.chain(shadowed.map(|output| (output.id, StorageClass::Workgroup))).collect());

    let capture = editor.begin_function();
    log_outputs(editor, log, interface)?;
    editor.end_function();
    let zero = editor.constant(0);
    for inst in editor.view.binary.insts() {
        if matches!(inst.op(), Op::EmitVertex | Op::EmitStreamVertex | Op::EmitMeshTasksEXT) {
            editor.call(capture);
            editor.insert_before(inst);
        }
        match (inst.op(), inst.operands()) {
            (Op::EmitMeshTasksEXT, [_, _, _, payload @ ..]) => {
                editor.replace(inst, &[&[zero; 3], payload].concat())
            }
            (Op::SetMeshOutputsEXT, _) => editor.replace(inst, &[zero; 2]),
            _ => {}
        }
    }

    let entry = editor.begin_function();
    // The tessellator visits each corner of a patch, and a job has one patch for each vertex.
    let at_origin = (interface.stage == Stage::TessellationEvaluation).then(|| {
        let coordinate = editor.built_in(BuiltIn::TessCoord, true, 3);
        let both = editor.word(Op::BitwiseOr, &coordinate[..2]);
        editor.begin_if_zero(both)
    });
    fill_inputs(editor, log.buffer, interface)?;
    editor.call(editor.entry.function);
    if !matches!(interface.stage, Stage::Geometry | Stage::Task) {
        editor.call(capture);
    }
    at_origin.into_iter().for_each(|open| editor.end_loop(open));
    editor.end_function();
    editor.enter_at(entry);
    Ok(())
}

/// A pointer to the scalar at `path` of an element of `resource`, and the scalar's type.
fn place(
    editor: &mut Editor<'_, '_>,
    resource: &Resource,
    element: u32,
    path: &[u32],
) -> Result<(u32, u32), RunError> {
    let path: Vec<u32> = resource.member.into_iter().chain(path.iter().copied()).collect();
    let place = editor.place(resource.id, resource.arrayed.map(|_| element), &path);
    place.ok_or_else(|| unsupported(format!("a device cannot reach the parts of {}", resource.label())))
}

fn fill_inputs(editor: &mut Editor<'_, '_>, buffer: u32, interface: &Interface) -> Result<(), RunError> {
    let unit = match interface.stage {
        Stage::Vertex => editor.built_in(BuiltIn::VertexIndex, false, 1)[0],
        Stage::Task | Stage::Mesh => {
            let [id, size] =
                [BuiltIn::WorkgroupId, BuiltIn::NumWorkgroups].map(|it| editor.built_in(it, false, 3));
            [1, 0].into_iter().fold(id[2], |outer, axis| editor.multiply_add(outer, size[axis], id[axis]))
        }
        _ => editor.built_in(BuiltIn::PrimitiveId, false, 1)[0],
    };
    let stride = inputs(interface).map(|input| elements(input) * element_length(interface, input)).sum();
    let [stride, first] = [stride, log::END].map(|number| editor.constant(number));
    let (start, mut offset) = (editor.multiply_add(unit, stride, first), 0);
    for input in inputs(interface) {
        let length = element_length(interface, input);
        let [count, step] = [elements(input), length].map(|number| editor.constant(number));
        let each = editor.begin_loop(count);
        let (element, mut at) = (editor.multiply_add(each.index, step, start), offset);
        for (scalar, _, path) in scalars(interface, input) {
            let (pointer, ty) = place(editor, input, each.index, &path)?;
            let load = |half: u32| {
                let word = editor.word_of(buffer, element, at + half);
                editor.word(Op::Load, &[word])
            };
            let words: Vec<u32> = (0..word_count(scalar)).map(load).collect();
            let value = editor.value_of(&words, scalar, ty);
            editor.perform(Op::Store, &[pointer, value]);
            at += word_count(scalar);
        }
        editor.end_loop(each);
        offset += elements(input) * length;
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
    for output in outputs(interface) {
        let count = editor.constant(elements(output));
        let each = editor.begin_loop(count);
        let mut words = vec![each.index];
        for (scalar, _, path) in scalars(interface, output) {
            let (pointer, ty) = place(editor, output, each.index, &path)?;
            let value = editor.compute(Op::Load, ty, &[pointer]);
            words.extend(editor.words_of(value, scalar));
        }
        log.append(editor, Site::Output(output.key), &words)?;
        editor.end_loop(each);
    }
    only_first.into_iter().for_each(|open| editor.end_loop(open));
    Ok(())
}
