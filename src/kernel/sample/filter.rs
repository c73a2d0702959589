//! Loads the texels around a point of one level and combines them.

use ash::vk::{CompareOp, SamplerAddressMode, SamplerReductionMode as Reduction};

use super::address::{Axis, Edge, SUB_TEXEL_BITS, Second, TEXEL};
use super::cube::Face;
use super::flow::branch;
use super::source::{Level, Source};
use crate::format::Kind;
use crate::ir::{AccessFlags, Expr, Op, Type, Values};
use crate::kernel::compare::compare;
use crate::kernel::texel::{self, Components};

/// The texels that one lookup reads, and what is done to each before they are combined.
#[derive(Clone, Copy)]
pub struct Footprint<'b> {
    pub source: Source<'b>,
    /// Columns, rows, and layers or depth slices.
    pub axes: [Axis<'b>; 3],
    /// Set when indices may run off this face of a cube.
    pub seam: Option<Face<'b>>,
    pub border: Option<Components<'b>>,
    pub compare: Option<(CompareOp, Expr<'b>)>,
    pub reduction: Reduction,
}

/// Components that are still to be multiplied by `scale`, so that the levels of a lookup share that step.
#[derive(Clone, Copy)]
pub struct Filtered<'b> {
    pub components: Components<'b>,
    pub scale: f32,
}

const FIXED_POINT_ONE: u32 = 255 << SUB_TEXEL_BITS;

impl<'b> Filtered<'b> {
    /// Components that the format lacks are constants, and stay as they are.
    pub fn finish(self) -> Components<'b> {
        let is_scaled = |value: Expr| self.scale != 1.0 && value.as_bits().is_none();
        self.components.map(|value| if is_scaled(value) { value * self.scale } else { value })
    }
}

/// The smaller or the larger of two values.
pub fn extreme<'b>(reduction: Reduction, first: Expr<'b>, second: Expr<'b>) -> Expr<'b> {
    if reduction == Reduction::MIN { first.fmin(second) } else { first.fmax(second) }
}

/// Filters the bytes of four words, two at a time. Gives the even and the odd bytes as 8.8 fixed-point halves.
fn bilinear_bytes<'b>(texels: [Expr<'b>; 4], positions: [Expr<'b>; 2]) -> [Expr<'b>; 2] {
    let right = positions[0].unary(Op::ShuffleBytes([0, 4, 0, 4]));
    let left = right.b.u32(TEXEL << 16 | TEXEL) - right;
    let lower = positions[1].unary(Op::ShuffleBytes([4, 0, 4, 0]));
    [texels.map(|word| word & 0x00ff_00ff), texels.map(|word| word.unary(Op::UShr16x2(8)))].map(|bytes| {
        let row = |first: usize| bytes[first].binary(Op::Mul16x2, left) + bytes[first + 1].binary(Op::Mul16x2, right);
        // Both products truncate alike, so a constant colour comes through exactly.
        row(0) - row(0).binary(Op::MulHigh16x2, lower) + row(2).binary(Op::MulHigh16x2, lower)
    })
}

