//! Sets up a group of primitives in one tile: one pass gathers their vertices, and the next is vector code.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use wide::f32x4;

use super::cover::{WINDOW_SIZE, Window};
use super::memory::Region;
use crate::kernel::graphics::tile::{Plane, Planes, PrimitiveRecord, RECORDS};
use crate::render::graphics::batch::Batch;
use crate::render::graphics::geometry::Projected;
use crate::render::graphics::isa::prefetch;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::setup::shape::{
    Corner, Edge, Point, Shape, doubled_area, pixel_bounds, triangle_edges, triangle_planes,
};
use crate::render::graphics::setup::{ONE_PIXEL, Outline, Primitive, Rules};

/// Groups are set up in whole steps of this many.
const STEP: usize = 8;
const PLANES: usize = offset_of!(PrimitiveRecord, planes);

/// A value for each primitive of the group.
type Row<T> = [T; RECORDS];

/// Transposed [`PrimitiveRecord`]s.
#[derive(Zeroable)]
#[repr(C, align(64))]
pub struct Records([Row<u32>; size_of::<PrimitiveRecord>() / 4]);

impl Records {
    #[inline(always)]
    pub fn set<T: Pod>(&mut self, field: usize, index: usize, value: T) {
        for (row, &word) in self.0[field / 4..].iter_mut().zip(bytemuck::cast_slice(std::slice::from_ref(&value))) {
            row[index] = word;
        }
    }

    fn get(&self, field: usize, index: usize) -> f32 {
        f32::from_bits(self.0[field / 4][index])
    }

    #[inline(always)]
    fn set_plane(&mut self, field: usize, index: usize, plane: Plane) {
        let first = (PLANES + field) / 4;
        self.0[first][index] = plane.slope[0].to_bits();
        self.0[first + 1][index] = plane.slope[1].to_bits();
        self.0[first + 2][index] = plane.at_origin.to_bits();
    }
}

#[derive(Zeroable)]
pub struct Group {
    pub records: Records,
    /// That of the viewport which the primitives share.
    pub depth_range: [f32; 2],
    gathered: [Row<Projected>; 3],
    /// The same, with a row for each word.
    vertices: [[[f32x4; RECORDS / 4]; 4]; 3],
    /// The pixels of the tile that each triangle may cover, packed as in a [`Window`].
    bounds: Row<u32>,
    /// The first pixel of each triangle's window in the tile, and the parts of that [`Window`].
    window: [Row<i32>; 2],
    window_edges: [[Row<i32>; 3]; 3],
    /// Zero if the triangle is too large for a window.
    window_bounds: Row<u32>,
}

#[inline(always)]
fn pack(rect: Rect) -> u32 {
    (rect.min[0] | rect.min[1] << 8 | rect.max[0] << 16 | rect.max[1] << 24) as u32
}

impl Group {
    /// Fills in the records but for their planes, and says how many are plain triangles. `order` gives a
    /// primitive's place in its draw.
    #[inline(always)]
    pub fn gather(&mut self, batch: &Batch, rules: &Rules, indices: &[u32], order: impl Fn(u32) -> u32) -> usize {
        let (projected, mut triangles) = (batch.vertices.projections(), 0);
        let (primitives, store, provokes_last) = (&batch.bins.primitives[..], &batch.vertices, rules.provokes_last);
        self.depth_range = rules.viewports[usize::from(primitives[indices[0] as usize].viewport)].depth_range;
        for (lane, &index) in (0..RECORDS).zip(indices) {
            let Primitive { vertices: offsets @ [a, b, c], id, is_back, outline, .. } = primitives[index as usize];
            if let Some(shape) = batch.bins.shape(outline) {
                prefetch(std::ptr::from_ref(shape).cast(), size_of::<Shape>() + 63);
            } else {
                triangles += usize::from(outline == Outline::TRIANGLE);
                for (vertices, offset) in self.gathered.iter_mut().zip(offsets) {
                    vertices[lane] = projected(offset);
                }
            }
            let records = &mut self.records;
            records.set(offset_of!(PrimitiveRecord, vertices), lane, [a * 4, b * 4, c * 4]);
            records.set(offset_of!(PrimitiveRecord, provoking), lane, if provokes_last { c * 4 } else { a * 4 });
            records.set(offset_of!(PrimitiveRecord, face), lane, u32::from(is_back));
            records.set(offset_of!(PrimitiveRecord, id), lane, id);
            records.set(offset_of!(PrimitiveRecord, order), lane, order(index));
        }
        let first_vertices = &self.records.0[offset_of!(PrimitiveRecord, vertices) / 4][..indices.len()];
        store.prefetch(first_vertices.iter().map(|offset| offset / 4), &rules.kept_rows);
        triangles
    }

