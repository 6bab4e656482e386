//! Draws a fragment shader over a frame, and captures its outputs.
//!
//! Each location has an attachment of four 32-bit channels, which holds any output exactly. A fragment that is
//! kept writes the stencil. With early tests every fragment does, so there one counts as discarded if it leaves
//! every attachment as it was.

use std::collections::BTreeMap;

use ash::vk;
use spirel_core::binary::Binary;
use spirel_core::grammar::{BuiltIn, ExecutionMode, ImageFormat};
use spirel_core::view::View;
use spirel_run::job::{Format, Image};
use spirel_run::types::Scalar;
use spirel_run::{Component, Contents, Interface, Job, Key, Outcome, Port, RunError};

use super::gpu::{Commands, Objects};
use super::instance::Adapter;
use super::memory::{Purpose, Texture, format_of};
use crate::{lacks, unsupported};

const DEPTH: Key = Key::Output(Port::BuiltIn(BuiltIn::FragDepth));
const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;
/// The value to which every byte of an attachment is cleared.
const UNWRITTEN: u8 = 0xa5;

/// The extension that keeps a written depth from being clamped, if there is one to keep.
pub(super) fn extension(adapter: &Adapter, interface: &Interface) -> Option<&'static str> {
    let name = "VK_EXT_depth_range_unrestricted";
    (interface.resource(DEPTH).is_some() && adapter.has_extension(name)).then_some(name)
}

/// What the rasteriser is given.
#[derive(Default)]
pub(super) struct Assembly {
    pub bindings: Vec<vk::VertexInputBindingDescription>,
    pub attributes: Vec<vk::VertexInputAttributeDescription>,
    /// Whether three vertices make a patch, and not a triangle.
    pub has_patches: bool,
}

/// What drawing a program takes, whatever the job.
pub(super) struct Drawing {
    pass: vk::RenderPass,
    formats: BTreeMap<u32, Format>,
    /// Each with its size.
    outputs: Vec<(Key, usize, Vec<Component>)>,
    writes_depth: bool,
    tests_early: bool,
}

fn tests_early(binary: &Binary<'_>, interface: &Interface) -> bool {
    let view = View::new(binary);
    let mut named = view.entry_points.iter().filter(|entry| entry.name() == interface.name);
    named.any(|entry| !view.mode(entry.function, ExecutionMode::EarlyFragmentTests).is_empty())
}

impl Drawing {
    pub fn new(
        objects: &mut Objects,
        binary: &Binary<'_>,
        interface: &Interface,
    ) -> Result<Drawing, RunError> {
        let tests_early = tests_early(binary, interface);
        let (mut formats, mut outputs) = (BTreeMap::new(), Vec::new());
        let limit = objects.gpu.adapter.properties.limits.max_color_attachments;
        for output in interface.resources.iter().filter(|resource| matches!(resource.key, Key::Output(_))) {
            let channels = match output.key {
                Key::Output(port @ Port::Location { index: 0, .. }) => interface.components(output.ty, port),
                DEPTH if !tests_early => continue,
                _ => {
                    let problem = format!("a job on a device cannot read back {}", output.label());
                    return Err(unsupported(problem));
                }
            };
            if channels.iter().any(|one| one.location >= limit || one.scalar.size() > 4) {
                return Err(lacks(format!("an attachment for {}", output.label())));
            }
            formats.extend(channels.iter().map(|channel| (channel.location, Format::widest(channel.scalar))));
            outputs.push((output.key, interface.types[output.ty].size as usize, channels));
        }
        let (pass, writes_depth) = (render_pass(objects, &formats)?, interface.resource(DEPTH).is_some());
        Ok(Drawing { pass, formats, outputs, writes_depth, tests_early })
    }

    pub fn compile(
        &self,
        device: &ash::Device,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
        layout: vk::PipelineLayout,
        assembly: &Assembly,
    ) -> Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)> {
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&assembly.bindings)
            .vertex_attribute_descriptions(&assembly.attributes);
        let topology = match assembly.has_patches {
            true => vk::PrimitiveTopology::PATCH_LIST,
            false => vk::PrimitiveTopology::TRIANGLE_LIST,
        };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let patches = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(3);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .front_face(vk::FrontFace::CLOCKWISE)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let mark = vk::StencilOpState::default()
            .compare_op(vk::CompareOp::ALWAYS)
            .pass_op(vk::StencilOp::REPLACE)
            .write_mask(1)
            .reference(1);
        let tests = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::ALWAYS)
            .stencil_test_enable(true)
            .front(mark)
            .back(mark);
        let unblended =
            vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA);
        let attachments = vec![unblended; locations(&self.formats) as usize];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&tests)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(layout)
            .render_pass(self.pass);
        // SAFETY: The layout and the pass have all that the stages use, and the stages match.
        unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) }
    }
}

fn locations(formats: &BTreeMap<u32, Format>) -> u32 {
    formats.keys().last().map_or(0, |last| last + 1)
}

