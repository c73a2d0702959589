//! The commands of extensions.

use ash::vk;

use crate::api::entry::{Requirement::*, entry_points};
use crate::api::*;

entry_points! {
    Device, Extension("VK_EXT_attachment_feedback_loop_dynamic_state") => {
        vkCmdSetAttachmentFeedbackLoopEnableEXT => inert::nothing(a),
    }
    PhysicalDevice, Extension("VK_EXT_calibrated_timestamps") => {
        vkGetPhysicalDeviceCalibrateableTimeDomainsEXT => query::get_physical_device_calibrateable_time_domains(a b c),
    }
    Device, Extension("VK_EXT_calibrated_timestamps") => {
        vkGetCalibratedTimestampsEXT => query::get_calibrated_timestamps(a b c d e),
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
        vkCmdSetCullModeEXT => dynamic_state::cmd_set_cull_mode(a b),
        vkCmdSetFrontFaceEXT => dynamic_state::cmd_set_front_face(a b),
        vkCmdSetPrimitiveTopologyEXT => dynamic_state::cmd_set_primitive_topology(a b),
        vkCmdSetViewportWithCountEXT => dynamic_state::cmd_set_viewport_with_count(a b c),
        vkCmdSetScissorWithCountEXT => dynamic_state::cmd_set_scissor_with_count(a b c),
        vkCmdBindVertexBuffers2EXT => draw::cmd_bind_vertex_buffers2(a b c d e f g),
        vkCmdSetDepthTestEnableEXT => dynamic_state::cmd_set_depth_test_enable(a b),
        vkCmdSetDepthWriteEnableEXT => dynamic_state::cmd_set_depth_write_enable(a b),
        vkCmdSetDepthCompareOpEXT => dynamic_state::cmd_set_depth_compare_op(a b),
        vkCmdSetDepthBoundsTestEnableEXT => dynamic_state::cmd_set_depth_bounds_test_enable(a b),
        vkCmdSetStencilTestEnableEXT => dynamic_state::cmd_set_stencil_test_enable(a b),
        vkCmdSetStencilOpEXT => dynamic_state::cmd_set_stencil_op(a b c d e f),
    }
    Device, Extension("VK_EXT_extended_dynamic_state2") => {
        vkCmdSetPatchControlPointsEXT => dynamic_state::cmd_set_patch_control_points(a b),
        vkCmdSetRasterizerDiscardEnableEXT => dynamic_state::cmd_set_rasterizer_discard_enable(a b),
        vkCmdSetDepthBiasEnableEXT => dynamic_state::cmd_set_depth_bias_enable(a b),
        vkCmdSetLogicOpEXT => dynamic_state::cmd_set_logic_op(a b),
        vkCmdSetPrimitiveRestartEnableEXT => dynamic_state::cmd_set_primitive_restart_enable(a b),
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
        vkCopyMemoryToImageEXT => transfer::copy_memory_to_image(a b),
        vkCopyImageToMemoryEXT => transfer::copy_image_to_memory(a b),
        vkCopyImageToImageEXT => transfer::copy_image_to_image(a b),
        vkTransitionImageLayoutEXT => inert::success(a),
        vkGetImageSubresourceLayout2EXT => image::get_image_subresource_layout2(a b c d),
    }
    Device, Extension("VK_EXT_host_query_reset") => {
        vkResetQueryPoolEXT => query::reset_query_pool(a b c d),
    }
    Device, Extension("VK_EXT_line_rasterization") => {
        vkCmdSetLineStippleEXT => dynamic_state::cmd_set_line_stipple(a b c),
    }
    Device, Extension("VK_EXT_multi_draw") => {
        vkCmdDrawMultiEXT => draw::cmd_draw_multi(a b c d e f),
        vkCmdDrawMultiIndexedEXT => draw::cmd_draw_multi_indexed(a b c d e f g),
    }
    Device, Extension("VK_EXT_private_data") => {
        vkCreatePrivateDataSlotEXT => private_data::create_private_data_slot(a b c d),
        vkDestroyPrivateDataSlotEXT => private_data::destroy_private_data_slot(a b c),
        vkSetPrivateDataEXT => private_data::set_private_data(a b c d e),
        vkGetPrivateDataEXT => private_data::get_private_data(a b c d e),
    }
    Device, Extension("VK_EXT_shader_object") => {
        vkCreateShadersEXT => pipeline::object::create_shaders(a b c d e),
        vkDestroyShaderEXT => pipeline::object::destroy_shader(a b),
        vkGetShaderBinaryDataEXT => pipeline::object::get_shader_binary_data(a b c d),
        vkCmdBindShadersEXT => pipeline::object::cmd_bind_shaders(a b c d),
        vkCmdSetCullModeEXT => dynamic_state::cmd_set_cull_mode(a b),
        vkCmdSetFrontFaceEXT => dynamic_state::cmd_set_front_face(a b),
        vkCmdSetPrimitiveTopologyEXT => dynamic_state::cmd_set_primitive_topology(a b),
        vkCmdSetViewportWithCountEXT => dynamic_state::cmd_set_viewport_with_count(a b c),
        vkCmdSetScissorWithCountEXT => dynamic_state::cmd_set_scissor_with_count(a b c),
        vkCmdBindVertexBuffers2EXT => draw::cmd_bind_vertex_buffers2(a b c d e f g),
        vkCmdSetDepthTestEnableEXT => dynamic_state::cmd_set_depth_test_enable(a b),
        vkCmdSetDepthWriteEnableEXT => dynamic_state::cmd_set_depth_write_enable(a b),
        vkCmdSetDepthCompareOpEXT => dynamic_state::cmd_set_depth_compare_op(a b),
        vkCmdSetDepthBoundsTestEnableEXT => dynamic_state::cmd_set_depth_bounds_test_enable(a b),
        vkCmdSetStencilTestEnableEXT => dynamic_state::cmd_set_stencil_test_enable(a b),
        vkCmdSetStencilOpEXT => dynamic_state::cmd_set_stencil_op(a b c d e f),
        vkCmdSetVertexInputEXT => dynamic_state::cmd_set_vertex_input(a b c d e),
        vkCmdSetPatchControlPointsEXT => dynamic_state::cmd_set_patch_control_points(a b),
        vkCmdSetRasterizerDiscardEnableEXT => dynamic_state::cmd_set_rasterizer_discard_enable(a b),
        vkCmdSetDepthBiasEnableEXT => dynamic_state::cmd_set_depth_bias_enable(a b),
        vkCmdSetLogicOpEXT => dynamic_state::cmd_set_logic_op(a b),
        vkCmdSetPrimitiveRestartEnableEXT => dynamic_state::cmd_set_primitive_restart_enable(a b),
        vkCmdSetTessellationDomainOriginEXT => dynamic_state::cmd_set_tessellation_domain_origin(a b),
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
        vkCmdSetRasterizationStreamEXT => dynamic_state::cmd_set_rasterization_stream(a b),
        vkCmdSetDepthClipEnableEXT => dynamic_state::cmd_set_depth_clip_enable(a b),
        vkCmdSetColorBlendAdvancedEXT => dynamic_state::cmd_set_color_blend_advanced(a b c d),
        vkCmdSetProvokingVertexModeEXT => dynamic_state::cmd_set_provoking_vertex_mode(a b),
        vkCmdSetLineRasterizationModeEXT => dynamic_state::cmd_set_line_rasterization_mode(a b),
        vkCmdSetLineStippleEnableEXT => dynamic_state::cmd_set_line_stipple_enable(a b),
        vkCmdSetDepthClipNegativeOneToOneEXT => dynamic_state::cmd_set_depth_clip_negative_one_to_one(a b),
    }
    Device, Extension("VK_EXT_swapchain_maintenance1") => {
        vkReleaseSwapchainImagesEXT => wsi::swapchain::release_swapchain_images(a b),
    }
    PhysicalDevice, Extension("VK_EXT_tooling_info") => {
        vkGetPhysicalDeviceToolPropertiesEXT => instance::get_physical_device_tool_properties(a b c),
    }
    Device, Extension("VK_EXT_transform_feedback") => {
        vkCmdBindTransformFeedbackBuffersEXT => draw::cmd_bind_transform_feedback_buffers(a b c d e f),
        vkCmdBeginTransformFeedbackEXT => draw::cmd_begin_transform_feedback(a b c d e),
        vkCmdEndTransformFeedbackEXT => draw::cmd_end_transform_feedback(a b c d e),
        vkCmdBeginQueryIndexedEXT => query::cmd_begin_query_indexed(a b c d e),
        vkCmdEndQueryIndexedEXT => query::cmd_end_query(a b c),
        vkCmdDrawIndirectByteCountEXT => draw::cmd_draw_indirect_byte_count(a b c d e f g),
    }
    Device, Extension("VK_EXT_vertex_input_dynamic_state") => {
        vkCmdSetVertexInputEXT => dynamic_state::cmd_set_vertex_input(a b c d e),
    }
    Device, Extension("VK_KHR_bind_memory2") => {
        vkBindBufferMemory2KHR => buffer::bind_buffer_memory2(a b c),
        vkBindImageMemory2KHR => image::bind_image_memory2(a b c),
    }
    Device, Extension("VK_KHR_buffer_device_address") => {
        vkGetBufferDeviceAddressKHR => buffer::get_buffer_device_address(a b),
        vkGetBufferOpaqueCaptureAddressKHR => inert::zero(a),
        vkGetDeviceMemoryOpaqueCaptureAddressKHR => inert::zero(a),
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
        vkCmdCopyBuffer2KHR => transfer::cmd_copy_buffer2(a b),
        vkCmdCopyImage2KHR => transfer::cmd_copy_image2(a b),
        vkCmdCopyBufferToImage2KHR => transfer::cmd_copy_buffer_to_image2(a b),
        vkCmdCopyImageToBuffer2KHR => transfer::cmd_copy_image_to_buffer2(a b),
        vkCmdBlitImage2KHR => transfer::cmd_blit_image2(a b),
        vkCmdResolveImage2KHR => transfer::cmd_resolve_image2(a b),
    }
    Device, Extension("VK_KHR_create_renderpass2") => {
        vkCreateRenderPass2KHR => render_pass::create_render_pass2(a b c d),
        vkCmdBeginRenderPass2KHR => rendering::cmd_begin_render_pass2(a b),
        vkCmdNextSubpass2KHR => rendering::cmd_next_subpass2(a),
        vkCmdEndRenderPass2KHR => rendering::cmd_end_render_pass2(a),
    }
    Device, Extension("VK_KHR_descriptor_update_template") => {
        vkCreateDescriptorUpdateTemplateKHR => descriptor::update::create_descriptor_update_template(a b c d),
        vkDestroyDescriptorUpdateTemplateKHR => handle::destroy<vk::DescriptorUpdateTemplate>(a b c),
        vkUpdateDescriptorSetWithTemplateKHR => descriptor::update::update_descriptor_set_with_template(a b c d),
        vkCmdPushDescriptorSetWithTemplateKHR => descriptor::bind::cmd_push_descriptor_set_with_template(a b c d e),
    }
    Device, Extension("VK_KHR_device_group") => {
        vkGetDeviceGroupPeerMemoryFeaturesKHR => memory::get_device_group_peer_memory_features(a b c d e),
        vkCmdSetDeviceMaskKHR => inert::nothing(a),
        vkCmdDispatchBaseKHR => dispatch::cmd_dispatch_base(a b c d e f g),
        vkGetDeviceGroupPresentCapabilitiesKHR => wsi::surface::get_device_group_present_capabilities(a b),
        vkGetDeviceGroupSurfacePresentModesKHR => wsi::surface::get_device_group_surface_present_modes(a b c),
        vkAcquireNextImage2KHR => wsi::swapchain::acquire_next_image2(a b c),
    }
    PhysicalDevice, Extension("VK_KHR_device_group") => {
        vkGetPhysicalDevicePresentRectanglesKHR => wsi::surface::get_physical_device_present_rectangles(a b c d),
    }
    Instance, Extension("VK_KHR_device_group_creation") => {
        vkEnumeratePhysicalDeviceGroupsKHR => instance::enumerate_physical_device_groups(a b c),
    }
    Device, Extension("VK_KHR_draw_indirect_count") => {
        vkCmdDrawIndirectCountKHR => draw::cmd_draw_indirect_count(a b c d e f g),
        vkCmdDrawIndexedIndirectCountKHR => draw::cmd_draw_indexed_indirect_count(a b c d e f g),
    }
    Device, Extension("VK_KHR_dynamic_rendering") => {
        vkCmdBeginRenderingKHR => rendering::cmd_begin_rendering(a b),
        vkCmdEndRenderingKHR => rendering::cmd_end_rendering(a),
    }
    Device, Extension("VK_KHR_dynamic_rendering_local_read") => {
        vkCmdSetRenderingAttachmentLocationsKHR => dynamic_state::cmd_set_rendering_attachment_locations(a b),
        vkCmdSetRenderingInputAttachmentIndicesKHR => inert::nothing(a),
    }
    PhysicalDevice, Extension("VK_KHR_external_fence_capabilities") => {
        vkGetPhysicalDeviceExternalFencePropertiesKHR => sync::get_physical_device_external_fence_properties(a b c),
    }
    Device, Extension("VK_KHR_external_fence_fd") => {
        vkImportFenceFdKHR => sync::import_fence_fd(a b),
        vkGetFenceFdKHR => sync::get_fence_fd(a b c),
    }
    PhysicalDevice, Extension("VK_KHR_external_memory_capabilities") => {
        vkGetPhysicalDeviceExternalBufferPropertiesKHR => buffer::get_physical_device_external_buffer_properties(a b c),
    }
    Device, Extension("VK_KHR_external_memory_fd") => {
        vkGetMemoryFdKHR => memory::get_memory_fd(a b c),
        vkGetMemoryFdPropertiesKHR => memory::get_memory_fd_properties(a),
    }
    PhysicalDevice, Extension("VK_KHR_external_semaphore_capabilities") => {
        vkGetPhysicalDeviceExternalSemaphorePropertiesKHR =>
            sync::get_physical_device_external_semaphore_properties(a b c),
    }
    Device, Extension("VK_KHR_external_semaphore_fd") => {
        vkImportSemaphoreFdKHR => sync::import_semaphore_fd(a b),
        vkGetSemaphoreFdKHR => sync::get_semaphore_fd(a b c),
    }
    Device, Extension("VK_KHR_get_memory_requirements2") => {
        vkGetImageMemoryRequirements2KHR => image::get_image_memory_requirements2(a b c),
        vkGetBufferMemoryRequirements2KHR => buffer::get_buffer_memory_requirements2(a b c),
        vkGetImageSparseMemoryRequirements2KHR => inert::empty_list(a b c),
    }
    PhysicalDevice, Extension("VK_KHR_get_physical_device_properties2") => {
        vkGetPhysicalDeviceFeatures2KHR => features::get_physical_device_features2(a b),
        vkGetPhysicalDeviceProperties2KHR => properties::get_physical_device_properties2(a b),
        vkGetPhysicalDeviceFormatProperties2KHR => format::get_physical_device_format_properties2(a b c),
        vkGetPhysicalDeviceImageFormatProperties2KHR => format::get_physical_device_image_format_properties2(a b c),
        vkGetPhysicalDeviceQueueFamilyProperties2KHR => queue::get_physical_device_queue_family_properties2(a b c),
        vkGetPhysicalDeviceMemoryProperties2KHR => memory::get_physical_device_memory_properties2(a b),
        vkGetPhysicalDeviceSparseImageFormatProperties2KHR => inert::empty_list(a b c),
    }
    PhysicalDevice, Extension("VK_KHR_get_surface_capabilities2") => {
        vkGetPhysicalDeviceSurfaceCapabilities2KHR => wsi::surface::get_physical_device_surface_capabilities2(a b c),
        vkGetPhysicalDeviceSurfaceFormats2KHR => wsi::surface::get_physical_device_surface_formats2(a b c d),
    }
    Device, Extension("VK_KHR_line_rasterization") => {
        vkCmdSetLineStippleKHR => dynamic_state::cmd_set_line_stipple(a b c),
    }
    Device, Extension("VK_KHR_maintenance1") => {
        vkTrimCommandPoolKHR => inert::nothing(a),
    }
    Device, Extension("VK_KHR_maintenance3") => {
        vkGetDescriptorSetLayoutSupportKHR => descriptor::layout::get_descriptor_set_layout_support(a b c),
    }
    Device, Extension("VK_KHR_maintenance4") => {
        vkGetDeviceBufferMemoryRequirementsKHR => buffer::get_device_buffer_memory_requirements(a b c),
        vkGetDeviceImageMemoryRequirementsKHR => image::get_device_image_memory_requirements(a b c),
        vkGetDeviceImageSparseMemoryRequirementsKHR => inert::empty_list(a b c),
    }
    Device, Extension("VK_KHR_maintenance5") => {
        vkCmdBindIndexBuffer2KHR => draw::cmd_bind_index_buffer2(a b c d e),
        vkGetRenderingAreaGranularityKHR => render_pass::get_render_area_granularity(a b c),
        vkGetDeviceImageSubresourceLayoutKHR => image::get_device_image_subresource_layout(a b c),
        vkGetImageSubresourceLayout2KHR => image::get_image_subresource_layout2(a b c d),
    }
    Device, Extension("VK_KHR_maintenance6") => {
        vkCmdBindDescriptorSets2KHR => descriptor::bind::cmd_bind_descriptor_sets2(a b),
        vkCmdPushConstants2KHR => descriptor::bind::cmd_push_constants2(a b),
        vkCmdPushDescriptorSet2KHR => descriptor::bind::cmd_push_descriptor_set2(a b),
        vkCmdPushDescriptorSetWithTemplate2KHR => descriptor::bind::cmd_push_descriptor_set_with_template2(a b),
        vkCmdSetDescriptorBufferOffsets2EXT => descriptor::buffer::cmd_set_descriptor_buffer_offsets2(a b),
        vkCmdBindDescriptorBufferEmbeddedSamplers2EXT =>
            descriptor::buffer::cmd_bind_descriptor_buffer_embedded_samplers2(a b),
    }
    Device, Extension("VK_KHR_map_memory2") => {
        vkMapMemory2KHR => memory::map_memory2(a b c),
        vkUnmapMemory2KHR => inert::success(a),
    }
    Device, Extension("VK_KHR_pipeline_executable_properties") => {
        vkGetPipelineExecutablePropertiesKHR => executable::get_pipeline_executable_properties(a b c d),
        vkGetPipelineExecutableStatisticsKHR => executable::get_pipeline_executable_statistics(a b c d),
        vkGetPipelineExecutableInternalRepresentationsKHR =>
            executable::get_pipeline_executable_internal_representations(a b c d),
    }
    Device, Extension("VK_KHR_push_descriptor") => {
        vkCmdPushDescriptorSetKHR => descriptor::bind::cmd_push_descriptor_set(a b c d e f),
        vkCmdPushDescriptorSetWithTemplateKHR => descriptor::bind::cmd_push_descriptor_set_with_template(a b c d e),
    }
    Device, Extension("VK_KHR_sampler_ycbcr_conversion") => {
        vkCreateSamplerYcbcrConversionKHR => sampler::create_sampler_ycbcr_conversion(a b c d),
        vkDestroySamplerYcbcrConversionKHR => handle::destroy<vk::SamplerYcbcrConversion>(a b c),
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
        vkCmdSetEvent2KHR => sync::cmd_set_event2(a b),
        vkCmdResetEvent2KHR => sync::cmd_reset_event2(a b),
        vkCmdWaitEvents2KHR => sync::cmd_wait_events2(a b c),
        vkCmdPipelineBarrier2KHR => sync::cmd_pipeline_barrier2(a),
        vkCmdWriteTimestamp2KHR => query::cmd_write_timestamp2(a b c d),
        vkQueueSubmit2KHR => queue::queue_submit2(a b c d),
    }
    Device, Extension("VK_KHR_timeline_semaphore") => {
        vkGetSemaphoreCounterValueKHR => sync::get_semaphore_counter_value(a b c),
        vkWaitSemaphoresKHR => sync::wait_semaphores(a b c),
        vkSignalSemaphoreKHR => sync::signal_semaphore(a b),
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
