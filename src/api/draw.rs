//! What is bound for drawing, and the drawing commands.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::CommandBuffer;
use super::args::slice;
use super::buffer::buffer_range;
use super::command_buffer::Tracked;
use super::pipeline::graphics::{GraphicsPipeline, Stages};
use super::rendering::PassInstance;
use crate::device::{Command, DrawCount, IndirectDraw};
use crate::render::graphics::{
    Draw, GraphicsState, IndexBuffer, MAX_STREAMS, MAX_VERTEX_BINDINGS, Program, Scissors, StateFields, VertexBuffers,
    identity_locations,
};
use crate::resource::{Buffer, BufferRange};

/// How many pipelines' states are remembered.
const RECENT_STATES: usize = 32;
/// About what linking shader objects allocates.
const PROGRAM_BYTES: usize = 4 << 10;

/// The graphics state, which recorded commands share, and which is copied when it is edited after that.
#[derive(Default)]
struct SharedState {
    value: Option<Arc<GraphicsState>>,
    recorded: bool,
    /// It may be a copy that the recording has not counted.
    edited: bool,
}

impl SharedState {
    fn get(&mut self) -> &Arc<GraphicsState> {
        self.value.get_or_insert_default()
    }

    fn edit(&mut self) -> &mut GraphicsState {
        (self.recorded, self.edited) = (false, true);
        Arc::make_mut(self.value.get_or_insert_default())
    }
}

#[derive(Default)]
pub struct GraphicsBinding {
    state: SharedState,
    /// The state that binding each pipeline gave since the last `vkCmdSet*`. The renderer knows states by address.
    recent_states: SmallVec<[(Arc<GraphicsPipeline>, Arc<GraphicsState>); 4]>,
    /// The bound shader objects. Binding a pipeline unbinds them all.
    stages: Stages,
    /// Linked from `stages` when a draw needs it.
    program: Option<Arc<Program>>,
    program_recorded: bool,
    pub vertex_buffers: Tracked<VertexBuffers>,
    pub scissors: Tracked<Scissors>,
    index_buffer: IndexBuffer,
    capture_buffers: [BufferRange; MAX_STREAMS],
    /// Whether a rendering pass is open.
    pub rendering: bool,
    pub pass: Option<PassInstance>,
}

/// Sets a part of a [`GraphicsBinding`]'s state, unless it has that value: engines set the same ones again for each
/// draw, and a copy of the state needs a new plan. `$key` stands in for a type that cannot be compared.
macro_rules! set_state {
    ($graphics:expr, $($field:ident).+ $([$index:expr])? = $value:expr $(, $key:expr)?) => {{
        let value = $value;
        if !$graphics.has(|state| $($key)?(&state.$($field).+ $([$index])?) == $($key)?(&value)) {
            $graphics.state().$($field).+ $([$index])? = value;
        }
    }};
}
pub(crate) use set_state;

impl GraphicsBinding {
    /// Whether the state already has what a command sets. Remembered states that lack it are forgotten, as binding
    /// their pipeline would bring the old value back.
    pub fn has(&mut self, value: impl Fn(&GraphicsState) -> bool) -> bool {
        self.recent_states.retain(|(_, state)| value(state));
        value(self.state.get())
    }

    pub fn state(&mut self) -> &mut GraphicsState {
        self.recent_states.clear();
        self.state.edit()
    }

    pub fn stages(&mut self) -> &mut Stages {
        (self.program, self.program_recorded) = (None, false);
        &mut self.stages
    }

    pub fn bind_pipeline(&mut self, pipeline: &Arc<GraphicsPipeline>) {
        if self.program.as_ref().map(Arc::as_ptr) != pipeline.program.as_ref().map(Arc::as_ptr) {
            (self.program, self.program_recorded, self.stages) = (pipeline.program.clone(), false, Stages::default());
        }
        if pipeline.fields.contains(StateFields::SCISSORS) && *self.scissors.get() != pipeline.state.scissors {
            *self.scissors.edit() = pipeline.state.scissors;
        }
        if let Some((_, state)) = self.recent_states.iter().find(|(known, _)| Arc::ptr_eq(known, pipeline)) {
            if !Arc::ptr_eq(self.state.get(), state) {
                (self.state.value, self.state.recorded) = (Some(state.clone()), false);
            }
            return;
        }
        self.state.edit().copy_from(&pipeline.state, pipeline.fields);
        self.recent_states.truncate(RECENT_STATES - 1);
        self.recent_states.push((pipeline.clone(), self.state.get().clone()));
    }

