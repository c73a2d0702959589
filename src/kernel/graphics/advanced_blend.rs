//! The separable and the hue, saturation and luminosity operations of `VK_EXT_blend_operation_advanced`.

use ash::vk;

use super::key::BlendEquation;
use crate::ir::Expr;
use crate::kernel::texel::Components;

type Rgb<'b> = [Expr<'b>; 3];

/// Blends with uncorrelated overlap.
pub(super) fn blend<'b>(
    equation: BlendEquation,
    source: Components<'b>,
    destination: Components<'b>,
) -> Components<'b> {
    let (src, dst) = (straight(source, equation.src_straight), straight(destination, equation.dst_straight));
    let both = source[3] * destination[3];
    let (src_only, dst_only) = (source[3] - both, destination[3] - both);
    let mixed = mix(equation.color_op, src, dst);
    let [r, g, b] = [0, 1, 2].map(|index| mixed[index].fma(both, src[index].fma(src_only, dst[index] * dst_only)));
    let alpha = source[3] + dst_only;
    let [r, g, b] = straight([r, g, b, alpha], !equation.dst_straight);
    [r, g, b, alpha]
}

fn straight<'b>([r, g, b, alpha]: Components<'b>, unchanged: bool) -> Rgb<'b> {
    [r, g, b].map(|value| if unchanged { value } else { alpha.differs(0.0).select(value / alpha, 0.0) })
}

fn mix<'b>(op: vk::BlendOp, src: Rgb<'b>, dst: Rgb<'b>) -> Rgb<'b> {
    match op {
        vk::BlendOp::HSL_HUE_EXT => with_luminosity(with_saturation(src, dst), dst),
        vk::BlendOp::HSL_SATURATION_EXT => with_luminosity(with_saturation(dst, src), dst),
        vk::BlendOp::HSL_COLOR_EXT => with_luminosity(src, dst),
        vk::BlendOp::HSL_LUMINOSITY_EXT => with_luminosity(dst, src),
        _ => [0, 1, 2].map(|index| separable(op, src[index], dst[index])),
    }
}

fn separable<'b>(op: vk::BlendOp, s: Expr<'b>, d: Expr<'b>) -> Expr<'b> {
    let (zero, one) = (s.b.f32(0.0), s.b.f32(1.0));
    let light = |chooser: Expr<'b>| chooser.fle(0.5).select(s * d * 2.0, one - (one - s) * (one - d) * 2.0);
    match op {
        vk::BlendOp::SCREEN_EXT => s + d - s * d,
        vk::BlendOp::OVERLAY_EXT => light(d),
        vk::BlendOp::HARDLIGHT_EXT => light(s),
        vk::BlendOp::DARKEN_EXT => s.fmin(d),
        vk::BlendOp::LIGHTEN_EXT => s.fmax(d),
        vk::BlendOp::COLORDODGE_EXT => d.fle(0.0).select(zero, s.flt(1.0).select((d / (one - s)).fmin(1.0), one)),
        vk::BlendOp::COLORBURN_EXT => d.fge(1.0).select(one, s.fgt(0.0).select(one - ((one - d) / s).fmin(1.0), zero)),
        vk::BlendOp::SOFTLIGHT_EXT => {
            let lighter = d.fle(0.25).select(d * ((d * 16.0 - 12.0) * d + 3.0), d.sqrt() - d);
            (s * 2.0 - 1.0).fma(s.fle(0.5).select(d * (one - d), lighter), d)
        }
        vk::BlendOp::DIFFERENCE_EXT => (d - s).abs(),
        vk::BlendOp::EXCLUSION_EXT => s + d - s * d * 2.0,
        _ => s * d,
    }
}

fn extremes<'b>([r, g, b]: Rgb<'b>) -> (Expr<'b>, Expr<'b>) {
    (r.fmin(g).fmin(b), r.fmax(g).fmax(b))
}

fn luminosity<'b>([r, g, b]: Rgb<'b>) -> Expr<'b> {
    r * 0.30 + g * 0.59 + b * 0.11
}

fn with_saturation<'b>(base: Rgb<'b>, model: Rgb<'b>) -> Rgb<'b> {
    let ((low, high), (model_low, model_high)) = (extremes(base), extremes(model));
    base.map(|value| high.fgt(low).select((value - low) * (model_high - model_low) / (high - low), 0.0))
}

fn with_luminosity<'b>(base: Rgb<'b>, model: Rgb<'b>) -> Rgb<'b> {
    let shift = luminosity(model) - luminosity(base);
    let color = base.map(|value| value + shift);
    let (level, (low, high)) = (luminosity(color), extremes(color));
    color.map(|value| {
        let value = low.flt(0.0).select(level + (value - level) * level / (level - low), value);
        high.fgt(1.0).select(level + (value - level) * (level.b.f32(1.0) - level) / (high - level), value)
    })
}
