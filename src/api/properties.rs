//! The physical device's identity and properties.

use ash::vk::{self, TRUE, TaggedStructure};
use xxhash_rust::xxh3::xxh3_128;

use super::args::{c_array, chain, enumerate, find_mut};
use super::buffer::MAX_BUFFER_SIZE;
use super::capacity::heap_size;
use super::instance::API_VERSION;
use super::limits::*;
use super::{PhysicalDevice, newer};
use crate::diag::{Compat, config};
use crate::render::graphics::{MAX_STREAMS, SUBPIXEL_BITS};
use crate::resource::{BINDING_ALIGNMENT, MAX_BOUND_SETS, MAX_SET_BYTES, descriptor_size};

/// Neither is registered with Khronos, and neither is anybody else's.
pub const VENDOR_ID: u32 = 0;
const DRIVER_ID: vk::DriverId = vk::DriverId::from_raw(0x4352_4e50);
pub const DEVICE_ID: u32 = 1;

const SUBGROUP_SIZE: u32 = crate::ir::LANES as u32;
pub const MAX_INLINE_BLOCK_BYTES: u32 = 4096;
const MAX_INLINE_BLOCKS: u32 = 32;
const ALL_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::ALL_GRAPHICS.as_raw() | vk::ShaderStageFlags::COMPUTE.as_raw(),
);
/// Basic through quad, and both kinds of rotation.
const SUBGROUP_OPERATIONS: vk::SubgroupFeatureFlags = vk::SubgroupFeatureFlags::from_raw(0x6ff);
const ROBUST_BUFFERS: vk::PipelineRobustnessBufferBehaviorEXT =
    vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2;

/// Identifies everything whose format may change from one version of the driver to the next.
pub fn driver_uuid() -> [u8; vk::UUID_SIZE] {
    xxh3_128(concat!("Cranepipe ", env!("CARGO_PKG_VERSION")).as_bytes()).to_le_bytes()
}

/// Identifies this very build, since only it may run the code in its pipeline caches.
pub fn build_uuid() -> [u8; vk::UUID_SIZE] {
    xxh3_128(&[&driver_uuid(), crate::jit::image().build_id].concat()).to_le_bytes()
}

fn driver_version() -> u32 {
    let part = |text: &str| text.parse().unwrap_or(0);
    let (major, minor) = (part(env!("CARGO_PKG_VERSION_MAJOR")), part(env!("CARGO_PKG_VERSION_MINOR")));
    vk::make_api_version(0, major, minor, part(env!("CARGO_PKG_VERSION_PATCH")))
}

fn conformance_version() -> vk::ConformanceVersion {
    let claimed = vk::ConformanceVersion { major: 1, minor: 4, subminor: 1, patch: 3 };
    if config().compat.contains(Compat::CONFORMANT) { claimed } else { Default::default() }
}

pub fn get_physical_device_properties(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
    let as_gpu = config().compat.contains(Compat::GPU);
    *out = vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: driver_version(),
        vendor_id: VENDOR_ID,
        device_id: DEVICE_ID,
        device_type: if as_gpu { vk::PhysicalDeviceType::INTEGRATED_GPU } else { vk::PhysicalDeviceType::CPU },
        device_name: c_array(&format!("Cranepipe ({})", std::env::consts::ARCH)),
        pipeline_cache_uuid: build_uuid(),
        limits: limits(),
        sparse_properties: Default::default(),
    };
}

pub unsafe fn get_physical_device_properties2(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
    get_physical_device_properties(physical, &mut out.properties);
    for link in chain(out.p_next) {
        write_promoted(link);
        write_others(link);
    }
}

/// If `$link` is a `$type`, sets the given fields and zeroes the others.
macro_rules! fill {
    ($link:ident, $type:ty { $($field:ident: $value:expr),* $(,)? }) => {
        if (*$link).s_type == <$type>::STRUCTURE_TYPE {
            $link.add(1).cast::<u8>().write_bytes(0, size_of::<$type>() - size_of::<vk::BaseOutStructure>());
            $((*$link.cast::<$type>()).$field = $value;)*
        }
    };
}

