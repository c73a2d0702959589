//! Finds a matrix in the memory that it came from, which saves a product a copy.

use rustc_hash::FxHashMap;

use super::product::{Operand, to_operand};
use super::staged::Staged;
use crate::ir::{Effect, Expr, Local, Op, Type, Value, Values};

/// How many instructions back a matrix may have been read from its variable.
const FURTHEST_READ: usize = 1024;

/// The matrices that the open block has loaded.
#[derive(Default)]
pub struct Loaded<'b> {
    /// The rows, whether their copy was widened as signed, and the copy.
    copies: Vec<(Values<'b>, bool, Staged<'b>)>,
    /// What private variables hold, since compilers pass each loaded matrix through one or two.
    held: FxHashMap<(Local, Value), Expr<'b>>,
}

impl<'b> Loaded<'b> {
    /// For where control may have come another way, or another subgroup may have used the scratch memory.
    pub fn forget(&mut self) {
        if !self.copies.is_empty() {
            *self = Self::default();
        }
    }

    pub fn held(&self, local: Local, index: Expr<'b>) -> Option<Expr<'b>> {
        self.held.get(&(local, index.value)).copied()
    }

    pub fn note_store(&mut self, local: Local, index: Expr<'b>, value: Expr<'b>) {
        let in_range = || index.as_bits().is_some_and(|known| known < index.b.function().local(local).len.into());
        if !self.copies.is_empty() && in_range() {
            self.held.insert((local, index.value), value);
        } else {
            self.held.clear();
        }
    }

    pub(super) fn note_copy(&mut self, rows: &[Expr<'b>], signed: bool, copy: Staged<'b>) {
        self.copies.push((rows.into(), signed, copy));
    }

    pub(super) fn operand(&self, rows: &[Expr<'b>], signed: bool, may_read_again: bool) -> Operand<'b> {
        let is_float = rows[0].ty().is_float();
        let copy = self.copies.iter().rev().take(8).find(|copy| copy.0[..] == *rows && (copy.1 == signed || is_float));
        let staged = match copy {
            Some(&(_, _, copy)) => copy,
            None if may_read_again && let Some((local, start)) = variable_of(rows) => {
                return Operand::Variable { local, start, signed };
            }
            None => Staged::holding(rows, |row| to_operand(row, signed)),
        };
        Operand::Staged(staged, if is_float { Type::F32 } else { Type::I32 })
    }
}

/// The array that the rows were read from, and the index of the first, if it still holds them. One with constant
/// indices is left to become registers.
fn variable_of<'b>(rows: &[Expr<'b>]) -> Option<(Local, Expr<'b>)> {
    let b = rows[0].b;
    let Op::Get(local) = b.function().op(rows[0].value)? else { return None };
    let [start] = rows[0].made_by(Op::Get(local)).filter(|[start]| !start.value.is_constant())?;
    (0u32..).zip(rows).all(|(number, row)| row.made_by(Op::Get(local)) == Some([start + number])).then_some(())?;
    let function = b.function();
    let since = rows.iter().map(|row| row.value.index()).min()?..function.len();
    let may_change = |op: Op| op == Op::Set(local) || op == Op::Clear(local) || op.effect() == Effect::Control;
    let still_holds =
        since.len() <= FURTHEST_READ && !since.map(|at| function.inst(Value::inst(at)).op).any(may_change);
    still_holds.then_some((local, start))
}
