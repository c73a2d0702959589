//! Turns division by a constant, or of many lanes by one value, into multiplication.
//!
//! The method is Granlund and Montgomery's: the quotient is the top of a product with the rounded-up reciprocal.

use crate::ir::variance::Variance;
use crate::ir::{Builder, Expr, Function, Nesting, Op, Range, Type, Value, Values, inline};

pub fn run(function: &Function, _: &Nesting, b: &Builder) -> bool {
    let variance = std::cell::LazyCell::new(|| Variance::new(function));
    let is_wanted = |value: Value| {
        let (Some(Op::UDiv | Op::SDiv | Op::URem | Op::SRem), &[x, y]) = (function.op(value), function.args(value))
        else {
            return false;
        };
        y.is_constant() || (function.ty(y).bits() >= 32 && variance.is_uniform(y) && !variance.is_uniform(x))
    };
    if !function.iter().any(|(value, _)| is_wanted(value)) {
        return false;
    }
    inline(b, function, |value, op, ty, args| {
        is_wanted(value).then(|| {
            let (signed, wide) = (matches!(op, Op::SDiv | Op::SRem), ty.max(Type::I32));
            let [x, y] = [args[0], args[1]].map(|arg| if signed { arg.sconvert(wide) } else { arg.uconvert(wide) });
            let quotient = if signed { signed_quotient(x, y) } else { unsigned_quotient(x, y) };
            let result = match op {
                Op::UDiv | Op::SDiv => quotient | y.equals(0).select(b.bits(wide, u64::MAX), 0),
                _ => x - quotient * y,
            };
            b.assume(result, Range::of(op, wide, &[x.range(), y.range()]));
            Values::from_slice(&[result.uconvert(ty)])
        })
    });
    true
}

/// Anything, for a divisor of zero.
fn signed_quotient<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let top = x.ty().bits() - 1;
    if let Some(divisor) = y.as_bits().filter(|divisor| divisor.is_power_of_two() && y.is_non_negative()) {
        return (x + (x.sshr(top) & (divisor - 1))).sshr(divisor.ilog2());
    }
    let sign = x.sshr(top) ^ y.sshr(top);
    (unsigned_quotient(x.abs(), y.abs()) ^ sign) - sign
}

/// Anything, for a divisor of zero.
fn unsigned_quotient<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let (b, ty) = (x.b, x.ty());
    let (reciprocal, places) = match y.as_bits() {
        Some(0) => return x,
        Some(divisor) if divisor.is_power_of_two() => return x >> divisor.ilog2(),
        Some(divisor) if let Some(quotient) = short_quotient(x, divisor) => return quotient,
        Some(divisor) => {
            let places = divisor.ilog2() + 1;
            let excess = (1u128 << places) - u128::from(divisor);
            (b.bits(ty, ((excess << ty.bits()) / u128::from(divisor)) as u64 + 1), b.u32(places))
        }
        None if ty == Type::I64 => {
            // No wider division could give an exact reciprocal. This one leaves the quotient at most one short.
            let estimate = x.umul_high(b.u64(u64::MAX) / y);
            return (x - estimate * y).ult(y).select(estimate, estimate + 1);
        }
        None => {
            let (places, divisor) = (b.u32(32) - (y - 1).leading_zeros(), y.uconvert(Type::I64));
            (((((b.u64(1) << places) - divisor) << 32) / divisor).uconvert(ty) + 1, places)
        }
    };
    // The reciprocal has one more bit than the type, so the product's top is put together from two parts.
    let (high, first) = (x.umul_high(reciprocal), places.umin(1));
    (high + ((x - high) >> first)) >> (places - first)
}

/// One product and one shift, if some reciprocal that fits the type is exact over the dividend's range.
fn short_quotient(x: Expr<'_>, divisor: u64) -> Option<Expr<'_>> {
    let (ty, max, divisor) = (x.ty(), u128::from(x.range().max), u128::from(divisor));
    (0..ty.bits() * 2).find_map(|shift| {
        let reciprocal = u64::try_from((1u128 << shift).div_ceil(divisor)).ok().filter(|&bits| bits <= ty.mask())?;
        if (u128::from(reciprocal) * divisor - (1 << shift)) * max >= 1 << shift {
            None
        } else if shift < ty.bits() {
            (max * u128::from(reciprocal) <= ty.mask().into()).then(|| (x * reciprocal) >> shift)
        } else {
            Some(x.umul_high(reciprocal) >> (shift - ty.bits()))
        }
    })
}