/// Fills a version's structure and each of the structures that it gathers from the same values.
macro_rules! promoted {
    ($link:ident, $version:ty { $($own:ident: $own_value:expr,)* }
     $($part:ty { $($field:ident: $value:expr),* $(,)? })*) => {
        fill!($link, $version { $($own: $own_value,)* $($($field: $value,)*)* });
        $(fill!($link, $part { $($field: $value),* });)*
    };
}

type Link = *mut vk::BaseOutStructure<'static>;

unsafe fn write_promoted(link: Link) {
    write_vulkan11(link);
    write_vulkan12(link);
    write_vulkan13(link);
    write_vulkan14(link);
}

unsafe fn write_vulkan11(link: Link) {
    fill!(
        link,
        vk::PhysicalDeviceSubgroupProperties {
            subgroup_size: SUBGROUP_SIZE,
            supported_stages: ALL_STAGES,
            supported_operations: SUBGROUP_OPERATIONS,
        }
    );
    promoted! { link,
        vk::PhysicalDeviceVulkan11Properties {
            subgroup_size: SUBGROUP_SIZE,
            subgroup_supported_stages: ALL_STAGES,
            subgroup_supported_operations: SUBGROUP_OPERATIONS,
        }
        vk::PhysicalDeviceIDProperties { device_uuid: *b"Cranepipe device", driver_uuid: driver_uuid() }
        vk::PhysicalDevicePointClippingProperties { point_clipping_behavior: vk::PointClippingBehavior::ALL_CLIP_PLANES }
        vk::PhysicalDeviceMultiviewProperties { max_multiview_view_count: 8, max_multiview_instance_index: u32::MAX }
        vk::PhysicalDeviceProtectedMemoryProperties {}
        vk::PhysicalDeviceMaintenance3Properties {
            max_per_set_descriptors: 4 * MAX_DESCRIPTORS,
            max_memory_allocation_size: heap_size(),
        }
    }
}

unsafe fn write_vulkan12(link: Link) {
    use vk::ResolveModeFlags as Resolve;
    promoted! { link,
        vk::PhysicalDeviceVulkan12Properties {
            framebuffer_integer_color_sample_counts: limits().framebuffer_color_sample_counts,
        }
        vk::PhysicalDeviceDriverProperties {
            driver_id: DRIVER_ID,
            driver_name: c_array("Cranepipe"),
            driver_info: c_array(concat!("Cranepipe ", env!("CARGO_PKG_VERSION"))),
            conformance_version: conformance_version(),
        }
        vk::PhysicalDeviceFloatControlsProperties {
            denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
            rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
            shader_signed_zero_inf_nan_preserve_float16: TRUE,
            shader_signed_zero_inf_nan_preserve_float32: TRUE,
            shader_signed_zero_inf_nan_preserve_float64: TRUE,
            shader_rounding_mode_rte_float16: TRUE,
            shader_rounding_mode_rte_float32: TRUE,
            shader_rounding_mode_rte_float64: TRUE,
        }
        vk::PhysicalDeviceDescriptorIndexingProperties {
            max_update_after_bind_descriptors_in_all_pools: u32::MAX,
            robust_buffer_access_update_after_bind: TRUE,
            max_per_stage_descriptor_update_after_bind_samplers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_sampled_images: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_storage_images: MAX_DESCRIPTORS,
            max_per_stage_descriptor_update_after_bind_input_attachments: MAX_INPUT_ATTACHMENTS,
            max_per_stage_update_after_bind_resources: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_samplers: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_sampled_images: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_storage_images: MAX_DESCRIPTORS,
            max_descriptor_set_update_after_bind_input_attachments: MAX_INPUT_ATTACHMENTS,
        }
        vk::PhysicalDeviceDepthStencilResolveProperties {
            supported_depth_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::AVERAGE | Resolve::MIN | Resolve::MAX,
            supported_stencil_resolve_modes: Resolve::SAMPLE_ZERO | Resolve::MIN | Resolve::MAX,
            independent_resolve_none: TRUE,
            independent_resolve: TRUE,
        }
        vk::PhysicalDeviceSamplerFilterMinmaxProperties {
            filter_minmax_single_component_formats: TRUE,
            filter_minmax_image_component_mapping: TRUE,
        }
        vk::PhysicalDeviceTimelineSemaphoreProperties { max_timeline_semaphore_value_difference: u64::MAX }
    }
}

