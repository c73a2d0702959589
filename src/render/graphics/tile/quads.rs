//! Packs the covered quads of small primitives into full subgroups, keeping their order at each pixel.

use crate::ir::LANES;
use crate::kernel::graphics::tile::{QuadGroup, TILE_SIZE, word_index};

const TILE_QUADS: usize = TILE_SIZE * TILE_SIZE / 4;
const CAPACITY: usize = 512;
/// One primitive's quads fill at most the groups that are open, and then this many more.
const MOST_NEW_GROUPS: usize = TILE_QUADS / 4 + 1;

pub struct QuadList {
    groups: Box<[QuadGroup; CAPACITY]>,
    filled: [u8; CAPACITY + 1],
    /// No group before this one has room.
    first_open: usize,
    used: usize,
    /// For each quad of the tile, the number of the group after the last that has it, counted over all calls.
    free_from: [u32; TILE_QUADS],
    /// The number of `groups[0]`.
    base: u32,
}

impl Default for QuadList {
    fn default() -> Self {
        Self { groups: bytemuck::zeroed_box(), filled: [0; _], first_open: 0, used: 0, free_from: [0; _], base: 0 }
    }
}

impl QuadList {
    /// Whether another primitive might not fit.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.used + MOST_NEW_GROUPS > CAPACITY
    }

    /// Adds the covered quads of the 4x4 pixels at `[x, y]` in the tile. `primitive` is its record's offset in bytes.
    #[inline(always)]
    pub fn push<const SAMPLES: usize>(
        &mut self,
        origin: [i32; 2],
        primitive: u32,
        [x, y]: [usize; 2],
        masks: [u16; SAMPLES],
    ) {
        let mut lanes = masks.iter().fold(0, |any, &mask| any | u32::from(mask));
        while lanes != 0 {
            let first_lane = lanes.trailing_zeros() & !3;
            lanes &= !(15 << first_lane);
            let (x, y) = (x + (first_lane as usize >> 1 & 2), y + (first_lane as usize >> 2 & 2));
            let coverage = (0..SAMPLES)
                .fold(0, |bits, sample| bits | (u32::from(masks[sample]) >> first_lane & 15) << (4 * sample));
            let word = word_index(x, y);
            let (group, place) = self.reserve(word / 4 % TILE_QUADS);
            let group = &mut self.groups[group % CAPACITY];
            group.offsets[place] = [primitive | plane_offset(word, place); 4];
            group.pixels[place] = [(origin[0] as u32 + x as u32) | (origin[1] as u32 + y as u32) << 16; 4];
            group.coverage[place] = [coverage; 4];
        }
    }

    /// Finds a group with room that runs after the last one with this quad of the tile.
    #[inline(always)]
    fn reserve(&mut self, quad: usize) -> (usize, usize) {
        let mut group = (self.free_from[quad].saturating_sub(self.base) as usize).max(self.first_open);
        while self.filled[group] == 4 {
            group += 1;
        }
        let place = usize::from(self.filled[group]);
        self.filled[group] += 1;
        self.first_open += usize::from(self.filled[self.first_open] == 4);
        self.used = self.used.max(group + 1);
        self.free_from[quad] = self.base + group as u32 + 1;
        (group, place % 4)
    }

    /// Fills the groups up with quads that cover nothing, in the padding after a plane.
    pub fn finish(&mut self) -> &[QuadGroup] {
        for (group, &filled) in self.groups[self.first_open..self.used].iter_mut().zip(&self.filled[self.first_open..])
        {
            for place in usize::from(filled)..4 {
                let primitive = group.offsets[0][0] & 0xffff;
                group.offsets[place] = [primitive | plane_offset(TILE_QUADS * 4 + place * 4, place); 4];
                (group.pixels[place], group.coverage[place]) = (group.pixels[0], [0; 4]);
            }
        }
        &self.groups[..self.used]
    }

    pub fn clear(&mut self) {
        self.filled[..self.used].fill(0);
        self.base += self.used as u32;
        if self.base > u32::MAX / 2 {
            (self.base, self.free_from) = (0, [0; _]);
        }
        (self.first_open, self.used) = (0, 0);
    }
}

#[inline]
fn plane_offset(word: usize, place: usize) -> u32 {
    (word.wrapping_sub(place * LANES / 4) as u32) << 18
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quads_at_one_place_run_in_order_and_never_together() {
        let (mut random, mut list) = (fastrand::Rng::with_seed(9), QuadList::default());
        for _ in 0..2 {
            (0..200).for_each(|primitive| {
                list.push([0, 0], primitive, [2 * random.usize(..6), 2 * random.usize(..3)], [0x0101])
            });
            let (mut last, mut count) = (std::collections::HashMap::new(), 0);
            for (number, group) in list.finish().iter().enumerate() {
                for place in (0..4).filter(|&place| group.coverage[place][0] != 0) {
                    let now = (number, group.offsets[place][0] & 0xffff);
                    assert!(
                        last.insert(group.pixels[place][0], now)
                            .is_none_or(|before| before.0 < now.0 && before.1 < now.1)
                    );
                    count += 1;
                }
            }
            assert_eq!(count, 400);
            assert!(list.used < 110);
            list.clear();
        }
    }
}
