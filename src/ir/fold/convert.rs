//! Conversions.

use super::{constants, float};
use crate::ir::{Expr, Op, Range, Type};

pub(super) fn simplify(op: Op, ty: Type, x: Expr<'_>) -> Option<Expr<'_>> {
    if let Some([condition, then, otherwise]) = x.made_by(Op::Select)
        && let [Some(then), Some(otherwise)] = [then, otherwise].map(|arm| constants(x.b, op, ty, &[arm.value]))
    {
        return Some(condition.select(then, otherwise));
    }
    match op {
        Op::Bitcast | Op::RawBits => x.made_by(Op::Bitcast).map(|[original]| original),
        Op::UConvert => resize(ty, x),
        Op::SConvert if x.is_non_negative() => Some(x.uconvert(ty)),
        Op::SConvert => x.made_by(Op::SConvert).map(|[original]| original.sconvert(ty)),
        Op::UToF if x.is_non_negative() => Some(x.signed_to_float(ty)),
        Op::FToU => truncated_range(x, ty).map(|_| x.to_signed(ty)),
        Op::FConvert => {
            let [original] = x.made_by(Op::FConvert)?;
            (original.ty() == ty && ty < x.ty() && float::is_settled(original)).then_some(original)
        }
        _ => None,
    }
}

fn resize(ty: Type, x: Expr<'_>) -> Option<Expr<'_>> {
    if let Some([original]) = x.made_by(Op::SConvert).filter(|_| ty < x.ty()) {
        return Some(original.sconvert(ty));
    }
    let [original] = x.made_by(Op::UConvert)?;
    if ty < x.ty() || original.range().max <= x.ty().mask() {
        Some(original.uconvert(ty))
    } else {
        (original.ty() == ty).then(|| original & x.ty().mask())
    }
}

/// The range of a float's whole part, if that is known to be a non-negative signed integer of type `ty`.
pub(super) fn truncated_range(x: Expr<'_>, ty: Type) -> Option<Range> {
    let (min, max) = float::bounds(x, float::REACH)?;
    (min > -1.0 && max < (ty.mask() >> 1) as f64).then(|| Range::between(min as u64, max as u64))
}
