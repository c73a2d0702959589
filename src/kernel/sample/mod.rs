//! Sampling, for one view state and one sampler state.
//!
//! Levels of detail are fixed-point numbers with [`LOD_BITS`] of fraction.

pub mod address;
mod cube;
pub mod decode;
pub mod filter;
pub mod flow;
pub mod levels;
mod lod;
pub mod source;
mod ycbcr;

use std::mem::offset_of;

use ash::vk::{self, SamplerReductionMode as Reduction};

pub use self::address::SUB_TEXEL_BITS;
use self::address::{Addressing, Axis, Edge};
use self::cube::Face;
use self::filter::{Filtered, Footprint};
use self::flow::{components, repeat};
use self::levels::{at_level, over_levels};
use self::lod::{Anisotropy, Gradients};
use self::source::Source;
use super::image::{Operands, View, swizzle};
use super::texel::{self, Components};
use crate::ir::shader::{Dim, ImageAction, ImageOp, Lod};
use crate::ir::{AccessFlags, Expr, Type, Values};
use crate::resource::{LOD_BITS, LOD_ONE, MAX_LOD_BIAS, SamplerDescriptor, SamplerState, ViewState, fixed_lod};

/// Whether a sample blends levels, and chooses them by nothing of its view but the size.
pub fn shares_levels(view: &ViewState, sampler: &SamplerState) -> bool {
    let is_plain =
        !view.has_min_lod && view.conversion.is_none() && !view.format.is_ycbcr() && !view.format.is_integer();
    is_plain && view.has_mips && sampler.mipmap_mode == vk::SamplerMipmapMode::LINEAR && !sampler.always_magnifies
}

/// One `Sample`, `Gather` or `QueryLod`.
pub struct Lookup<'a, 'b> {
    op: ImageOp,
    view: View<'b>,
    sampler: SamplerState,
    operands: &'a Operands<'b>,
    /// On the face, for a cube.
    coordinates: Values<'b>,
    layer: Expr<'b>,
    face: Option<Face<'b>>,
}

impl<'a, 'b> Lookup<'a, 'b> {
    pub fn new(op: ImageOp, view: View<'b>, mut sampler: SamplerState, operands: &'a Operands<'b>) -> Self {
        if view.state.format.is_integer() {
            (sampler.mag_filter, sampler.min_filter) = (vk::Filter::NEAREST, vk::Filter::NEAREST);
            sampler.mipmap_mode = vk::SamplerMipmapMode::NEAREST;
        }
        let is_filtered = [sampler.mag_filter, sampler.min_filter].contains(&vk::Filter::LINEAR);
        if op.dim != Dim::D2 || !is_filtered || op.lod == Lod::Explicit {
            sampler.max_anisotropy = 1;
        }
        let (b, mut coordinates) = (view.builder(), operands.coordinates.clone());
        let faces = if op.dim == Dim::Cube { 6 } else { 1 };
        let last = view.base_level().extent[2] / faces - 1;
        let nearest = |layer: Expr<'b>| layer.fclamp(0.0, last.signed_to_float(Type::F32)).round_even();
        let mut layer = operands.layer.map_or(b.u32(0), |layer| nearest(layer).to_signed(Type::I32) * faces);
        let face = (op.dim == Dim::Cube).then(|| {
            let direction = std::array::from_fn(|axis| coordinates[axis]);
            let face = Face::of(direction);
            let [s, t, major] = face.project(direction);
            coordinates = [s, t].map(|part| part.fma(b.f32(0.5) / major, 0.5)).into_iter().collect();
            layer = layer + face.layer();
            face
        });
        Lookup { op, view, sampler, operands, coordinates, layer, face }
    }

