//! Queries and timestamps.

use std::ffi::c_void;

use ash::{prelude::VkResult, vk};

use super::args::{enumerate, slice, slice_mut};
use super::handle::{Allocator, create, handles, share};
use super::{CommandBuffer, Device, PhysicalDevice};
use crate::device::{Command, Query, QueryKind, QueryPool, QueryResults, clock};
use crate::resource::{Buffer, BufferRange};

handles!(QueryPool => QueryPool);

pub fn create_query_pool(
    device: &Device,
    info: &vk::QueryPoolCreateInfo,
    _: Allocator,
    out: &mut vk::QueryPool,
) -> VkResult<()> {
    let kind = match info.query_type {
        vk::QueryType::OCCLUSION => QueryKind::Occlusion,
        vk::QueryType::TIMESTAMP => QueryKind::Timestamp,
        vk::QueryType::PIPELINE_STATISTICS => QueryKind::Statistics(info.pipeline_statistics),
        vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => QueryKind::TransformFeedback,
        vk::QueryType::PRIMITIVES_GENERATED_EXT => QueryKind::PrimitivesGenerated,
        other => return Err(device.refuse(vk::Result::ERROR_UNKNOWN, format!("{other:?} queries are not supported"))),
    };
    create(out, QueryPool::new(kind, info.query_count)?)
}

pub fn reset_query_pool(_: &Device, pool: &QueryPool, first: u32, count: u32) {
    pool.reset(first, count);
}

pub unsafe fn get_query_pool_results(
    device: &Device,
    pool: &QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: u64,
    flags: vk::QueryResultFlags,
) -> VkResult<()> {
    if flags.contains(vk::QueryResultFlags::WAIT) {
        device.queue.wait(u64::MAX, || pool.are_available(first, count))?;
    }
    let destination = BufferRange { address: data as u64, size: size as u64 };
    device.queue.status(pool.copy(&QueryResults { first, count, destination, stride, flags }), vk::Result::NOT_READY)
}

pub unsafe fn cmd_reset_query_pool(cmd: &mut CommandBuffer, pool: &QueryPool, first: u32, count: u32) {
    cmd.record(Command::ResetQueries { pool: share(pool), first, count });
}

pub unsafe fn cmd_begin_query(cmd: &mut CommandBuffer, pool: &QueryPool, index: u32, flags: vk::QueryControlFlags) {
    cmd_begin_query_indexed(cmd, pool, index, flags, 0);
}

pub unsafe fn cmd_begin_query_indexed(
    cmd: &mut CommandBuffer,
    pool: &QueryPool,
    index: u32,
    _: vk::QueryControlFlags,
    stream: u32,
) {
    cmd.record(Command::BeginQuery(Query { pool: share(pool), index }, stream));
}

/// Also serves the indexed command: the query remembers its stream.
pub unsafe fn cmd_end_query(cmd: &mut CommandBuffer, pool: &QueryPool, index: u32) {
    cmd.record(Command::EndQuery(Query { pool: share(pool), index }));
}

pub unsafe fn cmd_write_timestamp(cmd: &mut CommandBuffer, _: vk::PipelineStageFlags, pool: &QueryPool, index: u32) {
    cmd_write_timestamp2(cmd, vk::PipelineStageFlags2::ALL_COMMANDS, pool, index);
}

pub unsafe fn cmd_write_timestamp2(cmd: &mut CommandBuffer, _: vk::PipelineStageFlags2, pool: &QueryPool, index: u32) {
    cmd.record(Command::WriteTimestamp(Query { pool: share(pool), index }));
}

pub unsafe fn cmd_copy_query_pool_results(
    cmd: &mut CommandBuffer,
    pool: &QueryPool,
    first: u32,
    count: u32,
    buffer: &Buffer,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    let results = QueryResults { first, count, destination: buffer.range().skip(offset), stride, flags };
    cmd.record(Command::CopyQueries(share(pool), results));
}

pub unsafe fn get_physical_device_calibrateable_time_domains(
    _: &PhysicalDevice,
    count: &mut u32,
    out: *mut vk::TimeDomainKHR,
) -> VkResult<()> {
    use vk::TimeDomainKHR as Domain;
    enumerate(count, out, [Domain::DEVICE, Domain::CLOCK_MONOTONIC, Domain::CLOCK_MONOTONIC_RAW])
}

pub unsafe fn get_calibrated_timestamps(
    _: &Device,
    count: u32,
    infos: *const vk::CalibratedTimestampInfoKHR,
    timestamps: *mut u64,
    max_deviation: &mut u64,
) -> VkResult<()> {
    let start = clock(libc::CLOCK_MONOTONIC);
    for (info, timestamp) in slice(infos, count).iter().zip(slice_mut(timestamps, count)) {
        let raw = info.time_domain == vk::TimeDomainKHR::CLOCK_MONOTONIC_RAW;
        *timestamp = if raw { clock(libc::CLOCK_MONOTONIC_RAW) } else { start };
    }
    *max_deviation = clock(libc::CLOCK_MONOTONIC) - start + 1;
    Ok(())
}
