//! A translated entry point: IR with abstract inputs, outputs and resources, and what a kernel must know to lower them.

use std::sync::Arc;

use super::probe::Site;
use super::{AtomicOp, Function, Type};
use crate::diag::Source;

pub const MAX_PATCH_VERTICES: u32 = 32;

/// The bytes that may be read at `Op::PushConstants`.
pub const PUSH_CONSTANT_BYTES: u32 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Fragment,
    Compute,
}

impl Stage {
    /// What logs call its kernel.
    pub fn name(self) -> &'static str {
        ["vertex", "tessellation control", "tessellation evaluation", "geometry", "fragment", "compute"][self as usize]
    }
}

/// Outside tessellation control, outputs live in locals, and each written slot gets one `Output` with a constant slot
/// at the end of the shader, or before each `EmitVertex`. Every other slot operand is constant too, while a vertex
/// operand may be anything and is the kernel's to bound. Helper lanes' stores, atomics and prints are already guarded.
#[derive(Clone, Debug)]
pub struct Shader {
    pub stage: Stage,
    pub function: Function,
    /// The slots that are read, in order.
    pub inputs: Vec<Varying>,
    /// The slots that are written, in order.
    pub outputs: Vec<Varying>,
    pub workgroup_size: [u32; 3],
    pub shared_bytes: u32,
    pub modes: Modes,
    /// What transform feedback records.
    pub captures: Vec<Capture>,
    /// The bytes that a vertex takes in each transform feedback buffer.
    pub capture_strides: [u32; 4],
    /// Indexed by `Op::Printf`.
    pub formats: Vec<PrintFormat>,
    /// Indexed by `Op::Probe`.
    pub sites: Vec<Site>,
    /// What each `Location`, a byte offset in the module, stands for.
    pub source: Arc<Source>,
}

impl Shader {
    /// Of one workgroup.
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.iter().product()
    }
}

/// Execution modes, and what follows from the shader's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modes {
    pub early_fragment_tests: bool,
    pub post_depth_coverage: bool,
    /// It reads the sample's index or position, or has a per-sample input.
    pub per_sample: bool,
    /// It has derivatives, implicit levels of detail or quad operations.
    pub needs_helpers: bool,
    /// It stores to a buffer or an image, or prints.
    pub has_side_effects: bool,
    /// Each four consecutive lanes of a compute shader must be a 2x2 square of local ids.
    pub derivative_quads: bool,
    /// It has a shared variable with an initialiser, which is always zero.
    pub zeroes_shared: bool,
    /// It can tell which invocations share a subgroup.
    pub observes_subgroup: bool,
    /// A geometry shader's input, or the tessellation domain.
    pub input: Option<Primitive>,
    /// What a geometry shader emits: `Points`, or strips of `Lines` or `Triangles`.
    pub output: Option<Primitive>,
    /// The most that a geometry shader emits, or the size of the output patch; zero if not stated.
    pub output_vertices: u32,
    /// Of a geometry shader for each primitive; at least one.
    pub invocations: u32,
    pub spacing: Option<Spacing>,
    pub clockwise: Option<bool>,
    pub point_mode: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
    Quads,
    Isolines,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// The 32 bits of one output slot, in a transform feedback buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capture {
    pub slot: u32,
    pub stream: u8,
    pub buffer: u8,
    pub offset: u32,
}

/// The operands of its `Op::Printf` are the components of each argument in turn.
#[derive(Clone, Debug)]
pub struct PrintFormat {
    pub text: String,
    pub arguments: Vec<PrintArgument>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrintArgument {
    pub ty: Type,
    pub signed: bool,
    pub components: u32,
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
    /// The vertex stream of a geometry shader's output.
    pub stream: u8,
}

impl Varying {
    /// A float with no qualifiers.
    pub fn smooth(slot: u32) -> Self {
        Self { slot, ty: Type::F32, flat: false, no_perspective: false, position: Interpolation::Center, stream: 0 }
    }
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
    /// The layer or view being rendered, at which input attachments are read.
    AttachmentLayer,
    /// What orders printed records: the draw's number in its pass, then the batch's or primitive's in the draw.
    WorkOrder(u8),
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

impl ImageOp {
    pub fn has_sampler(self) -> bool {
        matches!(self.action, ImageAction::Sample | ImageAction::Gather(_) | ImageAction::QueryLod)
    }

    /// How many of its operands are descriptors.
    pub fn descriptor_count(self) -> usize {
        1 + usize::from(self.has_sampler())
    }

    /// The axes of one layer or face.
    pub fn axes(self) -> usize {
        match self.dim {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D3 => 3,
            _ => 2,
        }
    }

    /// The type in which the components of a texel travel.
    pub fn word_type(self) -> Type {
        if self.texel.is_float() { Type::F32 } else { Type::I32 }
    }
}
