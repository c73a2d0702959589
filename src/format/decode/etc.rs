//! ETC2 and EAC. Blocks are big-endian, and number their texels by column.

const MODIFIERS: [[i32; 2]; 8] = [[2, 8], [5, 17], [9, 29], [13, 42], [18, 60], [24, 80], [33, 106], [47, 183]];
const DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];
/// The negative half of each EAC table. The positive half is its bitwise complement.
const EAC_MODIFIERS: [[i32; 4]; 16] = [
    [-3, -6, -9, -15],
    [-3, -7, -10, -13],
    [-2, -5, -8, -13],
    [-2, -4, -6, -13],
    [-3, -6, -8, -12],
    [-3, -7, -9, -11],
    [-4, -7, -8, -11],
    [-3, -5, -8, -11],
    [-2, -6, -8, -10],
    [-2, -5, -8, -10],
    [-2, -4, -8, -10],
    [-2, -5, -7, -10],
    [-3, -4, -7, -10],
    [-1, -2, -3, -10],
    [-4, -6, -8, -9],
    [-3, -5, -7, -9],
];

type Color = [i32; 3];

#[derive(Clone, Copy)]
struct Block(u64);

impl Block {
    fn bits(self, low: usize, count: u32) -> i32 {
        (self.0 >> low) as i32 & ((1 << count) - 1)
    }

    fn color4(self, lows: [usize; 3]) -> Color {
        lows.map(|low| self.bits(low, 4) * 17)
    }

    fn index(self, x: usize, y: usize) -> usize {
        (self.bits(16 + x * 4 + y, 1) * 2 + self.bits(x * 4 + y, 1)) as usize
    }

    fn eac_modifier(self, texel: usize) -> i32 {
        let index = self.bits(45 - 3 * (texel % 4 * 4 + texel / 4), 3) as usize;
        let modifier = EAC_MODIFIERS[self.bits(48, 4) as usize][index % 4];
        if index < 4 { modifier } else { !modifier }
    }

    fn t_palette(self) -> [Color; 4] {
        let first = [self.bits(59, 2) << 2 | self.bits(56, 2), self.bits(52, 4), self.bits(48, 4)].map(|c| c * 17);
        let second = self.color4([44, 40, 36]);
        let distance = DISTANCES[(self.bits(34, 2) << 1 | self.bits(32, 1)) as usize];
        [first, brighten(second, distance), second, brighten(second, -distance)]
    }

    fn h_palette(self) -> [Color; 4] {
        let green = self.bits(56, 3) << 1 | self.bits(52, 1);
        let first = [self.bits(59, 4), green, self.bits(51, 1) << 3 | self.bits(47, 3)].map(|c| c * 17);
        let second = self.color4([43, 39, 35]);
        let distance = DISTANCES[(self.bits(34, 1) << 2 | self.bits(32, 1) << 1 | i32::from(first >= second)) as usize];
        [(first, distance), (first, -distance), (second, distance), (second, -distance)].map(|(c, d)| brighten(c, d))
    }

    fn planar_color(self, x: i32, y: i32) -> Color {
        let widen = |[r, g, b]: Color| [r << 2 | r >> 4, g << 1 | g >> 6, b << 2 | b >> 4];
        let blue = self.bits(48, 1) << 5 | self.bits(43, 2) << 3 | self.bits(39, 3);
        let origin = widen([self.bits(57, 6), self.bits(56, 1) << 6 | self.bits(49, 6), blue]);
        let right = widen([self.bits(34, 5) << 1 | self.bits(32, 1), self.bits(25, 7), self.bits(19, 6)]);
        let below = widen([self.bits(13, 6), self.bits(6, 7), self.bits(0, 6)]);
        std::array::from_fn(|c| (x * (right[c] - origin[c]) + y * (below[c] - origin[c]) + 4 * origin[c] + 2) >> 2)
    }

    fn subblock_palette(self, base: Color, table_at: usize, opaque: bool) -> [Color; 4] {
        let [small, large] = MODIFIERS[self.bits(table_at, 3) as usize];
        [if opaque { small } else { 0 }, large, -small, -large].map(|modifier| brighten(base, modifier))
    }
}

fn brighten(color: Color, amount: i32) -> Color {
    color.map(|channel| channel + amount)
}

fn fill(texels: &mut [u8], color_at: impl Fn(usize, usize) -> Option<Color>) {
    for (index, texel) in texels[..64].chunks_exact_mut(4).enumerate() {
        let color = color_at(index % 4, index / 4).map_or([0; 4], |[r, g, b]| [r, g, b, 255]);
        texel.copy_from_slice(&color.map(|channel| channel.clamp(0, 255) as u8));
    }
}

pub fn decode_color(block: u64, punch_through: bool, texels: &mut [u8]) {
    let block = Block(block);
    let flag = block.bits(33, 1) == 1;
    let opaque = flag || !punch_through;
    let first = [59, 51, 43].map(|low| block.bits(low, 5));
    let second: Color = std::array::from_fn(|c| first[c] + (block.bits(56 - 8 * c, 3) << 29 >> 29));
    let subblocks = |a, b| [block.subblock_palette(a, 37, opaque), block.subblock_palette(b, 34, opaque)];
    let widen = |color: Color| color.map(|c| c << 3 | c >> 2);
    let palettes = match second.iter().position(|channel| !(0..32).contains(channel)) {
        _ if !flag && !punch_through => subblocks(block.color4([60, 52, 44]), block.color4([56, 48, 40])),
        None => subblocks(widen(first), widen(second)),
        Some(0) => [block.t_palette(); 2],
        Some(1) => [block.h_palette(); 2],
        Some(_) => return fill(texels, |x, y| Some(block.planar_color(x as i32, y as i32))),
    };
    let is_flipped = block.bits(32, 1) == 1;
    fill(texels, |x, y| {
        let index = block.index(x, y);
        (opaque || index != 2).then_some(palettes[if is_flipped { y } else { x } / 2][index])
    });
}

pub fn decode_alpha(block: u64, texels: &mut [u8]) {
    let block = Block(block);
    for texel in 0..16 {
        texels[texel * 4 + 3] = (block.bits(56, 8) + block.eac_modifier(texel) * block.bits(52, 4)).clamp(0, 255) as u8;
    }
}

/// Writes one 16-bit normalised channel of texels that are `stride` bytes apart.
pub fn decode_11_bit(block: u64, signed: bool, texels: &mut [u8], stride: usize) {
    let block = Block(block);
    let multiplier = (block.bits(52, 4) * 8).max(1);
    for texel in 0..16 {
        let offset = block.eac_modifier(texel) * multiplier;
        let value = if signed {
            let value = (i32::from(block.bits(56, 8) as i8).max(-127) * 8 + offset).clamp(-1023, 1023);
            (value.abs() << 5 | value.abs() >> 5) * value.signum()
        } else {
            let value = (block.bits(56, 8) * 8 + 4 + offset).clamp(0, 2047);
            value << 5 | value >> 6
        };
        texels[texel * stride..][..2].copy_from_slice(&(value as u16).to_le_bytes());
    }
}
