//! Pipeline caches.

use std::ffi::c_void;

use ash::{prelude::VkResult, vk};

use crate::api::Device;
use crate::api::args::{bytes, slice, slice_mut};
use crate::api::handle::{Allocator, Handle, create, handles};
use crate::api::properties::{DEVICE_ID, VENDOR_ID, build_uuid};
use crate::kernel::cache::KernelCache;

handles!(PipelineCache => KernelCache);

fn header() -> Vec<u8> {
    let size = size_of::<vk::PipelineCacheHeaderVersionOne>() as u32;
    let fields = [size, vk::PipelineCacheHeaderVersion::ONE.as_raw() as u32, VENDOR_ID, DEVICE_ID];
    [fields.map(u32::to_le_bytes).as_flattened(), &build_uuid()].concat()
}

pub unsafe fn create_pipeline_cache(
    device: &Device,
    info: &vk::PipelineCacheCreateInfo,
    _: Allocator,
    out: &mut vk::PipelineCache,
) -> VkResult<()> {
    let entries = bytes(info.p_initial_data, info.initial_data_size).strip_prefix(&header()[..]);
    create(out, KernelCache::from_bytes(device.room_to_copy(entries.unwrap_or_default())?))
}

pub unsafe fn get_pipeline_cache_data(
    _: &Device,
    cache: &KernelCache,
    size: &mut usize,
    data: *mut c_void,
) -> VkResult<()> {
    let header = header();
    if data.is_null() {
        *size = header.len() + cache.data_size();
        return Ok(());
    }
    let room = slice_mut(data.cast(), std::mem::take(size));
    let (front, back) = room.split_at_mut_checked(header.len()).ok_or(vk::Result::INCOMPLETE)?;
    front.copy_from_slice(&header);
    let (written, whole) = cache.write_to(back);
    *size = header.len() + written;
    if whole { Ok(()) } else { Err(vk::Result::INCOMPLETE) }
}

pub unsafe fn merge_pipeline_caches(
    _: &Device,
    cache: &KernelCache,
    count: u32,
    sources: *const vk::PipelineCache,
) -> VkResult<()> {
    slice(sources, count).iter().for_each(|source| cache.merge(source.object()));
    Ok(())
}
