//! The one queue family, and submission to its one queue.

use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::PhysicalDevice;
use super::args::{enumerate, enumerate_with, find, find_mut, slice};
use super::handle::{Handle, LoaderSlot, handles};
use crate::device::{self, Submission, SyncObject, SyncPoint};
use crate::diag::{Hub, Level, Messengers};
use crate::render::graphics::Renderer;

/// Every command here ends by giving the application's messengers what shaders have printed.
#[repr(C)]
pub struct Queue {
    loader: LoaderSlot,
    inner: device::Queue,
    messengers: Arc<Messengers>,
}

handles!(Queue => Queue);

const FAMILY: vk::QueueFamilyProperties = vk::QueueFamilyProperties {
    queue_flags: vk::QueueFlags::from_raw(
        vk::QueueFlags::GRAPHICS.as_raw() | vk::QueueFlags::COMPUTE.as_raw() | vk::QueueFlags::TRANSFER.as_raw(),
    ),
    queue_count: 1,
    timestamp_valid_bits: 64,
    min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
};

impl Queue {
    pub fn new(hub: Arc<Hub>, renderer: Renderer) -> Self {
        Self {
            loader: LoaderSlot::default(),
            messengers: hub.messengers().clone(),
            inner: device::Queue::new(hub, renderer),
        }
    }

    /// Comes before any batch, since a submission that fails must leave everything as it was.
    unsafe fn rehearse(&self, mut buffers: impl Iterator<Item = vk::CommandBuffer>) -> VkResult<()> {
        buffers.try_for_each(|buffer| device::rehearse(buffer.object().recording())).inspect_err(|error| {
            let cause = format!("nothing was submitted: compiling a kernel failed with VK_{error:?}");
            self.messengers.report(Level::Error, cause);
            self.messengers.deliver();
        })
    }

    /// Submits the batches in order, and signals the fence after the last.
    pub unsafe fn submit(
        &self,
        batches: impl IntoIterator<Item = Submission>,
        fence: Option<&SyncObject>,
    ) -> VkResult<()> {
        let mut batches = batches.into_iter();
        let mut last = batches.next().unwrap_or_default();
        let result = batches.try_for_each(|next| self.inner.submit(std::mem::replace(&mut last, next)));
        last.signals.extend(fence.map(|fence| fence.point(1)));
        self.delivering(result.and_then(|()| self.inner.submit(last)).and_then(|()| self.inner.status()))
    }

    /// Blocks until `ready` holds. Fails with `TIMEOUT`, or because the device is lost.
    pub fn wait(&self, nanoseconds: u64, ready: impl Fn() -> bool) -> VkResult<()> {
        self.delivering(self.inner.wait(nanoseconds, ready))
    }

    /// See [`device::Queue::wait_out_of_turn`].
    pub fn wait_out_of_turn(&self, waits: &[SyncPoint]) -> VkResult<()> {
        self.delivering(self.inner.wait_out_of_turn(waits))
    }

    /// The result of a status query: `pending` unless the work is `done` or the device is lost.
    pub fn status(&self, done: bool, pending: vk::Result) -> VkResult<()> {
        self.delivering(self.inner.status().and(if done { Ok(()) } else { Err(pending) }))
    }

    pub fn poll(&self, timeline: &device::Timeline) -> bool {
        self.inner.poll(timeline)
    }

    fn delivering(&self, result: VkResult<()>) -> VkResult<()> {
        self.messengers.deliver();
        result
    }
}

pub unsafe fn get_physical_device_queue_family_properties(
    _: &PhysicalDevice,
    count: &mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    _ = enumerate(count, out, [FAMILY]);
}

