//! Primitive set-up: culls and clips shaded primitives, and puts those that remain into a batch's bins.

mod backdrop;
mod bins;
mod clip;
mod large;
mod line;
mod project;
mod rules;
pub mod shape;
mod triangles;

use std::convert::identity;

use ash::vk;
pub use bins::{Bins, Footprint, Outline, Primitive, Span, TileBox};
use clip::{Clipper, Polygon, Sides};
pub use project::ClipCoordinates;
use project::{Viewport, outcode};
pub use rules::Rules;
use shape::{Corner, Edge, Sampling, Shape, doubled_area, pixel_bounds, triangle_edges, triangle_planes};

use super::geometry::{Primitives, VertexStore};
use super::isa::with_best_instructions;
use super::rect::Rect;
use super::{SUBPIXEL_BITS, Scissors};
use crate::kernel::graphics::record::row;
use crate::kernel::graphics::tile::Plane;

pub const ONE_PIXEL: i32 = 1 << SUBPIXEL_BITS;
/// The most that a plain point or line measures along either axis.
const PLAIN_PIXELS: i32 = 48;

/// Sets up the primitives of one piece of a draw.
pub struct Setup<'a> {
    pub rules: &'a Rules,
    pub scissors: &'a Scissors,
    pub store: &'a VertexStore,
    pub clip: &'a ClipCoordinates,
    pub bins: &'a mut Bins,
    /// The index of the piece in its batch.
    pub part: u16,
    /// The layer of a multiview pass.
    pub view: Option<u32>,
    pub layers: u32,
}

/// A primitive, and the layer that it goes to.
#[derive(Clone, Copy)]
struct Placed(Primitive, u32);

impl<'a> Setup<'a> {
    /// Returns how many primitives are left after clipping.
    pub fn run(&mut self, primitives: &Primitives) -> usize {
        let ids = primitives.ids.iter().copied();
        match primitives.size {
            1 => ids.zip(&primitives.vertices).filter(|&(id, &vertex)| self.point(id, vertex)).count(),
            2 => self.lines(primitives),
            _ => with_best_instructions(
                #[inline(always)]
                || self.triangles(primitives),
            ),
        }
    }

    #[inline(always)]
    fn provoking_word(&self, [first, _, last]: [u32; 3], row: Option<usize>) -> u32 {
        row.map_or(0, |row| self.store.word(if self.rules.provokes_last { last } else { first }, row))
    }

    #[inline(always)]
    fn viewport_of(&self, vertices: [u32; 3]) -> usize {
        self.rules.viewport_row.map_or(0, |row| self.rules.viewport_index(self.provoking_word(vertices, Some(row))))
    }

    #[inline(always)]
    fn place(&self, id: u32, vertices: [u32; 3]) -> Placed {
        let layer = self.view.unwrap_or_else(|| self.provoking_word(vertices, self.rules.layer_row));
        let viewport = self.viewport_of(vertices) as u8;
        let primitive =
            Primitive { vertices, id, outline: Outline::TRIANGLE, part: self.part, viewport, is_back: false };
        // Vulkan leaves a layer that is out of range undefined. Direct3D and Zink rely on the shader still running.
        Placed(primitive, if layer < self.layers { layer } else { 0 })
    }

