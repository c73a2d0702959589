//! ASTC, the 2D LDR profile, decoded to half floats or, for sRGB, to bytes.

mod endpoints;
mod sequence;

use endpoints::Color;
use sequence::{RANGES, Range, field};

pub const MAX_TEXELS: usize = 12 * 12;
const ERROR_COLOR: [u16; 4] = [u16::MAX, 0, u16::MAX, u16::MAX];
const MAX_WEIGHTS: usize = 64;
const MAX_ENDPOINT_VALUES: usize = 18;

/// What the block mode says about the weights.
struct Grid {
    size: [u32; 2],
    planes: u32,
    range: Range,
}

/// The fields between the block mode and the weights.
struct Colors {
    partitions: u32,
    /// `None` where a partition has an HDR mode.
    endpoints: [Option<[Color; 2]>; 4],
    second_plane_channel: Option<usize>,
}

fn bits(block: u128, low: u32, count: u32) -> u32 {
    field((block >> low) as u32, 0, count)
}

pub fn decode(block: u128, size: [u32; 2], is_srgb: bool, bytes: &mut [u8]) {
    let texels = &mut [[0; 4]; MAX_TEXELS][..(size[0] * size[1]) as usize];
    if bits(block, 0, 9) == 0x1fc {
        texels.fill(void_extent_color(block).unwrap_or(ERROR_COLOR));
    } else if decode_weighted(block, size, is_srgb, texels).is_none() {
        texels.fill(ERROR_COLOR);
    }
    let channels = texels.as_flattened().iter();
    if is_srgb {
        channels.zip(bytes).for_each(|(channel, byte)| *byte = (channel >> 8) as u8);
    } else {
        channels.zip(bytes.as_chunks_mut().0).for_each(|(&channel, bytes)| *bytes = to_half(channel).to_le_bytes());
    }
}

/// The channel over 65536, rounded towards zero, except that the greatest is one.
fn to_half(channel: u16) -> u16 {
    let zeros = channel.leading_zeros() as u16;
    match channel {
        u16::MAX => half::f16::ONE.to_bits(),
        0..4 => channel << 8,
        _ => ((13 - zeros) << 10) + (channel << zeros >> 5),
    }
}

fn void_extent_color(block: u128) -> Option<[u16; 4]> {
    let bounds = [12, 25, 38, 51].map(|low| bits(block, low, 13));
    let is_valid = bounds == [0x1fff; 4] || (bounds[0] < bounds[1] && bounds[2] < bounds[3]);
    (is_valid && bits(block, 9, 1) == 0).then(|| [64, 80, 96, 112].map(|low| bits(block, low, 16) as u16))
}

impl Grid {
    fn parse(mode: u32) -> Option<Grid> {
        let m = |low, count| field(mode, low, count);
        let (a, b) = (m(5, 2), m(7, 2));
        let (mut precise, mut dual) = (m(9, 1), m(10, 1));
        let size = match (m(0, 2), m(2, 2), b) {
            (0, 0, _) => return None,
            (0, _, 0) => [12, a + 2],
            (0, _, 1) => [a + 2, 12],
            (0, _, 2) => {
                (precise, dual) = (0, 0);
                [a + 6, m(9, 2) + 6]
            }
            (0, _, _) => *[[6, 10], [10, 6]].get(a as usize)?,
            (_, 0, _) => [b + 4, a + 2],
            (_, 1, _) => [b + 8, a + 2],
            (_, 2, _) => [a + 2, b + 8],
            (_, _, 0 | 1) => [a + 2, b + 6],
            _ => [b, a + 2],
        };
        let level = if m(0, 2) == 0 { m(2, 2) } else { m(0, 2) } << 1 | m(4, 1);
        Some(Grid { size, planes: dual + 1, range: RANGES[(level - 2 + 6 * precise) as usize] })
    }

    fn count(&self) -> u32 {
        self.size[0] * self.size[1] * self.planes
    }

    /// The four grid points around a texel and their shares of 16.
    fn infill(&self, texel: [u32; 2], block_size: [u32; 2]) -> [(usize, i32); 4] {
        let [s, t] = [0, 1].map(|axis| {
            let scale = (1024 + block_size[axis] / 2) / (block_size[axis] - 1);
            (scale * texel[axis] * (self.size[axis] - 1) + 32) >> 6
        });
        let (first, row) = ((t >> 4) * self.size[0] + (s >> 4), self.size[0]);
        let (s, t) = (s as i32 & 15, t as i32 & 15);
        let both = (s * t + 8) >> 4;
        [(0, 16 - s - t + both), (1, s - both), (row, t - both), (row + 1, both)]
            .map(|(step, share)| (((first + step) * self.planes) as usize, share))
    }
}

