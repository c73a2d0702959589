//! Operations on integers of any size that have no op of their own.

use crate::ir::{Expr, Type};

/// The low `count` bits set, for an `I32` count up to the size of `ty`.
fn low_bits<'b>(ty: Type, count: Expr<'b>) -> Expr<'b> {
    let ones = count.b.bits(ty, u64::MAX);
    count.ult(ty.bits()).select(!(ones << count), ones)
}

pub fn bit_field_insert<'b>(base: Expr<'b>, insert: Expr<'b>, offset: Expr<'b>, count: Expr<'b>) -> Expr<'b> {
    let field = low_bits(base.ty(), count) << offset;
    (base & !field) | ((insert << offset) & field)
}

pub fn bit_field_extract<'b>(base: Expr<'b>, offset: Expr<'b>, count: Expr<'b>, signed: bool) -> Expr<'b> {
    if !signed {
        return (base >> offset) & low_bits(base.ty(), count);
    }
    let spare = base.b.u32(base.ty().bits()) - count;
    count.differs(0).select((base << (spare - offset)).sshr(spare), 0)
}

pub fn reverse_bits(x: Expr<'_>) -> Expr<'_> {
    (0..x.ty().bits().ilog2()).map(|level| 1u32 << level).fold(x, |x, width| {
        let lower_halves = u64::MAX / ((1 << width) + 1);
        ((x >> width) & lower_halves) | ((x & lower_halves) << width)
    })
}

/// The number of the lowest set bit, or -1.
pub fn find_lsb(x: Expr<'_>) -> Expr<'_> {
    find_msb(x & -x)
}

/// The number of the highest set bit, or -1.
pub fn find_msb(x: Expr<'_>) -> Expr<'_> {
    x.b.bits(x.ty(), (x.ty().bits() - 1).into()) - x.leading_zeros()
}

/// The remainder that has the divisor's sign.
pub fn signed_modulo<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    match y.as_constant().map(|constant| constant.signed()) {
        Some(positive @ 1..) if positive.count_ones() == 1 => x & (positive - 1),
        Some(1..) => x.srem(y) + (x.srem(y).sshr(x.ty().bits() - 1) & y),
        _ => {
            let remainder = x.srem(y);
            (remainder.differs(0) & (remainder ^ y).slt(0)).select(remainder + y, remainder)
        }
    }
}

pub fn saturating_add<'b>(x: Expr<'b>, y: Expr<'b>, signed: bool) -> Expr<'b> {
    if !signed {
        return x.umin(!y) + y;
    }
    let (sum, ty) = (x + y, x.ty());
    let limit = x.sshr(ty.bits() - 1) ^ (ty.mask() >> 1);
    ((sum ^ x) & (sum ^ y)).slt(0).select(limit, sum)
}
