//! Finds the samples that an outline covers in one tile, block by block.

use wide::{f32x4, i8x16, i16x8, i32x4};

use crate::kernel::graphics::tile::{BLOCK_SIZE, TILE_SIZE, lane_pixel};
use crate::kernel::graphics::{MAX_SAMPLES, sample_offsets};
use crate::render::graphics::SUBPIXEL_BITS;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::setup::ONE_PIXEL;
use crate::render::graphics::setup::shape::{Edge, Point};

/// What one primitive can add to a list.
const MOST_WORDS: usize = (TILE_SIZE / BLOCK_SIZE).pow(2) * (1 + MAX_SAMPLES);
const CAPACITY: usize = 4096;
/// Edge values are cut off here. They change by less than this within a tile, so their signs stay right.
const EDGE_LIMIT: i64 = 1 << 30;
/// Up to this many blocks, testing each is quicker than working out where the edges cross each row.
const FEW_BLOCKS: i32 = 16;
/// In blocks: far more than the rounding error in such a crossing.
const SLACK: f32 = 1.0 / 1024.0;

/// For each axis and count, the lanes of a block that are not in its first `count` columns or rows.
static LANES_FROM: [[u16; 5]; 2] = {
    let (mut table, mut index) = ([[0; 5]; 2], 0);
    while index < 2 * 4 * 16 {
        let (axis, count, lane) = (index / 64, index / 16 % 4, index % 16);
        table[axis][count] |= ((lane_pixel(lane)[axis] >= count) as u16) << lane;
        index += 1;
    }
    table
};

pub const WINDOW_SIZE: i32 = 8;

