//! The fixed-function tessellator: from a patch's levels to points of its domain and the primitives that join them.

use crate::ir::shader::{Primitive, Spacing};

pub const MAX_TESSELLATION_LEVEL: f32 = 64.0;
/// Coordinates are fixed-point numbers that a float holds exactly, so `1 - x` is exact and shared edges match.
const ONE: u32 = 1 << 22;
/// What an inner level of one counts as when the patch is subdivided all the same. With odd spacing it leaves the
/// inner points on the edges, so that the set of inner triangles does not depend on the outer levels.
const JUST_OVER_ONE: f32 = 1.0 + f32::EPSILON;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain {
    /// Triangles, quads or isolines.
    pub shape: Primitive,
    pub spacing: Spacing,
    /// Whether triangles have negative area in `(u, v)`.
    pub reversed: bool,
    pub point_mode: bool,
}

impl Domain {
    /// The vertices of each primitive that it gives.
    pub fn primitive_size(self) -> usize {
        match self.shape {
            _ if self.point_mode => 1,
            Primitive::Isolines => 2,
            _ => 3,
        }
    }

    /// The outer and then the inner levels as edges. `None` if they discard the patch.
    fn edges(self, levels: [f32; 6]) -> Option<[Edge; 6]> {
        let (outer, inner) = match self.shape {
            Primitive::Isolines => (2, 0),
            Primitive::Quads => (4, 2),
            _ => (3, 1),
        };
        levels[..outer].iter().all(|&level| level > 0.0).then_some(())?;
        let mut edges = [Edge::new(1.0, Spacing::Equal); 6];
        (0..outer).chain(4..4 + inner).for_each(|index| edges[index] = Edge::new(levels[index], self.spacing));
        if self.shape == Primitive::Isolines {
            edges[0] = Edge::new(levels[0], Spacing::Equal);
        } else if edges.iter().any(|edge| edge.segments > 1) {
            edges[4..]
                .iter_mut()
                .filter(|edge| edge.segments == 1)
                .for_each(|edge| *edge = Edge::new(JUST_OVER_ONE, self.spacing));
        }
        Some(edges)
    }
}

/// How one level divides the range from zero to one.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Edge {
    segments: u32,
    level: f32,
}

impl Edge {
    fn new(level: f32, spacing: Spacing) -> Self {
        // Unlike `clamp`, this gives a NaN the lowest level.
        let within = |low: f32, high: f32| level.max(low).min(high);
        let level = match spacing {
            Spacing::Equal => within(1.0, MAX_TESSELLATION_LEVEL).ceil(),
            Spacing::FractionalEven => within(2.0, MAX_TESSELLATION_LEVEL),
            Spacing::FractionalOdd => within(1.0, MAX_TESSELLATION_LEVEL - 1.0),
        };
        let whole = level.ceil() as u32;
        let segments = match spacing {
            Spacing::Equal => whole,
            Spacing::FractionalEven => whole.next_multiple_of(2),
            Spacing::FractionalOdd => whole | 1,
        };
        Self { segments, level }
    }

    /// Where vertex `index` lies. The two short segments are next to the middle.
    fn position(self, index: u32) -> u32 {
        // Between whole levels, the long segments' length goes linearly from that at one to that at the next.
        let [fewer, all] = [self.segments.max(3) - 2, self.segments].map(|count| f64::from(ONE) / f64::from(count));
        let step = all + (fewer - all) * (f64::from(self.segments) - f64::from(self.level)) / 2.0;
        match self.segments.checked_sub(2 * index) {
            None => ONE - self.position(self.segments - index),
            Some(0) => ONE / 2,
            Some(1) => ((f64::from(ONE) - step) / 2.0).round() as u32,
            Some(_) => (f64::from(index) * step).round() as u32,
        }
    }
}

/// The sides of a closed ring of points. Each runs anticlockwise from one corner to the next, both included.
type Ring = Vec<Vec<u32>>;

/// The tessellation of the last patch, which neighbouring patches often share.
#[derive(Default)]
pub struct Tessellator {
    made_for: Option<(Domain, [Edge; 6])>,
    points: Vec<[u32; 2]>,
    /// The numbers of each primitive's points.
    pub corners: Vec<u32>,
}

