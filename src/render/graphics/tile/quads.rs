//! Packs the covered quads of small primitives into full subgroups, keeping their order at each pixel.
//!
//! The first quad at each place goes to the first layer, the second to the second, and so on. Within a layer no two
//! quads meet, so any four make a subgroup.

use bytemuck::Zeroable;
use wide::i32x4;

use crate::kernel::graphics::tile::{QuadGroup, TILE_SIZE};

const ROW_QUADS: usize = TILE_SIZE / 2;
const TILE_QUADS: usize = ROW_QUADS * ROW_QUADS;
const LAYERS: usize = 16;
/// Room for a whole tile and the padding of the last group, and an odd number of cache lines.
const LAYER_QUADS: usize = TILE_QUADS + 8;

/// Writing this many whether or not they exist spares most small primitives a branch that cannot be predicted.
const EAGER_QUADS: usize = 4;
/// Quads that may wait. One primitive adds at most a tile's worth.
const CAPACITY: usize = 2 * TILE_QUADS;

/// For each lane of a window, from the entry of the first quad to that of its own.
static WINDOW_STEPS: [u32; 64] = {
    let (mut steps, mut lane) = ([0; 64], 0);
    while lane < 64 {
        steps[lane] = ((lane / 16 * ROW_QUADS + lane / 4 % 4) << 16) as u32;
        lane += 1;
    }
    steps
};

#[derive(Zeroable)]
struct Memory {
    /// Each quad's coverage in the high word. The low word has its index in the tile, row by row, in the high half, and
    /// its record's offset in the low half.
    waiting: [u64; CAPACITY + EAGER_QUADS],
    layers: [[u64; LAYER_QUADS]; LAYERS],
}

pub struct QuadList {
    memory: Box<Memory>,
    /// The part of `waiting` that is in use.
    first: usize,
    end: usize,
    groups: Vec<QuadGroup>,
}

impl Default for QuadList {
    fn default() -> Self {
        Self { memory: bytemuck::zeroed_box(), first: 0, end: 0, groups: Vec::new() }
    }
}

impl QuadList {
    /// Whether another primitive might not fit.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.end + TILE_QUADS >= CAPACITY
    }

    /// Adds the covered quads of a block whose first pixel is `at` in the tile.
    #[inline(always)]
    pub fn push_block<const SAMPLES: usize>(&mut self, record: usize, at: [i32; 2], masks: [u16; SAMPLES]) {
        let (first, masks, mut end) = (first_entry(record, at), masks.map(u64::from), self.end);
        for (quad, step) in (0..).zip([0, 1, ROW_QUADS as u32, ROW_QUADS as u32 + 1]) {
            let coverage = coverage(&masks, 4 * quad);
            self.memory.waiting[end % CAPACITY] = coverage | u64::from(first.wrapping_add(step << 16));
            end += usize::from(coverage != 0);
        }
        self.end = end;
    }

    /// The same for a window.
    #[inline(always)]
    pub fn push_window<const SAMPLES: usize>(&mut self, record: usize, at: [i32; 2], masks: [u64; SAMPLES]) {
        let (first, lanes) = (first_entry(record, at), masks.iter().fold(0, |any, &mask| any | mask));
        let pairs = lanes | lanes >> 2;
        let mut first_lanes = (pairs | pairs >> 1) & 0x1111_1111_1111_1111;
        let mut next = self.end;
        self.end += first_lanes.count_ones() as usize;
        loop {
            for entry in &mut self.memory.waiting[next % CAPACITY..][..EAGER_QUADS] {
                let lane = first_lanes.trailing_zeros() % 64;
                first_lanes &= first_lanes.wrapping_sub(1);
                *entry = coverage(&masks, lane) | u64::from(first.wrapping_add(WINDOW_STEPS[lane as usize]));
            }
            next += EAGER_QUADS;
            if first_lanes == 0 {
                return;
            }
        }
    }

    /// Makes subgroups of the earliest quads, as many as the layers take. There are none when no quad waits.
    #[inline(always)]
    pub fn take_groups(&mut self, origin: [i32; 2]) -> &[QuadGroup] {
        self.groups.clear();
        if self.first == self.end {
            (self.first, self.end) = (0, 0);
            return &[];
        }
        let lengths = self.fill_layers();
        for (layer, length) in self.memory.layers.iter_mut().zip(lengths).take_while(|(_, length)| *length > 0) {
            // A quad that covers nothing, just past the tile, where planes have padding.
            let filler = (TILE_QUADS as u64) << 16 | layer[length - 1] & 0xffff;
            layer[length..length + 3].fill(filler);
            for four in &layer.as_chunks::<4>().0[..length.div_ceil(4)] {
                let half = |shift: u32| std::array::from_fn(|place| (four[place] >> shift) as u32);
                self.groups.push(group(origin, half(0), half(32)));
            }
        }
        &self.groups
    }

    /// Returns the layers' lengths.
    #[inline(always)]
    fn fill_layers(&mut self) -> [usize; LAYERS] {
        let Memory { waiting, layers } = &mut *self.memory;
        let (mut lengths, mut depths, mut taken) = ([0; LAYERS], [0u8; TILE_QUADS], 0);
        for &quad in &waiting[self.first..self.end] {
            let depth = &mut depths[(quad >> 16) as usize % TILE_QUADS];
            let (Some(layer), Some(length)) =
                (layers.get_mut(usize::from(*depth)), lengths.get_mut(usize::from(*depth)))
            else {
                break;
            };
            layer[*length % TILE_QUADS] = quad;
            (*depth, *length, taken) = (*depth + 1, *length + 1, taken + 1);
        }
        self.first += taken;
        lengths
    }
}

