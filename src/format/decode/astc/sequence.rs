//! Integer sequence encoding: values stored as some plain bits and a shared trit or quint.

/// The range of the values in a sequence: `base * 2^bits`, with a base of 1, 3 or 5.
#[derive(Clone, Copy)]
pub struct Range {
    base: u32,
    bits: u32,
}

/// Every range, from 2 to 256 values.
pub const RANGES: [Range; 21] = {
    let sizes: [u32; 21] = [2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 192, 256];
    let mut ranges = [Range { base: 1, bits: 0 }; 21];
    let mut index = 0;
    while index < sizes.len() {
        let bits = sizes[index].trailing_zeros();
        ranges[index] = Range { base: sizes[index] >> bits, bits };
        index += 1;
    }
    ranges
};

pub fn field(bits: u32, low: u32, count: u32) -> u32 {
    bits >> low & ((1 << count) - 1)
}

fn trits(packed: u32) -> [u32; 5] {
    let t = |low, count| field(packed, low, count);
    let (rest, t3, t4) = match (t(2, 3), t(5, 2)) {
        (7, _) => (t(5, 3) << 2 | t(0, 2), 2, 2),
        (_, 3) => (t(0, 5), t(7, 1), 2),
        _ => (t(0, 5), t(5, 2), t(7, 1)),
    };
    let c = |low, count| field(rest, low, count);
    let [t0, t1, t2] = match (c(0, 2), c(2, 2)) {
        (3, _) => [c(3, 1) << 1 | c(2, 1) & !c(3, 1), c(4, 1), 2],
        (_, 3) => [c(0, 2), 2, 2],
        _ => [c(1, 1) << 1 | c(0, 1) & !c(1, 1), c(2, 2), c(4, 1)],
    };
    [t0, t1, t2, t3, t4]
}

fn quints(packed: u32) -> [u32; 5] {
    let q = |low, count| field(packed, low, count);
    let (rest, q2) = match (q(1, 2), q(5, 2)) {
        (3, 0) => return [4, 4, q(0, 1) << 2 | (q(4, 1) & !q(0, 1)) << 1 | q(3, 1) & !q(0, 1), 0, 0],
        (3, _) => (q(3, 2) << 3 | (!q(5, 2) & 3) << 1 | q(0, 1), 4),
        _ => (q(0, 5), q(5, 2)),
    };
    if rest & 7 == 5 { [rest >> 3, 4, q2, 0, 0] } else { [rest & 7, rest >> 3, q2, 0, 0] }
}

fn replicate(value: u32, from: u32, to: u32) -> u32 {
    (0..to.div_ceil(from)).fold(0, |wide, _| wide << from | value) >> (to.next_multiple_of(from) - to)
}

impl Range {
    pub fn encoded_bits(self, count: u32) -> u32 {
        count * self.bits
            + match self.base {
                3 => (8 * count).div_ceil(5),
                5 => (7 * count).div_ceil(3),
                _ => 0,
            }
    }

    /// Fills `values` from the low bits of `stream`, through `unquantise(range, trit or quint, plain bits)`.
    pub fn decode(self, stream: u128, values: &mut [i32], unquantise: fn(Range, u32, u32) -> u32) {
        let mut stream = stream & ((1 << self.encoded_bits(values.len() as u32)) - 1);
        let mut take = |count: u32| {
            let taken = field(stream as u32, 0, count);
            stream >>= count;
            taken
        };
        let shared_bits: &[u32] = match self.base {
            3 => &[2, 2, 1, 2, 1],
            5 => &[3, 2, 2],
            _ => &[0],
        };
        for group in values.chunks_mut(shared_bits.len()) {
            let (mut plain, mut packed, mut position) = ([0; 5], 0, 0);
            for (plain, &count) in plain.iter_mut().zip(shared_bits) {
                *plain = take(self.bits);
                packed |= take(count) << position;
                position += count;
            }
            let digits = if self.base == 3 { trits(packed) } else { quints(packed) };
            for (index, value) in group.iter_mut().enumerate() {
                *value = unquantise(self, digits[index], plain[index]) as i32;
            }
        }
    }

    /// To 0..=255.
    pub fn endpoint(self, digit: u32, plain: u32) -> u32 {
        let x = plain >> 1;
        let (spread, step) = match (self.base, self.bits) {
            (1, _) => return replicate(plain, self.bits, 8),
            (3, 1) => (0, 204),
            (3, 2) => (x * 0x116, 93),
            (3, 3) => (x << 7 | x << 2 | x, 44),
            (3, 4) => (x << 6 | x, 22),
            (3, 5) => (x << 5 | x >> 2, 11),
            (3, _) => (x << 4 | x >> 4, 5),
            (_, 1) => (0, 113),
            (_, 2) => (x * 0x10c, 54),
            (_, 3) => (x << 7 | x << 1 | x >> 1, 26),
            (_, 4) => (x << 6 | x >> 1, 13),
            _ => (x << 5 | x >> 3, 6),
        };
        let mirror = (plain & 1) * 0x1ff;
        mirror & 0x80 | ((digit * step + spread) ^ mirror) >> 2
    }

    /// To 0..=64.
    pub fn weight(self, digit: u32, plain: u32) -> u32 {
        let (x, mirror) = (plain >> 1, (plain & 1) * 0x7f);
        let mirrored = |spread: u32, step: u32| mirror & 0x20 | ((digit * step + spread) ^ mirror) >> 2;
        let weight = match (self.base, self.bits) {
            (1, _) => replicate(plain, self.bits, 6),
            (_, 0) => return digit * 64 / (self.base - 1),
            (3, 1) => mirrored(0, 50),
            (3, 2) => mirrored(x * 0x45, 23),
            (3, _) => mirrored(x << 5 | x, 11),
            (_, 1) => mirrored(0, 28),
            _ => mirrored(x * 0x42, 13),
        };
        weight + u32::from(weight > 32)
    }
}