impl Tessellator {
    /// Takes four outer and two inner levels. False if they discard the patch.
    pub fn run(&mut self, domain: Domain, levels: [f32; 6]) -> bool {
        let Some(edges) = domain.edges(levels) else { return false };
        if self.made_for.replace((domain, edges)) == Some((domain, edges)) {
            return true;
        }
        self.points.clear();
        self.corners.clear();
        match domain.shape {
            Primitive::Isolines => self.isolines(edges[0], edges[1]),
            Primitive::Quads => self.quad(edges),
            _ => self.triangle(edges),
        }
        if domain.point_mode {
            self.corners.clear();
            self.corners.extend(0..self.points.len() as u32);
        } else if domain.reversed && domain.shape != Primitive::Isolines {
            self.corners.chunks_exact_mut(3).for_each(|triangle| triangle.swap(1, 2));
        }
        true
    }

    /// `u`, `v` and `w` of each point.
    pub fn coordinates(&self) -> impl ExactSizeIterator<Item = [f32; 3]> {
        let is_triangle = self.made_for.is_some_and(|(domain, _)| domain.shape == Primitive::Triangles);
        let third = move |u: u32, v: u32| if is_triangle { ONE.saturating_sub(u + v) } else { 0 };
        self.points.iter().map(move |&[u, v]| [u, v, third(u, v)].map(|fixed| fixed as f32 / ONE as f32))
    }

    fn point(&mut self, point: [u32; 2]) -> u32 {
        self.points.push(point);
        self.points.len() as u32 - 1
    }

    fn isolines(&mut self, lines: Edge, line: Edge) {
        for v in (0..lines.segments).map(|index| lines.position(index)) {
            self.point([0, v]);
            for index in 1..=line.segments {
                let end = self.point([line.position(index), v]);
                self.corners.extend([end - 1, end]);
            }
        }
    }

    /// Makes the points of a ring whose sides have these numbers of segments. With none, it is a single point.
    fn ring(&mut self, segments: &[u32], place: impl Fn(usize, u32) -> [u32; 2]) -> Ring {
        let first = self.point(place(0, 0));
        let mut corner = first;
        let side = |(side, &count): (usize, &u32)| {
            let mut points = vec![corner];
            let closes = |index| index == count && side + 1 == segments.len();
            points.extend((1..=count).map(|index| if closes(index) { first } else { self.point(place(side, index)) }));
            corner = points[count as usize];
            points
        };
        segments.iter().enumerate().map(side).collect()
    }

    /// Fills the space between two rings with triangles.
    fn stitch(&mut self, outer: &Ring, inner: &Ring) {
        for (outer, inner) in outer.iter().zip(inner) {
            let (outer_segments, inner_segments) = (outer.len() - 1, inner.len() - 1);
            let (mut out, mut within) = (0, 0);
            while out < outer_segments || within < inner_segments {
                // Takes the segment whose middle comes first; the inner side lacks one at each end.
                let outer_is_next = (2 * out + 1) * (inner_segments + 2) < (2 * within + 3) * outer_segments;
                if within == inner_segments || out < outer_segments && outer_is_next {
                    self.corners.extend([outer[out], outer[out + 1], inner[within]]);
                    out += 1;
                } else {
                    self.corners.extend([outer[out], inner[within + 1], inner[within]]);
                    within += 1;
                }
            }
        }
    }

    fn triangle(&mut self, [u_zero, v_zero, w_zero, _, inner, _]: [Edge; 6]) {
        // A point that lies `along` a side and is as far from it as a corner that is `inset` along both of its sides.
        let place = |side: usize, along: u32, inset: u32| {
            let (next, opposite) = (along - inset / 3, 2 * (inset / 3));
            let own = ONE - next - opposite;
            [[next, opposite], [own, next], [opposite, own]][side]
        };
        let sides = [v_zero, w_zero, u_zero];
        let mut outer =
            self.ring(&sides.map(|edge| edge.segments), |side, index| place(side, sides[side].position(index), 0));
        for depth in 1..=inner.segments / 2 {
            let on_ring = |side, index| place(side, inner.position(depth + index), inner.position(depth));
            let ring = self.ring(&[inner.segments - 2 * depth; 3], on_ring);
            self.stitch(&outer, &ring);
            outer = ring;
        }
        if inner.segments % 2 == 1 {
            self.corners.extend(outer.iter().map(|side| side[0]));
        }
    }

