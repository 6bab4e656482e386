//! Checks the built-ins that one stage passes to the next, by Vulkan's rules.
//!
//! Whether a built-in is written on every path is not checked: one store anywhere is enough.

use spirel_core::grammar::{BuiltIn, ExecutionModel as Model, StorageClass};

use super::matching::{Findings, Side};
use super::variables::{AccessKind, Variable};

/// The built-ins that one stage passes to the next before rasterisation.
const PASSED_ON: [BuiltIn; 4] =
    [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];

/// The stages that must write the `PrimitiveId` that a fragment shader reads, and the rule that says so.
const PRIMITIVE_ID_WRITERS: [(Model, &str); 3] = [
    (Model::Geometry, "VUID-VkGraphicsPipelineCreateInfo-pStages-00740"),
    (Model::MeshEXT, "VUID-VkGraphicsPipelineCreateInfo-PrimitiveId-06264"),
    (Model::MeshNV, "VUID-VkGraphicsPipelineCreateInfo-PrimitiveId-06264"),
];

pub(crate) fn declared_in(variable: &Variable) -> Vec<BuiltIn> {
    variable.leaves.iter().filter_map(|leaf| leaf.built_in).collect()
}

pub(super) fn read_from(input: &Variable) -> Vec<BuiltIn> {
    let read = input.leaves.iter().zip(input.read_lanes()).filter(|&(_, lanes)| lanes != 0);
    read.filter_map(|(leaf, _)| leaf.built_in).collect()
}

fn may_write(output: &Variable, built_in: BuiltIn) -> bool {
    output.leaves.iter().position(|leaf| leaf.built_in == Some(built_in)).is_some_and(|at| {
        output.escapes
            || output.accesses.iter().any(|it| it.kind != AccessKind::Load && it.leaves.contains(&at))
    })
}

/// The members of the block of built-ins, such as `gl_PerVertex`, among `variables`.
fn block_among(variables: &[&Variable]) -> Option<Vec<BuiltIn>> {
    let is_block = |variable: &&&Variable| variable.leaves.iter().any(|leaf| !leaf.path.is_empty());
    variables.iter().filter(|variable| variable.is_built_in).find(is_block).map(|block| declared_in(block))
}

/// Adds to `findings` an error for each built-in that `consumer` needs and `producer` does not give.
pub(crate) fn check(producer: Side<'_>, consumer: Side<'_>, findings: &mut Findings) {
    let outputs = producer.interface.given_by(producer.entry);
    let inputs = consumer.interface.listed(consumer.entry, StorageClass::Input);
    if outputs.iter().any(|output| output.is_built_in && output.is_opaque) {
        return;
    }
    let (writer, reader) = (producer.name, consumer.name);
    let read: Vec<BuiltIn> = inputs.iter().flat_map(|input| read_from(input)).collect();
    if consumer.entry.model == Model::Fragment {
        if let Some((_, vuid)) = PRIMITIVE_ID_WRITERS.iter().find(|row| row.0 == producer.entry.model)
            && read.contains(&BuiltIn::PrimitiveId)
            && !outputs.iter().any(|output| may_write(output, BuiltIn::PrimitiveId))
        {
            let message = format!("{reader} reads the built-in PrimitiveId, but {writer} does not write it");
            findings.mismatch(Some(vuid), message);
        }
    } else if let (Some(taken), Some(given)) = (block_among(&inputs), block_among(&outputs))
        && taken != given
    {
        let [taken, given] =
            [taken, given].map(|all| Vec::from_iter(all.iter().map(BuiltIn::to_string)).join(", "));
        let message =
            format!("{reader} takes a block of the built-ins {taken}, but {writer} gives one of {given}");
        findings.mismatch(Some("VUID-RuntimeSpirv-OpVariable-08746"), message);
    } else {
        let given: Vec<BuiltIn> = outputs.iter().flat_map(|output| declared_in(output)).collect();
        for built_in in PASSED_ON.iter().filter(|it| read.contains(it) && !given.contains(it)) {
            let message = format!("{reader} reads the built-in {built_in}, but {writer} has no such output");
            findings.mismatch(None, message);
        }
    }
}
