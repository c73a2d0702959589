//! A translated entry point: IR with abstract inputs, outputs and resources, and what a kernel must know to lower them.

use super::{AtomicOp, Function, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
}

/// Outside tessellation control, outputs live in locals, and each written slot gets one `Output` with a constant slot
/// at the end of the shader, or before each `EmitVertex`. Vertex and fragment `Input`s have constant slots too.
#[derive(Clone, Debug)]
pub struct Shader {
    pub stage: Stage,
    pub function: Function,
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub workgroup_size: [u32; 3],
    pub shared_bytes: u32,
}

/// The number of a 32-bit input or output. A 16-bit one is widened to 32 bits, and a 64-bit one takes two slots.
pub mod slot {
    pub const LOCATIONS: u32 = 32;

    pub const fn at(location: u32, component: u32) -> u32 {
        location * 4 + component
    }

    /// The fragment coordinate, as a fragment input.
    pub const POSITION: u32 = at(LOCATIONS, 0);
    pub const CLIP_DISTANCE: u32 = POSITION + 4;
    pub const CULL_DISTANCE: u32 = CLIP_DISTANCE + 8;
    pub const POINT_SIZE: u32 = CULL_DISTANCE + 8;
    pub const LAYER: u32 = POINT_SIZE + 1;
    pub const VIEWPORT_INDEX: u32 = LAYER + 1;
    /// What a geometry shader writes. Every stage reads it as `Builtin::PrimitiveId`.
    pub const PRIMITIVE_ID: u32 = VIEWPORT_INDEX + 1;
    pub const PER_VERTEX: u32 = PRIMITIVE_ID + 1;

    /// Per-patch slots are `PATCH + at(location, component)`.
    pub const PATCH: u32 = PER_VERTEX;
    pub const TESS_LEVEL_OUTER: u32 = PATCH + at(LOCATIONS, 0);
    pub const TESS_LEVEL_INNER: u32 = TESS_LEVEL_OUTER + 4;

    /// The colour with index 1, for dual-source blending.
    pub const SECOND_COLOR: u32 = TESS_LEVEL_INNER + 4;
    pub const FRAG_DEPTH: u32 = SECOND_COLOR + 4;
    pub const SAMPLE_MASK: u32 = FRAG_DEPTH + 1;
    pub const STENCIL_REFERENCE: u32 = SAMPLE_MASK + 1;
    pub const COUNT: u32 = STENCIL_REFERENCE + 1;
}

/// One slot of a stage's interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Varying {
    pub slot: u32,
    /// `I32` or `F32`.
    pub ty: Type,
    pub flat: bool,
    pub no_perspective: bool,
    pub position: Interpolation,
}

/// Where a fragment input is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Interpolation {
    Center,
    Centroid,
    /// As an op, it takes the sample's index.
    Sample,
    /// Takes x and y.
    Offset,
}

/// System values. A payload is the component. All are `I32` unless noted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    LocalInvocationId(u8),
    LocalInvocationIndex,
    GlobalInvocationId(u8),
    WorkgroupId(u8),
    NumWorkgroups(u8),
    SubgroupId,
    VertexIndex,
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    PrimitiveId,
    InvocationId,
    PatchVertices,
    /// `F32`
    TessCoord(u8),
    /// `Bool`
    FrontFacing,
    /// `F32`
    PointCoord(u8),
    SampleId,
    /// `F32`
    SamplePosition(u8),
    SampleMaskIn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DescriptorSlot {
    pub set: u8,
    pub binding: u32,
    pub kind: DescriptorKind,
}

/// What the shader takes a descriptor for: it picks the half of a combined image sampler, and the use of a mutable one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DescriptorKind {
    Buffer,
    Image,
    Sampler,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    D1,
    D2,
    D3,
    Cube,
    Buffer,
    /// An input attachment, with its index if it has one.
    Subpass(Option<u8>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAction {
    Sample,
    /// Of this component.
    Gather(u8),
    /// A sampled image's texel.
    Fetch,
    /// A storage image's or input attachment's texel.
    Read,
    Write,
    Atomic(AtomicOp),
    QuerySize,
    QueryLevels,
    QuerySamples,
    QueryLod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lod {
    /// No operand: level zero, or none applies.
    None,
    /// From the differences of the coordinates across each quad.
    Implicit,
    Bias,
    Explicit,
    Gradient,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ImageFlags: u8 {
        const ARRAYED = 1;
        const MULTISAMPLED = 2;
        const COMPARE = 4;
        const OFFSET = 8;
        const MIN_LOD = 16;
        const VOLATILE = 32;
        /// An integer texel is signed.
        const SIGNED = 64;
    }
}

/// Operands, each only where it applies: image descriptor, sampler descriptor (`Sample`, `Gather`, `QueryLod`),
/// coordinates with the layer last, depth reference, level or bias or all x then all y gradients, minimum level,
/// offsets, sample index, then four texel components or an atomic's operands. Projection is already divided out, and a
/// gather with four offsets is four gathers.
///
/// Results: four components; one for a compared sample, an atomic, levels or samples; one for each dimension and then
/// the layers for a size; two for `QueryLod`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageOp {
    pub action: ImageAction,
    pub dim: Dim,
    pub lod: Lod,
    pub flags: ImageFlags,
    /// `F32` or `I32`.
    pub texel: Type,
    /// The declared SPIR-V `ImageFormat`, or zero.
    pub format: u8,
}
