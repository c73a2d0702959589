//! Clips lines and triangles in homogeneous coordinates. New vertices carry weights, never attributes.

use smallvec::SmallVec;
use wide::f32x4;

use super::Rules;
use super::project::{ClipCoordinates, GUARD_BAND, Viewport};
use super::shape::Corner;

/// Keeps clear of the eye, where projection would divide by zero.
const SMALLEST_W: f64 = 1e-30;

/// Clip coordinates, then the two weights of a [`Corner`].
type Vertex = [f64; 6];
/// Factors of the clip coordinates, then a constant. The inside is where their sum is not negative.
type HalfSpace = [f64; 5];
pub type Polygon = SmallVec<[Corner; 8]>;

/// Where primitives are cut at the sides.
#[derive(Clone, Copy, PartialEq)]
pub enum Sides {
    /// For vertices that are all within the guard band.
    Nowhere,
    /// The scissor does the rest.
    GuardBand,
    ViewVolume,
}

pub struct Clipper<'a> {
    viewport: &'a Viewport,
    half_spaces: SmallVec<[HalfSpace; 11]>,
}

impl<'a> Clipper<'a> {
    pub fn new(rules: &Rules, viewport: &'a Viewport, sides: Sides) -> Self {
        let mut half_spaces = SmallVec::new();
        if rules.depth_clip {
            half_spaces.push([0.0, 0.0, 1.0, -f64::from(rules.near), 0.0]);
            half_spaces.push([0.0, 0.0, -1.0, 1.0, 0.0]);
        }
        if sides == Sides::Nowhere {
            return Self { viewport, half_spaces };
        }
        for axis in 0..2 {
            let mut side = |along: f32, w: f32| {
                let mut half_space = [0.0, 0.0, 0.0, w.into(), 0.0];
                half_space[axis] = along.into();
                half_spaces.push(half_space);
            };
            if sides == Sides::ViewVolume {
                side(1.0, 1.0);
                side(-1.0, 1.0);
            }
            side(viewport.scale[axis], viewport.offset[axis] - GUARD_BAND[0]);
            side(-viewport.scale[axis], GUARD_BAND[1] - viewport.offset[axis]);
        }
        half_spaces.push([0.0, 0.0, 0.0, 1.0, -SMALLEST_W]);
        Self { viewport, half_spaces }
    }

    pub fn triangle(&self, clip: &ClipCoordinates, vertices: [u32; 3]) -> Polygon {
        let mut polygon: SmallVec<[Vertex; 8]> = (0..3).map(|number| load(clip, vertices[number], number)).collect();
        for half_space in &self.half_spaces {
            if polygon.iter().all(|vertex| distance(half_space, vertex) >= 0.0) {
                continue;
            }
            let mut kept = SmallVec::new();
            for (index, from) in polygon.iter().enumerate() {
                let to = &polygon[(index + 1) % polygon.len()];
                match [from, to].map(|vertex| distance(half_space, vertex) >= 0.0) {
                    [true, true] => kept.push(*from),
                    [true, false] => [*from, crossing(half_space, from, to)].into_iter().for_each(|it| kept.push(it)),
                    [false, true] => kept.push(crossing(half_space, to, from)),
                    [false, false] => {}
                }
            }
            polygon = kept;
        }
        polygon.iter().map(|vertex| self.project(vertex)).collect()
    }

    /// The line between two of a primitive's vertices.
    pub fn line(&self, clip: &ClipCoordinates, vertices: [u32; 3], ends: [usize; 2]) -> Option<[Corner; 2]> {
        let [mut from, mut to] = ends.map(|number| load(clip, vertices[number], number));
        for half_space in &self.half_spaces {
            match [&from, &to].map(|vertex| distance(half_space, vertex) >= 0.0) {
                [true, true] => {}
                [true, false] => to = crossing(half_space, &from, &to),
                [false, true] => from = crossing(half_space, &to, &from),
                [false, false] => return None,
            }
        }
        Some([self.project(&from), self.project(&to)])
    }

    /// A vertex that clipping left alone lands exactly where it does in its other primitives.
    fn project(&self, vertex: &Vertex) -> Corner {
        let projected = self.viewport.project([0, 1, 2, 3].map(|axis| f32x4::splat(vertex[axis] as f32)));
        Corner {
            at: projected.position.map(|lanes| lanes.to_array()[0]),
            depth: projected.depth.to_array()[0],
            inverse_w: projected.inverse_w.to_array()[0],
            weights: [vertex[4] as f32, vertex[5] as f32],
        }
    }
}

fn load(clip: &ClipCoordinates, vertex: u32, number: usize) -> Vertex {
    let [x, y, z, w] = clip.of(vertex).map(f64::from);
    [x, y, z, w, f64::from(number == 1), f64::from(number == 2)]
}

fn distance(half_space: &HalfSpace, vertex: &Vertex) -> f64 {
    (0..4).map(|axis| half_space[axis] * vertex[axis]).sum::<f64>() + half_space[4]
}

/// Always measured from the inside, so that two triangles agree on their shared edge.
fn crossing(half_space: &HalfSpace, inside: &Vertex, outside: &Vertex) -> Vertex {
    let (near, far) = (distance(half_space, inside), distance(half_space, outside));
    let share = near / (near - far);
    std::array::from_fn(|index| inside[index] + (outside[index] - inside[index]) * share)
}
