//! The commands of Vulkan 1.0 to 1.4.

use ash::vk;

use crate::api::entry::{Requirement::*, entry_points};
use crate::api::*;

entry_points! {
    Global, Core(0) => {
        vkCreateInstance => instance::create_instance(a b c),
        vkEnumerateInstanceExtensionProperties => extensions::enumerate_instance_extension_properties(a b c),
        vkEnumerateInstanceLayerProperties => extensions::enumerate_instance_layer_properties(a b),
    }
    Instance, Core(0) => {
        vkDestroyInstance => instance::destroy_instance(a b),
        vkEnumeratePhysicalDevices => instance::enumerate_physical_devices(a b c),
        vkGetInstanceProcAddr => entry::get_instance_proc_addr(a b),
    }
    PhysicalDevice, Core(0) => {
        vkGetPhysicalDeviceFeatures => features::get_physical_device_features(a b),
        vkGetPhysicalDeviceProperties => properties::get_physical_device_properties(a b),
        vkGetPhysicalDeviceQueueFamilyProperties => queue::get_physical_device_queue_family_properties(a b c),
        vkGetPhysicalDeviceMemoryProperties => memory::get_physical_device_memory_properties(a b),
        vkCreateDevice => device::create_device(a b c d),
        vkEnumerateDeviceExtensionProperties => extensions::enumerate_device_extension_properties(a b c d),
        vkEnumerateDeviceLayerProperties => extensions::enumerate_device_layer_properties(a b c),
        vkGetPhysicalDeviceSparseImageFormatProperties =>
            inert::get_physical_device_sparse_image_format_properties(a b c d e f g),
    }
    Device, Core(0) => {
        vkGetDeviceProcAddr => entry::get_device_proc_addr(a b),
        vkDestroyDevice => device::destroy_device(a b),
        vkGetDeviceQueue => device::get_device_queue(a b c d),
        vkQueueSubmit => queue::queue_submit(a b c d),
        vkQueueWaitIdle => queue::queue_wait_idle(a),
        vkDeviceWaitIdle => device::device_wait_idle(a),
        vkAllocateMemory => memory::allocate_memory(a b c d),
        vkFreeMemory => memory::free_memory(a b c),
        vkMapMemory => memory::map_memory(a b c d e f),
        vkUnmapMemory => inert::nothing(a),
        vkFlushMappedMemoryRanges => inert::success(a),
        vkInvalidateMappedMemoryRanges => inert::success(a),
        vkGetDeviceMemoryCommitment => memory::get_device_memory_commitment(a b c),
        vkBindBufferMemory => buffer::bind_buffer_memory(a b c d),
        vkGetBufferMemoryRequirements => buffer::get_buffer_memory_requirements(a b c),
        vkGetImageSparseMemoryRequirements => inert::empty_list(a b c),
        vkQueueBindSparse => queue::queue_bind_sparse(a b c d),
        vkCreateFence => sync::create_fence(a b c d),
        vkDestroyFence => handle::destroy<vk::Fence>(a b c),
        vkResetFences => sync::reset_fences(a b c),
        vkGetFenceStatus => sync::get_fence_status(a b),
        vkWaitForFences => sync::wait_for_fences(a b c d e),
        vkCreateSemaphore => sync::create_semaphore(a b c d),
        vkDestroySemaphore => handle::destroy<vk::Semaphore>(a b c),
        vkCreateEvent => sync::create_event(a b c d),
        vkDestroyEvent => handle::destroy<vk::Event>(a b c),
        vkGetEventStatus => sync::get_event_status(a b),
        vkSetEvent => sync::set_event(a b),
        vkResetEvent => sync::reset_event(a b),
        vkCreateQueryPool => query::create_query_pool(a b c d),
        vkDestroyQueryPool => handle::destroy<vk::QueryPool>(a b c),
        vkGetQueryPoolResults => query::get_query_pool_results(a b c d e f g h),
        vkCreateBuffer => buffer::create_buffer(a b c d),
        vkDestroyBuffer => handle::destroy<vk::Buffer>(a b c),
        vkDestroyBufferView => handle::destroy<vk::BufferView>(a b c),
        vkDestroyImage => handle::destroy<vk::Image>(a b c),
        vkDestroyImageView => handle::destroy<vk::ImageView>(a b c),
        vkCreateShaderModule => pipeline::shader::create_shader_module(a b c d),
        vkDestroyShaderModule => handle::destroy<vk::ShaderModule>(a b c),
        vkCreatePipelineCache => pipeline::cache::create_pipeline_cache(a b c d),
        vkDestroyPipelineCache => handle::destroy<vk::PipelineCache>(a b c),
        vkGetPipelineCacheData => pipeline::cache::get_pipeline_cache_data(a b c d),
        vkMergePipelineCaches => inert::success(a),
        vkCreateComputePipelines => pipeline::compute::create_compute_pipelines(a b c d e f),
        vkDestroyPipeline => pipeline::destroy_pipeline(a b),
        vkCreatePipelineLayout => descriptor::layout::create_pipeline_layout(a b c d),
        vkDestroyPipelineLayout => handle::destroy<vk::PipelineLayout>(a b c),
        vkDestroySampler => handle::destroy<vk::Sampler>(a b c),
        vkCreateDescriptorSetLayout => descriptor::layout::create_descriptor_set_layout(a b c d),
        vkDestroyDescriptorSetLayout => handle::destroy<vk::DescriptorSetLayout>(a b c),
        vkCreateDescriptorPool => descriptor::pool::create_descriptor_pool(a b c d),
        vkDestroyDescriptorPool => descriptor::pool::destroy_descriptor_pool(a b),
        vkResetDescriptorPool => descriptor::pool::reset_descriptor_pool(a b),
        vkAllocateDescriptorSets => descriptor::pool::allocate_descriptor_sets(a b c),
        vkFreeDescriptorSets => descriptor::pool::free_descriptor_sets(a b c d),
        vkUpdateDescriptorSets => descriptor::update::update_descriptor_sets(a b c d e),
        vkCreateCommandPool => command_buffer::create_command_pool(a b c d),
        vkDestroyCommandPool => command_buffer::destroy_command_pool(a b),
        vkResetCommandPool => command_buffer::reset_command_pool(a b c),
        vkAllocateCommandBuffers => command_buffer::allocate_command_buffers(a b c),
        vkFreeCommandBuffers => command_buffer::free_command_buffers(a b c d),
        vkBeginCommandBuffer => command_buffer::begin_command_buffer(a b),
        vkEndCommandBuffer => command_buffer::end_command_buffer(a),
        vkResetCommandBuffer => command_buffer::reset_command_buffer(a b),
        vkCmdBindPipeline => pipeline::cmd_bind_pipeline(a b c),
        vkCmdBindDescriptorSets => descriptor::bind::cmd_bind_descriptor_sets(a b c d e f g h),
        vkCmdDispatch => dispatch::cmd_dispatch(a b c d),
        vkCmdDispatchIndirect => dispatch::cmd_dispatch_indirect(a b c),
        vkCmdSetEvent => sync::cmd_set_event(a b c),
        vkCmdResetEvent => sync::cmd_reset_event(a b c),
        vkCmdWaitEvents => sync::cmd_wait_events2(a b c),
        vkCmdPipelineBarrier => sync::cmd_pipeline_barrier2(a),
        vkCmdBeginQuery => query::cmd_begin_query(a b c d),
        vkCmdEndQuery => query::cmd_end_query(a b c),
        vkCmdResetQueryPool => query::cmd_reset_query_pool(a b c d),
        vkCmdWriteTimestamp => query::cmd_write_timestamp(a b c d),
        vkCmdCopyQueryPoolResults => query::cmd_copy_query_pool_results(a b c d e f g h),
        vkCmdPushConstants => descriptor::bind::cmd_push_constants(a b c d e f),
        vkCmdExecuteCommands => command_buffer::cmd_execute_commands(a b c),
    }
    Global, Core(1) => {
        vkEnumerateInstanceVersion => instance::enumerate_instance_version(a),
    }
    Device, Core(1) => {
        vkBindBufferMemory2 => buffer::bind_buffer_memory2(a b c),
        vkGetDeviceGroupPeerMemoryFeatures => memory::get_device_group_peer_memory_features(a b c d e),
        vkCmdSetDeviceMask => inert::nothing(a),
        vkCmdDispatchBase => dispatch::cmd_dispatch_base(a b c d e f g),
        vkGetBufferMemoryRequirements2 => buffer::get_buffer_memory_requirements2(a b c),
        vkGetImageSparseMemoryRequirements2 => inert::empty_list(a b c),
        vkTrimCommandPool => inert::nothing(a),
        vkGetDeviceQueue2 => device::get_device_queue2(a b c),
        vkCreateDescriptorUpdateTemplate => descriptor::update::create_descriptor_update_template(a b c d),
        vkDestroyDescriptorUpdateTemplate => handle::destroy<vk::DescriptorUpdateTemplate>(a b c),
        vkUpdateDescriptorSetWithTemplate => descriptor::update::update_descriptor_set_with_template(a b c d),
        vkGetDescriptorSetLayoutSupport => descriptor::layout::get_descriptor_set_layout_support(a b c),
    }
    Instance, Core(1) => {
        vkEnumeratePhysicalDeviceGroups => instance::enumerate_physical_device_groups(a b c),
    }
    PhysicalDevice, Core(1) => {
        vkGetPhysicalDeviceFeatures2 => features::get_physical_device_features2(a b),
        vkGetPhysicalDeviceProperties2 => properties::get_physical_device_properties2(a b),
        vkGetPhysicalDeviceQueueFamilyProperties2 => queue::get_physical_device_queue_family_properties2(a b c),
        vkGetPhysicalDeviceMemoryProperties2 => memory::get_physical_device_memory_properties2(a b),
        vkGetPhysicalDeviceSparseImageFormatProperties2 => inert::empty_list(a b c),
        vkGetPhysicalDeviceExternalBufferProperties => buffer::get_physical_device_external_buffer_properties(a b c),
        vkGetPhysicalDeviceExternalFenceProperties => sync::get_physical_device_external_fence_properties(a b c),
        vkGetPhysicalDeviceExternalSemaphoreProperties =>
            sync::get_physical_device_external_semaphore_properties(a b c),
    }
    Device, Core(2) => {
        vkResetQueryPool => query::reset_query_pool(a b c d),
        vkGetSemaphoreCounterValue => sync::get_semaphore_counter_value(a b c),
        vkWaitSemaphores => sync::wait_semaphores(a b c),
        vkSignalSemaphore => sync::signal_semaphore(a b),
        vkGetBufferDeviceAddress => buffer::get_buffer_device_address(a b),
        vkGetBufferOpaqueCaptureAddress => inert::zero(a),
        vkGetDeviceMemoryOpaqueCaptureAddress => inert::zero(a),
    }
    PhysicalDevice, Core(3) => {
        vkGetPhysicalDeviceToolProperties => instance::get_physical_device_tool_properties(a b c),
    }
    Device, Core(3) => {
        vkCreatePrivateDataSlot => private_data::create_private_data_slot(a b c d),
        vkDestroyPrivateDataSlot => private_data::destroy_private_data_slot(a b c),
        vkSetPrivateData => private_data::set_private_data(a b c d e),
        vkGetPrivateData => private_data::get_private_data(a b c d e),
        vkCmdSetEvent2 => sync::cmd_set_event2(a b c),
        vkCmdResetEvent2 => sync::cmd_reset_event2(a b c),
        vkCmdWaitEvents2 => sync::cmd_wait_events2(a b c),
        vkCmdPipelineBarrier2 => sync::cmd_pipeline_barrier2(a),
        vkCmdWriteTimestamp2 => query::cmd_write_timestamp2(a b c d),
        vkQueueSubmit2 => queue::queue_submit2(a b c d),
        vkGetDeviceBufferMemoryRequirements => buffer::get_device_buffer_memory_requirements(a b c),
        vkGetDeviceImageSparseMemoryRequirements => inert::empty_list(a b c),
    }
    Device, Core(4) => {
        vkMapMemory2 => memory::map_memory2(a b c),
        vkUnmapMemory2 => inert::success(a),
        vkCmdPushDescriptorSet => descriptor::bind::cmd_push_descriptor_set(a b c d e f),
        vkCmdPushDescriptorSetWithTemplate => descriptor::bind::cmd_push_descriptor_set_with_template(a b c d e),
        vkCmdSetRenderingInputAttachmentIndices => inert::nothing(a),
        vkCmdBindDescriptorSets2 => descriptor::bind::cmd_bind_descriptor_sets2(a b),
        vkCmdPushConstants2 => descriptor::bind::cmd_push_constants2(a b),
        vkCmdPushDescriptorSet2 => descriptor::bind::cmd_push_descriptor_set2(a b),
        vkCmdPushDescriptorSetWithTemplate2 => descriptor::bind::cmd_push_descriptor_set_with_template2(a b),
    }
}
