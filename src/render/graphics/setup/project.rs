//! Viewports, and the projection of clip coordinates to the framebuffer.

use std::collections::TryReserveError;

use ash::vk;
use wide::{CmpGe, CmpGt, CmpLe, CmpLt, f32x4, i32x4};

use super::{ONE_PIXEL, Rules};
use crate::ir::LANES;
use crate::kernel::graphics::record::row;
use crate::render::graphics::GraphicsState;
use crate::render::graphics::frame::Frame;
use crate::render::graphics::geometry::{Chunks, Projected, Row, VertexStore};
use crate::render::graphics::isa::with_best_instructions;
use crate::render::graphics::rect::Rect;

/// Primitives within these framebuffer coordinates are not clipped at the sides. The band is narrow enough that edge
/// functions fit in 32 bits within a tile.
pub const GUARD_BAND: [f32; 2] = [-4096.0, 20480.0];

/// What a vertex is outside of.
pub mod outcode {
    /// The four sides of the view volume.
    pub const SIDES: u32 = 0xf;
    pub const NEAR: u32 = 1 << 4;
    pub const FAR: u32 = 1 << 5;
    /// It is behind the eye or outside the guard band, so it has no framebuffer coordinates.
    pub const UNPROJECTED: u32 = 1 << 6;
    pub const NOT_FINITE: u32 = 1 << 7;
    /// This bit and those above stand for negative clip and cull distances.
    pub const FIRST_DISTANCE: u32 = 1 << 8;

    /// A primitive is gone if all its vertices share one of these.
    pub const REJECTS: u32 = !UNPROJECTED;
    /// A triangle takes the slow path if any vertex has one of these.
    pub const CLIPS: u32 = NEAR | FAR | UNPROJECTED | NOT_FINITE;
}

#[derive(Clone, Copy, Debug)]
pub struct Viewport {
    pub scale: [f32; 3],
    pub offset: [f32; 3],
    /// Its pixels within the render area. They stand in for clipping triangles at the sides.
    pub pixels: Rect,
    /// What depth is clamped to.
    pub depth_range: [f32; 2],
}

/// Four vertices in the framebuffer.
pub struct Projection {
    pub position: [i32x4; 2],
    pub depth: f32x4,
    pub inverse_w: f32x4,
    /// A mask.
    in_guard_band: f32x4,
}

impl Viewport {
    pub fn new(state: &GraphicsState, index: usize, frame: &Frame) -> Self {
        let vk::Viewport { x, y, width, height, min_depth, max_depth } = state.viewports[index];
        let (depth_scale, depth_offset) = match state.negative_one_to_one {
            true => ((max_depth - min_depth) / 2.0, (max_depth + min_depth) / 2.0),
            false => (max_depth - min_depth, min_depth),
        };
        let first_pixel = |edge: f32| (edge - 0.5).ceil() as i32;
        let pixels =
            Rect { min: [x, y.min(y + height)].map(first_pixel), max: [x + width, y.max(y + height)].map(first_pixel) };
        Self {
            scale: [width / 2.0, height / 2.0, depth_scale],
            offset: [x + width / 2.0, y + height / 2.0, depth_offset],
            pixels: pixels.intersect(frame.area),
            depth_range: if state.depth_clamp {
                [min_depth.min(max_depth), min_depth.max(max_depth)]
            } else if frame.unrestricted_depth {
                [f32::NEG_INFINITY, f32::INFINITY]
            } else {
                [0.0, 1.0]
            },
        }
    }

    #[inline(always)]
    pub fn project(&self, clip: [f32x4; 4]) -> Projection {
        let inverse_w = f32x4::ONE / clip[3];
        let along = |axis: usize| clip[axis] * inverse_w * self.scale[axis] + self.offset[axis];
        let (x, y, depth) = (along(0), along(1), along(2));
        let (low, high) = (f32x4::splat(GUARD_BAND[0]), f32x4::splat(GUARD_BAND[1]));
        let in_guard_band =
            x.cmp_ge(low) & x.cmp_le(high) & y.cmp_ge(low) & y.cmp_le(high) & clip[3].cmp_gt(f32x4::ZERO);
        let snap = |value: f32x4| (value.fast_max(low).fast_min(high) * ONE_PIXEL as f32).fast_round_int();
        Projection { position: [snap(x), snap(y)], depth, inverse_w, in_guard_band }
    }
}

