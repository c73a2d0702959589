//! What every primitive comes down to: a convex outline in fixed point, and planes to interpolate over it.

use wide::f32x4;

use super::ONE_PIXEL;
use crate::ir::LANES;
use crate::kernel::graphics::record::row;
use crate::kernel::graphics::tile::Planes;
use crate::render::graphics::SUBPIXEL_BITS;
use crate::render::graphics::geometry::VertexStore;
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
        let words = &store.words()[vertex as usize..][..=row::INVERSE_W * LANES];
        Self {
            at: [words[row::X * LANES] as i32, words[row::Y * LANES] as i32],
            depth: f32::from_bits(words[row::DEPTH * LANES]),
            inverse_w: f32::from_bits(words[row::INVERSE_W * LANES]),
            weights: [f32::from(number == 1), f32::from(number == 2)],
        }
    }
}

/// The half-plane where `slope . point + constant >= 0`. The default is the whole plane.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edge {
    pub slope: [i32; 2],
    pub constant: i64,
}

impl Edge {
    /// An edge of a clockwise outline. Points on it are inside only if it is a top or left edge.
    #[inline(always)]
    pub fn between(from: Point, to: Point) -> Self {
        let slope = [from[1] - to[1], to[0] - from[0]];
        let is_top_left = (i64::from(slope[0]) << 32) + i64::from(slope[1]) > 0;
        let at_from = i64::from(slope[0]) * i64::from(from[0]) + i64::from(slope[1]) * i64::from(from[1]);
        Self { slope, constant: i64::from(is_top_left) - 1 - at_from }
    }
}

/// Twice the area; positive if the points go clockwise in the framebuffer. It is exact.
#[inline(always)]
pub fn doubled_area([a, b, c]: [Point; 3]) -> f64 {
    f64::from(b[0] - a[0]) * f64::from(c[1] - a[1]) - f64::from(c[0] - a[0]) * f64::from(b[1] - a[1])
}

#[inline(always)]
pub fn triangle_edges([a, b, c]: [Point; 3], area: f64) -> [Edge; 3] {
    let (b, c) = std::hint::select_unpredictable(area > 0.0, (b, c), (c, b));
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
    let values = |corner: &Corner| {
        let factors = f32x4::new([1.0, 1.0, corner.weights[0], corner.weights[1]]);
        f32x4::new([corner.depth, corner.inverse_w, corner.inverse_w, corner.inverse_w]) * factors
    };
    let at_origin = values(&corners[0]);
    let (to_second, to_third) = (values(&corners[1]) - at_origin, values(&corners[2]) - at_origin);
    let slope = |axis: usize| (to_second * second[axis] + to_third * third[axis]).to_array();
    let origin = [to_pixels(corners[0].at[0]), to_pixels(corners[0].at[1])];
    Planes { origin, slopes: [slope(0), slope(1)], at_origin: at_origin.to_array(), ..Planes::default() }
}

/// `area` is the corners' [`doubled_area`], and not zero.
#[inline(always)]
pub fn triangle_planes(corners: &[Corner; 3], area: f64) -> Planes {
    let scale = ONE_PIXEL as f32 / area as f32;
    let side = |corner: usize, axis: usize| (corners[corner].at[axis] - corners[0].at[axis]) as f32 * scale;
    planes_through(corners, [[side(2, 1), -side(2, 0)], [-side(1, 1), side(1, 0)]])
}

/// A primitive that is set up ahead of binning: anything but a plain triangle.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub edges: [Edge; 4],
    /// No pixel outside is covered, whatever the edges say.
    pub bounds: Rect,
    pub planes: Planes,
    /// A pixel is covered whole if its centre is.
    pub by_center: bool,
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
            let holds = |edge: Edge| i64::from(edge.slope[0] * on[0] + edge.slope[1] * on[1]) + edge.constant >= 0;
            assert_ne!(holds(Edge::between(from, to)), holds(Edge::between(to, from)));
        }
    }

    #[test]
    fn bounds_take_centres_on_the_top_and_left_only() {
        assert_eq!(pixel_bounds([[128, 129], [384, 385]], 0), Rect { min: [0, 1], max: [1, 2] });
    }
}
