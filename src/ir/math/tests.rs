//! The builder folds constants with the ops' exact meaning, so a constant argument evaluates a function.

use super::*;
use crate::ir::{Builder, Type};

type Unary = for<'b> fn(Expr<'b>) -> Expr<'b>;

fn number(value: Expr<'_>) -> f64 {
    value.as_constant().expect("folds to a constant").to_f64()
}

fn at(function: Unary, x: f32) -> f64 {
    number(function(Builder::new().f32(x)))
}

fn ulp(value: f64) -> f64 {
    value.abs().log2().floor().exp2() * f64::from(f32::EPSILON)
}

fn assert_close(function: Unary, exact: fn(f64) -> f64, (low, high): (f32, f32), allowed: fn(f64, f64) -> f64) {
    let mut random = fastrand::Rng::with_seed(1);
    for x in (0..1500).map(|_| low + (high - low) * random.f32()) {
        let (got, want) = (at(function, x), exact(x.into()));
        assert!((got - want).abs() <= allowed(x.into(), want), "at {x}: {got}, not {want}");
    }
}

#[test]
fn exponentials_and_logarithms_have_vulkans_precision() {
    let exponential = |x: f64, y| (3.0 + 2.0 * x.abs()) * ulp(y);
    let logarithm = |x, y| if (0.5..=2.0).contains(&x) { 0.5f64.powi(21) } else { 3.0 * ulp(y) };
    for range in [(-1.0, 1.0), (-87.0, 88.0)] {
        assert_close(exp2, f64::exp2, range, exponential);
        assert_close(exp, f64::exp, range, exponential);
    }
    for range in [(0.1, 5.0), (1e-37, 1e-30), (1.0, 3e38)] {
        assert_close(log2, f64::log2, range, logarithm);
        assert_close(log, f64::ln, range, logarithm);
    }
}

#[test]
fn trigonometry_is_within_a_few_ulps() {
    assert_close(sin, f64::sin, (-1000.0, 1000.0), |_, _| 2.5e-7);
    assert_close(cos, f64::cos, (-1000.0, 1000.0), |_, _| 2.5e-7);
    assert_close(atan, f64::atan, (-4.0, 4.0), |_, y| 5.0 * ulp(y));
    assert_close(asin, f64::asin, (-1.0, 1.0), |_, y| 6.0 * ulp(y));
    assert_close(acos, f64::acos, (-1.0, 1.0), |_, y| 6.0 * ulp(y));
    assert_close(tanh, f64::tanh, (-3.0, 3.0), |_, _| 2.5e-7);
}

#[test]
fn special_arguments_give_exact_results() {
    assert_eq!([at(exp2, 3.0), at(exp2, f32::NEG_INFINITY), at(exp2, 128.0)], [8.0, 0.0, f64::INFINITY]);
    assert_eq!([at(log2, 1.0), at(log2, 1024.0), at(log2, 0.0)], [0.0, 10.0, f64::NEG_INFINITY]);
    assert_eq!([at(sin, 0.0), at(cos, 0.0), at(tanh, 1e30)], [0.0, 1.0, 1.0]);
    assert!([exp2, log2, sin, cos, atan, tanh].iter().all(|&function: &Unary| at(function, f32::NAN).is_nan()));
    assert!(at(sin, 1e30).abs() <= 1.0);
    assert_eq!([at(sinh, 89.0), at(sign, f32::NAN)], [f64::INFINITY, 0.0]);
    let b = Builder::new();
    assert_eq!([0.0, 2.2, 5.0].map(|y| number(pow(b.f32(0.0), b.f32(y)))), [1.0, 0.0, 0.0]);
}

#[test]
fn frexp_and_ldexp_are_inverses_down_to_denormals() {
    let b = Builder::new();
    for (ty, x) in [(Type::F16, 0.5f64.powi(24)), (Type::F32, -1e-42), (Type::F32, 3e38), (Type::F64, 5e-324)] {
        let x = b.float(ty, x);
        let (fraction, exponent) = frexp(x);
        assert!((0.5..1.0).contains(&number(fraction).abs()));
        assert_eq!(ldexp(fraction, exponent), x);
    }
}

#[test]
fn negative_zero_is_the_less() {
    let b = Builder::new();
    let zeros @ [negative, positive] = [b.f32(-0.0), b.f32(0.0)];
    assert_eq!([order_zeros(positive, zeros, true), order_zeros(negative, zeros, false)], zeros);
}

#[test]
fn narrowing_follows_the_rounding_mode() {
    let b = Builder::new();
    let modes = [Rounding::NearestEven, Rounding::TowardZero, Rounding::Up, Rounding::Down];
    let halves = |x| modes.map(|mode| number(narrow(b.float(Type::F64, x), Type::F16, mode)));
    assert_eq!(halves(-2049.0000001), [-2050.0, -2048.0, -2048.0, -2050.0]);
    assert_eq!(halves(1e9), [f64::INFINITY, 65504.0, f64::INFINITY, 65504.0]);
}

#[test]
fn bit_fields_may_be_empty_or_whole() {
    let b = Builder::new();
    let extract = |offset, count| bit_field_extract(b.u32(0x8000_00f0), b.u32(offset), b.u32(count), true);
    assert_eq!([extract(4, 0), extract(4, 4), extract(0, 32)], [0, u32::MAX, 0x8000_00f0].map(|x| b.u32(x)));
    assert_eq!(bit_field_insert(b.u32(1), b.u32(7), b.u32(0), b.u32(32)), b.u32(7));
    assert_eq!(reverse_bits(b.u64(0x1234)), b.u64(0x1234u64.reverse_bits()));
    assert_eq!([8, 7, -7].map(|y| signed_modulo(b.i32(-9), b.i32(y))), [7, 5, -2].map(|x| b.i32(x)));
}
