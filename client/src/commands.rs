//! Recording and submitting.

use ash::vk;
use bytemuck::Pod;

use crate::resources::aspect;
use crate::{Buffer, Gpu, Image, Pipeline};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// A recorded command buffer and the fence for its submissions.
#[derive(Clone, Copy)]
pub struct Commands {
    pub handle: vk::CommandBuffer,
    pub fence: vk::Fence,
}

/// The attachments of a pass.
#[derive(Clone, Copy, Default)]
pub struct Targets<'a> {
    pub colors: &'a [&'a Image],
    pub depth: Option<&'a Image>,
    /// Receives the first colour attachment's resolved samples, which are then not stored.
    pub resolve: Option<&'a Image>,
    /// Clears colour to this and depth to 1. `None` keeps the contents.
    pub clear: Option<[f32; 4]>,
}

impl<'a> Targets<'a> {
    pub fn cleared(colors: &'a [&'a Image], depth: Option<&'a Image>) -> Self {
        Self { colors, depth, resolve: None, clear: Some([0.0, 0.0, 0.0, 1.0]) }
    }

    fn attachment(&self, image: &Image, clear: vk::ClearValue) -> vk::RenderingAttachmentInfo<'static> {
        let load = if self.clear.is_some() { vk::AttachmentLoadOp::CLEAR } else { vk::AttachmentLoadOp::LOAD };
        vk::RenderingAttachmentInfo::default()
            .image_view(image.view)
            .image_layout(GENERAL)
            .load_op(load)
            .clear_value(clear)
    }
}

impl Gpu {
    pub fn record(&self, record: impl FnOnce(&Recorder)) -> Commands {
        let device = &self.device;
        let pool = vk::CommandPoolCreateInfo::default().flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        // SAFETY: each handle was just made on this device.
        let commands = unsafe {
            let pool = device.create_command_pool(&pool, None).expect("vkCreateCommandPool");
            self.own(pool, ash::Device::destroy_command_pool);
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let handle = device.allocate_command_buffers(&info).expect("vkAllocateCommandBuffers")[0];
            let fence = device.create_fence(&vk::FenceCreateInfo::default(), None).expect("vkCreateFence");
            Commands { handle, fence: self.own(fence, ash::Device::destroy_fence) }
        };
        self.record_again(&commands, record);
        commands
    }

    pub fn record_again(&self, commands: &Commands, record: impl FnOnce(&Recorder)) {
        let Commands { handle, .. } = *commands;
        // SAFETY: `submit` waits, so the command buffer is not pending.
        unsafe {
            self.device.begin_command_buffer(handle, &Default::default()).expect("vkBeginCommandBuffer");
            record(&Recorder { device: &self.device, handle });
            self.device.end_command_buffer(handle).expect("vkEndCommandBuffer");
        }
    }

    /// Submits and waits.
    pub fn submit(&self, commands: &Commands) {
        self.try_submit(commands).expect("the submission failed");
    }

    pub fn try_submit(&self, commands: &Commands) -> Result<(), vk::Result> {
        let (buffers, fences) = ([commands.handle], [commands.fence]);
        // SAFETY: the command buffer is executable and the fence unsignalled.
        unsafe {
            self.device.queue_submit(self.queue, &[vk::SubmitInfo::default().command_buffers(&buffers)], fences[0])?;
            self.device.wait_for_fences(&fences, true, u64::MAX)?;
            self.device.reset_fences(&fences)
        }
    }

    /// Records, submits and waits.
    pub fn run(&self, record: impl FnOnce(&Recorder)) {
        self.submit(&self.record(record));
    }
}

/// A command buffer in the recording state, which is all that its commands' `unsafe` relies on.
pub struct Recorder<'a> {
    pub device: &'a ash::Device,
    pub handle: vk::CommandBuffer,
}

macro_rules! command {
    ($recorder:ident.$name:ident($($argument:expr),*)) => {
        // SAFETY: the command buffer is recording, and the `Gpu` keeps every handle alive.
        unsafe { $recorder.device.$name($recorder.handle, $($argument),*) }
    };
}

