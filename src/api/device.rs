//! Logical devices.

use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::args::slice;
use super::entry::Requirement;
use super::handle::{Allocator, Handle, LoaderSlot, create, handles};
use super::instance::InstanceState;
use super::{PhysicalDevice, Queue, extensions, features};
use crate::diag::{Hub, debugger};
use crate::render::graphics::Renderer;

#[repr(C)]
pub struct Device {
    loader: LoaderSlot,
    pub instance: Arc<InstanceState>,
    pub hub: Arc<Hub>,
    pub queue: Arc<Queue>,
    queue_flags: vk::DeviceQueueCreateFlags,
    extensions: Vec<&'static str>,
}

handles!(Device => Device);

impl Device {
    pub fn offers(&self, requirement: Requirement) -> bool {
        match requirement {
            Requirement::Core(minor) => minor <= self.instance.minor_version,
            Requirement::Extension(name) => self.extensions.contains(&name) || self.instance.extensions.contains(&name),
        }
    }

    /// Tells the application why a command fails with `code`.
    pub fn refuse(&self, code: vk::Result, cause: impl AsRef<str>) -> vk::Result {
        self.instance.refuse(code, cause)
    }

    /// Fails unless the host has room for a copy of the application's `data`.
    pub fn room_to_copy<'a>(&self, data: &'a [u8]) -> VkResult<&'a [u8]> {
        let cause = || format!("there is no memory for a copy of {} bytes", data.len());
        let refusal = || self.refuse(vk::Result::ERROR_OUT_OF_HOST_MEMORY, cause());
        crate::heap::has_room(data.len()).then_some(data).ok_or_else(refusal)
    }
}

pub unsafe fn create_device(
    physical: &PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    _: Allocator,
    out: &mut vk::Device,
) -> VkResult<()> {
    let instance = physical.instance.clone();
    let extensions =
        extensions::select(extensions::DEVICE, info.pp_enabled_extension_names, info.enabled_extension_count).map_err(
            |name| instance.refuse(vk::Result::ERROR_EXTENSION_NOT_PRESENT, format!("{name} is not supported")),
        )?;
    if let Some(name) = features::first_unsupported(info) {
        return Err(instance.refuse(vk::Result::ERROR_FEATURE_NOT_PRESENT, format!("feature {name} is not supported")));
    }
    let queues = slice(info.p_queue_create_infos, info.queue_create_info_count);
    let queue_flags = queues.first().map(|queue| queue.flags).unwrap_or_default();
    debugger::start();
    let hub = Hub::new(instance.messengers.clone());
    if extensions.contains(&"VK_CRANEPIPE_pipeline_log") {
        hub.keep_history();
    }
    let renderer = Renderer::new(extensions.contains(&"VK_EXT_depth_range_unrestricted"));
    let queue = Arc::new(Queue::new(hub.clone(), renderer));
    create(out, Device { loader: LoaderSlot::default(), instance, hub, queue, queue_flags, extensions })
}

pub unsafe fn destroy_device(device: vk::Device, _: Allocator) {
    let Some(hub) = device.get().map(|device| device.hub.clone()) else { return };
    device.release();
    hub.close();
    hub.messengers().deliver();
}

pub fn get_device_queue(device: &Device, _family: u32, _index: u32, out: &mut vk::Queue) {
    *out = Handle::of(&*device.queue);
}

pub fn get_device_queue2(device: &Device, info: &vk::DeviceQueueInfo2, out: &mut vk::Queue) {
    *out = if info.flags == device.queue_flags { Handle::of(&*device.queue) } else { vk::Queue::null() };
}

pub fn device_wait_idle(device: &Device) -> VkResult<()> {
    super::queue::queue_wait_idle(&device.queue)
}
