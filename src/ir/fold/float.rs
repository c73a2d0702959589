//! Float arithmetic. Little is exact here: even `x * 1.0` turns any NaN into the canonical one.

use super::both_orders;
use crate::ir::{Constant, Expr, Op, Signature, Type};

/// How far back [`bounds`] looks.
pub(super) const REACH: u32 = 6;

/// Whether the only NaN that `x` can be is the canonical one.
pub(super) fn is_settled(x: Expr<'_>) -> bool {
    let op = x.b.function().op(x.value);
    match op {
        Some(Op::FConvert | Op::SToF | Op::UToF | Op::HalfToFloat) => true,
        Some(op) => matches!(op.info().signature, Signature::Float(_)),
        None => number(x).is_some_and(|number| !number.is_nan()),
    }
}

fn number(x: Expr<'_>) -> Option<f64> {
    x.as_constant().map(Constant::to_f64)
}

/// Tells the two zeros apart.
fn is(x: Expr<'_>, value: f64) -> bool {
    number(x).is_some_and(|number| number.to_bits() == value.to_bits())
}

/// The value that `op(x, y)` equals but for the bits of a NaN.
fn identity<'b>(op: Op, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    match op {
        Op::FMul if is(y, 1.0) => Some(x),
        Op::FAdd if is(y, -0.0) => Some(x),
        Op::FNeg => x.made_by(Op::FNeg).map(|[original]| original),
        _ => None,
    }
}

/// Arithmetic does not care which NaN it is given, so it can look through an identity.
fn unwrapped(x: Expr<'_>) -> Expr<'_> {
    let inner = |op| x.made_by(op).and_then(|[x, y]| identity(op, x, y));
    inner(Op::FMul).or_else(|| inner(Op::FAdd)).unwrap_or(x)
}

pub(super) fn simplify<'b>(op: Op, x: Expr<'b>, y: Expr<'b>, z: Expr<'b>) -> Option<Expr<'b>> {
    if let Some(same) = identity(op, x, y).filter(|&same| is_settled(same)) {
        return Some(same);
    }
    let (plain, Signature::Float(count)) = ([x, y, z].map(unwrapped), op.info().signature) else { return None };
    if plain != [x, y, z] {
        return Some(x.b.op(op, x.ty(), &plain[..count.into()]));
    }
    let negated = |x: Expr<'b>| x.made_by(Op::FNeg).map(|[original]| original);
    match op {
        Op::FAdd => both_orders([x, y]).into_iter().find_map(|[x, y]| Some(x - negated(y)?)),
        Op::FSub if y.value.is_constant() => Some(x + -y),
        Op::FSub => Some(x + negated(y)?),
        Op::FMul if y.value.is_constant() => Some(negated(x)? * -y),
        Op::FMul => Some(negated(x)? * negated(y)?),
        Op::FDiv => Some(x * exact_reciprocal(y)?),
        Op::Fma if is(y, 1.0) => Some(x + z),
        Op::Fma if is(y, -1.0) => Some(z - x),
        Op::Fma if is(z, -0.0) => Some(x * y),
        Op::Fma if y.value.is_constant() => Some(negated(x)?.fma(-y, z)),
        Op::FAbs => x.made_by::<1>(Op::FAbs).map(|_| x).or_else(|| Some(negated(x)?.abs())),
        Op::FMin | Op::FMax => is_inside(op, x, number(y)?).then_some(x),
        Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven => is_whole(x).then_some(x),
        _ => None,
    }
}

fn exact_reciprocal(y: Expr<'_>) -> Option<f64> {
    let divisor = number(y)?;
    let is_power_of_two = divisor.is_normal() && divisor.to_bits() << 12 == 0;
    let reciprocal = divisor.recip();
    (is_power_of_two && Constant::float(y.ty(), reciprocal).to_f64() == reciprocal).then_some(reciprocal)
}

fn is_whole(x: Expr<'_>) -> bool {
    let op = x.b.function().op(x.value);
    matches!(op, Some(Op::Floor | Op::Ceil | Op::Trunc | Op::RoundEven | Op::SToF | Op::UToF))
}

/// Whether a clamp to `limit` leaves `x` as it is.
fn is_inside(op: Op, x: Expr<'_>, limit: f64) -> bool {
    let Some((min, max)) = bounds(x, REACH) else { return false };
    let room = if op == Op::FMin { limit - max } else { min - limit };
    // At a limit of zero, the sign of a zero would change.
    room > 0.0 || (room == 0.0 && limit != 0.0)
}

/// The least and greatest value of an `F32` that cannot be NaN. Rounding is monotonic, so the same ops on the bounds of
/// the operands give them.
pub(super) fn bounds(x: Expr<'_>, depth: u32) -> Option<(f64, f64)> {
    let function = x.b.function();
    let Some(op) = function.op(x.value) else {
        return number(x).filter(|number| !number.is_nan()).map(|number| (number, number));
    };
    let (args, depth) = (function.args(x.value), depth.checked_sub(1).filter(|_| x.ty() == Type::F32)?);
    let operand = |position: usize| bounds(x.b.expr(args[position]), depth);
    let constant =
        |position: usize| number(x.b.expr(args[position])).filter(|number| number.is_finite()).map(|n| n as f32);
    let map = |f: &dyn Fn(f32) -> f32| {
        let (min, max) = operand(0)?;
        let [a, b] = [min, max].map(|bound| f64::from(f(bound as f32)));
        (!a.is_nan() && !b.is_nan()).then_some((a.min(b), a.max(b)))
    };
    match op {
        Op::FMin | Op::FMax => {
            let limit = f64::from(constant(1)?);
            let (min, max) = operand(0).unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
            Some(if op == Op::FMin { (min.min(limit), max.min(limit)) } else { (min.max(limit), max.max(limit)) })
        }
        Op::FAdd => constant(1).and_then(|addend| map(&|x| x + addend)),
        Op::FMul => constant(1).and_then(|factor| map(&|x| x * factor)),
        Op::Fma => constant(1).zip(constant(2)).and_then(|(factor, addend)| map(&|x| x.mul_add(factor, addend))),
        Op::Floor => map(&f32::floor),
        Op::Ceil => map(&f32::ceil),
        Op::Trunc => map(&f32::trunc),
        Op::RoundEven => map(&f32::round_ties_even),
        Op::SToF => {
            let integer = x.b.expr(args[0]);
            integer
                .is_non_negative()
                .then(|| ((integer.range().min as f32).into(), (integer.range().max as f32).into()))
        }
        _ => None,
    }
}