impl Colors {
    /// `end` is the first bit of the weights.
    fn parse(block: u128, grid: &Grid, mut end: u32) -> Option<Colors> {
        let partitions = bits(block, 11, 2) + 1;
        let (start, selector) = if partitions == 1 { (17, 0) } else { (29, bits(block, 23, 2)) };
        let mut modes = [bits(block, start - 4, 4); 4];
        if selector != 0 {
            end -= 3 * partitions - 4;
            let packed = bits(block, end, 3 * partitions - 4) << 4 | modes[0];
            modes =
                [0, 1, 2, 3].map(|i| (selector - 1 + field(packed, i, 1)) << 2 | field(packed, partitions + 2 * i, 2));
        }
        let second_plane_channel = (grid.planes == 2).then(|| {
            end -= 2;
            bits(block, end, 2) as usize
        });
        let modes = &modes[..partitions as usize];
        let value_count = |mode: u32| (mode / 4 + 1) * 2;
        let count: u32 = modes.iter().map(|&mode| value_count(mode)).sum();
        let room = end.checked_sub(start).filter(|_| partitions < 4 || grid.planes == 1)?;
        let range = RANGES[4..].iter().rfind(|range| range.encoded_bits(count) <= room)?;
        let mut values = [0; MAX_ENDPOINT_VALUES];
        let values = values.get_mut(..count as usize)?;
        range.decode(block >> start, values, Range::endpoint);
        let (mut endpoints, mut rest) = ([None; 4], &*values);
        for (endpoints, &mode) in endpoints.iter_mut().zip(modes) {
            *endpoints = endpoints::decode(mode, rest.split_off(..value_count(mode) as usize)?);
        }
        Some(Colors { partitions, endpoints, second_plane_channel })
    }
}

/// The partition of each texel: the one whose pseudo-random ramp is highest there.
fn partitioner(index: u32, partitions: u32, size: [u32; 2]) -> impl Fn([u32; 2]) -> usize {
    let seed = index + (partitions - 1) * 1024;
    let mut hash = (seed ^ seed >> 15).wrapping_mul(0xeede_0891);
    hash ^= hash >> 5;
    hash = hash.wrapping_add(hash << 16);
    hash ^= hash >> 7;
    hash ^= hash >> 3;
    hash ^= hash << 6;
    hash ^= hash >> 17;
    let shifts = [if seed & 2 != 0 { 4 } else { 5 }, if partitions == 3 { 6 } else { 5 }];
    let scale = if size[0] * size[1] < 31 { 2 } else { 1 };
    let slopes: [u32; 8] =
        std::array::from_fn(|i| (field(hash, 4 * i as u32, 4).pow(2) >> shifts[(i + 1 + seed as usize) % 2]) * scale);
    move |[x, y]| {
        let ramp = |&p: &usize| (slopes[2 * p] * x + slopes[2 * p + 1] * y + (hash >> (14 - 4 * p))) & 63;
        (0..partitions as usize).rev().max_by_key(ramp).unwrap_or(0)
    }
}

fn decode_weighted(block: u128, size: [u32; 2], is_srgb: bool, texels: &mut [[u16; 4]]) -> Option<()> {
    let grid = Grid::parse(bits(block, 0, 11))?;
    let weight_bits = grid.range.encoded_bits(grid.count());
    let fits = grid.count() as usize <= MAX_WEIGHTS && grid.size[0] <= size[0] && grid.size[1] <= size[1];
    if !fits || !(24..=96).contains(&weight_bits) {
        return None;
    }
    let colors = Colors::parse(block, &grid, 128 - weight_bits)?;
    // Infill reads one row past the grid, with a share of zero.
    let mut weights = [0; MAX_WEIGHTS + 32];
    grid.range.decode(block.reverse_bits(), &mut weights[..grid.count() as usize], Range::weight);
    let partition = partitioner(bits(block, 13, 10), colors.partitions, size);
    let widen = |channel: i32| channel << 8 | if is_srgb { 0x80 } else { channel };
    for (index, texel) in (0..).zip(texels) {
        let at = [index % size[0], index / size[0]];
        let shares = grid.infill(at, size);
        let planes =
            [0, 1].map(|plane| (shares.iter().map(|&(at, share)| weights[at + plane] * share).sum::<i32>() + 8) >> 4);
        *texel = colors.endpoints[partition(at)].map_or(ERROR_COLOR, |[from, to]| {
            std::array::from_fn(|channel| {
                let weight = planes[usize::from(colors.second_plane_channel == Some(channel))];
                ((widen(from[channel]) * (64 - weight) + widen(to[channel]) * weight + 32) >> 6) as u16
            })
        });
    }
    Some(())
}
