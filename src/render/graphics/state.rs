//! The one record of graphics state. Commands set its fields; a pipeline copies in its static ones.

use ash::vk;
use smallvec::SmallVec;

use crate::kernel::graphics::vertex::VertexRate;
use crate::kernel::graphics::{BlendEquation, MAX_COLOR_TARGETS, MAX_VERTEX_BINDINGS, MAX_VIEWPORTS, StencilOps};

pub type Scissors = [vk::Rect2D; MAX_VIEWPORTS];

/// One attribute of the vertex input state.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct VertexAttribute {
    pub location: u32,
    pub binding: u32,
    pub format: vk::Format,
    pub offset: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VertexInput {
    pub attributes: SmallVec<[VertexAttribute; 8]>,
    pub rates: [VertexRate; MAX_VERTEX_BINDINGS],
}

/// What the constant factor of a depth bias counts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BiasUnit {
    pub representation: vk::DepthBiasRepresentationEXT,
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub clamp: f32,
    pub slope: f32,
    pub unit: BiasUnit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LineStipple {
    pub factor: u32,
    pub pattern: u16,
}

/// Declares the record and a flag for each field, so that the two cannot drift apart.
macro_rules! graphics_state {
    ($($(#[$doc:meta])* $flag:ident $field:ident: $ty:ty = $default:expr,)*) => {
        /// All state that a draw reads, other than shaders, descriptors and bound buffers.
        #[derive(Clone, Debug)]
        pub struct GraphicsState {
            $($(#[$doc])* pub $field: $ty,)*
        }

        impl Default for GraphicsState {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum FieldIndex { $($flag,)* }

        bitflags::bitflags! {
            /// A set of fields of [`GraphicsState`].
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct StateFields: u64 {
                $(const $flag = 1 << FieldIndex::$flag as u32;)*
            }
        }

        impl GraphicsState {
            /// Copies the chosen fields, as binding a pipeline or linking a library does.
            pub fn copy_from(&mut self, source: &Self, fields: StateFields) {
                $(if fields.contains(StateFields::$flag) {
                    self.$field.clone_from(&source.$field);
                })*
            }
        }
    };
}

graphics_state! {
    VERTEX_INPUT vertex_input: VertexInput = VertexInput::default(),
    VERTEX_STRIDES vertex_strides: [u32; MAX_VERTEX_BINDINGS] = [0; MAX_VERTEX_BINDINGS],
    TOPOLOGY topology: vk::PrimitiveTopology = vk::PrimitiveTopology::TRIANGLE_LIST,
    PRIMITIVE_RESTART primitive_restart: bool = false,

    PATCH_CONTROL_POINTS patch_control_points: u32 = 1,
    DOMAIN_ORIGIN domain_origin: vk::TessellationDomainOrigin = vk::TessellationDomainOrigin::UPPER_LEFT,
    VIEWPORT_COUNT viewport_count: u32 = 1,
    VIEWPORTS viewports: [vk::Viewport; MAX_VIEWPORTS] = Default::default(),
    /// A pipeline's own. Draws carry theirs apart from the record, since they change too often to share a plan.
    SCISSORS scissors: Scissors = Default::default(),
    NEGATIVE_ONE_TO_ONE negative_one_to_one: bool = false,
    DEPTH_CLAMP depth_clamp: bool = false,
    /// `None` clips exactly when depth is not clamped.
    DEPTH_CLIP depth_clip: Option<bool> = None,
    RASTERIZER_DISCARD rasterizer_discard: bool = false,
    RASTERIZATION_STREAM rasterization_stream: u32 = 0,
    POLYGON_MODE polygon_mode: vk::PolygonMode = vk::PolygonMode::FILL,
    CULL_MODE cull_mode: vk::CullModeFlags = vk::CullModeFlags::NONE,
    FRONT_FACE front_face: vk::FrontFace = vk::FrontFace::COUNTER_CLOCKWISE,
    PROVOKING_VERTEX provoking_vertex: vk::ProvokingVertexModeEXT = vk::ProvokingVertexModeEXT::FIRST_VERTEX,
    DEPTH_BIAS_ENABLE depth_bias_enable: bool = false,
    DEPTH_BIAS depth_bias: DepthBias = DepthBias::default(),
    LINE_WIDTH line_width: f32 = 1.0,
    LINE_MODE line_mode: vk::LineRasterizationModeKHR = vk::LineRasterizationModeKHR::DEFAULT,
    LINE_STIPPLE_ENABLE line_stipple_enable: bool = false,
    LINE_STIPPLE line_stipple: LineStipple = LineStipple { factor: 1, pattern: u16::MAX },

    /// The number of rasterization samples.
    SAMPLES samples: u32 = 1,
    SAMPLE_MASK sample_mask: u32 = u32::MAX,
    /// `minSampleShading`, or zero when sample shading is off.
    SAMPLE_SHADING min_sample_shading: f32 = 0.0,
    ALPHA_TO_COVERAGE alpha_to_coverage: bool = false,
    ALPHA_TO_ONE alpha_to_one: bool = false,

    DEPTH_TEST depth_test: bool = false,
    /// Input attachment reads see what earlier primitives wrote to depth and stencil, with no barrier.
    ORDERED_DEPTH_READS ordered_depth_reads: bool = false,
    DEPTH_WRITE depth_write: bool = false,
    DEPTH_COMPARE depth_compare: vk::CompareOp = vk::CompareOp::NEVER,
    DEPTH_BOUNDS_TEST depth_bounds_test: bool = false,
    DEPTH_BOUNDS depth_bounds: [f32; 2] = [0.0, 1.0],
    STENCIL_TEST stencil_test: bool = false,
    /// Front, then back, as in the three fields that follow.
    STENCIL_OPS stencil_ops: [StencilOps; 2] = Default::default(),
    STENCIL_COMPARE_MASK stencil_compare_mask: [u32; 2] = [0; 2],
    STENCIL_WRITE_MASK stencil_write_mask: [u32; 2] = [0; 2],
    STENCIL_REFERENCE stencil_reference: [u32; 2] = [0; 2],

    LOGIC_OP_ENABLE logic_op_enable: bool = false,
    LOGIC_OP logic_op: vk::LogicOp = vk::LogicOp::COPY,
    /// As `ordered_depth_reads`, for colours.
    ORDERED_COLOR_READS ordered_color_reads: bool = false,
    BLEND_ENABLE blend_enable: [bool; MAX_COLOR_TARGETS] = [false; MAX_COLOR_TARGETS],
    /// An advanced operation goes in `color_op`.
    BLEND_EQUATION blend_equation: [BlendEquation; MAX_COLOR_TARGETS] = Default::default(),
    COLOR_WRITE_MASK color_write_mask: [vk::ColorComponentFlags; MAX_COLOR_TARGETS] =
        [vk::ColorComponentFlags::RGBA; MAX_COLOR_TARGETS],
    COLOR_WRITE_ENABLE color_write_enable: [bool; MAX_COLOR_TARGETS] = [true; MAX_COLOR_TARGETS],
    BLEND_CONSTANTS blend_constants: [f32; 4] = [0.0; 4],
    /// The fragment output location that each colour attachment takes, if any.
    COLOR_LOCATIONS color_locations: [Option<u8>; MAX_COLOR_TARGETS] = identity_locations(),
}

/// Each colour attachment takes the location of its own number.
pub fn identity_locations() -> [Option<u8>; MAX_COLOR_TARGETS] {
    std::array::from_fn(|index| Some(index as u8))
}

impl StateFields {
    /// The fields from `first` to `last`, in declaration order.
    const fn span(first: Self, last: Self) -> Self {
        Self::from_bits_retain((last.bits() << 1) - first.bits())
    }

    pub const VERTEX_INPUT_INTERFACE: Self = Self::span(Self::VERTEX_INPUT, Self::PRIMITIVE_RESTART);
    pub const PRE_RASTERIZATION: Self = Self::span(Self::PATCH_CONTROL_POINTS, Self::LINE_STIPPLE);
    pub const MULTISAMPLE: Self = Self::span(Self::SAMPLES, Self::ALPHA_TO_ONE);
    pub const DEPTH_STENCIL: Self = Self::span(Self::DEPTH_TEST, Self::STENCIL_REFERENCE);
    pub const COLOR_BLEND: Self = Self::span(Self::LOGIC_OP_ENABLE, Self::BLEND_CONSTANTS);

    /// The fields that one dynamic state takes away from a pipeline.
    pub fn of_dynamic(state: vk::DynamicState) -> Self {
        use vk::DynamicState as D;
        match state {
            D::VIEWPORT => Self::VIEWPORTS,
            D::VIEWPORT_WITH_COUNT => Self::VIEWPORTS | Self::VIEWPORT_COUNT,
            D::SCISSOR | D::SCISSOR_WITH_COUNT => Self::SCISSORS,
            D::LINE_WIDTH => Self::LINE_WIDTH,
            D::DEPTH_BIAS => Self::DEPTH_BIAS,
            D::BLEND_CONSTANTS => Self::BLEND_CONSTANTS,
            D::DEPTH_BOUNDS => Self::DEPTH_BOUNDS,
            D::STENCIL_COMPARE_MASK => Self::STENCIL_COMPARE_MASK,
            D::STENCIL_WRITE_MASK => Self::STENCIL_WRITE_MASK,
            D::STENCIL_REFERENCE => Self::STENCIL_REFERENCE,
            D::CULL_MODE => Self::CULL_MODE,
            D::FRONT_FACE => Self::FRONT_FACE,
            D::PRIMITIVE_TOPOLOGY => Self::TOPOLOGY,
            D::VERTEX_INPUT_BINDING_STRIDE => Self::VERTEX_STRIDES,
            D::VERTEX_INPUT_EXT => Self::VERTEX_INPUT | Self::VERTEX_STRIDES,
            D::DEPTH_TEST_ENABLE => Self::DEPTH_TEST,
            D::DEPTH_WRITE_ENABLE => Self::DEPTH_WRITE,
            D::DEPTH_COMPARE_OP => Self::DEPTH_COMPARE,
            D::DEPTH_BOUNDS_TEST_ENABLE => Self::DEPTH_BOUNDS_TEST,
            D::STENCIL_TEST_ENABLE => Self::STENCIL_TEST,
            D::STENCIL_OP => Self::STENCIL_OPS,
            D::RASTERIZER_DISCARD_ENABLE => Self::RASTERIZER_DISCARD,
            D::DEPTH_BIAS_ENABLE => Self::DEPTH_BIAS_ENABLE,
            D::PRIMITIVE_RESTART_ENABLE => Self::PRIMITIVE_RESTART,
            D::LINE_STIPPLE_KHR => Self::LINE_STIPPLE,
            D::PATCH_CONTROL_POINTS_EXT => Self::PATCH_CONTROL_POINTS,
            D::LOGIC_OP_EXT => Self::LOGIC_OP,
            D::COLOR_WRITE_ENABLE_EXT => Self::COLOR_WRITE_ENABLE,
            D::DEPTH_CLAMP_ENABLE_EXT => Self::DEPTH_CLAMP,
            D::POLYGON_MODE_EXT => Self::POLYGON_MODE,
            D::RASTERIZATION_SAMPLES_EXT => Self::SAMPLES,
            D::SAMPLE_MASK_EXT => Self::SAMPLE_MASK,
            D::ALPHA_TO_COVERAGE_ENABLE_EXT => Self::ALPHA_TO_COVERAGE,
            D::ALPHA_TO_ONE_ENABLE_EXT => Self::ALPHA_TO_ONE,
            D::LOGIC_OP_ENABLE_EXT => Self::LOGIC_OP_ENABLE,
            D::COLOR_BLEND_ENABLE_EXT => Self::BLEND_ENABLE,
            D::COLOR_BLEND_EQUATION_EXT | D::COLOR_BLEND_ADVANCED_EXT => Self::BLEND_EQUATION,
            D::COLOR_WRITE_MASK_EXT => Self::COLOR_WRITE_MASK,
            D::TESSELLATION_DOMAIN_ORIGIN_EXT => Self::DOMAIN_ORIGIN,
            D::RASTERIZATION_STREAM_EXT => Self::RASTERIZATION_STREAM,
            D::DEPTH_CLIP_ENABLE_EXT => Self::DEPTH_CLIP,
            D::DEPTH_CLIP_NEGATIVE_ONE_TO_ONE_EXT => Self::NEGATIVE_ONE_TO_ONE,
            D::PROVOKING_VERTEX_MODE_EXT => Self::PROVOKING_VERTEX,
            D::LINE_RASTERIZATION_MODE_EXT => Self::LINE_MODE,
            D::LINE_STIPPLE_ENABLE_EXT => Self::LINE_STIPPLE_ENABLE,
            _ => Self::empty(),
        }
    }
}