unsafe fn write_vulkan13(link: Link) {
    promoted! { link,
        vk::PhysicalDeviceVulkan13Properties { max_inline_uniform_total_size: MAX_INLINE_BLOCKS * MAX_INLINE_BLOCK_BYTES, }
        vk::PhysicalDeviceSubgroupSizeControlProperties {
            min_subgroup_size: SUBGROUP_SIZE,
            max_subgroup_size: SUBGROUP_SIZE,
            max_compute_workgroup_subgroups: MAX_WORKGROUP_INVOCATIONS / SUBGROUP_SIZE,
            required_subgroup_size_stages: ALL_STAGES,
        }
        vk::PhysicalDeviceInlineUniformBlockProperties {
            max_inline_uniform_block_size: MAX_INLINE_BLOCK_BYTES,
            max_per_stage_descriptor_inline_uniform_blocks: MAX_INLINE_BLOCKS,
            max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: MAX_INLINE_BLOCKS,
            max_descriptor_set_inline_uniform_blocks: MAX_INLINE_BLOCKS,
            max_descriptor_set_update_after_bind_inline_uniform_blocks: MAX_INLINE_BLOCKS,
        }
        vk::PhysicalDeviceShaderIntegerDotProductProperties {}
        vk::PhysicalDeviceTexelBufferAlignmentProperties {
            storage_texel_buffer_offset_alignment_bytes: OFFSET_ALIGNMENT,
            storage_texel_buffer_offset_single_texel_alignment: TRUE,
            uniform_texel_buffer_offset_alignment_bytes: OFFSET_ALIGNMENT,
            uniform_texel_buffer_offset_single_texel_alignment: TRUE,
        }
        vk::PhysicalDeviceMaintenance4Properties { max_buffer_size: MAX_BUFFER_SIZE }
    }
}

/// The application supplies the arrays of layouts, so they are put back after `$fill` has zeroed the structure.
macro_rules! with_copy_layouts {
    ($link:ident, $($type:ty),* => $fill:block) => {
        let mut arrays = [(0, std::ptr::null_mut()); 2];
        $(if let Some(out) = find_mut::<$type>($link.cast()).filter(|out| out.s_type == (*$link).s_type) {
            arrays = [(out.copy_src_layout_count, out.p_copy_src_layouts), (out.copy_dst_layout_count, out.p_copy_dst_layouts)];
        })*
        $fill
        arrays.iter_mut().for_each(|(count, layouts)| _ = enumerate(count, *layouts, host_copy_layouts()));
        $(if let Some(out) = find_mut::<$type>($link.cast()).filter(|out| out.s_type == (*$link).s_type) {
            [(out.copy_src_layout_count, out.p_copy_src_layouts), (out.copy_dst_layout_count, out.p_copy_dst_layouts)] = arrays;
        })*
    };
}

/// An image has the same bytes in every layout.
fn host_copy_layouts() -> impl Iterator<Item = vk::ImageLayout> {
    use vk::ImageLayout as Layout;
    let original = (Layout::GENERAL.as_raw()..=Layout::PREINITIALIZED.as_raw()).map(Layout::from_raw);
    original.chain([
        Layout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
        Layout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
        Layout::DEPTH_ATTACHMENT_OPTIMAL,
        Layout::DEPTH_READ_ONLY_OPTIMAL,
        Layout::STENCIL_ATTACHMENT_OPTIMAL,
        Layout::STENCIL_READ_ONLY_OPTIMAL,
        Layout::READ_ONLY_OPTIMAL,
        Layout::ATTACHMENT_OPTIMAL,
        Layout::PRESENT_SRC_KHR,
        Layout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
    ])
}

