//! Positions in memory, and the guards that keep every access inside it.
//!
//! A guard compares an index, never a product that may have wrapped. In a buffer, the first variable index is compared
//! with the number of elements that the buffer has room for, which is uniform; that is the whole guard of most accesses.

use super::types::MatrixLayout;
use crate::ir::probe::Space;
use crate::ir::{AccessFlags, Expr, Op, Type};

/// No memory with a size is larger.
const MAX_BYTES: u64 = 1 << 31;

/// The part of an offset that is not constant.
#[derive(Clone, Copy)]
enum Variable<'b> {
    None,
    /// One index that has not been checked yet.
    Index {
        index: Expr<'b>,
        stride: u32,
    },
    /// Where the guard holds, `offset` is at most `reach`.
    Bounded {
        offset: Expr<'b>,
        reach: u64,
    },
    Any(Expr<'b>),
}

#[derive(Clone, Copy)]
pub struct Region<'b> {
    pub space: Space,
    pub flags: AccessFlags,
    pub base: Expr<'b>,
    /// The bytes that may be touched from the base on. A device address has no such limit.
    pub size: Option<Expr<'b>>,
    /// Of the matrices in the struct member that the position is in.
    pub matrix: Option<MatrixLayout>,
    variable: Variable<'b>,
    constant: u32,
    guard: Expr<'b>,
}

