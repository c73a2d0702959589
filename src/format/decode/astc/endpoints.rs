//! The LDR colour endpoint modes.

pub type Color = [i32; 4];

fn blue_contract([r, g, b, a]: Color) -> Color {
    [(r + b) >> 1, (g + b) >> 1, b, a]
}

/// A base that takes the offset's top bit, and the signed offset that is left.
fn base_and_offset(base: i32, offset: i32) -> (i32, i32) {
    (base >> 1 | offset & 0x80, (offset >> 1) << 26 >> 26)
}

/// Swapped endpoints are how an encoder asks for blue contraction.
fn ordered(first: Color, second: Color) -> [Color; 2] {
    let sum = |color: Color| color[0] + color[1] + color[2];
    if sum(second) >= sum(first) { [first, second] } else { [blue_contract(second), blue_contract(first)] }
}

/// `None` for the HDR modes.
pub fn decode(mode: u32, v: &[i32]) -> Option<[Color; 2]> {
    let grey = |level, alpha| [level, level, level, alpha];
    let direct = |pair: usize| v.get(pair * 2..pair * 2 + 2).map_or((255, 255), |v| (v[0], v[1]));
    let offset = |pair: usize| {
        let (base, offset) = v.get(pair * 2..pair * 2 + 2).map_or((255, 0), |v| base_and_offset(v[0], v[1]));
        (base, base + offset)
    };
    let unzip = |pairs: [(i32, i32); 4]| ordered(pairs.map(|pair| pair.0), pairs.map(|pair| pair.1));
    let endpoints = match mode {
        0 | 4 => [grey(v[0], direct(1).0), grey(v[1], direct(1).1)],
        1 => {
            let level = v[0] >> 2 | v[1] & 0xc0;
            [grey(level, 255), grey(level + (v[1] & 0x3f), 255)]
        }
        5 => [grey(offset(0).0, offset(1).0), grey(offset(0).1, offset(1).1)],
        6 | 10 => {
            let [r, g, b] = [0, 1, 2].map(|channel| (v[channel] * v[3]) >> 8);
            [[r, g, b, direct(2).0], [v[0], v[1], v[2], direct(2).1]]
        }
        8 | 12 => unzip(std::array::from_fn(direct)),
        9 | 13 => unzip(std::array::from_fn(offset)),
        _ => return None,
    };
    Some(endpoints.map(|color| color.map(|channel| channel.clamp(0, 255))))
}