unsafe fn write_vulkan14(link: Link) {
    with_copy_layouts!(link, newer::PhysicalDeviceVulkan14Properties, vk::PhysicalDeviceHostImageCopyPropertiesEXT => {
        promoted! { link,
            newer::PhysicalDeviceVulkan14Properties {
                dynamic_rendering_local_read_depth_stencil_attachments: TRUE,
                dynamic_rendering_local_read_multisampled_attachments: TRUE,
            }
            vk::PhysicalDeviceLineRasterizationPropertiesKHR { line_sub_pixel_precision_bits: SUBPIXEL_BITS }
            vk::PhysicalDeviceVertexAttributeDivisorPropertiesKHR {
                max_vertex_attrib_divisor: u32::MAX,
                supports_non_zero_first_instance: TRUE,
            }
            vk::PhysicalDevicePushDescriptorPropertiesKHR { max_push_descriptors: 32 }
            vk::PhysicalDeviceMaintenance5PropertiesKHR {
                early_fragment_multisample_coverage_after_sample_counting: TRUE,
                early_fragment_sample_mask_test_before_sample_counting: TRUE,
                depth_stencil_swizzle_one_support: TRUE,
                polygon_mode_point_size: TRUE,
            }
            vk::PhysicalDeviceMaintenance6PropertiesKHR {
                block_texel_view_compatible_multiple_layers: TRUE,
                max_combined_image_sampler_descriptor_count: 1,
            }
            vk::PhysicalDevicePipelineRobustnessPropertiesEXT {
                default_robustness_storage_buffers: ROBUST_BUFFERS,
                default_robustness_uniform_buffers: ROBUST_BUFFERS,
                default_robustness_vertex_inputs: ROBUST_BUFFERS,
                default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT::ROBUST_IMAGE_ACCESS_2,
            }
            vk::PhysicalDeviceHostImageCopyPropertiesEXT {
                optimal_tiling_layout_uuid: driver_uuid(),
                identical_memory_type_requirements: TRUE,
            }
        }
    });
}

unsafe fn write_others(link: Link) {
    write_descriptor_buffer(link);
    write_graphics(link);
    fill!(link, vk::PhysicalDeviceNestedCommandBufferPropertiesEXT { max_command_buffer_nesting_level: 64 });
    fill!(link, vk::PhysicalDeviceCustomBorderColorPropertiesEXT { max_custom_border_color_samplers: MAX_DESCRIPTORS });
    fill!(link, vk::PhysicalDeviceExternalMemoryHostPropertiesEXT { min_imported_host_pointer_alignment: 4096 });
    fill!(
        link,
        vk::PhysicalDeviceCooperativeMatrixPropertiesKHR {
            cooperative_matrix_supported_stages: vk::ShaderStageFlags::COMPUTE
        }
    );
    fill!(
        link,
        vk::PhysicalDeviceRobustness2PropertiesEXT {
            robust_storage_buffer_access_size_alignment: 4,
            robust_uniform_buffer_access_size_alignment: 4,
        }
    );
    fill!(
        link,
        vk::PhysicalDeviceShaderObjectPropertiesEXT { shader_binary_uuid: driver_uuid(), shader_binary_version: 1 }
    );
    fill!(link, newer::PhysicalDeviceComputeShaderDerivativesPropertiesKHR {});
    fill!(
        link,
        newer::PhysicalDeviceMaintenance7PropertiesKHR {
            separate_depth_stencil_attachment_access: TRUE,
            max_descriptor_set_total_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_total_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_total_buffers_dynamic: 2 * MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
            max_descriptor_set_update_after_bind_total_buffers_dynamic: 2 * MAX_DYNAMIC_BUFFERS,
        }
    );
    if (*link).s_type == newer::PhysicalDeviceLayeredApiPropertiesListKHR::STRUCTURE_TYPE {
        (*link.cast::<newer::PhysicalDeviceLayeredApiPropertiesListKHR>()).layered_api_count = 0;
    }
}

