//! The one pack and the one unpack, for textures, storage images, attachments, vertices and blits.
//!
//! A texel in memory is [`FormatInfo::words`] little-endian `I32`s. Its components are four `F32`s, or four `I32`s in an
//! integer format, in RGBA order; depth and stencil come first. A 64-bit channel takes the first two components.

use crate::format::{Channel, FormatInfo, Kind, Numeric};
use crate::ir::{Access, AccessFlags, Builder, Expr, Op, Operand, Type, Values};

pub type Components<'b> = [Expr<'b>; 4];

/// Adding this to a float below 2^22 leaves it, rounded to nearest, in the low bits.
const ROUNDING_BIAS: f32 = 12_582_912.0;

/// The type of a format's components.
pub fn component_type(format: &FormatInfo) -> Type {
    if format.is_integer() { Type::I32 } else { Type::F32 }
}

/// What a component that the format lacks reads as.
pub fn missing_component<'b>(b: &'b Builder, format: &FormatInfo, component: usize) -> Expr<'b> {
    u32::from(component == 3).typed(b, component_type(format))
}

/// The offsets and sizes of the accesses that cover exactly one texel.
fn pieces(format: &FormatInfo) -> impl Iterator<Item = (u32, u8)> {
    let bytes = format.bytes;
    let tail = [(bytes & !3, 2), (bytes & !1, 1)].into_iter().filter(move |&(_, size)| bytes & u32::from(size) != 0);
    (0..bytes / 4).map(|word| (word * 4, 4)).chain(tail)
}

pub fn store<'b>(format: &FormatInfo, flags: AccessFlags, [base, offset, guard]: [Expr<'b>; 3], words: &[Expr<'b>]) {
    for (at, bytes) in pieces(format) {
        let piece = words[at as usize / 4] >> (at % 4 * 8);
        base.b.effect(Op::Store(Access { bytes, flags }), &[base, offset + at, guard, piece]);
    }
}

fn low_bits(bits: u32) -> u32 {
    u32::MAX.checked_shr(32 - bits.min(32)).unwrap_or(0)
}

/// For each word, the bits that belong to the components in `components` (bit 0 is red).
pub fn write_mask(format: &FormatInfo, components: u32) -> [u32; 4] {
    let mut bits = 0u128;
    for (_, channel) in format.channels.iter().enumerate().filter(|(index, _)| components >> index & 1 == 1) {
        bits |= ((1 << channel.bits) - 1) << channel.shift;
    }
    std::array::from_fn(|word| (bits >> (32 * word)) as u32)
}

fn unsigned_field<'b>(words: &[Expr<'b>], Channel { shift, bits }: Channel) -> Expr<'b> {
    let (word, shift) = (words[shift as usize / 32], shift % 32);
    match (shift, bits) {
        _ if shift + bits == 32 => word >> shift,
        (8 | 16, 8) => word.unary(Op::ShuffleBytes([shift as u8 / 8, 4, 4, 4])),
        _ => word >> shift & low_bits(bits),
    }
}

fn signed_field<'b>(words: &[Expr<'b>], Channel { shift, bits }: Channel) -> Expr<'b> {
    (words[shift as usize / 32] << (32 - shift % 32 - bits)).sshr(32 - bits)
}

/// Divides by `max`, with a multiplication wherever that still maps `max` to exactly one.
fn normalize(value: Expr<'_>, max: u32) -> Expr<'_> {
    let (value, reciprocal) = (value.signed_to_float(Type::F32), 1.0 / max as f32);
    if max <= 0xffff && reciprocal * max as f32 == 1.0 { value * reciprocal } else { value / max }
}

fn polynomial<'b>(x: Expr<'b>, coefficients: &[f32]) -> Expr<'b> {
    coefficients.iter().rev().map(|&coefficient| x.b.f32(coefficient)).reduce(|sum, c| sum.fma(x, c)).unwrap_or(x)
}

