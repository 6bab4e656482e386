//! Runs one stage before the rasteriser, in a pipeline that draws nothing.
//!
//! The stage is instrumented to take its inputs from a buffer and to log its outputs. So the other stages that Vulkan
//! demands around it pass no values, and are generated here.

use ash::vk::{self, PrimitiveTopology as Topology, ShaderStageFlags as Flags};
use spirel_core::binary::Binary;
use spirel_core::grammar::ExecutionMode as Mode;
use spirel_core::view::View;
use spirel_run::{Interface, RunError, Stage};

use super::gpu::{Commands, Objects};
use super::instance::Adapter;
use super::stages;

/// Each kind of primitive that a geometry shader takes, with its number of vertices.
const PRIMITIVES: [(Mode, Topology, u32); 5] = [
    (Mode::InputPoints, Topology::POINT_LIST, 1),
    (Mode::InputLines, Topology::LINE_LIST, 2),
    (Mode::Triangles, Topology::TRIANGLE_LIST, 3),
    (Mode::InputLinesAdjacency, Topology::LINE_LIST_WITH_ADJACENCY, 4),
    (Mode::InputTrianglesAdjacency, Topology::TRIANGLE_LIST_WITH_ADJACENCY, 6),
];

/// One of the two tessellation stages must state a mode of each row.
const TESSELLATION_MODES: [&[Mode]; 3] = [
    &[Mode::Triangles, Mode::Quads, Mode::Isolines],
    &[Mode::SpacingEqual, Mode::SpacingFractionalEven, Mode::SpacingFractionalOdd],
    &[Mode::VertexOrderCw, Mode::VertexOrderCcw],
];

/// The parts of a control shader that asks for the least tessellation: decorations, declarations and body.
const LEAST_LEVELS: [&str; 3] = [
    "OpDecorate %outer BuiltIn TessLevelOuter OpDecorate %outer Patch
     OpDecorate %inner BuiltIn TessLevelInner OpDecorate %inner Patch",
    "%float = OpTypeFloat 32 %one = OpConstant %float 1 %two = OpConstant %uint 2 %four = OpConstant %uint 4
     %Outer = OpTypeArray %float %four %to_Outer = OpTypePointer Output %Outer %outer = OpVariable %to_Outer Output
     %Inner = OpTypeArray %float %two %to_Inner = OpTypePointer Output %Inner %inner = OpVariable %to_Inner Output
     %outers = OpConstantComposite %Outer %one %one %one %one %inners = OpConstantComposite %Inner %one %one",
    "OpStore %outer %outers OpStore %inner %inners",
];

/// The rest of the pipeline around a stage.
pub(super) struct Surroundings {
    pub companions: Vec<(Flags, Vec<u32>)>,
    topology: Topology,
    /// How many vertices are drawn for each unit of a job, unless the pipeline is of meshes.
    vertices: Option<u32>,
    pass: vk::RenderPass,
    framebuffer: vk::Framebuffer,
}

