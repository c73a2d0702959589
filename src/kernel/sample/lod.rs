//! The level of detail, and the line along which anisotropic filtering samples.

use crate::ir::{Expr, Type, Values};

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

/// Exact at powers of two, and within 0.0005 between them.
fn half_log2(value: Expr<'_>) -> Expr<'_> {
    let bits = value.raw_bits() & 0x7fff_ffff;
    let rough = bits.signed_to_float(Type::F32).fma(0.5 / (1 << 23) as f32, -63.5);
    let mantissa = (bits & 0x7f_ffff).signed_to_float(Type::F32) * (1.0 / (1 << 23) as f32);
    mantissa.fma(-0.079_610_07, 0.211_432_67).fma(mantissa - mantissa * mantissa, rough)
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

    /// The level of detail before any bias, for a base level of `size` texels.
    pub fn lod(&self, size: &[Expr<'b>], max_anisotropy: u8) -> (Expr<'b>, Option<Anisotropy<'b>>) {
        let [along_x, along_y] = match self {
            Gradients::Interleaved(both) => {
                let own = squared_length(both, size);
                [own, own.swizzle(|lane| lane ^ 1)]
            }
            Gradients::Separate(each) => each.each_ref().map(|gradient| squared_length(gradient, size)),
        };
        let longer = along_x.fmax(along_y);
        let (Gradients::Separate([x, y]), 2..) = (self, max_anisotropy) else { return (half_log2(longer), None) };
        // A footprint narrower than a texel needs no more samples than one that is a texel wide.
        let ratio = (longer / along_x.fmin(along_y).fmax(1.0)).sqrt().fclamp(1.0, u32::from(max_anisotropy));
        let line = [0, 1].map(|axis| along_x.fgt(along_y).select(x[axis], y[axis]));
        let count = (ratio - 0.05).ceil();
        let line = line.map(|change| count.fgt(1.0).select(change, 0.0));
        (half_log2(longer / (ratio * ratio)), Some(Anisotropy { count, line }))
    }
}
