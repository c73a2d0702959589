//! Descriptor buffers: the same bytes as in a set, in memory that the application manages.

use std::ffi::c_void;

use ash::vk::{self, DescriptorType as Type};

use super::bind::{bind_copy, bind_points};
use super::update::{image_descriptor, sampler_descriptor};
use crate::api::args::slice;
use crate::api::handle::Handle;
use crate::api::{CommandBuffer, Device};
use crate::format::Format;
use crate::resource::{
    BINDING_ALIGNMENT, BoundSet, BufferDescriptor, BufferRange, DescriptorSet, ImageDescriptor, MAX_SET_BYTES, Memory,
    PipelineLayout, SAMPLER_OFFSET, SetLayout,
};

pub fn get_descriptor_set_layout_size(_: &Device, layout: &SetLayout, out: &mut u64) {
    *out = layout.size.next_multiple_of(BINDING_ALIGNMENT).into();
}

pub fn get_descriptor_set_layout_binding_offset(_: &Device, layout: &SetLayout, binding: u32, out: &mut u64) {
    *out = layout.binding(binding).map_or(0, |binding| binding.offset.into());
}

pub unsafe fn get_descriptor(_: &Device, info: &vk::DescriptorGetInfoEXT, size: usize, out: *mut c_void) {
    out.cast::<u8>().write_bytes(0, size);
    let out = BufferRange { address: out as u64, size: size as u64 };
    let image = || info.data.p_sampled_image.as_ref().copied().unwrap_or_default();
    let buffer = || info.data.p_storage_buffer.as_ref().copied().unwrap_or_default();
    let range = || {
        if buffer().address == 0 {
            BufferRange::NULL
        } else {
            BufferRange { address: buffer().address, size: buffer().range }
        }
    };
    match info.ty {
        Type::SAMPLER => out.write(SAMPLER_OFFSET.into(), sampler_descriptor(*info.data.p_sampler)),
        Type::COMBINED_IMAGE_SAMPLER => {
            out.write(0, image_descriptor(image().image_view));
            out.write(SAMPLER_OFFSET.into(), sampler_descriptor(image().sampler));
        }
        Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => {
            out.write(0, image_descriptor(image().image_view));
        }
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
            if let Some(format) = Format::from_vk(buffer().format).filter(|_| buffer().address != 0) {
                out.write(0, ImageDescriptor::texel_buffer(range(), format));
            }
        }
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER => out.write(0, BufferDescriptor::from(range())),
        _ => {}
    }
}

pub unsafe fn cmd_bind_descriptor_buffers(
    cmd: &mut CommandBuffer,
    count: u32,
    infos: *const vk::DescriptorBufferBindingInfoEXT,
) {
    for (bound, info) in cmd.descriptor_buffers.iter_mut().zip(slice(infos, count)) {
        *bound = Memory::containing(info.address).map_or(BufferRange::NULL, |all| all.skip(info.address - all.address));
    }
}

pub unsafe fn cmd_set_descriptor_buffer_offsets(
    cmd: &mut CommandBuffer,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    buffers: *const u32,
    offsets: *const u64,
) {
    for (index, (&buffer, &offset)) in (first as usize..).zip(slice(buffers, count).iter().zip(slice(offsets, count))) {
        let BufferRange { address, size } = cmd.descriptor_buffers[buffer as usize].slice(offset, MAX_SET_BYTES);
        cmd.bind_point(point).bind_set(index, BoundSet { address, size: size as u32, ..Default::default() });
    }
}

pub unsafe fn cmd_set_descriptor_buffer_offsets2(
    cmd: &mut CommandBuffer,
    info: &vk::SetDescriptorBufferOffsetsInfoEXT,
) {
    for point in bind_points(info.stage_flags) {
        let (buffers, offsets) = (info.p_buffer_indices, info.p_offsets);
        cmd_set_descriptor_buffer_offsets(cmd, point, info.layout, info.first_set, info.set_count, buffers, offsets);
    }
}

pub unsafe fn cmd_bind_descriptor_buffer_embedded_samplers(
    cmd: &mut CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    index: u32,
) {
    match layout.set(index).map(|layout| DescriptorSet::new(layout.clone(), 0)) {
        Some(Ok(set)) => bind_copy(cmd, point, index, &set),
        Some(Err(error)) => cmd.fail(error),
        None => {}
    }
}

pub unsafe fn cmd_bind_descriptor_buffer_embedded_samplers2(
    cmd: &mut CommandBuffer,
    info: &vk::BindDescriptorBufferEmbeddedSamplersInfoEXT,
) {
    for point in bind_points(info.stage_flags) {
        cmd_bind_descriptor_buffer_embedded_samplers(cmd, point, info.layout.object(), info.set);
    }
}
