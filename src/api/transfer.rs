//! Copy, clear, blit and resolve commands, and the image copies that the host does at once.
//!
//! Each command's old, new and host forms have regions with the same fields, so a macro names those once.

use std::ffi::c_void;

use ash::vk::{ImageAspectFlags as Aspect, ImageLayout as Layout};
use ash::{prelude::VkResult, vk};

use super::args::{bytes, slice};
use super::handle::Handle;
use super::{CommandBuffer, Device};
use crate::device::Command;
use crate::render::transfer::{ImagePlace, MemoryPlace, Rows, Shape, Transfer, plan};
use crate::resource::{Buffer, Image};

macro_rules! place {
    ($image:expr, $subresource:expr, $offset:expr) => {
        ImagePlace { image: $image, subresource: $subresource, offset: $offset }
    };
}

/// The arguments of a plan between two images.
macro_rules! between_images {
    ($plan:path, $from:expr, $to:expr, $regions:expr) => {
        $regions.iter().flat_map(|it| {
            $plan(
                place!($from, it.src_subresource, it.src_offset),
                place!($to, it.dst_subresource, it.dst_offset),
                it.extent,
            )
        })
    };
}

macro_rules! with_buffer {
    ($plan:path, $buffer:expr, $image:expr, $regions:expr) => {
        $regions.iter().flat_map(|it| {
            let address = $buffer.range().skip(it.buffer_offset).address;
            let memory = MemoryPlace { address, extent: [it.buffer_row_length, it.buffer_image_height] };
            $plan(memory, place!($image, it.image_subresource, it.image_offset), it.image_extent)
        })
    };
}

macro_rules! with_host_memory {
    ($plan:path, $image:expr, $regions:expr) => {
        $regions.iter().flat_map(|it| {
            let address = it.p_host_pointer.expose_provenance() as u64;
            let memory = MemoryPlace { address, extent: [it.memory_row_length, it.memory_image_height] };
            $plan(memory, place!($image, it.image_subresource, it.image_offset), it.image_extent)
        })
    };
}

macro_rules! between_buffers {
    ($from:expr, $to:expr, $regions:expr) => {
        $regions.iter().map(|it| {
            let (from, to) = ($from.slice(it.src_offset, it.size), $to.slice(it.dst_offset, it.size));
            let shape = Shape::linear(from.size.min(to.size) as usize);
            Transfer::Copy { from: Rows::linear(from.address), to: Rows::linear(to.address), shape }
        })
    };
}

macro_rules! blits {
    ($from:expr, $to:expr, $regions:expr, $filter:expr) => {
        $regions.iter().flat_map(|it| {
            let from = it.src_offsets.map(|offset| place!($from, it.src_subresource, offset));
            plan::blit(from, it.dst_offsets.map(|offset| place!($to, it.dst_subresource, offset)), $filter)
        })
    };
}

fn record(cmd: &mut CommandBuffer, transfers: impl IntoIterator<Item = Transfer>) {
    transfers.into_iter().for_each(|transfer| cmd.record(Command::Transfer(transfer)));
}

unsafe fn run(mut transfers: impl Iterator<Item = Transfer>) -> VkResult<()> {
    transfers.try_for_each(|transfer| transfer.run())
}

pub unsafe fn cmd_copy_buffer(
    cmd: &mut CommandBuffer,
    from: &Buffer,
    to: &Buffer,
    count: u32,
    regions: *const vk::BufferCopy,
) {
    record(cmd, between_buffers!(from, to, slice(regions, count)));
}

pub unsafe fn cmd_copy_buffer2(cmd: &mut CommandBuffer, info: &vk::CopyBufferInfo2) {
    record(
        cmd,
        between_buffers!(info.src_buffer.object(), info.dst_buffer.object(), slice(info.p_regions, info.region_count)),
    );
}

pub fn cmd_fill_buffer(cmd: &mut CommandBuffer, buffer: &Buffer, offset: u64, size: u64, word: u32) {
    let range = buffer.slice(offset, size);
    let (to, shape) = (Rows::linear(range.address), Shape::linear(range.size as usize & !3));
    record(cmd, [Transfer::Fill { to, shape, texel: [word; 4], texel_bytes: 4 }]);
}

pub unsafe fn cmd_update_buffer(cmd: &mut CommandBuffer, buffer: &Buffer, offset: u64, size: u64, data: *const c_void) {
    let to = buffer.slice(offset, size);
    let from = Rows::linear(cmd.keep(bytes(data, size)).address);
    record(cmd, [Transfer::Copy { from, to: Rows::linear(to.address), shape: Shape::linear(to.size as usize) }]);
}

