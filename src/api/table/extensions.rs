//! The commands of extensions.

use super::core::*;
use crate::api::entry::{Requirement::*, entry_points};
use crate::api::*;

entry_points! {
    Device, Extension("VK_EXT_attachment_feedback_loop_dynamic_state") => {
        vkCmdSetAttachmentFeedbackLoopEnableEXT => inert::nothing(a),
    }
    PhysicalDevice, Extension("VK_EXT_calibrated_timestamps") => {
        vkGetPhysicalDeviceCalibrateableTimeDomainsEXT = vkGetPhysicalDeviceCalibrateableTimeDomainsKHR,
    }
    Device, Extension("VK_EXT_calibrated_timestamps") => {
        vkGetCalibratedTimestampsEXT = vkGetCalibratedTimestampsKHR,
    }
    Device, Extension("VK_EXT_color_write_enable") => {
        vkCmdSetColorWriteEnableEXT => dynamic_state::cmd_set_color_write_enable(a b c),
    }
    Device, Extension("VK_EXT_conditional_rendering") => {
        vkCmdBeginConditionalRenderingEXT => command_buffer::cmd_begin_conditional_rendering(a b),
        vkCmdEndConditionalRenderingEXT => command_buffer::cmd_end_conditional_rendering(a),
    }
    Instance, Extension("VK_EXT_debug_report") => {
        vkCreateDebugReportCallbackEXT => debug::create_debug_report_callback(a b c d),
        vkDestroyDebugReportCallbackEXT => debug::destroy_debug_report_callback(a b),
        vkDebugReportMessageEXT => inert::nothing(a),
    }
    Device, Extension("VK_EXT_debug_utils") => {
        vkSetDebugUtilsObjectNameEXT => debug::set_debug_utils_object_name(a b),
        vkSetDebugUtilsObjectTagEXT => inert::success(a),
        vkQueueBeginDebugUtilsLabelEXT => inert::nothing(a),
        vkQueueEndDebugUtilsLabelEXT => inert::nothing(a),
        vkQueueInsertDebugUtilsLabelEXT => inert::nothing(a),
        vkCmdBeginDebugUtilsLabelEXT => inert::nothing(a),
        vkCmdEndDebugUtilsLabelEXT => inert::nothing(a),
        vkCmdInsertDebugUtilsLabelEXT => inert::nothing(a),
    }
    Instance, Extension("VK_EXT_debug_utils") => {
        vkCreateDebugUtilsMessengerEXT => debug::create_debug_utils_messenger(a b c d),
        vkDestroyDebugUtilsMessengerEXT => debug::destroy_debug_utils_messenger(a b),
        vkSubmitDebugUtilsMessageEXT => inert::nothing(a),
    }
    Device, Extension("VK_EXT_depth_bias_control") => {
        vkCmdSetDepthBias2EXT => dynamic_state::cmd_set_depth_bias2(a b),
    }
    Device, Extension("VK_EXT_descriptor_buffer") => {
        vkGetDescriptorSetLayoutSizeEXT => descriptor::buffer::get_descriptor_set_layout_size(a b c),
        vkGetDescriptorSetLayoutBindingOffsetEXT =>
            descriptor::buffer::get_descriptor_set_layout_binding_offset(a b c d),
        vkGetDescriptorEXT => descriptor::buffer::get_descriptor(a b c d),
        vkCmdBindDescriptorBuffersEXT => descriptor::buffer::cmd_bind_descriptor_buffers(a b c),
        vkCmdSetDescriptorBufferOffsetsEXT => descriptor::buffer::cmd_set_descriptor_buffer_offsets(a b c d e f g),
        vkCmdBindDescriptorBufferEmbeddedSamplersEXT =>
            descriptor::buffer::cmd_bind_descriptor_buffer_embedded_samplers(a b c d),
        vkGetBufferOpaqueCaptureDescriptorDataEXT => inert::success(a),
        vkGetImageOpaqueCaptureDescriptorDataEXT => inert::success(a),
        vkGetImageViewOpaqueCaptureDescriptorDataEXT => inert::success(a),
        vkGetSamplerOpaqueCaptureDescriptorDataEXT => inert::success(a),
    }
    Device, Extension("VK_EXT_device_fault") => {
        vkGetDeviceFaultInfoEXT => log::get_device_fault_info(a b c),
    }
    Device, Extension("VK_EXT_extended_dynamic_state") => {
        vkCmdSetCullModeEXT = vkCmdSetCullMode,
        vkCmdSetFrontFaceEXT = vkCmdSetFrontFace,
        vkCmdSetPrimitiveTopologyEXT = vkCmdSetPrimitiveTopology,
        vkCmdSetViewportWithCountEXT = vkCmdSetViewportWithCount,
        vkCmdSetScissorWithCountEXT = vkCmdSetScissorWithCount,
        vkCmdBindVertexBuffers2EXT = vkCmdBindVertexBuffers2,
        vkCmdSetDepthTestEnableEXT = vkCmdSetDepthTestEnable,
        vkCmdSetDepthWriteEnableEXT = vkCmdSetDepthWriteEnable,
        vkCmdSetDepthCompareOpEXT = vkCmdSetDepthCompareOp,
        vkCmdSetDepthBoundsTestEnableEXT = vkCmdSetDepthBoundsTestEnable,
        vkCmdSetStencilTestEnableEXT = vkCmdSetStencilTestEnable,
        vkCmdSetStencilOpEXT = vkCmdSetStencilOp,
    }
    Device, Extension("VK_EXT_extended_dynamic_state2") => {
        vkCmdSetPatchControlPointsEXT => dynamic_state::cmd_set_patch_control_points(a b),
        vkCmdSetRasterizerDiscardEnableEXT = vkCmdSetRasterizerDiscardEnable,
        vkCmdSetDepthBiasEnableEXT = vkCmdSetDepthBiasEnable,
        vkCmdSetLogicOpEXT => dynamic_state::cmd_set_logic_op(a b),
        vkCmdSetPrimitiveRestartEnableEXT = vkCmdSetPrimitiveRestartEnable,
    }
    Device, Extension("VK_EXT_extended_dynamic_state3") => {
        vkCmdSetDepthClampEnableEXT => dynamic_state::cmd_set_depth_clamp_enable(a b),
        vkCmdSetPolygonModeEXT => dynamic_state::cmd_set_polygon_mode(a b),
        vkCmdSetRasterizationSamplesEXT => dynamic_state::cmd_set_rasterization_samples(a b),
        vkCmdSetSampleMaskEXT => dynamic_state::cmd_set_sample_mask(a b c),
        vkCmdSetAlphaToCoverageEnableEXT => dynamic_state::cmd_set_alpha_to_coverage_enable(a b),
        vkCmdSetAlphaToOneEnableEXT => dynamic_state::cmd_set_alpha_to_one_enable(a b),
        vkCmdSetLogicOpEnableEXT => dynamic_state::cmd_set_logic_op_enable(a b),
        vkCmdSetColorBlendEnableEXT => dynamic_state::cmd_set_color_blend_enable(a b c d),
        vkCmdSetColorBlendEquationEXT => dynamic_state::cmd_set_color_blend_equation(a b c d),
        vkCmdSetColorWriteMaskEXT => dynamic_state::cmd_set_color_write_mask(a b c d),
        vkCmdSetTessellationDomainOriginEXT => dynamic_state::cmd_set_tessellation_domain_origin(a b),
        vkCmdSetRasterizationStreamEXT => dynamic_state::cmd_set_rasterization_stream(a b),
        vkCmdSetDepthClipEnableEXT => dynamic_state::cmd_set_depth_clip_enable(a b),
        vkCmdSetColorBlendAdvancedEXT => dynamic_state::cmd_set_color_blend_advanced(a b c d),
        vkCmdSetProvokingVertexModeEXT => dynamic_state::cmd_set_provoking_vertex_mode(a b),
        vkCmdSetLineRasterizationModeEXT => dynamic_state::cmd_set_line_rasterization_mode(a b),
        vkCmdSetLineStippleEnableEXT => dynamic_state::cmd_set_line_stipple_enable(a b),
        vkCmdSetDepthClipNegativeOneToOneEXT => dynamic_state::cmd_set_depth_clip_negative_one_to_one(a b),
    }
    Device, Extension("VK_EXT_external_memory_host") => {
        vkGetMemoryHostPointerPropertiesEXT => memory::get_memory_host_pointer_properties(a b c d),
    }
    Instance, Extension("VK_EXT_headless_surface") => {
        vkCreateHeadlessSurfaceEXT => wsi::surface::create_headless_surface(a b c d),
    }
    Device, Extension("VK_EXT_host_image_copy") => {
        vkCopyMemoryToImageEXT = vkCopyMemoryToImage,
        vkCopyImageToMemoryEXT = vkCopyImageToMemory,
        vkCopyImageToImageEXT = vkCopyImageToImage,
        vkTransitionImageLayoutEXT = vkTransitionImageLayout,
        vkGetImageSubresourceLayout2EXT = vkGetImageSubresourceLayout2,
    }
    Device, Extension("VK_EXT_host_query_reset") => {
        vkResetQueryPoolEXT = vkResetQueryPool,
    }
    Device, Extension("VK_EXT_line_rasterization") => {
        vkCmdSetLineStippleEXT = vkCmdSetLineStipple,
    }
    Device, Extension("VK_EXT_multi_draw") => {
        vkCmdDrawMultiEXT => draw::cmd_draw_multi(a b c d e f),
        vkCmdDrawMultiIndexedEXT => draw::cmd_draw_multi_indexed(a b c d e f g),
    }
    Device, Extension("VK_EXT_private_data") => {
        vkCreatePrivateDataSlotEXT = vkCreatePrivateDataSlot,
        vkDestroyPrivateDataSlotEXT = vkDestroyPrivateDataSlot,
        vkSetPrivateDataEXT = vkSetPrivateData,
        vkGetPrivateDataEXT = vkGetPrivateData,
    }
    Device, Extension("VK_EXT_shader_object") => {
        vkCreateShadersEXT => pipeline::object::create_shaders(a b c d e),
        vkDestroyShaderEXT => pipeline::object::destroy_shader(a b),
        vkGetShaderBinaryDataEXT => pipeline::object::get_shader_binary_data(a b c d),
        vkCmdBindShadersEXT => pipeline::object::cmd_bind_shaders(a b c d),
        vkCmdSetCullModeEXT,
        vkCmdSetFrontFaceEXT,
        vkCmdSetPrimitiveTopologyEXT,
        vkCmdSetViewportWithCountEXT,
        vkCmdSetScissorWithCountEXT,
        vkCmdBindVertexBuffers2EXT,
        vkCmdSetDepthTestEnableEXT,
        vkCmdSetDepthWriteEnableEXT,
        vkCmdSetDepthCompareOpEXT,
        vkCmdSetDepthBoundsTestEnableEXT,
        vkCmdSetStencilTestEnableEXT,
        vkCmdSetStencilOpEXT,
        vkCmdSetVertexInputEXT,
        vkCmdSetPatchControlPointsEXT,
        vkCmdSetRasterizerDiscardEnableEXT,
        vkCmdSetDepthBiasEnableEXT,
        vkCmdSetLogicOpEXT,
        vkCmdSetPrimitiveRestartEnableEXT,
        vkCmdSetTessellationDomainOriginEXT,
        vkCmdSetDepthClampEnableEXT,
        vkCmdSetPolygonModeEXT,
        vkCmdSetRasterizationSamplesEXT,
        vkCmdSetSampleMaskEXT,
        vkCmdSetAlphaToCoverageEnableEXT,
        vkCmdSetAlphaToOneEnableEXT,
        vkCmdSetLogicOpEnableEXT,
        vkCmdSetColorBlendEnableEXT,
        vkCmdSetColorBlendEquationEXT,
        vkCmdSetColorWriteMaskEXT,
        vkCmdSetRasterizationStreamEXT,
        vkCmdSetDepthClipEnableEXT,
        vkCmdSetColorBlendAdvancedEXT,
        vkCmdSetProvokingVertexModeEXT,
        vkCmdSetLineRasterizationModeEXT,
        vkCmdSetLineStippleEnableEXT,
        vkCmdSetDepthClipNegativeOneToOneEXT,
    }
    Device, Extension("VK_EXT_swapchain_maintenance1") => {
        vkReleaseSwapchainImagesEXT => wsi::swapchain::release_swapchain_images(a b),
    }
    PhysicalDevice, Extension("VK_EXT_tooling_info") => {
        vkGetPhysicalDeviceToolPropertiesEXT = vkGetPhysicalDeviceToolProperties,
    }
    Device, Extension("VK_EXT_transform_feedback") => {
        vkCmdBindTransformFeedbackBuffersEXT => transform_feedback::cmd_bind_transform_feedback_buffers(a b c d e f),
        vkCmdBeginTransformFeedbackEXT => transform_feedback::cmd_begin_transform_feedback(a b c d e),
        vkCmdEndTransformFeedbackEXT => transform_feedback::cmd_end_transform_feedback(a b c d e),
        vkCmdBeginQueryIndexedEXT => query::cmd_begin_query_indexed(a b c d e),
        vkCmdEndQueryIndexedEXT => query::cmd_end_query(a b c),
        vkCmdDrawIndirectByteCountEXT => draw::cmd_draw_indirect_byte_count(a b c d e f g),
    }
    Device, Extension("VK_EXT_vertex_input_dynamic_state") => {
        vkCmdSetVertexInputEXT => dynamic_state::cmd_set_vertex_input(a b c d e),
    }
    Device, Extension("VK_KHR_bind_memory2") => {
        vkBindBufferMemory2KHR = vkBindBufferMemory2,
        vkBindImageMemory2KHR = vkBindImageMemory2,
    }
    Device, Extension("VK_KHR_buffer_device_address") => {
        vkGetBufferDeviceAddressKHR = vkGetBufferDeviceAddress,
        vkGetBufferOpaqueCaptureAddressKHR = vkGetBufferOpaqueCaptureAddress,
        vkGetDeviceMemoryOpaqueCaptureAddressKHR = vkGetDeviceMemoryOpaqueCaptureAddress,
    }
    PhysicalDevice, Extension("VK_KHR_calibrated_timestamps") => {
        vkGetPhysicalDeviceCalibrateableTimeDomainsKHR => query::get_physical_device_calibrateable_time_domains(a b c),
    }
    Device, Extension("VK_KHR_calibrated_timestamps") => {
        vkGetCalibratedTimestampsKHR => query::get_calibrated_timestamps(a b c d e),
    }
    PhysicalDevice, Extension("VK_KHR_cooperative_matrix") => {
        vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR =>
            cooperative_matrix::get_physical_device_cooperative_matrix_properties(a b c),
    }
    Device, Extension("VK_KHR_copy_commands2") => {
        vkCmdCopyBuffer2KHR = vkCmdCopyBuffer2,
        vkCmdCopyImage2KHR = vkCmdCopyImage2,
        vkCmdCopyBufferToImage2KHR = vkCmdCopyBufferToImage2,
        vkCmdCopyImageToBuffer2KHR = vkCmdCopyImageToBuffer2,
        vkCmdBlitImage2KHR = vkCmdBlitImage2,
        vkCmdResolveImage2KHR = vkCmdResolveImage2,
    }
    Device, Extension("VK_KHR_create_renderpass2") => {
        vkCreateRenderPass2KHR = vkCreateRenderPass2,
        vkCmdBeginRenderPass2KHR = vkCmdBeginRenderPass2,
        vkCmdNextSubpass2KHR = vkCmdNextSubpass2,
        vkCmdEndRenderPass2KHR = vkCmdEndRenderPass2,
    }
    Device, Extension("VK_KHR_descriptor_update_template") => {
        vkCreateDescriptorUpdateTemplateKHR = vkCreateDescriptorUpdateTemplate,
        vkDestroyDescriptorUpdateTemplateKHR = vkDestroyDescriptorUpdateTemplate,
        vkUpdateDescriptorSetWithTemplateKHR = vkUpdateDescriptorSetWithTemplate,
        vkCmdPushDescriptorSetWithTemplateKHR = vkCmdPushDescriptorSetWithTemplate,
    }
    Device, Extension("VK_KHR_device_group") => {
        vkGetDeviceGroupPeerMemoryFeaturesKHR = vkGetDeviceGroupPeerMemoryFeatures,
        vkCmdSetDeviceMaskKHR = vkCmdSetDeviceMask,
        vkCmdDispatchBaseKHR = vkCmdDispatchBase,
        vkGetDeviceGroupPresentCapabilitiesKHR,
        vkGetDeviceGroupSurfacePresentModesKHR,
        vkAcquireNextImage2KHR,
    }
    PhysicalDevice, Extension("VK_KHR_device_group") => {
        vkGetPhysicalDevicePresentRectanglesKHR,
    }
    Instance, Extension("VK_KHR_device_group_creation") => {
        vkEnumeratePhysicalDeviceGroupsKHR = vkEnumeratePhysicalDeviceGroups,
    }
    Device, Extension("VK_KHR_draw_indirect_count") => {
        vkCmdDrawIndirectCountKHR = vkCmdDrawIndirectCount,
        vkCmdDrawIndexedIndirectCountKHR = vkCmdDrawIndexedIndirectCount,
    }
    Device, Extension("VK_KHR_dynamic_rendering") => {
        vkCmdBeginRenderingKHR = vkCmdBeginRendering,
        vkCmdEndRenderingKHR = vkCmdEndRendering,
    }
    Device, Extension("VK_KHR_dynamic_rendering_local_read") => {
        vkCmdSetRenderingAttachmentLocationsKHR = vkCmdSetRenderingAttachmentLocations,
        vkCmdSetRenderingInputAttachmentIndicesKHR = vkCmdSetRenderingInputAttachmentIndices,
    }
    PhysicalDevice, Extension("VK_KHR_external_fence_capabilities") => {
        vkGetPhysicalDeviceExternalFencePropertiesKHR = vkGetPhysicalDeviceExternalFenceProperties,
    }
    Device, Extension("VK_KHR_external_fence_fd") => {
        vkImportFenceFdKHR => sync::import_fence_fd(a b),
        vkGetFenceFdKHR => sync::get_fence_fd(a b c),
    }
    PhysicalDevice, Extension("VK_KHR_external_memory_capabilities") => {
        vkGetPhysicalDeviceExternalBufferPropertiesKHR = vkGetPhysicalDeviceExternalBufferProperties,
    }
    Device, Extension("VK_KHR_external_memory_fd") => {
        vkGetMemoryFdKHR => memory::get_memory_fd(a b c),
        vkGetMemoryFdPropertiesKHR => memory::get_memory_fd_properties(a),
    }
    PhysicalDevice, Extension("VK_KHR_external_semaphore_capabilities") => {
        vkGetPhysicalDeviceExternalSemaphorePropertiesKHR = vkGetPhysicalDeviceExternalSemaphoreProperties,
    }
    Device, Extension("VK_KHR_external_semaphore_fd") => {
        vkImportSemaphoreFdKHR => sync::import_semaphore_fd(a b),
        vkGetSemaphoreFdKHR => sync::get_semaphore_fd(a b c),
    }
    Device, Extension("VK_KHR_get_memory_requirements2") => {
        vkGetImageMemoryRequirements2KHR = vkGetImageMemoryRequirements2,
        vkGetBufferMemoryRequirements2KHR = vkGetBufferMemoryRequirements2,
        vkGetImageSparseMemoryRequirements2KHR = vkGetImageSparseMemoryRequirements2,
    }
    PhysicalDevice, Extension("VK_KHR_get_physical_device_properties2") => {
        vkGetPhysicalDeviceFeatures2KHR = vkGetPhysicalDeviceFeatures2,
        vkGetPhysicalDeviceProperties2KHR = vkGetPhysicalDeviceProperties2,
        vkGetPhysicalDeviceFormatProperties2KHR = vkGetPhysicalDeviceFormatProperties2,
        vkGetPhysicalDeviceImageFormatProperties2KHR = vkGetPhysicalDeviceImageFormatProperties2,
        vkGetPhysicalDeviceQueueFamilyProperties2KHR = vkGetPhysicalDeviceQueueFamilyProperties2,
        vkGetPhysicalDeviceMemoryProperties2KHR = vkGetPhysicalDeviceMemoryProperties2,
        vkGetPhysicalDeviceSparseImageFormatProperties2KHR = vkGetPhysicalDeviceSparseImageFormatProperties2,
    }
    PhysicalDevice, Extension("VK_KHR_get_surface_capabilities2") => {
        vkGetPhysicalDeviceSurfaceCapabilities2KHR => wsi::surface::get_physical_device_surface_capabilities2(a b c),
        vkGetPhysicalDeviceSurfaceFormats2KHR => wsi::surface::get_physical_device_surface_formats2(a b c d),
    }
    Device, Extension("VK_KHR_line_rasterization") => {
        vkCmdSetLineStippleKHR = vkCmdSetLineStipple,
    }
    Device, Extension("VK_KHR_maintenance1") => {
        vkTrimCommandPoolKHR = vkTrimCommandPool,
    }
    Device, Extension("VK_KHR_maintenance3") => {
        vkGetDescriptorSetLayoutSupportKHR = vkGetDescriptorSetLayoutSupport,
    }
    Device, Extension("VK_KHR_maintenance4") => {
        vkGetDeviceBufferMemoryRequirementsKHR = vkGetDeviceBufferMemoryRequirements,
        vkGetDeviceImageMemoryRequirementsKHR = vkGetDeviceImageMemoryRequirements,
        vkGetDeviceImageSparseMemoryRequirementsKHR = vkGetDeviceImageSparseMemoryRequirements,
    }
    Device, Extension("VK_KHR_maintenance5") => {
        vkCmdBindIndexBuffer2KHR = vkCmdBindIndexBuffer2,
        vkGetRenderingAreaGranularityKHR = vkGetRenderingAreaGranularity,
        vkGetDeviceImageSubresourceLayoutKHR = vkGetDeviceImageSubresourceLayout,
        vkGetImageSubresourceLayout2KHR = vkGetImageSubresourceLayout2,
    }
    Device, Extension("VK_KHR_maintenance6") => {
        vkCmdBindDescriptorSets2KHR = vkCmdBindDescriptorSets2,
        vkCmdPushConstants2KHR = vkCmdPushConstants2,
        vkCmdPushDescriptorSet2KHR = vkCmdPushDescriptorSet2,
        vkCmdPushDescriptorSetWithTemplate2KHR = vkCmdPushDescriptorSetWithTemplate2,
        vkCmdSetDescriptorBufferOffsets2EXT => descriptor::buffer::cmd_set_descriptor_buffer_offsets2(a b),
        vkCmdBindDescriptorBufferEmbeddedSamplers2EXT =>
            descriptor::buffer::cmd_bind_descriptor_buffer_embedded_samplers2(a b),
    }
    Device, Extension("VK_KHR_map_memory2") => {
        vkMapMemory2KHR = vkMapMemory2,
        vkUnmapMemory2KHR = vkUnmapMemory2,
    }
    Device, Extension("VK_KHR_pipeline_executable_properties") => {
        vkGetPipelineExecutablePropertiesKHR => executable::get_pipeline_executable_properties(a b c d),
        vkGetPipelineExecutableStatisticsKHR => executable::get_pipeline_executable_statistics(a b c d),
        vkGetPipelineExecutableInternalRepresentationsKHR =>
            executable::get_pipeline_executable_internal_representations(a b c d),
    }
    Device, Extension("VK_KHR_push_descriptor") => {
        vkCmdPushDescriptorSetKHR = vkCmdPushDescriptorSet,
        vkCmdPushDescriptorSetWithTemplateKHR,
    }
    Device, Extension("VK_KHR_sampler_ycbcr_conversion") => {
        vkCreateSamplerYcbcrConversionKHR = vkCreateSamplerYcbcrConversion,
        vkDestroySamplerYcbcrConversionKHR = vkDestroySamplerYcbcrConversion,
    }
    Instance, Extension("VK_KHR_surface") => {
        vkDestroySurfaceKHR => wsi::surface::destroy_surface(a b c),
    }
    PhysicalDevice, Extension("VK_KHR_surface") => {
        vkGetPhysicalDeviceSurfaceSupportKHR => wsi::surface::get_physical_device_surface_support(a b c d),
        vkGetPhysicalDeviceSurfaceCapabilitiesKHR => wsi::surface::get_physical_device_surface_capabilities(a b c),
        vkGetPhysicalDeviceSurfaceFormatsKHR => wsi::surface::get_physical_device_surface_formats(a b c d),
        vkGetPhysicalDeviceSurfacePresentModesKHR => wsi::surface::get_physical_device_surface_present_modes(a b c d),
    }
    Device, Extension("VK_KHR_swapchain") => {
        vkCreateSwapchainKHR => wsi::swapchain::create_swapchain(a b c d),
        vkDestroySwapchainKHR => wsi::swapchain::destroy_swapchain(a b c),
        vkGetSwapchainImagesKHR => wsi::swapchain::get_swapchain_images(a b c d),
        vkAcquireNextImageKHR => wsi::swapchain::acquire_next_image(a b c d e f),
        vkQueuePresentKHR => wsi::swapchain::queue_present(a b),
        vkGetDeviceGroupPresentCapabilitiesKHR => wsi::surface::get_device_group_present_capabilities(a b),
        vkGetDeviceGroupSurfacePresentModesKHR => wsi::surface::get_device_group_surface_present_modes(a b c),
        vkAcquireNextImage2KHR => wsi::swapchain::acquire_next_image2(a b c),
    }
    PhysicalDevice, Extension("VK_KHR_swapchain") => {
        vkGetPhysicalDevicePresentRectanglesKHR => wsi::surface::get_physical_device_present_rectangles(a b c d),
    }
    Device, Extension("VK_KHR_synchronization2") => {
        vkCmdSetEvent2KHR = vkCmdSetEvent2,
        vkCmdResetEvent2KHR = vkCmdResetEvent2,
        vkCmdWaitEvents2KHR = vkCmdWaitEvents2,
        vkCmdPipelineBarrier2KHR = vkCmdPipelineBarrier2,
        vkCmdWriteTimestamp2KHR = vkCmdWriteTimestamp2,
        vkQueueSubmit2KHR = vkQueueSubmit2,
    }
    Device, Extension("VK_KHR_timeline_semaphore") => {
        vkGetSemaphoreCounterValueKHR = vkGetSemaphoreCounterValue,
        vkWaitSemaphoresKHR = vkWaitSemaphores,
        vkSignalSemaphoreKHR = vkSignalSemaphore,
    }
    Instance, Extension("VK_KHR_wayland_surface") => {
        vkCreateWaylandSurfaceKHR => wsi::surface::create_wayland_surface(a b c d),
    }
    PhysicalDevice, Extension("VK_KHR_wayland_surface") => {
        vkGetPhysicalDeviceWaylandPresentationSupportKHR => wsi::surface::get_presentation_support(a),
    }
    Instance, Extension("VK_KHR_xcb_surface") => {
        vkCreateXcbSurfaceKHR => wsi::surface::create_xcb_surface(a b c d),
    }
    PhysicalDevice, Extension("VK_KHR_xcb_surface") => {
        vkGetPhysicalDeviceXcbPresentationSupportKHR => wsi::surface::get_presentation_support(a),
    }
    Instance, Extension("VK_KHR_xlib_surface") => {
        vkCreateXlibSurfaceKHR => wsi::surface::create_xlib_surface(a b c d),
    }
    PhysicalDevice, Extension("VK_KHR_xlib_surface") => {
        vkGetPhysicalDeviceXlibPresentationSupportKHR => wsi::surface::get_presentation_support(a),
    }
}