/// The clip coordinates of the vertices that were projected last. Only clipping needs them, so records need not.
#[derive(Default)]
pub struct ClipCoordinates {
    /// Whether any of them is outside anything.
    pub(super) has_outcodes: bool,
    chunks: Chunks,
    rows: Vec<[Row; 4]>,
}

impl ClipCoordinates {
    pub fn of(&self, vertex: u32) -> [f32; 4] {
        let number = self.chunks.number(vertex);
        self.rows[number / LANES].each_ref().map(|row| f32::from_bits(row.0[number % LANES]))
    }
}

impl Rules {
    /// Fills in the first rows of each chunk of vertices.
    pub fn project(
        &self,
        store: &mut VertexStore,
        chunks: Chunks,
        saved: &mut ClipCoordinates,
    ) -> Result<(), TryReserveError> {
        saved.chunks = chunks;
        saved.rows.clear();
        saved.rows.try_reserve(chunks.count)?;
        with_best_instructions(
            #[inline(always)]
            || {
                let mut outcodes = 0;
                for chunk in store.chunks_mut(chunks) {
                    let clip = &*saved.rows.push_mut(std::array::from_fn(|axis| chunk[self.position_row + axis]));
                    match self.viewport_row.filter(|_| self.viewports.len() > 1) {
                        None => self.project_with(&self.viewports[0], clip, chunk),
                        Some(index_row) => self.project_by_index(index_row, clip, chunk),
                    }
                    outcodes = chunk[row::OUTCODE].0.iter().fold(outcodes, |any, outcode| any | outcode);
                }
                saved.has_outcodes = outcodes != 0;
            },
        );
        Ok(())
    }

    fn project_by_index(&self, index_row: usize, clip: &[Row; 4], chunk: &mut [Row]) {
        let indices = chunk[index_row].0.map(|index| self.viewport_index(index));
        let mut merged = [Row([0; LANES]); row::FIRST_KEPT];
        for (index, viewport) in self.viewports.iter().enumerate().filter(|(index, _)| indices.contains(index)) {
            self.project_with(viewport, clip, chunk);
            for lane in (0..LANES).filter(|&lane| indices[lane] == index) {
                bytemuck::cast_slice_mut(&mut merged)[lane] = bytemuck::cast_slice::<_, Projected>(chunk)[lane];
                merged[row::OUTCODE].0[lane] = chunk[row::OUTCODE].0[lane];
            }
        }
        chunk[..row::FIRST_KEPT].copy_from_slice(&merged);
    }

    #[inline(always)]
    fn project_with(&self, viewport: &Viewport, clip: &[Row; 4], chunk: &mut [Row]) {
        let clip: &[[f32x4; 4]; 4] = bytemuck::cast_ref(clip);
        let rows: &mut [[f32x4; 4]] = bytemuck::cast_slice_mut(chunk);
        assert!(rows.len() >= row::FIRST_KEPT);
        let flag = |mask: f32x4, bit: u32| mask & f32x4::splat(f32::from_bits(bit));
        for part in [0, 1, 2, 3] {
            let clip @ [x, y, z, w] = [clip[0][part], clip[1][part], clip[2][part], clip[3][part]];
            let projected = viewport.project(clip);
            let is_finite = (x * 0.0 + y * 0.0 + z * 0.0 + w * 0.0).cmp_le(f32x4::ZERO);
            let mut code = flag(x.cmp_lt(-w), 1) | flag(x.cmp_gt(w), 2) | flag(y.cmp_lt(-w), 4) | flag(y.cmp_gt(w), 8);
            code |= flag(!projected.in_guard_band, outcode::UNPROJECTED) | flag(!is_finite, outcode::NOT_FINITE);
            if self.depth_clip {
                code |= flag(z.cmp_lt(w * self.near), outcode::NEAR) | flag(z.cmp_gt(w), outcode::FAR);
            }
            for (number, &distance) in self.distance_rows.iter().enumerate() {
                code |= flag(rows[usize::from(distance)][part].cmp_lt(f32x4::ZERO), outcode::FIRST_DISTANCE << number);
            }
            let [x, y]: [f32x4; 2] = bytemuck::cast(projected.position);
            rows[part] = f32x4::transpose([x, y, projected.depth, projected.inverse_w]);
            rows[row::OUTCODE][part] = code;
        }
    }
}