    fn quad(&mut self, [u_zero, v_zero, u_one, v_one, across, up]: [Edge; 6]) {
        let sides = [v_zero, u_one, v_one, u_zero];
        let mut outer = self.ring(&sides.map(|edge| edge.segments), |side, index| {
            let along = sides[side].position(index);
            [[along, 0], [ONE, along], [ONE - along, ONE], [0, ONE - along]][side]
        });
        if across.segments == 1 {
            return self.corners.extend([0, 1, 3, 1, 2, 3]);
        }
        let (first, columns, rows) = (self.points.len() as u32, across.segments, up.segments);
        let at = |column: u32, row: u32| first + (row - 1) * (columns - 1) + column - 1;
        self.points.extend((1..rows).flat_map(|v| (1..columns).map(move |u| [across.position(u), up.position(v)])));
        let innermost = columns.min(rows) / 2;
        for depth in 1..=innermost {
            let (right, top) = (columns - depth, rows - depth);
            let ring = vec![
                (depth..=right).map(|column| at(column, depth)).collect(),
                (depth..=top).map(|row| at(right, row)).collect(),
                (depth..=right).rev().map(|column| at(column, top)).collect(),
                (depth..=top).rev().map(|row| at(depth, row)).collect(),
            ];
            self.stitch(&outer, &ring);
            outer = ring;
        }
        for row in innermost..rows - innermost {
            for column in innermost..columns - innermost {
                let (low, high) = (at(column, row), at(column, row + 1));
                self.corners.extend([low, low + 1, high, low + 1, high + 1, high]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPACINGS: [Spacing; 3] = [Spacing::Equal, Spacing::FractionalEven, Spacing::FractionalOdd];

    fn tessellate(shape: Primitive, spacing: Spacing, levels: [f32; 6]) -> Option<Tessellator> {
        let mut tessellator = Tessellator::default();
        tessellator.run(Domain { shape, spacing, reversed: false, point_mode: false }, levels).then_some(tessellator)
    }

    #[test]
    fn triangles_cover_the_domain_once_and_all_wind_one_way() {
        let mut random = fastrand::Rng::with_seed(1);
        for (shape, halves) in [(Primitive::Triangles, 1), (Primitive::Quads, 2)] {
            for spacing in SPACINGS.into_iter().cycle().take(90) {
                let most = [1.0, 4.0, 70.0][random.usize(..3)];
                let levels = [(); 6].map(|()| (0.25 + random.f32() * most * 8.0).round().max(1.0) / 8.0);
                let made = tessellate(shape, spacing, levels).unwrap();
                let area = |triangle: &[u32]| {
                    let [a, b, c] = [0, 1, 2].map(|corner| made.points[triangle[corner] as usize].map(i64::from));
                    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
                };
                assert!(made.corners.chunks(3).all(|triangle| area(triangle) >= 0), "{shape:?} {spacing:?} {levels:?}");
                assert_eq!(made.corners.chunks(3).map(area).sum::<i64>(), halves * i64::from(ONE).pow(2));
            }
        }
    }

    #[test]
    fn edges_are_symmetric_and_have_two_short_segments() {
        let edge = Edge::new(3.0, Spacing::FractionalEven);
        let positions: Vec<_> =
            (0..=edge.segments).map(|index| f64::from(edge.position(index)) / f64::from(ONE)).collect();
        assert_eq!(positions, [0.0, 0.375, 0.5, 0.625, 1.0]);
    }

    #[test]
    fn only_the_outer_levels_in_use_discard_a_patch() {
        assert!(tessellate(Primitive::Quads, Spacing::Equal, [1.0, 1.0, 1.0, f32::NAN, 1.0, 1.0]).is_none());
        let kept = tessellate(Primitive::Triangles, Spacing::Equal, [1.0, 1.0, 1.0, 0.0, f32::NAN, 9.0]).unwrap();
        assert_eq!(kept.corners, [0, 1, 2]);
    }
}
