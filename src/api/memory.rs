//! Device memory: one heap and one type, all of it host memory.

use std::ffi::c_void;
use std::os::fd::IntoRawFd;

use ash::{prelude::VkResult, vk};

use super::args::{find, find_mut};
use super::capacity::{available_bytes, heap_size};
use super::handle::{Allocator, Handle, create, handles};
use super::{Device, PhysicalDevice};
use crate::resource::Memory;

handles!(DeviceMemory => Memory);

const MEMORY_TYPE_BITS: u32 = 1;

pub fn get_physical_device_memory_properties(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
    use vk::MemoryPropertyFlags as Flags;
    let property_flags = Flags::DEVICE_LOCAL | Flags::HOST_VISIBLE | Flags::HOST_COHERENT | Flags::HOST_CACHED;
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_types(&[vk::MemoryType { property_flags, heap_index: 0 }])
        .memory_heaps(&[vk::MemoryHeap { size: heap_size(), flags: vk::MemoryHeapFlags::DEVICE_LOCAL }]);
}

pub unsafe fn get_physical_device_memory_properties2(
    physical: &PhysicalDevice,
    out: &mut vk::PhysicalDeviceMemoryProperties2,
) {
    get_physical_device_memory_properties(physical, &mut out.memory_properties);
    if let Some(budget) = find_mut::<vk::PhysicalDeviceMemoryBudgetPropertiesEXT>(out.p_next) {
        (budget.heap_usage, budget.heap_budget) = Default::default();
        budget.heap_usage[0] = Memory::bytes_in_use();
        budget.heap_budget[0] = (Memory::bytes_in_use() + available_bytes()).clamp(1, heap_size());
    }
}

pub unsafe fn allocate_memory(
    _: &Device,
    info: &vk::MemoryAllocateInfo,
    _: Allocator,
    out: &mut vk::DeviceMemory,
) -> VkResult<()> {
    let size = info.allocation_size;
    let file = find::<vk::ImportMemoryFdInfoKHR>(info.p_next).filter(|import| !import.handle_type.is_empty());
    let host = find::<vk::ImportMemoryHostPointerInfoEXT>(info.p_next).filter(|import| !import.handle_type.is_empty());
    let export = find::<vk::ExportMemoryAllocateInfo>(info.p_next).filter(|export| !export.handle_types.is_empty());
    let memory = match (file, host) {
        (Some(file), _) => Memory::import(file.fd, size)?,
        (_, Some(host)) => Memory::borrow(host.p_host_pointer.cast(), size),
        _ if size > heap_size() => return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY),
        _ if export.is_some() => Memory::allocate_shared(size)?,
        _ => Memory::allocate(size)?,
    };
    let flags = find::<vk::MemoryAllocateFlagsInfo>(info.p_next).map(|info| info.flags).unwrap_or_default();
    create(
        out,
        if flags.contains(vk::MemoryAllocateFlags::DEVICE_ADDRESS) { memory.with_device_addresses() } else { memory },
    )
}

pub fn map_memory(
    _: &Device,
    memory: &Memory,
    offset: u64,
    _: u64,
    _: vk::MemoryMapFlags,
    out: &mut *mut c_void,
) -> VkResult<()> {
    *out = memory.range().skip(offset).as_ptr().cast();
    Ok(())
}

pub unsafe fn map_memory2(device: &Device, info: &vk::MemoryMapInfoKHR, out: &mut *mut c_void) -> VkResult<()> {
    map_memory(device, info.memory.object(), info.offset, info.size, info.flags, out)
}

/// Answers `vkGet*MemoryRequirements2`.
pub unsafe fn write_requirements(out: &mut vk::MemoryRequirements2, size: u64, alignment: u64) {
    out.memory_requirements = vk::MemoryRequirements { size, alignment, memory_type_bits: MEMORY_TYPE_BITS };
    if let Some(dedicated) = find_mut::<vk::MemoryDedicatedRequirements>(out.p_next) {
        *dedicated = dedicated.prefers_dedicated_allocation(false).requires_dedicated_allocation(false);
    }
}

/// Answers the `VkBindMemoryStatus` in the chain of one binding, which cannot fail.
pub unsafe fn report_bound(next: *const c_void) {
    if let Some(status) = find::<vk::BindMemoryStatusKHR>(next) {
        *status.p_result = vk::Result::SUCCESS;
    }
}

/// What buffers and images can do with one external handle type. The features are empty if it is not supported.
pub fn external_properties(handle_type: vk::ExternalMemoryHandleTypeFlags) -> vk::ExternalMemoryProperties {
    use vk::{ExternalMemoryFeatureFlags as Features, ExternalMemoryHandleTypeFlags as Type};
    let (external_memory_features, export_from_imported_handle_types) = match handle_type {
        Type::OPAQUE_FD => (Features::EXPORTABLE | Features::IMPORTABLE, handle_type),
        Type::HOST_ALLOCATION_EXT => (Features::IMPORTABLE, Type::empty()),
        _ => Default::default(),
    };
    vk::ExternalMemoryProperties {
        external_memory_features,
        export_from_imported_handle_types,
        compatible_handle_types: handle_type,
    }
}

pub unsafe fn get_memory_fd(_: &Device, info: &vk::MemoryGetFdInfoKHR, out: &mut i32) -> VkResult<()> {
    info.memory.object().export().map(|fd| *out = fd.into_raw_fd())
}

/// Opaque descriptors, the only kind that we import, may not be asked about.
pub fn get_memory_fd_properties(_: &Device) -> VkResult<()> {
    Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)
}

pub fn get_memory_host_pointer_properties(
    _: &Device,
    handle_type: vk::ExternalMemoryHandleTypeFlags,
    _: *const c_void,
    out: &mut vk::MemoryHostPointerPropertiesEXT,
) -> VkResult<()> {
    if handle_type != vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT {
        return Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE);
    }
    out.memory_type_bits = MEMORY_TYPE_BITS;
    Ok(())
}

pub fn get_device_memory_commitment(_: &Device, memory: &Memory, out: &mut u64) {
    *out = memory.range().size;
}

pub fn get_device_group_peer_memory_features(_: &Device, _: u32, _: u32, _: u32, out: &mut vk::PeerMemoryFeatureFlags) {
    use vk::PeerMemoryFeatureFlags as Flags;
    *out = Flags::COPY_SRC | Flags::COPY_DST | Flags::GENERIC_SRC | Flags::GENERIC_DST;
}
