//! Features. A feature structure is a run of booleans, so a row names the structure and what it lacks.

use std::mem::offset_of;

use ash::vk::{self, TaggedStructure};

use super::args::{chain, slice_mut};
use super::{PhysicalDevice, newer};

struct Row {
    s_type: vk::StructureType,
    size: usize,
    /// Offset and name of each feature that is not supported.
    lacking: &'static [(usize, &'static str)],
}

macro_rules! rows {
    ($($type:ty $({ $($($lacking:ident).+),* $(,)? })?,)*) => {
        static ROWS: &[Row] = &[$(Row {
            s_type: <$type>::STRUCTURE_TYPE,
            size: size_of::<$type>(),
            lacking: &[$($((offset_of!($type, $($lacking).+), stringify!($($lacking).+))),*)?],
        }),*];
    };
}

rows! {
    vk::PhysicalDeviceFeatures2 {
        features.shader_resource_residency,
        features.sparse_binding,
        features.sparse_residency_buffer,
        features.sparse_residency_image2_d,
        features.sparse_residency_image3_d,
        features.sparse_residency2_samples,
        features.sparse_residency4_samples,
        features.sparse_residency8_samples,
        features.sparse_residency16_samples,
        features.sparse_residency_aliased,
    },
    vk::PhysicalDevice16BitStorageFeatures,
    vk::PhysicalDevice4444FormatsFeaturesEXT,
    vk::PhysicalDevice8BitStorageFeatures,
    vk::PhysicalDeviceAttachmentFeedbackLoopDynamicStateFeaturesEXT,
    vk::PhysicalDeviceAttachmentFeedbackLoopLayoutFeaturesEXT,
    vk::PhysicalDeviceBlendOperationAdvancedFeaturesEXT,
    vk::PhysicalDeviceBorderColorSwizzleFeaturesEXT,
    vk::PhysicalDeviceBufferDeviceAddressFeatures {
        buffer_device_address_capture_replay,
        buffer_device_address_multi_device,
    },
    vk::PhysicalDeviceColorWriteEnableFeaturesEXT,
    vk::PhysicalDeviceComputeShaderDerivativesFeaturesNV,
    vk::PhysicalDeviceConditionalRenderingFeaturesEXT,
    vk::PhysicalDeviceCooperativeMatrixFeaturesKHR,
    vk::PhysicalDeviceCustomBorderColorFeaturesEXT,
    vk::PhysicalDeviceDepthBiasControlFeaturesEXT,
    vk::PhysicalDeviceDepthClipControlFeaturesEXT,
    vk::PhysicalDeviceDepthClipEnableFeaturesEXT,
    vk::PhysicalDeviceDescriptorBufferFeaturesEXT { descriptor_buffer_capture_replay },
    vk::PhysicalDeviceDescriptorIndexingFeatures,
    vk::PhysicalDeviceDynamicRenderingFeatures,
    vk::PhysicalDeviceDynamicRenderingLocalReadFeaturesKHR,
    vk::PhysicalDeviceDynamicRenderingUnusedAttachmentsFeaturesEXT,
    vk::PhysicalDeviceExtendedDynamicState2FeaturesEXT,
    vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT {
        extended_dynamic_state3_conservative_rasterization_mode,
        extended_dynamic_state3_extra_primitive_overestimation_size,
        extended_dynamic_state3_sample_locations_enable,
        extended_dynamic_state3_viewport_w_scaling_enable,
        extended_dynamic_state3_viewport_swizzle,
        extended_dynamic_state3_coverage_to_color_enable,
        extended_dynamic_state3_coverage_to_color_location,
        extended_dynamic_state3_coverage_modulation_mode,
        extended_dynamic_state3_coverage_modulation_table_enable,
        extended_dynamic_state3_coverage_modulation_table,
        extended_dynamic_state3_coverage_reduction_mode,
        extended_dynamic_state3_representative_fragment_test_enable,
        extended_dynamic_state3_shading_rate_image_enable,
    },
    vk::PhysicalDeviceExtendedDynamicStateFeaturesEXT,
    vk::PhysicalDeviceFaultFeaturesEXT { device_fault_vendor_binary },
    vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT { fragment_shader_shading_rate_interlock },
    vk::PhysicalDeviceGlobalPriorityQueryFeaturesKHR,
    vk::PhysicalDeviceGraphicsPipelineLibraryFeaturesEXT,
    vk::PhysicalDeviceHostImageCopyFeaturesEXT,
    vk::PhysicalDeviceHostQueryResetFeatures,
    vk::PhysicalDeviceImage2DViewOf3DFeaturesEXT,
    vk::PhysicalDeviceImageRobustnessFeatures,
    vk::PhysicalDeviceImageViewMinLodFeaturesEXT,
    vk::PhysicalDeviceImagelessFramebufferFeatures,
    vk::PhysicalDeviceIndexTypeUint8FeaturesKHR,
    vk::PhysicalDeviceInlineUniformBlockFeatures,
    newer::PhysicalDeviceInternallySynchronizedQueuesFeaturesKHR,
    vk::PhysicalDeviceLineRasterizationFeaturesKHR,
    vk::PhysicalDeviceMaintenance4Features,
    vk::PhysicalDeviceMaintenance5FeaturesKHR,
    vk::PhysicalDeviceMaintenance6FeaturesKHR,
    newer::PhysicalDeviceMaintenance7FeaturesKHR,
    newer::PhysicalDeviceMaintenance8FeaturesKHR,
    vk::PhysicalDeviceMultiDrawFeaturesEXT,
    vk::PhysicalDeviceMultiviewFeatures,
    vk::PhysicalDeviceMutableDescriptorTypeFeaturesEXT,
    vk::PhysicalDeviceNestedCommandBufferFeaturesEXT,
    vk::PhysicalDeviceNonSeamlessCubeMapFeaturesEXT,
    vk::PhysicalDevicePipelineCreationCacheControlFeatures,
    vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR,
    vk::PhysicalDevicePipelineProtectedAccessFeaturesEXT { pipeline_protected_access },
    vk::PhysicalDevicePipelineRobustnessFeaturesEXT,
    vk::PhysicalDevicePrimitiveTopologyListRestartFeaturesEXT,
    vk::PhysicalDevicePrimitivesGeneratedQueryFeaturesEXT,
    vk::PhysicalDevicePrivateDataFeatures,
    vk::PhysicalDeviceProtectedMemoryFeatures { protected_memory },
    vk::PhysicalDeviceProvokingVertexFeaturesEXT,
    vk::PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT,
    vk::PhysicalDeviceRobustness2FeaturesEXT,
    vk::PhysicalDeviceSamplerYcbcrConversionFeatures,
    vk::PhysicalDeviceScalarBlockLayoutFeatures,
    vk::PhysicalDeviceSeparateDepthStencilLayoutsFeatures,
    vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT { sparse_image_int64_atomics },
    vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT { sparse_image_float32_atomics, sparse_image_float32_atomic_add },
    vk::PhysicalDeviceShaderAtomicInt64Features,
    vk::PhysicalDeviceShaderDemoteToHelperInvocationFeatures,
    vk::PhysicalDeviceShaderDrawParametersFeatures,
    vk::PhysicalDeviceShaderExpectAssumeFeaturesKHR,
    vk::PhysicalDeviceShaderFloat16Int8Features,
    vk::PhysicalDeviceShaderFloatControls2FeaturesKHR,
    vk::PhysicalDeviceShaderIntegerDotProductFeatures,
    vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
    vk::PhysicalDeviceShaderObjectFeaturesEXT,
    vk::PhysicalDeviceShaderQuadControlFeaturesKHR,
    newer::PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR,
    vk::PhysicalDeviceShaderSubgroupExtendedTypesFeatures,
    vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR,
    vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR,
    vk::PhysicalDeviceShaderTerminateInvocationFeatures,
    vk::PhysicalDeviceSubgroupSizeControlFeatures,
    vk::PhysicalDeviceSwapchainMaintenance1FeaturesEXT,
    vk::PhysicalDeviceSynchronization2Features,
    vk::PhysicalDeviceTexelBufferAlignmentFeaturesEXT,
    vk::PhysicalDeviceTextureCompressionASTCHDRFeatures { texture_compression_astc_hdr },
    vk::PhysicalDeviceTimelineSemaphoreFeatures,
    vk::PhysicalDeviceTransformFeedbackFeaturesEXT,
    newer::PhysicalDeviceUnifiedImageLayoutsFeaturesKHR { video },
    vk::PhysicalDeviceUniformBufferStandardLayoutFeatures,
    vk::PhysicalDeviceVariablePointersFeatures,
    vk::PhysicalDeviceVertexAttributeDivisorFeaturesKHR,
    vk::PhysicalDeviceVertexInputDynamicStateFeaturesEXT,
    vk::PhysicalDeviceVulkan11Features { protected_memory },
    vk::PhysicalDeviceVulkan12Features { buffer_device_address_capture_replay, buffer_device_address_multi_device },
    vk::PhysicalDeviceVulkan13Features { texture_compression_astc_hdr },
    newer::PhysicalDeviceVulkan14Features { pipeline_protected_access },
    vk::PhysicalDeviceVulkanMemoryModelFeatures,
    vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR,
    vk::PhysicalDeviceYcbcr2Plane444FormatsFeaturesEXT,
    vk::PhysicalDeviceYcbcrImageArraysFeaturesEXT,
    vk::PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures,
}

