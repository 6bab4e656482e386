//! The inputs and outputs of the graphics stages.

use std::collections::BTreeMap;

use spirel_core::grammar::{BuiltIn, ExecutionMode, ExecutionModel};
use spirel_reflect::{InterfaceVariable, Stage};

use super::{Limit as L, Limits, Shader, product, sum};

/// One side of a stage.
#[derive(Clone, Copy)]
pub(super) struct Side<'r> {
    own: &'r [InterfaceVariable],
    built_ins: &'r [InterfaceVariable],
}

impl<'r> Shader<'r> {
    fn inputs(self) -> Side<'r> {
        Side { own: &self.entry.inputs, built_ins: &self.entry.built_in_inputs }
    }

    pub(super) fn outputs(self) -> Side<'r> {
        Side { own: &self.entry.outputs, built_ins: &self.entry.built_in_outputs }
    }
}

impl<'r> Side<'r> {
    pub fn own(self) -> impl Iterator<Item = &'r InterfaceVariable> + Clone {
        self.own.iter().flat_map(InterfaceVariable::parts)
    }

    /// Compilers declare the whole of `gl_PerVertex`, and drivers make room for only what is used.
    pub fn built_ins(self) -> impl Iterator<Item = &'r InterfaceVariable> + Clone {
        self.built_ins.iter().filter(|it| it.used)
    }

    fn built_in_components(self, which: &[BuiltIn]) -> u64 {
        components(
            self.built_ins().filter(|it| it.built_in.is_some_and(|built_in| which.contains(&built_in))),
        )
    }

    /// The components of one vertex.
    fn vertex(self) -> u64 {
        let block = [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];
        sum([components(self.own().filter(|it| !it.patch)), self.built_in_components(&block)])
    }

    /// What a limit on the components of a vertex must be. It also bounds the locations, at four components each.
    fn room(self) -> u64 {
        self.vertex().max(4 * end(self.own().filter(|it| !it.patch)))
    }
}

fn components<'r>(variables: impl Iterator<Item = &'r InterfaceVariable>) -> u64 {
    sum(variables.map(|it| it.components.into()))
}

/// The first location after all of `variables`.
fn end<'r>(variables: impl Iterator<Item = &'r InterfaceVariable>) -> u64 {
    variables.filter_map(|it| Some(u64::from(it.location?) + u64::from(it.locations))).max().unwrap_or(0)
}

/// How many different locations `variables` take.
pub(super) fn locations<'r>(variables: impl Iterator<Item = &'r InterfaceVariable>) -> u64 {
    let mut runs: Vec<_> =
        variables.filter_map(|it| Some((u64::from(it.location?), u64::from(it.locations)))).collect();
    runs.sort_unstable();
    let add = |(count, end): (u64, u64), (first, len): (u64, u64)| {
        (count + (first + len).saturating_sub(first.max(end)), end.max(first + len))
    };
    runs.into_iter().fold((0, 0), add).0
}

impl Limits<'_, '_> {
    pub(super) fn color_attachments(&self, shader: Shader<'_>) -> u64 {
        if shader.entry.stage == Stage::Fragment { locations(shader.outputs().own()) } else { 0 }
    }

