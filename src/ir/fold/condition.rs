//! Integer comparisons and selects.

use super::{both_orders, float, with_constant};
use crate::ir::{Constant, Expr, Op, Type};

/// The opposite of a comparison, where one op gives it.
pub(super) fn negate(x: Expr<'_>) -> Option<Expr<'_>> {
    let op = x.b.function().op(x.value)?;
    let opposite = match op {
        Op::IEq => Op::INe,
        Op::INe => Op::IEq,
        Op::FEq => Op::FNe,
        Op::FNe => Op::FEq,
        Op::ULt => Op::ULe,
        Op::ULe => Op::ULt,
        Op::SLt => Op::SLe,
        Op::SLe => Op::SLt,
        _ => return None,
    };
    let [left, right] = x.made_by(op)?;
    Some(right.compare(opposite, left))
}

pub(super) fn compare<'b>(op: Op, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    if let Some(known) = decide(op, x, y) {
        return Some(x.b.bool(known));
    }
    let strict = if op == Op::ULe { Op::ULt } else { Op::SLt };
    match op {
        // Vector units have only the strict comparisons. A constant at the end of the range was decided above.
        Op::ULe | Op::SLe if y.value.is_constant() => Some(x.compare(strict, y + 1)),
        Op::ULe | Op::SLe if x.value.is_constant() => Some((x - 1).compare(strict, y)),
        Op::IEq | Op::INe if y.value.is_constant() => {
            with_constant(x, Op::IAdd).map(|(root, addend)| root.compare(op, y - addend)).or_else(|| narrow(op, x, y))
        }
        _ => narrow(op, x, y),
    }
}

/// Compares 64-bit values that are known to be small in 32 bits.
fn narrow<'b>(op: Op, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    let is_small =
        |x: Expr| x.range().max <= u32::MAX.into() && (x.value.is_constant() || x.made_by::<1>(Op::UConvert).is_some());
    let unsigned = match op {
        Op::SLt => Op::ULt,
        Op::SLe => Op::ULe,
        other => other,
    };
    (x.ty() == Type::I64 && is_small(x) && is_small(y))
        .then(|| x.uconvert(Type::I32).compare(unsigned, y.uconvert(Type::I32)))
}

/// The least and greatest value, in the order that the comparison uses.
fn bounds(x: Expr<'_>, signed: bool) -> (i128, i128) {
    let (range, ty) = (x.range(), x.ty());
    let [min, max] = [range.min, range.max].map(|bits| i128::from(Constant::new(ty, bits).signed()));
    match signed {
        false => (range.min.into(), range.max.into()),
        true if (min < 0) == (max < 0) => (min, max),
        true => (-(1 << (ty.bits() - 1)), (1 << (ty.bits() - 1)) - 1),
    }
}

fn decide(op: Op, x: Expr<'_>, y: Expr<'_>) -> Option<bool> {
    if x == y {
        return Some(matches!(op, Op::IEq | Op::ULe | Op::SLe));
    }
    let [(x_min, x_max), (y_min, y_max)] = [x, y].map(|side| bounds(side, matches!(op, Op::SLt | Op::SLe)));
    let (always, never) = match op {
        Op::ULt | Op::SLt => (x_max < y_min, x_min >= y_max),
        Op::ULe | Op::SLe => (x_max <= y_min, x_min > y_max),
        _ => {
            let differ = x_max < y_min || y_max < x_min || y.as_bits().is_some_and(|bits| bits & !x.range().bits != 0);
            (differ && op == Op::INe, differ && op == Op::IEq)
        }
    };
    (always || never).then_some(always)
}

pub(super) fn select<'b>(condition: Expr<'b>, then: Expr<'b>, otherwise: Expr<'b>) -> Option<Expr<'b>> {
    if then == otherwise {
        return Some(then);
    }
    if let Some([original]) = condition.made_by(Op::Not) {
        return Some(original.select(otherwise, then));
    }
    let on_same_condition = |arm: Expr<'b>| arm.made_by::<3>(Op::Select).filter(|[inner, ..]| *inner == condition);
    if let Some([_, then, _]) = on_same_condition(then) {
        return Some(condition.select(then, otherwise));
    }
    if let Some([_, _, otherwise]) = on_same_condition(otherwise) {
        return Some(condition.select(then, otherwise));
    }
    if then.ty() != Type::Bool {
        return extreme(condition, then, otherwise);
    }
    match (then.as_bits(), otherwise.as_bits()) {
        (Some(0), _) => Some(!condition & otherwise),
        (Some(_), _) => Some(condition | otherwise),
        (_, Some(0)) => Some(condition & then),
        (_, Some(_)) => Some(!condition | then),
        _ if otherwise == condition => Some(condition & then),
        _ if then == condition => Some(condition | otherwise),
        _ => None,
    }
}

/// A choice between the two sides of its own comparison.
fn extreme<'b>(condition: Expr<'b>, then: Expr<'b>, otherwise: Expr<'b>) -> Option<Expr<'b>> {
    let op = condition.b.function().op(condition.value)?;
    let ops = match op {
        Op::ULt | Op::ULe => [Op::UMin, Op::UMax],
        Op::SLt | Op::SLe => [Op::SMin, Op::SMax],
        Op::FLt if float::is_settled(otherwise) => [Op::FMin, Op::FMax],
        _ => return None,
    };
    let order = both_orders(condition.made_by(op)?).into_iter().position(|sides| sides == [then, otherwise])?;
    Some(then.binary(ops[order], otherwise))
}
