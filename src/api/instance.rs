//! Instances and their one physical device.

use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::args::{enumerate, enumerate_with, text};
use super::entry::Requirement;
use super::extensions;
use super::handle::{Allocator, Handle, LoaderSlot, create, handles};
use crate::diag::{Compat, Level, Messengers, config};

pub const API_VERSION: u32 = vk::make_api_version(0, 1, 4, 303);

/// What an instance shares with its physical device and its devices.
pub struct InstanceState {
    /// The minor Vulkan version that the application asked for.
    pub minor_version: u32,
    pub extensions: Vec<&'static str>,
    pub messengers: Arc<Messengers>,
}

#[repr(C)]
pub struct Instance {
    loader: LoaderSlot,
    pub state: Arc<InstanceState>,
    physical_device: Arc<PhysicalDevice>,
}

#[repr(C)]
pub struct PhysicalDevice {
    loader: LoaderSlot,
    pub instance: Arc<InstanceState>,
}

handles!(Instance => Instance, PhysicalDevice => PhysicalDevice);

impl InstanceState {
    /// Tells the application why a command fails with `code`.
    pub fn refuse(&self, code: vk::Result, cause: impl AsRef<str>) -> vk::Result {
        self.messengers.report(Level::Error, cause);
        self.messengers.deliver();
        code
    }
}

impl Instance {
    pub fn offers(&self, requirement: Requirement) -> bool {
        match requirement {
            Requirement::Core(_) => true,
            Requirement::Extension(name) => {
                self.state.extensions.contains(&name) || !extensions::INSTANCE.iter().any(|offered| offered.0 == name)
            }
        }
    }
}

pub fn enumerate_instance_version(version: &mut u32) -> VkResult<()> {
    *version = API_VERSION;
    Ok(())
}

pub unsafe fn create_instance(info: &vk::InstanceCreateInfo, _: Allocator, out: &mut vk::Instance) -> VkResult<()> {
    let application = info.p_application_info.as_ref().copied().unwrap_or_default();
    if text(application.p_engine_name).starts_with("wgpu") {
        explain_hidden_adapter();
    }
    let extensions =
        extensions::select(extensions::INSTANCE, info.pp_enabled_extension_names, info.enabled_extension_count);
    let state = Arc::new(InstanceState {
        minor_version: vk::api_version_minor(application.api_version),
        extensions: extensions.map_err(|_| vk::Result::ERROR_EXTENSION_NOT_PRESENT)?,
        messengers: Arc::default(),
    });
    let physical_device = Arc::new(PhysicalDevice { loader: LoaderSlot::default(), instance: state.clone() });
    create(out, Instance { loader: LoaderSlot::default(), state, physical_device })
}

/// wgpu drops an adapter with no conformance version without a word, which would leave its user at a loss.
fn explain_hidden_adapter() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    if !config().compat.contains(Compat::CONFORMANT) {
        let advice = "wgpu hides drivers that are not certified; set CRANEPIPE_COMPAT=conformant to use this one";
        ONCE.call_once(|| Messengers::default().report(Level::Warning, advice));
    }
}

pub unsafe fn destroy_instance(instance: vk::Instance, _: Allocator) {
    instance.release();
}

pub unsafe fn enumerate_physical_devices(
    instance: &Instance,
    count: &mut u32,
    out: *mut vk::PhysicalDevice,
) -> VkResult<()> {
    enumerate(count, out, [Handle::of(&*instance.physical_device)])
}

pub unsafe fn enumerate_physical_device_groups(
    instance: &Instance,
    count: &mut u32,
    out: *mut vk::PhysicalDeviceGroupProperties,
) -> VkResult<()> {
    enumerate_with(count, out, [&instance.physical_device], |group, device| {
        *group =
            vk::PhysicalDeviceGroupProperties { p_next: group.p_next, physical_device_count: 1, ..Default::default() };
        group.physical_devices[0] = Handle::of(&**device);
    })
}

pub fn get_physical_device_tool_properties(
    _: &PhysicalDevice,
    count: &mut u32,
    _: *mut vk::PhysicalDeviceToolProperties,
) -> VkResult<()> {
    *count = 0;
    Ok(())
}
