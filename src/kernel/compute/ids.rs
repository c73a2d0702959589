//! Invocation ids, kept as a uniform part plus a pattern of lanes so that the JIT sees their strides.

use crate::ir::{Expr, LANES};

/// `uniform + lanes`, where `lanes` is below `range`. A range of zero means that nothing is known.
#[derive(Clone, Copy)]
pub struct Index<'b> {
    uniform: Expr<'b>,
    lanes: Expr<'b>,
    range: u32,
}

impl<'b> Index<'b> {
    pub fn uniform(uniform: Expr<'b>) -> Self {
        Self { uniform, lanes: uniform.b.u32(0), range: 1 }
    }

    pub fn varying(lanes: Expr<'b>) -> Self {
        Self { uniform: lanes.b.u32(0), lanes, range: 0 }
    }

    /// Sixteen numbers from `first`, which is a multiple of 16.
    pub fn consecutive(first: Expr<'b>) -> Self {
        Self { uniform: first, lanes: first.b.lane(), range: LANES as u32 }
    }

    pub fn value(self) -> Expr<'b> {
        self.plus(self.uniform.b.u32(0))
    }

    pub fn plus(self, uniform: Expr<'b>) -> Expr<'b> {
        (uniform + self.uniform) + self.lanes
    }

    /// The quotient and the remainder.
    pub fn divide(self, divisor: u32) -> (Self, Self) {
        let Self { uniform, lanes, range } = self;
        let zero = uniform.b.u32(0);
        if range != 0 && divisor.is_multiple_of(range) {
            (Self::uniform(uniform / divisor), Self { uniform: uniform % divisor, lanes, range })
        } else if range != 0 && range.is_multiple_of(divisor) {
            let quotient = Self { uniform: uniform / divisor, lanes: lanes / divisor, range: range / divisor };
            (quotient, Self { uniform: zero, lanes: lanes % divisor, range: divisor })
        } else {
            (Self::varying(self.value() / divisor), Self::varying(self.value() % divisor))
        }
    }

    /// The position in a box whose first axis varies fastest.
    pub fn coordinates<const N: usize>(self, size: [u32; N]) -> [Self; N] {
        let mut rest = self;
        std::array::from_fn(|axis| {
            if size[axis + 1..].iter().all(|&size| size == 1) {
                return std::mem::replace(&mut rest, Self::uniform(self.uniform.b.u32(0)));
            }
            let coordinate;
            (rest, coordinate) = rest.divide(size[axis]);
            coordinate
        })
    }
}
