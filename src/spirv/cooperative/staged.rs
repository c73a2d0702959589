//! A matrix in scratch memory, with a word for each element.

use super::SIZE;
use crate::ir::{AccessFlags, Builder, Expr, Op, Type, Values};

const ROW_BYTES: u32 = 4 * SIZE;
const FLAGS: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);

/// A row's number comes in two parts, `first + row`, so that neighbouring rows share an address.
#[derive(Clone, Copy)]
pub struct Staged<'b>(Expr<'b>);

impl<'b> Staged<'b> {
    pub fn new(b: &'b Builder) -> Self {
        Self(b.scratch(SIZE * ROW_BYTES))
    }

    pub fn holding(rows: &[Expr<'b>], word: impl Fn(Expr<'b>) -> Expr<'b>) -> Self {
        let (b, staged) = (rows[0].b, Self::new(rows[0].b));
        (0..).zip(rows).for_each(|(row, &value)| staged.set_row(b.u32(0), row, word(value)));
        staged
    }

    pub fn rows(self, ty: Type, transposed: bool) -> Values<'b> {
        let b = self.0.b;
        b.effect(Op::LaneFence, &[]);
        let column = |column| self.element(ty, b.lane(), 0, column);
        (0..SIZE).map(|row| if transposed { column(row) } else { self.row(ty, b.u32(0), row) }).collect()
    }

    pub fn row(self, ty: Type, first: Expr<'b>, row: u32) -> Expr<'b> {
        self.load(ty, row_offset(first, row))
    }

    pub fn element(self, ty: Type, first: Expr<'b>, row: u32, column: u32) -> Expr<'b> {
        self.load(ty, first * ROW_BYTES + (row * ROW_BYTES + column * 4))
    }

    pub fn set_row(self, first: Expr<'b>, row: u32, word: Expr<'b>) {
        first.b.store(FLAGS, self.0, row_offset(first, row), true, word);
    }

    /// Only the operands and sums of a product are read as floats.
    fn load(self, ty: Type, offset: Expr<'b>) -> Expr<'b> {
        offset.b.load(ty, if ty.is_float() { FLAGS | AccessFlags::UNSETTLED } else { FLAGS }, self.0, offset, true)
    }
}

fn row_offset(first: Expr<'_>, row: u32) -> Expr<'_> {
    first * ROW_BYTES + first.b.lane() * 4 + row * ROW_BYTES
}
