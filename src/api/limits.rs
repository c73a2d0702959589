//! The limits of Vulkan 1.0, and the numbers that several properties share.

use ash::vk;

use crate::ir::shader::MAX_PATCH_VERTICES;
use crate::kernel::graphics::geometry;
use crate::kernel::sample::SUB_TEXEL_BITS;
use crate::render::graphics::{
    MAX_COLOR_TARGETS, MAX_LINE_WIDTH, MAX_POINT_SIZE, MAX_TESSELLATION_LEVEL, MAX_VERTEX_ATTRIBUTES,
    MAX_VERTEX_BINDINGS, MAX_VIEWPORTS, SUBPIXEL_BITS,
};
use crate::resource::{
    MAX_ANISOTROPY, MAX_BOUND_SETS, MAX_BUFFER_RANGE, MAX_EXTENT, MAX_EXTENT_3D, MAX_LAYERS, MAX_LOD_BIAS,
    MAX_PUSH_CONSTANT_BYTES, MAX_TEXEL_BUFFER_ELEMENTS,
};

/// Of each type, in a stage or a layout. Only memory limits them.
pub const MAX_DESCRIPTORS: u32 = 1 << 20;
pub const MAX_DYNAMIC_BUFFERS: u32 = 64;
pub const MAX_INPUT_ATTACHMENTS: u32 = 16;
pub const MAX_WORKGROUP_INVOCATIONS: u32 = 1024;
pub const OFFSET_ALIGNMENT: u64 = 16;
const MAX_FRAMEBUFFER_EXTENT: u32 = 16384;
const MAX_INTERFACE_COMPONENTS: u32 = 128;

pub fn limits() -> vk::PhysicalDeviceLimits {
    let samples = vk::SampleCountFlags::TYPE_1 | vk::SampleCountFlags::TYPE_4 | vk::SampleCountFlags::TYPE_8;
    let viewport_bound = 2.0 * MAX_FRAMEBUFFER_EXTENT as f32;
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: MAX_EXTENT,
        max_image_dimension2_d: MAX_EXTENT,
        max_image_dimension3_d: MAX_EXTENT_3D,
        max_image_dimension_cube: MAX_EXTENT,
        max_image_array_layers: MAX_LAYERS,
        max_texel_buffer_elements: MAX_TEXEL_BUFFER_ELEMENTS,
        max_uniform_buffer_range: 1 << 16,
        max_storage_buffer_range: MAX_BUFFER_RANGE,
        max_push_constants_size: MAX_PUSH_CONSTANT_BYTES as u32,
        max_memory_allocation_count: u32::MAX,
        max_sampler_allocation_count: MAX_DESCRIPTORS,
        buffer_image_granularity: 1,
        sparse_address_space_size: 0,
        max_bound_descriptor_sets: MAX_BOUND_SETS as u32,
        max_per_stage_descriptor_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: MAX_INPUT_ATTACHMENTS,
        max_per_stage_resources: MAX_DESCRIPTORS,
        max_descriptor_set_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_input_attachments: MAX_INPUT_ATTACHMENTS,
        max_vertex_input_attributes: MAX_VERTEX_ATTRIBUTES as u32,
        max_vertex_input_bindings: MAX_VERTEX_BINDINGS as u32,
        max_vertex_input_attribute_offset: 4095,
        max_vertex_input_binding_stride: 4096,
        max_vertex_output_components: MAX_INTERFACE_COMPONENTS,
        max_tessellation_generation_level: MAX_TESSELLATION_LEVEL as u32,
        max_tessellation_patch_size: MAX_PATCH_VERTICES,
        max_tessellation_control_per_vertex_input_components: MAX_INTERFACE_COMPONENTS,
        max_tessellation_control_per_vertex_output_components: MAX_INTERFACE_COMPONENTS,
        max_tessellation_control_per_patch_output_components: 120,
        max_tessellation_control_total_output_components: 4096,
        max_tessellation_evaluation_input_components: MAX_INTERFACE_COMPONENTS,
        max_tessellation_evaluation_output_components: MAX_INTERFACE_COMPONENTS,
        max_geometry_shader_invocations: geometry::MAX_INVOCATIONS,
        max_geometry_input_components: MAX_INTERFACE_COMPONENTS,
        max_geometry_output_components: MAX_INTERFACE_COMPONENTS,
        max_geometry_output_vertices: geometry::MAX_VERTICES,
        max_geometry_total_output_components: 1024,
        max_fragment_input_components: MAX_INTERFACE_COMPONENTS,
        max_fragment_output_attachments: MAX_COLOR_TARGETS as u32,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: MAX_DESCRIPTORS,
        max_compute_shared_memory_size: 1 << 16,
        max_compute_work_group_count: [65535; 3],
        max_compute_work_group_invocations: MAX_WORKGROUP_INVOCATIONS,
        max_compute_work_group_size: [MAX_WORKGROUP_INVOCATIONS; 3],
        sub_pixel_precision_bits: SUBPIXEL_BITS,
        sub_texel_precision_bits: SUB_TEXEL_BITS,
        mipmap_precision_bits: 6,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: MAX_LOD_BIAS,
        max_sampler_anisotropy: MAX_ANISOTROPY as f32,
        max_viewports: MAX_VIEWPORTS as u32,
        max_viewport_dimensions: [MAX_FRAMEBUFFER_EXTENT; 2],
        viewport_bounds_range: [-viewport_bound, viewport_bound - 1.0],
        viewport_sub_pixel_bits: SUBPIXEL_BITS,
        min_memory_map_alignment: 64,
        min_texel_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_uniform_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_storage_buffer_offset_alignment: OFFSET_ALIGNMENT,
        min_texel_offset: -32,
        max_texel_offset: 31,
        min_texel_gather_offset: -32,
        max_texel_gather_offset: 31,
        min_interpolation_offset: -0.5,
        max_interpolation_offset: 0.5,
        sub_pixel_interpolation_offset_bits: 4,
        max_framebuffer_width: MAX_FRAMEBUFFER_EXTENT,
        max_framebuffer_height: MAX_FRAMEBUFFER_EXTENT,
        max_framebuffer_layers: MAX_LAYERS,
        framebuffer_color_sample_counts: samples,
        framebuffer_depth_sample_counts: samples,
        framebuffer_stencil_sample_counts: samples,
        framebuffer_no_attachments_sample_counts: samples,
        max_color_attachments: MAX_COLOR_TARGETS as u32,
        sampled_image_color_sample_counts: samples,
        sampled_image_integer_sample_counts: samples,
        sampled_image_depth_sample_counts: samples,
        sampled_image_stencil_sample_counts: samples,
        storage_image_sample_counts: samples,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        max_clip_distances: 8,
        max_cull_distances: 8,
        max_combined_clip_and_cull_distances: 16,
        discrete_queue_priorities: 2,
        point_size_range: [1.0, MAX_POINT_SIZE],
        line_width_range: [1.0, MAX_LINE_WIDTH],
        point_size_granularity: 0.125,
        line_width_granularity: 0.125,
        strict_lines: vk::TRUE,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: 1,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: 1,
    }
}