/// The same for a window.
static WINDOW_LANES_FROM: [[u64; 16]; 2] = {
    let (mut table, mut index) = ([[0; 16]; 2], 0);
    while index < 2 * 8 * 64 {
        let (axis, count, lane) = (index / 512, index / 64 % 8, index % 64);
        let quad = [lane / 4 % 4, lane / 16];
        table[axis][count] |= ((2 * quad[axis] + lane_pixel(lane % 4)[axis] >= count) as u64) << lane;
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
    /// Empties the list, and returns the address of what it held.
    pub fn take(&mut self) -> u64 {
        self.len = 0;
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
    positions: [Point; SAMPLES],
    /// All lanes for a sample that the sample mask keeps.
    enabled: [u16; SAMPLES],
}

impl<const SAMPLES: usize> SampleGrid<SAMPLES> {
    /// With `by_center`, all samples are tested at the pixel's centre.
    #[inline(always)]
    pub fn new(origin: [i32; 2], sample_mask: u32, by_center: bool) -> Self {
        let offset = |sample: usize| if by_center { [8, 8] } else { sample_offsets(SAMPLES as u32)[sample] };
        let position =
            |sample, axis: usize| origin[axis] * ONE_PIXEL + i32::from(offset(sample)[axis]) * ONE_PIXEL / 16;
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
        let count = |axis: usize, first: i32| ((bounds.max[axis] - first + BLOCK_SIZE as i32 - 1) >> 2).max(0);
        let (columns, rows) = (count(0, left), count(1, top));
        let (mut touched, mut whole) = ([((1 << columns) - 1) * 0x0001_0001_0001_0001; 4], [0; 4]);
        if columns * rows > FEW_BLOCKS {
            if walker.extremes([left, top], [4 * columns, 4 * rows], i32x4::max).move_mask() != 0 {
                return;
            }
            touched = walker.blocks(walker.extremes([left, top], [4; 2], i32x4::max), [0, columns], SLACK);
            let uncut = |axis: usize, first| [i32::from(first < bounds.min[axis]), (bounds.max[axis] - first) >> 2];
            let [first_row, end_row] = uncut(1, top);
            whole = walker.blocks(walker.extremes([left, top], [4; 2], i32x4::min), uncut(0, left), -SLACK);
            whole[0] &= !first_rows(first_row);
            for (word, blocks) in (0..).zip(&mut whole) {
                *blocks &= first_rows(end_row - 4 * word);
            }
        }
        // Empty bounds give rubbish here, and have no blocks.
        let within = |axis: usize, first: i32, count: i32| {
            let mut lanes = [u16::MAX; 16];
            lanes[0] = LANES_FROM[axis][(bounds.min[axis] - first) as usize % 4];
            lanes[(count - 1) as usize % 16] &= !LANES_FROM[axis][(bounds.max[axis] - first - 1) as usize % 4 + 1];
            lanes
        };
        let (column_lanes, row_lanes) = (within(0, left, columns), within(1, top, rows));
        // One loop over bits has fewer branches to mispredict than one for each row.
        for word in 0..(rows as usize).div_ceil(4).min(4) {
            let place =
                |bits: u64| [bits.trailing_zeros() as usize % 16, 4 * word + bits.trailing_zeros() as usize / 16];
            let corner = |[column, row]: [usize; 2]| [left + 4 * column as i32, top + 4 * row as i32];
            let (mut whole, mut partial) = (whole[word], touched[word] & !whole[word]);
            partial &= first_rows(rows - 4 * word as i32);
            while partial != 0 {
                let at @ [column, row] = place(partial);
                let (mut masks, offsets) = (self.enabled, walker.offsets(corner(at)));
                for (sample, mask) in masks.iter_mut().enumerate() {
                    *mask &= column_lanes[column] & row_lanes[row % 16] & walker.inside(sample, offsets);
                }
                visit(corner(at), masks);
                partial &= partial - 1;
            }
            while whole != 0 {
                visit(corner(place(whole)), self.enabled);
                whole &= whole - 1;
            }
        }
    }

    /// The covered samples of a window, as four rows of four quads, with no branch.
    #[inline(always)]
    pub fn cover_window(&self, window: &Window) -> [u64; SAMPLES] {
        let from = |axis: usize, shift: u32| WINDOW_LANES_FROM[axis][(window.bounds >> shift) as usize % 16];
        let lanes = from(0, 0) & from(1, 8) & !(from(0, 16) | from(1, 24));
        let mut masks = [0; SAMPLES];
        for (sample, mask) in masks.iter_mut().enumerate() {
            let [x, y] = sample_offsets(SAMPLES as u32)[sample];
            let mut signs = [[i16x8::ZERO; 2]; 4];
            for [across, down, value] in window.edges {
                let value = (value + (across * i32::from(x) + down * i32::from(y)) * (ONE_PIXEL / 16)) >> SUBPIXEL_BITS;
                add_edge(&mut signs, across as i16, down as i16, value as i16);
            }
            let row =
                |row: usize| (i8x16::from_i16x16_saturate(bytemuck::cast(signs[row])).move_mask() as u64) << (16 * row);
            *mask = !(row(0) | row(1) | row(2) | row(3)) & lanes & self.enabled[sample] as i16 as u64;
        }
        masks
    }
}

/// 8x8 pixels that hold all of a triangle, whose edge functions thus fit in 16 bits there.
pub struct Window {
    /// Each edge's slopes, and its value at the window's top left corner.
    pub edges: [[i32; 3]; 3],
    /// A byte each for the first column and row that may be covered, then for those just past the last.
    pub bounds: u32,
}

/// `signs` has the two halves of each row of quads.
#[inline(always)]
fn add_edge(signs: &mut [[i16x8; 2]; 4], across: i16, down: i16, value: i16) {
    let (across, down) = (i16x8::splat(across), i16x8::splat(down));
    let within = across * i16x8::new([0, 1, 0, 1, 2, 3, 2, 3]) + (down & i16x8::new([0, 0, -1, -1, 0, 0, -1, -1]));
    let mut left = i16x8::splat(value) + within;
    for row in signs {
        *row = [row[0] | left, row[1] | (left + (across << 2))];
        left += down << 1;
    }
}

/// A bit for each block of a tile, sixteen to a row.
type Blocks = [u64; 4];

/// The bits of this many rows of blocks, in a word that has four.
#[inline(always)]
fn first_rows(count: i32) -> u64 {
    ((1u128 << (16 * count.clamp(0, 4))) - 1) as u64
}

#[inline(always)]
fn across_edges(value: impl Fn(usize) -> Option<i32>) -> i32x4 {
    i32x4::new([value(0).unwrap_or(0), value(1).unwrap_or(0), value(2).unwrap_or(0), value(3).unwrap_or(0)])
}

/// Edge functions over a tile's pixels, with a lane for each edge. Dropping their sub-pixel bits keeps their signs,
/// and lets a step of one pixel add just the slope.
struct Walker<const SAMPLES: usize, const EDGES: usize> {
    slopes: [i32x4; 2],
    /// At each sample of the tile's first pixel.
    values: [i32x4; SAMPLES],
    /// For each edge, from a block's first pixel to those of each quad.
    quads: [[i32x4; 4]; EDGES],
}

impl<const SAMPLES: usize, const EDGES: usize> Walker<SAMPLES, EDGES> {
    #[inline(always)]
    fn new(grid: &SampleGrid<SAMPLES>, edges: &[Edge; EDGES]) -> Self {
        let slopes = |axis: usize| across_edges(|edge| Some(edges.get(edge)?.slope[axis]));
        let mut walker =
            Self { slopes: [slopes(0), slopes(1)], values: [i32x4::ZERO; SAMPLES], quads: [[i32x4::ZERO; 4]; EDGES] };
        for (values, position) in walker.values.iter_mut().zip(grid.positions) {
            *values = across_edges(|edge| {
                Some((edges.get(edge)?.value(position) >> SUBPIXEL_BITS).clamp(-EDGE_LIMIT, EDGE_LIMIT) as i32)
            });
        }
        for (quads, edge) in walker.quads.iter_mut().zip(edges) {
            let (across, down) = (i32x4::splat(edge.slope[0]), i32x4::splat(edge.slope[1]));
            let first = (across & i32x4::new([0, -1, 0, -1])) + (down & i32x4::new([0, 0, -1, -1]));
            let second = first + (across << 1);
            *quads = [first, second, first + (down << 1), second + (down << 1)];
        }
        walker
    }

    /// From the tile's first pixel to this one.
    #[inline(always)]
    fn offsets(&self, [x, y]: [i32; 2]) -> i32x4 {
        self.slopes[0] * x + self.slopes[1] * y
    }

    /// Each edge's extreme value over the samples of a rectangle of this size, whose first pixel is `at`.
    #[inline(always)]
    fn extremes(&self, at: [i32; 2], size: [i32; 2], pick: impl Fn(i32x4, i32x4) -> i32x4) -> i32x4 {
        let side = |axis: usize| pick(self.slopes[axis] * (size[axis] - 1), i32x4::ZERO);
        self.values.into_iter().fold(self.values[0], &pick) + side(0) + side(1) + self.offsets(at)
    }

    /// The blocks, within `columns`, at which no edge is negative, given each edge's value at the first block. Each
    /// row's run is `slack` longer at both ends, so that rounding errs only one way.
    #[inline(always)]
    fn blocks(&self, firsts: i32x4, columns: [i32; 2], slack: f32) -> Blocks {
        let (mut starts, mut ends) = ([f32x4::splat(columns[0] as f32); 4], [f32x4::splat(columns[1] as f32); 4]);
        for edge in 0..EDGES {
            let (across, down) = (4 * self.slopes[0].to_array()[edge], 4 * self.slopes[1].to_array()[edge]);
            let per_unit = if across == 0 { -64.0 } else { -1.0 / across as f32 };
            // The side that the edge does not limit gets a bound that is out of reach.
            let (to_start, to_end) = if across >= 0 { (0.5 - slack, f32::MAX) } else { (f32::MIN, 0.5 + slack) };
            let mut values = i32x4::new([0, 1, 2, 3]) * down + firsts.to_array()[edge];
            for (start, end) in starts.iter_mut().zip(&mut ends) {
                let crossings = values.round_float() * per_unit;
                (*start, *end) = (start.fast_max(crossings + to_start), end.fast_min(crossings + to_end));
                values += i32x4::splat(down) << 2;
            }
        }
        // The bit of each row's nearest column, made in a float's exponent.
        let bits = |columns: f32x4| {
            let columns = columns.fast_max(f32x4::ZERO).fast_min(f32x4::splat(16.0)).fast_round_int();
            bytemuck::cast::<i32x4, f32x4>((columns + 127) << 23).fast_trunc_int()
        };
        let runs = |word: usize| ((bits(ends[word]) - bits(starts[word])).max(i32x4::ZERO) << 16) >> 16;
        let half = |word: usize| i16x8::from_i32x8_saturate(bytemuck::cast([runs(word), runs(word + 1)]));
        bytemuck::cast([half(0), half(2)])
    }

    /// The lanes of a block on which a sample is inside every edge. `offsets` lead from the tile's first pixel to it.
    #[inline(always)]
    fn inside(&self, sample: usize, offsets: i32x4) -> u16 {
        let mut signs = [i32x4::ZERO; 4];
        for (quads, first) in self.quads.iter().zip((self.values[sample] + offsets).to_array()) {
            for (signs, &quad) in signs.iter_mut().zip(quads) {
                *signs |= i32x4::splat(first) + quad;
            }
        }
        let half = |half: usize| i16x8::from_i32x8_saturate(bytemuck::cast([signs[2 * half], signs[2 * half + 1]]));
        !i8x16::from_i16x16_saturate(bytemuck::cast([half(0), half(1)])).move_mask() as u16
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
    fn a_window_covers_what_blocks_do() {
        let mut random = fastrand::Rng::with_seed(6);
        let grid = SampleGrid::<4>::new([640, 64], u32::MAX, false);
        for _ in 0..300 {
            let mut near_a_side =
                |first: i32| first * ONE_PIXEL + [-200, 7 * ONE_PIXEL][random.usize(..2)] + random.i32(0..456);
            let points = [(); 3].map(|()| [near_a_side(642), near_a_side(68)]);
            let (edges, bounds) = (triangle_edges(points, doubled_area(points)), Rect { min: [3, 4], max: [10, 11] });
            let mut list = BlockList::default();
            grid.cover::<3, 4>(&edges, bounds, |at, masks| list.push(at, masks));
            let edges =
                edges.map(|edge| [edge.slope[0], edge.slope[1], edge.near_value([642 * ONE_PIXEL, 68 * ONE_PIXEL])]);
            let masks = grid.cover_window(&Window { edges, bounds: u32::from_le_bytes([1, 0, 8, 7]) });
            let covered = (0..256).filter(|bit| masks[bit / 64] >> (bit % 64) & 1 == 1);
            let mut samples: Vec<_> = covered
                .map(|bit| [2 + (bit >> 1 & 6 | bit & 1), 4 + (bit >> 3 & 6 | bit >> 1 & 1), bit / 64])
                .collect();
            samples.sort_unstable();
            assert_eq!(samples, listed(&list));
        }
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
                let [x, y] = [0, 1].map(|axis| grid.positions[at[2]][axis] + at[axis] as i32 * ONE_PIXEL);
                edges.iter().all(|edge| edge.value([x, y]) >= 0)
            };
            assert_eq!(listed(&list), all.filter(is_inside).collect::<Vec<_>>());
        }
    }
}
