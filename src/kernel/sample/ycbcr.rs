//! Y'CbCr formats: their planes as sources, and the conversion to RGB.

use ash::vk::{self, SamplerYcbcrModelConversion as Model};

use super::source::Source;
use crate::format::{Channel, Format, FormatInfo, Kind};
use crate::ir::Expr;
use crate::kernel::image::View;
use crate::kernel::texel::Components;
use crate::resource::YcbcrConversion;

const ABSENT: Channel = Channel { shift: 0, bits: 0 };

/// A plane whose format puts its channels where the whole format has them, and how it is subsampled.
fn plane<'b>(view: &View<'b>, channel: usize) -> (Source<'b>, [u32; 2]) {
    let format = view.state.format;
    let last = format.plane_count() - 1;
    let index = [last, 0, last.min(1)][channel];
    let mut source = view.source(view.builder().u32(index as u32));
    let plane = format.plane(index);
    let (mut subsampling, stored) = (plane.subsampling, plane.format.channels);
    let (bytes, channels) = match (format.kind, channel, last) {
        (Kind::Interleaved422, 1, _) => (format.bytes / 2, [ABSENT, stored[1], ABSENT, ABSENT]),
        (Kind::Interleaved422, _, _) => {
            source.level.extent[0] = (source.level.extent[0] + 1) >> 1;
            source.level.float_extent[0] = (source.level.float_extent[0] * 0.5).ceil();
            subsampling = [1, 0];
            (format.bytes, [stored[0], ABSENT, stored[2], ABSENT])
        }
        (_, 0 | 2, 1) => (plane.format.bytes, [stored[1], ABSENT, stored[0], ABSENT]),
        _ => (plane.format.bytes, std::array::from_fn(|c| if c == channel { stored[0] } else { ABSENT })),
    };
    source.format = FormatInfo { kind: Kind::Color, bytes, block: [1, 1], channels, ..*plane.format };
    (source, subsampling)
}

/// Gives Cr, Y' and Cb. `filter` samples a source with a filter of its own or the sampler's, shifted by some texels.
pub fn reconstruct<'b>(
    view: &View<'b>,
    filter: impl Fn(Source<'b>, Option<vk::Filter>, [f32; 2]) -> Components<'b>,
) -> Components<'b> {
    let sample = |channel| {
        let (source, subsampling) = plane(view, channel);
        let Some(conversion) = view.state.conversion.filter(|_| subsampling != [0, 0]) else {
            return filter(source, None, [0.0; 2]);
        };
        let is_shifted = |axis: usize| {
            let is_cosited = conversion.chroma_offsets[axis] == vk::ChromaLocation::COSITED_EVEN;
            subsampling[axis] > 0 && is_cosited && conversion.chroma_filter == vk::Filter::LINEAR
        };
        filter(source, Some(conversion.chroma_filter), [0, 1].map(|axis| if is_shifted(axis) { 0.25 } else { 0.0 }))
    };
    let [cr, _, shared_cb, _] = sample(0);
    let cb = if view.state.format.plane_count() == 3 { sample(2)[2] } else { shared_cb };
    [cr, sample(1)[1], cb, view.builder().f32(1.0)]
}

/// Range expansion and the model's matrix, on components that have had the conversion's swizzle.
pub fn convert<'b>(conversion: &YcbcrConversion, format: Format, [cr, y, cb, alpha]: Components<'b>) -> Components<'b> {
    let (red_share, blue_share) = match conversion.model {
        Model::RGB_IDENTITY => return [cr, y, cb, alpha],
        Model::YCBCR_601 => (0.299, 0.114),
        Model::YCBCR_709 => (0.2126, 0.0722),
        _ => (0.2627, 0.0593),
    };
    let codes = f64::from(format.channels[0].bits).exp2();
    let expand = |value: Expr<'b>, zero: f64, span: f64| match conversion.range {
        vk::SamplerYcbcrRange::ITU_NARROW => value.fma((codes - 1.0) * 256.0 / (codes * span), -zero / span),
        _ if zero == 128.0 => value - codes / 2.0 / (codes - 1.0),
        _ => value,
    };
    let (cr, y, cb) = (expand(cr, 128.0, 224.0), expand(y, 16.0, 219.0), expand(cb, 128.0, 224.0));
    if conversion.model == Model::YCBCR_IDENTITY {
        return [cr, y, cb, alpha];
    }
    let (red, blue, green_share) = (2.0 - 2.0 * red_share, 2.0 - 2.0 * blue_share, 1.0 - red_share - blue_share);
    let green = cr.fma(-red * red_share / green_share, cb.fma(-blue * blue_share / green_share, y));
    [cr.fma(red, y), green, cb.fma(blue, y), alpha]
}
