//! Trigonometric functions of `F32`s.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use super::{clamp_keeping_nan, copy_sign, polynomial};
use crate::ir::{Expr, Type};

/// Minimax in `x^2` for `sin(x) / x` up to a right angle, with a relative error of 6.1e-9.
const SINE: [f64; 5] = [1.0, -1.666665951e-1, 8.333065221e-3, -1.980952241e-4, 2.605592126e-6];
/// Minimax in `x^2` for `cos(x)` up to a right angle, with an error of 5.4e-8.
const COSINE: [f64; 5] = [1.0, -4.999993196e-1, 4.166397954e-2, -1.385584599e-3, 2.319242425e-5];
/// Minimax in `x^2` for `atan(x) / x` on [0, 1], with a relative error of 1.1e-7.
const ARCTANGENT: [f64; 8] = [
    1.0,
    -3.333239154e-1,
    1.997421272e-1,
    -1.404131781e-1,
    9.968441216e-2,
    -6.020262581e-2,
    2.473367625e-2,
    -4.822419111e-3,
];

/// Adding it rounds to an integer, which is left in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// An angle less the nearest multiple of pi.
struct Reduced<'b> {
    angle: Expr<'b>,
    /// Capped, so that the polynomials stay finite for angles too large to reduce.
    square: Expr<'b>,
    /// The sign bit, if that multiple is odd.
    flip: Expr<'b>,
}

impl<'b> Reduced<'b> {
    fn new(x: Expr<'b>) -> Self {
        let rounded = x.fma(FRAC_1_PI, ROUNDER);
        let half_turns = rounded - ROUNDER;
        let pi_high = f64::from(PI as f32);
        let angle = half_turns.fma(pi_high - PI, half_turns.fma(-pi_high, x));
        Self { angle, square: x.b.f32(4.0).fmin(angle * angle), flip: rounded.raw_bits() << 31 }
    }

    fn sine(&self) -> Expr<'b> {
        self.angle * polynomial(self.square, &SINE)
    }

    fn cosine(&self) -> Expr<'b> {
        polynomial(self.square, &COSINE)
    }

    /// The clamp hides rounding past one, and bounds the result for angles too large to reduce.
    fn restore(&self, value: Expr<'b>) -> Expr<'b> {
        clamp_keeping_nan((value.raw_bits() ^ self.flip).bitcast(Type::F32), -1.0, 1.0)
    }
}

pub fn sin(x: Expr<'_>) -> Expr<'_> {
    let reduced = Reduced::new(x);
    reduced.restore(reduced.sine())
}

pub fn cos(x: Expr<'_>) -> Expr<'_> {
    let reduced = Reduced::new(x);
    reduced.restore(reduced.cosine())
}

pub fn tan(x: Expr<'_>) -> Expr<'_> {
    let reduced = Reduced::new(x);
    reduced.sine() / reduced.cosine()
}

/// The angle of a point whose coordinates are not negative. That of the origin is zero.
fn first_quadrant<'b>(y: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let steep = y.fgt(x);
    let ratio = steep.select(x, y) / steep.select(y, x);
    let ratio = y.equals(x).select(y.fgt(0.0).select(y.b.f32(1.0), 0.0), ratio);
    let angle = ratio * polynomial(ratio * ratio, &ARCTANGENT);
    steep.select(y.b.float(Type::F32, FRAC_PI_2) - angle, angle)
}

pub fn atan2<'b>(y: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let angle = first_quadrant(y.abs(), x.abs());
    copy_sign(x.flt(0.0).select(x.b.float(Type::F32, PI) - angle, angle), y)
}

pub fn atan(x: Expr<'_>) -> Expr<'_> {
    copy_sign(first_quadrant(x.abs(), x.b.f32(1.0)), x)
}

fn other_leg(x: Expr<'_>) -> Expr<'_> {
    (-x).fma(x, 1.0).sqrt()
}

pub fn asin(x: Expr<'_>) -> Expr<'_> {
    copy_sign(first_quadrant(x.abs(), other_leg(x)), x)
}

pub fn acos(x: Expr<'_>) -> Expr<'_> {
    atan2(other_leg(x), x)
}
