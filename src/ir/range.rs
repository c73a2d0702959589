//! What is known of an integer's value: unsigned bounds, and the bits that can be set.

use super::{LANES, Op, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: u64,
    pub max: u64,
    /// The other bits are zero.
    pub bits: u64,
}

/// Every bit up to the highest that is set.
pub const fn smear(value: u64) -> u64 {
    if value == 0 { 0 } else { u64::MAX >> value.leading_zeros() }
}

impl Range {
    pub const fn full(ty: Type) -> Self {
        Self { min: 0, max: ty.mask(), bits: ty.mask() }
    }

    pub const fn exactly(value: u64) -> Self {
        Self { min: value, max: value, bits: value }
    }

    pub const fn between(min: u64, max: u64) -> Self {
        Self { min, max, bits: smear(max) }
    }

    fn with_bits(self, bits: u64) -> Self {
        let (bits, max) = (self.bits & bits, self.max.min(self.bits & bits));
        let aligned = max & u64::MAX.checked_shl(bits.trailing_zeros()).unwrap_or(0);
        Self { min: self.min.min(aligned), max: aligned, bits }
    }

    /// Where both hold. If they contradict each other, the code cannot run, and any answer will do.
    pub fn meet(self, other: Self) -> Self {
        Self::between(self.min.max(other.min), self.max.min(other.max)).with_bits(self.bits & other.bits)
    }

