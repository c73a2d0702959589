//! Pipeline caches. Kernels hold addresses of this process, so a cache stores only its header and reads nothing back.

use std::ffi::c_void;

use ash::{prelude::VkResult, vk};

use crate::api::Device;
use crate::api::handle::{Allocator, create, handles};
use crate::api::properties::{DEVICE_ID, VENDOR_ID, driver_uuid};

pub struct PipelineCache;

handles!(PipelineCache => PipelineCache);

pub fn create_pipeline_cache(
    _: &Device,
    _: &vk::PipelineCacheCreateInfo,
    _: Allocator,
    out: &mut vk::PipelineCache,
) -> VkResult<()> {
    create(out, PipelineCache)
}

pub unsafe fn get_pipeline_cache_data(
    _: &Device,
    _: &PipelineCache,
    size: &mut usize,
    data: *mut c_void,
) -> VkResult<()> {
    const HEADER_SIZE: usize = size_of::<vk::PipelineCacheHeaderVersionOne>();
    if !data.is_null() {
        if *size < HEADER_SIZE {
            *size = 0;
            return Err(vk::Result::INCOMPLETE);
        }
        data.cast::<vk::PipelineCacheHeaderVersionOne>().write_unaligned(vk::PipelineCacheHeaderVersionOne {
            header_size: HEADER_SIZE as u32,
            header_version: vk::PipelineCacheHeaderVersion::ONE,
            vendor_id: VENDOR_ID,
            device_id: DEVICE_ID,
            pipeline_cache_uuid: driver_uuid(),
        });
    }
    *size = HEADER_SIZE;
    Ok(())
}