/// From a code in 0..=255, to within 0.013 of a code, and exact at both ends.
fn decode_srgb(code: Expr<'_>) -> Expr<'_> {
    let mut curve = [0.0, 0.032_427_07, 0.522_078_1, 0.658_170_5, -0.294_976_25, 0.081_372_13];
    (0..).zip(&mut curve).for_each(|(power, coefficient)| *coefficient /= 255f32.powi(power));
    let at_white = curve[1..].iter().rev().fold(0.0f32, |sum, &coefficient| sum.mul_add(255.0, coefficient));
    curve[0] = at_white.mul_add(-255.0, 1.0);
    let code = code.signed_to_float(Type::F32);
    code.flt(10.5).select(code * (1.0 / (255.0 * 12.92)), polynomial(code, &curve))
}

/// From 0..=1 to 0..=1, to within 0.04 of a code.
fn encode_srgb(linear: Expr<'_>) -> Expr<'_> {
    let curve = [-0.042_153_92, 1.573_031_7, -1.878_444_7, 3.812_279_2, -4.833_408_4, 3.260_749, -0.892_052_7];
    linear.flt(0.003_130_8).select(linear * 12.92, polynomial(linear.sqrt(), &curve))
}

fn unpack_channel<'b>(words: &[Expr<'b>], channel: Channel, numeric: Numeric) -> Expr<'b> {
    let (unsigned, signed) = (|| unsigned_field(words, channel), || signed_field(words, channel));
    match (numeric, channel.bits) {
        (Numeric::Uint, _) => unsigned(),
        (Numeric::Sint, _) => signed(),
        (Numeric::Uscaled, _) => unsigned().signed_to_float(Type::F32),
        (Numeric::Sscaled, _) => signed().signed_to_float(Type::F32),
        (Numeric::Unorm, bits) => normalize(unsigned(), low_bits(bits)),
        (Numeric::Snorm, bits) => normalize(signed(), low_bits(bits - 1)).fmax(-1.0),
        (Numeric::Srgb, _) => decode_srgb(unsigned()),
        (Numeric::Sfloat, 16) => (words[channel.shift as usize / 32] >> (channel.shift % 32)).half_to_float(),
        (Numeric::Sfloat, _) => unsigned().bitcast(Type::F32),
        (Numeric::Ufloat, bits) => (unsigned() << (15 - bits)).half_to_float(),
    }
}

fn numeric_of(format: &FormatInfo, component: usize) -> Numeric {
    if format.numeric == Numeric::Srgb && component == 3 { Numeric::Unorm } else { format.numeric }
}

/// The components of a texel of an uncompressed, single-plane format. Bits past the texel's size are ignored.
pub fn unpack<'b>(format: &FormatInfo, words: &[Expr<'b>]) -> Components<'b> {
    let b = words[0].b;
    if format.channels[0].bits == 64 {
        return [words[0], words[1], b.u32(0), b.u32(1)];
    }
    std::array::from_fn(|component| match (format.kind, format.channels[component]) {
        _ if !format.has_channel(component) => missing_component(b, format, component),
        (Kind::SharedExponent, channel) => {
            let scale = (unsigned_field(words, format.channels[3]) + (127 - 24)) << 23;
            unsigned_field(words, channel).signed_to_float(Type::F32) * scale.bitcast(Type::F32)
        }
        (_, channel) => unpack_channel(words, channel, numeric_of(format, component)),
    })
}

