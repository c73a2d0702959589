//! Exact operations on floats of any size.

use crate::ir::{Expr, Type};

/// The bits of a float type's stored fraction, and its exponent bias.
fn shape(ty: Type) -> (i32, i32) {
    match ty {
        Type::F16 => (10, 15),
        Type::F32 => (23, 127),
        _ => (52, 1023),
    }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

/// `magnitude`, which is not negative, with the sign of `sign`. It must be NaN if `sign` is.
pub fn copy_sign<'b>(magnitude: Expr<'b>, sign: Expr<'b>) -> Expr<'b> {
    let ty = magnitude.ty();
    // The addition marks the result as computed, so that its NaN is settled if its bits are ever seen.
    (magnitude.raw_bits() | (sign.raw_bits() & sign_bit(ty))).bitcast(ty) + -0.0
}

/// One with the sign of `x`, or zero if it is zero or NaN.
pub fn sign(x: Expr<'_>) -> Expr<'_> {
    let one = x.b.float(x.ty(), 1.0);
    x.fgt(0.0).select(one, x.flt(0.0).select(-one, 0.0))
}

pub fn is_infinite(x: Expr<'_>) -> Expr<'_> {
    x.abs().equals(f64::INFINITY)
}

/// Gives way to the other operand where one is NaN.
pub fn min_number<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    y.is_nan().select(x, x.fmin(y))
}

/// Gives way to the other operand where one is NaN.
pub fn max_number<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    y.is_nan().select(x, x.fmax(y))
}

/// Corrects the minimum or maximum of two values for the case that they are zeros, of which the negative is the less.
pub fn order_zeros<'b>(extreme: Expr<'b>, [x, y]: [Expr<'b>; 2], is_minimum: bool) -> Expr<'b> {
    let bits = if is_minimum { x.raw_bits() | y.raw_bits() } else { x.raw_bits() & y.raw_bits() };
    x.equals(y).select(bits.bitcast(x.ty()), extreme)
}

/// `x * 2^exponent`, for an `I32` exponent.
pub fn ldexp<'b>(x: Expr<'b>, exponent: Expr<'b>) -> Expr<'b> {
    let ty = x.ty();
    let (fraction_bits, bias) = shape(ty);
    // Three normal powers of two reach from the least denormal to infinity.
    let step = |(value, left): (Expr<'b>, Expr<'b>), _| {
        let part = left.sclamp(1 - bias, bias);
        (value * ((part + bias).uconvert(ty.as_int()) << fraction_bits).bitcast(ty), left - part)
    };
    (0..3).fold((x, exponent), step).0
}

/// A fraction whose size is in [0.5, 1) and an `I32` exponent; `x` and zero if it is zero, infinite or NaN.
pub fn frexp(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (b, ty) = (x.b, x.ty());
    let (fraction_bits, bias) = shape(ty);
    let denormal = x.abs().flt(b.bits(ty, 1 << fraction_bits));
    let bits = denormal.select(x * (1u64 << fraction_bits), x).raw_bits();
    let field = (2 * bias as u64 + 1) << fraction_bits;
    let biased = ((bits & field) >> fraction_bits).uconvert(Type::I32);
    let exponent = biased - denormal.select(b.i32(bias - 1 + fraction_bits), bias - 1);
    let fraction = ((bits & !field) | ((bias as u64 - 1) << fraction_bits)).bitcast(ty);
    let ordinary = x.differs(0.0) & x.abs().flt(f64::INFINITY);
    (ordinary.select(fraction, x), ordinary.select(exponent, 0))
}

/// An `F32` rounded to a value that a normal half float can hold.
pub fn quantize_to_half(x: Expr<'_>) -> Expr<'_> {
    let rounded = x.float_to_half().half_to_float();
    x.abs().flt(half::f16::MIN_POSITIVE.to_f32()).select(x * 0.0, rounded)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

/// Converts to a smaller float type, rounding once.
pub fn narrow(x: Expr<'_>, ty: Type, rounding: Rounding) -> Expr<'_> {
    if (x.ty(), ty, rounding) == (Type::F64, Type::F16, Rounding::NearestEven) {
        // Rounding to odd on the way keeps the second rounding exact.
        let cut = narrow(x, Type::F32, Rounding::TowardZero);
        let odd = (cut.raw_bits() | 1).bitcast(Type::F32);
        return cut.fconvert(Type::F64).equals(x).select(cut, odd).fconvert(ty);
    }
    let nearest = x.fconvert(ty);
    let back = nearest.fconvert(x.ty());
    let step = |by: i32| (nearest.raw_bits() + by).bitcast(ty);
    let (inward, outward) =
        (back.abs().fgt(x.abs()).select(step(-1), nearest), back.abs().flt(x.abs()).select(step(1), nearest));
    match rounding {
        Rounding::NearestEven => nearest,
        Rounding::TowardZero => inward,
        Rounding::Up => x.fgt(0.0).select(outward, inward),
        Rounding::Down => x.flt(0.0).select(outward, inward),
    }
}
