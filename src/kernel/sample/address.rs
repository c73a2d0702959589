//! From a coordinate to texel indices along one axis. Any coordinate, NaN included, gives indices within the level.

use ash::vk::SamplerAddressMode as Mode;

use super::source::Level;
use crate::ir::{Expr, Op, Type};

pub const SUB_TEXEL_BITS: u32 = 8;
/// One texel, in sub-texel steps.
pub const TEXEL: u32 = 1 << SUB_TEXEL_BITS;
/// Adding this to a position leaves it, rounded to a whole step, in the float's low bits: from zero up.
const ROUNDER: f32 = (1 << 23) as f32;
/// The same, for a position that may be negative.
const SIGNED_ROUNDER: f32 = 1.25 * ROUNDER;

/// What is still to be done to an axis's indices.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    /// Both are within the level, which they share if it has only one texel.
    None,
    /// The first is within the level. Past the end, the second has no weight.
    Clamped,
    /// The first is within the level. Past the end, the second is zero.
    Repeated,
    Wrap(Mode),
    /// They run from -1 to the size, and a cube's other faces supply the texels outside.
    Seam,
}

/// The one or two texels that a filter reads along an axis.
#[derive(Clone, Copy)]
pub struct Axis<'b> {
    pub first: Expr<'b>,
    /// Its low byte is the second texel's weight. `None` when there is only the first.
    pub position: Option<Expr<'b>>,
    pub size: Expr<'b>,
    pub edge: Edge,
}

/// How the second texel along an axis is found.
#[derive(Clone, Copy)]
pub enum Second {
    Indexed,
    /// It is whatever follows the first in memory, which is harmless where it has no weight.
    Following,
    /// It is [`Axis::step`] texels further on.
    Stepped,
}

#[derive(Clone, Copy)]
pub struct Addressing<'b> {
    /// Where it is false, the nearest texel is read.
    pub is_linear: Expr<'b>,
    /// Texels of no weight matter too, and so does their order.
    pub is_gather: bool,
    pub unnormalized: bool,
}

fn fract(value: Expr<'_>) -> Expr<'_> {
    value - value.floor()
}

fn modulo<'b>(index: Expr<'b>, period: Expr<'b>) -> Expr<'b> {
    let quotient = (index.signed_to_float(Type::F32) + 0.5) * (index.b.f32(1.0) / period.signed_to_float(Type::F32));
    (index - quotient.floor().to_signed(Type::I32) * period).umin(period - 1)
}

impl<'b> Axis<'b> {
    /// An index that is known to be within the level.
    pub fn single(index: Expr<'b>) -> Self {
        Axis { first: index, position: None, size: index.b.u32(0), edge: Edge::None }
    }

    pub fn taps(&self) -> usize {
        1 + usize::from(self.position.is_some())
    }

    /// The second texel's weight, below [`TEXEL`].
    pub fn fraction(&self) -> Option<Expr<'b>> {
        self.position.map(|position| position & (TEXEL - 1))
    }

    /// One, unless the level has only one texel.
    pub fn step(&self) -> Expr<'b> {
        (self.size - 1).umin(1)
    }

    /// The index of the first or the second texel.
    pub fn index(&self, tap: usize) -> Expr<'b> {
        let (index, size) = (self.first + tap, self.size);
        match (self.edge, tap) {
            (Edge::Seam, _) | (Edge::None | Edge::Clamped | Edge::Repeated, 0) => index,
            (Edge::None, _) => self.first + self.step(),
            (Edge::Clamped, _) => index.umin(size - 1),
            (Edge::Repeated, _) => index.umin(index - size),
            (Edge::Wrap(Mode::REPEAT), _) => modulo(index, size),
            (Edge::Wrap(Mode::MIRRORED_REPEAT), _) => {
                let index = modulo(index, size * 2);
                index.umin(size * 2 - 1 - index)
            }
            (Edge::Wrap(Mode::MIRROR_CLAMP_TO_EDGE), _) => index.smax(!index).smin(size - 1),
            (Edge::Wrap(Mode::CLAMP_TO_BORDER), _) => index.umin(size - 1),
            (Edge::Wrap(_), _) => index.sclamp(0, size - 1),
        }
    }

    pub fn is_border(&self, tap: usize) -> Expr<'b> {
        match self.edge {
            Edge::Wrap(Mode::CLAMP_TO_BORDER) => (self.first + tap).differs(self.index(tap)),
            _ => self.first.b.bool(false),
        }
    }

    /// A cheaper axis that stays within the level, and the lanes on which it is not the same as this one.
    pub fn away_from_edges(&self, second: Second) -> (Self, Expr<'b>) {
        let last = self.size - 1;
        match (self.edge, second) {
            (Edge::Clamped | Edge::Repeated, Second::Stepped) => (*self, self.first.equals(last.umax(1))),
            (Edge::Repeated, Second::Following) => (*self, self.first.equals(last)),
            (Edge::None | Edge::Clamped | Edge::Repeated, _) => (*self, self.first.b.bool(false)),
            (Edge::Wrap(_) | Edge::Seam, _) => {
                let first = self.first.umin(self.size - self.size.umin(self.taps()));
                (Axis { first, edge: Edge::None, ..*self }, first.differs(self.first))
            }
        }
    }
}