    /// Where either holds.
    pub fn join(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), bits: self.bits | other.bits }
    }

    pub fn single(self) -> Option<u64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn is_non_negative(self, ty: Type) -> bool {
        self.max <= ty.mask() >> 1
    }

    /// The wrapped image of exact bounds, of which the low `zeros` bits are clear.
    fn wrapped(ty: Type, min: i128, max: i128, zeros: u32) -> Self {
        let wraps_alike = min >> ty.bits() == max >> ty.bits();
        let range =
            if wraps_alike { Self::between(min as u64 & ty.mask(), max as u64 & ty.mask()) } else { Self::full(ty) };
        range.with_bits(u64::MAX.checked_shl(zeros).unwrap_or(0))
    }

    fn product(ty: Type, x: Self, y: Self) -> Self {
        let zeros = x.bits.trailing_zeros() + y.bits.trailing_zeros();
        match x.max.checked_mul(y.max) {
            Some(max) => Self::wrapped(ty, (x.min * y.min).into(), max.into(), zeros),
            None => Self::wrapped(ty, 0, i128::MAX, zeros),
        }
    }

    /// The range of an instruction's integer result on every lane, active or not, from those of its operands.
    pub fn of(op: Op, ty: Type, args: &[Range]) -> Self {
        let full = Self::full(ty);
        match (op, args) {
            (Op::Lane, _) => Self::between(0, LANES as u64 - 1),
            (Op::Ballot, _) => Self::between(0, (1 << LANES) - 1),
            (Op::BufferSize(_), _) => Self::between(0, 1 << 31),
            (Op::Load(access), _) if access.bytes < 4 => Self::between(0, (1 << (8 * access.bytes)) - 1),
            (Op::PopCount | Op::LeadingZeros, _) => Self::between(0, ty.bits().into()),
            (Op::IAbs, _) => Self::between(0, 1 << (ty.bits() - 1)),
            (Op::Select, &[_, x, y]) => x.join(y),
            (Op::Swizzle(_) | Op::Shuffle | Op::ReadFirst, &[x, ..]) => x,
            (Op::UConvert, &[x]) => Self::wrapped(ty, x.min.into(), x.max.into(), 0).with_bits(x.bits),
            (_, &[x, y]) => Self::of_binary(op, ty, x, y).unwrap_or(full),
            _ => full,
        }
    }

    fn of_binary(op: Op, ty: Type, x: Self, y: Self) -> Option<Self> {
        let wide = i128::from;
        let (either, both_non_negative) = (x.bits | y.bits, x.is_non_negative(ty) && y.is_non_negative(ty));
        let amount = y.single().map(|amount| amount as u32 % ty.bits());
        Some(match op {
            Op::IAdd => {
                let sum =
                    Self::wrapped(ty, wide(x.min) + wide(y.min), wide(x.max) + wide(y.max), either.trailing_zeros());
                if x.bits & y.bits == 0 { sum.with_bits(either) } else { sum }
            }
            Op::ISub => {
                Self::wrapped(ty, wide(x.min) - wide(y.max), wide(x.max) - wide(y.min), either.trailing_zeros())
            }
            Op::IMul => Self::product(ty, x, y),
            Op::UMulHigh => Self::between(0, ((u128::from(x.max) * u128::from(y.max)) >> ty.bits()) as u64),
            Op::UDiv if y.min > 0 => Self::between(x.min / y.max, x.max / y.min),
            Op::URem => Self::between(0, if y.min > 0 { x.max.min(y.max - 1) } else { x.max }),
            Op::SRem if x.is_non_negative(ty) => Self::between(0, x.max),
            Op::SMin if !both_non_negative => return None,
            Op::UMin | Op::SMin => Self::between(x.min.min(y.min), x.max.min(y.max)).with_bits(either),
            Op::SMax if !both_non_negative => {
                let floor = [x, y].into_iter().find(|range| range.is_non_negative(ty))?;
                Self::between(floor.min, ty.mask() >> 1)
            }
            Op::UMax | Op::SMax => Self::between(x.min.max(y.min), x.max.max(y.max)).with_bits(either),
            Op::And => Self::between(0, x.max.min(y.max)).with_bits(x.bits & y.bits),
            Op::Or => Self::between(x.min.max(y.min), either).with_bits(either),
            Op::Xor => Self::between(0, either).with_bits(either),
            Op::Shl => match amount {
                Some(amount) => Self::product(ty, x, Self::exactly(1 << amount)).with_bits(x.bits << amount),
                None if y.max < ty.bits().into() => Self::product(ty, x, Self::between(1 << y.min, 1 << y.max)),
                None => return None,
            },
            Op::UShr => match amount {
                Some(amount) => Self::between(x.min >> amount, x.max >> amount).with_bits(x.bits >> amount),
                None => Self::between(0, x.max),
            },
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Constant, Signature, scalar};

    /// A few bytes, and the tightest range that holds them.
    fn sample(rng: &mut fastrand::Rng) -> (Vec<u64>, Range) {
        let (mask, start) = (rng.u64(..256) | rng.u64(..256), rng.u64(..256) >> rng.u32(..8));
        let values: Vec<u64> = (0..rng.u64(1..5)).map(|_| (start + rng.u64(..20)) & mask).collect();
        let range = values.iter().map(|&value| Range::exactly(value)).reduce(Range::join).unwrap();
        (values, range)
    }

    #[test]
    fn a_range_holds_every_result() {
        let mut rng = fastrand::Rng::with_seed(1);
        let is_binary =
            |op: &Op| matches!(op.info().signature, Signature::Int(2) | Signature::Bits(2) | Signature::Shift);
        for op in Op::plain().filter(is_binary).flat_map(|op| [op; 500]) {
            let ((xs, x_range), (ys, y_range)) = (sample(&mut rng), sample(&mut rng));
            let range = Range::of(op, Type::I8, &[x_range, y_range]);
            for args in xs.iter().flat_map(|&x| ys.iter().map(move |&y| [x, y])) {
                let result =
                    scalar::evaluate(op, Type::I8, &args.map(|bits| Constant::new(Type::I8, bits))).unwrap().bits;
                let holds = (range.min..=range.max).contains(&result) && result & !range.bits == 0;
                assert!(holds, "{op:?} of {args:?} is {result}, outside {range:?}");
            }
        }
    }
}
