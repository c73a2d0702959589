//! Exponentials, logarithms and hyperbolic functions of `F32`s. Denormal arguments and results count as zero.

use std::f64::consts::{LN_2, LOG2_E};

use super::{clamp_keeping_nan, copy_sign, polynomial};
use crate::ir::{Expr, Type};

/// Minimax for `2^x` on [0, 1], with a relative error of 8.3e-8.
const EXP2: [f64; 6] = [1.0, 6.931513121e-1, 2.401644476e-1, 5.579991937e-2, 9.017023982e-3, 1.867132342e-3];

/// Minimax for `log2(1 + x) / x` where `1 + x` is within a factor of the root of two from one. Error 4.9e-8.
const LOG2: [f64; 8] = [
    1.442694773,
    -7.213571508e-1,
    4.809394238e-1,
    -3.600871260e-1,
    2.867079764e-1,
    -2.500705459e-1,
    2.368869694e-1,
    -1.457358002e-1,
];

/// Below this, the formulas of `sinh` and `tanh` cancel, and two terms of the series are exact.
const SERIES_BELOW: f32 = 0.03125;

pub fn exp2(x: Expr<'_>) -> Expr<'_> {
    let x = clamp_keeping_nan(x, -127.0, 128.0);
    let whole = x.floor();
    // Adding 2^23 leaves the biased exponent in the low bits.
    let scale = ((whole + (8_388_608.0 + 127.0)).raw_bits() << 23).bitcast(Type::F32);
    polynomial(x - whole, &EXP2) * scale
}

pub fn exp(x: Expr<'_>) -> Expr<'_> {
    exp2(x * LOG2_E)
}

pub fn log2(x: Expr<'_>) -> Expr<'_> {
    log2_with_zero(x, f32::NEG_INFINITY)
}

fn log2_with_zero(x: Expr<'_>, at_zero: f32) -> Expr<'_> {
    let root_half = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    let shifted = x.raw_bits() - root_half;
    let fraction = ((shifted & 0x007f_ffff) + root_half).bitcast(Type::F32) - 1.0;
    let ordinary = fraction.fma(polynomial(fraction, &LOG2), shifted.sshr(23).signed_to_float(Type::F32));
    let small = x.fge(0.0).select(x.b.f32(at_zero), f32::NAN);
    let is_normal = x.fge(f32::MIN_POSITIVE);
    (is_normal & x.flt(f32::INFINITY)).select(ordinary, is_normal.select(x, small))
}

pub fn log(x: Expr<'_>) -> Expr<'_> {
    log2(x) * LN_2
}

pub fn pow<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    match y.as_constant().map(|constant| constant.to_f64()) {
        Some(0.5) => x.sqrt(),
        Some(whole @ 1.0..=64.0) if whole.fract() == 0.0 => whole_power(x, whole as u32),
        // A finite logarithm of zero makes pow(0, 0) one.
        _ => exp2(log2_with_zero(x, f32::MIN) * y),
    }
}

fn whole_power(x: Expr<'_>, exponent: u32) -> Expr<'_> {
    (0..exponent.ilog2()).rev().fold(x, |power, bit| match exponent >> bit & 1 {
        0 => power * power,
        _ => power * power * x,
    })
}

/// Half of `e^|x|` and half of its reciprocal.
fn half_exponentials(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let rising = exp(x.abs()) * 0.5;
    (rising, x.b.f32(0.25) / rising)
}

/// `x + cubic * x^3` near zero, and elsewhere `magnitude` with the sign of `x`.
fn odd_function<'b>(x: Expr<'b>, cubic: f64, magnitude: Expr<'b>) -> Expr<'b> {
    x.abs().flt(SERIES_BELOW).select(x * (x * x).fma(cubic, 1.0), copy_sign(magnitude, x))
}

pub fn sinh(x: Expr<'_>) -> Expr<'_> {
    let (rising, falling) = half_exponentials(x);
    odd_function(x, 1.0 / 6.0, rising - falling)
}

pub fn cosh(x: Expr<'_>) -> Expr<'_> {
    let (rising, falling) = half_exponentials(x);
    rising + falling
}

pub fn tanh(x: Expr<'_>) -> Expr<'_> {
    let far = x.b.f32(1.0) - x.b.f32(2.0) / (exp2(x * (2.0 * LOG2_E)) + 1.0);
    x.abs().flt(SERIES_BELOW).select(x * (x * x).fma(-1.0 / 3.0, 1.0), far)
}

pub fn asinh(x: Expr<'_>) -> Expr<'_> {
    odd_function(x, -1.0 / 6.0, log(x.abs() + x.fma(x, 1.0).sqrt()))
}

pub fn acosh(x: Expr<'_>) -> Expr<'_> {
    log(x + x.fma(x, -1.0).sqrt())
}

pub fn atanh(x: Expr<'_>) -> Expr<'_> {
    odd_function(x, 1.0 / 3.0, log2((x.abs() + 1.0) / (x.b.f32(1.0) - x.abs())) * (LN_2 / 2.0))
}
