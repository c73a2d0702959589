//! Mathematical functions written in IR: short polynomials and bit manipulation, with the same bits on every CPU.

mod exponential;
mod float;
mod integer;
pub mod linear;
mod trigonometric;

pub use exponential::{acosh, asinh, atanh, cosh, exp, exp2, log, log2, pow, sinh, tanh};
pub use float::{
    Rounding, copy_sign, frexp, is_infinite, ldexp, max_number, min_number, narrow, order_zeros, quantize_to_half, sign,
};
pub use integer::{
    bit_field_extract, bit_field_insert, find_lsb, find_msb, reverse_bits, saturating_add, signed_modulo,
};
pub use trigonometric::{acos, asin, atan, atan2, cos, sin, tan};

use super::Expr;

/// `coefficients[0] + coefficients[1] * x + ...`, from pairs of terms: one more operation than Horner's rule, and half
/// its latency, which is what bounds most shaders.
fn polynomial<'b>(x: Expr<'b>, coefficients: &[f64]) -> Expr<'b> {
    let pairs = coefficients.chunks(2).rev().map(|pair| match *pair {
        [constant, linear] => x.fma(linear, constant),
        _ => x.b.float(x.ty(), pair[0]),
    });
    let square = x * x;
    pairs.reduce(|sum, pair| sum.fma(square, pair)).unwrap_or_else(|| x.b.zero(x.ty()))
}

/// Unlike `Expr::fclamp`, it lets a NaN through.
fn clamp_keeping_nan(x: Expr<'_>, low: f32, high: f32) -> Expr<'_> {
    x.b.f32(high).fmin(x.b.f32(low).fmax(x))
}

#[cfg(test)]
mod tests;
