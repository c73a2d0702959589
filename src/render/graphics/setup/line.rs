//! The shapes of points and of lines in each rasterization mode.

use ash::vk::LineRasterizationModeKHR as Mode;

use super::shape::{
    Corner, Edge, Point, Sampling, Shape, parallelogram_edges, pixel_bounds, planes_through, to_pixels,
};
use super::{ONE_PIXEL, Outline, Primitive, Rules};
use crate::kernel::graphics::tile::{Plane, Planes};
use crate::render::graphics::geometry::VertexStore;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::{MAX_POINT_SIZE, SUBPIXEL_BITS};

fn to_fixed(pixels: f32) -> i32 {
    (pixels * ONE_PIXEL as f32 + 0.5f32.copysign(pixels)) as i32
}

fn shifted(point: Point, by: Point, times: i32) -> Point {
    [point[0] + by[0] * times, point[1] + by[1] * times]
}

impl Rules {
    /// The shape of a plain point or line, before the scissor.
    #[inline(always)]
    pub fn shape(&self, store: &VertexStore, Primitive { vertices, outline, .. }: Primitive) -> Option<Shape> {
        let corner = |number: usize| Corner::load(store, vertices[number % 3], number % 3);
        match outline {
            Outline::POINT => self.point(corner(0), self.point_size(store, vertices[0])),
            _ => self.line([corner(outline.line_start()), corner(outline.line_start() + 1)]),
        }
    }

    #[inline(always)]
    pub(super) fn point_size(&self, store: &VertexStore, vertex: u32) -> f32 {
        self.point_size_row.map_or(1.0, |row| store.float(vertex, row))
    }

    /// Around the pixels that a line may cover in any mode.
    #[inline(always)]
    pub(super) fn line_bounds(&self, ends: [Point; 2]) -> Rect {
        pixel_bounds(ends, to_fixed(self.line_width.max(1.0) / 2.0 + 2.0))
    }

    #[inline(always)]
    pub(super) fn point(&self, center: Corner, size: f32) -> Option<Shape> {
        let size = if size >= 1.0 { size.min(MAX_POINT_SIZE) } else { 1.0 };
        let half = to_fixed(size / 2.0);
        let ([left, top], [right, bottom]) = (shifted(center.at, [half; 2], -1), shifted(center.at, [half; 2], 1));
        let points = [[left, top], [right, top], [right, bottom], [left, bottom]];
        let local =
            [Plane { slope: [1.0 / size, 0.0], at_origin: 0.5 }, Plane { slope: [0.0, 1.0 / size], at_origin: 0.5 }];
        let planes = Planes { local, ..planes_through(&[center; 3], [[0.0; 2]; 2]) };
        let (edges, sampling) = match self.samples {
            1 => (Default::default(), Sampling::Bounds),
            _ => (parallelogram_edges(points)?, Sampling::Samples),
        };
        Some(Shape { edges, bounds: pixel_bounds(points, self.reach), planes, sampling })
    }

    /// The shape's `line_length` is how far it moves the stipple pattern on.
    #[inline(always)]
    pub(super) fn line(&self, [from, to]: [Corner; 2]) -> Option<Shape> {
        let delta = [0, 1].map(|axis| to_pixels(to.at[axis] - from.at[axis]));
        let length = Some((delta[0] * delta[0] + delta[1] * delta[1]).sqrt()).filter(|&length| length > 0.0)?;
        let along = delta.map(|delta| delta / length);
        let across = [-along[1], along[0]];
        let planes = Planes {
            local: [along, across].map(|slope| Plane { slope, at_origin: 0.0 }),
            line_length: length,
            ..planes_through(&[from, to, from], [along.map(|along| along / length), [0.0; 2]])
        };
        if self.line_mode == Mode::BRESENHAM {
            return self.bresenham([from.at, to.at], planes);
        }
        let (sampling, margin) =
            if self.line_mode == Mode::RECTANGULAR_SMOOTH { (Sampling::Center, 0.5) } else { (Sampling::Samples, 0.0) };
        let (cap, side) = (
            along.map(|along| to_fixed(along * margin)),
            across.map(|across| to_fixed(across * (self.line_width / 2.0 + margin))),
        );
        let (start, end) = (shifted(from.at, cap, -1), shifted(to.at, cap, 1));
        let points = [shifted(start, side, 1), shifted(end, side, 1), shifted(end, side, -1), shifted(start, side, -1)];
        Some(Shape { edges: parallelogram_edges(points)?, bounds: pixel_bounds(points, self.reach), planes, sampling })
    }

    /// Two edges hold one pixel for each unit of width in each column or row. The diamond-exit rule picks the ends.
    fn bresenham(&self, [from, to]: [Point; 2], mut planes: Planes) -> Option<Shape> {
        let major = usize::from((to[0] - from[0]).abs() < (to[1] - from[1]).abs());
        let direction = (to[major] - from[major]).signum();
        let width = self.line_width.round().max(1.0) as i32;
        let mut side = [0; 2];
        side[1 - major] = ONE_PIXEL / 2;
        let points = [
            shifted(from, side, width),
            shifted(to, side, width),
            shifted(to, side, -width),
            shifted(from, side, -width),
        ];
        let edges =
            parallelogram_edges(points)?.map(|edge| if edge.slope[1 - major] == 0 { Edge::default() } else { edge });
        let [first, end] =
            [from, to].map(|point| first_diamond_not_left(shifted(point, side, 1 - width), major, direction));
        let mut bounds = pixel_bounds(points, ONE_PIXEL);
        (bounds.min[major], bounds.max[major]) = if direction > 0 { (first, end) } else { (end + 1, first + 1) };
        let mut slope = [0.0; 2];
        slope[major] = direction as f32;
        planes.local[0] =
            Plane { slope, at_origin: (planes.origin[major] - (first as f32 + 0.5)) * slope[major] + 0.5 };
        planes.line_length = (end - first).abs() as f32;
        Some(Shape { edges, bounds, planes, sampling: Sampling::Center })
    }
}

/// The first column or row whose diamond a line through `point` has still to leave.
fn first_diamond_not_left(point: Point, major: usize, direction: i32) -> i32 {
    // The specification breaks ties by moving the line a little to the left, and far less upwards.
    let offset = |axis: usize| ((point[axis] & (ONE_PIXEL - 1)) - ONE_PIXEL / 2) * 4 - [2, 1][axis];
    let has_left = offset(major) * direction > 0 && offset(0).abs() + offset(1).abs() >= 2 * ONE_PIXEL;
    (point[major] >> SUBPIXEL_BITS) + if has_left { direction } else { 0 }
}
