//! How a value differs from lane to lane, and how each op changes that.

use crate::ir::{LANES, Op};

/// Larger strides could overflow a span, and are of no use to memory accesses.
const MAX_STRIDE: i64 = 1 << 20;
/// Capping known alignment lets loops settle in few rounds.
const MAX_ALIGN: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The value is kept as one scalar for each row.
    Exact,
    /// The pattern often holds, so it is worth a test at run time.
    Likely,
    /// It holds if a factor is one, as for a tensor's innermost stride and unlike the length of a matrix's rows.
    Doubtful,
    Varying,
}

/// The lanes form one row of 16, two of 8 or four of 4, and along a row the value grows by `stride`. Only `I32` values have
/// shapes between uniform and varying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub certainty: Certainty,
    pub rows: u8,
    pub stride: i32,
    /// Trailing zero bits of each row's first value.
    align: u8,
}

impl Shape {
    pub const UNIFORM: Self = Self { certainty: Certainty::Exact, rows: 1, stride: 0, align: 0 };
    pub const VARYING: Self = Self { certainty: Certainty::Varying, ..Self::UNIFORM };

    pub const PER_QUAD: Self = Self { rows: 4, ..Self::UNIFORM };

    fn new(certainty: Certainty, rows: u8, stride: i64, align: u32) -> Self {
        if certainty == Certainty::Varying || stride.abs() > MAX_STRIDE {
            return Self::VARYING;
        }
        let align = if certainty == Certainty::Exact { align.min(MAX_ALIGN) as u8 } else { 0 };
        Self { certainty, rows, stride: stride as i32, align }
    }

    pub fn in_rows(rows: u8, stride: i32) -> Self {
        Self::new(Certainty::Exact, rows, stride.into(), 0)
    }

    pub fn of_constant(bits: u64) -> Self {
        Self::new(Certainty::Exact, 1, 0, bits.trailing_zeros())
    }

    /// The fewest rows along which these values grow evenly, and by how much.
    pub fn fewest_rows(lanes: &[u32; LANES]) -> Option<(u8, i32)> {
        let stride = lanes[1].wrapping_sub(lanes[0]);
        let steps = |row: &[u32]| row.array_windows().all(|[this, next]| next.wrapping_sub(*this) == stride);
        let rows = [1, 2, 4].into_iter().find(|&rows| lanes.chunks(LANES / usize::from(rows)).all(steps))?;
        Some((rows, stride as i32))
    }

    pub fn of_lanes(lanes: &[u32; LANES]) -> Self {
        // In four rows, only the words of a quad are worth their four scalars.
        let pays = |&(rows, _): &(u8, i32)| rows < 4 || lanes.chunks(4).all(|quad| quad == [0, 4, 8, 12]);
        let Some((rows, stride)) = Self::fewest_rows(lanes).filter(pays) else { return Self::VARYING };
        let firsts = lanes.iter().step_by(LANES / usize::from(rows)).fold(0, |all, first| all | first);
        Self::new(Certainty::Exact, rows, stride.into(), firsts.trailing_zeros())
    }

    pub fn is_exact(self) -> bool {
        self.certainty == Certainty::Exact
    }

    /// Trailing zero bits of each row's first value.
    pub fn alignment(self) -> u32 {
        self.align.into()
    }

    pub fn may_be_scattered(self) -> bool {
        self.certainty >= Certainty::Doubtful
    }

    pub fn is_uniform(self) -> bool {
        self.is_exact() && self.rows == 1 && self.stride == 0
    }

    pub fn row_lanes(self) -> usize {
        LANES / usize::from(self.rows)
    }

    pub fn likely(self) -> Self {
        Self::new(self.certainty.max(Certainty::Likely), self.rows, self.stride.into(), 0)
    }

    fn with_rows(self, rows: u8) -> Self {
        let split = rows > self.rows;
        let align = if split { (self.stride * LANES as i32 / i32::from(rows)).trailing_zeros() } else { MAX_ALIGN };
        Self::new(self.certainty, self.rows.max(rows), self.stride.into(), align.min(self.align.into()))
    }

    fn join(self, other: Self, stride: i64, align: fn(u32, u32) -> u32) -> Self {
        let (a, b) = (self.with_rows(other.rows), other.with_rows(self.rows));
        Self::new(a.certainty.max(b.certainty), a.rows, stride, align(a.align.into(), b.align.into()))
    }

    /// The shape of a value that is one or the other, on all lanes alike.
    pub fn meet(self, other: Self) -> Self {
        if self.stride == other.stride { self.join(other, self.stride.into(), u32::min) } else { Self::VARYING }
    }

    /// One or the other on each lane, where a flat operand is the exception, as in a clamp.
    pub fn mostly(self, other: Self) -> Self {
        let stride = if self.stride == 0 { other.stride } else { self.stride };
        let agree = other.stride == 0 || other.stride == stride;
        if agree { self.join(other, stride.into(), u32::min).likely() } else { Self::VARYING }
    }

    /// Tries `rule` on whole and on half rows. It gets the bits that count the lanes of a row, where no carry leaves them.
    fn by_lane_bits(self, rule: impl Fn(Self, u32) -> Option<Self>) -> Option<Self> {
        let stride = u32::try_from(self.stride).ok().filter(|stride| stride.is_power_of_two())?;
        [self, self.with_rows(2)].into_iter().find_map(|shape| {
            let span = stride * shape.row_lanes() as u32;
            (u32::from(shape.align) >= span.trailing_zeros()).then(|| rule(shape, span - stride))?
        })
    }

