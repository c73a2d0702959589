//! Integer arithmetic. Small constant addends move outermost, where they become the displacements of accesses.

use super::{bits, both_orders, with_constant};
use crate::ir::{Constant, Expr, Op, Type};

/// Larger addends are not offsets but the constants of hashes, where moving them costs instructions and registers.
const LARGEST_OFFSET: u64 = 1 << 20;

pub(super) fn is_offset(constant: Constant) -> bool {
    constant.signed().unsigned_abs() <= LARGEST_OFFSET
}

/// `x` as `root + offset`.
pub(super) fn split_offset(x: Expr<'_>) -> Option<[Expr<'_>; 2]> {
    x.made_by(Op::IAdd).filter(|[_, offset]| offset.as_constant().is_some_and(is_offset))
}

pub(super) fn simplify<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    match op {
        Op::IAdd => add(x, y),
        Op::ISub => subtract(x, y),
        Op::IMul => multiply(ty, x, y),
        Op::UDiv | Op::URem | Op::SDiv | Op::SRem => divide(op, ty, x, y),
        Op::UMin | Op::UMax | Op::SMin | Op::SMax => extreme(op, ty, x, y),
        Op::IAbs if x.is_non_negative() => Some(x),
        _ => None,
    }
}

fn add<'b>(x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    match y.as_bits() {
        Some(0) => return Some(x),
        Some(_) => return with_constant(x, Op::IAdd).map(|(root, earlier)| root + (y + earlier)),
        None => {}
    }
    both_orders([x, y]).into_iter().find_map(|[x, y]| {
        if let Some([root, offset]) = split_offset(x) {
            return Some(root + y + offset);
        }
        match x.made_by(Op::ISub) {
            Some([minuend, subtrahend]) if subtrahend == y => Some(minuend),
            Some([minuend, subtrahend]) if minuend.as_bits() == Some(0) => Some(y - subtrahend),
            _ => bits::rotation(x, y),
        }
    })
}

fn subtract<'b>(x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    if y.value.is_constant() {
        return Some(x + -y);
    }
    if x == y {
        return Some(x.b.zero(x.ty()));
    }
    if let Some([root, offset]) = split_offset(x) {
        return Some(root - y + offset);
    }
    if let Some([root, offset]) = split_offset(y) {
        return Some(if x.value.is_constant() { x - offset - root } else { x - root - offset });
    }
    if let Some([_, subtrahend]) = y.made_by(Op::ISub).filter(|&[minuend, _]| minuend == x) {
        return Some(subtrahend);
    }
    both_orders(x.made_by(Op::IAdd)?).into_iter().find_map(|[kept, taken]| (taken == y).then_some(kept))
}

fn multiply<'b>(ty: Type, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    let factor = y.as_bits()?;
    if factor == 0 {
        Some(y)
    } else if factor.is_power_of_two() {
        Some(x << factor.trailing_zeros())
    } else if factor == ty.mask() {
        Some(-x)
    } else if let Some((root, earlier)) = with_constant(x, Op::IMul) {
        Some(root * (y * earlier))
    } else if let Some((root, amount)) = with_constant(x, Op::Shl) {
        Some(root * (y << amount))
    } else {
        let [root, offset] = split_offset(x).filter(|_| y.as_constant().is_some_and(is_offset))?;
        Some(root * y + offset * y)
    }
}

/// Other constant divisors wait for the `divide` pass, so that the result's range stays known until then.
fn divide<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    let wants_quotient = matches!(op, Op::UDiv | Op::SDiv);
    if matches!(op, Op::SDiv | Op::SRem) {
        if y.as_bits() == Some(1) {
            return Some(if wants_quotient { x } else { x.b.zero(ty) });
        }
        return (x.is_non_negative() && y.is_non_negative()).then(|| if wants_quotient { x / y } else { x % y });
    }
    if x.range().max < y.range().min {
        return Some(if wants_quotient { x.b.zero(ty) } else { x });
    }
    let divisor = y.as_bits().filter(|divisor| divisor.is_power_of_two())?;
    Some(if wants_quotient { x >> divisor.trailing_zeros() } else { x & (divisor - 1) })
}

fn extreme<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    if x == y {
        return Some(x);
    }
    if matches!(op, Op::UMin | Op::UMax) || (x.is_non_negative() && y.is_non_negative()) {
        let ordered = both_orders([x, y]).into_iter().find(|[low, high]| low.range().max <= high.range().min);
        if let Some([low, high]) = ordered {
            return Some(if matches!(op, Op::UMin | Op::SMin) { low } else { high });
        }
    }
    let (root, earlier) = with_constant(x, op).filter(|_| y.value.is_constant())?;
    Some(root.binary(op, y.binary(op, x.b.bits(ty, earlier))))
}