    pub(super) fn interfaces(&mut self, shader: Shader<'_>) {
        const INPUTS: &str = "the inputs of a stage";
        const OUTPUTS: &str = "the outputs of a stage";
        const VERTICES: &str = "the number of output vertices";
        let (inputs, outputs, site) = (shader.inputs(), shader.outputs(), shader.site);
        let all_vertices =
            product([outputs.vertex(), self.mode_value(shader, ExecutionMode::OutputVertices)]);
        match shader.entry.stage {
            Stage::Vertex => {
                self.ask(L::maxVertexInputAttributes, end(inputs.own()), INPUTS, site);
                self.ask(L::maxVertexOutputComponents, outputs.room(), OUTPUTS, site);
            }
            Stage::TessellationControl => {
                let patch = components(outputs.own().filter(|it| it.patch));
                self.ask(L::maxTessellationControlPerVertexInputComponents, inputs.room(), INPUTS, site);
                self.ask(L::maxTessellationControlPerVertexOutputComponents, outputs.room(), OUTPUTS, site);
                self.ask(L::maxTessellationControlPerPatchOutputComponents, patch, OUTPUTS, site);
                self.ask(
                    L::maxTessellationControlTotalOutputComponents,
                    sum([all_vertices, patch]),
                    OUTPUTS,
                    site,
                );
                self.ask_for_mode(
                    shader,
                    L::maxTessellationPatchSize,
                    ExecutionMode::OutputVertices,
                    VERTICES,
                );
            }
            Stage::TessellationEvaluation => {
                self.ask(L::maxTessellationEvaluationInputComponents, inputs.room(), INPUTS, site);
                self.ask(L::maxTessellationEvaluationOutputComponents, outputs.room(), OUTPUTS, site);
                self.ask_for_mode(
                    shader,
                    L::maxTessellationPatchSize,
                    ExecutionMode::OutputVertices,
                    VERTICES,
                );
            }
            Stage::Geometry => {
                self.ask(L::maxGeometryInputComponents, inputs.room(), INPUTS, site);
                self.ask(L::maxGeometryOutputComponents, outputs.room(), OUTPUTS, site);
                self.ask(L::maxGeometryTotalOutputComponents, all_vertices, OUTPUTS, site);
                self.ask_for_mode(
                    shader,
                    L::maxGeometryOutputVertices,
                    ExecutionMode::OutputVertices,
                    VERTICES,
                );
                let cause = "the number of invocations";
                self.ask_for_mode(shader, L::maxGeometryShaderInvocations, ExecutionMode::Invocations, cause);
            }
            Stage::Mesh => {
                let is_ext = shader.entry.model == ExecutionModel::MeshEXT;
                let [vertices, primitives] = match is_ext {
                    true => [L::maxMeshOutputVertices, L::maxMeshOutputPrimitives],
                    false => [L::maxMeshOutputVerticesNV, L::maxMeshOutputPrimitivesNV],
                };
                self.ask_for_mode(shader, vertices, ExecutionMode::OutputVertices, VERTICES);
                let cause = "the number of output primitives";
                self.ask_for_mode(shader, primitives, ExecutionMode::OutputPrimitivesEXT, cause);
                // NV's extension has no limit of its own.
                let limit = if is_ext { L::maxMeshOutputComponents } else { L::maxFragmentInputComponents };
                self.ask(limit, outputs.room(), OUTPUTS, site);
            }
            Stage::Fragment => {
                self.ask(L::maxFragmentInputComponents, inputs.room(), INPUTS, site);
                self.ask(L::maxFragmentOutputAttachments, end(outputs.own()), OUTPUTS, site);
                let second = end(outputs.own().filter(|it| it.index > 0));
                self.ask(
                    L::maxFragmentDualSrcAttachments,
                    second,
                    "an output for dual-source blending",
                    site,
                );
            }
            _ => return,
        }
        for side in [inputs, outputs] {
            for (limit, built_ins) in [
                (L::maxClipDistances, &[BuiltIn::ClipDistance][..]),
                (L::maxCullDistances, &[BuiltIn::CullDistance]),
                (L::maxCombinedClipAndCullDistances, &[BuiltIn::ClipDistance, BuiltIn::CullDistance]),
                (L::maxSampleMaskWords, &[BuiltIn::SampleMask]),
            ] {
                self.ask(limit, side.built_in_components(built_ins), "the length of a built-in array", site);
            }
        }
        self.transform_feedback(shader);
    }

    fn transform_feedback(&mut self, shader: Shader<'_>) {
        const CAUSE: &str = "an output for transform feedback";
        // The bytes of a vertex, by stream and buffer.
        let mut sizes = BTreeMap::<(u32, u32), u64>::new();
        for output in shader.outputs().own().chain(&shader.entry.built_in_outputs) {
            let site = self.site(shader, output.variable);
            if output.stream > 0 {
                self.ask(
                    L::maxTransformFeedbackStreams,
                    u64::from(output.stream) + 1,
                    "an output's stream",
                    site,
                );
            }
            let Some(captured) = output.transform_feedback else { continue };
            let end = sum([captured.offset.into(), captured.size]);
            self.ask(L::maxTransformFeedbackBuffers, u64::from(captured.buffer) + 1, CAUSE, site);
            self.ask(L::maxTransformFeedbackBufferDataSize, end, CAUSE, site);
            self.ask(L::maxTransformFeedbackBufferDataStride, captured.stride.into(), CAUSE, site);
            let size = sizes.entry((output.stream, captured.buffer)).or_default();
            *size = end.max(*size);
        }
        for stream in Vec::from_iter(sizes).chunk_by(|a, b| a.0.0 == b.0.0) {
            let size = sum(stream.iter().map(|&(_, size)| size));
            self.ask(L::maxTransformFeedbackStreamDataSize, size, "the outputs of one stream", shader.site);
        }
    }
}
