//! Cube maps: choosing a face, and reading across its edges.

use std::sync::LazyLock;

use super::address::Axis;
use super::flow::{branch, repeat};
use super::source::Source;
use crate::ir::{Builder, Expr, Type, Values};
use crate::kernel::texel;

type Vector<'b> = [Expr<'b>; 3];

/// How a face goes on past one edge: the next face in the low three bits, and these flags.
mod crossing {
    pub const BITS: u32 = 6;
    /// The edge runs along the next face's t.
    pub const ALONG_T: u32 = 8;
    /// It runs the other way there.
    pub const REVERSED: u32 = 16;
    /// It is that face's last row or column.
    pub const AT_END: u32 = 32;
}

/// For each face, the crossings before and after its columns, then before and after its rows.
static CROSSINGS: LazyLock<[u32; 6]> = LazyLock::new(|| {
    let b = Builder::new();
    let number = |value: Expr| value.as_constant().map_or(0.0, |constant| constant.to_f64());
    std::array::from_fn(|layer| {
        let towards = if layer % 2 == 0 { 1.0 } else { -1.0 };
        let face = Face::of([0, 1, 2].map(|axis| b.f32(if axis == layer / 2 { towards } else { 0.0 })));
        let cross = |[s, t]: [f32; 2]| {
            let direction = face.unproject([s, t, 1.0].map(|part| b.f32(part)));
            let next = Face::of(direction);
            let [s, t, _] = next.project(direction).map(number);
            let (flag, along, across) = if t.abs() < s.abs() { (crossing::ALONG_T, t, s) } else { (0, s, t) };
            let flags =
                flag | (u32::from(along < 0.0) * crossing::REVERSED) | (u32::from(across > 0.0) * crossing::AT_END);
            next.layer().as_bits().unwrap_or(0) as u32 | flags
        };
        let outside = [[-2.0, 0.5], [2.0, 0.5], [0.5, -2.0], [0.5, 2.0]];
        outside.into_iter().rev().fold(0, |word, point| word << crossing::BITS | cross(point))
    })
});

/// The face that a direction points at.
#[derive(Clone, Copy)]
pub struct Face<'b> {
    is_y: Expr<'b>,
    is_z: Expr<'b>,
    /// The sign bit of the major axis.
    sign: Expr<'b>,
}

fn flip<'b>(value: Expr<'b>, sign: Expr<'b>) -> Expr<'b> {
    (value.raw_bits() ^ sign).bitcast(Type::F32)
}

impl<'b> Face<'b> {
    pub fn of([x, y, z]: Vector<'b>) -> Self {
        let is_z = z.abs().fge(x.abs().fmax(y.abs()));
        let is_y = y.abs().fge(x.abs()) & !is_z;
        let is_negative = is_z.select(z, is_y.select(y, x)).flt(0.0);
        Face { is_y, is_z, sign: is_negative.select(x.b.u32(1 << 31), 0) }
    }

