//! Blending of four 8-bit normalised channels in fixed point, two to a word.

use ash::vk::{BlendFactor as F, BlendOp};

use super::key::BlendEquation;
use crate::format::{Channel, Format, Numeric};
use crate::ir::{Expr, Op};

/// One in both halves of a word.
const ONES: u32 = 0x00ff_00ff;

/// Bytes 0 and 2 of a texel, and bytes 1 and 3, each in the low byte of a half.
type Halves<'b> = [Expr<'b>; 2];

/// The blended texel, unless the format or the equation needs floats.
pub(super) fn blend<'b>(
    format: Format,
    equation: BlendEquation,
    source: Expr<'b>,
    stored: Expr<'b>,
) -> Option<Expr<'b>> {
    let has_bytes =
        format.channels.iter().all(|channel| channel.bits == 8) && format.channels[3] == Channel { shift: 24, bits: 8 };
    if !has_bytes || format.numeric != Numeric::Unorm || equation.color_op != equation.alpha_op {
        return None;
    }
    let texels = Texels { source, stored };
    let (src, dst) = ([equation.src_color, equation.src_alpha], [equation.dst_color, equation.dst_alpha]);
    let (src_product, dst_product) = (texels.product(source, src)?, texels.product(stored, dst)?);
    let term = |texel, factors, product| if factors == [F::ONE; 2] { texel } else { round(product) };
    let (first, second) = (term(source, src, src_product), term(stored, dst, dst_product));
    match equation.color_op {
        BlendOp::ADD if is_average(src, dst) => Some(round([0, 1].map(|half| src_product[half] + dst_product[half]))),
        BlendOp::ADD => Some(first.binary(Op::AddSat8x4, second)),
        BlendOp::SUBTRACT => Some(first.binary(Op::SubSat8x4, second)),
        BlendOp::REVERSE_SUBTRACT => Some(second.binary(Op::SubSat8x4, first)),
        _ => None,
    }
}

/// Whether the sum cannot pass one, so that it can be rounded once.
fn is_average(src: [F; 2], dst: [F; 2]) -> bool {
    let in_range = |src, dst| src == F::ZERO || dst == F::ZERO || (src, dst) == (F::SRC_ALPHA, F::ONE_MINUS_SRC_ALPHA);
    in_range(src[0], dst[0]) && (in_range(src[1], dst[1]) || (src[1], dst[1]) == (F::ONE, F::ONE_MINUS_SRC_ALPHA))
}

fn split(texel: Expr<'_>) -> Halves<'_> {
    [texel & ONES, texel.unary(Op::UShr16x2(8))]
}

/// Divides products by 255, to nearest, and joins them into a texel.
fn round(products: Halves<'_>) -> Expr<'_> {
    let [even, odd] = products.map(|product| (product + 0x0080_0080).binary(Op::MulHigh16x2, 0x0101_0101));
    even | odd << 8
}

struct Texels<'b> {
    source: Expr<'b>,
    stored: Expr<'b>,
}

impl<'b> Texels<'b> {
    fn product(&self, texel: Expr<'b>, [color, alpha]: [F; 2]) -> Option<Halves<'b>> {
        let [even, odd] = self.factor(color)?;
        let odd = match alpha {
            _ if alpha == color => odd,
            F::ONE => odd | 0x00ff_0000,
            _ => odd & 0xff | self.factor(alpha)?[1] & 0x00ff_0000,
        };
        let times = |half: Expr<'b>, factor: Expr<'b>| {
            if factor.as_bits() == Some(0) { factor } else { half.binary(Op::Mul16x2, factor) }
        };
        Some([times(split(texel)[0], even), times(split(texel)[1], odd)])
    }

    fn factor(&self, factor: F) -> Option<Halves<'b>> {
        let alpha = |texel: Expr<'b>| [texel.unary(Op::ShuffleBytes([3, 4, 3, 4])); 2];
        let plain = match factor {
            F::ZERO | F::ONE => [self.source.b.u32(0); 2],
            F::SRC_COLOR | F::ONE_MINUS_SRC_COLOR => split(self.source),
            F::DST_COLOR | F::ONE_MINUS_DST_COLOR => split(self.stored),
            F::SRC_ALPHA | F::ONE_MINUS_SRC_ALPHA => alpha(self.source),
            F::DST_ALPHA | F::ONE_MINUS_DST_ALPHA => alpha(self.stored),
            _ => return None,
        };
        // Each of these factors is followed by its complement.
        Some(if factor.as_raw() % 2 == 1 { plain.map(|half| half ^ ONES) } else { plain })
    }
}

#[cfg(test)]
mod tests {
    use ash::vk;

    use super::*;
    use crate::ir::Builder;

    #[test]
    fn every_pair_of_factors_is_within_one_step_of_exact() {
        let (mut random, b) = (fastrand::Rng::with_seed(4), Builder::new());
        for _ in 0..2000 {
            let [src_color, dst_color, src_alpha, dst_alpha] = [(); 4].map(|()| F::from_raw(random.i32(0..10)));
            let equation = BlendEquation { src_color, dst_color, src_alpha, dst_alpha, ..BlendEquation::default() };
            let [s, d] = [(); 2].map(|()| random.u32(..));
            let result =
                blend(Format::of(vk::Format::R8G8B8A8_UNORM), equation, b.u32(s), b.u32(d)).unwrap().as_bits().unwrap();
            let [s, d, result] = [s, d, result as u32].map(|texel| texel.to_le_bytes().map(f32::from));
            for channel in 0..4 {
                let factor = |factor: F| {
                    let plain = [0.0, s[channel], d[channel], s[3], d[3]][factor.as_raw() as usize / 2] / 255.0;
                    if factor.as_raw() % 2 == 1 { 1.0 - plain } else { plain }
                };
                let (src, dst) = if channel == 3 { (src_alpha, dst_alpha) } else { (src_color, dst_color) };
                let exact = (s[channel] * factor(src) + d[channel] * factor(dst)).min(255.0);
                assert!((result[channel] - exact).abs() <= 1.0, "{equation:?}");
            }
        }
    }
}
