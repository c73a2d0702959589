//! The state that set-up and coverage follow, in the form that they use.

use std::ops::Range;

use ash::vk;
use smallvec::SmallVec;

use super::ONE_PIXEL;
use super::project::Viewport;
use super::shape::Corner;
use crate::format::Format;
use crate::ir::shader::slot;
use crate::kernel::graphics::record::RecordLayout;
use crate::kernel::graphics::sample_offsets;
use crate::kernel::graphics::tile::Plane;
use crate::render::graphics::frame::Frame;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::{DepthBias, GraphicsState, MAX_LINE_WIDTH, MAX_VIEWPORTS, Scissors};

pub struct Rules {
    pub viewports: SmallVec<[Viewport; 1]>,
    pub samples: u32,
    pub sample_mask: u32,
    /// How far a sample can be from its pixel's centre along an axis.
    pub reach: i32,
    pub provokes_last: bool,
    pub kept_rows: [Range<usize>; 2],
    pub(super) depth_clip: bool,
    /// The near plane, in normalised device coordinates.
    pub(super) near: f32,
    /// The sign of a front face's area.
    pub(super) front_sign: f64,
    /// For front faces, then back faces.
    pub(super) culls: [bool; 2],
    pub(super) polygon_mode: vk::PolygonMode,
    pub(super) line_mode: vk::LineRasterizationModeKHR,
    pub(super) line_width: f32,
    /// The length of the stipple pattern in pixels, if there is one.
    pub(super) stipple_period: Option<f32>,
    bias: Option<(DepthBias, Format)>,
    pub(super) position_row: usize,
    pub(super) distance_rows: SmallVec<[u8; 16]>,
    pub(super) point_size_row: Option<usize>,
    pub(super) layer_row: Option<usize>,
    pub(super) viewport_row: Option<usize>,
}

impl Rules {
    pub(in crate::render::graphics) fn new(
        state: &GraphicsState,
        layout: &RecordLayout,
        depth: Option<Format>,
        frame: &Frame,
    ) -> Self {
        let viewport_row = layout.row(slot::VIEWPORT_INDEX);
        let viewports = viewport_row.map_or(1, |_| (state.viewport_count as usize).clamp(1, MAX_VIEWPORTS));
        let offsets = sample_offsets(state.samples).iter().flatten();
        let distances = layout.distance_rows(slot::CLIP_DISTANCE).chain(layout.distance_rows(slot::CULL_DISTANCE));
        Self {
            viewports: (0..viewports).map(|index| Viewport::new(state, index, frame)).collect(),
            samples: state.samples,
            sample_mask: state.sample_mask,
            reach: offsets.map(|&offset| (i32::from(offset) - 8).abs() * ONE_PIXEL / 16).max().unwrap_or(0),
            provokes_last: state.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX,
            kept_rows: layout.kept_rows(),
            depth_clip: state.depth_clip.unwrap_or(!state.depth_clamp),
            near: if state.negative_one_to_one { -1.0 } else { 0.0 },
            front_sign: if state.front_face == vk::FrontFace::CLOCKWISE { 1.0 } else { -1.0 },
            culls: [vk::CullModeFlags::FRONT, vk::CullModeFlags::BACK].map(|face| state.cull_mode.contains(face)),
            polygon_mode: state.polygon_mode,
            line_mode: state.line_mode,
            line_width: if state.line_width >= 0.0 { state.line_width.min(MAX_LINE_WIDTH) } else { 1.0 },
            stipple_period: state.line_stipple_enable.then(|| 16.0 * state.line_stipple.factor.max(1) as f32),
            bias: depth.filter(|_| state.depth_bias_enable).map(|format| (state.depth_bias, format)),
            position_row: layout.position_row(),
            distance_rows: distances.map(|row| row as u8).collect(),
            point_size_row: layout.row(slot::POINT_SIZE),
            layer_row: layout.row(slot::LAYER),
            viewport_row,
        }
    }

    /// The pixels that a viewport's primitives may cover.
    #[inline]
    pub fn scissor(&self, scissors: &Scissors, viewport: usize) -> Rect {
        self.viewports[viewport].pixels.intersect(scissors[viewport].into())
    }

    pub(super) fn viewport_index(&self, written: u32) -> usize {
        if (written as usize) < self.viewports.len() { written as usize } else { 0 }
    }

    #[inline(always)]
    pub(super) fn is_back(&self, area: f64) -> bool {
        area * self.front_sign <= 0.0
    }

    #[inline(always)]
    pub fn has_depth_bias(&self) -> bool {
        self.bias.is_some()
    }

    /// What to add to the depth of a polygon with these corners and this depth plane.
    pub fn depth_bias(&self, corners: &[Corner], depth: &Plane) -> f32 {
        let Some((bias, format)) = &self.bias else { return 0.0 };
        let exponent = match bias.unit.representation {
            vk::DepthBiasRepresentationEXT::FLOAT => 127,
            vk::DepthBiasRepresentationEXT::LEAST_REPRESENTABLE_VALUE_FORMAT if format.is_float() => {
                (corners.iter().map(|corner| corner.depth.abs().to_bits() >> 23).max().unwrap_or(0)).saturating_sub(23)
            }
            // A float has too little to spare for one step of 24 bits to survive interpolation.
            _ if format.channels[0].bits == 24 && !bias.unit.exact => 127 - 23,
            _ => 127 - format.channels[0].bits.min(24),
        };
        let offset = depth.slope[0].abs().max(depth.slope[1].abs()) * bias.slope
            + f32::from_bits(exponent << 23) * bias.constant;
        match bias.clamp {
            clamp if clamp > 0.0 => offset.min(clamp),
            clamp if clamp < 0.0 => offset.max(clamp),
            _ => offset,
        }
    }
}