pub unsafe fn cmd_copy_image(
    cmd: &mut CommandBuffer,
    from: &Image,
    _: Layout,
    to: &Image,
    _: Layout,
    count: u32,
    regions: *const vk::ImageCopy,
) {
    record(cmd, between_images!(plan::copy, from, to, slice(regions, count)));
}

pub unsafe fn cmd_copy_image2(cmd: &mut CommandBuffer, info: &vk::CopyImageInfo2) {
    let regions = slice(info.p_regions, info.region_count);
    record(cmd, between_images!(plan::copy, info.src_image.object(), info.dst_image.object(), regions));
}

pub unsafe fn copy_image_to_image(_: &Device, info: &vk::CopyImageToImageInfoEXT) -> VkResult<()> {
    let regions = slice(info.p_regions, info.region_count);
    run(between_images!(plan::copy, info.src_image.object(), info.dst_image.object(), regions))
}

pub unsafe fn cmd_copy_buffer_to_image(
    cmd: &mut CommandBuffer,
    buffer: &Buffer,
    image: &Image,
    _: Layout,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    record(cmd, with_buffer!(plan::upload, buffer, image, slice(regions, count)));
}

pub unsafe fn cmd_copy_buffer_to_image2(cmd: &mut CommandBuffer, info: &vk::CopyBufferToImageInfo2) {
    let regions = slice(info.p_regions, info.region_count);
    record(cmd, with_buffer!(plan::upload, info.src_buffer.object(), info.dst_image.object(), regions));
}

pub unsafe fn copy_memory_to_image(_: &Device, info: &vk::CopyMemoryToImageInfoEXT) -> VkResult<()> {
    run(with_host_memory!(plan::upload, info.dst_image.object(), slice(info.p_regions, info.region_count)))
}

pub unsafe fn cmd_copy_image_to_buffer(
    cmd: &mut CommandBuffer,
    image: &Image,
    _: Layout,
    buffer: &Buffer,
    count: u32,
    regions: *const vk::BufferImageCopy,
) {
    record(cmd, with_buffer!(plan::download, buffer, image, slice(regions, count)));
}

pub unsafe fn cmd_copy_image_to_buffer2(cmd: &mut CommandBuffer, info: &vk::CopyImageToBufferInfo2) {
    let regions = slice(info.p_regions, info.region_count);
    record(cmd, with_buffer!(plan::download, info.dst_buffer.object(), info.src_image.object(), regions));
}

pub unsafe fn copy_image_to_memory(_: &Device, info: &vk::CopyImageToMemoryInfoEXT) -> VkResult<()> {
    run(with_host_memory!(plan::download, info.src_image.object(), slice(info.p_regions, info.region_count)))
}

pub unsafe fn cmd_blit_image(
    cmd: &mut CommandBuffer,
    from: &Image,
    _: Layout,
    to: &Image,
    _: Layout,
    count: u32,
    regions: *const vk::ImageBlit,
    filter: vk::Filter,
) {
    record(cmd, blits!(from, to, slice(regions, count), filter));
}

pub unsafe fn cmd_blit_image2(cmd: &mut CommandBuffer, info: &vk::BlitImageInfo2) {
    let regions = slice(info.p_regions, info.region_count);
    record(cmd, blits!(info.src_image.object(), info.dst_image.object(), regions, info.filter));
}

pub unsafe fn cmd_resolve_image(
    cmd: &mut CommandBuffer,
    from: &Image,
    _: Layout,
    to: &Image,
    _: Layout,
    count: u32,
    regions: *const vk::ImageResolve,
) {
    record(cmd, between_images!(plan::resolve, from, to, slice(regions, count)));
}

pub unsafe fn cmd_resolve_image2(cmd: &mut CommandBuffer, info: &vk::ResolveImageInfo2) {
    let regions = slice(info.p_regions, info.region_count);
    record(cmd, between_images!(plan::resolve, info.src_image.object(), info.dst_image.object(), regions));
}

pub unsafe fn cmd_clear_color_image(
    cmd: &mut CommandBuffer,
    image: &Image,
    _: Layout,
    color: &vk::ClearColorValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    record(cmd, slice(ranges, count).iter().flat_map(|&range| plan::clear(image, range, color.uint32)));
}

pub unsafe fn cmd_clear_depth_stencil_image(
    cmd: &mut CommandBuffer,
    image: &Image,
    _: Layout,
    value: &vk::ClearDepthStencilValue,
    count: u32,
    ranges: *const vk::ImageSubresourceRange,
) {
    for (aspect, bits) in [(Aspect::DEPTH, value.depth.to_bits()), (Aspect::STENCIL, value.stencil)] {
        let ranges = slice(ranges, count).iter().filter(|range| range.aspect_mask.contains(aspect));
        record(cmd, ranges.flat_map(|range| plan::clear(image, range.aspect_mask(aspect), [bits; 4])));
    }
}
