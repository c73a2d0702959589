//! Structures that are newer than ash's header.

use std::ffi::c_void;

use ash::vk::{self, Bool32, StructureType};

/// Declares chained structures. All-zero bytes are a valid value of each.
macro_rules! structures {
    ($($name:ident = $s_type:literal { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[repr(C)]
        pub struct $name {
            pub s_type: StructureType,
            pub p_next: *mut c_void,
            $(pub $field: $type,)*
        }

        // SAFETY: the structure starts with `sType` and `pNext`.
        unsafe impl vk::TaggedStructure for $name {
            const STRUCTURE_TYPE: StructureType = StructureType::from_raw($s_type);
        }
    )*};
}

structures! {
    PhysicalDeviceVulkan14Features = 55 {
        global_priority_query: Bool32,
        shader_subgroup_rotate: Bool32,
        shader_subgroup_rotate_clustered: Bool32,
        shader_float_controls2: Bool32,
        shader_expect_assume: Bool32,
        rectangular_lines: Bool32,
        bresenham_lines: Bool32,
        smooth_lines: Bool32,
        stippled_rectangular_lines: Bool32,
        stippled_bresenham_lines: Bool32,
        stippled_smooth_lines: Bool32,
        vertex_attribute_instance_rate_divisor: Bool32,
        vertex_attribute_instance_rate_zero_divisor: Bool32,
        index_type_uint8: Bool32,
        dynamic_rendering_local_read: Bool32,
        maintenance5: Bool32,
        maintenance6: Bool32,
        pipeline_protected_access: Bool32,
        pipeline_robustness: Bool32,
        host_image_copy: Bool32,
        push_descriptor: Bool32,
    }
    PhysicalDeviceVulkan14Properties = 56 {
        line_sub_pixel_precision_bits: u32,
        max_vertex_attrib_divisor: u32,
        supports_non_zero_first_instance: Bool32,
        max_push_descriptors: u32,
        dynamic_rendering_local_read_depth_stencil_attachments: Bool32,
        dynamic_rendering_local_read_multisampled_attachments: Bool32,
        early_fragment_multisample_coverage_after_sample_counting: Bool32,
        early_fragment_sample_mask_test_before_sample_counting: Bool32,
        depth_stencil_swizzle_one_support: Bool32,
        polygon_mode_point_size: Bool32,
        non_strict_single_pixel_wide_lines_use_parallelogram: Bool32,
        non_strict_wide_lines_use_parallelogram: Bool32,
        block_texel_view_compatible_multiple_layers: Bool32,
        max_combined_image_sampler_descriptor_count: u32,
        fragment_shading_rate_clamp_combiner_inputs: Bool32,
        default_robustness_storage_buffers: vk::PipelineRobustnessBufferBehaviorEXT,
        default_robustness_uniform_buffers: vk::PipelineRobustnessBufferBehaviorEXT,
        default_robustness_vertex_inputs: vk::PipelineRobustnessBufferBehaviorEXT,
        default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT,
        copy_src_layout_count: u32,
        p_copy_src_layouts: *mut vk::ImageLayout,
        copy_dst_layout_count: u32,
        p_copy_dst_layouts: *mut vk::ImageLayout,
        optimal_tiling_layout_uuid: [u8; vk::UUID_SIZE],
        identical_memory_type_requirements: Bool32,
    }
    PhysicalDeviceMaintenance7FeaturesKHR = 1000562000 { maintenance7: Bool32 }
    PhysicalDeviceMaintenance7PropertiesKHR = 1000562001 {
        robust_fragment_shading_rate_attachment_access: Bool32,
        separate_depth_stencil_attachment_access: Bool32,
        max_descriptor_set_total_uniform_buffers_dynamic: u32,
        max_descriptor_set_total_storage_buffers_dynamic: u32,
        max_descriptor_set_total_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: u32,
        max_descriptor_set_update_after_bind_total_buffers_dynamic: u32,
    }
    PhysicalDeviceLayeredApiPropertiesListKHR = 1000562002 { layered_api_count: u32, p_layered_apis: *mut c_void }
    PhysicalDeviceMaintenance8FeaturesKHR = 1000574000 { maintenance8: Bool32 }
    PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR = 1000558000 { relaxed_extended_instruction: Bool32 }
    PhysicalDeviceComputeShaderDerivativesPropertiesKHR = 1000511000 { mesh_and_task_shader_derivatives: Bool32 }
    PhysicalDeviceInternallySynchronizedQueuesFeaturesKHR = 1000504000 { internally_synchronized_queues: Bool32 }
    PhysicalDeviceUnifiedImageLayoutsFeaturesKHR = 1000527000 { unified_image_layouts: Bool32, video: Bool32 }
}
