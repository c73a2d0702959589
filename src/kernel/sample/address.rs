//! From a coordinate to texel indices along one axis. Any coordinate, NaN included, gives indices within the level.

use ash::vk::SamplerAddressMode as Mode;

use super::source::Level;
use crate::ir::{Expr, Type};

pub const SUB_TEXEL_BITS: u32 = 8;
/// One texel, in sub-texel steps.
pub const TEXEL: u32 = 1 << SUB_TEXEL_BITS;
/// Moves texel centres to whole numbers, and makes the floor that follows round to the nearest step.
const LINEAR_BIAS: f32 = 0.5 - TEXEL as f32 / 2.0;

/// The texels that a filter reads along one axis.
#[derive(Clone, Copy)]
pub struct Axis<'b> {
    pub index: [Expr<'b>; 2],
    /// Whether each texel is a border texel.
    pub outside: [Expr<'b>; 2],
    /// The second texel's weight, below [`TEXEL`]. `None` when there is only the first.
    pub fraction: Option<Expr<'b>>,
    /// The second texel follows the first in memory wherever it has any weight.
    pub is_contiguous: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    Mode(Mode),
    /// Indices run from -1 to the size, and the cube's other faces supply the texels outside.
    Seam,
}

#[derive(Clone, Copy)]
pub struct Addressing<'b> {
    /// Where it is false, the nearest texel is read.
    pub is_linear: Expr<'b>,
    /// Texels of no weight matter too.
    pub is_gather: bool,
    pub unnormalized: bool,
}

impl<'b> Axis<'b> {
    pub fn single(index: Expr<'b>) -> Self {
        Axis { index: [index; 2], outside: [index.b.bool(false); 2], fraction: None, is_contiguous: true }
    }

    pub fn taps(&self) -> usize {
        1 + usize::from(self.fraction.is_some())
    }
}

fn fract(value: Expr<'_>) -> Expr<'_> {
    value - value.floor()
}

fn modulo<'b>(index: Expr<'b>, period: Expr<'b>) -> Expr<'b> {
    let quotient = (index.signed_to_float(Type::F32) + 0.5) * (index.b.f32(1.0) / period.signed_to_float(Type::F32));
    (index - quotient.floor().to_signed(Type::I32) * period).umin(period - 1)
}

fn wrap<'b>(index: Expr<'b>, size: Expr<'b>, mode: Mode) -> Expr<'b> {
    match mode {
        Mode::REPEAT => modulo(index, size),
        Mode::MIRRORED_REPEAT => {
            let index = modulo(index, size * 2);
            index.umin(size * 2 - 1 - index)
        }
        Mode::MIRROR_CLAMP_TO_EDGE => index.smax(!index).smin(size - 1),
        _ => index.sclamp(0, size - 1),
    }
}

impl<'b> Addressing<'b> {
    pub fn axis(&self, level: &Level<'b>, axis: usize, coordinate: Expr<'b>, offset: Expr<'b>, edge: Edge) -> Axis<'b> {
        let (b, size) = (coordinate.b, level.extent[axis]);
        let has_two = self.is_linear.as_bits() != Some(0);
        let shift = if has_two { SUB_TEXEL_BITS } else { 0 };
        let scale = if self.unnormalized { b.f32(1.0) } else { level.float_extent[axis] } * (1u32 << shift);
        let scaled = |value: Expr<'b>| match has_two {
            true => value.fma(scale, self.is_linear.select(b.f32(LINEAR_BIAS), 0.0)),
            false => value * scale,
        };
        let floor = |value: Expr<'b>| value.floor().to_signed(Type::I32);
        let (mut outside, mut is_contiguous) = ([b.bool(false); 2], false);
        let (position, index) = match (edge, offset.as_bits()) {
            (Edge::Seam, _) => {
                let position = floor(scaled(coordinate.fclamp(0.0, 1f32.next_down())));
                (position, [position.sshr(shift), position.sshr(shift) + 1])
            }
            (Edge::Mode(Mode::REPEAT), Some(0)) => {
                let position = scaled(fract(coordinate));
                let position = if has_two { floor(position) } else { position.to_signed(Type::I32) };
                // Unsigned, -1 is the largest index, and so wraps to the last texel.
                let first = (position >> shift).umin(size - 1);
                (position, [first, (first + 1).umin(first - (size - 1))])
            }
            (Edge::Mode(Mode::CLAMP_TO_EDGE), Some(0)) if !self.is_gather => {
                let last = (level.float_extent[axis] - 1.0) * (1u32 << shift);
                let position = scaled(coordinate).fclamp(0.0, last).to_signed(Type::I32);
                is_contiguous = true;
                (position, [position >> shift, ((position >> shift) + 1).umin(size - 1)])
            }
            (Edge::Mode(mode), _) => {
                let position = floor(
                    scaled(match mode {
                        Mode::REPEAT => fract(coordinate),
                        Mode::MIRRORED_REPEAT => fract(coordinate * 0.5) * 2.0,
                        _ => coordinate,
                    })
                    .fclamp(-(1 << 30), 1 << 30),
                );
                let index = [0, 1].map(|tap| position.sshr(shift) + offset + tap);
                if mode == Mode::CLAMP_TO_BORDER {
                    outside = index.map(|index| index.uge(size));
                }
                (position, index.map(|index| wrap(index, size, mode)))
            }
        };
        let fraction = has_two.then(|| self.is_linear.select(position & (TEXEL - 1), 0));
        Axis { index, outside, fraction, is_contiguous }
    }
}