impl<'b> Addressing<'b> {
    /// `edge` is `Wrap` or `Seam`.
    pub fn axis(&self, level: &Level<'b>, axis: usize, coordinate: Expr<'b>, offset: Expr<'b>, edge: Edge) -> Axis<'b> {
        let size = level.extent[axis];
        let scale = if self.unnormalized { size.b.f32(1.0) } else { level.float_extent[axis] };
        let (last, offset) = (level.float_extent[axis] - 1.0, Some(offset).filter(|it| it.as_bits() != Some(0)));
        if self.is_linear.as_bits() == Some(0) {
            let (first, edge) = nearest(coordinate, [scale, last], offset, edge);
            return Axis { first, position: None, size, edge };
        }
        let (position, first, edge) = self.linear(coordinate, [scale * TEXEL, last * TEXEL], offset, edge);
        // Unsigned, -1 is the largest index, and so wraps to the last texel.
        let first = if edge == Edge::Repeated { first.umin(size - 1) } else { first };
        Axis { first, position: Some(self.is_linear.select(position, 0)), size, edge }
    }

    /// The position and its whole part. `scale` and `last` count sub-texel steps.
    fn linear(
        &self,
        at: Expr<'b>,
        [scale, last]: [Expr<'b>; 2],
        offset: Option<Expr<'b>>,
        edge: Edge,
    ) -> (Expr<'b>, Expr<'b>, Edge) {
        let b = at.b;
        let centred =
            |at: Expr<'b>, bias: f32| at.fma(scale, self.is_linear.select(b.f32(bias - TEXEL as f32 / 2.0), bias));
        let bounded = |at, edge| {
            let position = centred(at, SIGNED_ROUNDER).raw_bits();
            (position, (position >> SUB_TEXEL_BITS) - (SIGNED_ROUNDER.to_bits() >> SUB_TEXEL_BITS), edge)
        };
        let clamped = |at| {
            let position = centred(at, ROUNDER).fclamp(ROUNDER, last + ROUNDER).raw_bits();
            (position, position.unary(Op::ShuffleBytes([1, 2, 4, 4])), Edge::Clamped)
        };
        let is_plain = offset.is_none() && !self.is_gather;
        match edge {
            Edge::Seam => bounded(at.fclamp(0.0, 1.0), edge),
            Edge::Wrap(Mode::REPEAT) if offset.is_none() => bounded(fract(at), Edge::Repeated),
            Edge::Wrap(Mode::CLAMP_TO_EDGE) if is_plain => clamped(at),
            Edge::Wrap(Mode::MIRROR_CLAMP_TO_EDGE) if is_plain => clamped(at.abs()),
            Edge::Wrap(Mode::MIRRORED_REPEAT) if is_plain => clamped((at * 0.5).round_even().fma(-2.0, at).abs()),
            _ => {
                let position = floor(centred(within_period(at, edge), 0.5));
                (position, position.sshr(SUB_TEXEL_BITS) + offset.unwrap_or(b.u32(0)), edge)
            }
        }
    }
}

fn within_period(coordinate: Expr<'_>, edge: Edge) -> Expr<'_> {
    match edge {
        Edge::Wrap(Mode::REPEAT) => fract(coordinate),
        Edge::Wrap(Mode::MIRRORED_REPEAT) => fract(coordinate * 0.5) * 2.0,
        _ => coordinate,
    }
}

/// Saturates far enough from overflow that an offset can be added.
fn floor(value: Expr<'_>) -> Expr<'_> {
    value.fclamp(-(1 << 30), 1 << 30).floor().to_signed(Type::I32)
}

fn nearest<'b>(at: Expr<'b>, [scale, last]: [Expr<'b>; 2], offset: Option<Expr<'b>>, edge: Edge) -> (Expr<'b>, Edge) {
    let texels = within_period(at, edge) * scale;
    match (edge, offset) {
        (Edge::Wrap(Mode::REPEAT), None) => (texels.fmin(last).to_signed(Type::I32), Edge::None),
        (Edge::Wrap(Mode::CLAMP_TO_EDGE), None) => (texels.fclamp(0.0, last).to_signed(Type::I32), Edge::None),
        _ => (floor(texels) + offset.unwrap_or(at.b.u32(0)), edge),
    }
}