    /// Whether all lanes are below `limit` or none is: they fill an aligned span, which the limit cannot fall inside.
    pub fn stays_on_one_side(self, limit: Self) -> bool {
        let span = u32::try_from(self.stride).unwrap_or(0) * LANES as u32;
        let is_aligned = span.is_power_of_two() && u32::from(self.align.min(limit.align)) >= span.trailing_zeros();
        self.is_exact() && self.rows == 1 && limit.is_uniform() && is_aligned
    }

    fn with_stride(self, stride: i32, align: u32) -> Self {
        Self::new(self.certainty, self.rows, stride.into(), align)
    }
}

/// The shape of a lane-wise op on two `I32`s, given the second's value if that is constant. Where the result is exact,
/// each row's first value is the op applied to the operands' first values.
pub fn of_binary(op: Op, a: Shape, b: Shape, constant: Option<u32>) -> Shape {
    let (stride_a, stride_b) = (i64::from(a.stride), i64::from(b.stride));
    let flat = a.stride == 0 && b.stride == 0;
    let exact = match (op, constant) {
        (Op::IAdd, _) => Some(a.join(b, stride_a + stride_b, u32::min)),
        (Op::ISub, _) => Some(a.join(b, stride_a - stride_b, u32::min)),
        (Op::IMul, Some(factor)) => Some(a.join(b, stride_a * i64::from(factor as i32), |x, y| x + y)),
        (Op::Shl, Some(amount)) => {
            return of_binary(Op::IMul, a, Shape::of_constant(1 << (amount % 32)), Some(1 << (amount % 32)));
        }
        (Op::IMul, _) if flat => Some(a.join(b, 0, |x, y| x + y)),
        (Op::And, _) if flat => Some(a.join(b, 0, u32::max)),
        (Op::Shl, _) if flat => Some(a.join(b, 0, |x, _| x)),
        (Op::Or | Op::Xor | Op::UMin | Op::UMax | Op::SMin | Op::SMax, _) if flat => Some(a.join(b, 0, u32::min)),
        _ if flat => Some(a.join(b, 0, |_, _| 0)),
        (Op::And, Some(mask)) => a.by_lane_bits(|a, bits| match mask & bits {
            0 => Some(a.with_stride(0, mask.trailing_zeros().max(a.align.into()))),
            kept => (kept == bits).then_some(a),
        }),
        (Op::UShr | Op::SShr, Some(amount @ 0..32)) => a.by_lane_bits(|a, bits| {
            let whole = a.stride.trailing_zeros() >= amount;
            let align = u32::from(a.align).saturating_sub(amount);
            (whole || bits >> amount == 0).then(|| a.with_stride(a.stride >> amount, align))
        }),
        (Op::Or | Op::Xor, _) if a.stride == 0 || b.stride == 0 => {
            let (counter, other) = if b.stride == 0 { (a, b) } else { (b, a) };
            let clear = |counter: Shape, bits: u32| {
                (other.is_exact() && bits >> other.align == 0)
                    .then(|| counter.join(other, counter.stride.into(), u32::min))
            };
            counter.by_lane_bits(clear)
        }
        _ => None,
    };
    exact.unwrap_or_else(|| guess(op, a, b, constant))
}

/// Patterns that break only now and then, such as at the end of an image row.
fn guess(op: Op, a: Shape, b: Shape, constant: Option<u32>) -> Shape {
    let short_period = |period: u32| period < 8 * a.stride.unsigned_abs();
    match (op, constant) {
        (Op::URem | Op::SRem | Op::UDiv | Op::SDiv, Some(divisor)) if short_period(divisor) => Shape::VARYING,
        (Op::UShr | Op::SShr, Some(amount)) if short_period(1 << (amount % 32)) => Shape::VARYING,
        (Op::And, Some(mask)) if mask & 7 != 7 => Shape::VARYING,
        (Op::Or | Op::Xor, Some(mask)) if mask & 7 != 0 => Shape::VARYING,
        (Op::UMin | Op::UMax | Op::SMin | Op::SMax | Op::And | Op::Or | Op::Xor, _) => a.mostly(b),
        (Op::URem | Op::SRem, _) if b.stride == 0 => a.mostly(b),
        (Op::IMul, None) if [(a, b), (b, a)].iter().any(|(x, y)| !x.is_exact() && x.stride == 1 && y.is_uniform()) => {
            Shape::new(Certainty::Doubtful, a.rows.max(b.rows), 1, 0)
        }
        (Op::UDiv | Op::SDiv | Op::UShr | Op::SShr | Op::UMulHigh | Op::SMulHigh, _) if b.stride == 0 => {
            a.join(b, 0, u32::min).likely()
        }
        _ => Shape::VARYING,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invocation_index() -> Shape {
        of_binary(Op::IAdd, Shape::of_lanes(&std::array::from_fn(|lane| lane as u32)), Shape::of_constant(48), None)
    }

    #[test]
    fn an_index_splits_into_rows_and_columns() {
        let with =
            |op, constant: u32| of_binary(op, invocation_index(), Shape::of_constant(constant.into()), Some(constant));
        let summary = |shape: Shape| (shape.is_exact(), shape.rows, shape.stride);
        assert!(with(Op::UShr, 4).is_uniform());
        assert_eq!(summary(with(Op::UShr, 3)), (true, 2, 0));
        assert_eq!(summary(with(Op::And, 7)), (true, 2, 1));
        assert_eq!(summary(with(Op::And, 31)), (true, 1, 1));
        assert_eq!(summary(with(Op::URem, 100)), (false, 1, 1));
        assert_eq!(with(Op::And, 3), Shape::VARYING);
    }
}
