//! Culls and bins triangles a group at a time, in loops that the compiler turns into vector code.

use super::project::outcode;
use super::shape::{Point, doubled_area, pixel_bounds};
use super::{Placed, Primitive, Rules, Setup, Span};
use crate::ir::set_bits;
use crate::kernel::graphics::record::row;
use crate::render::graphics::geometry::{Primitives, VertexStore};
use crate::render::graphics::rect::Rect;

const GROUP: usize = 32;
/// Groups are judged in whole steps of this many.
const STEP: usize = 8;

#[derive(Default)]
struct Group {
    points: [[Point; GROUP]; 3],
    /// The outcodes that every vertex has, and that any has.
    all: [u32; GROUP],
    any: [u32; GROUP],
    tiles: [u32; GROUP],
}

/// A bit for each triangle of a group, and what the binned ones add up to.
#[derive(Default)]
struct Verdicts {
    rejected: u32,
    /// To be clipped, or not filled.
    special: u32,
    binned: u32,
    back: u32,
    lanes: u32,
}

impl Group {
    #[inline(always)]
    fn gather(&mut self, store: &VertexStore, triangles: &[[u32; 3]], has_outcodes: bool) {
        let projected = store.projections();
        for (lane, triangle) in (0..GROUP).zip(triangles) {
            self.points.iter_mut().zip(triangle).for_each(|(points, &vertex)| points[lane] = projected(vertex).at);
        }
        for (lane, &[a, b, c]) in (0..GROUP).zip(if has_outcodes { triangles } else { &[] }) {
            let outcode = |vertex| store.word(vertex, row::OUTCODE);
            let [a, b, c] = [outcode(a), outcode(b), outcode(c)];
            (self.all[lane], self.any[lane]) = (a & b & c, a | b | c);
        }
    }

    #[inline(always)]
    fn judge(&mut self, rules: &Rules, scissor: Rect, count: usize) -> Verdicts {
        let (is_filled, [culls_front, culls_back]) = (rules.polygon_mode == ash::vk::PolygonMode::FILL, rules.culls);
        let mut verdicts = Verdicts::default();
        for lane in 0..count.next_multiple_of(STEP).min(GROUP) {
            let point = |vertex: usize| -> Point { [self.points[vertex][lane][0], self.points[vertex][lane][1]] };
            let points = [point(0), point(1), point(2)];
            let (area, bounds) = (doubled_area(points), pixel_bounds(points, rules.reach).intersect(scissor));
            let is_back = rules.is_back(area);
            let is_rejected = (self.all[lane] & outcode::REJECTS | self.any[lane] & outcode::NOT_FINITE != 0)
                | (lane as u32 >= count as u32);
            let is_special = (self.any[lane] & outcode::CLIPS != 0) | !is_filled;
            let is_culled = is_back & culls_back | !is_back & culls_front | (area == 0.0) | bounds.is_empty();
            let is_binned = !(is_rejected | is_special | is_culled);
            let bit = |holds: bool| u32::from(holds) << lane as u32;
            verdicts.rejected |= bit(is_rejected);
            verdicts.special |= bit(is_special & !is_rejected);
            verdicts.binned |= bit(is_binned);
            verdicts.back |= bit(is_back);
            verdicts.lanes += u32::from(is_binned) * Span::lanes(bounds);
            self.tiles[lane] = Span::tiles(bounds);
        }
        verdicts
    }
}

impl Setup<'_> {
    /// Returns how many are left after clipping.
    #[inline(always)]
    pub(super) fn triangles(&mut self, primitives: &Primitives) -> usize {
        // A group shares its scissor.
        let size = if self.rules.viewports.len() == 1 { GROUP } else { 1 };
        let is_placed_alike = self.rules.layer_row.is_none();
        let (mut group, mut survivors) = (Group::default(), 0);
        for (triangles, ids) in primitives.vertices.as_chunks().0.chunks(size).zip(primitives.ids.chunks(size)) {
            group.gather(self.store, triangles, self.clip.has_outcodes);
            let verdicts =
                group.judge(self.rules, self.rules.scissor(self.scissors, self.viewport_of(triangles[0])), ids.len());
            survivors += ids.len() - (verdicts.rejected << (GROUP - ids.len())).count_ones() as usize;
            self.bins.footprint.add(verdicts.binned.count_ones(), verdicts.lanes);
            if verdicts.special == 0 && is_placed_alike {
                let Placed(first, layer) = self.place(ids[0], triangles[0]);
                let binned = |lane: usize| {
                    let (vertices, id, is_back) = (triangles[lane], ids[lane], verdicts.back >> lane & 1 == 1);
                    (Primitive { vertices, id, is_back, ..first }, Span { tiles: group.tiles[lane % GROUP], layer })
                };
                self.bins.push_each(verdicts.binned, binned);
                continue;
            }
            for lane in set_bits(verdicts.binned | verdicts.special) {
                let placed @ Placed(primitive, layer) = self.place(ids[lane], triangles[lane]);
                if verdicts.special >> lane & 1 == 1 {
                    survivors -= usize::from(!self.polygon(placed));
                } else {
                    let primitive = Primitive { is_back: verdicts.back >> lane & 1 == 1, ..primitive };
                    self.bins.push(primitive, Span { tiles: group.tiles[lane % GROUP], layer });
                }
            }
        }
        survivors
    }
}
