//! Reductions, scans and derivatives across the lanes of a subgroup, written in IR.

use super::{Expr, LANES, Op, Type, math};

/// An associative operation with an identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Combiner(pub Op);

impl Combiner {
    fn apply<'b>(self, x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
        match self.0 {
            Op::FMin => math::min_number(x, y),
            Op::FMax => math::max_number(x, y),
            op => x.binary(op, y),
        }
    }

    pub fn identity(self, like: Expr<'_>) -> Expr<'_> {
        let (b, ty) = (like.b, like.ty());
        match self.0 {
            Op::IMul => b.bits(ty, 1),
            Op::And | Op::UMin => b.bits(ty, u64::MAX),
            Op::SMin => b.bits(ty, ty.mask() >> 1),
            Op::SMax => b.bits(ty, !(ty.mask() >> 1)),
            Op::FMul => b.float(ty, 1.0),
            Op::FMin => b.float(ty, f64::INFINITY),
            Op::FMax => b.float(ty, f64::NEG_INFINITY),
            _ => b.zero(ty),
        }
    }

    fn of_active_lanes(self, x: Expr<'_>) -> Expr<'_> {
        x.b.active().select(x, self.identity(x))
    }

    /// Over the active lanes of each cluster, whose size is a power of two. Uniform for the whole subgroup.
    pub fn reduce(self, x: Expr<'_>, cluster: usize) -> Expr<'_> {
        let step = |x, distance: usize| self.apply(x, Expr::swizzle(x, |lane| lane ^ distance));
        // The longest distance comes first: it pairs whole registers, and halves the work that is left.
        let total = distances(cluster).rev().fold(self.of_active_lanes(x), step);
        if cluster >= LANES { total.read_first() } else { total }
    }

    /// Over the active lanes below each lane, and the lane itself if `inclusive`.
    pub fn scan(self, x: Expr<'_>, inclusive: bool) -> Expr<'_> {
        let identity = self.identity(x);
        let from_below = |x, distance: usize| {
            let moved = Expr::swizzle(x, |lane| lane.wrapping_sub(distance));
            x.b.lane().uge(distance).select(moved, identity)
        };
        let start = if inclusive { self.of_active_lanes(x) } else { from_below(self.of_active_lanes(x), 1) };
        distances(LANES).fold(start, |x, distance| self.apply(from_below(x, distance), x))
    }
}

fn distances(cluster: usize) -> impl DoubleEndedIterator<Item = usize> {
    (0..cluster.min(LANES).ilog2()).map(|level| 1 << level)
}

/// The lanes below this one, as bits.
pub fn lanes_below(lane: Expr<'_>) -> Expr<'_> {
    (lane.b.u32(1) << lane) - 1
}

/// True on the lowest active lane.
pub fn elect(lane: Expr<'_>) -> Expr<'_> {
    lane.equals(lane.read_first())
}

/// Whether a condition holds on any active lane of the quad.
pub fn quad_any(condition: Expr<'_>) -> Expr<'_> {
    ((condition.ballot() >> (condition.b.lane() & 12)) & 15).differs(0)
}

/// A direction on the screen, as the bit of the lane index that changes along it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    X = 1,
    Y = 2,
}

/// A coarse derivative is the same across its quad.
pub fn derivative(x: Expr<'_>, axis: Axis, coarse: bool) -> Expr<'_> {
    let cleared = if coarse { 3 } else { axis as usize };
    x.swizzle(|lane| (lane & !cleared) | axis as usize) - x.swizzle(|lane| lane & !cleared)
}

/// Runs an operation across lanes on a boolean's 32-bit form, and on any other value as it is.
pub fn across_lanes<'b>(x: Expr<'b>, operation: impl FnOnce(Expr<'b>) -> Expr<'b>) -> Expr<'b> {
    if x.ty() == Type::Bool { operation(x.select(x.b.u32(u32::MAX), 0)).differs(0) } else { operation(x) }
}
