//! Primitives that span many tiles. Each is listed once for a row of tiles, with the columns that its outline reaches
//! there, so that a long thin one costs nothing in the rest of its bounding box.

use std::collections::TryReserveError;

use super::shape::Edge;
use super::{ONE_PIXEL, Span};
use crate::kernel::graphics::tile::TILE_SIZE;

const TILE_STEP: i32 = TILE_SIZE as i32 * ONE_PIXEL;

#[derive(Clone, Copy)]
struct Run {
    primitive: u32,
    layer: u16,
    /// The first and the last.
    columns: [u8; 2],
}

#[derive(Default)]
pub struct LargeBins {
    rows: Vec<Vec<Run>>,
}

impl LargeBins {
    pub fn clear(&mut self) {
        self.rows.iter_mut().for_each(Vec::clear);
    }

    pub fn capacity(&self) -> usize {
        self.rows.iter().map(|row| row.capacity() * size_of::<Run>()).sum()
    }

    pub fn bytes(&self) -> usize {
        self.rows.iter().map(|row| size_of_val(&**row)).sum()
    }

    pub fn push(&mut self, primitive: u32, span: Span, edges: &[Edge]) -> Result<(), TryReserveError> {
        let [left, top, right, bottom] = span.tiles.to_le_bytes();
        self.rows.resize_with(self.rows.len().max(usize::from(bottom) + 1), Vec::new);
        for row in top..=bottom {
            let [first, last] = edges.iter().fold([left, right].map(i64::from), |run, edge| narrow(run, edge, row));
            if first <= last {
                let (runs, columns) = (&mut self.rows[usize::from(row)], [first as u8, last as u8]);
                runs.try_reserve(1)?;
                runs.push(Run { primitive, layer: span.layer as u16, columns });
            }
        }
        Ok(())
    }

    /// In the order in which they were added.
    #[inline(always)]
    pub fn of_tile(&self, [column, row, layer]: [u16; 3]) -> impl Iterator<Item = u32> {
        let reaches = move |run: &&Run| {
            (run.layer == layer) & (u16::from(run.columns[0]) <= column) & (column <= u16::from(run.columns[1]))
        };
        self.rows.get(usize::from(row)).into_iter().flatten().filter(reaches).map(|run| run.primitive)
    }
}

/// Leaves out the columns whose tile in this row lies wholly outside the edge.
fn narrow([first, last]: [i64; 2], edge: &Edge, row: u8) -> [i64; 2] {
    let best_corner = [i32::from(edge.slope[0] > 0), i32::from(row) + i32::from(edge.slope[1] > 0)];
    let (value, step) =
        (edge.value(best_corner.map(|at| at * TILE_STEP)), i64::from(edge.slope[0]) * i64::from(TILE_STEP));
    match step {
        0 if value < 0 => [first, -1],
        0 => [first, last],
        1.. => [first.max(-value.div_euclid(step)), last],
        _ => [first, last.min(value.div_euclid(-step))],
    }
}

#[cfg(test)]
mod tests {
    use super::super::shape::{doubled_area, triangle_edges};
    use super::*;

    #[test]
    fn a_tile_lists_a_triangle_unless_one_edge_excludes_all_its_corners() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..200 {
            let grain = [1, TILE_STEP / 2][random.usize(..2)];
            let points = [(); 3].map(|()| [(); 2].map(|()| random.i32(-2 * TILE_STEP..14 * TILE_STEP) / grain * grain));
            let (edges, mut bins) = (triangle_edges(points, doubled_area(points)), LargeBins::default());
            bins.push(7, Span { tiles: u32::from_le_bytes([0, 0, 11, 11]), layer: 2 }, &edges).unwrap();
            for [column, row] in (0..144).map(|tile| [tile % 12, tile / 12]) {
                let corners =
                    [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[x, y]| [column + x, row + y].map(|at| at * TILE_STEP));
                let touches = edges.iter().all(|edge| corners.iter().any(|&corner| edge.value(corner) >= 0));
                assert_eq!(bins.of_tile([column as u16, row as u16, 2]).next(), touches.then_some(7));
                assert_eq!(bins.of_tile([column as u16, row as u16, 1]).next(), None);
            }
        }
    }
}
