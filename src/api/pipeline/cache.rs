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
    _: &Device,
    info: &vk::PipelineCacheCreateInfo,
    _: Allocator,
    out: &mut vk::PipelineCache,
) -> VkResult<()> {
    let entries = bytes(info.p_initial_data, info.initial_data_size).strip_prefix(&header()[..]);
    create(out, KernelCache::from_bytes(entries.unwrap_or_default()))
}

pub unsafe fn get_pipeline_cache_data(
    _: &Device,
    cache: &KernelCache,
    size: &mut usize,
    data: *mut c_void,
) -> VkResult<()> {
    let header = header();
    let room = if data.is_null() { usize::MAX } else { std::mem::take(size) };
    let (entries, whole) = cache.to_bytes(room.checked_sub(header.len()).ok_or(vk::Result::INCOMPLETE)?);
    *size = header.len() + entries.len();
    if let Some((front, back)) = slice_mut(data.cast(), *size).split_at_mut_checked(header.len()) {
        front.copy_from_slice(&header);
        back.copy_from_slice(&entries);
    }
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
