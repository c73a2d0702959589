//! Compute pipelines.

use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::{Header, Kind, create_all, shader};
use crate::api::Device;
use crate::api::args::slice;
use crate::api::handle::{Allocator, Handle};
use crate::render::dispatch::ComputeProgram;

pub unsafe fn create_compute_pipelines(
    device: &Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> VkResult<()> {
    let header =
        |info: &vk::ComputePipelineCreateInfo| Header { next: info.p_next, flags: info.flags, has_shaders: true };
    create_all(device, cache, slice(infos, count), out, header, |info, log| {
        let shader = shader::Code::of_stage(device, &info.stage)?.translate(info.stage.stage, log)?;
        Ok(Kind::Compute(Arc::new(ComputeProgram::new(&shader, info.layout.object(), log)?)))
    })
}
