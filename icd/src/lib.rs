//! The three symbols that the Vulkan loader looks for.

use std::ffi::c_char;

use cranepipe::api::{self, Instance};

type Function = Option<unsafe extern "system" fn()>;

#[unsafe(no_mangle)]
pub extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(version: &mut u32) -> i32 {
    api::negotiate_loader_interface_version(version).map_or_else(|error| error.as_raw(), |()| 0)
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(instance: Option<&Instance>, name: *const c_char) -> Function {
    // SAFETY: passed on to the caller.
    unsafe { api::get_instance_proc_addr(instance, name) }
}

/// # Safety
/// `name` is a C string.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(instance: &Instance, name: *const c_char) -> Function {
    // SAFETY: passed on to the caller.
    unsafe { api::get_physical_device_proc_addr(instance, name) }
}