    fn sampler_field(&self, ty: Type, offset: usize) -> Expr<'b> {
        self.view.builder().field(ty, self.operands.sampler, offset)
    }

    fn gradients(&self) -> Gradients<'b> {
        let original = &self.operands.coordinates;
        let gradients = match self.op.lod {
            Lod::Gradient => self.operands.gradients.clone(),
            _ if self.face.is_some() || self.sampler.max_anisotropy > 1 => Gradients::across_quads(original),
            _ => return Gradients::interleaved(original),
        };
        let Some(face) = self.face else { return Gradients::Separate(gradients) };
        let [s, t, major] = face.project(std::array::from_fn(|axis| original[axis]));
        let scale = major.b.f32(0.5) / major;
        Gradients::Separate(gradients.map(|gradient| {
            let [ds, dt, dmajor] = face.project(std::array::from_fn(|axis| gradient[axis]));
            let shrink = dmajor * scale * -2.0;
            [(s, ds), (t, dt)].map(|(part, change)| part.fma(shrink, change) * scale).into_iter().collect()
        }))
    }

    /// With its biases, but not yet clamped.
    fn biased_lod(&self) -> (Expr<'b>, Option<Anisotropy<'b>>) {
        let mut bias = self.sampler_field(Type::I32, offset_of!(SamplerDescriptor, lod_bias));
        let limit = fixed_lod(MAX_LOD_BIAS);
        match (self.op.lod, self.operands.lod) {
            (Lod::Explicit, Some(own)) => return (lod::from_float(own) + bias, None),
            (Lod::None, _) if self.op.action != ImageAction::QueryLod => return (bias, None),
            (Lod::Bias, Some(own)) => bias = (bias + lod::from_float(own)).sclamp(-limit, limit),
            _ => {}
        }
        self.gradients().lod(&self.view.base_level().float_extent, bias, self.sampler.max_anisotropy)
    }

    fn lod_range(&self) -> [Expr<'b>; 2] {
        let min = self.sampler_field(Type::I32, offset_of!(SamplerDescriptor, min_lod));
        let min = self.operands.min_lod.map_or(min, |own| lod::from_float(own).smax(min));
        [min, self.sampler_field(Type::I32, offset_of!(SamplerDescriptor, max_lod))]
    }

    /// The level to read. It is a whole number unless levels are blended.
    fn level(&self, lod: Expr<'b>) -> Expr<'b> {
        let state = &self.view.state;
        if !state.has_mips || (self.sampler.always_magnifies && !state.has_min_lod) {
            return lod.b.u32(0);
        }
        // The ranges are uniform, so it is cheaper to join them than to clamp twice.
        let [min, max] =
            self.lod_range().map(|end| end.sclamp(self.view.min_lod(), self.view.last_level() << LOD_BITS));
        let level = lod.sclamp(min, max);
        if self.blends_levels() { level } else { (level + (LOD_ONE / 2 - 1)) & !(LOD_ONE - 1) }
    }

    fn blends_levels(&self) -> bool {
        self.sampler.mipmap_mode == vk::SamplerMipmapMode::LINEAR
    }

    fn is_linear(&self, lod: Expr<'b>) -> Expr<'b> {
        let [lowest, highest] = self.lod_range();
        match [self.sampler.mag_filter, self.sampler.min_filter].map(|filter| filter == vk::Filter::LINEAR) {
            [mag, min] if mag == min || self.sampler.always_magnifies => lod.b.bool(mag),
            [true, _] => lod.sclamp(lowest, highest).slt(1),
            _ => lod.sclamp(lowest, highest).sgt(0),
        }
    }

    fn footprint(&self, mut source: Source<'b>, coordinates: &[Expr<'b>], is_linear: Expr<'b>) -> Footprint<'b> {
        let (b, sampler) = (is_linear.b, &self.sampler);
        source.flags.set(AccessFlags::WALKS, coordinates.len() > 1 && self.view.state.has_mips && self.face.is_none());
        let is_seamless = self.face.is_some() && sampler.seamless_cubes;
        let seam = self.face.filter(|_| is_seamless && is_linear.as_bits() != Some(0));
        let is_gather = matches!(self.op.action, ImageAction::Gather(_));
        let addressing = Addressing { is_linear, is_gather, unnormalized: sampler.unnormalized };
        let mut axes = [b.u32(0), b.u32(0), self.layer].map(Axis::single);
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let mode = if is_seamless { vk::SamplerAddressMode::CLAMP_TO_EDGE } else { sampler.address_modes[axis] };
            let offset = self.operands.offsets.get(axis).copied().unwrap_or(b.u32(0));
            let edge = if seam.is_some() { Edge::Seam } else { Edge::Wrap(mode) };
            axes[axis] = addressing.axis(&source.level, axis, coordinate, offset, edge);
        }
        let component = |c| {
            self.sampler_field(texel::component_type(&source.format), offset_of!(SamplerDescriptor, border) + 4 * c)
        };
        let border = Some(std::array::from_fn(component));
        let clamp = |value: Expr<'b>| if source.format.is_float() { value } else { value.fclamp(0.0, 1.0) };
        let compare = self.operands.reference.map(|reference| (sampler.compare, clamp(reference)));
        Footprint { source, axes, seam, border, compare, reduction: sampler.reduction }
    }

    /// Adds a sample of some weight to the total so far.
    fn accumulate(&self, total: Components<'b>, sample: Components<'b>, weight: Expr<'b>) -> Components<'b> {
        let is_finite = !self.view.state.format.is_float();
        std::array::from_fn(|c| match self.sampler.reduction {
            Reduction::WEIGHTED_AVERAGE if is_finite => sample[c].fma(weight, total[c]),
            Reduction::WEIGHTED_AVERAGE => weight.fgt(0.0).select(sample[c].fma(weight, total[c]), total[c]),
            reduction => weight.fgt(0.0).select(filter::extreme(reduction, total[c], sample[c]), total[c]),
        })
    }

    /// A level of a view that is as large as this lookup's own. Taking the sizes from that lets both share their indices.
    fn source_of(&self, view: &View<'b>, level: Expr<'b>) -> Source<'b> {
        let (mut source, own) = (view.source(level), self.view.level(level));
        (source.level.extent, source.level.float_extent) = (own.extent, own.float_extent);
        source
    }

    /// For each view, the weighted sum of the samples in two levels, along a line, or both.
    fn blend(
        &self,
        views: &[View<'b>],
        level: Expr<'b>,
        is_linear: Expr<'b>,
        anisotropy: Option<Anisotropy<'b>>,
    ) -> Vec<Components<'b>> {
        let b = level.b;
        // Weights are left as whole numbers, and the sum is scaled once, unless it might overflow.
        let is_average = self.sampler.reduction == Reduction::WEIGHTED_AVERAGE;
        let unit = if is_average && !self.view.state.format.is_float() { 1.0 } else { 1.0 / LOD_ONE as f32 };
        let mut last_samples = Vec::new();
        let visit = |current: Expr<'b>, total: &[Expr<'b>]| {
            let share = (b.u32(LOD_ONE) - (level - (current << LOD_BITS)).abs()).smax(0);
            let weight = share.signed_to_float(Type::F32) * unit;
            let mut add = |total: &[Expr<'b>], coordinates: &[Expr<'b>], weight| -> Values<'b> {
                let add_view = |(view, total): (&View<'b>, &[Expr<'b>])| {
                    let sample = self.footprint(self.source_of(view, current), coordinates, is_linear).filter();
                    last_samples.push(sample);
                    self.accumulate(components(total), sample.components, weight)
                };
                views.iter().zip(total.chunks(4)).flat_map(add_view).collect()
            };
            let Some(Anisotropy { count, line }) = anisotropy else { return add(total, &self.coordinates, weight) };
            let step = b.f32(1.0) / count;
            repeat(b.u32(0), total, |index, total| {
                let middle = index.signed_to_float(Type::F32) + 0.5;
                let point = [0, 1].map(|axis| line[axis].fma(middle.fma(step, -0.5), self.coordinates[axis]));
                let total = add(total, &point, middle.flt(count).select(weight, 0.0));
                (total, ((middle + 1.0).flt(count) & weight.fgt(0.0)).any())
            })
        };
        let empty = b.f32(match self.sampler.reduction {
            Reduction::MIN => f32::INFINITY,
            Reduction::MAX => f32::NEG_INFINITY,
            _ => 0.0,
        });
        let total = over_levels(level, self.view.last_level(), &vec![empty; 4 * views.len()], visit);
        let count = anisotropy.filter(|_| is_average).map(|line| line.count);
        let finish = |(sample, total): (Filtered<'b>, &[Expr<'b>])| {
            let components = std::array::from_fn(|c| match sample.components[c] {
                constant if constant.as_bits().is_some() => constant,
                _ => count.map_or(total[c], |count| total[c] * (b.f32(1.0) / count)),
            });
            Filtered { components, scale: sample.scale / (unit * LOD_ONE as f32) }.finish()
        };
        last_samples.into_iter().zip(total.chunks(4)).map(finish).collect()
    }

    /// Samples several views that [`shares_levels`] allows, all as large as this lookup's own and alike in being float.
    pub fn sample_together(&self, views: &[View<'b>]) -> Vec<Components<'b>> {
        let (lod, anisotropy) = self.biased_lod();
        let texels = self.blend(views, self.level(lod), self.is_linear(lod), anisotropy);
        texels.into_iter().zip(views).map(|(texel, view)| swizzle(texel, view.state.swizzle)).collect()
    }

    pub fn sample(&self) -> Components<'b> {
        let (lod, anisotropy) = self.biased_lod();
        let (b, state, level, is_linear) = (lod.b, &self.view.state, self.level(lod), self.is_linear(lod));
        let footprint = |level| self.footprint(self.view.source(level), &self.coordinates, is_linear);
        let texel = if state.format.is_ycbcr() {
            ycbcr::reconstruct(&self.view, |source, filter, shift| {
                let shifted =
                    |(axis, &at): (usize, &Expr<'b>)| at + b.f32(shift[axis % 2]) / source.level.float_extent[axis];
                let coordinates: Values = self.coordinates.iter().enumerate().map(shifted).collect();
                let is_linear = filter.map_or(is_linear, |filter| b.bool(filter == vk::Filter::LINEAR));
                self.footprint(source, &coordinates, is_linear).filter().finish()
            })
        } else if anisotropy.is_some() || (self.blends_levels() && level.as_bits().is_none()) {
            self.blend(&[self.view], level, is_linear, anisotropy)[0]
        } else if level.as_bits().is_some() && self.operands.reference.is_none() {
            footprint(b.u32(0)).filter_often_aligned()
        } else {
            let ty = texel::component_type(&state.format);
            at_level(level, self.view.last_level(), ty, |level| footprint(level).filter().finish())
        };
        match &state.conversion {
            Some(conversion) => ycbcr::convert(conversion, state.format, swizzle(texel, conversion.swizzle)),
            None => swizzle(texel, state.swizzle),
        }
    }

    pub fn gather(&self, component: u8) -> Components<'b> {
        let b = self.view.builder();
        let texels = self.footprint(self.view.source(b.u32(0)), &self.coordinates[..2], b.bool(true)).texels();
        let is_visible = self.view.is_visible(b.u32(0));
        [2, 3, 1, 0]
            .map(|tap| is_visible.select(swizzle(texels[tap], self.view.state.swizzle)[usize::from(component & 3)], 0))
    }

    pub fn query_lod(&self) -> [Expr<'b>; 2] {
        let (lod, _) = self.biased_lod();
        [self.level(lod), lod].map(|lod| lod.signed_to_float(Type::F32) * (1.0 / LOD_ONE as f32))
    }
}