impl<'b> Footprint<'b> {
    pub fn new(source: Source<'b>, axes: [Axis<'b>; 3]) -> Self {
        Footprint { source, axes, seam: None, border: None, compare: None, reduction: Reduction::WEIGHTED_AVERAGE }
    }

    /// Which texel along each axis, columns first.
    fn taps(&self) -> Vec<[usize; 3]> {
        let [columns, rows, slices] = self.axes.map(|axis| axis.taps());
        (0..columns * rows * slices).map(|tap| [tap % columns, tap / columns % rows, tap / columns / rows]).collect()
    }

    fn index(&self, tap: [usize; 3]) -> [Expr<'b>; 3] {
        std::array::from_fn(|axis| self.axes[axis].index(tap[axis]))
    }

    /// Loads texels one by one, and puts the border in the place of those outside.
    fn load_each(&self) -> Values<'b> {
        let flags = if self.taps().len() == 1 { self.source.flags } else { self.source.flags - AccessFlags::WALKS };
        let load = |tap: [usize; 3]| {
            let words = Source { flags, ..self.source }.load(self.index(tap));
            let outside =
                self.axes[0].is_border(tap[0]) | self.axes[1].is_border(tap[1]) | self.axes[2].is_border(tap[2]);
            let Some(border) = self.border.filter(|_| outside.as_bits() != Some(0)) else { return words };
            let border = texel::pack(&self.source.format, border);
            words.into_iter().zip(border).map(|(word, border)| outside.select(border, word)).collect()
        };
        self.taps().into_iter().flat_map(load).collect()
    }

    /// Loads both texels of each row at once.
    fn load_pairs(&self) -> Values<'b> {
        let source = Source { flags: self.source.flags - AccessFlags::WALKS, ..self.source };
        self.taps().chunks(2).flat_map(|taps| source.load_pair(self.index(taps[0]))).flatten().collect()
    }

    /// The same, where each row is as far from the first on all lanes, so that the loads share their offsets.
    fn load_stepped(&self) -> Values<'b> {
        let level = self.source.level;
        let row = |&[_, row, slice]: &[usize; 3]| {
            let bytes = self.axes[1].step() * level.row_pitch * row + self.axes[2].step() * level.layer_pitch * slice;
            let address = if row + slice == 0 { level.address } else { level.address + bytes.uconvert(Type::I64) };
            Source { level: Level { address, ..level }, ..self.source }
        };
        let rows: Vec<Source> = self.taps().iter().step_by(2).map(row).collect();
        rows.iter().flat_map(|row| row.load_pair(self.index([0; 3]))).flatten().collect()
    }

    /// The words of every texel, one after another. Only near an edge are they wrapped with care.
    fn load(&self) -> Values<'b> {
        let (source, b) = (&self.source, self.source.builder());
        let singly = || self.seam.map_or_else(|| self.load_each(), |face| face.load_across(source, &self.axes));
        if source.compressed.is_some() || self.taps().len() == 1 {
            return singly();
        }
        let as_pairs = self.axes[0].taps() == 2 && source.loads_pairs();
        let (mut inner, mut near_edge, mut too_small) = (*self, b.bool(false), b.bool(false));
        for (number, axis) in self.axes.iter().enumerate() {
            let (away, differs) = axis.away_from_edges(match number {
                _ if !as_pairs => Second::Indexed,
                0 => Second::Following,
                _ => Second::Stepped,
            });
            (inner.axes[number], near_edge) = (away, near_edge | differs);
            if matches!(axis.edge, Edge::Wrap(_) | Edge::Seam) {
                too_small = too_small | axis.size.ult(axis.taps());
            }
        }
        let quick = || if as_pairs { inner.load_stepped() } else { inner.load_each() };
        let has_border = self.axes.iter().any(|axis| axis.edge == Edge::Wrap(SamplerAddressMode::CLAMP_TO_BORDER));
        let keeps_pairs = as_pairs && self.axes[0].edge == Edge::Clamped && !has_border;
        let careful = || if keeps_pairs { self.load_pairs() } else { singly() };
        if near_edge.as_bits() == Some(0) { quick() } else { branch(near_edge.any() | too_small, careful, quick) }
    }

    /// Every texel, after depth comparison.
    pub fn texels(&self) -> Vec<Components<'b>> {
        let prepare = |words: &[Expr<'b>]| {
            let mut texel = self.source.unpack(words);
            if let Some((op, reference)) = self.compare {
                texel[0] = compare(op, reference, texel[0].bitcast(Type::F32)).select(reference.b.f32(1.0), 0.0);
            }
            texel
        };
        self.load().chunks(self.source.format.words()).map(prepare).collect()
    }

    /// Halves the texels along each axis of `axes` that has two.
    fn combine(&self, mut texels: Vec<Components<'b>>, axes: &[Axis<'b>]) -> Components<'b> {
        let format = &self.source.format;
        let is_finite = !format.is_float() || self.compare.is_some();
        for fraction in axes.iter().filter_map(Axis::fraction) {
            let weight = fraction.signed_to_float(Type::F32) * (1.0 / TEXEL as f32);
            // Small floats overflow in ordinary use, and only the sum of products keeps infinity. With their few bits it
            // is as exact for a constant colour.
            let between = |first: Expr<'b>, second: Expr<'b>| match is_finite || format.channels[0].bits >= 32 {
                true => (second - first).fma(weight, first),
                false => second.fma(weight, first * (weight.b.f32(1.0) - weight)),
            };
            let blend = |first: Expr<'b>, second: Expr<'b>| match self.reduction {
                _ if first == second => first,
                Reduction::WEIGHTED_AVERAGE if is_finite => between(first, second),
                // A texel of no weight has no effect, even if it is infinite or NaN.
                Reduction::WEIGHTED_AVERAGE => fraction.equals(0).select(first, between(first, second)),
                reduction => fraction.equals(0).select(first, extreme(reduction, first, second)),
            };
            texels = texels.chunks(2).map(|pair| std::array::from_fn(|c| blend(pair[0][c], pair[1][c]))).collect();
        }
        texels[0]
    }

    /// Whether the texels are bytes that are simply averaged.
    fn suits_fixed_point(&self) -> bool {
        let format = &self.source.format;
        (format.kind, self.reduction) == (Kind::Color, Reduction::WEIGHTED_AVERAGE)
            && format.is_unorm_bytes()
            && self.compare.is_none()
    }

    fn fixed_point_components(&self, halves: [Expr<'b>; 2]) -> Components<'b> {
        std::array::from_fn(|channel| match self.source.format.channels[channel].shift as usize / 8 {
            _ if !self.source.has_channel(channel) => self.source.builder().f32(f32::from(channel == 3)),
            byte @ (0 | 1) => (halves[byte] & 0xffff).signed_to_float(Type::F32),
            byte => (halves[byte - 2] >> 16).signed_to_float(Type::F32),
        })
    }

    pub fn filter(&self) -> Filtered<'b> {
        match self.axes.map(|axis| axis.position) {
            [Some(x), Some(y), _] if self.suits_fixed_point() => {
                let slice = |words: &[Expr<'b>]| bilinear_bytes([words[0], words[1], words[2], words[3]], [x, y]);
                let slices = self.load().chunks(4).map(|words| self.fixed_point_components(slice(words))).collect();
                Filtered { components: self.combine(slices, &self.axes[2..]), scale: 1.0 / FIXED_POINT_ONE as f32 }
            }
            _ => Filtered { components: self.combine(self.texels(), &self.axes), scale: 1.0 },
        }
    }

    /// [`Self::filter`], with a short cut for when every lane is at a texel's centre, as in a full-screen pass.
    pub fn filter_often_aligned(&self) -> Components<'b> {
        let ([Some(x), Some(y), None], None) = (self.axes.map(|axis| axis.position), self.seam) else {
            return self.filter().finish();
        };
        let aligned = Footprint { axes: self.axes.map(|axis| Axis { position: None, ..axis }), ..*self };
        let is_aligned = ((x | y) & (TEXEL - 1)).equals(0).all();
        x.b.if_else(is_aligned, || aligned.filter().finish(), || self.filter().finish())
    }
}