/// Its attachments are those of `formats`, and then that of depth and stencil.
fn render_pass(objects: &mut Objects, formats: &BTreeMap<u32, Format>) -> Result<vk::RenderPass, RunError> {
    let layout = vk::ImageLayout::GENERAL;
    let describe = |format| {
        let attachment =
            vk::AttachmentDescription::default().format(format).samples(vk::SampleCountFlags::TYPE_1);
        attachment.initial_layout(layout).final_layout(layout)
    };
    let attachments: Vec<_> =
        formats.values().copied().map(format_of).chain([DEPTH_FORMAT]).map(describe).collect();
    let refer = |location| {
        let position = formats.keys().position(|&used| used == location);
        vk::AttachmentReference { attachment: position.map_or(vk::ATTACHMENT_UNUSED, |at| at as u32), layout }
    };
    let colors: Vec<_> = (0..locations(formats)).map(refer).collect();
    let depth = vk::AttachmentReference { attachment: formats.len() as u32, layout };
    let subpasses =
        [vk::SubpassDescription::default().color_attachments(&colors).depth_stencil_attachment(&depth)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: Each reference is to one of the attachments, of which there are no more than the device takes.
    let pass = unsafe { objects.gpu.device.create_render_pass(&info, None) };
    objects.keep(pass, ash::Device::destroy_render_pass, "a render pass")
}

/// The attachments of one job.
pub(super) struct Frame<'a> {
    drawing: &'a Drawing,
    extent: vk::Extent2D,
    colors: BTreeMap<u32, Texture>,
    depth: Texture,
    framebuffer: vk::Framebuffer,
}

impl<'a> Frame<'a> {
    pub fn greatest_size(limits: &vk::PhysicalDeviceLimits) -> [u32; 3] {
        let [width, height] = limits.max_viewport_dimensions;
        [limits.max_framebuffer_width.min(width / 2), limits.max_framebuffer_height.min(height / 2), 1]
    }

    pub fn new(objects: &mut Objects, drawing: &'a Drawing, job: &Job) -> Result<Frame<'a>, RunError> {
        use vk::ImageUsageFlags as Usage;
        let mut attachment = |format: Format, seen_as, usage, byte| {
            let mut image =
                Image { format, size: job.size, layers: 1, levels: 1, samples: 1, texels: Vec::new() };
            image.texels = vec![byte; image.level_offset(1)];
            let purpose =
                Purpose { format: seen_as, view: vk::ImageViewType::TYPE_2D, usage, is_written: true };
            Texture::new(objects, &image, purpose)
        };
        let mut colors = BTreeMap::new();
        for (&location, &format) in &drawing.formats {
            colors
                .insert(location, attachment(format, format_of(format), Usage::COLOR_ATTACHMENT, UNWRITTEN)?);
        }
        let float = Format::new(ImageFormat::R32f).expect("this format is known");
        let depth = attachment(float, DEPTH_FORMAT, Usage::DEPTH_STENCIL_ATTACHMENT, 0)?;
        let views: Vec<_> = colors.values().chain([&depth]).map(|texture| texture.view).collect();
        let [width, height, _] = job.size;
        let info = vk::FramebufferCreateInfo::default().render_pass(drawing.pass).attachments(&views);
        // SAFETY: The views have the pass's formats, in its order, and this size.
        let framebuffer = unsafe {
            objects.gpu.device.create_framebuffer(&info.width(width).height(height).layers(1), None)
        };
        let framebuffer = objects.keep(framebuffer, ash::Device::destroy_framebuffer, "a framebuffer")?;
        Ok(Frame { drawing, extent: vk::Extent2D { width, height }, colors, depth, framebuffer })
    }

    pub fn textures(&self) -> impl Iterator<Item = &Texture> {
        self.colors.values().chain([&self.depth])
    }

    /// Records a render pass around what `draw` records. The viewport is `scale` times the frame, which is 1 or 2.
    pub fn draw(&self, Commands { device, buffer }: Commands<'_>, scale: f32, draw: impl FnOnce()) {
        let area = vk::Rect2D::from(self.extent);
        let [width, height] = [self.extent.width, self.extent.height].map(|length| scale * length as f32);
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(self.drawing.pass)
            .framebuffer(self.framebuffer)
            .render_area(area);
        // SAFETY: The pipeline of this pass and its descriptors are bound, and the viewport is within the limit.
        unsafe {
            device.cmd_begin_render_pass(buffer, &info, vk::SubpassContents::INLINE);
            device.cmd_set_viewport(
                buffer,
                0,
                &[vk::Viewport { width, height, max_depth: 1.0, ..Default::default() }],
            );
            device.cmd_set_scissor(buffer, 0, &[area]);
            draw();
            device.cmd_end_render_pass(buffer);
        }
    }

    /// Adds the outputs, and which pixels were discarded.
    pub fn collect(&self, outcome: &mut Outcome) {
        let pixels = self.extent.width as usize * self.extent.height as usize;
        let (depths, stencil) = self.depth.staging.bytes().split_at(4 * pixels);
        let texel = |location: &u32, pixel: usize| &self.colors[location].staging.bytes()[16 * pixel..][..16];
        let is_untouched =
            |pixel| self.colors.keys().all(|location| texel(location, pixel) == [UNWRITTEN; 16]);
        let shows_in_colors = self.drawing.tests_early && !self.colors.is_empty();
        outcome.discarded =
            (0..pixels).map(|pixel| stencil[pixel] == 0 || shows_in_colors && is_untouched(pixel)).collect();
        if self.drawing.writes_depth {
            outcome.resources.insert(DEPTH, Contents::exact(depths.to_vec()));
        }
        for (key, size, channels) in &self.drawing.outputs {
            let mut bytes = vec![0; size * pixels];
            for (pixel, channel) in (0..pixels).flat_map(|pixel| channels.iter().map(move |one| (pixel, one)))
            {
                let word: u32 = bytemuck::pod_read_unaligned(
                    &texel(&channel.location, pixel)[4 * channel.component as usize..][..4],
                );
                let bits = match channel.scalar {
                    half @ Scalar::Float(16) => half.encode(f32::from_bits(word).into()),
                    _ => word.into(),
                };
                let width = channel.scalar.size() as usize;
                bytes[pixel * size + channel.offset..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
            }
            outcome.resources.insert(*key, Contents::exact(bytes));
        }
    }
}