impl Recorder<'_> {
    /// Binds the pipeline and its set.
    pub fn bind(&self, pipeline: &Pipeline) {
        command!(self.cmd_bind_pipeline(pipeline.bind_point, pipeline.handle));
        self.bind_set(pipeline);
    }

    pub fn bind_set(&self, pipeline: &Pipeline) {
        command!(self.cmd_bind_descriptor_sets(pipeline.bind_point, pipeline.layout, 0, &[pipeline.set], &[]));
    }

    pub fn push<T: Pod>(&self, pipeline: &Pipeline, data: &[T]) {
        command!(self.cmd_push_constants(pipeline.layout, vk::ShaderStageFlags::ALL, 0, bytemuck::cast_slice(data)));
    }

    /// Binds, dispatches and orders later commands after it.
    pub fn dispatch(&self, pipeline: &Pipeline, [x, y, z]: [u32; 3]) {
        self.bind(pipeline);
        command!(self.cmd_dispatch(x, y, z));
        self.barrier();
    }

    pub fn barrier(&self) {
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        command!(self.cmd_pipeline_barrier(all, all, Default::default(), &[barrier], &[], &[]));
    }

    pub(crate) fn make_general(&self, image: &Image) {
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let barrier = vk::ImageMemoryBarrier::default().image(image.handle).subresource_range(image.info.range());
        command!(self.cmd_pipeline_barrier(all, all, Default::default(), &[], &[], &[barrier.new_layout(GENERAL)]));
    }

    pub fn fill(&self, buffer: &Buffer, word: u32) {
        command!(self.cmd_fill_buffer(buffer.handle, 0, vk::WHOLE_SIZE, word));
        self.barrier();
    }

    pub fn copy(&self, from: &Buffer, to: &Buffer) {
        command!(self.cmd_copy_buffer(from.handle, to.handle, &[vk::BufferCopy::default().size(from.size as u64)]));
        self.barrier();
    }

    pub fn copy_to_image(&self, from: &Buffer, to: &Image) {
        command!(self.cmd_copy_buffer_to_image(from.handle, to.handle, GENERAL, &[whole_level(to)]));
        self.barrier();
    }

    pub fn copy_from_image(&self, from: &Image, to: &Buffer) {
        command!(self.cmd_copy_image_to_buffer(from.handle, GENERAL, to.handle, &[whole_level(from)]));
        self.barrier();
    }

    pub fn clear(&self, image: &Image, float32: [f32; 4]) {
        command!(self.cmd_clear_color_image(
            image.handle,
            GENERAL,
            &vk::ClearColorValue { float32 },
            &[image.info.range()]
        ));
        self.barrier();
    }

    /// Scales one whole level onto another with a linear filter.
    pub fn blit(&self, from: &Image, from_level: u32, to: &Image, to_level: u32) {
        let corners = |size: vk::Extent3D| {
            [Default::default(), vk::Offset3D { x: size.width as i32, y: size.height as i32, z: 1 }]
        };
        let region = vk::ImageBlit {
            src_subresource: from.info.level(from_level),
            src_offsets: corners(from.info.extent(from_level)),
            dst_subresource: to.info.level(to_level),
            dst_offsets: corners(to.info.extent(to_level)),
        };
        command!(self.cmd_blit_image(from.handle, GENERAL, to.handle, GENERAL, &[region], vk::Filter::LINEAR));
        self.barrier();
    }

    pub fn generate_mips(&self, image: &Image) {
        (1..image.info.levels).for_each(|level| self.blit(image, level - 1, image, level));
    }

    /// One pass over the whole of its attachments, with later commands ordered after it.
    pub fn render(&self, targets: Targets, draw: impl FnOnce()) {
        let first = targets.colors.first().copied().or(targets.depth).expect("a pass needs an attachment").info;
        let area = vk::Rect2D::from(vk::Extent2D { width: first.width, height: first.height });
        let color = vk::ClearValue { color: vk::ClearColorValue { float32: targets.clear.unwrap_or_default() } };
        let mut colors: Vec<_> = targets.colors.iter().map(|image| targets.attachment(image, color)).collect();
        if let Some(resolve) = targets.resolve {
            colors[0] = colors[0]
                .store_op(vk::AttachmentStoreOp::DONT_CARE)
                .resolve_mode(vk::ResolveModeFlags::AVERAGE)
                .resolve_image_view(resolve.view)
                .resolve_image_layout(GENERAL);
        }
        let far = vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } };
        let [depth, stencil] = [vk::ImageAspectFlags::DEPTH, vk::ImageAspectFlags::STENCIL].map(|wanted| {
            let image = targets.depth.filter(|image| aspect(image.info.format).contains(wanted));
            image.map(|image| targets.attachment(image, far)).unwrap_or_default()
        });
        let info = vk::RenderingInfo::default().render_area(area).layer_count(first.layers).color_attachments(&colors);
        command!(self.cmd_begin_rendering(&info.depth_attachment(&depth).stencil_attachment(&stencil)));
        let viewport = vk::Viewport::default().width(first.width as f32).height(first.height as f32).max_depth(1.0);
        command!(self.cmd_set_viewport(0, &[viewport]));
        self.scissor(area);
        draw();
        command!(self.cmd_end_rendering());
        self.barrier();
    }

    pub fn scissor(&self, area: vk::Rect2D) {
        command!(self.cmd_set_scissor(0, &[area]));
    }

    pub fn vertices(&self, buffer: &Buffer) {
        command!(self.cmd_bind_vertex_buffers(0, &[buffer.handle], &[0]));
    }

    pub fn draw(&self, vertices: u32, instances: u32) {
        command!(self.cmd_draw(vertices, instances, 0, 0));
    }

    /// Draws all of a buffer of 32-bit indices.
    pub fn draw_indexed(&self, indices: &Buffer, instances: u32) {
        command!(self.cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT32));
        command!(self.cmd_draw_indexed(indices.size as u32 / 4, instances, 0, 0, 0));
    }
}

fn whole_level(image: &Image) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default().image_subresource(image.info.level(0)).image_extent(image.info.extent(0))
}
