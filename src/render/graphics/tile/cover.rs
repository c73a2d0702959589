//! Finds the samples that an outline covers in one tile, block by block.

use wide::i32x4;

use crate::kernel::graphics::tile::{BLOCK_SIZE, TILE_SIZE, lane_pixel};
use crate::kernel::graphics::{MAX_SAMPLES, sample_offsets};
use crate::render::graphics::SUBPIXEL_BITS;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::setup::ONE_PIXEL;
use crate::render::graphics::setup::shape::Edge;

/// What one primitive can add to a list.
const MOST_WORDS: usize = (TILE_SIZE / BLOCK_SIZE).pow(2) * (1 + MAX_SAMPLES);
const CAPACITY: usize = 4096;
/// Edge values are cut off here. They change by less than this within a tile, so their signs stay right.
const EDGE_LIMIT: i64 = 1 << 30;

/// For each axis and count, the lanes of a block that are not in its first `count` columns or rows.
const LANES_FROM: [[u16; 5]; 2] = {
    let (mut table, mut index) = ([[0; 5]; 2], 0);
    while index < 2 * 4 * 16 {
        let (axis, count, lane) = (index / 64, index / 16 % 4, index % 16);
        table[axis][count] |= ((lane_pixel(lane)[axis] >= count) as u16) << lane;
        index += 1;
    }
    table
};

/// Covered blocks, in the form that fragment kernels read.
pub struct BlockList {
    words: [u16; 2 * CAPACITY],
    len: usize,
}

impl Default for BlockList {
    fn default() -> Self {
        Self { words: [0; _], len: 0 }
    }
}

impl BlockList {
    pub fn address(&self) -> u64 {
        self.words.as_ptr() as u64
    }

    #[inline]
    pub fn bytes(&self) -> u32 {
        self.len as u32 * 2
    }

    /// Whether another primitive might not fit.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.len + MOST_WORDS > CAPACITY
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Adds the block if it has a covered sample, without a branch.
    #[inline(always)]
    pub fn push<const SAMPLES: usize>(&mut self, [x, y]: [i32; 2], masks: [u16; SAMPLES]) {
        let entry = &mut self.words[self.len % CAPACITY..][..=SAMPLES];
        entry[0] = u16::from_ne_bytes([x as u8, y as u8]);
        entry[1..].copy_from_slice(&masks);
        self.len += usize::from(masks != [0; SAMPLES]) * (1 + SAMPLES);
    }
}

/// Where the samples of a tile's first pixel are.
#[derive(Clone, Copy)]
pub struct SampleGrid<const SAMPLES: usize> {
    positions: [[i64; 2]; SAMPLES],
    /// All lanes for a sample that the sample mask keeps.
    enabled: [u16; SAMPLES],
}

impl<const SAMPLES: usize> SampleGrid<SAMPLES> {
    /// With `by_center`, all samples are tested at the pixel's centre.
    pub fn new(origin: [i32; 2], sample_mask: u32, by_center: bool) -> Self {
        let offset = |sample: usize| if by_center { [8, 8] } else { sample_offsets(SAMPLES as u32)[sample] };
        let position = |sample, axis: usize| {
            i64::from(origin[axis] * ONE_PIXEL + i32::from(offset(sample)[axis]) * ONE_PIXEL / 16)
        };
        Self {
            positions: std::array::from_fn(|sample| [position(sample, 0), position(sample, 1)]),
            enabled: std::array::from_fn(|sample| if sample_mask >> sample & 1 == 1 { u16::MAX } else { 0 }),
        }
    }

