//! What each 512-bit instruction computes, apart from its write mask.

use half::f16;
use iced_x86::Mnemonic::{self, *};

/// A mask register or an immediate lies at the start of one.
pub type Zmm = [u8; 64];

pub fn get(x: &Zmm, size: usize, lane: usize) -> u64 {
    let mut bytes = [0; 8];
    bytes[..size].copy_from_slice(&x[lane * size..][..size]);
    u64::from_le_bytes(bytes)
}

pub fn set(x: &mut Zmm, size: usize, lane: usize, value: u64) {
    x[lane * size..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}

fn signed(value: u64, size: usize) -> i64 {
    (value << (64 - 8 * size)) as i64 >> (64 - 8 * size)
}

fn build(size: usize, count: usize, lane: impl Fn(usize) -> u64) -> Zmm {
    let mut result = [0; 64];
    (0..count).for_each(|index| set(&mut result, size, index, lane(index)));
    result
}

fn full(size: usize, lane: impl Fn(usize) -> u64) -> Zmm {
    build(size, 64 / size, lane)
}

fn mask(size: usize, holds: impl Fn(usize) -> bool) -> Zmm {
    build(8, 1, |_| (0..64 / size).map(|lane| u64::from(holds(lane)) << lane).sum())
}

/// `operands` starts with the result's register as it was.
pub fn compute(mnemonic: Mnemonic, operands: &[Zmm; 4], immediate: u8) -> Option<Zmm> {
    integer(mnemonic, operands, immediate)
        .or_else(|| float(mnemonic, operands, immediate))
        .or_else(|| movement(mnemonic, operands, immediate.into()))
}

fn integer(mnemonic: Mnemonic, [_, x, y, _]: &[Zmm; 4], immediate: u8) -> Option<Zmm> {
    let unsigned = |size, op: &dyn Fn(u64, u64) -> u64| full(size, |lane| op(get(x, size, lane), get(y, size, lane)));
    let with_sign =
        |size, op: &dyn Fn(i64, i64) -> i64| unsigned(size, &|x, y| op(signed(x, size), signed(y, size)) as u64);
    let shift = |size: usize, value: u64, amount: u64| match mnemonic {
        Vpsraw | Vpsrad | Vpsravd => (signed(value, size) >> amount.min(63)) as u64,
        _ if amount >= 8 * size as u64 => 0,
        Vpsrlw | Vpsrld | Vpsrlq | Vpsrlvd | Vpsrlvq => value >> amount,
        _ => value << amount,
    };
    let by_count = |size| full(size, |lane| shift(size, get(x, size, lane), get(y, 8, 0)));
    Some(match mnemonic {
        Vandps | Vandpd | Vpandd => unsigned(8, &|x, y| x & y),
        Vandnps | Vandnpd | Vpandnd => unsigned(8, &|x, y| !x & y),
        Vorps | Vorpd | Vpord => unsigned(8, &|x, y| x | y),
        Vxorps | Vxorpd | Vpxord => unsigned(8, &|x, y| x ^ y),
        Vpaddd => unsigned(4, &u64::wrapping_add),
        Vpaddq => unsigned(8, &u64::wrapping_add),
        Vpsubd => unsigned(4, &u64::wrapping_sub),
        Vpsubq => unsigned(8, &u64::wrapping_sub),
        Vpaddusb => unsigned(1, &|x, y| (x + y).min(255)),
        Vpsubusb => unsigned(1, &u64::saturating_sub),
        Vpmullw => unsigned(2, &u64::wrapping_mul),
        Vpmulld => unsigned(4, &u64::wrapping_mul),
        Vpmullq => unsigned(8, &u64::wrapping_mul),
        Vpmulhuw => unsigned(2, &|x, y| (x * y) >> 16),
        Vpmuludq => unsigned(8, &|x, y| (x & 0xffff_ffff) * (y & 0xffff_ffff)),
        Vpmuldq => unsigned(8, &|x, y| (signed(x, 4) * signed(y, 4)) as u64),
        Vpmaddwd => unsigned(4, &|x, y| (signed(x, 2) * signed(y, 2) + signed(x >> 16, 2) * signed(y >> 16, 2)) as u64),
        Vpminud => unsigned(4, &u64::min),
        Vpmaxud => unsigned(4, &u64::max),
        Vpminsd => with_sign(4, &i64::min),
        Vpmaxsd => with_sign(4, &i64::max),
        Vpabsd => with_sign(4, &|x, _| x.abs()),
        Vpsllw | Vpsrlw | Vpsraw => by_count(2),
        Vpslld | Vpsrld | Vpsrad => by_count(4),
        Vpsllq | Vpsrlq => by_count(8),
        Vprold => full(4, |lane| (get(x, 4, lane) as u32).rotate_left(get(y, 8, 0) as u32).into()),
        Vpsllvd | Vpsrlvd | Vpsravd => unsigned(4, &|x, y| shift(4, x, y)),
        Vpsllvq | Vpsrlvq => unsigned(8, &|x, y| shift(8, x, y)),
        Vpcmpeqd => mask(4, |lane| get(x, 4, lane) == get(y, 4, lane)),
        Vpcmpeqq => mask(8, |lane| get(x, 8, lane) == get(y, 8, lane)),
        Vpcmpgtd => mask(4, |lane| signed(get(x, 4, lane), 4) > signed(get(y, 4, lane), 4)),
        Vpcmpgtq => mask(8, |lane| get(x, 8, lane) as i64 > get(y, 8, lane) as i64),
        Vpcmpud => mask(4, |lane| compares(immediate, get(x, 4, lane) as f64, get(y, 4, lane) as f64)),
        Vpcmpd => {
            mask(4, |lane| compares(immediate, signed(get(x, 4, lane), 4) as f64, signed(get(y, 4, lane), 4) as f64))
        }
        Kxnorw => build(2, 1, |_| !(get(x, 2, 0) ^ get(y, 2, 0))),
        _ => return None,
    })
}

fn single(x: &Zmm, lane: usize) -> f32 {
    f32::from_bits(get(x, 4, lane) as u32)
}

fn double(x: &Zmm, lane: usize) -> f64 {
    f64::from_bits(get(x, 8, lane))
}

fn singles(lane: impl Fn(usize) -> f32) -> Zmm {
    full(4, |index| lane(index).to_bits().into())
}

fn doubles(lane: impl Fn(usize) -> f64) -> Zmm {
    full(8, |index| lane(index).to_bits())
}

fn compares(predicate: u8, x: f64, y: f64) -> bool {
    assert!(predicate < 8);
    [x == y, x < y, x <= y, x.is_nan() || y.is_nan()][usize::from(predicate & 3)] != (predicate & 4 != 0)
}

fn rounded(mode: u8, x: f64) -> f64 {
    [x.round_ties_even(), x.floor(), x.ceil(), x.trunc()][usize::from(mode)]
}

fn to_integer(whole: f32) -> u64 {
    if whole.abs() < 2_147_483_648.0 { whole as i32 as u64 } else { 1 << 31 }
}

fn float(mnemonic: Mnemonic, [result, x, y, _]: &[Zmm; 4], immediate: u8) -> Option<Zmm> {
    let on_singles = |op: fn(f32, f32) -> f32| singles(|lane| op(single(x, lane), single(y, lane)));
    let on_doubles = |op: fn(f64, f64) -> f64| doubles(|lane| op(double(x, lane), double(y, lane)));
    let fused = |[a, b, c]: [&Zmm; 3]| {
        let name = format!("{mnemonic:?}");
        let [product, addend] = ["fn", "sub"].map(|part| if name.contains(part) { -1.0 } else { 1.0 });
        singles(|lane| (product * single(a, lane)).mul_add(single(b, lane), addend * single(c, lane)))
    };
    Some(match mnemonic {
        Vaddps => on_singles(|x, y| x + y),
        Vaddpd => on_doubles(|x, y| x + y),
        Vsubps => on_singles(|x, y| x - y),
        Vsubpd => on_doubles(|x, y| x - y),
        Vmulps => on_singles(|x, y| x * y),
        Vmulpd => on_doubles(|x, y| x * y),
        Vdivps => on_singles(|x, y| x / y),
        Vdivpd => on_doubles(|x, y| x / y),
        Vminps => on_singles(|x, y| if x < y { x } else { y }),
        Vminpd => on_doubles(|x, y| if x < y { x } else { y }),
        Vmaxps => on_singles(|x, y| if x > y { x } else { y }),
        Vmaxpd => on_doubles(|x, y| if x > y { x } else { y }),
        Vsqrtps => on_singles(|x, _| x.sqrt()),
        Vsqrtpd => on_doubles(|x, _| x.sqrt()),
        Vrndscaleps => singles(|lane| rounded(immediate, single(x, lane).into()) as f32),
        Vrndscalepd => doubles(|lane| rounded(immediate, double(x, lane))),
        Vfmadd132ps | Vfmsub132ps | Vfnmadd132ps | Vfnmsub132ps => fused([result, y, x]),
        Vfmadd213ps | Vfmsub213ps | Vfnmadd213ps | Vfnmsub213ps => fused([x, result, y]),
        Vfmadd231ps | Vfmsub231ps | Vfnmadd231ps | Vfnmsub231ps => fused([x, y, result]),
        Vfmadd213pd => doubles(|lane| double(x, lane).mul_add(double(result, lane), double(y, lane))),
        Vcmpps => mask(4, |lane| compares(immediate, single(x, lane).into(), single(y, lane).into())),
        Vcmppd => mask(8, |lane| compares(immediate, double(x, lane), double(y, lane))),
        Vcvtdq2ps => singles(|lane| get(x, 4, lane) as i32 as f32),
        Vcvtudq2ps => singles(|lane| get(x, 4, lane) as f32),
        Vcvttps2dq => full(4, |lane| to_integer(single(x, lane).trunc())),
        Vcvtps2dq => full(4, |lane| to_integer(single(x, lane).round_ties_even())),
        Vcvtps2pd => doubles(|lane| single(x, lane).into()),
        Vcvtpd2ps => build(4, 8, |lane| (double(x, lane) as f32).to_bits().into()),
        Vcvtph2ps => singles(|lane| f16::from_bits(get(x, 2, lane) as u16).to_f32()),
        Vcvtps2ph if immediate == 0 => build(2, 16, |lane| f16::from_f32(single(x, lane)).to_bits().into()),
        _ => return None,
    })
}

fn movement(mnemonic: Mnemonic, [result, x, y, _]: &[Zmm; 4], immediate: usize) -> Option<Zmm> {
    let picked = |from: &Zmm, lane: usize| get(from, 4, (lane & !3) + (immediate >> (lane % 4 * 2) & 3));
    let picked_halves = |side: usize| {
        let from =
            |lane: usize| if lane / 4 % 2 == side { (lane & !3) + (immediate >> (lane % 4 * 2) & 3) } else { lane };
        full(2, |lane| get(x, 2, from(lane)))
    };
    let interleave = |size: usize, half: usize| {
        let per_quad = 16 / size;
        full(size, |lane| {
            get([x, y][lane % 2], size, lane / per_quad * per_quad + half * per_quad / 2 + lane % per_quad / 2)
        })
    };
    let from_mask = |size| full(size, |lane| (get(x, 8, 0) >> lane & 1).wrapping_neg());
    Some(match mnemonic {
        Vmovups | Vpgatherdd | Vpscatterdd => *x,
        Kmovw => build(2, 1, |_| get(x, 2, 0)),
        Vbroadcastss | Vpbroadcastd => full(4, |_| get(x, 4, 0)),
        Vpbroadcastq => full(8, |_| get(x, 8, 0)),
        Vpmovzxbd => full(4, |lane| get(x, 1, lane)),
        Vpmovzxwd => full(4, |lane| get(x, 2, lane)),
        Vpmovdw => build(2, 16, |lane| get(x, 4, lane) & 0xffff),
        Vpmovd2m => mask(4, |lane| get(x, 4, lane) >> 31 != 0),
        Vpmovm2d => from_mask(4),
        Vpmovm2q => from_mask(8),
        Vpermd => full(4, |lane| get(y, 4, get(x, 4, lane) as usize % 16)),
        Vpermi2d => {
            full(4, |lane| get([x, y][get(result, 4, lane) as usize / 16 % 2], 4, get(result, 4, lane) as usize % 16))
        }
        Vpshufd => full(4, |lane| picked(x, lane)),
        Vpshuflw => picked_halves(0),
        Vpshufhw => picked_halves(1),
        Vshufps => full(4, |lane| picked(if lane % 4 < 2 { x } else { y }, lane)),
        Vpshufb => {
            std::array::from_fn(|byte| if y[byte] > 127 { 0 } else { x[(byte & !15) + usize::from(y[byte] & 15)] })
        }
        Vpalignr => std::array::from_fn(|byte| {
            let from = byte % 16 + immediate;
            [y, x].get(from / 16).map_or(0, |source| source[(byte & !15) + from % 16])
        }),
        Vpunpckldq => interleave(4, 0),
        Vpunpckhdq => interleave(4, 1),
        Vpunpcklqdq => interleave(8, 0),
        Vpunpckhqdq => interleave(8, 1),
        Vinserti32x4 => std::array::from_fn(|byte| if byte / 16 == immediate % 4 { y[byte % 16] } else { x[byte] }),
        Vextracti32x4 => build(8, 2, |lane| get(x, 8, immediate % 4 * 2 + lane)),
        Vpternlogd => full(8, |lane| {
            let literal = |from: &Zmm, bit: usize| if bit != 0 { get(from, 8, lane) } else { !get(from, 8, lane) };
            let terms = (0..8).filter(|term| immediate >> term & 1 != 0);
            terms.fold(0, |bits, term| bits | literal(result, term & 4) & literal(x, term & 2) & literal(y, term & 1))
        }),
        _ => return None,
    })
}