    /// Sends each fragment output to the colour attachment of the same number, as at the start of a pass.
    pub fn reset_locations(&mut self) {
        set_state!(self, color_locations = identity_locations());
    }

    /// Notes that other commands have replaced what the executor holds.
    pub fn forget_recorded(&mut self) {
        self.program_recorded = false;
        self.state.recorded = false;
        self.vertex_buffers.forget_recorded();
        self.scissors.forget_recorded();
    }
}

/// Records what has changed since the last draw, and then `draw`.
#[inline(always)]
fn record(cmd: &mut CommandBuffer, draw: impl FnOnce() -> Command) {
    if !(cmd.graphics.program_recorded && cmd.graphics.state.recorded) {
        record_pipeline(cmd);
    }
    cmd.record_draw(draw);
}

fn record_pipeline(cmd: &mut CommandBuffer) {
    if !std::mem::replace(&mut cmd.graphics.program_recorded, true) {
        if cmd.graphics.program.is_none() {
            cmd.graphics.program = Program::new(cmd.graphics.stages.iter().flatten().cloned());
            cmd.count_allocation(PROGRAM_BYTES);
        }
        let reach = cmd.graphics.program.as_ref().map(|program| program.reach());
        cmd.bind_point(vk::PipelineBindPoint::GRAPHICS).extend_reach(reach.unwrap_or_default());
        cmd.record(Command::BindProgram(cmd.graphics.program.clone()));
    }
    if std::mem::take(&mut cmd.graphics.state.edited) {
        cmd.count_allocation(size_of::<GraphicsState>());
    }
    if !std::mem::replace(&mut cmd.graphics.state.recorded, true) {
        let state = cmd.graphics.state.get().clone();
        cmd.record(Command::BindState(state));
    }
}

pub unsafe fn cmd_bind_index_buffer(cmd: &mut CommandBuffer, buffer: vk::Buffer, offset: u64, kind: vk::IndexType) {
    cmd_bind_index_buffer2(cmd, buffer, offset, vk::WHOLE_SIZE, kind);
}

pub unsafe fn cmd_bind_index_buffer2(
    cmd: &mut CommandBuffer,
    buffer: vk::Buffer,
    offset: u64,
    size: u64,
    kind: vk::IndexType,
) {
    let index_bytes = match kind {
        vk::IndexType::UINT8_KHR => 1,
        vk::IndexType::UINT16 => 2,
        _ => 4,
    };
    cmd.graphics.index_buffer = IndexBuffer { range: buffer_range(buffer, offset, size), index_bytes };
}

/// The ranges in parallel arrays of buffers, offsets and sizes. Missing offsets are zero and sizes whole.
unsafe fn ranges(
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) -> impl Iterator<Item = BufferRange> {
    slice(buffers, count).iter().enumerate().map(move |(index, &buffer)| {
        let offset = slice(offsets, count).get(index).copied().unwrap_or(0);
        buffer_range(buffer, offset, slice(sizes, count).get(index).copied().unwrap_or(vk::WHOLE_SIZE))
    })
}

/// Stores [`ranges`] from `first` on.
unsafe fn set_ranges(
    bound: &mut [BufferRange],
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) {
    bound[first as usize..]
        .iter_mut()
        .zip(ranges(count, buffers, offsets, sizes))
        .for_each(|(bound, range)| *bound = range);
}

pub unsafe fn cmd_bind_vertex_buffers(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    cmd_bind_vertex_buffers2(cmd, first, count, buffers, offsets, std::ptr::null(), std::ptr::null());
}

pub unsafe fn cmd_bind_vertex_buffers2(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
    strides: *const u64,
) {
    for (binding, range) in (first as usize..MAX_VERTEX_BINDINGS).zip(ranges(count, buffers, offsets, sizes)) {
        if cmd.graphics.vertex_buffers.get()[binding] != range {
            cmd.graphics.vertex_buffers.edit()[binding] = range;
        }
    }
    for (binding, &stride) in (first as usize..).zip(slice(strides, count)) {
        set_state!(cmd.graphics, vertex_strides[binding] = stride as u32);
    }
}

pub fn cmd_draw(cmd: &mut CommandBuffer, count: u32, instance_count: u32, first: u32, first_instance: u32) {
    record(cmd, || Command::Draw(Draw { first, count, first_instance, instance_count, ..Default::default() }));
}

pub fn cmd_draw_indexed(
    cmd: &mut CommandBuffer,
    count: u32,
    instance_count: u32,
    first: u32,
    vertex_offset: i32,
    first_instance: u32,
) {
    let indices = Some(cmd.graphics.index_buffer);
    record(cmd, || {
        Command::Draw(Draw { indices, first, count, vertex_offset, first_instance, instance_count, draw_index: 0 })
    });
}

