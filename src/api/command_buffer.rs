//! Command pools and command buffers.

use std::sync::Arc;

use ash::{prelude::VkResult, vk};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use super::Device;
use super::args::{find, slice, slice_mut};
use super::descriptor::bind::BindPoint;
use super::dynamic_state::cmd_set_rendering_attachment_locations;
use super::graphics_binding::GraphicsBinding;
use super::handle::{Allocator, Handle, LoaderSlot, create, handles};
use crate::device::{Command, Condition, Cost, Grid, Recording};
use crate::render::dispatch::ComputeProgram;
use crate::resource::{BufferRange, Kept, MAX_BOUND_SETS, Reach};

const GRAPHICS: usize = 0;
const COMPUTE: usize = 1;

#[derive(Default)]
pub struct CommandPool {
    buffers: Mutex<FxHashSet<vk::CommandBuffer>>,
}

/// A value that is copied into the recording when a command needs it after a change.
#[derive(Default)]
pub struct Tracked<T> {
    value: T,
    kept: Option<Kept<T>>,
}

impl<T: Copy> Tracked<T> {
    #[inline]
    pub fn edit(&mut self) -> &mut T {
        self.kept = None;
        &mut self.value
    }

    pub fn get(&self) -> &T {
        &self.value
    }

    pub fn forget_recorded(&mut self) {
        self.kept = None;
    }

    #[inline]
    fn record_change(&mut self, recording: &mut Recording, command: impl FnOnce(Kept<T>) -> Command) {
        if self.kept.is_none() {
            // SAFETY: snapshots go only into commands, and are forgotten when a new recording begins.
            let snapshot = *self.kept.insert(unsafe { recording.keep_value(&self.value) });
            recording.push_with(|| command(snapshot));
        }
    }
}

/// Commands take it as `&mut`, since Vulkan makes the application synchronise it.
#[repr(C)]
#[derive(Default)]
pub struct CommandBuffer {
    loader: LoaderSlot,
    is_secondary: bool,
    open: Recording,
    /// What `vkEndCommandBuffer` made of `open`. Pending submissions share it.
    finished: Arc<Recording>,
    /// Commands return nothing, so `vkEndCommandBuffer` reports their first failure.
    error: Option<vk::Result>,
    bind_points: [BindPoint; 2],
    pub descriptor_buffers: [BufferRange; MAX_BOUND_SETS],
    pub graphics: GraphicsBinding,
    compute_program: Option<Arc<ComputeProgram>>,
}

handles!(CommandPool => CommandPool, CommandBuffer => CommandBuffer);

impl CommandBuffer {
    #[inline(always)]
    pub fn record(&mut self, command: Command) {
        self.open.push(command);
    }

    /// A copy of `bytes` that lives as long as the recorded commands.
    pub fn keep(&mut self, bytes: &[u8]) -> BufferRange {
        self.open.keep(bytes)
    }

    /// See [`Recording::count_allocation`].
    pub fn count_allocation(&mut self, bytes: usize) {
        self.open.count_allocation(bytes);
    }

    pub fn fail(&mut self, error: vk::Result) {
        self.error.get_or_insert(error);
    }

    /// Commands otherwise run one at a time, so only the draws of a pass need ordering.
    #[inline]
    pub fn barrier(&mut self) {
        if self.graphics.rendering {
            self.record(Command::Barrier);
        }
    }

    #[inline]
    pub fn bind_compute(&mut self, program: &Arc<ComputeProgram>) {
        if !self.compute_program.as_ref().is_some_and(|bound| Arc::ptr_eq(bound, program)) {
            self.compute_program = Some(program.clone());
            self.bind_points[COMPUTE].extend_reach(program.reach);
            self.record(Command::BindCompute(program.clone()));
        }
    }

    #[inline(always)]
    pub fn dispatch(&mut self, grid: Grid) {
        let is_brief = matches!((&self.compute_program, grid), (Some(program), Grid::Direct { count, .. }) if program.is_brief(count));
        self.open.charge(if is_brief { Cost::BRIEF } else { Cost::UNBOUNDED });
        if self.compute_program.is_none() {
            // Invalid, but another command buffer's program may run, and must not read past the copy.
            self.bind_points[COMPUTE].extend_reach(Reach::ALL);
        }
        let bindings = self.bind_points[COMPUTE].snapshot(&mut self.open);
        self.open.push_with(|| Command::Dispatch { bindings, grid });
    }

    /// Records the descriptors, vertex buffers and scissors, if they have changed since the last draw, and then the draw.
    #[inline(always)]
    pub fn record_draw(&mut self, draw: impl FnOnce() -> Command) {
        self.graphics.vertex_buffers.record_change(&mut self.open, Command::BindVertexBuffers);
        self.graphics.scissors.record_change(&mut self.open, Command::BindScissors);
        if !self.bind_points[GRAPHICS].is_recorded() {
            let bindings = self.bind_points[GRAPHICS].snapshot(&mut self.open);
            self.open.push_with(|| Command::BindResources(bindings));
        }
        self.open.push_with(draw);
    }

