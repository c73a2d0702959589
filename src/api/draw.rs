//! The drawing commands, and the buffers that they read.

use ash::vk;

use super::CommandBuffer;
use super::args::slice;
use super::buffer::{buffer_range, buffer_ranges};
use super::graphics_binding::{record, set_state};
use crate::device::{Command, DrawCount, IndirectDraw};
use crate::render::graphics::{Draw, IndexBuffer, MAX_VERTEX_BINDINGS};
use crate::resource::{Buffer, BufferRange};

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
    for (binding, range) in (first as usize..MAX_VERTEX_BINDINGS).zip(buffer_ranges(count, buffers, offsets, sizes)) {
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
