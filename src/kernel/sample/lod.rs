//! The level of detail, and the line along which anisotropic filtering samples.

use crate::ir::{Expr, Op, Type, Values};
use crate::resource::{LOD_BITS, LOD_LIMIT, LOD_ONE};

/// How coordinates change from one pixel to the next.
pub enum Gradients<'b> {
    /// Along x in a quad's even lanes and along y in its odd ones, which halves the work.
    Interleaved(Values<'b>),
    Separate([Values<'b>; 2]),
}

#[derive(Clone, Copy)]
pub struct Anisotropy<'b> {
    /// A whole number of samples, as a float.
    pub count: Expr<'b>,
    /// The longer gradient.
    pub line: [Expr<'b>; 2],
}

/// The IR twin of [`crate::resource::fixed_lod`].
pub fn from_float(lod: Expr<'_>) -> Expr<'_> {
    (lod.fclamp(-LOD_LIMIT, LOD_LIMIT) * LOD_ONE).round_even().to_signed(Type::I32)
}

/// Half the logarithm of `squared`, plus `bias`: exact at powers of two, and within 0.006 between them.
fn from_squared_scale<'b>(squared: Expr<'b>, bias: Expr<'b>) -> Expr<'b> {
    const DROPPED_BITS: u32 = 17 - LOD_BITS;
    // The exponent and mantissa are the logarithm's chord in 16.16. A parabola in the mantissa adds its bulge.
    let chord = (squared.raw_bits() & 0x7fff_ffff) >> 7;
    let bulge = chord.binary(Op::MulHigh16x2, !chord).binary(Op::MulHigh16x2, 22_713);
    (chord + bulge + ((bias << DROPPED_BITS) + (1 << (DROPPED_BITS - 1)) - (127 << 16))).sshr(DROPPED_BITS)
}

fn squared_length<'b>(gradient: &[Expr<'b>], size: &[Expr<'b>]) -> Expr<'b> {
    let first = gradient[0] * size[0];
    let rest = gradient.iter().zip(size).skip(1).map(|(&change, &size)| change * size);
    rest.fold(first * first, |sum, texels| texels.fma(texels, sum))
}

impl<'b> Gradients<'b> {
    fn difference(coordinates: &[Expr<'b>], neighbour: impl Fn(usize) -> usize) -> Values<'b> {
        let change =
            |value: &Expr<'b>| value.swizzle(|lane| lane & !3 | neighbour(lane)) - value.swizzle(|lane| lane & !3);
        coordinates.iter().map(change).collect()
    }

    pub fn interleaved(coordinates: &[Expr<'b>]) -> Self {
        Gradients::Interleaved(Self::difference(coordinates, |lane| 1 + lane % 2))
    }

    pub fn across_quads(coordinates: &[Expr<'b>]) -> [Values<'b>; 2] {
        [1, 2].map(|neighbour| Self::difference(coordinates, |_| neighbour))
    }

    /// The level of detail plus `bias`, for a base level of `size` texels.
    pub fn lod(&self, size: &[Expr<'b>], bias: Expr<'b>, max_anisotropy: u8) -> (Expr<'b>, Option<Anisotropy<'b>>) {
        let [along_x, along_y] = match self {
            Gradients::Interleaved(both) => {
                let own = squared_length(both, size);
                [own, own.swizzle(|lane| lane ^ 1)]
            }
            Gradients::Separate(each) => each.each_ref().map(|gradient| squared_length(gradient, size)),
        };
        let longer = along_x.fmax(along_y);
        let (Gradients::Separate([x, y]), 2..) = (self, max_anisotropy) else {
            return (from_squared_scale(longer, bias), None);
        };
        // A footprint narrower than a texel needs no more samples than one that is a texel wide.
        let ratio = (longer / along_x.fmin(along_y).fmax(1.0)).sqrt().fclamp(1.0, u32::from(max_anisotropy));
        let line = [0, 1].map(|axis| along_x.fgt(along_y).select(x[axis], y[axis]));
        let count = (ratio - 0.05).ceil();
        let line = line.map(|change| count.fgt(1.0).select(change, 0.0));
        (from_squared_scale(longer / (ratio * ratio), bias), Some(Anisotropy { count, line }))
    }
}