unsafe fn write_graphics(link: Link) {
    fill!(
        link,
        vk::PhysicalDeviceBlendOperationAdvancedPropertiesEXT {
            advanced_blend_max_color_attachments: limits().max_color_attachments,
            advanced_blend_independent_blend: TRUE,
        }
    );
    fill!(link, vk::PhysicalDeviceExtendedDynamicState3PropertiesEXT { dynamic_primitive_topology_unrestricted: TRUE });
    fill!(
        link,
        vk::PhysicalDeviceGraphicsPipelineLibraryPropertiesEXT {
            graphics_pipeline_library_fast_linking: TRUE,
            graphics_pipeline_library_independent_interpolation_decoration: TRUE,
        }
    );
    fill!(link, vk::PhysicalDeviceMultiDrawPropertiesEXT { max_multi_draw_count: 2048 });
    fill!(
        link,
        vk::PhysicalDeviceProvokingVertexPropertiesEXT {
            provoking_vertex_mode_per_pipeline: TRUE,
            transform_feedback_preserves_triangle_fan_provoking_vertex: TRUE,
        }
    );
    fill!(
        link,
        vk::PhysicalDeviceTransformFeedbackPropertiesEXT {
            max_transform_feedback_streams: MAX_STREAMS as u32,
            max_transform_feedback_buffers: MAX_STREAMS as u32,
            max_transform_feedback_buffer_size: u32::MAX.into(),
            max_transform_feedback_stream_data_size: 512,
            max_transform_feedback_buffer_data_size: 512,
            max_transform_feedback_buffer_data_stride: 2048,
            transform_feedback_queries: TRUE,
            transform_feedback_streams_lines_triangles: TRUE,
            transform_feedback_rasterization_stream_select: TRUE,
            transform_feedback_draw: TRUE,
        }
    );
    fill!(link, vk::PhysicalDeviceVertexAttributeDivisorPropertiesEXT { max_vertex_attrib_divisor: u32::MAX });
}

unsafe fn write_descriptor_buffer(link: Link) {
    use vk::DescriptorType as Type;
    let size = |kind| descriptor_size(kind) as usize;
    fill!(
        link,
        vk::PhysicalDeviceDescriptorBufferPropertiesEXT {
            combined_image_sampler_descriptor_single_array: TRUE,
            bufferless_push_descriptors: TRUE,
            allow_sampler_image_view_post_submit_creation: TRUE,
            descriptor_buffer_offset_alignment: BINDING_ALIGNMENT.into(),
            max_descriptor_buffer_bindings: MAX_BOUND_SETS as u32,
            max_resource_descriptor_buffer_bindings: MAX_BOUND_SETS as u32,
            max_sampler_descriptor_buffer_bindings: MAX_BOUND_SETS as u32,
            max_embedded_immutable_sampler_bindings: MAX_BOUND_SETS as u32,
            max_embedded_immutable_samplers: MAX_DESCRIPTORS,
            sampler_descriptor_size: size(Type::SAMPLER),
            combined_image_sampler_descriptor_size: size(Type::COMBINED_IMAGE_SAMPLER),
            sampled_image_descriptor_size: size(Type::SAMPLED_IMAGE),
            storage_image_descriptor_size: size(Type::STORAGE_IMAGE),
            uniform_texel_buffer_descriptor_size: size(Type::UNIFORM_TEXEL_BUFFER),
            robust_uniform_texel_buffer_descriptor_size: size(Type::UNIFORM_TEXEL_BUFFER),
            storage_texel_buffer_descriptor_size: size(Type::STORAGE_TEXEL_BUFFER),
            robust_storage_texel_buffer_descriptor_size: size(Type::STORAGE_TEXEL_BUFFER),
            uniform_buffer_descriptor_size: size(Type::UNIFORM_BUFFER),
            robust_uniform_buffer_descriptor_size: size(Type::UNIFORM_BUFFER),
            storage_buffer_descriptor_size: size(Type::STORAGE_BUFFER),
            robust_storage_buffer_descriptor_size: size(Type::STORAGE_BUFFER),
            input_attachment_descriptor_size: size(Type::INPUT_ATTACHMENT),
            max_sampler_descriptor_buffer_range: MAX_SET_BYTES,
            max_resource_descriptor_buffer_range: MAX_SET_BYTES,
            sampler_descriptor_buffer_address_space_size: MAX_SET_BYTES,
            resource_descriptor_buffer_address_space_size: MAX_SET_BYTES,
            descriptor_buffer_address_space_size: MAX_SET_BYTES,
        }
    );
}
