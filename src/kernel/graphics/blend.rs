//! Merges a fragment's colour into one sample of one attachment: blending, logic operations and the write mask.

use std::mem::offset_of;

use ash::vk;
use smallvec::smallvec;

use super::fragment::{Block, Sample};
use super::key::{BlendEquation, ColorKey, TargetOp};
use super::tile::FragmentConstants;
use super::{advanced_blend, byte_blend};
use crate::format::{Format, Numeric};
use crate::ir::{Expr, Type, Values};
use crate::kernel::texel::{self, Components};

/// `sources` are the colours with index 0 and 1.
pub(super) fn write<'b>(block: &Block<'_, 'b>, key: ColorKey, sample: Sample<'b>, sources: [Components<'b>; 2]) {
    let (format, target) = (key.format, usize::from(key.attachment));
    let words = format.words();
    let stored: Values = (0..words).map(|word| block.load(Type::I32, target, words, sample, word)).collect();
    let merged = match key.op {
        TargetOp::Replace => texel::pack(&format, sources[0]),
        TargetOp::Blend(equation) => {
            match byte_blend::blend(format, equation, texel::pack(&format, sources[0])[0], stored[0]) {
                Some(blended) => smallvec![blended],
                None => texel::pack(&format, Inputs::new(block, format, sources, &stored).blend(equation)),
            }
        }
        TargetOp::Logic(op) => {
            texel::pack(&format, sources[0]).iter().zip(&stored).map(|(&s, &d)| logic(op, s, d)).collect()
        }
    };
    let (written, all) = (texel::write_mask(&format, key.components.into()), texel::write_mask(&format, 15));
    for word in (0..words).filter(|&word| written[word] != 0) {
        let value = match written[word] == all[word] {
            true => merged[word],
            false => merged[word] & written[word] | stored[word] & !written[word],
        };
        block.store(target, words, sample, word, sample.covered.select(value, stored[word]));
    }
}

fn logic<'b>(op: vk::LogicOp, source: Expr<'b>, stored: Expr<'b>) -> Expr<'b> {
    // An operation's number is its truth table.
    let terms = [source & stored, source & !stored, !source & stored, !source & !stored];
    let chosen = terms.into_iter().enumerate().filter(|(bit, _)| op.as_raw() >> bit & 1 == 1);
    chosen.fold(source.b.u32(0), |sum, (_, term)| sum | term)
}

struct Inputs<'b> {
    sources: [Components<'b>; 2],
    destination: Components<'b>,
    constant: Components<'b>,
}

/// A factor that needs no multiplication is told apart, which also keeps an infinite colour times zero at zero.
enum Factor<'b> {
    Zero,
    One,
    Value(Expr<'b>),
}

impl<'b> Inputs<'b> {
    fn new(block: &Block<'_, 'b>, format: Format, sources: [Components<'b>; 2], stored: &[Expr<'b>]) -> Self {
        let lowest = match format.numeric {
            Numeric::Unorm | Numeric::Srgb => Some(0.0),
            Numeric::Snorm => Some(-1.0),
            _ => None,
        };
        let clamp = |value: Expr<'b>| lowest.map_or(value, |lowest| value.fclamp(lowest, 1.0));
        let constant = |index: usize| block.constant(Type::F32, offset_of!(FragmentConstants, blend) + 4 * index);
        Self {
            sources: sources.map(|color| color.map(|value| clamp(value.bitcast(Type::F32)))),
            destination: texel::unpack(&format, stored),
            constant: std::array::from_fn(|index| clamp(constant(index))),
        }
    }