    #[inline]
    fn viewport(&self, placed: Placed) -> &'a Viewport {
        &self.rules.viewports[usize::from(placed.0.viewport)]
    }

    /// A triangle that needs clipping or is not filled.
    #[cold]
    fn polygon(&mut self, mut placed: Placed) -> bool {
        let (rules, viewport) = (self.rules, self.viewport(placed));
        let (store, vertices) = (self.store, placed.0.vertices);
        let outside = vertices.iter().fold(0, |any, &vertex| any | store.word(vertex, row::OUTCODE)) & outcode::CLIPS;
        let sides = if outside & outcode::UNPROJECTED == 0 { Sides::Nowhere } else { Sides::GuardBand };
        let mut polygon = match outside {
            0 => Polygon::from_slice(&[0, 1, 2].map(|number| Corner::load(store, vertices[number], number))),
            _ => Clipper::new(rules, viewport, sides).triangle(self.clip, vertices),
        };
        let fan = || (2..polygon.len()).map(|last| [polygon[0], polygon[last - 1], polygon[last]]);
        let area_of = |corners: &[Corner; 3]| doubled_area(corners.map(|corner| corner.at));
        let Some(largest) = fan().max_by(|a, b| area_of(a).abs().total_cmp(&area_of(b).abs())) else { return false };
        let area = area_of(&largest);
        placed.0.is_back = rules.is_back(area);
        if rules.culls[usize::from(placed.0.is_back)] {
            return true;
        }
        let slope = if area == 0.0 || !rules.has_depth_bias() {
            Plane::default()
        } else {
            triangle_planes(&largest, area).depth
        };
        let bias = rules.depth_bias(&polygon, &slope);
        let biased = |corner: Corner| Corner { depth: corner.depth + bias, ..corner };
        // The corners and edges that clipping adds are not drawn.
        match rules.polygon_mode {
            vk::PolygonMode::LINE => {
                let mut stipple = 0.0;
                let bias = rules.has_depth_bias().then_some(bias);
                (0..3).for_each(|from| _ = self.push_line(placed, from, bias, &mut stipple));
            }
            vk::PolygonMode::POINT => (0..3).for_each(|number| self.push_point(placed, number, biased)),
            _ => {
                polygon.iter_mut().for_each(|corner| *corner = biased(*corner));
                self.fill(placed, &polygon, area);
            }
        }
        true
    }

    fn fill(&mut self, placed: Placed, polygon: &[Corner], winding: f64) {
        for last in 2..polygon.len() {
            let corners = [polygon[0], polygon[last - 1], polygon[last]];
            let points = corners.map(|corner| corner.at);
            let area = doubled_area(points);
            // Snapping can turn a sliver over.
            if area * winding > 0.0 {
                let [first, second, third] = triangle_edges(points, area);
                let bounds = pixel_bounds(points, self.rules.reach);
                let (edges, planes) = ([first, second, third, Edge::default()], triangle_planes(&corners, area));
                self.push_shape(placed, Some(Shape { edges, bounds, planes, sampling: Sampling::Samples }));
            }
        }
    }

    /// Draws one of a primitive's vertices, if it is in the view volume.
    fn push_point(&mut self, placed: Placed, number: usize, adjust: impl Fn(Corner) -> Corner) {
        let vertex = placed.0.vertices[number];
        if self.store.word(vertex, row::OUTCODE) == 0 {
            let size = self.rules.point_size(self.store, vertex);
            self.push_shape(placed, self.rules.point(adjust(Corner::load(self.store, vertex, number)), size));
        }
    }

    fn point(&mut self, id: u32, vertex: u32) -> bool {
        let (placed, is_inside) = (self.place(id, [vertex; 3]), self.store.word(vertex, row::OUTCODE) == 0);
        let shape = || self.rules.shape(self.store, Primitive { outline: Outline::POINT, ..placed.0 });
        if is_inside && shape().is_some_and(|shape| !self.push_plain(placed, Outline::POINT, shape.bounds)) {
            self.push_point(placed, 0, identity);
        }
        is_inside
    }

    fn lines(&mut self, primitives: &Primitives) -> usize {
        let (mut stipple, mut previous_end) = (0.0, None);
        let lines = primitives.ids.iter().zip(primitives.vertices.as_chunks().0);
        let survives = |&(&id, &[from, to]): &(&u32, &[u32; 2])| {
            if previous_end.replace(to) != Some(from) || !primitives.connected {
                stipple = 0.0;
            }
            self.push_line(self.place(id, [from, to, to]), 0, None, &mut stipple).is_some()
        };
        lines.filter(survives).count()
    }

    /// Draws from one of a primitive's vertices to the next. `None` if nothing of that is in the view volume.
    #[inline(always)]
    fn push_line(&mut self, placed: Placed, from: usize, bias: Option<f32>, stipple: &mut f32) -> Option<()> {
        let (rules, vertices, numbers) = (self.rules, placed.0.vertices, [from, (from + 1) % 3]);
        let [first, last] = numbers.map(|number| self.store.word(vertices[number], row::OUTCODE));
        if first & last & outcode::REJECTS != 0 || (first | last) & outcode::NOT_FINITE != 0 {
            return None;
        }
        let mut ends = numbers.map(|number| Corner::load(self.store, vertices[number], number));
        if (first | last) & (outcode::CLIPS | outcode::SIDES) != 0 {
            ends = Clipper::new(rules, self.viewport(placed), Sides::ViewVolume).line(self.clip, vertices, numbers)?;
        } else if bias.is_none()
            && rules.stipple_period.is_none()
            && self.push_plain(placed, Outline::line(from), rules.line_bounds([ends[0].at, ends[1].at]))
        {
            return Some(());
        }
        let mut shape =
            rules.line(ends.map(|end| Corner { depth: bias.map_or(end.depth, |it| end.depth + it), ..end }));
        if let (Some(Shape { planes, .. }), Some(period)) = (&mut shape, rules.stipple_period) {
            planes.stipple_start = *stipple;
            *stipple += planes.line_length;
            *stipple -= (*stipple / period) as u32 as f32 * period;
        }
        self.push_shape(placed, shape);
        Some(())
    }

    /// Takes a point or line unless it is so large that setting it up in each tile would cost more than storing it.
    #[inline(always)]
    fn push_plain(&mut self, placed: Placed, outline: Outline, bounds: Rect) -> bool {
        let bounds = bounds.intersect(self.rules.scissor(self.scissors, placed.0.viewport.into()));
        let is_small = (0..2).all(|axis| bounds.max[axis].saturating_sub(bounds.min[axis]) <= PLAIN_PIXELS);
        if is_small && !bounds.is_empty() {
            self.bins.push_within(Primitive { outline, ..placed.0 }, bounds, placed.1);
        }
        is_small
    }

    #[inline(always)]
    fn push_shape(&mut self, placed: Placed, shape: Option<Shape>) {
        let scissor = self.rules.scissor(self.scissors, placed.0.viewport.into());
        let shape = shape.map(|shape| Shape { bounds: shape.bounds.intersect(scissor), ..shape });
        if let Some(shape) = shape.filter(|shape| !shape.bounds.is_empty()) {
            self.bins.push_shape(placed.0, shape, placed.1);
        }
    }
}
