//! Cube maps: choosing a face, and reading across its edges.

use super::address::Axis;
use super::source::Source;
use crate::ir::{Expr, Type, Values};
use crate::kernel::texel;

type Vector<'b> = [Expr<'b>; 3];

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

    /// The texel that continues this face at an index just outside it, with the layer of its own face.
    fn across(&self, source: &Source<'b>, index: [Expr<'b>; 2], layer: Expr<'b>) -> [Expr<'b>; 3] {
        let (size, float_size) = (source.level.extent[0], source.level.float_extent[0]);
        let [s, t] = index.map(|index| (index * 2 + 1 - size).signed_to_float(Type::F32));
        let direction = self.unproject([s, t, float_size]);
        let face = Face::of(direction);
        let [s, t, _] = face.project(direction);
        let [x, y] = [s, t].map(|part| ((part + float_size) * 0.5).to_signed(Type::I32).sclamp(0, size - 1));
        [x, y, layer - self.layer() + face.layer()]
    }

    /// The words of four texels, in rows. The one that is missing at a corner is the mean of the others.
    pub fn load_across(&self, source: &Source<'b>, [x, y, layer]: &[Axis<'b>; 3]) -> Values<'b> {
        let (b, size, words) = (source.builder(), source.level.extent[0], source.format.words());
        let is_corner = |[x, y]: [Expr<'b>; 2]| x.uge(size) & y.uge(size);
        // One loop round for each texel keeps this rarely run code small.
        let mut initial = Values::from_elem(b.zero(texel::component_type(&source.format)), 4);
        initial.resize(4 + 4 * words, b.u32(0));
        let results = super::flow::repeat(b.u32(0), &initial, |tap, state| {
            let index = [x.first + (tap & 1), y.first + (tap >> 1)];
            let loaded = source.load(self.across(source, index, layer.first));
            let components = source.unpack(&loaded);
            let sums = (0..4).map(|c| is_corner(index).select(state[c], state[c] + components[c]));
            (sums.chain(state[4 + words..].iter().copied()).chain(loaded).collect(), tap.ult(3))
        });
        let mut texels = Values::from_slice(&results[4..]);
        if !source.format.is_integer() {
            let mean = texel::pack(&source.format, std::array::from_fn(|c| results[c] * (1.0 / 3.0)));
            for (at, word) in texels.iter_mut().enumerate() {
                let tap = at / words;
                *word = is_corner([x.index(tap % 2), y.index(tap / 2)]).select(mean[at % words], *word);
            }
        }
        texels
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Builder;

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