pub unsafe fn get_physical_device_queue_family_properties2(
    _: &PhysicalDevice,
    count: &mut u32,
    out: *mut vk::QueueFamilyProperties2,
) {
    use vk::QueueGlobalPriorityKHR as Priority;
    _ = enumerate_with(count, out, [FAMILY], |out, family| {
        out.queue_family_properties = family;
        if let Some(global) = find_mut::<vk::QueueFamilyGlobalPriorityPropertiesKHR>(out.p_next) {
            // Priorities are hints that the system's scheduler never sees, so each is accepted.
            *global = global.priorities(&[Priority::LOW, Priority::MEDIUM, Priority::HIGH, Priority::REALTIME]);
        }
    });
}

pub unsafe fn queue_submit(
    queue: &Queue,
    count: u32,
    infos: *const vk::SubmitInfo,
    fence: Option<&SyncObject>,
) -> VkResult<()> {
    let buffers = |info: &vk::SubmitInfo| slice(info.p_command_buffers, info.command_buffer_count).iter().copied();
    queue.rehearse(slice(infos, count).iter().flat_map(buffers))?;
    let batch = |info: &vk::SubmitInfo| {
        let values = find::<vk::TimelineSemaphoreSubmitInfo>(info.p_next).copied().unwrap_or_default();
        let paired = |semaphores, count, values, value_count: u32| {
            let values = slice::<u64>(values, value_count).iter().copied().chain(std::iter::repeat(0));
            slice::<vk::Semaphore>(semaphores, count).iter().copied().zip(values)
        };
        submission(
            paired(
                info.p_wait_semaphores,
                info.wait_semaphore_count,
                values.p_wait_semaphore_values,
                values.wait_semaphore_value_count,
            ),
            buffers(info),
            paired(
                info.p_signal_semaphores,
                info.signal_semaphore_count,
                values.p_signal_semaphore_values,
                values.signal_semaphore_value_count,
            ),
        )
    };
    queue.submit(slice(infos, count).iter().map(batch), fence)
}

pub unsafe fn queue_submit2(
    queue: &Queue,
    count: u32,
    infos: *const vk::SubmitInfo2,
    fence: Option<&SyncObject>,
) -> VkResult<()> {
    let buffers = |info: &vk::SubmitInfo2| {
        let infos = info.p_command_buffer_infos.cast::<vk::CommandBufferSubmitInfo<'static>>();
        slice(infos, info.command_buffer_info_count).iter().map(|info| info.command_buffer)
    };
    queue.rehearse(slice(infos, count).iter().flat_map(buffers))?;
    let pair = |info: &vk::SemaphoreSubmitInfo| (info.semaphore, info.value);
    let batch = |info: &vk::SubmitInfo2| {
        submission(
            slice(info.p_wait_semaphore_infos, info.wait_semaphore_info_count).iter().map(pair),
            buffers(info),
            slice(info.p_signal_semaphore_infos, info.signal_semaphore_info_count).iter().map(pair),
        )
    };
    queue.submit(slice(infos, count).iter().map(batch), fence)
}

unsafe fn submission(
    waits: impl Iterator<Item = (vk::Semaphore, u64)>,
    buffers: impl Iterator<Item = vk::CommandBuffer>,
    signals: impl Iterator<Item = (vk::Semaphore, u64)>,
) -> Submission {
    Submission {
        waits: waits.map(|(semaphore, value)| semaphore.object().wait_point(value)).collect(),
        recordings: buffers.map(|buffer| buffer.object().recording().clone()).collect(),
        action: None,
        signals: signals.map(|(semaphore, value)| semaphore.object().point(value)).collect(),
    }
}

pub fn queue_wait_idle(queue: &Queue) -> VkResult<()> {
    queue.delivering(queue.inner.wait_idle())
}

pub fn queue_bind_sparse(queue: &Queue, _: u32, _: *const vk::BindSparseInfo, _: vk::Fence) -> VkResult<()> {
    queue.messengers.report(crate::diag::Level::Error, "sparse binding is not supported");
    queue.delivering(Err(vk::Result::ERROR_FEATURE_NOT_PRESENT))
}