/// A float with no sign and a five-bit exponent. Finite values saturate.
fn pack_small_float(value: Expr<'_>, bits: u32) -> Expr<'_> {
    let value = value.b.f32(0.0).fmax(value);
    let (half, dropped) = (value.float_to_half() & 0x7fff, 15 - bits);
    let rounded = (half + (1u32 << (dropped - 1))).umin(0x7bff);
    value.flt(f32::INFINITY).select(rounded, half) >> dropped
}

/// The channel's bits, at their place in its word.
fn pack_channel(value: Expr<'_>, Channel { shift, bits }: Channel, numeric: Numeric) -> Expr<'_> {
    let (max, shift) = (low_bits(bits), shift % 32);
    // The bias has no bit below 22, so a shift of 10 or more clears it.
    let unorm = |unit| match bits {
        ..=16 => Expr::fma(unit, max, ROUNDING_BIAS).raw_bits() & if shift >= 10 { u32::MAX } else { max },
        _ => (unit * max).round_even().to_signed(Type::I32),
    };
    let signed = |low: f32, high: f32| (!value.is_nan()).select(value, 0.0).fclamp(low, high);
    let field = match (numeric, bits) {
        (Numeric::Uint | Numeric::Sint, 32) => value,
        (Numeric::Uint, _) => value.umin(max),
        (Numeric::Sint, _) => value.sclamp(!(max >> 1), max >> 1) & max,
        (Numeric::Uscaled, _) => value.fclamp(0.0, max).to_signed(Type::I32),
        (Numeric::Sscaled, _) => signed(!(max >> 1) as i32 as f32, (max >> 1) as f32).to_signed(Type::I32) & max,
        (Numeric::Unorm, _) => unorm(value.fclamp(0.0, 1.0)),
        (Numeric::Srgb, _) => unorm(encode_srgb(value.fclamp(0.0, 1.0))),
        (Numeric::Snorm, _) => signed(-1.0, 1.0).fma(max >> 1, ROUNDING_BIAS).raw_bits() & max,
        (Numeric::Sfloat, 16) => value.float_to_half(),
        (Numeric::Sfloat, _) => value.bitcast(Type::I32),
        (Numeric::Ufloat, _) => pack_small_float(value, bits),
    };
    field << shift
}

fn pack_shared_exponent(components: Components<'_>) -> Expr<'_> {
    let [r, g, b] = [0, 1, 2].map(|index| components[index].fclamp(0.0, 65408.0));
    // Adding half of the last mantissa bit carries into the exponent exactly when rounding would overflow.
    let exponent = ((r.fmax(g).fmax(b).raw_bits() + (1 << 14)) >> 23).umax(127 - 16) - (127 - 16);
    let scale = ((r.b.u32(127 + 24) - exponent) << 23).bitcast(Type::F32);
    let [r, g, b] = [r, g, b].map(|value| value.fma(scale, 0.5).to_signed(Type::I32));
    r | g << 9 | b << 18 | exponent << 27
}

/// The words of a texel. Values are clamped to the format's range, and components of the wrong type are reinterpreted.
pub fn pack<'b>(format: &FormatInfo, components: Components<'b>) -> Values<'b> {
    let components = components.map(|component| component.bitcast(component_type(format)));
    if format.kind == Kind::SharedExponent {
        return Values::from_slice(&[pack_shared_exponent(components)]);
    }
    if format.channels[0].bits == 64 {
        return Values::from_slice(&components[..2]);
    }
    let mut words = Values::from_elem(components[0].b.u32(0), format.words());
    for (index, channel) in format.channels.into_iter().enumerate().filter(|(_, channel)| channel.bits > 0) {
        let word = &mut words[channel.shift as usize / 32];
        *word = *word | pack_channel(components[index], channel, numeric_of(format, index));
    }
    words
}

/// [`pack`] of known components, given as the bits of floats or integers: a clear value.
pub fn pack_constant(format: &FormatInfo, mut components: [u32; 4]) -> [u32; 4] {
    // A stencil value is cut to its low bits, where an integer colour is clamped.
    if format.has_stencil() {
        components[0] &= 0xff;
    }
    let b = Builder::new();
    let words = pack(format, components.map(|bits| b.bits(component_type(format), bits.into())));
    std::array::from_fn(|index| words.get(index).and_then(|word| word.as_bits()).unwrap_or(0) as u32)
}

#[cfg(test)]
mod tests {
    use ash::vk;

    use super::*;
    use crate::format::Format;

    fn unpack_constant(format: Format, words: [u32; 4]) -> [u32; 4] {
        let b = Builder::new();
        unpack(&format, &words.map(|word| b.u32(word))).map(|component| component.as_bits().unwrap() as u32)
    }

    fn packed(format: vk::Format, components: [f32; 4]) -> u32 {
        pack_constant(&Format::of(format), components.map(f32::to_bits))[0]
    }

    #[test]
    fn unpacked_values_survive_packing() {
        let mut random = fastrand::Rng::with_seed(7);
        let is_plain = |format: &Format| matches!(format.kind, Kind::Color | Kind::SharedExponent | Kind::Depth);
        for format in Format::all().filter(is_plain) {
            for _ in 0..20 {
                let first = unpack_constant(format, [(); 4].map(|()| random.u32(..)));
                if format.is_integer() || !first.iter().any(|&bits| f32::from_bits(bits).is_nan()) {
                    assert_eq!(unpack_constant(format, pack_constant(&format, first)), first, "{format:?}");
                }
            }
        }
    }

    #[test]
    fn srgb_codes_follow_the_curve_and_round_trip() {
        let format = Format::of(vk::Format::R8_SRGB);
        for code in 0..256 {
            let linear = unpack_constant(format, [code, 0, 0, 0]);
            let x = code as f32 / 255.0;
            let expected = if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) };
            assert!((f32::from_bits(linear[0]) - expected).abs() < 1.2e-4, "{code}");
            assert_eq!(pack_constant(&format, linear)[0], code);
        }
        assert_eq!(unpack_constant(format, [255, 0, 0, 0])[0], 1f32.to_bits());
    }

    #[test]
    fn packing_rounds_and_saturates() {
        assert_eq!(packed(vk::Format::B8G8R8A8_UNORM, [2.0, 0.5, f32::NAN, -1.0]), 0x00ff_8000);
        assert_eq!(packed(vk::Format::R8G8B8A8_SNORM, [-2.0, 1.0, f32::NAN, -0.5]), 0xc000_7f81);
        assert_eq!(packed(vk::Format::B10G11R11_UFLOAT_PACK32, [1e9, -1.0, f32::INFINITY, 0.0]), 0xf800_07bf);
        assert_eq!(packed(vk::Format::E5B9G9R9_UFLOAT_PACK32, [0.9999, 0.5, 0.0, 0.0]), 16 << 27 | 128 << 9 | 256);
    }
}
