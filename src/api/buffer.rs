//! Buffers.

use ash::{prelude::VkResult, vk};

use super::args::{find, slice};
use super::handle::{Allocator, Handle, create, handles};
use super::memory::{external_properties, report_bound, write_requirements};
use super::{Device, PhysicalDevice};
use crate::resource::{Buffer, BufferRange, Memory, READ_PADDING};

handles!(Buffer => Buffer);

/// A cache line, so that whole vectors do not straddle two.
const ALIGNMENT: u64 = 64;
/// Shaders reach into a buffer with signed 32-bit offsets, also from its device address.
pub const MAX_BUFFER_SIZE: u64 = 1 << 31;

/// Part of a buffer whose handle may be null.
#[inline]
pub unsafe fn buffer_range(buffer: vk::Buffer, offset: u64, size: u64) -> BufferRange {
    match buffer.get().map(Buffer::range) {
        Some(whole) if offset <= whole.size => whole.slice(offset, size),
        _ => {
            std::hint::cold_path();
            BufferRange::NULL
        }
    }
}

/// The ranges in parallel arrays of buffers, offsets and sizes. Missing offsets are zero and sizes whole.
pub unsafe fn buffer_ranges(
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

/// Kernels read a little past the end of a buffer. The driver pads its own memory, but cannot pad the application's.
unsafe fn memory_size(info: &vk::BufferCreateInfo) -> u64 {
    let types = find::<vk::ExternalMemoryBufferCreateInfo>(info.p_next).map(|it| it.handle_types).unwrap_or_default();
    let borrows = types.contains(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT);
    info.size.saturating_add(if borrows { READ_PADDING as u64 } else { 0 })
}

pub unsafe fn create_buffer(
    _: &Device,
    info: &vk::BufferCreateInfo,
    _: Allocator,
    out: &mut vk::Buffer,
) -> VkResult<()> {
    if info.size > MAX_BUFFER_SIZE {
        return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    }
    create(out, Buffer::new(info.size, memory_size(info)))
}

pub unsafe fn get_buffer_memory_requirements(_: &Device, buffer: &Buffer, out: &mut vk::MemoryRequirements) {
    let mut requirements = vk::MemoryRequirements2::default();
    write_requirements(&mut requirements, buffer.memory_size, ALIGNMENT);
    *out = requirements.memory_requirements;
}

pub unsafe fn get_buffer_memory_requirements2(
    _: &Device,
    info: &vk::BufferMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    write_requirements(out, info.buffer.object().memory_size, ALIGNMENT);
}

pub unsafe fn get_device_buffer_memory_requirements(
    _: &Device,
    info: &vk::DeviceBufferMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    write_requirements(out, memory_size(&*info.p_create_info), ALIGNMENT);
}

pub fn bind_buffer_memory(_: &Device, buffer: &Buffer, memory: &Memory, offset: u64) -> VkResult<()> {
    buffer.bind(memory.address() + offset);
    Ok(())
}

pub unsafe fn bind_buffer_memory2(device: &Device, count: u32, infos: *const vk::BindBufferMemoryInfo) -> VkResult<()> {
    slice(infos, count).iter().try_for_each(|info| {
        report_bound(info.p_next);
        bind_buffer_memory(device, info.buffer.object(), info.memory.object(), info.memory_offset)
    })
}

pub unsafe fn get_buffer_device_address(_: &Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
    info.buffer.object().range().address
}

pub fn get_physical_device_external_buffer_properties(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceExternalBufferInfo,
    out: &mut vk::ExternalBufferProperties,
) {
    out.external_memory_properties = external_properties(info.handle_type);
}
