//! Bitwise logic and shifts.

use super::arithmetic::{is_offset, split_offset};
use super::{both_orders, condition, with_constant};
use crate::ir::range::smear;
use crate::ir::{Expr, Op, Type};

pub(super) fn simplify<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    match (op, y.as_bits()) {
        (Op::Not, _) => x.made_by(Op::Not).map(|[original]| original).or_else(|| condition::negate(x)),
        (Op::And | Op::Or | Op::Xor, Some(constant)) => logic_with_constant(op, ty, x, y, constant),
        (Op::And | Op::Or | Op::Xor, None) => both_orders([x, y]).into_iter().find_map(|[x, y]| logic(op, ty, x, y)),
        (_, Some(0)) => Some(x),
        (_, Some(amount)) if amount >= ty.bits().into() => Some(x.binary(op, y % ty.bits())),
        (Op::SShr, _) if x.is_non_negative() => Some(x >> y),
        (Op::Shl, Some(amount)) => shift_left(ty, x, amount),
        (Op::UShr, Some(amount)) => shift_right(ty, x, amount),
        (Op::SShr, Some(amount)) => {
            with_constant(x, op).map(|(root, earlier)| root.sshr((earlier + amount).min(u64::from(ty.bits()) - 1)))
        }
        // Shifts take their amount modulo the size anyway.
        (_, None) => with_constant(y, Op::And)
            .filter(|&(_, mask)| !mask & u64::from(ty.bits() - 1) == 0)
            .map(|(amount, _)| x.binary(op, amount)),
        _ => None,
    }
}

fn logic_with_constant<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>, constant: u64) -> Option<Expr<'b>> {
    let possible = x.range().bits;
    match op {
        Op::And if possible & !constant == 0 => return Some(x),
        Op::And if constant == 0 => return Some(y),
        Op::Or | Op::Xor if constant == 0 => return Some(x),
        Op::Or if possible & !constant == 0 => return Some(y),
        Op::Xor if constant == ty.mask() => return Some(!x),
        Op::Or | Op::Xor if possible & constant == 0 && y.as_constant().is_some_and(is_offset) => return Some(x + y),
        _ => {}
    }
    if let Some((root, earlier)) = with_constant(x, op) {
        return Some(root.binary(op, y.binary(op, earlier)));
    }
    if op != Op::And {
        return None;
    }
    let (terms, carries) = sum(x)?;
    let seen = if carries { smear(constant) } else { constant };
    both_orders(terms).into_iter().find_map(|[kept, dropped]| (dropped.range().bits & seen == 0).then(|| kept & y))
}

/// The terms of an `IAdd`, `Or` or `Xor`, and whether bits can carry between places.
fn sum(x: Expr<'_>) -> Option<([Expr<'_>; 2], bool)> {
    match x.made_by(Op::IAdd) {
        Some([a, b]) => Some(([a, b], a.range().bits & b.range().bits != 0)),
        None => Some((x.made_by(Op::Or).or_else(|| x.made_by(Op::Xor))?, false)),
    }
}

fn logic<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    if x == y {
        return Some(if op == Op::Xor { x.b.zero(ty) } else { x });
    }
    if x.made_by(Op::Not) == Some([y]) {
        return Some(x.b.bits(ty, if op == Op::And { 0 } else { u64::MAX }));
    }
    let repeated = x.made_by(op).and_then(|terms| both_orders(terms).into_iter().find(|&[term, _]| term == y));
    match (op, repeated) {
        (Op::Xor, Some([_, other])) => Some(other),
        (_, Some(_)) => Some(x),
        (Op::And, None) => None,
        (_, None) => rotation(x, y).or_else(|| variable_rotation(x, y).filter(|_| op == Op::Or)),
    }
}

/// `left` and `right` as the two halves of a rotation by a constant.
pub(super) fn rotation<'b>(left: Expr<'b>, right: Expr<'b>) -> Option<Expr<'b>> {
    let ((x, up), (y, down)) = (with_constant(left, Op::Shl)?, with_constant(right, Op::UShr)?);
    (x == y && up + down == u64::from(x.ty().bits())).then(|| x.rotl(up))
}

fn variable_rotation<'b>(left: Expr<'b>, right: Expr<'b>) -> Option<Expr<'b>> {
    let ([x, up], [y, down]) = (left.made_by(Op::Shl)?, right.made_by(Op::UShr)?);
    let is_whole_turn = |turn: Expr| turn.as_bits().is_some_and(|turn| turn.is_multiple_of(x.ty().bits().into()));
    let completes =
        |[a, b]: [Expr; 2]| a.made_by(Op::ISub).is_some_and(|[turn, rest]| is_whole_turn(turn) && rest == b);
    (x == y && both_orders([up, down]).into_iter().any(completes)).then(|| x.rotl(up))
}

fn shift_left(ty: Type, x: Expr<'_>, amount: u64) -> Option<Expr<'_>> {
    if let Some((root, earlier)) = with_constant(x, Op::Shl) {
        Some(if earlier + amount < ty.bits().into() { root << (earlier + amount) } else { x.b.zero(ty) })
    } else if let Some((root, factor)) = with_constant(x, Op::IMul) {
        Some(root * (factor << amount))
    } else if let Some((root, _)) = with_constant(x, Op::UShr).filter(|&(_, earlier)| earlier == amount) {
        Some(root & (u64::MAX << amount))
    } else {
        // Longer shifts pack fields or mix hashes, and do not scale indices.
        let [root, offset] = split_offset(x).filter(|_| amount <= 16)?;
        Some((root << amount) + (offset << amount))
    }
}

fn shift_right(ty: Type, x: Expr<'_>, amount: u64) -> Option<Expr<'_>> {
    if let Some((root, earlier)) = with_constant(x, Op::UShr) {
        return Some(if earlier + amount < ty.bits().into() { root >> (earlier + amount) } else { x.b.zero(ty) });
    }
    if let Some((root, earlier)) = with_constant(x, Op::Shl) {
        let loses_nothing = root.range().max <= ty.mask() >> earlier;
        return match earlier.checked_sub(amount) {
            Some(0) => Some(root & (ty.mask() >> amount)),
            Some(rest) => loses_nothing.then(|| root << rest),
            None => loses_nothing.then(|| root >> (amount - earlier)),
        };
    }
    let (terms, carries) = sum(x)?;
    let low = (1 << amount) - 1;
    both_orders(terms).into_iter().find_map(|[high, rest]| {
        let (high_range, rest_range) = (high.range(), rest.range());
        let is_aligned = high_range.bits & low == 0;
        if rest_range.max <= low && (is_aligned || !carries) {
            return Some(high >> amount);
        }
        // Splitting the sum keeps an id in the form `uniform + lane part`.
        let is_scaled = high.value.is_constant() || with_constant(high, Op::Shl).is_some();
        let fits = high_range.max.checked_add(rest_range.max).is_some_and(|max| max <= ty.mask());
        (is_aligned && is_scaled && fits && x.made_by::<2>(Op::IAdd).is_some())
            .then(|| (high >> amount) + (rest >> amount))
    })
}