    #[inline(always)]
    fn corner(&self, number: usize, lane: usize) -> Corner {
        let [x, y, depth, inverse_w] = bytemuck::cast_ref::<_, [Row<u32>; 4]>(&self.vertices[number]);
        let (depth, inverse_w) = (f32::from_bits(depth[lane]), f32::from_bits(inverse_w[lane]));
        let weights = [f32::from(number == 1), f32::from(number == 2)];
        Corner { at: [x[lane] as i32, y[lane] as i32], depth, inverse_w, weights }
    }

    #[inline(always)]
    fn corners(&self, lane: usize) -> [Corner; 3] {
        [self.corner(0, lane), self.corner(1, lane), self.corner(2, lane)]
    }

    #[inline(always)]
    fn points(&self, lane: usize) -> [Point; 3] {
        [self.corner(0, lane).at, self.corner(1, lane).at, self.corner(2, lane).at]
    }

    /// Treats the first `count` as plain triangles. What it makes of any that are not is never used.
    #[inline(always)]
    pub fn set_up<const WINDOWS: bool>(&mut self, count: usize, rules: &Rules, scissor: Rect, region: Region) {
        let (reach, visible) = (rules.reach, scissor.relative_to(region.origin).intersect(region.rect));
        let count = count.next_multiple_of(STEP).min(RECORDS);
        for (rows, gathered) in self.vertices.iter_mut().zip(&self.gathered) {
            for (four, &gathered) in (0..count / 4).zip(gathered.as_chunks::<4>().0) {
                [rows[0][four], rows[1][four], rows[2][four], rows[3][four]] =
                    f32x4::transpose(bytemuck::cast(gathered));
            }
        }
        for lane in 0..count {
            let points = self.points(lane);
            let (area, whole) = (doubled_area(points), pixel_bounds(points, reach).relative_to(region.origin));
            let planes = triangle_planes(&self.corners(lane), area);
            self.records.0[PLANES / 4][lane] = planes.origin[0].to_bits();
            self.records.0[PLANES / 4 + 1][lane] = planes.origin[1].to_bits();
            self.records.set_plane(offset_of!(Planes, depth), lane, planes.depth);
            self.records.set_plane(offset_of!(Planes, inverse_w), lane, planes.inverse_w);
            self.records.set_plane(offset_of!(Planes, weights), lane, planes.weights[0]);
            self.records.set_plane(offset_of!(Planes, weights) + size_of::<Plane>(), lane, planes.weights[1]);
            let bounds = whole.intersect(visible);
            self.bounds[lane] = pack(bounds);
            if WINDOWS {
                let [x, y] = [whole.min[0] & !1, whole.min[1] & !1];
                let fits = (whole.max[0] - x).max(whole.max[1] - y) <= WINDOW_SIZE;
                (self.window[0][lane], self.window[1][lane]) = (x, y);
                self.window_bounds[lane] = u32::from(fits) * pack(bounds.relative_to([x, y]));
                let corner = [(region.origin[0] + x) * ONE_PIXEL, (region.origin[1] + y) * ONE_PIXEL];
                for (rows, edge) in self.window_edges.iter_mut().zip(&triangle_edges(points, area)) {
                    (rows[0][lane], rows[1][lane], rows[2][lane]) =
                        (edge.slope[0], edge.slope[1], edge.near_value(corner));
                }
            }
        }
    }

    pub fn add_depth_bias(&mut self, count: usize, rules: &Rules) {
        let field = PLANES + offset_of!(Planes, depth);
        for lane in 0..count {
            let [slope_x, slope_y, at_origin] = [0, 4, 8].map(|part| self.records.get(field + part, lane));
            let bias = rules.depth_bias(&self.corners(lane), &Plane { slope: [slope_x, slope_y], at_origin });
            self.records.set(field + offset_of!(Plane, at_origin), lane, at_origin + bias);
        }
    }

    /// A triangle's edges, and its bounds in the tile.
    #[inline(always)]
    pub fn outline(&self, lane: usize) -> ([Edge; 3], Rect) {
        let (points, [left, top, right, bottom]) = (self.points(lane), self.bounds[lane].to_le_bytes());
        (
            triangle_edges(points, doubled_area(points)),
            Rect { min: [left.into(), top.into()], max: [right.into(), bottom.into()] },
        )
    }

    /// A small triangle's window, and its first pixel in the tile.
    #[inline(always)]
    pub fn window(&self, lane: usize) -> Option<(Window, [i32; 2])> {
        let edge = |edge: usize| {
            [self.window_edges[edge][0][lane], self.window_edges[edge][1][lane], self.window_edges[edge][2][lane]]
        };
        let window = Window { edges: [edge(0), edge(1), edge(2)], bounds: self.window_bounds[lane] };
        (window.bounds != 0).then_some((window, [self.window[0][lane], self.window[1][lane]]))
    }
}