/// An index of any size as an `I32`, which is out of every range if the index does not fit.
pub fn narrow_index(index: Expr<'_>) -> Expr<'_> {
    match index.ty() {
        Type::I64 => index.umin(u32::MAX).uconvert(Type::I32),
        _ => index.sconvert(Type::I32),
    }
}

impl<'b> Region<'b> {
    pub fn new(space: Space, flags: AccessFlags, base: Expr<'b>, size: Option<Expr<'b>>) -> Self {
        Self { space, flags, base, size, matrix: None, variable: Variable::None, constant: 0, guard: base.b.bool(true) }
    }

    /// Moves on by an unchecked number of bytes, which may be negative.
    pub fn displace(&mut self, bytes: Expr<'b>) {
        self.variable = Variable::Any(self.checked_offset() + bytes + std::mem::take(&mut self.constant));
    }

    pub fn skip(&mut self, bytes: u64) {
        match u64::from(self.constant).saturating_add(bytes) {
            total @ ..MAX_BYTES => self.constant = total as u32,
            _ if self.size.is_none() => self.base = self.base + bytes,
            _ => self.guard = self.base.b.bool(false),
        }
    }

    /// Moves to an element of a sequence. With `elastic`, an index past the declared length still counts if the memory
    /// has room: applications declare buffer arrays of one element and mean any number.
    pub fn index(&mut self, index: Expr<'b>, stride: u32, length: Option<u32>, elastic: bool) {
        if self.size.is_none() {
            return self.index_unchecked(index, stride);
        }
        let index = narrow_index(index);
        let first = elastic && self.space != Space::Shared && stride > 0 && matches!(self.variable, Variable::None);
        let count = length.filter(|_| !first).unwrap_or(MAX_BYTES.div_ceil(stride.max(1).into()) as u32);
        let reach = u64::from(count - 1) * u64::from(stride);
        self.variable = match (index.as_bits(), self.variable) {
            (Some(known), _) => {
                return self.skip(if known < count.into() { known * u64::from(stride) } else { u64::MAX });
            }
            _ if first => Variable::Index { index, stride },
            (_, Variable::None) => Variable::Bounded { offset: index * stride, reach },
            (_, Variable::Bounded { offset, reach: outer }) => {
                Variable::Bounded { offset: offset + index * stride, reach: outer.saturating_add(reach) }
            }
            _ => Variable::Any(self.checked_offset() + index * stride),
        };
        if !first {
            self.guard = self.guard & index.ult(count);
        }
    }

    /// Keeps the base uniform where it can, by putting a 32-bit index in the offset.
    fn index_unchecked(&mut self, index: Expr<'b>, stride: u32) {
        let widened = index.made_by(Op::UConvert).or(index.made_by(Op::SConvert));
        let narrow = widened.map(|[narrow]| narrow).filter(|narrow| narrow.ty() == Type::I32).unwrap_or(index);
        match index.as_constant() {
            Some(known) => self.skip((known.signed() as u64).wrapping_mul(stride.into())),
            None if narrow.ty() == Type::I64 => self.base = self.base + narrow * stride,
            None => self.variable = Variable::Any(self.variable_offset() + narrow.sconvert(Type::I32) * stride),
        }
    }

    /// Moves to another element of the array that holds the position, backwards if `count` is negative.
    pub fn step_over(&mut self, count: Expr<'b>, stride: u32) {
        if self.size.is_none() {
            return self.index_unchecked(count, stride);
        }
        if count.as_bits() != Some(0) {
            let count = count.sconvert(count.ty().max(Type::I32));
            self.guard = self.guard & count.abs().ult(MAX_BYTES / u64::from(stride.max(1)));
            self.displace(count.uconvert(Type::I32) * stride);
        }
    }

    fn variable_offset(&self) -> Expr<'b> {
        match self.variable {
            Variable::None => self.base.b.u32(0),
            Variable::Index { index, stride } => index * stride,
            Variable::Bounded { offset, .. } | Variable::Any(offset) => offset,
        }
    }

    /// The variable offset, after making sure that it has not wrapped.
    fn checked_offset(&mut self) -> Expr<'b> {
        if let Variable::Index { index, stride } = self.variable {
            self.guard = self.guard & index.ult(MAX_BYTES.div_ceil(stride.into()));
        }
        self.variable_offset()
    }

    /// The offset of what lies `bytes` further on. The constant comes last, so that neighbouring accesses group.
    pub fn offset(&self, bytes: u32) -> Expr<'b> {
        self.variable_offset() + self.constant.wrapping_add(bytes)
    }

    /// The bytes from the position to the end of the memory, if that has a size.
    pub fn bytes_left(&self) -> Option<Expr<'b>> {
        self.size.map(|size| size.umax(self.offset(0)) - self.offset(0))
    }

    /// Whether all of the next `bytes` may be touched.
    pub fn guard(&self, bytes: u32) -> Expr<'b> {
        let Some(size) = self.size else { return self.guard };
        let last = self.constant + (bytes.max(1) - 1);
        let starts = || size.umax(last) - last;
        self.guard
            & match self.variable {
                Variable::None => size.ugt(last),
                Variable::Index { index, stride } => index.ult((starts() + (stride - 1)) / stride),
                Variable::Bounded { reach, .. } if size.as_bits() > Some(reach.saturating_add(last.into())) => {
                    return self.guard;
                }
                Variable::Bounded { offset, .. } | Variable::Any(offset) => offset.ult(starts()),
            }
    }

    pub fn address(&self) -> Expr<'b> {
        self.base + self.offset(0).sconvert(Type::I64)
    }

    /// The size, or zero if an index on the way here was out of range.
    pub fn reachable_size(mut self) -> Option<Expr<'b>> {
        self.checked_offset();
        self.size.map(|size| self.guard.select(size, 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Builder;

    fn in_range(size: u32, index: u32) -> bool {
        let b = Builder::new();
        let mut region = Region::new(Space::Buffer, AccessFlags::SAFE, b.u64(0), Some(b.u32(size)));
        region.variable = Variable::Index { index: b.u32(index), stride: 32 };
        region.skip(16);
        region.guard(12) == b.bool(true)
    }

    #[test]
    fn an_access_is_in_range_exactly_when_its_last_byte_is() {
        assert_eq!([0, 27, 28].map(|size| in_range(size, 0)), [false, false, true]);
        assert_eq!([59, 60].map(|size| in_range(size, 1)), [false, true]);
        assert_eq!([(1 << 26) - 1, 1 << 26].map(|index| in_range(1 << 31, index)), [true, false]);
    }

    #[test]
    fn a_wild_index_does_not_wrap_into_range() {
        assert!([1 << 27, 1 << 31, u32::MAX].iter().all(|&index| !in_range(4096, index)));
    }
}