impl Surroundings {
    pub fn new(binary: &Binary<'_>, interface: &Interface, patch_vertices: u32) -> Result<Self, RunError> {
        let view = View::new(binary);
        let entry = stages::entry_point(&view, interface)?;
        let has = |mode: Mode| !view.mode(entry.function, mode).is_empty();
        let mut modes = String::from_iter(
            (TESSELLATION_MODES.iter().filter(|row| !row.iter().copied().any(has)))
                .map(|row| format!(" OpExecutionMode %main {}", row[0])),
        );
        if !has(Mode::OutputVertices) {
            modes += &format!(" OpExecutionMode %main OutputVertices {patch_vertices}");
        }
        let tessellation = |entry: &str, parts| {
            stages::generate("vulkan1.1", "OpCapability Tessellation", &format!("{entry}{modes}"), parts)
        };
        let vertex = || {
            (
                Flags::VERTEX,
                stages::generate("vulkan1.1", "OpCapability Shader", "Vertex %main \"main\"", [""; 3]),
            )
        };
        let (companions, topology, vertices) = match interface.stage {
            Stage::TessellationControl => {
                let next = tessellation("TessellationEvaluation %main \"main\"", [""; 3]);
                (
                    vec![vertex(), (Flags::TESSELLATION_EVALUATION, next)],
                    Topology::PATCH_LIST,
                    Some(patch_vertices),
                )
            }
            Stage::TessellationEvaluation => {
                let before = tessellation("TessellationControl %main \"main\" %outer %inner", LEAST_LEVELS);
                (
                    vec![vertex(), (Flags::TESSELLATION_CONTROL, before)],
                    Topology::PATCH_LIST,
                    Some(patch_vertices),
                )
            }
            Stage::Geometry => {
                let (_, topology, vertices) =
                    PRIMITIVES.into_iter().find(|row| has(row.0)).unwrap_or(PRIMITIVES[0]);
                (vec![vertex()], topology, Some(vertices))
            }
            Stage::Task => {
                let head = "OpCapability MeshShadingEXT OpExtension \"SPV_EXT_mesh_shader\"";
                let entry = "MeshEXT %main \"main\" OpExecutionMode %main LocalSize 1 1 1
                    OpExecutionMode %main OutputTrianglesEXT OpExecutionMode %main OutputVertices 3
                    OpExecutionMode %main OutputPrimitivesEXT 1";
                (
                    vec![(Flags::MESH_EXT, stages::generate("vulkan1.2", head, entry, [""; 3]))],
                    Topology::POINT_LIST,
                    None,
                )
            }
            Stage::Mesh => (Vec::new(), Topology::POINT_LIST, None),
            _ => (Vec::new(), Topology::POINT_LIST, Some(1)),
        };
        let (pass, framebuffer) = Default::default();
        Ok(Surroundings { companions, topology, vertices, pass, framebuffer })
    }

    /// Makes a render pass with no attachment.
    pub fn prepare(&mut self, objects: &mut Objects) -> Result<(), RunError> {
        let (gpu, subpasses) = (objects.gpu.clone(), [vk::SubpassDescription::default()]);
        // SAFETY: Neither object refers to an attachment.
        unsafe {
            let pass = gpu
                .device
                .create_render_pass(&vk::RenderPassCreateInfo::default().subpasses(&subpasses), None);
            self.pass = objects.keep(pass, ash::Device::destroy_render_pass, "a render pass")?;
            let info =
                vk::FramebufferCreateInfo::default().render_pass(self.pass).width(1).height(1).layers(1);
            let framebuffer = gpu.device.create_framebuffer(&info, None);
            self.framebuffer =
                objects.keep(framebuffer, ash::Device::destroy_framebuffer, "a framebuffer")?;
        }
        Ok(())
    }

    pub fn compile(
        &self,
        device: &ash::Device,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
    ) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(self.topology);
        let patches = vk::PipelineTessellationStateCreateInfo::default()
            .patch_control_points(self.vertices.unwrap_or(1));
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(true)
            .line_width(1.0);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .rasterization_state(&raster)
            .layout(layout)
            .render_pass(self.pass);
        // SAFETY: The layout has all that the stages use, and no stage has an input that another must give.
        unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
    }

    /// Records the draw of a job of this size.
    pub fn draw(&self, adapter: &Adapter, Commands { device, buffer }: Commands<'_>, [x, y, z]: [u32; 3]) {
        let area = vk::Rect2D::from(vk::Extent2D { width: 1, height: 1 });
        let info = vk::RenderPassBeginInfo::default().render_pass(self.pass).framebuffer(self.framebuffer);
        // SAFETY: The pipeline of this pass and its descriptors are bound, and the size is within every device's limits.
        // A pipeline of meshes has the extension enabled.
        unsafe {
            device.cmd_begin_render_pass(buffer, &info.render_area(area), vk::SubpassContents::INLINE);
            match self.vertices {
                Some(vertices) => device.cmd_draw(buffer, x * vertices, 1, 0, 0),
                None => ash::ext::mesh_shader::Device::new(&adapter.instance.handle, device)
                    .cmd_draw_mesh_tasks(buffer, x, y, z),
            }
            device.cmd_end_render_pass(buffer);
        }
    }
}
