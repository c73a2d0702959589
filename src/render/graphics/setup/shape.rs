//! What every primitive comes down to: a convex outline in fixed point, and planes to interpolate over it.

use super::ONE_PIXEL;
use crate::kernel::graphics::tile::{Plane, Planes};
use crate::render::graphics::SUBPIXEL_BITS;
use crate::render::graphics::geometry::{Projected, VertexStore};
use crate::render::graphics::rect::Rect;

/// Framebuffer coordinates in fixed point.
pub type Point = [i32; 2];

/// A vertex in the framebuffer, which may be one that clipping made.
#[derive(Clone, Copy, Debug, Default)]
pub struct Corner {
    pub at: Point,
    pub depth: f32,
    pub inverse_w: f32,
    /// The shares that the primitive's second and third vertex have in it.
    pub weights: [f32; 2],
}

impl Corner {
    /// The primitive's own vertex with this number.
    #[inline(always)]
    pub fn load(store: &VertexStore, vertex: u32, number: usize) -> Self {
        let Projected { at, depth, inverse_w } = store.projections()(vertex);
        Self { at, depth, inverse_w, weights: [f32::from(number == 1), f32::from(number == 2)] }
    }
}

/// A half-plane: where its value is not negative. The default is the whole plane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edge {
    pub slope: [i32; 2],
    through: Point,
    /// One if points on the edge are outside.
    excluded: i32,
}

impl Edge {
    /// An edge of a clockwise outline. Points on it are inside only if it is a top or left edge.
    #[inline(always)]
    pub fn between(from: Point, to: Point) -> Self {
        let slope = [from[1] - to[1], to[0] - from[0]];
        let is_top_left = 2 * slope[0] + i32::from(slope[1] > 0) > 0;
        Self { slope, through: from, excluded: i32::from(!is_top_left) }
    }

    #[inline(always)]
    pub fn value(&self, point: Point) -> i64 {
        let along = |axis: usize| i64::from(self.slope[axis]) * i64::from(point[axis] - self.through[axis]);
        along(0) + along(1) - i64::from(self.excluded)
    }

    /// The low 32 bits of [`Self::value`], which are all of it near a short edge.
    #[inline(always)]
    pub fn near_value(&self, point: Point) -> i32 {
        let along = |axis: usize| self.slope[axis].wrapping_mul(point[axis] - self.through[axis]);
        along(0).wrapping_add(along(1)).wrapping_sub(self.excluded)
    }
}

/// Twice the area; positive if the points go clockwise in the framebuffer. It is exact.
#[inline(always)]
pub fn doubled_area([a, b, c]: [Point; 3]) -> f64 {
    f64::from(b[0] - a[0]) * f64::from(c[1] - a[1]) - f64::from(c[0] - a[0]) * f64::from(b[1] - a[1])
}

#[inline(always)]
pub fn triangle_edges([a, b, c]: [Point; 3], area: f64) -> [Edge; 3] {
    let either = |clockwise: Point, otherwise: Point| {
        let pick = |axis: usize| std::hint::select_unpredictable(area > 0.0, clockwise[axis], otherwise[axis]);
        [pick(0), pick(1)]
    };
    let (b, c) = (either(b, c), either(c, b));
    [Edge::between(a, b), Edge::between(b, c), Edge::between(c, a)]
}

/// `None` if the parallelogram has no area.
pub fn parallelogram_edges(mut points: [Point; 4]) -> Option<[Edge; 4]> {
    let area = doubled_area([points[0], points[1], points[2]]);
    if area < 0.0 {
        points.reverse();
    }
    (area != 0.0).then(|| [0, 1, 2, 3].map(|index| Edge::between(points[index], points[(index + 1) % 4])))
}

/// The pixels that can have a sample among the points. `reach` is how far samples lie from a pixel's centre.
#[inline(always)]
pub fn pixel_bounds<const N: usize>(points: [Point; N], reach: i32) -> Rect {
    let (mut low, mut high) = (points[0], points[0]);
    for [x, y] in points {
        (low, high) = ([low[0].min(x), low[1].min(y)], [high[0].max(x), high[1].max(y)]);
    }
    let first_after = |value: i32| (value + (ONE_PIXEL / 2 - 1)) >> SUBPIXEL_BITS;
    Rect {
        min: [first_after(low[0] - reach), first_after(low[1] - reach)],
        max: [first_after(high[0] + reach), first_after(high[1] + reach)],
    }
}

#[inline(always)]
pub fn to_pixels(value: i32) -> f32 {
    value as f32 / ONE_PIXEL as f32
}

/// The planes through `corners`, given the slopes of the screen-space weights of the second and the third.
#[inline(always)]
pub fn planes_through(corners: &[Corner; 3], [second, third]: [[f32; 2]; 2]) -> Planes {
    let plane = |at_origin: f32, at_second: f32, at_third: f32| {
        let (to_second, to_third) = (at_second - at_origin, at_third - at_origin);
        Plane {
            slope: [to_second * second[0] + to_third * third[0], to_second * second[1] + to_third * third[1]],
            at_origin,
        }
    };
    let [a, b, c] = corners;
    let weight = |index: usize| {
        plane(a.weights[index] * a.inverse_w, b.weights[index] * b.inverse_w, c.weights[index] * c.inverse_w)
    };
    Planes {
        origin: [to_pixels(a.at[0]), to_pixels(a.at[1])],
        depth: plane(a.depth, b.depth, c.depth),
        inverse_w: plane(a.inverse_w, b.inverse_w, c.inverse_w),
        weights: [weight(0), weight(1)],
        ..Planes::default()
    }
}

/// `area` is the corners' [`doubled_area`], and not zero.
#[inline(always)]
pub fn triangle_planes(corners: &[Corner; 3], area: f64) -> Planes {
    let scale = ONE_PIXEL as f32 / area as f32;
    let side = |corner: usize, axis: usize| (corners[corner].at[axis] - corners[0].at[axis]) as f32 * scale;
    planes_through(corners, [[side(2, 1), -side(2, 0)], [-side(1, 1), side(1, 0)]])
}

/// What anything but a plain triangle is set up as.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub edges: [Edge; 4],
    /// No pixel outside is covered, whatever the edges say.
    pub bounds: Rect,
    pub planes: Planes,
    pub sampling: Sampling,
}

/// What decides whether a sample is covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sampling {
    Samples,
    /// A pixel is covered whole if its centre is.
    Center,
    /// All of the bounds is covered.
    Bounds,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_on_a_shared_edge_belongs_to_one_side() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let (from, step) = ([random.i32(-999..999), random.i32(-999..999)], [random.i32(-3..3), random.i32(1..3)]);
            let step = if random.bool() { step } else { [step[1], step[0]] };
            let [on, to] = [1, 2].map(|times| [from[0] + times * step[0], from[1] + times * step[1]]);
            let holds = |edge: Edge| edge.value(on) >= 0;
            assert_ne!(holds(Edge::between(from, to)), holds(Edge::between(to, from)));
        }
    }

    #[test]
    fn bounds_take_centres_on_the_top_and_left_only() {
        assert_eq!(pixel_bounds([[128, 129], [384, 385]], 0), Rect { min: [0, 1], max: [1, 2] });
    }
}