    /// Visits the 4x4 windows, at multiples of `ALIGN`, that may have covered samples within `bounds`. That counts from
    /// the tile's origin and lies inside the tile.
    #[inline(always)]
    pub fn cover<const EDGES: usize, const ALIGN: i32>(
        &self,
        edges: &[Edge; EDGES],
        bounds: Rect,
        mut visit: impl FnMut([i32; 2], [u16; SAMPLES]),
    ) {
        let walker = Walker::new(self, edges);
        let [left, top] = [bounds.min[0] & -ALIGN, bounds.min[1] & -ALIGN];
        let from = |axis: usize, skipped: i32| LANES_FROM[axis][skipped.clamp(0, 4) as usize];
        let within = |axis: usize, at: i32| from(axis, bounds.min[axis] - at) & !from(axis, bounds.max[axis] - at);
        let corners =
            ((bounds.max[0] - left) + (bounds.max[1] - top) > 6 * BLOCK_SIZE as i32).then(|| walker.corners());
        let mut y = top;
        while y < bounds.max[1] {
            let (in_rows, mut x) = (within(1, y), left);
            while x < bounds.max[0] {
                let (lanes, offsets) = (in_rows & within(0, x), walker.offsets([x, y]));
                let mut masks = self.enabled;
                let overlap = corners.map_or(Overlap::Part, |corners| corners.classify(offsets));
                if overlap != Overlap::None {
                    for (sample, mask) in masks.iter_mut().enumerate() {
                        *mask &= if overlap == Overlap::Whole { lanes } else { lanes & walker.inside(sample, offsets) };
                    }
                    visit([x, y], masks);
                }
                x += BLOCK_SIZE as i32;
            }
            y += BLOCK_SIZE as i32;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Overlap {
    None,
    Part,
    Whole,
}

/// Each edge's least and greatest value over the samples of the tile's first block.
#[derive(Clone, Copy)]
struct Corners {
    least: i32x4,
    greatest: i32x4,
}

impl Corners {
    #[inline(always)]
    fn classify<const EDGES: usize>(self, offsets: [i32; EDGES]) -> Overlap {
        let offsets = across_edges(|edge| offsets.get(edge).copied());
        match ((self.least + offsets).move_mask(), (self.greatest + offsets).move_mask()) {
            (0, _) => Overlap::Whole,
            (_, 0) => Overlap::Part,
            _ => Overlap::None,
        }
    }
}

#[inline(always)]
fn across_edges(value: impl Fn(usize) -> Option<i32>) -> i32x4 {
    i32x4::new([value(0).unwrap_or(0), value(1).unwrap_or(0), value(2).unwrap_or(0), value(3).unwrap_or(0)])
}

/// Edge functions over a tile's pixels. Dropping their sub-pixel bits keeps their signs and makes them fit in 32 bits.
struct Walker<const SAMPLES: usize, const EDGES: usize> {
    slopes: [[i32; 2]; EDGES],
    /// At each sample of the tile's first pixel.
    values: [[i32; EDGES]; SAMPLES],
    /// From a block's first pixel to those of each quad.
    quads: [[i32x4; 4]; EDGES],
}

impl<const SAMPLES: usize, const EDGES: usize> Walker<SAMPLES, EDGES> {
    #[inline(always)]
    fn new(grid: &SampleGrid<SAMPLES>, edges: &[Edge; EDGES]) -> Self {
        let mut walker =
            Self { slopes: [[0; 2]; EDGES], values: [[0; EDGES]; SAMPLES], quads: [[i32x4::ZERO; 4]; EDGES] };
        for (index, edge) in edges.iter().enumerate() {
            let [a, b] = edge.slope;
            for (values, [x, y]) in walker.values.iter_mut().zip(grid.positions) {
                let value = (i64::from(a) * x + i64::from(b) * y + edge.constant) >> SUBPIXEL_BITS;
                values[index] = value.clamp(-EDGE_LIMIT, EDGE_LIMIT) as i32;
            }
            let (across, down) = (i32x4::splat(a), i32x4::splat(b));
            let first = (across & i32x4::new([0, -1, 0, -1])) + (down & i32x4::new([0, 0, -1, -1]));
            let (second, two_down) = (first + across + across, down + down);
            (walker.slopes[index], walker.quads[index]) =
                (edge.slope, [first, second, first + two_down, second + two_down]);
        }
        walker
    }

    /// From the tile's first pixel to this one.
    #[inline(always)]
    fn offsets(&self, [x, y]: [i32; 2]) -> [i32; EDGES] {
        std::array::from_fn(|edge| self.slopes[edge][0] * x + self.slopes[edge][1] * y)
    }

    #[inline(always)]
    fn corners(&self) -> Corners {
        let [a, b] = [0, 1]
            .map(|axis| across_edges(|edge| self.slopes.get(edge).map(|slope| slope[axis] * (BLOCK_SIZE as i32 - 1))));
        let values = self.values.map(|values| across_edges(|edge| values.get(edge).copied()));
        Corners {
            least: values.into_iter().fold(values[0], i32x4::min) + a.min(i32x4::ZERO) + b.min(i32x4::ZERO),
            greatest: values.into_iter().fold(values[0], i32x4::max) + a.max(i32x4::ZERO) + b.max(i32x4::ZERO),
        }
    }

    /// The lanes of a block on which a sample is inside every edge.
    #[inline(always)]
    fn inside(&self, sample: usize, offsets: [i32; EDGES]) -> u16 {
        let mut signs = [i32x4::ZERO; 4];
        for (edge, quads) in self.quads.iter().enumerate() {
            let first = i32x4::splat(self.values[sample][edge] + offsets[edge]);
            signs.iter_mut().zip(quads).for_each(|(signs, &quad)| *signs |= first + quad);
        }
        !(signs[0].move_mask() | signs[1].move_mask() << 4 | signs[2].move_mask() << 8 | signs[3].move_mask() << 12)
            as u16
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::graphics::setup::shape::{doubled_area, triangle_edges};

    fn listed(list: &BlockList) -> Vec<[usize; 3]> {
        let mut samples = Vec::new();
        for entry in list.words[..list.len].chunks(5) {
            let [x, y] = entry[0].to_ne_bytes().map(usize::from);
            let covered = (0..64).filter(|bit| entry[1 + bit / 16] >> (bit % 16) & 1 == 1);
            samples.extend(covered.map(|bit| [x + lane_pixel(bit % 16)[0], y + lane_pixel(bit % 16)[1], bit / 16]));
        }
        samples.sort_unstable();
        samples
    }

    #[test]
    fn coverage_matches_exact_edge_functions_at_any_size() {
        let mut random = fastrand::Rng::with_seed(5);
        let grid = SampleGrid::<4>::new([8192, 8192], 0b1101, false);
        for reach in [3, 40, 12000].repeat(8) {
            let points = [(); 3]
                .map(|()| [(); 2].map(|()| 8224 * ONE_PIXEL + random.i32(-reach * ONE_PIXEL..reach * ONE_PIXEL)));
            let edges = triangle_edges(points, doubled_area(points));
            let bounds =
                Rect { min: [random.i32(0..32), random.i32(0..32)], max: [random.i32(33..65), random.i32(33..65)] };
            let mut list = BlockList::default();
            grid.cover::<3, 4>(&edges, bounds, |at, masks| list.push(at, masks));
            let all =
                bounds.span(0).flat_map(|x| bounds.span(1).flat_map(move |y| [0, 2, 3].map(|sample| [x, y, sample])));
            let is_inside = |at: &[usize; 3]| {
                let [x, y] = [0, 1].map(|axis| grid.positions[at[2]][axis] + at[axis] as i64 * i64::from(ONE_PIXEL));
                edges
                    .iter()
                    .all(|edge| i64::from(edge.slope[0]) * x + i64::from(edge.slope[1]) * y + edge.constant >= 0)
            };
            assert_eq!(listed(&list), all.filter(is_inside).collect::<Vec<_>>());
        }
    }
}
