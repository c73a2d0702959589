//! What the rasterizer hands a fragment kernel: a tile in lane order, primitives, and the blocks that they cover.
//!
//! A block is 4x4 pixels, as four 2x2 quads. A plane holds one 32-bit word of one sample for each pixel of a tile,
//! block by block. An attachment is one plane for each word of its format, for each sample in turn.

use bytemuck::{Pod, Zeroable};

use super::MAX_COLOR_TARGETS;
use crate::ir::LANES;

pub const TILE_SIZE: usize = 64;
pub const BLOCK_SIZE: usize = 4;
/// The padding keeps one pixel's planes out of each other's cache sets.
pub const PLANE_WORDS: usize = TILE_SIZE * TILE_SIZE + 5 * LANES;

/// Colour attachments come first.
pub const DEPTH_TARGET: usize = MAX_COLOR_TARGETS;
pub const STENCIL_TARGET: usize = DEPTH_TARGET + 1;
pub const TARGETS: usize = STENCIL_TARGET + 1;

/// The pixel that a lane stands for within its block.
pub const fn lane_pixel(lane: usize) -> [usize; 2] {
    [lane & 1 | lane >> 1 & 2, lane >> 1 & 1 | lane >> 2 & 2]
}

/// The index of a tile's pixel in a plane.
pub const fn word_index(x: usize, y: usize) -> usize {
    (y & !3) * TILE_SIZE + (x & !3) * BLOCK_SIZE + (y & 2) * 4 + (x & 2) * 2 + (y & 1) * 2 + (x & 1)
}

/// A value that is linear over the framebuffer: `at_origin + slope . (position - origin)`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Plane {
    pub slope: [f32; 2],
    pub at_origin: f32,
}

/// All that is interpolated over a primitive. Inputs need no set-up: they follow from the weights and the vertices.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Planes {
    pub origin: [f32; 2],
    pub depth: Plane,
    pub inverse_w: Plane,
    /// The perspective-correct weights of the second and third vertex, over w.
    pub weights: [Plane; 2],
    /// A point's coordinate, or the pixels along and across a line.
    pub local: [Plane; 2],
    pub line_length: f32,
    /// Where in the stipple pattern a line starts, in pixels.
    pub stipple_start: f32,
}

/// The records in a job. Their rows take an odd number of cache lines.
pub const RECORDS: usize = 112;

/// A job's records are stored transposed, with a row for each word, so that they can be set up as vectors.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct PrimitiveRecord {
    /// Where the vertices' records are in the job's, in bytes.
    pub vertices: [u32; 3],
    pub provoking: u32,
    /// These two words make a list of their own, of the primitives that have blocks: the offset of each one's record,
    /// and where its blocks end, in bytes.
    pub listed: u32,
    pub blocks_end: u32,
    /// One if back-facing.
    pub face: u32,
    pub id: u32,
    /// The primitive's place in its draw.
    pub order: u32,

    pub planes: Planes,
}

/// How a kernel's subgroups are made up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Packing {
    /// One block of one primitive.
    #[default]
    Blocks,
    /// Four quads at different places, of any primitives. Small primitives leave fewer lanes idle this way.
    Quads,
}

/// The four quads of one subgroup.
#[repr(C, align(32))]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct QuadGroup {
    /// The first pixel in the framebuffer: x in the low half, y in the high half.
    pub pixels: [u32; 4],
    /// Four lane bits for each sample.
    pub coverage: [u32; 4],
    /// On each of the quad's lanes, in bytes: the primitive's offset in the low half, and in the signed high half the
    /// quad's offset in a plane less its offset in the subgroup.
    pub offsets: [[u32; 4]; 4],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct StencilValues {
    pub reference: u32,
    pub compare_mask: u32,
    pub write_mask: u32,
}

/// The state that changes without a new kernel.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct FragmentConstants {
    pub blend: [f32; 4],
    pub depth_bounds: [f32; 2],
    pub stencil: [StencilValues; 2],
    pub stipple_pattern: u32,
    pub stipple_factor: f32,
    pub line_width: f32,
    pub padding: u32,
}

/// A fragment kernel's first argument. The second is the address of [`FragmentCounts`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct FragmentJob {
    pub bindings: u64,
    /// The address of [`FragmentConstants`].
    pub constants: u64,
    /// The first plane of each attachment.
    pub targets: [u64; TARGETS],
    pub vertices: u64,
    /// The rows of [`PrimitiveRecord`]s.
    pub primitives: u64,
    /// For each block, the bytes x and y of its first pixel in the tile, then sixteen lane bits for each sample.
    /// A kernel that packs quads has [`QuadGroup`]s here.
    pub blocks: u64,
    /// The bytes of a row that listed primitives take, or the bytes of quad groups. Not zero.
    pub length: u32,
    pub origin: [u32; 2],
    pub layer: u32,
    pub view: u32,
    pub draw: u32,
    /// What depth is clamped to.
    pub depth_range: [f32; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FragmentCounts {
    pub invocations: u32,
    pub samples: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_and_words_agree() {
        for lane in 0..LANES {
            let [x, y] = lane_pixel(lane);
            assert_eq!(word_index(8 + x, 4 + y), (16 + 2) * LANES + lane);
        }
    }
}
