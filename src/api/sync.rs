//! Fences, semaphores, events and barriers.

use std::os::fd::IntoRawFd;

use ash::{prelude::VkResult, vk};
use smallvec::SmallVec;

use super::args::{find, slice};
use super::handle::{Allocator, Handle, create, handles, share};
use super::{CommandBuffer, Device, PhysicalDevice};
use crate::device::{Command, SyncObject, SyncPoint, Timeline};

handles!(Fence => SyncObject, Semaphore => SyncObject, Event => Timeline);

fn timeline(value: u64, exportable: bool) -> VkResult<Timeline> {
    if exportable { Timeline::exportable(value) } else { Ok(Timeline::new(value)) }
}

fn wait(device: &Device, points: impl Iterator<Item = SyncPoint>, all: bool, timeout: u64) -> VkResult<()> {
    let points: SmallVec<[_; 4]> = points.collect();
    device.queue.wait(timeout, || match all {
        true => points.iter().all(SyncPoint::is_reached),
        false => points.iter().any(SyncPoint::is_reached),
    })
}

pub unsafe fn create_fence(_: &Device, info: &vk::FenceCreateInfo, _: Allocator, out: &mut vk::Fence) -> VkResult<()> {
    let exportable =
        find::<vk::ExportFenceCreateInfo>(info.p_next).is_some_and(|export| !export.handle_types.is_empty());
    let signalled = info.flags.contains(vk::FenceCreateFlags::SIGNALED);
    create(out, SyncObject::new(timeline(signalled.into(), exportable)?, true))
}

pub unsafe fn reset_fences(_: &Device, count: u32, fences: *const vk::Fence) -> VkResult<()> {
    slice(fences, count).iter().for_each(|fence| fence.object().reset());
    Ok(())
}

pub fn get_fence_status(device: &Device, fence: &SyncObject) -> VkResult<()> {
    device.queue.status(device.queue.poll(&fence.timeline()), vk::Result::NOT_READY)
}

pub unsafe fn wait_for_fences(
    device: &Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> VkResult<()> {
    wait(device, slice(fences, count).iter().map(|fence| fence.object().point(1)), all != 0, timeout)
}

pub unsafe fn create_semaphore(
    _: &Device,
    info: &vk::SemaphoreCreateInfo,
    _: Allocator,
    out: &mut vk::Semaphore,
) -> VkResult<()> {
    let export = find::<vk::ExportSemaphoreCreateInfo>(info.p_next);
    let kind = find::<vk::SemaphoreTypeCreateInfo>(info.p_next);
    let initial = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE).map(|kind| kind.initial_value);
    let timeline = timeline(initial.unwrap_or(0), export.is_some_and(|export| !export.handle_types.is_empty()))?;
    create(out, SyncObject::new(timeline, initial.is_none()))
}

pub fn get_semaphore_counter_value(device: &Device, semaphore: &SyncObject, out: &mut u64) -> VkResult<()> {
    *out = semaphore.timeline().value();
    device.queue.status(true, vk::Result::SUCCESS)
}

pub unsafe fn signal_semaphore(_: &Device, info: &vk::SemaphoreSignalInfo) -> VkResult<()> {
    info.semaphore.object().point(info.value).signal();
    Ok(())
}

pub unsafe fn wait_semaphores(device: &Device, info: &vk::SemaphoreWaitInfo, timeout: u64) -> VkResult<()> {
    let pairs = slice(info.p_semaphores, info.semaphore_count).iter().zip(slice(info.p_values, info.semaphore_count));
    let points = pairs.map(|(semaphore, &value)| semaphore.object().point(value));
    wait(device, points, !info.flags.contains(vk::SemaphoreWaitFlags::ANY), timeout)
}

pub fn get_physical_device_external_fence_properties(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceExternalFenceInfo,
    out: &mut vk::ExternalFenceProperties,
) {
    use vk::ExternalFenceFeatureFlags as Features;
    let types = info.handle_type & vk::ExternalFenceHandleTypeFlags::OPAQUE_FD;
    let features = if types.is_empty() { Features::empty() } else { Features::EXPORTABLE | Features::IMPORTABLE };
    *out =
        out.export_from_imported_handle_types(types).compatible_handle_types(types).external_fence_features(features);
}

pub fn get_physical_device_external_semaphore_properties(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceExternalSemaphoreInfo,
    out: &mut vk::ExternalSemaphoreProperties,
) {
    use vk::ExternalSemaphoreFeatureFlags as Features;
    let types = info.handle_type & vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
    let features = if types.is_empty() { Features::empty() } else { Features::EXPORTABLE | Features::IMPORTABLE };
    *out = out
        .export_from_imported_handle_types(types)
        .compatible_handle_types(types)
        .external_semaphore_features(features);
}

pub unsafe fn get_fence_fd(_: &Device, info: &vk::FenceGetFdInfoKHR, out: &mut i32) -> VkResult<()> {
    info.fence.object().timeline().export().map(|fd| *out = fd.into_raw_fd())
}

pub unsafe fn get_semaphore_fd(_: &Device, info: &vk::SemaphoreGetFdInfoKHR, out: &mut i32) -> VkResult<()> {
    info.semaphore.object().timeline().export().map(|fd| *out = fd.into_raw_fd())
}

pub unsafe fn import_fence_fd(_: &Device, info: &vk::ImportFenceFdInfoKHR) -> VkResult<()> {
    let temporary = info.flags.contains(vk::FenceImportFlags::TEMPORARY);
    Timeline::import(info.fd).map(|timeline| info.fence.object().import(timeline, temporary))
}

pub unsafe fn import_semaphore_fd(_: &Device, info: &vk::ImportSemaphoreFdInfoKHR) -> VkResult<()> {
    let temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    Timeline::import(info.fd).map(|timeline| info.semaphore.object().import(timeline, temporary))
}

pub fn create_event(_: &Device, _: &vk::EventCreateInfo, _: Allocator, out: &mut vk::Event) -> VkResult<()> {
    create(out, Timeline::new(0))
}

pub fn get_event_status(device: &Device, event: &Timeline) -> VkResult<()> {
    let status = if device.queue.poll(event) { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET };
    device.queue.status(false, status)
}

pub fn set_event(_: &Device, event: &Timeline) -> VkResult<()> {
    event.set(1);
    Ok(())
}

pub fn reset_event(_: &Device, event: &Timeline) -> VkResult<()> {
    event.reset();
    Ok(())
}

// Commands run in order and memory is coherent, so stages, accesses and layouts carry no meaning below.

/// Also serves the original command.
pub unsafe fn cmd_set_event2(cmd: &mut CommandBuffer, event: &Timeline) {
    cmd.record(Command::SetEvent(share(event), true));
}

/// Also serves the original command.
pub unsafe fn cmd_reset_event2(cmd: &mut CommandBuffer, event: &Timeline) {
    cmd.record(Command::SetEvent(share(event), false));
}

/// Also serves the original command, whose first three parameters are the same.
pub unsafe fn cmd_wait_events2(cmd: &mut CommandBuffer, count: u32, events: *const vk::Event) {
    slice(events, count).iter().for_each(|event| cmd.record(Command::WaitEvent(event.share())));
}

/// Also serves the original command.
#[inline]
pub fn cmd_pipeline_barrier2(cmd: &mut CommandBuffer) {
    cmd.barrier();
}