    pub fn bind_point(&mut self, point: vk::PipelineBindPoint) -> &mut BindPoint {
        &mut self.bind_points[if point == vk::PipelineBindPoint::COMPUTE { COMPUTE } else { GRAPHICS }]
    }

    pub fn recording(&self) -> &Arc<Recording> {
        &self.finished
    }

    fn reset(&mut self, release_memory: bool) {
        match Arc::get_mut(&mut self.finished) {
            Some(finished) if !finished.commands().is_empty() => self.open = std::mem::take(finished),
            Some(_) => {}
            None => self.finished = Arc::default(),
        }
        if release_memory {
            self.open = Recording::default();
        }
        self.open.clear();
        self.error = None;
        self.forget_state();
    }

    fn forget_state(&mut self) {
        self.bind_points = Default::default();
        self.compute_program = None;
        self.graphics = GraphicsBinding::default();
    }
}

unsafe fn exclusive<'a>(buffer: vk::CommandBuffer) -> &'a mut CommandBuffer {
    &mut *(vk::Handle::as_raw(buffer) as *mut CommandBuffer)
}

pub fn create_command_pool(
    _: &Device,
    _: &vk::CommandPoolCreateInfo,
    _: Allocator,
    out: &mut vk::CommandPool,
) -> VkResult<()> {
    create(out, CommandPool::default())
}

pub unsafe fn destroy_command_pool(_: &Device, pool: vk::CommandPool) {
    if let Some(pool) = pool.get() {
        pool.buffers.lock().drain().for_each(|buffer| buffer.release());
    }
    pool.release();
}

pub unsafe fn reset_command_pool(_: &Device, pool: &CommandPool, flags: vk::CommandPoolResetFlags) -> VkResult<()> {
    let release_memory = flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES);
    pool.buffers.lock().iter().for_each(|&buffer| exclusive(buffer).reset(release_memory));
    Ok(())
}

pub unsafe fn allocate_command_buffers(
    _: &Device,
    info: &vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> VkResult<()> {
    let out = slice_mut(out, info.command_buffer_count);
    let is_secondary = info.level == vk::CommandBufferLevel::SECONDARY;
    out.fill_with(|| Handle::new(CommandBuffer { is_secondary, ..Default::default() }));
    info.command_pool.object().buffers.lock().extend(out.iter().copied());
    Ok(())
}

pub unsafe fn free_command_buffers(_: &Device, pool: &CommandPool, count: u32, buffers: *const vk::CommandBuffer) {
    let mut owned = pool.buffers.lock();
    slice(buffers, count).iter().filter(|buffer| owned.remove(buffer)).for_each(|buffer| buffer.release());
}

pub unsafe fn begin_command_buffer(cmd: &mut CommandBuffer, info: &vk::CommandBufferBeginInfo) -> VkResult<()> {
    cmd.reset(false);
    cmd.graphics.rendering = cmd.is_secondary && info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
    if cmd.graphics.rendering
        && let Some(locations) = find((*info.p_inheritance_info).p_next)
    {
        cmd_set_rendering_attachment_locations(cmd, locations);
    }
    Ok(())
}

pub fn end_command_buffer(cmd: &mut CommandBuffer) -> VkResult<()> {
    *Arc::get_mut(&mut cmd.finished).ok_or(vk::Result::ERROR_UNKNOWN)? = std::mem::take(&mut cmd.open).finish()?;
    cmd.error.map_or(Ok(()), Err)
}

pub fn reset_command_buffer(cmd: &mut CommandBuffer, flags: vk::CommandBufferResetFlags) -> VkResult<()> {
    cmd.reset(flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES));
    Ok(())
}

pub unsafe fn cmd_execute_commands(cmd: &mut CommandBuffer, count: u32, buffers: *const vk::CommandBuffer) {
    slice(buffers, count).iter().for_each(|buffer| cmd.record(Command::Execute(buffer.object().recording().clone())));
    cmd.compute_program = None;
    cmd.graphics.forget_recorded();
    cmd.bind_point(vk::PipelineBindPoint::GRAPHICS).forget_recorded();
}

pub unsafe fn cmd_begin_conditional_rendering(cmd: &mut CommandBuffer, info: &vk::ConditionalRenderingBeginInfoEXT) {
    let inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    cmd.record(Command::SetCondition(Some(Condition {
        value: info.buffer.object().range().skip(info.offset),
        inverted,
    })));
}

pub fn cmd_end_conditional_rendering(cmd: &mut CommandBuffer) {
    cmd.record(Command::SetCondition(None));
}