/// The low word of the entry for the quad at this pixel, which may lie outside the tile.
#[inline(always)]
fn first_entry(record: usize, [x, y]: [i32; 2]) -> u32 {
    ((y * (ROW_QUADS as i32 / 2) + (x >> 1)) << 16) as u32 | (4 * record as u32)
}

/// The high word of the entry for the quad that starts at this lane.
#[inline(always)]
fn coverage<const SAMPLES: usize>(masks: &[u64; SAMPLES], lane: u32) -> u64 {
    (0..SAMPLES).fold(0, |bits, sample| bits | (masks[sample] >> lane & 15) << (32 + 4 * sample))
}

#[inline(always)]
fn group([left, top]: [i32; 2], quads: [u32; 4], coverage: [u32; 4]) -> QuadGroup {
    let quads: i32x4 = bytemuck::cast(quads);
    let bits = |value: i32x4, mask: i32| value & i32x4::splat(mask);
    let (column, row) = (bits(quads >> 16, ROW_QUADS as i32 - 1), quads >> (16 + ROW_QUADS.ilog2()));
    let pixels = (column << 1 | row << 17) + i32x4::splat(left | top << 16);
    // `word_index` of the quad's first pixel, in quads.
    let in_plane = bits(row, !1) << 5 | bits(column, !1) << 1 | bits(row, 1) << 1 | bits(column, 1);
    let [a, b, c, d] =
        bytemuck::cast::<i32x4, [u32; 4]>((in_plane - i32x4::new([0, 1, 2, 3])) << 20 | bits(quads, 0xffff));
    QuadGroup { pixels: bytemuck::cast(pixels), coverage, offsets: [[a; 4], [b; 4], [c; 4], [d; 4]] }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::graphics::tile::word_index;

    #[test]
    fn quads_at_one_place_run_in_order_and_never_together() {
        let (mut random, mut list) = (fastrand::Rng::with_seed(9), QuadList::default());
        for _ in 0..2 {
            (0..90)
                .for_each(|record| list.push_window(record, [2 * random.i32(0..9), 2 * random.i32(0..5)], [0x1_0020]));
            let (mut last, mut count) = (std::collections::HashMap::new(), 0);
            for (number, group) in list.take_groups([0, 0]).iter().enumerate() {
                for place in (0..4).filter(|&place| group.coverage[place] != 0) {
                    let (pixel, offsets) = (group.pixels[place] as usize, group.offsets[place][0]);
                    assert_eq!(
                        (offsets as i32 >> 18) + 4 * place as i32,
                        word_index(pixel & 0xffff, pixel >> 16) as i32
                    );
                    let now = (number, offsets & 0xffff);
                    assert!(last.insert(pixel, now).is_none_or(|before| before.0 < now.0 && before.1 < now.1));
                    count += 1;
                }
            }
            assert_eq!(count, 180);
            assert!(list.take_groups([0, 0]).is_empty());
        }
    }
}
