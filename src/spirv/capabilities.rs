//! The capabilities, extensions and extended instruction sets that the translator implements.

use rspirv::spirv::Capability;

use super::Result;
use super::error::unsupported;

#[rustfmt::skip]
const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Matrix, Shader, Geometry, Tessellation, Float16, Float64, Int64, Int64Atomics, Int16, Int8,
        TessellationPointSize, GeometryPointSize, ImageGatherExtended, StorageImageMultisample,
        UniformBufferArrayDynamicIndexing, SampledImageArrayDynamicIndexing, StorageBufferArrayDynamicIndexing,
        StorageImageArrayDynamicIndexing, ClipDistance, CullDistance, ImageCubeArray, SampleRateShading,
        InputAttachment, MinLod, Sampled1D, Image1D, SampledCubeArray, SampledBuffer, ImageBuffer, ImageMSArray,
        StorageImageExtendedFormats, ImageQuery, DerivativeControl, InterpolationFunction, TransformFeedback,
        GeometryStreams, StorageImageReadWithoutFormat, StorageImageWriteWithoutFormat, MultiViewport,
        GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot,
        GroupNonUniformShuffle, GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad,
        GroupNonUniformRotateKHR, QuadControlKHR, SubgroupBallotKHR, SubgroupVoteKHR, ShaderLayer,
        ShaderViewportIndex, ShaderViewportIndexLayerEXT, DrawParameters, WorkgroupMemoryExplicitLayoutKHR,
        WorkgroupMemoryExplicitLayout8BitAccessKHR, WorkgroupMemoryExplicitLayout16BitAccessKHR,
        StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16,
        StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8, DeviceGroup, MultiView,
        VariablePointersStorageBuffer, VariablePointers, DenormPreserve,
        SignedZeroInfNanPreserve, RoundingModeRTE, FloatControls2, StencilExportEXT, Int64ImageEXT,
        SampleMaskPostDepthCoverage, ShaderNonUniform, RuntimeDescriptorArray, InputAttachmentArrayDynamicIndexing,
        UniformTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayDynamicIndexing,
        UniformBufferArrayNonUniformIndexing, SampledImageArrayNonUniformIndexing,
        StorageBufferArrayNonUniformIndexing, StorageImageArrayNonUniformIndexing,
        InputAttachmentArrayNonUniformIndexing, UniformTexelBufferArrayNonUniformIndexing,
        StorageTexelBufferArrayNonUniformIndexing, VulkanMemoryModel, VulkanMemoryModelDeviceScope,
        PhysicalStorageBufferAddresses, ComputeDerivativeGroupQuadsKHR, ComputeDerivativeGroupLinearKHR,
        FragmentShaderSampleInterlockEXT, FragmentShaderPixelInterlockEXT, DemoteToHelperInvocation,
        DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked, DotProduct, ExpectAssumeKHR,
        AtomicFloat32AddEXT, AtomicFloat64AddEXT,
        AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT, ReplicatedCompositesEXT, CooperativeMatrixKHR,
    ]
};

/// Without their `SPV_` prefix.
const EXTENSIONS: &[&str] = &[
    "AMD_gpu_shader_half_float",
    "AMD_gpu_shader_int16",
    "EXT_demote_to_helper_invocation",
    "EXT_descriptor_indexing",
    "EXT_fragment_shader_interlock",
    "EXT_physical_storage_buffer",
    "EXT_replicated_composites",
    "EXT_shader_atomic_float_add",
    "EXT_shader_atomic_float_min_max",
    "EXT_shader_image_int64",
    "EXT_shader_stencil_export",
    "EXT_shader_viewport_index_layer",
    "GOOGLE_decorate_string",
    "GOOGLE_hlsl_functionality1",
    "GOOGLE_user_type",
    "KHR_16bit_storage",
    "KHR_8bit_storage",
    "KHR_compute_shader_derivatives",
    "KHR_cooperative_matrix",
    "KHR_device_group",
    "KHR_expect_assume",
    "KHR_float_controls",
    "KHR_float_controls2",
    "KHR_integer_dot_product",
    "KHR_maximal_reconvergence",
    "KHR_multiview",
    "KHR_no_integer_wrap_decoration",
    "KHR_non_semantic_info",
    "KHR_physical_storage_buffer",
    "KHR_post_depth_coverage",
    "KHR_quad_control",
    "KHR_relaxed_extended_instruction",
    "KHR_shader_ballot",
    "KHR_shader_draw_parameters",
    "KHR_storage_buffer_storage_class",
    "KHR_subgroup_rotate",
    "KHR_subgroup_uniform_control_flow",
    "KHR_subgroup_vote",
    "KHR_terminate_invocation",
    "KHR_variable_pointers",
    "KHR_vulkan_memory_model",
    "KHR_workgroup_memory_explicit_layout",
    "NV_compute_shader_derivatives",
];

pub fn check_capability(capability: Capability) -> Result<()> {
    CAPABILITIES.contains(&capability).then_some(()).ok_or_else(|| unsupported!("capability {capability:?}"))
}

pub fn implies_explicit_shared_layout(capability: Capability) -> bool {
    use Capability::*;
    matches!(
        capability,
        WorkgroupMemoryExplicitLayoutKHR
            | WorkgroupMemoryExplicitLayout8BitAccessKHR
            | WorkgroupMemoryExplicitLayout16BitAccessKHR
    )
}

pub fn check_extension(name: &str) -> Result<()> {
    let known = name.strip_prefix("SPV_").is_some_and(|name| EXTENSIONS.contains(&name));
    known.then_some(()).ok_or_else(|| unsupported!("extension {name:?}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    Glsl,
    Printf,
    OpenClDebugInfo,
    ShaderDebugInfo,
    /// Any other `NonSemantic` set, which by definition may be skipped.
    Ignored,
}

impl InstructionSet {
    pub fn from_name(name: &str) -> Result<Self> {
        Ok(match name {
            "GLSL.std.450" => Self::Glsl,
            "NonSemantic.DebugPrintf" => Self::Printf,
            "OpenCL.DebugInfo.100" => Self::OpenClDebugInfo,
            _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => Self::ShaderDebugInfo,
            _ if name.starts_with("NonSemantic.") => Self::Ignored,
            _ => return Err(unsupported!("extended instruction set {name:?}")),
        })
    }
}