    fn blend(&self, equation: BlendEquation) -> Components<'b> {
        if equation.color_op.as_raw() > vk::BlendOp::MAX.as_raw() {
            return advanced_blend::blend(equation, self.sources[0], self.destination);
        }
        std::array::from_fn(|component| match component {
            3 => self.combine(3, equation.alpha_op, equation.src_alpha, equation.dst_alpha),
            _ => self.combine(component, equation.color_op, equation.src_color, equation.dst_color),
        })
    }

    fn combine(&self, component: usize, op: vk::BlendOp, src: vk::BlendFactor, dst: vk::BlendFactor) -> Expr<'b> {
        let (source, destination) = (self.sources[0][component], self.destination[component]);
        let (source, destination) = match op {
            vk::BlendOp::MIN => return source.fmin(destination),
            vk::BlendOp::MAX => return source.fmax(destination),
            vk::BlendOp::SUBTRACT => (source, -destination),
            vk::BlendOp::REVERSE_SUBTRACT => (-source, destination),
            _ => (source, destination),
        };
        let terms = [(source, self.factor(src, component)), (destination, self.factor(dst, component))];
        let sum = terms.into_iter().fold(None, |sum, (value, factor)| match (factor, sum) {
            (Factor::Zero, _) => sum,
            (Factor::One, None) => Some(value),
            (Factor::One, Some(sum)) => Some(value + sum),
            (Factor::Value(factor), None) => Some(value * factor),
            (Factor::Value(factor), Some(sum)) => Some(value.fma(factor, sum)),
        });
        sum.unwrap_or(source.b.f32(0.0))
    }

    fn factor(&self, factor: vk::BlendFactor, component: usize) -> Factor<'b> {
        use vk::BlendFactor as F;
        let [source, second] = self.sources;
        // In a signed format this reaches two, and the conformance suite expects it not to be clamped.
        let one_minus = |value: Expr<'b>| value.b.f32(1.0) - value;
        Factor::Value(match factor {
            F::ONE => return Factor::One,
            F::SRC_ALPHA_SATURATE if component == 3 => return Factor::One,
            F::SRC_ALPHA_SATURATE => source[3].fmin(one_minus(self.destination[3])),
            F::SRC_COLOR => source[component],
            F::ONE_MINUS_SRC_COLOR => one_minus(source[component]),
            F::DST_COLOR => self.destination[component],
            F::ONE_MINUS_DST_COLOR => one_minus(self.destination[component]),
            F::SRC_ALPHA => source[3],
            F::ONE_MINUS_SRC_ALPHA => one_minus(source[3]),
            F::DST_ALPHA => self.destination[3],
            F::ONE_MINUS_DST_ALPHA => one_minus(self.destination[3]),
            F::CONSTANT_COLOR => self.constant[component],
            F::ONE_MINUS_CONSTANT_COLOR => one_minus(self.constant[component]),
            F::CONSTANT_ALPHA => self.constant[3],
            F::ONE_MINUS_CONSTANT_ALPHA => one_minus(self.constant[3]),
            F::SRC1_COLOR => second[component],
            F::ONE_MINUS_SRC1_COLOR => one_minus(second[component]),
            F::SRC1_ALPHA => second[3],
            F::ONE_MINUS_SRC1_ALPHA => one_minus(second[3]),
            _ => return Factor::Zero,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Builder;

    #[test]
    fn the_complement_of_a_negative_factor_passes_one() {
        let b = Builder::new();
        let inputs = Inputs { sources: [[b.f32(-0.5); 4]; 2], destination: [b.f32(0.5); 4], constant: [b.f32(0.0); 4] };
        let blended = inputs.combine(0, vk::BlendOp::ADD, vk::BlendFactor::ZERO, vk::BlendFactor::ONE_MINUS_SRC_COLOR);
        assert_eq!(blended.as_bits(), Some(0.75f32.to_bits().into()));
    }

    #[test]
    fn logic_ops_follow_their_truth_tables() {
        let b = Builder::new();
        let result = |op| logic(op, b.u32(0b1100), b.u32(0b1010)).as_bits().unwrap() & 15;
        assert_eq!(result(vk::LogicOp::AND_REVERSE), 0b0100);
        assert_eq!(result(vk::LogicOp::NO_OP), 0b1010);
        assert_eq!(result(vk::LogicOp::EQUIVALENT), 0b1001);
        assert_eq!(result(vk::LogicOp::OR_INVERTED), 0b1011);
    }
}
