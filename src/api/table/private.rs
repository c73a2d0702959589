//! Commands outside the Vulkan registry.

use crate::api::entry::{Requirement::*, entry_points};
use crate::api::*;

entry_points! {
    Global, Core(0) => {
        vk_icdNegotiateLoaderICDInterfaceVersion => entry::negotiate_loader_interface_version(a),
        vk_icdGetPhysicalDeviceProcAddr => entry::get_physical_device_proc_addr(a b),
    }
    Device, Extension("VK_CRANEPIPE_pipeline_log") => {
        vkGetPipelineLogCRANEPIPE => log::get_pipeline_log(a b c d e f),
    }
    Device, Extension("VK_KHR_swapchain_maintenance1") => {
        vkReleaseSwapchainImagesKHR => wsi::swapchain::release_swapchain_images(a b),
    }
}
