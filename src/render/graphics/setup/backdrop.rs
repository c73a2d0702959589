//! Large triangles that replace whatever was drawn before them. A tile within one need not load or draw that.

use super::shape::{Edge, doubled_area, triangle_edges};
use super::{ONE_PIXEL, Outline, Primitive, Rules, Setup};
use crate::kernel::graphics::tile::TILE_SIZE;
use crate::render::graphics::rect::Rect;

/// A smaller triangle has no room for a tile.
const LEAST_PIXELS: u64 = 2 * (TILE_SIZE * TILE_SIZE) as u64;

pub struct Backdrop {
    /// Its index among the batch's primitives.
    pub primitive: u32,
    layer: u32,
    edges: [Edge; 3],
    scissor: Rect,
}

impl Backdrop {
    /// Whether it covers every sample of these pixels.
    pub fn covers(&self, pixels: Rect, layer: u32, rules: &Rules) -> bool {
        let ends = |axis: usize| {
            let [first, last] = [pixels.min[axis], pixels.max[axis] - 1].map(|at| at * ONE_PIXEL + ONE_PIXEL / 2);
            [first - rules.reach, last + rules.reach]
        };
        let is_inside = |edge: &Edge| ends(0).iter().all(|&x| ends(1).iter().all(|&y| edge.value([x, y]) >= 0));
        layer == self.layer && self.scissor.intersect(pixels) == pixels && self.edges.iter().all(is_inside)
    }
}

impl Setup<'_> {
    /// Lists the large triangles from the primitive `first` on, which the footprint stands for.
    pub fn find_backdrops(&mut self, first: u32) {
        let (rules, footprint) = (self.rules, self.bins.footprint);
        let keeps_every_sample = rules.distance_rows.is_empty() && rules.sample_mask.trailing_ones() >= rules.samples;
        if !keeps_every_sample || footprint.lanes < LEAST_PIXELS * u64::from(footprint.primitives) / 8 {
            return;
        }
        for primitive in first..self.bins.primitives.len() as u32 {
            let listed @ Primitive { outline, viewport, .. } = self.bins.primitives[primitive as usize];
            let points = listed.points(self.store);
            if outline == Outline::TRIANGLE && doubled_area(points).abs() >= 2.0 * LEAST_PIXELS as f64 {
                let (edges, layer) = (triangle_edges(points, doubled_area(points)), self.bins.layer(primitive));
                let scissor = rules.scissor(self.scissors, viewport.into());
                self.bins.backdrops.push(Backdrop { primitive, layer, edges, scissor });
            }
        }
    }
}
