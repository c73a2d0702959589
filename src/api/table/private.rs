//! Commands that the registry does not list for the extensions offered.

use super::extensions::vkReleaseSwapchainImagesEXT;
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
        vkReleaseSwapchainImagesKHR = vkReleaseSwapchainImagesEXT,
    }
    // These must be found, although their features are off and no application may call them.
    Device, Extension("VK_EXT_shader_object") => {
        vkCmdSetConservativeRasterizationModeEXT => inert::nothing(a),
        vkCmdSetCoverageModulationModeNV => inert::nothing(a),
        vkCmdSetCoverageModulationTableEnableNV => inert::nothing(a),
        vkCmdSetCoverageModulationTableNV => inert::nothing(a),
        vkCmdSetCoverageReductionModeNV => inert::nothing(a),
        vkCmdSetCoverageToColorEnableNV => inert::nothing(a),
        vkCmdSetCoverageToColorLocationNV => inert::nothing(a),
        vkCmdSetExtraPrimitiveOverestimationSizeEXT => inert::nothing(a),
        vkCmdSetRepresentativeFragmentTestEnableNV => inert::nothing(a),
        vkCmdSetSampleLocationsEnableEXT => inert::nothing(a),
        vkCmdSetShadingRateImageEnableNV => inert::nothing(a),
        vkCmdSetViewportSwizzleNV => inert::nothing(a),
        vkCmdSetViewportWScalingEnableNV => inert::nothing(a),
    }
}