/// The known feature structures of a chain, each with its row.
unsafe fn structures<T>(first: *const T) -> impl Iterator<Item = (*mut u8, &'static Row)> {
    chain(first.cast()).filter_map(|link| Some((link.cast(), ROWS.iter().find(|row| row.s_type == (*link).s_type)?)))
}

pub unsafe fn get_physical_device_features2(_: &PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2) {
    const HEADER: usize = size_of::<vk::BaseOutStructure>();
    for (structure, row) in structures(out) {
        slice_mut(structure.add(HEADER).cast(), (row.size - HEADER) / size_of::<vk::Bool32>()).fill(vk::TRUE);
        row.lacking.iter().for_each(|&(offset, _)| structure.add(offset).cast::<vk::Bool32>().write(vk::FALSE));
    }
}

pub unsafe fn get_physical_device_features(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures) {
    let mut all = vk::PhysicalDeviceFeatures2::default();
    get_physical_device_features2(physical, &mut all);
    *out = all.features;
}

/// The name of a feature that `info` enables although it is not supported.
pub unsafe fn first_unsupported(info: &vk::DeviceCreateInfo) -> Option<&'static str> {
    let features = info.p_enabled_features.as_ref().copied().unwrap_or_default();
    let enabled = vk::PhysicalDeviceFeatures2 { p_next: info.p_next.cast_mut(), features, ..Default::default() };
    structures(&enabled).find_map(|(structure, row)| {
        let is_enabled = |offset| structure.add(offset).cast::<vk::Bool32>().read() != vk::FALSE;
        row.lacking.iter().find(|lacking| is_enabled(lacking.0)).map(|lacking| lacking.1)
    })
}
