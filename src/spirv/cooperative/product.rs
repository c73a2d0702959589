//! The product of two matrices, as a loop over blocks of rows.

use super::staged::Staged;
use super::{SIZE, hidden_size};
use crate::ir::{Builder, Expr, Local, Op, Type, Values, math};

/// Where a product finds the rows of a matrix.
#[derive(Clone, Copy)]
pub enum Operand<'b> {
    /// As [`to_operand`] gives them, to be read with this type.
    Staged(Staged<'b>, Type),
    Variable {
        local: Local,
        start: Expr<'b>,
        signed: bool,
    },
}

impl<'b> Operand<'b> {
    /// Widened to 32 bits.
    fn row(self, first: Expr<'b>, row: u32) -> Expr<'b> {
        match self {
            Self::Staged(staged, ty) => staged.row(ty, first, row),
            Self::Variable { local, start, signed } => widen(first.b.get(local, start + first + row), signed),
        }
    }

    fn staged(self, b: &'b Builder) -> (Staged<'b>, Type) {
        if let Self::Staged(staged, ty) = self {
            return (staged, ty);
        }
        let rows: Values = (0..SIZE).map(|row| self.row(b.u32(0), row)).collect();
        (Staged::holding(&rows, raw_word), rows[0].ty())
    }
}

fn widen(element: Expr<'_>, signed: bool) -> Expr<'_> {
    match element.ty().is_float() {
        true => element.fconvert(Type::F32),
        false if signed => element.sconvert(Type::I32),
        false => element.uconvert(Type::I32),
    }
}

/// Whatever NaN a product reads, it gives one that is settled later.
fn raw_word(wide: Expr<'_>) -> Expr<'_> {
    if wide.ty().is_float() { wide.raw_bits() } else { wide }
}

/// The word that a product reads for an element.
pub fn to_operand(element: Expr<'_>, signed: bool) -> Expr<'_> {
    raw_word(widen(element, signed))
}

/// `left * right + addend`. The sums of a block stay in registers, and each step loads one row of `right` and
/// broadcasts one element of `left` for each sum. `saturation` says whether the last addition is signed, if it saturates.
pub fn multiply_add<'b>(
    b: &'b Builder,
    [left, right, addend]: [Operand<'b>; 3],
    saturation: Option<bool>,
    block_rows: u32,
) -> Values<'b> {
    // Only memory can give all lanes one element.
    let ((left, ty), result) = (left.staged(b), Staged::new(b));
    // Widening each row once for each block beats a copy only while the blocks are few.
    let right = if SIZE / block_rows > 2 { Operand::Staged(right.staged(b).0, ty) } else { right };
    b.effect(Op::LaneFence, &[]);
    b.for_range(b.u32(0), hidden_size(b), block_rows, |block, _| {
        // The mask changes nothing, but shows that a variable's index stays in range.
        let block = block & (SIZE - block_rows);
        let start = |row| if saturation.is_some() { b.u32(0) } else { addend.row(block, row) };
        let mut sums: Values = (0..block_rows).map(start).collect();
        for k in 0..SIZE {
            let factor = right.row(b.u32(0), k);
            for (row, sum) in (0..).zip(&mut sums) {
                let element = left.element(ty, block, row, k);
                *sum = if ty.is_float() { element.fma(factor, *sum) } else { *sum + element * factor };
            }
        }
        for (row, sum) in (0..).zip(sums) {
            let sum = saturation.map_or(sum, |signed| math::saturating_add(sum, addend.row(block, row), signed));
            result.set_row(block, row, raw_word(sum));
        }
    });
    result.rows(ty, false)
}