    pub fn layer(&self) -> Expr<'b> {
        let b = self.sign.b;
        self.is_z.select(b.u32(4), self.is_y.select(b.u32(2), 0)) | self.sign >> 31
    }

    /// A vector's parts along the face's s and t, and towards the face.
    pub fn project(&self, [x, y, z]: Vector<'b>) -> Vector<'b> {
        let s = self.is_y.select(x, flip(self.is_z.select(x, -z), self.sign));
        let t = self.is_y.select(flip(z, self.sign), -y);
        [s, t, flip(self.is_z.select(z, self.is_y.select(y, x)), self.sign)]
    }

    fn unproject(&self, [s, t, major]: Vector<'b>) -> Vector<'b> {
        let [signed_s, signed_t, major] = [s, t, major].map(|value| flip(value, self.sign));
        [
            self.is_z.select(signed_s, self.is_y.select(s, major)),
            self.is_y.select(major, -t),
            self.is_z.select(major, self.is_y.select(signed_t, -signed_s)),
        ]
    }

    /// The crossings that a footprint with these first indices may meet, along each axis.
    fn crossings(&self, first: [Expr<'b>; 2]) -> [Expr<'b>; 2] {
        let of_axis =
            |axis: usize| self.sign.equals(0).select(self.sign.b.u32(CROSSINGS[2 * axis]), CROSSINGS[2 * axis + 1]);
        let word = self.is_z.select(of_axis(2), self.is_y.select(of_axis(1), of_axis(0)));
        let edge = |edge: usize| word >> (edge as u32 * crossing::BITS);
        [0, 1].map(|axis| first[axis].slt(0).select(edge(2 * axis), edge(2 * axis + 1)))
    }

    /// The texel at an index that may be just outside this face, with the layer of its own face.
    fn across(&self, crossings: [Expr<'b>; 2], size: Expr<'b>, [x, y, layer]: Vector<'b>) -> Vector<'b> {
        let (in_columns, last) = (x.ult(size), size - 1);
        let crossing = in_columns.select(crossings[1], crossings[0]);
        let has = |flag: u32| (crossing & flag).equals(flag);
        let along = in_columns.select(x, y).sclamp(0, last);
        let (along, side) =
            (has(crossing::REVERSED).select(last - along, along), has(crossing::AT_END).select(last, 0));
        let [next_x, next_y] = [[side, along], [along, side]].map(|[a, b]| has(crossing::ALONG_T).select(a, b));
        let next_layer = layer - self.layer() + (crossing & 7);
        [(x, next_x), (y, next_y), (layer, next_layer)].map(|(own, next)| (in_columns & y.ult(size)).select(own, next))
    }

    /// The words of four texels, in rows. One loop round for each texel keeps this code small.
    pub fn load_across(&self, source: &Source<'b>, [x, y, layer]: &[Axis<'b>; 3]) -> Values<'b> {
        let (b, size, words) = (source.builder(), source.level.extent[0], source.format.words());
        let crossings = self.crossings([x.first, y.first]);
        let texels = repeat(b.u32(0), &Values::from_elem(b.u32(0), 4 * words), |tap, earlier| {
            let at = self.across(crossings, size, [x.first + (tap & 1), y.first + (tap >> 1), layer.first]);
            (earlier[words..].iter().copied().chain(source.load(at)).collect(), tap.ult(3))
        });
        if source.format.is_integer() {
            return texels;
        }
        let at_corner = x.first.uge(size - 1) & y.first.uge(size - 1);
        branch(at_corner.any(), || fill_corner(source, [x.first, y.first], &texels), || texels.clone())
    }
}

/// Of four texels, makes the one that is missing at a corner of the cube the mean of the others.
fn fill_corner<'b>(source: &Source<'b>, [x, y]: [Expr<'b>; 2], texels: &[Expr<'b>]) -> Values<'b> {
    let (b, size, words) = (source.builder(), source.level.extent[0], source.format.words());
    let is_missing = |tap: Expr<'b>| (x + (tap & 1)).uge(size) & (y + (tap >> 1)).uge(size);
    let sums = repeat(b.u32(0), &[&[b.f32(0.0); 4], texels].concat(), |tap, state| {
        let (sums, texel, rest) = (&state[..4], &state[4..4 + words], &state[4 + words..]);
        let sums = sums.iter().zip(source.unpack(texel)).map(|(&sum, part)| is_missing(tap).select(sum, sum + part));
        (sums.chain(rest.iter().chain(texel).copied()).collect(), tap.ult(3))
    });
    let mean = texel::pack(&source.format, std::array::from_fn(|c| sums[c] * (1.0 / 3.0)));
    let fill = |(at, &word)| is_missing(b.u32((at / words) as u32)).select(mean[at % words], word);
    texels.iter().enumerate().map(fill).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_texel_past_an_edge_is_the_nearest_on_the_next_face() {
        let (b, size) = (Builder::new(), 4);
        let center = |index: i32| b.f32((2 * index + 1 - size) as f32);
        for layer in 0..6 {
            let face = Face::of(
                [0, 1, 2].map(|axis| b.f32(if axis == layer / 2 { 1.0 - (layer % 2 * 2) as f32 } else { 0.0 })),
            );
            for [x, y] in (0..size).flat_map(|along| [[-1, along], [size, along], [along, -1], [along, size]]) {
                let direction = face.unproject([center(x), center(y), b.f32(size as f32)]);
                let next = Face::of(direction);
                let index =
                    |part: Expr| b.i32(((part.as_constant().unwrap().to_f64() as i32 + size) / 2).min(size - 1));
                let [s, t, _] = next.project(direction);
                let crossings = face.crossings([b.i32(x), b.i32(y)]);
                let found = face.across(crossings, b.i32(size), [b.i32(x), b.i32(y), b.u32(layer)]);
                assert_eq!(found, [index(s), index(t), next.layer()], "{layer} {x} {y}");
            }
        }
    }

    #[test]
    fn faces_are_oriented_as_the_specification_has_them() {
        let b = Builder::new();
        for (layer, direction, expected) in [
            (0, [9.0, 2.0, 3.0], [-3.0, -2.0]),
            (1, [-9.0, 2.0, 3.0], [3.0, -2.0]),
            (2, [1.0, 9.0, 3.0], [1.0, 3.0]),
            (3, [1.0, -9.0, 3.0], [1.0, -3.0]),
            (4, [1.0, 2.0, 9.0], [1.0, -2.0]),
            (5, [1.0, 2.0, -9.0], [-1.0, -2.0]),
        ] {
            let direction = direction.map(|part| b.f32(part));
            let face = Face::of(direction);
            assert_eq!(face.layer(), b.u32(layer));
            assert_eq!(face.project(direction), [expected[0], expected[1], 9.0].map(|part| b.f32(part)));
            assert_eq!(face.unproject(face.project(direction)), direction);
        }
    }
}
