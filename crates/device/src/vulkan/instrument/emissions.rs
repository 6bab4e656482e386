//! Logs what a shader hands to the rest of its pipeline, and keeps that from reaching any other shader.
//!
//! No task is launched and no mesh is drawn. A trace, a call or a reported hit is answered by the job's `scripts`.

use spirel_core::binary::Inst;
use spirel_core::grammar::Op;
use spirel_run::{EmissionForm, Interface, Role, RunError};

use super::editor::Editor;
use super::log::{Log, Site};
use super::packing::Packing;
use super::ports;
use super::scripts::Scripts;
use crate::unsupported;

/// The instructions whose last operand is a variable that another shader changes.
const PASSING: [Op; 3] = [Op::TraceRayKHR, Op::TraceRayMotionNV, Op::ExecuteCallableKHR];

pub(super) fn divert(
    editor: &mut Editor<'_, '_>,
    log: &mut Log,
    interface: &Interface,
    emissions: &[(Inst<'_>, EmissionForm)],
) -> Result<(), RunError> {
    let scripts = Scripts::new(editor, log.buffer, interface)?;
    let zero = editor.constant(0);
    for &(inst, form) in emissions {
        if inst.op() != form.op {
            return Err(unsupported(format!("Spirel runs no {} on a device", inst.op())));
        }
        record(editor, log, interface, inst, form)?;
        editor.insert_before(inst);
        match (form.op, inst.operands()) {
            (Op::EmitMeshTasksEXT, [_, _, _, payload @ ..]) => {
                editor.perform(form.op, &[&[zero; 3], payload].concat());
            }
            (Op::SetMeshOutputsEXT, _) => editor.perform(form.op, &[zero; 2]),
            (op, &[.., variable]) if PASSING.contains(&op) => scripts.reply(editor, variable),
            (Op::ReportIntersectionKHR, _) => {
                let ray = ports::unit(editor, interface.stage);
                scripts.accept(editor, inst, ray);
            }
            _ => continue,
        }
        editor.replace(inst);
    }
    // In a function that is never called, these may pass an incoming variable, which has become private.
    for inst in editor.view.binary.insts().filter(|inst| PASSING.contains(&inst.op())) {
        editor.remove_unless_replaced(inst);
    }
    Ok(())
}

/// Writes the code that logs the operands of `inst`, but for a scene, which has no value that a shader could read.
fn record(
    editor: &mut Editor<'_, '_>,
    log: &mut Log,
    interface: &Interface,
    inst: Inst<'_>,
    form: EmissionForm,
) -> Result<(), RunError> {
    let (mut scalars, mut words) = (Vec::new(), Vec::new());
    for (&name, &operand) in form.names.iter().zip(&inst.operands()[form.first..]) {
        scalars.extend(
            editor
                .lanes(operand, &mut words)
                .into_iter()
                .flat_map(|(scalar, count)| std::iter::repeat_n((name, scalar), count as usize)),
        );
    }
    let passed = inst.operands().get(form.first + form.names.len());
    let contents = match form.op {
        Op::ReportIntersectionKHR => interface.attributes.as_ref().zip(Some(EmissionForm::ATTRIBUTES)),
        _ => (interface.resources.iter().find(|it| it.role == Role::Reply && Some(&it.id) == passed))
            .zip(Some(EmissionForm::PAYLOAD)),
    };
    if let Some((resource, name)) = contents {
        let packing = Packing::new(interface, resource);
        scalars.extend(packing.types().map(|scalar| (name, scalar)));
        words.extend(packing.load(editor, None)?);
    }
    log.append(editor, Site::Emission(form, scalars), &words)
}