unsafe fn strided<T>(items: *const T, count: u32, stride: u32) -> impl Iterator<Item = (u32, T)> {
    (0..count).map(move |index| (index, items.byte_add(index as usize * stride as usize).read_unaligned()))
}

pub unsafe fn cmd_draw_multi(
    cmd: &mut CommandBuffer,
    count: u32,
    infos: *const vk::MultiDrawInfoEXT,
    instance_count: u32,
    first_instance: u32,
    stride: u32,
) {
    for (draw_index, vk::MultiDrawInfoEXT { first_vertex: first, vertex_count: count }) in strided(infos, count, stride)
    {
        record(cmd, || {
            Command::Draw(Draw { first, count, first_instance, instance_count, draw_index, ..Default::default() })
        });
    }
}

pub unsafe fn cmd_draw_multi_indexed(
    cmd: &mut CommandBuffer,
    count: u32,
    infos: *const vk::MultiDrawIndexedInfoEXT,
    instance_count: u32,
    first_instance: u32,
    stride: u32,
    common_offset: Option<&i32>,
) {
    let indices = Some(cmd.graphics.index_buffer);
    // With a common offset, each item may end before its own.
    for (draw_index, [first, count]) in strided(infos.cast::<[u32; 2]>(), count, stride) {
        let own_offset = || (*infos.byte_add(draw_index as usize * stride as usize)).vertex_offset;
        let vertex_offset = common_offset.copied().unwrap_or_else(own_offset);
        record(cmd, || {
            Command::Draw(Draw { indices, first, count, vertex_offset, first_instance, instance_count, draw_index })
        });
    }
}

fn draw_indirect(cmd: &mut CommandBuffer, indexed: bool, arguments: BufferRange, count: DrawCount, stride: u32) {
    let indices = indexed.then_some(cmd.graphics.index_buffer);
    record(cmd, || Command::DrawIndirect(Box::new(IndirectDraw { indices, arguments, count, stride })));
}

pub fn cmd_draw_indirect(cmd: &mut CommandBuffer, buffer: &Buffer, offset: u64, count: u32, stride: u32) {
    draw_indirect(cmd, false, buffer.range().skip(offset), DrawCount::Fixed(count), stride);
}

pub fn cmd_draw_indexed_indirect(cmd: &mut CommandBuffer, buffer: &Buffer, offset: u64, count: u32, stride: u32) {
    draw_indirect(cmd, true, buffer.range().skip(offset), DrawCount::Fixed(count), stride);
}

pub fn cmd_draw_indirect_count(
    cmd: &mut CommandBuffer,
    buffer: &Buffer,
    offset: u64,
    count_buffer: &Buffer,
    count_offset: u64,
    most: u32,
    stride: u32,
) {
    let count = DrawCount::Stored { at: count_buffer.range().skip(count_offset), most };
    draw_indirect(cmd, false, buffer.range().skip(offset), count, stride);
}

pub fn cmd_draw_indexed_indirect_count(
    cmd: &mut CommandBuffer,
    buffer: &Buffer,
    offset: u64,
    count_buffer: &Buffer,
    count_offset: u64,
    most: u32,
    stride: u32,
) {
    let count = DrawCount::Stored { at: count_buffer.range().skip(count_offset), most };
    draw_indirect(cmd, true, buffer.range().skip(offset), count, stride);
}

pub fn cmd_draw_indirect_byte_count(
    cmd: &mut CommandBuffer,
    instance_count: u32,
    first_instance: u32,
    buffer: &Buffer,
    offset: u64,
    skipped_bytes: u32,
    stride: u32,
) {
    let counter = buffer.range().skip(offset);
    record(cmd, || Command::DrawCaptured { counter, skipped_bytes, stride, first_instance, instance_count });
}

pub unsafe fn cmd_bind_transform_feedback_buffers(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) {
    set_ranges(&mut cmd.graphics.capture_buffers, first, count, buffers, offsets, sizes);
}

pub unsafe fn cmd_begin_transform_feedback(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    let mut counters = Box::<[_; MAX_STREAMS]>::default();
    set_ranges(&mut *counters, first, count, buffers, offsets, std::ptr::null());
    cmd.record(Command::BeginCapture { buffers: Box::new(cmd.graphics.capture_buffers), counters });
}

pub unsafe fn cmd_end_transform_feedback(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    let mut counters = Box::<[_; MAX_STREAMS]>::default();
    set_ranges(&mut *counters, first, count, buffers, offsets, std::ptr::null());
    cmd.record(Command::EndCapture { counters });
}
