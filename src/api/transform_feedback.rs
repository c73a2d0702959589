//! Transform feedback's buffers and counters.

use ash::vk;

use super::CommandBuffer;
use super::buffer::buffer_ranges;
use crate::device::Command;
use crate::render::graphics::MAX_STREAMS;
use crate::resource::BufferRange;

type Ranges = [BufferRange; MAX_STREAMS];

fn store(bound: &mut Ranges, first: u32, ranges: impl Iterator<Item = BufferRange>) {
    bound[first as usize..].iter_mut().zip(ranges).for_each(|(bound, range)| *bound = range);
}

unsafe fn counters(first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const u64) -> Box<Ranges> {
    let mut counters = Box::default();
    store(&mut counters, first, buffer_ranges(count, buffers, offsets, std::ptr::null()));
    counters
}

pub unsafe fn cmd_bind_transform_feedback_buffers(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) {
    store(&mut cmd.graphics.capture_buffers, first, buffer_ranges(count, buffers, offsets, sizes));
}

pub unsafe fn cmd_begin_transform_feedback(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    let counters = counters(first, count, buffers, offsets);
    cmd.record(Command::BeginCapture { buffers: Box::new(cmd.graphics.capture_buffers), counters });
}

pub unsafe fn cmd_end_transform_feedback(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    let counters = counters(first, count, buffers, offsets);
    cmd.record(Command::EndCapture { counters });
}
