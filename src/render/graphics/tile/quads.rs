//! Packs the covered quads of small primitives into full subgroups, keeping their order at each pixel.
//!
//! The first quad at each place goes to the first layer, the second to the second, and so on. Within a layer no two
//! quads meet, so any four make a subgroup.

use bytemuck::Zeroable;
use wide::i32x4;

use crate::kernel::graphics::tile::{PrimitiveRecord, QuadGroup, TILE_SIZE};

const ROW_QUADS: usize = TILE_SIZE / 2;
const TILE_QUADS: usize = ROW_QUADS * ROW_QUADS;
const LAYERS: usize = 16;
/// Room for a whole tile and the padding of the last group, and an odd number of cache lines.
const LAYER_QUADS: usize = TILE_QUADS + 16;

#[derive(Zeroable)]
struct Layers {
    /// The quad's index in the tile, row by row, in the high half, and its record's offset in the low half.
    quads: [[u32; LAYER_QUADS]; LAYERS],
    coverage: [[u32; LAYER_QUADS]; LAYERS],
    lengths: [u32; LAYERS],
    /// How many layers have each of the tile's quads.
    depths: [u8; TILE_QUADS],
}

pub struct QuadList {
    layers: Box<Layers>,
    groups: Vec<QuadGroup>,
}

impl Default for QuadList {
    fn default() -> Self {
        Self { layers: bytemuck::zeroed_box(), groups: Vec::new() }
    }
}

impl QuadList {
    /// Whether another primitive might not fit.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.layers.lengths[LAYERS - 1] > 0
    }

    /// Adds the covered quads of a window, `WIDTH` quads wide, whose first pixel is `[x, y]` in the tile.
    #[inline(always)]
    pub fn push<const SAMPLES: usize, const WIDTH: u32>(
        &mut self,
        record: usize,
        [x, y]: [i32; 2],
        masks: [u64; SAMPLES],
    ) {
        let (layers, first) = (&mut *self.layers, y / 2 * ROW_QUADS as i32 + x / 2);
        let lanes = masks.iter().fold(0, |any, &mask| any | mask);
        let pairs = lanes | lanes >> 2;
        let mut first_lanes = (pairs | pairs >> 1) & 0x1111_1111_1111_1111;
        while first_lanes != 0 {
            let lane = first_lanes.trailing_zeros();
            first_lanes &= first_lanes - 1;
            let quad = first.wrapping_add_unsigned(lane / 4 / WIDTH * ROW_QUADS as u32 + lane / 4 % WIDTH) as usize
                % TILE_QUADS;
            let layer = usize::from(layers.depths[quad]) % LAYERS;
            let place = layers.lengths[layer] as usize % TILE_QUADS;
            (layers.depths[quad], layers.lengths[layer]) = (layer as u8 + 1, place as u32 + 1);
            layers.quads[layer][place] = (quad << 16 | (record * size_of::<PrimitiveRecord>())) as u32;
            layers.coverage[layer][place] =
                (0..SAMPLES).fold(0, |bits, sample| bits | ((masks[sample] >> lane) as u32 & 15) << (4 * sample));
        }
    }

    /// Empties the layers into subgroups.
    #[inline(always)]
    pub fn take_groups(&mut self, origin: [i32; 2]) -> &[QuadGroup] {
        let Layers { quads, coverage, lengths, depths } = &mut *self.layers;
        self.groups.clear();
        for ((quads, coverage), &length) in
            quads.iter_mut().zip(coverage).zip(&*lengths).take_while(|(_, length)| **length > 0)
        {
            let length = length as usize;
            // A quad that covers nothing, just past the tile, where planes have padding.
            let filler = (TILE_QUADS as u32) << 16 | quads[length - 1] & 0xffff;
            quads[length..length + 3].fill(filler);
            coverage[length..length + 3].fill(0);
            let fours = quads.as_chunks().0.iter().zip(coverage.as_chunks().0).take(length.div_ceil(4));
            self.groups.extend(fours.map(
                #[inline(always)]
                |(&quads, &coverage)| group(origin, quads, coverage),
            ));
        }
        (*lengths, *depths) = ([0; _], [0; _]);
        &self.groups
    }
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
                .for_each(|record| list.push::<1, 4>(record, [2 * random.i32(0..9), 2 * random.i32(0..5)], [0x1_0020]));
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
        }
    }
}
